"""A header's line is honoured, or the offer is not used."""
import pytest

from lab import FIRST_PORT, slurm_lab, write
from puppet import Puppet


def script(member, header, body="true"):
    return write(member.project / "job.sh", f"#!/bin/bash\n{header}\n{body}\n").name


def directives(member, *words):
    lines = member.json("submit", "--dry-run", *words)["batch_script"].splitlines()
    return [line.split(" ", 1)[1] for line in lines if line.startswith(("#SBATCH", "#PBS"))]


def offer(lab, cluster, scheduler="slurm", **keys):
    """A cluster with one offer, which is never asked to run anything."""
    puppet = Puppet(lab, cluster)
    node = {"offers": ["gpu"], "count": 2, "gpus": 4, "cpus": 64, "mem_mib": 256000,
            "gpus_free": 4, "cpus_free": 64, "mem_free_mib": 256000}
    puppet.post("survey", sender=puppet.sender, survey={
        "scheduler": scheduler, "work_dir": "/work", "serves": ["all"], "poll_s": 30,
        "max_queued": 6, "nodes": [node], "races": True,
        "offers": [{"name": "gpu", "partition": f"{cluster}-q", "gpu": "a100", **keys}]})


def test_a_line_that_names_a_sites_things_keeps_the_job_where_they_are(lab, ada, yen, jeanzay):
    lab.agent(yen), lab.agent(jeanzay)
    where = "echo $SLURMD_NODENAME"
    for line, node in (("-w yen-gpu3", "yen-gpu3"), ("--nodelist=r7i6n1", "r7i6n1"),
                       ("-C v100-16g", "r6i0n0"), ("-p gpuA30x4", "yen-gpu1"),
                       ("-C a40 -x yen-gpu2,elsewhere7", "yen-gpu3")):
        done = ada.berth("run", script(ada, f"#SBATCH --gres=gpu:1 {line}", where))
        assert done.stdout == f"{node}\n", line
    assert "without its --exclude=elsewhere7" in done.stderr
    for line, missing in ("-C skylake", "skylake"), ("-w node77", "node77"), ("-C gpu80", "80G"):
        assert missing in ada.refused("submit", script(ada, f"#SBATCH --gres=gpu:1 {line}"))

    yen.run("scontrol", "create", "reservation", "ReservationName=course", "Nodes=yen-gpu2",
            "StartTime=now", "Duration=60", f"Users={yen.run('id', '-un')}")
    try:
        job = ada.finish(ada.submit(script(ada, "#SBATCH -G 1 --reservation=course -t 5", where)))
        assert ada.log(job["id"]) == "yen-gpu2\n", job
    finally:
        yen.clear()
        yen.run("scontrol", "delete", "ReservationName=course")
    job = ada.finish(ada.submit(script(ada, "#SBATCH -G 1 --licenses=matlab")))
    assert job["state"] == "failed" and "Invalid license" in job["reason"]


def test_on_another_scheduler_a_line_is_translated_harmless_or_rules_the_offer_out(lab, ada):
    offer(lab, "pro", "pbspro")
    lines = directives(ada, script(ada, "#SBATCH -N2 --gres=gpu:2 -c4 --mem=8G --nice=5"))
    assert any(line.startswith("-l select=2:ncpus=4:") and "ngpus=2" in line for line in lines)
    assert not any("nice" in line for line in lines)
    for line in "--tmp=100G", "--container=/image", "--from-a-plugin=1":
        assert f"nothing like the script's {line}" in ada.refused(
            "submit", script(ada, f"#SBATCH {line}"))
    assert "-l storage=gdata/x1" in directives(ada, script(ada, "#PBS -l ncpus=2,storage=gdata/x1"))


def test_a_share_of_a_gpu_is_a_whole_one_where_there_are_no_shares(lab, ada, yen):
    lab.agent(yen)
    done = ada.berth("run", script(ada, "#SBATCH --gres=shard:2", "echo $SLURM_GPUS_ON_NODE"))
    assert done.stdout == "1\n"


def test_a_job_that_names_no_model_spans_kinds_and_records_the_one_it_got(lab, ada, yen):
    lab.agent(yen)
    assert ada.berth("run", script(ada, "#SBATCH -p gpu -N 3 --gres=gpu:4",
                                   "echo $SLURM_NODELIST")).stdout == "yen-gpu[1-3]\n"
    for node, model in ("yen-gpu1", "a30"), ("yen-gpu2", "a40"):
        others = ",".join({"yen-gpu1", "yen-gpu2", "yen-gpu3"} - {node})
        job = ada.finish(ada.submit(script(ada, f"#SBATCH -p gpu --gres=gpu:1 -x {others}")))
        assert (job["state"], job["gpu_model"]) == ("succeeded", model)


