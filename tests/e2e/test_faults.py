"""Lost messages, crashes and outages: a script runs exactly once, and the ledger adds up."""
import os
import random
import shutil
import signal

import pytest

from lab import Agent, run, until, write


def counted_job(lab, name, pause="sleep 1"):
    """Arguments for a job that leaves a line for each time it runs, and has a folder of its own."""
    write(lab.ada.project / "name", f"{name}\n")
    return ["--gpus", 1, "--time", 10, "--", "sh", "-c",
            f"cat name >> {lab.dir}/runs; echo first; {pause}; echo last"]


def assert_ran_once(lab, names):
    ada = lab.ada
    jobs = ada.json("history")
    assert len(jobs) == len(names)
    for job in jobs:
        assert ada.finish(job["id"])["state"] == "succeeded"
        assert ada.log(job["id"]) == "first\nlast\n"
    assert sorted((lab.dir / "runs").read_text().splitlines()) == sorted(names)

    def adds_up():  # a rival's wait at the gate may be charged after its job has ended
        cost = round(sum(job["cost"] or 0 for job in ada.json("history")), 6)
        return all(0 == each["held"] < each["spent"] == cost for each in ada.json("credits"))
    until(adds_up, "the ledger to add up")


MESSAGES = ["POST /v1/jobs", "PUT /v1/snapshots", '"permit":true', "/spec", "/snapshot?",
            '"stage":"running"', "PUT /v1/agent/attempts", '"stage":"ended"']
STEPS = [(when, text) for text in MESSAGES for when in ("request", "reply")
         if (when, text) != ("request", '"permit":true')]


@pytest.mark.parametrize("victim", ["server", "agent"])
def test_a_kill_9_at_each_message_runs_the_script_once(bare_lab, proxy, yen, victim):
    lab = bare_lab
    target = {"agent": lab.agent(yen), "server": lab.server}[victim]
    lab.admin.berth("credits", "grant", "yen", 100)
    go_on = lab.dir / "go-on"
    held = f"until [ -e {go_on} ]; do sleep 0.1; done"  # a short job may never be seen running
    for step in STEPS:
        go_on.unlink(missing_ok=True)
        sprung = proxy.trap(*step, action=target.kill)
        words = counted_job(lab, str(step), held if "running" in step[1] else "sleep 0.5")
        first = lab.ada.berth("submit", *words, status=None)
        until(sprung.is_set, step)
        go_on.touch()
        target.start()
        job = int(first.stdout) if first.returncode == 0 else lab.ada.submit(*words)
        lab.ada.finish(job)
    assert_ran_once(lab, [str(step) for step in STEPS])


SBATCH_FAULTS = {
    "times out yet succeeds": '$real "$@" >/dev/null; echo "sbatch: error: Batch job submission '
                              'failed: Socket timed out on send/recv operation" >&2; exit 1',
    "times out and fails": 'echo "sbatch: error: Socket timed out" >&2; exit 1',
    "succeeds in silence": '$real "$@" >/dev/null',
    "submits twice": '$real "$@"; $real "$@"',
    "acknowledges a job that it loses": "echo 999999",
    "kills the agent before": "kill -9 {agent}",
    "kills the agent after": '$real "$@"; kill -9 {agent}',
}


@pytest.mark.parametrize("fault", SBATCH_FAULTS)
def test_a_faulty_sbatch_runs_the_script_once(lab, ada, yen, fault):
    agent = lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 100)
    agent.shim("sbatch", "rm $0; " + SBATCH_FAULTS[fault].format(agent=agent.pids()))
    job = ada.submit(*counted_job(lab, fault))
    if "kills" in fault:
        until(lambda: not agent.alive())
        agent.start()
    ada.finish(job)
    until(lambda: yen.queue() == [])
    assert_ran_once(lab, [fault])


