"""/metrics, and the logs of the server and the agent."""
import json
import re
import shlex
import subprocess

from lab import BIN, run, until
from receivers import Hook

FIELD = r'[a-z_]+=(?:[^\s"=]+|"(?:[^"\\]|\\.)*")'
RECORD = rf"time=\S+Z level=(info|warning|error) (?=msg=){FIELD}( {FIELD})*"


def scrape(lab, token):
    """Returns each sample's value, once promtool has found no fault."""
    status, page = lab.server.request("GET", "/metrics", token=token)
    checked = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True)
    assert (status, checked.returncode, checked.stdout + checked.stderr) == (200, 0, b"")
    samples = [line.rsplit(" ", 1) for line in page.decode().splitlines() if line[0] != "#"]
    assert len(dict(samples)) == len(samples)
    return {series: float(value) for series, value in samples}


def records(log):
    lines = log.read_text().splitlines()
    for line in lines:
        assert re.fullmatch(RECORD, line)
    return [dict(field.split("=", 1) for field in shlex.split(line)) for line in lines]


def test_metrics_follow_the_lab_and_a_scraper_can_read_nothing_else(lab, ada):
    old, token = (lab.admin.berth("metrics", "token").stdout.strip() for _ in range(2))
    assert scrape(lab, token)['berth_jobs{cluster="",state="waiting"}'] == 0
    agent, invite = lab.unjoined_agent("desk")
    agent.shim("nvidia-smi", "printf '%s, NVIDIA GeForce RTX 4090, 24564\\n' 0 1 2")
    agent.command("join", invite, "--scheduler", "local", "--poll", 1)
    agent.start()
    lab.admin.berth("credits", "grant", "desk", 12.5)
    ada.berth("user", "set", "--email", "ada@example.org", "--about", "credits")
    ada.finish(ada.shell("exit 1"))
    job = ada.shell("sleep 600", "--gpus", 1, "--time", "1h")
    ada.reaches(job, "running")

    seen = scrape(lab, token)
    allocation = '{cluster="desk",unit="gpu-hours"}'
    expected = {
        'berth_jobs{cluster="desk",state="running"}': 1,
        'berth_jobs{cluster="desk",state="queued"}': 0,
        'berth_jobs{cluster="",state="waiting"}': 0,
        'berth_jobs_ended_total{cluster="desk",state="failed"}': 1,
        'berth_agent_online{cluster="desk",agent="1",owner="ada"}': 1,
        'berth_notifications_waiting{channel="mail",receiver="ada"}': 0,
        'berth_http_requests_total{method="POST",route="/v1/jobs",status="201"}': 2,
        f"berth_credits_granted{allocation}": 12.5,
        f"berth_credits_held{allocation}": 1,
    }
    assert {series: seen[series] for series in expected} == expected
    gpus = '{cluster="desk",model="rtx4090",memory_gb="24"}'
    assert seen[f"berth_gpus{gpus}"] == 3
    until(lambda: scrape(lab, token)[f"berth_gpus_free{gpus}"] == 2, "the next survey")

    # The counts follow any statement, and folding them changes no sum.
    ada.berth("cancel", job)
    ada.finish(job)
    agent.stop()
    lab.server.sql("INSERT INTO jobs (user_id, name, tags, resources, clusters, state, cluster)"
                   " SELECT 1, 'old', '[]', '{}', '[]', 'failed', 'desk'"
                   " FROM generate_series(1, 50); DELETE FROM jobs WHERE id > 42")
    lab.server.stop()
    lab.server.start()
    until(lambda: lab.server.sql("SELECT count(*) = count(DISTINCT (cluster, state))"
                                 " FROM job_counts").stdout == "t\n", "the counts to be folded")
    seen = scrape(lab, ada.token)
    assert seen['berth_jobs_ended_total{cluster="desk",state="failed"}'] == 41
    assert sum(value for series, value in seen.items() if series.startswith("berth_jobs")) == 42

    for path, presented in ("/metrics", None), ("/metrics", old), ("/v1/jobs", token):
        assert lab.server.request("GET", path, token=presented)[0] == 401
    assert token[-32:] not in lab.server.sql("TABLE settings").stdout
    lab.admin.berth("metrics", "revoke")
    assert lab.server.request("GET", "/metrics", token=token)[0] == 401


def test_every_line_of_a_log_is_a_record_and_none_has_a_secret(lab, ada, desk):
    hook = Hook()
    hook.answer = lambda text: (500, f"no such hook: {hook.url}")
    lab.admin.berth("webhook", "add", "lab", hook.url)
    lab.admin.berth("webhook", "test", "lab", status=1)
    hook.close()
    scraper = lab.admin.berth("metrics", "token").stdout.strip()
    code = lab.admin.berth("user", "add", "grace").stdout.split("/")[-2]
    ada.berth("run", "--secret", "KEY", "--", "sh", "-c", "echo $KEY", env={"KEY": "open-sesame"})
    lab.server.request("POST", "/v1/jobs", '{"variables": open-sesame}', ada.token)
    lab.server.request("POST", f"/v1/users/a%0Alevel=error/invite?code={code}", {}, ada.token)
    lab.server.request("GET", "/v1/jobs", token=scraper)
    lab.server.sql("ALTER TABLE tokens RENAME TO gone")
    ada.refused("ls")
    until(lambda: "level=error" in desk.log.read_text(), "the agent to notice")
    desk.stop()
    lab.server.stop()

    def has(log, **fields):
        return any(fields.items() <= record.items() for record in records(log))

    server = lab.server.log
    assert has(server, msg="done", route="/v1/jobs", status="201", user="ada")
    assert has(server, msg="done", route="/v1/webhooks/{name}/test", target="lab", user="admin")
    assert has(server, level="warning", msg="refused: unauthorized", status="401")
    assert has(server, level="warning", webhook="lab")
    assert has(server, level="error", route="/v1/jobs", status="500")
    assert not has(server, method="GET", status="200")
    assert has(desk.log, level="info", job="1", msg="job 1: succeeded")
    assert any(record["level"] == "error" and record["part"] for record in records(desk.log))

    unreachable = run([BIN / "berth-server", "--dir", lab.dir / "other", "--listen", "127.0.0.1:0",
                       "--database", "postgresql://berth:hunter2@[::1"], 1, env=lab.env).stderr
    assert "level=error" in unreachable and "postgresql://***@" in unreachable
    agents = json.loads((desk.dir / "identity.json").read_text())["server"]["token"]
    first_code = (lab.server.dir / "admin.invite").read_text().split("/")[-2]
    logs = server.read_text() + desk.log.read_text() + unreachable
    for secret in (ada.token, lab.admin.token, agents, scraper, code, first_code, hook.secret,
                   "open-sesame", "hunter2"):
        assert secret[-16:] not in logs
