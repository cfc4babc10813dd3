"""Metrics, `berth compare`, and tasks that were redone."""
import csv
import io
import json

from lab import until, write
from terminal import on_terminal

TRAIN = """import json, os, sys
lr, seed = float(sys.argv[1]), int(os.environ["seed"])
with open(os.environ["BERTH_METRICS"], "a") as file:
    for step in range(1, 21):
        loss = float("nan") if lr > 1 and step > 10 else lr / step + seed
        print(json.dumps({"step": step, "loss": loss, "lr": lr}), file=file)
json.dump({"test": {"accuracy": 1 / (lr + seed)}, "model": "tiny"}, open("metrics.json", "w"),
          indent=2)
"""


def appends(*lines):
    return "".join(f"echo '{json.dumps(line)}' >>$BERTH_METRICS; " for line in lines)


def row(member, job):
    return member.json("compare", job)[0]


def curve(lab, member, job, metric):
    found = lab.server.request("GET", f"/v1/curves?jobs={job}&metric={metric}", None, member.token)
    return [tuple(point[:2]) for each in found[1] for point in each["curve"]["points"]]


def test_a_sweep_on_slurm_is_compared_by_its_values_metrics_and_cost(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 100000)
    lab.admin.berth("credits", "rate", "yen", "--gpu-hour", 3600)
    write(ada.project / "train.py", TRAIN)
    made = ada.json("submit", "--sweep", "lr=1e-8,0.5,10", "--sweep", "seed=0,1", "--pack", 3,
                    "--gpus", 1, "--time", "5m", "--", "python3", "train.py", "{lr}")
    group, ids = made["group"], made["ids"]
    ada.berth("wait", group)

    rows = ada.json("compare", group)
    assert [each["id"] for each in rows] == ids
    assert rows[2]["values"] == {"lr": "0.5", "seed": "0"} and rows[2]["step"] == 20
    assert rows[2]["metrics"] == {"loss": 0.025, "lr": 0.5, "test.accuracy": 2}
    assert rows[4]["metrics"] == {"loss": None, "lr": 10, "test.accuracy": 0.1}

    def agrees_with_show():  # the scheduler's record may change a cost between two commands
        keys = "state", "cluster", "gpu_hours", "cost", "cost_unit"
        compared, shown = row(ada, ids[0]), ada.show(ids[0])
        return shown["cost"] > 0 and all(compared[key] == shown[key] for key in keys)
    until(agrees_with_show)
    assert ada.show(ids[2])["command"].endswith("python3 train.py 0.5")
    assert [each["id"] for each in ada.json("history", "train.py 0.5")] == [ids[3], ids[2]]

    def order(key):
        return [ids.index(each["id"]) for each in ada.json("compare", group, ids[0], "--sort", key)]
    assert order("loss") == [0, 2, 1, 3, 4, 5] and order("-loss") == [3, 1, 2, 0, 4, 5]
    assert order("-lr") == order("-metrics.lr") == [4, 5, 2, 3, 0, 1]
    assert "test.accuracy" in ada.refused("compare", group, "--sort", "acc", status=2)

    table = [line.split() for line in ada.berth("compare", group).stdout.splitlines()]
    assert table[0] == ["ID", "lr", "seed", "loss", "metrics.lr", "test.accuracy", "STEP", "STATE",
                        "CLUSTER", "GPU-HOURS", "COST"]
    assert table[5][:9] == [str(ids[4]), "10", "0", "NaN", "10", "0.1", "20", "succeeded", "yen"]
    sheet = list(csv.DictReader(io.StringIO(ada.berth("compare", group, "--csv").stdout)))
    assert (float(sheet[0]["loss"]), sheet[4]["loss"], sheet[0]["lr"]) == (5e-10, "NaN", "1e-8")
    assert curve(lab, ada, ids[4], "loss")[9:11] == [(10, 1), (11, None)]


