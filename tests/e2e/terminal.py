import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from lab import PATIENCE, until


class Terminal:
    """A command of a member's on a terminal of its own. It ignores no signal that the tests do."""

    def __init__(self, member, *words, columns=80, env=(), program=None):
        self.screen, device = pty.openpty()
        self.shown = b""
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", program or member.program,
             *map(str, words)], stdin=device, stdout=device, stderr=device, cwd=member.project,
            env=dict(member.env, **dict(env)))
        os.close(device)

    def _read(self):
        assert select.select([self.screen], [], [], PATIENCE)[0], self.shown
        try:
            part = os.read(self.screen, 4096)
        except OSError:  # Linux reports the end as an error
            part = b""
        self.shown += part
        return part

    def expect(self, text):
        while text.encode() not in self.shown:
            assert self._read(), self.shown
        return self

    def type(self, text):
        os.write(self.screen, text.encode())
        return self

    def interrupt(self):
        """Presses Ctrl-C until it ends: srun misses one that comes just as it begins to wait."""
        def has_ended():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.type("\x03").process.wait(2)
            return self.process.returncode is not None
        until(has_ended, "Ctrl-C to end it")
        return self.end(None)

    def end(self, status=0):
        """Returns all that it has written."""
        while self._read():
            pass
        assert self.process.wait() == status or status is None, self.shown
        os.close(self.screen)
        return self.shown.decode().replace("\r\n", "\n")


def on_terminal(member, *words, **options):
    return Terminal(member, *words, **options).end()
