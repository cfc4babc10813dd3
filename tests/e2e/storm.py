"""A seeded storm: jobs go through two servers to two real Slurm clusters while things break.

Run as a program it is the long storm of docs/reliability.md. A seed fixes the jobs, the faults and
their order, but not every interleaving. Nothing helps the lab, except that what was killed is
started again, a member repeats a command that failed, and the nodes that Slurm drains after its own
crash are resumed.

A fault lasts up to 3 s, and one in a hundred lasts 70 s; faults.py has the kinds. The checks excuse
a job that Slurm cut short or requeued within seconds of a crash of slurmctld, and the result lists
each such job.
"""
import argparse
import collections
import concurrent.futures
import contextlib
import dataclasses
import json
import os
import random
import signal
import time

from faults import Faults
from lab import FIRST_PORT, PATIENCE, Lab, scratch_folder, slurm_lab, until, write
from ledger import AUDIT

LINES = 100  # of each job's log, in two bursts
PLANNED_FAILURE = 3

LINK_BYTES = 5_000_000  # two pieces

# Its own record of starting and ending is on a disk that is never filled. A link of a chain checks
# the files of all the links before it, and adds its own, however long the disk is full.
SCRIPT = f"""#!/bin/bash
me=$1.${{BERTH_TASK_ID-${{5-0}}}}
echo "start $me $BERTH_CLUSTER $EPOCHSECONDS $SLURM_JOB_ID ${{SLURM_RESTART_COUNT-0}}" >>"$2"
printf "$me %s\\n" {{1..40}}; sleep "$3"; printf "$me %s\\n" {{41..{LINES}}}
for ((n = 0; n < ${{5-0}}; n++)); do
    yes "$1.$n" | head -c {LINK_BYTES} | cmp - "link-$n" || exit 9
done
until [[ ! $5 ]] || yes "$me" | head -c {LINK_BYTES} >"link-$5"; do sleep 0.5; done
echo "end $me" >>"$2"
exit "$4"
"""

# The share of the jobs that each kind has, and the options of one submission of N jobs.
KINDS = {
    "single": (0.06, lambda dice: (1, ["--cluster", dice.choice(["yen", "jeanzay"])])),
    "race": (0.06, lambda dice: (1, ["--cluster", "yen,jeanzay"])),
    "group": (0.06, lambda dice: (dice.randint(3, 12), [])),
    "chain": (0.02, lambda dice: (dice.randint(2, 4), [])),
    "pack": (0.80, lambda dice: (dice.randint(16, 64), ["--pack", dice.choice([8, 16, 32])])),
}

Start = collections.namedtuple("Start", "cluster at slurm_id restarts")


@dataclasses.dataclass
class Submission:
    name: str
    kind: str
    count: int
    options: list
    pause: float
    status: int
    cancel_after: float  # or None
    cancel_task: int     # or None for all
    ids: list = ()
    cancelled: list = ()


def plan_submissions(dice, jobs, shares):
    plan = []
    for kind, (_, choose) in KINDS.items():
        left = round(jobs * shares[kind])
        while left:
            count, options = choose(dice)
            count = min(count, left)
            left -= count
            options += ["--array", f"0-{count - 1}"] * (kind in ("group", "pack"))
            options += ["--gpus", dice.choice([1, 1, 1, 2]), "--time", "30m"]
            number = 0 if kind == "chain" else len(plan)  # a chain is left to succeed
            plan.append(Submission(f"s{len(plan)}", kind, count, options,
                                   pause=dice.choice([0.2, 0.6, 1.5]),
                                   status=PLANNED_FAILURE * (number % 11 == 5),
                                   cancel_after=dice.uniform(0, 3) if number % 12 == 3 else None,
                                   cancel_task=dice.choice([None, *range(min(count, 3))])))
    dice.shuffle(plan)
    return plan


