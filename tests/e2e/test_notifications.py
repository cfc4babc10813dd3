"""Mail and webhooks: what is told to whom, and that none of it is lost or repeated."""
import json
import signal

import pytest

from lab import run, until, write
from receivers import Hook, Sendmail, all_delivered
from test_access import make_certificate

ADA, ADMIN = "ada@example.org", "admin@example.org"


@pytest.fixture
def hooks(bare_lab):
    """Starts a receiver, and if it is given a name adds it to the lab."""
    started = []

    def start(*name_and_options, **more):
        started.append(Hook(**more))
        if name_and_options:
            bare_lab.admin.berth("webhook", "add", *name_and_options, started[-1].url)
        return started[-1]
    yield start
    for hook in started:
        hook.close()


@pytest.fixture
def sendmail(bare_lab):
    """On the PATH of the lab's servers."""
    sendmail = Sendmail(bare_lab.dir / "mail")
    bare_lab.env["PATH"] = f"{sendmail.dir}:{bare_lab.env['PATH']}"
    yield sendmail
    sendmail.stuck.unlink(missing_ok=True)


def webhook(lab, name):
    return next(each for each in lab.admin.json("webhook ls") if each["name"] == name)


def end_a_job(lab, name, server=None):
    """The quickest way to a message: no agent runs the job, and it is cancelled."""
    def post(path, body):
        return (server or lab.server).request("POST", path, body, token)[1]
    token = lab.ada.token
    spec = {"name": name, "argv": ["true"], "policy": {"notify": ["end"]}}
    job = post("/v1/jobs", spec)["ids"][0]
    assert post(f"/v1/jobs/{job}/cancel", {})["state"] == "cancelled"
    return f"Job {job} was cancelled: `{name}`"


def test_an_end_is_told_once_to_the_owner_and_the_lab(sendmail, lab, ada, desk, hooks):
    assert "user set --email" in ada.berth("submit", "--notify", "--dry-run", "--", "x").stderr
    ada.berth("user", "set", "--email", ADA)
    lab.admin.berth("user", "set", "--email", ADMIN)
    everything, hers = hooks("lab"), hooks("ada", "--user", "ada")
    others = hooks("admin", "--user", "admin"), hooks("ops", "--about", "credits,agents")
    name = "é `<!channel>` @here [x](http://y) =?a?Q?b?="

    ada.finish(ada.shell("true"))
    ada.finish(ada.shell("true", "--notify", "--name", "fine"))
    ada.finish(ada.shell("echo 'OSError: [Errno 28] No space left on device: <a>'; exit 3",
                         "--notify", "--name", name))
    ada.berth("run", "--notify", "--name", "sweep", "--array", "1-4", "--", "sh", "-c",
              "test $BERTH_TASK_ID != 3", status=None)
    ada.berth("wait", "g1", status=1)
    all_delivered(lab.server)
    assert sendmail.subjects(ADA) == ["Job 2 succeeded: fine", f"Job 3 failed: {name}",
                                      "Group g1 ended, and 3 of 4 tasks succeeded: sweep"]
    mails = sendmail.mails()
    assert [(mail.argv, mail["To"]) for mail in mails] == [(["-i", ADA], ADA)] * 3
    assert "exit      3" in mails[1].get_content() and "No space left" in mails[1].get_content()
    assert "3 succeeded, 1 failed" in mails[2].get_content()
    assert "berth show 6" in mails[2].get_content()
    assert everything.texts == hers.texts and len(hers.texts) == 3
    assert "No space left" in hers.texts[1] and hers.texts[1].count("`") == 8
    assert not any(markup in hers.texts[1] for markup in ("<", ">", "@here"))
    assert [hook.texts for hook in others] == [[], []]

    ada.finish(ada.shell("echo 'OSError: [Errno 28] No space left on device: patients'; exit 1",
                         "--notify", "--private", "--name", "patients"))
    all_delivered(lab.server)
    assert everything.headlines[3:] == sendmail.subjects(ADA)[3:] == ["Job 8 failed"]
    assert "patients" not in everything.texts[3] + sendmail.mails()[3].get_content()


def test_a_scripts_mail_lines_write_only_to_its_owner(sendmail, lab, ada, desk):
    def submit(name, header, status):
        write(ada.project / name, f"#!/bin/sh\n{header}\nexit {status}\n")
        done = ada.berth("submit", "--time", 1, name)
        ada.finish(int(done.stdout))
        return done.stderr

    slurm = "#SBATCH --mail-type=ALL\n#SBATCH --mail-user=other@example.com"
    assert "berth user set --email other@example.com" in submit("unheard", slurm, 0)
    all_delivered(lab.server)
    ada.berth("user", "set", "--email", ADA)
    assert f"goes to {ADA}, not to the script's other@example.com" in submit("slurm", slurm, 0)
    assert submit("fine", f"#PBS -m a -M {ADA}", 0) == submit("pbs", "#PBS -m a", 1) == ""
    all_delivered(lab.server)
    assert sendmail.subjects(ADA) == ["Job 2 started: slurm", "Job 2 succeeded: slurm",
                                      "Job 4 failed: pbs"]
    assert len(sendmail.mails()) == 3


