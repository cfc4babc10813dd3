"""What a member who edits nothing gets on a site with production settings, and as it changes."""
import json

import pytest

from campus import USER, campus_of
from lab import FIRST_PORT, slurm_lab, until, write

WHERE = "echo $SLURM_JOB_PARTITION $SLURM_JOB_QOS $SLURM_JOB_ACCOUNT"


def runs_at(member, *options):
    return member.berth("run", *options, "--", "sh", "-c", WHERE).stdout.strip()


def test_every_offer_starts_a_job_and_the_default_is_safe_and_cheap(ada, campus):
    for words in ("add cluster other", "add account foreign cluster=other",
                  f"add user {USER} cluster=other account=foreign defaultaccount=foreign"):
        campus.sacctmgr(words)  # a slurmdbd that serves two clusters
    agent = campus.join().start()
    assert "\noffers:" not in agent.profile.read_text()
    default, *others = agent.offers()
    assert default == "cpu"
    assert sorted(others) == ["a100", "condo", "old", "scavenge", "second", "shared", "v100",
                              "whole"]

    for model, place in (("a100", "a100 gpu lab"), ("k80", "second normal lab-gpu"),
                         ("t4", "condo normal lab"), ("v100", "v100 normal lab"),
                         ("p100", "whole normal lab")):
        assert runs_at(ada, "--gpu", model) == place
    assert runs_at(ada, "--gpus", 1) == "shared normal lab"
    assert runs_at(ada, "--time", "36h") == "cpu long lab"
    assert runs_at(ada, "--account", "lab-gpu") == "cpu normal lab-gpu"

    assert "--preemptible" in ada.refused("submit", "--gpu", "h100", "--", "true")
    assert runs_at(ada, "--gpus", 1, "--preemptible") == "scavenge normal lab"
    write(ada.project / "named.sh", f"#!/bin/sh\n#SBATCH -p scavenge -G 1 --qos=high\n{WHERE}\n")
    assert ada.berth("run", "named.sh").stdout == "scavenge high lab\n"
    assert not [each for job in ada.json("history") for each in ada.show(job["id"])["attempts"]
                if each["state"] != "succeeded"]


def test_what_cannot_start_a_job_now_is_not_free(ada, campus):
    def offer(name):
        return next(each for each in ada.cluster("campus")["offers"] if each["name"] == name)

    campus.run("scontrol", "update", "PartitionName=second", "RootOnly=YES")
    campus.run("scontrol", "update", "PartitionName=whole", "ReqResv=YES")
    campus.join().start()
    assert [offer(name)["gpus_free"] for name in ("old", "second", "whole", "v100")] == [0, 0, 0, 4]
    assert offer("v100")["queued"] is None and "unknown" in ada.berth("clusters").stdout
    choices = campus.choices("--gpus", 1)
    assert [choices[name]["standing"] for name in ("second", "whole")] == ["never", "never"]
    assert "does not show its queue" in choices["v100"]["reason"]

    campus.sbatch("-p", "v100", "-c", 24)
    campus.sbatch("-p", "condo", "--mem", 128000)
    until(lambda: offer("v100")["gpus_free"] == offer("condo")["gpus_free"] == 0)
    campus.sbatch("-p", "v100", "--array=1-199:2,500-599")
    campus.await_choice("v100", "at least 200 jobs queued", "--gpus", 1)

    campus.run("scontrol", "create", "reservation", "starttime=now+2hours", "duration=60",
               "users=root", "flags=maint", "nodes=s1")
    campus.await_choice("shared", "reservation begins in less than 3h", "--gpus", 1, "--time", "3h")
    assert runs_at(ada, "--gpus", 1, "--time", "3h") == "a100 gpu lab"
    assert runs_at(ada, "--gpus", 1, "--time", "1h") == "shared normal lab"


