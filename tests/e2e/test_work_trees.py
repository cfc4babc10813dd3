"""What travels from a git work tree, and what `submit` says of the rest."""
import os

import pytest

from lab import run, write


@pytest.fixture
def git(ada):
    def git(*words, cwd=ada.project):
        return run(["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words],
                   cwd=cwd, env=ada.env).stdout
    git("init", "-q")
    return git


def commit(git):
    git("add", "-A")
    git("commit", "-qm", "one more")


def printed(ada, command, *words, **options):
    return ada.berth("run", *words, "--", "sh", "-c", command, **options).stdout


def test_only_berthignore_keeps_a_tracked_file_back(ada, desk, git):
    write(ada.project / ".gitignore", "*.json\n")
    for name in "config.json", "other.json":
        write(ada.project / name, "")
    git("add", "-f", "config.json")
    commit(git)
    done = ada.berth("run", "--", "ls")
    assert done.stdout == "config.json\n" and "left out: other.json" in done.stderr
    write(ada.project / ".berthignore", "config.json\n")
    write(ada.project / "data/.gitignore", "*\n!*.json\n")
    write(ada.project / "data/config.json", "")
    assert printed(ada, "find . -name '*.json'") == ""


def test_git_knows_the_commit_in_the_job_but_not_the_history(ada, desk, git):
    write(ada.project / "code", "one")
    commit(git)
    write(ada.project / "code", "two")
    commit(git)
    for question in "rev-parse HEAD", "describe --always --dirty", "rev-parse --abbrev-ref HEAD":
        assert printed(ada, f"git {question}") == git(*question.split())
    write(ada.project / "code", "edited")
    assert printed(ada, "git status --short; git rev-list --count HEAD") == " M code\n1\n"


def test_a_job_starts_where_it_was_sent_from_and_get_writes_relative_to_that(ada, desk, git):
    jobs = write(ada.project / "jobs/job.sh",
                 "#!/bin/bash\necho > near; cd ..; bash train.sh; echo > far\n").parent
    write(ada.project / "train.sh", "echo trained")
    commit(git)
    write(ada.project / "untracked", "")
    assert ada.berth("run", "job.sh", cwd=jobs).stdout == "trained\n"
    assert printed(ada, "ls ..", cwd=jobs).split() == ["jobs", "train.sh"]
    assert ada.berth("get", 1, cwd=jobs).stdout.split() == ["../far", "near"]
    assert (ada.project / "far").exists() and (jobs / "near").exists()
    assert ada.json("get", 1, ada.home / "out")["written"] == ["_repository/far", "near"]


def test_get_never_writes_into_the_repository(ada, desk, git):
    for version in "one", "two":
        write(ada.project / "code", version)
        commit(git)
    got = ada.json("get", ada.shell("true", "--fetch", "*"), "--force")
    assert got["written"] == [] and git("rev-list", "--count", "HEAD") == "2\n"


def test_the_home_folder_is_never_a_root(ada, desk):
    run(["git", "init", "-q"], cwd=ada.home, env=ada.env)
    write(ada.home / ".bashrc", "")
    write(ada.project / "code", "")
    run(["git", "add", ".bashrc"], cwd=ada.home, env=ada.env)
    assert printed(ada, "ls -A; ls ../.bashrc 2>&-; true") == "code\n"


def test_a_script_that_reads_a_file_which_is_left_out_is_refused_with_the_fix(ada, desk, git):
    write(ada.project / ".gitignore", "data/\n*.log\n")
    write(ada.project / "data/train.csv", "rows\n")
    write(ada.project / "old.log", "")
    write(ada.project / "job.sh", "#!/bin/sh\ncat data/train.csv\n")
    fix = ada.refused("submit", "job.sh").splitlines()[-1]
    assert ada.json("history") == []

    assert printed(ada, "echo new > old.log; cat old.log") == "new\n"
    maker = ada.shell("mkdir data; echo made > data/train.csv")
    assert ada.berth("run", "--after", maker, "job.sh").stdout == "made\n"
    ada.berth("run", "--without", "data/train.csv", "job.sh", status=1)
    run(["sh", "-c", fix], cwd=ada.project)
    assert ada.berth("run", "job.sh").stdout == "rows\n"


def test_more_than_2_gb_of_new_content_needs_large(ada, desk):
    os.truncate(write(ada.project / "checkpoints/big", ""), 5 << 30)
    error = ada.refused("submit", "--", "true")
    assert "5G  checkpoints" in error and ".berthignore" in error and "--large" in error
    os.truncate(ada.project / "checkpoints/big", 1025 << 30)
    assert "limit" in ada.refused("submit", "--large", "--", "true")
