"""docs/openapi.yaml against the route table, and against real answers."""
import jsonschema
import yaml

from lab import ROOT, ROUTES, write

DOCUMENT = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
for described in DOCUMENT["components"]["schemas"].values():
    described["additionalProperties"] = False  # so that an undocumented key is noticed


def test_it_has_exactly_the_servers_routes_and_roles():
    documented = [(method.upper(), path, operation["x-role"].upper())
                  for path, operations in DOCUMENT["paths"].items()
                  for method, operation in operations.items()]
    assert sorted(documented) == sorted(ROUTES) != []


def test_real_answers_have_the_documented_form(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 10)
    lab.admin.berth("credits", "rate", "yen", "--gpu-hour", 2)
    lab.admin.berth("credits", "budget", "--user", "ada", 1000)
    ada.berth("get", ada.shell("""echo '{"loss": 1}' | tee result tls.key $BERTH_METRICS""",
                               "--gpus", 1))
    lab.admin.berth("webhook", "add", "lab", f"https://127.0.0.1:{lab.server.port}/never-used")
    ada.berth("submit", "--array", "1-2", "--after", 1, "--", "true")
    ada.berth("data", "push", "digits", ada.project / "result")
    ada.berth("env", "build", write(ada.home / "broken.sif", "no image"), status=1)
    running = ada.shell("sleep 600")
    ada.reaches(running, "running")
    tree = lab.server.request("GET", "/v1/fetches/1", token=ada.token)[1]["result"]["tree"]
    spec = {"name": "job", "argv": ["true"]}
    calls = [("POST", "/v1/placements", spec), ("POST", "/v1/jobs", spec),
             ("POST", "/v1/jobs/{id}/cancel", {}), ("POST", "/v1/agents", {"cluster": "new"}),
             ("POST", "/v1/jobs/{id}/fetches", {}), ("POST", "/v1/groups/{id}/cancel", {}),
             ("POST", "/v1/space/clean", {"dry_run": True}),
             ("POST", "/v1/jobs/zip/plan", {"jobs": ["1", "2"]}),
             ("POST", "/v1/jobs/zip", {"jobs": ["1"]})]
    calls += [(method, path, None) for method, path, role in ROUTES
              if method == "GET" and role != "AGENT"]
    for method, path, body in calls:
        target = path.replace("{id}", str(running if path.endswith("/door") else 1))
        target += "?cluster=yen" * path.endswith("/days")
        target += "?of=1&jobs=1&metric=loss" * path.endswith(("/comparison", "/curves"))
        if path.endswith("/pieces"):
            target += "?digests=" + tree
        target = target.replace("{file}", "main.js")
        caller = lab.admin if (method, path, "ADMIN") in ROUTES else ada
        status, answer = lab.server.request(method, target, body, caller.token)
        responses = DOCUMENT["paths"][path][method.lower()]["responses"]
        content = responses[str(status)]["content"]
        assert answer and ("application/json" in content) != isinstance(answer, bytes), path
        if "application/json" in content:
            jsonschema.validate(answer, dict(content["application/json"]["schema"],
                                             components=DOCUMENT["components"]))
