"""Life on a login node: a limit of CPU time, several hosts, and being started again."""
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import Daemon, child_of, run, until, write

RETIRES = "half of the CPU time"


def append(agent, text):
    agent.profile.write_text(agent.profile.read_text() + text + "\n")


def burn_cpu(agent, while_exists):
    """Has it read a long answer every second."""
    command = f"[ -e {while_exists} ] && yes 'a b c d' | head -n 100000"
    append(agent, f'balance: {{command: "{command}", every: 1s}}')


def status(agent):
    return json.loads(agent.command("status", "--json", status=None).stdout)


def is_dead(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] in "ZX"
    except OSError:
        return True


def kill_daemon(agent):
    pid = status(agent)["pid"]
    os.kill(pid, signal.SIGKILL)
    until(lambda: is_dead(pid))


def environment_of(pid):
    pairs = Path(f"/proc/{pid}/environ").read_text().split("\0")[:-1]
    return dict(pair.split("=", 1) for pair in pairs)


def set_lease(lab, seconds):
    lab.server.sql("CREATE OR REPLACE FUNCTION lease_seconds() RETURNS bigint LANGUAGE sql"
                   f" AS 'SELECT {seconds}::bigint'")


def on_host(name, *argv):
    unshare = ["unshare", "--uts", *["--map-root-user"] * (os.getuid() != 0)]
    if run([*unshare, "true"], status=None).returncode:
        pytest.skip("another host name needs a UTS namespace")
    return [*unshare, "sh", "-c", f'hostname {name} && exec "$@"', "-", *argv]


def test_it_outlives_a_limit_of_cpu_time_in_the_foreground(lab, ada):
    agent = lab.joined_agent("desk")
    burn_cpu(agent, write(lab.dir / "busy", ""))
    agent.argv, plain = ["prlimit", "--cpu=1", *agent.argv], agent.argv
    agent.spawn()
    agent.argv = plain
    job = ada.shell(f"echo before; while [ -e {lab.dir}/busy ]; do sleep 0.2; done; echo after")
    until(lambda: agent.log.read_text().count(RETIRES) >= 3, "more CPU time than the limit")
    (lab.dir / "busy").unlink()
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job) == "before\nafter\n"
    assert status(agent)["pid"] == agent.process.pid

    worker = until(agent.worker)
    agent.stop()
    assert agent.process.returncode == 0 and is_dead(worker)


def test_a_limit_in_the_profile_is_kept_too_but_a_submission_is_finished_first(lab, ada, yen):
    agent = lab.joined_agent(yen)
    append(agent, "cpu_limit: 2s")
    burn_cpu(agent, lab.dir / "submitting")
    agent.shim("sbatch", f"""touch {lab.dir}/submitting
        until grep -q '{RETIRES}' {agent.log}; do sleep 0.2; done
        kill -STOP $PPID; sleep 0.1; kill -CONT $PPID; sleep 0.1  # which interrupts its waits
        rm {lab.dir}/submitting; exec $real "$@" """)
    first = agent.start().worker()
    assert ada.finish(ada.shell("true"))["state"] == "succeeded"
    assert is_dead(first) and re.search(f"(?s){RETIRES}.*submitted as", agent.log.read_text())
    assert "interrupted" not in agent.log.read_text()


