"""Scripts with the patterns of real users' give what their own scheduler gives."""
import re

import pytest

from lab import DATA, PATIENCE, run, write

CASES = sorted(path.name for path in (DATA / "cases").glob("*.sh"))
HINT = re.compile(r"^# (setup|from|expect): (.*)\n", re.MULTILINE)


@pytest.mark.parametrize("name", CASES)
def test_a_script_gives_its_expected_output(lab, ada, yen, name):
    text = (DATA / "cases" / name).read_text()
    hints = HINT.findall(text)
    lab.agent(yen)
    folder = ada.project / dict(hints).get("from", ".")
    for command in (value for key, value in hints if key == "setup"):
        run(["bash", "-c", command], cwd=ada.project, env=ada.env)
    write(folder / name, HINT.sub("", text))

    jobs = ada.berth("submit", name, cwd=folder).stdout.split()
    ended = [ada.finish(job, 2 * PATIENCE) for job in jobs]  # a warning can take a minute
    log = "".join(map(ada.log, jobs))
    for pattern in (value for key, value in hints if key == "expect"):
        assert re.search(pattern, log, re.MULTILINE), (log, ended)
    assert [job["state"] for job in ended] == ["succeeded"] * len(jobs), log
