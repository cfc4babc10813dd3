"""Clusters whose commands are scripts, and a large site that they print in the real formats."""
import getpass
import os
import random
import re
from collections import namedtuple

import yaml

from lab import DATA, write

MODELS = "k80 p100 v100 t4 a10 a30 a40 a100 l4 l40 l40s h100 h200 a6000".split()
POOLS = [f"pool{number}" for number in range(11)]
QUEUES = ["all", *POOLS]  # a node is in one pool, and in `all`
NODES, PENDING = 2000, 50000

Node = namedtuple("Node", "name model pool gpus_used")
Job = namedtuple("Job", "id user queue model gpus cpus is_held")  # the model may be None


class StandIns:
    """A cluster for lab.agent(). Each command notes its call, and prints nothing unless told to."""
    name = "site"

    def __init__(self, folder, commands):
        self.dir, self.answers = folder, {command: {} for command in commands}
        self.env = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        write(folder / "calls", "")
        (folder / "bin").mkdir()
        for command in commands:
            self.does(command, "*", ":")

    def does(self, command, pattern, script):
        """For arguments that match a shell's PATTERN. The newest pattern is tried first."""
        self.answers[command][pattern] = script
        cases = "".join(f"{pattern}) {script};;\n"
                        for pattern, script in reversed(self.answers[command].items()))
        write(self.dir / "new", f'#!/bin/sh\necho "{command} $*" >>{self.dir}/calls\n'
              f'case "$*" in\n{cases}esac\n', executable=True).rename(self.dir / "bin" / command)

    def prints(self, command, pattern, text):
        path = self.dir / re.sub(r"\W", "_", f"{command} {pattern}")
        write(self.dir / "new", text).rename(path)
        self.does(command, pattern, f"cat {path}")

    def calls(self, command):
        return [line for line in (self.dir / "calls").read_text().splitlines()
                if line.split()[0] == command]


def recorded(name, command=""):
    """What the first such command in a recording of OpenPBS printed."""
    record = (DATA / f"transcripts/openpbs-23.06.06/{name}.txt").read_text()
    record = record[record.index(f"$ {command}"):]
    return re.search(r"^--- stdout.*?\n(.*?)^--- stderr", record, re.M | re.S)[1]


def pbs_pro(folder):
    """It has one host, of two vnodes with two GPUs each, and no jobs."""
    site = StandIns(folder, ["qsub", "qstat", "qselect", "qdel", "pbsnodes"])
    site.prints("qstat", "--version", recorded("version"))
    site.prints("qstat", "-Bf", recorded("qstat-Bf"))
    site.prints("qstat", "-Qf", recorded("qstat-Qf"))
    site.prints("pbsnodes", "-av", recorded("vnodes"))
    return site