def test_metrics_come_while_it_runs_and_once_through_restarts(lab, ada, desk):
    def after(name):
        return f"until [ -e {lab.dir}/{name} ]; do sleep 0.05; done; "
    job = ada.shell(
        appends({"step": 1, "a": 1}, {"step": 2, "a": 2})
        + """printf '{"step": 3, "a' >>$BERTH_METRICS; """ + after("one")
        + """echo '": 3}' >>$BERTH_METRICS; printf '{"step": 4, "a": 0.' >>$BERTH_METRICS; """
        + appends({"step": 2, "a": 5}) + after("two")
        + """echo '{"step": 3, "a": 6, "and": "enough text to make this file longer than the"""
        + """ first one was, and so to hide that it is new"}' >$BERTH_METRICS""")
    until(lambda: row(ada, job)["metrics"] == {"a": 2}, "the first metrics")
    assert (row(ada, job)["state"], row(ada, job)["note"]) == ("running", None)
    assert "no job has written b yet" in ada.berth("compare", job, "--sort", "b").stderr

    desk.stop()
    lab.server.stop()
    (lab.dir / "one").touch()
    lab.server.start()
    desk.start()
    until(lambda: row(ada, job)["metrics"] == {"a": 5}, "the later metrics")
    (lab.dir / "two").touch()
    assert ada.finish(job)["state"] == "succeeded"
    assert curve(lab, ada, job, "a") == [(1, 1), (2, 2), (3, 3), (2, 5), (3, 6)]
    assert "1 line of its metrics could not be read" in ada.berth("compare", job).stderr


def test_a_retry_and_a_requeue_add_to_the_curve(lab, ada, yen):
    lab.agent(yen)
    job = ada.shell("""echo >>~/runs; n=$(wc -l <~/runs); echo up $n
        printf '{"step": 1, "run": %d}\\n{"step": 2, "run": ' $n >>$BERTH_METRICS
        case $n in 1) exit 1;; 2) sleep 600;; esac""", "--retry", 1)
    until(lambda: "up 2" in ada.log(job), "the second try")
    yen.requeue(ada.reaches(job, "running")["scheduler_id"])()
    assert ada.finish(job)["state"] == "succeeded"
    assert curve(lab, ada, job, "run") == [(1, 1), (1, 2), (1, 3)]


def test_many_points_are_thinned_and_many_names_keep_their_values(lab, ada, desk):
    job = ada.submit("--", "python3", "-c", """import json, os
with open(os.environ["BERTH_METRICS"], "a") as file:
    for step in range(100000):
        print(json.dumps({"step": step, "loss": 50 if step == 4321 else 1 / (step + 1)}), file=file)
    for _ in 1, 2:
        print(json.dumps({f"metric_{number}": number for number in range(3000)}), file=file)
    print(json.dumps({"step": 100000, "loss": 0}), file=file)
json.dump({"accuracy": 0.9}, open("metrics.json", "w"))""")
    ada.finish(job)
    points, compared = curve(lab, ada, job, "loss"), row(ada, job)
    assert 250 < len(points) <= 500 and {(0, 1), (4321, 50), (100000, 0)} <= set(points)
    assert (len(compared["metrics"]), compared["metrics"]["accuracy"]) == (3002, 0.9)
    assert (len(compared["curves"]), compared["note"]) == (1000, None)

    screen = on_terminal(ada, "compare", job, "--sort", "metric_150", columns=100,
                         env={"NO_COLOR": "1"})
    title = screen.splitlines()[0]
    assert len(title) <= 100 and "metric_150" in title and "No room for" in screen
    assert ada.berth("compare", job, "--metric", "metric_7").stdout.split()[:3] == \
        ["ID", "metric_7", "STEP"]


def test_names_past_the_limit_are_refused_and_large_rows_all_come(lab, ada, desk):
    made = ada.json("submit", "--array", "1-5", "--pack", 5, "--", "python3", "-c", """import json
with open("metrics.json", "w") as file:
    for number in range(10001):
        print(json.dumps({f"{number:040}": number}), file=file)""")
    ada.berth("wait", made["group"])
    page = lab.server.request("GET", f"/v1/comparison?of={made['group']}", None, ada.token)[1]
    rows = ada.json("compare", made["group"])
    assert len(page) == 3 and [each["id"] for each in rows] == made["ids"]
    assert all(len(each["metrics"]) == 10000 and "10000 names" in each["note"] for each in rows)


def test_a_job_in_place_does_not_take_the_metrics_file_of_another_there(ada, desk):
    def write_score(score):
        job = ada.shell(f"""echo '{{"score": {score}}}' >metrics.json""", "--here")
        return ada.finish(job)["id"]
    alone = write_score(1)
    bystander = ada.shell("echo up; until [ -e over ]; do sleep 0.05; done", "--here")
    ada.speaks(bystander)
    write_score(22)
    write(ada.project / "over", "")
    ada.finish(bystander)
    assert [row(ada, job)["metrics"] for job in (alone, bystander, write_score(333))] == \
        [{"score": 1}, {}, {"score": 333}]


