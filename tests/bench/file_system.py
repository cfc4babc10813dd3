"""How many system calls a second an agent makes on its files, as strace counts them.

A call counts if a path or a descriptor in it lies in the work folder, or for the last column in the
agent's own folder, which is usually in a shared home. The survey interval is the default, 30 s, and
each window is two of those. The peer is `tail --follow=name` on the running jobs' logs, made to
poll as it must on a network's file system. A busy job prints a line and a metric each second.
"""
import subprocess
import time
from pathlib import Path

from harness import Connection, GPU_JOB, full_cluster, open_lab, report
from lab import FIRST_PORT, Agent, Member, Slurm, until

WINDOW_S = 60
MORE_CPUS = (f"NodeName=many NodeHostname=localhost NodeAddr=127.0.0.1 Port={FIRST_PORT + 90} "
             "CPUs=128 RealMemory=262144\nPartitionName=many Nodes=many MaxTime=1-0\n")
BUSY = 'while sleep 1; do echo step; echo "{\\"loss\\": $RANDOM}" >>"$BERTH_METRICS"; done'


def calls(agent: Agent) -> tuple[float, float, float]:
    """A second: the agent's in the work folder, the peer's there, and the agent's beside it."""
    logs = list(agent.work.glob("jobs/*/log"))
    tail = subprocess.Popen(["tail", "-q", "--follow=name", "---disable-inotify", *logs],
                            stdout=subprocess.DEVNULL)
    traces = {pid: agent.lab.dir / f"trace-{pid}" for pid in (agent.worker(), tail.pid)}
    time.sleep(1)
    for tracer in [subprocess.Popen(["timeout", str(WINDOW_S), "strace", "-qfy", "-b", "execve",
                                     "-s", "0", "-o", path, "-p", str(pid)])
                   for pid, path in traces.items()]:
        tracer.wait()
    tail.terminate()
    tail.wait()

    def count(trace: Path, folder: Path) -> float:
        return sum(str(folder) in line and " resumed>" not in line
                   for line in trace.read_text().splitlines()) / WINDOW_S

    own, peer = traces.values()
    return (count(own, agent.work), count(peer, agent.work),
            count(own, agent.dir) - count(own, agent.work))


def own_jobs(ada: Member, states: str) -> int:
    return len(ada.json("history", "--state", states, "--origin", "berth", "--limit", 1000))


def fill(ada: Member, server: Connection, yen: Slurm, command: str, running: int,
         queued: int) -> None:
    ada.berth("cancel", "--all")
    until(lambda: not own_jobs(ada, "waiting,queued,running"), patience=300)
    server.https.close()  # the server may have, by now
    for _ in range(running):
        server.submit({"name": "run", "argv": ["bash", "-c", command],
                       "resources": {"gpus": 0, "cpus": 1, "mem_mib": 100, "time_s": 3600}})
    for _ in range(queued):
        server.submit(GPU_JOB)
    until(lambda: own_jobs(ada, "running") == running
          and len(yen.queue("-t", "PD")) == queued, patience=600)
    time.sleep(65)  # until two listings have shown the jobs as they stay


def main() -> None:
    with full_cluster(settings=MORE_CPUS) as yen, open_lab() as lab:
        agent, server = lab.agent(yen, poll="30s", imports=True), Connection(lab)
        for what, command, running, queued, target in (
                ("1 running", "sleep 3000", 1, 0, 10),
                ("1 running, busy", BUSY, 1, 0, None),
                ("100 running, 200 queued", "sleep 3000", 100, 200, 40),
                ("100 running, busy, 200 queued", BUSY, 100, 200, None)):
            fill(lab.ada, server, yen, command, running, queued)
            own, peer, beside = calls(agent)
            report(f"{what} | tail", own, "a s", peer)
            if target:
                report("the same", own, "a s", at_most=target)
            report("in the agent's own folder", beside, "a s")


if __name__ == "__main__":
    main()
