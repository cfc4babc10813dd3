"""The Slurm back end, against real clusters."""
import os
import re
import shutil

import pytest

from lab import until, write


def test_join_finds_models_in_features_and_in_gres_types(lab, jeanzay, yen):
    agent = lab.joined_agent(jeanzay)
    assert "# how often" in agent.profile.read_text()
    assert agent.offers()["gpu_p13-v100-32g"] == {
        "partition": "gpu_p13", "gpu": "v100", "gpu_mem": "32G", "max_time": "4d4h",
        "default_time": "10m", "options": ["--constraint=v100-32g"]}
    found = lab.joined_agent(yen).offers()
    assert list(found) == ["normal", "gpu-a30", "gpu-a40"]
    assert (found["gpu-a40"]["gres"], found["gpu-a40"]["gpu_mem"]) == ("a40", "48G")


def test_join_finds_the_account_the_qos_and_the_per_user_limit(lab, ada, accounted_yen):
    accounted_yen.run("sacctmgr", "-i", "add", "qos", "long", "MaxWall=12:00:00")
    accounted_yen.run("sacctmgr", "-i", "modify", "cluster", "yen", "set", "QOS=normal,long",
                      "DefaultQOS=normal")
    found, account = lab.agent(accounted_yen).offers(), "lab" if os.getuid() else "root"
    key = "account" if os.getuid() else "default_account"  # root has the account lab too
    assert (found["gpu-a40"][key], found["gpu-a40"]["max_gpus"]) == (account, 4)
    assert found["gpu-a40"]["qos"] == {"normal": "1d", "long": "12h"}
    assert "allows 4 GPUs per user, not 8" in ada.refused(
        "submit", "--gpus", 8, "--nodes", 2, "--", "true")


def test_accounting_settles_a_job_that_has_left_the_queue(lab, ada, accounted_yen):
    agent = lab.agent(accounted_yen)
    job = ada.shell("sleep 600")
    running = ada.reaches(job, "running")
    agent.stop()
    accounted_yen.run("scancel", running["scheduler_id"])
    until(lambda: "CANCELLED" in accounted_yen.run("sacct", "-nPX", "-o", "State"))
    agent.shim("squeue", "true")
    agent.start()
    assert ada.finish(job)["state"] == "cancelled"


def test_shared_and_drained_nodes_are_not_counted_as_more_than_they_are(lab, ada, marcc):
    lab.agent(marcc)
    assert ada.cluster("marcc")["gpus_total"] == 10  # two partitions share eight of them
    marcc.run("scontrol", "update", "NodeName=gpu026", "State=DRAIN", "Reason=test")
    try:
        until(lambda: ada.cluster("marcc")["gpus_free"] == 6)
    finally:
        marcc.run("scontrol", "update", "NodeName=gpu026", "State=RESUME")


def test_a_job_gets_the_nodes_tasks_cpus_and_memory_of_its_header(lab, ada, jeanzay):
    lab.agent(jeanzay)
    write(ada.project / "ddp.sh", """#!/bin/bash
#SBATCH -N 2 --ntasks-per-node=2 -c 3
#SBATCH --gpus-per-node=2 --mem=5G -t 7 -C v100-32g
echo $SLURM_NNODES $SLURM_NTASKS $SLURM_NTASKS_PER_NODE $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE
squeue -h -j $SLURM_JOB_ID -o %l
[ $SLURM_SUBMIT_DIR = $PWD ] && srun printenv SLURMD_NODENAME | sort | uniq -c
""")
    assert ada.berth("run", "ddp.sh").stdout.split() == \
        "2 4 2 3 5120 7:00 2 r7i3n1 2 r7i6n1".split()
    assert ada.berth("run", "--nodes", 1, "--time", 9, "ddp.sh").stdout.split()[:6] == \
        "1 2 2 3 5120 9:00".split()


def test_the_agents_own_environment_changes_nothing(lab, ada, yen):
    lab.agent(yen, env={"SBATCH_PARTITION": "nowhere", "SQUEUE_STATES": "PD", "SECRET": "s",
                        "SINFO_PARTITION": "normal", "SLURM_NTASKS": "9"})
    done = ada.berth("run", "--gpus", 1, "--", "sh", "-c", "echo [$SECRET$SLURM_NTASKS]")
    assert done.stdout == "[]\n"


