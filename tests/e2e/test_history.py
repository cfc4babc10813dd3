"""Finding jobs again, what it takes to repeat one, and who may see into it."""
import csv
import io
import itertools
import json
import re
import shlex
import time

from lab import ROUTES, run, write
from puppet import Puppet, direct_run


def test_search_filters_and_pages_agree_with_the_whole_history(lab, ada):
    far, grace, now = Puppet(lab, "far", lab.admin, shared=True), lab.member("grace"), time.time()
    far.orders()
    far.survey(8, None)
    bert = ada.submit("--name", "Überbert", "--tag", "paper,v2", "--gpus", 1, "--project", "nlp",
                      "--", "python", "train.py", "--share", "50%_off")
    other = grace.submit("--name", "=1+1", "--tag", "paper", "--", "echo", "500 off", "a\\b")
    tasks = ada.json("submit", "--sweep", "lr=1e-3,1e-4", "--", "fit", "{lr}")["ids"]
    ada.berth("cancel", tasks[1])
    far.imports(direct_run(1, now - 3 * 86400, 60, gpu_model="v100"), direct_run(2, now - 60, 1))
    old, recent = tasks[1] + 1, tasks[1] + 2

    def found(*words):
        return [job["id"] for job in ada.json("history", *words)]

    everything = [tasks[1], tasks[0], other, bert, recent, old]  # by submission, not by id
    for words, wanted in {
        "": everything, "üBERB": [bert], "NLP": [bert], "v2": [bert], "python train.py": [bert],
        "0%_o": [bert], "%": [bert], "'a\\b'": [other], "lr=1e-4": [tasks[1]], "nothing": [],
        "--tag paper": [other, bert], "--tag paper,v2": [bert], "--tag pap": [],
        "--user grace": [other], "--project nlp": [bert], "--origin direct": [recent, old],
        "--gpu V100": [old], "--gpu a100 --origin berth": [bert], "--state cancelled": [tasks[1]],
        "--until yesterday": [old], "--since 1d --cluster far --state succeeded": [recent],
        "--group g1": tasks[::-1], f"--before {bert}": [recent, old], "--before 999": everything,
    }.items():
        assert found(*shlex.split(words)) == wanted, words
    assert "berth, direct" in ada.refused("history", "--origin", "sbatch", status=2)
    assert f"--before {other}" in ada.berth("history", "--limit", 3).stderr

    def folded(query):
        page = lab.server.request("GET", f"/v1/jobs?fold=1&{query}", token=ada.token)[1]
        return [job["group"] or job["id"] for job in page]

    assert folded("") == ["g1", other, bert, recent, old]
    assert folded("limit=2") + folded(f"limit=2&before={other}") == folded("")[:4]
    assert folded("text=1e-4") == folded("state=cancelled") == ["g1"]
    assert folded("user=grace") == [other]

    rows = list(csv.DictReader(io.StringIO(ada.berth("history", "--csv").stdout)))
    assert [int(row["id"]) for row in rows] == everything
    assert (rows[2]["name"], rows[3]["tags"]) == ("'=1+1", "paper v2")
    assert rows[3]["command"] == "python train.py --share 50%_off"


def test_a_search_finds_each_word_in_any_field(lab, ada):
    yen, grace, now = Puppet(lab, "Yen", lab.admin, shared=True), lab.member("grace"), time.time()
    yen.orders()
    yen.survey(8, None)
    resnet = ada.submit("--name", "ResNet", "--gpus", 1, "--project", "vision", "--tag", "paper",
                        "--", "python", "train.py", "--depth", "50")
    hidden = ada.submit("--name", "resnet", "--private", "--hold", "--", "fit", "patients")
    tasks = grace.json("submit", "--name", "resnet", "--hold", "--sweep", "lr=0.1,0.4",
                       "--", "fit", "{lr}")["ids"]
    ada.berth("cancel", hidden)
    yen.imports(*(direct_run(there, now - 60 - number, 1, state="failed")
                  for number, there in enumerate(["9001_7", "9001_8", "9002[3].pbs", "90010"])))
    direct = [tasks[1] + number for number in (1, 2, 3, 4)]

    def found(words, *options, member=ada):
        return [job["id"] for job in member.json("history", *options, "--", *words.split())]

    for words, wanted in {
        "ada resnet": [hidden, resnet], "RESNET yen ada": [resnet], "grace yen": [],
        "50 a100 paper vision train.py yen ada res": [resnet],
        "x a100 paper vision train.py yen ada res": [],
        "cancelled ada": [hidden], "failed plain admin yen": direct, "lr=0.4 grace": [tasks[1]],
        "G1": tasks[::-1], "g1 0.1": [tasks[0]], "g2": [], f"ada {hidden}": [hidden],
        "9001": direct[:2], "9001_8": [direct[1]], "9001.5": [], "900": [], "9002": [direct[2]],
        "9002[3]": [direct[2]], "9002[3].PBS": [direct[2]], "9" * 30: [], "g" + "9" * 30: [],
        "ada patients": [hidden], f"{resnet}": [resnet, tasks[0]],  # whose lr has that digit
    }.items():
        assert found(words) == wanted, words
    assert found("ada", member=grace) == [hidden, resnet]
    for words in "ada patients", f"{hidden} fit", "resnet cancelled resnet cancelled fit":
        assert found(words, member=grace) == [], words

    assert found("1", "--limit", 1) == [resnet] and found("1", "--before", resnet) == [tasks[0]]
    assert found("1", "--user", "grace") == [tasks[0]]
    [task] = lab.server.request("GET", f"/v1/jobs?fold=1&text={tasks[1]}", token=ada.token)[1]
    assert (task["id"], task["tasks"]["total"]) == (tasks[1], 0)  # the task, and not its group
    for there, wanted in ("9001", direct[:2]), ("9001_8", [direct[1]]), ("9002[3].x", [direct[2]]):
        page = lab.server.request("GET", f"/v1/jobs?scheduler_id={there}", token=ada.token)[1]
        assert [job["id"] for job in page] == wanted
    assert len(ada.json("history", " ")) == 8
    assert "at most 1024 bytes" in ada.refused("history", "x" * 1025, status=None)


