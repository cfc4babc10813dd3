"""Holding, delaying and changing jobs, and their dependencies."""
import datetime
import re
import signal

import pytest

from lab import PATIENCE, run, until, write


def test_a_held_job_waits_until_it_is_released_and_holds_up_no_other(ada, desk):
    held = ada.shell("true", "--hold")
    assert ada.finish(ada.shell("true"))["state"] == "succeeded"
    assert (ada.show(held)["state"], ada.show(held)["held"]) == ("waiting", True)
    assert "berth release" in ada.berth("why", held).stdout
    ada.berth("release", held)
    assert ada.finish(held)["state"] == "succeeded"
    assert "has ended" in ada.refused("hold", held)


def test_hold_takes_a_job_out_of_the_schedulers_queue(lab, ada, yen):
    lab.agent(yen)
    blockers = yen.fill()
    job = ada.shell("echo ran", "--gpus", 1)
    ada.reaches(job, "queued")
    assert "only they can hold" in lab.member("grace").refused("hold", job)
    ada.berth("hold", job)
    yen.run("scancel", *blockers)
    until(lambda: not yen.queue())
    ada.berth("run", "--gpus", 1, "--", "true")
    assert ada.show(job)["state"] == "waiting"
    ada.berth("release", job)
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job) == "ran\n"


def test_a_held_groups_running_task_goes_on_and_the_next_waits(lab, ada, desk):
    go = lab.dir / "go"
    ada.berth("submit", "--array", "1-2%1", "--", "sh", "-c",
              f"until [ -e {go} ]; do sleep 0.1; done")
    ada.reaches(1, "running")
    assert "as a whole" in ada.refused("hold", 2)
    ada.berth("hold", "g1")
    go.touch()
    assert ada.finish(1)["state"] == "succeeded"
    ada.berth("run", "--", "true")
    assert ada.show(2)["state"] == "waiting"
    ada.berth("release", "g1")
    assert ada.finish(2)["state"] == "succeeded"


@pytest.mark.parametrize("option, line", [(["--begin", "4s"], ""), ([], "#SBATCH --begin=now+4")])
def test_a_job_does_not_begin_before_its_time(ada, desk, option, line):
    job = ada.finish(ada.submit(*option, write(ada.project / "job.sh", f"#!/bin/sh\n{line}\n")))
    submitted, started = (datetime.datetime.fromisoformat(job[key])
                          for key in ("submitted_at", "started_at"))
    assert job["state"] == "succeeded" and (started - submitted).total_seconds() >= 3
    assert "is not a time" in ada.refused("submit", "--begin", "soonish", "job.sh", status=2)


def test_update_changes_a_queued_job_which_keeps_its_id_and_dependants(lab, ada, yen):
    lab.agent(yen)
    yen.fill()
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH --gres=gpu:1 -t 10\n"
          "echo $RATE $(squeue -h -j $SLURM_JOB_ID -o %l) | tee result\n")
    job = ada.submit("--set", "RATE=1", "job.sh")
    reader = ada.shell("cat result", "--after", job)
    queued_as = ada.reaches(job, "queued")["scheduler_id"]
    assert "no cluster" in ada.refused("update", job, "--gpus", 99).lower()
    assert queued_as in yen.queue("-t", "PD")

    ada.berth("update", job, "--gpus", 0, "--time", "20m", "--set", "RATE=2")
    assert ada.finish(reader)["state"] == "succeeded" and ada.log(reader) == "2 20:00\n"
    assert (ada.show(job)["gpus"], ada.show(job)["time_limit_s"]) == (0, 1200)
    assert "has ended" in ada.refused("update", job, "--time", "1h")


def test_update_changes_what_a_group_comes_after_and_leaves_it_held(ada, desk):
    never, first = ada.shell("true", "--hold"), ada.shell("echo new > input")
    ada.berth("submit", "--array", "1-2", "--hold", "--after", never, "--", "cat", "input")
    ada.berth("update", "g1", "--after", first, "--name", "renamed")
    assert "older" in ada.refused("update", never, "--after", "g1")
    ada.finish(first)
    assert ada.show(3)["held"] and ada.show(3)["name"] == "renamed"
    ada.berth("release", "g1")
    ada.berth("wait", "g1")
    assert ada.log(3) == ada.log(4) == "new\n"


def test_a_signed_job_can_be_updated_and_a_signed_chain_runs(lab, ada):
    lab.agent("vault", "--signer", ada.json("key")["key"])
    job = ada.shell("echo $RATE", "--hold", "--set", "RATE=1")
    ada.berth("update", job, "--set", "RATE=2")
    ada.berth("release", job)
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job) == "2\n"
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -a 1-2%1\necho x >> sum; wc -l < sum\n")
    last = ada.berth("submit", "job.sh").stdout.split()[-1]
    assert ada.finish(last)["state"] == "succeeded" and ada.log(last) == "2\n"


