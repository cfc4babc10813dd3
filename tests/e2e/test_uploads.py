"""Uploads that go along with a request: the round trips that they save, and their limits."""
import hashlib
import os

from lab import write
from proxy import UPLOADS
from slow_link import SlowLink
from terminal import on_terminal

MB = 10 ** 6


def test_a_submission_takes_few_round_trips_and_a_broken_one_goes_on(lab, ada):
    """One of the round trips is TLS's handshake. TCP's takes one more."""
    lab.joined_agent("desk")

    def submit():
        assert " is waiting" in on_terminal(ada, "submit", "--", "true")

    with SlowLink(lab.server.port) as link:
        link.carry_for(ada)
        write(ada.project / "code", "first")
        assert link.count(submit) == (2, 1)
        assert link.count(submit) == (2, 1)
        write(ada.project / "code", "second")
        write(ada.project / ".env", "TOKEN=secret")
        assert link.count(submit) == (2, 1)
        write(ada.project / "data", os.urandom(40 * MB))
        assert link.count(submit) == (6, 1)  # five without credential files

        write(ada.project / "data", os.urandom(20 * MB))
        link.cut_after = 15 * MB
        assert link.count(submit)[1] == 2
        assert link.sent < 30 * MB  # a new start would take 35


def test_each_upload_is_judged_like_a_request_of_its_own(lab, ada):
    lab.joined_agent("desk")
    spec = b'{"name": "job", "argv": ["true"]}'
    own = b"%d\n%s" % (len(spec), spec)
    digest = hashlib.sha256(b"abc").hexdigest()
    good, bad = (b"PUT /v1/snapshots/%s?offset=0&size=3 3\n%s" % (digest.encode(), content)
                 for content in (b"abc", b"abd"))

    def post(body, path="/v1/jobs", token=ada.token, **headers):
        status, answer = lab.server.request("POST", path, body, token,
                                            {"Content-Type": UPLOADS, **headers})
        return status, answer.get("message", "")

    for body, status, words in [
            (bad + good + own, 400, "does not match its digest"),
            (b"PUT /v1/agent/environments 0\n" + own, 403, "an agent's token"),
            (b"PUT /v1/nothing 0\n" + own, 404, "no route"),
            (b"POST /v1/logout 0\n" + own, 400, "PUT PATH SIZE"),
            (b"PUT /v1/trees/%s 10000000\n" % digest.encode(), 413, "limit of 9M"),
            (b"5000000\n", 413, "limit of 4M"),
            (b"x" * 2000, 400, "at most 1024"),
            (b"", 400, "ends before"),
            (own[:-1], 400, "ends before"),
            (own + b"x", 400, "after its last part")]:
        answer = post(body)
        assert answer[0] == status and words in answer[1], (body, answer)
    assert post(good + own, token="unknown")[0] == 401
    assert post(good + b"2\n{}", "/v1/invites/redeem")[0] == 400
    assert ada.json("history") == []
    assert lab.server.sql("SELECT count(*) FROM blobs").stdout == "0\n"

    assert post(bad + good + own, **{"Idempotency-Key": "one"})[0] == 201
    assert lab.server.sql("SELECT count(*) FROM blobs").stdout == "1\n"
