"""What must hold on every scheduler.

These run on the Slurm lab. With BERTH_TEST_SCHEDULER=path they run on the Slurm, TORQUE or PBS Pro
whose commands come first on the PATH, and then without xdist. That cluster must be idle, have GPUs
and share /tmp with this machine. Only jobs that the tests made are ever cancelled.
"""
import os
import re
import shutil
import time

import pytest
import yaml

from lab import PATIENCE, WORKER, run, until, write
from terminal import Terminal

SAVES_ON_TERM = "trap 'echo saved; exit 0' TERM"
IDLES = "while :; do sleep 600 & wait; done"  # PBS Pro signals the sleep before its shell


class Site:
    """A cluster, as someone without Berth uses it."""
    name, poll = "site", "1s"

    def __init__(self, env):
        self.env, self.plain_jobs = env, []

    def run(self, *argv, status=0):
        env = dict(self.env, PATH=os.environ["PATH"])
        return run(argv, status, env=env, cwd="/").stdout.split()

    def take(self, gpus, folder):
        """Holds that many GPUs with plain jobs, and returns their ids."""
        script = write(folder / "plain.sh", "#!/bin/sh\nexec sleep 600\n")
        jobs = [self.run(*self.submit_one_gpu, script)[-1] for _ in range(gpus)]
        self.plain_jobs += jobs
        return jobs

    def cancel(self, *jobs):
        if jobs:
            self.run(self.canceller, *jobs, status=None)

    def jobs_of(self, agent):
        """Those that have not finished."""
        scripts = "".join(path.read_text() for path in agent.work.glob("jobs/*/batch*"))
        return [job for name in re.findall(r"^#(?:SBATCH --job-name=|PBS -N )(.*)", scripts, re.M)
                for job in self.run(*self.select_by_name, name)]

    def clear(self, agents):
        for agent in agents:
            agent.stop()
            self.cancel(*self.jobs_of(agent))
        self.cancel(*self.plain_jobs)
        until(lambda: not set(self.plain_jobs) & set(self.run(*self.select))
              and not any(map(self.jobs_of, agents)), "the tests' jobs to end")


class Slurm(Site):
    scheduler, submitter, canceller, lister = "slurm", "sbatch", "scancel", "squeue"
    select = ["squeue", "-h", "-o", "%i"]
    select_by_name = [*select, "-n"]
    submit_one_gpu = ["sbatch", "--parsable", "-p", "gpu", "--gres=gpu:1", "--mem=100",
                      "-o", "/dev/null"]
    bad_option, complaint = "--licenses=nope", "Invalid license"
    timeout = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"


class Pbs(Site):
    submitter, canceller, lister = "qsub", "qdel", "qstat"
    poll = "2s"
    select = ["qselect", "-s", "EHQRTW"]
    select_by_name = [*select, "-N"]
    bad_option, complaint = "-l nope=1", "Unknown resource"
    timeout = "qsub: cannot connect to server (errno=110) Connection timed out"

    def run(self, *argv, status=0):
        """Each command takes one of 512 reserved ports for a minute, and stalls without one."""
        time.sleep(0.5)
        return super().run(*argv, status=status)


class PbsPro(Pbs):
    scheduler = "pbspro"
    submit_one_gpu = ["qsub", "-f", "-joe", "-o", "/dev/null", "-l", "select=1:ncpus=1:ngpus=1"]


class Torque(Pbs):
    scheduler = "torque"
    submit_one_gpu = ["qsub", "-joe", "-o", "/dev/null", "-l", "nodes=1:ppn=1:gpus=1"]


def site_on_the_path():
    assert WORKER == 0, "the tests fill the cluster, so they cannot share it"
    env = {name: value for name, value in os.environ.items()
           if name in ("SLURM_CONF", "PBS_CONF_FILE", "PBS_DEFAULT", "PBS_SERVER")}
    for folder in os.get_exec_path():
        if shutil.which("sbatch", path=folder):
            return Slurm(env)
        if shutil.which("qsub", path=folder):
            return (PbsPro if "pbs_version" in Site(env).run("qstat", "--version") else Torque)(env)
    pytest.fail("there is neither sbatch nor qsub on the PATH")


