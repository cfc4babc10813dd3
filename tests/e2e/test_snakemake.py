"""Debian's Snakemake on a login node, with `berth` as its cluster command, beside plain sbatch."""
import os
import signal
from concurrent.futures import ThreadPoolExecutor

from lab import until, write
from sites import Sites

BERTH_PROFILE = """
cluster: berth submit --here --cpus {threads} --mem {resources.mem_mb}M
  --gpus {resources.gpus} --time {resources.runtime} --set PATH="$PATH"
cluster-status: berth status
cluster-cancel: berth-cancel
cluster-cancel-nargs: 20
default-resources: [mem_mb=4000, gpus=0, runtime=60]
jobs: 50
"""
SBATCH_PROFILE = """
cluster: sbatch --parsable -c {threads} --mem {resources.mem_mb}M
  --gres gpu:{resources.gpus} --time {resources.runtime}
default-resources: [mem_mb=4000, gpus=0, runtime=60]
jobs: 50
"""
ALLOTMENT = "squeue -h -j $SLURM_JOB_ID -o '%C %m %l'"
SNAKEFILE = f"""
rule report:
    input: "out/numbers", "out/model"
    output: "out/report"
    shell: "cat {{input}} > {{output}}; test -e mended"
rule numbers:
    output: "out/numbers"
    shell: "(count; {ALLOTMENT}) > {{output}}"
rule model:
    output: "out/model"
    threads: 4
    resources: gpus=2, mem_mb=6000, runtime=30
    shell: "(echo $SLURM_GPUS_ON_NODE; {ALLOTMENT}) > {{output}}"
rule endless:
    output: "out/endless"
    shell: "sleep 600"
"""


def snakemake(account, name, words="", status=0):
    """PATH is as in an activated environment. With CI=true Snakemake asks for its jobs' states
    every second, and not every ten."""
    return account.run(f"cd {name} && echo $$ > pid && exec env --default-signal=INT CI=true"
                       f" PATH=$HOME/tools:$PATH snakemake --profile . {words}", status)


def results(folder):
    return {path.name: path.read_text() for path in (folder / "out").iterdir()}


def test_a_workflow_fails_reruns_and_is_interrupted_as_with_sbatch(lab, jeanzay):
    with Sites(lab) as sites, ThreadPoolExecutor() as pool:
        grace, account = sites.laptop("grace"), sites.account(jeanzay)
        grace.connect(account)
        account.run("mkdir ours theirs")
        write(account.home / "tools/count", "#!/bin/sh\nseq 3\n", executable=True)
        ours, theirs = account.home / "ours", account.home / "theirs"
        for folder, profile in (ours, BERTH_PROFILE), (theirs, SBATCH_PROFILE):
            write(folder / "config.yaml", profile)
            write(folder / "Snakefile", SNAKEFILE)

        def run_both(status):
            list(pool.map(lambda name: snakemake(account, name, "", status), ["ours", "theirs"]))
            assert results(ours) == results(theirs)
            return results(ours)

        def states():
            return [job["state"] for job in reversed(grace.json("history"))]

        assert set(run_both(1)) == {"numbers", "model"}
        for folder in ours, theirs:
            write(folder / "mended", "")
        assert run_both(0)["report"] == "1\n2\n3\n1 4000M 1:00:00\n2\n4 6000M 30:00\n"
        assert states() == ["succeeded", "succeeded", "failed", "succeeded"]

        interrupted = pool.submit(snakemake, account, "ours", "endless", None)
        until(lambda: states()[4:] == ["running"], "the endless job")
        os.kill(int((ours / "pid").read_text()), signal.SIGINT)
        interrupted.result()
        assert grace.finish(5)["state"] == "cancelled"


def test_a_job_counts_as_running_while_the_server_is_down(lab, ada):
    lab.joined_agent("desk")
    job = ada.shell("true")
    assert ada.berth("status", job).stdout == "running\n"
    assert "no job 99" in ada.refused("status", 99)
    ada.berth("cancel", job)
    assert ada.berth("status", job).stdout == "failed\n"
    lab.server.stop()
    assert ada.berth("status", job).stdout == "running\n"
