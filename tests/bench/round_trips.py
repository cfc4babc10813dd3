"""A submission on a slow link: its round trips and its time, beside curl and rsync over ssh.

The submission runs on a terminal, where it also prints the job's status. Each count is given
without TCP's handshake and with it. The targets are for the first, since with the handshakes of TCP
and TLS even a single request of curl's takes three. rsync sends both ways at once, so only its time
can be compared.
"""
import itertools
import os
import statistics

from harness import Action, open_lab, report, timed
from lab import Lab, run, write
from slow_link import SlowLink
from sshd import Sshd
from terminal import on_terminal

DELAY = 0.1  # seconds, for a round trip
ROUNDS = 5


def measure(link: SlowLink, action: Action) -> tuple[int, int, float]:
    """The round trips without TCP's handshakes, those with them, and the milliseconds."""
    elapsed = []
    trips, connections = link.count(lambda: elapsed.append(timed(action)))
    return trips, trips + connections, elapsed[0]


def measure_all(lab: Lab, https: SlowLink, ssh: SlowLink) -> None:
    ada, versions = lab.ada, itertools.count()
    sides = [
        (https, lambda: on_terminal(ada, "submit", "--", "true")),
        (https, lambda: run(["curl", "--fail", "--cacert", lab.server.authority,
                             f"{https.url}/healthz"], env=lab.env)),
        (ssh, lambda: run(["rsync", "-a", "-e", f"{lab.dir}/ssh/bin/ssh -p {ssh.server_address[1]}",
                           "./", f"login:{lab.dir}/rsync"], cwd=ada.project, env=ada.env)),
    ]

    def one_round(change: Action) -> list[tuple[int, int, float]]:
        change()
        return [measure(*side) for side in sides]

    def compare(what: str, target: int, change: Action) -> None:
        rounds = [one_round(change) for _ in range(ROUNDS)]
        berth, curl, rsync = (list(zip(*side)) for side in zip(*rounds))
        report(f"{what}: round trips, worst", max(berth[0]), "", at_most=target)
        report("  with TCP's handshake | one request of curl", max(berth[1]), "", min(curl[1]))
        for name, peer in ("curl", curl), ("rsync", rsync):
            report(f"  time, at {DELAY * 1000:.0f} ms a round trip | {name}",
                   statistics.median(berth[2]), "ms", statistics.median(peer[2]))

    def fill(count: int, size: int, folder: str = "data") -> None:
        for number in range(count):
            write(ada.project / f"{folder}/{number}", os.urandom(size))

    https.carry_for(ada)
    one_round(lambda: fill(200, 4000, "src"))
    compare("folder unchanged", 2, lambda: None)
    compare("one file changed", 3, lambda: write(ada.project / "src/7", str(next(versions))))
    compare("40 MB new, in one file", 8, lambda: fill(1, 40_000_000))
    compare("40 MB new, in 2,000 files", 8, lambda: fill(2000, 20_000))


def main() -> None:
    with open_lab() as lab:
        lab.joined_agent("desk")
        sshd = Sshd(lab).start()
        try:
            with SlowLink(lab.server.port, DELAY) as https, SlowLink(sshd.port, DELAY) as ssh:
                measure_all(lab, https, ssh)
        finally:
            sshd.stop()


if __name__ == "__main__":
    main()
