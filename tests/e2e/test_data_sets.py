"""Data sets: pushed or added, copied once to where a job goes, and kept from everyone else."""
import os
import shutil
import time

import pytest

from lab import run, until, write
from stored import server_command, use_folder
from test_transfers import PIECE, passing_pieces, sent_by

SUMS = 'cd "$BERTH_DATA_DIGITS" && find . ! -type d | LC_ALL=C sort | xargs cksum'


@pytest.fixture
def data(bare_lab):
    folder = bare_lab.dir / "data"
    write(folder / "train/labels", "one\n")
    return folder


def use(member, command, *options, name="digits"):
    return member.berth("run", "--data", name, *options, "--", "sh", "-c", command).stdout


def labels(member, *options, name="digits"):
    return use(member, "cat $BERTH_DATA_DIGITS/train/labels", *options, name=name)


def sums_of(folder):
    return run(["sh", "-c", f"BERTH_DATA_DIGITS={folder}; {SUMS}"]).stdout


def copies_of(agent):
    return sorted(agent.work.glob("data/*"))


def clusters_with(member, name="digits"):
    return [copy["cluster"] for copy in member.json("data ls", name)[0]["copies"]
            if copy["missing_bytes"] == 0]


def count_downloads(proxy):
    """Returns a list that gets the size of each answer with pieces of a data set."""
    sizes = []

    def count(answer):
        if b"\x28\xb5\x2f\xfd" in answer[72:76]:  # zstd's mark, after a digest and a size
            sizes.append(len(answer))
        return answer

    proxy.edit = count
    return sizes


def change(path, contents):
    """As someone with the account can, though the copy is read-only."""
    path.parent.chmod(0o700)
    path.unlink()
    if contents is not None:
        write(path, contents).chmod(0o444)
    path.parent.chmod(0o500)


def test_a_set_is_copied_once_and_a_new_version_brings_only_its_changes(bare_lab, proxy, data):
    ada, desk = bare_lab.ada, bare_lab.agent("desk")
    for number in range(300):
        write(data / f"small/{number}", os.urandom(10_000))
    large = write(data / "large", os.urandom(3 * PIECE))
    write(data / ".gitignore", "*\n")
    write(data / "empty", "")
    (data / "latest").symlink_to("train/labels")

    def push():
        return sent_by(proxy, lambda: ada.berth("data", "push", "digits", data), "/v1/trees/")

    assert push() > 3 * PIECE
    downloads, first = count_downloads(proxy), sums_of(data)
    tasks = ada.json("submit", "--data", "digits", "--array", "1-6", "--", "sh", "-c", SUMS)
    ada.berth("wait", tasks["group"])
    assert {ada.log(job) for job in tasks["ids"]} == {first}
    assert 3 * PIECE + 3e6 < sum(downloads) < 3 * PIECE + 3.2e6
    [old] = copies_of(desk)
    assert sum(path.stat().st_size for path in desk.work.glob("cache/*")) < 200_000
    assert not any(path.stat().st_mode & 0o222 for path in (old / "files").rglob("*"))
    until(lambda: clusters_with(ada) == ["desk"])
    assert ada.json("du")[0]["data_bytes"] == 3 * PIECE + 3_000_006

    os.utime(large, (1, 1))
    assert push() == 0 and len(ada.json("data ls", "digits")) == 1
    held = ada.shell(SUMS, "--data", "digits", "--hold")
    with open(large, "r+b") as file:
        file.write(b"edited")
    assert PIECE < push() < PIECE + 100_000
    downloads.clear()
    assert use(ada, SUMS) == sums_of(data) != first
    assert PIECE < sum(downloads) < PIECE + 100_000
    assert (old / "files/small/7").stat().st_nlink == 2

    assert "It has the data ada/digits:2." in ada.berth(
        "submit", "--dry-run", "--data", "digits", "--", "true").stdout
    assert "data       ada/digits:1" in ada.berth("show", held).stdout
    ada.berth("release", held)
    assert (ada.finish(held)["data"], ada.log(held)) == (["ada/digits:1"], first)
    again, newest = (int(ada.berth("rerun", held, *more).stdout)
                     for more in ([], ["--data", "digits"]))
    ada.berth("wait", again, newest)
    assert [job["data"] for job in ada.json("history", "--limit", 2)] == [
        ["ada/digits:2"], ["ada/digits:1"]]
    ada.berth("data", "set", "digits", "--private")  # as does the server, each minute
    until(lambda: len(copies_of(desk)) == 1 and not old.exists(), "the old copy to go")