def test_a_running_agent_follows_the_site_and_its_profile(ada, campus):
    def names():
        return [each["name"] for each in ada.cluster("campus")["offers"]]

    campus.sacctmgr("add account physics")
    campus.sacctmgr("modify account lab set parent=physics")
    campus.sacctmgr("modify account physics set GrpTRES=gres/gpu=3")
    agent = campus.join().start()
    assert "none of its QoS allows 4 GPUs" in campus.choices("--gpus", 4)["v100"]["reason"]
    assert runs_at(ada, "--gpus", 4, "--gpu", "v100", "--account", "lab-gpu").endswith("lab-gpu")
    worker = agent.worker()

    def pass_an_hour():
        path = agent.dir / "discovered.json"
        found = json.loads(path.read_text())
        path.write_text(json.dumps(dict(found, asked_at=found["asked_at"] - 3600_000)))

    campus.run("scontrol", "create", "PartitionName=new", "Nodes=t1")
    campus.run("scontrol", "delete", "PartitionName=condo")
    pass_an_hour()
    until(lambda: "new" in names() and "condo" not in names())
    assert runs_at(ada, "--gpu", "t4") == "new normal lab"

    agent.add_to_profile("account: lab-gpu\nadjust:\n  shared: off")
    until(lambda: "shared" not in names())
    assert runs_at(ada, "--gpus", 1) == "a100 gpu lab-gpu"

    agent.add_to_profile("  a100: {max_tim: 1h}")
    until(lambda: "unknown key 'max_tim'" in agent.log.read_text())
    assert runs_at(ada, "--gpus", 1) == "a100 gpu lab-gpu"
    assert agent.worker() == worker


def test_the_cheapest_way_that_works_is_taken(ada, campus):
    for words in ("add qos bulk UsageFactor=0.1 MinTRES=cpu=48",
                  "add qos booked UsageFactor=0.2 Flags=RequiresReservation",
                  "add qos narrow UsageFactor=0.5 MaxTRESPerNode=cpu=1",
                  "modify qos normal set MaxTRESPU=mem=16G",
                  f"modify user {USER} set QOS+=bulk,booked,narrow"):
        campus.sacctmgr(words)
    campus.run("scontrol", "create", "PartitionName=an-express", "Nodes=t1", "PriorityTier=10")
    campus.run("scontrol", "update", "PartitionName=an-express",
               "TRESBillingWeights=CPU=10,GRES/gpu=100")
    campus.run("scontrol", "update", "PartitionName=cpu", "AllowAccounts=lab-gpu")
    agent = campus.join()
    assert "--account=lab-gpu" in agent.command("autostart", "job", "--print").stdout
    agent.add_to_profile("account: labb\nadjust: {mine: {partition: v100, gpu: v100}}")
    assert "your accounts are" in agent.command("check", status=1).stderr
    agent.edit_profile("labb", "lab-gpu")
    agent.start()

    assert runs_at(ada, "--gpu", "t4") == "condo narrow lab-gpu"
    assert runs_at(ada, "--offer", "mine", "--cpus", 2) == "v100 normal lab-gpu"
    assert campus.choices("--mem", "32G", "--cpus", 48)["cpu"]["shape"]["terms"]["qos"] == "bulk"
    campus.sacctmgr(f"modify user {USER} set QOS=normal,high")
    agent.command("check")
    # `check` sends a survey too, and until the agent reloads, its own undo that one.
    agent.edit_profile("{mine:", "{reloaded:")
    until(lambda: "reloaded" in campus.choices("--gpus", 1))
    assert campus.choices("--mem", "32G")["cpu"]["shape"]["terms"]["qos"] == "high"
    assert "QoS high, which costs 4 times" in ada.berth("submit", "--mem", "32G", "--hold", "--",
                                                        "true").stderr


def test_a_slurmdbd_that_is_down_does_not_cost_an_agent_its_accounts(lab, accounted_yen):
    agent = lab.joined_agent(accounted_yen)
    before = agent.offers()
    agent.shim("sacctmgr", "echo 'sacctmgr: error: Connection refused' >&2; exit 1")
    assert agent.offers() == before and before["gpu-a40"]["max_gpus"] == 4
    assert "Connection refused" in agent.command("check").stderr


