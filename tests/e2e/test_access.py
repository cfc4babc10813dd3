"""Invites, tokens, roles and the server's certificate."""
import json
import re

import pytest

from lab import ROUTES, Member, run, until


def test_every_route_turns_away_those_it_is_not_for(lab, ada):
    identity = json.loads((lab.joined_agent("desk").dir / "identity.json").read_text())
    tokens = {"ADMIN": lab.admin.token, "MEMBER": ada.token, "AGENT": identity["server"]["token"]}
    allowed = {"MEMBER": ["MEMBER", "ADMIN"], "ADMIN": ["ADMIN"], "AGENT": ["AGENT"],
               "SCRAPER": ["MEMBER", "ADMIN"]}
    guarded = [route for route in ROUTES if route[2] != "ANYONE"]
    assert len(ROUTES) - len(guarded) == 6 and guarded
    for method, pattern, role in guarded:
        path = re.sub("{.*}", "99", pattern)
        for token in None, "berth_" + "0" * 64:
            assert lab.server.request(method, path, token=token)[0] == 401, pattern
        for caller, token in tokens.items():
            status = lab.server.request(method, path, token=token)[0]
            assert (status != 403) == (caller in allowed[role]) and status < 500, (pattern, caller)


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
    attempt = lab.server.sql("SELECT token FROM attempts").stdout.strip()
    other = json.loads((lab.joined_agent("other").dir / "identity.json").read_text())["server"]
    for method, part in ("GET", "spec"), ("GET", "snapshot"), ("GET", "secrets"), ("PUT", "log"):
        path = f"/v1/agent/attempts/{attempt}/{part}"
        assert lab.server.request(method, path, token=other["token"])[0] == 404
    report = {"token": attempt, "stage": "ended", "outcome": "succeeded"}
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


def make_certificate(folder, name, *options):
    run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}",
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


def test_disabling_a_member_cancels_what_a_shared_agent_would_start_for_them(lab, ada):
    lab.joined_agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    hers, other = ada.shell("true"), lab.admin.shell("true")
    lab.admin.berth("user", "disable", "ada")
    assert [lab.admin.show(job)["state"] for job in (hers, other)] == ["cancelled", "waiting"]