def test_rerun_keeps_the_meaning_of_what_it_does_not_change(lab, ada, jeanzay):
    lab.agent(jeanzay)
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -N 2 --mem=32G --gres=gpu:2\n"
          "echo $SLURM_NNODES $SLURM_MEM_PER_NODE $SLURM_GPUS_ON_NODE\n")
    assert ada.berth("run", "job.sh").stdout == "2 32768 2\n"
    for change, expected in (["--mem", "48G"], "2 49152 2\n"), (["--nodes", 3], "3 32768 2\n"):
        again = int(ada.berth("rerun", 1, *change).stdout)
        assert ada.finish(again)["state"] == "succeeded" and ada.log(again) == expected


def test_after_any_and_after_fail_go_by_the_end_and_carry_files_across_clusters(lab, ada):
    lab.agent("north"), lab.agent("south")
    bad = ada.shell("echo bad > left; exit 3", "--cluster", "north")
    good = ada.shell("echo good > left", "--cluster", "north")
    jobs = {(option, before): ada.shell("cat left", option, before, "--cluster", "south")
            for option in ("--after-any", "--after-fail", "--after") for before in (bad, good)}
    assert {key: (ada.finish(job)["state"], ada.log(job)) for key, job in jobs.items()} == {
        ("--after-any", bad): ("succeeded", "bad\n"),
        ("--after-any", good): ("succeeded", "good\n"),
        ("--after-fail", bad): ("succeeded", "bad\n"),
        ("--after-fail", good): ("cancelled", ""),
        ("--after", bad): ("cancelled", ""),
        ("--after", good): ("succeeded", "good\n")}


def test_each_task_of_a_chain_goes_on_from_the_last_however_that_ended(lab, ada):
    lab.agent("north"), lab.agent("south")
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH --array=1-3%1\n"
          "echo $SLURM_ARRAY_TASK_ID >> steps; [ $SLURM_ARRAY_TASK_ID != 2 ]\n")
    tasks = ada.berth("submit", "job.sh").stdout.split()
    reader = ada.shell("cat steps", "--after-any", "g1")
    assert [ada.finish(task)["state"] for task in tasks] == ["succeeded", "failed", "succeeded"]
    assert ada.finish(reader)["state"] == "succeeded" and ada.log(reader) == "1\n2\n3\n"
    ada.berth("get", tasks[-1], "back")
    assert (ada.project / "back/steps").read_text() == "1\n2\n3\n"


def test_aftercorr_pairs_tasks_by_index(ada, desk):
    write(ada.project / "make.sh", "#!/bin/sh\n#SBATCH -a 1-3\n"
          "echo part $SLURM_ARRAY_TASK_ID > part; [ $SLURM_ARRAY_TASK_ID != 2 ]\n")
    ada.berth("submit", "make.sh")
    write(ada.project / "use.sh", "#!/bin/sh\n#SBATCH -a 1-3 -d aftercorr:g1\ncat part\n")
    tasks = ada.berth("submit", "use.sh").stdout.split()
    assert [(ada.finish(task)["state"], ada.log(task)) for task in tasks] == [
        ("succeeded", "part 1\n"), ("cancelled", ""), ("succeeded", "part 3\n")]
    swept = ada.berth("submit", "--sweep", "seed=1,2", "use.sh").stdout.split()
    assert ada.finish(swept[-1]) and ada.log(swept[-1]) == "part 3\n"


def test_singletons_run_in_turn_with_each_others_files(lab, ada, desk):
    write(ada.project / "job.sh",
          "#!/bin/sh\n#SBATCH -J one -d singleton\necho x >> sum; wc -l < sum; exit 1\n")
    first = ada.submit("--hold", "job.sh")
    jobs = [first, ada.submit("job.sh"), ada.submit("job.sh")]
    ada.finish(ada.submit("--name", "another", "job.sh"))
    assert [ada.show(job)["state"] for job in jobs] == ["waiting"] * 3
    ada.berth("release", first)
    assert [ada.finish(job) and ada.log(job) for job in jobs] == ["1\n", "2\n", "3\n"]
    just_after = ada.submit("job.sh")
    assert ada.finish(just_after) and ada.log(just_after) == "4\n"
    lab.server.sql("UPDATE jobs SET ended_at = ended_at - interval '1 hour'")
    again = int(ada.berth("rerun", jobs[1]).stdout)
    assert ada.finish(again) and ada.log(again) == "2\n"


def test_an_id_in_a_header_must_be_exactly_one_of_the_members_jobs(lab, ada, desk):
    def after(named):
        return write(ada.project / "job.sh", f"#!/bin/sh\n#SBATCH -d afterok:{named}\ncat from\n")

    for number in 1, 2, 3:
        ada.finish(ada.shell(f"echo {number} > from"))
    lab.server.sql("UPDATE jobs SET scheduler_id = CASE id WHEN 1 THEN '7001' ELSE '3' END"
                   " WHERE id < 3")
    assert ada.berth("run", after(7001)).stdout == "1\n"
    assert ada.berth("run", after(2)).stdout == "2\n"
    assert "could be Berth's 3, or job 2" in ada.refused("submit", after(3))
    assert "none of your jobs" in ada.refused("submit", after(7002))
    grace = lab.member("grace")
    assert "none of your jobs" in grace.refused("submit", after(2).name, cwd=ada.project)


