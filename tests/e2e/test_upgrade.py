"""What a released version stored opens whole, and its agents keep working."""
import base64
import http.server
import json
import tarfile
import time

import pytest

from lab import DATA, Agent, Member, run, until, write
from puppet import Puppet
from receivers import Hook
from stored import FIXTURE_PLACE, load_dump, rows, server_command, socket_url, use_folder

RELEASES = sorted(path.parent for path in DATA.glob("released/*/database.sql"))
LABS = sorted(DATA.glob("released/*/lab.tar.xz"))
FIRST_SPEC_KEYS = {"name", "project", "tags", "resources", "clusters", "script", "script_path",
                   "argv", "variables", "snapshot", "needs", "manner", "options", "chdir", "fetch",
                   "secrets"}


def has(new, old):
    """Whether an answer says all that an older one did."""
    if isinstance(old, dict):
        return all(has(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(has, new, old))
    assert new == old
    return True


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, lab):
    """Starts the server on the release's database, with ada logged in as its member."""
    lab.server.kill()  # which leaves its PostgreSQL
    load_dump(lab.server, request.param / "database.sql")
    lab.server.sql("UPDATE blobs SET used_at = now()")  # or they would be too old to keep
    lab.server.start()
    answers = json.loads((request.param / "answers.json").read_text())
    lab.ada.env["BERTH_TOKEN"] = answers["member"]
    return dict(answers, dir=request.param)


def test_its_jobs_credits_logs_files_and_profile_are_all_there(lab, ada, release):
    assert has([ada.show(job["id"]) for job in release["jobs"]], release["jobs"])
    assert has(ada.json("credits"), release["credits"])
    assert [ada.log(job) for job in (1, 2, 3)] == ["trained\n", "broken\n", "started\n"]
    assert ada.json("get", 1, "back")["written"] == ["result"]

    agent = lab.joined_agent("bench")
    lines = (release["dir"] / "agent.yaml").read_text().splitlines(keepends=True)
    agent.profile.write_text("".join(f"work_dir: {agent.work}\n" if line.startswith("work_dir")
                                     else line for line in lines))
    agent.start()
    again = ada.finish(int(ada.berth("rerun", 1, "--cluster", "bench").stdout))
    assert (again["state"], again["project"], ada.log(again["id"])) == \
        ("succeeded", "nlp", "trained\n")


def test_its_agent_finishes_its_jobs_and_gets_only_what_it_can_read(lab, ada, release):
    def call(method, path, body=None):
        status, answer = lab.server.request(method, f"/v1/agent/{path}", body, release["agent"])
        assert status < 300, answer
        return answer

    def orders():
        greeting = {"protocol": 1, "instance": "same", "host": "login"}
        answer = call("POST", "poll", {"greeting": greeting, "version": 0})
        return {order["job_id"]: order for order in answer["orders"]}

    running = orders()[3]
    assert running["permit"] and running["submitted"] and orders()[4]["permit"]
    call("PUT", f"attempts/{running['token']}/log?offset=8", b"ended\n")
    now = int(time.time() * 1000)
    call("POST", "reports", {"now_ms": now, "reports": [{
        "token": running["token"], "stage": "ended", "outcome": "succeeded", "exit_code": 0,
        "runs": [{"number": 0, "started_ms": now - 10000, "ended_ms": now}]}]})
    assert (ada.show(3)["state"], ada.show(3)["cost"], ada.log(3)) == \
        ("succeeded", 2, "started\nended\n")

    script = "#!/bin/sh\n#SBATCH -t 1 --signal=USR1 --mail-type=END\ntrue\n"
    (ada.project / "job.sh").write_text(script)
    run(["git", "init", "-q", ada.project])
    job = ada.submit("--retry", 2, "--after", 3, "job.sh")
    spec = call("GET", f"attempts/{orders()[job]['token']}/spec")
    assert set(spec) <= FIRST_SPEC_KEYS and spec["manner"] == {"dialect": "slurm"}
    assert base64.b64decode(spec["script"]).decode() == script
    assert "too old" in ada.refused("submit", "--array", "1-2", "job.sh")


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


