"""Invites, tokens, revocation, the audit log and the server's certificate."""
import csv
import json
import re
import ssl
import subprocess
import time

import pytest

from lab import BIN, Member, run, until, write
from puppet import Puppet
from test_sessions import sign_in


def test_an_invite_works_once_and_only_for_its_kind(lab, ada):
    invite = lab.admin.berth("user", "add", "grace").stdout
    agent, agents_invite = lab.unjoined_agent("desk")
    grace = Member(lab, "grace")
    assert "for an agent" in grace.refused("login", agents_invite)
    assert "for a member" in agent.command("join", invite, "--scheduler", "local", status=1).stderr
    grace.berth("login", invite[:50] + "\r\n  " + invite[50:])  # as a mail program folds it
    assert "already been used" in grace.refused("login", invite)
    assert "not a whole invite" in grace.refused("login", invite[:-9])
    agent.command("join", agents_invite, "--scheduler", "local")


def test_an_invite_expires(lab):
    invite = lab.admin.berth("user", "add", "grace").stdout
    lab.server.sql("UPDATE invites SET expires_at = now()")
    assert "expired" in Member(lab, "grace").refused("login", invite)


def test_secrets_are_stored_hashed_and_kept_private(lab, ada):
    code = lab.admin.berth("user", "add", "grace").stdout.split("/")[-2]
    stored = lab.server.sql("SELECT digest FROM tokens UNION SELECT digest FROM invites").stdout
    assert len(stored.split()) == 5 and ada.token[-32:] not in stored and code not in stored
    for path in (ada.login_file, lab.joined_agent("desk").dir / "identity.json",
                 lab.server.dir / "admin.invite", lab.server.dir / "authority.key"):
        assert path.stat().st_mode & 0o077 == 0


def test_without_a_good_token_a_command_is_refused(lab, ada):
    assert "berth login" in Member(lab, "stranger").refused("ls")
    assert "does not know this token" in ada.refused("ls", env={"BERTH_TOKEN": "made-up"})
    assert "BERTH_TOKEN" in ada.refused("ls", env={"BERTH_TOKEN": "a\r\nHost: b"})
    ada.berth("user", "add", "grace", env={"BERTH_TOKEN": lab.admin.token})


def test_a_member_cannot_act_for_others_or_as_an_admin(lab, ada):
    lab.joined_agent("desk")
    job, grace = ada.shell("true"), lab.member("grace")
    assert "ada's" in grace.refused("cancel", job)
    grace.berth("cancel", "--all")
    assert ada.show(job)["state"] == "waiting"
    for words in ("credits grant desk 5", "credits rate desk --gpu-hour 0", "user add eve",
                  "user disable ada", "user invite ada", "agent add desk --shared",
                  "agent revoke 1"):
        assert "admin" in grace.refused(*words.split()), words
    assert ada.json("credits") == []
    lab.admin.berth("cancel", job)
    assert ada.show(job)["reason"] == "cancelled by admin"


@pytest.mark.parametrize("shared, serves, served", [
    (False, "all", False), (True, "admin", False), (True, "admin,ada", True), (True, "all", True)])
def test_an_agent_serves_others_only_if_its_profile_and_an_admin_agree(
        lab, ada, shared, serves, served):
    lab.agent("desk", "--serves", serves, owner=lab.admin, shared=shared)
    done = ada.berth("run", "--", "true", status=0 if served else 1)
    assert ("no agent there serves ada" in done.stderr) != served


def test_an_agent_reaches_only_its_own_attempts(lab, ada, desk):
    job = ada.shell("sleep 600")
    ada.reaches(job, "running")
    attempt = lab.server.sql("SELECT attempt_id FROM attempts").stdout.strip()
    other = json.loads((lab.joined_agent("other").dir / "identity.json").read_text())["server"]
    for method, part in ("GET", "spec"), ("GET", "snapshot"), ("GET", "secrets"), ("PUT", "log"):
        path = f"/v1/agent/attempts/{attempt}/{part}"
        assert lab.server.request(method, path, token=other["token"])[0] == 404
    report = {"attempt_id": attempt, "stage": "ended", "outcome": "succeeded"}
    assert lab.server.request("POST", "/v1/agent/reports", {"now_ms": 1, "reports": [report]},
                              other["token"])[0] == 204
    assert ada.show(job)["state"] == "running"
    ada.berth("cancel", job)
    ada.finish(job)


