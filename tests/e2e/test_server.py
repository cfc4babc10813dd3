"""Running the server, and what it makes of bad requests."""
import concurrent.futures
import contextlib
import http.client
import os
import select
import signal
import socket
import socketserver
import threading
from unittest.mock import ANY

import pytest

from lab import BIN, PATIENCE, Member, run, until, write

SPEC = {"name": "job", "argv": ["true"]}


def test_a_deep_private_folder_works_and_postgresql_is_neither_root_nor_on_a_port(bare_lab):
    name = "deep/" + "x" * 120
    (bare_lab.dir / "deep").mkdir(mode=0o700)
    server = bare_lab.new_server(name=name).start()
    assert os.stat(f"/proc/{server.postgres_pid()}").st_uid != 0
    assert server.sql("SHOW listen_addresses").stdout == "\n"
    server.stop()
    assert server.process.returncode == 0 and not (server.dir / "postgres/postmaster.pid").exists()


def test_after_a_kill_9_the_server_finds_its_postgresql_again(lab, ada):
    invite, postgres = (lab.server.dir / "admin.invite").read_text(), lab.server.postgres_pid()
    lab.server.kill()
    assert "cannot reach" in ada.refused("ls")
    lab.server.start()
    assert lab.server.postgres_pid() == postgres and len(ada.json("user ls")) == 2
    assert (lab.server.dir / "admin.invite").read_text() == invite


def test_a_second_server_on_an_existing_database_serves_the_same_lab(lab, ada, desk):
    (lab.dir / "socket").symlink_to(lab.server.dir / "postgres")
    url = f"postgresql://berth@/postgres?host={lab.dir}/socket"
    second = lab.new_server("--database", url, name="second").share_keys_of(lab.server).start()
    assert not (second.dir / "postgres").exists()
    job = second.request("POST", "/v1/jobs", SPEC, ada.token)[1]["ids"][0]
    path = f"/v1/jobs/{job}?wait=25"
    until(lambda: second.request("GET", path, token=ada.token)[1]["state"] == "succeeded")


def test_what_keeps_a_server_from_starting_is_named(lab):
    def error(*words, status=1):
        return run([BIN / "berth-server", *words], status, env=lab.env).stderr

    elsewhere = ["--dir", lab.dir / "elsewhere", "--listen", "127.0.0.1:0"]
    assert "--dir" in error(status=2)
    assert "another berth-server" in error("--dir", lab.server.dir)
    assert "already in use" in error(*elsewhere, "--listen", f"127.0.0.1:{lab.server.port}")
    assert "HOST:PORT" in error(*elsewhere, "--listen", "8443", status=2)
    assert "https://" in error(*elsewhere, "--url", "http://lab", status=2)
    assert "cannot reach its database" in error(*elsewhere, "--database", f"host={lab.dir}")
    lab.server.sql("INSERT INTO migrations VALUES (999, 'from the future')")
    lab.server.stop()
    assert "newer release" in error("--dir", lab.server.dir, "--listen", "127.0.0.1:0")


def test_a_locked_out_admin_gets_a_new_invite_on_the_servers_machine(lab):
    invite = run([BIN / "berth-server", "invite", "admin", "--dir", lab.server.dir]).stdout
    assert "an admin" in Member(lab, "laptop").berth("login", invite).stderr


def test_an_idempotency_key_gives_the_first_answer_again(lab, ada):
    lab.joined_agent("desk")

    def post(spec, key):
        return lab.server.request("POST", "/v1/jobs", spec, ada.token, {"Idempotency-Key": key})

    assert post(SPEC, "a") == post(SPEC, "a") == (201, {"ids": [1], "group": None, "notes": ANY})
    assert post(dict(SPEC, name="other"), "a")[0] == 409
    assert post(SPEC, "b")[1]["ids"] == [2]


def test_the_spec_is_stored_as_the_bytes_that_were_sent(lab, ada):
    lab.joined_agent("desk")
    sent = '{ "argv": ["true"],\n  "name": "\\u00e9" }'
    lab.server.request("POST", "/v1/jobs", sent, ada.token)
    assert lab.server.sql("SELECT convert_from(spec, 'UTF8') FROM jobs").stdout == sent + "\n"


