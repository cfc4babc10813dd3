"""The warning before a time limit that the site has cut."""
import os

import pytest

from lab import ROOT, run, write

RECORDED = ROOT / "tests/data/transcripts/openpbs-23.06.06/qstat-f-R.txt"  # of a job of 300 hours
SLURM, PBS = {"SLURM_JOB_ID": "7"}, {"PBS_JOBID": "7"}
ASKED = 400 * 3600 - 100


def test_a_job_is_warned_in_time_for_a_limit_that_the_site_has_cut(lab, ada, yen):
    """Without B:, Slurm's own warning goes only to steps, so this one is the wrapper's."""
    agent = lab.agent(yen)
    agent.shim("sbatch", 'exec $real --time=1 "$@"')
    write(ada.project / "job.sh", """#!/bin/bash
#SBATCH --time=1:00:00 --signal=USR1@57
squeue -h -j $SLURM_JOB_ID -o %l
sh -c 'trap "echo warned; kill \\$!; exit 0" USR1; sleep 600 & wait'
""")
    assert ada.berth("run", "job.sh").stdout == "1:00\nwarned\n"


@pytest.mark.parametrize("env, answer, expected", [
    (SLURM, "echo 9:08", 548 - 100),
    (SLURM, "echo CLUSTER: other; echo 2-09:00:08", 57 * 3600 + 8 - 100),
    (SLURM, "echo 0:30", 0),
    (SLURM, "echo 30-00:00:00", ASKED),
    (SLURM, "echo UNLIMITED", ASKED),
    (SLURM, "echo 9:08; exit 1", ASKED),
    (SLURM, "mkdir tried && exit 1; echo 9:08", 548 - 100),
    ({**PBS, "PBS_WALLTIME": "3600"}, "exit 1", 3600 - 100),
    (PBS, f"cat '{RECORDED}'", 300 * 3600 - 100),
    (PBS, "echo '    resources_used.walltime = 00:00:07'", ASKED),
    ({"SLURM_JOB_ID": "6", "PBS_JOBID": "6", "PBS_WALLTIME": "3600"}, "echo 9:08", ASKED),
])
def test_the_warning_goes_by_the_shorter_of_the_two_limits(tmp_path, env, answer, expected):
    for command in "squeue", "qstat":
        write(tmp_path / command, f"#!/bin/bash\n{answer}\n", executable=True)
    shown = run(["bash", "-c", f"""
        source '{ROOT}/agent/wrapper/time_limit.sh'
        record() {{ echo "$2"; }}
        sleep() {{ :; }}
        unset SECONDS  # which stops that clock
        SECONDS=0 submission=7:nonce warn_at={ASKED} warn_lead=100
        record_warn_at"""], env={"PATH": f"{tmp_path}:{os.environ['PATH']}", **env}, cwd=tmp_path)
    assert int(shown.stdout) == expected


def test_a_scheduler_that_never_answers_does_not_hold_up_the_warning(tmp_path):
    run(["bash", "-c", f"""
        source '{ROOT}/agent/wrapper/time_limit.sh'
        attempt=. number=0 warn_at=2
        await_warn_at
        ((SECONDS >= warn_at))"""], cwd=tmp_path)
