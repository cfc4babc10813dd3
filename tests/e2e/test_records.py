"""Jobs are charged by their scheduler's records, and by the period in which the use happened."""
import time

import pytest

from ledger import AUDIT
from puppet import Puppet, direct_run, stamp

HOUR = 3600
CORRECTED = "corrected by the scheduler's record"


@pytest.fixture
def far(lab):
    agent = Puppet(lab, "far")
    agent.orders()
    agent.survey(8, None)
    yield agent
    assert lab.server.sql(AUDIT).stdout == ""


@pytest.fixture
def began():
    return int(time.time()) - 100 * HOUR


def grant(lab, amount, starts, *words):
    return lab.admin.json("credits grant", "far", amount, "--starts", stamp(starts), *words)


def place(ada, far, *options):
    """Gives a job of one GPU, and its attempt's id."""
    job = ada.submit("--gpus", 1, "--time", "10h", *options, "--", "true")
    return job, next(order["attempt_id"] for order in far.orders() if order["job_id"] == job)


def end(far, attempt_id, start, seconds, **more):
    run = {"number": 0, "started_ms": start * 1000, "ended_ms": (start + seconds) * 1000}
    far.report({"attempt_id": attempt_id, "stage": "ended", "outcome": "succeeded", "exit_code": 0,
                "scheduler_id": "77", "runs": [run], **more})


def record(start, seconds, gpus=1, **more):
    more = {"is_recorded": True, "counts_gpus": True, **more}
    return direct_run(77, start, seconds, gpus, **more)


def used(ada, job):
    shown = ada.show(job)
    return shown["gpu_hours"], shown["cost"]


def entries(ada, *kinds):
    return [(each["kind"], each["amount"], each["at"], each["note"])
            for each in reversed(ada.json("credits ledger")) if each["kind"] in kinds]


def figures(ada):
    return [ada.balance("far")[key] for key in ("granted", "spent", "held", "available")]


def test_a_record_corrects_a_job_at_the_rates_of_its_placement(lab, ada, far, began):
    grant(lab, 1000, began, "--unit", "EUR")
    lab.admin.berth("credits", "rate", "far", "--gpu-hour", 2, "--cpu-hour", 0.5)
    lab.admin.berth("credits", "budget", "--user", "ada", 100)
    job, attempt_id = place(ada, far)
    lab.admin.berth("credits", "rate", "far", "--gpu-hour", 99)
    end(far, attempt_id, began, 4 * HOUR)
    assert used(ada, job) == (4, 10)

    whole = {"attempt_id": attempt_id, "resources": {"nodes": 1, "cpus": 64, "gpus": 8}}
    queue, books = record(began, 5 * HOUR, is_recorded=False, **whole), record(began, HOUR, **whole)
    far.imports(queue, queue)
    assert used(ada, job) == (40, 240)
    far.imports(books, queue, books)
    assert used(ada, job) == (8, 48)
    assert [(amount, note) for _, amount, _, note in entries(ada, "charge")] == [
        (10, None), (230, CORRECTED), (-192, CORRECTED)]
    assert entries(ada, "charge")[2][2] == stamp(began + 4 * HOUR)  # as the time that it gives back
    assert figures(ada) == [1000, 48, 0, 952]
    assert ada.json("usage")[0]["gpu_hours"] == ada.json("credits budget")[0]["used"] == 8
    assert [each["id"] for each in ada.json("history")] == [job]


def test_a_grant_in_billing_needs_no_rates(lab, ada, far, began):
    grant(lab, 1000, began, "--unit", "billing")
    bill = {"has_billing": True, "billing": 18, "qos": "long", "surcharge": 3_000_000}
    job, attempt_id = place(ada, far)
    far.imports(record(began, 2 * HOUR, attempt_id=attempt_id, **bill),  # before the agent's report
                direct_run(78, began, HOUR, 2, is_recorded=True, **bill))
    end(far, attempt_id, began + 60, HOUR)
    assert [used(ada, each) for each in (job, job + 1)] == [(2, 144), (2, 72)]
    assert figures(ada) == [1000, 216, 0, 784]