def test_a_dead_or_hanging_receiver_loses_nothing_and_holds_up_nobody(sendmail, lab, ada, hooks):
    desk = lab.agent("desk")
    good, hanging, dead, picky = map(hooks, ["good", "hanging", "dead", "picky"])
    ada.berth("user", "set", "--email", ADA)
    sendmail.stuck.touch()
    hanging.awake.clear()
    dead.answer = lambda text: (503, "")
    picky.answer = lambda text: (400, "invalid_payload") if "first" in text else (200, "ok")

    ada.finish(ada.shell("true", "--notify", "--name", "first"))
    until(lambda: hanging.offered and (sendmail.dir / "hanging").exists())
    ada.finish(ada.shell("true", "--notify", "--name", "second"))
    told = ["Job 1 succeeded: `first`", "Job 2 succeeded: `second`"]
    until(lambda: good.headlines == told and picky.headlines == told[1:])
    assert (webhook(lab, "dead")["waiting"], webhook(lab, "hanging")["waiting"]) == (2, 2)
    assert "HTTP status 503" in lab.admin.berth("webhook", "ls").stdout

    # A job ends while nothing can be told, and the server is killed with two messages under way.
    desk.stop()
    until(lambda: webhook(lab, "good")["waiting"] == webhook(lab, "picky")["waiting"] - 1 == 0)
    lab.server.kill()
    lab.server.sql("INSERT INTO jobs (user_id, name, tags, resources, clusters, policy)"
                   " SELECT user_id, 'third', tags, resources, clusters, policy FROM jobs LIMIT 1;"
                   "UPDATE jobs SET state = 'lost', ended_at = now() WHERE name = 'third'")
    told.append("Job 3 was lost: `third`")
    lab.server.sql("UPDATE receivers SET leased_until = now(), due_at = now()")  # time passes
    dead.answer = picky.answer = good.answer
    hanging.awake.set()
    sendmail.stuck.unlink()
    until(lambda: hanging.texts and sendmail.mails())
    lab.server.start()
    all_delivered(lab.server)
    assert good.headlines == list(dict.fromkeys(dead.headlines)) == told
    assert sorted(set(picky.headlines)) == told

    # The server never heard that these two had taken the first, so they got it again.
    assert hanging.headlines[-4:] == told[:1] + told
    ids = [mail["Message-ID"] for mail in sendmail.mails()]
    assert len(ids) == 4 and ids[0] == ids[1] and len(set(ids)) == 3


def test_a_webhook_gets_one_message_a_second_and_its_retry_after_is_obeyed(lab, hooks):
    lab.joined_agent("desk")
    hook = hooks("lab")
    hook.retry_after = "3"
    hook.answer = lambda text: (429, "rate_limited") if len(hook.offered) == 1 else (200, "ok")
    told = [end_a_job(lab, f"job{n}") for n in range(3)]
    all_delivered(lab.server)
    gaps = [later - earlier for earlier, later in zip(hook.times, hook.times[1:])]
    assert hook.headlines == told and gaps[0] >= 3 and min(gaps) >= 1


def test_two_servers_deliver_each_message_once_and_in_order(lab, hooks):
    lab.joined_agent("desk")
    (lab.dir / "socket").symlink_to(lab.server.dir / "postgres")
    url = f"postgresql://berth@/postgres?host={lab.dir}/socket"
    second = lab.new_server("--database", url, name="second").share_keys_of(lab.server).start()
    receivers = [hooks(name) for name in "abc"]
    told = [end_a_job(lab, f"job{n}", second if n % 2 else None) for n in range(12)]
    second.stop()  # it settles what it has under way
    all_delivered(lab.server)
    assert [hook.headlines for hook in receivers] == [told] * 3


def test_each_alert_is_told_once_to_those_whom_it_concerns(sendmail, bare_lab, hooks):
    lab = bare_lab.open("--silent-after", "1s")
    ada, admin, sql = lab.ada, lab.admin, lab.server.sql
    desk, hook = lab.agent("desk"), hooks("lab")
    ada.berth("user", "set", "--email", ADA)
    admin.berth("user", "set", "--email", ADMIN)

    def hears(count):
        until(lambda: len(hook.texts) >= count, f"message {count}")

    def silence():
        desk.go_offline(signal.SIGKILL)
        sql("UPDATE agents SET seen_at = now() - interval '1 hour'")

    def spend(amount):
        sql("INSERT INTO ledger (allocation_id, kind, amount, user_id)"
            f" VALUES (1, 'charge', {amount}e6, 1)")

    job = ada.shell("sleep 600", "--name", "lazy")
    ada.reaches(job, "running")
    for since in "now() - interval '1 hour'", "NULL", "now()":
        sql(f"UPDATE jobs SET idle_since = {since}")
    hears(1)
    ada.berth("cancel", job)
    ada.finish(job)
    silence()
    hears(2)
    desk.start()
    silence()  # again, on the same day
    admin.berth("credits", "grant", "desk", 100)
    sql("UPDATE allocations SET expires = now() + interval '3 days'")
    hears(3)
    spend(95)
    hears(4)
    lab.server.stop()
    lab.server.start()
    spend(5)
    hears(5)
    all_delivered(lab.server)
    hers = ["Job 1 is leaving GPUs idle: lazy", "An agent is silent: desk"]
    credits = [f"Credits {how}: desk" for how in ("expire soon", "are low", "have run out")]
    assert (sendmail.subjects(ADA), sendmail.subjects(ADMIN)) == (hers, credits)
    assert [line.replace("`", "") for line in hook.headlines] == hers + credits

    sql("UPDATE alerts SET raised_at = now() - interval '2 days'")
    hears(6)
    all_delivered(lab.server)
    assert hook.headlines[5:] == ["An agent is silent: `desk`"]  # the only new episode