def test_revoking_ends_an_agent_and_disabling_ends_a_login(lab, ada, desk):
    ada.berth("agent", "revoke", "desk")
    until(lambda: not desk.alive())
    assert desk.process.returncode == 1 and "revoked" in desk.log.read_text()
    lab.admin.berth("user", "disable", "ada")
    assert "revoked" in ada.refused("ls")
    assert "last admin" in lab.admin.refused("user", "disable", "admin")
    ada.berth("login", lab.admin.berth("user", "invite", "ada").stdout)
    assert [each["disabled"] for each in ada.json("user ls")] == [False, False]


class LongPoll:
    """It would wait for 25 s."""

    def __init__(self, server, path, headers, body=None):
        self.connection = server.connect()
        self.connection.request("POST" if body else "GET", f"{path}?wait=25",
                                body and json.dumps(body), headers)
        server.request("GET", "/healthz")  # gives it a head start on what follows

    def status(self):
        self.connection.sock.settimeout(15)
        return self.connection.getresponse().status


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def agents_poll(puppet):
    version = puppet.post("poll", sender=puppet.sender, version=0)["version"]
    return LongPoll(puppet.server, "/v1/agent/poll", bearer(puppet.token),
                    {"sender": puppet.sender, "version": version})


def test_every_kind_of_revocation_ends_open_long_polls_at_once(lab, ada):
    server, grace = lab.server, lab.member("grace")
    Puppet(lab, "full", lab.admin).survey(0, None)
    job = lab.admin.shell("true", "--gpus", 1)
    group = lab.admin.json("submit", "--array", "1-2", "--gpus", 1, "--", "true")["group"]

    def polls(headers):
        return [LongPoll(server, path, headers)
                for path in (f"/v1/jobs/{job}", f"/v1/jobs/{job}/log", f"/v1/groups/{group}")]

    def ended(*waiting):
        return {each.status() for each in waiting} == {401}

    waiting = agents_poll(Puppet(lab, "desk"))
    ada.berth("agent", "revoke", "desk")
    assert ended(waiting)

    waiting = polls(sign_in(server, ada))
    ada.berth("web", "--sign-out")
    assert ended(*waiting)

    waiting = polls(bearer(grace.token))
    grace.berth("logout")
    assert ended(*waiting)

    commands = [ada.spawn("logs", "-f", job), ada.spawn("wait", job)]
    waiting = [agents_poll(Puppet(lab, "other")), *polls(bearer(ada.token)),
               *polls(sign_in(server, ada))]
    lab.admin.berth("user", "disable", "ada")
    assert ended(*waiting)
    for command in commands:
        assert "revoked" in command.communicate(timeout=15)[1] and command.returncode == 1


def test_an_agent_that_hangs_up_is_offline_long_before_its_lease_ends(lab, ada):
    waiting = agents_poll(Puppet(lab, "desk"))
    assert ada.json("agent ls")[0]["state"] == "online"
    waiting.connection.close()
    until(lambda: ada.json("agent ls")[0]["state"] == "offline", patience=15)


