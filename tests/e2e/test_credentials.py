"""Credentials reach their owner's runs, and no colleague."""
import hashlib
import json
import os
import re

import pytest

from lab import ROUTES, Member, run, until, write
from stored import blob_of
from test_secrets import files_with


def canary():
    return "c4" + os.urandom(12).hex()


@pytest.fixture
def bob(lab):
    """With an agent of his own, beside Ada's."""
    bob = lab.member("bob")
    lab.agent("bench", owner=bob)
    return bob


def all_that_is_read(lab, member):
    """The answers of every route that reads, with their scripts and archives decoded."""
    found = b""
    for method, pattern, role in ROUTES:
        for number in range(1, 9) if "{id}" in pattern else [0]:
            if (method, role) == ("GET", "MEMBER"):
                answer = lab.server.request(method, pattern.replace("{id}", str(number)),
                                            token=member.token)[1]
                found += answer if isinstance(answer, bytes) else json.dumps(answer).encode()
    return found


def assert_unseen(lab, member, *secrets):
    seen = write(lab.dir / "seen/answers", all_that_is_read(lab, member)).parent
    for secret in secrets:
        assert files_with(secret, seen) + files_with(secret, member.home) == []
        assert member.json("history", secret) == []


def assert_not_stored(lab, *secrets):
    """Pieces, archives and finished logs are compressed, so each is unpacked."""
    lab.server.sql("CHECKPOINT")
    for key in lab.server.sql("SELECT key FROM blobs WHERE key LIKE 'archive/%'").stdout.split():
        run(["zstd", "-dq", write(lab.server.dir / f"{key}.zst", blob_of(lab.server, key))], None)
    for key in lab.server.sql("SELECT key FROM blobs WHERE key LIKE 'log/%'").stdout.split():
        write(lab.server.dir / key, blob_of(lab.server, key))
    for name in lab.server.sql("SELECT object FROM pieces WHERE user_id > 0").stdout.split():
        stored, = lab.server.dir.glob(f"store/*/{name[:2]}/{name}")
        run(["zstd", "-dqfo", lab.server.dir / name, stored])
    for secret in secrets:
        assert files_with(secret, lab.server.dir) == []


def test_credential_files_reach_their_owners_runs_and_reruns_and_nobody_else(lab, ada, desk, bob):
    in_env, in_code = canary(), "hf_" + os.urandom(17).hex()
    write(ada.project / ".env", f"ANYTHING={in_env}\r\n")
    write(ada.project / "src/settings.py", f"login('{in_code}')\n")
    write(ada.project / "src/model.py", "eos_token = '</s>'\napi_key = os.environ['API_KEY']\n")
    write(ada.project / ".env.example", "HF_TOKEN=your_token_here\n")
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", ada.project / "deploy"])
    in_key = (ada.project / "deploy").read_text().split("\n")[3]
    private = [".env", "deploy", "src/settings.py"]
    assert ", ".join(private) in ada.berth("submit", "--dry-run", "--", "true").stderr
    ada.berth("key")
    job = ada.shell("find . -type f | sort | xargs sha256sum; stat -c %a deploy 2>&-;"
                    "cp .env copy.env", "--fetch", "*")

    def files_seen(member, job):
        member.finish(job)
        lines = member.log(job).splitlines()
        return dict(line.split("  ./")[::-1] for line in lines if "./" in line)

    mine = files_seen(ada, job)
    assert mine[".env"] == hashlib.sha256((ada.project / ".env").read_bytes()).hexdigest()
    assert ada.log(job).endswith("\n600\n") and set(private) < set(mine)
    assert files_seen(ada, int(ada.berth("rerun", job).stdout)) == mine
    assert sorted(ada.json("get", job, ada.home / "out")["written"]) == sorted([*mine, "copy.env"])
    assert (ada.home / "out/.env").stat().st_mode & 0o777 == 0o600
    ada.berth("get", job, ada.home / "more", "--fetch", "copy.env")

    done = bob.berth("rerun", job)
    assert "without its owner's credential files: " + ", ".join(private) in done.stderr
    theirs = int(done.stdout)
    assert sorted(files_seen(bob, theirs)) == sorted(set(mine) - set(private))
    bob.berth("get", theirs, "own")
    got = bob.json("get", job, "hers")
    assert sorted(got["written"]) == sorted(set(mine) - set(private)) and len(got["left_out"]) == 4
    assert "only your own" in bob.refused("submit", "--from", job, "--", "true")
    for member in bob, lab.admin:
        assert "only a job's owner" in member.refused("get", job, "--fetch", ".env")
        assert_unseen(lab, member, in_env, in_code, in_key)
    assert files_with(in_env, lab.agents[1].dir) == []
    assert_not_stored(lab, in_env, in_code, in_key)


