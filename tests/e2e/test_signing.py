"""An agent with `signers`, and a server whose database the test has tampered with."""
import base64
import json
import os
import shutil
import time

import pytest

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from lab import run, until, write
from terminal import Terminal

AGAIN = "UPDATE jobs SET state = 'waiting', permit = NULL, started_at = NULL, ended_at = NULL"


@pytest.fixture
def key(ada):
    return ada.json("key")["key"]


@pytest.fixture
def vault(lab, key):
    return lab.agent("vault", "--signer", key)


def refusal(lab, job):
    """Why an agent turned the job away, or the group that it leads."""
    query = f"SELECT reason FROM attempts WHERE job_id = {job} AND outcome ~ 'declined|returned'"
    return until(lambda: lab.server.sql(query).stdout, f"a refusal of job {job}")


def rewrite_spec(job, old, new):
    return (f"UPDATE jobs SET spec = convert_to(replace(convert_from(spec, 'UTF8'), '{old}', "
            f"'{new}'), 'UTF8') WHERE id = {job}")


def sign(member, spec, age_days=0):
    """The header of a submission, made as docs/openapi.yaml says, by OpenSSL's own command."""
    digest = run(["sha256sum", write(member.home / "spec", spec)]).stdout[:64]
    fields = {"key": member.json("key")["key"], "nonce": os.urandom(16).hex(),
              "signed_ms": int((time.time() - age_days * 86400) * 1000)}
    text = f"berth job 1\n{digest}\n{fields['nonce']}\n{fields['signed_ms']}\n\n\n"
    run(["openssl", "pkeyutl", "-sign", "-rawin", "-in", write(member.home / "text", text), "-out",
         member.home / "value", "-inkey", member.login_file.with_name("signing.key")])
    fields["value"] = base64.b64encode((member.home / "value").read_bytes()).decode()
    return {"Berth-Signature": base64.b64encode(json.dumps(fields).encode()).decode()}


def test_signed_jobs_of_every_kind_run_and_others_are_kept_away(lab, ada, key):
    agent = lab.joined_agent("vault")
    agent.profile.write_text(agent.profile.read_text() + ada.berth("key").stdout)
    assert "only signed jobs" in agent.command("check").stderr
    agent.start()
    write(ada.project / "job.sh", "echo $KEY $(cat input) | tee result")
    write(ada.project / "input", "data")
    write(ada.project / "path.sh", "")
    assert ada.berth("run", "--secret", "KEY", "job.sh", env={"KEY": "k"}).stdout == "k data\n"
    assert ada.finish(int(ada.berth("rerun", 1, env={"KEY": "l"}).stdout)) and \
        ada.log(2) == "l data\n"
    first = ada.shell("until [ -e ~/go ]; do sleep 0.05; done; echo late >result")
    later = ada.shell("cat result", "--from", first, "--after", first)
    (ada.home / "go").touch()
    assert ada.finish(later) and ada.log(later) == "late\n"
    assert ada.berth("run", "--from", 1, "--", "cat", "result").stdout == "k data\n"
    pack = ada.json("submit", "--sweep", "n=a,b,c", "--pack", 2, "--", "echo", "{n}")
    ada.berth("wait", pack["group"])
    task = int(ada.berth("rerun", pack["ids"][1]).stdout)
    assert ada.finish(task) and [ada.log(job) for job in (*pack["ids"], task)] == \
        ["a\n", "b\n", "c\n", "b\n"]
    ada.berth("kaldi", "JOB=1:2", "log/a.JOB.log", "echo", "JOB")
    ada.berth("prepare", "--", "true")
    assert ada.json("submit", "--dry-run", "--", "true")["cluster"] == "vault"

    # What the dashboard's rerun sends; and the same from a machine with another key, or none.
    status, answer = lab.server.request("POST", "/v1/jobs", {"name": "a", "argv": ["true"]},
                                        ada.token)
    assert status == 422 and "only signed jobs; use `berth submit` or `berth rerun`" in str(answer)
    ada.login_file.with_name("signing.key").unlink()
    assert "only signed jobs" in ada.berth("submit", "--dry-run", "job.sh", status=1).stdout
    assert ada.json("key")["key"] != key
    assert "not among its `signers`" in ada.refused("submit", "job.sh")
    assert "your key did not sign that job" in ada.refused("rerun", first)
    assert "asks for your variable KEY" in ada.refused("rerun", 1, env={"KEY": "k"})

    agent.edit_profile(key, "")
    assert "lists no key" in agent.command("check", status=1).stderr
    agent.edit_profile("signers: []", f"signers: {key[:-2]}")
    assert "not a whole key" in agent.command("check", status=1).stderr


