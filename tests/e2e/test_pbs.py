"""Large and customised sites, with scripts in place of the scheduler's commands."""
import getpass
import re
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

from lab import until, write
from stand_ins import (MODELS, QUEUES, large_pbs_pro, large_site, large_slurm, list_offers,
                       pbs_pro, recorded)


@pytest.fixture
def site(lab):
    return pbs_pro(lab.dir / "site")


def submitted_script(site):
    return Path(until(lambda: site.calls("qsub"), "a call of qsub")[0].split()[-1]).read_text()


def test_a_job_gets_the_gpus_of_all_the_vnodes_of_a_host(lab, ada, site):
    lab.agent(site)
    assert ada.cluster("site")["gpus_free"] == 4
    ada.shell("true", "--gpus", 4)
    assert re.search(r"^#PBS -l select=1:\S*ngpus=4:gpu_model=v100$", submitted_script(site), re.M)


def test_a_hooks_refusal_is_final_whatever_its_words(lab, ada, site):
    site.does("qsub", "*", "echo 'qsub: jobs may not open a connection' >&2; exit 32")
    lab.agent(site)
    ended = ada.finish(ada.shell("true", "--gpus", 1))
    assert ended["state"] == "failed" and "may not open a connection" in ended["reason"]
    assert len(site.calls("qsub")) == 1


def test_a_job_waits_while_the_queue_takes_no_more(lab, ada, site):
    site.does("qsub", "*", """echo "qsub: would exceed complex's per-user limit" >&2; exit 38""")
    lab.agent(site)
    job = ada.shell("true", "--gpus", 1)
    refused = until(lambda: [each for each in ada.show(job)["attempts"] if each["ended_at"]])[0]
    assert refused["cause"] == "for_now" and "per-user limit" in refused["reason"]
    assert not ada.show(job)["ended_at"]


def test_a_job_that_a_hook_renames_is_queued_once_and_can_be_cancelled(lab, ada, site):
    queue = site.dir / "queue"
    queue.touch()
    site.does("qsub", "*", f"""
        printf 'Job Id: 7.n060\\n    Job_Name = physics.%s\\n    Job_Owner = %s@n060\\n' \\
            "$(sed -n 's/^#PBS -N //p' "$2")" {getpass.getuser()} >{queue}
        echo '    job_state = Q' >>{queue}
        echo 'qsub: cannot connect to server n060 (errno=110)' >&2; exit 110""")
    site.does("qselect", "-u*", f"sed -n 's/^Job Id: //p' {queue}")
    site.does("qstat", "-f", f"cat {queue}")
    site.does("qdel", "7.n060", f": >{queue}")
    lab.agent(site)
    job = ada.shell("true", "--gpus", 1)
    until(lambda: ada.show(job)["scheduler_id"] == "7.n060")
    ada.berth("cancel", job)
    until(lambda: not queue.read_text(), "the job to be deleted")
    assert ada.finish(job)["state"] == "cancelled"
    assert len(site.calls("qsub")) == 1


def test_a_job_is_charged_for_the_host_that_a_hook_gave_it_and_the_time_on_record(lab, ada, site):
    """The record is that of a real job with place=exclhost, which ran for three seconds."""
    record, history = recorded("vnodes", "qstat -x").split("Job Id: ")[-1], site.dir / "history"
    record = re.sub(r"(time = )\w{3} \w{3} .*", r"\1NOW", "Job Id: " + record)
    template = write(site.dir / "record", record.replace("Job_Name = short.sh", "Job_Name = NAME"))
    history.touch()
    site.does("qsub", "*", f"""
        echo n060 >{site.dir}/hosts
        (PBS_JOBID=2.n060 PBS_NODEFILE={site.dir}/hosts bash "$2"
         sed "s/= NAME/= $(sed -n 's/^#PBS -N //p' "$2")/; s/NOW/$(date -u '+%a %b %e %T %Y')/" \\
            {template} >{site.dir}/ended && mv {site.dir}/ended {history}) >/dev/null 2>&1 &
        echo 2.n060""")
    site.does("qselect", "-H*", f"sed -n 's/^Job Id: //p' {history}")
    site.does("qstat", "*-x*", f"cat {history}")
    lab.agent(site)
    job = ada.shell("true", "--gpus", 1)
    assert ada.finish(job)["state"] == "succeeded"
    until(lambda: ada.show(job)["gpu_hours"] == pytest.approx(4 * 3 / 3600, abs=1e-6), "its charge")


def surveyed_offers(lab, site):
    agent = lab.joined_agent(site, poll="30s")
    list_offers(agent, len(QUEUES) * len(MODELS))
    agent.start()
    return {each["name"]: each for each in lab.ada.cluster("site")["offers"]}


@pytest.mark.parametrize("stand_ins", [large_pbs_pro, large_slurm], ids=["pbspro", "slurm"])
def test_a_large_site_is_counted_exactly(lab, stand_ins):
    nodes, jobs = large_site()
    offers = surveyed_offers(lab, stand_ins(lab.dir / "site", nodes, jobs))
    waiting = Counter((job.queue, job.model) for job in jobs if not job.is_held)
    assert len(offers) == 168
    for queue, model in product(QUEUES, MODELS):
        assert offers[f"{queue}-{model}"]["gpus_free"] == sum(
            4 - node.gpus_used for node in nodes
            if node.model == model and queue in ("all", node.pool))
    for queue, model in product(QUEUES, MODELS):
        assert offers[f"{queue}-{model}"]["queued"] == sum(
            count for (other, wanted), count in waiting.items()
            if wanted in (None, model) and (queue == other or "all" in (queue, other)))
