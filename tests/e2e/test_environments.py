"""`--env FILE`: when and where an environment is built, with the real micromamba and Slurm.

The packages here are shell scripts, which build at once. test_python_environments.py has Python.
"""
import json
import os
import signal

import pytest

from channels import needs_tools
from lab import run, until, write
from terminal import Terminal

pytestmark = needs_tools

ENV = ["--env", "environment.yml"]


@pytest.fixture
def project(ada, channels):
    channels.add_package("tool", "1.0")
    write(ada.project / "environment.yml", "channels: [lab]\ndependencies:\n  - tool\n")
    return ada.project


def builds(member, state=None):
    return [each for each in member.json("env ls") if state in (None, each["state"])]


def prefix_of(member, cluster="desk"):
    return next(f"{each['folder']}/software/prefix" for each in builds(member, "ready")
                if each["cluster"] == cluster)


def tool(member, *options):
    return member.berth("run", *ENV, *options, "--", "tool").stdout.strip()


def test_a_hundred_tasks_cause_one_build_and_hold_no_gpus_meanwhile(lab, ada, jeanzay, channels,
                                                                    project):
    agent = lab.agent(jeanzay)
    channels.flowing.clear()
    first = ada.berth("submit", *ENV, "--gpus", 1, "--array", "1-100", "--pack", 25, "--",
                      "tool").stdout.split()[0]
    until(lambda: "jeanzay is building its environment, environment.yml"
          in ada.show(first)["reason"])
    until(lambda: channels.downloads("tool"))

    assert jeanzay.queue() == []
    assert "is building its environment" in ada.berth("why", first).stdout
    plan = ada.berth("submit", "--dry-run", "--gpus", 4, "--", "true").stdout
    assert "It would start now" in plan
    build = int(run(["pgrep", "-of", f"{agent.work}/environments/.*/build.sh"]).stdout)
    assert os.getpriority(os.PRIO_PROCESS, build) >= 10

    channels.flowing.set()
    ada.berth("wait", ada.show(first)["group"])
    assert ada.log(first) == "tool 1.0 0\n"
    assert channels.downloads("tool") == 1
    assert [each["state"] for each in builds(ada)] == ["ready"]


def test_the_same_content_is_built_once_and_a_change_again(ada, desk, channels, project):
    assert tool(ada) == "tool 1.0 0"
    other = write(ada.home / "other/conda.yaml", (project / "environment.yml").read_text()).parent
    write(other / "code.py", "")
    assert ada.berth("run", "--env", "conda.yaml", "--", "tool", cwd=other).stdout == "tool 1.0 0\n"
    assert len(builds(ada)) == 1

    channels.add_package("more", "2")
    write(project / "environment.yml", "channels: [lab]\ndependencies: [tool, more]\n")
    assert ada.berth("run", *ENV, "--", "more").stdout == "more 2 0\n"
    assert len(builds(ada, "ready")) == 2
    assert channels.downloads("tool") == 1  # the second build found it in the cache
    assert ada.log(ada.finish(int(ada.berth("rerun", 1).stdout))["id"]) == "tool 1.0 0\n"


def test_clusters_get_the_versions_of_the_first_build_until_it_is_removed(lab, ada, desk, channels,
                                                                          project):
    lab.agent("annex")
    assert tool(ada, "--cluster", "desk") == "tool 1.0 0"
    channels.add_package("tool", "2.0")
    assert tool(ada, "--cluster", "annex") == "tool 1.0 0"
    for job in 1, 2:
        assert ada.show(job)["environment"]["packages"] == ["tool=1.0=0"]
    assert "--packages lists its 1 package" in ada.berth("show", 2).stdout

    ada.berth("env", "rm", "environment.yml", "--cluster", "annex")
    until(lambda: len(builds(ada)) == 1)
    assert tool(ada, "--cluster", "annex") == "tool 1.0 0"

    folders = [each["folder"] for each in builds(ada)]
    ada.berth("env", "rm", builds(ada)[0]["digest"][:12])
    until(lambda: not builds(ada))
    assert not any(map(os.path.exists, [*folders, desk.work / "environments/cache"]))
    assert tool(ada) == "tool 2.0 0"
    assert ada.berth("show", "--packages", 1).stdout == "tool=1.0=0\n"
    assert "no such environment" in ada.refused("env", "rm", "other.yml")