def forged_secret(lab, job):
    """Whoever has the server has its key."""
    cipher = AESGCM(base64.b64decode((lab.server.dir / "secrets.key").read_text()))
    box = cipher.encrypt(bytes(12), b'{"values": ["KEY=/tmp/code.sh"]}', b"secrets/%d" % job)
    stored = base64.b64encode(bytes(12) + box[-16:] + box[:-16]).decode()
    return f"UPDATE secrets SET data = 'aes256gcm:{stored}' WHERE job_id = {job}"


def test_nothing_that_the_server_changes_runs(lab, ada, key, vault):
    ran, sql = lab.dir / "ran", lab.server.sql
    write(ada.project / "input", "data")
    other = ada.finish(ada.shell("touch output"))
    gate = ada.shell("until [ -e ~/go ]; do sleep 0.05; done")
    write(ada.project / "input", "changed")
    ada.env["KEY"] = "k"
    sql("""CREATE TABLE forgeries (job_id bigint, offer jsonb, shape jsonb);
        CREATE FUNCTION forge() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            SELECT NEW.offer || offer, NEW.shape || shape INTO NEW.offer, NEW.shape FROM
                (SELECT offer, shape FROM forgeries WHERE job_id = NEW.job_id
                 UNION ALL SELECT '{}', '{}' LIMIT 1) f;
            RETURN NEW; END $$;
        CREATE TRIGGER forge BEFORE INSERT ON attempts FOR EACH ROW EXECUTE FUNCTION forge()""")

    def forge(offer=None, **shape):
        return (f"INSERT INTO forgeries VALUES (@, '{json.dumps(offer or {})}', "
                f"'{json.dumps(shape)}')")

    def in_signature(**members):
        return f"UPDATE signatures SET signature = signature || '{json.dumps(members)}'" \
               " WHERE job_id = @"

    def pin(path):
        return f"UPDATE jobs SET pinned_folder = '{path}', blocked = false WHERE id = @"

    stranger = lab.admin.json("key")["key"]
    lab.joined_agent("elsewhere", "--signer", key)
    cases = [
        ("changed after it was signed", [], rewrite_spec("@", "touch", "touch /dev/null")),
        ("changed after it was signed", [],
         rewrite_spec("@", '"argv"', '"variables":["BASH_ENV=x"],"argv"')),
        ("changed after it was signed", [], in_signature(nonce="0" * 32)),
        ("changed after it was signed", [], in_signature(signed_ms=int(time.time() * 1000) + 9)),
        ("not among the `signers`", [], in_signature(key=stranger)),
        ("is not signed", [], "DELETE FROM signatures WHERE job_id = @"),
        ("damaged or incomplete", [],
         f"UPDATE jobs SET tree_id = (SELECT tree_id FROM jobs WHERE id = {gate}) WHERE id = @"),
        ("another value for a secret", ["--secret", "KEY"], "forged below"),
        ("another cluster", ["--cluster", "elsewhere"],
         "UPDATE jobs SET clusters = '[]' WHERE id = @"),
        ("another task", ["--array", "1"], "UPDATE jobs SET task = NULL WHERE id = @"),
        ("another pack", ["--array", "1"], "UPDATE groups SET pack = 2 WHERE lead_id = @"),
        ("another folder", [], pin(other["attempts"][0]["folder"])),
        ("another folder", ["--resume", 1], pin(other["attempts"][0]["folder"])),
        ("another folder", ["--from", gate], pin(other["attempts"][0]["folder"])),
        ("another size or time limit", ["--time", "1m"], forge(time_s=600)),
        ("another offer", [], forge({"gres": "a,prologue=/tmp/code.sh"})),
        ("another QoS", [], forge(terms={"qos": "a,prologue=/tmp/code.sh"})),
        ("another group_list", [], forge(terms={"group_list": "a,stagein=b@host:c"})),
        ("another account", [], forge(terms={"account": "theirs"})),
        ("another list of nodes", [], forge(terms={"avoid": "/etc/passwd"})),
    ]
    jobs = []
    for expected, words, _ in cases:
        # A download is tried again, and would be spared if another job brought the signed files.
        write(ada.project / "input", "its own" if "damaged" in expected else "changed")
        jobs.append(ada.shell(f"touch {ran}", "--after", gate, *words))
    sql(";".join(forged_secret(lab, job) if "--secret" in words else
                 change.replace(" @", f" {job}").replace("(@", f"({job}")
                 for job, (_, words, change) in zip(jobs, cases)))
    (ada.home / "go").touch()
    for job, (expected, _, change) in zip(jobs, cases):
        assert expected in refusal(lab, job), change
    assert not ran.exists()

    # Nor can it get the CLI to sign for it: by a rerun; nor pass off an unsigned job's files.
    assert "not what you signed" in ada.refused("rerun", jobs[0])
    sql(f"DELETE FROM signatures WHERE job_id = {other['id']}")
    assert "was not one" in refusal(lab, ada.shell(f"touch {ran}", "--from", other["id"]))

    def post(header, spec):
        return lab.server.request("POST", "/v1/jobs", spec, ada.token, header)

    spec = json.dumps({"name": "a", "argv": ["touch", str(ran)]})
    for age_days, expected in (181, "over 180 days old"), (-2, "over a day ahead"):
        assert expected in refusal(lab, post(sign(ada, spec, age_days), spec)[1]["ids"][0])
    header = sign(ada, spec, 179)
    assert post(header, spec + " ")[0] == post({"Berth-Signature": "e30="}, spec)[0] == 400
    assert not ran.exists()
    assert ada.finish(post(header, spec)[1]["ids"][0])["state"] == "succeeded" and ran.exists()
    assert "exists already" in post(header, spec)[1]["message"]


