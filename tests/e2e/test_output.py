"""History, and how things are printed."""
import csv
import io
import re

import pytest

from lab import BIN, run, until, write
from terminal import on_terminal

JOB_KEYS = set("id group name user state cluster scheduler_id gpus gpu_model exit_code reason "
               "submitted_at started_at ended_at gpu_hours cost cost_unit origin".split())


def test_history_filters(lab, ada, desk):
    grace = lab.member("grace")
    lab.agent("bench", owner=grace)
    ada.finish(ada.shell("true", "--name", "BERT 100%", "--project", "nlp"))
    ada.finish(ada.shell("false", "--name", "resnet", "--tag", "v2,baseline"))
    grace.finish(grace.shell("true", "--name", "bert'; --"))
    lab.server.sql("UPDATE jobs SET submitted_at = '2020-03-01 12:00Z', ended_at = '2020-03-02'"
                   " WHERE id = 1")
    for words, ids in [
            ("", [3, 2, 1]), ("bert", [3, 1]), ("%", [1]), ("';", [3]), ("baseline", [2]),
            ("--user grace", [3]), ("--cluster desk", [2, 1]), ("--project nlp", [1]),
            ("--state failed,lost", [2]), ("--since 7d", [3, 2]), ("--until 2020-03-01", [1]),
            ("--until 2020-02-29", []), ("--limit 2", [3, 2]), ("bert --user ada", [1])]:
        assert [job["id"] for job in grace.json("history", *words.split())] == ids, words
    assert [job["id"] for job in ada.json("ls")] == [2]
    assert [job["id"] for job in ada.json("ls", "--all")] == [3, 2]
    assert [job["id"] for job in ada.json("ls", "--user", "grace")] == [3]
    assert "no user eve" in ada.refused("history", "--user", "eve")
    assert "'done' is not one of" in ada.refused("history", "--state", "done", status=2)


def test_history_pages_through_more_than_one_reply(lab, ada):
    lab.server.sql("INSERT INTO jobs (user_id, spec, name, tags, resources, clusters, state)"
                   " SELECT 1, '', n, '[]', '{}', '[]', 'failed' FROM generate_series(1, 2000) n")
    assert [job["id"] for job in ada.json("history")] == list(range(2000, 0, -1))
    assert len(ada.json("history", "--limit", 1001)) == 1001
    assert "--before 1901 goes on" in ada.berth("history").stderr


def test_json_has_the_promised_keys(ada, desk):
    assert ada.json("submit", "--", "true") == {
        "ids": [1], "group": None,
        "notes": ["its time limit is 1d, the default where it can run; --time sets another"]}
    job = ada.finish(1)
    assert JOB_KEYS | {"attempts"} <= set(job) and JOB_KEYS <= set(ada.json("ls")[0])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", job["ended_at"])
    assert (job["origin"], job["exit_code"], job["reason"]) == ("berth", 0, None)
    assert {"name", "scheduler", "online", "gpus_free", "gpus_total", "offers"} <= \
        set(ada.cluster("desk"))


def test_a_log_as_json_is_text(ada, desk):
    job = ada.submit("--", "printf", r"é\0\377\n")
    assert ada.json("logs", "-f", job) == {"id": job, "state": "succeeded", "log": "é??\n"}


def test_csv_keeps_a_name_as_text(ada, desk):
    ada.shell("true", "--name", '=cmd("a,b")')
    [row] = csv.DictReader(io.StringIO(ada.berth("history", "--csv").stdout))
    assert row["name"] == "'" + '=cmd("a,b")'


def test_a_terminal_gets_colour_and_columns_that_fit_and_a_pipe_gets_plain_text(ada, desk):
    name = "a very long name, " * 8
    ada.finish(ada.shell("false", "--name", name))
    assert "\x1b[31mfailed" in on_terminal(ada, "ls")
    for command in "ls", "history", "clusters", "audit", "credits", "show 1":
        shown = on_terminal(ada, *command.split(), env={"NO_COLOR": "1"})
        assert "\x1b" not in shown and max(map(len, shown.splitlines())) <= 80, shown
    assert on_terminal(ada, "ls", env={"NO_COLOR": "1"}).endswith("\n    exit status 1\n")
    assert "note: --time goes to the script" in on_terminal(
        ada, "submit", "--dry-run", write(ada.project / "a.sh", "true"), "--time=5")
    assert "\nberth-agent join berth://" in on_terminal(ada, "agent", "add", "yen")
    piped = ada.berth("ls").stdout
    assert name in piped and "\x1b" not in piped


def test_long_names_commands_and_reasons_fit_a_pipe_and_json_has_them_whole(lab, ada, desk):
    long = "a long text, " * 15
    words = ["python3", "-B", "train.py", *(f"--option-{n}" for n in range(40))]
    write(ada.project / "train.py", "exit(1)")
    assert ada.finish(ada.submit("--", *words))["name"] == "train.py"
    ada.finish(ada.shell("true", "--name", long))
    lab.server.sql(f"UPDATE jobs SET reason = '{long * 4}' WHERE id = 1")
    for columns, width in ("", 120), ("80", 80):
        for command in "ls", "history", "show 1", "show 2", "why 1", "compare 1 2":
            lines = ada.berth(*command.split(), env={"COLUMNS": columns}).stdout.splitlines()
            assert all(len(line) <= width for line in lines if "/work" not in line), command
    refusal = ada.refused("submit", "train.py", env={"COLUMNS": "60"}).splitlines()
    assert len(refusal) > 1 and max(map(len, refusal)) <= 60
    listed = ada.berth("ls", env={"COLUMNS": ""})
    assert [line.split()[0] for line in listed.stdout.splitlines()] == ["ID", "2", "1"]
    assert "--json has all" in listed.stderr and ada.json("ls")[1]["reason"] == long * 4
    shown = ada.berth("show", 1, env={"COLUMNS": ""}).stdout
    assert re.search(r"command (.*)", shown.replace("\\\n", ""))[1].split() == words


