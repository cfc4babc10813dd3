"""A site whose only way out is a proxy: here a real tinyproxy that wants a password."""
import json
import os
import re
import shlex
import signal
import socket

import pytest

from lab import Daemon, free_port, run, until, write

# For libcurl any such name is 127.0.0.1. Only the proxy is told where the server listens.
NAME, ADDRESS = "berth.localhost", "127.0.0.2"


@pytest.fixture
def tinyproxy(bare_lab):
    lab, port = bare_lab, free_port()
    server = lab.server = lab.new_server()
    server.argv[-1] = f"{ADDRESS}:{server.port}"
    server.argv += ["--url", f"https://{NAME}:{server.port}"]
    server.dir.mkdir()
    run(["cp", "-a", lab.template, server.dir])
    server.spawn()
    config = write(lab.dir / "tinyproxy.conf", f"Listen 127.0.0.1\nPort {port}\n"
                   f"BasicAuth ada hunter2\nConnectPort {server.port}\n")
    proxy = Daemon(["tinyproxy", "-d", "-c", config], lab.dir / "tinyproxy.log",
                   dict(lab.env, LD_PRELOAD="libnss_wrapper.so", NSS_WRAPPER_HOSTS=str(
                       write(lab.dir / "hosts", f"{ADDRESS} {NAME}\n"))))
    proxy.spawn()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(lambda: listens() and " serving " in server.log.read_text().replace('"', " "))
        lab.env["https_proxy"] = f"http://ada:hunter2@127.0.0.1:{port}"
        lab.admin = lab.ada = lab.log_in(server)
        yield lab
    finally:
        proxy.kill()


def test_a_proxy_s_refusal_is_explained_without_its_password(tinyproxy):
    lab, ada = tinyproxy, tinyproxy.ada
    good = lab.env["https_proxy"]
    for proxy, explanation in [
        ("", "Couldn't connect|Could not connect|Connection refused"),
        (good.replace("ada:hunter2@", ""), r"127.0.0.1:\d+ \(\$https_proxy\) wants a password"),
        (good.replace("hunter2", "hunter22"), "wants a password, or another one"),
        (f"http://ada:hunter2@127.0.0.1:{free_port()}", "check the server, and the proxy"),
        ("http://ada:hunter2@127.0.0.1:port", "not http://HOST:PORT"),
        (good.replace("http", "htpp"), "not http://HOST:PORT"),
    ]:
        error = ada.refused("ls", env={"https_proxy": proxy})
        assert re.search(explanation, error) and "hunter2" not in error, error

    lab.server.stop()
    assert "gets no answer from it" in ada.refused("ls")
    login = ada.login_file.read_text()
    ada.login_file.write_text(login.replace(f":{lab.server.port}", f":{free_port()}"))
    assert "refuses (HTTP status 403); ask the site to allow" in ada.refused("ls")


def test_the_agent_keeps_its_proxy_however_it_is_started(tinyproxy):
    lab, ada = tinyproxy, tinyproxy.ada
    agent = lab.joined_agent("desk", poll="1h")
    bare = {"HOME": str(ada.home), "PATH": os.environ["PATH"]}

    def runs_a_job_and_is_killed():
        job = ada.shell("env")
        assert ada.finish(job)["state"] == "succeeded" and "hunter2" not in ada.log(job)
        os.kill(json.loads(agent.command("status", "--json").stdout)["pid"], signal.SIGKILL)
        until(lambda: agent.command("status", status=None).returncode)

    run([agent.argv[0], "start", "--dir", agent.dir], env=bare)
    runs_a_job_and_is_killed()

    assert "started again" in run([ada.program, "--version"], env=bare).stderr
    until(lambda: not agent.command("status", status=None).returncode)
    runs_a_job_and_is_killed()

    line = agent.command("autostart", "cron", "--print").stdout
    run(["/bin/sh", "-c", line.split(None, 5)[5]], env=bare)
    runs_a_job_and_is_killed()

    agent.command("stop")
    unit = agent.command("autostart", "systemd", "--print").stdout
    Daemon(shlex.split(re.search("ExecStart=(.*)", unit)[1]), agent.log, bare).spawn()
    runs_a_job_and_is_killed()

    assert json.loads(ada.berth("doctor", "--json", status=None).stdout)["findings"][0] == {
        "check": "server", "status": "ok", "fix": None,
        "detail": f"https://{NAME}:{lab.server.port} answers"}
    assert "hunter2" not in line + unit + (agent.dir / "agent.log").read_text()
    assert (agent.dir / "environment.json").stat().st_mode & 0o077 == 0
    run([agent.argv[0], "start", "--dir", agent.dir], env=dict(bare, https_proxy=""))
    assert "hunter2" not in (agent.dir / "environment.json").read_text()
