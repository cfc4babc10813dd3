"""What the server does with clients that are too many, too slow or too large."""
import contextlib
import hashlib
import json
import os
import re
import select
import socket
import subprocess
from pathlib import Path

import pytest

from lab import Member, until, write
from puppet import Puppet

MIB = 1 << 20
CONNECTIONS, EACH = 128, 16  # a member's share is an eighth


@pytest.fixture
def lab(bare_lab):
    """ASan would else keep what is freed, and hide how much the server holds."""
    bare_lab.env["ASAN_OPTIONS"] += ":quarantine_size_mb=1:thread_local_quarantine_size_kb=16"
    return bare_lab.open("--connections", CONNECTIONS, "--quota", "3M")


@contextlib.contextmanager
def memory_within(server, mib):
    def kib(key):
        return int(re.search(rf"{key}:\s*(\d+)", (process / "status").read_text())[1])

    process = Path(f"/proc/{server.process.pid}")
    before = kib("VmHWM")
    yield
    assert kib("VmHWM") - before < mib * 1024


def begin(server, method, path, token, length=0):
    """Sends the headers, and leaves the body and the reply to the caller."""
    connection = server.connect()
    connection.putrequest(method, path)
    connection.putheader("Authorization", f"Bearer {token}")
    connection.putheader("Content-Length", length)
    connection.endheaders()
    return connection


def refusal(connection):
    reply = connection.getresponse()
    return reply.status, reply.getheader("Retry-After"), json.loads(reply.read())["message"]


def is_closed(peer):
    watch = select.poll()
    watch.register(peer, select.POLLRDHUP)
    return bool(watch.poll(0))


@contextlib.contextmanager
def audit_log_stuck(server):
    """Makes GET /v1/audit a slow query. Yields a function that counts those under way."""
    def locks(state):
        return int(server.sql("SELECT count(*) FROM pg_locks WHERE relation = 'audit'::regclass"
                              f" AND {state}").stdout)

    with subprocess.Popen(["psql", "-h", "/proc/self/cwd", "-U", "berth", "-Xq", "postgres"],
                          stdin=subprocess.PIPE, cwd=server.dir / "postgres", bufsize=0) as psql:
        psql.stdin.write(b"BEGIN; LOCK audit;\n")
        until(lambda: locks("granted"), "the lock")
        yield lambda: locks("NOT granted")


def test_a_members_slow_queries_and_long_polls_hold_up_only_that_member(lab, ada):
    server, grace, puppet = lab.server, lab.member("grace"), Puppet(lab, "other")
    lab.agent("desk", owner=lab.admin)
    puppet.survey(0, None)
    puppet.orders()  # it is now online
    job = ada.shell("true", "--gpus", 1)
    with memory_within(server, 64), audit_log_stuck(server) as stuck:
        slow = [begin(server, "GET", "/v1/audit", ada.token) for _ in range(EACH + 3)]
        until(lambda: stuck() == 4 and server.log.read_text().count("status=429") == 3)
        status, pause, message = refusal(begin(server, "GET", "/v1/jobs", ada.token))
        assert (status, pause) == (429, "1") and f"{EACH} requests open" in message
        assert lab.admin.berth("run", "--", "echo", "through").stdout == "through\n"

        slow += [begin(server, "GET", "/v1/audit", each.token) for each in [grace, lab.admin] * 4]
        until(lambda: stuck() == 10, "the members to have all that they can")
        assert len(puppet.orders()) == 1 and server.request("GET", "/healthz")[0] == 200
        assert stuck() == 10
        patient = ada.spawn("ls")
        until(lambda: server.log.read_text().count("status=429") > 4, "the command to be refused")
    assert sorted(each.getresponse().status for each in slow) == [200] * (EACH + 8) + [429] * 3
    assert patient.communicate()[0] and patient.returncode == 0  # it has asked again by itself

    before = server.log.read_text().count("status=429")
    polls = [begin(server, "GET", f"/v1/jobs/{job}?wait=25", ada.token) for _ in range(EACH + 1)]
    until(lambda: server.log.read_text().count("status=429") > before, "one to be refused")
    assert len(puppet.orders()) == 1
    for each in polls:
        each.close()
    until(lambda: server.request("GET", "/v1/jobs", token=ada.token)[0] == 200)


def test_a_full_server_closes_connections_of_whoever_has_most_and_slow_ones_in_time(lab, ada):
    server, puppet = lab.server, Puppet(lab, "desk")
    version = puppet.post("poll", sender=puppet.sender, version=0)["version"]
    body = json.dumps({"sender": puppet.sender, "version": version}).encode()
    poll = begin(server, "POST", "/v1/agent/poll?wait=25", puppet.token, len(body))
    poll.send(body)
    with memory_within(server, 128):
        idle = []
        for _ in range(CONNECTIONS + 10):
            idle.append(begin(server, "GET", "/v1/session", ada.token))
            assert idle[-1].getresponse().read()
        until(lambda: sum(is_closed(each.sock) for each in idle) >= 11)
        silent = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(200)]
        assert lab.admin.json("agent ls")[0]["state"] == "online"
    assert not is_closed(poll.sock) and sum(not is_closed(each.sock) for each in idle) > 100
    assert sum(map(is_closed, silent)) > 150

    headers = server.connect()
    headers.send(b"GET /healthz HTTP/1.1\r\nSlow: ")
    upload = begin(server, "POST", "/v1/jobs", ada.token, MIB)

    def trickle():
        for each in headers, upload:
            with contextlib.suppress(OSError):
                each.send(b"x")
        return all(map(is_closed, [headers.sock, upload.sock, *silent]))

    until(trickle, "the deadlines, though a byte comes twenty times a second", patience=30)
    assert not is_closed(idle[-1].sock)
    for each in silent:
        each.close()


