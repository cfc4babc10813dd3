"""The faults of a storm, and a lab that is built to suffer them."""
import collections
import concurrent.futures
import contextlib
import glob
import http.client
import itertools
import os
import random
import signal
import subprocess
import threading
import time

from lab import PATIENCE, ROOT, run, until, write
from proxy import Proxy, Relay


class Disk:
    """A tmpfs of its own, so that ENOSPC is real and nothing else on the machine feels it."""
    ROOMY = "size=4g,nr_inodes=2m"

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.dir = folder
        self.mounted = run(["mount", "-t", "tmpfs", "-o", f"{self.ROOMY},mode=755", "berth-test",
                            folder], status=None).returncode == 0

    def resize(self, options):
        return run(["mount", "-o", f"remount,{options}", self.dir], status=None).returncode == 0

    def shrink(self, inodes):
        usage = os.statvfs(self.dir)
        return self.resize(f"nr_inodes={usage.f_files - usage.f_ffree + 50}" if inodes else
                           f"size={(usage.f_blocks - usage.f_bfree + 250) * usage.f_frsize}")

    @contextlib.contextmanager
    def full(self, inodes=False):
        """Out of blocks, or out of files, as under a quota."""
        assert self.mounted
        ballast = self.dir / ".ballast"
        ballast.mkdir()
        until(lambda: self.shrink(inodes), "the disk to shrink")
        with contextlib.suppress(OSError):
            for number in itertools.count():
                (ballast / str(number)).write_bytes(bytes(0 if inodes else 65536))
        try:
            yield
        finally:
            assert self.resize(self.ROOMY)
            run(["rm", "-r", ballast])

    def close(self):
        if self.mounted:
            run(["umount", "--lazy", self.dir])


def libfaketime():
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    return library


class Clock:
    """The time of day of one daemon, through libfaketime. Its children keep the true one."""

    def __init__(self, daemon):
        self.file = daemon.log.with_suffix(".clock")
        self.set(0)
        daemon.env = dict(
            daemon.env, LD_PRELOAD=libfaketime(), FAKETIME_TIMESTAMP_FILE=str(self.file),
            FAKETIME_CACHE_DURATION="1", FAKETIME_DONT_FAKE_MONOTONIC="1", NO_FAKE_STAT="1",
            FAKETIME_FORCE_MONOTONIC_FIX="0",
            ASAN_OPTIONS=daemon.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
                                                      ":allocator_release_to_os_interval_ms=-1")

    def set(self, seconds):
        write(self.file.with_suffix(".new"), f"{seconds:+}\n").rename(self.file)


class Link(Proxy):
    """A proxy that keeps its connections open, and does one mischief to the next message."""

    def __init__(self, lab, server, mischiefs):
        super().__init__(lab, UnreliableRelay)
        # As the server's own certificate is, for clocks that are slow.
        self.signing_env = dict(lab.env, LD_PRELOAD=libfaketime(), FAKETIME="-2d")
        self.upstream, self.mischiefs, self.old_orders = server, mischiefs, {}

    def take(self, path):
        with self.lock:
            for mischief in list(self.mischiefs):
                if mischief.pop("waiting", False) if mischief["path"] in path else False:
                    self.mischiefs.remove(mischief)
                    mischief["done"].set()
                    return mischief["what"], mischief["seconds"]
        return None, 0


