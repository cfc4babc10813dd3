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


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "no-break-spaces": lambda text: text.replace(" ", "\u00a0"),
    "trailing-spaces": lambda text: text.replace("\n", "  \n"),
    "dashes": lambda text: text.replace(" --", " \u2014").replace(" -", " \u2013"),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", ["slurm/site-jean-zay.sh", "torque/site-rtu-k40.sh",
                                  "pbspro/site-griffith.sh"])
def test_how_a_script_was_saved_changes_nothing(name, how, tmp_path):
    clean, saved = DATA / "scripts" / name, tmp_path / "saved.sh"
    saved.write_bytes(SAVED[how](clean.read_text("utf-8")).encode())
    assert (run([BIN / "berth", "inspect", "--json", saved]).stdout
            == run([BIN / "berth", "inspect", "--json", clean]).stdout)