def test_rm_leaves_another_projects_file_of_the_same_name(ada, desk, channels, project):
    other = ada.home / "thesis"
    write(other / "environment.yml", "channels: [lab]\ndependencies: [tool]\n")
    tool(ada)
    ada.berth("env", "build", "environment.yml", cwd=other)
    channels.add_package("tool", "2.0")
    assert "id" in ada.berth("env", "rm", "environment.yml", cwd=ada.home, status=1).stderr

    ada.berth("env", "rm", "environment.yml")
    assert tool(ada) == "tool 2.0 0"
    assert ada.berth("run", *ENV, "--", "tool", cwd=other).stdout == "tool 1.0 0\n"


def test_builds_that_began_together_end_with_the_same_versions(lab, ada, desk, channels, project):
    lab.agent("annex")
    channels.flowing.clear()
    first = ada.submit(*ENV, "--cluster", "desk", "--", "tool")
    until(lambda: channels.downloads("tool") == 1)
    channels.add_package("tool", "2.0")
    second = ada.submit(*ENV, "--cluster", "annex", "--", "tool")
    until(lambda: channels.downloads("tool") == 2)
    channels.flowing.set()

    ada.berth("wait", first, second)
    assert ada.log(first) == ada.log(second)
    assert ada.show(first)["environment"] == ada.show(second)["environment"]


def test_the_solver_is_told_the_cuda_of_the_offer(lab, ada, marcc, channels, project):
    """The login node has no GPU. marcc has K80s, whose drivers end at CUDA 11, and P100s."""
    channels.add_package("torch", "2.0", "cpu")
    channels.add_package("torch", "2.0", "cuda11", ["__cuda >=11"], number=1)
    channels.add_package("torch", "2.0", "cuda12", ["__cuda >=12"], number=2)
    channels.add_package("torch", "2.0", "cuda13", ["__cuda >=13"], number=3)
    write(project / "environment.yml", "channels: [lab]\ndependencies: [torch]\n")
    agent = lab.agent(marcc)

    def build_for(model):
        return ada.berth("run", *ENV, "--gpu", model, "--", "torch").stdout.split()[-1]

    assert (build_for("k80"), build_for("p100")) == ("cuda11", "cuda12")
    agent.stop()
    agent.add_to_profile("adjust: {gpup100: {cuda: 13.0}}")
    agent.start()
    assert build_for("p100") == "cuda13"
    assert ada.show(3)["environment"]["platform"].endswith("CUDA 13")


def test_a_failed_build_shows_its_log_and_rules_its_cluster_out(lab, ada, desk, channels, project):
    broken = lab.joined_agent("annex", env={"HOME": str(lab.dir / "annex")})
    channels.serve(lab.dir / "annex")
    write(lab.dir / "annex/.condarc", f"channel_alias: {channels.url}/nothing\n")
    desk.go_offline()
    broken.start()
    job = ada.submit(*ENV, "--", "tool")
    until(lambda: builds(ada, "failed"))
    until(lambda: "annex/cpu: declined it: the build of environment.yml failed"
          in " ".join(ada.berth("why", job).stdout.split()))
    desk.start()

    assert ada.finish(job)["cluster"] == "desk"
    assert "/nothing/lab" in ada.berth("env", "log", "environment.yml", "--cluster", "annex").stdout

    channels.serve(lab.dir / "annex")  # a later job tries again
    assert tool(ada, "--cluster", "annex") == "tool 1.0 0"
    until(lambda: len(builds(ada)) == len(builds(ada, "ready")) == 2)


