"""The list of jobs."""
from selenium.webdriver.support.select import Select

from browser import rows_of
from lab import until


def test_filters_live_in_the_address_and_groups_are_folded(ada, desk, browser):
    gate = ada.shell("sleep 600", "--name", "=1+1, \"é\"", "--project", "folded")
    group = ada.json("submit", "--array", "1-60", "--after", gate, "--name", "sweep",
                     "--project", "folded", "--", "true")["group"]
    browser.press("/", "FOLDED")
    until(lambda: browser.address == "/jobs?text=FOLDED", "the search")
    until(lambda: len(browser.texts("tbody tr")) == 2, "its results")
    browser.click("CSV")
    rows = rows_of(browser.downloaded("berth-jobs.csv"))
    assert len(rows) == 61 and rows[-1]["name"] == "'=1+1, \"é\""

    Select(browser.find("[name=state]")).select_by_value("lost")
    browser.sees("No job matches")
    browser.driver.refresh()
    browser.sees("No job matches")
    assert browser.find("[name=text]").get_attribute("value") == "FOLDED"
    browser.click("Clear the filters")
    assert "60 tasks" in browser.sees("60 waiting", "tr")

    browser.click(f"{group} sweep")
    until(lambda: len(browser.texts(".comparison tbody tr")) == 60, "its tasks")
    browser.click("Cancel")
    browser.click("Cancel the group")
    browser.sees("60 cancelled", ".legend")
    ada.berth("cancel", gate)
    browser.visit("/jobs?since=soon")
    browser.sees("soon", ".notice")


def test_a_groups_row_counts_its_failures_and_is_found_by_any_words(ada, desk, browser):
    sent = ada.json("submit", "--sweep", "code=0,3,4,5", "--name", "resnet",
                    "--", "sh", "-c", "exit {code}")
    group = sent["group"]
    ada.berth("wait", group, status=None)
    assert "3 failed, 1 succeeded" in ada.berth("ls").stdout
    for words in group, "failed desk resnet ada":
        browser.visit(f"/jobs?text={words}")
        assert f"{group} resnet" in browser.sees("3 failed, 1 succeeded", "tr")
        assert browser.texts("tbody .toned") == ["3 failed"]
    browser.visit(f"/jobs?text={sent['ids'][2]}")
    browser.sees("code=4", "tbody tr:first-child")


def test_a_row_says_being_cancelled_also_while_its_agent_is_offline(lab, ada, browser):
    agent = lab.agent("away")
    sent = ada.json("submit", "--cluster", "away", "--name", "doomed", "--sweep", "nap=0,600",
                    "--", "sleep", "{nap}")
    group = sent["group"]
    ada.finish(sent["ids"][0])  # so the first task is neither stale nor cancelled
    ada.reaches(sent["ids"][1], "running")
    agent.go_offline()

    def says(state):
        for text, subject in ("doomed", group), (sent["ids"][1],) * 2:
            browser.visit(f"/jobs?text={text}")
            assert browser.sees(state, "tbody tr:first-child .badge") == state
            assert state in ada.berth(*["ls"] if subject == group else ["history", text]).stdout

    says("running?")
    ada.berth("cancel", group)
    says("being cancelled")
    for subject in group, sent["ids"][1]:
        assert "being cancelled" in ada.berth("show", subject).stdout
    agent.start()
    ada.finish(sent["ids"][1])
    browser.visit("/jobs?text=doomed")
    browser.sees("1 succeeded, 1 cancelled", "tr")
    assert browser.texts("tbody .badge") == []
