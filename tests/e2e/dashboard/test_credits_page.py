"""The page of credits."""
import datetime

import pytest

from browser import plotted, rows_of
from lab import until
from past import add_charge, add_jobs

pytestmark = pytest.mark.usefixtures("desk")  # which must be the lab's first agent


def in_days(count):
    return datetime.date.today() + datetime.timedelta(count)


def grant(lab, cluster, *words):
    lab.unjoined_agent(cluster)
    lab.admin.berth("credits", "grant", cluster, *words)


def figures(browser, card):
    """The labelled figures of a card, once it has any."""
    return dict(each.split("\n") for each in until(
        lambda: browser.texts(f"[aria-label='{card}'] .facts > div")))


def exported(browser, card, name):
    browser.click("CSV", f"[aria-label='{card}'] button")
    return rows_of(browser.downloaded(f"berth-{name}.csv"))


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
    assert (usage["user"], float(usage["cost_gpu-hours"])) == ("ada", balance["spent"])
    browser.click("CSV", "[aria-label=Ledger] button")
    assert [row["kind"] for row in rows_of(browser.downloaded("berth-ledger.csv"))] \
        == [entry["kind"] for entry in ada.json("credits ledger")]


def test_credit_of_which_nothing_is_spent_is_said_to_expire_unused(lab, ada, browser):
    grant(lab, "idle", 5000, "--starts", in_days(-30), "--expires", in_days(30))
    assert "5000 will expire unused" in ada.berth("credits").stdout
    for address in "/", "/credits":
        browser.visit(address)
        assert "5,000 will expire unused" in browser.sees("idle", ".allocation")


def test_a_report_for_any_dates_and_allocation_is_the_same_as_the_clis(lab, ada, browser):
    def same_as_cli(*scope):
        for card, name, words in [("By person", "usage-by-user", ["usage"]),
                                  ("By project", "usage-by-project", ["usage", "--by", "project"]),
                                  ("Totals", "totals", ["credits", "ledger", "--totals"]),
                                  ("Ledger", "ledger", ["credits", "ledger"])]:
            assert exported(browser, card, name) \
                == rows_of(ada.berth(*words, *scope, "--csv").stdout.encode()) != []

    grant(lab, "rtu", "2500.50", "--account", "eu", "--unit", "EUR")
    lab.admin.berth("credits", "grant", "rtu", 900, "--account", "nsf")
    adas, admins = add_jobs(lab, ("ada", "vision"), ("admin", ""))
    add_charge(lab, adas, "rtu/eu", "2025-02-28 23:59:59Z", 1000)
    add_charge(lab, adas, "rtu/eu", "2025-03-01 00:00Z", 127.66, gpu_hours=10)
    add_charge(lab, admins, "rtu/eu", "2025-03-31 23:59:59Z", 0.84, gpu_hours=2)
    add_charge(lab, adas, "rtu/nsf", "2025-03-10 12:00Z", 360.15)
    browser.visit("/credits?since=2025-03-01&until=2025-03-31")
    assert browser.sees("In all", "[aria-label='By person'] tr").split() \
        == "In all 13 0 128.50 EUR 360.15 gpu-hours".split()
    same_as_cli("--since", "2025-03", "--until", "2025-03")

    browser.click("rtu eu", "option")
    browser.click("Show")
    browser.sees("Report of rtu eu")
    assert browser.sees("In all", "[aria-label='By project'] tr").split() \
        == "In all 12 0 128.50 EUR".split()
    assert figures(browser, "Totals")["Charged for jobs"] == "128.50"
    same_as_cli("--since", "2025-03", "--until", "2025-03", "--allocation", "rtu/eu")

    browser.click("This period")
    browser.sees("1,128.50 EUR", "[aria-label='By person']")
    assert figures(browser, "Totals") == {
        "Opening": "0", "Granted": "2,500.50", "Charged for jobs": "1,128.50", "Closing": "1,372"}
    assert figures(browser, "Burn-down").items() >= {
        "Granted": "2,500.50", "Spent": "1,128.50", "Available": "1,372"}.items()

    browser.resize(390, 800)
    try:
        browser.sees("1,128.50 EUR", "[aria-label='By person']")
        assert browser.sees("127.66", "[aria-label=Ledger] td").split() == ["127.66", "EUR"]
        until(lambda: browser.run("return [...document.querySelectorAll('html, .table')]"
                                  ".every(each => each.scrollWidth <= each.clientWidth)"))
    finally:
        browser.resize(1280, 900)
    browser.visit("/credits?since=2025-03-02&until=2025-03-01")
    browser.sees("ends before it starts", "[aria-label=Ledger]")


