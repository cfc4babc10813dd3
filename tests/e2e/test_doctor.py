"""`berth doctor` names each problem and its fix."""
import json
import re

from faults import libfaketime
from lab import Member, run, until, write


def troubles(member, *before, **env):
    """What is not ok, as lines of "STATUS CHECK: DETAIL => FIX"."""
    done = run([*before, member.program, "doctor", "--json"], None, env=dict(member.env, **env))
    checkup = json.loads(done.stdout)
    bad = [each for each in checkup["findings"] if each["status"] != "ok"]
    assert all(each["fix"] for each in bad)
    assert done.returncode == (not checkup["ok"]) == any(x["status"] == "problem" for x in bad)
    return "\n".join("{status} {check}: {detail} => {fix}".format(**each) for each in bad)


def assert_only(found, *patterns):
    assert len(found.splitlines()) == len(patterns), found
    for line, pattern in zip(found.splitlines(), patterns):
        assert re.match(pattern, line), found


def shifted(offset):
    """Not by `faketime`, which fails on the semaphore of a killed process that had its pid.
    The sanitizer would rather be loaded before the library."""
    return ["env", "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0",
            "DONT_FAKE_MONOTONIC=1", f"LD_PRELOAD={libfaketime()}", f"FAKETIME={offset}"]


def test_it_examines_the_login_the_clock_and_the_server(lab, ada):
    bob = Member(lab, "bob")
    assert_only(troubles(bob), "problem login: you are not logged in => .*berth login INVITE")
    write(bob.login_file, "{").chmod(0o600)
    assert_only(troubles(bob), "problem login: .*login.json.*berth login INVITE")

    nobody = "problem agent: no agent that runs your jobs.*berth connect"
    assert_only(troubles(ada), nobody)
    assert_only(troubles(ada, BERTH_TOKEN="wrong"), "problem login: .*unset BERTH_TOKEN")

    assert_only(troubles(ada, *shifted("+600")), "problem clock: it is 1?[09]m.* ahead of .*NTP",
                nobody)
    assert_only(troubles(ada, *shifted("-30d")), "problem clock: it is (29|30) days behind",
                "problem tls: .*not yet valid.*set the clock first")

    lab.admin.berth("user", "disable", "ada")
    assert_only(troubles(ada), "problem login: .*revoked => .*berth user invite")
    lab.server.stop()
    assert_only(troubles(lab.admin), "problem server: cannot reach.*https_proxy")


def test_it_examines_the_certificate_and_the_version(bare_lab, proxy):
    lab, admin = bare_lab, bare_lab.admin
    nobody, authority = "problem agent: no agent", lab.server.dir / "authority.key"

    def present(*signer, made="-1h", days):
        pem = lab.dir / "other.pem"
        run([*shifted(made), "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
             "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=other", "-days", days, "-addext",
             "subjectAltName=IP:127.0.0.1", *signer, "-keyout", pem, "-out", pem])
        proxy.tls.load_cert_chain(pem)

    ours = "-CA", authority, "-CAkey", authority
    present(days=100)
    assert_only(troubles(admin), "problem tls: .*is not the lab's.*berth login INVITE")
    present(*ours, made="-84h", days=1)
    assert_only(troubles(admin), "problem tls: .*expired 2 days ago.*restart the server")
    present(*ours, days=6)
    assert_only(troubles(admin), "warning tls: .*expires in 5 days.*restart the server", nobody)

    present(*ours, days=100)
    proxy.edit = lambda answer: re.sub(rb'("version": ?")[^"]*', rb"\g<1>99.0.0", answer)
    assert_only(troubles(admin), "warning version: .*the server is 99.0.0.*upgrade", nobody)


def test_it_examines_agents_and_their_profiles(lab, ada, yen):
    agent = lab.joined_agent(yen, poll="1h")
    assert_only(troubles(ada), "problem agent: your agent for yen has never.*berth-agent start")
    joined_at = lab.server.sql("SELECT max(surveyed_at) FROM agents").stdout.strip()
    agent.start()
    table = ada.berth("doctor").stdout
    assert [line.split()[:2] for line in table.splitlines()] == [
        ["ok", check] for check in "server clock tls login version agent profile".split()]

    shared = lab.joined_agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    ada.berth("agent", "add", "marcc")
    until(lambda: lab.server.sql("SELECT id FROM agents WHERE cluster = 'yen'"
                                 f" AND surveyed_at > '{joined_at}'").stdout, "its first survey")
    lab.server.sql("UPDATE agents SET surveyed_at = now() - interval '3 hours'")
    assert_only(troubles(ada), "warning agent: admin's agent for desk.*ask admin",
                "warning agent: your agent for marcc has not joined.*berth-agent join",
                "warning agent: the scheduler of yen last answered.*berth-agent check")
    ada.berth("agent", "revoke", "marcc")
    shared.owner.berth("agent", "revoke", "desk")
    assert re.search("problem server: .*revoked.*join there again", troubles(shared.owner))

    profile = agent.profile.read_text()
    for old, new, expected in [
        ("poll: 1h", "poll: often", r"problem profile: .*agent.yaml: line \d+: poll.*correct"),
        (str(agent.work), "/proc/x", "problem work_dir: .*/proc/x.*set `work_dir`"),
        ("# adjust:", "adjust: {normal: {partition: gone}}",
         "warning offer: .*no node matches.*partition"),
        ("# balance: mam-balance", "balance: exit 3", "warning balance: .*correct `balance`"),
    ]:
        agent.edit_profile(old, new)
        assert_only(troubles(ada), expected)
        agent.profile.write_text(profile)
    agent.shim("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert_only(troubles(ada, PATH=agent.env["PATH"]), "problem scheduler: .*Unable to contact")

    agent.stop()
    lab.server.sql("UPDATE agents SET seen_at = now() - interval '2 hours'")
    until(lambda: not agent.is_online())
    [entry] = (ada.home / ".local/state/berth/agents").iterdir()
    entry.write_text(json.dumps({"dir": str(agent.dir), "program": "/bin/false"}))
    assert_only(troubles(ada), "problem agent: .*offline, and was last seen 2h.*berth-agent start",
                "problem profile: .*cannot ask /bin/false.*install")
    assert re.search(r"\n +fix: on \S+, run", ada.berth("doctor", status=1).stdout)
