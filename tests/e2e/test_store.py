"""Finished logs and archives live in a folder or a bucket, which belongs to one database."""
import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab import PATIENCE, PSQL, child_of, run, scratch_folder, until, write
from stored import all_moved, server_command, socket_url, use_folder
from stores import MINIO, SECRET, Bucket, Folder, Minio

NUMBERS = "".join(f"{n}\n" for n in range(1, 400001))  # what `seq 400000` prints: three chunks


@contextlib.contextmanager
def new_minio(tls=False):
    if not MINIO.exists():
        pytest.skip("no S3 server: tests/install-from-conda installs MinIO, and needs micromamba")
    with scratch_folder() as folder:
        minio = Minio(folder, tls)
        try:
            yield minio
        finally:
            minio.kill()


@pytest.fixture(scope="module")
def running_minio():
    with new_minio() as minio:
        yield minio


@pytest.fixture
def minio(running_minio, bare_lab):
    bare_lab.env.update(running_minio.variables)
    return running_minio if running_minio.alive() else running_minio.start()


@pytest.fixture(params=["folder", "bucket"])
def new_store(request, bare_lab):
    if request.param == "folder":
        return lambda: Folder(bare_lab.dir / f"store-{os.urandom(4).hex()}")
    minio = request.getfixturevalue("minio")
    return lambda: Bucket(minio, "our/lab/")


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def lab(bare_lab, store):
    return bare_lab.open("--store", store.location)


def ask(server, statement):
    return server.sql(statement).stdout.strip()


def finished_job(lab, command="seq 400000; cp data copy"):
    """It has a snapshot, a log and a returned file, which have all moved."""
    write(lab.ada.project / "data", os.urandom(3 << 19))
    job = lab.ada.shell(command)
    assert lab.ada.finish(job)["state"] == "succeeded"
    until(lambda: ask(lab.server, "SELECT count(*) FROM fetches WHERE result IS NULL") == "0")
    all_moved(lab.server)
    return job


def check_job(lab, job):
    ada, into = lab.ada, f"../back-{os.urandom(4).hex()}"
    assert ada.log(job) == NUMBERS
    ada.berth("get", job, into)
    assert (ada.project / into / "copy").read_bytes() == (ada.project / "data").read_bytes()


def name_in(home, age_s=0, folder="3f"):
    """The name of a new object under the ID HOME, as if it had been made so long ago."""
    return f"{home}/{folder}/{folder}{int(time.time()) - age_s:010x}{os.urandom(10).hex()}"


def store_id(server):
    return ask(server, "SELECT id FROM object_store")


def add_objects(server, store, names, lasting):
    """As content does it: a table of references, with the trigger."""
    for name in names:
        store.put(name, b"content")
    keys = " ".join(name[-32:] for name in names)
    server.sql("CREATE TABLE IF NOT EXISTS parts (object text); CREATE OR REPLACE TRIGGER dropped"
               " AFTER DELETE ON parts FOR EACH ROW EXECUTE FUNCTION drop_object();"
               f" WITH added AS (INSERT INTO objects SELECT unnest(string_to_array('{keys}', ' ')),"
               f" {lasting} RETURNING key) INSERT INTO parts TABLE added")


def sweep(server):
    server.sql("UPDATE object_store SET sweep_at = now()")
    until(lambda: ask(server, "SELECT sweep_at > now() AND NOT EXISTS (SELECT FROM objects"
                              " WHERE dropped_at IS NOT NULL) FROM object_store") == "t",
          "the sweep", 2 * PATIENCE)


@contextlib.contextmanager
def held_backups(lab, *options):
    """Gives a function that starts a backup, whose pg_dump takes its snapshot and then waits."""
    server, started = lab.server, []
    locks = "SELECT count(*) FROM pg_locks WHERE relation = 'slow'::regclass"

    def start(name):
        started.append(subprocess.Popen(
            [lab.bin / "berth-server", "backup", lab.dir / f"{name}.tar.zst", "--dir", server.dir,
             "--database", socket_url(server), *options], env=lab.env))
        until(lambda: int(ask(server, locks)) == len(started) + 1)
        return started[-1]

    server.sql("CREATE TABLE slow ()")
    with subprocess.Popen([PSQL, "-XAtq", socket_url(server)], stdin=subprocess.PIPE) as psql:
        psql.stdin.write(b"BEGIN; LOCK slow;\n")
        psql.stdin.flush()
        until(lambda: ask(server, locks) == "1")
        yield start


