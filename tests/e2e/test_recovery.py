"""After a restore no job runs a second time, and what the clusters did meanwhile comes back."""
import collections
import json
import shutil

from lab import run, until, write
from puppet import Puppet
from stored import server_command, socket_url, use_folder


class Disaster:
    """Jobs leave their own evidence of each start, and can wait for a file."""

    def __init__(self, lab):
        self.lab, self.backup, self.restores = lab, lab.dir / "lab.tar.zst", 0
        self.marks, self.host = write(lab.dir / "marks", ""), None

    def script(self, name, wait=None, then="true"):
        pause = f"until [ -e {self.lab.dir}/{wait} ]; do sleep 0.1; done; " if wait else ""
        return f"echo {name} >>{self.marks}; echo {name}; {pause}{then}"

    def job(self, name, *options, by=None, **more):
        member = by or self.lab.ada
        return member.shell(self.script(name, **more), "--time", "5m", *options)

    def group(self, name, *options, **more):
        made = self.lab.ada.json("submit", "--time", "5m", *options, "--", "sh", "-c",
                                 self.script(name + "$SLURM_ARRAY_TASK_ID", **more))
        return made["group"], made["ids"]

    def let(self, name):
        write(self.lab.dir / name, "")

    def starts(self):
        return collections.Counter(self.marks.read_text().split())

    def back_up(self):
        server_command(self.lab, "backup", self.backup, "--dir", self.lab.server.dir)

    def restore(self):
        """Into a new database of the first PostgreSQL, which saves an initdb."""
        server = self.lab.server
        if not self.host:
            self.host = self.lab.new_server()  # never started: the lab stops its PostgreSQL
        server.kill()
        self.restores += 1
        name = f"restored{self.restores}"
        self.host.sql(f"CREATE DATABASE {name}")
        database = ["--database", socket_url(self.host, name)]
        server_command(self.lab, "restore", self.backup, "--dir", self.lab.dir / name, *database)
        use_folder(server, self.lab.dir / name, *database).start()

    def agents(self):
        return {each["cluster"]: each for each in self.lab.ada.json("recovery")["agents"]}

    def hears(self, **states):
        until(lambda: {name: each["state"] for name, each in self.agents().items()} == states,
              f"the agents to be {states}")


def is_blocked(member, job, cluster):
    seen = member.show(job)
    return seen["state"] == "waiting" and \
        f"blocked since a restore, until the agent on {cluster} has" in (seen["reason"] or "")


def meter(lab, *clusters):
    for cluster in clusters:
        lab.admin.berth("credits", "grant", cluster, 100000, "--unit", "core-hours")
        lab.admin.berth("credits", "rate", cluster, "--cpu-hour", 3600, "--gpu-hour", 3600)


def listed(member):
    return {job["id"]: job for job in member.json("history")}


def runs_of(member, job):
    """A pack's cost is shared out by moments that two reports can give a little differently."""
    seen = member.show(job)
    return [(each["state"], each["rival"], each["cost"] > 0 if seen["group"] else each["cost"])
            for each in seen["attempts"] if each["runs"]]


