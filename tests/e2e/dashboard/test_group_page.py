"""A group's table and curves, and what a job's page says of its own."""
import io
import zipfile

from selenium.webdriver.support.select import Select

from browser import plotted, rows_of
from lab import until, write

TRAIN = """import json, os, sys
lr = float(sys.argv[1])
with open(os.environ["BERTH_METRICS"], "a") as file:
    for step in 1, 2, 3, 2, 4:
        loss = float("nan") if lr > 1 and step == 4 else lr * 12 / step
        print(json.dumps({"step": step, "<b>acc": step * lr, "loss": loss}), file=file)
print(lr, file=open("result.txt", "w"))
"""


def job_column(browser):
    return [int(text) for text in browser.texts(".comparison td:nth-child(2)")]


def choose(browser, *jobs):
    for job in jobs:
        browser.find(f"[aria-label='Choose job {job}']").click()


def test_a_sweep_has_the_table_of_the_cli_and_the_curves_of_all_tasks(ada, desk, browser):
    write(ada.project / "train.py", TRAIN)
    made = ada.json("submit", "--sweep", "lr=0.5,10,1e-7", "--", "python3", "train.py", "{lr}")
    group, ids = made["group"], made["ids"]
    ada.berth("wait", group)
    browser.visit(f"/groups/{group}")
    assert browser.sees("NaN", "tr").split()[:6] == \
        [str(ids[1]), "10", "40", "NaN", "4", "succeeded"]
    lines = plotted(browser)
    assert len(lines) == 3 and lines[f"{ids[0]} lr=0.5"] == [6, 3, 2, None, 3, 1.5]
    Select(browser.find("[aria-label=Metric]")).select_by_value("<b>acc")
    until(lambda: plotted(browser)[f"{ids[1]} lr=10"][-1] == 40, "the other metric")

    for label, key in ("loss", "loss"), ("loss ↑", "-loss"), ("lr", "lr"):
        browser.click(label)
        expected = [each["id"] for each in ada.json("compare", group, "--sort", key)]
        until(lambda: job_column(browser) == expected, f"the order by {key}")
    browser.driver.refresh()
    browser.sees("lr ↑")
    browser.click("CSV")

    def numbers(data):
        return [{key: float(text) if key in ("loss", "<b>acc") and text != "NaN" else text
                 for key, text in row.items()} for row in rows_of(data)]
    assert numbers(browser.downloaded(f"berth-{group}.csv")) == \
        numbers(ada.berth("compare", group, "--sort", "lr", "--csv").stdout.encode())

    choose(browser, ids[0], ids[2])
    until(lambda: len(plotted(browser)) == 2, "the curves of the chosen tasks")
    browser.click("Download")
    with zipfile.ZipFile(io.BytesIO(browser.downloaded(f"{group}.zip"))) as archive:
        assert sorted(archive.read(name) for name in archive.namelist()
                      if name.endswith("/result.txt")) == [b"0.5\n", b"1e-07\n"]

    browser.click(str(ids[0]))
    browser.sees("python3 train.py 0.5", ".source")
    assert browser.sees("loss", "[aria-label=Metrics] tr").split() == ["loss", "1.5"]
    assert list(plotted(browser).values()) == [[6, 3, 2, None, 3, 1.5]]


def test_only_the_failed_tasks_are_rerun_and_the_page_says_that_they_were(lab, ada, desk, browser):
    made = ada.json("submit", "--array", "1-8", "--pack", 8, "--", "sh", "-c",
                    f"[ $((BERTH_TASK_ID % 3)) != 2 ] || [ -e {lab.dir}/mended ]")
    group = made["group"]
    ada.berth("wait", group, status=1)
    (lab.dir / "mended").touch()
    browser.visit(f"/groups/{group}")
    browser.click("Rerun 3 that did not succeed")
    browser.click("Rerun 3 tasks")
    browser.sees("3 tasks that did not succeed were run again: 3 succeeded", ".notice")
    rows = ada.json("compare", group)
    assert [each["index"] for each in rows[8:]] == [2, 5, 8]
    assert job_column(browser) == [each["id"] for each in rows]
    assert browser.texts(".heading button") == ["Rerun all 8"]
    browser.visit(f"/jobs/{made['ids'][1]}")
    browser.sees(f"redone by {rows[8]['id']}: succeeded", ".facts")


def test_a_table_of_very_many_metrics_has_every_task_and_the_last_metrics(ada, desk, browser):
    made = ada.json("submit", "--array", "1-4", "--pack", 4, "--", "python3", "-c", """import json
with open("metrics.json", "w") as file:
    for name in [*(f"{number:060}" for number in range(9000)), "accuracy"]:
        print(json.dumps({name: 1}), file=file)""")
    ada.berth("wait", made["group"])
    browser.visit(f"/groups/{made['group']}")
    browser.sees("No room for 8,801 more metrics", ".comparison .note")
    assert job_column(browser) == made["ids"] and "accuracy" in browser.texts("th")


def test_chosen_tasks_are_cancelled_and_the_others_go_on(ada, desk, browser):
    made = ada.json("submit", "--hold", "--sweep", "a=1,10", "--sweep", "b=x,y", "--", "true")
    browser.visit(f"/groups/{made['group']}?text=a%3D1")
    until(lambda: job_column(browser) == made["ids"][:2], "the search")
    browser.find("[aria-label='Choose all']").click()
    browser.click("Cancel 2")
    browser.click("Cancel 2 tasks")
    browser.sees("2 cancelled", ".legend")
    assert [each["state"] for each in ada.json("compare", made["group"])] == \
        ["cancelled", "cancelled", "waiting", "waiting"]
    ada.berth("cancel", made["group"])


def test_a_colleagues_private_sweep_has_no_values_metrics_or_curves(lab, ada, desk, browser):
    group = ada.json("submit", "--private", "--sweep", "idea=moon", "--", "sh", "-c",
                     """echo '{"gain": 1}{"gain": 2}' >$BERTH_METRICS""")["group"]
    ada.berth("wait", group)
    browser.sign_in(lab.admin)
    browser.visit(f"/groups/{group}")
    page = browser.sees("Only its owner")
    assert "moon" not in page and "gain" not in page and "Curves" not in page


def test_a_job_is_being_cancelled_while_its_agent_is_offline(ada, desk, browser):
    job = ada.shell("sleep 600")
    ada.reaches(job, "running")
    desk.go_offline()
    try:
        browser.visit(f"/jobs/{job}")
        browser.click("Cancel")
        browser.click("Cancel the job")
        browser.sees("being cancelled", ".heading")
        browser.sees("stopped when the agent is back", ".notice")
        assert browser.texts(".heading button") == ["Rerun"]
    finally:
        desk.start()
    until(lambda: browser.texts(".heading .badge") == ["cancelled"], "the end")