@pytest.fixture
def site(request, lab):
    if os.environ.get("BERTH_TEST_SCHEDULER") == "path":
        site = site_on_the_path()
    else:
        site = Slurm(request.getfixturevalue("yen").env)
    yield site
    site.clear(lab.agents)


@pytest.fixture
def pbs(site):
    if not isinstance(site, Pbs):
        pytest.skip("only for TORQUE and PBS Pro")
    return site


def join(lab, site):
    return lab.joined_agent(site, poll=site.poll)


def start_agent(lab, site):
    return join(lab, site).start()


def profile_of(agent):
    return yaml.safe_load(agent.profile.read_text())


def gpu_offer(agent):
    return next(offer for offer in agent.offers().values() if "gpu" in offer)


def set_offers(agent, **offers):
    """Also tells the server, and returns what the agent says about them."""
    agent.profile.write_text(yaml.safe_dump(dict(profile_of(agent), offers=offers)))
    return agent.command("check").stderr


def free_gpus(lab):
    return lab.ada.cluster("site")["gpus_free"]


def fill(lab, site):
    jobs = site.take(lab.ada.cluster("site")["gpus_total"], lab.dir)
    until(lambda: free_gpus(lab) == 0, "the GPUs to be taken")
    return jobs


def running_and_queued(lab, site):
    """Two jobs, with no GPU left for the second."""
    ada = lab.ada
    running = ada.shell(f"{SAVES_ON_TERM}; echo up; {IDLES}", "--gpus", 1)
    until(lambda: ada.log(running))
    site.take(ada.cluster("site")["gpus_total"], lab.dir)  # one stays ahead in the queue
    until(lambda: free_gpus(lab) == 0, "the GPUs to be taken")
    queued = ada.shell(f"touch {lab.dir}/ran", "--gpus", 1)
    return ada.reaches(running, "running"), ada.reaches(queued, "queued")


def test_join_finds_the_scheduler_and_its_gpus(lab, ada, site):
    agent = start_agent(lab, site)
    assert profile_of(agent)["scheduler"] == site.scheduler
    assert gpu_offer(agent)["gpu"] != "unknown"
    assert free_gpus(lab) == ada.cluster("site")["gpus_total"] > 0


def test_free_gpus_fall_when_plain_jobs_take_them_and_rise_again(lab, ada, site):
    start_agent(lab, site)
    total = ada.cluster("site")["gpus_total"]
    jobs = site.take(2, lab.dir)
    until(lambda: free_gpus(lab) == total - 2)
    site.cancel(*jobs)
    until(lambda: free_gpus(lab) == total)


def test_a_job_reads_a_file_beside_it_is_followed_live_and_is_charged(lab, ada, site):
    agent = start_agent(lab, site)
    lab.admin.berth("credits", "grant", "site", 100)
    write(ada.project / "beside.txt", "to read")
    go_on = lab.dir / "go-on"
    job = ada.shell(f"echo learning $(cat beside.txt); until [ -e {go_on} ]; do sleep 0.1; done; "
                    "sleep 1; echo diverged >&2; exit 3", "--gpus", 2, "--time", 30)

    follower = ada.spawn("logs", "-f", job)
    assert follower.stdout.readline() == "learning to read\n"
    assert [ada.reaches(job, "running")["scheduler_id"]] == site.jobs_of(agent)
    assert ada.balance("site")["held"] == 1  # two GPUs for half an hour
    go_on.touch()
    assert follower.communicate(timeout=PATIENCE)[0] == "diverged\n"

    ended = ada.finish(job)
    assert (ended["state"], ended["exit_code"], len(ended["attempts"])) == ("failed", 3, 1)
    assert ended["cost"] == ended["gpu_hours"] > 0
    assert ada.balance("site")["held"] == 0
    until(lambda: ada.balance("site")["spent"] == ada.show(job)["cost"])  # a record may change both
    until(lambda: not site.jobs_of(agent))  # the scheduler has now delivered its own output
    assert [log.read_text() for log in agent.work.glob("jobs/*/log")] == [ada.log(job)]


