"""What a script finds around it: variables, the scheduler's commands, signals and folders."""
import re

import pytest

from lab import FIRST_PORT, slurm_lab, until, write

IDLES = "echo ready; while :; do sleep 600 & wait; done"


def script(member, header, body, shell="/bin/bash"):
    return write(member.project / "job.sh", f"#!{shell}\n{header}\n{body}\n").name


@pytest.fixture(params=["slurm", "local"])
def any_agent(request, lab):
    return lab.agent(request.getfixturevalue("yen") if request.param == "slurm" else "desk")


def variables(member, job):
    return dict(re.findall(r"^(\w+)=(.*)", member.log(job), re.M))


def test_programs_get_the_variables_that_the_script_never_mentions(ada, any_agent):
    ada.berth("run", script(ada, "#SBATCH -J fold -a 3,5 -c 1", "env"))
    first, second = variables(ada, 1), variables(ada, 2)
    assert first["SLURM_ARRAY_JOB_ID"] == second["SLURM_ARRAY_JOB_ID"]
    assert int(first["SLURM_ARRAY_JOB_ID"]) > 0x7FFF0000  # above all of Slurm's own ids
    assert [second[f"SLURM_{name}"] for name in (
        "JOB_NAME", "CPUS_PER_TASK", "ARRAY_TASK_ID", "ARRAY_TASK_COUNT", "ARRAY_TASK_MIN",
        "ARRAY_TASK_MAX")] == ["fold", "1", "5", "2", "3", "5"]

    ada.berth("run", script(ada, "#PBS -N fold -l ncpus=1", "env; touch $(printenv SCRATCHDIR)/x"))
    seen = variables(ada, 3)
    assert (seen["PBS_JOBNAME"], seen["PBS_NCPUS"]) == ("fold", "1")
    assert seen["PBS_JOBFS"] == seen["SCRATCHDIR"] and not ada.project.joinpath(
        seen["PBS_JOBFS"]).exists()


def test_the_sites_queue_shows_the_jobs_name(lab, ada, yen):
    lab.agent(yen)
    done = ada.berth("run", script(ada, "#SBATCH -J fold", "squeue -h -j $SLURM_JOB_ID -o %j"))
    assert re.fullmatch(r"berth-[0-9a-f]{16}-fold\n", done.stdout)


@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/bash -l"])
def test_a_script_finds_itself_with_scontrol(ada, any_agent, shell):
    script(ada, "#SBATCH -J fold", """shown=$(scontrol show job $SLURM_JOB_ID)
        grep -o 'JobName=.*' <<<"$shown"
        cmp "$(sed -n 's/^ *Command=//p' <<<"$shown")" "$0" && echo same""", shell)
    assert ada.berth("run", "job.sh").stdout == "JobName=fold\nsame\n"


def test_a_task_of_a_pack_cancels_or_requeues_only_itself(lab, ada, any_agent):
    script(ada, "#SBATCH -a 1-3", f"""case $SLURM_ARRAY_TASK_ID in
        1) scancel $SLURM_JOB_ID; sleep 600 ;;
        2) [ -e saved ] || {{ touch saved; scontrol requeue $SLURM_JOB_ID; sleep 600; }}
           echo restart $SLURM_RESTART_COUNT ;;
        3) until [ -e {lab.dir}/go ]; do sleep 0.1; done; echo untouched ;;
        esac""")
    ada.berth("submit", "--pack", 3, "job.sh")
    until(lambda: len(list(any_agent.work.glob("jobs/**/end"))) >= 2, "two tasks to end")
    (lab.dir / "go").touch()
    assert [ada.finish(task)["state"] for task in (1, 2, 3)] == [
        "cancelled", "succeeded", "succeeded"]
    assert "restart 1\n" in ada.log(2) and ada.log(3) == "untouched\n"


def test_scancel_of_its_array_ends_the_array_and_no_other_job(lab, ada, any_agent):
    bystander = ada.shell("true", "--hold")
    script(ada, "#SBATCH -t 5", "scancel $SLURM_ARRAY_JOB_ID; sleep 600")
    tasks = ada.berth("submit", "--array", "1-3%1", "job.sh").stdout.split()
    ended = [ada.finish(task) for task in tasks]
    assert [(job["state"], bool(job["started_at"])) for job in ended] == [
        ("cancelled", True), ("cancelled", False), ("cancelled", False)]
    assert ada.show(bystander)["state"] == "waiting"