def test_a_record_is_taken_only_from_the_agents_owner_on_its_cluster(lab, ada, far, began):
    job, attempt_id = place(ada, far)
    end(far, attempt_id, began, HOUR)
    for stranger in Puppet(lab, "far", lab.member("grace")), Puppet(lab, "near"):
        stranger.imports(record(began, 9 * HOUR, attempt_id=attempt_id))
    far.imports(record(began, 9 * HOUR, attempt_id="0" * 16))
    assert [(each["id"], each["gpu_hours"]) for each in ada.json("history")] == [(job, 1)]
    Puppet(lab, "far").imports(record(began, 2 * HOUR, attempt_id=attempt_id))
    assert used(ada, job) == (2, None)


def test_a_job_that_the_site_renamed_is_charged_by_its_record(lab, ada, far, began):
    job, attempt_id = place(ada, far)
    end(far, attempt_id, began, HOUR)
    far.imports(record(began, 2 * HOUR, 3, folder=f"/work/jobs/{job}-{attempt_id}"))
    assert [(each["id"], each["gpu_hours"]) for each in ada.json("history")] == [(job, 6)]


def test_after_a_restore_records_wait_for_the_agents_replay(lab, ada, far, began):
    job, attempt_id = place(ada, far)
    end(far, attempt_id, began, HOUR)
    lab.server.sql("INSERT INTO recovering_agents (agent_id, cluster, owner, shared)"
                   " SELECT id, cluster, 'ada', false FROM agents")
    with pytest.raises(AssertionError, match="restored"):
        far.imports(record(began, 2 * HOUR, attempt_id=attempt_id))
    lab.server.sql("UPDATE recovering_agents SET state = 'answered'")
    far.imports(record(began, 2 * HOUR, attempt_id=attempt_id))
    assert used(ada, job) == (2, None)


def test_idle_gpu_hours_follow_a_correction(lab, ada, far, began):
    job, attempt_id = place(ada, far)
    lab.server.sql(f"""INSERT INTO gpu_records VALUES ({job}, '{attempt_id}', 0,
        '{{"gpus": 1, "measured_s": {4 * HOUR}, "idle_gpu_s": {2 * HOUR}}}')""")
    end(far, attempt_id, began, 4 * HOUR)
    for seconds, is_recorded, idle in (5 * HOUR, False, 2), (HOUR, True, 0.5):
        far.imports(record(began, seconds, attempt_id=attempt_id, is_recorded=is_recorded))
        [usage] = ada.json("usage")
        assert (usage["gpu_hours"], usage["idle_gpu_hours"]) == (seconds / HOUR, idle)


def test_accounting_corrects_a_direct_job_downwards(lab, ada, far, began):
    grant(lab, 1000, began)
    running = direct_run(77, began, 7 * HOUR, 2, state="running")
    queue = direct_run(77, began, 9 * HOUR, 2)
    for run, hours in (running, 14), (queue, 18), (record(began, 3 * HOUR), 3), (queue, 3):
        far.imports(run)
        assert used(ada, 1) == (hours, hours)
    assert ada.show(1)["gpus"] == 1
    assert entries(ada, "charge") == [("charge", 14, stamp(began + 7 * HOUR), None),
                                      ("charge", 4, stamp(began + 9 * HOUR), None),
                                      ("charge", -15, stamp(began + 3 * HOUR), CORRECTED)]


def test_the_schedulers_time_limit_holds(lab, ada, far, began):
    grant(lab, 100, began)
    lab.admin.berth("credits", "budget", "--user", "ada", 100)
    job, attempt_id = place(ada, far)
    for hours in 2, 30, 3:
        far.report({"attempt_id": attempt_id, "stage": "queued", "time_s": hours * HOUR})
        assert ada.show(job)["time_limit_s"] == hours * HOUR
        assert ada.balance("far")["held"] == ada.json("credits budget")[0]["held"] == hours
    end(far, attempt_id, began, 3 * HOUR, outcome="timeout", cause="time_limit")
    assert ada.show(job)["time_limit_s"] == 3 * HOUR
    assert "cut its time limit to 3h" in ada.show(job)["advice"]
    assert figures(ada) == [100, 3, 0, 97]


def test_a_budget_holds_the_gpus_that_a_job_is_expected_to_get(lab, ada, far):
    lab.admin.berth("credits", "budget", "--user", "ada", 100)
    place(ada, far)
    lab.server.sql("""UPDATE attempts
                      SET shape = shape || '{"expected": {"gpus": 8, "cpus": 64}}'""")
    assert ada.json("credits budget")[0]["held"] == 80


