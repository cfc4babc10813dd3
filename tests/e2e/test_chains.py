"""--after, --from, --retry and --resume."""
from lab import SHORT_LIMIT, until, write
from ledger import await_records


def blocker(lab, then="true", *options):
    return lab.ada.shell(f"until [ -e {lab.dir}/go ]; do sleep 0.1; done; {then}", *options)


def test_a_job_waits_for_jobs_and_groups_on_other_clusters(lab, ada, desk):
    lab.agent("bench")
    first = blocker(lab, "true", "--cluster", "desk")
    ada.berth("submit", "--array", "1-2", "--after", first, "--", "sh", "-c",
              f"touch {lab.dir}/$BERTH_TASK_ID")
    last = ada.shell(f"ls {lab.dir}/1 {lab.dir}/2", "--cluster", "bench", "--after", f"{first},g1")
    assert ada.show(last)["reason"] == "comes after job 1, g1" and ada.show(last)["attempts"] == []
    assert "comes after job 1" in ada.berth("why", "g1").stdout
    (lab.dir / "go").touch()
    done = ada.finish(last)
    assert (done["state"], done["cluster"]) == ("succeeded", "bench")
    assert ada.show("g1")["tasks"]["succeeded"] == 2
    assert "empty" in ada.refused("submit", "--after", "", "--", "true", status=2)


def test_a_failure_cancels_all_that_comes_after_it(lab, ada, desk):
    first = blocker(lab, "exit 3")
    ada.berth("submit", "--array", "1-100", "--after", first, "--", "true")
    last = ada.shell("true", "--after", "g1")
    (lab.dir / "go").touch()
    assert (ada.finish(last)["state"], ada.show(last)["reason"]) == \
        ("cancelled", "its dependency, job 2 of g1, was cancelled")
    assert ada.show(101)["reason"] == ada.show(ada.shell("true", "--after", first))["reason"] == \
        "its dependency, job 1, failed"


def test_from_joins_a_chain_before_any_of_it_has_run(lab, ada, desk):
    lab.agent("bench")
    first = ada.shell("echo one > story", "--cluster", "bench", "--after", blocker(lab))
    second = ada.shell("echo two >> story", "--from", first, "--cluster", "desk")
    ada.berth("submit", "--from", second, "--array", "1-2", "--", "cat", "story")
    (lab.dir / "go").touch()
    ada.berth("wait", "g1")
    assert ada.log(4) == ada.log(5) == "one\ntwo\n"


def test_a_retry_starts_afresh_and_the_log_has_every_try(lab, ada, desk):
    flaky = f"ls; touch dirt; echo try >> {lab.dir}/tries; [ $(wc -l < {lab.dir}/tries) -ge 3 ]"
    assert ada.berth("run", "--retry", 5, "--", "sh", "-c", flaky).stdout == \
        "berth: try 2, on desk\nberth: try 3, on desk\n"
    assert [each["state"] for each in ada.show(1)["attempts"]] == ["failed", "failed", "succeeded"]
    assert ada.berth("run", "--retry", 1, "--", "sh", "-c", "echo no; exit 4", status=4).stdout == \
        "no\nberth: try 2, on desk\nno\n"

    once = f"echo $BERTH_TASK_ID; mkdir {lab.dir}/seen-$BERTH_TASK_ID 2>&- && exit 1; true"
    done = ada.berth("run", "--array", "1-3%2", "--pack", 2, "--retry", 1, "--", "sh", "-c", once)
    assert done.stdout == "".join(f"{n}\nberth: try 2, on desk\n{n}\n" for n in (1, 2, 3))