class Storm:
    def __init__(self, lab, clusters, seed, longest, patience):
        """LONGEST is how many seconds a fault may last. PATIENCE is with a lab that is stuck."""
        self.lab, self.clusters, self.patience = lab, clusters, patience
        self.dice, self.plan = random.Random(seed), []
        self.excused = collections.defaultdict(set)
        self.evidence = write(lab.dir / "evidence", "")
        self.faults = Faults(lab, clusters, longest)

    def open(self):
        self.faults.open_lab()
        for name in self.clusters:
            self.lab.admin.berth("credits", "grant", name, 10 ** 6)
        return self

    def rows(self, query):
        done = until(lambda: (done := self.lab.server.sql(query, None)).returncode == 0 and done,
                     query, self.patience)
        return [line.split("|") for line in done.stdout.splitlines()]

    def insist(self, folder, *words):
        """Repeats a command for as long as it fails because the lab is out of order."""
        def attempt():
            done = self.lab.ada.berth(*words, status=None, cwd=folder)
            assert done.returncode == 0 or "cannot reach" in done.stderr \
                or "database" in done.stderr or "store failed" in done.stderr, done.stderr
            time.sleep(0.5 * bool(done.returncode))
            return done.returncode == 0 and done
        return until(attempt, words, self.patience).stdout

    def submit(self, each):
        """Half of the folders are alike, and half make a new snapshot."""
        folder = self.lab.ada.project / each.name
        write(folder / "job.sh", SCRIPT + f"# {each.name}\n" * (int(each.name[1:]) % 2), True)
        if each.kind == "chain":
            return self.submit_chain(each, folder)
        receipt = json.loads(self.insist(folder, "submit", "--json", *each.options, "job.sh",
                                         each.name, self.evidence, each.pause, each.status))
        each.ids = receipt["ids"]
        if each.cancel_after is not None:
            time.sleep(each.cancel_after)
            whole = each.cancel_task is None and receipt["group"]
            each.cancelled = each.ids if whole else [each.ids[each.cancel_task or 0]]
            self.insist(folder, "cancel", whole or each.cancelled[0])

    def submit_chain(self, each, folder):
        """Each link runs on the other cluster than the one before."""
        for link in range(each.count):
            each.ids = [*each.ids, int(self.insist(
                folder, "submit", *each.options, "--cluster", list(self.clusters)[link % 2],
                *["--after", *each.ids[-1:]] * (link > 0), "job.sh", each.name, self.evidence,
                each.pause, each.status, link))]

    def await_fewer(self, most, query):
        """Returns the count once it is down to MOST, or has not changed for too long."""
        last, since = None, 0
        while (count := int(self.rows(query)[0][0])) > most:
            last, since = count, since if count == last else time.monotonic()
            if time.monotonic() - since > self.patience:
                break
            time.sleep(0.5)
        return count

    def blow(self, jobs, faults, backlog, gap, shares=None, minutes=600, tell=lambda text: None):
        """Spreads the faults evenly over the jobs, at least GAP seconds apart."""
        self.plan = plan_submissions(self.dice, jobs,
                                     shares or {kind: KINDS[kind][0] for kind in KINDS})
        due, sent, room, tasks = self.faults.plan(self.dice, faults), 0, 0, []
        deadline = time.monotonic() + 60 * minutes
        with concurrent.futures.ThreadPoolExecutor(4) as members:
            for number, each in enumerate(self.plan):
                if room <= 0:
                    concurrent.futures.wait(tasks[-8:-2])
                    room = backlog - self.await_fewer(
                        backlog - 1, "SELECT count(*) FROM jobs WHERE ended_at IS NULL")
                if room <= 0 or time.monotonic() > deadline:
                    break
                tasks.append(members.submit(self.submit, each))
                sent, room = sent + each.count, room - each.count
                while len(due) > faults * (1 - sent / jobs):
                    time.sleep(gap)
                    self.faults.start(*due.pop())
                if number % 50 == 49:
                    tell(f"{sent} jobs sent, {self.faults.struck.total()} faults")
        for task in tasks:
            task.result()
        self.faults.finish()
        self.await_fewer(0, f"SELECT count(*) FROM ({UNSETTLED}) open")
        with contextlib.suppress(AssertionError):  # check_settled() says what is left
            until(lambda: not any(each.queue() for each in self.clusters.values()),
                  patience=self.patience)

    def tasks(self):
        """Yields each acknowledged job as its id, its name in the evidence, and its submission."""
        for each in self.plan:
            for index, job in enumerate(each.ids):
                yield job, f"{each.name}.{index}", each

    def witnessed(self):
        """By name, each start of the script, and how often it came to its end."""
        starts, ends = collections.defaultdict(list), collections.Counter()
        for word, name, *rest in map(str.split, self.evidence.read_text().splitlines()):
            if word == "start":
                starts[name].append(Start(rest[0], *map(int, rest[1:])))
            else:
                ends[name] += 1
        return starts, ends

    def states(self):
        return {int(job): (state, code) for job, state, code in
                self.rows("SELECT id, state, exit_code FROM jobs")}

    def slurm_crashed(self, starts):
        return starts and any(cluster == starts[0].cluster and down - 15 < starts[0].at < up + 5
                              for cluster, down, up in self.faults.slurm_crashes)

    def check_none_lost(self):
        """A job ends as its script did, unless it was cancelled, or Slurm lost it in a crash."""
        (starts, ends), states = self.witnessed(), self.states()
        attempts, together = dict(self.rows("SELECT id, permit FROM jobs")), {}
        for job, name, _ in self.tasks():  # a pack can be killed before all its tasks have begun
            if name in starts and attempts.get(str(job)):
                together.setdefault(attempts[str(job)], starts[name])
        for job, name, each in self.tasks():
            state, code = states.get(job, ("missing", ""))
            true = ("failed" if each.status else "succeeded", str(each.status))
            if (state, code) == true and name in ends:
                continue
            if state == "cancelled" and job in each.cancelled:
                continue
            if state == "cancelled" and each.kind == "chain" and job > each.ids[0] \
                    and states[each.ids[each.ids.index(job) - 1]][0] != "succeeded":
                continue  # that one is judged by itself
            if state in ("failed", "lost", "cancelled") \
                    and self.slurm_crashed(together.get(attempts[str(job)])):
                self.excused["ended by Slurm's crash"].add(job)
                continue
            yield f"job {job} ({name}) is {state} {code}, with starts {starts.get(name)}"

    def check_none_twice(self):
        """Only Slurm may start a script again: one that it has cut short in a crash."""
        starts, ends = self.witnessed()
        acknowledged = {job for job, _, _ in self.tasks()}
        for job in self.states().keys() - acknowledged:
            yield f"job {job} was never acknowledged"
        for name, own in starts.items():
            requeued = len({(each.cluster, each.slurm_id) for each in own}) == 1 \
                and len({each.restarts for each in own}) == len(own) and self.slurm_crashed(own)
            if ends[name] > 1 or (len(own) > 1 and not requeued):
                yield f"{name} started {len(own)} times, and ended {ends[name]}: {own}"
            elif len(own) > 1:
                self.excused["requeued by Slurm's crash"].add(name)

    def check_logs(self):
        """The whole log of a job that ended by itself; the beginning of one that was stopped."""
        states, connection = self.states(), self.lab.server.connect()
        starts = self.witnessed()[0]
        headers = {"Authorization": f"Bearer {self.lab.ada.token}"}
        for job, name, each in self.tasks():
            connection.request("GET", f"/v1/jobs/{job}/log", None, headers)
            lines = connection.getresponse().read().decode(errors="replace").splitlines()
            lines = [line for line in lines if line.startswith(name)]  # less Slurm's words
            whole = [f"{name} {number}" for number in range(1, LINES + 1)]
            if len(starts[name]) > 1 and whole[0] in lines:  # of the last run
                lines = lines[len(lines) - 1 - lines[::-1].index(whole[0]):]
            if states.get(job, ("", ""))[1] != str(each.status):
                lines = lines[:-1]  # which may be cut
                whole = whole[:len(lines)]
            if lines != whole:
                odd = next((pair for pair in zip(lines, whole) if pair[0] != pair[1]), None)
                yield f"the log of job {job} has {len(lines)} lines; first difference: {odd}"
        connection.close()

    def check_files(self):
        """What the last link of a chain wrote comes home whole."""
        states = self.states()
        for each in self.plan:
            if each.kind == "chain" and each.ids and states[each.ids[-1]][0] == "succeeded":
                last = len(each.ids) - 1
                line, copy = f"{each.name}.{last}\n", self.lab.dir / "got" / each.name
                done = self.lab.ada.berth("get", each.ids[last], copy, status=None)
                if done.returncode or (copy / f"link-{last}").read_text() != \
                        (line * LINK_BYTES)[:LINK_BYTES]:
                    yield f"the file of job {each.ids[last]} did not come back: {done.stderr}"

    def check_ledger(self):
        yield from (row[0] for row in self.rows(f"{AUDIT} UNION ALL {CHARGES}"))

    def check_settled(self):
        yield from (row[0] for row in self.rows(UNSETTLED))
        for cluster in self.clusters.values():
            yield from (f"{cluster.name} still has job {job}" for job in cluster.queue())
        yield from self.faults.deaths

    def findings(self):
        checks = [name for name in dir(self) if name.startswith("check_")]
        return {name[6:]: found for name in checks if (found := list(getattr(self, name)()))}

    def summary(self):
        jobs, submissions = collections.Counter(), collections.Counter()
        for each in self.plan:
            jobs[each.kind] += len(each.ids)
            submissions[each.kind] += bool(each.ids)
        ended = collections.Counter(" ".join(each).strip() for each in self.states().values())
        return {
            "jobs": jobs, "submissions": submissions, "ended": ended,
            "asked to cancel": sum(len(each.cancelled) for each in self.plan),
            "started": len(self.witnessed()[0]),
            **{excuse: sorted(jobs) for excuse, jobs in self.excused.items()},
            "attempts": dict(self.rows("SELECT outcome, count(*) FROM attempts GROUP BY 1")),
            "rivals, and those that won": self.rows(
                "SELECT count(*), count(*) FILTER (WHERE attempt_id IN (SELECT attempt FROM runs))"
                " FROM attempts WHERE rival")[0],
            "faults": self.faults.struck.total(), "of each kind": self.faults.struck,
        }