def test_a_job_sees_only_its_own_gpus(lab, ada, site):
    if site.scheduler == "pbspro":
        pytest.skip("PBS Pro counts GPUs, and only a site's hook assigns them")
    start_agent(lab, site)
    seen = ada.berth("run", "--gpus", 2, "--", "printenv", "CUDA_VISIBLE_DEVICES").stdout
    assert sorted(seen.strip().split(",")) == ["0", "1"]


def test_an_argument_that_looks_like_a_directive_is_only_an_argument(lab, ada, site):
    start_agent(lab, site)
    text = "a\n#PBS -q nowhere\n#SBATCH -p nowhere\nit's \"b\""
    assert ada.berth("run", "--", "printf", "%s", text).stdout == text


def test_a_job_queues_with_the_schedulers_reason_and_starts_when_there_is_room(lab, ada, site):
    start_agent(lab, site)
    fillers = fill(lab, site)
    job = ada.shell("echo started", "--gpus", 1)
    ada.reaches(job, "queued")
    until(lambda: (ada.show(job)["reason"] or "").startswith(("Resources", "Not Running")),
          "the scheduler's own reason")
    site.cancel(*fillers)
    assert ada.finish(job)["state"] == "succeeded"
    assert ada.log(job) == "started\n"


def test_cancel_ends_a_running_job_and_removes_a_queued_one(lab, ada, site):
    agent = start_agent(lab, site)
    running, queued = running_and_queued(lab, site)
    for job in queued, running:
        ada.berth("cancel", job["id"])
        ended = ada.finish(job["id"])
        assert (ended["state"], ended["reason"]) == ("cancelled", "cancelled by ada")
    assert "saved" in ada.log(running["id"])
    until(lambda: not site.jobs_of(agent))
    assert not (lab.dir / "ran").exists()


def test_a_cancel_without_berth_is_noticed_and_not_undone(lab, ada, site):
    start_agent(lab, site)
    for job in reversed(running_and_queued(lab, site)):
        site.cancel(job["scheduler_id"])
        ended = ada.finish(job["id"])
        assert (ended["state"], len(ended["attempts"])) == ("cancelled", 1)
        assert "on the cluster" in ended["reason"]


def test_a_job_past_its_time_limit_is_a_timeout_even_if_it_exits_with_0(lab, ada, pbs):
    start_agent(lab, pbs)  # Slurm counts in minutes, and has a test of its own
    job = ada.shell(f"{SAVES_ON_TERM}; {IDLES}", "--gpus", 1, "--time", "8s")
    ended = ada.finish(job, patience=115)
    assert (ended["state"], ended["reason"]) == ("timeout", "time_limit")
    assert ended["gpu_hours"] > 0


