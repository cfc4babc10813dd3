"""berth.yaml, `berth init`, and shells in a project."""
import json
import os
import shutil
import signal

import yaml

from lab import Member, run, until, write
from puppet import Puppet
from terminal import Terminal

# What a login on a cluster often does: it sets the PATH anew, activates something, and goes home.
BASHRC = "export PATH=/usr/bin:/bin CONDA_PREFIX=base A=mine; cd\n"


def with_software(lab, agent):
    """Gives the agent the environment `torch`, which has the program `train`, and data `digits`."""
    write(lab.dir / "torch/bin/train", "#!/bin/sh\necho trained\n", executable=True)
    write(lab.dir / "digits/labels", "0123\n")
    agent.add_to_profile(yaml.safe_dump({
        "envs": {"torch": f"set -e; export PATH={lab.dir}/torch/bin:$PATH CONDA_PREFIX=torch"},
        "data": {"digits": str(lab.dir / "digits")}}))
    return agent.start()


def defaults(member, *words, **options):
    done = member.berth("submit", "--dry-run", "--json", *words, "--", "true", **options)
    return json.loads(done.stdout)["defaults"], done.stderr


def test_the_header_wins_over_the_file_and_options_over_both(lab, ada, yen):
    with_software(lab, lab.joined_agent(yen))
    write(ada.project / "berth.yaml",
          "\ufeffenv: torch\r\ndata: digits\r\nproject: vision\r\ngpus: 2\r\ngpu: a30\r\n"
          "cpus: 6\r\nmem: 900M\r\ntime: 0:20:00\r\n"
          "set:\r\n\tA: file\r\n\tB: file\r\n\tC: $(file)\r\n")
    body = ('scontrol show job $SLURM_JOB_ID | grep -o "TimeLimit=[^ ]*"\n'
            'echo "$(train) $(cat $BERTH_DATA_DIGITS/labels) $SLURM_GPUS_ON_NODE $A $B $C"\n'
            'echo "$SLURM_CPUS_ON_NODE $SLURM_MEM_PER_NODE/$SLURM_MEM_PER_CPU"\n')
    write(ada.project / "plain.sh", f"#!/bin/sh\n{body}")
    write(ada.project / "own.sh", "#!/bin/sh\n#SBATCH --gpus-per-node=1 --mem-per-cpu=100M -t 10\n"
                                  f"#SBATCH --export=ALL,A=header,B=header\n{body}")
    assert "From berth.yaml it takes --env torch --data digits --project vision --gpu a30 " \
           "--cpus 6 --set C=...\n" in ada.berth("submit", "--dry-run", "own.sh").stdout
    assert ada.berth("run", "plain.sh").stdout == \
        "TimeLimit=00:20:00\ntrained 0123 2 file file $(file)\n6 900/\n"
    assert ada.berth("run", "--time", "5m", "--set", "A=typed", "own.sh").stdout == \
        "TimeLimit=00:05:00\ntrained 0123 1 typed header $(file)\n6 /100\n"
    job = ada.berth("sbatch", "--parsable", "--hold", "--gres=gpu:0", "plain.sh").stdout.strip()
    assert (ada.show(job)["gpus"], ada.show(job)["project"]) == (0, "vision")
    ada.berth("cancel", job)

    write(ada.project / "berth.yaml", "gpus: many\n")
    assert "berth.yaml: line 1: gpus: " in ada.refused("qsub", "plain.sh")
    assert "asks for 2 GPUs" in ada.berth("rerun", "--dry-run", 1).stdout
    ada.berth("sbatch", "--test-only", "plain.sh", env={"BERTH_NO_DEFAULT": "gpus"})


