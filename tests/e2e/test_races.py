"""A job queues on several full clusters, and runs once, on the first that starts it."""
import os
import signal
import subprocess

from lab import until
from ledger import await_records

# 100 races in all. With BERTH_TEST_RACERS=1 each has a round of its own.
RACERS = int(os.environ.get("BERTH_TEST_RACERS", 10))


def full(lab, *clusters):
    """Fills the clusters, and returns their agents and the jobs that fill each."""
    blockers = [cluster.fill() for cluster in clusters]
    return [lab.agent(cluster) for cluster in clusters], blockers


def places(member, job):
    return sorted(each["cluster"] for each in member.show(job)["attempts"]
                  if each["state"] == "queued")


def racer(lab, *options):
    return lab.ada.shell(f"echo $BERTH_JOB_ID $BERTH_CLUSTER >> {lab.dir}/runs", "--gpus", 1,
                         "--time", "10m", *options)


def runs(lab):
    return (lab.dir / "runs").read_text().splitlines()


def test_a_job_runs_on_whichever_full_cluster_is_freed_and_leaves_the_other(lab, ada, yen, jeanzay):
    full(lab, yen, jeanzay)
    for name in "yen", "jeanzay":
        lab.admin.berth("credits", "grant", name, 100)
    was_rival = []
    for freed, other in (yen, jeanzay), (jeanzay, yen):
        job = racer(lab, "--gpu-mem", "32G")  # one offer on each, so one rival in all
        until(lambda: places(ada, job) == ["jeanzay", "yen"], "both places")
        freed.run("scancel", "--name=wrap")
        done = ada.finish(job)
        assert (done["state"], done["cluster"]) == ("succeeded", freed.name)
        until(lambda: not other.queue("-t", "PD"), "the other place to be given up")
        [winner] = [each for each in done["attempts"] if each["state"] == "succeeded"]
        assert (winner["gate_s"] > 0) == winner["rival"] == \
            ("as an extra queue entry" in ada.berth("show", job).stdout)
        await_records(lab)  # Slurm's time includes the wait at the gate
        ran = freed.run("squeue", "-h", "-t", "all", "-j", done["scheduler_id"], "-o", "%M")
        minutes, seconds = map(int, ran.split(":"))
        assert ada.show(job)["cost"] == round((60 * minutes + seconds) / 3600, 6)
        was_rival.append(winner["rival"])
        freed.fill()
        until(lambda: not any(offer["gpus_free"] or offer["queued"]  # these choose the holder
                              for offer in ada.cluster(freed.name)["offers"]))
    assert runs(lab) == ["1 yen", "2 jeanzay"] and True in was_rival
    until(lambda: all(each["held"] == 0 for each in ada.json("credits")), "the holds to end")


def test_a_hundred_races_that_both_clusters_start_at_once_run_each_job_once(lab, ada, yen, jeanzay):
    full(lab, yen, jeanzay)
    for _ in range(100 // RACERS):
        jobs = [racer(lab) for _ in range(RACERS)]
        until(lambda: all(len(each.queue("-t", "PD")) >= RACERS for each in (yen, jeanzay)),
              "a place for each job on both")
        for process in [subprocess.Popen(["scancel", "--name=wrap"], env=os.environ | cluster.env)
                        for cluster in (yen, jeanzay)]:
            assert process.wait() == 0
        ada.berth("wait", *jobs)
        until(lambda: not yen.queue() + jeanzay.queue(), "the losers to leave")
        yen.fill()
        jeanzay.fill()
    assert sorted(int(line.split()[0]) for line in runs(lab)) == list(range(1, 101))
    contested = lab.server.sql("SELECT count(*) FROM attempts WHERE rival AND arrived").stdout
    print("rivals that came to the gate:", contested)
    assert int(contested) > 0


def test_a_new_agent_joins_the_race_and_why_tells_of_each_cluster(lab, ada, yen, jeanzay, marcc):
    full(lab, yen, jeanzay)
    job = racer(lab, "--gpu", "a40,v100,k80")
    picky = racer(lab, "--gpu", "v100")
    until(lambda: all(each["scheduler_reason"] for each in ada.json("why", job)["clusters"]))
    said = ada.berth("why", job).stdout
    assert "queued on" in said and "yen/gpu-a40: " in said and "the scheduler says" in said
    lab.agent(marcc)
    assert ada.finish(job)["cluster"] == "marcc"
    said = ada.berth("why", picky).stdout
    assert "not v100" in said and "With --gpu any, it could start now on marcc" in said
    assert ada.berth("why", job).stdout == f"Job {job} succeeded on marcc.\n"


def test_a_site_that_forbids_racing_shares_no_job_with_another_queue(lab, ada, yen, jeanzay):
    yen.fill()
    jeanzay.fill()
    strict = lab.joined_agent(yen)
    strict.edit_profile("# race: no", "race: no")
    strict.command("check")
    strict.start()
    lab.agent(jeanzay)
    job = racer(lab)
    until(lambda: ada.show(job)["state"] == "queued" and ada.show(job)["reason"])
    [first] = places(ada, job)
    assert "does not allow racing" in ada.berth("why", job).stdout
    other = yen if first == "jeanzay" else jeanzay
    other.run("scancel", "--name=wrap")
    moved = ada.finish(job)
    assert moved["cluster"] == other.name
    overlaps = ("SELECT count(*) FROM attempts a JOIN attempts b ON a.agent_id < b.agent_id"
                " AND (a.created_at, a.ended_at) OVERLAPS (b.created_at, b.ended_at)")
    assert lab.server.sql(overlaps).stdout == "0\n"


def test_a_holder_starts_without_its_agent_and_its_rival_leaves(lab, ada, yen, jeanzay):
    agents, _ = full(lab, yen, jeanzay)
    job = racer(lab)
    until(lambda: len(places(ada, job)) == 2)
    holder, rival = (yen, jeanzay) if ada.show(job)["cluster"] == "yen" else (jeanzay, yen)
    [agent] = [each for each in agents if each.cluster == holder.name]
    agent.go_offline(signal.SIGKILL)
    until(lambda: not rival.queue("-t", "PD"), "the rival to be withdrawn")
    for cluster in rival, holder:
        cluster.run("scancel", "--name=wrap")
    until((lab.dir / "runs").exists)
    agent.start()
    assert ada.finish(job)["state"] == "succeeded" and runs(lab) == [f"1 {holder.name}"]


def test_a_sweep_goes_to_the_cluster_that_is_freed_whatever_it_has_queued_elsewhere(
        lab, ada, yen, jeanzay):
    full(lab, yen, jeanzay)
    ada.berth("submit", "--gpus", 1, "--array", "1-20", "--", "sh", "-c",
              f"echo $BERTH_TASK_ID $BERTH_CLUSTER >> {lab.dir}/runs")
    until(lambda: len(yen.queue("-t", "PD")) == len(jeanzay.queue("-t", "PD")) == 20)
    assert ada.show("g1")["tasks"]["waiting"] == 20
    assert "20 queue entries" in ada.berth("why", "g1").stdout
    jeanzay.run("scancel", "--name=wrap")
    ada.berth("wait", "g1")
    assert sorted(runs(lab)) == sorted(f"{index} jeanzay" for index in range(1, 21))
    until(lambda: not yen.queue("-t", "PD"), "the unused places to be given up")
