"""Every route, asked by every kind of caller about things that exist."""
import hashlib
import json
import re

import pytest

from lab import PROTOCOL, ROUTES
from puppet import Puppet
from test_sessions import sign_in

# Ada owns every job and the agent. Her browser has one session that can act and one that cannot.
STRANGERS = {"none", "made up", "disabled", "disabled's agent", "revoked agent", "scraper"}
BROWSERS = {"browser", "wall", "admin's browser"}
ADMIN = {"admin"}
OWNER = ADMIN | {"ada"}
MEMBERS = OWNER | {"grace"}
READERS = MEMBERS | BROWSERS
OWNER_ANYWHERE = OWNER | BROWSERS - {"wall"}
AGENT = {"agent"}
AGENTS = AGENT | {"other agent"}
ANYONE = STRANGERS | READERS | AGENTS

SPEC = {"name": "job", "argv": ["true"]}
ARRAY = dict(SPEC, tasks={"array": "1-2"})
SENDER = {"protocol": PROTOCOL, "instance": "test", "host": "test"}
SURVEY = {"scheduler": "local", "work_dir": "/work", "poll_s": 30, "max_queued": 1,
          "offers": [{"name": "all"}]}
DIGEST = hashlib.sha256(b"x").hexdigest()
BUILD = {"id": DIGEST[:16], "user": "ada", "file": "uv.lock", "digest": DIGEST, "state": "ready",
         "platform": "x86_64", "folder": "/work"}
PLACE = {"place": {"cluster": "shared", "path": "/data"}}
HOOK = "https://127.0.0.1:<port>/hook-secret"