def test_words_that_recent_jobs_lack_are_found_in_full_and_in_order(lab, ada):
    """The server looks for these in windows of time, and by the fields that they name."""
    lab.member("grace")
    lab.server.sql("""
        INSERT INTO clusters VALUES ('north'), ('south');
        INSERT INTO groups (id, user_id, name, spec, pack, at_once) OVERRIDING SYSTEM VALUE
        SELECT n, 1, 'sweep', '{}', 1, 0 FROM generate_series(1, 500) n;
        INSERT INTO jobs (user_id, group_id, leads, name, cluster, state, submitted_at, ended_at,
                          tags, resources, clusters)
        SELECT (SELECT id FROM users WHERE name = CASE n / 10 % 7 WHEN 0 THEN 'grace'
                                                  ELSE 'ada' END),
               CASE WHEN n % 10 < 3 THEN n / 10 END, n % 10 = 0,
               concat_ws(' ', 'resnet', CASE WHEN age > 220 AND n % 3 > 0 THEN 'legacy' END,
                         CASE WHEN n % 401 = 0 THEN 'south-failed' END),
               CASE n % 11 WHEN 0 THEN 'south' ELSE 'north' END,
               CASE n % 13 WHEN 0 THEN 'failed' ELSE 'succeeded' END,
               now() - age * interval '50 hours', now(), '[]', '{}', '[]'
        FROM generate_series(10, 5009) n, LATERAL (SELECT n / 10 * 37 % 500 AS age) shuffled;
        UPDATE groups g SET lead_id = j.id FROM jobs j WHERE group_id = g.id AND leads;
        ANALYZE jobs""")
    jobs = json.loads(lab.server.sql(
        "SELECT json_agg(json_build_array(j.id, coalesce(lead_id, j.id),"
        " concat_ws(' ', j.name, u.name, cluster, state)) ORDER BY submitted_at DESC, j.id DESC)"
        " FROM jobs j JOIN users u ON u.id = user_id LEFT JOIN groups g ON g.id = group_id").stdout)

    def page(query):
        status, answer = lab.server.request("GET", f"/v1/jobs?{query}", token=ada.token)
        assert status == 200, answer
        return [job["id"] for job in answer]

    for words, state in (("legacy", ""), ("legacy", "failed"), ("legacy grace", ""),
                         ("grace resnet south failed", ""), ("legacy south failed", "")):
        for fold, limit in (0, 3), (0, 200), (1, 20):
            wanted = list(dict.fromkeys(
                lead if fold else job for job, lead, text in jobs
                if state in text.split()[-1] and all(word in text for word in words.split())))
            query = f"text={words.replace(' ', '+')}&fold={fold}&limit={limit}"
            query += f"&state={state}" * bool(state)
            first = page(query)
            assert first == wanted[:limit], query
            assert page(f"{query}&before={first[-1]}") == wanted[limit:2 * limit], query


def test_periods_cover_any_stretch_of_time(lab):
    assert lab.server.sql("""
        SELECT count(*), count(*) FILTER (WHERE periods_of(at) && periods),
               max(cardinality(periods)) < 40
        FROM generate_series(timestamptz '1969-01-01', '1971-01-01', '401 hours') since,
             unnest('{0, 20 hours, 13 days, 900 days}'::interval[]) length,
             periods_between(since, since + length) periods,
             generate_series(0, 100) step, LATERAL (SELECT since + length * step / 100 AS at) t
        """).stdout.split() == ["17776|17776|t"]


def test_rerun_reads_an_option_as_submit_does(lab, ada):
    far = Puppet(lab, "far")
    far.orders()
    far.survey(8, None)
    first = ada.submit("--gpu", "a100", "--retry", 3, "--resume", 2, "--", "true")

    def options(*words):
        return " ".join(ada.show(int(ada.berth("rerun", first, *words).stdout))["options"])

    assert options("--retry", 0) == "--gpus 1 --gpu a100 --nodes 1 --resume 2"
    assert options("--resume", 0, "--gpu", "any") == "--gpus 1 --nodes 1 --retry 3"
    assert ada.refused("rerun", first, "--gpu", "a100-80g") == ada.refused(
        "submit", "--gpu", "a100-80g", "--", "true")