def test_a_job_runs_no_more_often_than_was_signed_even_after_a_purge(lab, ada, vault):
    runs = lab.dir / "runs"
    once = ada.shell(f"echo once >>{runs}")
    thrice = ada.shell(f"echo thrice >>{runs}; false", "--retry", 2)
    resumed = ada.shell(f"echo resumed >>{runs}; [ -e saved ] && exit; trap 'exit' USR1; "
                        "touch saved; while sleep 0.1; do :; done",
                        "--resume", 1, "--time", "10m", "--signal", "USR1@599")
    task = ada.json("submit", "--array", "1-2", "--", "sh", "-c",
                    f"echo task$BERTH_TASK_ID >>{runs}")["ids"]
    jobs = [once, thrice, resumed, *task]
    assert [ada.finish(job)["reason"] for job in jobs] == [None, "exit status 1", None, None, None]
    expected = ["once", "resumed", "resumed", "task1", "task2", "thrice", "thrice", "thrice"]
    assert sorted(runs.read_text().split()) == expected

    # An old token, whose gate is gone and whose folder still has its permit.
    until(lambda: not list((vault.dir / "attempts").iterdir()))
    vault.kill()
    shutil.rmtree(vault.work / "gates")
    lab.server.sql(f"UPDATE attempts SET stage = 'assigned', outcome = 'none', want = 'run'"
                   f" WHERE job_id = {once}; DELETE FROM seats WHERE job_id = {once}")
    vault.start()
    until(lambda: "staged before" in vault.log.read_text())

    vault.kill()
    shutil.rmtree(vault.work)
    lab.server.sql(f"{AGAIN}, retries = 0, resumes = 0, pinned_folder = NULL; DELETE FROM fetches")
    vault.start()
    for job in jobs[:-1]:
        until(lambda: "that its signature allows" in refusal(lab, job))
    assert sorted(runs.read_text().split()) == expected
    assert ada.finish(int(ada.berth("rerun", once).stdout))["state"] == "succeeded"

    vault.stop()
    old, *others = sorted((vault.dir / "signed").iterdir())
    for book in others:
        os.utime(book, (time.time() - 182 * 86400,) * 2)
    os.utime(old, (time.time() - 361 * 86400,) * 2)
    vault.command("run", "--once")
    assert sorted((vault.dir / "signed").iterdir()) == others