def test_the_headers_folder_and_input_are_used(ada, desk):
    write(ada.project / "sub/questions", "from the file\n")
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -D sub -i questions -o answers\n"
          "cat; basename $PWD\n")
    assert ada.berth("run", "job.sh").stdout == "from the file\nsub\n"
    assert ada.json("get", 1, "back")["written"] == ["sub/answers"]


def test_tail_state_and_name_pick_lines_and_jobs(ada, desk):
    done = ada.shell("seq 5000")
    ada.finish(done)
    assert ada.berth("logs", "--tail", 2, done).stdout == "4999\n5000\n"
    assert len(ada.berth("logs", "--tail", 9999, done).stdout.split()) == 5000
    named = [ada.shell("true", "--hold", "--name", name) for name in ("fold", "fold", "fold2")]
    ada.berth("cancel", "--name", "fold")
    assert {job["id"] for job in ada.json("ls", "--state", "cancelled")} == set(named[:2])
    assert {job["id"] for job in ada.json("ls", "--state", "waiting,succeeded")} == {done, named[2]}


def test_ls_watch_shows_a_change(ada, desk):
    job = ada.shell("true", "--hold")
    watcher = ada.spawn("ls", "--watch")
    try:
        assert any("held" in line for line in watcher.stdout)
        ada.berth("release", job)
        assert any("succeeded" in line for line in watcher.stdout)
    finally:
        watcher.send_signal(signal.SIGINT)
        watcher.communicate()


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_show_gives_the_time_limit_peak_memory_and_cpu_efficiency(lab, ada, yen, launcher):
    lab.agent(yen)
    write(ada.project / "busy.py", "import time\nheld = b'x' * (200 << 20)\n"
          "while time.process_time() < 2: pass\ntime.sleep(3)\n")
    write(ada.project / "job.sh", f"#!/bin/sh\n#SBATCH -t 7\n{launcher} python3 busy.py\n")
    job = ada.finish(ada.submit("job.sh"))
    assert job["time_limit_s"] == 420 and 200 <= job["peak_mem_mib"] < 300
    assert 0 < job["cpu_efficiency"] <= 50  # of the two threads of one core
    shown = ada.berth("show", job["id"]).stdout
    assert f"{job['peak_mem_mib']}M" in shown and f"{job['cpu_efficiency']}%" in shown


def test_a_begin_time_is_the_moment_that_sbatch_makes_of_it(lab, ada, desk, yen):
    day, zone = datetime.date.today() + datetime.timedelta(days=40), {"TZ": "PST8"}
    env = dict(ada.env, SLURM_TIME_FORMAT="%s", **yen.env, **zone)
    for begin in ("now+2hours", "now+900", "16:07", "4:33PM", "teatime", "tomorrow", f"{day}T08:00",
                  str(day), day.strftime("%m/%d/%y")):
        plain = run(["sbatch", "--parsable", f"--begin={begin}", "--wrap", "true"],
                    env=env, cwd=ada.project).stdout.strip()
        job = ada.berth("submit", "--begin", begin, "--", "true", env=zone).stdout.strip()
        shown = run(["scontrol", "show", "job", plain], env=env).stdout
        spec = lab.server.request("GET", f"/v1/jobs/{job}/spec", token=ada.token)[1]
        ours = datetime.datetime.fromisoformat(spec["policy"]["begin_at"]).timestamp()
        theirs = int(re.search(r"EligibleTime=(\d+)", shown)[1])
        assert 0 <= ours - theirs < PATIENCE, begin


def test_a_chain_passes_over_a_task_that_was_cancelled(ada, desk):
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -H -a 1-3%1\n"
          "echo $SLURM_ARRAY_TASK_ID >> steps; cat steps\n")
    ada.berth("submit", "job.sh")
    ada.berth("cancel", 2)
    ada.berth("release", "g1")
    assert ada.finish(3)["state"] == "succeeded" and ada.log(3) == "1\n3\n"


def test_update_changes_only_what_its_options_name(lab, ada, desk):
    saver, other = ada.shell("echo saved > checkpoint"), ada.shell("true", "--hold")
    ada.finish(saver)
    job = ada.shell("cat checkpoint | tee copy", "--from", saver, "--begin", "2h")
    reader = ada.shell("cat copy", "--after", job)
    orderly = ada.shell("ls", "--after", job)
    ada.berth("update", orderly, "--take", "none")
    ada.berth("update", job, "--after", other, "--begin", "now", "--private")
    assert ada.show(job)["reason"] == f"comes after job {other}"
    assert ada.show(orderly)["reason"] == f"comes after job {job}"
    ada.berth("release", other)
    assert ada.finish(reader)["state"] == "succeeded" and ada.log(reader) == "saved\n"
    assert "private" in lab.member("grace").refused("logs", reader)
    assert ada.finish(orderly)["state"] == "succeeded" and "copy" not in ada.log(orderly)
