"""What the server does for browsers, seen without one."""
import hashlib
import json
import re
import ssl
from pathlib import Path

from lab import ROUTES, run, until, write

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
SPEC = {"name": "job", "argv": ["true"]}


def exchange(server, method, path, body=None, headers=()):
    """Returns the status and the headers."""
    connection = server.connect()
    connection.request(method, path, body and json.dumps(body), dict(headers))
    reply = connection.getresponse()
    connection.close()
    return reply.status, reply.headers


def new_code(member, *options):
    return member.json("web", *options)["link"].split("/#/sign-in/")[1]


def redeem(server, code, headers=OWN_PAGE):
    return exchange(server, "POST", "/v1/session", {"code": code}, headers)


def sign_in(server, member, *options):
    """Returns the headers that the dashboard's requests then have."""
    cookie = redeem(server, new_code(member, *options))[1]["Set-Cookie"]
    return dict(OWN_PAGE, Cookie=cookie.split(";")[0])


def is_signed_in(server, browser):
    return server.request("GET", "/v1/session", headers=browser)[0] == 200


def test_a_link_works_once_and_its_session_ends_in_every_way_it_should(lab, ada):
    server, code = lab.server, new_code(ada)
    assert not is_signed_in(server, {"Cookie": f"__Host-berth-{server.port}={code}"})
    assert redeem(server, code, {"Sec-Fetch-Site": "cross-site"})[0] == 403
    cookie, *attributes = redeem(server, code)[1]["Set-Cookie"].split("; ")
    name, secret = cookie.split("=")
    assert name == f"__Host-berth-{server.port}"
    assert {"HttpOnly", "Secure", "SameSite=Strict", "Path=/"} <= set(attributes)
    assert redeem(server, code)[0] == redeem(server, secret)[0] == 401
    assert server.request("GET", "/v1/jobs", token=secret)[0] == 401
    assert secret not in server.sql("TABLE sessions").stdout

    server.sql("UPDATE sessions SET expires_at = now() + interval '1 hour'")
    assert is_signed_in(server, {"Cookie": cookie})
    assert server.sql("SELECT expires_at > now() + '29 days' FROM sessions").stdout == "t\n"
    code = new_code(ada)
    server.sql("UPDATE sessions SET expires_at = now()")
    assert redeem(server, code)[0] == 401 and not is_signed_in(server, {"Cookie": cookie})

    laptop, phone, admins = (sign_in(server, each) for each in (ada, ada, lab.admin))
    assert "Max-Age=0" in exchange(server, "POST", "/v1/session/end", None, laptop)[1]["Set-Cookie"]
    assert not is_signed_in(server, laptop) and is_signed_in(server, phone)
    ada.berth("web", "--sign-out")
    assert not is_signed_in(server, phone) and is_signed_in(server, admins)

    browser, code = sign_in(server, ada), new_code(ada)
    lab.admin.berth("user", "disable", "ada")
    ada.berth("login", lab.admin.berth("user", "invite", "ada").stdout)
    assert not is_signed_in(server, browser) and redeem(server, code)[0] == 401