def test_a_handwritten_offer_finds_the_sites_name_for_its_gpu(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.add_to_profile("offers:\n  mine: {partition: gpu, gpu: A40}")
    agent.start()
    until(lambda: ada.cluster("yen")["gpus_total"] == 8)
    assert ada.berth("run", "--gpus", 1, "--", "printenv", "SLURMD_NODENAME").stdout in (
        "yen-gpu2\n", "yen-gpu3\n")


def test_cancel_ends_a_running_job_and_removes_a_queued_one(lab, ada, yen):
    lab.agent(yen, poll="1h")  # neither may need a poll
    running = ada.shell("trap 'echo saved; exit 0' TERM; echo up; sleep 600 & wait",
                        "--gpu", "a30", "--gpus", 4)
    until(lambda: ada.log(running))
    queued = ada.shell(f"touch {lab.dir}/ran", "--gpu", "a30")
    ada.reaches(queued, "queued")
    ada.berth("cancel", queued)
    assert ada.finish(queued)["state"] == "cancelled"
    ada.berth("cancel", running)
    assert ada.finish(running)["reason"] == "cancelled by ada"
    assert "saved" in ada.log(running)
    until(lambda: yen.queue() == [])
    assert not (lab.dir / "ran").exists()


def test_a_plain_scancel_is_noticed_and_not_undone(lab, ada, yen):
    lab.agent(yen)
    running = ada.reaches(ada.shell("sleep 600", "--gpu", "a30", "--gpus", 4), "running")
    queued = ada.reaches(ada.shell("true", "--gpu", "a30"), "queued")
    for job in queued, running:
        yen.run("scancel", job["scheduler_id"])
        ended = ada.finish(job["id"])
        assert (ended["state"], len(ended["attempts"])) == ("cancelled", 1)
        assert "on the cluster" in ended["reason"]


def test_a_job_past_its_time_limit_is_a_timeout_even_if_it_exits_with_0(lab, ada, yen):
    lab.agent(yen)
    job = ada.shell("trap 'exit 0' TERM; sleep 600 & wait", "--gpus", 1, "--time", 1)
    ended = ada.finish(job, patience=115)  # Slurm counts in minutes, and looks every 30 s
    assert (ended["state"], ended["reason"]) == ("timeout", "time_limit")
    assert 50 / 3600 < ended["gpu_hours"] < 100 / 3600


def test_a_requeue_runs_the_script_again_and_both_runs_are_charged(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 100)
    job = ada.shell("[ -e once ] && exec echo run; touch once; trap 'sleep 2; exit' TERM; "
                    "echo run; sleep 600 & wait", "--gpus", 1)
    hasten = yen.requeue(ada.speaks(job)["scheduler_id"])
    assert "requeued" in ada.reaches(job, "queued")["reason"]
    hasten()

    ended = ada.finish(job)
    assert (ended["state"], len(ended["attempts"][0]["runs"])) == ("succeeded", 2)
    assert ada.log(job).split().count("run") == 2
    until(lambda: lab.server.sql("""SELECT records @> '[{"state": "succeeded"}]' FROM attempts""")
          .stdout == "t\n", "the record of its second run")
    charges = [each["amount"] for each in ada.json("credits ledger") if each["kind"] == "charge"]
    assert len(charges) >= 2 and round(sum(charges), 6) == ada.show(job)["cost"] > 2 / 3600


def test_an_offer_that_the_scheduler_refuses_is_declined_and_the_next_is_tried(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.add_to_profile("adjust: {gpu-a30: {options: [--licenses=nope]}}")
    agent.start()
    ended = ada.finish(ada.shell("true", "--gpus", 1))
    assert [(each["offer"], each["state"]) for each in ended["attempts"]] == [
        ("gpu-a30", "declined"), ("gpu-a40", "succeeded")]
    failed = ada.finish(ada.shell("true", "--gpu", "a30"))
    assert failed["state"] == "failed" and "Invalid license" in failed["reason"]


def test_a_job_that_the_scheduler_accepts_but_will_never_start_is_given_up(lab, ada, marcc):
    agent = lab.joined_agent(marcc)
    agent.add_to_profile("adjust: {gpup100: {max_time: 100d}}")
    agent.start()
    job = until(lambda: ada.berth("submit", "--gpu", "p100", "--time", "5d", "--", "true",
                                  status=None).stdout)
    ended = ada.finish(int(job))
    assert ended["state"] == "failed" and "would never start it (Partition" in ended["reason"]
    until(lambda: marcc.queue() == [])


def test_a_purged_work_folder_costs_no_queued_job(lab, ada, yen):
    fillers = yen.fill()
    agent = lab.agent(yen)
    write(ada.project / "data", "intact\n")
    job = ada.submit("--gpus", 1, "--", "cat", "data")
    ada.reaches(job, "queued")
    shutil.rmtree(agent.work)
    until(lambda: len(ada.show(job)["attempts"]) > 1)
    yen.run("scancel", *fillers)
    assert ada.finish(job)["state"] == "succeeded"
    assert ada.log(job) == "intact\n"


def test_banners_and_empty_listings_end_no_job(lab, ada, yen):
    agent = lab.joined_agent(yen)
    for command in "sbatch", "sinfo":
        agent.shim(command, 'echo "Welcome | to Yen"; echo; echo "Note: 42" >&2; $real "$@"')
    agent.shim("squeue", f"echo >> {lab.dir}/listings")
    agent.start()
    job = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done", "--gpus", 1)
    ada.reaches(job, "running")
    seen = (lab.dir / "listings").stat().st_size
    until(lambda: (lab.dir / "listings").stat().st_size > seen + 16, "eight more polls")
    assert ada.show(job)["state"] == "running"
    (lab.dir / "go-on").touch()
    assert ada.finish(job)["state"] == "succeeded"


def test_a_hung_squeue_holds_up_neither_submission_nor_log_nor_end(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("squeue", '[ "$SLURM_JOB_ID" ] && exec "$real" "$@"\n'  # the job asks for children
               f"touch {lab.dir}/hung; while [ -d {lab.dir} ]; do sleep 0.2; done")
    until((lab.dir / "hung").exists)
    assert ada.berth("run", "--", "echo", "all the same").stdout == "all the same\n"


def test_jobs_beyond_max_queued_wait_at_the_server(lab, ada, yen):
    fillers = yen.fill()
    agent = lab.joined_agent(yen)
    agent.edit_profile("max_queued: 200", "max_queued: 2")
    agent.command("check")
    agent.start()
    jobs = [ada.shell("true", "--gpus", 1) for _ in range(3)]
    ada.reaches(jobs[1], "queued")
    assert "max_queued" in ada.show(jobs[2])["reason"]
    yen.run("scancel", *fillers)
    ada.berth("wait", *jobs)


def test_a_job_that_requeues_itself_and_exits_has_not_succeeded_yet(lab, ada, yen):
    lab.agent(yen)
    command = "[ -e saved ] && exec echo resumed; touch saved; exec scontrol requeue $SLURM_JOB_ID"
    jobs = [ada.shell(command) for _ in range(8)]
    ada.berth("wait", *jobs)
    assert all("resumed" in ada.log(job) for job in jobs)


def test_a_sites_banner_does_not_make_a_refusal_look_like_a_passing_fault(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("sbatch", 'echo "Scratch is temporarily slow" >&2; $real --licenses=nope "$@"')
    assert ada.finish(ada.shell("true", "--offer", "normal"))["state"] == "failed"


@pytest.mark.parametrize("name, site, gpus, words, shown", [
    ("jeanzay", "jean-zay", 12, "--gpu-mem 24G --mem 50G", "r7i"),
    ("yen", "yen", 12, "--gpu-mem 30G", "yen-gpu[23]"),
    ("marcc", "marcc", 10, "--gpu k80", "gpu02")])
def test_a_preset_runs_a_job_on_the_cluster_that_imitates_its_site(
        lab, ada, slurm, name, site, gpus, words, shown):
    agent = lab.agent(slurm[name], "--site", site, env={"IDRPROJ": "abc"})
    assert "not tried at the site" in agent.profile.read_text()
    assert ada.cluster(name)["gpus_total"] == gpus
    assert re.match(shown, ada.berth("run", *words.split(), "--", "printenv",
                                     "SLURMD_NODENAME").stdout)
