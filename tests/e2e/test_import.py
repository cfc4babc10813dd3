"""Direct jobs: those that are sent to a scheduler without Berth."""
import datetime
import re
import time

import pytest

from lab import until, write
from puppet import Puppet, direct_run, stamp
from test_any_scheduler import site  # noqa: F401

HOUR, DAY = 3600, 86400


def direct(member, *words):
    return [job for job in member.json("history", *words) if job["origin"] == "direct"]


def by_id(member):
    jobs = direct(member)
    found = {job["scheduler_id"]: job for job in jobs}
    assert len(found) == len(jobs), "a job is stored twice"
    return found


def sbatch(cluster, command, *options):
    return cluster.run("sbatch", "--parsable", "-p", "gpu", "-o", "/dev/null", "--mem=100",
                       *options, "--wrap", command)


def has_state(member, scheduler_id, state):
    return until(lambda: (job := by_id(member).get(scheduler_id)) and job["state"] == state and job,
                 f"{scheduler_id} to be {state}")


def seconds(hours):
    return round(hours * HOUR)


def test_the_gpu_hours_are_those_of_sacct_to_the_second(lab, ada, accounted_yen):
    yen, grace, calls = accounted_yen, lab.member("grace"), lab.dir / "sacct.calls"
    early = sbatch(yen, "sleep 1", "--gres=gpu:a30:1")
    agent = lab.joined_agent(yen, "--serves", "all", owner=lab.admin, shared=True, imports=True,
                             env={"TZ": "Asia/Kolkata"})
    until(lambda: yen.run("sacct", "-nPXj", early, "-o", "State") == "COMPLETED")
    ended = int(time.time())
    until(lambda: time.time() >= ended + 1)
    account = yen.run("sacct", "-nPXj", early, "-o", "Account")
    lab.admin.berth("credits", "grant", "yen", 0.002, "--account", account)
    lab.admin.berth("credits", "grant", "yen", 100)

    # The queue hides what has ended, so all that is charged comes from sacct.
    agent.shim("squeue", '"$real" "$@" | grep -Ev "\\|(COMPLETED|FAILED|CANCELLED)\\|"; true')
    agent.shim("sacct", f'echo "$@" >> {calls}; exec "$real" "$@"')
    agent.profile.write_text(agent.profile.read_text() + f"folders: {{{grace.project}: grace}}\n")
    agent.start()
    own = ada.shell("scontrol update job=$SLURM_JOB_ID name=renamed; sleep 2", "--cluster", "yen")
    requeued = sbatch(yen, "[ $SLURM_RESTART_COUNT ] && sleep 1 || sleep 600", "--gres=gpu:a40:2")
    has_state(ada, requeued, "running")
    array = sbatch(yen, "sleep 2; exit $SLURM_ARRAY_TASK_ID", "--gres=gpu:1", "-a", "0-1",
                   "-J", "a|b", "-D", grace.project)
    has_state(ada, early, "succeeded")  # it is put down to whoever reports it first
    second = lab.agent(yen, imports=True, env={"TZ": "America/Lima"})  # on the same login
    until(lambda: int(yen.run("sacct", "-nPXj", requeued, "-o", "ElapsedRaw") or 0) >= 2)
    hasten = yen.requeue(requeued)
    assert has_state(ada, requeued, "queued")["ended_at"] is None
    agent.kill()
    hasten()
    lab.server.sql("UPDATE imports SET since = now() - interval '80 days'")  # saves 20 polls
    agent.start()
    has_state(ada, requeued, "succeeded")
    has_state(ada, f"{array}_0", "succeeded")
    has_state(ada, f"{array}_1", "failed")
    ada.finish(own)
    until(lambda: lab.server.sql("SELECT min(since) < now() - interval '89 days 23 hours'"
                                 " FROM imports").stdout == "t\n", "90 days to be read")
    until(lambda: yen.run("sacct", "-nPXDj", requeued, "-o", "State").split()
          == ["REQUEUED", "COMPLETED"], "the record of its second run")
    second.stop()

    rows = [row.split("|") for row in yen.run(
        "sacct", "-nPXDj", f"{early},{requeued},{array}",  # else only what was eligible today
        "-o", "JobID,ElapsedRaw,AllocTRES").splitlines()]
    wanted = dict.fromkeys([early, requeued, f"{array}_0", f"{array}_1"], 0)
    for job, elapsed, tres in rows:
        wanted[job] += int(elapsed) * int(re.search(r"gres/gpu=(\d+)", tres)[1])
    jobs = by_id(ada)
    assert {key: seconds(job["gpu_hours"]) for key, job in jobs.items()} == wanted
    assert len(rows) == 5 and all(wanted.values())
    assert [jobs[f"{array}_1"][key] for key in ("user", "name", "exit_code")] == ["grace", "a|b", 1]
    assert [jobs[early][key] for key in ("user", "gpu_model", "cost")] == ["admin", "a30", None]
    assert jobs[early]["started_at"] == yen.run("env", "TZ=UTC", "sacct", "-nPXj", early,
                                                "-o", "Start") + "Z"
    other, paid = ada.json("credits")
    assert (other["spent"], seconds(paid["spent"])) == (0, sum(wanted.values()) - wanted[early])
    assert paid["available"] < 0

    windows = [[datetime.datetime.fromisoformat(each) for each in window]
               for window in re.findall(r"-S (\S+) -E (\S+)", calls.read_text())]
    assert max(end - start for start, end in windows) < datetime.timedelta(days=7, minutes=1)


