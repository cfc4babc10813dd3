"""The time and memory that each program needs to send 1 GiB to a job and bring it back."""
import contextlib
import filecmp
import os
import subprocess
import time
from typing import Any

from harness import open_lab, peak_mb, report
from lab import Member


def measure(ada: Member, *argv: Any) -> tuple[float, float]:
    """Returns the seconds and the peak memory of a command."""
    started, peak = time.monotonic(), 0.0
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, cwd=ada.project, env=ada.env)
    while process.poll() is None:
        with contextlib.suppress(OSError, IndexError):  # it has just ended
            peak = peak_mb(process.pid)
        time.sleep(0.01)
    assert process.returncode == 0, argv
    return time.monotonic() - started, peak


def main() -> None:
    with open_lab() as lab:
        ada, agent = lab.ada, lab.agent("desk")
        with open(ada.project / "data", "wb") as data:
            for _ in range(1024):
                data.write(os.urandom(1 << 20))
        tar = measure(ada, "tar", "-czf", lab.dir / "data.tgz", "data")
        out = measure(ada, ada.program, "run", "--fetch", "copy", "--", "mv", "data", "copy")
        back = measure(ada, ada.program, "get", "1")
        assert filecmp.cmp(ada.project / "data", ada.project / "copy", shallow=False)
        report("1 GiB to a job | tar -cz", out[0], "s", tar[0])
        report("1 GiB back | tar -cz", back[0], "s", tar[0])
        for name, peak in (("CLI", max(out[1], back[1])), ("agent", peak_mb(agent.worker())),
                           ("server", peak_mb(lab.server.process.pid))):
            report(f"the {name}'s peak memory meanwhile", peak, "MB", at_most=50)


if __name__ == "__main__":
    main()
