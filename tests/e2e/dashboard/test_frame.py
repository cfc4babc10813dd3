"""What every page gets from the frame: its time zone, its place, and word of a frozen server."""
import datetime
import json
import signal
import time
import zoneinfo

import pytest

from lab import until
from past import add_charge, add_jobs

pytestmark = pytest.mark.usefixtures("desk")  # which must be the lab's first agent

LOS_ANGELES = "America/Los_Angeles"


@pytest.fixture
def in_los_angeles(lab, browser):
    """The browser is there, and the server in Tokyo."""
    if lab.server.env["TZ"] == "UTC":
        lab.server.stop()
        lab.server.env = dict(lab.env, TZ="Asia/Tokyo")
        lab.server.start()
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": LOS_ANGELES})
    yield {"TZ": LOS_ANGELES}
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def test_a_job_is_found_under_the_day_that_it_shows(lab, ada, browser, in_los_angeles):
    early, late, after = add_jobs(lab, *[("ada", "zones")] * 3)
    for job, at in (early, "02 07:00"), (late, "03 07:59"), (after, "03 08:00"):  # 25 hours apart
        lab.server.sql(f"UPDATE jobs SET submitted_at = '2025-11-{at}Z' WHERE id = {job}")
    for first, last, found in [("2025-11-02", "2025-11-02", [late, early]),
                               ("3 Nov 2025", "2025-11", [after]),
                               ("2025-11-02T23:59", "2025-11-02T23:59", [late])]:
        browser.visit(f"/jobs?since={first}&until={last}")
        browser.sees("past", "tbody")
        assert browser.texts("tbody a.name") == [f"{job} past" for job in found]
        assert found == sorted((job["id"] for job in json.loads(ada.berth(
            "history", "--json", "--since", first, "--until", last, env=in_los_angeles).stdout)),
            reverse=True)
    browser.visit(f"/jobs/{late}")
    browser.sees("2 Nov 2025, 23:59")
    assert browser.texts("#zone") == [f"Times in {LOS_ANGELES}"]


def test_credits_go_by_the_viewers_days(lab, ada, browser, in_los_angeles):
    zone = zoneinfo.ZoneInfo(LOS_ANGELES)
    day = datetime.datetime.now(zone).date() - datetime.timedelta(5)
    lab.unjoined_agent("west")
    lab.admin.berth("credits", "grant", "west", 100, "--starts", day, "--expires", "2099-03-31",
                    env=in_los_angeles)
    add_charge(lab, *add_jobs(lab, ("ada", "")), "west", f"{day} 23:30 {LOS_ANGELES}", 7)
    assert "2099-03-31" in ada.berth("credits", env=in_los_angeles).stdout
    browser.visit(f"/credits?cluster=west&since={day}&until={day}")
    browser.sees("31 Mar 2099", ".allocation")
    browser.sees("7 gpu-hours", "[aria-label='By person']")
    assert "23:30" in browser.sees("7 gpu-hours", "[aria-label=Ledger] tr")
    label, left = until(lambda: browser.run("""
        const chart = window.Chart?.getChart(document.querySelector('canvas'));
        const point = chart?.data.datasets[0]?.data[1];
        return point && [chart.config.options.scales.x.ticks.callback(point.x), point.y]"""))
    assert label.startswith(f"{day.day} {day:%b}") and left == 93


def test_back_returns_to_the_same_place_in_a_list(lab, browser):
    jobs = add_jobs(lab, *[("ada", "many")] * 50)
    browser.visit("/jobs?project=many")
    browser.sees(f"{jobs[5]} past")
    link = f"document.querySelector('a[href=\"#/jobs/{jobs[5]}\"]')"
    place = f"return {link}?.getBoundingClientRect().top"
    before = browser.run(f"{link}.scrollIntoView({{ block: 'center' }}); {place}")
    assert browser.run("return scrollY") > 500
    browser.click(f"{jobs[5]} past")
    browser.sees("succeeded", ".heading")
    assert browser.run("return scrollY") == 0
    browser.driver.back()
    assert until(lambda: browser.run(place)) == before
    browser.click("Overview")
    browser.sees("Overview", "[aria-current=page]")
    browser.click("Jobs")
    browser.sees(f"{jobs[5]} past")
    assert browser.run("return scrollY") == 0

    # The list saves its place once more after the address has changed.
    browser.run(f"{link}.scrollIntoView(); {link}.click(); document.body.click()")
    browser.sees("succeeded", ".heading")
    assert browser.run("return scrollY") == 0


def test_a_download_may_take_any_time_while_it_makes_progress(ada, browser):
    job = ada.shell("head -c 300000 /dev/urandom | base64")
    ada.finish(job)
    browser.driver.set_network_conditions(latency=0, throughput=80_000)
    try:  # A call's patience is cut from a minute to three seconds, and the log takes five.
        size, took = browser.run("""
            const { getBytes } = await import('./web/api.js');
            const real = setTimeout, start = Date.now();
            window.setTimeout = (act, ms) => real(act, ms === 60000 ? 3000 : ms);
            const log = await getBytes(`jobs/${arguments[0]}/log`, {})
                .finally(() => { window.setTimeout = real; });
            return [log.length, Date.now() - start]""", job)
    finally:
        browser.driver.delete_network_conditions()
    assert size == len(ada.log(job)) and took > 3000


def test_every_page_notices_a_frozen_server_within_15_seconds(lab, ada, browser):
    def in_each_window():
        for window in driver.window_handles:
            driver.switch_to.window(window)
            yield

    driver, first = browser.driver, browser.driver.current_window_handle
    ended, running = ada.finish(ada.shell("true"))["id"], ada.shell("echo started; sleep 600")
    try:
        for address, text in [("/credits", "Ledger"), ("/jobs", "running"),
                              (f"/jobs/{ended}", "succeeded"), (f"/jobs/{running}", "started\n")]:
            driver.switch_to.new_window("window")
            driver.get(f"{browser.url}#{address}")
            browser.sees(text)
        for _ in in_each_window():
            browser.run("window.noticed = null; new MutationObserver(() => noticed ??= Date.now())"
                        ".observe(document.getElementById('outage'), { childList: true })")
        lab.server.process.send_signal(signal.SIGSTOP)
        frozen = time.time()
        for _ in in_each_window():
            browser.sees("has not answered", "#outage")
            assert 0 < browser.run("return noticed") / 1000 - frozen < 15, browser.address
        lab.server.process.send_signal(signal.SIGCONT)
        ada.berth("cancel", running)
        for _ in in_each_window():
            until(lambda: browser.texts("#outage") == [""], "the notice to go")
            if browser.address == f"/jobs/{running}":
                browser.sees("cancelled", ".heading")
    finally:
        lab.server.process.send_signal(signal.SIGCONT)
        for _ in in_each_window():
            if driver.current_window_handle != first:
                driver.close()
        driver.switch_to.window(first)
