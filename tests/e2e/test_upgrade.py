"""What a release stored opens whole, and the jobs that it had under way finish."""
import http.server
import json
import os
import shutil
import tarfile
import time

import pytest

from lab import DATA, PROTOCOL, ROOT, Agent, Member, run, until, write
from puppet import Puppet, direct_run, stamp
from receivers import Hook
from stored import (FIXTURE_PLACE, all_moved, load_dump, rows, server_command, socket_url,
                    use_folder)

LABS = sorted(DATA.glob("released/*/lab.tar.xz"))
each_release = pytest.mark.parametrize("archive", LABS, ids=lambda path: path.parent.name)


def has(new, old):
    """Whether an answer says all that an older one did."""
    if isinstance(old, dict):
        return all(has(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(has, new, old))
    assert new == old
    return True


def unpack(archive, lab):
    """As if that lab had lived in this one's folder, and at its address. Returns its answers."""
    with tarfile.open(archive) as tar:
        address = json.load(tar.extractfile("answers.json"))["address"]

        def moved(data):
            data = data.replace(bytes(FIXTURE_PLACE), bytes(lab.dir))
            return data.replace(address.encode(), f"127.0.0.1:{lab.server.port}".encode())

        for member in tar:
            path = lab.dir / member.name
            if member.issym():
                path.symlink_to(moved(member.linkname.encode()).decode())
            elif member.isdir():
                path.mkdir(member.mode, parents=True, exist_ok=True)
            else:
                data = tar.extractfile(member).read()
                write(path, data if path.suffix == ".zst" else moved(data)).chmod(member.mode)
    return json.loads((lab.dir / "answers.json").read_text())


def open_stored(lab, archive):
    """Starts the server on what that lab stored, long ago. Returns its answers."""
    server = lab.server = lab.new_server("--sendmail", "false")
    server.dir.mkdir()
    run(["cp", "-a", lab.template, server.dir])
    server.start().kill()
    for key in server.dir.glob("*.key"):
        key.unlink()
    lab.ada, lab.bob = Member(lab, "ada"), Member(lab, "bob")
    answers = unpack(archive, lab)
    load_dump(server, lab.dir / "database.sql")
    server.sql("UPDATE blobs SET used_at = now(); UPDATE agents SET seen_at = NULL")
    server.start()
    lab.agents.append(Agent(lab, lab.ada, "desk", {}))
    return answers


@each_release
def test_a_whole_lab_goes_on_with_its_keys_login_and_agent_folder(bare_lab, archive):
    lab = bare_lab
    answers = open_stored(lab, archive)
    server, ada, agent = lab.server, lab.ada, lab.agents[0]

    def check(ended):
        assert {str(job["id"]): job["name"] for job in ada.json("history")} == answers["names"]
        assert has([ada.show(job["id"]) for job in ended], ended)
        assert {job: ada.log(job) for job in answers["logs"]} == answers["logs"]
        assert has(ada.balance("desk"), answers["balance"])

    for job in answers["ended"]:
        if job["id"] == answers["with_credentials"]:
            del job["options"]  # its variable is now shown as a secret
    check(answers["ended"])
    assert ada.json("get", 1, "back")["written"] == ["result"]
    agent.start()
    for job, log in answers["unfinished"].items():
        seen = ada.finish(job)
        assert (seen["state"], len(seen["attempts"]), ada.log(job)) == ("succeeded", 1, log)
    assert ada.json("get", 1, "more", "--fetch", "data")["written"] == ["data"]  # from its folder
    until(lambda: ada.balance("desk")["held"] == 0)
    all_moved(server)
    assert {job: ada.log(job) for job in answers["logs"]} == answers["logs"]
    again = ada.finish(int(ada.berth("rerun", 1).stdout))
    assert (again["project"], ada.log(again["id"])) == ("nlp", "trained\n")

    agent.stop()
    server.kill()
    server.sql("CREATE DATABASE restored")
    url = socket_url(server, "restored")
    lab.new_server()  # never started: the lab stops its PostgreSQL
    server_command(lab, "restore", lab.dir / "backup.tar.zst", "--dir", lab.dir / "restored",
                   "--database", url)
    use_folder(server, lab.dir / "restored", "--database", url, "--sendmail", "false").start()
    check([dict(job, attempts=[{}] * len(job["attempts"])) for job in answers["ended"]])


@each_release
def test_what_a_release_stored_is_now_kept_and_its_credentials_are_their_owners(bare_lab, archive):
    lab = bare_lab
    job = open_stored(lab, archive)["with_credentials"]
    ada, bob, agent = lab.ada, lab.bob, lab.agents[0]
    lab.server.sql("UPDATE blobs SET used_at = now() - interval '2 years'")
    for path in agent.work.rglob("*"):
        os.utime(path, (time.time() - 300 * 86400,) * 2, follow_symlinks=False)
    lab.server.stop()
    lab.server.start()
    assert "\nkeep: 30d " in agent.profile.read_text()
    agent.command("run", "--once")
    assert "\nkeep: unlimited " in agent.profile.read_text()
    agent.edit_profile("serves: [ada]", "serves: all")
    lab.server.sql("UPDATE agents SET shared = true")
    agent.start()
    assert ada.json("get", 1, "--fetch", "data")["written"] == ["data"]
    assert ada.log(ada.finish(int(ada.berth("rerun", job).stdout))["id"]) == ada.log(job)
    assert ada.json("get", job)["written"] == [".env"]

    assert "fixture1" not in json.dumps([bob.show(job), bob.json("history")])
    assert bob.json("history", "fixture1") == []
    assert "hold a credential, in .env" in bob.refused("get", job)
    spec = lab.server.request("GET", f"/v1/jobs/{job}/spec", token=bob.token)[1]
    nosy = {"name": "nosy", "argv": ["true"], "snapshot": spec["snapshot"]}
    assert lab.server.request("POST", "/v1/jobs", nosy, bob.token)[0] == 403
    assert bob.finish(int(bob.berth("rerun", 1).stdout))["state"] == "succeeded"


def install(lab, programs, *names):
    """Over the old ones, as a package does."""
    for name in names:
        (lab.bin / name).unlink(missing_ok=True)
        shutil.copy(programs / name, lab.bin)


def open_released(lab, archive):
    """Starts a lab with that release's programs. Returns the folder of today's."""
    released, programs = ROOT / "build/released" / archive.parent.name / "build/bin", lab.bin
    if not released.exists():
        pytest.skip("this checkout has no history for tests/build-released")
    lab.bin, lab.template = lab.dir / "bin", None
    lab.bin.mkdir()
    install(lab, released, "berth", "berth-agent", "berth-server")
    lab.open()
    return programs


@each_release
def test_jobs_that_a_release_has_queued_or_running_finish_after_the_upgrade(bare_lab, yen, archive):
    lab = bare_lab
    programs = open_released(lab, archive)
    ada = lab.ada
    key = ada.berth("key").stdout.split("[")[1].split("]")[0]
    agents = [lab.agent(yen, "--signer", key), lab.agent("desk")]
    ada.env["PIN"] = "1234"
    write(ada.project / "data", "read\n")
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -t 5\necho $PIN $HF_TOKEN | wc -c\n"
          "until [ -e ~/go ]; do sleep 0.1; done; cat data | tee result; echo >>~/runs\n")

    def submit(*words):
        done = ada.berth("submit", "--secret", "PIN", "--set", "HF_TOKEN=abc", *words, "job.sh")
        return [int(job) for job in done.stdout.split()]

    running = submit("--cluster", "yen") + submit("--cluster", "desk")
    for job in running:
        ada.speaks(job)
    others = yen.fill()
    queued = submit("--gpus", 1) + submit("--gpus", 1, "--array", "1-2", "--pack", 2)
    waiting = submit("--after", running[0], "--cluster", "yen")
    ada.reaches(queued[0], "queued")
    until(lambda: len(yen.queue("-t", "PD")) >= 2, "the group's place")

    lab.server.stop()
    install(lab, programs, "berth-server")
    lab.server.start()
    assert "upgrade this program, by installing" in ada.refused("ls")
    for agent in agents:
        until(lambda: "upgrade berth-agent" in agent.log.read_text(), "the agent to be told")
        agent.stop()
    install(lab, programs, "berth", "berth-agent")
    for agent in agents:
        agent.start()
    write(ada.home / "go", "")
    yen.run("scancel", *others)
    for job in running + queued + waiting:
        assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", "9\nread\n")
        assert ada.json("get", job, job)["written"] == ["result"]
    assert (ada.home / "runs").read_text() == "\n" * 6