def test_show_has_what_it_takes_to_repeat_a_job(lab, ada, desk):
    def git(*words):
        return run(["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *words],
                   cwd=ada.project, env=ada.env).stdout.strip()

    script = write(ada.project / "src/train.sh", "#!/bin/sh\n#SBATCH --time=10\necho $1 $LR\n")
    git("init", "-q")
    assert ada.show(ada.shell("true"))["git_commit"] is None  # it has none yet
    git("add", ".")
    git("commit", "-qm", "Start")
    job = int(ada.berth("submit", "--cpus", 1, "--set", "LR=a b", "train.sh", "it's",
                        cwd=script.parent).stdout)
    shown, text = ada.finish(job), ada.berth("show", job).stdout
    assert (shown["git_commit"], shown["git_dirty"]) == (git("rev-parse", "HEAD"), False)
    assert shown["script"] == script.read_text() == ada.berth("show", "--script", job).stdout
    assert shown["options"] == shlex.split("--cpus 1 --nodes 1 --time 10m --set 'LR=a b'")
    assert shown["nodes"] == [shown["attempts"][0]["runs"][0]["node"]] and shown["wait_s"] >= 0
    for part in shown["git_commit"], "--set 'LR=a b'", "echo $1 $LR", "waited", shown["nodes"][0]:
        assert part in text
    again = ada.berth("run", *shown["options"], *shlex.split(shown["command"]), cwd=script.parent)
    assert again.stdout == ada.log(job) == "it's a b\n"

    script.write_text("true\n")
    changed = ada.shell("true")
    assert ada.show(changed)["git_dirty"] and "dirty" in ada.berth("show", changed).stdout
    rerun = ada.show(int(ada.berth("rerun", job).stdout))
    assert (rerun["git_commit"], rerun["git_dirty"]) == (shown["git_commit"], False)


def test_a_private_job_shows_nothing_of_itself_on_any_route(lab, ada):
    lab.agent("desk", "--serves", "all", owner=lab.admin, shared=True)
    grace, secret = lab.member("grace"), "xyzzy"
    write(ada.project / f"{secret}.sh", f"echo {secret} | tee {secret}.txt\n"
          f"echo ModuleNotFoundError: No module named {secret}; exit 1")
    words = ["--private", "--name", "quiet", "--set", f"A={secret}", "--chdir", ada.project]
    job = ada.submit(*words[:5], f"{secret}.sh")
    tasks = ada.json("submit", *words, "--sweep", f"B={secret},other", f"{secret}.sh")["ids"]
    ada.berth("wait", job, "g1", status=1)
    ada.berth("get", job)

    changes = "/v1/(?!agents).*{id}(?!/purge)"
    controls = ["/cancel", "/hold", "/release"]

    def answers(member):
        """To all that a member can read, or do to a job; for a single job and for a task."""
        for (method, pattern, role), number in itertools.product(ROUTES, "12"):
            if role == "MEMBER" and (method == "GET" or re.match(changes, pattern)):
                yield pattern, *lab.server.request(method, re.sub("{.*}", number, pattern),
                                                   {} if method == "POST" else None, member.token)

    own = {pattern for pattern, status, answer in answers(ada) if status == 200}
    assert {"/v1/groups/{id}/spec", "/v1/fetches/{id}/archive", "/v1/jobs/{id}/log"} <= own
    for member in grace, lab.admin:
        reached = set()
        for pattern, status, answer in answers(member):
            assert secret not in str(answer) and str(ada.project) not in str(answer), pattern
            reached |= {pattern} if "{id}" in pattern and status not in (403, 404) else set()
        assert reached == {f"/v1/{kind}/{{id}}{action}" for kind in ("jobs", "groups")
                           for action in ["", *controls * (member is lab.admin)]}

    assert [each["id"] for each in ada.json("history", secret)] == [*tasks[::-1], job]
    assert grace.json("history", secret) == []
    assert lab.server.request("GET", f"/v1/jobs?fold=1&text={secret}", token=grace.token)[1] == []
    assert [(each["private"], each["state"]) for each in grace.json("history", "quiet")] == \
        [(True, "failed")] * 3
    for subject in job, "g1":
        shown = grace.berth("show", subject).stdout + json.dumps(grace.show(subject))
        assert "private" in shown and secret not in shown
        for command in "get", "rerun", "why":
            assert "private" in grace.refused(command, subject)
    assert "private" in grace.refused("logs", job)
    assert "only your own" in grace.refused("submit", "--from", job, "--", "true")
    spec = {"name": "nosy", "argv": ["true"], "policy": {"from": job}}
    assert lab.server.request("POST", "/v1/jobs", spec, grace.token)[0] == 403
    assert grace.show(int(ada.berth("rerun", job).stdout))["private"]
    assert grace.show(ada.shell("true", "--from", job))["private"]
