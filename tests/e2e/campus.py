"""A Slurm site with production settings, and a member who has an ordinary account there."""
import contextlib
import getpass
import json
import os

from accounts import OtherAccountsAgent
from lab import FIRST_PORT, Agent, run, slurm_lab, until

USER = "bin" if os.getuid() == 0 else getpass.getuser()


class Campus:
    def __init__(self, lab, slurm):
        self.lab, self.slurm, self.run = lab, slurm, slurm.run
        for folder in lab.dir, slurm.dir:
            folder.chmod(0o711)
        self.agent = OtherAccountsAgent(lab, lab.ada, slurm, USER) if os.getuid() == 0 else \
            Agent(lab, lab.ada, slurm.name, slurm.env)
        lab.agents.append(self.agent)

    def join(self, *options):
        invite = self.lab.ada.berth("agent", "add", "campus").stdout
        self.agent.command("join", invite, "--poll", "1s", *options)
        return self.agent

    def sacctmgr(self, words):
        self.run("sacctmgr", "-i", *words.split())

    def sbatch(self, *options, command="sleep 3000"):
        """As the member would, without Berth."""
        argv = [*getattr(self.agent, "enter", []), "sbatch", "--parsable", "-o", "/dev/null",
                *options, "--wrap", command]
        return run(argv, env=self.agent.env).stdout.strip()

    def records(self):
        """Of every run: its job's id, its seconds, what it was given, and its QoS."""
        rows = self.run("sacct", "-nPXD", "-u", USER, "-S", "now-1hours",
                        "-o", "JobID,ElapsedRaw,AllocTRES,QOS").splitlines()
        return [(job, int(seconds), dict(item.split("=") for item in tres.split(",") if item), qos)
                for job, seconds, tres, qos in (row.split("|") for row in rows)]

    def choices(self, *options):
        """What a dry run says of each offer, the best first."""
        plan = json.loads(self.lab.ada.berth("submit", "--dry-run", "--json", *options, "--",
                                             "true", status=None).stdout)
        return {each["offer"]["name"]: each for each in plan["choices"]}

    def await_choice(self, offer, words, *options):
        return until(lambda: words in (seen := self.choices(*options)[offer])["reason"] and seen,
                     f"{offer} to say '{words}'")


@contextlib.contextmanager
def campus_of(lab, **more):
    with slurm_lab(FIRST_PORT + 140, "--accounting", "campus", users=f"root {USER}",
                   **more) as clusters:
        campus = Campus(lab, clusters["campus"])
        try:
            yield campus
        finally:
            campus.agent.stop()