def test_a_folder_of_only_credentials_and_an_unchanged_one_are_stored_once(lab, ada, desk):
    write(ada.project / ".env", "A=1\n")
    packed = ada.berth("run", "--array", "1-2", "--pack", 2, "--", "cat", ".env")
    assert packed.stdout == "A=1\n" * 2
    write(ada.project / "data", "")
    until(lambda: ada.berth("run", "--", "cat", ".env") and list(ada.home.rglob("snapshot-*")))
    assert ada.berth("run", "--", "cat", ".env", "data").stdout == "A=1\n"
    assert lab.server.sql("SELECT count(*) FROM blobs WHERE key LIKE 'archive/%'").stdout == "1\n"


def test_what_git_ignores_by_any_of_its_rules_is_left_out(lab, ada, desk):
    names = "kept notes.txt a.swp tracked.swp logs/a.swp new/deep/b.swp new/deep/c data/big" \
        " inner/own inner/kept back.swp".split()
    for name in names:
        write(ada.project / name, name)

    def git(*words, cwd=ada.project):
        return run(["git", *words], cwd=cwd, env=ada.env).stdout

    git("init", "-q")
    git("init", "-q", "inner")
    write(ada.home / ".config/git/ignore", "*.swp\n")
    write(ada.project / ".git/info/exclude", "notes.txt\ndata/\n")
    write(ada.project / "inner/.git/info/exclude", "own\n")
    write(ada.project / ".berthignore", "!back.swp\n")
    git("add", "-f", "tracked.swp")

    def listing(folder):
        return set(ada.berth("run", "--", "find", ".", "-type", "f", "-printf", "%P\n",
                             cwd=folder).stdout.split())

    by_git = set(git("ls-files", "-co", "--exclude-standard").split()) - {"inner/"}
    assert listing(ada.project) == by_git | {"inner/kept", "back.swp"}
    assert listing(ada.project / "new") == {"deep/c"} and listing(ada.project / "data") == {"big"}
    ada.berth("run", "--", "test", "-d", "logs")
    if os.geteuid() == 0:  # a colleague's checkout, in which git itself will not look
        run(["chown", "-R", "65534", ada.project])
        assert listing(ada.project) == by_git | {"inner/kept", "back.swp"}
    write(ada.project / ".git/config", "[damaged")
    assert "cannot ask git what it ignores" in ada.refused("submit", "--", "true")


