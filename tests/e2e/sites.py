"""Clusters as `berth connect` meets them, and laptops that have only `berth`.

    with Sites(lab) as sites:
        laptop = sites.laptop("grace")          # a Member, logged in
        account = sites.account(jeanzay)        # a Unix user behind that cluster's sshd
        laptop.connect(account)                 # berth connect USER@jeanzay

Each login node is a real sshd on loopback, with a host name and an /etc/passwd of its own. Slurm,
$SCRATCH and crontab are there only in a login shell, and every start-up file prints noise.
"""
import fcntl
import os
import pwd
import shlex
import shutil
import signal
import struct
from pathlib import Path

import pytest

from lab import Member, free_port, run, until, write
from sshd import Sshd

# Debian has these everywhere, and Slurm needs real names.
USERS = ["daemon", "bin", "sys", "games", "man", "lp"]

CRONTAB = """#!/bin/sh
table=$HOME/crontab.$(uname -n)
[ "$1" = -l ] || exec cp "$1" "$table"
cat "$table" 2>/dev/null || { echo no crontab >&2; exit 1; }
"""
NOISE = "printf 'Welcome! Your quota: {\"kind\": 97%%'\n"
NOT_IN_JOBS = '[ -n "$SSH_CONNECTION" ] || return 0\n'
START_UP_FILES = {
    "bash": {".bashrc": "", ".bash_profile": ". ~/variables.$(uname -n).sh\n"},
    "zsh": {".zshenv": "", ".zprofile": ". ~/variables.$(uname -n).sh\n"},
    "tcsh": {".cshrc": "", ".login": "source ~/variables.`uname -n`.csh\n"},
    "fish": {".config/fish/config.fish": "status is-login; and source ~/variables.(uname -n).sh\n"},
}


class LoginNode(Sshd):
    def __init__(self, sites, name):
        folder = sites.dir / name
        self.name, self.port, self.passwd = name, free_port(), folder / "passwd"
        config = write(folder / "sshd_config", f"""ListenAddress 127.0.0.1:{self.port}
HostKey {sites.dir}/host
AuthorizedKeysFile {sites.dir}/user.pub
Banner {write(folder / "banner", "Authorised users only")}
MaxSessions 1
PidFile none
StrictModes no
PasswordAuthentication no
""")
        shutil.copy("/etc/passwd", self.passwd)
        known = write(folder / "hosts", f"{Path('/etc/hosts').read_text()}\n127.0.0.1 {name}\n")
        script = (f"mount --bind {self.passwd} /etc/passwd && mount --bind {known} /etc/hosts &&"
                  f" hostname {name} && exec /usr/sbin/sshd -De -f {config}")
        super(Sshd, self).__init__(["unshare", "--mount", "--uts", "sh", "-c", script],
                                   sites.lab.dir / f"sshd-{name}.log", sites.lab.env)
        with open(sites.dir / "config", "a") as hosts:
            hosts.write(f"Host {name} *.{name}.example.org\nPort {self.port}\n")

    def admit(self, user, home, shell):
        """The file is changed in place, since it is mounted."""
        lines = [line.split(":") for line in self.passwd.read_text().splitlines()]
        self.passwd.write_text("".join(
            ":".join(line[:5] + [str(home), shell] if line[0] == user else line) + "\n"
            for line in lines))


class Account:
    """A Unix user on one login node. The agent's paths are those of the first in its home."""

    def __init__(self, sites, cluster, node, user, shell):
        self.sites, self.cluster, self.node, self.user = sites, cluster, node, user
        self.destination = f"{user}@{node.name}"
        self.home, self.scratch = sites.dir / "home" / user, sites.dir / "scratch" / user
        self.dir = self.home / ".berth-agent"
        self.profile = self.dir / "agent.yaml"
        for folder in self.home, self.scratch:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            shutil.chown(folder, user, pwd.getpwnam(user).pw_gid)
        node.admit(user, self.home, shutil.which(shell))
        self.variables = {"PATH": f"{self.home}/.local/bin:{sites.dir}/site-bin:/usr/bin:/bin",
                          "SCRATCH": self.scratch, **getattr(cluster, "env", {})}
        self.set()
        for name, text in START_UP_FILES[shell].items():
            write(self.home / name, NOT_IN_JOBS * (name == ".bash_profile") + NOISE + text)
        run(["chown", "-R", f"{user}:", self.home])

    def set(self, **variables):
        """Changes what a login shell on this node sets."""
        self.variables.update(variables)
        for kind, form in ("sh", "export {}={}\n"), ("csh", "setenv {} {}\n"):
            write(self.home / f"variables.{self.node.name}.{kind}",
                  "".join(form.format(name, shlex.quote(str(value)))
                          for name, value in self.variables.items()))

    def run(self, command, status=0):
        """Runs a line of sh there, as in a login shell but not through ssh."""
        user = pwd.getpwnam(self.user)
        return run(["nsenter", f"--target={self.node.process.pid}", "--mount", "--uts",
                    f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}", "sh", "-c",
                    f"cd && {command}"], status,
                   env={"HOME": str(self.home), **{k: str(v) for k, v in self.variables.items()}})

    def files(self):
        """Unlike rglob(), os.walk() bears a folder's being removed meanwhile."""
        return sorted(Path(parent, name) for top in (self.home, self.scratch)
                      for parent, folders, files in os.walk(top) for name in folders + files)

    def agent_pid(self, folder=None):
        """Of the copy that runs on this node, or None."""
        return lock_holder((folder or self.dir) / f"lock.{self.node.name}")

    def running_programs(self, folder=None):
        pid = self.agent_pid(folder)
        return pid and Path(os.readlink(f"/proc/{pid}/exe")).parents[1]


