"""A job's folder is the current code, plus what the jobs before it wrote, on any cluster."""
import os

import pytest

from lab import SHORT_LIMIT, until, write
from pipeline import run_pipeline


@pytest.fixture(params=["desk", "bench"])
def next_cluster(request, lab, desk):
    """Where a job goes after one on desk: there again, or to another agent."""
    if request.param != "desk":
        lab.agent(request.param)
    return "--cluster", request.param


def printed(ada, command, *options):
    return ada.berth("run", *options, "--", "sh", "-c", command).stdout


def ended(ada, command, *options, cluster="desk"):
    job = ada.shell(command, "--cluster", cluster, *options)
    ada.finish(job)
    return job


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_a_pipeline_runs_over_three_clusters_of_three_users(lab, jeanzay, yen, marcc):
    run_pipeline(lab, [yen, jeanzay, marcc], tasks=50, size=9_000_000, training_s=25)


def test_writes_and_deletions_follow_a_whole_chain_and_later_edits_win(ada, next_cluster):
    for name in "vocab", "doomed", "config", "code":
        write(ada.project / name, "old\n")
    first = ada.shell("echo job > vocab; echo job > config; rm doomed; mkdir -p d/empty; "
                      "echo one > d/story; chmod +x d/story; ln -s d/story link",
                      "--cluster", "desk")
    second = ada.shell("echo two >> d/story", "--after", first, *next_cluster)
    ada.finish(second)
    for name in "config", "code":
        write(ada.project / name, "edited\n")
    os.utime(ada.project / "config", (1, 1))  # no clocks are compared
    assert printed(ada, "cat vocab config code link; ls -F . d", "--from", second, "--cluster",
                   "desk").split("changed it: config\n")[1].split() == \
        "job edited edited one two .: code config d/ link@ vocab d: empty/ story*".split()
    assert ada.json("get", second, ada.home / "out")["written"] == ["d/story"]


def test_what_get_brought_is_no_change_of_the_users(ada, desk):
    write(ada.project / "input", "old\n")
    first = ended(ada, "echo 1 > state")
    ada.berth("get", first)
    second = ended(ada, "echo 2 > state", "--from", first)
    assert printed(ada, "cat state", "--from", second) == "2\n"


def test_make_builds_again_what_was_edited_and_nothing_else(ada, next_cluster):
    source = write(ada.project / "main.c", "one\n")
    os.utime(write(ada.project / "sim", "stale\n"), (1000, 1000))
    build = "if [ main.c -nt sim ]; then echo built; cp main.c sim; fi; cat sim"
    first = ended(ada, build)
    assert ada.log(first) == "built\none\n"
    assert printed(ada, build, "--from", first, *next_cluster) == "one\n"
    write(source, "two\n")
    assert printed(ada, build, "--from", first, *next_cluster) == "built\ntwo\n"

    ada.berth("get", ended(ada, "echo > dated; touch -d @5000 dated"))
    assert (ada.project / "dated").stat().st_mtime == 5000


def test_each_task_has_its_own_folder_and_its_own_results(ada, next_cluster):
    first = ended(ada, "echo base > result")
    ada.berth("run", "--from", first, *next_cluster, "--sweep", "lr=1,2,3", "--", "sh", "-c",
              "echo $lr >> result")
    ada.berth("get", "g1", "out")
    assert [(ada.project / f"out/lr={lr}/result").read_text() for lr in (1, 2, 3)] == \
        ["base\n1\n", "base\n2\n", "base\n3\n"]


def test_different_contents_of_one_path_are_not_guessed_between(lab, ada, next_cluster):
    left = ended(ada, "echo left > result; echo same > agreed; echo > only-left")
    right = ended(ada, "echo right > result; echo same > agreed", cluster=next_cluster[1])
    lines = printed(ada, f"ls; cat $BERTH_INPUTS/{left}/result $BERTH_INPUTS/{right}/result",
                    "--after", f"{left},{right}", "--cluster", "desk").splitlines()
    assert lines[-4:] == ["agreed", "only-left", "left", "right"]
    assert "result" in lines[0] and "BERTH_INPUTS" in lines[0]


