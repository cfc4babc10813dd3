"""A lab made of the real programs: a server, members, agents and Slurm clusters."""
import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("BERTH_BIN", ROOT / "build/release/bin")).resolve()
SANITIZED_BIN = BIN if "BERTH_BIN" in os.environ else ROOT / "build/sanitize/bin"
PSQL = max(Path("/usr/lib/postgresql").glob("*/bin/psql"), default="psql")  # not Perl's wrapper
DATA = ROOT / "tests/data"
ROUTES = re.findall(r'{ "(\w+)", +"(\S+)", +ROLE_(\w+),',  # method, path and role
                    (ROOT / "server/api/routes.c").read_text())
PROTOCOL = int(re.search(r"PROTOCOL_VERSION (\d+)",
                         (ROOT / "include/berth/wire/protocol.h").read_text())[1])
PATIENCE = int(os.environ.get("BERTH_TEST_PATIENCE", 60))  # seconds; only a failure waits so long
SHORT_LIMIT = 5  # seconds; a job whose time runs out before it has passed its gate is declined
WIDE = {"COLUMNS": "10000"}  # so that no phrase that a test looks for is broken or cut

# Each pytest-xdist worker has its own ports, below the range that the kernel hands out.
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
FIRST_PORT = int(os.environ.get("BERTH_TEST_PORT", 22000)) + 1000 * WORKER
_ports = iter(range(FIRST_PORT + 200, FIRST_PORT + 1000))


def free_port():
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue
    raise RuntimeError("no free port")