@pytest.mark.parametrize("name", ["USR1", "TERM", "INT"])
def test_scancel_batch_signals_the_script(lab, ada, yen, name):
    lab.agent(yen)
    script(ada, "#SBATCH -t 5", f"trap 'echo got; kill $!; exit 0' {name}; {IDLES}")
    job = ada.submit("job.sh")
    yen.run("scancel", "--batch", f"--signal={name}", ada.speaks(job)["scheduler_id"])
    assert ada.finish(job)["state"] == "succeeded" and ada.log(job).count("got\n") == 1


def test_a_headers_warning_spares_a_program_that_is_no_step(ada, any_agent):
    script(ada, "#SBATCH -t 2 --signal=TERM@119", "timeout 60 sleep 4 && echo finished")
    assert ada.berth("run", "job.sh").stdout == "finished\n"


def test_a_task_uses_its_ids_with_slurms_other_commands(lab, ada, yen):
    lab.agent(yen)
    script(ada, "#SBATCH -a 1 -J fold", """me=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
        squeue -h -j $me -o %T
        sbatch -d afterany:$SLURM_ARRAY_JOB_ID --wrap true || echo refused
        scancel -n $SLURM_JOB_NAME; sleep 600""")
    job = ada.finish(ada.submit("job.sh"))
    assert job["state"] == "cancelled"
    assert re.match("RUNNING\nsbatch: Slurm cannot wait.*\nrefused\n", ada.log(job["id"]))


def test_a_task_of_a_pack_signals_only_its_own_steps(lab, ada, yen):
    lab.agent(yen)
    write(ada.project / "step.sh", "trap 'echo got; touch $1/got; kill $!; exit 0' USR1\n"
          "touch $1/ready$SLURM_ARRAY_TASK_ID\n"
          "until [ -e $1/got ]; do sleep 0.1 & wait; done 2>/dev/null")
    script(ada, "#SBATCH -a 1-2", f"""srun bash step.sh {lab.dir} 2>/dev/null &
        until [ -e {lab.dir}/ready1 -a -e {lab.dir}/ready2 ]; do sleep 0.1; done
        if [ $SLURM_ARRAY_TASK_ID = 1 ]; then
            scancel $SLURM_JOB_ID.0 2>/dev/null || scancel -s USR1 $SLURM_JOB_ID
        fi
        wait $!""")
    ada.berth("run", "--pack", 2, "job.sh")
    assert (ada.log(1), ada.log(2)) == ("got\n", "")


def test_the_warning_comes_before_a_pre_emption(lab, ada):
    with slurm_lab(FIRST_PORT + 100, "yen", settings=(
            "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
            "SlurmctldParameters=preempt_send_user_signal\n"
            "PartitionName=low Nodes=yen10 PriorityTier=0 GraceTime=30")) as clusters:
        yen = clusters["yen"]
        agent = lab.agent(yen)
        job = ada.submit(script(ada, "#SBATCH -p low -t 60 --signal=B:USR1@20",
                                f"trap 'echo saved; exit' USR1; {IDLES}"))
        ada.speaks(job)
        yen.run("sbatch", "--exclusive", "-o", "/dev/null", "--wrap", "true")
        ada.finish(job)
        agent.stop()
    assert ada.log(job).startswith("ready\nsaved\n")


def test_a_pbs_script_starts_in_home_if_it_counts_on_that(ada, desk):
    write(ada.home / "code/run.sh", "echo from home")
    write(ada.project / "beside.sh", "echo from its folder")
    header = "#PBS -l walltime=60"
    for start in "cd code", "echo beside.sh >/dev/null; cd code", "HERE=.; cd code/$HERE":
        assert ada.berth("run", script(ada, header, f"{start}\nsh run.sh")).stdout == "from home\n"
    assert ada.berth("run", script(ada, header, "sh beside.sh")).stdout == "from its folder\n"


def test_a_tcsh_user_gets_their_login_environment(lab, ada):
    write(ada.home / ".cshrc", "setenv FROM_CSHRC 'a b'\n")
    write(ada.home / ".login", "echo welcome\nsetenv FROM_LOGIN c\n")
    lab.agent("desk", env={"SHELL": "/bin/tcsh"})
    assert ada.berth("run", "--", "sh", "-c", "echo $FROM_CSHRC $FROM_LOGIN").stdout == "a b c\n"