def test_a_copy_that_is_paused_or_cut_off_is_dead_before_its_lease_ends(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    set_lease(lab, 9)
    first = lab.agent("desk", poll="1h")
    second = Daemon(on_host("login2", *first.argv), lab.dir / "login2.log", first.env)

    def holder():
        return lab.server.sql("SELECT host FROM agents a WHERE lease_holds(a)").stdout.strip()

    paused = [first.process.pid, first.worker()]
    try:
        for pid in paused:
            os.kill(pid, signal.SIGSTOP)
        until(lambda: not holder(), "the lease to end")
        assert is_dead(paused[1])
        second.spawn()
        until(lambda: holder() == "login2")
        os.kill(paused[0], signal.SIGCONT)
        until(lambda: "another copy of this agent is active on login2" in first.log.read_text())
        assert ada.finish(ada.shell("true"))["state"] == "succeeded"
        assert "job 1" in second.log.read_text() and "job 1" not in first.log.read_text()

        cut_off = child_of(second.process.pid)
        proxy.trap("request", '"login2"', times=10 ** 6)
        until(lambda: holder() != "login2", "the lease to end")
        assert is_dead(cut_off) and second.alive()
        assert ada.finish(ada.shell("true"))["state"] == "succeeded"
        assert "job 2" in first.log.read_text() and "job 2" not in second.log.read_text()
    finally:
        os.kill(paused[0], signal.SIGCONT)
        second.stop()


def test_one_round_may_take_longer_than_a_lease(lab):
    set_lease(lab, 9)
    agent = lab.joined_agent("desk")
    append(agent, f"balance: '[ -e {lab.dir}/asked ] || (touch {lab.dir}/asked; sleep 9)'")
    assert "killed" not in agent.command("run", "--once").stderr


def test_any_command_revives_an_agent_as_it_was_until_it_is_stopped(lab, ada):
    agent = lab.joined_agent("desk", poll="1h", env={"TZ": "Asia/Tokyo", "PASSWORD": "of-start"})

    def revives(*argv, **env):
        done = run(argv or [ada.program, "--version"], env=dict(ada.env, **env))
        return "started again" in done.stderr

    assert not revives()
    run([agent.argv[0], "start", "--dir", agent.dir], env=agent.env, umask=0o027)
    assert not revives()
    kill_daemon(agent)
    for variable in "SLURM_JOB_ID", "PBS_JOBID", "BERTH_JOB_ID":
        assert not revives(**{variable: "7"})
    assert not status(agent)["running"]

    # The pipe's end would not come while the agent had it open.
    reader, writer = os.pipe()
    subprocess.run([ada.program, "ls"], env=dict(ada.env, PASSWORD="of-caller", TZ="UTC"),
                   cwd=ada.project, pass_fds=[writer], umask=0, check=True, capture_output=True)
    os.close(writer)
    assert os.read(reader, 1) == b""
    job = ada.shell("env; umask")
    assert ada.finish(job)["state"] == "succeeded"
    assert re.search(r"(?s)TZ=Asia/Tokyo.*\n0027\n$", ada.log(job)) and "of-" not in ada.log(job)
    pid = status(agent)["pid"]
    assert environment_of(pid).keys() == {"HOME", "PATH", "LANG", "TZ"}
    assert os.readlink(f"/proc/{pid}/cwd") == "/"

    kill_daemon(agent)
    agent.command("stop")
    assert not revives()
    agent.command("revive")
    agent.command("run", "--if-started")
    assert not status(agent)["running"]

    agent.command("start")
    ada.berth("agent", "revoke", "desk")
    until(lambda: not status(agent)["running"])
    assert not revives()


def test_an_agent_is_revived_only_on_the_host_where_it_was_started(lab, ada):
    agent = lab.joined_agent("desk", poll="1h")
    agent.command("start")
    kill_daemon(agent)
    assert run(on_host("login2", ada.program, "--version"), env=ada.env).stderr == ""
    elsewhere = run(on_host("login2", agent.argv[0], "stop", "--dir", agent.dir), env=agent.env)
    assert f"also started on {os.uname().nodename}" in elsewhere.stderr
    assert status(agent)["started_on"] == [os.uname().nodename]


def test_cron_gets_one_line_and_keeps_the_others(lab, ada):
    agent = lab.joined_agent("desk", poll="1h")
    table, others = lab.dir / "crontab", "MAILTO=ada\n\n0 3 * * * backup # mine\n"
    agent.shim("crontab", "echo 'You (ada) are not allowed to use this program' >&2; exit 1")
    assert "not allowed" in agent.command("autostart", "cron", status=1).stderr
    agent.shim("crontab", f"""[[ $1 == -l ]] || exec cp "$1" {table}
        cat {table} 2>/dev/null || {{ echo 'no crontab for ada' >&2; exit 1; }}""")
    line = agent.command("autostart", "cron", "--print").stdout
    assert not table.exists() and not status(agent)["running"]
    agent.command("autostart", "cron")
    write(table, others + table.read_text())
    agent.command("autostart", "cron")
    assert table.read_text() == others + line

    def tick():
        run(["/bin/sh", "-c", line.split(None, 5)[5]], env={"HOME": str(ada.home)})
        return status(agent)

    kill_daemon(agent)
    pid = tick()["pid"]
    assert environment_of(pid)["PATH"] == agent.env["PATH"] and tick()["pid"] == pid
    agent.command("stop")
    assert not tick()["running"]
    agent.command("autostart", "cron", "--remove")
    assert table.read_text() == others
    assert "nothing to remove" in agent.command("autostart", "cron", "--remove").stderr


def test_systemd_gets_a_unit_that_it_accepts_and_that_runs(lab, ada):
    agent = lab.joined_agent("desk", poll="1h", env={"TZ": "Asia/Tokyo"})
    units, calls = ada.home / ".config/systemd/user", lab.dir / "systemctl"
    agent.command("start")
    agent.shim("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    assert "connect to bus" in agent.command("autostart", "systemd", status=1).stderr
    assert not list(units.iterdir()) and status(agent)["running"]

    agent.shim("systemctl", f'echo "$*" >>{calls}')
    agent.command("autostart", "systemd")
    [unit] = units.iterdir()
    assert not status(agent)["running"] and not status(agent)["started_on"]
    verdict = run(["systemd-analyze", "--user", "verify", unit],
                  env=dict(ada.env, XDG_RUNTIME_DIR=str(lab.dir)))
    assert unit.name not in verdict.stdout + verdict.stderr

    command = shlex.split(re.search("ExecStart=(.*)", unit.read_text())[1])
    agent.argv, agent.env, login = command, {"TZ": "UTC"}, agent.env
    agent.spawn()
    agent.env = login
    job = ada.shell("echo $TZ")
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job) == "Asia/Tokyo\n"

    agent.command("autostart", "systemd", "--remove")
    assert not unit.exists()
    assert calls.read_text().replace(unit.name, "UNIT").replace("--user ", "").splitlines() == [
        "daemon-reload", "enable UNIT", "restart UNIT", "disable --now UNIT", "daemon-reload"]
    assert "cannot run a job" in agent.command("autostart", "job", status=1).stderr


def test_a_job_of_the_scheduler_renews_itself_in_a_single_chain(lab, ada, yen):
    agent = lab.joined_agent(yen, poll="1h")
    log = agent.dir / "agent.log"
    refusal = agent.command("autostart", "job", "--partition", "nowhere", status=1).stderr
    assert "partition" in refusal and not status(agent)["service_job"]

    # The first renewal gets through, but is told that it has not.
    agent.shim("sbatch", f"""if grep -q afterany "$2" && mkdir {lab.dir}/failed 2>/dev/null; then
            $real "$@" >/dev/null; echo 'sbatch: error: Socket timed out' >&2; exit 1
        fi; exec $real "$@" """)
    first = re.search(r"job is (\d+)", agent.command("autostart", "job", "--time", "1h").stderr)[1]

    def renewals():
        return re.findall(r"next job is (\d+)", log.read_text()) if log.exists() else []

    [second] = until(renewals)
    assert len(yen.queue("-t", "PD")) == 2
    assert ada.finish(ada.shell("true", "--gpus", 1))["state"] == "succeeded"

    yen.run("scancel", first)
    third = until(lambda: renewals()[1:])[0]
    until(lambda: sorted(yen.queue()) == sorted([second, third]), "the spare job to leave")
    assert "no longer wanted" in log.read_text() and yen.queue("-t", "PD") == [third]
    assert ada.finish(ada.shell("true", "--gpus", 1))["state"] == "succeeded"

    agent.command("autostart", "job", "--remove")
    until(lambda: not yen.queue() and not status(agent)["running"], "its jobs to end")
    assert "Sanitizer" not in log.read_text()


@pytest.mark.parametrize("site, request_line", [
    ("rtu", "#PBS -l nodes=1:ppn=1"), ("griffith", "#PBS -l select=1:ncpus=1")])
def test_a_pbs_job_renews_itself_until_five_have_ended_at_once(lab, site, request_line):
    agent, invite = lab.unjoined_agent("pbs")
    queued = lab.dir / "queued"
    agent.shim("qsub", f'cp "${{@: -1}}" {queued}; echo 7.server')
    for command in "qstat", "qselect":
        agent.shim(command, "exit 1")
    agent.command("join", invite, "--site", site, "--account", "abc")
    agent.command("start")  # which makes each job's own copy end at once
    agent.command("autostart", "job", "--partition", "service", "--time", "2h")
    assert request_line in queued.read_text() and "depend" not in queued.read_text()
    for number in range(1, 7):
        script = queued.rename(lab.dir / "running")
        run(["bash", script], status=1, env={"PBS_JOBID": f"{number}.server"})
        if number < 6:
            assert {"#PBS -q service", "#PBS -l walltime=02:00:00",
                    f"#PBS -W depend=afterany:{number}.server"} <= {*queued.read_text().split("\n")}
    assert not queued.exists() and "this is the last" in (agent.dir / "agent.log").read_text()


def test_a_poll_that_takes_many_queries_lasts_longer(lab):
    agent, invite = lab.unjoined_agent("pbs")
    asked = write(lab.dir / "asked", "")
    agent.shim("qstat", "exit 1")
    agent.shim("qselect", "exit 1")
    agent.command("join", invite, "--site", "griffith", "--account", "abc")
    agent.profile.write_text(
        f"scheduler: pbspro\nwork_dir: {agent.work}\npoll: 1s\noffers:\n"
        + "".join(f"  q{number}: {{partition: q@server{number}}}\n" for number in range(15)))
    agent.shim("qselect", f"echo >>{asked}; exit 1")
    started = time.monotonic()
    agent.spawn()
    until(lambda: asked.stat().st_size > 30, "a third poll")
    assert time.monotonic() - started >= 30 / 5
