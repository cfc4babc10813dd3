"""Moving a job's files, beside rsync over ssh on loopback."""
import contextlib
import filecmp
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from harness import medians, open_lab, peak_mb, report, timed
from lab import Agent, Lab, Member, until, write
from sshd import Sshd

LARGE = 5_000_000_000
MANY = 200_000
LONG = 1800  # seconds


def measure(ada: Member, *argv: Any) -> tuple[float, float]:
    """Returns the seconds and the peak memory of a command."""
    os.sync()
    started, peak = time.monotonic(), 0.0
    process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.DEVNULL,
                               cwd=ada.project, env=ada.env)
    while process.poll() is None:
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            peak = peak_mb(process.pid)
        time.sleep(0.02)
    assert process.returncode == 0, argv
    return time.monotonic() - started, peak


def rsync(lab: Lab) -> float:
    sshd, copy = Sshd(lab).start(), lab.dir / "rsync"
    try:
        return measure(lab.ada, "rsync", "-a", "-e", lab.dir / "ssh/bin/ssh", "./",
                       f"login:{copy}")[0]
    finally:
        sshd.stop()
        shutil.rmtree(copy, ignore_errors=True)


def to_cluster(ada: Member, agent: Agent, job: int) -> float:
    """From the agent's start until the job has its folder, and has run."""
    os.sync()
    started = time.monotonic()
    agent.start()
    until(lambda: ada.show(job)["state"] == "succeeded", patience=LONG)
    return time.monotonic() - started


def fill(folder: Path, files: int, size: int) -> None:
    for number in range(files):
        write(folder / f"part{number % 200}/file{number}", os.urandom(size))


def one_line() -> None:
    with open_lab() as lab:
        ada = lab.ada
        lab.joined_agent("desk")
        fill(ada.project, 20_000, 25_000)
        ada.shell("true")
        time.sleep(3)  # a file that is newer than its note is read again
        ada.shell("true")

        def stored() -> int:
            return int(lab.server.sql("SELECT sum(stored) FROM pieces").stdout)

        def changed() -> float:
            with open(ada.project / f"part7/file{7 + 200 * len(added)}", "a") as file:
                print("one more line", file=file)
            before, elapsed = stored(), timed(lambda: ada.shell("true"))
            added.append(stored() - before)
            time.sleep(3)
            ada.shell("true")
            return elapsed

        added: list[int] = []
        same, edited = medians(7, lambda: timed(lambda: ada.shell("true")), changed)
        report("one line in 500 MB: sent and stored, worst", max(added) / 1e3, "kB", at_most=1000)
        report("its submit | an unchanged one", edited, "ms", same, at_most=2)


def large_file() -> None:
    with open_lab() as lab:
        ada, first, second = lab.ada, lab.joined_agent("desk"), lab.joined_agent("bench")
        with open(ada.project / "data", "wb") as data:
            for _ in range(LARGE // 10 ** 6):
                data.write(os.urandom(10 ** 6))
        peer = rsync(lab)
        out = measure(ada, ada.program, "submit", "--large", "--cluster", "desk", "--", "mv",
                      "data", "copy")
        report("5 GB to the server | rsync", out[0], "s", peer, at_most=1.5)
        report("from there into a job's folder | rsync", to_cluster(ada, first, 1), "s", peer,
               at_most=1.5)
        (ada.project / "data").rename(lab.dir / "data")
        shutil.rmtree(first.work / "cache")
        job = ada.shell("test -s copy", "--after", 1, "--cluster", "bench")
        report("to another cluster, two legs | rsync twice", to_cluster(ada, second, job), "s",
               2 * peer, at_most=1.5)
        shutil.rmtree(second.work / "cache")
        back = measure(ada, ada.program, "get", 1, "--fetch", "copy")
        report("home, two legs | rsync twice", back[0], "s", 2 * peer, at_most=1.5)
        assert filecmp.cmp(lab.dir / "data", ada.project / "copy", shallow=False)
        for name, peak in (("CLI", max(out[1], back[1])),
                           ("agent", max(peak_mb(each.worker()) for each in (first, second))),
                           ("server", peak_mb(lab.server.process.pid))):
            report(f"the {name}'s peak memory meanwhile", peak, "MB", at_most=50)


def many_files() -> None:
    with open_lab() as lab:
        ada, agent = lab.ada, lab.joined_agent("desk")
        fill(ada.project, MANY, 1000)
        peer = rsync(lab)
        out = measure(ada, ada.program, "submit", "--", "sh", "-c", "mkdir out; mv part* out")
        report("200,000 files to the server | rsync", out[0], "s", peer, at_most=2)
        report("from there into a job's folder | rsync", to_cluster(ada, agent, 1), "s", peer,
               at_most=2)
        ada.berth("get", 1, lab.dir / "small")
        back = measure(ada, ada.program, "get", 1, lab.dir / "back", "--fetch", "out")
        report("home, two legs | rsync twice", back[0], "s", 2 * peer, at_most=2)
        assert sum(len(files) for _, _, files in os.walk(lab.dir / "back")) == MANY


if __name__ == "__main__":
    for part in one_line, large_file, many_files:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