def test_an_admin_manages_webhooks_whose_addresses_are_never_shown(bare_lab, hooks):
    certificate = make_certificate(bare_lab.dir, "chat")
    bare_lab.env["SSL_CERT_FILE"] = str(certificate[0])
    lab = bare_lab.open()
    hook = hooks(certificate=certificate)
    stranger = hooks(certificate=make_certificate(lab.dir, "x"))
    said = []

    def admin(*words, status=0):
        done = lab.admin.berth("webhook", *words, status=status)
        said.append(done.stdout + done.stderr)
        return said[-1]

    write(lab.dir / "address", f"\ufeff {stranger.url}\r\n")
    run(["sh", "-c", f"{lab.admin.program} webhook add lab <{lab.dir}/address"], env=lab.admin.env)
    assert "certificate" in admin("test", "lab", status=1) and not stranger.offered
    admin("set", "lab", "--url", hook.url)
    assert "has taken" in admin("test", "lab")
    assert hook.headlines == ["A test from Berth"] * 2
    for status, answer, shown in (404, "no_service", "404: no_service"), (302, hook.url, "302."):
        hook.answer = lambda text: (status, answer)
        assert f"HTTP status {shown}" in admin("test", "lab", status=1)
    assert hook.origin in admin("ls") and json.loads(admin("ls", "--json"))[0]["waiting"] == 2

    # A try at the old address that fails late says nothing about the new one.
    hook.awake.clear()
    offered, moved = len(hook.offered), hooks()
    admin("set", "lab", "--url", hook.url)
    until(lambda: len(hook.offered) > offered)
    admin("set", "lab", "--url", moved.url)
    moved.awake.clear()
    hook.awake.set()
    until(lambda: moved.offered)
    assert webhook(lab, "lab")["problem"] is None
    moved.awake.set()
    until(lambda: len(moved.texts) == 2)

    assert "already has" in admin("add", "LAB", hook.url, status=1)
    assert "give a name" in admin("add", hook.url, status=2)
    assert "standard input" in admin("add", "new", status=2)
    assert "no user" in admin("add", "new", hook.url, "--user", "nobody", status=1)
    assert "not one of jobs" in admin("add", "new", hook.url, "--about", "weather", status=2)
    for url in hook.url[8:], f"{hook.url} x", hook.url + "x" * 1024, "https://":
        assert "starts with https://" in admin("add", "new", url, status=1)
    for words in ["ls"], ["add", "new", hook.url], ["test", "lab"], ["rm", "lab"]:
        assert "only an admin" in lab.ada.refused("webhook", *words)
    admin("rm", "lab")
    assert "no webhook lab" in admin("rm", "lab", status=1) and lab.admin.json("webhook ls") == []
    shown = "".join(said) + lab.server.log.read_text()
    assert hook.secret not in shown and stranger.secret not in shown


def test_a_member_sets_one_plain_address_within_the_operators_domains(bare_lab):
    program = bare_lab.dir / "mail/sendmail"
    lab = bare_lab.open("--sendmail", program, "--mail-from", "lab@example.org",
                        "--mail-domain", "example.org")
    ada = lab.ada
    assert "No address" in ada.berth("user", "set").stderr
    assert "--email" in ada.refused("user", "set", "--test")
    assert "not one plain address" in ada.refused("user", "set", "--email", "a@b,c@d", status=2)
    status, answer = lab.server.request("POST", "/v1/contact", {"email": f"{ADA}\nBcc: a@b"},
                                        ada.token)
    assert status == 400 and "not one plain address" in answer["message"]
    assert "only to addresses at example.org" in ada.refused("user", "set", "--email", "a@b.com")
    assert "only an admin" in ada.refused("user", "set", "admin", "--email", ADA)

    assert "the server has no" in ada.refused("user", "set", "--email", "a@example.org", "--test")
    write(program.with_name("broken"), "")
    sendmail = Sendmail(program.parent)
    assert "status 75: the queue is full" in ada.refused("user", "set", "--email", ADA, "--test")
    sendmail.broken.unlink()
    lab.admin.berth("user", "set", "ada", "--about", "idle", "--test")
    assert [mail.argv for mail in sendmail.mails()] == [["-i", "-f", "lab@example.org", ADA]] * 3
    contact = ada.json("user set")
    assert (contact["mail"]["about"], contact["reachable"]) == (["idle"], False)
    assert ada.json("user set", "--email", "none")["mail"]["address"] is None
