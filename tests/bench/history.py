"""History, search, credits and usage with a million jobs, beside the same with ten thousand."""
import functools
import os
import sys
import time
from pathlib import Path

from harness import Connection, medians, open_lab, report, timed
from lab import Lab, run

SIZES = 1_000_000, 10_000
ROUNDS = 41

# What is typed, or None where only the dashboard asks; and the request, in which {middle} is the id
# of a job half-way back.
CASES = {
    "first page": ("history", "jobs?"),
    "page half-way back": ("history --before {middle}", "jobs?before={middle}"),
    "by member": ("history --user member7", "jobs?user=member7"),
    "by project and state": ("history --project project3 --state failed",
                             "jobs?project=project3&state=failed"),
    "by cluster and GPU": ("history --cluster south --gpu h100", "jobs?cluster=south&gpu=h100"),
    "by tag": ("history --tag paper", "jobs?tag=paper"),
    "by origin and date": ("history --origin direct --until 365d", "jobs?origin=direct&until=365d"),
    "unfinished": ("history --state queued,running", "jobs?state=queued,running"),
    "groups folded": (None, "jobs?fold=1"),
    "folded, by member and state": (None, "jobs?fold=1&user=member7&state=failed"),
    "search, common word": ("history whisper", "jobs?text=whisper"),
    "search, rare word": ("history shampoo", "jobs?text=shampoo"),
    "search, no match": ("history zebrafish", "jobs?text=zebrafish"),
    "search, word of long ago": ("history legacy", "jobs?text=legacy"),
    "search, several fields": ("history member7 resnet south failed",
                               "jobs?text=member7+resnet+south+failed"),
    "search, an id": ("history {middle}", "jobs?text={middle}"),
    "search, a group, folded": (None, "jobs?fold=1&text=g7"),
    "overview": (None, "overview"),
    "credits": ("credits", "credits"),
    "usage": ("usage", "usage?by=user"),
    "usage by month": ("usage --by month", "usage?by=month"),
    "usage of a week": ("usage --since 7d", "usage?since=7d"),
}


def fill(lab: Lab, jobs: int) -> None:
    started = time.monotonic()
    run(["psql", "-h", "/proc/self/cwd", "-U", "berth", "-Xq", "-v", "ON_ERROR_STOP=1",
         "-v", f"jobs={jobs}", "-f", Path(__file__).with_suffix(".sql").resolve(), "postgres"],
        timeout=3600, cwd=lab.server.dir / "postgres", env={"PATH": os.environ["PATH"]})
    assert int(lab.server.sql("SELECT count(*) FROM jobs").stdout) == jobs
    print(f"made {jobs} jobs in {time.monotonic() - started:.0f} s", file=sys.stderr)


def measure(large: Lab, small: Lab) -> None:
    for name, (words, path) in CASES.items():
        asks = [functools.partial(Connection(lab).ask, "/v1/" + path.format(middle=size // 2))
                for size, lab in zip(SIZES, (large, small))]
        commands = [functools.partial(lab.ada.berth, *words.format(middle=size // 2).split())
                    for size, lab in zip(SIZES, (large, small)) if words]
        for what, actions in (f"{name}, its request", asks), (name, commands):
            if actions:
                many, few = medians(ROUNDS, *(functools.partial(timed, each) for each in actions))
                report(what, many, "ms", few, at_most=2)


def main() -> None:
    with open_lab() as large, open_lab() as small:
        for size, lab in zip(SIZES, (large, small)):
            fill(lab, size)
        print("1,000,000 jobs | 10,000:")
        measure(large, small)


if __name__ == "__main__":
    main()