def until(condition, what="the condition", patience=PATIENCE):
    """Returns the first true value of condition()."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < patience, f"gave up waiting for {what}"
        time.sleep(min(0.02 + waited / 4, 0.5))  # asking costs what the other tests need
    return value


def write(path, text, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    if executable:
        path.chmod(0o755)
    return path


def run(argv, status=0, timeout=2 * PATIENCE, **options):
    """Runs a command, and checks its exit status unless that is None."""
    done = subprocess.run([str(word) for word in argv], capture_output=True, encoding="utf-8",
                          errors="replace", stdin=subprocess.DEVNULL, timeout=timeout, **options)
    assert status in (None, done.returncode), \
        f"{argv}: exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def child_of(pid):
    return next(map(int, run(["pgrep", "-P", pid], status=None).stdout.split()), None)


class Daemon:
    """A program in the foreground, with its output in a file."""
    detached = False  # in a session of its own, as under a service manager

    def __init__(self, argv, log, env):
        self.argv, self.log, self.env, self.process = argv, log, env, None

    def spawn(self):
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen([str(word) for word in self.argv], env=self.env,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                            start_new_session=self.detached)

    def alive(self):
        return self.process is not None and self.process.poll() is None

    def end(self, how):
        if self.alive():
            self.process.send_signal(how)
            self.process.wait(PATIENCE)

    def kill(self):
        self.end(signal.SIGKILL)

    def stop(self):
        self.end(signal.SIGTERM)


class Server(Daemon):
    def __init__(self, lab, folder, *options):
        self.dir, self.port = folder, free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = folder / "authority.crt"
        argv = [lab.bin / "berth-server", "--dir", folder, "--listen", f"127.0.0.1:{self.port}"]
        super().__init__([*argv, *options], folder.with_suffix(".log"), lab.env)

    def start(self):
        self.spawn()
        until(self._answers, "the server")
        return self

    def _answers(self):
        assert self.alive(), self.log.read_text()
        return self.is_healthy()

    def is_healthy(self):
        try:
            return self.request("GET", "/healthz")[0] == 200
        except OSError:
            return False

    @property
    def store(self):
        """Its --store, or the folder that it uses without one."""
        given = "--store" in self.argv and self.argv[self.argv.index("--store") + 1]
        return given or self.dir / "store"

    def share_keys_of(self, other):
        """And its store, unless this one was given another."""
        if "--store" not in self.argv:
            self.argv += ["--store", other.store]
        self.dir.mkdir(exist_ok=True)
        for key in other.dir.glob("*.key"):
            if key.name != "server.key":
                shutil.copy(key, self.dir)
        return self

    def connect(self):
        trust = ssl.create_default_context(cafile=self.authority)
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=trust, timeout=PATIENCE)

    def request(self, method, path, body=None, token=None, headers=()):
        """Returns the status, and the answer: parsed if it is JSON."""
        headers = dict(headers, **({"Authorization": f"Bearer {token}"} if token else {}))
        connection = self.connect()
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                               headers)
            reply = connection.getresponse()
            answer = reply.read()
        finally:
            connection.close()
        is_json = reply.getheader("Content-Type") == "application/json"
        return reply.status, json.loads(answer) if is_json else answer

    def sql(self, statement, status=0, database="postgres"):
        return run([PSQL, "-h", "/proc/self/cwd", "-U", "berth", "-XAtc", statement, database],
                   status, cwd=self.dir / "postgres", env={"PATH": os.environ["PATH"]})

    def postgres_pid(self):
        return int((self.dir / "postgres/postmaster.pid").read_text().split()[0])

    def close(self):
        """A server that was killed leaves its PostgreSQL behind, for the next one to find."""
        self.stop()
        if (self.dir / "postgres/postmaster.pid").exists():
            os.kill(self.postgres_pid(), signal.SIGINT)
            until(lambda: not (self.dir / "postgres/postmaster.pid").exists(), "PostgreSQL to end")


class Member:
    """Someone with a home folder, and a project folder that they work in."""

    def __init__(self, lab, name):
        self.name, self.home, self.program = name, lab.dir / name, lab.bin / "berth"
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        self.env = dict(lab.env, HOME=str(self.home))

    @property
    def login_file(self):
        return self.home / ".config/berth/login.json"

    @property
    def token(self):
        return json.loads(self.login_file.read_text())["token"]

    def berth(self, *words, status=0, env=(), cwd=None):
        return run([self.program, *words], status, env={**self.env, **WIDE, **dict(env)},
                   cwd=cwd or self.project)

    def spawn(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        argv = ["env", "--default-signal=INT", self.program]  # which a shell's `&` has ignored
        return subprocess.Popen([*argv, *map(str, words)], env={**self.env, **WIDE},
                                cwd=self.project, **options)

    def json(self, command, *words):
        return json.loads(self.berth(*command.split(), "--json", *words).stdout)

    def refused(self, *words, status=1, **options):
        """Returns the error, having checked that nothing went to standard output."""
        done = self.berth(*words, status=status, **options)
        assert done.stdout == ""
        return done.stderr

    def submit(self, *words):
        return int(self.berth("submit", *words).stdout)

    def shell(self, command, *options):
        return self.submit(*options, "--", "sh", "-c", command)

    def show(self, job):
        return self.json("show", job)

    def log(self, job):
        return self.berth("logs", job).stdout

    def reaches(self, job, state):
        def check():
            seen = self.show(job)
            assert seen["state"] == state or not seen["ended_at"], seen
            return seen if seen["state"] == state else None
        return until(check, f"job {job} to be {state}")

    def speaks(self, job):
        """Waits until it has printed and is shown as running. Either can come first."""
        until(lambda: self.log(job), f"job {job} to print")
        return self.reaches(job, "running")

    def finish(self, job, patience=PATIENCE):
        self.berth("wait", "--timeout", patience, job, status=None)
        seen = self.show(job)
        assert seen["ended_at"], seen
        return seen

    def cluster(self, name):
        return next(each for each in self.json("clusters") if each["name"] == name)

    def balance(self, cluster):
        return next(each for each in self.json("credits") if each["cluster"] == cluster)


class Agent(Daemon):
    def __init__(self, lab, owner, cluster, env):
        self.lab, self.owner, self.cluster = lab, owner, cluster
        self.dir = lab.dir / f"agent-{owner.name}-{cluster}"
        self.profile, self.work = self.dir / "agent.yaml", self.dir / "work"
        self.known_profile = None
        self.shims = self.dir.with_suffix(".shims")
        self.shims.mkdir()
        env = dict(owner.env, **env)
        self.real_path = env["PATH"]
        env["PATH"] = f"{self.shims}:{self.real_path}"
        super().__init__([lab.bin / "berth-agent", "run", "--dir", self.dir],
                         self.dir.with_suffix(".log"), env)

    def command(self, name, *words, status=0):
        return run([self.argv[0], name, "--dir", self.dir, *words], status, env=self.env)

    def start(self):
        """It is online before its first survey, and until that the server has its old profile."""
        is_edited = self.known_profile not in (None, self.profile.read_bytes())
        before = is_edited and self.surveyed_at()
        self.spawn()
        until(self.is_online, f"the agent on {self.cluster}")
        if is_edited:
            until(lambda: self.surveyed_at() != before, "a survey with the new profile")
        self.known_profile = self.profile.read_bytes()
        return self

    def surveyed_at(self):
        return self.lab.server.sql(
            "SELECT surveyed_at FROM agents a JOIN users u ON u.id = owner_id WHERE (cluster, name)"
            f" = ('{self.cluster}', '{self.owner.name}') ORDER BY a.id").stdout

    def worker(self):
        """The pid of the process that does the work, or None. The one that was started keeps it."""
        return child_of(self.process.pid)

    def pids(self):
        """For a shim to kill. Its own parent will not do: an orphan's is a stranger."""
        return f"{self.process.pid} {until(self.worker)}"

    def is_online(self):
        return any(each["state"] == "online" for each in self.owner.json("agent ls")
                   if (each["cluster"], each["owner"]) == (self.cluster, self.owner.name))

    def go_offline(self, how=signal.SIGTERM):
        """If it ends between two polls, the server would miss it only when its lease runs out."""
        def is_missed():
            if not self.is_online():
                return True
            self.lab.server.sql(
                "UPDATE agents a SET hung_up = true FROM users u WHERE u.id = a.owner_id"
                f" AND (a.cluster, u.name) = ('{self.cluster}', '{self.owner.name}')")

        self.end(how)
        until(is_missed, "the server to miss its agent")

    def shim(self, command, script):
        """Puts a script before a scheduler's command. It can call the real one as $real."""
        real = shutil.which(command, path=self.real_path)
        write(self.shims / ".new", f"#!/bin/bash\nreal={real}\n{script}\n", executable=True)
        (self.shims / ".new").rename(self.shims / command)

    def unshim(self, command):
        (self.shims / command).unlink()

    def offers(self):
        return yaml.safe_load(self.command("offers").stdout)["offers"]

    def add_to_profile(self, text):
        self.profile.write_text(f"{self.profile.read_text()}{text}\n")

    def edit_profile(self, old, new):
        text = self.profile.read_text()
        assert old in text, text
        self.profile.write_text(text.replace(old, new, 1))


