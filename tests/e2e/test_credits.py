import concurrent.futures
import csv
import datetime
import io
import re
import time
import zoneinfo

import pytest

from lab import until, write
from ledger import await_records


@pytest.fixture
def metered(lab):
    """An agent that is not running yet, on a cluster where a CPU-hour costs 1."""
    agent = lab.joined_agent("desk")
    lab.admin.berth("credits", "rate", "desk", "--cpu-hour", 1)
    return agent


def test_twenty_submissions_at_once_hold_no_more_than_was_granted(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 5.5)
    command = f"until [ -e {lab.dir}/go-on ]; do sleep 0.1; done"
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        jobs = list(pool.map(lambda _: ada.shell(command, "--gpus", 1, "--time", "1h"), range(20)))
    assert len(set(jobs)) == 20
    assert (ada.balance("yen")["held"], ada.balance("yen")["available"]) == (5, 0.5)
    assert sum("other jobs hold" in (job["reason"] or "") for job in ada.json("ls")) == 15

    (lab.dir / "go-on").touch()
    ada.berth("wait", *jobs)
    await_records(lab)
    available = 0
    for entry in reversed(ada.json("credits ledger")):
        available += entry["amount"] * (1 if entry["kind"] in ("grant", "release") else -1)
        assert available >= 0 or entry["kind"] != "hold"
    assert (ada.balance("yen")["held"], ada.balance("yen")["available"]) == (0, round(available, 6))


def test_a_job_is_charged_for_its_real_time_at_the_rate_of_its_placement(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 1000, "--unit", "EUR")
    lab.admin.berth("credits", "rate", "yen", "--gpu-hour", 7, "--cpu-hour", 0.5)
    lab.admin.berth("credits", "rate", "yen", "--gpu", "A40", "--gpu-hour", 30)
    job = ada.shell(f"sleep 2; until [ -e {lab.dir}/go-on ]; do sleep 0.1; done",
                    "--gpu", "a40", "--gpus", 2, "--cpus", 4, "--time", "30m")
    assert ada.balance("yen")["held"] == (2 * 30 + 4 * 0.5) / 2
    lab.admin.berth("credits", "rate", "yen", "--gpu", "a40", "--gpu-hour", 999)
    (lab.dir / "go-on").touch()

    ada.finish(job)
    await_records(lab)
    ended = ada.show(job)
    minutes, seconds = map(int, yen.run("scontrol", "show", "job", ended["scheduler_id"])
                           .split("RunTime=00:")[1][:5].split(":"))
    hours = (60 * minutes + seconds) / 3600
    assert ended["gpu_hours"] == round(2 * hours, 6) >= round(4 / 3600, 6)
    assert (ended["cost"], ended["cost_unit"]) == (round(62 * hours, 6), "EUR")
    ledger = ada.berth("credits", "ledger", "--csv").stdout
    assert [row["kind"] for row in csv.DictReader(io.StringIO(ledger)) if not row["note"]] == [
        "release", "charge", "hold", "grant"]


def test_an_unmetered_cluster_has_no_cost_but_counts_gpu_hours(lab, ada, yen):
    lab.agent(yen)
    ended = ada.finish(ada.shell("sleep 1", "--gpus", 2))
    assert ended["cost"] is None and ended["gpu_hours"] > 0


def test_a_job_that_costs_more_than_is_left_is_refused_with_the_figures(lab, ada, metered):
    fresh = lab.admin.berth("credits", "grant", "desk", 3, "--expires", "2099-01-01")
    assert "unused" not in fresh.stdout  # nothing is spent yet, so there is no forecast
    assert "4h can cost 4 gpu-hours, and 3 are left" in ada.refused(
        "submit", "--time", "4h", "--", "true")
    ada.shell("true", "--time", "3h")


def test_cancelling_releases_the_hold_to_a_job_that_waits(lab, ada, metered):
    lab.admin.berth("credits", "grant", "desk", 3)
    metered.start()
    first, second = ada.shell("sleep 600", "--time", "2h"), ada.shell("true", "--time", "2h")
    ada.reaches(first, "running")
    assert ada.show(second)["state"] == "waiting"
    ada.berth("cancel", first)
    assert ada.finish(second)["state"] == "succeeded"
    until(lambda: ada.balance("desk")["held"] == 0)