def test_a_subfolder_has_the_projects_defaults_and_need_not_write_what_they_fetch(lab, ada, desk):
    write(ada.project / "berth.yaml", "fetch: [out/big, exp/big, never/]\ntag: a\n")
    folder = write(ada.project / "exp/code", "").parent
    assert defaults(ada, cwd=folder)[0] == {
        "file": "../berth.yaml",
        "options": ["--fetch ../out/big", "--fetch /big", "--fetch never/", "--tag a"]}
    assert "--fetch ../out/big" not in defaults(ada, "--here", cwd=folder)[0]["options"]
    assert defaults(ada, "--no-default", "fetch", cwd=folder)[0]["options"] == ["--tag a"]
    assert defaults(ada, "--no-default", "all", cwd=folder)[0] is None
    assert "did you mean tag?" in ada.refused("run", "--no-default", "tags", "--", "true", status=2)

    write(ada.project / "lib/above", "")
    write(ada.project / "lib/huge", "")
    write(ada.project / ".berthignore", "huge\n")
    assert ada.berth("run", "--", "sh", "-c", "ls ../lib; mkdir ../out; "
                     "truncate -s 11M big ../out/big other", cwd=folder).stdout == "above\n"
    assert ada.berth("get", 1, cwd=folder).stdout.split() == ["../out/big", "big"]
    ada.berth("rerun", 1, "--fetch", "never/")
    assert "never/" in ada.berth("get", 2, "again", status=1).stderr

    run(["git", "init", "-q", folder])
    assert defaults(ada, cwd=folder)[0] is None


def test_a_file_that_another_account_could_have_planted_is_never_used(lab, ada, desk):
    planted = write(lab.dir / "shared/berth.yaml", "set: {LD_PRELOAD: /x.so}\n")
    folder = write(lab.dir / "shared/ada/code", "").parent
    assert defaults(ada, cwd=folder)[0]["options"] == ["--set LD_PRELOAD=..."]
    planted.chmod(0o666)
    assert "any account can change it" in ada.refused("submit", "--", "true", cwd=folder)
    planted.chmod(0o644)
    planted.parent.chmod(0o1777)
    assert defaults(ada, cwd=folder)[0] is None
    planted.parent.chmod(0o755)
    if os.geteuid() == 0:  # who can give a file away
        shutil.chown(planted, "nobody")
    else:
        planted.unlink()
        planted.symlink_to("/etc/passwd")
    assert "belongs to another account" in ada.refused("submit", "--", "true", cwd=folder)
    assert ada.json("history") == []
    assert defaults(ada, cwd=folder, env={"BERTH_NO_DEFAULT": "all"})[0] is None

    write(ada.home / "berth.yaml", "tag: a\n")
    assert defaults(ada)[0] is None
    (ada.project / "requirements.txt").symlink_to(write(ada.home / "diary", "dear\n"))
    write(ada.project / "berth.yaml", "\nenv: requirements.txt\n")
    assert f"line 2: env: {ada.home}/diary lies outside" in ada.refused("run", "--", "true")


def test_init_writes_what_it_finds_and_needs_no_login(bare_lab):
    ada = Member(bare_lab, "ada")
    folder = ada.home / "My Thèse (2)"
    for name in "requirements.txt", "environment.yml", "figures/a.png", "checkpoints/a.pt":
        write(folder / name, "dependencies: [python]\n" if name.endswith("yml") else "")
    write(folder / ".gitignore", "/results\n")
    said = ada.berth("init", cwd=folder).stdout
    assert "environment.yml, rather than requirements.txt" in said and "not checkpoints/" in said
    assert yaml.safe_load((folder / "berth.yaml").read_text()) == {
        "project": "My-Th-se-2", "env": "environment.yml", "fetch": ["results/", "figures/"]}
    assert "berth login" in ada.refused("run", "--", "true", cwd=folder)  # past reading the file

    write(folder / "berth.yaml", "mine")
    assert "is here already" in ada.refused("init", cwd=folder)
    assert (folder / "berth.yaml").read_text() == "mine"
    assert "cannot be a project" in ada.refused("init", cwd=ada.home)
    write(ada.project / "it's #1.sif", "")
    ada.berth("init")
    assert yaml.safe_load((ada.project / "berth.yaml").read_text())["env"] == "it's #1.sif"


