"""Files that come back."""
import os
import re

from lab import until, write

MAKES_FILES = """echo 0.9 > score; mkdir ckpt .cache; echo hidden > .cache/x; echo more >> edited
head -c 11M /dev/zero > ckpt/big.pt; head -c 11M /dev/zero > huge; ln -s /etc/passwd link
ln -s /etc ckpt/etc"""


def test_small_new_files_and_fetch_matches_come_back_with_the_job(lab, ada, desk):
    for name in "untouched", "edited":
        write(ada.project / name, "")
    write(ada.project / "job.sh", MAKES_FILES)
    got = ada.json("get", ada.submit("--fetch", "*.pt", "job.sh"), "out")  # waits for the job
    assert got["written"] == [".cache/x", "ckpt/big.pt", "edited", "score"]
    assert [each.split(";")[0] for each in got["left_out"]] == \
        ["ckpt/etc (a link", "huge (11M)", "link (a link"]
    assert sorted(os.listdir(ada.project / "out")) == [".cache", "ckpt", "edited", "score"]
    again = ada.json("rerun", 1)["ids"][0]
    assert ada.json("get", again, "again")["written"] == got["written"]
    desk.stop()  # they are on the server now
    assert "score\n" in lab.member("grace").berth("get", 1).stdout


def test_orders_from_before_an_answer_do_not_have_the_files_packed_again(bare_lab, proxy):
    ada, listed, repeated = bare_lab.ada, [], []

    def repeat_once(answer):
        if listed and not repeated and b'"fetches":[]' in answer:
            repeated.append(listed[0])
            return answer.replace(b'"fetches":[]', listed[0])
        listed.extend(re.findall(rb'"fetches":\[{.*?}\]', answer))
        return answer

    proxy.rewrite = repeat_once
    bare_lab.agent("desk")
    for job in 1, 2:
        assert ada.json("get", ada.shell("echo > score"), f"out{job}")["written"] == ["score"]
        until(lambda: repeated, "orders that still list the first")
    assert proxy.paths.count("/v1/agent/fetches/1") == 1


def test_get_asks_the_agent_for_others_but_only_inside_the_folder_and_for_the_owner(lab, ada, desk):
    job = ada.shell(f"{MAKES_FILES}; echo up; sleep 600")
    ada.speaks(job)
    assert ada.berth("get", job, "--fetch", "huge", "--fetch", "./.cache").stdout.split() == \
        [".cache/x", "huge"]
    assert "link (a link" in ada.refused("get", job, "--fetch", "link")
    for pattern in "ckpt/etc/passwd", "/etc/passwd":
        assert "nothing came back" in ada.refused("get", job, "--fetch", pattern)
    assert "inside the job's folder" in ada.refused("get", job, "--fetch", "../batch")
    assert "owner" in lab.member("grace").refused("get", job, "--fetch", "huge")
    ada.berth("cancel", job)
    ada.finish(job)


def test_a_crowd_of_files_hides_no_result_and_the_rest_are_counted(ada, desk):
    write(ada.project / "input", "old")
    job = ada.shell("mkdir a z .hydra; cd a; seq 1100 | xargs touch; cd ..; cp -p input z/metrics;"
                    "touch .hydra/config.yaml a/model.pt", "--fetch", "model.pt")
    got = ada.json("get", job, "out")
    assert len(got["written"]) == 1001
    assert {"z/metrics", ".hydra/config.yaml", "a/model.pt"} <= set(got["written"])
    assert got["left_out"] == ["a/ (102 files, 0B)"]


def test_get_fails_if_something_that_was_asked_for_is_missing(ada, desk):
    job = ada.shell("touch score best.pt", "--fetch", "*.pt", "--fetch", "model.bin")
    done = ada.berth("get", job, status=1)
    assert done.stdout == "best.pt\nscore\n" and "not all came back for model.bin" in done.stderr


def test_get_overwrites_nothing_unasked(ada, desk):
    job = ada.shell("mkdir d; for f in same mine new d/f; do echo job > $f; done")
    ada.finish(job)
    write(ada.project / "same", "job\n")
    mine = write(ada.project / "mine", "mine\n")
    (ada.project / "d").symlink_to(ada.home)
    done = ada.berth("get", job, status=1)
    assert done.stdout == "new\n" and "\n  d\n  mine" in done.stderr
    assert mine.read_text() == "mine\n" and not (ada.home / "f").exists()
    (ada.project / "d").unlink()
    assert ada.berth("get", "--force", job).stdout == "d/f\nmine\n" and mine.read_text() == "job\n"


def test_from_a_folder_of_the_users_own_only_named_files_come_back(ada, desk):
    job = ada.shell("echo > named; echo > unnamed", "--here", "--fetch", "named")
    assert ada.json("get", job, ada.home / "out")["written"] == ["named"]


def test_a_job_that_never_ran_has_no_files(lab, ada):
    lab.joined_agent("desk")
    job = ada.shell("true")
    ada.berth("cancel", job)
    assert "has not run" in ada.refused("get", job)
