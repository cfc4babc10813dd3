"""What storms have found, each in a lab where it happens every time."""
import re
import subprocess

import pytest

from faults import Clock, Disk
from lab import run, until, write
from puppet import Puppet

NUMBERS = "".join(f"{number}\n" for number in range(1, 30001))


@pytest.fixture
def disk(lab):
    """Under ada's agent on yen."""
    disk = Disk(lab.dir / "agent-ada-yen")
    if not disk.mounted:
        pytest.skip("only root can mount a tmpfs")
    yield disk
    disk.close()


def overhear(agent, command):
    """Returns a function that gives the arguments of the calls so far, the wrapper's too."""
    notes = agent.shims / f"{command}.calls"
    notes.touch()
    agent.shim(command, f'echo "$*" >> {notes}; exec $real "$@"')
    return lambda: notes.read_text().splitlines()


def submit_in_one_round(agent, count=1):
    """Returns the batch scripts. A round that the placer is late for gets no orders."""
    def batches():
        agent.command("run", "--once")
        found = sorted(agent.work.glob("jobs/*/batch"))
        return len(found) == count and found
    return until(batches, "a round with orders")


def test_a_disk_that_is_full_for_a_while_costs_no_job_no_status_and_no_output(lab, ada, yen, disk):
    agent = lab.agent(yen, poll="2s")
    naps, searches = overhear(agent, "sleep"), overhear(agent, "grep")

    # No file can be made when its turn comes: first for a moment, and then for too long.
    for patience, attempts in (150, ["succeeded"]), (0, ["returned", "succeeded"]):
        agent.shim("sbatch", f'rm $0; sed -i s/patience=150/patience={patience}/ $2; $real -H "$@"')
        job = ada.shell("echo ran")
        number = ada.reaches(job, "queued")["scheduler_id"]
        with disk.full(inodes=True):
            yen.run("scontrol", "release", number)
            until(lambda: "1" in naps() if patience else not yen.queue())
        assert [each["state"] for each in ada.finish(job)["attempts"]] == attempts
        assert ada.log(job) == "ran\n"

    # Nor just as the tasks of a pack begin; and no byte can be written while they print and end.
    agent.shim("rm", f"touch {lab.dir}/begun; until [ -e {lab.dir}/full ]; do sleep 0.1; done")
    ada.berth("submit", "--array", "0-1", "--pack", 2, "--", "sh", "-c",
              f"echo >> {lab.dir}/ready; until [ -e {lab.dir}/go-on ]; do sleep 0.1; done;"
              " seq 30000; exit $BERTH_TASK_ID")
    until((lab.dir / "begun").exists)
    with disk.full(inodes=True):
        before = naps().count("1")
        (lab.dir / "full").touch()
        until(lambda: naps().count("1") >= before + 4)
    until(lambda: (lab.dir / "ready").exists() and (lab.dir / "ready").read_text() == "\n\n")
    with disk.full():
        (lab.dir / "go-on").touch()
        until(lambda: any("berth-log-held" in call for call in searches()))
    assert [(ada.finish(job)["exit_code"], ada.log(job)) for job in (3, 4)] == \
        [(0, NUMBERS), (1, NUMBERS)]


def test_a_job_is_not_final_while_the_server_fails_to_store_its_log(lab, ada, desk):
    lab.server.sql("ALTER TABLE chunks ADD CONSTRAINT broken CHECK (blob NOT LIKE 'log/%')")
    job = ada.shell("echo all of it")
    until(lambda: list(desk.dir.glob("attempts/*.final")) or ada.show(job)["ended_at"])
    until(lambda: "broken" in desk.log.read_text())
    lab.server.sql("ALTER TABLE chunks DROP CONSTRAINT broken")
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", "all of it\n")


