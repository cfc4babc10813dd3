"""The copy of the folder that a job runs in."""
import hashlib
import os

from lab import run, until, write
from terminal import on_terminal

IGNORE = """# a comment
*.pt
!best.pt
/top
build/
docs/**/*.tmp
**/cache
logs/**
a?c
[xy].dat
spaced\\ 
\\#hash
"""  # noqa: W291
FILES = """keep.py m.pt sub/m.pt sub/best.pt top sub/top build/o sub/build docs/a.tmp docs/x/y/b.tmp
docs/x/c.txt sub/cache/z logs/a/b abc abbc x.dat z.dat #hash sub/own.txt sub/deep/own.txt
own.txt""".split() + ["spaced "]


def listing(ada, **options):
    done = ada.berth("run", "--", "find", ".", "-type", "f", "-printf", "%P\\n", **options)
    return sorted(done.stdout.splitlines())


def test_a_job_gets_the_files_that_git_would_track(ada, desk):
    for name in FILES:
        write(ada.project / name, name)
    write(ada.project / ".gitignore", IGNORE)
    write(ada.project / "sub/.gitignore", "/own.txt\r\n")
    run(["git", "init", "-q"], cwd=ada.project, env=ada.env)
    for folder in ada.project, ada.project / "sub":
        tracked = run(["git", "ls-files", "-o", "--exclude-standard"], cwd=folder, env=ada.env)
        assert listing(ada, cwd=folder) == sorted(tracked.stdout.splitlines())

    write(ada.project / ".berthignore", "!m.pt\nkeep.py\n")
    assert {"m.pt", "keep.py"} & set(listing(ada)) == {"m.pt"}


def test_modes_links_and_odd_names_survive(ada, desk):
    write(ada.project / "bin/tool",
          "#!/bin/sh\ncat near far top/near bin/top/near \"$1\"; ls -d empty", executable=True)
    write(ada.project / "données/é $x", "data ")
    (ada.project / "empty").mkdir()
    (ada.project / "near").symlink_to("données/é $x")
    (ada.project / "far").symlink_to(ada.project / "données/é $x")
    for name in "top", "bin/top":
        (ada.project / name).symlink_to(ada.project)
    (ada.project / "away").symlink_to("/etc")
    os.mkfifo(ada.project / "pipe")
    done = ada.berth("run", "--", "bin/tool", "données/é $x")
    assert done.stdout == "data " * 5 + "empty\n"
    assert "left out: away" in done.stderr


def test_a_job_that_names_a_link_which_cannot_travel_is_refused(ada, desk):
    (ada.project / "data").symlink_to(write(ada.home / "corpus/part", "line\n").parent)
    count = "cat ./data/* | wc -l"  # without the link it would succeed, and print 0
    write(ada.project / "job.sh", f"#!/bin/sh\n{count}\n")
    for words in ["job.sh"], ["--", "train", "--input=data"], ["--set", "IN=data/a", "--", "true"]:
        assert "it names data, a link that leads out" in ada.refused("submit", *words)
    assert ada.json("history") == [] and ada.berth("run", "--here", "job.sh").stdout == "1\n"
    write(ada.project / "other.sh", "#!/bin/sh\n# the data\necho data.py /other/data --data\n")
    ada.berth("run", "other.sh")
    write(ada.project / ".berthignore", "data\n")
    ada.berth("run", "job.sh")


def test_the_same_files_are_stored_once_and_a_later_edit_does_not_reach_the_job(lab, ada):
    agent = lab.joined_agent("desk")
    data = write(ada.project / "data", os.urandom(3 << 20))
    digest = hashlib.sha256(data.read_bytes()).hexdigest()
    ada.shell("true")
    os.utime(data, (0, 0))
    job = ada.shell("sha256sum data")
    assert 3 << 20 < int(lab.server.sql("SELECT sum(stored) FROM pieces").stdout) < 4 << 20
    write(data, "edited")
    agent.start()
    ada.finish(job)
    assert ada.log(job).split()[0] == digest


def test_the_home_folder_is_refused(ada, desk):
    assert "change into the project's folder" in ada.refused("submit", "--", "true", cwd=ada.home)


def test_the_login_never_travels_with_a_job(ada, desk):
    assert listing(ada, cwd=ada.home / ".config") == []


def test_an_upload_that_does_not_match_its_digest_is_dropped(lab, ada):
    path = "/v1/snapshots/" + hashlib.sha256(b"right").hexdigest()
    assert lab.server.request("PUT", path, b"wrong", ada.token)[0] == 400
    assert lab.server.request("PUT", path + "?size=5", b"ri", ada.token) == (200, {"size": 2})
    assert lab.server.request("PUT", path + "?size=5", b"ri", ada.token) == (200, {"size": 2})
    assert lab.server.request("PUT", path + "?size=5&offset=2", b"ght", ada.token)[1] == {"size": 5}


def test_only_a_terminal_gets_a_progress_bar(ada, desk):
    write(ada.project / "data", os.urandom(2 << 20))
    shown = on_terminal(ada, "submit", "--", "true")
    assert "sending [####" in shown and "100%" in shown
    write(ada.project / "data", os.urandom(2 << 20))
    assert ada.berth("submit", "--time", 1, "--", "true").stderr == ""


def test_an_unchanged_folder_is_not_read_again_and_any_change_is_seen(lab, ada, desk):
    data = write(ada.project / "data", "one")

    def reads_it():
        calls = run(["strace", "-fe", "trace=openat", ada.program, "submit", "--", "true"],
                    env=dict(ada.env, ASAN_OPTIONS="detect_leaks=0"), cwd=ada.project).stderr
        return 'data"' in calls

    def settle():
        until(lambda: not reads_it())

    def seen():
        return ada.berth("run", "--", "sh", "-c", "cat *; ls -F").stdout

    assert reads_it()
    settle()
    before = data.stat()
    data.write_text("two")
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert seen() == "twodata\n"
    settle()
    data.chmod(0o755)
    assert seen() == "twodata*\n"
    settle()
    (ada.project / "link").symlink_to("data")
    assert seen() == "twotwodata*\nlink@\n"
    settle()
    ada.berth("wait", *(job["id"] for job in ada.json("history")))
    lab.server.sql("DELETE FROM trees; DELETE FROM pieces")
    assert seen() == "twotwodata*\nlink@\n"


def test_many_files_that_the_agent_has_are_built_once_the_job_is_queued(lab, ada, yen):
    agent, runs = lab.agent(yen), lab.dir / "runs"
    for number in range(200):
        write(ada.project / f"data/{number}", "")
    write(ada.project / "job.sh", f"#!/bin/sh\nls data | wc -l >>{runs}\n")
    ada.berth("run", "job.sh")

    # The job gets to its gate before sbatch returns.
    agent.shim("sbatch", 'folder=$(dirname "${@: -1}"); "$real" "$@"\n'
               f'until [[ -e $folder/arrived ]]; do sleep 0.1; done; ls "$folder/work" | wc -l '
               f'>>{runs}')
    ada.berth("run", "job.sh")
    assert runs.read_text().split() == ["200", "0", "200"]

    agent.shim("sbatch", f'"$real" "$@"; kill -9 {agent.pids()}')
    job = ada.submit("job.sh")
    until(lambda: not agent.alive())
    agent.unshim("sbatch")
    agent.start()
    assert ada.finish(job)["state"] == "succeeded"
    assert runs.read_text().split() == ["200", "0", "200", "200"]