def test_what_the_old_server_went_on_to_do_comes_back(lab, ada, desk):
    disaster = Disaster(lab)
    meter(lab, "desk")
    first = disaster.job("first", wait="go", then="echo late")
    ada.reaches(first, "running")
    after = ["--after", first]
    waiting = disaster.job("waiting", *after, then="echo kept >result")
    flaky = disaster.job("flaky", "--retry", 2, *after,
                         then=f"[ $(grep -c flaky {disaster.marks}) = 2 ]")
    group, tasks = disaster.group("task", "--array", "1-3", "--pack", 2, *after)
    stopped = disaster.job("stopped", *after, wait="never")
    last = disaster.job("last", "--after", stopped)
    disaster.back_up()

    disaster.let("go")
    new = disaster.job("new", "--name", "newcomer", "--project", "nlp", "--private", then="exit 3")
    new_group, new_tasks = disaster.group("fresh", "--array", "1-2", "--pack", 2)
    ada.speaks(stopped)
    ada.berth("cancel", stopped)
    ada.berth("wait", first, waiting, flaky, group, stopped, last, new, new_group, status=None)
    running = disaster.job("running", wait="end", then="echo still")
    ada.speaks(running)
    before = listed(ada)
    charged = {job: runs_of(ada, job) for job in before}
    logs = {job: ada.log(job) for job in before}
    desk.kill()

    disaster.restore()
    until(lambda: all(is_blocked(ada, job, "desk") for job in (waiting, flaky, *tasks, last)))
    assert "until the agent on desk" in ada.json("why", waiting)["summary"]
    assert ada.json("recovery")["held"] == 7 and ada.show(first)["state"] == "running"
    assert "it has not called yet" in ada.berth("recovery").stderr
    later = disaster.job("later")
    assert later > running and "held" not in (ada.show(later)["reason"] or "")

    def is_as_before():
        now = listed(ada)
        return all(job in now and now[job]["state"] == before[job]["state"] for job in before)

    def check():
        until(is_as_before, "the jobs to be as they were")
        now = listed(ada)
        for key in "name user project private group exit_code cluster".split():
            assert {job: now[job][key] for job in before} == \
                {job: before[job][key] for job in before}, key
        until(lambda: {job: ada.log(job) for job in before} == logs, "the logs")
        assert {job: runs_of(ada, job) for job in before} == charged

    desk.start()
    disaster.hears(desk="answered")
    check()
    ada.finish(later)
    until(lambda: 0 < ada.balance("desk")["spent"]
          == round(sum(job["cost"] or 0 for job in listed(ada).values()), 6), "the charges")
    assert ada.json("get", waiting, "back")["written"] == ["result"]
    assert [state for state, *_ in charged[flaky]] == ["failed", "succeeded"]
    assert "newcomer" in ada.berth("show", new).stdout and ada.berth("show", new_group).stdout
    assert "does not have its script" in ada.refused("rerun", new)

    # The same backup once more, under an agent that runs on and remembers what it has sent.
    disaster.restore()
    disaster.hears(desk="answered")
    check()
    assert ada.finish(later)["state"] == "succeeded" and disaster.job("third") > later
    disaster.let("end")
    assert (ada.finish(running)["state"], ada.log(running)) == ("succeeded", "running\nstill\n")
    until(lambda: ada.balance("desk")["held"] == 0)
    assert disaster.starts() == dict.fromkeys(
        "first waiting task1 task2 task3 stopped new fresh1 fresh2 running later third".split(),
        1) | {"flaky": 2}


def test_a_permit_that_moved_after_the_backup_is_found_on_the_other_cluster(lab, ada, yen, marcc):
    disaster = Disaster(lab)
    yen.fill()
    fillers = marcc.fill()
    agents = lab.agent(yen), lab.agent(marcc)
    meter(lab, "yen", "marcc")
    stays = disaster.job("stays", "--gpus", 1, "--cluster", "yen")
    agents[1].go_offline()
    raced = disaster.job("raced", "--gpus", 1, then="sleep 1")
    agents[1].start()
    until(lambda: marcc.queue("-t", "PD"), "its rival")
    agents[1].go_offline()
    moves = disaster.job("moves", "--gpus", 1, wait="end")
    slow = disaster.job("slow", "--gpus", 1, "--cluster", "yen", "--after", moves)
    ada.reaches(moves, "queued"), ada.reaches(stays, "queued")
    disaster.back_up()

    marcc.run("scancel", *fillers)
    agents[1].start()
    assert ada.reaches(moves, "running")["cluster"] == "marcc"
    assert ada.finish(raced)["cluster"] == "marcc"
    disaster.group("idle", "--array", "1", "--gpus", 1, "--cluster", "yen")  # a place with no task
    unknown = disaster.job("unknown", "--gpus", 1, "--cluster", "yen")
    ada.reaches(unknown, "queued")
    until(lambda: len(yen.queue("-t", "PD")) == 3)
    agents[1].kill()

    disaster.restore()
    disaster.hears(yen="answered", marcc="awaited")
    until(lambda: is_blocked(ada, moves, "marcc"))  # closing its gate on yen frees no permit
    until(lambda: len(yen.queue("-t", "PD")) == 2, "the useless attempt to go")
    yen.run("scancel", *yen.queue("-t", "R"))
    assert [ada.finish(job)["state"] for job in (stays, unknown)] == ["succeeded"] * 2
    assert is_blocked(ada, moves, "marcc") and "comes after" in ada.show(slow)["reason"]

    agents[1].start()
    ada.reaches(moves, "running")
    disaster.let("end")
    seen = ada.finish(moves)
    assert (seen["state"], seen["cluster"], ada.log(moves)) == ("succeeded", "marcc", "moves\n")
    assert ada.finish(slow)["state"] == "succeeded"
    won = ada.finish(raced)
    assert (won["state"], won["cluster"], ada.log(raced)) == ("succeeded", "marcc", "raced\n")
    assert ada.balance("marcc")["spent"] >= round(seen["cost"] + won["cost"], 6) > won["cost"] > 0
    until(lambda: ada.balance("marcc")["held"] == ada.balance("yen")["held"] == 0)
    assert disaster.starts() == dict.fromkeys(["stays", "raced", "moves", "slow", "unknown"], 1)