def lock_holder(path):
    if not path.exists():
        return None
    with open(path) as lock:
        asked = struct.pack("hhqqi", fcntl.F_WRLCK, os.SEEK_SET, 0, 1, 0)
        kind, *_, pid = struct.unpack("hhqqi", fcntl.fcntl(lock, fcntl.F_GETLK, asked))
    return pid if kind != fcntl.F_UNLCK else None


def end_agent(lock, how=signal.SIGTERM):
    if pid := lock_holder(lock):
        os.kill(pid, how)
        until(lambda: not lock_holder(lock), "the agent to end")


class Laptop(Member):
    """Its `berth` is an unpacked tarball: by default the build's programs, laid out as in one."""

    def __init__(self, sites, name, micromamba, tarball):
        super().__init__(sites.lab, name)
        self.tree = self.home / "berth"
        self.program = self.tree / "bin/berth"
        self.env["PATH"] = f"{sites.dir}/laptop-bin:/usr/bin:/bin"
        self.tree.mkdir()
        if tarball:
            run(["tar", "-xf", tarball, "-C", self.tree, "--strip-components=1"])
            return
        (self.tree / "bin").mkdir()
        for program in "berth", "berth-agent":
            run(["strip", "-g", "-o", self.tree / "bin" / program, sites.lab.bin / program])
        if micromamba:
            write(self.tree / "lib/berth/micromamba",
                  Path(shutil.which("micromamba")).read_bytes(), executable=True)
        self.new_release("first")

    def new_release(self, name):
        """Makes its programs differ from those that it had."""
        write(self.tree / "share/berth/release", name)
        listing = write(self.tree / "share/berth/portable-files", "")
        listing.write_text("".join(f"./{path.relative_to(self.tree)}\n"
                                   for path in sorted(self.tree.rglob("*")) if path.is_file()))

    def connect(self, account, *options, status=0):
        """Returns what it printed. Slurm is shared between tests, so direct jobs are left out."""
        done = self.berth("connect", account.destination, "--poll", "1s", "--no-import", *options,
                          status=status)
        assert done.stdout == ""
        return done.stderr


class Sites:
    def __init__(self, lab):
        if os.geteuid() != 0:
            pytest.skip("only root can let other users log in")
        self.lab, self.dir, self.nodes, self.users = lab, lab.dir / "sites", {}, iter(USERS)
        lab.dir.chmod(0o711)
        write(self.dir / "config", f"""HostName 127.0.0.1
IdentityFile {self.dir}/user
UserKnownHostsFile {self.dir}/known
StrictHostKeyChecking no
""")
        for key in "host", "user":
            run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.dir / key])
        # ssh finds its config by the account's home, not by $HOME.
        self.ssh = write(self.dir / "laptop-bin/ssh",
                         f'#!/bin/sh\nexec /usr/bin/ssh -F {self.dir}/config "$@"\n', True)
        self.crontab = write(self.dir / "site-bin/crontab", CRONTAB, executable=True)
        Path("/run/sshd").mkdir(exist_ok=True)

    def laptop(self, name, micromamba=False, tarball=None, log_in=True):
        """A new member's. Without LOG_IN, its `invite` is still to be used."""
        laptop = Laptop(self, name, micromamba, tarball)
        laptop.invite = self.lab.admin.berth("user", "add", name).stdout.strip()
        if log_in:
            laptop.berth("login", laptop.invite)
        return laptop

    def account(self, cluster, shell="bash", node=None, home_of=None):
        """CLUSTER is a Slurm cluster, or a name for a machine without one. NODE names another login
        node of it. HOME_OF is an account whose user and home folder this one shares."""
        name = node or getattr(cluster, "name", cluster)
        if name not in self.nodes:
            self.nodes[name] = LoginNode(self, name).start()
        if hasattr(cluster, "dir"):
            cluster.dir.chmod(0o711)
        user = home_of.user if home_of else next(self.users)
        return Account(self, cluster, self.nodes[name], user, shell)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for lock in self.dir.glob("home/*/.berth-agent*/lock.*"):
            end_agent(lock)
        for log in self.dir.glob("home/*/.berth-agent*/agent.log"):
            print(f"--- {log}\n{log.read_text(errors='replace')[-4000:]}")
        for node in self.nodes.values():
            node.stop()
