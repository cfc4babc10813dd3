"""A backup brings everything back, and what is not a whole backup costs nothing."""
import hashlib
import io
import json
import os
import resource
import stat
import subprocess
import tarfile

from lab import run, until, write
from stored import all_moved, rows, server_command, socket_url, use_folder


def entries_of(backup):
    packed = subprocess.run(["zstd", "-dc", backup], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def pack(path, entries, seal=True):
    if seal:
        sealed = [name.encode() + b"\0" + data for name, data in entries.items()
                  if name != "sha256"]
        entries = dict(entries, sha256=hashlib.sha256(b"".join(sealed)).hexdigest().encode())
    with tarfile.open(path, "w") as tar:
        for name, data in entries.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def keys_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.key")}


def test_everything_comes_back_and_nobody_needs_a_new_invite(lab, ada, desk):
    lab.admin.berth("credits", "grant", "desk", 1000, "--unit", "core-hours")
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 360)
    lab.admin.berth("credits", "budget", "--user", "ada", 50)
    data = write(ada.project / "data", os.urandom(3 << 20)).read_bytes()
    job = ada.shell("sha256sum data | tee result", "--time", "1m", "--name", "é'\"")
    ada.berth("get", job, "first")
    ada.berth("wait", ada.json("submit", "--array", "1-2", "--time", "1m", "--", "true")["group"])
    until(lambda: lab.server.sql("SELECT attempt FROM fetches WHERE result IS NULL UNION"
                                 " SELECT attempt_id FROM attempts WHERE stage <> 'ended'")
          .stdout == "")
    desk.go_offline()
    ada.env["PIN"] = "1234"
    waiting = ada.shell('echo "$PIN"', "--secret", "PIN", "--time", "1m")
    write(lab.server.dir / "future.key", b"\0any key\xff")
    lab.server.sql("CREATE TABLE filler AS SELECT repeat('x', 5 << 20)")  # a dump in several parts
    all_moved(lab.server)
    old, backup = lab.server.dir, lab.dir / "lab.tar.zst"

    server_command(lab, "backup", backup, "--dir", old)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600 and not list(lab.dir.glob("*.partial"))
    assert "database/00000001" in entries_of(backup)
    lab.server.kill()  # which leaves its PostgreSQL
    stored = rows(lab.server)
    server_command(lab, "backup", backup, "--dir", old)
    assert not (old / "postgres/postmaster.pid").exists()
    server_command(lab, "backup", backup, "--dir", old)  # with nothing running

    said = server_command(lab, "restore", backup, "--dir", lab.dir / "new").stderr
    assert "blocks 1 job, and waits to hear from 1 agent" in said
    assert keys_in(lab.dir / "new") == keys_in(old) and "authority.key" in keys_in(old)
    assert {stat.S_IMODE(key.stat().st_mode) for key in lab.dir.glob("new/*.key")} == {0o600}

    # Into a database of the admin's own, where it can be read before any server has touched it.
    use_folder(lab.server, lab.dir / "new").start()
    lab.server.sql("CREATE DATABASE theirs")
    theirs = ["--dir", lab.dir / "theirs", "--database", socket_url(lab.server, "theirs")]
    server_command(lab, "restore", backup, *theirs)
    restored = rows(lab.server, "theirs")
    for table, column in [("agents", "version"), ("agents", "hung_up"),
                          ("jobs", "request_class")]:
        for row in stored[table] + restored[table]:  # the new epoch changes these
            del row[column]
    assert restored.pop("object_store")[0]["id"] != stored.pop("object_store")[0]["id"]
    assert restored["audit"].pop([entry["action"] for entry in restored["audit"]].index("restore"))
    assert [len(restored.pop(table)) for table in ("epochs", "recovering_agents")] == [1, 1]
    assert restored == {table: stored[table] for table in
                        stored.keys() - {"epochs", "recovering_agents"}}
    assert len(stored["pieces"]) > 3 and stored["chunks"] and stored["ledger"] and stored["secrets"]
    server_command(lab, "backup", lab.dir / "theirs.tar.zst", *theirs)
    assert entries_of(lab.dir / "theirs.tar.zst").keys() == entries_of(backup).keys()
    assert "has tables" in server_command(lab, "restore", backup, *theirs, status=1).stderr

    digest = f"{hashlib.sha256(data).hexdigest()}  data\n"
    assert ada.log(job) == digest and ada.json("get", job, "again")["written"] == ["result"]
    assert (ada.project / "again/result").read_text() == digest

    # On a new address.
    lab.server.stop()
    moved = lab.server = lab.new_server(name="new").start()
    address = f"https://127.0.0.1:{moved.port}/"
    assert "cannot reach" in ada.refused("ls")
    ada.berth("login", address)
    desk.command("join", address)
    desk.start()
    assert (ada.finish(waiting)["state"], ada.log(waiting)) == ("succeeded", "1234\n")
    again = int(ada.berth("rerun", job).stdout)
    assert again > 1000000 and (ada.finish(again)["state"], ada.log(again)) == ("succeeded", digest)


