"""What a job sees and what becomes of it, on the `local` back end."""
import json
import signal
import sys

import pytest

from lab import SHORT_LIMIT, until, write

AWKWARD = ["", "a b", "it's", '"', "$(touch pwned)", "`id`", "\\", "--", "*", "é\n\r\n#SBATCH -N9"]


def test_run_prints_both_streams_and_exits_with_the_jobs_status(ada, desk):
    done = ada.berth("run", "--", "sh", "-c", "echo out; echo err >/dev/stderr; exit 7", status=7)
    assert done.stdout == "out\nerr\n" and "job 1 failed on desk: exit status 7" in done.stderr
    assert "not found" in ada.berth("run", "--", "no-such-program", status=127).stdout
    assert "Segmentation" in ada.berth("run", "--", "sh", "-c", "kill -SEGV $$", status=139).stderr


def test_arguments_and_variables_arrive_as_they_were_typed(lab, ada, yen):
    lab.agent(yen)
    write(ada.project / "my script.py", f"#!{sys.executable} -u\nimport json, os, sys\n"
                                        "print(json.dumps([sys.argv[1:], dict(os.environ)]))")
    sets = [word for at, text in enumerate(AWKWARD) for word in ("--set", f"V{at}={text}")]
    done = ada.berth("run", *sets, "my script.py", *AWKWARD, "--gpus", env={"LAPTOP": "1"})
    arguments, variables = json.loads(done.stdout)
    assert arguments == [*AWKWARD, "--gpus"]
    assert [variables[f"V{at}"] for at in range(len(AWKWARD))] == AWKWARD
    assert (variables["BERTH_JOB_ID"], variables["BERTH_CLUSTER"]) == ("1", "yen")
    assert "LAPTOP" not in variables


def test_a_job_runs_in_the_login_environment_and_its_own_variables_win(ada, desk):
    profile = write(ada.home / ".bash_profile", "export A=login B=login; cd /")
    write(ada.project / "here", "")
    assert ada.berth("run", "--set", "B=job", "--", "sh", "-c", "echo $A $B *").stdout == \
        "login job here\n"
    write(profile, "exec sh")
    assert "login script" in ada.berth("run", "--", "true", status=126).stdout


def test_a_script_as_windows_saves_it_runs(ada, desk):
    write(ada.project / "job/go.sh",
          b"\xef\xbb\xbf#!/bin/bash\r\n#SBATCH -J saved\r\ncat $(dirname $0)/beside\r\n")
    write(ada.project / "job/beside", "found\n")
    assert ada.berth("run", "job/go.sh").stdout == "found\n"
    assert ada.show(1)["name"] == "saved"


def test_a_script_from_outside_the_folder_hides_no_file_in_it(ada, desk):
    write(ada.project / "go.sh", "the project's own\n")
    assert ada.berth("run", write(ada.home / "go.sh", "cat go.sh")).stdout == "the project's own\n"


def test_a_log_arrives_byte_for_byte(lab, ada, desk):
    job = ada.shell(f"head -c 3000000 /dev/urandom | tee {lab.dir}/copy")
    assert ada.spawn("logs", "-f", job, text=False).communicate()[0] == \
        (lab.dir / "copy").read_bytes()


def test_of_a_huge_log_the_start_and_the_end_are_kept(lab, ada, desk):
    job = ada.shell("echo start; head -c 120M /dev/zero; echo end")
    ada.finish(job, patience=115)
    log = ada.spawn("logs", job, text=False).communicate()[0]
    assert log.startswith(b"start\n") and log.endswith(b"\0end\n") and len(log) <= 100 << 20
    assert b"the server keeps no more" in log


def test_something_left_running_does_not_keep_a_job_from_ending(ada, desk):
    assert ada.berth("run", "--", "sh", "-c", "sleep 600 & echo left").stdout == "left\n"


def test_the_time_limit_ends_a_job(ada, desk):
    ended = ada.finish(ada.shell("sleep 600", "--time", f"{SHORT_LIMIT}s"))
    assert (ended["state"], ended["reason"]) == ("timeout", "time_limit")


