"""Children: the jobs that a job sends with plain sbatch from its folder."""
import signal

from lab import until, write


def held(lab, name="go"):
    """A command that lasts until the test makes that file."""
    return f"until [ -e {lab.dir}/{name} ]; do sleep 0.1; done"


def sbatch(name, command, *options):
    return f"sbatch --parsable --mem=100 -J {name} {' '.join(options)} --wrap '{command}'"


def children(member, job, attempt=-1):
    found = member.show(job)["attempts"][attempt]["children"]
    return {child["scheduler_id"]: (child["name"], child["state"]) for child in found}


def states(member, job, attempt=-1):
    return sorted(children(member, job, attempt).values())


def waits(member, job, count):
    reason = f"waits for {count} job{'s' * (count > 1)} that it sent"

    def check():
        seen = member.show(job)
        assert not seen["ended_at"], seen
        return seen["reason"] == reason and seen
    return until(check, f"job {job} to say: {reason}")


def sent_from(cluster, folder, *options):
    """Slurm's own list of the jobs that were sent from there: {id: (name, state)}."""
    rows = cluster.run("squeue", "-h", "-o", "%i|%j|%T|%Z/", *options).splitlines()
    return {id: (name, state) for id, name, state, where in (row.split("|") for row in rows)
            if where.startswith(f"{folder}/") and not name.startswith("berth-")}


def folder_of(member, job):
    return member.show(job)["attempts"][-1]["folder"]


def test_wait_get_and_after_wait_for_children_and_grandchildren(lab, ada, yen):
    agent = lab.agent(yen)
    write(ada.project / "sub/child.sh", "#!/bin/sh\n" + held(lab) + "\n"
          + sbatch("grandchild", f"{held(lab, 'go-on')}; echo late > result"))
    job = ada.shell("cd sub; sbatch --mem=100 child.sh; "
                    + sbatch("tasks", "true", "--hold", "--array=1-3%2"))
    after = ada.shell("true", "--after", job)
    seen = waits(ada, job, 2)
    folder, run = folder_of(ada, job), seen["attempts"][0]["runs"][0]
    assert seen["state"] == "running" and run["ended_at"]
    tasks = next(id for id in sent_from(yen, folder) if "_[" in id)
    assert children(ada, job)[tasks] == ("tasks", "queued")

    yen.run("scontrol", "release", tasks.split("_")[0])
    (lab.dir / "go").touch()
    until(lambda: ("grandchild", "running") in states(ada, job))
    agent.go_offline(signal.SIGKILL)
    agent.start()
    waits(ada, job, 1)
    assert ada.show(after)["state"] == "waiting"
    (lab.dir / "go-on").touch()

    ended = ada.finish(job)
    assert (ended["state"], ended["attempts"][0]["runs"]) == ("succeeded", [run])
    by_slurm = sent_from(yen, folder, "-t", "all")
    assert [state for _, state in by_slurm.values()] == ["COMPLETED"] * 5
    assert children(ada, job) == {id: (name, "succeeded") for id, (name, _) in by_slurm.items()}
    assert "grandchild: succeeded" in ada.berth("show", job).stdout
    assert "sub/result" in ada.json("get", job, "back")["written"]
    assert ada.finish(after)["state"] == "succeeded"


def test_a_child_that_fails_or_is_cancelled_fails_its_job(lab, ada, yen):
    lab.agent(yen)
    failing = ada.shell(sbatch("bad", "exit 3") + "; echo No space left on device")
    cancelled = ada.shell(sbatch("held", "true", "--hold"))
    own = ada.shell(sbatch("bad", "exit 3") + "; exit 4")
    waits(ada, cancelled, 1)
    yen.run("scancel", *children(ada, cancelled))

    for job, words in ((failing, "(bad), which it sent, failed with exit status 3"),
                       (cancelled, "(held), which it sent, was cancelled on the cluster")):
        ended = ada.finish(job)
        (child,) = sent_from(yen, folder_of(ada, job), "-t", "all")
        assert (ended["state"], ended["reason"]) == ("failed", f"job {child} {words}")
    assert ada.berth("wait", failing, status=None).returncode != 0
    assert (ada.finish(own)["exit_code"], states(ada, own)) == (4, [("bad", "failed")])


