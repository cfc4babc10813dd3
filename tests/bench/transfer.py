"""The memory that each program needs to send 1 GiB to a job and bring it back."""
import filecmp
import os
import re
import subprocess
import time
from pathlib import Path

from lab import BIN, Lab, scratch_folder


def peak_of(pid):
    """The most that a process has had resident, in MB."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def measure(argv, **options):
    """Returns the seconds and the peak memory of a command."""
    started, peak = time.monotonic(), 0
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, **options)
    while process.poll() is None:
        try:
            peak = peak_of(process.pid)
        except (OSError, TypeError):
            pass  # it has just ended
        time.sleep(0.01)
    assert process.returncode == 0, argv
    return time.monotonic() - started, peak


def main():
    with scratch_folder() as folder:
        lab = Lab(folder)
        try:
            ada, agent = lab.open().ada, lab.agent("desk")
            with open(ada.project / "data", "wb") as data:
                for _ in range(1024):
                    data.write(os.urandom(1 << 20))
            here = {"cwd": ada.project, "env": ada.env}
            rows = {
                "tar -cz, for scale": measure(["tar", "-czf", folder / "data.tgz", "data"], **here),
                "berth run": measure([BIN / "berth", "run", "--fetch", "copy", "--",
                                      "mv", "data", "copy"], **here),
                "berth get": measure([BIN / "berth", "get", "1"], **here),
                "berth-agent": (None, peak_of(agent.worker())),
                "berth-server": (None, peak_of(lab.server.process.pid)),
            }
            assert filecmp.cmp(ada.project / "data", ada.project / "copy", shallow=False)
        finally:
            lab.close()

    print("1 GiB of random bytes, to a job and back (target: under 50 MB in each program):")
    peer = rows["tar -cz, for scale"][0]
    for name, (seconds, peak) in rows.items():
        speed = f"{seconds:5.1f} s  {seconds / peer:.1f}x" if seconds else ""
        print(f"  {name:20} {peak:5.1f} MB  {speed}")


if __name__ == "__main__":
    main()