def test_a_profile_that_lists_its_offers_keeps_them_and_gets_the_sites_rules(lab, ada, campus):
    """These are as release 0.1.0 wrote them."""
    agent = campus.join()
    agent.add_to_profile("offers:\n" + "".join(
        f"  {name}:\n    partition: {name}\n    gpu: {gpu}\n    gres: {gpu}\n    max_time: 2d\n"
        "    default_account: lab\n    accounts: [lab-gpu]\n"
        "    qos: {normal: 1d, gpu: 1d, high: unlimited, long: 2d}\n"
        for name, gpu in (("a100", "a100"), ("scavenge", "h100"), ("whole", "p100"))))
    (agent.dir / "discovered.json").unlink()
    campus.run("scontrol", "update", "PartitionName=condo", "ReqResv=YES")
    campus.run("scontrol", "create", "reservation=ours", "starttime=now", "duration=60",
               f"users={USER}", "nodes=t1")
    agent.add_to_profile("  ours: {partition: condo, gpu: t4, options: [--reservation=ours]}")
    agent.start()
    lab.admin.berth("credits", "grant", "campus", "1M", "--unit", "billing")
    until(lambda: campus.choices("--gpus", 1, "--time", "1h")["whole"]["price"] == 64)
    assert list(campus.choices("--gpus", 1)) == ["scavenge", "a100", "whole", "ours"]
    assert runs_at(ada, "--gpu", "t4") == "condo normal lab"
    assert campus.choices("--gpus", 1, "--time", "30h")["scavenge"]["price"] == 11 * 4 * 30
    assert runs_at(ada, "--gpu", "a100") == "a100 gpu lab"


def test_a_signed_job_gets_the_account_that_its_partition_needs(ada, campus):
    campus.run("scontrol", "update", "PartitionName=v100", "AllowAccounts=lab")
    campus.join("--signer", ada.json("key")["key"]).start()
    write(ada.project / "moved.sh", f"#!/bin/sh\n#SBATCH -A elsewhere --gpus v100:1\n{WHERE}\n")
    assert ada.berth("run", "moved.sh").stdout == "v100 normal lab\n"
    assert runs_at(ada, "--gpu", "k80") == "second normal lab-gpu"


def test_slurm_clusters_chooses_the_cluster(lab, ada):
    """The login node's own cluster is yen, and its slurmdbd serves marcc too."""
    port = FIRST_PORT + 100
    shared = "".join(f"AccountingStorage{line}\n" for line in (
        "Type=accounting_storage/slurmdbd", "Host=127.0.0.1", f"Port={port + 11}", "TRES=gres/gpu"))
    with slurm_lab(port, "--accounting", "yen") as clusters:
        yen = clusters["yen"]
        yen.run("sacctmgr", "-i", "add", "cluster", "marcc")
        marcc = yen.add_cluster("marcc", port,
                                f"{shared}AccountingStoragePass={yen.dir}/munge/sock")
        until(lambda: "gpuk80" in yen.run("sinfo", "-M", "marcc", status=None))

        several, invite = lab.unjoined_agent("both", env=dict(yen.env, SLURM_CLUSTERS="yen,marcc"))
        assert "an agent serves one cluster" in several.command("join", invite, status=1).stderr
        agent = lab.joined_agent(yen, env={"SLURM_CLUSTERS": "marcc"}, imports=True)
        del agent.env["SLURM_CLUSTERS"]  # as when cron starts it
        agent.shim("squeue", '[[ $* == *--user* ]] || exec "$real" "$@"')  # only sacct knows
        agent.start()
        direct = marcc.run("sbatch", "--parsable", "-o", "/dev/null", "--wrap", "true")
        done = ada.berth("run", "--gpu", "p100", "--", "printenv", "SLURM_CLUSTER_NAME")
        assert done.stdout == "marcc\n"
        until(lambda: direct in [job["scheduler_id"]
                                 for job in ada.json("history", "--origin", "direct")])
        agent.stop()


