"""Diagnosis and GPU use, on a workstation whose nvidia-smi is a stand-in."""
import json
import shlex
from pathlib import Path

import pytest

from lab import SHORT_LIMIT, until, write

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB."

# Cards 0 and 1 are the faster, so jobs go there first. Card 1 is never busy.
NVIDIA_SMI = """case $1 in
*name*) printf '%s, NVIDIA GeForce RTX 4090, 24564\\n' 0 1; echo '2, Quadro RTX 8000, 49152' ;;
*) echo $$ >>{folder}/samplers; [ -e {folder}/hang ] && exec sleep 600
   echo '0, GPU-a, 90, 2048, 24564'; echo '1, GPU-b, 0, 1, 24564'; echo '2, GPU-c, 77, 40000, 49152'
esac"""


@pytest.fixture
def station(lab):
    agent, invite = lab.unjoined_agent("desk")
    agent.shim("nvidia-smi", NVIDIA_SMI.format(folder=lab.dir))
    agent.command("join", invite, "--scheduler", "local", "--poll", 1)
    return agent.start()


def held(lab):
    return f"until [ -e {lab.dir}/go-on ] || [ ! -d {lab.dir} ]; do sleep 0.1; done"


def test_a_failure_is_named_and_its_advice_can_be_followed(lab, ada, station):
    write(ada.project / "train.sh", f'[ $CUDA_VISIBLE_DEVICES = 2 ] || {{ echo "{OOM}"; exit 1; }}')
    said = ada.berth("run", "--gpus", 1, "train.sh", status=1).stderr
    advice = "Ask for a larger GPU: berth rerun 1 --gpu-mem 48G"
    assert said.endswith(f"gpu_oom (it ran out of GPU memory)\n  {OOM}\n{advice}\n")
    for job in ada.show(1), ada.json("ls")[0]:
        assert (job["reason"], job["detail"], job["advice"]) == ("gpu_oom", OOM, advice)
    late = ada.shell(f"echo '{OOM}'; sleep 600", "--time", f"{SHORT_LIMIT}s")
    for command in "show", "why":
        assert f"detail     {OOM}\nadvice     {advice}\n" in ada.berth(command, 1).stdout
    again = ada.berth(*shlex.split(advice.partition("berth ")[2])).stdout
    assert ada.finish(int(again))["state"] == "succeeded"

    plain, survivor = ada.shell("exit 3"), ada.shell(f"echo '{OOM}'")
    assert [(job["reason"], job["detail"]) for job in map(ada.finish, [plain, survivor, late])] == [
        ("exit status 3", None), (None, None),
        ("time_limit", f"reached its time limit of {SHORT_LIMIT}s")]
    assert ada.show(late)["advice"].endswith(f"berth continue {late} --time 2m")


def test_each_task_of_a_pack_has_its_own_cause_and_retry(lab, ada, station):
    write(ada.project / "task.sh", f"""case $BERTH_TASK_ID:$CUDA_VISIBLE_DEVICES in
        1:2) ;;
        1:*) echo "{OOM}"; exit 1 ;;
        2:*) echo 'OSError: [Errno 122] Disk quota exceeded'; exit 1 ;;
        3:*) exit 4 ;;
    esac""")
    ids = ada.json("submit", "--gpus", 1, "--array", "1-3", "--pack", 3, "--retry", 1, "task.sh")
    grown, full, plain = map(ada.finish, ids["ids"])
    assert (grown["state"], grown["gpu_model"], grown["detail"]) == ("succeeded", "rtx8000", None)
    assert [attempt["cause"] for attempt in grown["attempts"]] == ["gpu_oom", None]
    assert (full["reason"], plain["reason"]) == ("disk_full", "exit status 4")
    assert f"such as    job {full['id']}\nreason     disk_full" in ada.berth("show", "g1").stdout
    assert "reason     disk_full" in ada.berth("why", "g1").stdout

    only_small = ada.finish(ada.shell(f"echo '{OOM}'; exit 1", "--gpu", "rtx4090", "--retry", 1))
    assert [attempt["cause"] for attempt in only_small["attempts"]] == ["gpu_oom", "gpu_oom"]
    assert only_small["advice"].endswith("--gpu rtx8000 --gpu-mem 48G")