def test_a_child_that_can_never_start_does_not_hold_its_job(lab, ada, marcc):
    lab.agent(marcc)
    unmet = "--dependency=afternotok:$SLURM_JOB_ID"
    unneeded = ada.shell("; ".join([sbatch("rescue", "true", unmet),
                                    sbatch("rescues", "true", unmet, "--array=1-4%2"),
                                    sbatch("killed", "true", unmet, "--kill-on-invalid-dep=yes")]))
    too_long = ada.shell(sbatch("long", "true", "--time=9-0"))
    assert ada.finish(unneeded)["state"] == "succeeded"
    assert [state for _, state in states(ada, unneeded)] == ["cancelled"] * 3
    assert "the scheduler would never start it" in ada.finish(too_long)["reason"]
    assert [sent_from(marcc, folder_of(ada, job)) for job in (unneeded, too_long)] == [{}, {}]


def test_cancel_takes_the_children_and_no_other_job(lab, ada, yen):
    lab.agent(yen)
    family = f"{sbatch('child', held(lab))}; {sbatch('tasks', 'true', '-H', '-a', '1-200:3')}"
    waiting, running = ada.shell(family), ada.shell(f"{family}; {held(lab)}")
    bystander = ada.shell(sbatch("child", held(lab)))
    waits(ada, waiting, 2)
    waits(ada, bystander, 1)
    until(lambda: len(children(ada, running)) == 2)
    borrower = ada.shell(held(lab), "--chdir", folder_of(ada, bystander))
    ada.reaches(borrower, "running")

    ada.berth("cancel", waiting, running, borrower)
    for job in waiting, running:
        assert ada.finish(job)["state"] == "cancelled"
        assert sent_from(yen, folder_of(ada, job)) == {}
    assert (ada.finish(borrower)["state"], children(ada, borrower)) == ("cancelled", {})
    (lab.dir / "go").touch()
    assert ada.finish(bystander)["state"] == "succeeded"


def test_another_try_starts_only_once_the_children_are_cancelled(lab, ada, yen):
    lab.agent(yen)
    write(ada.project / "train.sh", f"""#!/bin/bash
#SBATCH --time=1 --signal=B:USR1@58
[ -e saved ] && exec {sbatch("second", "true")}
{sbatch("first", held(lab))}; touch saved
trap 'kill $!; exit' USR1
sleep 600 & wait
""")
    resumed = ada.submit("--resume", 1, "train.sh")
    retried = ada.shell(f"mkdir {lab.dir}/tried || exit 0; {sbatch('first', held(lab))}; exit 1",
                        "--retry", 1)
    for job, first in (resumed, "timeout"), (retried, "failed"):
        assert [each["state"] for each in ada.finish(job)["attempts"]] == [first, "succeeded"]
        assert states(ada, job, 0) == [("first", "cancelled")]
    assert states(ada, resumed) == [("second", "succeeded")]


def test_a_script_that_sends_itself_again_goes_on_past_its_time_limit(lab, ada, yen):
    agent = lab.agent(yen)
    write(ada.project / "again.sh", f"""#!/bin/bash
#SBATCH --mem=100 --time=10
[ -e saved ] && {{ {held(lab)}; exit; }}
touch saved; sbatch --dependency=afterany:$SLURM_JOB_ID again.sh; sleep 600
""")
    # Slurm looks for jobs that are over their time only twice a minute.
    agent.shim("squeue", '"$real" "$@" | sed "/|berth-/s/CANCELLED/TIMEOUT/g"')
    job = ada.submit("again.sh")
    yen.run("scancel", ada.speaks(job)["scheduler_id"])
    waits(ada, job, 1)
    agent.shim("squeue", '"$real" "$@" | sed "/|berth-/d"')  # as some minutes later
    (lab.dir / "go").touch()
    ended = ada.finish(job)
    assert ended["state"] == "succeeded" and "reached its time limit" in ended["reason"]