def test_an_agent_that_cannot_answer_blocks_jobs_until_an_admin_decides(lab, ada, desk):
    disaster, bob = Disaster(lab), lab.member("bob")
    old, wiped = Puppet(lab, "old", bob), lab.agent("wiped", owner=bob)
    old.survey(0, None)
    lab.server.sql("UPDATE agents SET seen_at = now() - interval '1 h' WHERE cluster = 'old'")
    desk.go_offline()
    wiped.go_offline()
    roams = disaster.job("roams")
    risked = disaster.job("risked", "--cluster", "wiped", by=bob)
    dropped = disaster.job("dropped", "--cluster", "old", "--gpus", 1, by=bob)
    disaster.back_up()

    # An agent that the backup does not know runs the job. The one that it knows hears of it.
    newcomer = lab.agent("newcomer")
    assert ada.finish(roams)["cluster"] == "newcomer"
    desk.start()
    until(lambda: "newcomer" in (desk.dir / "journal/head.json").read_text())
    newcomer.stop()
    shutil.rmtree(wiped.dir / "journal", ignore_errors=True)

    # Its journal grows long, with jobs that left its queue unrun, and a line that a crash cut off.
    day = next(each for each in (newcomer.dir / "journal").glob("2*")
               if '"entry"' in each.read_text())  # there are two around midnight
    entry, unrun = json.loads(day.read_text().split("\n")[1])["entry"], range(100, 210)
    lines = ['{"entry": {"ord']
    for job in unrun:
        order = dict(entry["order"], attempt_id=f"{job:016x}", job_id=job, seats=[{"job_id": job}])
        report = {"attempt_id": order["attempt_id"], "stage": "ended", "outcome": "withdrawn"}
        lines += [json.dumps({"entry": dict(entry, order=order)}), json.dumps({"report": report})]
    day.write_text("\n".join(lines) + day.read_text())

    disaster.restore()
    wiped.start()
    assert old.orders() == []
    disaster.hears(desk="answered", newcomer="awaited", old="awaited", wiped="unable")
    until(lambda: is_blocked(ada, roams, "newcomer") and is_blocked(bob, risked, "wiped")
          and is_blocked(bob, dropped, "old"))
    said, agents = ada.berth("recovery").stderr, disaster.agents()
    assert all(words in said for words in ("does not go back", "join again"))

    assert "only an admin" in bob.refused("recovery", "release", agents["wiped"]["id"])
    assert "no restore waits" in lab.admin.refused("recovery", "release", agents["desk"]["id"])
    lab.admin.berth("recovery", "release", agents["wiped"]["id"])
    lab.admin.berth("recovery", "give-up", agents["old"]["id"])
    assert bob.finish(risked)["state"] == "succeeded"
    seen = bob.finish(dropped)
    assert seen["state"] == "lost" and "may have run on old" in seen["reason"]

    # No agent can claim the job of a member whom it does not serve.
    epoch = old.post("poll", sender=old.sender, epoch=0)["epoch_info"]["epoch"]
    old.post("replay", epoch=epoch, entries=[entry, {"order": {"job_id": 7}}])
    assert disaster.agents()["old"]["strays"] == [f"{roams}-{entry['order']['attempt_id']}", "7-"]
    assert is_blocked(ada, roams, "newcomer")

    (newcomer.dir / "identity.json").unlink()
    newcomer.command("join", ada.berth("agent", "add", "newcomer").stdout)
    newcomer.start()
    seen = ada.finish(roams)
    assert (seen["state"], seen["cluster"], ada.log(roams)) == ("succeeded", "newcomer", "roams\n")
    assert "submit it again" in ada.finish(unrun[-1])["reason"]
    assert {job["id"] for job in ada.json("history", "--tag", "recovered", "--state", "lost",
                                          "--limit", 200)} == set(unrun)
    assert disaster.starts() == {"roams": 1, "risked": 1}


