"""`berth kaldi`. With KALDI_SLURM_PL naming a copy of Kaldi's script, also side by side with it."""
import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import PATIENCE, SHORT_LIMIT, run, until, write

MARCC_CONF = """\ufeffcommand sbatch --export=PATH,CORPUS --exclude=gpu026\r
option mem=* --mem-per-cpu $0\r
option num_threads=* --cpus-per-task $0\r
option ntasks-per-node=*\r
option mail-type=end\r
option gpu=* -p gpu --gres=gpu:$0 --time 8:0:0\r
"""


def parts(log):
    """A log's command, its output and its trailer, having checked the rest."""
    found = re.fullmatch(r"# Running on \S+\n# Started at \w{3} \w{3} \d.* \d{4}\n(?:# SLURM.*\n)*"
                         r"# (.*) \n((?s:.*?))((?:# Accounting: .*\n)+# Finished at .*)\n",
                         log.read_text())
    assert found, log.read_text()
    trailer = re.sub(r"at .* with", "at DATE with", re.sub(r"time=\d+", "time=N", found[3]))
    return found[1], found[2], trailer


def trailer(status, threads=1):
    return f"# Accounting: time=N threads={threads}\n# Finished at DATE with status {status}"


def link(ada, name):
    (ada.home / "bin").mkdir(exist_ok=True)
    (ada.home / "bin" / name).symlink_to(ada.program)
    return lambda *words, status=0: run([name, *words], status, cwd=ada.project, env=dict(
        ada.env, PATH=f"{ada.home}/bin:{ada.env['PATH']}"))


def test_a_recipe_runs_in_place_and_its_logs_and_messages_are_kaldis(ada, desk):
    here = ada.project
    write(here / "path.sh", "export FROM_PATH_SH=yes\nset -e\n")
    write(here / "tools/align", '#!/bin/sh\necho "$FROM_PATH_SH $*" | tee ali.$1', executable=True)
    write(here / "run.sh", f"""cmd="{ada.program} kaldi --mem 100M"
        $cmd JOB=1:3 --max-jobs-run 1 exp/log/align.JOB.log mkdir lock '&&' \\
            align JOB 'say "JOB"' "NJOBS \\$FROM_PATH_SH" \\| tr y Y \\; rmdir lock""")
    done = run(["bash", "run.sh"], cwd=here,
               env=dict(ada.env, PATH=f"{here}/tools:{ada.env['PATH']}"))
    assert done.stdout + done.stderr == ""
    assert parts(here / "exp/log/align.2.log") == (
        """mkdir lock && align 2 'say "2"' "N2S $FROM_PATH_SH" | tr y Y ; rmdir lock""",
        'Yes 2 saY "2" N2S Yes\n', trailer(0))
    assert sorted(path.name for path in here.glob("ali.*")) == ["ali.1", "ali.2", "ali.3"]
    assert sorted(os.listdir(here / "exp/q")) == ["align.log", "align.sh"]

    assert ada.refused("kaldi", "JOB=2:4", "b.JOB.log", "test", "JOB", "=", "3") == \
        "berth kaldi: 2 / 3 failed, log is in b.*.log\n"
    assert [parts(here / f"b.{index}.log")[2] for index in (2, 3)] == [trailer(1), trailer(0)]

    # Output cannot fake a status, and a failed task's last lines are in the lab's history.
    assert ada.refused("kaldi", "-pe", "smp", 1, "c 100%.JOB.log", "echo", "with status 0",
                       ";", "exit", 5) == (
        "berth kaldi: job failed with status 5, log is in c 100%.JOB.log\n"
        "berth kaldi: probably you forgot to put JOB=1:$nj in your script.\n")
    job = ada.json("history")[0]
    assert (job["name"], job["exit_code"]) == ("c 100%.JOB.log", 5)
    assert ada.log(job["id"]).endswith("with status 0\n")

    late = ada.spawn("kaldi", "-l", f"h_rt={SHORT_LIMIT}", "e.log", "sleep", 600)
    assert "job failed with status 137" in ada.refused("kaldi", "d.log", "kill", "-9", "$BASHPID")
    printed, said = late.communicate(timeout=PATIENCE)
    assert (late.returncode, printed) == (1, "")
    assert re.fullmatch(r"berth kaldi: e\.log: job \d+ timed out on desk.*\n.*log is in e\.log\n",
                        said)

    # An earlier call's log must not pass for this one's.
    write(here / "path.sh", "echo no KALDI_ROOT; exit 1")
    os.utime(here / "b.2.log", (0, 0))
    assert re.search(r"b\.2\.log: job \d+ failed on desk.*see `berth logs \d+`\n.*status 1",
                     ada.refused("kaldi", "JOB=2", "b.JOB.log", "true"))
    assert "no KALDI_ROOT" in (here / "q/b.log").read_text()