def test_each_task_of_a_pack_waits_for_its_own_children(lab, ada, yen):
    lab.agent(yen)
    command = f"[ $BERTH_TASK_ID = 1 ] || {sbatch('child', held(lab) + '; exit 5')}"
    ada.berth("submit", "--array", "1-3", "--pack", 3, "--", "sh", "-c", command)
    alone, cancelled, failing = sorted(task["id"] for task in ada.json("ls"))
    assert ada.finish(alone)["state"] == "succeeded"
    waits(ada, failing, 2)
    ada.berth("cancel", cancelled)
    assert ada.finish(cancelled)["state"] == "cancelled"
    waits(ada, failing, 1)
    (lab.dir / "go").touch()
    assert "failed with exit status 5" in ada.finish(failing)["reason"]


def test_only_a_job_with_children_needs_a_listing_to_end(lab, ada, yen):
    agent = lab.joined_agent(yen, poll="10m")
    agent.shim("squeue", f'[ "$SLURM_JOB_ID" ] || echo >> {lab.dir}/queries; exec "$real" "$@"')
    agent.start()
    until(lambda: (lab.dir / "queries").exists() and (lab.dir / "queries").stat().st_size == 2)
    yen.run("sbatch", "--hold", "-o", "/dev/null", "--wrap", "true")
    in_place = ada.shell(sbatch("elsewhere", "true", "--hold"), "--cluster", "yen",
                         "--chdir", ada.project)
    for job in ada.shell("true"), in_place:
        assert (ada.finish(job)["state"], children(ada, job)) == ("succeeded", {})
    assert (lab.dir / "queries").stat().st_size == 2
    assert not list(agent.work.glob("jobs/*/children*"))

    waits(ada, ada.shell(sbatch("child", "true", "--hold")), 1)


def test_children_are_found_when_the_wrapper_cannot_tell(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("squeue", '[ "$SLURM_JOB_ID" ] && exit 1; exec "$real" "$@"')
    child = sbatch("child", held(lab))
    unanswered, killed = ada.shell(child), ada.shell(f"{child}; kill -KILL 0")
    assert ada.finish(ada.shell("true"))["state"] == "succeeded"
    for job in unanswered, killed:
        waits(ada, job, 1)
    (lab.dir / "go").touch()
    assert [ada.finish(job)["state"] for job in (unanswered, killed)] == ["succeeded", "failed"]


def test_rounds_of_run_once_follow_children_that_come_and_go_between_them(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.command("run", "--once")
    job = ada.shell(f"{sbatch('quick', 'true')}; {sbatch('slow', held(lab))}")

    def after_a_round():
        agent.command("run", "--once")
        return ada.show(job)
    until(lambda: after_a_round()["scheduler_id"])
    folder = next(agent.work.glob("jobs/*/work"))
    until(lambda: ("quick", "COMPLETED") in sent_from(yen, folder, "-t", "all").values())
    until(lambda: after_a_round()["reason"] == "waits for 1 job that it sent")
    (lab.dir / "go").touch()
    until(lambda: after_a_round()["ended_at"])
    assert ada.show(job)["state"] == "succeeded"
    assert states(ada, job) == [("quick", "succeeded"), ("slow", "succeeded")]


def test_accounting_says_how_a_child_ended_and_it_is_still_a_direct_job(lab, ada, accounted_yen):
    agent = lab.agent(accounted_yen, imports=True)
    job = ada.shell(sbatch("child", f"{held(lab)}; exit 7"))
    waits(ada, job, 1)
    (child,) = children(ada, job)
    agent.stop()
    (lab.dir / "go").touch()
    until(lambda: accounted_yen.run("sacct", "-nPXj", child, "-o", "State") == "FAILED")
    agent.shim("squeue", "true")
    agent.shim("sacct", "echo 'sacct: error: Socket timed out' >&2; exit 1")
    agent.start()
    until(lambda: agent.log.read_text().count("cannot look up the jobs that a job sent") > 3)
    agent.unshim("sacct")
    assert ada.finish(job)["reason"].endswith("failed with exit status 7")
    until(lambda: [(each["scheduler_id"], each["state"]) for each in ada.json("history")
                   if each["origin"] == "direct"] == [(child, "failed")])