BAD_REQUESTS = [
    ("POST /v1/jobs", "{", 400, "not valid JSON"),
    ("POST /v1/jobs", "[" * 100000, 400, "not valid JSON"),
    ("POST /v1/jobs", "[]", 400, "JSON object"),
    ("POST /v1/jobs", {"name": "x"}, 400, "needs a script"),
    ("POST /v1/jobs", dict(SPEC, name="a\0b"), 400, "not valid JSON"),
    ("POST /v1/jobs", dict(SPEC, gpus=1), 400, "'gpus' is unknown"),
    ("POST /v1/jobs", dict(SPEC, resources={"gpus": "2"}), 400, "resources: gpus: must be"),
    ("POST /v1/jobs", dict(SPEC, resources={"time_s": 2 ** 62}), 400, "time_s must be"),
    ("POST /v1/jobs", dict(SPEC, argv=[1]), 400, "argv: must be"),
    ("POST /v1/jobs", dict(SPEC, script="dHJ1ZQ==", script_path="../x"), 400, "script_path"),
    ("POST /v1/jobs", dict(SPEC, snapshot="0" * 64), 412, "lacks this snapshot"),
    ("GET /v1/jobs/x", None, 400, "'x' is not an id"),
    ("GET /v1/jobs/99999999999999999999", None, 400, "not an id"),
    ("GET /v1/jobs/7", None, 404, "no job 7"),
    ("GET /v1/jobs?limit=0", None, 400, "limit"),
    ("GET /v1/jobs?user=%ff", None, 400, "user"),
    ("GET /v1/nothing", None, 404, "no route"),
]


def test_a_bad_request_gets_a_sentence_that_names_its_fault(lab, ada):
    lab.joined_agent("desk")
    for request, body, status, message in BAD_REQUESTS:
        answer = lab.server.request(*request.split(), body, ada.token)
        assert answer[0] == status and message in answer[1]["message"], (request, answer)
    assert ada.json("history") == []


def test_an_oversized_body_is_refused_before_it_is_sent(lab, ada):
    status, answer = lab.server.request("POST", "/v1/jobs", b"", ada.token,
                                        {"Content-Length": str(1 << 40)})
    assert status == 413 and "limit of 4M" in answer["message"]


def test_plain_http_gets_no_answer(lab):
    connection = http.client.HTTPConnection("127.0.0.1", lab.server.port)
    connection.connect()
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        connection.request("GET", "/healthz")
        connection.getresponse()
    assert lab.server.request("GET", "/healthz")[0] == 200


def test_data_of_a_postgresql_that_is_not_installed_is_named_with_the_way_out(lab):
    lab.server.stop()
    write(lab.server.dir / "postgres/PG_VERSION", "11\n")
    other = write(lab.dir / "path/postgres", "#!/bin/sh\necho 'postgres (PostgreSQL) 17.1'", True)
    env = dict(lab.env, PATH=f"{other.parent}:{lab.env['PATH']}")
    for words in ["--listen", "127.0.0.1:0"], ["backup", lab.dir / "backup"]:
        said = run([BIN / "berth-server", *words, "--dir", lab.server.dir], 1, env=env).stderr
        assert all(each in said for each in ("postgresql-11", "server backup", "server restore"))


def test_waiting_still_works_where_postgresql_refuses_to_listen(lab, ada):
    """Between the two, LISTEN is misspelt: a pooler or a standby refuses it likewise."""
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as upstream, contextlib.suppress(OSError):
                upstream.connect(str(lab.server.dir / "postgres/.s.PGSQL.5432"))
                while True:
                    source = select.select([self.request, upstream], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    target = upstream if source is self.request else self.request
                    target.sendall(data.replace(b"LISTEN berth", b"LISTEX berth"))

    with socketserver.ThreadingUnixStreamServer(str(lab.dir / ".s.PGSQL.5432"), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        second = lab.new_server("--database", f"host={lab.dir} user=berth dbname=postgres",
                                name="second").share_keys_of(lab.server).start()
        lab.joined_agent("desk")
        job = ada.shell("true")
        until(lambda: "refuses LISTEN" in second.log.read_text())
        with concurrent.futures.ThreadPoolExecutor() as pool:
            waited = pool.submit(second.request, "GET", f"/v1/jobs/{job}?wait=25", token=ada.token)
            ada.berth("cancel", job)
            assert waited.result(20)[1]["state"] == "cancelled"
        second.stop()
        relay.shutdown()


def test_a_database_that_hangs_in_its_shutdown_is_ended_and_started_again(lab, ada):
    postmaster = lab.server.postgres_pid()
    checkpointer = run(["pgrep", "-P", postmaster, "-f", "checkpointer"]).stdout
    os.kill(int(checkpointer), signal.SIGSTOP)
    os.kill(postmaster, signal.SIGINT)
    until(lambda: not lab.server.is_healthy())
    until(lab.server.is_healthy, patience=PATIENCE + 30)
    assert lab.server.postgres_pid() != postmaster and ada.json("ls") == []