def test_a_huge_file_or_a_pipe_in_its_place_does_not_keep_a_job_from_ending(ada, desk):
    huge = ada.shell("truncate -s 50G $BERTH_METRICS; " + appends({"a": 1}))
    pipe = ada.shell("mkfifo $BERTH_METRICS; echo '{}' >metrics.json")
    assert [ada.finish(job)["state"] for job in (huge, pipe)] == ["succeeded"] * 2
    assert row(ada, huge)["metrics"] == {"a": 1} and "left out" in row(ada, huge)["note"]


def test_only_a_metrics_file_that_the_job_wrote_counts(ada, desk):
    write(ada.project / "metrics.json", '{"old": 1}')
    writes = """echo '{"new": 2}' >metrics.json"""
    idle, first = ada.shell("true"), ada.shell(writes + "; false")
    later = ada.shell("cat metrics.json", "--after-any", first)
    shared = ada.json("submit", "--here", "--array", "1-2", "--", "sh", "-c", writes)["group"]
    ada.berth("wait", idle, later, shared)
    assert ada.log(later) == '{"new": 2}\n'
    assert [each["metrics"] for each in ada.json("compare", idle, first, later, shared)] == \
        [{}, {"new": 2}, {}, {}, {}]
    assert "$BERTH_METRICS" in ada.berth("compare", idle).stderr


def test_a_private_sweep_shows_others_nothing_and_a_purge_erases_it(lab, ada, desk):
    grace = lab.member("grace")
    made = ada.json("submit", "--private", "--sweep", "idea=-1,=2+2", "--", "sh", "-c",
                    appends({"=gain": 7}, {"=gain": 8}))
    group, job = made["group"], made["ids"][0]
    ada.berth("wait", group)
    sheet = list(csv.DictReader(io.StringIO(ada.berth("compare", group, "--csv").stdout)))
    assert [(each["idea"], each["'=gain"]) for each in sheet] == [("-1", "8"), ("'=2+2", "8")]
    assert curve(lab, ada, job, "%3Dgain") == [(1, 7), (2, 8)]
    for other in grace, lab.admin:
        seen = other.berth("compare", group, "--json").stdout
        assert "gain" not in seen and "idea" not in seen and len(json.loads(seen)) == 2
        assert curve(lab, other, job, "%3Dgain") == []

    ada.berth("purge", group)
    assert (row(ada, job)["metrics"], row(ada, job)["values"]) == ({}, {})
    assert lab.server.sql("SELECT count(*) FROM curves").stdout == "0\n"
    assert "no group g9" in ada.refused("compare", "g9")


def test_failed_tasks_are_redone_and_compared_with_their_group(lab, ada, desk):
    def rerun(member, *words):
        made = member.json("rerun", *words)
        member.berth("wait", made["group"], status=None)
        return made
    made = ada.json("submit", "--sweep", "n=1,2,3", "--set", "most=1", "--", "sh", "-c",
                    '[ $n -le $most ] && echo "{\\"n2\\": $((n * n))}" >metrics.json')
    group, ids = made["group"], made["ids"]
    ada.berth("wait", group, status=1)
    grace = lab.member("grace")
    lab.agent("hers", owner=grace)
    rerun(grace, group, "--failed", "--set", "most=3")
    rerun(ada, group, "--sweep", "n=1,1,1")  # other tasks, at the same places
    assert [each["needs_rerun"] for each in ada.json("compare", group)] == [False, True, True]

    second = rerun(ada, group, "--failed", "--set", "most=2")
    third = rerun(ada, second["group"], "--failed", "--set", "most=3")
    redone = [second["ids"][0], *third["ids"]]
    assert [(each["id"], each["values"]["n"], each["metrics"].get("n2"), each["redone_by"])
            for each in ada.json("compare", group, "--sort", "-n2")] == [
        (redone[1], "3", 9, None), (redone[0], "2", 4, None), (ids[0], "1", 1, None),
        (ids[1], "2", None, redone[0]), (ids[2], "3", None, redone[1])]
    assert f"redone by job {redone[0]}: succeeded" in ada.berth("show", ids[1]).stdout
    assert "has 2 tasks of these already" in ada.berth("rerun", group, "--failed").stderr
    assert ada.show(ids[1])["redone_by"] == redone[0]
