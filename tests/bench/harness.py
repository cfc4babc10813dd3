"""What the benchmarks share: a lab, a clock, and the line that reports a figure."""
import contextlib
import json
import re
import statistics
import time
import uuid
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

from lab import FIRST_PORT, Lab, Member, Slurm, scratch_folder, slurm_lab

Action = Callable[[], Any]
GPU_JOB = {"name": "train", "argv": ["sleep", "600"], "resources": {"gpus": 1, "time_s": 600}}


@contextlib.contextmanager
def open_lab() -> Iterator[Lab]:
    with scratch_folder() as folder:
        lab = Lab(folder)
        try:
            yield lab.open()
        finally:
            lab.close()


@contextlib.contextmanager
def full_cluster(eager: bool = True, settings: str = "") -> Iterator[Slurm]:
    """Its GPUs are taken, so that no job starts and competes for this machine's cores."""
    with slurm_lab(FIRST_PORT, "yen", eager=eager, settings=settings) as clusters:
        clusters["yen"].fill()
        yield clusters["yen"]


class Connection:
    """An open connection to the API."""

    def __init__(self, lab: Lab, member: Optional[Member] = None, token: Optional[str] = None):
        self.https = lab.server.connect()
        self.headers = {"Authorization": f"Bearer {token or (member or lab.ada).token}"}

    def ask(self, path: str, body: Any = None, **headers: str) -> bytes:
        self.https.request("GET" if body is None else "POST", path,
                           None if body is None else json.dumps(body).encode(),
                           {**self.headers, **headers})
        reply = self.https.getresponse()
        answer = reply.read()
        assert reply.status < 300, answer
        return answer

    def submit(self, spec: Any = GPU_JOB) -> bytes:
        return self.ask("/v1/jobs", spec, **{"Idempotency-Key": uuid.uuid4().hex})


def timed(action: Action) -> float:
    """In milliseconds."""
    started = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - started)


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """They take turns, so that whatever else the machine does falls on all of them."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def peak_mb(pid: int) -> float:
    """The most that a process has had resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """Of the threads that a process has now."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def report(what: str, figure: float, unit: str, beside: Optional[float] = None, *,
           at_most: Optional[float] = None, at_least: Optional[float] = None) -> None:
    """A target is for the ratio to BESIDE, or without that for the figure itself."""
    judged = figure if beside is None else figure / beside
    line = f"{what:46}{figure:9.1f} {unit:6}"
    line += " " * 17 if beside is None else f"{beside:9.1f}{judged:7.2f}x"
    if at_most is not None:
        line += f"  at most {at_most}: {'met' if judged <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f"  at least {at_least}: {'met' if judged >= at_least else 'MISSED'}"
    print(line.rstrip(), flush=True)