def test_gpu_use_is_shown_while_a_job_runs_and_idle_time_is_counted(lab, ada, station):
    def sampled(job):
        return len((ada.show(job)["gpu_use"] or {"samples": []})["samples"]) >= 2

    both, without = ada.shell(held(lab), "--gpus", 2, "--gpu-mem", "24G"), ada.shell(held(lab))
    until(lambda: sampled(both))
    assert "▄▄  45% on average\nGPU memory ▂▂" in ada.berth("show", both).stdout
    (lab.dir / "go-on").touch()
    use = ada.finish(both)["gpu_use"]
    assert (use["utilisation"], use["peak_memory_mib"], use["idle"]) == (45, 2048, True)
    assert "1 of its 2 GPUs idle; --gpus 1" in use["note"] and "2G of 24G" in use["note"]
    assert ada.finish(without)["gpu_use"] is None
    usage, = ada.json("usage")
    assert 0 < usage["idle_gpu_hours"] <= usage["gpu_hours"] / 2 + 1e-6

    (lab.dir / "go-on").unlink()
    tasks = ada.json("submit", "--gpus", 2, "--array", "1-2", "--pack", 2, "--", "sh", "-c",
                     held(lab))["ids"]
    until(lambda: all(ada.show(task)["gpu_use"] for task in tasks))
    (lab.dir / "go-on").touch()
    assert [ada.finish(task)["gpu_use"]["utilisation"] for task in tasks] == [90, 0]
    idle = (f"SELECT sum(idle_gpu_ms) > 0 FROM uses WHERE job_id >= {tasks[0]}"
            " GROUP BY job_id ORDER BY job_id")  # a wait at the gate is a use of its own
    until(lambda: lab.server.sql(idle).stdout.split() == ["f", "t"])


def test_a_hanging_nvidia_smi_ends_with_its_job_and_a_long_idleness_is_marked(lab, ada, station):
    (lab.dir / "hang").touch()
    job = ada.shell(held(lab), "--gpus", 1)
    ada.reaches(job, "running")
    calls = lab.dir / "samplers"
    hung = Path("/proc", until(lambda: calls.exists() and calls.read_text().split())[0], "cwd")

    attempt_id = lab.server.sql("SELECT attempt_id FROM attempts").stdout.strip()
    secret = json.loads((station.dir / "identity.json").read_text())["server"]["token"]
    record = {"gpus": 1, "gpus_used": 1, "measured_s": 3600, "idle_gpu_s": 2400,
              "samples": [{"at_s": 1200}, {"at_s": 3600}]}

    def put(**changes):
        path = f"/v1/agent/attempts/{attempt_id}/gpus"
        status, _ = lab.server.request("PUT", path, dict(record, **changes), secret)
        since = "SELECT round(extract(epoch FROM now() - idle_since) / 600) FROM jobs"
        return status, lab.server.sql(since).stdout.strip()

    assert [put(idle_s=60), put(idle_s=2400), put(idle_s=0)] == [(204, ""), (204, "4"), (204, "")]
    for wrong in {"gpus": 0}, {"samples": []}, {"utilisation": 101}, {"idle_gpu_s": 2 ** 62}:
        assert put(**wrong) == (400, "")
    put(idle_s=2400)
    assert "idle for the last 40m" in ada.berth("show", job).stdout

    (lab.dir / "go-on").touch()
    assert ada.finish(job)["state"] == "succeeded"
    assert lab.server.sql("SELECT idle_since IS NULL FROM jobs").stdout == "t\n"
    until(lambda: not hung.exists(), "nvidia-smi to end")
