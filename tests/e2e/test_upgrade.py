"""What a released version stored opens whole, and its agents keep working."""
import base64
import json
import time

import pytest

from lab import DATA, run

RELEASES = sorted(path for path in (DATA / "released").iterdir() if path.is_dir())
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
    lab.server.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    run(["psql", "-h", "/proc/self/cwd", "-U", "berth", "-Xq", "-v", "ON_ERROR_STOP=1", "-f",
         request.param / "database.sql", "postgres"], cwd=lab.server.dir / "postgres")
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