# Who succeeds; then the {part} of the path with any query, and the body. All others get 401 if they
# are strangers and else 403, but what is another agent's is 404. <Words> are filled in by World.
EXPECTED = {
    "GET /healthz": (ANYONE,),
    "GET /v1/authority": (ANYONE,),
    "GET /v1/causes": (ANYONE,),
    "POST /v1/invites/redeem": (ANYONE, "", {"code": "<invite>"}),
    "GET /": (ANYONE,),
    "GET /web/{file}": (ANYONE, "main.js"),
    "POST /v1/session/links": (MEMBERS,),
    "POST /v1/session": (ANYONE, "", {"code": "<link>"}),
    "GET /v1/session": (READERS,),
    "POST /v1/session/end": (READERS,),

    "GET /v1/users": (READERS,),
    "POST /v1/users": (ADMIN, "", {"name": "eve", "admin": True}),
    "POST /v1/users/{name}/invite": (OWNER, "ada"),
    "POST /v1/users/{name}/disable": (ADMIN, "eve"),
    "POST /v1/users/{name}/logout": (OWNER, "ada"),
    "POST /v1/logout": (MEMBERS,),
    "GET /v1/audit": (OWNER | BROWSERS, "?user=ada"),

    "GET /v1/contact": (OWNER | BROWSERS, "?user=ada"),
    "POST /v1/contact": (OWNER, "?user=ada", {"email": "ada@example.org"}),
    "POST /v1/contact/test": (OWNER, "?user=ada"),
    "GET /v1/webhooks": (ADMIN | {"admin's browser"},),
    "POST /v1/webhooks": (ADMIN, "", {"name": "lab", "url": HOOK}),
    "POST /v1/webhooks/{name}": (ADMIN, "lab", {"url": HOOK}),
    "POST /v1/webhooks/{name}/test": (ADMIN, "lab"),
    "POST /v1/webhooks/{name}/remove": (ADMIN, "lab"),

    "GET /metrics": (READERS | {"scraper"},),
    "POST /v1/metrics/token": (ADMIN,),
    "POST /v1/metrics/revoke": (ADMIN,),

    "GET /v1/overview": (READERS,),
    "GET /v1/clusters": (READERS,),
    "GET /v1/agents": (READERS,),
    "POST /v1/agents": (MEMBERS, "", {"cluster": "desk"}),
    "POST /v1/agents/{id}/revoke": (OWNER, "1"),
    "GET /v1/sites": (READERS, "?cluster=desk"),
    "POST /v1/agent/site": (AGENTS, "", {"profile": "race: no"}),

    "GET /v1/recovery": (READERS,),
    "POST /v1/recovery/agents/{id}": (ADMIN, "99", {"give_up": True}),
    "POST /v1/agent/replay": (AGENTS, "", {"epoch": 10**12}),

    "PUT /v1/snapshots/{digest}": (MEMBERS, DIGEST, "x"),
    "PUT /v1/trees/{digest}": (MEMBERS, DIGEST),
    "POST /v1/placements": (MEMBERS, "", SPEC),
    "POST /v1/jobs": (READERS - {"wall"}, "", SPEC),
    "GET /v1/jobs": (READERS,),
    "GET /v1/jobs/{id}": (READERS, "<ended>"),
    "GET /v1/jobs/{id}/spec": (READERS, "<ended>"),
    "GET /v1/jobs/{id}/signature": (READERS, "<ended>"),
    "GET /v1/jobs/{id}/log": (READERS, "<ended>"),
    "GET /v1/jobs/{id}/log/extent": (READERS, "<ended>"),
    "POST /v1/jobs/{id}/hold": (OWNER_ANYWHERE, "<waiting>"),
    "POST /v1/jobs/{id}/update": ({"ada", "browser"}, "<waiting>", SPEC),
    "POST /v1/jobs/{id}/release": (OWNER_ANYWHERE, "<waiting>"),
    "POST /v1/jobs/{id}/cancel": (OWNER_ANYWHERE, "<waiting>"),
    "GET /v1/jobs/{id}/why": (READERS, "<running>"),
    "GET /v1/jobs/{id}/door": (OWNER | BROWSERS, "<running>"),

    "GET /v1/groups/{id}": (READERS, "1"),
    "GET /v1/groups/{id}/spec": (READERS, "1"),
    "GET /v1/groups/{id}/signature": (READERS, "1"),
    "POST /v1/groups/{id}/hold": (OWNER_ANYWHERE, "1"),
    "POST /v1/groups/{id}/update": ({"ada", "browser"}, "1", ARRAY),
    "POST /v1/groups/{id}/release": (OWNER_ANYWHERE, "1"),
    "POST /v1/groups/{id}/cancel": (OWNER_ANYWHERE, "1"),

    "GET /v1/comparison": (READERS, "?of=g1"),
    "GET /v1/curves": (READERS, "?jobs=1&metric=loss"),

    "POST /v1/jobs/{id}/fetches": ({"ada", "browser"}, "<ended>", {"patterns": ["*"]}),
    "POST /v1/jobs/zip/plan": (READERS - {"wall"}, "", {"jobs": ["<ended>"]}),
    "POST /v1/jobs/zip": (READERS - {"wall"}, "", {"jobs": ["<ended>"]}),
    "GET /v1/fetches/{id}": (READERS - {"wall"}, "1"),
    "GET /v1/fetches/{id}/archive": (READERS - {"wall"}, "1"),
    "GET /v1/fetches/{id}/credentials": ({"ada"}, "1"),
    "GET /v1/fetches/{id}/files": (READERS - {"wall"}, "1"),
    "GET /v1/fetches/{id}/file": (READERS - {"wall"}, "1"),
    "GET /v1/fetches/{id}/pieces": (READERS - {"wall"}, "1?digests=<results>"),
    "POST /v1/fetches/{id}/done": (MEMBERS, "1"),
    "GET /v1/space": (READERS,),
    "GET /v1/environments": (READERS,),
    "PUT /v1/agent/environments": (AGENTS, "", {"builds": [BUILD]}),
    "POST /v1/environments/remove": ({"ada"}, "", {"name": "uv.lock"}),
    "POST /v1/agent/attempts/{attempt}/versions": (AGENT, "<attempt>", {"platform": "x86_64"}),
    "POST /v1/space/drop-uploads": (MEMBERS,),

    "GET /v1/data": (READERS,),
    "GET /v1/data/references": (READERS,),
    "POST /v1/data/{name}/plan": (MEMBERS, "own", PLACE),
    "POST /v1/data/{name}/versions": (MEMBERS, "own", PLACE),
    "POST /v1/data/{name}": (MEMBERS, "own", {"share": True}),

    "GET /v1/credits": (READERS,),
    "POST /v1/credits/grants": (ADMIN, "", {"cluster": "desk", "amount": 5}),
    "GET /v1/credits/rates": (READERS,),
    "POST /v1/credits/rates": (ADMIN, "", {"cluster": "desk", "gpu_hour": 2}),
    "GET /v1/credits/ledger": (READERS,),
    "POST /v1/credits/rates/reset": (ADMIN, "", {"cluster": "desk"}),
    "POST /v1/agent/balances": (AGENTS, "", {"figures": [{"available": 3}]}),
    "POST /v1/credits/accept": (ADMIN, "", {"cluster": "desk"}),
    "GET /v1/credits/days": (READERS, "?cluster=desk"),
    "GET /v1/credits/budgets": (READERS,),
    "POST /v1/credits/budgets": (ADMIN, "", {"user": "ada", "per": "month", "gpu_hours": 9}),
    "GET /v1/credits/statements": (READERS,),
    "GET /v1/usage": (READERS,),
    "GET /v1/usage/report": (READERS,),

    "POST /v1/agent/poll": (AGENTS, "", {"sender": SENDER}),
    "POST /v1/agent/survey": (AGENTS, "", {"sender": SENDER, "survey": SURVEY}),
    "POST /v1/agent/reports": (AGENTS, "", {"now_ms": 1, "epoch": 10**12}),
    "POST /v1/agent/imports": (AGENTS, "", {"now_ms": 1}),
    "GET /v1/agent/attempts/{attempt}/spec": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/signature": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/secrets": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/snapshot": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/credentials": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/inputs": (AGENT, "<attempt>"),
    "PUT /v1/agent/attempts/{attempt}/wants": (AGENT, "<attempt>"),
    "GET /v1/agent/attempts/{attempt}/pieces": (AGENT, "<attempt>?digests=<tree>"),
    "PUT /v1/agent/attempts/{attempt}/data/wants": (AGENT, "<attempt>?version=ada/digits:1"),
    "GET /v1/agent/attempts/{attempt}/data/pieces": (
        AGENT, "<attempt>?version=ada/digits:1&digests=<data>"),
    "PUT /v1/agent/attempts/{attempt}/log": (AGENT, "<attempt>", "x"),
    "POST /v1/agent/attempts/{attempt}/log/current": (AGENT, "<attempt>", None),
    "PUT /v1/agent/attempts/{attempt}/metrics": (AGENT, "<attempt>", {"loss": 1}),
    "PUT /v1/agent/attempts/{attempt}/gpus": (AGENT, "<attempt>",
                                              {"gpus": 1, "samples": [{"at_s": 1}]}),
    "PUT /v1/agent/fetches/{id}/archive": (AGENT, f"2?digest={DIGEST}", "x"),
    "PUT /v1/agent/fetches/{id}/pieces": (AGENT, f"2?tree={DIGEST}"),
    "POST /v1/agent/fetches/{id}": (AGENT, "2"),
    "PUT /v1/agent/supplies/{id}": (AGENT, "99"),
    "POST /v1/agent/supplies/{id}/failure": (AGENT, "99"),
    "POST /v1/agent/data/listings/{id}": (AGENT, "98"),
    "PUT /v1/agent/data/copies": (AGENTS,),
    "GET /v1/agent/folders": (AGENTS,),
    "POST /v1/agent/folders": (AGENTS,),
    "GET /v1/agent/folders/needed": (AGENTS,),

    "POST /v1/data/{name}/remove": (MEMBERS, "own"),
    "POST /v1/space/measure": (MEMBERS,),
    "POST /v1/space/clean": (MEMBERS, "", {"cache_only": True}),
    "POST /v1/jobs/{id}/purge": (OWNER, "<ended>"),
    "POST /v1/groups/{id}/purge": (OWNER, "1"),
    "POST /v1/logins/confirm": ({"ada"}, "", {"code": "<code>"}),
    "POST /v1/agent/confirm": (AGENT, "", {"code": "<code>"}),
}

