"""A real sshd on loopback, and an ssh that knows it as `login`."""
import getpass
import os
import socket
from pathlib import Path

from lab import Daemon, free_port, run, until, write


class Sshd(Daemon):
    def __init__(self, lab):
        folder, self.port = lab.dir / "ssh", free_port()
        config = write(folder / "sshd_config", f"""ListenAddress 127.0.0.1:{self.port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
PasswordAuthentication no
""")
        write(folder / "config", f"""Host login
HostName 127.0.0.1
Port {self.port}
User {getpass.getuser()}
IdentityFile {folder}/user
UserKnownHostsFile {folder}/known
StrictHostKeyChecking no
LogLevel error
""")
        for key in "host", "user":
            run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key])
        # ssh finds its config by the account's home, not by $HOME.
        write(folder / "bin/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {folder}/config "$@"\n', True)
        self.path = f"{folder}/bin:{os.environ['PATH']}"
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        super().__init__(["/usr/sbin/sshd", "-De", "-f", config], lab.dir / "sshd.log", lab.env)

    def start(self):
        self.spawn()
        until(self._listens, "sshd")
        return self

    def _listens(self):
        assert self.alive(), self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def logins(self):
        return self.log.read_text().count("Accepted publickey")