def test_a_browser_changes_only_jobs_and_only_from_the_dashboards_own_pages(lab):
    server = lab.server
    lab.joined_agent("desk", owner=lab.admin)
    browser, wall = sign_in(server, lab.admin), sign_in(server, lab.admin, "--read-only")
    cookie, origin = {"Cookie": browser["Cookie"]}, f"https://127.0.0.1:{server.port}"
    for headers in ({}, {"Origin": "https://127.0.0.1:1"}, {"Origin": "null"},
                    {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site"}, wall):
        assert server.request("POST", "/v1/jobs", SPEC, headers=dict(cookie, **headers))[0] == 403
    assert server.request("GET", "/v1/jobs", headers=wall) == (200, [])
    for headers in browser, dict(cookie, Origin=origin):
        assert server.request("POST", "/v1/jobs", SPEC, headers=headers)[0] == 201
    job = lab.admin.shell("echo patients", "--private")
    for headers, sees in (browser, True), (wall, False):
        assert (server.request("GET", f"/v1/jobs/{job}/spec", headers=headers)[0] == 200) == sees
        assert bool(server.request("GET", "/v1/jobs?text=patients", headers=headers)[1]) == sees
        assert ("patients" in str(server.request("GET", "/v1/jobs", headers=headers))) == sees

    for method, pattern, role in ROUTES:
        if method != "GET" and role != "ANYONE" and pattern != "/v1/session/end":
            path = re.sub("{.*}", "99", pattern)
            assert server.request(method, path, headers=wall)[0] == 403, pattern
            refused = server.request(method, path, headers=browser)[0] == 403
            assert refused != bool(re.match("/v1/(jobs|groups)(?!.*purge)", pattern)), pattern

    policy = exchange(server, "GET", "/")[1]["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "*" not in policy
    assert server.request("GET", "/web/nothing.js")[0] == 404


def test_berth_web_starts_a_browser_or_else_prints_the_link(lab, ada):
    link = rf"https://127.0.0.1:{lab.server.port}/#/sign-in/[0-9a-f]{{32,}}\n"
    program = write(lab.dir / "browser", '#!/bin/sh\necho "$1" >new; mv new opened\n', True)
    assert re.fullmatch(link, ada.berth("web").stdout)
    assert re.fullmatch(link, ada.berth("web", "--print", env={"BROWSER": program}).stdout)
    assert ada.berth("web", env={"BROWSER": f"missing:{program}"}).stdout == ""
    until((ada.project / "opened").exists, "the browser")
    page = Path((ada.project / "opened").read_text().strip())  # others can read an argument
    assert re.search(f'url={link[:-2]}"', page.read_text()) and page.stat().st_mode & 0o077 == 0
    assert "no other option" in ada.refused("web", "--print", "--sign-out", status=2)


def test_the_certificate_that_a_browser_accepted_is_kept_until_the_servers_names_change(lab):
    def after_restart(*options):
        lab.server.stop()
        lab.server.argv += options
        return ssl.get_server_certificate(("127.0.0.1", lab.server.start().port))

    first = ssl.get_server_certificate(("127.0.0.1", lab.server.port))
    assert after_restart() == first != after_restart("--url", "https://berth.invalid")
    assert (lab.server.dir / "server.key").stat().st_mode & 0o077 == 0


def test_returned_files_are_listed_and_read_one_at_a_time(lab, ada, desk):
    job = ada.shell("mkdir out; head -c 3M /dev/urandom >out/noise; truncate -s 11M large;"
                    " touch empty; ln -s empty link; echo latin >$(printf 'caf\\351')",
                    "--fetch", "large")
    ada.berth("get", job, "got")

    def get(path):
        return lab.server.request("GET", f"/v1/fetches/1/{path}", token=ada.token)

    files = {each["path"]: get(f"file?number={each['number']}") for each in get("files")[1]}
    assert files.pop("large") == (200, bytes(11 << 20))
    assert files == {"caf?": (200, b"latin\n"), "empty": (200, b""),
                     "out/noise": (200, (ada.project / "got/out/noise").read_bytes())}
    assert get("file?number=4")[0] == 404
    status, fetch = lab.server.request("GET", "/v1/fetches/1", token=ada.token)
    archive = b""
    while len(archive) < fetch["result"]["archive_size"]:
        archive += get(f"archive?offset={len(archive)}")[1]
    assert hashlib.sha256(archive).hexdigest() == fetch["result"]["digest"]
    assert run(["tar", "-xOf", write(lab.dir / "files.tar.zst", archive), "large"]).stdout == \
        "\0" * (11 << 20)
    lab.server.sql("DELETE FROM pieces")
    assert "damaged" in get("files")[1]["message"]