@pytest.mark.parametrize("archive", LABS, ids=lambda path: path.parent.name)
def test_a_whole_lab_goes_on_with_its_keys_login_and_agent_folder(bare_lab, archive):
    lab, freshen = bare_lab, "UPDATE blobs SET used_at = now(); UPDATE agents SET seen_at = NULL"
    server = lab.server = lab.new_server("--sendmail", "false")
    server.dir.mkdir()
    run(["cp", "-a", lab.template, server.dir])
    server.start().kill()
    for key in server.dir.glob("*.key"):
        key.unlink()
    ada = Member(lab, "ada")
    answers = unpack(archive, lab)
    load_dump(server, lab.dir / "database.sql")
    server.sql(freshen)

    def check(ended):
        assert {str(job["id"]): job["name"] for job in ada.json("history")} == answers["names"]
        assert has([ada.show(job["id"]) for job in ended], ended)
        assert {job: ada.log(job) for job in answers["logs"]} == answers["logs"]
        assert has(ada.balance("desk"), answers["balance"])

    server.start()
    check(answers["ended"])
    assert ada.json("get", 1, "back")["written"] == ["result"]
    lab.agents.append(Agent(lab, ada, "desk", {}))
    agent = lab.agents[0].start()
    for job, log in answers["unfinished"].items():
        seen = ada.finish(job)
        assert (seen["state"], len(seen["attempts"]), ada.log(job)) == ("succeeded", 1, log)
    assert ada.json("get", 1, "more", "--fetch", "data")["written"] == ["data"]  # from its folder
    until(lambda: ada.balance("desk")["held"] == 0)

    if (lab.dir / "backup.tar.zst").exists():
        agent.stop()
        server.kill()
        server.sql("CREATE DATABASE restored")
        url = socket_url(server, "restored")
        lab.new_server()  # never started: the lab stops its PostgreSQL
        server_command(lab, "restore", lab.dir / "backup.tar.zst", "--dir", lab.dir / "restored",
                       "--database", url)
        run(["psql", "-Xc", freshen, url])
        use_folder(server, lab.dir / "restored", "--database", url, "--sendmail", "false").start()
        check([dict(job, attempts=[{}] * len(job["attempts"])) for job in answers["ended"]])


def test_a_migration_that_fails_changes_nothing_and_other_releases_are_told_apart(lab, ada):
    def error(*words):
        return server_command(lab, *words, "--dir", lab.server.dir, status=1).stderr

    token = Puppet(lab, "site").token
    for protocol, side in (0, "berth-agent"), (99, "berth-server"):
        greeting = {"protocol": protocol, "instance": "same", "host": "login"}
        _, answer = lab.server.request("POST", "/v1/agent/poll", {"greeting": greeting}, token)
        assert f"upgrade {side}" in answer["message"]

    lab.server.sql("UPDATE migrations SET name = '010-of-a-fork.sql' WHERE number = 10")
    assert "upgrade berth-server" in error("invite", "admin")
    lab.server.kill()
    load_dump(lab.server, RELEASES[0] / "database.sql")
    assert "older release" in error("invite", "admin")

    # The ninth makes this table, so five will have been applied when it fails.
    lab.server.sql("CREATE TABLE sessions ()")
    lab.server.sql("CREATE DATABASE old TEMPLATE postgres")
    before = rows(lab.server, "old")
    said = error("--database", socket_url(lab.server, "old"), "--listen", "127.0.0.1:0")
    assert "009-sessions.sql failed, and the database is as it was" in said
    assert rows(lab.server, "old") == before and len(before["migrations"]) == 3

    # A backup needs no migration, so it can be made first; restoring it migrates it.
    lab.server.sql("DROP TABLE sessions")
    lab.server.sql("CREATE DATABASE new")
    new = ["--dir", lab.dir / "new", "--database", socket_url(lab.server, "new")]
    server_command(lab, "backup", lab.dir / "old.tar.zst", "--dir", lab.server.dir, "--database",
                   socket_url(lab.server))
    assert "holds 1 job" in server_command(lab, "restore", lab.dir / "old.tar.zst", *new).stderr


def test_a_client_says_which_side_is_too_old(lab, ada):
    """A stand-in with the lab's certificate gives this server's refusals, and a later one's job."""
    job = {"id": 1, "state": "a state of the future"}
    answers = [lab.server.request("GET", "/v1/later"),
               lab.server.request("POST", "/v1/jobs", {"later": 1}, ada.token), (200, [job])]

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
        assert "upgrade this program" in ada.refused("history")
    finally:
        other.close()