class Slurm:
    """One real cluster of tests/slurm-lab."""

    def __init__(self, folder, name):
        self.dir, self.name = folder, name
        self.env = {"SLURM_CONF": str(folder / name / "slurm.conf")}

    def run(self, *argv, status=0):
        env = dict(self.env, PATH=os.environ["PATH"])
        return run(argv, status, env=env, cwd="/").stdout.strip()

    def add_cluster(self, name, port, settings):
        """One more in this lab, which ends with it."""
        env = dict(os.environ, SLURM_LAB_PORT=str(port), SLURM_LAB_CONF=settings)
        run([ROOT / "tests/slurm-lab", "up", self.dir, name], env=env)
        return Slurm(self.dir, name)

    def queue(self, *options):
        return self.run("squeue", "-h", "-o", "%i", *options).split()

    def fill(self):
        """Takes every GPU with plain sbatch."""
        nodes = self.run("sinfo", "-hN", "-o", "%N %R %G").splitlines()
        gpus = {node: (partition, gres[-1]) for node, partition, gres in map(str.split, nodes)
                if gres.startswith("gpu")}
        jobs = [self.run("sbatch", "--parsable", "-p", partition, "-w", node, f"--gres=gpu:{count}",
                         "-o", "/dev/null", "--wrap", "sleep 3000")
                for node, (partition, count) in gpus.items()]
        until(lambda: set(jobs) <= set(self.queue("-t", "R")), "the GPUs to be taken")
        return jobs

    def requeue(self, job):
        """Returns a function that spares the job the rest of Slurm's ten seconds' wait."""
        self.run("scontrol", "requeue", job)
        revoked = int(time.time())

        def hasten():
            until(lambda: job not in self.queue("-t", "CG"))  # only then does the wait begin
            until(lambda: time.time() > revoked + 1.1)  # slurmd refuses a launch in that second
            self.run("scontrol", "update", f"JobId={job}", "StartTime=now",
                     status=None)  # which fails if it has started by itself
        return hasten

    def clear(self):
        def is_clear():
            jobs = self.queue()
            if jobs:
                self.run("scancel", "-Q", *jobs, status=None)
            return not jobs
        until(is_clear, f"the queue of {self.name} to empty")


