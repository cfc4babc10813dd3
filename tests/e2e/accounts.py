"""Agents that run as different Unix users, who cannot read each other's files."""
import os
import pwd
import shutil

from lab import Agent, run

ACCOUNTS = ["daemon", "bin", "sys"]  # Debian has these everywhere, and Slurm needs real names


class OtherAccountsAgent(Agent):
    """Its home is closed to all others. Its program is a copy, since the build may be too."""

    def __init__(self, lab, owner, cluster, account):
        super().__init__(lab, owner, cluster.name, cluster.env)
        user, home = pwd.getpwnam(account), lab.dir / account
        self.account, self.dir = account, home / "agent"
        self.profile, self.work = self.dir / "agent.yaml", self.dir / "work"
        home.mkdir(0o700)
        program = shutil.copy(self.argv[0], home)
        os.chown(home, user.pw_uid, user.pw_gid)
        self.env = {"PATH": self.env["PATH"], "HOME": str(home), **cluster.env}
        self.enter = ["setpriv", "--reuid", user.pw_uid, "--regid", user.pw_gid, "--clear-groups",
                      "env", "-C", home]
        self.program = program
        self.argv = [*self.enter, program, "run", "--dir", self.dir]

    def command(self, name, *words, status=0):
        return run([*self.enter, self.program, name, "--dir", self.dir, *words], status,
                   env=self.env)

    def can_read(self, path):
        return run([*self.enter, "ls", path], status=None, env=self.env).returncode == 0


def agents_of_other_accounts(lab, clusters):
    """Ada's, one on each Slurm cluster."""
    agents = []
    for folder in lab.dir, clusters[0].dir:
        folder.chmod(0o711)
    for cluster, account in zip(clusters, ACCOUNTS):
        agent = OtherAccountsAgent(lab, lab.ada, cluster, account)
        lab.agents.append(agent)
        agent.command("join", lab.ada.berth("agent", "add", cluster.name).stdout, "--poll", "1s",
                      "--no-import")
        agents.append(agent.start())
    return agents
