"""History, search, credits and usage with a million jobs, beside the same with ten thousand."""
import contextlib
import functools
import json
import os
import statistics
import sys
import time
from pathlib import Path

from lab import Lab, run, scratch_folder

SIZES = 10_000, 1_000_000
ROUNDS = 41
TARGET = 2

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
    "credits": ("credits", "credits"),
    "usage": ("usage", "usage?by=user"),
    "usage by month": ("usage --by month", "usage?by=month"),
    "usage of a week": ("usage --since 7d", "usage?since=7d"),
}


def fill(lab, jobs):
    started = time.monotonic()
    run(["psql", "-h", "/proc/self/cwd", "-U", "berth", "-Xq", "-v", "ON_ERROR_STOP=1",
         "-v", f"jobs={jobs}", "-f", Path(__file__).with_suffix(".sql").resolve(), "postgres"],
        timeout=3600, cwd=lab.server.dir / "postgres", env={"PATH": os.environ["PATH"]})
    assert int(lab.server.sql("SELECT count(*) FROM jobs").stdout) == jobs
    print(f"made {jobs} jobs in {time.monotonic() - started:.0f} s", file=sys.stderr)


def timed(action):
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def compare(small, large):
    """The two take turns, so that whatever else the machine does falls on both."""
    samples = [(timed(small), timed(large)) for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*samples)]


def request(lab, path):
    connection, headers = lab.server.connect(), {"Authorization": f"Bearer {lab.ada.token}"}

    def ask():
        connection.request("GET", f"/v1/{path}", headers=headers)
        reply = connection.getresponse()
        answer = reply.read()
        assert reply.status == 200, answer
        return answer
    return ask


def measure(labs):
    print(f"Milliseconds with {SIZES[0]:,} and {SIZES[1]:,} jobs (median of {ROUNDS}; "
          f"target {TARGET}x):\n{'':28}{'rows':>10}{'the request alone':>22}{'the command':>22}")
    for name, (words, path) in CASES.items():
        asks = [request(lab, path.format(middle=size // 2)) for size, lab in labs.items()]
        commands = [functools.partial(lab.ada.berth, *words.format(middle=size // 2).split())
                    for size, lab in labs.items() if words]
        line = f"{name:28}" + "".join(f"{len(json.loads(ask())):5}" for ask in asks)
        for small, large in (compare(*actions) for actions in (asks, commands) if actions):
            line += f"{small:8.1f}{large:8.1f}{large / small:5.1f}x"
        print(line, flush=True)


def main():
    with contextlib.ExitStack() as stack:
        labs = {size: Lab(stack.enter_context(scratch_folder())) for size in SIZES}
        for size, lab in labs.items():
            stack.callback(lab.close)
            fill(lab.open(), size)
        measure(labs)


if __name__ == "__main__":
    main()
