"""The job that Berth is for, on two real Slurm clusters."""
import pytest

from lab import until, write

TRAIN = """#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:2
#SBATCH --time=00:30:00
echo "learning $(cat beside.txt) on $SLURM_CLUSTER_NAME with $CUDA_VISIBLE_DEVICES"
until [ -e "$1" ]; do sleep 0.1; done
sleep 1  # Slurm counts whole seconds
echo "diverged" >&2
exit 3
"""


@pytest.mark.parametrize("full, free", [("jeanzay", "yen"), ("yen", "jeanzay")])
def test_a_job_runs_where_gpus_are_free_is_charged_and_is_in_the_history(
        lab, ada, jeanzay, yen, slurm, full, free):
    for cluster in jeanzay, yen:
        lab.agent(cluster)
        lab.admin.berth("credits", "grant", cluster.name, 100)
    slurm[full].fill()
    until(lambda: ada.cluster(full)["gpus_free"] == 0)
    assert ada.cluster(free)["gpus_free"] == 12
    write(ada.project / "train.sh", TRAIN)
    write(ada.project / "beside.txt", "to read")
    go_on = lab.dir / "go-on"

    job = ada.submit("train.sh", go_on)

    follower = ada.spawn("logs", "-f", job)
    assert follower.stdout.readline() == f"learning to read on {free} with 0,1\n"
    running = ada.reaches(job, "running")
    assert slurm[free].queue() == [running["scheduler_id"]]
    assert ada.balance(free)["held"] == 1  # two GPUs for half an hour
    go_on.touch()
    assert follower.communicate()[0] == "diverged\n"

    until(lambda: not slurm[free].queue())
    used = slurm[free].run("squeue", "-h", "-t", "all", "-j", running["scheduler_id"], "-o", "%M")
    seconds = 60 * int(used[:-3]) + int(used[-2:])
    until(lambda: ada.show(job)["gpu_hours"] == round(2 * seconds / 3600, 6), "Slurm's record")
    ended = ada.show(job)
    assert (ended["state"], ended["exit_code"], ended["cluster"]) == ("failed", 3, free)
    assert len(ended["attempts"]) == 1
    assert ended["cost"] == ended["gpu_hours"] > 0
    balance = ada.balance(free)
    assert (balance["spent"], balance["held"]) == (ended["cost"], 0)
    assert balance["available"] == pytest.approx(100 - ended["cost"], abs=1e-9)
    assert ada.balance(full)["spent"] == 0

    [seen] = lab.member("grace").json("history")
    assert (seen["id"], seen["user"], seen["name"], seen["gpus"]) == (job, "ada", "train", 2)


def test_a_job_queues_when_nothing_is_free_and_starts_when_something_is(lab, ada, yen):
    fillers = yen.fill()
    lab.agent(yen)
    job = ada.shell("echo started", "--gpus", 4)
    until(lambda: ada.show(job)["reason"] == "Resources", "the scheduler's own reason")
    assert ada.show(job)["state"] == "queued"
    yen.run("scancel", *fillers)
    assert ada.finish(job)["state"] == "succeeded"


def test_a_queued_job_moves_to_a_cluster_that_gets_room_and_runs_once(
        lab, ada, jeanzay, yen, slurm):
    fillers = {cluster: cluster.fill() for cluster in (jeanzay, yen)}
    for cluster in fillers:
        lab.agent(cluster)
    job = ada.shell(f"echo $BERTH_CLUSTER >> {lab.dir}/runs", "--gpus", 1)
    first = ada.reaches(job, "queued")
    other = {"jeanzay": yen, "yen": jeanzay}[first["cluster"]]
    other.run("scancel", *fillers[other])

    ended = ada.finish(job)
    assert (ended["attempts"][0]["state"], ended["state"]) == ("withdrawn", "succeeded")
    until(lambda: first["scheduler_id"] not in slurm[first["cluster"]].queue())
    assert (lab.dir / "runs").read_text() == f"{other.name}\n"


def test_jobs_sent_between_two_surveys_do_not_all_count_on_the_same_gpus(lab, ada, jeanzay, yen):
    agents = [lab.joined_agent(cluster, poll="1h") for cluster in (jeanzay, yen)]
    lab.server.sql("UPDATE agents SET surveyed_at = NULL")
    for agent in agents:
        agent.start()
    until(lambda: all(each["surveyed_at"] for each in ada.json("clusters")), "the only surveys")
    jobs = [ada.shell("sleep 600", "--gpus", 4) for _ in range(6)]
    models = [ada.reaches(job, "running")["gpu_model"] for job in jobs]
    assert models == ["a30", "a40", "a40", "v100", "v100", "v100"]  # the fastest first


def test_an_impossible_job_is_refused_at_once_with_each_clusters_reason(lab, ada, jeanzay, yen):
    for cluster in jeanzay, yen:
        lab.joined_agent(cluster)
    error = ada.refused("submit", "--gpu", "a40", "--time", "3d", "--", "true")
    assert "jeanzay: has v100, not a40" in error
    assert "yen/gpu-a40: its time limit is 1d, not 3d" in error
    assert "its nodes have 4 GPUs each, not 5" in ada.refused("submit", "--gpus", 5, "--", "true")
    assert "has jeanzay, yen" in ada.refused("submit", "--cluster", "yenn", "--", "true")
    assert ada.json("history") == []


def test_a_dry_run_shows_place_reason_price_and_the_very_script_and_makes_no_job(
        lab, ada, jeanzay, yen):
    agent = lab.agent(jeanzay)
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "jeanzay", 100)
    words = ["--gpu", "v100", "--gpu-mem", "24G", "--gpus", 2, "--time", "90", "--", "true"]

    plan = ada.berth("submit", "--dry-run", *words).stdout
    assert "start now on jeanzay/gpu_p13-v100-32g" in plan
    assert "3 gpu-hours" in plan
    assert "jeanzay/gpu_p13-v100-16g: its GPUs have 16G, not 24G" in plan
    assert "yen/gpu-a30: has a30, not v100" in plan
    assert ada.json("history") == [] and ada.balance("jeanzay")["held"] == 0

    agent.shim("sbatch", f'cp "${{@: -1}}" {lab.dir}/batch; exec "$real" "$@"')
    ada.finish(ada.submit(*words))
    [folder] = agent.work.glob("jobs/*")
    directives = [line for line in (lab.dir / "batch").read_text().splitlines()
                  if line.startswith("#SBATCH") and folder.name[-16:] not in line]
    assert "#SBATCH --constraint=v100-32g" in directives
    assert set(directives) <= set(plan.splitlines())