def refusal(server):
    return run(server.argv, 1, env=server.env).stderr


@pytest.mark.sanitized
def test_what_is_finished_moves_to_the_store_compressed_and_a_purge_erases_it(lab, store, desk):
    ada, go_on = lab.ada, lab.dir / "go-on"
    running = ada.shell(f"echo one; until [ -e {go_on} ]; do sleep 0.1; done; echo two",
                        "--cpus", 1)
    ada.speaks(running)
    growing = ask(lab.server, "SELECT key FROM blobs WHERE key LIKE 'log/%'")
    until(lambda: ask(lab.server, "SELECT string_agg(key, '') FROM blobs WHERE NOT moved")
          == growing)
    go_on.touch()
    ada.finish(running)
    job = finished_job(lab)

    assert ask(lab.server, "SELECT count(data) FROM chunks") == "0"
    check_job(lab, job)
    assert ada.log(running) == "one\ntwo\n"
    for offset in 1, (1 << 20) - 1, 1 << 20, len(NUMBERS) - 1:
        part = lab.server.request("GET", f"/v1/jobs/{job}/log?offset={offset}", token=ada.token)[1]
        assert len(part) >= min(1 << 20, len(NUMBERS) - offset)
        assert part == NUMBERS[offset:offset + len(part)].encode()
    keys = ask(lab.server, "SELECT object FROM chunks WHERE blob LIKE 'log/%'"
                           f" AND blob <> '{growing}' ORDER BY start").split()
    packed = b"".join(store.get(f"{store_id(lab.server)}/{key[:2]}/{key}") for key in keys)
    assert len(packed) < len(NUMBERS) / 2
    assert run(["zstd", "-dc", write(lab.dir / "log.zst", packed)]).stdout == NUMBERS

    again = int(ada.berth("rerun", job).stdout)  # its snapshot comes from the store
    ada.finish(again)
    check_job(lab, again)
    ada.berth("purge", running, job, again)
    until(lambda: not store.objects() and ask(lab.server, "SELECT count(*) FROM objects") == "0")


def test_a_progress_bar_leaves_the_database_while_it_runs_and_takes_a_tenth(bare_lab):
    lab, go_on = bare_lab.open(), bare_lab.dir / "go-on"
    lab.agent("desk")
    bar = subprocess.run([sys.executable, Path(__file__).with_name("progress_bar.py")],
                         capture_output=True, check=True).stderr
    job = lab.ada.shell(f"cat {write(lab.dir / 'bar', bar)};"
                        f" until [ -e {go_on} ]; do sleep 0.1; done")

    def logged():
        with lab.ada.spawn("logs", job, text=False) as reader:
            return reader.communicate()[0]

    until(lambda: ask(lab.server, f"SELECT size = {len(bar)} AND sum(length(data)) < 1 << 20"
                                  " FROM blobs JOIN chunks ON blob = key GROUP BY key") == "t")
    assert logged() == bar
    go_on.touch()
    lab.ada.finish(job)
    all_moved(lab.server)
    assert logged() == bar
    keys = ask(lab.server, "SELECT object FROM chunks").split()
    assert sum(next(lab.server.store.glob(f"*/*/{key}")).stat().st_size
               for key in keys) < len(bar) / 10


def test_a_log_that_grows_after_it_has_moved_is_read_whole(bare_lab):
    lab = bare_lab.open()
    lab.agent("desk")
    job = finished_job(lab, "echo early")
    lab.server.sql("INSERT INTO chunks SELECT key, size, 'late' FROM blobs WHERE key LIKE 'log/%';"
                   " UPDATE blobs SET size = size + 4 WHERE key LIKE 'log/%'")
    assert lab.ada.log(job) == "early\nlate"
    lab.server.sql("UPDATE blobs SET moved = false")
    all_moved(lab.server)
    assert lab.ada.log(job) == "early\nlate"


