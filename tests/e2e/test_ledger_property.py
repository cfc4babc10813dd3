"""Random days in a lab, after each step of which the ledger must add up.

The test plays the agents, and keeps its own account of what was granted and used. A credit is one
GPU for one second. BERTH_TEST_SEEDS=1-200 tries more seeds; the server's own threads take their
turns by the clock, so a seed fixes the test's choices and not every interleaving.
"""
import collections
import copy
import http.client
import json
import os
import random
import subprocess
import threading
import time

import pytest

from lab import until
from ledger import AUDIT
from puppet import Puppet, direct_run

STEPS = 250
FIRST_SEED, _, LAST_SEED = os.environ.get("BERTH_TEST_SEEDS", "1").partition("-")
ACCOUNTS = {"north": ["big", "small"], "south": [None], "free": [None]}
METERED = [("north", "big"), ("north", None), ("south", None)]


class World:
    def __init__(self, lab, psql, seed):
        self.psql, self.connection = psql, lab.server.connect()
        self.lab, self.random, self.members = lab, random.Random(seed), [lab.ada, lab.admin]
        self.agents = {name: Puppet(lab, name, lab.admin, shared=True) for name in ACCOUNTS}
        self.granted, self.used_ms = collections.Counter(), collections.Counter()
        self.attempts, self.sent = {}, []  # the latest report of each attempt; all reports
        self.subjects, self.direct = [], []
        self.starts, self.allowed = collections.Counter(), {}  # by job
        self.seen, self.crash_after = collections.Counter(), None
        for name, agent in self.agents.items():
            agent.server = self
            agent.orders()
            agent.survey(8, *ACCOUNTS[name])
        for key in METERED:
            self.grant(key)
            lab.admin.berth("credits", "rate", key[0], "--gpu-hour", 3600)
        lab.server.sql("UPDATE allocations SET starts = starts - interval '1 day'")

    def exchange(self, method, path, body, token, headers=()):
        self.connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                                dict(headers, Authorization=f"Bearer {token}"))
        reply = self.connection.getresponse()
        return reply.status, json.loads(reply.read() or "null")

    def audit(self):
        print(AUDIT, "; SELECT 'end';", file=self.psql.stdin, flush=True)
        assert self.psql.stdout.readline() == "end\n"

    def request(self, *call):
        """If a crash is due, it comes about as the server handles this; the call is repeated."""
        server = self.lab.server
        if self.crash_after is not None:
            killer = threading.Timer(self.crash_after, server.kill)
            self.crash_after = None
            killer.start()
            try:
                self.exchange(*call)
            except (OSError, http.client.HTTPException):
                pass
            killer.join()
            self.connection.close()
            self.connection = server.start().connect()
            self.seen["crash"] += 1
        return self.exchange(*call)

    def post(self, member, path, body):
        key = {"Idempotency-Key": str(self.random.random())}
        status, answer = self.request("POST", path, body, member.token, key)
        assert status < 500, answer
        return answer if status < 300 else None

    def use(self, cluster, account, gpu_ms):
        self.used_ms[cluster, account if (cluster, account) in METERED else None] += gpu_ms

    def grant(self, key=None):
        cluster, account = key or self.random.choice(METERED)
        amount = self.random.randint(300, 900)
        grant = {"cluster": cluster, "amount": amount, **({"account": account} if account else {})}
        assert self.post(self.lab.admin, "/v1/credits/grants", grant)
        self.granted[cluster, account] += amount

    def submit(self):
        choice = self.random.choice
        spec = {"name": "job", "argv": ["true"], "clusters": choice([[], ["north", "south"]]),
                "resources": {"gpus": choice([1, 1, 2]), "time_s": 60},
                "policy": {"race": choice([1, 2, 3]), "retry": choice([0, 0, 1])},
                "tasks": choice([{}, {}, {"array": "1-3"}, {"array": "1-4", "pack": 2}])}
        if made := self.post(choice(self.members), "/v1/jobs", spec):
            self.allowed.update(dict.fromkeys(made["ids"], 1 + spec["policy"]["retry"]))
            self.subjects += [f"jobs/{job}" for job in made["ids"]]
            self.subjects += [f"groups/{made['group']}"] * bool(made["group"])
            self.seen["group"] += bool(made["group"])

    def cancel(self, subject=None):
        if subject or self.subjects:
            subject = subject or self.random.choice(self.subjects[-8:])
            force = self.random.random() < 0.3
            assert self.post(self.lab.admin, f"/v1/{subject}/cancel", {"force": force})

    def survey(self):
        name = self.random.choice(list(ACCOUNTS))
        self.agents[name].survey(self.random.choice([0, 0, 8]), *ACCOUNTS[name])

    def crash(self):
        self.crash_after = self.random.uniform(0, 0.01)

    def end_run(self, agent, order, report):
        run, ms = report["runs"][-1], self.random.randint(1, 70000)
        run["ended_ms"] = run["started_ms"] + ms
        self.use(agent.cluster, order["offer"]["account"], ms * order["shape"]["gpus"])

    def leave_gate(self, agent, order, report):
        if report.get("arrived") and not report.get("gate_ms"):
            report["gate_ms"] = self.random.randint(1, 500)
            self.use(agent.cluster, order["offer"]["account"],
                     report["gate_ms"] * order["shape"]["gpus"])

    def move(self, agent, order):
        """Takes an attempt one step on, as a cluster might, and gives its report."""
        report = self.attempts.setdefault(order["attempt_id"],
                                          {"attempt_id": order["attempt_id"], "runs": []})
        stage, runs, luck = report.get("stage"), report["runs"], self.random.random()
        if stage == "running":
            self.end_run(agent, order, report)
            outcome = self.random.choice(["succeeded", "failed", "timeout", "lost", None])
            outcome = "cancelled" if order["want"] == "stop" else outcome
            report.update(stage="ended" if outcome else "queued", outcome=outcome or "none")
        elif runs and order["want"] == "stop":
            report.update(stage="ended", outcome="cancelled")
        elif not runs and (order["want"] != "run" or luck < 0.08):
            self.leave_gate(agent, order, report)
            report.update(stage="ended", outcome="withdrawn" if order["want"] != "run" else
                          self.random.choice(["declined", "returned"]))
        elif not stage:
            report.update(stage="queued", scheduler_id=order["attempt_id"], reason="Priority")
        elif order["permit"] or runs:
            self.seen["won by a rival"] += bool(report.get("arrived")) and not runs
            self.leave_gate(agent, order, report)
            if not runs:
                self.starts.update([seat["job_id"] for seat in order["seats"]] or [order["job_id"]])
            runs.append({"number": len(runs), "started_ms": int(time.time() * 1000)})
            report.update(stage="running", reason=None)
        else:
            report["arrived"] = True
        return copy.deepcopy(report)

    def work(self, agent=None):
        agent = agent or self.random.choice(list(self.agents.values()))
        orders = agent.orders()
        for order in self.random.sample(orders, min(len(orders), 3)):
            self.sent.append((agent, self.move(agent, order)))
            agent.report(self.sent[-1][1])
        return orders

    def repeat(self):
        if self.sent:
            agent, report = self.random.choice(self.sent)
            agent.report(report)

    def imports(self):
        """Ids are reused, and a run is told as running and as ended, in any order and often."""
        if not self.direct or self.random.random() < 0.4:
            cluster, account = self.random.choice([*METERED, ("north", "other"), ("free", None)])
            seconds, gpus = self.random.randint(1, 150), self.random.randint(1, 2)
            began = int(time.time()) // 3600 * 3600 - 7200 + len(self.direct)
            self.direct.append((cluster, self.random.randint(1, 3), began, seconds, gpus, account))
            self.use(cluster, account, 1000 * seconds * gpus)
        self.tell(*self.random.choice(self.direct), ended=self.random.random() < 0.5)

    def tell(self, cluster, number, began, seconds, gpus, account, ended):
        run = direct_run(number, began, seconds if ended else self.random.randint(0, seconds), gpus,
                         "succeeded" if ended else "running", account=account)
        self.agents[cluster].imports(run, ends_listing=self.random.random() < 0.7)

    def check(self):
        balances = self.exchange("GET", "/v1/credits", None, self.lab.ada.token)[1]
        assert {(each["cluster"], each["account"]): each["granted"]
                for each in balances} == self.granted
        for each in balances:
            granted, spent, held, available = (
                round(each[key] * 10 ** 6) for key in ("granted", "spent", "held", "available"))
            assert granted == spent + held + available and held >= 0
            assert spent <= 1000 * self.used_ms[each["cluster"], each["account"]]
            self.seen["hold"] += held > 0
        self.audit()
        assert all(count <= self.allowed[job] for job, count in self.starts.items())
        return balances

    def wind_down(self):
        for subject in self.subjects:
            self.cancel(subject)
        until(lambda: not any([self.work(agent) for agent in self.agents.values()]), "all to end")
        for run in self.direct:
            self.tell(*run, ended=True)