def test_what_cannot_be_done_whole_is_refused_and_costs_nothing(lab, ada):
    home, backup, new = lab.server.dir, lab.dir / "lab.tar.zst", lab.dir / "new"

    def refusal(*words, **options):
        return server_command(lab, *words, status=1, **options).stderr

    server_command(lab, "backup", backup, "--dir", home)
    whole, entries, keys = backup.read_bytes(), entries_of(backup), keys_in(home)
    assert "File too large" in refusal("backup", backup, "--dir", home, preexec_fn=small_disk)
    assert "not a backup" in refusal("backup", home / "authority.key", "--dir", home)
    assert "not a server's folder" in refusal("backup", backup, "--dir", lab.dir / "typo")
    assert "No such file" in refusal("backup", lab.dir / "no/such", "--dir", home)
    lab.server.sql("CREATE ROLE stranger LOGIN; GRANT SELECT ON migrations TO stranger")
    assert "permission denied" in refusal("backup", backup, "--dir", home, "--database",
                                          socket_url(lab.server).replace("berth@", "stranger@"))
    assert backup.read_bytes() == whole and not list(lab.dir.glob("*.partial"))

    def with_manifest(**changes):
        manifest = dict(json.loads(entries["berth-backup.json"]), **changes)
        return dict(entries, **{"berth-backup.json": json.dumps(manifest).encode()})

    bad = lab.dir / "bad"
    later = json.loads(entries["berth-backup.json"])["migrations"] + ["999-later.sql"]
    for make, words in [
        (lambda: write(bad, b""), "not a file that"),
        (lambda: write(bad, whole[:len(whole) // 2]), "cut short"),
        (lambda: pack(bad, {"notes": b"of another program"}), "not a file that"),
        (lambda: pack(bad, dict(list(entries.items())[:-1]), seal=False), "cut short"),
        (lambda: pack(bad, {**entries, "keys/authority.key": b"rot"}, seal=False), "damaged"),
        (lambda: pack(bad, {"berth-backup.json": b"", "keys/../a.key": b"", **entries}), "../a"),
        (lambda: pack(bad, {"berth-backup.json": b"", "objects/../b": b"", **entries}), "../b"),
        (lambda: pack(bad, with_manifest(format=2)), "upgrade berth-server"),
        (lambda: pack(bad, with_manifest(migrations=later)), "upgrade berth-server"),
    ]:
        assert words in refusal("restore", make(), "--dir", new) and not new.exists()
    assert "another berth-server" in refusal("restore", backup, "--dir", home)
    assert "not restored" in refusal("restore", backup, "--dir", new, preexec_fn=small_disk)
    assert "was cut off" in refusal("--dir", new, "--listen", "127.0.0.1:0")
    assert not (new / "postgres").exists()
    write(new / "authority.key", "another lab's")
    assert "already holds a lab" in refusal("restore", backup, "--dir", new)

    # A restore that fails half-way leaves nothing that a server would take for a lab.
    lab.server.sql("CREATE DATABASE theirs")
    theirs = ["--dir", lab.dir / "theirs", "--database", socket_url(lab.server, "theirs")]
    half = {**entries, "database/00000000": entries["database/00000000"][:-200]}
    assert "pg_restore" in refusal("restore", pack(bad, half), *theirs)
    assert "was cut off" in refusal(*theirs, "--listen", "127.0.0.1:0")
    server_command(lab, "restore", backup, *theirs)

    # A login moves only to a server that has the lab's keys.
    login = ada.login_file.read_text()
    lab.server.sql("CREATE DATABASE other")
    other = lab.new_server("--database", socket_url(lab.server, "other"), name="other").start()
    assert "is not the lab's" in ada.refused("login", f"https://127.0.0.1:{other.port}")
    other.stop()
    assert ada.login_file.read_text() == login

    lab.server.stop()
    assert "already holds a lab" in refusal("restore", backup, "--dir", home)
    lab.server.start()
    assert keys_in(home) == keys and ada.json("recovery")["restored_at"] is None
    assert run(["tar", "-tf", backup]).stdout.startswith("berth-backup.json\n")
