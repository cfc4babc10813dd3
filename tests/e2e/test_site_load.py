"""An agent leaves its file system alone while nothing happens, and still misses nothing."""
import re
import shutil
import subprocess

from lab import until, write
from puppet import Puppet

NEVER = "1h"  # a survey interval with which no listing, and no attempt's turn, comes to help


def waits_for(path):
    return f"until [ -e {path} ]; do sleep 0.1; done"


def test_a_waiting_agent_looks_only_for_news_and_sees_a_jobs_end_by_it(lab, ada):
    agent, trace = lab.agent(poll=NEVER), lab.dir / "trace"
    job = ada.shell(waits_for(lab.dir / "end"))
    ada.reaches(job, "running")

    def folders_used():
        subprocess.run(["timeout", "1.5", "strace", "-qfy", "-o", trace, "-p", str(agent.worker())])
        return set(re.findall(rf"{agent.work}/(\w+)", trace.read_text()))

    until(lambda: folders_used() == {"news"}, "the agent to look nowhere else")
    write(lab.dir / "end", "")
    assert ada.finish(job)["state"] == "succeeded"


def test_logs_shows_what_a_running_job_has_printed_by_now(lab, ada):
    agent = lab.agent(poll=NEVER)
    job = ada.shell("; ".join(f"echo {word}; {waits_for(lab.dir / word)}"
                              for word in ("one", "two", "three")))
    ada.speaks(job)
    write(lab.dir / "one", "")
    until(lambda: next(agent.work.glob("jobs/*/log")).read_text() == "one\ntwo\n")
    until(lambda: lab.server.sql("SELECT count(*) FROM attempts WHERE log_is_asked OR"
                                 " log_current_at > now() - interval '1s'").stdout.strip() == "0")
    assert ada.log(job) == "one\ntwo\n"

    follower = ada.spawn("logs", "-f", job)
    assert [follower.stdout.readline() for _ in range(2)] == ["one\n", "two\n"]
    until(lambda: lab.server.sql("SELECT count(log_followed_until) FROM attempts")
          .stdout.strip() == "1")
    write(lab.dir / "two", "")
    assert follower.stdout.readline() == "three\n"
    write(lab.dir / "three", "")
    assert "succeeded" in follower.communicate()[1]


def test_a_job_whose_news_is_lost_starts_and_ends_all_the_same(lab, ada):
    agent = lab.agent()
    job = ada.shell(waits_for(lab.dir / "end") + "; exit 3")
    ada.reaches(job, "running")
    [news] = until(lambda: list(agent.work.glob("news/*")))
    agent.go_offline()
    shutil.rmtree(news)
    write(news, "no folder")
    agent.start()
    assert ada.finish(ada.shell("true"))["state"] == "succeeded"
    write(lab.dir / "end", "")
    assert ada.finish(job)["exit_code"] == 3


def test_a_poll_gets_the_orders_in_pages_and_then_only_those_that_change(lab, ada):
    puppet = Puppet(lab, "big")
    puppet.survey(0, None, max_queued=200)
    puppet.orders()
    for _ in range(60):
        spec = {"name": "one", "argv": ["true"], "resources": {"gpus": 1, "time_s": 60}}
        assert lab.server.request("POST", "/v1/jobs", spec, ada.token)[0] == 201

    def poll(**asked):
        return puppet.post("poll", sender=puppet.sender, version=0, **asked)

    def pages():
        first = poll()
        second = first["next"] and poll(after=first["next"])
        return second and second["count"] == 60 and second["version"] == first["version"] \
            and (first, second)

    first, second = until(pages)
    ids = [order["attempt_id"] for order in first["orders"] + second["orders"]]
    assert len(set(ids)) == len(ids) == 60 and second["next"] is None
    assert poll(since=first["version"])["orders"] == []

    puppet.report({"attempt_id": ids[3], "stage": "queued", "scheduler_id": "1"})
    changed = poll(since=first["version"])
    assert [(each["attempt_id"], each["submitted"]) for each in changed["orders"]] == \
        [(ids[3], True)]
    puppet.report({"attempt_id": ids[7], "stage": "ended", "outcome": "returned"})
    assert poll(since=changed["version"])["dropped"] == [ids[7]]