def test_a_permit_that_cannot_be_written_down_is_not_used(lab, ada, desk):
    disaster = Disaster(lab)
    desk.stop()
    shutil.rmtree(desk.dir / "journal", ignore_errors=True)  # it may not have made one yet
    write(desk.dir / "journal", "in the way")
    desk.start()
    job = disaster.job("job")
    folder = until(lambda: next(desk.work.glob("jobs/*/arrived"), None)).parent
    assert not (folder / "permit").exists() and "journal" in desk.log.read_text()
    desk.stop()
    (desk.dir / "journal").unlink()
    desk.start()
    assert ada.finish(job)["state"] == "succeeded" and disaster.starts() == {"job": 1}


def test_a_folder_that_is_put_back_from_a_disk_snapshot_recovers_as_after_a_restore(lab, ada, desk):
    disaster, server, copy = Disaster(lab), lab.server, lab.dir / "snapshot"
    bench = lab.agent("bench")
    for agent in desk, bench:
        agent.go_offline()
    waiting = disaster.job("waiting")
    server.stop()
    run(["cp", "-a", server.dir, copy])
    server.start()

    # The first agent to call afterwards never had the job, and could now be given it.
    desk.start()
    later = disaster.job("later", "--cluster", "desk")
    ada.berth("wait", waiting, later)
    bench.start()
    for agent in desk, bench:
        agent.stop()
    for _ in range(2):  # the same snapshot again
        server.stop()
        shutil.rmtree(server.dir)
        run(["cp", "-a", copy, server.dir])
        server.start()
        bench.start()
        disaster.hears(bench="answered", desk="awaited")
        until(lambda: is_blocked(ada, waiting, "desk"))
        desk.start()
        for job, name in (waiting, "waiting"), (later, "later"):
            assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", f"{name}\n")
        assert ada.finish(ada.shell("true"))["id"] > 1000000
        for agent in desk, bench:
            agent.stop()
    assert disaster.starts() == {"waiting": 1, "later": 1}
    assert "gone back in time" in server.log.read_text()
    assert [deed["action"] for deed in lab.admin.json("audit")].count("restore") == 1


def test_no_agent_can_start_an_epoch_by_making_up_a_stamp(lab, ada):
    puppet = Puppet(lab, "site")
    epoch, polls, code = puppet.post("poll", sender=puppet.sender)["stamp"].split(".")
    for stamp in f"{epoch}.{polls}9.{code}", f"9.{polls}.{code}", "0.99.", "":
        assert puppet.post("poll", sender=puppet.sender, stamp=stamp)["epoch_info"]["epoch"] == 0
    lab.server.sql("UPDATE agents SET polls = 0")
    stamp = f"{epoch}.{polls}.{code}"
    assert puppet.post("poll", sender=puppet.sender, stamp=stamp)["epoch_info"]["epoch"] > 0


def test_a_job_that_started_after_the_backup_still_takes_its_files(lab, ada, desk):
    disaster = Disaster(lab)
    write(ada.project / "vocab", "old\n")
    first = disaster.job("first", wait="a", then="echo new > vocab")
    second = disaster.job("second", "--after", first, "--retry", 1, wait="b",
                          then=f"cat vocab; ! mkdir {lab.dir}/failed-once 2>&-")
    disaster.back_up()
    disaster.let("a")
    ada.speaks(second)
    disaster.restore()
    disaster.hears(desk="answered")
    disaster.let("b")
    assert ada.finish(second)["state"] == "succeeded" and ada.log(second).count("new\n") == 2