def test_a_member_shuts_out_a_lost_laptop_and_the_audit_log_tells_what_it_did(lab, ada):
    laptop, puppet = Member(lab, "laptop"), Puppet(lab, "desk")
    laptop.berth("login", ada.berth("user", "invite", "ada").stdout)
    spare, browser = laptop.berth("user", "invite", "ada").stdout, sign_in(lab.server, laptop)
    ada.berth("logout", "--others")
    assert "revoked" in laptop.refused("ls") and "does not know" in laptop.refused("login", spare)
    assert lab.server.request("GET", "/v1/jobs", headers=browser)[0] == 401
    assert puppet.orders() == []
    laptop.berth("logout")
    assert not laptop.login_file.exists()

    run([BIN / "berth-server", "invite", "ada", "--dir", lab.server.dir])
    assert "admin" in ada.refused("logout", "--user", "admin")
    assert [(deed["user"], deed["via"], deed["action"]) for deed in ada.json("audit")][::-1] == [
        ("ada", "token", "login"), ("ada", "token", "agent add"), ("ada", "agent 1", "login"),
        ("ada", "token", "user invite"), ("ada", "token", "login"), ("ada", "token", "user invite"),
        ("ada", "browser", "browser login"), ("ada", "token", "logout others"),
        (None, "server", "user invite")]
    lab.admin.berth("logout", "--user", "ada")
    assert "revoked" in ada.refused("ls")

    grant = ["POST", "/v1/credits/grants", {"cluster": "desk", "amount": 5}, lab.admin.token]
    for _ in range(2):
        assert lab.server.request(*grant, {"Idempotency-Key": "once"})[0] == 201
    lab.admin.refused("user", "add", "ada")
    granted, logged_out = csv.DictReader(
        lab.admin.berth("audit", "--csv", "--limit", 2).stdout.splitlines())
    assert (granted["address"], granted["details"]) == ("127.0.0.1", "cluster=desk amount=5")
    assert (logged_out["user"], logged_out["owner"]) == ("admin", "ada")
    assert re.search(r"ACTION.*\n.* server .* user invite +ada +ada\s*$",
                     lab.admin.berth("audit", "--before", logged_out["id"], "--limit", 1).stdout)

    for change in "UPDATE audit SET via = ''", "DELETE FROM audit", "TRUNCATE audit":
        assert "append-only" in lab.server.sql(change, status=1).stderr
    lab.server.sql("INSERT INTO audit (via, action) SELECT '', '' FROM generate_series(1, 1000);"
                   "ALTER TABLE audit ADD CHECK (false) NOT VALID")
    lab.admin.refused("user", "add", "grace")  # what cannot be recorded is not done
    assert len(lab.admin.json("user ls")) == 2 and len(lab.admin.json("audit")) == 1013


def served(server):
    return ssl.get_server_certificate(("127.0.0.1", server.port))


def with_expiry(certificate, moment, issuer):
    """The same certificate, signed again. openssl's own commands count only in days."""
    der = ssl.PEM_cert_to_DER_cert(certificate)
    end = 8 + int.from_bytes(der[6:8], "big")
    signed = der[4:end].replace(re.findall(rb"\x17\x0d(\d{12})Z", der)[1],
                                time.strftime("%y%m%d%H%M%S", time.gmtime(moment)).encode())
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", issuer],
                                        input=signed)
    whole = signed + der[end:end + 12] + bytes([3, len(signature) + 1, 0]) + signature
    return ssl.DER_cert_to_PEM_cert(b"\x30\x82" + len(whole).to_bytes(2, "big") + whole)


def test_a_running_server_replaces_a_key_that_is_removed_or_grows_old(lab, ada, desk):
    server, key, first = lab.server, lab.server.dir / "server.key", served(lab.server)
    job = ada.shell(f"until [ -e {lab.dir}/go ]; do sleep 0.1; done; echo done")
    ada.reaches(job, "running")
    key.unlink()
    until(lambda: served(server) != first, "a new key")
    assert key.stat().st_mode & 0o077 == 0

    # Five seconds before half of its 825 days are gone.
    old = with_expiry(served(server), time.time() + 412 * 86400 + 5, server.dir / "authority.key")
    write(lab.dir / "old.key", key.read_text().split("-----BEGIN CERT")[0] + old).rename(key)
    until(lambda: old not in key.read_text() and served(server) in key.read_text(), "its renewal")

    write(lab.dir / "go", "")
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job) == "done\n"
    desk.stop()
    desk.start()

    (server.dir / "authority.key").unlink()
    key.unlink()
    until(lambda: "part=certificate" in server.log.read_text(), "its complaint")
    assert not (server.dir / "authority.key").exists() and ada.berth("ls")