def test_versions_that_are_gone_fail_a_build_and_a_job_held_meanwhile_tries_again(
        lab, ada, desk, channels, project):
    tool(ada)
    lab.agent("annex")
    channels.add_package("tool", "2.0")
    listed = channels.records["/lab/linux-64"]
    gone = listed.pop("tool-1.0-0.tar.bz2")
    held = ada.submit(*ENV, "--cluster", "annex", "--hold", "--", "tool")
    assert "berth env rm" in ada.berth("env", "build", "environment.yml", status=1).stderr

    listed["tool-1.0-0.tar.bz2"] = gone
    ada.berth("release", held)
    assert (ada.finish(held)["state"], ada.log(held)) == ("succeeded", "tool 1.0 0\n")


def test_a_script_that_would_leave_its_environment_is_refused(ada, desk, project):
    write(project / "job.sh", "#!/bin/bash\nconda activate mine\ntool\n")
    assert "line 2 of the script, `conda activate mine`" in ada.refused("submit", *ENV, "job.sh")
    write(project / "job.sh",
          '#!/bin/bash\nif [ -z "$BERTH_JOB_ID" ]; then\n  conda activate mine\nfi\ntool\n')
    assert ada.berth("run", *ENV, "job.sh").stdout == "tool 1.0 0\n"


def test_a_file_that_no_cluster_can_build_fails_the_job_with_the_solvers_words(ada, desk, project):
    write(project / "environment.yml", "channels: [lab]\ndependencies: [tool=7]\n")
    done = ada.berth("run", *ENV, "--", "tool", status=1)
    assert "`berth env log " in done.stderr and "does not exist" in done.stderr
    assert ada.show(1)["started_at"] is None
    assert "tool =7" in ada.berth("env", "build", "environment.yml", status=1).stdout


def test_a_build_that_is_cut_off_is_made_again(ada, desk, channels, project):
    channels.flowing.clear()
    job = ada.submit(*ENV, "--", "tool")
    until(lambda: channels.downloads("tool"))
    cut = builds(ada)[0]["folder"]
    os.killpg(int(run(["pgrep", "-of", f"{cut}/build.sh"]).stdout), signal.SIGKILL)
    channels.flowing.set()

    assert ada.finish(job)["state"] == "succeeded"
    until(lambda: not os.path.exists(cut))
    assert [each["state"] for each in builds(ada)] == ["ready"]


def test_a_build_goes_on_while_its_agent_restarts(ada, desk, channels, project):
    channels.flowing.clear()
    job = ada.submit(*ENV, "--", "tool")
    until(lambda: channels.downloads("tool"))
    desk.go_offline(signal.SIGKILL)
    desk.start()
    channels.flowing.set()
    assert ada.finish(job)["state"] == "succeeded"
    assert channels.downloads("tool") == 1


@pytest.mark.parametrize("victim",
                         ["software/prefix/share/tool/data", "check.sh", "build.json", "."])
def test_a_purged_build_is_made_again_and_never_half_used(ada, desk, project, victim):
    read = ["run", *ENV, "--", "sh", "-c", "cat $CONDA_PREFIX/share/tool/data"]
    ada.berth(*read)
    old = builds(ada)[0]["folder"]
    run(["chmod", "-R", "u+w", old])
    run(["rm", "-r", os.path.normpath(f"{old}/{victim}")])
    run(["find", desk.work / "environments/cache", "-name", "data", "-delete"])

    assert ada.berth(*read).stdout == "data\n"
    until(lambda: [each["folder"] != old for each in builds(ada)] == [True])


