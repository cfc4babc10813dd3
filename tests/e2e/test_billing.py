"""Credits equal the site's bill: Slurm's own accounting says what is right."""
import os
import random

import pytest

from lab import until, write

FIRST, _, LAST = os.environ.get("BERTH_TEST_BILLS", "0").partition("-")
FACTORS = {"high": 4, "urgent": 2.5}

# Berth's options, and sbatch's for the same job.
REQUESTS = [
    ("--offer cpu --mem 64G", "-p cpu --mem=64G"),
    ("--offer cpu --cpus 3", "-p cpu -c 3"),
    ("--offer cpu --cpus 5 --mem 1G", "-p cpu -c 5 --mem=1G"),
    ("--offer whole --gpus 1", "-p whole -G 1"),
    ("--offer shared --gpus 1", "-p shared -G 1"),
    ("--offer shared --gpus 2 --cpus 2", "-p shared -G 2 -c 2"),
    ("--offer v100 --gpus 1 --option campus:--exclusive", "-p v100 -G 1 --exclusive"),
    ("--offer condo --gpus 3 --option campus:--qos=high", "-p condo -G 3 --qos=high"),
    ("--offer a100 --gpus 2 --cpus 4", "-p a100 -G 2 -c 4 --qos=gpu"),
    ("--offer second --gpus 1", "-p second -G 1 -A lab-gpu"),
]
HEADERS = ["-p cpu --mem-per-cpu=10G -n 3", "-p cpu -c 3 --hint=nomultithread",
           "-p shared -G 1 -n 2", "-p v100 -G 1 --exclusive", "-p cpu --qos=high"]


def bills(campus):
    """Each job's GPU-hours, its cost, and the price of an hour."""
    found = {}
    for job, seconds, tres, qos in campus.records():
        price = int(tres.get("billing", 0)) * FACTORS.get(qos, 1)
        gpu_hours, cost, _ = found.get(job, (0, 0, 0))
        found[job] = (gpu_hours + int(tres.get("gres/gpu", 0)) * seconds / 3600,
                      cost + price * seconds / 3600, price)
    return found


def await_agreement(member, campus):
    seen = {}

    def agree():
        seen["sacct"] = {job: pytest.approx(bill[:2], abs=2e-6)
                         for job, bill in bills(campus).items()}
        jobs = member.json("history")
        seen["berth"] = {job["scheduler_id"]: (job["gpu_hours"], job["cost"]) for job in jobs}
        return all(job["ended_at"] for job in jobs) and seen["berth"] == seen["sacct"]

    until(lambda: not campus.slurm.queue("-a"))
    try:
        until(agree)
    finally:
        assert seen["berth"] == seen["sacct"]
    balance = until(lambda: (now := member.balance("campus"))["held"] == 0 and now)
    assert balance["spent"] == pytest.approx(sum(cost for _, cost in seen["berth"].values()))


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_every_jobs_gpu_hours_and_billing_equal_sacct(lab, ada, campus, seed):
    draw = random.Random(seed)
    campus.join().start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "billing")
    own = [[*options.split(), "--", "sh", "-c", f"sleep {draw.randint(1, 3)}; exit {seed % 2}"]
           for options, _ in REQUESTS]
    for number, header in enumerate(HEADERS):
        own.append([write(ada.project / f"{number}.sh",
                          f"#!/bin/sh\n#SBATCH {header}\nsleep {draw.randint(1, 3)}\n").name])
    draw.shuffle(own)

    predicted = {}
    for words in own:
        price = ada.json("submit", "--dry-run", "--time", "1h", *words)["choices"][0]["price"]
        predicted[ada.submit("--time", "1h", *words)] = price
        if draw.random() < 0.6:
            campus.sbatch(*draw.choice(REQUESTS)[1].split(),
                          *draw.choice([[], [], ["--array=1-2"]]),
                          command=f"sleep {draw.randint(0, 3)}")
    ended = {job: ada.finish(job) for job in predicted}
    await_agreement(ada, campus)
    billed = bills(campus)
    assert predicted == {job: billed[ended[job]["scheduler_id"]][2] for job in predicted}