def test_a_server_with_another_key_stops_every_client_before_it_sends_a_secret(lab, ada):
    agent = lab.joined_agent("desk")
    invite = lab.admin.berth("user", "add", "grace").stdout
    lab.server.stop()
    key = lab.server.dir / "authority.key"
    key.rename(lab.dir / "right.key")
    lab.server.start()
    grace = Member(lab, "grace")
    assert "certificate" in ada.refused("ls")
    assert "does not match the fingerprint" in grace.refused("login", invite)
    assert "certificate" in agent.command("run", status=1).stderr
    assert "certificate" in agent.command("start", status=1).stderr

    lab.server.stop()
    (lab.dir / "right.key").rename(key)
    lab.server.start()
    grace.berth("login", invite)  # it was never sent, so it is still good


def test_after_a_theft_the_lab_moves_to_a_new_authority_with_its_running_jobs(lab, ada, desk):
    job, stolen = ada.shell(f"until [ -e {lab.dir}/go ]; do sleep 0.1; done"), ada.token
    ada.reaches(job, "running")
    desk.stop()
    lab.server.stop()
    (lab.server.dir / "authority.key").unlink()
    invite = run([BIN / "berth-server", "invite", "admin", "--dir", lab.server.start().dir]).stdout
    lab.admin.berth("login", invite)
    lab.admin.berth("logout", "--user", "ada")
    ada.berth("login", run([BIN / "berth-server", "invite", "ada", "--dir", lab.server.dir]).stdout)
    ada.berth("agent", "revoke", "desk")
    (desk.dir / "identity.json").unlink()
    desk.command("join", ada.berth("agent", "add", "desk").stdout)
    desk.start()
    write(lab.dir / "go", "")
    assert ada.finish(job)["state"] == "succeeded"
    assert lab.server.request("GET", "/v1/jobs", token=stolen)[0] == 401


def make_certificate(folder, name, *options):
    run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", f"/CN={name}",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", folder / f"{name}.key",
         "-out", folder / f"{name}.crt", *options])
    return folder / f"{name}.crt", folder / f"{name}.key"


def test_a_given_certificate_is_pinned_if_self_signed_and_else_left_to_the_system(bare_lab):
    lab = bare_lab
    root, root_key = make_certificate(lab.dir, "root")
    leaf, leaf_key = make_certificate(lab.dir, "leaf", "-CA", root, "-CAkey", root_key)
    pinned = lab.new_server("--cert", root, "--key", root_key, name="pinned")
    public = lab.new_server("--cert", leaf, "--key", leaf_key, name="public")
    pinned.authority = public.authority = root
    assert lab.log_in(pinned.start()).json("history") == []

    invite, member = (public.start().dir / "admin.invite").read_text(), Member(lab, "member")
    assert invite.endswith("/system\n")
    assert "certificate" in member.refused("login", invite)
    member.berth("login", invite, env={"SSL_CERT_FILE": root})

    make_certificate(lab.dir, "leaf", "-CA", root, "-CAkey", root_key)  # as certbot renews it
    until(lambda: served(public) == leaf.read_text(), "the renewed certificate")
    pin = root.read_text()
    make_certificate(lab.dir, "root")
    until(lambda: "another authority" in pinned.log.read_text())
    assert served(pinned) == pin


def test_disabling_a_member_cancels_what_a_shared_agent_would_start_for_them(lab, ada):
    lab.joined_agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    hers, other = ada.shell("true"), lab.admin.shell("true")
    lab.admin.berth("user", "disable", "ada")
    assert [lab.admin.show(job)["state"] for job in (hers, other)] == ["cancelled", "waiting"]