def test_a_purge_while_the_job_is_queued_is_found_on_its_node(lab, ada, jeanzay, project):
    lab.agent(jeanzay)
    ada.berth("env", "build", "environment.yml")
    fillers = jeanzay.fill()
    job = ada.shell("cat $CONDA_PREFIX/share/tool/data", *ENV, "--gpus", 1)
    ada.reaches(job, "queued")
    run(["chmod", "-R", "u+w", prefix_of(ada, "jeanzay")])
    os.unlink(f"{prefix_of(ada, 'jeanzay')}/share/tool/data")
    jeanzay.run("scancel", *fillers)

    seen = ada.finish(job)
    assert (seen["state"], ada.log(job)) == ("succeeded", "data\n")
    assert any("were removed while it waited" in str(each["reason"]) for each in seen["attempts"])


def test_a_running_job_keeps_an_environment_that_is_removed(ada, desk, project):
    go = ada.home / "go"
    job = ada.shell(f"echo; until [ -e {go} ]; do sleep 0.1; done; tool", *ENV)
    ada.speaks(job)
    folder = builds(ada)[0]["folder"]
    ada.berth("env", "rm", "environment.yml")
    until(lambda: os.path.exists(f"{folder}/unwanted"))
    go.touch()
    assert (ada.finish(job)["state"], ada.log(job)) == ("succeeded", "\ntool 1.0 0\n")
    until(lambda: not os.path.exists(folder) and not builds(ada))


def test_a_build_runs_in_the_sites_partition_and_is_charged(lab, ada, accounted_yen, channels,
                                                            project):
    channels.add_package("where", "1", files={
        "bin/.where-post-link.sh": 'echo "$SLURM_JOB_PARTITION" >"$PREFIX/partition"; sleep 2\n'})
    write(project / "environment.yml", "channels: [lab]\ndependencies: [where]\n")
    agent = lab.joined_agent(accounted_yen)
    agent.add_to_profile("adjust: {normal: {prepare: also}}")
    lab.admin.berth("credits", "grant", "yen", 1000, "--unit", "core-hours")
    lab.admin.berth("credits", "rate", "yen", "--cpu-hour", 1)
    agent.start()

    done = ada.berth("run", *ENV, "--gpus", 1, "--time", 5, "--", "sh", "-c",
                     "cat $CONDA_PREFIX/partition")
    assert done.stdout == "normal\n"
    build, = until(lambda: [each for each in ada.json("history") if each["origin"] == "direct"])
    assert build["name"].endswith("-environment") and build["cost"] > 0


def test_a_profile_from_before_builds_allows_none_until_its_owner_says_so(lab, ada, yen, project):
    agent, invite = lab.unjoined_agent(yen)
    done = agent.command("join", invite, "--poll", "1s", "--no-import")
    assert "builds environments" in done.stderr
    agent.edit_profile("prepare: login", "")
    joined_at = agent.surveyed_at()
    agent.start()
    until(lambda: agent.surveyed_at() != joined_at, "a survey with the edited profile")
    assert "`prepare: login`" in ada.refused("submit", *ENV, "--", "tool")
    assert "`prepare: login`" in ada.berth("prepare", "--", "true", status=1).stderr

    agent.add_to_profile("prepare: login")
    until(lambda: ada.berth("submit", "--dry-run", *ENV, "--", "tool", status=None).returncode == 0)
    lab.admin.berth("credits", "grant", "yen", 1000)
    assert ada.berth("prepare", "--", "nice").stdout == f"{max(10, os.nice(0))}\n"
    assert yen.queue() == []
    assert ada.show(1)["cost"] is None
    assert "login" not in json.dumps(ada.cluster("yen")) + json.dumps(agent.offers())


def test_a_ready_cluster_wins_over_a_faster_one_that_must_build(lab, ada, jeanzay, yen, project):
    lab.agent(jeanzay), lab.agent(yen)
    assert ada.json("submit", "--dry-run", *ENV, "--gpus", 1, "--", "tool")["cluster"] == "yen"
    ada.berth("env", "build", "environment.yml", "--cluster", "jeanzay")

    plan = ada.berth("submit", "--dry-run", *ENV, "--gpus", 1, "--", "tool").stdout
    assert "first its environment must be built (about 1m)" in plan
    assert "It would start now on jeanzay" in plan
    job = ada.submit(*ENV, "--gpus", 1, "--", "tool")
    assert ada.finish(job)["cluster"] == "jeanzay"
    assert len(builds(ada)) == 1