def test_take_narrows_what_follows(ada, next_cluster):
    first = ended(ada, "mkdir ckpt; touch ckpt/best.pt ckpt/last.pt notes")
    files = "find . -type f | sort"
    assert printed(ada, files, "--take", f"{first}:best.pt", *next_cluster) == "./ckpt/best.pt\n"
    assert printed(ada, files, "--take", f"{first}:!ckpt", *next_cluster) == "./notes\n"
    assert printed(ada, files, "--after", first, "--take", "none", *next_cluster) == ""
    assert "ID:PATTERN" in ada.refused("submit", "--take", "ckpt", "--", "true", status=2)


def test_files_follow_only_ones_own_jobs_and_privacy_follows_with_them(lab, ada, desk):
    grace = lab.member("grace")
    lab.agent("desk", owner=grace)
    first = ended(ada, "echo > result")
    assert printed(grace, "ls", "--after", first) == ""
    assert "only your own" in grace.refused("submit", "--from", first, "--", "true")
    assert "only your own" in grace.refused("submit", "--take", f"{first}:result", "--", "true")

    secret = ended(ada, "echo hidden > result", "--private")
    follower = ended(ada, "cat result", "--after", secret)
    assert ada.show(follower)["private"] and "private" in grace.refused("logs", follower)
    assert not ada.show(ended(ada, "true", "--after", secret, "--take", "none"))["private"]


def test_a_job_that_ran_in_place_keeps_its_successors_there(lab, ada, desk):
    lab.agent("bench")
    first = ada.shell("echo one > story", "--here", "--cluster", "desk")
    assert printed(ada, "pwd; cat story", "--after", first) == f"{ada.project}\none\n"
    astray = ada.shell("true", "--from", first, "--cluster", "bench")
    assert "its folder is on desk" in ada.finish(astray)["reason"]


def test_tasks_that_ran_in_place_do_not_get_each_others_files(ada, desk):
    ada.berth("run", "--here", "--array", "1-2", "--fetch", "out-*", "--", "sh", "-c",
              "echo > out-$BERTH_TASK_ID")
    assert ada.json("get", "g1", ada.home / "got")["written"] == ["out-1", "out-2"]


def test_continue_takes_the_checkpoint_and_todays_code(ada, next_cluster):
    write(ada.project / "step", "echo old code")
    write(ada.project / "train.sh",
          "#!/bin/sh\n. ./step; cat checkpoint 2>&- && exit; echo saved > checkpoint; sleep 600\n")
    job = ada.submit("--cluster", "desk", "--time", f"{SHORT_LIMIT}s", "train.sh")
    assert f"berth continue {job}" in ada.finish(job)["advice"]
    write(ada.project / "step", "echo new code")
    again = ada.json("continue", job, *next_cluster)["ids"][0]
    assert (ada.finish(again)["state"], ada.log(again)) == ("succeeded", "new code\nsaved\n")
    assert ada.json("get", again, ada.home / "out")["written"] == ["checkpoint"]


def test_rerun_current_takes_todays_files_also_for_the_failed_tasks(ada, desk):
    first = ended(ada, "echo input > data")
    write(ada.project / "job.sh", "#!/bin/sh\n[ $BERTH_TASK_ID = 1 ]\n")
    ada.berth("run", "--after", first, "--array", "1-2", "job.sh", status=1)
    write(ada.project / "job.sh", "#!/bin/sh\necho $BERTH_TASK_ID; cat data fix\n")
    write(ada.project / "fix", "fixed\n")
    old, = ada.json("rerun", "g1", "--failed")["ids"]
    new, = ada.json("rerun", "g1", "--failed", "--current")["ids"]
    assert (ada.finish(old)["state"], ada.finish(new)["state"]) == ("failed", "succeeded")
    assert ada.log(new) == "2\ninput\nfixed\n"


