"""Pieces on their way and at rest: what is sent, who may have it, and what faults do."""
import filecmp
import os
import shutil

from lab import until, write

PIECE = 4 << 20


def sent_by(proxy, action, route):
    """How many bytes ACTION puts there."""
    before = len(proxy.requests)
    action()
    return sum(len(body) for method, path, body, _ in proxy.requests[before:]
               if method == "PUT" and route in path)


def passing_pieces(lab):
    return int(lab.server.sql("SELECT count(*) FROM pieces WHERE user_id IS NULL").stdout)


def test_only_what_changed_is_sent(bare_lab, proxy):
    ada = bare_lab.ada
    bare_lab.joined_agent("desk")
    for number in range(300):
        write(ada.project / f"src/{number}", os.urandom(20_000))
    large = write(ada.project / "large", os.urandom(3 * PIECE))

    def sent():
        return sent_by(proxy, lambda: ada.shell("true"), "/v1/trees/")

    assert sent() > 3 * PIECE
    assert sent() == 0
    write(ada.project / "src/7", "edited")
    assert 0 < sent() < 1_000_000
    with open(large, "r+b") as file:
        file.write(b"edited")
    assert PIECE < sent() < PIECE + 100_000
    large.rename(ada.project / "renamed")
    assert sent() < 100_000