def test_why_begins_with_the_answer(ada, desk):
    def why(job):
        return ada.berth("why", job).stdout

    ada.berth("submit", "--array", "1-3", "--", "sh", "-c",
              "seq 9; exit $((BERTH_TASK_ID == 2 ? 3 : 0))")
    ada.berth("wait", "g1", status=1)
    assert why(1) == "Job 1 succeeded on desk.\n"
    assert why("g1") == ("g1 has ended: 1 failed, 2 succeeded.\n"
                         "Job 2 failed on desk: exit status 3.\n\n"
                         "Its log ends with:\n  5\n  6\n  7\n  8\n  9\n")
    running = ada.reaches(ada.shell("sleep 600"), "running")["id"]
    assert why(running) == "Job 4 is running on desk.\n"
    assert why(ada.shell("true", "--after", running)) == \
        "Job 5 waits at the server: comes after job 4.\n"


def test_a_reason_that_is_cut_short_points_to_why(lab, ada):
    lab.joined_agent("desk")
    job = ada.shell("true")
    reason = until(lambda: ada.show(job)["reason"])
    narrow = on_terminal(ada, "ls", columns=len(reason))
    assert reason not in narrow and f"`berth why {job}`" in " ".join(narrow.split())
    assert reason in ada.berth("why", job).stdout
    assert "berth why" not in on_terminal(ada, "ls", columns=len(reason) + 4)
    assert ada.berth("ls").stderr == ""


def test_neither_a_log_nor_a_name_can_take_over_a_terminal(ada, desk):
    assert "needs a name" in ada.refused("submit", "--name", "\x1b]0;x\a", "--", "true")
    job = ada.submit("--", "printf", "\x1b[32mgreen\x1b[0m\x1b]52;c;eA==\a\x1b[2J\x1b[6n")
    ada.finish(job)
    assert re.findall("\x1b...", on_terminal(ada, "logs", job)) == ["\x1b[32", "\x1b[0m"]
    assert "\x1b" not in on_terminal(ada, "show", job, env={"NO_COLOR": "1"})


@pytest.mark.parametrize("program", ["berth", "berth-agent", "berth-server"])
def test_every_command_has_help_with_an_example_in_80_columns(program):
    overview = run([BIN / program, "--help"]).stdout
    commands = re.findall(r"^  (\w+(?: \w+)?)  ", overview, re.M)
    assert commands
    for command in "", *commands:
        text = run([BIN / program, *command.split(), "--help"]).stdout
        assert f"Example:\n  {program} {command}" in text
        assert max(map(len, text.splitlines())) <= 80, command
    assert "nonsense" in run([BIN / program, "nonsense"], status=2).stderr


def test_berth_alone_fits_a_screen_and_points_to_all_commands():
    short, whole = run([BIN / "berth"], status=2).stdout, run([BIN / "berth", "--help"]).stdout
    assert len(short.splitlines()) < 24 and max(map(len, short.splitlines())) <= 80
    assert "\n  submit " in short and "`berth --help`" in short
    assert "user add" not in short and "user add" in whole
    assert max(len(re.findall(r"^  \w", part, re.M)) for part in whole.split("\n\n")) <= 15
    assert run([BIN / "berth", "help"]).stdout == whole
    assert "user add" in run([BIN / "berth", "user"], status=2).stdout
    assert "revive" in run([BIN / "berth-agent"], status=2).stdout


def test_a_slip_or_a_habit_from_slurm_is_answered_with_what_was_meant():
    for typed, meant in [
            ("sumbit", "berth submit"), ("squeue", "berth ls"), ("log 1", "berth logs"),
            ("user list", "berth user ls"), ("credits grnt yen 1", "berth credits grant"),
            ("submit --gres=gpu:1 a", "--gpus N"), ("run --dry a", "--dry-run"),
            ("submit --gpu 2 a", "--gpus 2"), ("ls --gres=gpu:1", None), ("xyzzy", None)]:
        said = run([BIN / "berth", *typed.split()], status=2).stderr
        assert re.findall("did you mean `(.*)`", said) == ([meant] if meant else []), typed


def test_the_commit_is_found_even_if_the_caller_ignores_its_children(lab, ada):
    lab.joined_agent("desk")
    script = ("git init -q && git -c user.name=Ada -c user.email=ada@example.org commit -q"
              ' --allow-empty -m Start && exec env --ignore-signal=CHLD "$0" submit -- true')
    job = run(["sh", "-c", script, ada.program], cwd=ada.project, env=ada.env).stdout
    shown = ada.show(int(job))
    assert shown["git_commit"] and not shown["git_dirty"]