def test_a_submission_that_surfaces_after_it_was_given_up_finds_the_gate_closed(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("sbatch", f'rm $0; echo "$2" > {lab.dir}/late; echo "timed out" >&2; exit 1')
    ended = ada.finish(ada.submit(*counted_job(lab, "late")))
    assert [each["state"] for each in ended["attempts"]] == ["returned", "succeeded"]
    agent.stop()  # it would remove the latecomer from the queue
    batch = (lab.dir / "late").read_text().strip()
    yen.run("sbatch", "--wait", batch)
    assert os.path.exists(batch.replace("batch", "arrived"))
    assert_ran_once(lab, ["late"])


def test_a_submission_whose_answer_is_lost_says_so_and_a_retry_makes_no_second_job(bare_lab, proxy):
    ada = bare_lab.ada
    bare_lab.joined_agent("desk")
    proxy.trap("reply", "POST /v1/jobs", times=3)
    assert f"cannot reach {proxy.url}" in ada.refused("submit", "--", "true")
    assert ada.submit("--", "true") == 1
    assert ada.submit("--", "true") == 2  # but the same job, asked for anew, is a new job
    assert len(ada.json("history")) == 2


@pytest.mark.parametrize("options", [[], ["--array", "1-2"]], ids=["job", "group"])
def test_a_submission_that_was_interrupted_and_then_cancelled_can_be_made_again(bare_lab, proxy,
                                                                                options):
    ada = bare_lab.ada
    agent = bare_lab.joined_agent("desk")
    ada.berth("key")

    def interrupt():
        running = []
        proxy.trap("reply", "POST /v1/jobs", action=lambda: running[0].send_signal(signal.SIGINT))
        running.append(ada.spawn("run", *options, "--", "true"))
        running[0].communicate()
        return ada.json("history")[0]["id"]

    def submit():
        return ada.berth("submit", *options, "--", "true", status=None)

    for change in "", "the files":
        old = interrupt()
        ada.berth("cancel", "--all")
        write(ada.project / "data", change)
        assert int(submit().stdout.split()[0]) == old + 1
    interrupt()
    write(ada.project / "data", "changed again")
    assert "got through after all" in submit().stderr
    old = interrupt()
    agent.start()
    unfinished = ada.json("history", "--state", "waiting,queued,running")
    ada.berth("wait", *(job["id"] for job in unfinished), old)
    done = submit()
    assert int(done.stdout.split()[-1]) == old and "got through after all" in done.stderr


def test_an_interrupted_submission_whose_job_has_failed_or_ran_in_place_is_made_again(bare_lab,
                                                                                      proxy):
    ada = bare_lab.ada
    bare_lab.agent("desk")
    script = write(ada.home / "train.sh", "")
    for options, status in ([], 1), (["--here"], 0):
        words, running = ["run", *options, "--", "sh", script], []
        write(script, f"echo old; exit {status}")
        proxy.trap("reply", "POST /v1/jobs", action=lambda: running[0].send_signal(signal.SIGINT))
        running.append(ada.spawn(*words))
        running[0].communicate()
        ada.finish(ada.json("history")[0]["id"])
        write(script, "echo new")
        assert ada.berth(*words).stdout == "new\n"

    proxy.trap("reply", "POST /v1/jobs", times=3)
    assert "takes effect only once" in ada.refused("submit", "--", "false")
    failed = ada.finish(ada.json("history")[0]["id"])
    assert ada.submit("--", "false") == failed["id"]


def test_a_file_that_shrinks_while_it_is_packed_is_not_taken_for_an_earlier_try(bare_lab, proxy):
    ada = bare_lab.ada
    bare_lab.joined_agent("desk")
    data = write(ada.project / "data", "long")
    until(lambda: ada.shell("true") and list(ada.home.rglob("snapshot-*")))
    bare_lab.server.sql("DELETE FROM trees; DELETE FROM pieces")  # so it is read after the answer
    proxy.edit = lambda answer: (b"no_snapshot" in answer and write(data, ""), answer)[1]
    said = ada.refused("submit", "--", "true")
    assert "has changed since it was listed" in said and "got through" not in said


def test_a_grant_whose_answer_is_lost_counts_once(bare_lab, proxy):
    bare_lab.joined_agent("desk")
    proxy.trap("reply", "/grants", times=3)
    bare_lab.admin.refused("credits", "grant", "desk", 5)
    assert bare_lab.admin.json("credits grant", "desk", 5)["granted"] == 5


def test_random_kills_of_server_agent_and_postgresql_lose_and_repeat_nothing(lab, ada, yen):
    agent, chance = lab.agent(yen), random.Random(2)
    lab.admin.berth("credits", "grant", "yen", 100)
    names = [f"job {number}" for number in range(15)]
    for name in names:
        words = counted_job(lab, name)
        until(lambda: ada.berth("submit", *words, status=None).returncode == 0)
        victim = chance.choice([lab.server, agent, agent, None])
        if victim:
            victim.kill()
            victim.start()
        else:
            os.kill(lab.server.postgres_pid(), signal.SIGKILL)
            until(lambda: lab.server.sql("SELECT 1", status=None).returncode == 0)
    assert_ran_once(lab, names)


def test_following_a_job_outlasts_a_restart_of_the_server(lab, ada, desk):
    job = ada.shell(f"echo one; until [ -e {lab.dir}/go-on ]; do sleep 0.1; done; echo two")
    follower = ada.spawn("logs", "-f", job)
    assert follower.stdout.readline() == "one\n"
    lab.server.stop()
    (lab.dir / "go-on").touch()
    lab.server.start()
    assert follower.communicate()[0] == "two\n" and follower.returncode == 0


def test_a_job_that_ends_while_its_agent_is_away_is_stale_until_it_returns(lab, ada, desk):
    job = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done; echo done; exit 4")
    ada.reaches(job, "running")
    desk.go_offline(signal.SIGKILL)
    until(lambda: ada.show(job)["stale"])
    (lab.dir / "go-on").touch()
    until(lambda: list(desk.work.glob("jobs/*/exit.0")))
    assert ada.show(job)["state"] == "running"
    shutil.rmtree(desk.dir / "attempts")  # even without its own records
    desk.start()
    assert (ada.finish(job)["exit_code"], ada.log(job)) == (4, "done\n")


def test_force_gives_up_a_silent_agents_job_which_is_stopped_and_charged_on_its_return(
        lab, ada, desk):
    lab.admin.berth("credits", "grant", "desk", 1000)
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 10)
    job = ada.shell("sleep 600")
    ada.reaches(job, "running")
    desk.go_offline(signal.SIGKILL)
    until(lambda: ada.show(job)["stale"])
    assert "--force" in ada.berth("cancel", job).stderr
    ada.berth("cancel", "--force", job)
    assert (ada.show(job)["state"], ada.balance("desk")["held"]) == ("lost", 0)
    desk.start()
    until(lambda: ada.balance("desk")["spent"] > 0)
    ended = ada.show(job)
    assert (ended["state"], ended["attempts"][0]["state"]) == ("lost", "cancelled")