def test_a_job_leaves_a_long_build_for_a_ready_cluster_that_gets_room(lab, ada, jeanzay, yen,
                                                                      channels, project):
    lab.agent(jeanzay), lab.agent(yen)
    ada.berth("env", "build", "environment.yml", "--cluster", "jeanzay")
    fillers = jeanzay.fill()
    until(lambda: ada.cluster("jeanzay")["gpus_free"] == 0)
    channels.flowing.clear()
    job = ada.submit(*ENV, "--gpus", 1, "--", "tool")
    until(lambda: channels.downloads("tool") == 2)
    assert "yen is building its environment" in ada.berth("why", job).stdout

    jeanzay.run("scancel", *fillers)
    assert ada.finish(job)["cluster"] == "jeanzay"
    ada.berth("env", "rm", "environment.yml")
    until(lambda: not builds(ada))


def test_a_signing_agent_builds_only_signed_files_and_resolves_for_itself(lab, ada, desk, channels,
                                                                          project):
    assert tool(ada) == "tool 1.0 0"
    channels.add_package("tool", "2.0")
    key = ada.berth("key").stdout.split("[")[1].split("]")[0]
    lab.agent("vault", "--signer", key)
    assert tool(ada, "--cluster", "vault") == "tool 2.0 0"
    assert ada.show(2)["environment"]["packages"] == ["tool=2.0=0"]

    job = ada.submit(*ENV, "--cluster", "vault", "--hold", "--", "tool")
    lab.server.sql("UPDATE jobs SET spec = convert_to(replace(convert_from(spec, 'UTF8'),"
                   f" 'environment.yml', 'other.yml'), 'UTF8') WHERE id = {job}")
    ada.berth("release", job)
    assert "changed after it was signed" in ada.finish(job)["reason"]
    assert len(builds(ada)) == 2


def test_variables_activation_scripts_and_a_login_shell_keep_the_environment(ada, desk, channels,
                                                                             project):
    channels.add_package("hooked", "1", files={"etc/conda/activate.d/a.sh": "export HOOKED=yes\n"})
    write(project / "environment.yml",
          "\ufeffname: mine\r\nchannels:\r\n- lab\r\ndependencies:\r\n- hooked\r\n"
          f"variables:\r\n  GREETING: a b\r\nprefix: {project}\r\n")
    write(project / "job.sh", '#!/bin/bash -le\nhooked\necho "$HOOKED $GREETING"\n')
    assert ada.berth("run", *ENV, "job.sh").stdout == "hooked 1 0\nyes a b\n"


def test_the_file_travels_when_ignored_outside_the_folder_or_with_no_copy(ada, desk, project):
    write(project / ".gitignore", "*.yml\n")
    done = ada.berth("run", *ENV, "--", "tool")
    assert done.stdout == "tool 1.0 0\n" and "environment.yml" not in done.stderr.split("job")[0]

    below = write(project / "below/big", "x").parent
    assert ada.berth("run", "--env", "../environment.yml", "--", "tool", cwd=below).stdout
    done = ada.berth("run", "--here", *ENV, "--", "sh", "-c", "tool; pwd")
    assert done.stdout == f"tool 1.0 0\n{project}\n"
    assert ada.finish(int(ada.berth("rerun", 3).stdout))["state"] == "succeeded"
    assert len(builds(ada)) == 1