def test_a_form_that_the_site_forbids_is_translated(lab, ada, yen):
    agent = lab.agent(yen)
    agent.shim("sbatch", """grep -q '^#SBATCH --gres' "${@: -1}" || exec $real "$@"
        echo 'sbatch: error: Please use --gpus-per-node; --gres is not allowed
sbatch: error: Batch job submission failed: Unspecified error' >&2; exit 1""")
    done = ada.berth("run", script(ada, "#SBATCH --gres=gpu:2", "echo $SLURM_GPUS_ON_NODE"))
    assert done.stdout == "2\n"
    offer(lab, "by-cores", mem_per_cpu_mib=4096)
    lines = directives(ada, "--cluster", "by-cores", script(ada, "#SBATCH -G 1 --mem=32G"))
    assert "--cpus-per-task=8" in lines and not any("--mem" in line for line in lines)


def test_memory_is_not_asked_of_a_site_that_does_not_track_it(lab, ada):
    with slurm_lab(FIRST_PORT + 100, "marcc", settings="NodeName=bare CPUs=4 NodeAddr=127.0.0.1"
                   f" NodeHostname=localhost Port={FIRST_PORT + 129}\n"
                   "PartitionName=bare Nodes=bare DefMemPerNode=1") as clusters:
        agent = lab.agent(clusters["marcc"])
        done = ada.berth("run", script(ada, "#SBATCH -p bare --mem=8G", "echo $SLURMD_NODENAME"))
        agent.stop()
    assert done.stdout == "bare\n"


def test_who_pays_is_never_guessed(lab, ada):
    offer(lab, "home", default_account="main", accounts=["grant"])
    offer(lab, "single", account="only")
    offer(lab, "several", default_account="one", accounts=["two"])

    def account_on(cluster, *words):
        return [line for line in directives(ada, "--cluster", cluster, *words, "job.sh")
                if "account" in line]

    script(ada, "#SBATCH -G 1")
    assert account_on("home") == account_on("several") == []
    script(ada, "#SBATCH -G 1 -A grant")
    assert account_on("home") == ["--account=grant"]
    assert account_on("single") == ["--account=only"]
    assert "your account only pays" in ada.berth("submit", "--hold", "job.sh").stderr
    assert "several others (one, two)" in ada.refused("submit", "--cluster", "several", "job.sh")
    assert account_on("several", "--account", "two") == ["--account=two"]


def test_a_job_without_a_time_limit_gets_one_for_all_tasks_and_clusters(lab, ada, yen, jeanzay):
    lab.agent(yen), lab.agent(jeanzay)
    limit = "squeue -h -j $SLURM_JOB_ID -o %l"
    for cluster in "yen", "jeanzay":  # whose own default is ten minutes
        done = ada.berth("run", "--cluster", cluster, script(ada, "#SBATCH -p gpu -G 1", limit))
        assert done.stdout == "2:00:00\n" and "time limit is 2h" in done.stderr
    tasks = ada.berth("submit", "--hold", script(ada, "#SBATCH -G 1 -a 1-2")).stdout.split()
    assert [ada.show(task)["time_limit_s"] for task in tasks] == [7200, 7200]
    assert ada.berth("run", script(ada, "#SBATCH -p gpu -G 1 -t 0", limit)).stdout == "1-00:00:00\n"


def test_whole_nodes_have_gpus_if_the_partition_tells_and_else_it_asks(lab, ada, yen):
    lab.agent(yen)
    for partition, gpus in ("gpu", 4), ("normal", 0):
        job = ada.finish(ada.submit(script(ada, f"#SBATCH -p {partition} --exclusive")))
        assert (job["state"], job["gpus"]) == ("succeeded", gpus)
    for header in "#SBATCH -p regular --exclusive", "#PBS -l select=1":
        script(ada, header, "echo $CUDA_VISIBLE_DEVICES || torchrun --nproc_per_node=gpu train.py")
        assert "give --gpus N" in ada.refused("submit", "job.sh")
    assert ada.berth("run", "--gpus", 2, "job.sh").stdout.strip()


@pytest.mark.parametrize("lacking", ["source /nowhere/env.sh", "module load nothing",
                                     "conda activate nothing"])
def test_what_a_script_would_survive_missing_does_not_fail_it(lab, ada, lacking):
    header = "#SBATCH -t 5"
    lab.agent("north"), lab.agent("south")
    done = ada.berth("run", script(ada, header, f"{lacking}\necho survived"))
    assert done.stdout.endswith("survived\n") and "warning" in done.stdout
    job = ada.finish(ada.submit(script(ada, header, f"set -e\n{lacking}\necho survived")))
    assert job["state"] == "failed" and not job["started_at"]