PROBE = 'false; echo "<$(train) $(cat $BERTH_DATA_DIGITS/labels) $CONDA_PREFIX $A $(cat code)>"\n'


def test_a_shell_opens_in_the_project_and_what_it_writes_comes_back(lab, ada, yen):
    with_software(lab, lab.joined_agent(yen))
    write(ada.home / ".bashrc", BASHRC + "alias mine='echo my alias'\n")
    write(ada.project / "berth.yaml", "env: torch\ndata: digits, more\nset: A=b c\narray: 1-9\n")
    ada.berth("data", "push", "more", write(lab.dir / "more", "pushed labels\n"))
    write(ada.project / "code", "old\n")
    shell = Terminal(ada, "shell").expect("opening a shell")
    ada.reaches(1, "running")
    shell.type(PROBE).expect("<trained 0123 torch b c old>").type("mine\n").expect("my alias")
    shell.type("cat $BERTH_DATA_MORE\n").expect("pushed labels")
    assert "`berth get 1`" in shell.type("echo new | tee code >notes; exit\n").end()
    ada.berth("get", 1, "--force")
    assert [(ada.project / name).read_text() for name in ("code", "notes")] == ["new\n"] * 2

    write(ada.home / ".bashrc", BASHRC + "exec sh\n")
    shell = Terminal(ada, "shell").expect("opening a shell")
    ada.reaches(2, "running")
    shell.type("echo kept >draft\n" + PROBE).expect("<trained 0123 torch b c new>")
    os.killpg(shell.process.pid, signal.SIGHUP)  # the connection breaks
    shell.end(None)
    ada.berth("get", 2)
    assert (ada.project / "draft").read_text() == "kept\n"


def test_a_shell_waits_while_it_is_staged_and_says_for_what(lab, ada):
    agent = Puppet(lab, "far")
    agent.survey(8, None)
    shell = Terminal(ada, "shell", "--gpus", 1)
    attempt = until(agent.orders)[0]["attempt_id"]
    for reason in "solving its environment", "installing its environment":
        agent.report({"attempt_id": attempt, "reason": reason})
        shell.expect(f"job 1 is waiting: {reason}")
    assert "opening a shell" not in shell.interrupt()
    assert ada.show(1)["cancelled"]


def test_ctrl_c_while_a_shell_is_sent_leaves_no_job(bare_lab, proxy):
    ada = bare_lab.ada
    Puppet(bare_lab, "far").survey(8, None)
    write(ada.project / "berth.yaml", "gpus: 1\n")
    write(ada.project / "data", bytes(3 << 20))  # too large to go along with the job

    def interrupt_at(when, request):
        shell = None
        proxy.trap(when, request, lambda: until(lambda: shell).process.send_signal(signal.SIGINT))
        shell = Terminal(ada, "shell")
        shell.end(None)
        return shell.process.returncode

    assert interrupt_at("request", "POST /v1/jobs") == -signal.SIGINT  # it would upload next
    assert interrupt_at("request", "PUT /v1/trees/") == -signal.SIGINT
    assert ada.json("history") == []
    interrupt_at("reply", "POST /v1/jobs")
    assert ada.show(1)["cancelled"]


def test_attach_has_the_environment_and_data_of_its_own_task(lab, ada, yen):
    with_software(lab, lab.joined_agent(yen))
    write(ada.home / ".bashrc", BASHRC)
    write(ada.project / "berth.yaml", "env: torch\ndata: digits\nsweep: {A: [x, y]}\npack: 2\n")
    ada.berth("submit", "--cpus", 2, "--", "sh", "-c", "echo task-$A | tee code; sleep 600")
    for job, value in (1, "x"), (2, "y"):
        until(lambda: ada.log(job))
        ada.reaches(job, "running")
        shell = Terminal(ada, "shell", "--attach", job).type(PROBE + "exit\n")
        assert f"<trained 0123 torch {value} task-{value}>" in shell.end()
    ada.berth("cancel", "g1")