def test_bodies_take_no_memory_for_a_stranger_and_a_bounded_amount_for_a_member(lab, ada):
    server, puppet, almost = lab.server, Puppet(lab, "desk"), b" " * (4 * MIB - 1)

    def upload(path, token):
        connection = begin(server, "POST", path, token, 4 * MIB)
        connection.send(almost)
        return connection

    def finish(connection):
        connection.send(b" ")
        return refusal(connection)[:2]

    with memory_within(server, 24):
        dropped = [upload("/v1/jobs", "made-up") for _ in range(16)]
        assert set(map(finish, dropped)) == {(401, None)}
    with memory_within(server, 110):  # of 160 that are sent
        held = [upload("/v1/agent/reports", puppet.token) for _ in range(40)]
        assert puppet.orders() == []
    assert (429, "1") in set(map(finish, held))

    with memory_within(server, 32):
        for body in "[" * 33 + "]" * 33, "[" + "{}," * MIB + "{}]":
            status, answer = server.request("POST", "/v1/jobs", body, ada.token)
            assert status == 400 and "100000 objects and arrays, 32 deep" in answer["message"]
    spec = {"name": "job", "argv": ['\\"[{' * 100]}
    assert server.request("POST", "/v1/placements", spec, ada.token)[0] == 200
    with pytest.raises(OSError):  # a chunked body, which announces no length
        server.request("POST", "/v1/agents", iter([b" " * 5000]), ada.token)


def test_failed_logins_are_limited_and_keep_nobody_else_at_that_address_out(lab, ada):
    server, invite = lab.server, lab.admin.berth("user", "add", "grace").stdout
    guesses = [("GET", "/v1/jobs", None, {"Authorization": "Bearer guess"}),
               ("GET", "/v1/jobs", None, {"Cookie": f"__Host-berth-{server.port}=guess"}),
               ("POST", "/v1/invites/redeem", '{"code": "guess"}', {}),
               ("POST", "/v1/session", '{"code": "guess"}', {"Sec-Fetch-Site": "same-origin"})]
    connection, answers = server.connect(), []
    for guess in guesses * 330:
        connection.request(*guess)
        answers.append(refusal(connection))
    assert [status for status, _, _ in answers[:64]] == [401] * 60 + [429] * 4
    assert 0 < int(answers[60][1]) <= 60 and "too many failed logins" in answers[60][2]
    assert "other refusals are only in /metrics" in server.log.read_text()

    assert "does not know this token" in ada.refused("ls", env={"BERTH_TOKEN": "guess"})
    ada.berth("ls")  # the server has not seen this token yet
    Member(lab, "grace").berth("login", invite)
    elsewhere = server.connect()
    elsewhere.source_address = "127.0.0.2", 0
    elsewhere.request(*guesses[0])
    assert refusal(elsewhere)[0] == 401


def test_a_members_files_have_a_total_and_a_log_has_an_end(lab, ada, desk):
    def put(member, size):
        data = os.urandom(MIB)
        path = f"/v1/snapshots/{hashlib.sha256(data).hexdigest()}?size={size}"
        return lab.server.request("PUT", path, data, member.token)[0]

    def stored():
        return lab.server.sql("SELECT bytes FROM stored JOIN users ON id = user_id"
                              " WHERE name = 'ada'").stdout.strip()

    assert [put(ada, size * MIB) for size in (4, 1, 2, 1, 1)] == [413, 200, 200, 200, 413]
    assert put(lab.admin, MIB) == 200 and stored() == str(3 * MIB)
    job = ada.shell("echo >result")
    assert ada.berth("get", job).stdout == "result\n"
    assert ada.json("get", job, "more", "--fetch", "*")["written"] == ["result"]
    write(ada.project / "data", "new")
    assert "`berth purge ID`" in ada.refused("submit", "--", "true")
    lab.server.sql("DELETE FROM blobs")  # as when they expire
    ada.berth("clean", "--server", "--yes")
    until(lambda: stored() == "0")

    job = ada.shell("sleep 600")
    ada.reaches(job, "running")
    attempt = lab.server.sql(f"SELECT attempt_id FROM attempts WHERE job_id = {job}").stdout.strip()
    token = json.loads((desk.dir / "identity.json").read_text())["server"]["token"]
    path = f"/v1/agent/attempts/{attempt}/log?offset={100 * MIB}"
    assert lab.server.request("PUT", path, b"x", token)[0] == 413
    ada.berth("cancel", job)
    ada.finish(job)