def test_gpu_nodes_without_gres_are_taken_whole(lab, ada):
    nodes = (f"NodeName=bare CPUs=4 RealMemory=16000 Features=a100 NodeAddr=127.0.0.1"
             f" NodeHostname=localhost Port={FIRST_PORT + 129}\nPartitionName=gpu-bare Nodes=bare")
    with slurm_lab(FIRST_PORT + 100, "marcc", settings=nodes) as clusters:
        agent = lab.agent(clusters["marcc"])
        write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH --gres=gpu:a100:1 --cpus-per-gpu=2\n"
                                      "echo $SLURMD_NODENAME $SLURM_CPUS_ON_NODE\n")
        assert ada.berth("run", "job.sh").stdout == "bare 4\n"

        agent.add_to_profile("adjust: {gpu-bare: {gpus_per_node: 2}}")
        until(lambda: ada.cluster("marcc")["gpus_total"] == 12)
        tasks = ada.json("submit", "--gpu", "a100", "--gpus", 2, "--array", "1-2", "--pack", 2,
                         "--", "printenv", "CUDA_VISIBLE_DEVICES")["ids"]
        assert [ada.finish(task) and ada.log(task) for task in tasks] == ["0\n", "1\n"]
        agent.stop()


PLUGIN = """
function slurm_job_submit(job, partitions, uid)
    local name = job.name or ""
    if name:find("broke") then
        slurm.log_user("Your project is out of hours.\\nIn connection with that, see\\n" ..
                       "the guide,\\nthe portal,\\nor the help desk.")
        return slurm.ERROR
    end
    job.name = name:find("nameless") and "job" or "lab_" .. name
    job.time_limit = math.min(job.time_limit, 2)
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""


@pytest.fixture
def campus_with_plugin(lab):
    with campus_of(lab, settings="JobSubmitPlugins=lua",
                   files={"campus/job_submit.lua": PLUGIN}) as site:
        yield site


def test_a_job_is_followed_as_the_sites_plugin_has_changed_it(ada, campus_with_plugin):
    campus = campus_with_plugin
    campus.join().start()
    failed = ada.finish(ada.shell("true", "--name", "broke", "--offer", "cpu"))
    assert failed["state"] == "failed" and len(failed["attempts"]) == 1
    assert "out of hours" in failed["reason"] and "help desk" in failed["reason"]

    bystander = campus.sbatch("-J", "nameless", "--hold")
    campus.run("scontrol", "update", "PartitionName=cpu", "State=DOWN")
    jobs = [ada.shell("sleep 3000", "--name", name, "--offer", "cpu", "--time", "1h")
            for name in ("prefixed", "nameless")]
    for job in jobs:
        until(lambda: "PartitionDown" in (ada.show(job)["reason"] or ""))
        assert ada.show(job)["time_limit_s"] == 120
    ada.berth("cancel", *jobs)
    until(lambda: campus.slurm.queue() == [bystander], "Berth's jobs, and no other, to go")
    assert [len(ada.show(job)["attempts"]) for job in jobs] == [1, 1]

    warned = "trap 'echo warned; exit 0' USR1; sleep 3000 & wait"
    assert ada.berth("run", "--time", "1h", "--signal", "USR1@117", "--gpus", 1, "--", "sh", "-c",
                     warned).stdout == "warned\n"
    assert ada.json("history", "--origin", "direct", "--state", "succeeded") == []


def test_a_refusal_for_now_only_delays_a_job(ada, campus):
    campus.sacctmgr("modify account lab set GrpSubmitJobs=1")
    until(lambda: "GrpSubmitJobs=1(" in campus.run("scontrol", "show", "assoc_mgr"))
    campus.join("--no-import").start()
    blocker = campus.sbatch("--hold")
    limited = ada.shell("true", "--offer", "cpu")
    until(lambda: "AssocGrpSubmitJobsLimit" in ada.show(limited)["reason"])
    campus.run("scontrol", "update", "PartitionName=second", "State=DRAIN")
    drained = ada.shell("true", "--gpu", "k80")
    until(lambda: "inactive or drain" in ada.show(drained)["reason"])

    campus.run("scancel", blocker)
    campus.run("scontrol", "update", "PartitionName=second", "State=UP")
    assert [ada.finish(job)["state"] for job in (limited, drained)] == ["succeeded"] * 2