def test_a_job_resumes_elsewhere_after_its_node_failed_once_it_has_left(lab, ada, yen, marcc):
    lab.agent(yen)
    lab.agent(marcc)
    blockers = marcc.fill()
    job = ada.shell("cat checkpoint 2>&- && exit; echo saved > checkpoint; echo up; sleep 600",
                    "--gpus", 1, "--resume", 1, "--option", "yen:--no-requeue")
    ada.speaks(job)
    first = next(each for each in ada.show(job)["attempts"] if each["runs"])
    node = until(lambda: next(each["runs"][0]["node"] for each in ada.show(job)["attempts"]
                              if each["runs"]))
    yen.run("scontrol", "update", "PartitionName=gpu", "State=DOWN")
    try:
        marcc.run("scancel", *blockers)
        yen.run("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        yen.run("scontrol", "update", f"nodename={node}", "state=resume", status=None)
        done = ada.finish(job)
    finally:
        yen.run("scontrol", "update", "PartitionName=gpu", "State=UP")
    assert (done["state"], done["cluster"]) == ("succeeded", "marcc")
    assert ada.log(job).endswith("saved\n") and first["scheduler_id"] not in yen.queue()


def test_export_no_keeps_outputs_at_their_site(lab, ada):
    agent = lab.joined_agent("desk")
    agent.edit_profile("# export: no", "export: no")
    agent.start()
    lab.agent("bench")
    first = ended(ada, "echo patient > data")
    assert printed(ada, "cat data", "--after", first) == "patient\n"
    astray = ada.shell("true", "--after", first, "--cluster", "bench")
    assert "export: no" in ada.finish(astray)["reason"]
    got = ada.json("get", first)
    assert got["written"] == [] and "export: no" in got["left_out"][0]
    assert "export: no" in ada.refused("get", first, "--fetch", "data")


def test_a_job_never_starts_without_the_files_that_it_takes(ada, desk, next_cluster):
    first = ended(ada, "echo > a; echo > b")
    ada.berth("get", first, ada.home / "out")
    work = next(desk.work.glob(f"jobs/{first}-*/work"))
    until(lambda: (work.parent / "outputs").exists(), "its outputs to be recorded")
    (work / "a").unlink()
    job = ada.finish(ada.shell("true", "--after", first, *next_cluster))
    assert job["state"] == "failed" and not job["started_at"]
    assert f"--take '{first}:!a'" in job["reason"]
    assert printed(ada, "ls", "--take", f"{first}:!a", *next_cluster) == "b\n"


def test_a_groups_large_inputs_are_shared_and_one_tasks_change_reaches_no_other(ada, desk):
    os.truncate(write(ada.project / "large", ""), 65 << 20)
    write(ada.project / "small", "")
    seen = printed(ada, "stat -c '%h %A' small; stat -c %A large; head -c 3 large | od -An -c; "
                   "chmod u+w large; echo spoilt | dd of=large conv=notrunc status=none",
                   "--array", "1-2%1")
    assert seen.split() == r"1 -rw-r--r-- -r--r--r-- \0 \0 \0".split() * 2
    assert printed(ada, "stat -c '%h %A' large") == "1 -rw-r--r--\n"


def test_a_chain_of_a_virtual_environment_runs_its_scripts_on_any_cluster(ada, next_cluster):
    first = ended(ada, "mkdir -p venv/bin; touch venv/pyvenv.cfg; ln -s /bin/sh venv/bin/python; "
                  r"printf '#!%s\necho $0\n' $PWD/venv/bin/python > venv/bin/tool; "
                  "chmod +x venv/bin/tool")
    lines = printed(ada, "venv/bin/tool; head -n 1 venv/bin/tool; pwd", "--after", first,
                    *next_cluster).splitlines()
    assert lines[:2] == ["venv/bin/tool", f"#!{lines[2]}/venv/bin/python"]


def test_an_absolute_link_into_a_jobs_folder_leads_into_the_next_jobs(ada, desk):
    first = ended(ada, 'mkdir d; ln -s "$(pwd -P)" top; ln -s "$(pwd -P)" "$(pwd -P)/d" -t d')
    seen = printed(ada, "pwd -P; realpath top d/work d/d/..", "--after", first).split()
    assert seen == seen[:1] * 4


def test_what_a_job_did_without_does_not_reach_the_next(ada, desk):
    first = ended(ada, "touch a b")
    second = ended(ada, "touch c", "--after", first)
    assert printed(ada, "ls", "--after", second, "--take", f"{first}:!a") == "b\nc\n"
    third = ended(ada, "touch d", "--after", second, "--take", f"{first}:none")
    assert printed(ada, "ls", "--after", third) == "c\nd\n"
    assert printed(ada, "ls", "--after", f"{third},{second}") == "a\nb\nc\nd\n"


def test_inputs_stay_what_they_were_also_for_a_job_that_goes_on(ada, next_cluster):
    first = ended(ada, "echo 5 > r")
    job = ended(ada, f"cd $BERTH_INPUTS/{first}; cat *; stat -c %A .; chmod u+w .; echo 6 > s;"
                "false", "--after", first, cluster=next_cluster[1])
    again = ada.finish(ada.json("continue", job)["ids"][0])["id"]
    assert ada.log(job) == ada.log(again) == "5\ndr-x------\n"


def test_a_job_is_not_sent_to_a_users_folder_that_lacks_its_inputs(ada, desk):
    both = f"{ended(ada, 'true', '--here')},{ended(ada, 'echo new > vocab')}"
    assert "without the files of job 2" in ada.finish(ada.shell("true", "--after", both))["reason"]
    assert printed(ada, "cat $BERTH_INPUTS/2/vocab", "--after", both, "--here").endswith("\nnew\n")


def test_a_rerun_does_not_run_on_what_a_failed_job_left(ada, desk):
    job = ended(ada, "ls", "--after", ended(ada, "touch half; false"))
    assert "its dependency" in ada.finish(ada.json("rerun", job)["ids"][0])["reason"]
    for words, files in (["--take", "none"], ""), (["--from", 1], "half\n"):
        again = ada.finish(ada.json("rerun", job, *words)["ids"][0])
        assert (again["state"], ada.log(again["id"])) == ("succeeded", files)


def test_a_job_resumes_in_its_folder_when_an_earlier_ones_is_gone(ada, desk):
    first = ended(ada, "echo data > input")
    job = ada.shell(f"cat input; [ -e saved ] && exit; touch saved;"
                    f"rm -r {desk.work}/jobs/{first}-*; sleep 600",
                    "--after", first, "--resume", 1, "--time", f"{SHORT_LIMIT}s")
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job).count("data\n") == 2


def test_secrets_stay_masked_and_credential_files_follow_on_any_cluster(lab, ada, next_cluster):
    ada.env["TOKEN"] = secret = os.urandom(12).hex()
    write(ada.project / ".env", "STAGE=old\n")
    first = ended(ada, "echo $TOKEN > config; echo STAGE=new > .env", "--secret", "TOKEN")
    second = ended(ada, "cat config .env; cp config used", "--after", first,
                   cluster=next_cluster[1])
    assert ada.log(second) == f"{'*' * len(secret)}\nSTAGE=new\n"
    ada.berth("get", second, ada.home / "out")
    assert lab.member("grace").json("get", second)["written"] == []
    write(ada.project / ".env", "STAGE=mine\n")
    assert printed(ada, "cat .env", "--after", second) == "STAGE=mine\n"


def test_a_job_does_not_start_after_a_purge_by_age_has_taken_some_of_its_files(lab, ada, desk):
    os.utime(write(ada.project / "old", ""), (1000, 1000))
    write(ada.home / ".profile", f"find {desk.work}/jobs -type f -mtime +30 -delete\n")
    done = ada.berth("run", "--", "echo", "ran", status=126)
    assert "purged while it waited" in done.stdout and "ran" not in done.stdout
