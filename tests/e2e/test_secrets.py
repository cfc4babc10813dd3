"""Secrets at rest and at the end, private files, and what may leave a job's folder."""
import base64
import json
import os
import shutil
import time

import pytest

from lab import BIN, run, until, write
from receivers import Hook


@pytest.fixture
def hook():
    hook = Hook()
    yield hook
    hook.close()


def spellings(secret):
    """As text, in hexadecimal, and in base64 at each alignment."""
    raw = secret.encode()
    return [raw, raw.hex().encode(), *(base64.b64encode(raw[i:i + 15]) for i in range(3))]


def files_with(secret, folder):
    """PostgreSQL's tables and write-ahead log too, so no dump can have it."""
    patterns = [word for each in spellings(secret) for word in ("-e", each.decode())]
    return run(["grep", "-rlFs", "-D", "skip", *patterns, folder], None,
               env={"LC_ALL": "C", "PATH": os.environ["PATH"]}).stdout.split()


def test_a_secret_is_only_in_its_jobs_file_and_is_erased_however_that_ends(lab, ada, yen, hook):
    canary = "canary" + os.urandom(10).hex()
    lab.admin.berth("webhook", "add", "lab", hook.url)
    agent = lab.joined_agent(yen)
    agent.edit_profile("# envs: ", "envs: {traced: set -x}\n# ")
    agent.shim("sbatch", f'{{ echo "$@"; env; }} >>{lab.dir}/sbatch.log; exec $real "$@"')
    agent.start()

    def submit(command, *words):
        return int(ada.berth("submit", "--secret", "KEY", *words, "--", "sh", "-c", command,
                             env={"KEY": canary}).stdout.split()[0])

    def held():
        return [os.path.basename(path) for path in files_with(canary, lab.dir)]

    waits = "echo ${#KEY}; until [ -e ~/go ]; do sleep 0.1; done"
    alone = submit(waits, "--env", "traced")
    until(lambda: ada.log(alone).endswith("26\n"))
    cancelled = submit("sleep 600")
    blocked = submit("true", "--after", cancelled)
    ada.reaches(cancelled, "running")
    lab.server.sql("CHECKPOINT")
    assert held() == ["secrets.sh"] * 2
    assert not files_with(hook.secret, lab.dir) and not files_with(canary, yen.dir)
    assert canary not in run(["ps", "axww"]).stdout + json.dumps(ada.show(alone))

    ada.berth("cancel", cancelled)
    others = [cancelled, blocked, submit("false", "--retry", 1),
              submit("true", "--option", "yen:--no-such-option"),
              submit("true", "--array", "1", "--pack", 2)]
    assert [ada.finish(job)["state"] for job in others] == \
        ["cancelled", "cancelled", "failed", "failed", "succeeded"]
    agent.kill()
    until(lambda: held() == ["secrets.sh"])  # a task ends before its pack does
    (ada.home / "go").touch()
    until(lambda: not list(agent.work.glob("jobs/*/secrets.sh")), "the wrapper to erase it")

    # As when the agent was killed in mid-staging, and the server has since dropped the attempt.
    orphan = write(agent.work / "jobs/99-0123456789abcdef/secrets.sh", canary)
    os.utime(orphan, (time.time() - 7200,) * 2)
    agent.start()
    until(lambda: not orphan.exists())
    assert ada.finish(alone)["state"] == "succeeded" and held() == []
    assert lab.server.sql("SELECT count(*) FROM secrets").stdout == "0\n"


