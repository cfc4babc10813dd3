import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from lab import BIN


def on_terminal(member, *words, columns=80, env=()):
    """Returns all that a command writes to a terminal of that width."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen([BIN / "berth", *map(str, words)], stdout=device, stderr=device,
                               cwd=member.project, env=dict(member.env, **dict(env)))
    os.close(device)
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end as an error
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert process.wait() == 0, shown
    return shown.decode().replace("\r\n", "\n")
