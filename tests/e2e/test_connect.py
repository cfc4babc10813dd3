"""`berth connect`, through a real sshd, to real Slurm clusters with a Unix user each."""
import json
import os
import shutil
import signal
import tempfile

import pytest
import yaml

from lab import free_port, run, until, write
from sites import Sites, end_agent, lock_holder
from terminal import Terminal
from test_install import TARBALL


@pytest.fixture
def sites(lab, jeanzay, yen, marcc):
    with Sites(lab) as sites:
        yield sites


@pytest.fixture
def grace(sites):
    return sites.laptop("grace")


def agents(member):
    return [(each["cluster"], each["state"]) for each in member.json("agent ls")]


def profile_of(account):
    return yaml.safe_load(account.profile.read_text())


def output_of(member, command, *options):
    job = member.shell(command, *options)
    assert member.finish(job)["state"] == "succeeded", member.log(job)
    return member.log(job)


def published(lab, cluster):
    sites = lab.server.request("GET", f"/v1/sites?cluster={cluster}", token=lab.ada.token)[1]
    return [site["profile"] or "" for site in sites]


def test_one_login_to_each_cluster_gives_agents_that_run_jobs_whatever_the_shell(
        sites, grace, jeanzay, yen, marcc):
    accounts = [sites.account(jeanzay, "tcsh"), sites.account(yen, "zsh"),
                sites.account(marcc, "fish")]
    write(grace.tree / "bin/not-berth-s", "")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as node_s_own:
        os.chmod(node_s_own, 0o1777)
        accounts[1].set(SCRATCH=node_s_own, WORK=accounts[1].scratch)
        accounts[2].set(SCRATCH="")
        accounts[2].destination = f"{accounts[2].user}@login-2.marcc.example.org"
        for account in accounts:
            said = grace.connect(account)
            assert "Authorised users only" in said and "Welcome" not in said
            assert "berth://" not in said and "warning" not in said
    assert agents(grace) == [("jeanzay", "online"), ("marcc", "online"), ("yen", "online")]
    for account, work_dir in zip(accounts, [accounts[0].scratch / "berth-jeanzay",
                                            accounts[1].scratch / "berth-yen",
                                            accounts[2].dir / "work"]):
        assert account.node.logins() == 1
        *_, user, folder = output_of(grace, "echo; id -un; pwd", "--cluster",
                                     account.cluster.name).split()
        assert user == account.user and folder.startswith(f"{work_dir}/")
        assert not list(account.home.rglob("not-berth-s"))
    there = accounts[0]
    assert len(json.loads(there.run("berth history --json").stdout)) == 3
    assert grace.token not in (there.home / ".config/berth/login.json").read_text()

    end_agent(there.dir / "lock.jeanzay", signal.SIGKILL)
    there.run((there.home / "crontab.jeanzay").read_text().split(None, 5)[5])
    assert there.agent_pid()


def test_ssh_asks_its_own_question_at_the_terminal_once(sites, grace, yen):
    account = sites.account(yen)
    run(["ssh-keygen", "-p", "-P", "", "-N", "second factor", "-a", "1", "-f", sites.dir / "user"])
    terminal = Terminal(grace, "connect", account.destination, "--no-import")
    shown = terminal.expect("Enter passphrase").type("second factor\n").end()
    assert shown.count("Enter passphrase") == 1 and "yen is connected" in shown