def test_what_keep_files_and_keep_logs_delete_leaves_the_store(bare_lab):
    lab = bare_lab.open("--keep-files", "1d", "--keep-logs", "1d")
    lab.agent("desk")
    finished_job(lab)
    store = Folder(lab.server.dir / "store")
    assert store.objects()
    lab.server.sql("UPDATE blobs SET used_at = now() - interval '2 days';"
                   "UPDATE trees SET used_at = now() - interval '2 days';"
                   "UPDATE jobs SET ended_at = ended_at - interval '2 days'")
    lab.server.stop()
    lab.server.start()
    until(lambda: not store.objects())


def test_a_store_that_is_down_loses_nothing_and_the_chores_catch_up(lab, store, desk):
    ada, old = lab.ada, finished_job(lab)
    before = store.objects()
    store.go_down()
    status, answer = lab.server.request("GET", f"/v1/jobs/{old}/log", token=ada.token)
    assert status == 503 and "store" in answer["message"]
    lab.server.sql("INSERT INTO blobs (key, size, lasting) VALUES ('log/late', 4, true);"
                   " INSERT INTO chunks VALUES ('log/late', 0, 'late')")
    ada.berth("purge", old)
    for chore in "moving to the store", "erasing from the store":
        until(lambda: chore in lab.server.log.read_text())
    assert ask(lab.server, "SELECT count(data) FROM chunks") == "1"
    store.come_back()
    all_moved(lab.server)
    until(lambda: not before & store.objects())
    check_job(lab, finished_job(lab))


def test_a_lost_or_damaged_object_is_named_and_later_backups_go_on(lab, store, desk):
    job = finished_job(lab, "echo precious")
    key = ask(lab.server, "SELECT object FROM chunks WHERE blob LIKE 'log/%'")
    name = f"{store_id(lab.server)}/{key[:2]}/{key}"
    store.put(name, store.get(name).replace(b"precious", b"previous"))
    answer = lab.server.request("GET", f"/v1/jobs/{job}/log", token=lab.ada.token)
    assert answer[0] == 500
    assert f"{key} in the server's store is damaged" in f"{answer}{lab.server.log.read_text()}"
    store.delete(name)
    assert f"lost the object {key}" in lab.ada.refused("logs", job)
    backup = lab.dir / "lab.tar.zst"
    assert "lacks 1 object" in server_command(lab, "backup", backup, "--dir", lab.server.dir,
                                              "--store", store.location, status=1).stderr
    server_command(lab, "restore", backup, "--dir", lab.dir / "new")


def test_only_old_objects_that_no_row_names_are_swept_and_many_are_dropped_at_once(lab, store):
    server = lab.server
    home = store_id(server)
    known = {name_in(home, 9000, "7f") for _ in range(1100)}  # more than one page
    add_objects(server, store, known, "false")
    orphans = {name_in(home, 8000, folder) for folder in ("00", "7f", "ff")}
    kept = {name_in(home, 60), f"{home}/7f/notes", name_in("0" * 16, 9000)}
    for name in orphans | kept:
        store.put(name, b"left by a crash")
    sweep(server)
    assert store.objects() == known | kept
    server.sql("DELETE FROM parts")
    until(lambda: store.objects() == kept)


def test_a_database_that_was_put_back_sweeps_nothing_of_its_newer_self(bare_lab):
    server = bare_lab.open().server
    store, newer = Folder(server.store), name_in(store_id(server), 9000)
    store.put(newer, b"the newer database has a row for it")
    store.put(f"{store_id(server)}/mark", b"50\n")
    server.stop()
    sweep(server.start())
    assert store.objects() == {newer} and "ahead of the database" in server.log.read_text()