def test_grants_add_up_exactly_and_a_mistake_is_corrected_by_a_new_entry(lab, ada, metered):
    for amount in "0.1", "0.2", "1000", "-1000":
        lab.admin.berth("credits", "grant", "desk", amount, "--expires", "2099-10-31")
    assert ada.balance("desk").items() >= {
        "cluster": "desk", "account": None, "unit": "gpu-hours", "granted": 0.3, "spent": 0,
        "held": 0, "available": 0.3, "site_balance": None,
        "expires": "2099-10-31T23:59:59Z"}.items()
    assert "append-only" in lab.server.sql("DELETE FROM ledger", status=1).stderr


@pytest.mark.parametrize("words, status, error", [
    ("desk lots", 2, "'lots' is not an amount"),
    ("desk 1e99", 2, "is not an amount"),
    ("desk -6", 1, "more than the 5 gpu-hours"),
    ("desk 1 --unit EUR", 1, "counted in gpu-hours"),
    ("desk 1 --expires 2001-01-01", 1, "expired already"),
    ("desk 1 --expires 2099-02-30", 2, "not a date"),
    ("dusk 1", 1, "no cluster dusk (it has desk)"),
])
def test_a_bad_grant_changes_nothing(lab, ada, metered, words, status, error):
    before = lab.admin.json("credits grant", "desk", 5)
    assert error in lab.admin.refused("credits", "grant", *words.split(), status=status)
    assert ada.json("credits") == [before]


def test_expired_credit_is_not_available_and_a_renewal_does_not_bring_it_back(lab, ada, metered):
    def grant(*words):
        return lab.admin.json("credits grant", "desk", *words)

    lab.admin.berth("credits", "grant", "desk", 100, "--expires", "2099-01-01")
    lab.server.sql("UPDATE allocations SET expires = '2020-01-01'")
    assert ada.balance("desk")["available"] == 0
    assert "expired at 2020-01-01T00:00:00Z" in ada.refused("submit", "--", "true")
    assert "--expires" in lab.admin.refused("credits", "grant", "desk", 10)
    assert grant(0, "--expires", "2099-01-01")["available"] == 100  # the site has extended it
    assert "once this one has expired" in lab.admin.refused(
        "credits", "grant", "desk", 10, "--starts", "2099-01-02", "--expires", "2099-12")
    lab.server.sql("UPDATE allocations SET expires = '2020-01-01'")
    assert grant(10, "--expires", "2099-01-01")["available"] == 10


def test_an_allocation_has_a_start_an_overdraft_and_a_renewal(lab, ada, metered):
    def grant(*words):
        return lab.admin.json("credits grant", "desk", *words)

    assert "--expires" in lab.admin.refused("credits", "grant", "desk", 8, "--renew", "year")
    assert "before it starts" in lab.admin.refused(
        "credits", "grant", "desk", 8, "--starts", "2099-02", "--expires", "2099-01")
    assert grant(8, "--starts", "2099-01-01", "--overdraft", "25%")["available"] == 0
    metered.start()
    assert "10 are left with the overdraft" in ada.refused("submit", "--time", "11h", "--", "true")
    job = ada.shell("true", "--time", "10h")
    assert "starts at 2099-01-01" in ada.show(job)["reason"]
    grant(0, "--starts", "yesterday")
    assert ada.finish(job)["state"] == "succeeded"
    assert "in use" in lab.admin.refused("credits", "grant", "desk", 1, "--starts", "2099-01-01")

    # It ends with a quarter in Auckland, and the server was off for several.
    grant("0,1k", "--expires", "2099-01-01", "--renew", "quarter")
    lab.server.sql("UPDATE allocations SET expires = '2025-09-30 10:59:59Z';"
                   "UPDATE uses SET at = '2025-09-01'")
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        balances = list(pool.map(ada.balance, ["desk"] * 4))
    assert {balance["available"] for balance in balances} == {100}
    assert balances[0]["expires"][5:] in {
        f"{day}T10:59:59Z" for day in ("03-31", "06-30", "09-30", "12-31")}
    assert [(entry["amount"], entry["note"]) for entry in ada.json("credits ledger")[:2]] == [
        (100, "renewal"), (-100, "expired unused")]
    assert grant(0, "--renew", "never")["renew"] is None


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Sydney"])
def test_a_renewal_ends_with_its_month_in_the_admins_zone_in_summer_and_winter(lab, metered, zone):
    for season in "01-31", "07-31":
        lab.admin.berth("credits", "grant", "desk", 5, "--expires", "2099-01", "--renew", "month",
                        env={"TZ": zone})
        lab.server.sql(f"UPDATE allocations SET expires = '2025-{season} 23:59:59 {zone}'")
        ends = datetime.datetime.fromisoformat(lab.admin.balance("desk")["expires"])
        after = (ends + datetime.timedelta(seconds=1)).astimezone(zoneinfo.ZoneInfo(zone))
        assert (after.day, after.hour, after.minute) == (1, 0, 0)


