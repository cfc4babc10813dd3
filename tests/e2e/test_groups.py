"""Arrays, sweeps and packs."""
import pytest

from lab import until, write
from ledger import await_records


def tasks(member, group="g1"):
    return member.show(group)["jobs"]


def test_sweeps_multiply_and_each_task_has_its_values_log_and_files(ada, desk):
    done = ada.berth("submit", "--name", "fit-{lr}", "--sweep", "lr=1e-3,1e-4", "--sweep",
                     "note=a b,$(id)", "--", "sh", "-c",
                     'echo "$BERTH_TASK_ID $lr $note $0 ${lr}" | tee result', "{lr}")
    assert done.stdout == "1\n2\n3\n4\n" and "g1" in done.stderr
    assert "4 succeeded" in ada.berth("wait", "g1").stderr
    assert [ada.log(job) for job in (1, 4)] == \
        ["0 1e-3 a b 1e-3 1e-3\n", "3 1e-4 $(id) 1e-4 1e-4\n"]
    assert [(each["name"], each["group"]) for each in tasks(ada)][2] == ("fit-1e-4", "g1")
    [line] = ada.berth("ls").stdout.splitlines()[1:]
    assert line.split()[0] == "g1" and "4 succeeded" in line and len(ada.json("ls")) == 4
    assert ada.json("get", "g1", "back")["written"] == \
        ["job-2/result", "job-4/result", "lr=1e-3,note=a,b/result", "lr=1e-4,note=a,b/result"]
    assert ada.berth("logs", "g1").stdout.count("==> job") == 4


def test_a_scripts_own_array_line_is_obeyed_with_its_limit(lab, ada, yen, jeanzay):
    lab.agent(yen)
    lab.agent(jeanzay)
    write(ada.project / "job.sh", f"""#!/bin/bash
#SBATCH --array=2-12:2%2 --gres=gpu:1 -o out-%A_%a
echo + >> {lab.dir}/marks; sleep 0.5; echo - >> {lab.dir}/marks
echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $BERTH_TASK_ID $SLURM_ARRAY_TASK_COUNT
""")
    assert ada.berth("run", "job.sh").stdout == "".join(f"2147420001 {n} {n} 6\n"
                                                        for n in range(2, 13, 2))
    marks = (lab.dir / "marks").read_text().split()
    assert max(marks[:n].count("+") - marks[:n].count("-") for n in range(len(marks))) <= 2
    assert ada.json("get", 2, "back")["written"] == ["out-2147420001_4"]


def test_tasks_spread_over_clusters_within_the_users_limit(lab, ada, accounted_yen, marcc):
    lab.agent(accounted_yen)
    lab.agent(marcc)
    ada.berth("submit", "--gpus", 2, "--array", "1-9", "--", "sleep", 600)
    until(lambda: ada.show("g1")["tasks"]["running"] == 7, "all free GPUs to be taken")
    assert sorted(each["cluster"] for each in tasks(ada) if each["state"] == "running") == \
        ["marcc"] * 5 + ["yen"] * 2
    until(lambda: "limit for one user" in ada.berth("why", "g1").stdout)
    ada.berth("cancel", "g1")
    assert "9 cancelled" in ada.berth("wait", "g1", status=1).stderr
    until(lambda: not accounted_yen.queue() + marcc.queue(), "the queues to empty")


def test_rerun_repeats_all_or_only_the_failed_with_options_changed(lab, ada, desk):
    write(ada.project / "job.sh", 'echo $(cat file) $A $B; [ $BERTH_TASK_ID -le "$A" ]')
    write(ada.project / "file", "then")
    ada.berth("run", "--array", "1-4", "--set", "A=2", "--set", "B=b", "job.sh", status=1)
    write(ada.project / "file", "now")
    again = ada.json("rerun", "g1", "--failed", "--set", "A=9", "--time", "5m")
    assert again == {"ids": [5, 6], "group": "g2", "notes": []}
    ada.berth("wait", "g2")
    assert [(each["task"], each["resources"]["time_s"]) for each in tasks(ada, "g2")] == \
        [("3", 300), ("4", 300)]
    assert ada.log(6) == "then 9 b\n"
    assert "nothing to rerun" in ada.refused("rerun", "g2", "--failed")
    assert ada.berth("rerun", 2).stdout == "7\n" and ada.finish(7)["task"] == "2"
    assert len(ada.json("rerun", "g1", "--cluster", "any")["ids"]) == 4

    grace = lab.member("grace")
    lab.agent("bench", owner=grace)
    assert grace.finish(int(grace.berth("rerun", 6).stdout))["cluster"] == "bench"
    ada.berth("wait", "g4", status=None)
    lab.server.sql("DELETE FROM trees")
    assert "no longer has" in ada.refused("rerun", 1)


