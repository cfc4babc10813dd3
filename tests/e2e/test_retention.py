"""What is kept, and what is deleted: nothing that cannot be made again, unless someone asks."""
import datetime
import hashlib
import json
import os
import shutil
import time

from lab import run, until, write

DAY = 86400
KEPT = "SELECT (SELECT count(*) FROM blobs), (SELECT count(*) FROM trees)"


def age_files(folder, days):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


def age_server(lab, days, *options):
    """Returns once it has looked for what is due: a receipt of long ago shows that."""
    lab.server.sql(f"UPDATE blobs SET used_at = now() - interval '{days} days';"
                   f"UPDATE trees SET used_at = now() - interval '{days} days';"
                   f"UPDATE jobs SET ended_at = ended_at - interval '{days} days';"
                   f"UPDATE fetches SET created_at = now() - interval '{days} days';"
                   "INSERT INTO receipts VALUES (1, 'old', '', 201, '', now() - interval '31d')")
    lab.server.stop()
    lab.server.argv += options
    lab.server.start()
    until(lambda: not lab.server.sql("SELECT key FROM receipts WHERE key = 'old'").stdout)


def folders(agent):
    return sorted(int(path.name.split("-")[0]) for path in agent.work.glob("jobs/[0-9]*"))


def days_between(start, end):
    first, last = (datetime.datetime.strptime(each, "%Y-%m-%dT%H:%M:%SZ") for each in (start, end))
    return round((last - first).total_seconds() / DAY)


def test_by_default_only_what_can_be_made_again_is_ever_deleted(lab, ada, desk):
    write(ada.project / "input", "in\n")
    write(ada.project / "declined.sh", "#!/bin/sh\ncd /no/such/folder\n")
    job = ada.shell("cat input | tee output; head -c 11M /dev/zero >model")
    ada.berth("get", job, ada.home / "first")
    ada.berth("get", job, ada.home / "first", "--fetch", "model")
    assert ada.finish(ada.submit("declined.sh"))["attempts"][0]["state"] == "declined"
    abandoned = "/v1/snapshots/" + hashlib.sha256(b"no job came").hexdigest()
    lab.server.request("PUT", abandoned, b"no job came", ada.token)
    desk.stop()
    other = write(desk.work / "jobs/my-notes", "")
    assert folders(desk) == [1, 2]

    age_files(desk.work, 3650)
    age_server(lab, 3650)
    assert lab.server.sql(KEPT).stdout == "1|2\n"  # the log; the snapshot and the output
    assert lab.server.sql("SELECT count(*) > 0 FROM receipts").stdout == "t\n"
    assert ada.log(job) == "in\n" and ada.berth("get", job, "later").stdout == "output\n"
    desk.command("run", "--once")
    assert folders(desk) == [1] and other.exists()
    assert not list(desk.work.glob("gates/*")) + list(desk.work.glob("cache/*"))
    desk.start()
    assert ada.berth("get", job, "later", "--fetch", "model").stdout == "model\n"
    assert ada.log(ada.finish(int(ada.berth("rerun", job).stdout))["id"]) == "in\n"
    assert "kept" not in ada.berth("show", job).stdout


def test_a_server_that_is_told_to_delete_spares_unfinished_jobs_and_gives_the_date(lab, ada, desk):
    write(ada.project / "input", "1")
    old = ada.shell("echo log; echo > output")
    ada.berth("get", old, ada.home / "first")
    write(ada.project / "input", "2")
    write(ada.project / ".env", "3")
    retried = ada.shell(f"cat input .env; until [ -e ~/go ]; do sleep 0.1; done; ls {lab.dir}/ok",
                        "--retry", 1)
    ada.speaks(retried)
    desk.stop()

    age_server(lab, 31, "--keep-files", "30d", "--keep-logs", "365d")
    assert lab.server.sql(KEPT).stdout == "3|1\n"  # both logs, the second's .env and snapshot
    seen = ada.show(old)
    assert [days_between(seen["ended_at"], seen[f"{what}_kept_until"])
            for what in ("files", "log")] == [30, 365]
    assert f"until {seen['files_kept_until'][:10]}" in ada.berth("show", old).stdout
    assert ada.log(old) == "log\n" and "only its owner" in lab.member("bob").refused("get", old)
    age_server(lab, 366)
    assert "deleted that job's log" in ada.refused("logs", old)
    assert ada.show(old)["state"] == "succeeded"
    write(ada.home / "go", "")
    desk.start()
    assert ada.finish(retried) and ada.log(retried).count("23") == 2
    assert ada.berth("get", old, ada.home / "again").stdout == "output\n"  # from the cluster
    assert lab.server.sql("SELECT count(*) FROM blobs WHERE used_at < now() - interval '1 h'"
                          ).stdout == "0\n"  # their age counts from the job's end