@pytest.fixture
def psql(lab):
    """It outlives the server's crashes, as PostgreSQL does, and ends at its first error."""
    argv = "psql -h /proc/self/cwd -U berth -XAtq -v ON_ERROR_STOP=1 postgres".split()
    with subprocess.Popen(argv, cwd=lab.server.dir / "postgres", env={"PATH": os.environ["PATH"]},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_the_ledger_adds_up_and_no_hold_outlives_its_attempt(lab, psql, seed):
    world = World(lab, psql, seed)
    weights = {world.work: 45, world.submit: 14, world.imports: 14, world.survey: 8,
               world.cancel: 6, world.repeat: 6, world.grant: 4, world.crash: 3}
    for _ in range(STEPS):
        world.random.choices(list(weights), weights.values())[0]()
        world.check()
    world.wind_down()

    for each in world.check():
        assert each["held"] == 0
        assert round(each["spent"] * 1000) == world.used_ms[each["cluster"], each["account"]]
    jobs = lab.ada.json("history")
    assert all(job["ended_at"] for job in jobs)
    assert len(jobs) == len(world.allowed) + len(world.direct)
    assert int(lab.server.sql("SELECT sum(gpu_ms) FROM uses").stdout) == \
        sum(world.used_ms.values())
    world.connection.close()
    assert all(world.seen[kind] for kind in ("crash", "group", "hold", "won by a rival"))
