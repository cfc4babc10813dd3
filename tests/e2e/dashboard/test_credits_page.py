"""The page of credits."""
import pytest

from browser import plotted, rows_of


def test_credits_are_plotted_to_their_expiry_and_exported(lab, ada, desk, browser):
    lab.admin.berth("credits", "grant", "desk", 5000, "--expires", "2099-06-30")
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 3600)
    lab.admin.berth("credits", "budget", "--project", "speech", 70, "--per", "month")
    ada.finish(ada.shell("sleep 0.1", "--time", "1m", "--project", "speech"))
    balance = ada.balance("desk")
    left = pytest.approx(balance["granted"] - balance["spent"])
    browser.click("Credits")
    browser.sees("of 5,000 gpu-hours", ".allocation")
    series = plotted(browser)
    assert series["Left"][-1] == left == series["Forecast"][0] and series["Forecast"][1] < 5000
    assert series["Even pace to the expiry"] == [balance["granted"], 0]
    assert "70 a month" in browser.sees("project speech", "[aria-label=Budgets]")
    browser.sees("ada", "[aria-label='By person']")
    browser.sees("speech", "[aria-label='By project']")
    browser.click("CSV", "[aria-label='By person'] button")
    usage, = rows_of(browser.downloaded("berth-usage-by-user.csv"))
    cost, unit = usage["cost"].split()
    assert (usage["user"], float(cost), unit) == ("ada", balance["spent"], "gpu-hours")
    browser.click("CSV", "[aria-label=Ledger] button")
    assert [row["kind"] for row in rows_of(browser.downloaded("berth-ledger.csv"))] \
        == [entry["kind"] for entry in ada.json("credits ledger")]


def test_text_in_a_csv_file_is_no_formula_and_a_number_stays_one(browser):
    values = ["=1", " +1", "-1", "@a", "\t=1", "a\r\n=1", "a;=1", 'a"b', ["=a", "b"], -1.5, None]
    assert browser.run("const { csv } = await import('./web/csv.js');"
                       "return csv(['v'], arguments[0].map(v => ({ v })))", values).split("\r\n") \
        == ["v", "'=1", "' +1", "'-1", "'@a", "' =1", "a  =1", '"a;=1"', '"a""b"', "'=a b", "-1.5",
            "", ""]
