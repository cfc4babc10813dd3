"""The agent's own commands and its profile."""
import json

import pytest

from lab import until


def test_start_status_and_stop(lab, ada):
    agent = lab.joined_agent("desk")
    assert "not running" in agent.command("status", status=1).stdout
    agent.command("start")
    pid = json.loads(agent.command("status", "--json").stdout)["pid"]
    assert f"already running (pid {pid})" in agent.command("start").stderr
    job = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done")
    ada.reaches(job, "running")

    agent.command("stop")
    agent.command("status", status=1)
    until(lambda: not ada.cluster("desk")["online"])
    (lab.dir / "go-on").touch()
    agent.command("start")
    assert ada.finish(job)["state"] == "succeeded"


def test_rounds_of_run_once_are_enough_to_get_a_job_done(lab, ada, yen):
    agent = lab.joined_agent(yen)
    job = ada.shell("echo done", "--gpus", 1)
    until(lambda: agent.command("run", "--once") and ada.show(job)["ended_at"])
    assert ada.log(job) == "done\n"


def test_a_join_that_fails_leaves_its_invite_good(lab, yen):
    agent, invite = lab.unjoined_agent(yen)
    agent.shim("sinfo", "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert "Unable to contact" in agent.command("join", invite, status=1).stderr
    agent.unshim("sinfo")
    assert "work_dir" in agent.command("join", invite, "--work-dir", "/proc/x", status=1).stderr
    agent.command("join", invite)


def test_a_second_join_overwrites_nothing_and_a_new_one_keeps_the_profile(lab, ada):
    agent = lab.joined_agent("desk")
    agent.edit_profile("max_queued: 200", "max_queued: 7")
    invite = ada.berth("agent", "add", "desk").stdout
    assert "already holds the agent for desk" in agent.command("join", invite, status=1).stderr
    (agent.dir / "identity.json").unlink()
    agent.command("join", invite)
    assert "max_queued: 7" in agent.profile.read_text()


@pytest.mark.parametrize("old, new, error", [
    ("poll: 1s", "poll: often", "poll: 'often'"),
    ("max_queued", "max_queue", "unknown key 'max_queue'"),
    ("  cpu:", "\tcpu:", "tab"),
])
def test_check_names_the_line_of_a_mistake_in_the_profile(lab, old, new, error):
    agent = lab.joined_agent("desk")
    agent.add_to_profile("adjust:\n  cpu: {max_time: 1d}")
    assert agent.command("check").stdout.startswith("ok")
    line = agent.profile.read_text().split(old)[0].count("\n") + 1
    agent.edit_profile(old, new)
    for command in "check", "start":
        message = agent.command(command, status=1).stderr
        assert f"agent.yaml: line {line}: " in message and error in message


def test_check_warns_of_an_offer_without_nodes_and_fails_without_a_server(lab, yen):
    agent = lab.joined_agent(yen)
    agent.add_to_profile("adjust: {normal: {partition: gone}, debug: off}")
    warnings = agent.command("check").stderr
    assert "no node matches" in warnings and "no offer or partition is called debug" in warnings
    lab.server.stop()
    assert "cannot reach" in agent.command("check", status=1).stderr


def test_a_running_agent_keeps_its_log_within_bounds(lab, ada):
    agent = lab.joined_agent("desk")
    agent.command("start")
    log = agent.dir / "agent.log"
    with open(log, "ab") as file:
        file.write(b"filler\n" * (5 << 20) + b"the last line\n")
    ada.berth("run", "--", "true")
    until(lambda: log.stat().st_size < 1 << 20)
    old = (agent.dir / "agent.log.old").read_bytes()
    assert b"the last line" in old and len(old) < 11 << 20
    ada.berth("run", "--", "true")
    assert "job 2" in log.read_text() and "\0" not in log.read_text()
