"""What an agent costs a login node: when idle, with 5 jobs, and with 5,000."""
import time

from harness import Connection, cpu_seconds, full_cluster, open_lab, peak_mb, report
from lab import Agent, Slurm, until

WINDOW_S = 120
COMMANDS = "squeue", "sinfo", "scontrol", "sacct", "sacctmgr", "sshare"


def watch(agent: Agent) -> tuple[float, float]:
    """Scheduler queries a minute, and CPU-seconds a day."""
    calls = agent.shims / "calls"
    calls.write_text("")
    before = cpu_seconds(agent.worker())
    time.sleep(WINDOW_S)
    return (len(calls.read_text().split()) * 60 / WINDOW_S,
            (cpu_seconds(agent.worker()) - before) * 24 * 3600 / WINDOW_S)


def submit(server: Connection, yen: Slurm, more: int, queued: int) -> None:
    server.https.close()  # the server may have, by now
    for _ in range(more):
        server.submit()
    until(lambda: len(yen.queue("-t", "PD")) == queued, patience=1200)
    time.sleep(5)


def main() -> None:
    with full_cluster(eager=False) as yen, open_lab() as lab:
        agent, server = lab.joined_agent(yen, poll="30s", imports=True), Connection(lab)
        for command in COMMANDS:
            agent.shim(command, f'echo {command} >>{agent.shims}/calls; exec "$real" "$@"')
        agent.start()
        time.sleep(5)
        report("an idle agent's CPU time", watch(agent)[1], "s/day", at_most=30)
        submit(server, yen, 5, 5)
        few, small = watch(agent), peak_mb(agent.worker())
        submit(server, yen, 4995, 200)  # max_queued
        many, large = watch(agent), peak_mb(agent.worker())
        agent.stop()
        agent.edit_profile("max_queued: 200", "max_queued: 5000")
        agent.start()
        submit(server, yen, 0, 5000)
        unbounded, largest = watch(agent), peak_mb(agent.worker())
    report("scheduler queries, 5,000 jobs | 5", many[0], "a min", few[0], at_most=1)
    report("the same", many[0], "a min", at_most=10)
    report("the agent's peak memory, 5,000 jobs | 5", large, "MB", small)
    report("the same", large, "MB", at_most=20)
    report("its CPU time, 5,000 jobs | 5", many[1], "s/day", few[1])
    report("queries with all 5,000 in Slurm's queue | 5", unbounded[0], "a min", few[0], at_most=1)
    report("its peak memory then", largest, "MB", at_most=20)
    report("its CPU time then | 5", unbounded[1], "s/day", few[1], at_most=3)


if __name__ == "__main__":
    main()
