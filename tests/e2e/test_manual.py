"""The manual is true: its examples run, and its commands, options and links exist."""
import datetime
import json
import re
import subprocess
from contextlib import closing

import pytest
import yaml

from channels import Channels, needs_tools
from lab import PATIENCE, ROOT, Member, run, until, write
from manual import PAGES, Page, check_links, check_usage
from receivers import Hook, Sendmail
from sites import Sites
from test_snakemake import BERTH_PROFILE

# What cannot be run in the lab, and the test that covers it or else the reason.
NOT_RUN = {
    r"^(deploy/|cmake |mkdir .* tar )|\bsudo ": "test_install.py",
    r"^berth-server --dir \S+ --url ": "test_server.py",
    r"^berth-server --dir \S+ --database ": "test_two_servers.py",
    r"^berth connect ": "test_connect.py",
    r"^berth recovery$": "test_recovery.py",
    r"^berth shell (?!.*--print)": "test_shell.py",
    r"^berth env |--env \S+\.\w+ |--packages": "test_environments.py",
    r"^export https_proxy=": "test_https_proxy.py",
    r"^(\w+=\S+ )?(tests/|\.ci/|ctest |tsc )": "the tests, linters and benchmarks themselves",
}
RUNNABLE = r"(berth[ -]|\w+=\$\(berth |export |ln |rm )"

FIRST = ["setup", "joining", "README"]  # these found the lab that the others use
AS_ADMIN = ["setup", "credits", "notifications", "security", "backup"]
TUTORIAL = PAGES["tutorial"]  # it has a lab of its own

FILES = {
    "train.sh": """#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH --time=01:00:00
echo epoch 1 done
echo epoch 2 done
mkdir -p ckpt && echo weights | tee model.pt >ckpt/last
""",
    "train.pbs": "#PBS -l nodes=1:ppn=4:gpus=1,walltime=01:00:00\ncd $PBS_O_WORKDIR\nls train.py\n",
    "oom.sh": "#!/bin/sh\necho torch.OutOfMemoryError: CUDA out of memory. >&2\nexit 1\n",
    "train.py": "print('epoch 1 done')\n",
    "path.sh": "",
    "data/digits.csv": "7,1\n",
    "../corpus/text": "words\n",
    "utils/.keep": "",
    **{name: "#!/bin/sh\necho done\n" for name in ("prepare.sh", "report.sh", "small.sh")},
}


def is_run(command):
    return not any(re.search(pattern, command) for pattern in NOT_RUN)


def files_in(page):
    """Triples of a file's name, language and text: a block after a sentence that names the file."""
    return re.findall(r"`([\w~/.]+)`:\n\n```(\w+)\n(.*?)^```$", page.text, re.M | re.S)


def check_page(page):
    check_links(page)
    for command, _ in page.examples():
        assert not is_run(command) or re.match(RUNNABLE, command), \
            f"{page.name}: `{command}` can neither be run nor is it in NOT_RUN"
    for text in [command for command, _ in page.examples()] + page.mentions():
        check_usage(text)
    if page is TUTORIAL:
        assert [file[1:] for file in files_in(page)] == page.fenced(), "a block names no file"
        return
    for language, _ in page.fenced():
        assert language in ("yaml", "text", "c"), f"{page.name}: indent commands, so that they run"


def made_up(text):
    return Page(ROOT / "docs/made-up.md", f"# A page\n\n{text}\n")


def test_commands_options_and_links_exist():
    for page in PAGES.values():
        check_page(page)
    listed = {file for file, _ in PAGES["README"].links()}
    assert set(ROOT.glob("docs/*")) <= listed, "the README lacks a page"
    for folder in "agent", "cli", "common", "deploy", "include", "server":
        named = run(["grep", "-rhoIE", r"docs/[a-z-]+\.(md|yaml)", folder], None, cwd=ROOT).stdout
        assert [name for name in named.split() if not (ROOT / name).exists()] == []
    commands = [command for page in PAGES.values() for command, _ in page.examples()]
    for pattern, cover in NOT_RUN.items():
        assert any(re.search(pattern, command) for command in commands), f"{pattern} is unused"
        assert not cover.endswith(".py") or (ROOT / "tests/e2e" / cover).exists()