def test_a_copy_that_was_cut_off_or_purged_is_repaired_and_delays_no_other_job(bare_lab, proxy,
                                                                               data):
    ada, desk = bare_lab.ada, bare_lab.agent("desk")
    write(data / "large", os.urandom(4 * PIECE))
    cut = proxy.trap("reply", "PUT /v1/trees/")
    assert "goes on from there" in ada.refused("data", "push", "digits", data) and cut.is_set()
    assert ada.json("data ls") == []
    ada.berth("data", "push", "digits", data)

    large = []

    def break_halfway(answer):
        large.extend([1] * (len(answer) > PIECE))
        return b"" if len(answer) > PIECE and len(large) > 2 else answer

    proxy.edit = break_halfway
    job = ada.shell(SUMS, "--data", "digits")
    until(lambda: "receiving the data set ada/digits:1: 8M of 16M" in ada.show(job)["reason"])
    assert not ada.show(job)["scheduler_id"]
    ada.berth("data", "push", "other", data / "train/labels")
    assert use(ada, 'cat "$BERTH_DATA_OTHER"', name="other") == "one\n"
    desk.kill()
    downloads, before = count_downloads(proxy), len(proxy.paths)
    desk.start()
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", sums_of(data))
    asked = {digest for path in proxy.paths[before:] if "/data/pieces" in path
             for digest in path.split("digests=")[1].split(",")}
    assert len(asked) in (2, 3)  # half of `large`, and `labels` unless that came first

    [copy] = [folder for folder in copies_of(desk) if (folder / "files/large").exists()]
    for harm in [lambda: change(copy / "files/train/labels", None),
                 lambda: change(copy / "files/train/labels", "two\n"),
                 lambda: [(copy / name).unlink() for name in ("sealed", "manifest")]]:
        harm()
        downloads.clear()
        assert use(ada, SUMS) == sums_of(data)
        assert sum(downloads) < PIECE


def test_a_job_goes_elsewhere_if_its_copy_cannot_be_written(lab, ada, data):
    write(lab.agent("full").work / "data", "in the way")
    ada.berth("data", "push", "digits", data)
    job = ada.shell("echo $BERTH_CLUSTER", "--data", "digits")
    until(lambda: "it needs the data set ada/digits:1" in ada.show(job)["reason"])
    lab.agent("desk")
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", "desk\n")


def test_a_queued_job_keeps_its_version_through_rm_and_never_runs_on_half(lab, ada, yen, data):
    agent = lab.agent(yen)
    others = yen.fill()
    for name in "digits", "purged":
        write(data / "name", name)
        ada.berth("data", "push", name, data)
    kept, purged = (ada.shell(f"cat $BERTH_DATA_{name.upper()}/name", "--data", name,
                              "--gpu", "a30")  # on another offer, its copy would be repaired
                    for name in ("digits", "purged"))
    for job in kept, purged:
        ada.reaches(job, "queued")
    [name] = [path for path in agent.work.glob("data/*/files/name") if path.read_text() == "purged"]
    change(name, None)
    ada.berth("data", "rm", "digits")
    assert [each["name"] for each in ada.json("data ls")] == ["purged"]
    assert "no data set digits" in ada.refused("submit", "--data", "digits", "--", "true")
    yen.run("scancel", *others)
    assert (ada.finish(kept)["state"], ada.log(kept)) == ("succeeded", "digits")
    assert (ada.finish(purged)["state"], ada.log(purged)) == ("succeeded", "purged")
    assert "were removed while it waited" in ada.show(purged)["attempts"][0]["reason"]
    assert "ada/digits:1 is gone" in ada.refused("rerun", kept)
    ada.berth("data", "rm", "purged")
    until(lambda: copies_of(agent) == [], "the copies to go")
    assert lab.server.sql("SELECT count(*) FROM data_versions").stdout == "0\n"
    assert ada.json("du")[-1]["bytes"] == 0
    assert ada.json("data push", "digits", data)["reference"] == "ada/digits:2"