def test_links_have_the_habits_of_their_namesakes_and_mistakes_submit_nothing(ada, desk):
    slurm_pl, queue_pl = link(ada, "slurm.pl"), link(ada, "queue.pl")
    for words, status, says in [
            (["only.log"], 1, "Usage:"),
            (["--colour", "red", "a.log", "true"], 255, "option colour not described"),
            (["JOB=3:1", "a.JOB.log", "true"], 255, "invalid job range"),
            (["JOB=1:2", "a.log", "true"], 1, "just one log file"),
            (["JOB=1:10001", "a.JOB.log", "true"], 1, "10000"),
            (["--config", "no.conf", "a.log", "true"], 1, "Could not open config file no.conf"),
            (["--gpu", "1", "a.log", "true"], 1, "desk: has no GPUs"),
            (["/dev/null/a.log", "true"], 1, "/dev/null")]:
        assert says in slurm_pl(*words, status=status).stderr.replace(",", "")
    assert ada.json("history") == []

    write(ada.project / "conf/queue.conf", "command qsub -V -l arch=*64*\noption name=* -N $0\n")
    ada.env["KEY"] = "it's s3cret"
    assert not queue_pl("--name", "x", "JOB=7", "a.JOB.log", "echo", "$SGE_TASK_ID", "$KEY").stderr
    assert parts(ada.project / "a.7.log")[1:] == ("7 it's s3cret\n", trailer(0))
    assert "s3cret" not in "".join(path.read_text() for path in (ada.project / "q").iterdir())
    assert "Not passed on to the cluster: -l arch" in (ada.project / "q/a.log").read_text()

    assert slurm_pl("JOB=7", "a.JOB.log", "echo", "$KEY", ";", "false", status=1).stderr == \
        "slurm.pl: job failed with status 1, log is in a.7.log\n"
    assert parts(ada.project / "a.7.log")[1:] == (
        "\n", "# Accounting: begin_time=N\n# Accounting: end_time=N\n" + trailer(1))


def test_a_call_outlasts_the_server_and_a_signal_cancels_its_tasks(lab, ada, desk):
    call = ada.spawn("kaldi", "a.log", "until", "test", "-e", "go;", "do", "sleep", "0.1;", "done")
    until((ada.project / "a.log").exists, "the task to start")
    lab.server.stop()
    assert "still trying" in call.stderr.readline()
    (ada.project / "go").touch()
    lab.server.start()
    assert call.wait(PATIENCE) == 0

    for number, words in (signal.SIGINT, ["b.1.log"]), (signal.SIGTERM, ["JOB=1:5", "c.JOB.log"]):
        call = ada.spawn("kaldi", *words, "sleep", 600)
        until(lambda: list(ada.project.glob(words[-1].replace("JOB", "*"))), "a task to start")
        call.send_signal(number)
        assert (call.wait(PATIENCE), call.stderr.read()[:16]) == (2, "Caught a signal:")
        until(lambda: not ada.json("history", "--state", "waiting,queued,running"), "the cancel")
    assert not ada.json("history", "--state", "failed,timeout,lost")