def test_a_variable_that_is_named_like_a_credential_is_a_secret(lab, ada, yen, bob):
    agent, given, in_header = lab.agent(yen), canary(), "short1"
    plain = ["MAX_TOKENS=4096", "EOS_TOKEN=<|endoftext|>", "TOKENIZERS_PARALLELISM=false"]
    write(ada.project / "job.sh", f"#!/bin/sh\n#SBATCH --export=ALL,DB_PASSWORD={in_header}\n"
          'echo "$WANDB_API_KEY $DB_PASSWORD" | sha256sum; echo $MAX_TOKENS $WANDB_API_KEY\n')
    words = [word for each in (f"WANDB_API_KEY={given}", *plain) for word in ("--set", each)]

    def log_of(key, password):
        digest = hashlib.sha256(f"{key} {password}\n".encode()).hexdigest()
        return f"{digest}  -\n4096 {'*' * len(key)}\n"

    assert given not in ada.berth("submit", "--dry-run", *words, "job.sh").stdout
    jobs = [ada.submit(*words, "job.sh"), ada.submit(*words, "--array", "1", "job.sh")]
    jobs += [int(ada.berth("rerun", job).stdout) for job in jobs]
    for job in jobs:
        assert ada.finish(job) and ada.log(job) == log_of(given, in_header)
    for member in ada, bob:
        options = member.show(jobs[0])["options"]
        assert set(plain) < set(options) and "WANDB_API_KEY" in options
        assert given not in str(options)
    assert in_header not in bob.berth("show", jobs[0], "--script").stdout
    assert "DB_PASSWORD, which is not set" in bob.refused("rerun", jobs[0])
    own = bob.berth("rerun", jobs[0], "--set", "WANDB_API_KEY=bobs-own-key",
                    env={"DB_PASSWORD": "his"}).stdout
    assert bob.finish(int(own)) and bob.log(int(own)) == log_of("bobs-own-key", "his")
    assert_unseen(lab, bob, given)
    assert_not_stored(lab, given)
    on_the_cluster = files_with(given, agent.dir) + files_with(given, yen.dir)
    assert {os.path.basename(path) for path in on_the_cluster} == {"log"}  # as the job wrote it


def test_a_credential_in_a_script_command_or_sweep_is_masked_for_others(lab, ada, desk, bob):
    in_script, in_command, in_sweep, in_env = canary(), canary(), canary(), canary()
    script = f"#!/bin/bash\nset -x\nexport HF_TOKEN={in_script}\n. ./.env\necho ${{#HF_TOKEN}}\n"
    write(ada.project / "job.sh", script)
    write(ada.project / ".env", f"OPENAI_API_KEY={in_env}\n")
    jobs = [ada.submit("job.sh"), ada.submit("--", "echo", "--api-key", in_command),
            ada.submit("--sweep", f"API_KEY={in_sweep}", "--name", "k={API_KEY}", "--", "printenv")]
    ada.berth("wait", *jobs)
    assert ada.berth("show", jobs[0], "--script").stdout == script
    assert bob.berth("show", jobs[0], "--script").stdout == script.replace(in_script, "***")
    assert bob.show(jobs[1])["command"] == "echo --api-key '***'"
    assert ada.log(ada.finish(int(ada.berth("rerun", jobs[0]).stdout))["id"]).endswith("\n26\n")
    for job in jobs:
        assert "only its owner can see" in bob.refused("rerun", job)
    assert_unseen(lab, bob, in_script, in_command, in_sweep, in_env)
    assert_not_stored(lab, in_script, in_command, in_sweep, in_env)


def test_a_secret_is_masked_in_the_log_and_its_copy_however_it_is_cut(lab, ada, desk, bob):
    secret, quoted = canary(), f"it's {canary()}"
    ada.env.update(KEY=secret, QUOTED=quoted, SHORT="1234567")
    write(ada.project / "job.sh", """#!/bin/bash
#SBATCH -o out-%j.txt
head -c $((1024 * 1024 - 10)) /dev/zero | tr '\\0' .; echo $KEY
printf 'begun\\n%s' "${KEY:0:12}"; until [ -e ~/go ]; do sleep 0.1; done; echo "${KEY:12}"
set -x; : "$QUOTED" $SHORT; [[ x == "$KEY" ]]; set +x
printf '\\0%s' $KEY >checkpoint; echo >score
echo "ModuleNotFoundError: No module named $KEY"; exit 1
""")
    job = ada.submit("--secret", "KEY", "--secret", "QUOTED", "--secret", "SHORT", "job.sh")
    until(lambda: "begun" in ada.log(job))
    desk.kill()
    desk.start()
    ada.berth("get", job, ada.home / "early", "--fetch", "job.sh")  # the agent is at work again
    assert ada.log(job).endswith("begun\n")
    write(ada.home / "go", "")
    stars = "*" * len(secret)
    assert ada.finish(job)["detail"].endswith(stars)
    log = ada.log(job)
    assert log.count(stars + "\n") == 3 and "1234567" in log
    assert secret[:8] not in log.replace("\\", "") and quoted[-20:] not in log

    copy, = (name for name in bob.json("get", job)["written"] if name != "score")
    assert (bob.project / copy).read_text() == log
    assert sorted(ada.json("get", job)["written"]) == ["checkpoint", copy, "score"]
    assert (ada.project / "checkpoint").read_text() == "\0" + secret
    ada.berth("get", job, "again", "--fetch", "*.txt")
    assert (ada.project / "again" / copy).read_text() == log
    later = ada.berth("run", "--from", job, "--", "cat", "checkpoint").stdout
    assert later == "\0" + stars
    assert ada.berth("run", "--", "stat", "-c", "%a", "checkpoint").stdout == "600\n"
    assert_unseen(lab, bob, secret)
    assert_not_stored(lab, secret)