def test_a_requeue_of_a_job_that_had_ended_runs_nothing(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.shim("sbatch", "echo 7")
    job = ada.shell(f"echo ran >> {lab.dir}/runs")
    [batch] = submit_in_one_round(agent)
    for restarts in "0", "1":
        run(["bash", batch], env=dict(agent.env, SLURM_JOB_ID="7", SLURM_RESTART_COUNT=restarts))
    until(lambda: agent.command("run", "--once") and ada.show(job)["ended_at"])
    assert (ada.show(job)["state"], (lab.dir / "runs").read_text()) == ("succeeded", "ran\n")


def test_a_job_that_slurm_holds_after_a_failed_launch_is_sent_again(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("sbatch", 'rm $0; $real -H "$@"')
    agent.shim("squeue", '$real "$@" | sed "s/JobHeld[A-Za-z]*/launch failed requeued held/"')
    ended = ada.finish(ada.shell("true"))
    assert [each["state"] for each in ended["attempts"]] == ["returned", "succeeded"]
    until(lambda: not yen.queue())


def test_a_job_that_has_ended_but_keeps_its_node_is_removed(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("sbatch", """sed -i '/^source/i trap "sleep 600" EXIT' $2; $real "$@\"""")
    job = ada.shell("true")
    assert ada.finish(job)["state"] == "succeeded" and yen.queue("-t", "R")
    run(["touch", "-h", "-d", "1 minute ago", *agent.work.glob("gates/*/gate.*")])
    until(lambda: not yen.queue(), patience=20)


def test_a_backlog_of_files_is_ordered_a_few_at_a_time(lab, ada):
    agent = Puppet(lab, "north")
    agent.orders()
    agent.survey(8, None)
    ada.berth("submit", "--gpus", 1, "--array", "1-40", "--pack", 40, "--", "true")
    [order] = agent.orders()
    agent.report({"attempt_id": order["attempt_id"], "stage": "ended", "outcome": "succeeded",
                  "runs": [{"number": 0, "started_ms": 1, "ended_ms": 2}]})

    def poll(wait):
        return agent.post(f"poll?wait={wait}", sender=agent.sender, version=0)

    first = poll(25)
    assert (len(first["fetches"]), len(poll(1)["fetches"])) == (32, 40)
    for answered, fetch in enumerate(first["fetches"][:8], 1):
        agent.post(f"fetches/{fetch['id']}")
        assert (poll(25)["version"] > first["version"]) == (answered == 8)


def test_a_late_copy_of_an_offer_that_lacked_its_files_makes_no_second_job(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    lab.joined_agent("desk")
    write(ada.project / "data", bytes(3 << 20))  # too large to go along with the job
    ada.submit("--", "true")
    refused, taken = [request for request in proxy.requests if request[:2] == ("POST", "/v1/jobs")]
    method, path, body, headers = refused
    assert lab.server.request(method, path, body, headers=headers)[1]["ids"] == [1]
    assert len(ada.json("history")) == 1


def test_a_pack_is_not_judged_by_orders_from_before_it_had_its_tasks(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    agent = lab.joined_agent("desk")
    ada.berth("submit", "--array", "0-1", "--pack", 2, "--", "sh", "-c",
              f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done; echo out; exit $BERTH_TASK_ID")
    submit_in_one_round(agent)
    (lab.dir / "go-on").touch()
    until(lambda: list(agent.work.glob("jobs/*/exit.0")))
    proxy.rewrite = lambda answer: re.sub(rb'"seats": ?\[.*?\]', b'"seats":[]', answer)
    agent.command("run", "--once")
    assert not ada.show(2)["ended_at"]
    proxy.rewrite = None
    agent.command("run", "--once")
    assert [(ada.show(job)["exit_code"], ada.log(job)) for job in (1, 2)] == \
        [(0, "out\n"), (1, "out\n")]


def test_a_leap_of_the_agents_clock_neither_puts_off_a_verdict_nor_hastens_one(lab, ada, yen):
    agent = lab.joined_agent(yen, poll="10m")
    agent.shim("sbatch", "echo 999999")
    clock = Clock(agent)

    def rounds(offset, count):
        clock.set(offset)
        for _ in range(count):
            agent.command("run", "--once")

    vanished = ada.shell("true")
    unlisted = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done")
    clock.set(7200)
    _, batch = submit_in_one_round(agent, 2)
    env = dict(ada.env, SLURM_JOB_ID="999999")
    with subprocess.Popen(["bash", batch], env=env, start_new_session=True):
        try:
            until((batch.parent / "launched.0").exists)
            rounds(0, 3)
            assert ada.show(vanished)["attempts"][0]["state"] == "returned"
            rounds(86400, 1)
            assert ada.show(unlisted)["state"] == "running"
        finally:
            (lab.dir / "go-on").touch()