def test_a_profiles_rates_apply_until_an_admin_sets_one_and_cannot_be_lowered(lab, ada):
    def state(agent, cpu_hour):
        profile = agent.profile.read_text().partition("\nrates:")[0]
        agent.profile.write_text(f"{profile}\nrates: {{unit: EUR, cpu_hour: {cpu_hour}}}\n")
        agent.command("check")

    def price():
        spec = {"name": "job", "argv": ["true"], "resources": {"cpus": 1, "time_s": 3600}}
        return lab.server.request("POST", "/v1/placements", spec, ada.token)[1][0]["price"]

    adas, admins = lab.joined_agent("desk"), lab.joined_agent("desk", owner=lab.admin)
    lab.admin.berth("credits", "grant", "desk", 5)
    state(adas, 0.5)
    assert "rates are in EUR, not in gpu-hours" in ada.berth("credits").stderr
    lab.admin.berth("credits", "grant", "desk", -5)
    assert lab.admin.json("credits grant", "desk", 100)["unit"] == "EUR"
    assert price() == 0.5
    state(adas, 0)
    assert price() == 0.5
    state(admins, 2)
    assert price() == 2
    shown = lab.admin.berth("credits", "rate", "desk", "--cpu-hour", "1/4", "--gb-hour", 0).stdout
    assert price() == 0.25 and "ada, overruled" in shown
    assert lab.server.request("GET", "/v1/credits/rates", token=ada.token)[1] == [
        {"cluster": "desk", "cpu_hour": 0.25}]  # all that the first release can read
    state(admins, 0.1)
    lab.admin.berth("credits", "rate", "desk", "--reset")
    assert price() == 0.1


def test_the_sites_balance_is_shown_used_and_accepted(lab, ada, metered):
    def site_says(text):
        write(lab.dir / "new", text).rename(lab.dir / "balance")

    def funds(available):
        site_says(f"Id Name Balance Available\n-- ---- ------- ---------\n1 lab 99 {available}\n")

    funds(3)
    for agent in metered, lab.joined_agent("desk", owner=lab.admin):
        agent.shim("mam-balance", f"cat {lab.dir}/balance")
        agent.profile.write_text(agent.profile.read_text() + "balance: {every: 1s}\n")
        assert "The site's balance for lab: 3" in agent.command("check").stderr
        agent.start()
    lab.admin.berth("credits", "grant", "desk", 10)
    until(lambda: lab.server.sql("SELECT count(*) FROM balance_reports").stdout == "2\n")
    assert [ada.balance("desk")[key] for key in ("available", "site_balance", "difference")] == [
        10, 3, -7]
    assert re.search(r"3 +\d+s ago +7 less than the ledger", ada.berth("credits").stdout)
    assert re.search(r"3 +the site's own balance", ada.berth("credits").stdout)
    assert "3 are left by the site's own" in ada.refused("submit", "--time", "4h", "--", "true")

    site_says("Ada Lovelace: the database is down\n")
    until(lambda: "cannot read the site's balance" in ada.berth("credits").stderr)
    assert ada.balance("desk")["site_balance"] == 3
    assert "Lovelace" not in lab.server.sql("TABLE balance_reports").stdout

    assert "admin" in ada.refused("credits", "accept", "desk")
    for _ in range(2):
        accepted = lab.admin.json("credits accept", "desk")
        assert (accepted["available"], accepted["difference"]) == (3, 0)
    assert [(entry["kind"], entry["amount"], entry["note"]) for entry in ada.json("credits ledger")
            ] == [("charge", 7, "accepted the site's balance of 3"), ("grant", 10, None)]
    assert accepted["period"] == {"debt": 0, "adjustments": 7, "written_off": 0}
    funds(20)
    until(lambda: ada.balance("desk")["difference"] == 17 and not ada.balance("desk")["warnings"])
    assert lab.admin.json("credits accept", "desk")["granted"] == 27
    totals, = ada.json("credits ledger", "--totals")
    assert [totals[key] for key in ("granted", "adjusted", "charged", "closing")] == [10, 10, 0, 20]