def test_a_credential_that_the_job_finds_by_itself_is_masked_too(lab, ada, desk, bob):
    in_home, in_place, linked = canary(), canary(), canary()
    write(ada.home / ".token", in_home)
    write(ada.home / "run/.env", f"ANYTHING={in_place}\n")
    write(ada.project / "conf/dev", f"ANYTHING={linked}\n")
    (ada.project / ".env").symlink_to("conf/dev")
    write(ada.project / "job.sh", """#!/bin/bash
#SBATCH -o out.txt
set -x; export HF_TOKEN=$(cat ~/.token); . ./.env; set +x
echo $LOSS_KEY | tee metrics
""")
    jobs = [ada.submit(*words, "--set", "LOSS_KEY=val_loss", "job.sh")
            for words in ([], ["--chdir", ada.home / "run"])]
    for job in jobs:
        assert ada.finish(job) and ada.log(job).endswith("\nval_loss\n")
        assert f"ANYTHING={'*' * 26}\n" in ada.log(job)
    assert sorted(bob.json("get", jobs[0])["written"]) == ["metrics", "out.txt"]
    assert_unseen(lab, bob, in_home, in_place, linked)
    assert_not_stored(lab, in_home, in_place, linked)
    write(ada.home / "venv/.env/bin/python", "")
    ada.berth("run", "--chdir", ada.home / "venv", "--", "true")


def test_no_colleague_takes_a_jobs_credentials_on_a_shared_agent(lab, ada):
    lab.agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    bob = lab.member("bob")
    write(ada.project / ".env", "A=1\n")
    job = ada.shell("echo a >tls.key")
    assert ada.berth("run", "--after", job, "--", "ls", "-A").stdout == ".env\ntls.key\n"
    assert bob.berth("run", "--after", job, "--", "ls", "-A").stdout == ""
    assert "only your own" in bob.refused("submit", "--from", job, "--", "true")
    status, _ = lab.server.request("POST", "/v1/jobs", {"name": "a", "argv": ["true"],
                                                        "policy": {"from": job}}, bob.token)
    assert status == 403


def log_in_by_admin(lab, name, home):
    """Returns the login, and the code that confirms it if it needs that."""
    login = Member(lab, home)
    said = login.berth("login", lab.admin.berth("user", "invite", name).stdout).stderr
    return login, "".join(re.findall(r"`berth confirm (\w+)`", said))


def test_a_login_from_an_admins_invite_only_reads_until_its_member_confirms_it(lab, ada, desk):
    secret = canary()
    shared = ada.shell("echo log | tee result", "--set", f"API_KEY={secret}")
    private = ada.shell(f"echo {secret}", "--private")
    ada.berth("wait", shared, private)
    thief, code = log_in_by_admin(lab, "ada", "thief")
    assert thief.log(shared) == "log\n" and thief.berth("get", shared).stdout == "result\n"
    assert "private" in thief.refused("logs", private)
    assert_unseen(lab, thief, secret)
    for method, pattern, role in ROUTES:
        path = re.sub("{.*}", "1", pattern)
        only_reads = method == "GET" or re.search("session|v1/logout|fetch|zip", path)
        if role != "ANYONE" and not only_reads:
            status, answer = lab.server.request(method, path, {}, thief.token)
            assert status == 403 and code in answer["message"], pattern
    assert "owner" in thief.refused("get", shared, "--fetch", "result")
    assert "no login of admin's" in lab.admin.refused("confirm", code)
    assert "no login of ada's" in ada.refused("confirm", "0" * 10)

    laptop, code = log_in_by_admin(lab, "ada", "laptop")
    ada.berth("confirm", code)
    assert laptop.berth("run", "--", "echo", "ran").stdout == "ran\n"
    phone = Member(lab, "phone")
    phone.berth("login", laptop.berth("user", "invite", "ada").stdout)
    assert secret in phone.log(private)
    thief.refused("submit", "--", "true")

    lab.admin.berth("logout", "--user", "ada")
    last, code = log_in_by_admin(lab, "ada", "last")
    desk.command("confirm", code)
    assert secret in last.log(private)


