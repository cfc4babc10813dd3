"""Two servers on one database serve the same members and agents, and either can die."""
import concurrent.futures
import json
import os
import signal
import subprocess

import pytest

from faults import Clock
from lab import run, until


@pytest.fixture
def pair(bare_lab):
    """The first has the private PostgreSQL, which outlives a kill -9."""
    lab = bare_lab
    first, second = lab.new_pair()
    for server in first, second:
        server.argv += ["--url", f"{first.url}, {second.url}/"]
    lab.open_pair()
    return first, second


def test_either_server_can_die_under_members_and_agents(bare_lab, pair):
    lab, ada = bare_lab, bare_lab.ada
    lab.agent("desk")
    ada.berth("login", f"{pair[0].url}/, {pair[1].url}")  # as after a move
    for dying, other in pair, pair[::-1]:
        go_on = lab.dir / f"{dying.port}"
        job = ada.shell(f"echo one; until [ -e {go_on} ]; do sleep 0.1; done; echo two")
        follower = ada.spawn("logs", "-f", job)
        assert follower.stdout.readline() == "one\n"
        dying.kill()
        go_on.touch()
        assert follower.communicate()[0] == "two\n" and follower.returncode == 0
        newcomer = lab.member(f"member{dying.port}")
        assert newcomer.berth("web", "--print").stdout.startswith(other.url + "/#")
        assert ada.berth("run", "--", "echo", "served").stdout == "served\n"
        findings = json.loads(newcomer.berth("doctor", "--json", status=None).stdout)["findings"]
        servers = [each for each in findings if each["check"] == "server"]
        assert [each["status"] for each in servers] == ["ok", "warning"]
        assert other.url in servers[0]["detail"] and dying.url in servers[1]["detail"]
        dying.start()
    assert [job["state"] for job in ada.json("history")] == ["succeeded"] * 4

    third = lab.new_server("--database", lab.shared_database, name="third").share_keys_of(pair[0])
    (third.dir / "authority.key").unlink()
    assert "copy its authority.key" in run(third.argv, 1, env=lab.env).stderr
    for server in pair:
        server.kill()
    assert "cannot reach" in ada.refused("ls")


def test_a_server_that_freezes_with_the_lock_does_not_stop_the_other(bare_lab, pair):
    lab, (first, second) = bare_lab, pair
    locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'"
    second.kill()
    with subprocess.Popen(["psql", "-XAtq", lab.shared_database], stdin=subprocess.PIPE) as psql, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        psql.stdin.write(b"SELECT pg_advisory_lock(422608794728);\n")
        psql.stdin.flush()
        until(lambda: first.sql(f"{locks} AND pid IN (SELECT pid FROM pg_stat_activity"
                                " WHERE application_name = 'psql') AND granted").stdout == "1\n")
        asked = pool.submit(first.request, "POST", "/v1/agents", {"cluster": "desk"}, lab.ada.token)
        until(lambda: first.sql(f"{locks} AND NOT granted").stdout != "0\n")
        first.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, first.process.pid, os.WSTOPPED)  # its threads stop one by one
            psql.communicate()
            second.start()
            assert second.url[8:] in lab.ada.berth("agent", "add", "yen").stdout
        finally:
            first.process.send_signal(signal.SIGCONT)
        assert asked.result()[0] == 503
    assert [each["cluster"] for each in lab.ada.json("agent ls")] == ["yen"]


def test_a_server_whose_clock_is_wrong_goes_by_the_databases(bare_lab):
    lab = bare_lab.open()
    lab.server.stop()
    Clock(lab.server).set(-7200)
    lab.server.start()
    lab.agent("desk")
    lab.ada.finish(lab.ada.shell("true"))
    off = lab.server.sql("SELECT extract(epoch FROM now() - ended_at) FROM jobs").stdout
    assert abs(float(off)) < 600
