"""What the server stores for an hour of a progress bar, beside the file that sbatch leaves."""
import json
import sys
from pathlib import Path

import progress_bar
from harness import Connection, open_lab, report
from lab import FIRST_PORT, Lab, Slurm, slurm_lab, until, write
from puppet import Puppet
from stored import all_moved

SCRIPT = f"#!/bin/sh\n#SBATCH --time=10\n{sys.executable} {progress_bar.__file__}\n"


def stored_kb(lab: Lab) -> tuple[float, float]:
    """Of the lab's only log: its rows in the database, and its objects."""
    rows, keys = json.loads(lab.server.sql(
        "SELECT json_build_array(sum(pg_column_size(c)), array_remove(array_agg(object), NULL))"
        " FROM chunks c WHERE blob LIKE 'log/%'").stdout)
    objects = (next(Path(lab.server.store).glob(f"*/*/{key}")) for key in keys)
    return rows / 1000, sum(path.stat().st_size for path in objects) / 1000


def measure_ended(lab: Lab, cluster: Slurm) -> bytes:
    """Returns the log."""
    script, plain = write(lab.ada.project / "train.sh", SCRIPT), lab.dir / "plain.out"
    cluster.run("sbatch", "--wait", "--output", plain, script)
    lab.agent(cluster)
    job = lab.ada.submit(script.name)
    lab.ada.finish(job)
    all_moved(lab.server)
    with lab.ada.spawn("logs", job, text=False) as reader:
        log = reader.communicate()[0]
    assert log == plain.read_bytes()
    report("stored once the job has ended | sbatch's file", sum(stored_kb(lab)), "kB",
           len(log) / 1000, at_most=0.1)
    return log


def measure_running(lab: Lab, log: bytes) -> None:
    """The log arrives as it would in real time, with a second's output in each request."""
    agent = Puppet(lab, "far")
    agent.orders()
    agent.survey(8, None)
    Connection(lab).submit()
    path = f"/v1/agent/attempts/{until(agent.orders)[0]['attempt_id']}/log"
    sender, size = Connection(lab, token=agent.token), len(log) // 3600
    for offset in range(0, len(log), size):
        sender.https.request("PUT", f"{path}?offset={offset}", log[offset:offset + size],
                             sender.headers)
        reply = sender.https.getresponse()
        assert reply.read() and reply.status == 200
    until(lambda: int(lab.server.sql("SELECT sum(length(data)) FROM chunks").stdout) < 1 << 20)
    rows, objects = stored_kb(lab)
    report("while it runs, in the database", rows, "kB", len(log) / 1000)
    report("while it runs, in the object store", objects, "kB", len(log) / 1000)


def main() -> None:
    with slurm_lab(FIRST_PORT, "yen") as clusters, open_lab() as lab:
        log = measure_ended(lab, clusters["yen"])
    with open_lab() as lab:
        measure_running(lab, log)


if __name__ == "__main__":
    main()