def test_a_login_that_an_admin_took_early_loses_its_rights_with_the_first_agent(lab, ada):
    thief, code = log_in_by_admin(lab, "ada", "thief")
    held = thief.berth("user", "invite", "ada").stdout
    assert code == ""
    lab.agent("desk")
    assert "until its member confirms" in thief.refused("submit", "--", "true")
    assert "until its member confirms" in thief.berth("login", held).stderr
    ada.berth("run", "--", "true")


def test_an_admin_leaves_no_job_waiting_for_a_members_agent(lab, ada):
    lab.agent("shared", "--serves", "all", owner=lab.admin, shared=True).stop()
    thief, _ = log_in_by_admin(lab, "ada", "thief")
    planted = thief.shell("true")
    assert f"job {planted} was sent in your name" in ada.refused("agent", "add", "desk")
    ada.berth("cancel", planted)
    ada.finish(planted)
    lab.joined_agent("desk")
    lab.admin.berth("agent", "revoke", 2)
    assert log_in_by_admin(lab, "ada", "again")[1] != ""


def test_inviting_a_disabled_member_revives_no_agent(lab, ada, desk):
    ada.berth("run", "--private", "--", "true")
    stolen = lab.joined_agent("stolen")
    ada.berth("agent", "revoke", "stolen")
    lab.admin.berth("user", "disable", "ada")
    until(lambda: not desk.alive())
    back, code = log_in_by_admin(lab, "ada", "back")
    assert [each["state"] for each in back.json("agent ls")] == ["revoked"] * 2
    assert "revoked" in desk.command("run", "--once", status=1).stderr
    stolen.command("confirm", code, status=1)
    desk.command("confirm", code)
    assert "revoked" in desk.command("run", "--once", status=1).stderr
    (desk.dir / "identity.json").unlink()
    desk.command("join", back.berth("agent", "add", "desk").stdout)
    desk.owner = back
    desk.spawn()
    back.berth("run", "--", "true")


def test_the_agent_runs_nothing_from_a_folder_that_others_can_write_to(lab, ada):
    work = lab.dir / "project/work"
    agent = lab.agent("desk", "--work-dir", work)
    ada.berth("run", "--", "true")
    own = [agent.dir, work, work / "jobs", work / "gates", work / "environments"]
    for name in "environments", "data":
        (work / name).mkdir()
    for folder in own[1:]:
        folder.chmod(0o777)
    ada.berth("run", "--", "true")  # it looks before each job
    agent.stop()
    agent.dir.chmod(0o770)
    agent.command("run", "--once")
    assert [folder.stat().st_mode & 0o777 for folder in own] == [0o700] * 5

    def refusal():
        said = [agent.command(*words, status=1).stderr for words in (["start"], ["run", "--once"])]
        assert "work_dir" in agent.command("check", status=1).stderr
        return said[0]

    write(work / "a colleague's notes", "")
    for folder in work, work.parent:
        folder.chmod(0o777)
        assert f"other accounts can write to {folder}," in refusal()
        folder.chmod(0o1777)
        agent.command("run", "--once")
    if os.geteuid() == 0:
        os.chown(work / "jobs", 65534, -1)
        assert "belongs to another account" in refusal()
        os.chown(agent.profile, 65534, -1)
        assert "belongs to another account" in agent.command("start", status=1).stderr
