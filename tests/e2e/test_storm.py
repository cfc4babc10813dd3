"""A short storm. BERTH_TEST_SEEDS=1-20 tries more; `tests/bench/run storm` is the long one."""
import os

import pytest

from stored import all_moved, blob_of
from storm import stormy_lab

FIRST_SEED, _, LAST_SEED = os.environ.get("BERTH_TEST_SEEDS", "1").partition("-")
SHARES = {"single": 0.15, "race": 0.2, "group": 0.2, "chain": 0.15, "pack": 0.3}


def assert_each_check_can_fail(storm):
    """Does to the evidence what a faulty Berth would have done."""
    sql, starts = storm.lab.server.sql, storm.witnessed()[0]
    states = storm.states()
    jobs = [(job, name) for job, name, each in storm.tasks() if each.kind in ("single", "race")
            and states[job][0] == "succeeded" and len(starts[name]) == 1]
    (lost, _), (_, twice), gap, repeat, (unpaid, _), (stuck, _) = jobs[:6]

    def attempt(job):
        return f"(SELECT permit FROM jobs WHERE id = {job})"

    def spoil_log(job, name, line):
        """Finds the script's second line by its text, since check_logs() ignores other lines."""
        key = sql(f"SELECT 'log/' || {attempt(job)}").stdout.strip()
        log = blob_of(storm.lab.server, key).replace(f"{name} 2\n".encode(), f"{line}\n".encode())
        sql(f"DELETE FROM chunks WHERE blob = '{key}';"
            f" INSERT INTO chunks VALUES ('{key}', 0, '\\x{log.hex()}')")

    all_moved(storm.lab.server)
    sql(f"UPDATE jobs SET state = 'timeout' WHERE id = {lost}")
    with open(storm.evidence, "a") as evidence:
        print("start", twice, "yen 0 1 0", file=evidence)
    spoil_log(*gap, " " * len(f"{gap[1]} 2"))
    spoil_log(*repeat, f"{repeat[1]} 1")
    sql("INSERT INTO ledger (allocation_id, kind, amount, user_id, attempt) SELECT allocation_id,"
        f" kind, 9, 1, attempt_id FROM attempts, unnest('{{hold,charge}}'::text[]) kind"
        f" WHERE attempt_id = {attempt(unpaid)}")
    sql(f"UPDATE jobs SET ended_at = NULL WHERE id = {stuck}")

    for path in storm.lab.dir.glob("got/*/link-*"):
        path.write_text("other bytes")
        break

    found = storm.findings()
    assert {check: len(each) for check, each in found.items()} == \
        {"files": 1, "none_lost": 1, "none_twice": 1, "logs": 2, "ledger": 3, "settled": 1}, found


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1))
def test_a_storm_loses_nothing_repeats_nothing_and_settles(bare_lab, seed):
    with stormy_lab(bare_lab, seed, longest=2, patience=180) as storm:
        storm.blow(jobs=60, faults=24, backlog=30, gap=0.6, shares=SHARES)
        print(storm.summary())
        assert storm.findings() == {}
        assert len(list(storm.tasks())) == 60 and storm.faults.struck.total() >= 16
        assert_each_check_can_fail(storm)
