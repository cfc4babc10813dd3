"""How the wrapper waits for its job, which bash's `wait` gets wrong a few times in a hundred."""
import contextlib
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

from lab import ROOT

WRAPPER = """
source "$1/agent/wrapper/signals.sh"
job() { exec sh -c 'trap "exit 7" TERM; sleep 600 & echo >&3; wait' >/dev/null; }
heed_signals
sleep 600 >/dev/null &
heart=$!
exec 3>&1 4> >(trap '' TERM; cat)
run_heeding_signals job
echo $? $signalled $continued
"""


def end_as_slurm_does(_):
    with subprocess.Popen(["bash", "-c", WRAPPER, "-", ROOT], stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as wrapper:
        try:
            wrapper.stdout.readline()
            os.killpg(wrapper.pid, signal.SIGCONT)
            os.killpg(wrapper.pid, signal.SIGTERM)
            wrapper.wait(30)
            return wrapper.stdout.readline()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(wrapper.pid, signal.SIGKILL)


def test_two_signals_at_once_lose_neither_one_of_them_nor_the_jobs_status():
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(end_as_slurm_does, range(300))) == {"7 1 1\n"}
