"""Usage, forecasts and the totals behind them, over a past that is written into the database."""
import csv
import datetime
import io
import json
import random
import re

import pytest

from lab import run
from past import HOUR_MS, add_charge, add_jobs, add_uses
from terminal import on_terminal


def test_usage_is_shown_by_each_key_and_in_each_form(lab, ada):
    for cluster, unit in ("rtu", "EUR"), ("yen", "gpu-hours"):
        lab.unjoined_agent(cluster)
        lab.admin.berth("credits", "grant", cluster, "10,000", "--unit", unit)
    assert "Nothing was used" in ada.berth("usage").stderr
    add_jobs(lab, ("ada", "speech"), ("admin", ""))
    add_uses(lab, f"""VALUES ('2026-01-31 23:00Z', 1, 'rtu', 'v100', 10 * {HOUR_MS}, 1, 1340000),
                             ('2026-02-01 01:00Z', 1, 'yen', 'a40', 30 * {HOUR_MS}, 2, 30000000),
                             ('2026-02-09 12:00Z', 2, 'old', 'a40', 4, NULL, 0)""")
    lab.server.sql(f"UPDATE uses SET idle_gpu_ms = 12 * {HOUR_MS} WHERE cluster = 'yen'")

    def hours(*words):
        return [(row["key"], round(row["gpu_hours"])) for row in ada.json("usage", *words)]

    assert ada.json("usage")[0] == {
        "key": "ada", "gpu_hours": 40, "idle_gpu_hours": 12,
        "costs": [{"unit": "EUR", "amount": 1.34}, {"unit": "gpu-hours", "amount": 30}]}
    assert hours("--by", "project") == [("speech", 40), (None, 0)]
    assert hours("--by", "cluster") == [("yen", 30), ("rtu", 10), ("old", 0)]
    assert hours("--by", "gpu", "--user", "ADA") == [("a40", 30), ("v100", 10)]
    assert hours("--by", "month") == [("2026-01", 10), ("2026-02", 30)]
    assert hours("--until", "31 Jan 2026") == hours("--cluster", "rtu") == [("ada", 10)]
    assert hours("--since", "2026-02", "--project", "speech") == [("ada", 30)]
    assert "could be 2026-02-01 or" in ada.refused("usage", "--since", "1/2/2026", status=2)
    assert "ends before" in ada.refused("usage", "--since", "today", "--until", "7d")

    assert list(csv.reader(io.StringIO(ada.berth("usage", "--csv").stdout))) == [
        ["user", "gpu_hours", "idle_gpu_hours", "cost_EUR", "cost_gpu-hours"],
        ["ada", "40", "12", "1.34", "30"], ["admin", "0.000001", "0", "", ""]]
    shown = on_terminal(ada, "usage", "--by", "cluster", env={"NO_COLOR": "1"})
    assert [len(bar) for bar in re.findall("█+", shown)] == [20, 6] and "in all" in shown
    assert "#" * 20 in on_terminal(ada, "usage", env={"LANG": "C"})
    assert "█" not in ada.berth("usage").stdout

    # A project is one however it is spelled, as it is for its budget.
    lab.server.sql("UPDATE jobs SET project = 'Speech' WHERE id = 2")
    lab.server.sql(f"UPDATE uses SET gpu_ms = {HOUR_MS} WHERE job_id = 2")
    assert hours("--by", "project") == [("Speech", 41)]
    assert len(ada.json("history", "--project", "SPEECH")) == 2

    # Excel needs a mark to read a file as UTF-8, and a pipe must not get one.
    lab.server.sql("UPDATE jobs SET name = 'été'")
    run(["sh", "-c", '"$0" history --csv > jobs.csv', ada.program], env=ada.env, cwd=ada.project)
    assert (ada.project / "jobs.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert ada.berth("history", "--csv").stdout.startswith("id,")


def test_the_totals_equal_the_uses_for_any_period_after_any_change(lab, ada):
    add_jobs(lab, ("ada", "a"), ("admin", "b"), ("ada", ""))
    add_uses(lab, """SELECT timestamptz '2025-12-01 00:00Z' + n * interval '3 hours', 1 + n % 3,
                     'yen', 'a40', 3600 * n, NULL, 0 FROM generate_series(1, 1000) n""")
    lab.server.sql("""UPDATE uses SET at = at + '5 days', gpu_ms = 2 * gpu_ms WHERE id % 7 = 0;
                      DELETE FROM uses WHERE id % 11 = 0;
                      UPDATE jobs SET project = 'b' WHERE id = 1""")
    uses = [line.split("|") for line in lab.server.sql(
        "SELECT extract(epoch FROM at)::bigint, project, gpu_ms"
        " FROM uses JOIN jobs j ON j.id = job_id").stdout.split()]
    start, chance = 1764547200, random.Random(5)
    for _ in range(40):
        since = start + chance.randrange(130) * 86400 + chance.choice([0, 10800, 50000])
        until = since + chance.choice([0, 1, 31, 70]) * 86400 + chance.choice([0, 10800, 86399])
        expected = {}
        for at, project, gpu_ms in uses:
            if since <= int(at) <= until:
                expected[project or None] = expected.get(project or None, 0) + int(gpu_ms) / HOUR_MS
        since, until = (f"{datetime.datetime.fromtimestamp(each, datetime.timezone.utc):%FT%TZ}"
                        for each in (since, until))
        _, rows = lab.server.request("GET", f"/v1/usage?by=project&since={since}&until={until}",
                                     token=ada.token)
        assert {row["key"]: row["gpu_hours"] for row in rows} == pytest.approx(expected)


def test_the_forecast_goes_by_when_the_use_happened(lab, ada):
    lab.unjoined_agent("yen")
    now = datetime.datetime.now(datetime.timezone.utc)

    def in_days(count):
        return f"{now + datetime.timedelta(count):%FT%TZ}"

    lab.admin.berth("credits", "grant", "yen", 1000, "--starts", in_days(-60))
    assert "1000 will expire unused" in lab.admin.berth(
        "credits", "grant", "yen", 0, "--expires", in_days(200)).stdout
    add_jobs(lab, ("ada", ""))
    add_uses(lab, """SELECT now() - n * interval '1 hour', 1, 'yen', 'a40', 1, 1, 250000
                     FROM generate_series(1, 24 * 50) n""")
    balance = ada.balance("yen")
    assert (balance["spent"], balance["expires_unused"]) == (300, None)
    assert balance["burn_per_day"] == pytest.approx(6, abs=0.02)
    assert in_days(116) < balance["runs_out"] < in_days(118)
    assert "runs out on" in ada.berth("credits").stdout

    shown = lab.admin.berth("credits", "grant", "yen", 100, "--expires", in_days(50)).stdout
    assert float(re.search(r"(\S+) will expire unused", shown)[1]) == pytest.approx(500, abs=1)
    _, days = lab.server.request("GET", "/v1/credits/days?cluster=yen&account=", token=ada.token)
    assert days[0] == {"day": in_days(-60)[:10], "granted": 1000, "spent": 0}
    assert (days[-1]["granted"], days[-1]["spent"]) == (1100, 300)
    assert days[31]["spent"] - days[30]["spent"] == 6


def test_the_ledgers_totals_equal_its_entries_and_usage_for_any_dates(lab, ada):
    lab.unjoined_agent("yen")
    for account in "abc", "xyz":
        lab.admin.berth("credits", "grant", "yen", 5000, "--account", account)
    add_jobs(lab, ("ada", ""))
    add_uses(lab, """SELECT timestamptz '2026-01-01 00:00Z' + n * interval '5 minutes', 1, 'yen',
                     'a40', 1, 1 + n % 2, 1001 * n FROM generate_series(0, 600) n""")
    chance = random.Random(3)
    for _ in range(8):
        since = 1767225600 + chance.randrange(400) * 300 + chance.choice([0, 1])
        until = since + chance.choice([0, 299, 900, 50000, 10**9])
        since, until = (f"{datetime.datetime.fromtimestamp(each, datetime.timezone.utc):%FT%TZ}"
                        for each in (since, until))
        scope = ["--allocation", "yen/abc", "--since", since, "--until", until]
        entries = ada.json("credits ledger", *scope)
        totals, = ada.json("credits ledger", "--totals", *scope)
        assert all(since <= entry["at"] <= until and entry["account"] == "abc" for entry in entries)
        for kind, key in ("charge", "charged"), ("charge", "used"), ("grant", "granted"):
            assert totals[key] == round(
                sum(entry["amount"] for entry in entries if entry["kind"] == kind), 6)
        assert totals["used"] == sum(row["costs"][0]["amount"] for row in ada.json("usage", *scope))
        assert totals["closing"] == round(
            totals["opening"] + totals["granted"] - totals["charged"], 6)
    assert [each["closing"] for each in ada.json("credits ledger", "--totals")] \
        == [each["available"] for each in ada.json("credits")]
    assert "accounts on yen: abc, xyz" in ada.refused("usage", "--allocation", "yen")
    assert "cannot be an account" in ada.refused("usage", "--allocation", "yen/a/b", status=2)
    assert "--limit" in ada.refused("credits", "ledger", "--totals", "--limit", 1, status=2)


def test_the_server_reads_dates_and_counts_days_in_the_callers_zone(lab, ada):
    def get(path):
        return lab.server.request("GET", f"/v1/{path}", token=ada.token)

    lab.unjoined_agent("yen")
    lab.admin.berth("credits", "grant", "yen", 5000, "--starts",
                    datetime.date.today() - datetime.timedelta(60))
    add_jobs(lab, ("ada", ""))

    # Days on which the clocks change, some of them at midnight, and their hours.
    for zone, day, hours in [("America/Los_Angeles", "2025-03-09", 23),
                             ("America/Los_Angeles", "2025-11-02", 25),
                             ("America/Santiago", "2024-09-08", 23),
                             ("America/Santiago", "2024-04-06", 25),
                             ("America/Havana", "2023-11-05", 25),
                             ("Australia/Lord_Howe", "2025-04-06", 24.5)]:
        add_uses(lab, f"""SELECT timestamptz '{day} 00:00Z' + n * interval '30 minutes', 1, 'old',
                          'a40', {HOUR_MS} / 2, NULL, 0 FROM generate_series(-48, 96) n""")
        rows = get(f"usage?since={day}&until={day}&zone={zone}")[1]
        assert rows[0]["gpu_hours"] == hours, zone
        assert json.loads(ada.berth("usage", "--json", "--since", day, "--until", day,
                                    env={"TZ": zone}).stdout) == rows

    day = datetime.date.today() - datetime.timedelta(9)
    add_charge(lab, 1, "yen", f"{day} 18:14:59Z", 1)
    add_charge(lab, 1, "yen", f"{day} 18:15:00Z", 2)  # midnight in Nepal
    for query, spent in [("", 3), ("zone=Asia/Kathmandu", 1), ("zone=No/Such&utc_offset=345", 1),
                         ("utc_offset=-345", 3)]:
        days = {each["day"]: each["spent"] for each in get(f"credits/days?cluster=yen&{query}")[1]}
        assert (days[f"{day}"], days[f"{day + datetime.timedelta(1)}"]) == (spent, 3)
        assert get(f"credits/statements?until={day}&{query}")[1][0]["charged"] == spent
    for query, error in [("zone=No/Such", "does not know No/Such"), ("zone=a'b", "does not know"),
                         ("zone=" + "a" * 65, "does not know"), ("zone=../../x", "does not know"),
                         ("utc_offset=7", "multiple of 15"), ("utc_offset=-900", "from -840")]:
        status, answer = get(f"usage?since=today&{query}")
        assert status == 400 and error in answer["message"]


def test_an_adjustment_belongs_to_the_period_that_paid_it(lab, ada):
    def adjust(amount):
        lab.server.sql("INSERT INTO ledger (allocation_id, kind, amount, user_id, note) VALUES"
                       f" (1, 'charge', {amount}e6, 1, 'accepted the site''s balance of 0')")

    lab.unjoined_agent("yen")
    lab.admin.berth("credits", "grant", "yen", 100, "--starts", "2025-01", "--expires", "2099-01")
    lab.server.sql("UPDATE allocations SET expires = '2025-12-31 23:59:59Z'")
    adjust(30)
    lab.admin.berth("credits", "grant", "yen", 200, "--starts", "2026-01", "--expires", "2099-01")
    adjust(4)
    balance = lab.admin.json("credits grant", "yen", 50)
    assert (balance["granted"], balance["spent"]) == (250, 4)
    assert balance["period"] == {"debt": 0, "adjustments": 4, "written_off": 70}
    assert [(entry["category"], entry["amount"], entry["at"][:10])
            for entry in ada.json("credits ledger", "--until", "2026-01")] == [
        ("grant", 200, "2026-01-01"), ("write-off", -70, "2026-01-01"),
        ("grant", 100, "2025-01-01")]