UNSETTLED = """
SELECT 'job ' || id || ' is ' || state || ': ' || coalesce(reason, '') FROM jobs
WHERE ended_at IS NULL
UNION ALL SELECT 'attempt ' || attempt_id || ' is ' || stage FROM attempts WHERE stage <> 'ended'
UNION ALL SELECT 'the files of ' || attempt || ' are awaited' FROM fetches WHERE result IS NULL
"""

# A credit is a GPU-hour, to the millionth. Slurm's records count in place of the wrapper's time,
# which is added only for runs that have none.
CHARGES = """
SELECT 'attempt ' || attempt_id || ' was not charged for its time' FROM attempts t
LEFT JOIN (SELECT attempt, sum(amount) AS paid FROM ledger WHERE kind = 'charge' GROUP BY 1) l
    ON l.attempt = attempt_id,
LATERAL (SELECT count(*) AS runs, gate_ms + coalesce(max(milliseconds(ended_at)
             - milliseconds(started_at)), 0) AS ms FROM runs WHERE attempt = attempt_id) wrapper,
LATERAL (SELECT count(*) AS recorded, coalesce(sum((r->>'elapsed_s')::int * 1000), 0) AS ms
         FROM jsonb_array_elements(records) r) slurm,
LATERAL (SELECT (shape->>'gpus')::int / 3.6 AS per_ms, greatest(1, recorded) AS rounding) price
WHERE stage = 'ended' AND coalesce(paid, 0) NOT BETWEEN
    CASE recorded WHEN 0 THEN wrapper.ms ELSE slurm.ms END * per_ms - rounding
    AND (slurm.ms + CASE WHEN recorded < greatest(1, runs) THEN wrapper.ms ELSE 0 END) * per_ms
        + rounding
UNION ALL
SELECT 'job ' || id || ' ran for nothing' FROM jobs j
WHERE state = 'succeeded' AND NOT EXISTS (SELECT FROM uses WHERE job_id = j.id)
"""


