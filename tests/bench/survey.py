"""What one survey of a large site costs the agent, with 168 offers and with one.

Scripts stand in for the scheduler's commands, and print a generated site in the real formats. The
site has 2,000 nodes, 50,000 pending jobs, 14 GPU models and 12 queues, and each node is in two
queues. For PBS Pro a node is three vnodes, and `qstat -f` prints about 69 MB.

The time is the CPU time of the agent's working process for one whole poll, with its listing and its
request to the server. It is the median of seven fresh agents, and the memory is their highest. The
time that a real scheduler takes to answer is not measured.
"""
from typing import Callable

from harness import cpu_seconds, medians, open_lab, peak_mb, report
from lab import Agent, until
from stand_ins import large_pbs_pro, large_site, large_slurm, list_offers

ROUNDS = 7


def next_survey(agent: Agent) -> None:
    before = agent.surveyed_at()
    until(lambda: agent.surveyed_at() != before, "a survey")


def measure(agent: Agent, offers: int, peaks: dict[int, float]) -> Callable[[], float]:
    """Milliseconds of CPU time from one survey's arrival to the next's, in a fresh agent."""
    def one_round() -> float:
        list_offers(agent, offers)
        agent.start()
        next_survey(agent)
        before = cpu_seconds(agent.worker())
        next_survey(agent)
        spent = cpu_seconds(agent.worker()) - before
        peaks[offers] = max(peaks.get(offers, 0), peak_mb(agent.worker()))
        agent.go_offline()
        return 1000 * spent
    return one_round


def main() -> None:
    for name, stand_ins in ("Slurm", large_slurm), ("PBS Pro", large_pbs_pro):
        peaks: dict[int, float] = {}
        with open_lab() as lab:
            site = stand_ins(lab.dir / "site", *large_site())
            agent = lab.joined_agent(site, poll="3s", imports=True)
            many, one = medians(ROUNDS, measure(agent, 168, peaks), measure(agent, 1, peaks))
        report(f"{name}: a survey's CPU time, 168 offers | 1", many, "ms", one, at_most=2)
        report("the agent's peak memory, 168 offers | 1", peaks[168], "MB", peaks[1])
        report("the same", peaks[168], "MB", at_most=30)


if __name__ == "__main__":
    main()