def test_a_failure_names_its_step_and_leaves_nothing(lab, sites, grace, yen):
    account = sites.account(yen)
    grace.berth("key")
    before, tokens = account.files(), lab.server.sql("SELECT count(*) FROM tokens").stdout

    def fails(step, cause, *options, left=()):
        said = " ".join(grace.connect(account, *options, status=1).split())
        assert f"{account.destination}: {step} failed: " in said and cause in said, said
        assert account.files() == before and agents(grace) == list(left)
        assert lab.server.sql("SELECT count(*) FROM tokens").stdout == tokens

    def with_file(path, text, *failure):
        old = path.read_bytes()
        write(path, text)
        fails(*failure)
        write(path, old)

    with_file(sites.dir / "user.pub", "", "logging in with ssh", "make `ssh ")
    bashrc = account.home / ".bashrc"
    with_file(bashrc, "exit 3\n", "starting /bin/sh", "status 3")
    write(sites.dir / "arm/uname", "#!/bin/sh\necho Linux aarch64\n", executable=True)
    with_file(bashrc, f"PATH={sites.dir}/arm:$PATH\n", "copying the programs", "is Linux aarch64")
    with_file(bashrc, "ulimit -f 10\n", "copying the programs", "80 MB")
    with_file(grace.tree / "bin/berth-agent", "\x7fELF\0", "copying the programs", "do not run")
    login = account.home / ".bash_profile"
    with_file(login, "echo locked out >&2; exit\n", "reading your login shell", "locked out")
    with_file(login, "PATH=/nowhere\n", "finding the cluster", "--scheduler local")
    fails("starting the programs", "is not one of griffith", "--site", "nowhere")
    fails("preparing the agent", "cannot make the folder /berth", "--work-dir", "/berth")
    with_file(login, login.read_text() + f"export https_proxy=127.0.0.1:{free_port()}\n",
              "logging in from there", "cannot reach")
    assert grace.json("clusters") == []

    lab.server.sql("ALTER TABLE tokens ADD CONSTRAINT fault CHECK (agent_id IS NULL)")
    fails("joining the lab", "", left=[("yen", "revoked")])
    lab.server.sql("ALTER TABLE tokens DROP CONSTRAINT fault;"
                   "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
                   " DELETE FROM tokens WHERE agent_id = NEW.id; RETURN NULL; END $$;"
                   "CREATE TRIGGER fault AFTER UPDATE OF survey ON agents"
                   " FOR EACH ROW EXECUTE FUNCTION fault()")
    fails("starting the agent", "stopped at once", left=[("yen", "revoked")] * 2)
    lab.server.sql("DROP TRIGGER fault ON agents")
    grace.connect(account)


def test_bad_input_is_refused_before_ssh_is_run(lab, sites, grace, yen):
    account = sites.account(yen)
    for words, complaint in [
            ([], "either"), (["yen", "--all"], "either"), (["--all", "--name", "a"], "no options"),
            (["--", "-oProxyCommand=x"], "is not HOST"), (["a b"], "is not HOST"),
            (["ada@"], "is not HOST"), (["y" * 201], "200"), (["yen", "--name", "../a"], "name"),
            (["yen", "--yes", "--no-inherit"], "only one"), (["yen", "--poll", "2h"], "an hour")]:
        assert complaint in grace.refused("connect", *words, status=2)
    assert "no agent yet" in grace.refused("connect", "--all")
    grace.berth("logout")
    assert "not logged in" in grace.refused("connect", account.destination)
    assert account.node.logins() == 0


def test_an_installed_berth_finds_the_tarball_or_says_where_to_put_it(sites, grace):
    account, name = sites.account("gpubox"), TARBALL
    run(["tar", "-czf", grace.home / name, "berth"], cwd=grace.home)
    shutil.rmtree(grace.tree / "share")
    own = grace.home / ".local/share/berth"
    assert f"Put {name} into {own};" in grace.connect(account, status=1)
    assert account.node.logins() == 0

    sites.crontab.write_text("#!/bin/sh\necho You are not allowed to use this program >&2; exit 1")
    write(own / name, (grace.home / name).read_bytes())
    assert "has no cron for you" in grace.connect(account, "--scheduler", "local")
    assert output_of(grace, "uname -n").endswith("gpubox\n")

    pid = account.agent_pid()
    (grace.tree / "lib/berth").mkdir(parents=True)
    (own / name).rename(grace.tree / "lib/berth" / name)
    (sites.ssh.parent / "berth").symlink_to(grace.program)
    run(["berth", "connect", "--all"], env=grace.env)
    assert account.agent_pid() == pid