def test_an_added_set_leaves_its_cluster_only_if_its_owner_says_so(lab, ada, data):
    desk, bench = lab.agent("desk"), lab.agent("bench")
    write(data / "large", os.urandom(2 * PIECE))
    assert "cannot read /absent on desk" in ada.refused("data", "add", "digits", "desk:/absent")
    assert ada.json("data ls") == []
    ada.berth("data", "add", "digits", f"desk:{data}")
    assert use(ada, "echo $BERTH_CLUSTER $BERTH_DATA_DIGITS") == f"desk {data}\n"
    on_bench = "submit", "--data", "digits", "--cluster", "bench", "--", "true"
    assert "stays on desk, unless its owner adds it with --copy" in ada.refused(*on_bench)

    ada.berth("data", "add", "digits", f"desk:{data}", "--copy", "--only", "desk")
    assert "may go only to desk" in ada.refused(*on_bench)
    ada.berth("data", "set", "digits", "--only", "any")
    shutil.rmtree(desk.work / "cache")
    assert use(ada, SUMS, "--cluster", "bench") == sums_of(data)
    assert passing_pieces(lab) == 0 and ada.json("du")[-1]["bytes"] == 0
    until(lambda: clusters_with(ada) == ["bench"])
    assert "no copy of digits on desk" in ada.refused("data", "rm", "digits", "--cluster", "desk")
    ada.berth("data", "rm", "digits", "--cluster", "bench")
    until(lambda: copies_of(bench) == [], "the copy to go")

    write(data / "train/labels", "two\n")
    failed = ada.finish(int(ada.berth(*on_bench).stdout))
    assert failed["state"] == "failed" and "has changed since it was listed" in failed["reason"]
    ada.berth("data", "add", "digits", f"desk:{data}", "--copy")
    assert labels(ada, "--cluster", "bench") == "two\n"
    ada.berth("data", "add", "digits", f"desk:{data}")
    until(lambda: copies_of(bench) == [], "the copy to go")
    ada.berth("data", "add", "digits", f"bench:{data}/train")
    assert [use(ada, "echo $BERTH_DATA_DIGITS", "--cluster", cluster)
            for cluster in ("desk", "bench")] == [f"{data}\n", f"{data}/train\n"]

    neighbour = write(ada.home / ".berth-agent-yen/notes", "").parent
    for folder in desk.dir, bench.dir, neighbour, lab.dir, desk.work / "jobs":
        assert "nothing in it is copied" in ada.refused("data", "add", "x", f"desk:{folder}",
                                                        "--copy")
    desk.add_to_profile(f"export: no\ndata:\n  corpus: {data}")
    until(lambda: "corpus" in ada.berth("data", "ls").stdout)
    assert "`export: no`" in ada.refused("data", "add", "x", f"desk:{data}", "--copy")
    desk.stop()
    listing = lab.server.sql(  # the agent does not leave that check to the server
        "SELECT max(id) FROM fetches WHERE data_listing->'place' @> "
        f"""'{{"may_copy": true, "path": "{data}"}}'""").stdout
    lab.server.sql(f"UPDATE fetches SET result = NULL WHERE id = {listing}")
    desk.start()
    assert "`export: no`" in until(lambda: lab.server.sql(
        f"SELECT result FROM fetches WHERE id = {listing}").stdout.strip())
    ada.berth("data", "rm", "digits")
    assert use(ada, "cat $BERTH_DATA_CORPUS/train/labels", name="corpus") == "two\n"


def test_a_copy_asks_less_and_less_often_while_its_source_is_offline(bare_lab, proxy, data):
    ada, desk = bare_lab.ada, bare_lab.agent("desk")
    bare_lab.agent("bench", poll="1h")  # each listing would make it ask once more
    ada.berth("data", "add", "digits", f"desk:{data}", "--copy")
    desk.stop()
    began = time.monotonic()
    job = ada.shell(SUMS, "--data", "digits", "--cluster", "bench")

    def requests():
        return sum("/data/pieces" in path for path in proxy.paths)

    until(lambda: requests() >= 19)
    assert time.monotonic() - began > 2.5  # at the first pace, it would take 1.8 s
    desk.start()
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", sums_of(data))


