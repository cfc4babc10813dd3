"""An error of the file system is never taken for success. strace injects the errors."""
import os
import subprocess

from lab import run, until, write


def strace(call, error, path):
    return ["strace", "-fo", os.devnull, "-P", path, "-e", f"inject={call}:error={error}"]


def untraced_leaks(env):
    """The sanitizer cannot look for leaks in a program that is traced."""
    return dict(env, ASAN_OPTIONS=env["ASAN_OPTIONS"] + ":detect_leaks=0")


def with_error(call, error, path, *argv, env, cwd=None, status=None):
    return run([*strace(call, error, path), *argv], status, env=untraced_leaks(env), cwd=cwd)


def test_get_heeds_a_failed_close_and_overwrites_no_file_that_it_cannot_see(lab, ada, desk):
    job = ada.finish(ada.shell("echo new >result"))["id"]
    ada.berth("get", job, ada.home / "first")
    digest = lab.server.sql("SELECT result->>'tree' FROM fetches").stdout

    def get(call, error, path):
        return with_error(call, error, ada.project / path, ada.program, "get", job, ada.project,
                          env=ada.env, status=1).stderr

    assert "quota exceeded" in get("close", "EDQUOT", f".berth-get-{digest[:16]}/files/result")
    assert not (ada.project / "result").exists()
    mine = write(ada.project / "result", "old\n")
    assert "Input/output error" in get("%%stat", "EIO", "result")
    assert "left alone" in get("read", "EIO", "result") and mine.read_text() == "old\n"


def test_a_folder_that_cannot_be_listed_is_not_sent_as_an_empty_one(lab, ada, desk):
    folder = write(ada.project / "src/main.py", "").parent
    done = with_error("getdents64", "EIO", folder, ada.program, "submit", "--", "true",
                      env=ada.env, cwd=ada.project, status=1)
    assert "Input/output error" in done.stderr and ada.json("history") == []


def test_an_agent_takes_no_error_for_a_jobs_result(lab, ada, desk):
    job = ada.shell("echo up; until [ -e ~/go ]; do sleep 0.1; done; mkdir d; echo done | tee d/a;"
                    "echo '{\"loss\": 1}' >$BERTH_METRICS")
    ada.speaks(job)
    desk.stop()
    write(ada.home / "go", "")
    folder = until(lambda: next(desk.work.glob("jobs/*/exit.0"), None)).parent

    def round_with_error(call, path):
        with_error(call, "EIO", folder / path, *desk.argv, "--once", env=desk.env)

    for path in "exit.0", "metrics.jsonl", "log":
        for _ in range(4):  # a job that is missing from three listings would count as gone
            round_with_error("pread64", path)
        assert ada.show(job)["state"] == "running"
    until(lambda: round_with_error("getdents64", "work/d")
          or lab.server.sql("SELECT id FROM fetches WHERE result IS NOT NULL").stdout)
    assert ada.json("compare", job)[0]["metrics"] == {"loss": 1}
    assert "Input/output error" in lab.server.sql("SELECT result->>'problem' FROM fetches").stdout
    desk.start()
    assert (ada.show(job)["state"], ada.log(job)) == ("succeeded", "up\ndone\n")
    lab.server.stop()
    lab.server.start()  # it asks again by itself, and only then can a colleague have them
    until(lambda: lab.server.sql("SELECT id FROM fetches WHERE tree_id IS NOT NULL").stdout)
    assert lab.member("bob").berth("get", job).stdout == "d/a\n"


def test_output_that_cannot_be_closed_fails_the_command(ada):
    with open(write(ada.home / "saved", ""), "w") as saved:
        done = subprocess.run(strace("close", "EDQUOT", saved.name) + [ada.program, "user", "ls"],
                              stdout=saved, stderr=subprocess.PIPE, env=untraced_leaks(ada.env))
    assert done.returncode == 1 and b"quota exceeded" in done.stderr


def test_a_log_outlasts_a_write_error_and_says_when_its_copy_does_not(lab, ada, desk):
    write(ada.project / "job.sh", "#!/bin/sh\n#SBATCH -o /dev/full\necho result\n")
    assert "only this log has all of the output; /dev/full: No space" in ada.berth(
        "run", "job.sh").stdout

    failing = "strace -o /dev/null -e inject=write:error=EIO:when=2"
    write(ada.home / "bin/perl", f'#!/bin/sh\nexec {failing} /usr/bin/perl "$@"\n', True)
    desk.stop()
    desk.env["PATH"] = f"{ada.home}/bin:{desk.env['PATH']}"
    desk.start()
    job = ada.shell("echo one; until [ -e ~/go ]; do sleep 0.1; done; echo two")
    ada.speaks(job)
    write(ada.home / "go", "")
    assert ada.finish(job) and ada.log(job) == "one\ntwo\n"


def test_on_a_node_without_perl_the_log_says_that_output_is_missing(lab, ada):
    write(ada.home / "bin/perl", "#!/bin/sh\nexit 127\n", True)
    write(ada.home / "bin/cat", '#!/bin/sh\n[ $# = 0 ] || exec /bin/cat "$@"\n'
          'read -r line && echo "$line" && read -r _; exit 1\n', True)
    agent = lab.joined_agent("desk")
    agent.env["PATH"] = f"{ada.home}/bin:{agent.env['PATH']}"
    agent.start()
    log = ada.berth("run", "--", "printf", "one\\ntwo\\n").stdout
    assert log == "one\n\n[berth: the log could not be written; output is missing]\n"


def test_a_damaged_download_is_fetched_again_and_declines_nothing(bare_lab, proxy):
    ada, spoilt = bare_lab.ada, []

    def spoil(answer):
        if answer[72:].startswith(b"\x28\xb5\x2f\xfd") and len(spoilt) < 3:  # zstd
            spoilt.append(answer)
            return answer[:-1] + bytes([answer[-1] ^ 1])
        return answer

    proxy.rewrite = spoil
    bare_lab.agent("desk")
    write(ada.project / "data", "whole")
    ended = ada.finish(ada.shell("cat data"))
    assert [each["state"] for each in ended["attempts"]] == ["returned", "succeeded"]
    assert ada.log(ended["id"]) == "whole"