def large_site():
    """Its nodes of 4 GPUs, and its pending jobs. The first job is the agent's own account's."""
    dice = random.Random(0)
    nodes = [Node(f"gpu{number:04}", MODELS[number % len(MODELS)],
                  POOLS[number // len(MODELS) % len(POOLS)], dice.choice([0, 1, 2, 3, 4, 4, 4]))
             for number in range(NODES)]
    jobs = [Job(100000 + number, f"user{dice.randrange(300)}" if number else getpass.getuser(),
                dice.choice(QUEUES), dice.choice([None] * 4 + MODELS), dice.randint(1, 4),
                dice.randint(1, 32), dice.random() < 0.1)
            for number in range(PENDING)]
    return nodes, jobs


def list_offers(agent, count):
    """Gives the profile the first COUNT of the large site's 168 offers."""
    offers = [(f"{queue}-{model}", {"partition": queue, "gpu": model})
              for queue in QUEUES for model in MODELS]
    profile = yaml.safe_load(agent.profile.read_text())
    agent.profile.write_text(yaml.safe_dump(dict(profile, offers=dict(offers[:count]))))


def pbs_host(node):
    """Its natural vnode, and two that have half of it each."""
    def vnode(name, gpus, used, traits=""):
        return f"""{name}
     Mom = {node.name}
     ntype = PBS
     state = free
     pcpus = 64
     resources_available.arch = linux
{traits}     resources_available.host = {node.name}
     resources_available.mem = {128 * gpus}gb
     resources_available.ncpus = {16 * gpus}
     resources_available.ngpus = {gpus}
     resources_available.vnode = {name}
     resources_assigned.accelerator_memory = 0kb
     resources_assigned.hbmem = 0kb
     resources_assigned.mem = {used * 64 * 2 ** 20}kb
     resources_assigned.naccelerators = 0
     resources_assigned.ncpus = {8 * used}
     resources_assigned.ngpus = {used}
     resources_assigned.vmem = 0kb
     resv_enable = True
     sharing = default_shared
     in_multivnode_host = 1
     license = l
     last_state_change_time = Fri Dec 25 04:48:27 2026

"""
    traits = (f"     resources_available.gpu_model = {node.model}\n"
              f"     resources_available.Qlist = {node.pool}\n")
    return (vnode(node.name, 0, 0) + vnode(f"{node.name}[0]", 2, min(node.gpus_used, 2), traits)
            + vnode(f"{node.name}[1]", 2, max(node.gpus_used - 2, 0), traits))


def pbs_job(job):
    select = f"1:ncpus={job.cpus}:ngpus={job.gpus}:mem={4 * job.cpus}gb"
    select += f":gpu_model={job.model}" if job.model else ""
    return f"""Job Id: {job.id}.n060
    Job_Name = run{job.id}
    Job_Owner = {job.user}@login1
    job_state = {"H" if job.is_held else "Q"}
    queue = {job.queue}
    server = n060
    Account_Name = deeplearning
    Checkpoint = u
    ctime = Fri Dec 25 04:51:05 2026
    Error_Path = login1:/home/{job.user}/experiments/run{job.id}.e{job.id}
    Hold_Types = {"u" if job.is_held else "n"}
    Join_Path = n
    Keep_Files = n
    Mail_Points = a
    Mail_Users = {job.user}@example.org
    mtime = Fri Dec 25 04:51:05 2026
    Output_Path = login1:/home/{job.user}/experiments/run{job.id}.o{job.id}
    Priority = 0
    qtime = Fri Dec 25 04:51:05 2026
    Rerunable = True
    Resource_List.mem = {4 * job.cpus}gb
    Resource_List.ncpus = {job.cpus}
    Resource_List.ngpus = {job.gpus}
    Resource_List.nodect = 1
    Resource_List.place = free
    Resource_List.select = {select}
    Resource_List.walltime = 02:00:00
    substate = {20 if job.is_held else 10}
    Variable_List = PBS_O_HOME=/home/{job.user},PBS_O_LANG=C.UTF-8,
\tPBS_O_LOGNAME={job.user},
\tPBS_O_PATH=/opt/openpbs/bin:/usr/local/bin:/usr/bin:/bin,
\tPBS_O_SHELL=/bin/bash,PBS_O_WORKDIR=/home/{job.user}/experiments,
\tPBS_O_SYSTEM=Linux,PBS_O_QUEUE={job.queue},PBS_O_HOST=login1
    comment = Not Running: Insufficient amount of resource: ngpus (R: {job.gpus} A: 0 T:
\t 8000)
    etime = Fri Dec 25 04:51:05 2026
    Submit_arguments = -q {job.queue} -N run{job.id} -l walltime=2:00:00 train.sh
    project = _pbs_project_default
    Submit_Host = login1

"""


def pbs_queue(name):
    return (f"Queue: {name}\n    queue_type = Execution\n"
            + f"    default_chunk.Qlist = {name}\n" * (name in POOLS)
            + "    resources_max.walltime = 48:00:00\n    enabled = True\n    started = True\n\n")


def large_pbs_pro(folder, nodes, jobs):
    site, listing = pbs_pro(folder), "".join(map(pbs_job, jobs))
    assert len(listing) > 64 * 2 ** 20  # more than the agent would keep of a command's output
    site.prints("qstat", "-Qf", "".join(map(pbs_queue, QUEUES)))
    site.prints("qstat", "-f", listing)
    site.prints("pbsnodes", "-av", "".join(map(pbs_host, nodes)))
    site.prints("qselect", "-u*", f"{jobs[0].id}.n060\n")
    return site


def sinfo_row(node, partition):
    used = node.gpus_used
    indexes = f"0-{used - 1}" if used else "N/A"
    return (f"{node.name}|{partition}{'*' * (partition == 'all')}|up|2-00:00:00|n/a|"
            f"{'mixed' if used else 'idle'}|gpu:{node.model}:4(S:0-1)|"
            f"gpu:{node.model}:{used}(IDX:{indexes})|{8 * used}/{64 - 8 * used}/0/64/2:32:1|"
            f"524288|{65536 * used}|ib,{node.model}\n")


def squeue_row(job):
    typed = f",gres/gpu:{job.model}={job.gpus}" if job.model else ""
    return (f"{job.queue}|{'JobHeldUser' if job.is_held else 'Priority'}|cpu={job.cpus},"
            f"mem={4 * job.cpus}G,node=1,billing={job.cpus},gres/gpu={job.gpus}{typed}|"
            "N/A|(null)\n")


def large_slurm(folder, nodes, jobs):
    """The columns are those of SINFO_FORMAT and PENDING_FORMAT."""
    site = StandIns(folder, ["sbatch", "squeue", "sinfo", "scontrol", "sacct", "sacctmgr"])
    site.prints("sinfo", "*-O*", "".join(sinfo_row(node, partition) for node in nodes
                                         for partition in ("all", node.pool)))
    site.prints("squeue", "*PENDING*", "".join(map(squeue_row, jobs)))
    return site