def test_secrets_are_encrypted_and_a_lost_key_costs_only_them(lab, ada, hook):
    server, key = lab.server, lab.server.dir / "secrets.key"
    agent = lab.joined_agent("desk")
    lab.admin.berth("webhook", "add", "lab", hook.url)
    ada.env["KEY"] = "new"
    kept, moved, clear = [ada.shell("echo $KEY", "--secret", "KEY") for _ in range(3)]
    stored = server.sql("SELECT convert_from(data, 'UTF8') FROM secrets"
                        " UNION ALL SELECT address FROM receivers").stdout.split()
    assert [each[:10] for each in stored] == ["aes256gcm:"] * 4
    server.sql(f"UPDATE secrets SET data = (SELECT data FROM secrets WHERE job_id = {kept})")
    server.sql(f"""UPDATE secrets SET data = '{{"values": ["KEY=x"]}}' WHERE job_id = {clear}""")
    agent.start()
    assert ada.finish(kept) and ada.log(kept) == "new\n"
    for job in moved, clear:
        assert "no longer has its secrets" in ada.finish(job)["reason"]
    lab.admin.berth("webhook", "test", "lab")
    agent.stop()
    lost = ada.shell("true", "--secret", "KEY")

    def error_of_second():
        return run([BIN / "berth-server", "--dir", lab.dir / "second", "--listen", "127.0.0.1:0",
                    "--database", f"host={lab.dir}/socket user=berth dbname=postgres"], 1,
                   env=lab.env).stderr

    (lab.dir / "socket").symlink_to(server.dir / "postgres")
    assert "secrets.key is missing" in error_of_second()
    write(lab.dir / "second/secrets.key", base64.b64encode(bytes(32)) + b"\r\n")
    assert "secrets.key is not the key" in error_of_second()
    write(lab.dir / "second/secrets.key", "short")
    assert "secrets.key is damaged" in error_of_second()

    server.kill()
    key.unlink()
    server.spawn()
    assert server.process.wait() == 1 and "--forget-secrets" in server.log.read_text()
    server.argv.append("--forget-secrets")
    server.start()
    agent.start()
    assert "no longer has its secrets" in ada.finish(lost)["reason"]
    assert ada.finish(int(ada.berth("rerun", lost).stdout))["state"] == "succeeded"
    assert "webhook set" in lab.admin.refused("webhook", "test", "lab")
    lab.admin.berth("webhook", "set", "lab", "--url", hook.url)
    lab.admin.berth("webhook", "test", "lab")


def test_keys_are_private_whatever_the_umask_and_are_made_so_again(bare_lab):
    usual = os.umask(0)
    try:
        bare_lab.template = None
        lab = bare_lab.open()
        agent, ada = lab.joined_agent("desk"), lab.ada
        ada.berth("key")
    finally:
        os.umask(usual)
    config = ada.login_file.parent
    keys = [ada.login_file, config / "signing.key", agent.dir / "identity.json",
            *(lab.server.dir / f"{name}.key" for name in ("authority", "server", "secrets"))]
    for path in keys:
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for path in [*keys, agent.profile]:
        path.chmod(0o666)
        path.parent.chmod(0o777)
    lab.server.kill()
    said = lab.server.start().log.read_text() + ada.berth("key").stderr + \
        agent.command("check").stderr
    for path in keys:
        assert f"{path}, so its mode is now 600" in said and path.stat().st_mode & 0o777 == 0o600
    assert (config.stat().st_mode & 0o777, agent.profile.stat().st_mode & 0o777) == (0o700, 0o644)
    assert [folder.stat().st_mode & 0o777 for folder in (agent.dir, lab.server.dir)] == [0o700] * 2
    assert ada.berth("ls").stderr.count("mode") == 0


def test_nothing_comes_back_from_outside_a_jobs_folder(lab, ada, desk):
    outside = write(lab.dir / "outside/file", "1 confidential\n").parent

    def fetched(job, *patterns):
        """What the agent sends for patterns that the server has not checked."""
        query = ("INSERT INTO fetches (attempt, seat, patterns) SELECT attempt_id, 0, "
                 f"'{json.dumps(patterns)}' FROM attempts WHERE job_id = {job} RETURNING id")
        fetch = lab.server.sql(query).stdout.split()[0]
        ada.berth("get", job, "--fetch", "nothing", status=1)  # the agent answers in order
        files = lab.server.request("GET", f"/v1/fetches/{fetch}/files", token=ada.token)[1]
        return [each["path"] for each in files]

    links = ada.shell(f"ln -s {outside} folder; ln -s {outside}/file file; mkfifo pipe; echo >own;"
                      f"for name in log gpus.0 start.0; do ln -sf {outside}/file ../$name; done;"
                      "mkfifo ../logged; false")
    assert "confidential" not in json.dumps(ada.finish(links)) + ada.log(links)
    assert fetched(links, "*", "folder/*", f"{outside}/*", "**/..") == ["own"]
    assert fetched(links, "../*", "../batch") == []

    swapped = ada.finish(ada.shell(f"cd ..; rmdir work; ln -s {outside} work",
                                   "--without", ".."))["id"]
    assert "leads to another folder" in ada.refused("get", swapped, "--fetch", "file")

    write(ada.project / "job.sh", f"#SBATCH -o {outside}/file --open-mode=append\necho mine")
    assert ada.berth("run", "job.sh").stdout == "mine\n"

    write(lab.dir / "ada/.ssh/id_ed25519", "key")
    shutil.rmtree(ada.project)
    shutil.rmtree(ada.home / ".local")
    write(ada.project / "result", "")
    above = ada.finish(ada.shell("true", "--chdir", lab.dir))["id"]
    assert fetched(above, "/ada/", f"/{desk.dir.name}/") == ["ada/project/result"]