def test_keep_spares_what_is_in_use_and_show_gives_the_date(lab, ada, yen):
    agent = lab.joined_agent(yen)
    agent.edit_profile("keep: unlimited", "keep: 30d")
    agent.start()
    precious = write(ada.project / "precious", "")
    plain, here, written, parent, of_array, running_in, waited_for, named = jobs = [
        ada.shell("mkdir -p a/b; touch a/b/c; chmod -R a-w a"), ada.shell("true", "--here"),
        ada.shell("mkdir -p a/b; touch a/b/c"), ada.shell("true"),
        ada.shell("mkdir sub"), *(ada.shell("true") for _ in range(3))]
    ada.berth("wait", *jobs)
    for job, inside, options in (parent, "work", []), (of_array, "work/sub", ["-a", "1-3"]):
        yen.run("sbatch", "-H", "-D", next(agent.work.glob(f"jobs/{job}-*/{inside}")), *options,
                "-o", "/dev/null", "--wrap", "true")
    seen = ada.show(plain)
    assert days_between(seen["ended_at"], seen["attempts"][0]["folder_kept_until"]) == 30
    assert seen["attempts"][0]["folder_kept_until"][:10] in ada.berth("show", plain).stdout
    assert ada.show(here)["attempts"][0]["folder_kept_until"] is None
    running = ada.shell("sleep 600", "--from", running_in)
    ada.shell("true", "--after", f"{running},{waited_for}")
    ada.shell("true", "--after", running, "--from", named)
    ada.reaches(running, "running")
    until(lambda: not lab.server.sql("SELECT id FROM fetches WHERE result IS NULL").stdout)
    agent.stop()

    age_files(agent.work, 31)
    next(agent.work.glob(f"jobs/{written}-*/work/a/b/c")).touch()
    agent.command("run", "--once")
    assert folders(agent) == [written, parent, of_array, running_in, waited_for, named, running]
    assert precious.exists()
    agent.start()
    assert "deleted by its agent" in ada.berth("show", plain).stdout
    assert "deleted by its agent" in ada.refused("get", plain, "--fetch", "a")
    ada.berth("cancel", "--all")


def test_show_and_get_say_when_the_site_has_purged_a_folder(lab, ada, desk):
    big = "head -c 11M /dev/zero >model; echo >small"
    whole, in_part, spared = jobs = [ada.shell(big) for _ in range(3)]
    for job in jobs:
        ada.berth("get", job, job)
    desk.stop()
    shutil.rmtree(next(desk.work.glob(f"jobs/{whole}-*")))
    for path in desk.work.glob(f"jobs/{in_part}-*/*"):  # by age, which spares the newest files
        if path.is_file():
            path.unlink()
    desk.command("run", "--once")
    assert [ada.show(job)["attempts"][0]["folder_state"] for job in jobs] == \
        ["purged", "purged", "there"]
    assert "purged by the site" in ada.berth("show", whole).stdout
    done = ada.berth("get", whole, "again")
    assert done.stdout == "small\n" and "purged by the site" in done.stderr

    desk.start()
    assert "purged by the site" in ada.refused("get", whole, "--fetch", "model")
    assert ada.berth("get", in_part, "--fetch", "model").stdout == "model\n"
    assert "the site has purged" in ada.refused("run", "--from", in_part, "--", "true")
    folder = next(desk.work.glob(f"jobs/{spared}-*"))
    folder.rename(lab.dir / "unmounted")
    assert "purged by the site" in ada.refused("get", spared, "--fetch", "model")
    desk.stop()
    (lab.dir / "unmounted").rename(folder)
    desk.command("run", "--once")
    assert ada.show(spared)["attempts"][0]["folder_state"] == "there"


def test_only_the_folder_that_is_gone_is_said_to_be(lab, ada, desk):
    tasks = ada.json("submit", "--array", "1-3", "--pack", 3, "--", "touch", "out")["ids"]
    here = ada.shell("touch out", "--here")
    ada.berth("get", "g1", ada.home / "out")
    ada.berth("get", here)
    desk.stop()
    shutil.rmtree(ada.show(tasks[0])["attempts"][0]["folder"])
    shutil.rmtree(next(desk.work.glob(f"jobs/{here}-*")))
    desk.command("run", "--once")
    desk.start()
    assert f"still in {ada.project}" in ada.refused("get", here, "--fetch", "out")
    assert [ada.show(job)["attempts"][0]["folder_state"] for job in (*tasks, here)] == \
        ["purged", "there", "there", "there"]