def test_a_server_with_the_wrong_store_refuses_to_start(lab, store, new_store):
    first, url = lab.server, socket_url(lab.server)

    def second(*options):
        server = lab.new_server("--database", url, name="second").share_keys_of(first)
        server.argv[-2:] = options
        return server

    first.sql("CREATE DATABASE other")
    theirs = new_store()
    other = lab.new_server("--database", socket_url(first, "other"), "--store", store.location,
                           name="other")
    assert "is another lab's" in refusal(other)
    other.argv[-1] = theirs.location
    other.start().stop()

    empty = new_store()
    for options in [], ["--store", empty.location], ["--store", theirs.location]:
        said = refusal(second(*options))
        assert "is not this lab's" in said and f"last used {store.location}" in said
    assert not empty.names() and not (lab.dir / "second/store").exists()
    assert "is not this lab's" in server_command(lab, "backup", lab.dir / "lab.tar.zst", "--dir",
                                                 first.dir, status=1).stderr
    assert not list(lab.dir.glob("lab.tar.zst*"))
    assert "out of date" in refusal(second("--store", store.copy_to(empty).location))
    second("--store", store.location).start().stop()


def test_two_servers_share_a_store(bare_lab, store):
    lab = bare_lab
    first, second = lab.new_pair()
    for server in first, second:
        server.argv += ["--store", store.location, "--url", f"{first.url},{second.url}"]
    lab.open_pair()
    lab.agent("desk")
    job = finished_job(lab)
    assert len(store.objects()) == int(ask(first, "SELECT count(*) FROM objects")) > 3
    first.kill()
    check_job(lab, job)
    lab.ada.berth("purge", job)
    until(lambda: not store.objects())


def test_a_store_moves_by_copying_and_the_old_copy_is_then_refused(bare_lab, store):
    lab = bare_lab.open()
    lab.agent("desk")
    job = finished_job(lab)
    lab.server.stop()
    Folder(lab.server.store).copy_to(store)
    use_folder(lab.server, lab.server.dir, "--store", store.location).start()
    check_job(lab, job)
    lab.server.stop()
    said = refusal(use_folder(lab.server, lab.server.dir))
    assert "out of date" in said and f"last used {store.location}" in said


@pytest.mark.sanitized
def test_a_restored_lab_and_its_old_server_leave_each_others_objects_alone(lab, store, desk):
    old, job, backup = lab.server, finished_job(lab), lab.dir / "lab.tar.zst"
    passing, largest = name_in(store_id(old)), name_in(store_id(old), 9000)
    add_objects(old, store, [passing], "false")
    add_objects(old, store, [largest], "true")
    store.put(largest, os.urandom(5 << 20))
    desk.stop()
    before, option = store.objects(), ["--store", store.location]
    server_command(lab, "backup", backup, "--dir", old.dir, *option)
    said = server_command(lab, "restore", backup, "--dir", lab.dir / "new", *option).stderr
    assert f"also has {store_id(old)}" in said
    new = lab.new_server(*option, name="new").start()
    restored = {name.replace(store_id(old), store_id(new)) for name in before - {passing}}
    assert store.objects() == before | restored and not before & restored
    assert store.get(largest.replace(store_id(old), store_id(new))) == store.get(largest)
    assert int(ask(new, "SELECT count(*) FROM objects")) == len(restored)

    sweep(new)
    assert store.objects() == before | restored
    lab.ada.berth("purge", job)
    old.sql("DELETE FROM parts")
    sweep(old)
    assert store.objects() == restored
    lab.ada.berth("login", new.url)
    check_job(lab, job)