class UnreliableRelay(Relay):
    protocol_version, wbufsize, disable_nagle_algorithm, upstream = "HTTP/1.1", -1, True, None

    def ask(self, connection, request):
        connection.request(*request)
        reply = connection.getresponse()
        return reply.status, reply.getheader("Content-Type", "text/plain"), reply.read()

    def ask_again(self, request):
        with contextlib.suppress(OSError, http.client.HTTPException), \
                contextlib.closing(self.server.upstream.connect()) as connection:
            self.ask(connection, request)

    def relay(self):
        body = self.read_body()
        request = self.command, self.path, body, dict(self.headers)
        what, seconds = self.server.take(f"{self.command} {self.path}")
        self.close_connection = True
        if what == "drop request":
            return
        if what == "repeat request":
            later = threading.Timer(random.choice([0, seconds]), self.ask_again, [request])
            later.daemon = True
            later.start()
        time.sleep(seconds * (what == "delay request"))
        self.upstream = self.upstream or self.server.upstream.connect()
        status, kind, answer = self.ask(self.upstream, request)
        time.sleep(seconds * (what == "delay reply"))
        if what == "drop reply":
            return
        if "/poll" in self.path and status == 200:
            old = self.server.old_orders.setdefault(self.headers["Authorization"],
                                                    collections.deque(maxlen=8))
            old.append(answer)
            answer = old[0] if what == "repeat reply" else answer
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)
        self.close_connection = False

    def finish(self):
        if self.upstream:
            self.upstream.close()
        super().finish()

    do_GET = do_POST = do_PUT = relay


MESSAGES = ["POST /v1/jobs", "/poll", "/reports", "/log", "/spec", "/snapshot", "/survey", "/fetch"]
COMMANDS = ["sbatch", "sbatch", "squeue", "squeue", "sinfo", "scancel"]
HANGS = ['sleep $seconds; exec $real "$@"', '$real "$@"; sleep $seconds',
         'sleep $seconds; echo "error: Socket timed out on send/recv operation" >&2; exit 1']
GARBLES = ['$real "$@" >/dev/null',
           '$real "$@" >/dev/null; echo "error: Socket timed out" >&2; exit 1',
           '$real "$@" | head -c $((RANDOM % 200))',
           '$real "$@" >/dev/null; head -c 3000 /dev/urandom',
           'echo "Maintenance | on Monday"; $real "$@"; echo; echo 2026',
           '$real "$@"; $real "$@"',
           'echo 999999']


