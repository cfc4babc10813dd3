"""Seeded random headers go to plain sbatch and through Berth, and must give the same job.

BERTH_TEST_HEADERS=FIRST-LAST runs other seeds.
"""
import os
import random
import re
import time

import pytest

from lab import run, until, write

FIRST, LAST = map(int, os.environ.get("BERTH_TEST_HEADERS", "0-39").split("-"))
AT_ONCE = 10
BATCHES = [range(start, min(start + AT_ONCE, LAST + 1))
           for start in range(FIRST, LAST + 1, AT_ONCE)]

# Each job writes what Slurm says of it, and the environment of its script and of each rank.
BODY = """
scontrol -o show job $SLURM_JOB_ID > $1/job
env > $1/script
timeout 20 srun bash -c "env > $1/rank\\$SLURM_PROCID" 2> $1/srun
echo $? > $1/status
"""

# docs/scripts.md lists these differences. Most tell any two jobs apart: ids, times, ports, folders,
# and the nodes, cores and GPUs that happened to be free. Only the number of those must agree.
OWN_FIELDS = r"""JobId Priority \w*Time LastSchedEval Scheduler AllocNode:Sid BatchHost NodeList
                 Command SubmitLine WorkDir StdOut StdErr""".split()
OWN_VARIABLES = r"""JOB_?ID \w*NODELIST \w*_PORT \w*_PID NODENAME TOPOLOGY_ADDR SUBMIT_DIR UMASK
                    PRIO_PROCESS PROPAGATE RLIMIT_\w+ OPEN_MODE EXPORT_ENV
                    GET_USER_ENV SIGNAL JOB_SLUID JOB_START_TIME JOB_END_TIME""".split()
COUNTED = ["CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"]


def gpu_options(pick, nodes, tasks):
    kind = pick.choice(["", "", "a40:"] if nodes <= 2 else [""])
    count = pick.choice([1, 2])
    options = [pick.choice([f"--gres=gpu:{kind}{count}", f"--gpus={kind}{count * nodes}",
                            f"--gpus-per-node={kind}{count}", f"-G {kind}{2 * nodes}"]
                           + [f"--gpus-per-task={kind}1"] * (3 if tasks else 0))]
    if pick.random() < 0.3:
        options.append(pick.choice(["--gpu-bind=closest", "--gpu-bind=single:1",
                                    "--gres-flags=disable-binding", "--gpu-freq=medium"]))
    return options


def random_header(seed):
    """Its options are from the manual of sbatch."""
    pick = random.Random(seed)
    on_gpus = pick.random() < 0.7
    nodes = pick.choice([1, 1, 2, 3]) if on_gpus else 1
    each = pick.choice([0, 1, 2])
    options = [f"-p {'gpu' if on_gpus else 'normal'}"]
    if nodes > 1 or pick.random() < 0.5:
        options.append(pick.choice([f"--nodes={nodes}", f"-N {nodes}", f"-N{nodes}-{nodes}"]))
    if each:
        options.append(pick.choice([f"--ntasks={each * nodes}", f"--ntasks-per-node={each}"]))
    if on_gpus:
        options += gpu_options(pick, nodes, each)
    groups = [
        ["-c 2", "--cpus-per-task=3", "--mincpus=4"] + ["--cpus-per-gpu=2"] * on_gpus,
        ["--mem=1G", "--mem=1500", "--mem-per-cpu=300M", "--mem=0"]
        + ["--mem-per-gpu=1G"] * on_gpus,
        ["-t 5", "--time=1:00:00", "--time=0-02", "--time=10 --time-min=5"],
        ["-J fold", "--job-name='two words'"],
        ["--hint=nomultithread", "--hint=compute_bound", "--threads-per-core=1",
         "--ntasks-per-core=1"],
        ["--no-requeue", "--requeue"],
        ["-m cyclic", "--distribution=block:block", "--contiguous"],
        ["--nice=5", "--comment='a # b'", "--no-kill", "--oversubscribe", "--wait-all-nodes=1",
         "--exclusive", "--overcommit", "--mem-bind=local",
         "--signal=USR1@30", "--export=ALL,SLURM_OWN=1"],
    ]
    if on_gpus and nodes < 3:
        groups.append(["-x yen-gpu1", "--exclude=yen-gpu[1],yen10",
                       "-w yen-gpu2" if nodes == 1 else "--nodelist=yen-gpu[2-3]"])
    options += [pick.choice(group) for group in groups if pick.random() < 0.5]
    pick.shuffle(options)
    return "".join(f"#SBATCH {option}\n" for option in options)


def matches(patterns, name):
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def observed(folder):
    shown = (folder / "job").read_text()
    job = dict(re.findall(r"(?:^| )([\w:/]+)=(.*?)(?= [\w:/]+=|\s*$)", shown))
    seen = {f"job {key}": value for key, value in job.items() if not matches(OWN_FIELDS, key)}
    seen["srun's status"] = (folder / "status").read_text()
    for path in [folder / "script", *folder.glob("rank*")]:
        for name, value in re.findall(r"^(SLURM\w+|CUDA_VISIBLE\w+)=(.*)", path.read_text(), re.M):
            if not matches(OWN_VARIABLES, name.split("_", 1)[1]):
                seen[f"{path.name} {name}"] = value.count(",") if name in COUNTED else value
    return seen


@pytest.mark.parametrize("seeds", BATCHES, ids=lambda seeds: f"from-{seeds[0]}")
def test_a_header_gives_the_same_job_as_with_sbatch(lab, ada, yen, seeds):
    lab.agent(yen)
    compared = 0
    for seed in seeds:
        header = random_header(seed)
        script = write(ada.project / f"{seed}.sh", f"#!/bin/bash\n{header}{BODY}")
        plain, moved = lab.dir / f"plain-{seed}", lab.dir / f"berth-{seed}"
        plain.mkdir()
        moved.mkdir()
        sent = run(["sbatch", "-o", "/dev/null", script, plain], None, env=dict(ada.env, **yen.env))
        if "without either --gpus or -n" in sent.stderr:  # only a new Slurm minds
            continue
        if sent.returncode:  # what sbatch refuses must not run
            refused = ada.berth("run", script, moved, status=None)
            assert refused.returncode and not (moved / "job").exists(), (header, sent.stderr)
            continue
        deadline = time.monotonic() + 10
        until(lambda: not yen.queue() or time.monotonic() > deadline and yen.queue("-t", "PD"),
              header)
        if not (plain / "status").exists():  # Slurm takes some that it never starts
            yen.clear()
            continue
        ada.berth("run", script, moved)
        until(lambda: not yen.queue())
        expected, got = observed(plain), observed(moved)
        if "--time-min" in header:  # then it depends on which of Slurm's loops starts the job
            del expected["job TimeLimit"], got["job TimeLimit"]
        added = {key for key in got if not key.endswith("SLURM_GPUS_PER_TASK")}
        differences = {key: (expected.get(key), got.get(key)) for key in {*expected, *added}
                       if expected.get(key) != got.get(key)}
        assert not differences, f"{header}{differences}"
        assert "job NumCPUs" in got
        assert "rank0 SLURM_PROCID" in got or got["srun's status"] != "0\n"
        compared += 1
    assert compared > len(seeds) / 2