def test_a_job_that_dies_with_its_machine_is_lost_and_not_run_again(lab, ada, desk):
    job = ada.shell("ps -o pgid= $$; sleep 600")
    supervisor, group = int(ada.speaks(job)["scheduler_id"]), int(ada.log(job))
    os.kill(supervisor, signal.SIGSTOP)
    os.killpg(group, signal.SIGKILL)
    os.kill(supervisor, signal.SIGKILL)
    ended = ada.finish(job)
    assert (ended["state"], len(ended["attempts"])) == ("lost", 1)


def test_a_work_folder_that_cannot_be_written_delays_a_job_and_says_why(lab, ada, desk):
    write(desk.work / "jobs", "in the way")
    job = ada.shell("echo at last")
    until(lambda: "work/jobs" in ada.show(job)["reason"])
    (desk.work / "jobs").unlink()
    assert ada.finish(job)["state"] == "succeeded"


def test_a_second_copy_of_an_agent_stays_idle(lab, ada, desk):
    assert "already running" in desk.command("run", status=1).stderr
    twin = Agent(lab, ada, "twin", {})
    lab.agents.append(twin)
    run(["cp", "-a", desk.dir, twin.dir])
    twin.spawn()
    until(lambda: "another copy" in twin.log.read_text())
    assert ada.finish(ada.shell("true"))["state"] == "succeeded"
    assert "job 1" not in twin.log.read_text()