class Faults:
    """Each fault runs in a thread, so they overlap; two never hold the same victim."""

    def __init__(self, lab, clusters, longest):
        self.lab, self.clusters, self.longest = lab, clusters, longest
        self.struck, self.deaths, self.slurm_crashes = collections.Counter(), [], []
        self.locks, self.tally = collections.defaultdict(threading.Lock), threading.Lock()
        self.pool, self.tasks = concurrent.futures.ThreadPoolExecutor(64), []
        self.disks, self.links, self.clocks, self.mischiefs = {}, [], {}, []
        self.calm, self.closed = threading.Event(), threading.Event()
        self.journal = lab.dir / "faults.log"

    def open_lab(self):
        lab = self.lab
        lab.new_pair()
        self.links = [Link(lab, server, self.mischiefs) for server in lab.servers]
        self.disks["server"] = Disk(lab.server.dir)
        for server in lab.servers:
            server.argv += ["--url", ",".join(link.url for link in self.links)]
            self.clocks[server], server.detached = Clock(server), True
        lab.open_pair()
        # The machine's own login scripts can cost more than all else that a job does.
        shell = write(lab.dir / "bash", '#!/bin/sh\nexec /bin/bash --noprofile "$@"\n', True)
        for name, cluster in self.clusters.items():
            self.disks[name] = Disk(lab.dir / f"agent-ada-{name}")
            agent = lab.joined_agent(cluster, poll="2s", env={"SHELL": str(shell)})
            self.clocks[agent], agent.detached = Clock(agent), True
            agent.start()
        self.keepers = [self.pool.submit(self.keep_running), self.pool.submit(self.tend_nodes)]

    def keep_running(self):
        """The service manager. A server gives up by itself if it cannot start."""
        while not self.closed.wait(0.3):
            for daemon in self.lab.servers + self.lab.agents:
                if self.locks[daemon].acquire(blocking=False):
                    self.revive(daemon)
                    self.locks[daemon].release()

    def revive(self, daemon):
        if not daemon.alive():
            status = daemon.process.returncode
            if status != -signal.SIGKILL and (status != 1 or daemon in self.lab.agents):
                self.deaths.append(f"{daemon.log.stem} ended with status {status}")
            daemon.spawn()

    def plan(self, dice, count):
        """Every kind once, and then by weight. One fault in a hundred is of the longest."""
        kinds = {name: weight for name, weight in KINDS.items()
                 if self.disks["server"].mounted or not name.startswith("fill")}
        names = (list(kinds) + dice.choices(list(kinds), kinds.values(), k=count))[:count]
        dice.shuffle(names)
        return [(name, random.Random(dice.random()),
                 self.longest if number % 100 == 50 else dice.uniform(0.2, min(3, self.longest)))
                for number, name in enumerate(names)]

    def start(self, name, dice, seconds):
        def strike():
            verb, noun = name.split()
            began, victim = time.time(), getattr(self, verb)(noun, dice, seconds)
            with self.tally, open(self.journal, "a") as journal:
                self.struck[name] += bool(victim)
                print(*(time.strftime("%T", time.gmtime(at)) for at in (began, time.time())), name,
                      victim or "(missed)", file=journal)
        self.tasks.append(self.pool.submit(strike))

    def rest(self, seconds):
        self.closed.wait(seconds)

    # The faults. Each returns what it struck, or None if the storm was over before it could.

    def daemon(self, noun, dice):
        return dice.choice(self.lab.servers if noun == "server" else self.lab.agents)

    def kill(self, noun, dice, seconds):
        if noun in ("postgres", "slurmctld"):
            return getattr(self, f"kill_{noun}")(dice, seconds)
        daemon = self.daemon(noun, dice)
        with self.running(daemon):
            daemon.kill()
            self.rest(seconds)
        return daemon.log.stem

    @contextlib.contextmanager
    def running(self, daemon):
        with self.locks[daemon]:
            self.revive(daemon)
            yield

    def freeze(self, noun, dice, seconds):
        daemon = self.daemon(noun, dice)
        with self.running(daemon):
            daemon.process.send_signal(signal.SIGSTOP)
            self.rest(seconds)
            daemon.process.send_signal(signal.SIGCONT)
        return daemon.log.stem

    def kill_postgres(self, dice, seconds):
        """The postmaster, or its writer of the WAL, after which it recovers by itself."""
        role = dice.choice(["postmaster", "walwriter"])
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        with self.locks["server's disk"]:
            writer = until(lambda: self.lab.server.sql(query, None).stdout, patience=5 * PATIENCE)
            os.kill(int(writer) if role == "walwriter" else self.lab.server.postgres_pid(),
                    signal.SIGKILL)
            self.rest(1)
        return role

    def kill_slurmctld(self, dice, seconds):
        cluster = dice.choice(list(self.clusters.values()))
        with self.locks[cluster]:
            down = time.time()
            os.kill(int((cluster.dir / f"run/{cluster.name}.slurmctld.pid").read_text()),
                    signal.SIGKILL)
            self.rest(seconds)
            run([ROOT / "tests/slurm-lab", "up", cluster.dir, cluster.name])
            self.slurm_crashes.append((cluster.name, down, time.time()))
        return cluster.name

    def tend_nodes(self):
        """After a crash Slurm gives out job ids again, and drains a node that knows one already."""
        while not self.closed.wait(2):
            for name in {name for name, _, up in self.slurm_crashes if time.time() < up + 90}:
                ask = self.clusters[name].run
                if nodes := ask("sinfo", "-h", "-t", "drain", "-o", "%N", status=None):
                    ask("scontrol", "update", f"NodeName={nodes}", "State=RESUME", status=None)

    def fill(self, noun, dice, seconds):
        name = "server" if noun == "server" else dice.choice(list(self.clusters))
        inodes = dice.random() < 0.4
        with self.locks[f"{name}'s disk"], self.disks[name].full(inodes):
            self.rest(seconds)
        return f"{name}, {'inodes' if inodes else 'blocks'}"

    def skew(self, noun, dice, seconds):
        """It stays so until the next skew, even after the storm."""
        daemon, offset = self.daemon(noun, dice), dice.choice([-1, 1]) * dice.choice([5, 90, 7200])
        with self.locks[daemon.log]:
            self.clocks[daemon].set(offset)
        return f"{daemon.log.stem}, {offset:+} s"

    def meddle(self, what, dice, seconds):
        """Takes any message if none of the chosen kind comes."""
        paths = ["/poll"] if what == "repeat reply" else [dice.choice(MESSAGES), "/v1"]
        mischief = {"what": what, "seconds": seconds, "path": paths[0], "waiting": True,
                    "done": threading.Event()}
        self.mischiefs.append(mischief)
        while not mischief["done"].wait(3):
            if self.calm.is_set() and mischief.pop("waiting", False):
                return None
            mischief["path"] = paths[-1]
        return mischief["path"]

    def drop(self, noun, *rest):
        return self.meddle(f"drop {noun}", *rest)

    def delay(self, noun, *rest):
        return self.meddle(f"delay {noun}", *rest)

    def repeat(self, noun, *rest):
        return self.meddle(f"repeat {noun}", *rest)

    def shim(self, script, dice, seconds):
        """For one call. It takes squeue, which is called all the time, if the other is not."""
        agent = dice.choice(self.lab.agents)
        for command in dice.choice(COMMANDS), "squeue":
            with self.locks[agent, command]:
                agent.shim(command, f'rm $0 || exec $real "$@"; seconds={seconds}; {script}')
                deadline = time.monotonic() + (PATIENCE * 2 if command == "squeue" else 4)
                while (agent.shims / command).exists() and time.monotonic() < deadline:
                    self.rest(0.2)
                try:
                    agent.unshim(command)
                except FileNotFoundError:
                    return f"{command} on {agent.cluster}: {script}"

    def hang(self, noun, dice, seconds):
        return self.shim(dice.choice(HANGS), dice, seconds)

    def garble(self, noun, dice, seconds):
        return self.shim(dice.choice(GARBLES), dice, seconds)

    def finish(self):
        self.calm.set()
        for task in self.tasks + [keeper for keeper in self.keepers if keeper.done()]:
            task.result()
        for server in self.lab.servers:
            until(server.is_healthy, "the servers", 5 * PATIENCE)

    def keep(self, folder):
        """What it takes to explain a finding."""
        os.makedirs(folder, exist_ok=True)
        slurm = next(iter(self.clusters.values())).dir
        run(["cp", *self.lab.dir.glob("*.log"), self.lab.dir / "evidence",
             self.lab.server.dir / "postgres.log", *slurm.glob("log/*.log"), folder])
        run(["tar", "czf", f"{folder}/agents.tgz", "--exclude=*.sh", "-C", self.lab.dir,
             *(agent.dir.name for agent in self.lab.agents)], status=None)
        subprocess.run(["pg_dump", "-h", self.lab.dir / "socket", "-U", "berth", "-f",
                        f"{folder}/dump.sql", "--exclude-table-data=chunks", "postgres"])

    def close(self):
        self.calm.set()
        self.closed.set()
        self.pool.shutdown()
        with contextlib.ExitStack() as stack:
            for disk in self.disks.values():
                stack.callback(disk.close)
            for link in self.links:
                stack.callback(link.close)
            self.lab.close()
        self.lab.servers, self.lab.agents = [], []


# How often each is drawn. The first word is the method that does it.
KINDS = {
    "kill server": 9, "kill agent": 9, "kill postgres": 4, "kill slurmctld": 2,
    "freeze server": 3, "freeze agent": 2,
    "drop request": 7, "drop reply": 9, "delay request": 4, "delay reply": 5,
    "repeat request": 7, "repeat reply": 5,
    "hang command": 6, "garble command": 14,
    "fill agent": 4, "fill server": 3, "skew agent": 4, "skew server": 3,
}