def test_on_slurm_only_real_runs_count_and_a_late_permit_is_checked_too(lab, ada, key, yen):
    runs = lab.dir / "runs"
    agent = lab.joined_agent(yen, "--signer", key)
    agent.shim("sbatch", f'[ -e {lab.dir}/failed ] && exec $real "$@"\n'
               f'until [ -e "$(echo {agent.work}/jobs/*)/permit" ]; do sleep 0.05; done\n'
               f'touch {lab.dir}/failed; echo "Socket timed out on send/recv operation" >&2; false')
    agent.start()
    job = ada.finish(ada.shell("true", "--gpus", 1))
    assert [each["state"] for each in job["attempts"]] == ["returned", "succeeded"]
    assert "on yen" in Terminal(ada, "shell", "--", "sh", "-c", "echo on $BERTH_CLUSTER").end()

    yen.fill()
    until(lambda: ada.cluster("yen")["gpus_free"] == 0)
    blockers = yen.queue()
    ids = ada.json("submit", "--array", "1-2", "--gpus", 1, "--", "sh", "-c",
                   f"echo $BERTH_TASK_ID >>{runs}")["ids"]
    until(lambda: len(yen.queue("-t", "PD")) == 2, "two places without permits")
    lab.server.sql(f"UPDATE jobs SET task = 0 WHERE id = {ids[1]}")
    yen.run("scancel", *blockers)
    until(lambda: lab.server.sql("SELECT attempt_id FROM attempts WHERE scheduler_id IS NOT NULL"
                                 " AND reason LIKE '%its signature allows%'").stdout)
    until(lambda: runs.exists() and not yen.queue("-t", "R"))
    assert runs.read_text() == "1\n"


def test_from_a_folder_of_the_users_own_the_server_gets_only_what_was_signed(ada, vault):
    write(ada.home / "diary", "private")
    job = ada.shell("echo 1 >result; echo 2 >result.secret", "--chdir", ada.home, "--fetch",
                    "result*", "--fetch", "!*.secret")
    assert ada.json("get", job)["written"] == ["result"]
    for pattern in "diary", "result*":
        assert "only what the job's own --fetch" in ada.refused("get", job, "--fetch", pattern)
    job = ada.finish(ada.shell("echo >.hidden"))["id"]
    assert ada.json("get", job, "--fetch", ".hidden")["written"] == [".hidden"]

    if os.geteuid() == 0:  # who can give a file away
        job = ada.reaches(ada.shell("sleep 600"), "running")["id"]
        shutil.chown(next(vault.work.glob(f"jobs/{job}-*/attach")), "nobody")
        assert "this account has no" in ada.refused("shell", "--attach", job, status=126)
        ada.berth("cancel", job)
        ada.finish(job)
