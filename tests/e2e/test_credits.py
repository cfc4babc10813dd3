import concurrent.futures
import csv
import io

import pytest

from lab import until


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
    job = ada.shell("sleep 2", "--gpu", "a40", "--gpus", 2, "--cpus", 4, "--time", "30m")
    assert ada.balance("yen")["held"] == (2 * 30 + 4 * 0.5) / 2
    lab.admin.berth("credits", "rate", "yen", "--gpu", "a40", "--gpu-hour", 999)

    ended = ada.finish(job)
    hours = ended["gpu_hours"] / 2
    assert 2 <= hours * 3600 < 60
    assert (ended["cost"], ended["cost_unit"]) == (pytest.approx(62 * hours, abs=1e-4), "EUR")
    ledger = ada.berth("credits", "ledger", "--csv").stdout
    assert [row["kind"] for row in csv.DictReader(io.StringIO(ledger))] == [
        "release", "charge", "hold", "grant"]


def test_an_unmetered_cluster_has_no_cost_but_counts_gpu_hours(lab, ada, yen):
    lab.agent(yen)
    ended = ada.finish(ada.shell("sleep 0.2", "--gpus", 2))
    assert ended["cost"] is None and ended["gpu_hours"] > 0


def test_a_job_that_costs_more_than_is_left_is_refused_with_the_figures(lab, ada, metered):
    lab.admin.berth("credits", "grant", "desk", 3)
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
    assert ada.json("credits") == [{
        "cluster": "desk", "account": None, "unit": "gpu-hours", "granted": 0.3, "spent": 0,
        "held": 0, "available": 0.3, "site_balance": None, "expires": "2099-10-31T23:59:59Z"}]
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
    lab.admin.berth("credits", "grant", "desk", 100, "--expires", "2099-01-01")
    lab.server.sql("UPDATE allocations SET expires = '2020-01-01'")
    assert ada.balance("desk")["available"] == 0
    assert "expired on 2020-01-01" in ada.refused("submit", "--", "true")
    assert "--expires" in lab.admin.refused("credits", "grant", "desk", 10)
    assert lab.admin.json("credits grant", "desk", 10, "--expires", "2099-01-01")["available"] == 10