def test_files_cross_the_server_only_for_another_cluster_and_do_not_stay(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    for name in "desk", "bench":
        lab.agent(name)
    first = ada.shell(f"head -c {3 * PIECE} /dev/urandom > data; sha256sum data", "--cluster",
                      "desk")
    ada.berth("get", first)

    def relayed(cluster):
        def follow():
            assert ada.berth("run", "--after", first, "--cluster", cluster, "--", "sha256sum",
                             "data").stdout == ada.log(first)
        return sent_by(proxy, follow, "/v1/agent/supplies/")

    assert relayed("desk") == 0
    assert 3 * PIECE < relayed("bench") < 4 * PIECE
    assert relayed("bench") == 0
    ada.berth("get", first, "--fetch", "data")
    until(lambda: passing_pieces(lab) == 0, "the server to drop what it has delivered")
    assert ada.json("du")[-1]["bytes"] < PIECE


def test_why_shows_how_far_a_transfer_has_got(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    source = lab.agent("desk")
    lab.agent("bench")
    first = ada.shell(f"head -c {4 * PIECE} /dev/urandom > data", "--cluster", "desk")
    ada.finish(first)

    def stop_halfway(answer):
        if sum(len(body) > PIECE for _, _, body, _ in proxy.requests) == 2 and source.alive():
            proxy.trap("request", "PUT /v1/agent/supplies/")  # the third is on its way already
            source.kill()
        return answer

    proxy.edit = stop_halfway
    job = ada.shell("wc -c < data", "--after", first, "--cluster", "bench")
    until(lambda: "receiving its files: 8M of 16M" in ada.berth("why", job).stdout)
    assert "8M of 16M" in ada.show(job)["reason"] and not ada.show(job)["scheduler_id"]
    proxy.edit = lambda answer: answer
    source.start()
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", f"{4 * PIECE}\n")


def test_every_transfer_goes_on_from_where_it_broke(bare_lab, proxy):
    lab, ada = bare_lab, bare_lab.ada
    agent, moved, kills = lab.joined_agent("desk"), [], []
    data = write(ada.project / "data", os.urandom(8 * PIECE))

    def count_and_kill(answer):
        """Six pieces into each of the four legs, the program that is at work on it is killed."""
        is_stored = b'"missing"' in answer[:20] and any(len(each[2]) > PIECE
                                                        for each in proxy.requests)
        if is_stored or len(answer) > PIECE:
            proxy.requests.clear()
            moved.append(True)
            if len(moved) == 6:
                kills[0]()
                kills.clear()  # only now may the next one start
        return answer

    def leg(begin, go_on):
        moved.clear()
        kills.append(lambda: victim.kill())
        victim = begin()
        until(lambda: not kills, "six pieces to move")
        go_on()
        assert 8 <= len(moved) < 8 + 5  # those on their way may go twice; a new start takes 8 + 6

    def started_agent():
        agent.spawn()
        return agent

    command = "submit", "--", "sh", "-c", "tr a b < data > copy"
    proxy.edit = count_and_kill
    leg(lambda: ada.spawn(*command), lambda: ada.berth(*command))
    leg(started_agent, lambda: started_agent() and ada.finish(1))
    agent.stop()
    getter = ada.spawn("get", 1, "--fetch", "copy")
    until(lambda: lab.server.sql("SELECT id FROM fetches WHERE kind = 'named'").stdout)
    getter.kill()
    leg(started_agent, lambda: started_agent() and until(
        lambda: not lab.server.sql("SELECT id FROM fetches WHERE result IS NULL").stdout))
    leg(lambda: ada.spawn("get", 1, "--fetch", "copy"),
        lambda: ada.berth("get", 1, "--fetch", "copy"))
    assert (ada.project / "copy").read_bytes() == data.read_bytes().replace(b"a", b"b")
    assert sorted(os.listdir(ada.project)) == ["copy", "data"]


def test_a_digest_gives_access_to_nothing(lab, ada, desk):
    grace = lab.member("grace")
    lab.agent("desk", owner=grace)
    write(ada.project / "data", "confidential")
    job = ada.shell("true", "--private")
    spec = lab.server.request("GET", f"/v1/jobs/{job}/spec", token=ada.token)[1]
    status, answer = lab.server.request("POST", "/v1/jobs", dict(spec, private=False), grace.token,
                                        {"Idempotency-Key": "0123456789abcdef"})
    assert (status, answer["error"]) == (412, "no_snapshot")
    assert lab.server.request("PUT", f"/v1/trees/{spec['files']}", b"", grace.token) == \
        (200, {"missing": [spec["files"]]})


def test_a_damaged_or_purged_cache_is_filled_again(ada, desk):
    data = write(ada.project / "data", os.urandom(PIECE + 100))

    def is_whole():
        copy = ada.home / "copy"
        ada.berth("run", "--", "cp", "data", copy)
        return filecmp.cmp(data, copy, shallow=False)

    assert is_whole()
    pieces = sorted((desk.work / "cache").iterdir(), key=lambda path: path.stat().st_size)
    for piece in pieces[0], pieces[-1], pieces[-2]:
        write(piece, bytes(piece.stat().st_size))
        assert is_whole()
    shutil.rmtree(desk.work / "cache")
    assert is_whole()


def test_a_damaged_piece_at_the_server_fails_the_job_and_the_next_submit_mends_it(lab, ada):
    agent = lab.joined_agent("desk")
    write(ada.project / "data", os.urandom(PIECE))
    job = ada.shell("wc -c < data")
    stored = max((path for path in (lab.server.dir / "store").rglob("*") if path.is_file()),
                 key=lambda path: path.stat().st_size)
    with open(stored, "r+b") as file:
        file.seek(1000)
        file.write(b"damaged")
    agent.start()
    done = ada.finish(job)
    assert done["state"] == "failed" and not done["started_at"] and "damaged" in done["reason"]
    assert ada.berth("run", "--", "sh", "-c", "wc -c < data").stdout == f"{PIECE}\n"


def inodes(folder):
    """os.walk passes over what the agent removes meanwhile."""
    return 1 + sum(len(folders) + len(files) for _, folders, files in os.walk(folder))


def test_an_ended_task_and_a_queued_attempt_take_few_inodes(lab, ada, yen):
    blockers = yen.fill()
    agent = lab.agent(yen)
    for number in range(200):
        write(ada.project / f"src/{number}", str(number))
    ada.berth("submit", "--gpus", 1, "--array", "1-3", "--", "touch", "result")
    until(lambda: len(yen.queue("-t", "PD")) == 3)
    folders = list((agent.work / "jobs").iterdir())
    assert len(folders) == 3 and max(map(inodes, folders)) <= 10
    yen.run("scancel", *blockers)
    ada.berth("wait", "g1")
    until(lambda: max(map(inodes, (agent.work / "jobs").iterdir())) <= 10 + 1)
    assert len(list(agent.work.glob("jobs/*/work/result"))) == 3
    until(lambda: {path.name for path in agent.work.glob("jobs/*/*.sh")} == {"wrapper.sh"})


def test_clean_spares_the_files_of_a_group_that_still_runs(lab, ada, desk):
    write(ada.project / "code", "")
    ada.berth("submit", "--array", "1-4%1", "--", "sh", "-c",
              f"[ $BERTH_TASK_ID != 2 ] || until [ -e {lab.dir}/go ]; do sleep 0.1; done; ls code")
    ada.reaches(2, "running")
    assert "nothing to delete" in ada.refused("clean", "--server", "--yes")
    (lab.dir / "go").touch()
    ada.berth("wait", "g1")


def test_du_counts_and_clean_frees_but_asks_first_and_spares_what_is_needed(lab, ada, desk):
    jobs = [ada.shell(f"head -c 11M /dev/zero > big-{n}") for n in (1, 2)]
    ada.berth("wait", *jobs)
    hold = ada.shell(f"until [ -e {lab.dir}/go ]; do sleep 0.1; done")
    waiting = ada.shell("ls", "--after", f"{jobs[1]},{hold}")
    on_desk, at_server = ada.json("du")
    assert (on_desk["cluster"], on_desk["jobs"], on_desk["bytes"]) == ("desk", 2, 22 << 20)
    assert at_server["cluster"] is None and "the server" in ada.berth("du").stdout

    assert "--yes" in ada.refused("clean")
    assert len(list(desk.work.glob("jobs/*/work/big-*"))) == 2
    assert "1 job on desk (11M)" in ada.berth("clean", "--yes").stderr
    assert [path.name for path in desk.work.glob("jobs/*/work/big-*")] == ["big-2"]
    assert "`berth clean`" in ada.refused("get", jobs[0], "--fetch", "big-1")
    assert "only your own" in lab.member("grace").refused("clean", jobs[1], "--yes")
    (lab.dir / "go").touch()
    ada.finish(waiting)
    assert ada.log(waiting) == "big-2\n"