def test_a_job_pays_for_the_time_that_slurm_counted(lab, ada, campus):
    """One is suspended, one requeued and one pre-empted, with Berth and without it."""
    def pair(berth_options, sbatch_options):
        job = ada.shell("echo; sleep 3000", "--gpus", 1, *berth_options.split())
        direct = campus.sbatch("-G", 1, *sbatch_options.split())
        until(lambda: direct in campus.slurm.queue("-a", "-t", "R"))
        return ada.speaks(job)["scheduler_id"], direct

    def have_run(jobs, seconds):
        rows = campus.run("squeue", "-h", "-t", "R", "-j", ",".join(jobs), "-o", "%M").split()
        return len(rows) == len(jobs) and min(int(row[-2:]) for row in rows) >= seconds

    campus.join().start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "billing")
    campus.sacctmgr("add qos urgent UsageFactor=2.5")
    campus.sacctmgr("modify user where account=lab set QOS+=urgent")  # after the discovery
    suspended, requeued = pair("--offer v100", "-p v100"), pair("--offer condo", "-p condo")
    preempted = pair("--offer scavenge", "-p scavenge --qos=urgent")
    until(lambda: have_run(suspended + requeued + preempted, 1))
    campus.run("scontrol", "suspend", ",".join(suspended))
    for hasten in [campus.slurm.requeue(job) for job in requeued]:
        hasten()
    campus.run("scontrol", "update", "PartitionName=owner", "AllowGroups=ALL")
    campus.sbatch("-p", "owner", "-G", 4, command="sleep 1")
    until(lambda: have_run(requeued, 2))
    campus.run("scontrol", "resume", ",".join(suspended))
    campus.run("scancel", *suspended, *requeued)
    await_agreement(ada, campus)

    runs = [job for job, *_ in campus.records()]
    assert [runs.count(job) for job in requeued] == [2, 2]
    assert campus.run("sacct", "-nPX", "-j", ",".join(preempted), "-o", "State").split() == \
        ["PREEMPTED"] * 2
    assert "00:00:00" not in campus.run("sacct", "-nPX", "-j", suspended[0], "-o", "Suspended")


def test_an_offer_that_sells_cores_is_not_charged_for_their_threads(lab, ada, campus):
    def costs():
        return {job["scheduler_id"]: job["cost"] for job in ada.json("history")}

    agent = campus.join()
    agent.add_to_profile("adjust: {cpu: {options: [--hint=nomultithread]}}\n"
                         "rates: {unit: core-hours, cpu_hour: 3600}")
    agent.start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "core-hours")
    until(lambda: campus.choices("--cpus", 3, "--time", "1m")["cpu"]["price"] == 3 * 60)
    ada.finish(ada.shell("sleep 1", "--cpus", 3, "--time", "1m"))
    campus.sbatch("-c", 3, "--hint=nomultithread", command="sleep 1")
    until(lambda: not campus.slurm.queue())
    until(lambda: costs() == {job: 3 * seconds for job, seconds, *_ in campus.records()})
    assert [tres["cpu"] for _, _, tres, _ in campus.records()] == ["6", "6"]


def test_a_job_is_charged_once_and_only_for_gpus_that_it_had(lab, ada, campus):
    """One is renamed while it runs in place; one takes a whole node beside GPU nodes."""
    campus.run("scontrol", "update", "PartitionName=cpu", "Nodes=c1,t1")
    agent = campus.join().start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "billing")
    renamed = ada.shell("echo; sleep 3", "--gpus", 1, "--chdir", agent.dir.parent)
    campus.run("scontrol", "update", f"JobId={ada.speaks(renamed)['scheduler_id']}", "JobName=new")
    write(ada.project / "whole.sh", "#!/bin/sh\n#SBATCH -p cpu -w c1 --exclusive\nsleep 1\n")
    ada.finish(ada.submit("whole.sh"))
    ada.finish(renamed)
    until(lambda: not campus.slurm.queue())
    agent.shim("squeue", '"$real" "$@" | sed /unlisted/d')
    campus.sbatch("-J", "unlisted", command="true")  # it shows that accounting has been read
    until(lambda: "unlisted" in [job["name"] for job in ada.json("history")])
    await_agreement(ada, campus)
    assert len(ada.json("history")) == 3


def test_no_job_is_priced_before_its_qos_is_known(lab, ada, campus):
    agent = campus.agent
    agent.shim("sacctmgr", "exit 1")
    campus.join().start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "billing")
    campus.sbatch("--qos=high", command="sleep 1")
    until(lambda: "what the QoS high costs" in agent.log.read_text())
    agent.unshim("sacctmgr")
    await_agreement(ada, campus)


def test_whole_nodes_count_where_slurm_does_not_account_for_gpus(lab, ada, yen):
    lab.agent(yen)
    job = ada.finish(ada.shell("sleep 2", "--gpus", 1, "--option", "yen:--exclusive"))
    until(lambda: not yen.queue())
    seconds = int(yen.run("squeue", "-h", "-t", "all", "-j", job["scheduler_id"], "-o", "%M")[-2:])
    until(lambda: ada.show(job["id"])["gpu_hours"] == round(4 * seconds / 3600, 6))