@pytest.mark.parametrize("cluster, used, spent, words", [
    ("spare", 636, "0", "its unused 364 was written off"),
    ("owing", 1040.5, "40.50", "Spent includes a debt of 40.50 from the previous period"),
])
def test_a_renewed_period_starts_afresh_and_names_what_the_last_left(
        lab, ada, browser, cluster, used, spent, words):
    grant(lab, cluster, 1000, "--starts", in_days(-40), "--expires", in_days(9), "--renew", "year",
          "--overdraft", "25%")
    add_charge(lab, *add_jobs(lab, ("ada", "")), cluster, in_days(-20), used)
    lab.server.sql(f"UPDATE allocations SET expires = '{in_days(-2)}' WHERE cluster = '{cluster}'")
    browser.visit(f"/credits?cluster={cluster}")
    assert "It renews each year with 1,000" in browser.sees(words, ".figures")
    assert figures(browser, "Burn-down").items() >= {
        "Granted": "1,000", "Spent": spent, "Overdraft": "250"}.items()
    assert "of 1,000 gpu-hours\nWith the overdraft of 250" in browser.sees(cluster, ".allocation")
    browser.sees("Nothing was used", "[aria-label='By person']")
    assert figures(browser, "Totals").items() >= {
        "Opening": "0" if spent == "0" else f"-{spent}", "Granted": "1,000"}.items()

    browser.click("All")
    browser.sees("In all", "[aria-label='By person']")
    browser.sees("charge", "[aria-label=Ledger]")
    assert browser.texts("[aria-label=Ledger] .badge") \
        == ["renewal", *["write-off"] * (used < 1000), "charge", "grant"]
    totals, = ada.json("credits ledger", "--totals", "--allocation", cluster)
    assert [totals[key] for key in ("granted", "charged", "written_off", "closing")] \
        == [2000, used, max(0, 1000 - used), ada.balance(cluster)["available"]]


def test_a_run_that_the_ledger_splits_between_periods_is_explained(lab, ada, browser):
    grant(lab, "split", 100)
    job, = add_jobs(lab, ("ada", ""))
    add_charge(lab, job, "split", "2025-01-31 23:59:59Z", 3)
    lab.server.sql(f"UPDATE uses SET at = '2025-02-01 01:00Z' WHERE job_id = {job}")
    browser.visit("/credits?cluster=split&until=2025-01")
    browser.sees("Usage has 0 for these dates", "[aria-label=Totals]")
    assert "`berth usage` has 0 gpu-hours for split" in ada.berth(
        "credits", "ledger", "--totals", "--until", "2025-01").stderr


def test_the_credit_left_is_what_placement_uses(lab, ada, browser):
    agent = lab.joined_agent("site")
    lab.admin.berth("credits", "rate", "site", "--cpu-hour", 1)
    lab.admin.berth("credits", "grant", "site", 298)
    report = '[{"available": 10}]'
    lab.server.sql(f"INSERT INTO balance_reports SELECT id, '{report}', now() FROM agents"
                   f" WHERE cluster = '{agent.cluster}' ON CONFLICT (agent_id)"
                   " DO UPDATE SET balances = excluded.balances, read_at = now()")
    assert "10 are left by the site's own" in ada.refused(
        "submit", "--cluster", "site", "--time", "11h", "--", "true")
    browser.visit("/")
    assert "10 of 298 gpu-hours\nBy the site's own balance" \
        in browser.sees("of 298", ".allocation")

    lab.admin.berth("credits", "accept", "site")
    browser.visit("/credits?cluster=site")
    browser.sees("Spent includes 288 charged to match the site's balance", ".figures")
    assert figures(browser, "Totals")["Adjusted to the site"] == "-288"
    browser.sees("adjustment", "[aria-label=Ledger] .badge")


def test_money_keeps_its_cents(browser):
    assert browser.run("return arguments[0].map((await import('./web/format.js')).money)",
                       [0, 5000, 2500.5, 1261999.75, -12.345678, 0.000278, 0.05, 1.005]) \
        == ["0", "5,000", "2,500.50", "1,261,999.75", "-12.35", "0.00028", "0.05", "1.01"]


def test_text_in_a_csv_file_is_no_formula_and_a_number_stays_one(browser):
    values = ["=1", " +1", "-1", "@a", "\t=1", "a\r\n=1", "a;=1", 'a"b', ["=a", "b"], -1.5, None]
    assert browser.run("const { csv } = await import('./web/csv.js');"
                       "return csv(['v'], arguments[0].map(v => ({ v })))", values).split("\r\n") \
        == ["v", "'=1", "' +1", "'-1", "'@a", "' =1", "a  =1", '"a;=1"', '"a""b"', "'=a b", "-1.5",
            "", ""]