def test_connecting_again_mends_what_is_broken_and_touches_nothing_else(lab, sites, grace, yen):
    account = sites.account(yen)
    grace.connect(account)
    pid, profile = account.agent_pid(), account.profile.read_text()
    tokens = lab.server.sql("SELECT digest FROM tokens ORDER BY 1").stdout
    assert "Copying" not in grace.berth("connect", f"{account.user}@other.yen.example.org").stderr
    assert (account.agent_pid(), account.profile.read_text()) == (pid, profile)
    assert lab.server.sql("SELECT digest FROM tokens ORDER BY 1").stdout == tokens
    assert "connected already, as yen" in grace.connect(account, "--name", "two", status=1)

    account.run("berth-agent stop")
    (account.dir / "programs/bin/berth").write_text("damaged")
    shutil.rmtree(account.scratch / "berth-yen")
    shutil.rmtree(account.home / ".local")
    grace.berth("logout", "--others")
    grace.connect(account)
    assert agents(grace) == [("yen", "online")]
    assert account.run("mkdir p && cd p && berth run -- echo mended").stdout == "mended\n"

    grace.berth("agent", "revoke", "yen")
    until(lambda: not account.agent_pid(), "the revoked agent to end")
    grace.connect(account)
    assert agents(grace) == [("yen", "revoked"), ("yen", "online")]
    assert account.profile.read_text() == profile

    account.profile.write_text(profile + "racing: no\n")
    assert "unknown key 'racing'" in grace.connect(account, status=1)
    account.profile.unlink()
    grace.connect(account, "--no-inherit")
    assert account.profile.read_text() == profile
    assert agents(grace) == [("yen", "revoked"), ("yen", "online")]


def test_an_agent_that_was_joined_by_hand_is_taken_over(sites, grace, yen, marcc):
    account = sites.account(yen)
    old = shutil.copy(grace.tree / "bin/berth-agent", account.home)
    invite = grace.berth("agent", "add", "stanford").stdout.strip()
    account.run(f"{old} join {invite} --no-import --dir .berth-agent-by-hand &&"
                f" {old} autostart cron --dir .berth-agent-by-hand")
    folder = account.home / ".berth-agent-by-hand"
    assert "stanford is connected" in grace.berth("connect", account.destination).stderr
    assert agents(grace) == [("stanford", "online")]
    assert account.running_programs(folder) == (folder / "programs").resolve()
    assert f"{old} " not in (account.home / "crontab.yen").read_text()

    account.set(**marcc.env)  # its login node now shows another cluster by default
    grace.connect(account, "--name", "stanford")
    assert agents(grace) == [("stanford", "online")]


def test_all_upgrades_each_cluster_of_a_shared_home_while_a_job_runs(sites, grace, jeanzay, yen):
    first = sites.account(jeanzay)
    second = sites.account(yen, home_of=first)
    second.dir = second.home / ".berth-agent-yen"
    grace.connect(first)
    assert "serves 'jeanzay at" in grace.connect(second, "--name", "jeanzay", status=1)
    grace.connect(second)
    second.run("berth-agent stop")
    assert first.agent_pid() and not second.agent_pid()
    second.run("berth-agent start")
    assert second.agent_pid() and not second.agent_pid(first.dir)
    third = sites.account(yen, node="yen2", home_of=first)
    assert "say which with --cluster" in third.run("berth submit --here -- true", status=1).stderr
    job = grace.shell(f"echo before; until [ -e {first.home}/go ]; do sleep 0.1; done; echo after",
                      "--cluster", "yen")
    grace.speaks(job)

    def release_of(account):
        return (account.running_programs() / "share/berth/release").read_text()

    def upgrade(release, status=0):
        for folder in first.home.glob(".berth-programs/*"):
            os.utime(folder, (0, 0))
        grace.new_release(release)
        return grace.berth("connect", "--all", status=status).stderr

    upgrade("second")
    assert (release_of(first), release_of(second)) == ("second", "second")
    assert (first.node.logins(), second.node.logins()) == (2, 3)

    first.node.stop()
    upgrade("third", status=1)
    assert "not connected: jeanzay" in upgrade("fourth", status=1)
    upgrade("fifth", status=1)
    assert (release_of(first), release_of(second)) == ("second", "fifth")
    kept = {path.read_text() for path in first.home.glob(".berth-programs/*/share/berth/release")}
    assert kept == {"first", "second", "fourth", "fifth"}
    write(first.home / "go", "")
    assert grace.finish(job)["state"] == "succeeded" and grace.log(job) == "before\nafter\n"
    assert agents(grace) == [("jeanzay", "online"), ("yen", "online")]


# Makes `berth-agent run` fail in the programs of the release "broken".
BREAKER = """#include <stdio.h>
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void start(int argc, char **argv)
{
    char path[4096];
    snprintf(path, sizeof path, "%.*s/../broken", (int)(strlen(argv[0]) - 12), argv[0]);
    if (argc > 1 && !strcmp(argv[1], "run") && !access(path, F_OK))
        _exit(1);
}"""