def test_a_limit_in_slurm_is_found_without_being_asked_for(lab, ada, accounted_yen):
    accounted_yen.run("sacctmgr", "-i", "modify", "account", "lab", "set",
                      "GrpTRESMins=gres/gpu=6030")
    until(lambda: "gres/gpu=6030" in accounted_yen.run("sshare", "-P", "-o", "GrpTRESMins"))
    lab.admin.berth("credits", "grant", lab.agent(accounted_yen).cluster, 120, "--account", "lab")
    assert until(lambda: ada.balance("yen")["site_balance"]) == 100.5
    assert ada.balance("yen")["difference"] == -19.5


def test_a_budget_counts_a_race_once_and_refuses_or_holds_back(lab, ada, yen, jeanzay):
    def budget(*words):
        return lab.admin.json("credits budget", *words)

    def places():
        return int(lab.server.sql("SELECT count(*) FROM attempts WHERE stage = 'queued'").stdout)

    for cluster in yen, jeanzay:
        cluster.fill()
        lab.agent(cluster)
    budget("--user", "Ada", 5, "--per", "month")
    budget("--project", "speech", "1,5")
    assert "admin" in ada.refused("credits", "budget", "--user", "ada", 99)
    assert "no user eve" in lab.admin.refused("credits", "budget", "--user", "eve", 1)
    assert "--user or --project" in lab.admin.refused("credits", "budget", 1, status=2)
    assert "over project speech's budget of 1.5 GPU-hours: it can take 2" in ada.refused(
        "submit", "--project", "speech", "--gpus", 1, "--time", "2h", "--", "true")

    month = time.gmtime().tm_mon
    racer = ada.shell("sleep 1", "--gpus", 1, "--time", "3h")
    tasks = ada.berth("submit", "--array", "1-2", "--gpus", 1, "--time", "1h", "--", "true").stdout
    until(lambda: places() == 2 + 4)
    assert budget()[0]["held"] == 3 + 2
    late = ada.shell("true", "--gpus", 1, "--time", "1h")
    assert "ada's budget of 5 GPU-hours a month, which other jobs hold" in ada.show(late)["reason"]

    yen.run("scancel", *yen.queue("-t", "R"))
    ada.berth("wait", racer, late, *tasks.split())
    until(lambda: lab.server.sql("SELECT 1 FROM attempts WHERE stage <> 'ended'").stdout == "",
          "the rivals to be charged")
    await_records(lab)
    own = budget()[0]
    if time.gmtime().tm_mon != month:  # then some of the use is last month's
        lab.server.sql("UPDATE uses SET at = now()")
        own = budget()[0]
    assert own["held"] == 0 < own["used"] == ada.json("usage")[0]["gpu_hours"]
    lab.server.sql("UPDATE uses SET at = at - interval '40 days'")
    assert budget()[0]["used"] == 0
    assert [left["project"] for left in budget("--user", "ada", "--per", "month", "--remove")] == [
        "speech"]


def test_a_preset_brings_its_units_and_rates(lab, ada, jeanzay):
    def price(options):
        write(ada.project / "job.sh", f"#!/bin/sh\n#SBATCH -t 60 {options}\ntrue\n")
        plan = ada.berth("submit", "--dry-run", "--offer", "v100-32g", "job.sh").stdout
        return re.search(r"Price for its full 1h: (.*)\.", plan)[1]

    lab.joined_agent(jeanzay, "--site", "jean-zay", "--account", "abc")
    assert [lab.admin.json("credits grant", "jeanzay", "10k", "--account", account)["unit"]
            for account in ("abc@v100", "abc@cpu")] == ["gpu-hours", "core-hours"]
    assert price("--gres=gpu:1 -c 20") == "2 gpu-hours"
    assert price("--gres=gpu:1 --exclusive") == "4 gpu-hours"