def test_on_slurm_a_config_is_obeyed_and_gpu_mem_finds_the_larger_card(lab, ada, marcc):
    agent = lab.joined_agent(marcc)
    agent.add_to_profile("adjust: {gpup100: {gpu_mem: 16G}}")  # a P100 has 12G or 16G
    agent.start()
    write(ada.project / "conf/gpu.conf", MARCC_CONF)
    ada.env["CORPUS"] = "/corpora/wsj"
    site = ["--mem", "3G", "--gpu", 1, "--num_threads", 6, "--config", "conf/gpu.conf"]
    calls = [ada.spawn("kaldi", *words, "echo", "$CORPUS") for words in (
        [*site, "k80.log"], [*site, "--gpu-mem", "16G", "p100.log"], ["JOB=1:2", "plain.JOB.log"])]
    assert [(*call.communicate(timeout=PATIENCE), call.returncode) for call in calls] == \
        [("", "", 0)] * 3

    def given(log):
        return dict(re.findall(r"^# SLURM_?(\w+)=(.*)", (ada.project / log).read_text(), re.M))

    assert {"JOB_PARTITION": "gpu", "D_NODENAME": "gpu027", "CPUS_PER_TASK": "6",
            "MEM_PER_NODE": "18432", "GPUS_ON_NODE": "1"}.items() <= given("k80.log").items()
    assert given("p100.log")["JOB_PARTITION"] == "gpup100"
    assert given("plain.2.log")["ARRAY_TASK_ID"] == "2"  # though there is no partition `shared`
    assert [parts(ada.project / log)[1] for log in ("k80.log", "plain.1.log")] == \
        ["/corpora/wsj\n", "\n"]


SIDE_BY_SIDE_CONF = """command sbatch --export=PATH,CORPUS
option name=* --job-name $0
option time=* --time $0
option mem=* --mem-per-cpu $0
option mem=0
option num_threads=* --cpus-per-task $0
default gpu=0
option gpu=0 -p normal
option gpu=* -p gpu --gres=gpu:$0 --time 4:0:0  # a comment
default gpu_limit=200
option gpu_limit=*
"""
GIVEN = ["echo", "$SLURM_JOB_PARTITION", "$SLURM_CPUS_ON_NODE", "${CUDA_VISIBLE_DEVICES//[0-9]/x}",
         "$((${SLURM_MEM_PER_NODE:-${SLURM_MEM_PER_CPU:-0}*SLURM_CPUS_ON_NODE}))",
         "$(squeue -hj $SLURM_JOB_ID -o %l|sort -u)"]
SIDE_BY_SIDE = [
    ["a.log", "echo", "hello"],
    ["exp/log/a.log", "echo", "out", ";", "echo", "err", ">&2"],
    ["exp/log/a.log", "exit", "5"],
    ["log/a.JOB.log", "false"],
    ["a.log", "false", "|", "true"],
    ["a.log", "printf", "no-newline"],
    ["a.log", "printf", "[%s]", "", "a  b", 'say "hi"', "tab\there", "*.sh", "$CORPUS x", "é"],
    ["a.log", "echo", "$FROM_PATH_SH", "$CORPUS", "$UNNAMED", ">", "made", "&&", "cat", "made"],
    ["a.log", "cat"],
    ["a.log", "cd", "/", ";", "pwd"],
    ["JOB=1:3", "exp/log/a.JOB.log", "echo", "JOB", "NJOBS", "x JOB", ">", "made.JOB"],
    ["JOB=1:3", "exp/log/a.JOB.log", "test", "JOB", "=", "2"],
    ["JOB=1:2", "a.JOB.log", "bash", "-c", 'echo "JOB" $SLURM_ARRAY_TASK_ID'],
    ["LMWT=9:11", "--max-jobs-run", "1", "LOG/s.LMWT.log", "mkdir", "l", "&&", "rmdir", "l"],
    ["JOB=4", "a.JOB.log", "echo", "JOB"],
    ["JOB=0", "a.log", "echo", "JOB"],
    ["JOB=2:2", "a.log", "exit", "JOB"],
    ["--max-jobs-run", "2", "a.log", "true"],
    ["--mem", "1G", "--num-threads", "4", "a.log", *GIVEN],
    ["--mem", "9G", "--num_threads", "2", "--mem", "500M", "--time", "30", "a.log", *GIVEN],
    ["--gpu", "2", "K=1:2", "--num-threads", "2", "--mem", "2G", "a.K.log", *GIVEN],
    ["--name", "mine", "--gpu-limit", "1", "--mem", "0", "a.log", "true"],
    ["-t", "7", "--mem", "1G", "--num-threads", "2", "a.log", *GIVEN],
    [], ["a.log"], ["--mem", "2G", "a.log"], ["JOB=1:2", "a.JOB.log"],
    ["JOB=1:2", "a.log", "true"],
    ["JOB=3:2", "a.JOB.log", "true"],
    ["JOB=0:2", "a.JOB.log", "true"],
    ["--colour", "red", "a.log", "true"],
    ["--mem=2G", "x", "a.log", "true"],
    ["--config", "none.conf", "a.log", "true"],
    ["--config", "path.sh", "a.log", "true"],
    ["--config", "/dev/null", "a.log", "true"],
    ["--mem", "lots", "a.log", "true"],
    ["--gpu", "9", "a.log", "true"],
    ["--time", "9-0", "a.log", "true"],
]