def test_programs_that_do_not_start_leave_the_old_ones_running(sites, grace, yen):
    account, breaker = sites.account(yen), sites.dir / "breaker.so"
    grace.connect(account)
    old, files = account.running_programs(), account.files()
    run(["cc", "-shared", "-fPIC", "-o", breaker, write(sites.dir / "breaker.c", BREAKER)])
    account.set(LD_PRELOAD=breaker, ASAN_OPTIONS="verify_asan_link_order=0")
    write(grace.tree / "broken", "")
    grace.new_release("broken")
    said = grace.connect(account, status=1)
    assert "starting the agent failed" in said and "The earlier programs run again" in said
    assert account.running_programs() == old == (account.dir / "programs").resolve()
    assert list(old.parent.iterdir()) == [old] and set(files) <= set(account.files())
    assert output_of(grace, "echo still") == "still\n"


def test_an_upgrade_through_another_login_node_reaches_the_copy_that_runs(sites, grace, yen):
    one = sites.account(yen)
    two = sites.account(yen, node="yen2", home_of=one)
    grace.connect(one)
    pid, old = one.agent_pid(), one.running_programs()
    grace.new_release("second")
    assert "is run on yen," in grace.connect(two)
    until(lambda: one.running_programs() != old, "the copy on the first node to follow")
    assert one.running_programs() == (one.dir / "programs").resolve()
    assert (one.agent_pid(), two.agent_pid()) == (pid, None)
    assert output_of(grace, "echo new") == "new\n"
    one.run("berth-agent stop")
    assert not one.agent_pid()


def test_an_agent_in_a_job_is_upgraded_there_and_not_started_on_the_login_node(sites, grace, yen):
    account = sites.account(yen)
    grace.connect(account)
    account.run("berth-agent stop && berth-agent autostart job")
    try:
        node = account.dir / f"lock.{os.uname().nodename}"
        program = f"/proc/{until(lambda: lock_holder(node), 'the job to start')}/exe"
        old = os.readlink(program)
        grace.new_release("second")
        assert "is run by a job" in grace.connect(account)
        until(lambda: os.readlink(program) != old, "the copy in the job to follow")
        assert not account.agent_pid()
        assert f"{account.dir}/programs/bin/" in (account.dir / "service/batch").read_text()
    finally:
        account.run("berth-agent autostart job --remove")


def test_an_agent_that_the_site_kills_at_logout_is_not_called_connected(sites, grace, yen):
    account = sites.account(yen)
    kill = f"kill $(pgrep -u {account.user} -f '^{account.home}/.*berth-agent run')"
    write(account.home / ".bashrc", f'/bin/sh; {kill}; exit\n')
    said = grace.connect(account, status=1)
    assert "has not stayed online" in said and "autostart job" in said


SITE = """
race: no
rates: {unit: EUR, gpu_hour: 2}
balance: {command: 'off', account: first-s}
adjust:
  gpu: {account: first-s, options: [--nice=7, --account=first-s, --mail-user=first@example.org]}
aliases: {modules: {anaconda3: miniforge/24.9}}
envs:
  torch: |
    export account=ours

    export FLAVOUR="it's ${account}"
  wandb: export WANDB_API_KEY=0123456789abcdef0123456789abcdef01234567
data: {words: /usr/share, diary: ~/diary}
"""