@contextlib.contextmanager
def scratch_folder():
    """Short, since Slurm keeps sockets in it."""
    folder = Path(tempfile.mkdtemp(prefix="berth-", dir="/tmp"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def slurm_lab(port, *words, eager=True, settings="", files=(), users=""):
    """An EAGER Slurm starts a job at once, and not up to some seconds later as by default."""
    script = ROOT / "tests/slurm-lab"
    env = dict(os.environ, SLURM_LAB_PORT=str(port), SLURM_LAB_USERS=users,
               SLURM_LAB_CONF="SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,"
                              "sched_interval=1,bf_interval=1\n" * eager + settings)
    with scratch_folder() as folder:
        for name, text in dict(files).items():
            write(folder / name, text)
        try:
            run([script, "up", folder, *words], env=env)
            yield {name: Slurm(folder, name) for name in words if not name.startswith("-")}
        finally:
            run([script, "down", folder], status=None)


class Lab:
    def __init__(self, folder, template=None, programs=BIN):
        self.dir, self.template, self.bin = folder, template, programs
        self.servers, self.agents = [], []
        findings = f"log_path={folder}/sanitizer:exitcode=97"
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC",
                    "ASAN_OPTIONS": findings, "UBSAN_OPTIONS": findings,
                    "TSAN_OPTIONS": findings}

    def new_server(self, *options, name="server"):
        server = Server(self, self.dir / name, *options)
        self.servers.append(server)
        return server

    def open(self, *options):
        """Starts the server, and logs in its admin and the member ada."""
        self.server = self.new_server(*options)
        return self._open()

    def new_pair(self):
        """Two servers, of which the second shares the private PostgreSQL of the first."""
        self.server = self.new_server()
        (self.dir / "socket").symlink_to(self.server.dir / "postgres")
        self.shared_database = f"host={self.dir}/socket user=berth dbname=postgres"
        return self.server, self.new_server("--database", self.shared_database, name="second")

    def open_pair(self):
        self._open().servers[1].share_keys_of(self.server).start()

    def _open(self):
        if self.template:  # saves the second that initdb takes
            self.server.dir.mkdir(exist_ok=True)
            run(["cp", "-a", self.template, self.server.dir])
        self.admin = self.log_in(self.server.start())
        self.ada = self.member("ada")
        return self

    def log_in(self, server, name="admin"):
        admin = Member(self, name)
        admin.berth("login", (server.dir / "admin.invite").read_text())
        return admin

    def member(self, name, *options):
        member = Member(self, name)
        member.berth("login", self.admin.berth("user", "add", name, *options).stdout)
        return member

    def unjoined_agent(self, cluster, owner=None, shared=False, env=()):
        """Returns the agent and its invite. CLUSTER is a Slurm cluster, or a name for `local`."""
        owner, name = owner or self.ada, getattr(cluster, "name", cluster)
        agent = Agent(self, owner, name, dict(getattr(cluster, "env", {}), **dict(env)))
        self.agents.append(agent)
        return agent, owner.berth("agent", "add", name, *["--shared"] * shared).stdout

    def joined_agent(self, cluster, *options, poll="1s", imports=False, **more):
        """Slurm is shared between tests, so their direct jobs are left out unless IMPORTS."""
        agent, invite = self.unjoined_agent(cluster, **more)
        local = ["--scheduler", "local"] * isinstance(cluster, str)
        agent.command("join", invite, "--poll", poll, *local, *options,
                      *["--no-import"] * (not imports))
        agent.known_profile = agent.profile.read_bytes()
        return agent

    def agent(self, cluster="desk", *options, **more):
        return self.joined_agent(cluster, *options, **more).start()

    def close(self):
        for agent in self.agents:
            agent.stop()
            agent.command("stop", status=None)
        for server in self.servers:
            server.close()
        findings = [path.read_text() for path in self.dir.glob("sanitizer.*")]
        assert not findings, findings[0]