def test_a_retry_after_the_files_changed_names_the_job_that_got_through(bare_lab, proxy):
    ada = bare_lab.ada
    bare_lab.joined_agent("desk")
    proxy.trap("reply", "POST /v1/jobs", times=3)
    write(ada.project / "errors", ada.refused("submit", "--", "true"))
    assert "as job 1" in ada.refused("submit", "--", "true")
    assert len(ada.json("history")) == 1


def test_a_hidden_gate_lets_no_job_go_elsewhere_while_it_is_still_queued(lab, ada, yen):
    fillers, agent = yen.fill(), lab.agent(yen)
    job = ada.submit("--gpu", "a30", *counted_job(lab, "hidden"))  # no other offer, so no rival
    ada.reaches(job, "queued")
    agent.shim("scancel", f"echo >> {lab.dir}/tries; exit 1")
    agent.work.rename(lab.dir / "unmounted")
    until(lambda: (lab.dir / "tries").exists() and (lab.dir / "tries").stat().st_size > 1)
    (lab.dir / "unmounted").rename(agent.work)
    yen.run("scancel", *fillers)
    assert len(ada.finish(job)["attempts"]) == 1
    assert_ran_once(lab, ["hidden"])


def test_a_gate_that_a_purge_has_emptied_does_not_mean_that_nothing_ran(lab, ada, yen):
    fillers, agent = yen.fill(), lab.agent(yen)
    job = ada.submit(*counted_job(lab, "purged"))
    ada.reaches(job, "queued")
    agent.stop()
    yen.run("scancel", *fillers)
    until(lambda: yen.queue() == [])
    run(["find", agent.work, "!", "-type", "d", "-delete"])
    agent.shim("squeue", "true")
    agent.start()
    assert ada.finish(job)["state"] == "lost"
    assert (lab.dir / "runs").read_text() == "purged\n"


@pytest.mark.parametrize("damage", ["ln -sf /dev/full log", "rm -f log; ln -s log log"])
def test_a_log_that_cannot_be_written_or_read_does_not_cost_the_job(lab, ada, yen, damage):
    agent = lab.agent(yen)
    agent.shim("sbatch", f"sed -i '/^source/i (cd $folder; {damage}); patience=1' $2; $real \"$@\"")
    assert ada.finish(ada.shell("seq 100000; sleep 0.5; echo more"))["state"] == "succeeded"


def test_rounds_of_run_once_recover_from_an_sbatch_that_timed_out(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.shim("sbatch", "rm $0; echo 'sbatch: error: Socket timed out' >&2; exit 1")
    job = ada.submit(*counted_job(lab, "once"))
    until(lambda: agent.command("run", "--once") and ada.show(job)["ended_at"])
    assert_ran_once(lab, ["once"])


def test_an_agent_that_joins_anew_in_its_folder_carries_on_with_its_jobs(lab, ada, desk):
    job = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done")
    ada.reaches(job, "running")
    ada.berth("agent", "revoke", "desk")
    until(lambda: not desk.alive())
    (desk.dir / "identity.json").unlink()
    desk.command("join", ada.berth("agent", "add", "desk").stdout)
    desk.start()
    (lab.dir / "go-on").touch()
    assert ada.finish(job)["state"] == "succeeded"


def test_a_local_job_does_not_outlive_the_keeper_of_its_time_limit(ada, desk):
    job = ada.shell("echo up; sleep 600")
    os.kill(int(ada.speaks(job)["scheduler_id"]), signal.SIGKILL)
    assert ada.finish(job)["exit_code"] == 143