def test_sixteen_tasks_share_one_gpu_each_with_its_own_log_and_status(lab, ada, yen):
    lab.agent(yen)
    lab.admin.berth("credits", "grant", "yen", 100)
    write(ada.project / "job.sh", f"""echo $BERTH_TASK_ID on $CUDA_VISIBLE_DEVICES | tee result
trap 'exit 0' TERM; touch {lab.dir}/up-$BERTH_TASK_ID
until [ $(ls {lab.dir}/up-* | wc -l) = 16 ]; do sleep 0.2; done
[ $BERTH_TASK_ID -ge 15 ] && until [ -e {lab.dir}/go ]; do sleep 0.2; done
exit $((BERTH_TASK_ID == 3 ? 7 : 0))
""")
    ada.berth("submit", "--gpus", 1, "--array", "1-16", "--pack", 16, "job.sh")
    until(lambda: ada.show("g1")["tasks"]["succeeded"] == 13, "the quick tasks to end")
    assert (ada.finish(3)["state"], ada.show(3)["exit_code"]) == ("failed", 7)
    assert ada.json("get", 9, "early")["written"] == ["result"]
    ada.berth("cancel", 15)
    assert ada.finish(15)["state"] == "cancelled" and ada.show(16)["state"] == "running"
    for action in "suspend", "resume":
        yen.run("scontrol", action, ada.show(16)["scheduler_id"])
    until(lambda: yen.run("squeue", "-h", "-o", "%M") != "0:00", "Slurm to count a second")
    (lab.dir / "go").touch()
    assert ada.finish(16)["state"] == "succeeded"
    assert (ada.project / "early/result").read_text() == ada.log(9) == "9 on 0\n"
    until(lambda: ada.balance("yen")["held"] == 0)
    await_records(lab)
    jobs = tasks(ada)
    assert len({each["scheduler_id"] for each in jobs}) == 1
    assert sum(each["cost"] for each in jobs) == pytest.approx(ada.balance("yen")["spent"])
    assert jobs[15]["cost"] > jobs[0]["cost"] > 0


def test_a_pack_deals_out_its_gpus(lab, ada, yen):
    lab.agent(yen)
    for pack, launcher, shown in (2, "srun", ["0,2", "1,3"]), (6, "env", list("012301")):
        assert ada.berth("run", "--gpus", 4, "--array", f"1-{pack}", "--pack", pack, "--", launcher,
                         "printenv", "CUDA_VISIBLE_DEVICES").stdout.split() == shown


def test_a_pack_deals_out_amds_gpus(lab, ada, yen):
    """This Slurm knows only NVIDIA's variable, so the job and its step are given ROCm's by hand."""
    given = ["env", "ROCR_VISIBLE_DEVICES=4,5,6,7", "HIP_VISIBLE_DEVICES=4,5,6,7"]
    lab.agent(yen).shim("sbatch", f'exec {" ".join(given)} $real --export=ALL "$@"')
    for launcher in [], [*given, "srun"]:
        shown = ada.berth("run", "--gpus", 4, "--array", "1-2", "--pack", 2, "--", *launcher,
                          "printenv", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES").stdout
        assert shown.split() == ["4,6", "0,1", "5,7", "0,1"]


def test_ten_thousand_tasks_are_one_request_one_line_and_one_cancel(lab, ada, desk):
    made = ada.berth("submit", "--array", "1-10000%2", "--secret", "KEY", "--", "sh", "-c",
                     "echo $KEY; [ $BERTH_TASK_ID = 1 ] || sleep 600", env={"KEY": "k"})
    assert made.stdout.split() == [str(job) for job in range(1, 10001)]
    until(lambda: ada.log(3) == "k\n", "the secret to outlast the first task")
    until(lambda: "9997 waiting" in ada.berth("ls").stdout)
    ada.berth("cancel", 5000)
    last = ada.spawn("wait", 10000)
    ada.berth("cancel", "--all")
    assert "1 succeeded, 9999 cancelled" in ada.berth("wait", "g1", status=1).stderr
    assert last.wait() == 1 and lab.server.sql("SELECT count(*) FROM secrets").stdout == "0\n"


def test_a_bad_group_is_refused_before_anything_is_made(lab, ada, desk):
    for options, error in [(("--sweep", "lr="), "needs values"), (("--array", "9-1"), "rise"),
                           (("--array", "0-10000"), "10000 tasks"), (("--pack", 2), "--array"),
                           (("--array", "1-200", "--sweep", "a=" + "1," * 50 + "1"), "10200 tasks"),
                           (("--array", "1-3", "--after", 77), "no job 77"),
                           (("--array", "1-3", "--after", "g5"), "no group g5"),
                           (("--array", "1-3", "--gpu", "h100"), "no cluster can")]:
        assert error in ada.refused("submit", *options, "--", "true")
    spec = {"name": "job", "argv": ["true"], "tasks": {"array": "9-1"}}
    assert lab.server.request("POST", "/v1/jobs", spec, ada.token)[0] == 400
    assert lab.server.sql("SELECT count(*) FROM jobs UNION SELECT count(*) FROM groups").stdout \
        == "0\n"
    for command in "wait", "cancel", "get", "rerun", "show", "why", "logs":
        assert "no group g1" in ada.refused(command, "g1")
    ada.berth("submit", "--array", "1-2", "--", "true")
    assert "only they" in lab.member("grace").refused("cancel", "g1")


def test_a_group_that_every_offer_declines_fails_whole(ada, desk):
    write(ada.project / "job.sh", "cd /no/such")
    ada.berth("submit", "--array", "1-200", "job.sh")
    assert "200 failed" in ada.berth("wait", "g1", status=1).stderr
    assert "/no/such" in ada.show(200)["reason"]
