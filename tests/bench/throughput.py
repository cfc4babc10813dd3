"""Submissions a second beside slurmrestd, and a large sweep beside a small one."""
import contextlib
import functools
import http.client
import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterator

from harness import GPU_JOB, Action, Connection, full_cluster, medians, open_lab, report, timed
from lab import Daemon, Lab, Slurm, until

CLIENTS, EACH, ROUNDS = 16, 100, 5  # Slurm keeps at most 10,000 jobs
SLURM_JOB = json.dumps({"script": "#!/bin/sh\nsleep 600\n", "job": {
    "name": "train", "partition": "gpu", "gres": "gpu:1", "time_limit": 10,
    "current_working_directory": "/tmp", "environment": {"PATH": "/usr/bin:/bin"}}}).encode()


@contextlib.contextmanager
def slurmrestd(yen: Slurm) -> Iterator[Callable[[], Action]]:
    """On a Unix socket, since Debian builds Slurm without tokens."""
    path = yen.dir / "rest.sock"
    daemon = Daemon(["/usr/sbin/slurmrestd", "-a", "rest_auth/local", "-s", "openapi/v0.0.38",
                     f"unix:{path}"], yen.dir / "log/slurmrestd.out",
                    dict(os.environ, **yen.env, SLURMRESTD_SECURITY="disable_user_check,"
                         "disable_unshare_sysv,disable_unshare_files"))

    def client() -> Action:
        connection = http.client.HTTPConnection("localhost")

        def submit() -> None:
            if not connection.sock:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.connect(str(path))
            connection.request("POST", "/slurm/v0.0.38/job/submit", SLURM_JOB,
                               {"Content-Type": "application/json", "Connection": "keep-alive"})
            answer = connection.getresponse().read()
            assert json.loads(answer).get("job_id"), answer
        return submit

    daemon.spawn()
    try:
        until(lambda: path.exists() or not daemon.alive(), "slurmrestd")
        assert daemon.alive(), daemon.log.read_text()
        yield client
    finally:
        daemon.kill()


def per_second(client: Callable[[], Action]) -> float:
    def work(submit: Action) -> None:
        for _ in range(EACH):
            submit()

    time.sleep(3)  # for the other to finish what it does after its replies
    clients = [client() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        return CLIENTS * EACH * 1000 / timed(lambda: list(pool.map(work, clients)))


def cpu_of(lab: Lab) -> tuple[float, float]:
    """Seconds so far, with those of ended threads: the server's, and its database's."""
    def seconds(pid: Any) -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    postgres = lab.server.postgres_pid()
    backends = Path(f"/proc/{postgres}/task/{postgres}/children").read_text().split()
    return seconds(lab.server.process.pid), sum(map(seconds, backends))


def time_sweep(lab: Lab, tasks: int) -> float:
    words = ["--sweep", "a=" + ",".join(map(str, range(100))),
             "--sweep", "b=" + ",".join(map(str, range(tasks // 100)))]
    elapsed = timed(lambda: lab.ada.berth("submit", "--gpus", 1, *words, "--", "true"))
    lab.ada.berth("cancel", "--all")
    until(lambda: not lab.ada.json("history", "--state", "waiting,queued", "--limit", 1))
    return elapsed


def main() -> None:
    with full_cluster(eager=False) as yen, open_lab() as lab, slurmrestd(yen) as rest_client:
        lab.agent(yen, poll="30s")
        lab.admin.berth("credits", "grant", "yen", "1M")
        large, small = medians(ROUNDS, *(functools.partial(time_sweep, lab, tasks)
                                         for tasks in (10_000, 1000)))
        report("a sweep of 10,000 accepted | of 1,000", large, "ms", small, at_most=12)

        before = cpu_of(lab)
        berth, peer = medians(
            ROUNDS,
            lambda: per_second(lambda: functools.partial(Connection(lab).submit, GPU_JOB)),
            lambda: per_second(rest_client))
        report("submissions, 16 clients | slurmrestd", berth, "a s", peer, at_least=1.2)
        for name, then, now in zip(("berth-server", "PostgreSQL"), before, cpu_of(lab)):
            report(f"CPU time of {name} for each", 1e6 * (now - then) / (ROUNDS * CLIENTS * EACH),
                   "us")
        assert lab.server.sql("SHOW fsync; SHOW synchronous_commit").stdout.split() == ["on"] * 2


if __name__ == "__main__":
    main()