def test_a_second_member_is_shown_the_lab_s_settings_and_takes_them_over(lab, sites, grace, yen):
    first, second, third = (sites.account(yen) for _ in range(3))
    grace.connect(first, "--name", "stanford")
    write(first.home / "diary", "")
    first.profile.write_text(first.profile.read_text() + SITE)
    until(lambda: "torch" in published(lab, "stanford")[0], "the edit to be published")
    shared = published(lab, "stanford")[0]
    for private in "first-s", "@", "0123456789", "wandb", "serves", "work_dir":
        assert private not in shared

    alan, before = sites.laptop("alan"), second.files()
    said = alan.connect(second, status=1)
    assert "give --yes" in said and "export FLAVOUR" in said and second.files() == before

    def asked():
        return Terminal(alan, "connect", second.destination, "--no-import").expect("[y/n]")

    asked().type("\x03").end(None)
    until(lambda: second.files() == before, "the cluster's side to undo its work")
    shown = asked().type("y\n").end()
    for line in "from grace", "--nice=7", "miniforge/24.9", "export FLAVOUR":
        assert line in shown
    assert "SLURM_CONF" in shared and "SLURM_CONF" not in shown  # his login shell has its own
    profile = profile_of(second)
    assert profile["serves"] == ["alan"] and profile["work_dir"].startswith(str(second.scratch))
    assert (profile["race"], profile["poll"]) == (False, "1s")
    assert profile["rates"] == {"unit": "EUR", "gpu_hour": 2}
    assert profile["adjust"] == {"gpu": {"options": ["--nice=7"]}}
    assert profile["data"] == {"words": "/usr/share"}
    assert profile["envs"]["torch"] == yaml.safe_load(SITE)["envs"]["torch"]
    assert output_of(alan, "echo $FLAVOUR $BERTH_DATA_WORDS; id -un", "--env", "torch", "--data",
                     "words", "--cluster", "stanford") == f"it's ours /usr/share\n{second.user}\n"

    Terminal(sites.laptop("edsger"), "connect", third.destination,
             "--no-import").expect("[y/n]").type("n\n").end()
    assert not {"envs", "race", "adjust"} & set(profile_of(third))
    first.profile.write_text(first.profile.read_text() + "publish: no\n")
    until(lambda: published(lab, "stanford")[0] == "", "the settings to be withdrawn")
    assert "torch" in "".join(published(lab, "stanford"))
    lab.admin.berth("user", "disable", "alan")
    assert "torch" not in "".join(published(lab, "stanford"))


def test_a_preset_is_taken_over_with_the_member_s_own_account(lab, sites, grace, jeanzay):
    first, second = sites.account(jeanzay), sites.account(jeanzay)
    grace.connect(first, "--site", "jean-zay", "--account", "abc")
    assert "abc" not in until(lambda: published(lab, "jeanzay")[0])
    second.set(IDRPROJ="xyz")
    sites.laptop("alan").connect(second, "--yes")
    theirs, mine = profile_of(first), profile_of(second)
    assert mine["offers"]["a100"]["account"] == "xyz@a100"
    for key in "offers", "rates", "cpu_limit", "forward":
        assert mine[key] == yaml.safe_load(yaml.dump(theirs[key]).replace("abc@", "xyz@"))


def test_what_another_agent_publishes_is_not_trusted(lab, sites, grace, yen):
    other = lab.joined_agent(yen)
    token = json.loads((other.dir / "identity.json").read_text())["server"]["token"]

    def publish(profile, cluster_id=None):
        return lab.server.request("POST", "/v1/agent/site",
                                  {"profile": profile, "cluster_id": cluster_id}, token)[0]

    account = sites.account(yen)
    assert publish("#" * 65537) == 413
    assert publish("", "another at elsewhere") == 204
    assert "the lab's cluster yen is 'another at elsewhere'" in grace.connect(account, status=1)
    publish("""
scheduler: slurm
Serves: all
signers: [ed25519-AAAA]
work-dir: /tmp
account: theirs
ssh: eve@example.org
keep: 1s
rates: &loop [*loop]
envs:
  hidden: "true\\e[2K\\rharmless"
  breakout: "true\\Lserves: all"
  plain: echo plain
""")
    said = grace.connect(account, "--yes")
    assert "\n\n    envs:\n      plain: |\n        echo plain\n\n" in said
    profile = profile_of(account)
    assert (profile["serves"], profile["keep"]) == (["grace"], "unlimited")
    assert profile["ssh"] == account.destination and list(profile["envs"]) == ["plain"]
    assert not {"signers", "account", "rates"} & set(profile)
    logins = lab.server.request("GET", "/v1/sites", token=lab.ada.token)[1]
    assert [site["login"]["account"] for site in logins] == ["root", None]


def test_a_member_who_signs_jobs_gets_an_agent_that_takes_no_others(sites, grace, yen):
    account, key = sites.account(yen), grace.json("key")["key"]
    grace.connect(account)
    assert profile_of(account)["signers"] == [
        key, json.loads(account.run("berth key --json").stdout)["key"]]
    assert output_of(grace, "echo here") == "here\n"
    assert account.run("mkdir p && cd p && berth run -- echo there").stdout == "there\n"
    (grace.home / ".config/berth/signing.key").unlink()
    assert "signed" in grace.refused("submit", "--", "true")
    assert f"add {grace.json('key')['key']} to" in " ".join(grace.connect(account).split())