FAULTS = {
    "times out yet succeeds": '$real "$@" >/dev/null; echo "{timeout}" >&2; exit 1',
    "times out and fails": 'echo "{timeout}" >&2; exit 1',
    "submits twice": '$real "$@"; $real "$@"',
    "kills the agent before": "kill -9 {agent}",
    "kills the agent after": '$real "$@"; kill -9 {agent}',
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_submission_runs_the_script_once(lab, ada, site, fault):
    agent = start_agent(lab, site)
    script = FAULTS[fault].format(timeout=site.timeout, agent=agent.pids())
    agent.shim(site.submitter, f"rm $0; {script}")
    job = ada.shell(f"echo ran | tee -a {lab.dir}/runs", "--gpus", 1)
    if "kills" in fault:
        until(lambda: not agent.alive())
        agent.start()
    assert ada.finish(job)["state"] == "succeeded"
    until(lambda: not site.jobs_of(agent))
    assert (lab.dir / "runs").read_text() == ada.log(job) == "ran\n"


def test_a_queued_job_whose_id_was_never_seen_is_found_by_its_token(lab, ada, site):
    agent = start_agent(lab, site)
    fill(lab, site)
    agent.shim(site.submitter, FAULTS["times out yet succeeds"].format(timeout=site.timeout))
    queued = ada.reaches(ada.shell("true", "--gpus", 1), "queued")
    assert [queued["scheduler_id"]] == site.jobs_of(agent)
    ada.berth("cancel", queued["id"])
    until(lambda: not site.jobs_of(agent))


def test_an_offer_that_the_scheduler_refuses_is_declined(lab, ada, site):
    agent = join(lab, site)
    set_offers(agent, bad=dict(gpu_offer(agent), options=[site.bad_option]))
    agent.start()
    ended = ada.finish(ada.shell("true", "--gpus", 1))
    assert [each["state"] for each in ended["attempts"]] == ["declined"]
    assert ended["state"] == "failed" and site.complaint in ended["reason"]


def test_a_handwritten_offer_finds_the_sites_name_for_its_gpu(lab, ada, site):
    agent = join(lab, site)
    found = gpu_offer(agent)
    set_offers(agent, mine={"partition": found["partition"], "gpu": found["gpu"]})
    agent.start()
    batch = ada.berth("run", "--gpus", 1, "--", "sh", "-c", "cat ../batch*").stdout
    assert f":{found['gres']}" in batch


def test_an_outage_of_the_scheduler_ends_no_job(lab, ada, site):
    agent = start_agent(lab, site)
    job = ada.shell(f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done", "--gpus", 1)
    ada.reaches(job, "running")
    asked = write(lab.dir / "asked", "")
    agent.shim(site.lister, f"echo >> {asked}; echo 'Connection refused' >&2; exit 255")
    until(lambda: asked.stat().st_size > 4, "five listings")
    assert ada.show(job)["state"] == "running"
    (lab.dir / "go-on").touch()
    until(lambda: ada.show(job)["attempts"][0]["runs"][0]["ended_at"], "its script to end")
    agent.unshim(site.lister)  # only the scheduler can say that it has no children
    assert ada.finish(job)["state"] == "succeeded"


def test_a_queue_on_a_named_server_is_listed_and_cancelled_there(lab, ada, pbs):
    """The default server is made to fail, as if it were another one."""
    agent, server = join(lab, pbs), pbs.run("qstat", "-Bf")[1]
    offer = gpu_offer(agent)
    set_offers(agent, far=dict(offer, partition=f"{offer['partition']}@{server}"))
    for command in "qselect", "qstat", "qdel", "pbsnodes":
        agent.shim(command, f'[[ " $* " == *[@\\ ]"{server} "* ]] && exec $real "$@"')
    agent.start()
    running, queued = running_and_queued(lab, pbs)
    ada.berth("cancel", queued["id"])
    until(lambda: pbs.jobs_of(agent) == [running["scheduler_id"]])
    pbs.cancel(running["scheduler_id"])
    assert "on the cluster" in ada.finish(running["id"])["reason"]


def test_a_server_that_is_named_in_two_ways_counts_once(lab, ada, pbs):
    agent, server = join(lab, pbs), pbs.run("qstat", "-Bf")[1]
    total, offer = ada.cluster("site")["gpus_total"], gpu_offer(agent)
    far = dict(offer, partition=f"{offer['partition']}@{server}")
    assert set_offers(agent, near=offer, far=far).count(f" of {total} ") == 2
    assert ada.cluster("site")["gpus_total"] == total


@pytest.mark.parametrize("header", [
    "#SBATCH -J moved -c 2 --gres=gpu:1 -t 5 -p theirs -A theirs -o out-%x",
    "#PBS -N moved -l nodes=1:ppn=2:gpus=1,walltime=300 -q theirs -o out-moved -j oe",
    "#PBS -N moved -l select=1:ncpus=2:ngpus=1 -l walltime=5:00 -q a@b -o out-moved -j oe"])
def test_a_script_of_any_dialect_runs_with_its_variables_and_files(lab, ada, site, header):
    join(lab, site).start()
    write(ada.project / "job.sh", f"""#!/bin/bash -e
{header}
[ $PBS_O_WORKDIR = $SLURM_SUBMIT_DIR ]
cd $PBS_O_WORKDIR
echo $PBS_JOBNAME $SLURM_JOB_NAME $NCPUS "$1" $(sort -u $PBS_NODEFILE | wc -l)
""")
    assert ada.berth("run", "job.sh", "é\n#PBS -h").stdout == "moved moved 2 é\n#PBS -h 1\n"
    assert ada.berth("get", 1).stdout == "out-moved\n"
    assert (ada.project / "out-moved").read_text() == ada.log(1)
    assert ada.show(1)["attempts"][0]["dropped"][0].startswith("queue ")


def test_prepare_can_run_on_the_login_node(lab, ada, site):
    agent = join(lab, site)
    agent.add_to_profile("adjust:\n  login: {prepare: login}")
    agent.command("check")
    agent.start()
    assert ada.berth("prepare", "--", "sh", "-c", "echo [$PBS_ENVIRONMENT$SLURMD_NODENAME]") \
        .stdout == "[]\n"
    assert ada.finish(ada.shell("true", "--gpus", 1))["state"] == "succeeded"


def test_a_groups_attempts_take_packs_of_tasks_when_they_start(lab, ada, site):
    start_agent(lab, site)
    plain = fill(lab, site)
    ada.berth("submit", "--gpus", 1, "--array", "1-3", "--pack", 2, "--", "sh", "-c",
              "echo $PBS_ARRAYID; exit $((BERTH_TASK_ID == 2))")
    until(lambda: "2 queue entries" in ada.berth("why", "g1").stdout)
    site.cancel(*plain)
    assert "1 failed, 2 succeeded" in ada.berth("wait", "g1", status=1).stderr
    assert [ada.log(job) for job in (1, 2, 3)] == ["1\n", "2\n", "3\n"]


def test_a_shell_opens_on_a_node_and_is_in_the_history(lab, ada, site):
    start_agent(lab, site)
    shell = Terminal(ada, "shell", "--gpus", 1, "--time", "5m")
    shell.expect("opening a shell")
    ada.reaches(1, "running")
    shell.type('[ -t 0 ] && echo "<$BERTH_JOB_ID>"\n').expect("<1>").type("sleep 1; exit\n").end()
    assert ada.finish(1)["state"] == "succeeded" and ada.show(1)["gpu_hours"] > 0


def test_a_pbs_scripts_own_lines_reach_its_scheduler(lab, ada, pbs):
    start_agent(lab, pbs)
    shape = "select=1:ncpus=2:ngpus=1" if pbs.scheduler == "pbspro" else "nodes=1:ppn=2:gpus=1"
    write(ada.project / "job.pbs", f"#!/bin/bash\n#PBS -N fold -l cput=100 -l {shape}\n"
          "echo $PBS_JOBNAME; qstat -f $PBS_JOBID")
    log = ada.berth("run", "--set", f"PATH={os.environ['PATH']}",
                    *(f"--set={name}={value}" for name, value in pbs.env.items()), "job.pbs").stdout
    assert log.startswith("fold\n") and "cput = 00:01:40" in log
    assert shape.replace("=", " = ", 1) in log


def test_a_job_is_warned_and_can_cancel_itself(lab, ada, site):
    start_agent(lab, site)
    write(ada.project / "job.sh", "#!/bin/bash\n#SBATCH -G 1 -t 2 --signal=B:USR1@118\n"
          f"trap 'echo warned; scancel $SLURM_JOB_ID' USR1; {IDLES}")
    job = ada.finish(ada.submit("job.sh"))
    assert job["state"] == "cancelled" and ada.log(job["id"]).startswith("warned\n")