def test_purge_erases_a_job_from_the_server_and_leaves_its_row_and_charge(lab, ada, desk):
    lab.admin.berth("credits", "grant", "desk", 1000, "--unit", "core-hours")
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 360)
    bob, words = lab.member("bob"), ["--time", "5m", "--set", "A=xyzzy", "--set", "API_KEY=k"]
    ada.berth("key")
    write(ada.project / ".env", "xyzzy")
    write(ada.project / "job.sh", "#!/bin/sh\nsleep 0.2; echo ModuleNotFoundError: No module named"
          " xyzzy | tee out .out.key; exit 1")
    job = ada.submit(*words, "--fetch", ".out.key", "job.sh", "xyzzy")
    tasks = ada.json("submit", *words, "--sweep", "B=xyzzy,b", "job.sh")["ids"]
    for each in job, "g1":
        ada.berth("get", each, ada.home / "out")
    before, spent = ada.show(job), ada.balance("desk")["spent"]
    assert "xyzzy" in before["detail"] and before["cost"] > 0

    assert "only its owner" in bob.refused("purge", job)
    assert "`berth purge g1`" in ada.refused("purge", tasks[0])
    running = ada.shell("sleep 600", "--here", "--time", "5m", "--cpus", 1)
    assert "has not ended" in ada.refused("purge", running, job)
    after = ada.show(job)
    assert after["purged_at"] and "purged" in ada.berth("show", job).stdout
    assert [after[key] for key in ("name", "state", "cost", "reason")] == \
        [before[key] for key in ("name", "state", "cost", "reason")]
    for command in "logs", "get", "rerun":
        assert "purged" in ada.refused(command, job)
    assert ada.finish(int(ada.berth("rerun", tasks[1]).stdout))["state"] == "failed"  # same files

    ada.berth("get", "g2", ada.home / "again")  # by then the agent has nothing left to upload
    ada.berth("purge", "g1", "g2")
    assert "purged" in ada.berth("show", "g1").stdout and ada.balance("desk")["spent"] >= spent
    dump = run(["pg_dump", "-h", "/proc/self/cwd", "-U", "berth", "postgres"],
               cwd=lab.server.dir / "postgres").stdout
    assert "xyzzy" not in dump and b"xyzzy".hex() not in dump and "aes256gcm" not in dump
    assert lab.server.sql("SELECT count(*) FROM chunks UNION ALL SELECT sum(bytes) FROM stored"
                          ).stdout == "0\n0\n"
    assert ada.berth("get", job, "--fetch", "out").stdout == "out\n"  # the cluster still has it
    assert json.dumps(ada.json("audit")).count("job purge") == 1
    ada.berth("cancel", running)
    ada.finish(running)


def test_a_colleagues_job_is_rerun_in_place_only_where_the_folder_is_named_again(lab, ada):
    lab.agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    bob, count = lab.member("bob"), "echo run >>result"
    jobs = [ada.shell(count, "--here"), ada.shell(count, "--chdir", ada.project)]
    follower = ada.shell("true", "--after", jobs[0])
    ada.berth("wait", *jobs, follower)
    assert "only your own" in bob.refused("rerun", follower)
    for job in jobs:
        assert "would overwrite their results" in bob.refused("rerun", job)
        spec = lab.server.request("GET", f"/v1/jobs/{job}/spec", token=bob.token)[1]
        assert lab.server.request("POST", "/v1/jobs", spec, bob.token)[0] == 422
    bob.berth("wait", bob.berth("rerun", jobs[0], "--here").stdout.strip())
    ada.berth("wait", ada.berth("rerun", jobs[0]).stdout.strip())
    assert [(each.project / "result").read_text().count("run") for each in (ada, bob)] == [3, 1]

    write(ada.project / "job.sh", f"#!/bin/sh\n#SBATCH -o {ada.home}/scores\necho $BERTH_JOB_ID\n")
    hers = ada.finish(ada.submit("job.sh"))["id"]
    his = bob.finish(int(bob.berth("rerun", hers).stdout))["id"]
    assert ((ada.home / "scores").read_text(), bob.log(his)) == (f"{hers}\n", f"{his}\n")