@contextlib.contextmanager
def stormy_lab(lab, seed, longest, patience=PATIENCE):
    with slurm_lab(FIRST_PORT + 130, "jeanzay", "yen", settings="MinJobAge=60") as clusters:
        storm = Storm(lab, clusters, seed, longest, patience)
        try:
            yield storm.open()
        finally:
            storm.faults.close()


def main():
    parser = argparse.ArgumentParser("tests/bench/run storm", description=__doc__.splitlines()[0])
    for name, default, meaning in [("jobs", 10000, "how many"), ("faults", 1000, "how many"),
                                   ("seed", 1, "of the plan"),
                                   ("longest", 70, "seconds that a fault may last"),
                                   ("minutes", 600, "after which no more jobs are sent")]:
        parser.add_argument(f"--{name}", type=int, default=default, help=f"{meaning} ({default})")
    parser.add_argument("--keep", metavar="DIR", help="copy the logs and a dump there")
    options, began = parser.parse_args(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def tell(text):
        print(f"{time.monotonic() - began:5.0f} s  {text}", flush=True)

    with scratch_folder() as folder, \
            stormy_lab(Lab(folder), options.seed, options.longest, 5 * PATIENCE) as storm:
        try:
            storm.blow(options.jobs, options.faults, backlog=500, gap=0.3, minutes=options.minutes,
                       tell=tell)
            findings = storm.findings()
            tell(json.dumps(dict(storm.summary(), findings=findings), indent=2))
        finally:
            if options.keep:
                storm.faults.keep(os.path.abspath(options.keep))
    return bool(findings)


if __name__ == "__main__":
    raise SystemExit(main())
