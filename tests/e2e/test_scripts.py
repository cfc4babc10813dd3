"""Script headers, against the answers that real schedulers gave."""
import json

import pytest

from lab import BIN, DATA, run

LINES = (DATA / "scripts/expected.jsonl").read_text().splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_header_is_read_as_its_scheduler_reads_it(case):
    done = run([BIN / "berth", "inspect", "--json", DATA / "scripts" / case["file"]], status=None)
    if case["outcome"] == "reject" or (case["outcome"] == "either" and done.returncode):
        assert done.returncode == 1 and case["mention"] in done.stderr
        return
    assert done.returncode == 0, done.stderr
    read = json.loads(done.stdout)
    assert {key: read[key] for key in case["expect"]} == case["expect"]
    assert read["dialect"] == case["dialect"]
    assert bool(read["warnings"]) == case.get("warn", False) or case["outcome"] == "either"
