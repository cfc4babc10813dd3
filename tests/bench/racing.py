"""How long a job that queues on two full clusters takes to start, once one of them has a free GPU.

The clock runs from when slurmctld logs that it has given the job its GPU, until the script's first
line. It does not run from the `scancel` that frees the GPU, since Slurm itself often takes seconds
to release a node. The freed cluster is the one where the job waits without its permit, which must
then move. The peer is a plain sbatch job that waits there.
"""
import re
import statistics
import time
from datetime import datetime
from pathlib import Path

from harness import open_lab, report
from lab import FIRST_PORT, Lab, Slurm, slurm_lab, until

ROUNDS = 11
PARTITIONS = {"yen": "gpu", "jeanzay": "gpu_p13"}


def free_and_time(cluster: Slurm, stamp: Path, round_number: int) -> float:
    time.sleep(3 + 0.137 * round_number % 0.4)  # the agents are quiet again
    cluster.run("scancel", "--name=wrap")
    started = float(until(lambda: stamp.exists() and stamp.read_text()))
    log = (cluster.dir / f"log/{cluster.name}.slurmctld.log").read_text()
    freed = datetime.fromisoformat(re.findall(r"\[(\S+)\] .*(?:Allocate|Started) JobId", log)[-1])
    stamp.unlink()
    until(lambda: not cluster.queue())
    cluster.fill()
    return 1000 * (started - freed.timestamp())


def one_round(lab: Lab, clusters: dict[str, Slurm], number: int) -> tuple[float, float]:
    stamp = lab.dir / "started"
    command = f"date +%s.%N >{stamp}"
    job = lab.ada.shell(command, "--gpus", 1, "--gpu-mem", "32G", "--time", "10m")
    [rival] = until(lambda: [each for each in lab.ada.show(job)["attempts"]
                             if each["rival"] and each["state"] == "queued"])
    cluster = clusters[rival["cluster"]]
    berth = free_and_time(cluster, stamp, number)
    cluster.run("sbatch", "-J", "peer", "-p", PARTITIONS[cluster.name], "--gres=gpu:1",
                "-o", "/dev/null", "--wrap", command)
    return berth, free_and_time(cluster, stamp, number)


def main() -> None:
    with slurm_lab(FIRST_PORT, *PARTITIONS) as clusters, open_lab() as lab:
        for cluster in clusters.values():
            cluster.fill()
            lab.agent(cluster, poll="30s")
        berth, peer = zip(*[one_round(lab, clusters, number) for number in range(ROUNDS)])
    report("a freed GPU to a racing job's start | sbatch", statistics.median(berth), "ms",
           statistics.median(peer))
    report("the same", statistics.median(berth), "ms", at_most=1000)
    report("the same, worst", max(berth), "ms")


if __name__ == "__main__":
    main()