def test_a_retry_keeps_off_the_node_that_failed_and_each_run_is_charged(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 100)
    job = ada.shell(f"mkdir {lab.dir}/first || exec sleep 1; sleep 600", "--gpu", "a40",
                    "--retry", 1, "--option", "yen:--no-requeue")
    until((lab.dir / "first").exists)
    node = until(lambda: ada.reaches(job, "running")["attempts"][0]["runs"][0]["node"])
    until(lambda: yen.run("squeue", "-h", "-o", "%M") != "0:00", "Slurm to count a second")
    yen.run("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    yen.run("scontrol", "update", f"nodename={node}", "state=resume", status=None)
    ada.finish(job)
    await_records(lab)
    done = ada.show(job)
    lost, again = done["attempts"]
    assert done["state"] == "succeeded" and again["runs"][0]["node"] != node
    assert f"ExcNodeList={node}" in yen.run("scontrol", "show", "job", again["scheduler_id"])
    assert done["cost"] == ada.balance("yen")["spent"] > again["cost"] > 0 < lost["cost"]


def test_resume_warns_the_job_and_goes_on_in_its_folder(lab, ada, yen):
    lab.agent(yen)
    write(ada.project / "train.sh", """#!/bin/bash
#SBATCH --time=1 --signal=B:USR1@58 -o train.out
step=$(cat checkpoint 2>/dev/null || echo 0)
echo from $step; touch seen-$step
[ $step = 2 ] && exit
trap 'echo $((step + 1)) > checkpoint; kill $!; exit' USR1
sleep 600 & wait
""")
    ada.berth("run", "--resume", 2, "train.sh")
    assert [each["state"] for each in ada.show(1)["attempts"]] == ["timeout"] * 2 + ["succeeded"]
    assert ada.json("get", 1, "back")["written"] == \
        ["checkpoint", "seen-0", "seen-1", "seen-2", "train.out"]
    assert (ada.project / "back/train.out").read_text() == "from 0\nfrom 1\nfrom 2\n"
    assert "its time limit is" in ada.refused("submit", "--resume", 9, "--time", "9d", "train.sh")


def test_a_job_resumes_after_slurms_own_warning_has_come(lab, ada, yen):
    """Slurm looks every 30 s and is early, so its CONT and its signal come before second 40."""
    lab.agent(yen)
    write(ada.project / "train.sh", """#!/bin/bash
#SBATCH --time=1 --signal=B:USR1@20
[ -e checkpoint ] && exit
trap 'touch checkpoint; kill $!; exit' USR1
sleep 600 & wait
""")
    ada.berth("run", "--resume", 1, "train.sh")
    assert [each["state"] for each in ada.show(1)["attempts"]] == ["timeout", "succeeded"]


def test_a_job_without_a_handler_is_not_killed_by_the_warning_and_resumes_at_its_limit(ada, desk):
    command = "echo run >> runs; cat runs; sleep 600"
    done = ada.berth("run", "--time", f"{SHORT_LIMIT}s", "--signal", f"USR1@{SHORT_LIMIT - 1}",
                     "--resume", 1, "--", "sh", "-c", command, status=None)
    assert done.stdout.replace("Terminated\n", "") == "run\nberth: try 2, on desk\nrun\nrun\n"
    assert (ada.show(1)["state"], ada.show(1)["exit_code"]) == ("timeout", 143)


def test_the_warning_passes_a_script_that_only_cleans_up_at_its_exit(ada, desk):
    write(ada.project / "job.sh", """#!/bin/bash
trap 'echo cleaned' EXIT
sh inner.sh
""")
    write(ada.project / "inner.sh", "trap 'echo saved; kill $!; exit 0' USR1; sleep 600 & wait")
    assert ada.berth("run", "--time", "10m", "--signal", "USR1@599", "job.sh").stdout == \
        "saved\ncleaned\n"
    assert "as it starts" in ada.refused("submit", "--time", "1m", "--signal", "USR1@60",
                                         "--resume", 1, "job.sh")


def test_a_requeued_pack_runs_only_the_tasks_that_had_not_ended(lab, ada, yen):
    lab.agent(yen)
    ada.berth("submit", "--array", "1-2", "--pack", 2, "--", "sh", "-c",
              'echo run; [ $BERTH_TASK_ID = 1 ] || [ "$SLURM_RESTART_COUNT" ] || sleep 600')
    ada.finish(1)
    until(lambda: ada.log(2))
    hasten = yen.requeue(ada.show(2)["scheduler_id"])
    ada.reaches(2, "queued")
    hasten()
    assert ada.finish(2)["state"] == "succeeded"
    assert [len(ada.show(job)["attempts"][0]["runs"]) for job in (1, 2)] == [1, 2]
    assert [ada.log(job).count("run\n") for job in (1, 2)] == [1, 2]
