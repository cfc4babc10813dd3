"""What an environment and a data set add: to a submission, and to the tools that build by hand.

The environment's packages come from a channel or an index on loopback. Berth's clock runs for the
whole of `berth env build`, and the median of seven counts. Berth adds a fixed time to start the
build, list its files and run an empty job, so a real download makes the ratio smaller.

The data set has 1,000 files, and a submission's time is the median of 61. On the way to the queue,
the agent looks at each of those files, and the server records the job's versions.
"""
import itertools
import os

from channels import MICROMAMBA, Channels
from harness import full_cluster, medians, open_lab, report, timed
from lab import ROOT, Lab, Slurm, run, until, write

PACKAGES = ["python=3.12", "pip", "uv", "numpy", "scipy", "pandas", "scikit-learn"]
BUILDS, SUBMISSIONS = 7, 61
edition = itertools.count()


def first_build(lab: Lab, file: str, text: str, by_hand: str) -> None:
    """Neither side has a cache. `env build` ends with an empty job on the login node, so no wait
    for Slurm's next cycle is counted."""
    ada = lab.ada

    def with_berth() -> float:
        write(ada.project / file, f"{text}# {next(edition)}\n")
        took = timed(lambda: ada.berth("env", "build", file))
        ada.berth("env", "rm", file)
        until(lambda: not ada.json("env ls"))
        return took

    def without() -> float:
        folder = lab.dir / "by-hand"
        env = dict(ada.env, MAMBA_ROOT_PREFIX=f"{folder}/mamba", UV_CACHE_DIR=f"{folder}/uv",
                   P=f"{folder}/prefix", PATH=f"{os.path.dirname(MICROMAMBA)}:/usr/bin:/bin")
        took = timed(lambda: run(["bash", "-ec", by_hand], env=env, cwd=ada.project))
        run(["rm", "-rf", folder])
        return took

    ours, theirs = medians(BUILDS, with_berth, without)
    report(f"first build of {file} | by hand", ours, "ms", theirs, at_most=1.2)


def submissions(lab: Lab, yen: Slurm) -> None:
    ada = lab.ada
    for number in range(1000):
        write(ada.home / f"digits/{number // 100}/{number}", os.urandom(10_000))
    ada.berth("data", "push", "digits", ada.home / "digits")
    ready = ["--env", "environment.yml", "--data", "digits"]
    ada.berth("run", *ready, "--", "true")
    log = open(lab.agents[0].log)

    def submit(options: list[str], to_queue: bool) -> float:
        def has_reached_slurm(job: int) -> None:
            seen = ""
            while not any(f"job={job}" in line.split() and "submitted as" in line
                          for line in seen.splitlines()):
                os.sched_yield()
                seen += log.read()

        jobs: list[int] = []
        took = timed(lambda: jobs.append(ada.shell("true", "--gpus", 1, *options)))
        took += to_queue * timed(lambda: has_reached_slurm(jobs[0]))
        until(lambda: yen.queue("-t", "PD"))
        ada.berth("cancel", jobs[0])
        until(lambda: not yen.queue("-t", "PD"))
        return took

    for what, to_queue in ("submit when ready | plain", False), ("  to Slurm's queue", True):
        ours, plain = medians(SUBMISSIONS, lambda: submit(ready, to_queue),
                              lambda: submit([], to_queue))
        report(what, ours, "ms", plain, at_most=1.2)


def main() -> None:
    run([ROOT / "tests/install-from-conda", "science", *PACKAGES], timeout=1800)
    with full_cluster() as yen, open_lab() as lab:
        channels = Channels(ROOT / "build/science.packages")
        channels.serve(lab.ada.home)
        lab.agent(yen, poll="30s")
        first_build(lab, "environment.yml", f"dependencies: [{', '.join(PACKAGES)}]\n",
                    "micromamba create -y -p $P -f environment.yml")
        site = ROOT / "build/science/lib/python3.12/site-packages"
        channels.add_wheel("science", "1", {
            str(path.relative_to(site)): path.read_bytes()
            for name in ("numpy", "scipy", "pandas", "sklearn") for path in (site / name).rglob("*")
            if path.is_file() and path.suffix != ".pyc"})
        first_build(lab, "requirements.txt", "science\n",
                    "micromamba create -y -p $P-tools -c conda-forge python=3.12 uv;"
                    "$P-tools/bin/uv venv --python $P-tools/bin/python $P;"
                    "VIRTUAL_ENV=$P $P-tools/bin/uv pip install --compile-bytecode"
                    f" --default-index {channels.url}/simple -r requirements.txt")
        submissions(lab, yen)
        channels.close()


if __name__ == "__main__":
    main()