def test_use_that_is_reported_after_a_renewal_is_paid_by_its_own_period(lab, ada, far, began):
    turn = began + 50 * HOUR
    grant(lab, 20, began, "--expires", "2099-01-01", "--renew", "year")
    far.imports(direct_run(1, began, 5 * HOUR))
    lab.server.sql(f"UPDATE allocations SET expires = '{stamp(turn)}'")
    assert figures(ada) == [20, 0, 0, 20]

    far.imports(direct_run(2, began + HOUR, 6 * HOUR), direct_run(3, began - 9 * HOUR, HOUR))
    assert [used(ada, job) for job in (2, 3)] == [(6, 6), (1, None)]
    assert figures(ada) == [20, 0, 0, 20]
    far.imports(direct_run(4, turn - 4 * HOUR, 7 * HOUR))
    assert figures(ada) == [20, 3, 0, 17]
    assert entries(ada, "grant", "charge")[2:] == [
        ("grant", -15, stamp(turn), "expired unused"),
        ("grant", 20, stamp(turn + 1), "renewal"),
        ("charge", 6, stamp(began + 7 * HOUR), None),
        ("grant", 6, stamp(turn), "used before it expired"),
        ("charge", 4, stamp(turn), None),
        ("grant", 4, stamp(turn), "used before it expired"),
        ("charge", 3, stamp(turn + 3 * HOUR), None)]

    # The old period has 5 left. It runs into debt, and a record takes it out again.
    far.imports(direct_run(77, began, 9 * HOUR))
    assert figures(ada) == [20, 3 + 4, 0, 13]
    far.imports(record(began, HOUR))
    assert figures(ada) == [20, 3, 0, 17]
    assert entries(ada, "grant")[-1] == ("grant", -4, stamp(turn), "expired unused")
    today = lab.server.request("GET", "/v1/credits/days?cluster=far", token=ada.token)[1][-1]
    assert (today["granted"], today["spent"]) == (20, 3)
    assert "more than the 20" in lab.admin.refused("credits", "grant", "far", -21)


def test_each_period_pays_for_what_was_used_in_it_however_late_it_is_granted(lab, ada, far, began):
    turn = began + 50 * HOUR
    grant(lab, 100, began)
    job, attempt_id = place(ada, far)
    lab.server.sql(f"UPDATE allocations SET expires = '{stamp(turn)}'")
    far.imports(direct_run(1, turn - 9 * HOUR, 7 * HOUR), direct_run(2, turn + HOUR, 2 * HOUR),
                direct_run(3, turn - HOUR, 4 * HOUR))
    grant(lab, 200, turn, "--expires", "2099-01-01")
    assert entries(ada, "grant")[1][1] == -(100 - 7 - 1)
    assert figures(ada) == [200, 2 + 3, 10, 185]

    # The job that was running all along ran for 4 hours before the renewal, and for 2 after it.
    far.imports(record(turn - 4 * HOUR, 6 * HOUR, attempt_id=attempt_id))
    end(far, attempt_id, turn - 4 * HOUR, 6 * HOUR)
    assert used(ada, job) == (6, 6)
    assert figures(ada) == [200, 7, 0, 193]


def test_what_a_lost_run_was_overcharged_goes_back_to_the_period_that_paid(lab, ada, far, began):
    turn = began + 50 * HOUR
    grant(lab, 100, began, "--expires", "2099-01-01", "--renew", "year")
    job, attempt_id = place(ada, far)
    lab.server.sql(f"UPDATE allocations SET expires = '{stamp(turn)}'")
    far.report({"attempt_id": attempt_id, "stage": "ended", "outcome": "lost", "scheduler_id": "77",
                "runs": [{"number": 0, "started_ms": (turn - 2 * HOUR) * 1000}]})
    assert figures(ada) == pytest.approx([100, 8, 0, 92], abs=0.01)
    far.imports(record(turn - 2 * HOUR, HOUR, attempt_id=attempt_id))
    assert used(ada, job) == (1, 1)
    assert figures(ada) == pytest.approx([100, 0, 0, 100], abs=0.01)