def test_wait_tells_success_from_failure_and_from_impatience(ada, desk):
    good, bad = ada.shell("true"), ada.shell("false")
    ada.berth("wait", good)
    assert f"job {bad} failed" in ada.refused("wait", good, bad)
    slow = ada.shell("sleep 600")
    assert "timed out" in ada.refused("wait", "--timeout", 1, slow)
    assert "no job 99" in ada.refused("wait", slow, 99)
    ada.berth("cancel", "--all")
    assert [ada.finish(job)["state"] for job in (good, slow)] == ["succeeded", "cancelled"]


def test_an_interrupt_of_run_leaves_the_job_running(ada, desk):
    running = ada.spawn("run", "--", "sh", "-c", "echo up; sleep 600")
    running.stdout.readline()
    running.send_signal(signal.SIGINT)
    assert "berth cancel 1" in running.communicate()[1] and running.returncode == 130
    ada.reaches(1, "running")
    ada.berth("cancel", 1)
    ada.finish(1)


def test_a_job_waits_for_an_offline_agent_and_can_be_cancelled_meanwhile(lab, ada):
    agent = lab.joined_agent("desk")
    kept, dropped = ada.shell("true"), ada.shell(f"touch {lab.dir}/ran")
    assert ada.show(kept)["reason"] == "desk: its agent is offline"
    assert ada.json("cancel", dropped)[0]["state"] == "cancelled"
    agent.start()
    assert ada.finish(kept)["state"] == "succeeded" and not (lab.dir / "ran").exists()


def test_local_shares_out_the_gpus_that_nvidia_smi_shows(lab, ada):
    agent, invite = lab.unjoined_agent("desk")
    agent.shim("nvidia-smi", "printf '%s, NVIDIA GeForce RTX 4090, 24564\\n' 0 1 2")
    agent.command("join", invite, "--scheduler", "local", "--poll", 1)
    agent.start()
    command = f"echo $CUDA_VISIBLE_DEVICES; until [ -e {lab.dir}/go-on ]; do sleep 0.1; done"
    first = ada.shell(command, "--gpus", 2, "--gpu-mem", "24G")
    assert until(lambda: ada.log(first)) == "0,1\n"
    until(lambda: ada.cluster("desk")["gpus_free"] == 1)
    second = ada.shell(command, "--gpus", 2)
    until(lambda: ada.show(second)["reason"] == "the machine is busy")
    (lab.dir / "go-on").touch()
    assert ada.finish(second)["gpu_model"] == "rtx4090"
    assert ada.berth("run", "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout == "\n"


@pytest.mark.parametrize("words, error", [
    ("--gpus two -- true", "--gpus: 'two'"),
    ("--gpus -1 -- true", "--gpus: '-1'"),
    ("--mem 40X -- true", "--mem: '40X'"),
    ("--time soon -- true", "--time: 'soon'"),
    ("--time -1 -- true", "--time: '-1'"),
    ("--set 1A=b -- true", "--set: '1A=b'"),
    ("--set BERTH_JOB_ID=1 -- true", "set by Berth"),
    ("--gpsu 1 -- true", "unknown option --gpsu; did you mean `--gpus N`?"),
    ("--name -- true", "--name needs a value"),
    ("--gpus 1", "it needs SCRIPT"),
])
def test_a_malformed_option_is_named(ada, words, error):
    assert error in ada.refused("submit", *words.split(), status=2)


@pytest.mark.parametrize("name, contents, error", [
    ("missing.sh", None, "cannot read missing.sh"),
    ("empty.sh", b" \n", "empty.sh is empty"),
    ("binary", b"\x7fELF\0\0", "not a text file"),
    ("wide.sh", "#!/bin/sh\n".encode("utf-16"), "UTF-16"),
    ("huge.sh", b"#" * (2 << 20), "limit of 1M"),
    ("train.py", b"print(1)\n", "-- python train.py"),
    ("typo.sh", b"#!/bin/sh\n#SBATCH --gres=gpu:1\n#SBATCH --tiem=5\n", "line 3: sbatch has no"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_script_is_refused_with_the_cause(ada, name, contents, error):
    if contents:
        write(ada.project / name, contents)
    assert error in ada.refused("submit", name)