@pytest.mark.skipif("KALDI_SLURM_PL" not in os.environ, reason="needs a copy of Kaldi's slurm.pl")
def test_side_by_side_with_kaldis_own_script(lab, ada, yen):
    lab.agent(yen)
    for side in "kaldi", "berth":
        (ada.home / side).mkdir()
    shutil.copy(os.environ["KALDI_SLURM_PL"], ada.home / "kaldi/slurm.pl")
    (ada.home / "berth/slurm.pl").symlink_to(ada.program)
    env = dict(ada.env, **yen.env, CORPUS="wsj", UNNAMED="stays")

    def observe(side, number):
        here = ada.home / side / str(number)
        write(here / "conf/slurm.conf", SIDE_BY_SIDE_CONF)
        write(here / "path.sh", "FROM_PATH_SH=yes\n")
        done = subprocess.run(["../slurm.pl", *SIDE_BY_SIDE[number]], cwd=here, env=env, text=True,
                              capture_output=True, stdin=subprocess.DEVNULL, timeout=4 * PATIENCE)
        files = {}
        for path in filter(lambda path: path.is_file(), here.rglob("*")):
            name, is_log = str(path.relative_to(here)), path.suffix == ".log"
            if name in ("path.sh", "conf/slurm.conf") or path.name == ".kick":
                continue
            files[name] = None if path.parent.name == "q" else \
                parts(path) if is_log else path.read_text()
            if is_log and files[name] and "$" in "".join(SIDE_BY_SIDE[number]):
                files[name] = files[name][1:]  # Kaldi's header has the command expanded
        was_refused = "error submitting" in done.stderr  # Berth may refuse before it writes to q/
        return done.returncode, done.stdout, None if was_refused else files, done.stderr

    def gist(message):
        """Its first words: Berth goes on to say what to do."""
        phrases = ("Usage:|just one log file|invalid job range|not described|Could not open config"
                   "|unable to parse line|does not contain|error submitting|Ignoring max_jobs_run")
        return re.findall(phrases, message) or message

    with ThreadPoolExecutor(6) as pool:
        seen = [[pool.submit(observe, side, number) for side in ("kaldi", "berth")]
                for number in range(len(SIDE_BY_SIDE))]
    pairs = [[(*side.result()[:3], gist(side.result()[3])) for side in pair] for pair in seen]
    differences = [f"{words}\n  {theirs}\n  {ours}"
                   for words, (theirs, ours) in zip(SIDE_BY_SIDE, pairs) if theirs != ours]
    assert not differences, "\n".join(differences)