@each_release
def test_what_a_release_renewed_and_priced_goes_on_by_periods_and_records(bare_lab, archive):
    lab, hour = bare_lab, 3600
    programs, turn = open_released(lab, archive), int(time.time()) - hour
    ada, agent = lab.ada, lab.agent("desk")

    def figures():
        return [ada.balance("desk")[key] for key in ("granted", "spent", "held", "available")]

    def record(job, hours):
        token = lab.server.sql(f"SELECT permit FROM jobs WHERE id = {job}").stdout.strip()
        return direct_run(job, turn - 4 * hour, hours * hour, 0, token=token, is_recorded=True)

    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 2)
    lab.admin.berth("credits", "grant", "desk", 100, "--starts", stamp(turn - 50 * hour),
                    "--expires", "2099-01-01", "--renew", "year")
    ended = ada.finish(ada.shell("true", "--time", "1h"))
    running = ada.shell("echo up; until [ -e ~/go ]; do sleep 0.1; done", "--time", "10h")
    ada.reaches(running, "running")
    lab.server.sql(f"""UPDATE runs SET started_at = '{stamp(turn - 4 * hour)}'
                       WHERE job_id = {running};
                       UPDATE uses SET at = '{stamp(turn - 20 * hour)}';
                       UPDATE allocations SET expires = '{stamp(turn)}'""")
    assert figures()[3] == 100 + 8 - 20  # it has kept back what the job has used so far

    agent.stop()
    lab.server.stop()
    install(lab, programs, "berth", "berth-agent", "berth-server")
    lab.server.start()
    assert figures() == [100, 0, 20, 80]
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 10)
    agent.start()
    write(ada.home / "go", "")
    ada.finish(running)
    other = Puppet(lab, "desk")
    other.imports(record(running, 3), record(ended["id"], 1))
    assert [ada.show(job)["cost"] for job in (running, ended["id"])] == [6, ended["cost"]]
    assert figures() == [100, 0, 0, 100]
    other.imports(direct_run(9, turn - 15 * hour, 10 * hour, 0))  # more than the old period had
    assert figures()[1] == round(6 + ended["cost"], 6)