def test_a_backup_has_what_is_purged_while_it_runs_and_nothing_purged_before(bare_lab):
    lab = bare_lab.open()
    lab.agent("desk")
    server, store = lab.server, Folder(lab.server.store)
    job = finished_job(lab)
    needed = store.objects()
    passing, earlier = name_in(store_id(server)), name_in(store_id(server))
    add_objects(server, store, [earlier], "true")

    with held_backups(lab) as start_backup:
        first = start_backup("first")
        server.sql("DELETE FROM parts")
        second = start_backup("second")
        lab.ada.berth("purge", job)
        add_objects(server, store, [passing], "false")
        server.sql("DELETE FROM parts")
        until(lambda: passing not in store.objects())  # it does not wait for a backup
        assert store.objects() == needed | {earlier}
    assert (first.wait(PATIENCE), second.wait(PATIENCE)) == (0, 0)
    until(lambda: not store.objects())
    assert [earlier[-32:] in run(["tar", "-tf", lab.dir / f"{name}.tar.zst"]).stdout
            for name in ("first", "second")] == [True, False]

    server.stop()
    shutil.rmtree(server.dir / "postgres")  # the database alone is lost
    server_command(lab, "restore", lab.dir / "second.tar.zst", "--dir", server.dir)
    server.start()
    check_job(lab, job)


def test_a_wrong_bucket_or_key_is_named_with_its_fix_and_no_secret(bare_lab, minio):
    lab, bucket = bare_lab, Bucket(minio)
    lab.open()
    lab.server.sql("CREATE DATABASE other")
    url = socket_url(lab.server, "other")
    server = lab.new_server("--database", url, "--store", bucket.location, name="other")
    for location, variables, status, words in [
        ("s3://no-such-bucket", {}, 1, "make the bucket"),
        (bucket.location, {"AWS_SECRET_ACCESS_KEY": SECRET + "x"}, 1, "check AWS_SECRET_ACCESS"),
        (bucket.location, {"AWS_ACCESS_KEY_ID": "stranger"}, 1, "check AWS_ACCESS_KEY_ID"),
        (bucket.location, {"AWS_REGION": "us-east-2"}, 1, "set AWS_REGION"),
        (bucket.location, {"AWS_SESSION_TOKEN": SECRET}, 1, "store failed"),
        (bucket.location, {"AWS_ENDPOINT_URL": lab.server.url}, 1, "cannot reach its store"),
        (bucket.location, {"AWS_SECRET_ACCESS_KEY": ""}, 2, "needs a key"),
        (bucket.location, {"AWS_SESSION_TOKEN": "a\r\nb: c"}, 2, "one word"),
        (bucket.location, {"AWS_REGION": "a:b"}, 2, "AWS_REGION must"),
        (bucket.location, {"AWS_ENDPOINT_URL": f"http://a:{SECRET}@{minio.address}"}, 2, "address"),
        *[(wrong, {}, 2, "--store takes") for wrong in
          ("s3://", "s3:///a", "s3://a/../b", f"s3://a:{SECRET}@b", "s3://" + "a" * 600,
           "gs://bucket")],
    ]:
        said = run([*server.argv[:-1], location], status, env=dict(lab.env, **variables)).stderr
        assert words in said and SECRET not in said, said
    assert not bucket.names()
    server.start().stop()
    assert len(bucket.names()) == 1


def test_a_bucket_behind_tls_needs_a_certificate_that_is_trusted(bare_lab):
    lab = bare_lab
    with new_minio(tls=True) as minio:
        bucket = Bucket(minio.start())
        lab.env.update(minio.variables)
        assert "certificate" in refusal(lab.new_server("--store", bucket.location, name="wary"))
        lab.env["AWS_CA_BUNDLE"] = str(minio.certificate)
        lab.open("--store", bucket.location).agent("desk")
        job = finished_job(lab)
        check_job(lab, job)
        lab.ada.berth("purge", job)
        until(lambda: not bucket.objects())


def test_the_buckets_secret_reaches_no_child_log_or_backup(bare_lab, minio):
    bucket = Bucket(minio)
    server = bare_lab.open("--store", bucket.location).server
    with held_backups(bare_lab, "--store", bucket.location) as start_backup:
        backup = start_backup("lab")
        inherited = Path(f"/proc/{child_of(backup.pid)}/environ").read_text()
    assert backup.wait(PATIENCE) == 0 and "AWS_REGION" in inherited
    assert SECRET not in (inherited + server.log.read_text()
                          + run(["zstd", "-dc", bare_lab.dir / "lab.tar.zst"]).stdout)