def test_a_pushed_folder_travels_with_jobs_until_the_line_that_is_shown_is_run(ada, desk):
    write(ada.project / "data [1]/labels", "one\n")
    write(ada.project / "code", "")
    said = ada.berth("data", "push", "digits", "./data [1]/").stderr
    line = said.splitlines()[-1]
    assert "$BERTH_DATA_DIGITS" in said and line.endswith(">> .berthignore")
    done = ada.berth("run", "--data", "digits", "--", "ls")
    assert done.stdout == "code\ndata [1]\n" and line in done.stderr
    with open(ada.project / "data [1]/sparse", "wb") as file:
        file.truncate(3 << 30)
    assert line in ada.refused("submit", "--", "true")
    (ada.project / "data [1]/sparse").unlink()

    run(["sh", "-c", line], cwd=ada.project)
    assert "travels" not in ada.berth("data", "push", "digits", "data [1]").stderr
    done = ada.berth("run", "--data", "digits", "--", "ls")
    assert done.stdout == "code\n" and "travels" not in done.stderr
    assert "$BERTH_DATA_DIGITS" in ada.refused("submit", "--", "cat", "data [1]/labels")
    ada.berth("data", "rm", "digits")
    assert "$BERTH_DATA_DIGITS" not in ada.refused("submit", "--", "cat", "data [1]/labels")


def test_a_set_is_its_owners_until_it_is_shared(lab, ada, data):
    grace, admin = lab.member("grace"), lab.admin
    own = lab.agent("desk", owner=grace)
    ada.berth("data", "push", "digits", data)
    assert grace.json("data ls") == admin.json("data ls") == []
    for name in "digits", "ada/digits", "ada/digits:1":
        assert "no data set" in grace.refused("submit", "--data", name, "--", "true")
    assert "no data set" in grace.refused("data", "rm", "ada/digits")
    from_admin = lab.member("spare")
    from_admin.berth("login", admin.berth("user", "invite", "ada").stdout)
    assert from_admin.json("data ls") == []
    assert "until its member confirms" in from_admin.refused("data", "set", "digits", "--share")

    ada.berth("data", "set", "digits", "--share")
    assert labels(grace) == "one\n"
    assert "only its owner or an admin" in grace.refused("data", "rm", "ada/digits")
    write(data / "train/labels", "two\n")
    admin.berth("data", "push", "digits", data, "--share")
    assert "ada/digits:1, admin/digits:1" in grace.refused("submit", "--data", "digits", "--", "id")
    assert "both set $BERTH_DATA_DIGITS" in grace.refused(
        "submit", "--data", "ada/digits,admin/digits", "--", "true")
    write(data / "train/labels", "three\n")
    grace.berth("data", "push", "digits", data)
    assert (labels(grace), labels(grace, name="admin/digits")) == ("three\n", "two\n")

    lab.agent("desk")
    for member in ada, grace:
        write(member.home / "notes", member.name)
    ada.berth("data", "add", "notes", "desk:~/notes", "--share")
    assert use(grace, "cat $BERTH_DATA_NOTES", name="notes") == "ada"

    held = grace.shell("true", "--data", "ada/digits", "--hold")
    tasks = grace.json("submit", "--data", "ada/digits", "--hold", "--array", "1-2", "--", "true")
    ada.berth("data", "set", "digits", "--private")
    grace.berth("release", held, tasks["group"])
    for job in map(grace.finish, [held, *tasks["ids"]]):
        assert job["state"] == "failed" and "not shared" in job["reason"]
    until(lambda: len(copies_of(own)) == 2, "her copy of Ada's set to go")
    admin.berth("data", "rm", "ada/digits")
    assert [(deed["action"], deed["user"], deed["target"]) for deed in ada.json("audit")[:3]] == [
        ("data rm", "admin", "digits"), ("data set", "ada", "digits"),
        ("data version", "ada", "notes")]