def test_a_migration_that_fails_changes_nothing_and_other_releases_are_told_apart(lab, ada):
    def error(*words):
        return server_command(lab, *words, "--dir", lab.server.dir, status=1).stderr

    token = Puppet(lab, "site").token
    for protocol, side in (PROTOCOL - 1, "berth-agent"), (PROTOCOL + 1, "berth-server"):
        sender = {"protocol": protocol, "instance": "same", "host": "login"}
        _, answer = lab.server.request("POST", "/v1/agent/poll", {"sender": sender}, token)
        assert f"upgrade {side}" in answer["message"]
    for protocol, side in (PROTOCOL - 1, "this program"), (PROTOCOL + 1, "berth-server"):
        status, answer = lab.server.request("GET", "/v1/jobs", None, ada.token,
                                            {"User-Agent": f"berth/9.0 protocol/{protocol}"})
        assert status == 422 and f"upgrade {side}" in answer["message"]

    lab.server.sql("UPDATE migrations SET name = '010-of-a-fork.sql' WHERE number = 10")
    assert "upgrade berth-server" in error("invite", "admin")
    lab.server.kill()
    with tarfile.open(LABS[0]) as tar:
        tar.extract("database.sql", lab.dir)
    load_dump(lab.server, lab.dir / "database.sql")
    assert "older release" in error("invite", "admin")

    # The last migration cannot be recorded, so all others will have been applied when it fails.
    last = max(ROOT.glob("sql/[0-9]*.sql")).name
    lab.server.sql(f"ALTER TABLE migrations ADD CONSTRAINT spoilt CHECK (name <> '{last}')")
    lab.server.sql("CREATE DATABASE old TEMPLATE postgres")
    before = rows(lab.server, "old")
    said = error("--database", socket_url(lab.server, "old"), "--listen", "127.0.0.1:0")
    assert f"{last} failed, and the database is as it was" in said
    assert rows(lab.server, "old") == before and len(before["migrations"]) == 15

    # A backup needs no migration, so it can be made first; restoring it migrates it.
    lab.server.sql("ALTER TABLE migrations DROP CONSTRAINT spoilt")
    lab.server.sql("CREATE DATABASE new")
    new = ["--dir", lab.dir / "new", "--database", socket_url(lab.server, "new")]
    server_command(lab, "backup", lab.dir / "old.tar.zst", "--dir", lab.server.dir, "--database",
                   socket_url(lab.server))
    assert "blocks 1 job" in server_command(lab, "restore", lab.dir / "old.tar.zst", *new).stderr


def test_a_client_says_that_a_server_which_refuses_it_is_older(lab, ada):
    """A stand-in with the lab's certificate refuses as the servers of other protocols do."""
    refusal = {"error": "invalid", "message": "the key 'later' is unknown"}
    answers = [(400, refusal), (400, dict(refusal, protocol=PROTOCOL - 1)),
               (400, dict(refusal, protocol=PROTOCOL))]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, answer = answers.pop(0)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(json.dumps(answer))))
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    other = Hook([lab.server.dir / "server.key"])
    other.RequestHandlerClass = Handler
    login = json.loads(ada.login_file.read_text())
    ada.login_file.write_text(json.dumps(dict(login, url=other.origin)))
    try:
        assert "upgrade berth-server" in ada.refused("recovery")
        assert "upgrade berth-server" in ada.refused("recovery")
        assert "'later' is unknown" in ada.refused("recovery")
    finally:
        other.close()