# These take callers' credentials away, so each call is undone.
REVOKING = re.compile("POST .*/(end|logout|revoke|token)$")
KEPT = ["tokens", "sessions", "settings"]
UNDO = "".join(f"DELETE FROM {table};" for table in KEPT) \
    + "".join(f"INSERT INTO {table} TABLE kept_{table};" for table in KEPT) \
    + "UPDATE agents SET revoked = false WHERE id = 1"


class World:
    def __init__(self, lab):
        self.lab, self.server, ada, admin = lab, lab.server, lab.ada, lab.admin
        self.desk = lab.agent("desk")
        self.words = {"port": self.server.port, "ended": ada.shell("echo | tee result")}
        ada.berth("get", self.words["ended"])
        self.words["results"] = self.server.sql("SELECT digest FROM trees").stdout.strip()
        ada.berth("data", "push", "digits", ".")
        self.words["data"] = self.server.sql("SELECT tree FROM data_versions").stdout.strip()
        self.words["running"] = ada.shell("sleep 600", "--data", "digits")
        self.words["tree"] = self.server.request(
            "GET", f"/v1/jobs/{self.words['running']}/spec", token=ada.token)[1]["files"]
        ada.reaches(self.words["running"], "running")
        self.desk.stop()
        self.words["attempt"] = self.server.sql(
            f"SELECT attempt_id FROM attempts WHERE job_id = {self.words['running']}"
        ).stdout.strip()
        self.server.sql("INSERT INTO fetches (id, attempt, seat, patterns, kind, result, for_job)"
                        " OVERRIDING SYSTEM VALUE SELECT 99, attempt, seat, patterns, 'outputs',"
                        f" result, {self.words['running']} FROM fetches")
        self.server.sql("INSERT INTO fetches (id, patterns, kind, data_agent)"
                        " OVERRIDING SYSTEM VALUE VALUES (98, '[]', 'data', 1)")
        self.words["waiting"] = self.post("jobs", ada.token, SPEC)["ids"][0]
        self.post("jobs", ada.token, ARRAY)

        tokens = {"admin": admin.token, "ada": ada.token, "made up": "berth_" + "0" * 64}
        identity = json.loads((self.desk.dir / "identity.json").read_text())
        tokens["agent"] = identity["server"]["token"]
        for name in "grace", "disabled":
            tokens[name] = self.join("users", admin.token, {"name": name})
        for name, owner in (("other agent", "grace"), ("revoked agent", "ada"),
                            ("disabled's agent", "disabled")):
            tokens[name] = self.join("agents", tokens[owner], {"cluster": "desk"})
        self.post("agents/3/revoke", ada.token)
        self.post("users/disabled/disable", admin.token)
        Puppet(lab, "shared", admin, shared=True).survey(0, None)  # so that anyone can submit
        tokens["scraper"] = self.post("metrics/token", admin.token)["token"]
        self.callers = {name: {"Authorization": f"Bearer {tokens[name]}"} for name in tokens}
        self.callers.update({"none": {}, "browser": sign_in(self.server, ada),
                             "wall": sign_in(self.server, ada, "--read-only"),
                             "admin's browser": sign_in(self.server, admin)})
        self.server.sql("INSERT INTO epochs VALUES (to_timestamp(1e9), to_timestamp(1e9), 0);"
                        "INSERT INTO recovering_agents VALUES (99, 'gone', 'ada', false)")
        self.server.sql("UPDATE agents SET instance = 'test';" + "".join(
            f"CREATE TABLE kept_{table} AS TABLE {table};" for table in KEPT))

    def post(self, path, token, body=None):
        status, answer = self.server.request("POST", f"/v1/{path}", body, token)
        assert status < 300, answer
        return answer

    def join(self, kind, token, body):
        code = self.post(kind, token, body)["invite"].split("/")[-2]
        return self.post("invites/redeem", None, {"code": code, "agent": kind == "agents"})["token"]

    def word(self, name):
        if name == "invite":
            return self.post("users/ada/invite", self.lab.ada.token)["invite"].split("/")[-2]
        if name == "code":
            code = self.post("users/ada/invite", self.lab.admin.token)["invite"].split("/")[-2]
            return self.post("invites/redeem", None, {"code": code})["unconfirmed"]
        if name == "link":
            return self.post("session/links", self.lab.ada.token)["code"]
        return str(self.words[name])

    def fill(self, text):
        return re.sub(r"<(\w+)>", lambda found: self.word(found[1]), text)

    def ask(self, connection, caller, route, part="", body=""):
        method, pattern = route.split()
        part, _, query = self.fill(part).partition("?")
        connection.request(method, f"{re.sub('{.*}', part, pattern)}?{query}",
                           self.fill(body if isinstance(body, str) else json.dumps(body)),
                           {"Sec-Fetch-Site": "same-origin", **self.callers[caller]})
        reply = connection.getresponse()
        answer = reply.read()
        if reply.status < 300 and REVOKING.match(route):
            self.server.sql(UNDO)
        return "allowed" if reply.status < 300 else reply.status, answer


