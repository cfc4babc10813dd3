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
    assert "60 tasks" in browser.sees("0 of 60 ended", "tr")

    browser.click(f"{group} sweep")
    browser.click("Older")
    until(lambda: len(browser.texts("tbody tr")) == 10, "the second page")
    browser.click("Cancel")
    browser.click("Cancel the group")
    browser.sees("60 cancelled", ".legend")
    ada.berth("cancel", gate)
    browser.visit("/jobs?since=soon")
    browser.sees("soon", ".notice")
