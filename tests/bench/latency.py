"""How long a submission takes to reach Slurm, and the end of a job to reach its owner."""
import itertools
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

from harness import full_cluster, medians, open_lab, report, timed
from lab import Member, Slurm, run, until, write

ROUNDS = 31
SCRIPT = "#!/bin/bash\n#SBATCH -p gpu --gres=gpu:2 --time=10\ncat beside\n"
FILES = 5000


def time_to_queue(ada: Member, yen: Slurm, folder: Path, *argv: Any) -> float:
    """From starting the command until slurmctld logs that it has the job, in milliseconds."""
    with open(yen.dir / "log/yen.slurmctld.log") as log:
        log.seek(0, os.SEEK_END)
        started, seen = time.perf_counter(), ""
        process = subprocess.Popen(argv, env=dict(ada.env, **yen.env), cwd=folder,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while "_slurm_rpc_submit_batch_job: JobId=" not in seen:
            assert not process.poll() and time.perf_counter() < started + 60, argv
            time.sleep(0.0005)
            seen += log.read()
        elapsed = time.perf_counter() - started
    process.wait()
    ada.berth("cancel", "--all")
    yen.run("scancel", "--state=PENDING", "--partition=gpu")
    until(lambda: not yen.queue("-t", "PD") and not ada.json("history", "--state", "queued"))
    time.sleep(0.3)
    return 1000 * elapsed


def make_repository(folder: Path) -> Path:
    for number in range(FILES - 1):
        write(folder / f"part{number % 100}/file{number}.py", os.urandom(2000).hex())
    write(folder / "train.sh", SCRIPT)
    for words in ("init", "add .", "-c user.name=ada -c user.email=ada@example.org commit -m all"):
        run(["git", *words.split()], cwd=folder)
    return folder


def measure_submission(ada: Member, yen: Slurm) -> None:
    berth, versions = (ada.program, "submit", "train.sh"), itertools.count()
    large = make_repository(ada.home / "large")
    write(ada.project / "train.sh", SCRIPT)

    def with_a_change() -> float:
        write(ada.project / "beside", f"version {next(versions)}\n")
        return time_to_queue(ada, yen, ada.project, *berth)

    sbatch, changed, unchanged, status, many = medians(
        ROUNDS,
        lambda: time_to_queue(ada, yen, ada.project, "sbatch", "train.sh"),
        with_a_change,
        lambda: time_to_queue(ada, yen, ada.project, *berth),
        lambda: timed(lambda: run(["git", "status"], cwd=large)),
        lambda: time_to_queue(ada, yen, large, *berth))
    report("to Slurm's queue, folder changed | sbatch", changed, "ms", sbatch, at_most=5)
    report("to Slurm's queue, folder unchanged | sbatch", unchanged, "ms", sbatch, at_most=5)
    report("with 5,000 files | git status + the above", many, "ms", status + unchanged, at_most=2)


def measure_parts(ada: Member, yen: Slurm) -> None:
    """What any command pays before it does anything."""
    def command(*argv: Any) -> Callable[[], float]:
        return lambda: timed(lambda: run(argv, env=dict(ada.env, **yen.env)))

    peer, start, call = medians(ROUNDS, command("sbatch", "--version"),
                                command(ada.program, "--version"),
                                command(ada.program, "user", "ls"))
    report("berth --version | sbatch --version", start, "ms", peer)
    report("one small request | berth --version", call, "ms", start)


def measure_end(ada: Member) -> None:
    """Each job runs until its agent has gone back to its slowest pace."""
    delays = []
    for number in range(ROUNDS // 2):
        job = ada.shell(f"sleep 2.{500 + 137 * number % 400}; date +%s.%N", "--gpus", 1)
        ada.berth("wait", job)
        delays.append(1000 * (time.time() - float(ada.log(job))))
    report("a job's last write to `berth wait`, median", statistics.median(delays), "ms",
           at_most=500)
    report("the same, worst", max(delays), "ms")


def main() -> None:
    with full_cluster() as yen, open_lab() as lab:
        lab.agent(yen, poll="30s")
        lab.admin.berth("credits", "grant", "yen", 1000)
        measure_submission(lab.ada, yen)
        measure_parts(lab.ada, yen)
        yen.clear()
        measure_end(lab.ada)


if __name__ == "__main__":
    main()