@pytest.mark.parametrize("text, complaint", [
    ("Use `berth sumbit`.", "no command sumbit"),
    ("Use `berth credits\ngive`.", "no command give"),
    ("Use `berth logs -x 12`.", "no option -x"),
    ("    sudo -u berth berth-server invite ada --folder lab", "no option --folder"),
    ("    crontab -e", "neither be run"),
    ("```sh\nberth ls\n```", "indent commands"),
    ("[a](no-page.md)", "there is no"),
    ("[a](jobs.md#no-heading)", "#no-heading"),
])
def test_a_mistake_in_a_page_is_noticed(text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_page(made_up(text))


class Reader:
    """Types a page's examples into bash, in a lab where all that they name exists."""

    def __init__(self, lab, hook, cluster):
        self.lab, self.hook, self.cluster = lab, hook, cluster
        self.stand_ins = {
            "/var/lib/berth": lab.server.dir,
            **{path: lab.dir for path in ("/etc/prometheus", "/backups", "/srv")},
            "--work-dir": "--poll 3s --no-import --work-dir",  # Slurm has other tests' jobs
            "2027": datetime.date.today().year + 1,
        }

    def settle(self, member):
        """Gives a member the examples' files, and a login on the cluster."""
        for name, text in {**FILES, "address.txt": self.hook.url}.items():
            write(member.project / name, text, executable=True)
        write(member.home / "bin/python", '#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n', True)
        write(member.home / ".bash_profile", "PATH=~/bin:$PATH\n")
        member.env.update(self.cluster.env, PATH=f"{self.lab.bin}:{member.env['PATH']}",
                          SCRATCH=str(member.home / "scratch"))
        return member

    def follow(self, page, member, runs=is_run):
        """Variables last until the page's end, and INVITE is the last that was printed."""
        check_page(page)
        env, saved = member.env, self.lab.dir / "variables"
        for command, shown in page.examples():
            if not runs(command):
                continue
            for path in re.findall(r"(?<![\w.~])/[^\s)]+", command):
                assert path.startswith(tuple(self.stand_ins)), f"{path} is outside the lab"
            line = re.sub("|".join(self.stand_ins), lambda it: str(self.stand_ins[it[0]]), command)
            if command.startswith("berth why"):  # its advice depends on what the last jobs left
                until(lambda: member.cluster("yen")["gpus_free"] == 12 and
                      len(member.json("history", "--state", "waiting,queued,running")) == 1)
            done = subprocess.run(
                ["bash", "-aeo", "pipefail", "-c", f"{line}\n(($? == 0)) && env -0 >{saved}"],
                input=self.hook.url, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                env=env, cwd=member.project, timeout=2 * PATIENCE)
            print(f"{page.name}$ {command}\n{done.stdout}")
            assert done.returncode == 0, f"{page.name}: `{command}` failed:\n{done.stdout}"
            check_output(shown, done.stdout)
            env = dict(pair.split("=", 1) for pair in saved.read_text().split("\0") if pair)
            if invite := re.search(r"berth://\S+", done.stdout):
                self.stand_ins["INVITE"] = invite[0]


def check_output(shown, printed):
    """The lines that a page shows were printed, but for figures, spacing and what `...` hides."""
    def outline(text):
        return " ".join(re.sub(r"\b\d+(\.\d+)*", "0", text).split())

    for line in shown:
        pattern = ".*".join(map(re.escape, outline(line).split("...")))
        assert re.search(pattern, outline(printed)), f"`{line}` was not printed in:\n{printed}"


def next_id(lab, table, number):
    lab.server.sql(f"ALTER TABLE {table} ALTER id RESTART {number}")


def make_past(lab, ada):
    """After the README's job 12: 13 succeeded, 14 failed, 15 is queued, and g3 failed in part."""
    next_id(lab, "groups", 3)
    assert [ada.submit("report.sh"), ada.submit("--gpu", "a30", "oom.sh"),
            ada.submit("--gpu", "v100", "train.sh")] == [13, 14, 15]
    ada.berth("submit", "--array", "1-2", "--", "sh", "-c",
              """echo '{"loss": 0.5}' >>$BERTH_METRICS; """
              f"[ $BERTH_TASK_ID = 1 ] || ! mkdir {lab.dir}/failed-once")
    ada.berth("wait", 13, 14, "g3", status=1)
    until(lambda: "Resources" in ada.berth("why", 15).stdout, "Slurm's reason")


def load_yaml(text, member, folder):
    """Prometheus and `berth` read their own examples, and the agent the rest as its profile."""
    if text.startswith("# berth.yaml"):
        project = write(folder / "example/berth.yaml", text).parent
        write(project / "environment.yml", "dependencies: [python]\n")
        said = member.berth("submit", "--dry-run", "--", "true", cwd=project, status=None)
        assert "From berth.yaml it takes" in said.stdout, said.stderr
        return
    example = yaml.safe_load(text)
    if "cluster-status" in example:
        assert example == yaml.safe_load(BERTH_PROFILE), "test_snakemake.py runs another profile"
        return
    if "scrape_configs" in example or "groups" in example:
        kind = ["rules"] if "groups" in example else ["config", "--syntax-only"]
        run(["promtool", "check", *kind, write(folder / "prometheus.yaml", text)])
        return
    rest = {"scheduler": "slurm", "work_dir": str(folder / "work")}
    write(member.home / ".berth-agent/agent.yaml",
          text + yaml.safe_dump({key: rest[key] for key in rest if key not in example}))
    checkup = json.loads(run(["berth-agent", "check", "--json"], None, env=member.env).stdout)
    assert checkup["ok"], f"the agent refuses\n{text}{checkup}"


@pytest.fixture
def reader(bare_lab, jeanzay):
    lab, hook = bare_lab, Hook()
    lab.server = lab.new_server("--sendmail", Sendmail(lab.dir / "mail").path)
    lab.server.dir.mkdir()
    run(["cp", "-a", lab.template, lab.server.dir])
    lab.server.start()
    reader = Reader(lab, hook, jeanzay)
    lab.admin, lab.ada = (reader.settle(Member(lab, name)) for name in ("admin", "ada"))
    yield reader
    run(["berth-agent", "stop"], None, env=lab.ada.env)
    hook.close()


def test_every_example_runs(reader, jeanzay, yen):
    lab = reader.lab
    admin, ada = lab.admin, lab.ada
    others = jeanzay.fill()

    reader.follow(PAGES["setup"], admin)
    lab.agent(yen, "--serves", "all", owner=admin, shared=True, poll="5s")
    reader.follow(PAGES["joining"], ada)
    for cluster in "jeanzay", "yen":
        admin.berth("credits", "grant", cluster, 5000)
    next_id(lab, "jobs", 12)
    reader.follow(PAGES["README"], ada)

    make_past(lab, ada)
    grace = reader.settle(lab.member("grace"))
    pages = [page for page in PAGES.values() if page is not TUTORIAL]
    for page in [page for page in pages if page.name not in FIRST]:
        if page.name == "sites":  # ada has an agent to look at, and grace has yet to join
            reader.stand_ins["INVITE"] = grace.berth("agent", "add", "jeanzay").stdout.strip()
            reader.follow(page, ada, lambda command: is_run(command) and "INVITE" not in command)
            reader.follow(page, grace, lambda command: "INVITE" in command)
        else:
            reader.follow(page, admin if page.name in AS_ADMIN else ada)
        (ada.project / "berth.yaml").unlink(missing_ok=True)
    jeanzay.run("scancel", *others)
    submitted = [job["id"] for job in ada.json("history") if job["id"] > 17]
    assert len(submitted) > 20
    ada.berth("wait", "--timeout", PATIENCE, *submitted)
    for page in pages:
        for text in [text for language, text in page.fenced() if language == "yaml"]:
            load_yaml(text, grace, lab.dir)

    for wrong, complaint in [("berth show 12 | grep absent", "failed"),
                             ("$ berth logs 12\n    epoch 1 began", "was not printed")]:
        with pytest.raises(AssertionError, match=complaint):
            reader.follow(made_up(f"    {wrong}"), ada)
    with pytest.raises(AssertionError, match="the agent refuses"):
        load_yaml("racing: no\n", grace, lab.dir)


@needs_tools
def test_the_tutorial_leads_from_an_invite_to_a_compared_sweep(lab, yen):
    """Everything runs but the unpacking of the tarball, which the laptop has already."""
    with Sites(lab) as sites, closing(Hook()) as hook, closing(Channels()) as channels:
        grace, account = sites.laptop("grace", micromamba=True, log_in=False), sites.account(yen)
        write(account.home / ".condarc", f"channel_alias: {channels.url}\n")
        for name, _, text in files_in(TUTORIAL):
            write(grace.project / name.replace("~", str(grace.home)), text)
        reader = Reader(lab, hook, yen)
        reader.stand_ins = {"INVITE": grace.invite,
                            "ada@yen.example.org": f"{account.destination} --poll 1s --no-import"}
        reader.follow(TUTORIAL, grace, lambda command: " tar " not in command)

    rows = grace.json("compare", "g1", "--sort", "loss")
    assert [row["values"]["lr"] for row in rows] == ["0.01", "0.001", "0.0001"]
    assert "python=3.12" in grace.berth("show", "--packages", rows[0]["id"]).stdout
    slopes = sorted(float(path.read_text()) for path in grace.project.glob("results/*/model.txt"))
    assert len(slopes) == 3 and slopes[-1] == pytest.approx(3, abs=0.02)