def test_a_plain_job_is_followed_on_every_scheduler(lab, ada, site):  # noqa: F811
    """On the Slurm lab, accounting is off."""
    agent = lab.agent(site, poll=site.poll, imports=True)
    lab.admin.berth("credits", "grant", "site", 1000)
    own = ada.shell("true", "--gpus", 1)
    [plain] = site.take(1, lab.dir)
    job = has_state(ada, plain, "running")
    assert (job["gpus"], job["cluster"], job["user"], job["name"]) == (1, "site", "ada", "plain.sh")
    assert bool(job["gpu_model"])
    assert plain in ada.refused("cancel", job["id"])
    assert ada.finish(own)["scheduler_id"] not in by_id(ada)
    ada.berth("cancel", "--all")

    until(lambda: lab.server.sql(f"SELECT run->'elapsed_s' > '0' FROM direct_runs"
                                 f" WHERE job_id = {job['id']}").stdout == "t\n")
    site.cancel(plain)
    ended = ada.finish(job["id"])
    assert ended["state"] == "cancelled" and ended["cost"] == ended["gpu_hours"] > 0

    [unwatched] = site.take(1, lab.dir)
    has_state(ada, unwatched, "running")
    agent.stop()
    agent.edit_profile("import: on", "import: off")
    [unseen] = site.take(1, lab.dir)
    agent.start()
    assert "no longer reported" in has_state(ada, unwatched, "lost")["reason"]
    assert unseen not in by_id(ada)


@pytest.mark.parametrize("once", [False, True], ids=["running", "once"])
def test_a_window_that_the_site_refuses_is_narrowed(lab, ada, yen, once):
    agent, ended = lab.joined_agent(yen, imports=True), stamp(time.time() - HOUR)[:-1]
    row = ["7", "COMPLETED", "0:0", ended, ended, ended, "30:00", "1:00:00", "lab", "gpu",
           "yen-gpu2", "cpu=1,gres/gpu=2,node=1", "normal", "/", "recorded"]
    write(lab.dir / "row", "\x1f".join(row) + "\n")
    agent.shim("sacct", f'''
        (($(date -d $8 +%s) - $(date -d $6 +%s) < {2 * DAY})) && exec cat {lab.dir}/row
        echo "sacct: error: slurmdbd: Too wide of a date range in query" >&2''')
    agent.command("run", "--once") if once else agent.start()
    [job] = until(lambda: direct(ada, "recorded"))
    assert (job["gpu_hours"], job["gpu_model"]) == (1, "a40")


def test_reports_in_any_order_make_one_job_and_one_charge(lab, ada):
    grace = lab.member("grace")
    agent, twin = Puppet(lab, "far"), Puppet(lab, "far", grace)
    lab.admin.berth("credits", "grant", "far", 100)
    began = int(time.time()) // DAY * DAY - 10 * DAY
    lab.server.sql(f"UPDATE allocations SET starts = '{stamp(began)}'")

    def totals():
        return ([(job["scheduler_id"], job["state"], job["gpu_hours"], job["cost"])
                 for job in direct(ada)], ada.balance("far")["spent"])

    # Requeued twice, and then the id is given to another job of the same name.
    first = direct_run(1, began + DAY, HOUR, state="queued", interrupted=True)
    evicted = direct_run(1, began + 2 * DAY, HOUR, state="failed", interrupted=True)
    last, reused = direct_run(1, began + 3 * DAY, HOUR), direct_run(1, began + 4 * DAY, HOUR, 2)
    before, across = direct_run(2, began - DAY, HOUR), direct_run(3, began - HOUR, 3 * HOUR)
    for reporter, runs in ((agent, [last, reused]), (twin, [first, before, last, last]),
                           (agent, [across, evicted, first]),
                           (twin, [direct_run(1, began + 3 * DAY, 5, state="running")])):
        reporter.imports(*runs)
    done = [("1", "succeeded", 2, 2), ("1", "succeeded", 3, 3), ("3", "succeeded", 3, 2),
            ("2", "succeeded", 1, None)]
    assert totals() == (done, 7)

    # A long job is charged as it goes, is given up, and is put right by a late record.
    for hours, charged in (1, 0), (7, 7), (8, 7):
        agent.imports(direct_run(4, began + 5 * DAY, hours * HOUR, state="running"),
                      ends_listing=True)
        assert totals() == ([("4", "running", charged, charged), *done], 7 + charged)
    for _ in range(4):
        assert direct(ada)[0]["state"] == "running"
        agent.imports(ends_listing=True)
    assert totals() == ([("4", "lost", 8, 8), *done], 15)
    twin.imports(direct_run(4, began + 5 * DAY, 100 * HOUR, state="timeout"))
    assert totals() == ([("4", "timeout", 100, 100), *done], 107)

    # The cluster's clock is a day behind.
    agent.imports(direct_run(5, began + 7 * DAY, HOUR), behind_s=DAY)
    assert direct(ada)[0]["submitted_at"] == stamp(began + 8 * DAY)


