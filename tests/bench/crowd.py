"""A submission to a server with 1,000 agents and 100,000 waiting jobs, beside an empty one.

100 members have an agent on each of 10 clusters. Threads play those agents over the real protocol,
and every cluster is full. The waiting jobs are 1,000 different requests, each copied 100 times in
the database. The timed job is another member's, and is placed. Both servers run throughout, so the
crowded server's background work slows both.
"""
import contextlib
import itertools
import json
import multiprocessing
import random
import threading
import time
from typing import Any, Iterator

from harness import GPU_JOB, Connection, medians, open_lab, peak_mb, report, timed
from lab import PROTOCOL, Lab, until

MEMBERS, CLUSTERS, REQUESTS, WAITING = 100, 10, 10, 100_000
ROUNDS, POLL_S = 101, 30
SENDER = {"protocol": PROTOCOL, "instance": "bench", "host": "bench"}


def survey_of(max_queued: int) -> dict[str, Any]:
    node = {"offers": ["gpu"], "count": 50, "gpus": 8, "cpus": 64, "mem_mib": 512_000}
    return {"sender": SENDER, "survey": {
        "scheduler": "slurm", "work_dir": "/work", "serves": ["all"], "poll_s": POLL_S,
        "max_queued": max_queued, "offers": [{"name": "gpu", "gpu": "a100"}], "nodes": [node],
        "races": True}}


def redeem(lab: Lab, answer: bytes, agent: bool) -> str:
    code = json.loads(answer)["invite"].split("/")[-2]
    return lab.server.request("POST", "/v1/invites/redeem",
                              {"code": code, "agent": agent})[1]["token"]


def add_agent(lab: Lab, owner: Connection, cluster: str, max_queued: int) -> tuple[str, int]:
    token = redeem(lab, owner.ask("/v1/agents", {"cluster": cluster}), True)
    Connection(lab, token=token).ask("/v1/agent/survey", survey_of(max_queued))
    return token, max_queued


def play_agent(lab: Lab, token: str, max_queued: int) -> None:
    """It polls, surveys and reports as a real one does, on a cluster that never starts a job."""
    server, version = Connection(lab, token=token), 0
    due = time.monotonic() + random.uniform(0, POLL_S)
    while True:
        wait = max(1, min(25, round(due - time.monotonic())))
        poll = {"sender": SENDER, "version": version, "since": version}
        pages = [json.loads(server.ask(f"/v1/agent/poll?wait={wait}", poll))]
        while pages[-1]["next"]:
            pages.append(json.loads(server.ask("/v1/agent/poll",
                                               {**poll, "after": pages[-1]["next"]})))
        version = pages[0]["version"]
        wanted = [(order["attempt_id"], order["want"]) for page in pages for order in page["orders"]
                  if order["want"] != "run" or not order["submitted"]]
        reports = [{"attempt_id": attempt, "stage": "queued", "scheduler_id": "1",
                    "reason": "Resources"}
                   if want == "run"
                   else {"attempt_id": attempt, "stage": "ended", "outcome": "withdrawn"}
                   for attempt, want in wanted]
        if reports:
            server.ask("/v1/agent/reports", {"now_ms": int(time.time() * 1000), "reports": reports})
        if time.monotonic() >= due:
            server.ask("/v1/agent/survey", survey_of(max_queued))
            due += POLL_S


def play_agents(lab: Lab, agents: list[tuple[str, int]]) -> None:
    for agent in agents:
        threading.Thread(target=play_agent, args=(lab, *agent), daemon=True).start()
        time.sleep(0.01)
    threading.Event().wait()


@contextlib.contextmanager
def connected(lab: Lab, agents: list[tuple[str, int]]) -> Iterator[None]:
    process = multiprocessing.Process(target=play_agents, args=(lab, agents))
    process.start()
    try:
        until(lambda: count(lab, "agents a WHERE online(a)") == len(agents), patience=300)
        yield
        assert count(lab, "agents a WHERE online(a)") == len(agents)
    finally:
        process.kill()
        process.join()


def count(lab: Lab, rows: str) -> int:
    return int(lab.server.sql(f"SELECT count(*) FROM {rows}").stdout)


def fill(lab: Lab, members: list[Connection]) -> None:
    """The members' agents are filled, and their next requests are copied in the database."""
    for minutes in [*[1] * CLUSTERS, *range(2, 2 + REQUESTS)]:
        for member in members:
            member.submit({**GPU_JOB, "resources": {"gpus": 1, "time_s": 60 * minutes},
                           "policy": {"race": 1}})
    columns = "user_id, spec, name, tags, resources, clusters, needs, policy, request_class"
    lab.server.sql(f"INSERT INTO jobs ({columns}) SELECT {columns} FROM jobs,"
                   f" generate_series(2, {WAITING // MEMBERS // REQUESTS}) n"
                   " WHERE request_class IS NOT NULL ORDER BY n, id")
    lab.server.sql("VACUUM ANALYZE")
    assert count(lab, "jobs WHERE state = 'waiting' AND permit IS NULL") == WAITING


def measure(crowded: Lab, empty: Lab) -> None:
    """Each job is placed on an agent that has room, and then cancelled."""
    def request(lab: Lab, server: Connection) -> float:
        answers: list[bytes] = []
        elapsed = timed(lambda: answers.append(server.submit()))
        job = json.loads(answers[0])["ids"][0]
        assert json.loads(server.ask(f"/v1/jobs/{job}/cancel", {}))["attempts"]
        time.sleep(0.05)
        return elapsed

    def command(lab: Lab) -> float:
        elapsed = timed(lambda: lab.ada.berth("submit", "--gpus", 1, "--", "sleep", 600))
        lab.ada.berth("cancel", "--all")
        time.sleep(0.05)
        return elapsed

    first, second = Connection(crowded), Connection(empty)
    large, small = medians(ROUNDS, lambda: command(crowded), lambda: command(empty))
    report("berth submit, crowded | empty server", large, "ms", small, at_most=2)
    large, small = medians(ROUNDS, lambda: request(crowded, first), lambda: request(empty, second))
    report("its request alone", large, "ms", small)
    report("the crowded server's peak memory", peak_mb(crowded.server.process.pid), "MB")


def main() -> None:
    with open_lab() as crowded, open_lab() as empty:
        admin = Connection(crowded, crowded.admin)
        members = [Connection(crowded, token=redeem(
            crowded, admin.ask("/v1/users", {"name": f"member{number}"}), False))
            for number in range(MEMBERS)]
        others = [add_agent(crowded, member, f"cluster{number}", 1)
                  for member, number in itertools.product(members, range(CLUSTERS))]
        own = [[add_agent(lab, Connection(lab), "cluster0", 200)] for lab in (crowded, empty)]
        for lab in crowded, empty:
            lab.admin.berth("credits", "grant", "cluster0", "1M")
        with connected(crowded, others + own[0]), connected(empty, own[1]):
            for member in members:
                member.https.close()  # the server may have, by now
            fill(crowded, members)
            measure(crowded, empty)


if __name__ == "__main__":
    main()
