"""What jobs' folders cost the cluster: inodes, and the wait of a tiny job behind large ones.

The inodes are those of an attempt's folder, for a group with 200 files. The attempt's gate has up
to four more. The tiny job is sent behind six jobs of 30,000 files. Its time runs until its agent
has Slurm's answer, and is the median of seven.
"""
import os
import statistics
import time
from pathlib import Path

from harness import full_cluster, open_lab, report
from lab import Agent, Member, Slurm, until, write

ROUNDS = 7


def inodes(folder: Path) -> int:
    return 1 + sum(1 for _ in folder.rglob("*"))


def clear(ada: Member, yen: Slurm) -> None:
    ada.berth("cancel", "--all")
    until(lambda: not yen.queue("-t", "PD") and not ada.json("history", "--state",
                                                             "waiting,queued"), patience=600)


def count_inodes(ada: Member, agent: Agent, yen: Slurm) -> None:
    folder = ada.home / "code"
    for number in range(200):
        write(folder / f"file{number}.py", str(number))
    ada.berth("run", "--array", "1-3", "--", "touch", "result", cwd=folder)
    ada.berth("get", "g1", ada.home / "out")
    time.sleep(2)
    ended = set((agent.work / "jobs").iterdir())
    report("inodes of an ended task, less its result", max(map(inodes, ended)) - 1, "", at_most=10)
    ada.berth("submit", "--gpus", 1, "--array", "1-3", "--", "true", cwd=folder)
    until(lambda: len(yen.queue("-t", "PD")) == 3)
    report("inodes of a queued attempt",
           max(map(inodes, set((agent.work / "jobs").iterdir()) - ended)), "", at_most=10)
    clear(ada, yen)


def tiny_to_queue(ada: Member, yen: Slurm) -> float:
    """In milliseconds, until its agent has the scheduler's answer."""
    write(ada.project / "version", os.urandom(8).hex())
    with open(next(ada.home.parent.glob("agent-*.log"))) as log:
        log.seek(0, os.SEEK_END)
        started, seen = time.perf_counter(), ""
        job = ada.shell("true", "--gpus", 1)
        while not any(f"job={job}" in line.split() and "submitted as" in line
                      for line in seen.splitlines()):
            assert time.perf_counter() < started + 600
            time.sleep(0.001)
            seen += log.read()
    return 1000 * (time.perf_counter() - started)


def behind_large_jobs(ada: Member, yen: Slurm) -> None:
    large, alone, behind = ada.home / "large", [], []
    for number in range(30_000):
        write(large / f"part{number % 100}/file{number}", os.urandom(1000))
    for _ in range(ROUNDS):
        os.sync()
        alone.append(tiny_to_queue(ada, yen))
        clear(ada, yen)
        for _ in range(6):
            write(large / "version", os.urandom(8).hex())
            ada.berth("submit", "--gpus", 1, "--", "true", cwd=large)
        behind.append(tiny_to_queue(ada, yen))
        clear(ada, yen)
        time.sleep(5)
    report("a tiny job behind six of 30,000 files | alone", statistics.median(behind), "ms",
           statistics.median(alone), at_most=2)


def main() -> None:
    with full_cluster() as yen, open_lab() as lab:
        agent = lab.agent(yen)
        count_inodes(lab.ada, agent, yen)
        behind_large_jobs(lab.ada, yen)


if __name__ == "__main__":
    main()