def test_a_signing_agent_takes_only_the_data_that_were_signed(lab, ada, data):
    ada.berth("data", "push", "digits", data)
    vault = lab.agent("vault", "--signer", ada.json("key")["key"])
    assert "push digits again" in ada.refused("submit", "--data", "digits", "--", "true")
    ada.berth("data", "push", "digits", data)
    assert labels(ada) == "one\n"
    ada.berth("data", "add", "named", f"vault:{data}")
    write(data / "train/labels", "two\n")
    ada.berth("data", "push", "digits", data)

    lab.server.sql("UPDATE data_versions SET (tree, tree_id, signature) = (SELECT tree, tree_id,"
                   " signature FROM data_versions WHERE reference = 'ada/digits:1')"
                   " WHERE reference = 'ada/digits:2';"
                   "UPDATE data_versions SET places = jsonb_set(places, '{0,path}', '\"/etc\"')"
                   " WHERE reference = 'ada/named:1'")
    for name in "digits", "named":
        job = ada.finish(ada.shell("true", "--data", name))
        assert not job["started_at"] and "changed after it was signed" in job["reason"]
    lab.server.sql("UPDATE fetches SET result = NULL, data_listing ="
                   " jsonb_set(data_listing, '{place,may_copy}', 'true') WHERE kind = 'data'")
    vault.stop()
    vault.start()
    assert "changed after it was signed" in until(lambda: lab.server.sql(
        "SELECT result FROM fetches WHERE kind = 'data'").stdout.strip())


def test_what_cannot_be_pushed_is_refused_with_its_cause(bare_lab, data):
    ada = bare_lab.open("--quota", "10M").ada

    def refusal(path=data, *options):
        return ada.refused("data", "push", "digits", path, *options)

    assert "No such file" in refusal(data / "absent")
    assert "no cluster yen" in refusal(data, "--only", "yen")
    (data / "outside").symlink_to("../ada")
    assert "cp -rL" in refusal()
    (data / "outside").unlink()
    write(data / ".env", "HF_TOKEN=secret\n")
    assert "look like credentials: .env" in refusal()
    os.utime(data / ".env", (1, 1))  # a file that is new would be checked again in any case
    ada.berth("data", "push", "digits", data, "--as-is")
    assert "look like credentials: .env" in refusal()
    (data / ".env").unlink()
    write(data / "large", os.urandom(3 * PIECE))
    assert "it has 12M, and the server keeps at most 10M" in refusal()
    write(data / "large", os.urandom(PIECE))
    ada.berth("data", "push", "digits", data)
    before = ada.json("du")[-1]["bytes"]
    write(data / "large", os.urandom(2 * PIECE))
    assert "berth data rm" in refusal()
    assert ada.json("du")[-1]["bytes"] == before
    assert "give CLUSTER:PATH" in ada.refused("data", "add", "x", data, status=2)
    assert "a version is a number" in ada.refused("data", "rm", "digits:new", status=2)


def test_a_set_outlasts_keep_files_and_a_restore_and_its_old_versions_expire(lab, ada, desk):
    write(ada.project / "train/labels", "old\n")
    ada.berth("data", "push", "digits", ".")
    write(ada.project / "train/labels", "new\n")
    ada.berth("data", "push", "digits", ".")
    lab.server.sql("UPDATE data_versions SET used_at = now() - interval '31 days';"
                   "UPDATE trees SET used_at = now() - interval '31 days'")
    assert [each["version"] for each in ada.json("data ls", "digits")] == [2, 1]
    server_command(lab, "backup", lab.dir / "backup", "--dir", lab.server.dir)
    lab.server.close()
    server_command(lab, "restore", lab.dir / "backup", "--dir", lab.dir / "restored")
    use_folder(lab.server, lab.dir / "restored", "--keep-files", "1d").start()
    until(lambda: lab.server.sql("SELECT count(*) FROM trees").stdout == "1\n")
    assert [each["version"] for each in ada.json("data ls", "digits")] == [2]
    assert labels(ada) == "new\n"