def test_a_grant_that_is_dated_back_pays_for_what_was_imported_since(lab, ada):
    agent, began = Puppet(lab, "far"), int(time.time()) - 9 * HOUR
    agent.imports(direct_run(1, began - DAY, HOUR, account="abc"),
                  direct_run(2, began - HOUR, 2 * HOUR, account="abc"),
                  direct_run(3, began + 1, HOUR, account="other"),
                  direct_run(4, began + 2, 7 * HOUR, state="running", account="abc"))
    lab.admin.berth("credits", "grant", "far", 100, "--account", "ABC", "--starts", stamp(began))
    assert lab.admin.json("credits grant", "far", 1, "--account", "Abc")["granted"] == 101
    for _ in range(2):
        agent.imports(direct_run(4, began + 2, 8 * HOUR, account="abc"))
    assert [(job["gpu_hours"], job["cost"]) for job in direct(ada)] == \
        [(8, 8), (1, None), (2, 1), (1, None)]
    assert ada.balance("far")["spent"] == 9


def test_only_a_shared_agent_can_put_a_job_down_to_another_member(lab, ada):
    own, shared = Puppet(lab, "far"), Puppet(lab, "far", lab.admin, shared=True)
    now = int(time.time()) - 10
    read = {"since": stamp(now - DAY), "until": stamp(now)}
    assert "--shared" in own.imports(direct_run(1, now, 1, member="admin"))["warning"]
    receipt = shared.imports(direct_run(2, now, 1, member="grace"), folders="old", read=read)
    assert "no such member" in receipt["warning"] and receipt["read"] == read
    assert [job["user"] for job in direct(ada)] == ["admin", "ada"]

    # A new map has the past read again, and moves its jobs.
    assert shared.imports(folders="new")["read"] == {"since": None, "until": None}
    shared.imports(direct_run(2, now, 1, member="ada"), folders="new")
    assert [job["user"] for job in direct(ada)] == ["ada", "ada"]
    assert [row["key"] for row in ada.json("usage", "--by", "user")] == ["ada"]

    for wrong in ({"id": None}, {"elapsed_s": -1}, {"name": "n" * 201}, {"ended_at": None},
                  {"resources": {"gpus": 10 ** 9}},
                  {"resources": {"gpus": 10 ** 6}, "elapsed_s": 2 * HOUR}):
        with pytest.raises(AssertionError, match="direct run"):
            own.imports(direct_run(3, now, 1), {**direct_run(4, now, 1), **wrong})
    assert "future" in own.imports(direct_run(5, now, 2 * DAY))["warning"]
    assert len(direct(ada)) == 2


def test_every_command_knows_what_a_direct_job_is(lab, ada):
    agent, now = Puppet(lab, "far"), int(time.time()) - HOUR
    where = {"folder": "/home/ada/bert", "nodes": "gpu[1-2]", "account": "abc", "gpu_model": "v100"}
    agent.imports(direct_run(77, now, 60, state="running", **where))
    shown = ada.berth("show", 1).stdout
    assert all(part in shown for part in ("without Berth", "77", "far", *where.values()))
    assert "without Berth" in ada.berth("why", 1).stdout
    for words in ["logs"], ["logs", "-f"], ["get"], ["get", "--fetch", "*"], ["rerun"], ["cancel"]:
        assert "without Berth" in ada.refused(*words, 1), words
    assert [job["id"] for job in ada.json("ls")] == [1]
    with ada.spawn("wait", 1) as waiter:
        agent.imports(direct_run(77, now, 120, exit_code=0, **where))
        assert waiter.wait() == 0