def expected(caller, allowed, route):
    if caller in allowed:
        return "allowed"
    if route == "POST /v1/agent/confirm":
        return 404 if caller in AGENTS else 401
    if route in ("POST /v1/logins/confirm", "POST /v1/environments/remove") and caller in MEMBERS:
        return 404  # the code, or the environment, is not theirs
    return 401 if caller in STRANGERS else 404 if caller in AGENTS and allowed == AGENT else 403


def test_no_route_is_missing_from_the_table_of_expected_answers():
    assert sorted(EXPECTED) == sorted(f"{method} {path}" for method, path, _ in ROUTES)


@pytest.mark.sanitized
def test_every_route_answers_every_caller_as_expected_and_the_audit_log_has_the_changes(bare_lab):
    lab = bare_lab.open("--sendmail", "/bin/true")
    world, wrong = World(lab), []
    assert set(world.callers) == ANYONE
    start = lab.admin.json("audit", "--limit", 1)[0]["id"]
    for number, (route, (allowed, *request)) in enumerate(EXPECTED.items()):
        connection = lab.server.connect()
        connection.source_address = f"127.0.1.{number + 1}", 0  # each has few failed logins
        for caller in sorted(ANYONE, key=lambda name: (name in allowed, name)):
            status, answer = world.ask(connection, caller, route, *request)
            if status != expected(caller, allowed, route):
                wrong.append(f"{route} by {caller}: {status} {answer[:200]}")
        connection.close()
    log = [deed for deed in lab.admin.json("audit") if deed["id"] > start]
    lab.server.sql("UPDATE agents SET seen_at = NULL")
    world.desk.start()
    lab.ada.berth("cancel", world.words["running"])
    lab.ada.finish(world.words["running"])
    assert not wrong, "\n".join(wrong)

    def actions(user, owner):
        return {deed["action"] for deed in log if (deed["user"], deed["owner"]) == (user, owner)}

    own = {"logout", "browser logout", "agent add", "data version", "data set", "data rm"}
    assert actions("grace", None) == own
    assert actions("ada", None) == own | {
        "login", "browser login", "user invite", "logout others", "agent revoke", "confirm",
        "job purge", "group purge"}
    assert actions("admin", None) >= own | {
        "user add", "user disable", "webhook add", "webhook set", "webhook test", "webhook rm",
        "metrics token", "metrics revoke", "credits grant", "credits rate", "credits rate reset",
        "credits accept", "credits budget", "recovery"}
    assert actions("admin", "ada") == {
        "user invite", "logout others", "agent revoke", "job cancel", "group cancel", "job shell",
        "job hold", "job release", "group hold", "group release",
        "job purge", "group purge", "contact show", "contact set", "contact test"}
    assert not re.search("hook-secret|[0-9a-f]{32}", lab.server.sql("TABLE audit").stdout)