def test_rerun_keeps_the_file_and_current_reads_it_again(ada, desk, channels, project):
    tool(ada)
    channels.add_package("tool", "2.0")
    write(project / "environment.yml", "channels: [lab]\ndependencies: [tool=2]\n")
    assert "--current" in ada.refused("rerun", 1, *ENV, status=2)
    for words, version in (["rerun", 1], "1.0"), (["rerun", "--current", 1], "2.0"), \
            (["continue", 1], "2.0"):
        assert ada.log(ada.finish(int(ada.berth(*words).stdout))["id"]) == f"tool {version} 0\n"
    held = ada.submit("--hold", "--", "true")
    assert "--current" in ada.refused("update", held, *ENV, status=2)


def test_colleagues_see_the_versions_of_a_job_but_not_a_private_ones_nor_the_builds(lab, ada, desk,
                                                                                    project):
    tool(ada), tool(ada, "--private")
    bob = lab.member("bob")
    assert bob.show(1)["environment"]["packages"] == ["tool=1.0=0"]
    assert bob.show(2)["environment"] is None
    assert bob.json("env ls") == []
    assert "no such environment" in bob.refused("env", "rm", "environment.yml")


def test_a_builds_folder_cannot_be_copied_as_a_data_set(lab, ada, project):
    """While it is built, it has a job's files and secrets."""
    agent = lab.joined_agent("desk")
    agent.edit_profile(str(agent.work), str(lab.dir / "scratch"))  # outside the agent's own folder
    agent.start()
    tool(ada)
    place = f"desk:{builds(ada)[0]['folder']}"
    assert "an agent's own files" in ada.refused("data", "add", "build", place, "--copy")


def test_a_link_in_the_project_cannot_send_a_file_from_outside_it(ada):
    write(ada.project / "requirements.txt", "-r more.txt\n")
    (ada.project / "more.txt").symlink_to(write(ada.home / "diary", "private\n"))
    refusal = ada.refused("submit", "--env", "requirements.txt", "--", "true")
    assert "diary, which is outside" in refusal


@pytest.mark.parametrize("value, files, words", [
    ("enviroment.yml", {}, "cannot read"),
    ("poetry.lock", {"poetry.lock": ""}, "export 'poetry.lock' as one of them"),
    ("docker://nvcr.io/pytorch", {}, "apptainer pull"),
    ("uv.lock", {"uv.lock": ""}, "pyproject.toml"),
    ("requirements.txt", {"requirements.txt": "a\n".encode("utf-16")}, "UTF-16"),
    ("requirements.txt", {"requirements.txt": "-r ../base.txt\n", "../base.txt": ""}, "outside"),
    ("requirements.txt", {"requirements.txt": "-e ../lib\n", "../lib/setup.py": ""}, "outside"),
    ("requirements.txt", {"requirements.txt": "-e PROJECT\n"}, "a path of this machine"),
    ("requirements.txt",
     {"requirements.txt": "-e lib\n", "lib/setup.py": "", ".gitignore": "lib\n"},
     "!/lib in .berthignore"),
])
def test_a_file_that_cannot_work_is_refused_at_once(ada, value, files, words):
    for name, text in files.items():
        write(ada.project / name,
              text if isinstance(text, bytes) else text.replace("PROJECT", str(ada.project)))
    done = ada.berth("submit", "--env", value, "--", "true", status=None)
    assert done.returncode in (1, 2) and words in done.stderr


def test_a_shell_has_the_environment_of_its_project(lab, ada, yen, project):
    lab.agent(yen)
    write(ada.home / ".bashrc", "export PATH=/usr/bin:/bin CONDA_PREFIX=base\n")
    ada.berth("init")
    shell = Terminal(ada, "shell")
    shell.expect("opening a shell")
    ada.reaches(1, "running")
    shell.type("tool; exit\n").expect("tool 1.0 0").end()
    below = write(project / "below/file", "").parent
    assert ada.berth("run", "--", "tool", cwd=below).stdout == "tool 1.0 0\n"
    assert len(builds(ada)) == 1
