"""How long a submission takes to reach Slurm, and the end of a job to reach its owner."""
import os
import statistics
import subprocess
import time

from lab import BIN, FIRST_PORT, Lab, scratch_folder, slurm_lab, until, write

ROUNDS = 40
SCRIPT = "#!/bin/bash\n#SBATCH -p gpu --gres=gpu:2 --time=10\ncat beside\n"


def time_to_queue(argv, env, folder, slurm_log):
    """From starting the command until slurmctld logs that it has the job, in milliseconds."""
    slurm_log.seek(0, os.SEEK_END)
    started = time.perf_counter()
    process = subprocess.Popen(argv, env=env, cwd=folder, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    seen = ""
    while "_slurm_rpc_submit_batch_job: JobId=" not in seen:
        assert not process.poll() and time.perf_counter() < started + 60, argv
        time.sleep(0.0002)
        seen += slurm_log.read()
    elapsed = time.perf_counter() - started
    process.wait()
    return 1000 * elapsed


def measure_submission(ada, yen):
    """The cluster is full, so no job starts and competes for this machine's cores."""
    berth, sbatch = [BIN / "berth", "submit", "train.sh"], ["sbatch", "train.sh"]
    cases = {"sbatch": sbatch, "berth, folder changed": berth, "berth, folder unchanged": berth}
    times = {case: [] for case in cases}
    write(ada.project / "train.sh", SCRIPT)
    with open(yen.dir / "log/yen.slurmctld.log") as slurm_log:
        for number in range(ROUNDS):
            write(ada.project / "beside", f"round {number}\n")
            for case, argv in cases.items():
                times[case].append(time_to_queue(argv, dict(ada.env, **yen.env), ada.project,
                                                 slurm_log))
                time.sleep(0.1)
            ada.berth("cancel", "--all")
            yen.run("scancel", "--state=PENDING", "--partition=gpu")
            until(lambda: not yen.queue("-t", "PD"))
            time.sleep(0.3)
    return times


def measure_end(ada):
    """From a job's last write until `berth wait` returns, in milliseconds."""
    delays = []
    for number in range(ROUNDS // 2):
        job = ada.shell(f"sleep 0.{300 + 37 * number % 200}; date +%s.%N", "--gpus", 1)
        ada.berth("wait", job)
        delays.append(1000 * (time.time() - float(ada.log(job))))
    return delays


def main():
    with scratch_folder() as folder, slurm_lab(FIRST_PORT, "yen") as clusters:
        lab, yen = Lab(folder), clusters["yen"]
        try:
            lab.open()
            yen.fill()
            lab.agent(yen, poll="30s")
            lab.admin.berth("credits", "grant", "yen", 1000)
            times = measure_submission(lab.ada, yen)
            yen.clear()
            delays = measure_end(lab.ada)
        finally:
            lab.close()

    peer = statistics.median(times["sbatch"])
    print(f"From the command until the job is in Slurm's queue (median of {ROUNDS}; target 8x):")
    for case, samples in times.items():
        median = statistics.median(samples)
        print(f"  {case:26} {median:6.1f} ms  {median / peer:4.1f}x")
    print(f"From a job's last write until `berth wait` returns ({len(delays)} jobs; target 1.5 s):")
    print(f"  median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms")


if __name__ == "__main__":
    main()
