"""A script keeps its meaning on a site that it was not written for."""
import json
import os
import sys

import pytest

from lab import until, write
from test_secrets import files_with

PBS = """#!/bin/bash
#PBS -N fold
#PBS -q batch
#PBS -A rtu-project
#PBS -l nodes=2:ppn=3:gpus=1,feature=v100,walltime=00:10:00
#PBS -v RATE=0.1
#PBS -V
cd $PBS_O_WORKDIR
echo $PBS_JOBNAME $PBS_JOBID $RATE $(cat beside) [$LAPTOP]
uniq -c $PBS_NODEFILE | awk '{ print $1 }'
"""


def test_a_torque_script_runs_on_slurm_and_show_names_what_was_dropped(lab, ada, jeanzay, yen):
    lab.agent(yen)
    lab.agent(jeanzay)
    write(ada.project / "fold.pbs", PBS)
    write(ada.project / "beside", "here")
    log = ada.berth("run", "fold.pbs", env={"LAPTOP": "1"}).stdout
    job = ada.show(1)
    assert log == f"fold {job['scheduler_id']} 0.1 here []\n3\n3\n"
    assert (job["cluster"], job["gpus"], job["gpu_model"]) == ("jeanzay", 2, "v100")
    assert "queue batch, account rtu-project" in ada.berth("show", 1).stdout


def test_slurms_variables_are_supplied_elsewhere_but_never_those_of_tasks(ada, desk):
    write(ada.project / "job.sh", """#!/bin/bash -e
#SBATCH -J eval -c 1 -n 1 --array=1-9
[ "$SLURM_SUBMIT_DIR" = "$PWD" ]
echo $SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $PBS_ARRAYID [$SLURM_NTASKS$SLURM_PROCID] $SLURM_JOB_ID
false
echo the shebang flag was lost
""")
    done = ada.berth("run", "--set", "SLURM_ARRAY_TASK_ID=7", "job.sh", status=1)
    assert done.stdout == ("berth: warning: only Slurm sets $SLURM_NTASKS, $SLURM_PROCID\n"
                           f"eval 1 7 [] {ada.show(1)['scheduler_id']}\n")
    write(ada.project / "job.sh", '#SBATCH -t 1\n[ -n "$PBS_JOBID" ] || echo not PBS')
    assert ada.berth("run", "job.sh").stdout == "not PBS\n"


@pytest.mark.parametrize("header, files", [
    ("#SBATCH -J a/b -o logs/%x-%j.out", {"logs/a_b-{}.out": "out\nerr\n"}),
    ("#SBATCH -o old.out -e '$(id) 100%%.err'", {"old.out": "out\n", "$(id) 100%.err": "err\n"}),
    ("#PBS -N n -o logs/ -e logs/", {"logs/n.o{}": "out\n", "logs/n.e{}": "err\n"}),
    ("#SBATCH -o old.out --open-mode=append", {"old.out": "from an earlier run\nout\nerr\n"}),
    ("#PBS -o /another/sites/disk -j oe", {}),
    ("#SBATCH -o ../log", {}),
])
def test_output_files_are_written_and_the_log_has_both_streams(ada, desk, header, files):
    write(ada.project / "job.sh", f"#!/bin/sh\n{header}\necho out; echo err >&2\n")
    write(ada.project / "old.out", "from an earlier run\n")
    log = ada.berth("run", "job.sh").stdout
    assert {"out", "err"} <= set(log.splitlines()) and ("cannot write" in log) == (not files)
    number = ada.show(1)["scheduler_id"]
    written = ada.json("get", 1, "back")["written"]
    assert {name: (ada.project / "back" / name).read_text() for name in written} == \
        {name.format(number): text for name, text in files.items()}


def batch_for(ada, *words):
    return ada.json("submit", "--dry-run", *words)["batch_script"].splitlines()


def test_site_only_lines_apply_where_the_offer_matches(lab, ada, marcc):
    agent = lab.joined_agent(marcc)
    agent.add_to_profile("adjust:\n  gpu: {account: lab, accounts: [bought],"
                         " qos: {normal: 1h, long: 2d}}")
    agent.command("check")
    write(ada.project / "home.sh", "#SBATCH -G 1 -t 5 -p gpu -A bought --qos=long\ntrue")
    write(ada.project / "away.sh", "#SBATCH -G 1 -t 5 -p gpu -A theirs --qos=theirs\ntrue")
    assert {"#SBATCH --partition=gpu", "#SBATCH --account=bought", "#SBATCH --qos=long"} <= \
        set(batch_for(ada, "home.sh"))
    assert {"#SBATCH --partition=gpu", "#SBATCH --account=lab", "#SBATCH --qos=normal"} <= \
        set(batch_for(ada, "away.sh"))
    write(ada.project / "pbs.sh", "#PBS -q gpu -W group_list=theirs -l select=1:ngpus=1\ntrue")
    assert not any("group_list" in line for line in batch_for(ada, "pbs.sh"))
    assert "#SBATCH --partition=gpup100" in batch_for(ada, "--gpu", "p100", "away.sh")
    assert "does not take the script's account bought" in ada.refused(
        "submit", "--gpu", "p100", "home.sh")
    assert "#SBATCH --account=bought" in batch_for(ada, "--account", "bought", "--", "true")
    assert "account other" in ada.refused("submit", "--account", "other", "--", "true")


def test_offer_and_option_reach_the_scheduler_of_one_cluster(lab, ada, yen, jeanzay):
    lab.agent(yen)
    lab.agent(jeanzay)
    done = ada.berth("run", "--gpus", 1, "--offer", "gpu-a40", "--option", "yen:-w yen-gpu3",
                     "--option", "jeanzay:--nonsense", "--", "printenv", "SLURMD_NODENAME")
    assert done.stdout == "yen-gpu3\n"
    assert "no cluster yenn" in ada.refused("submit", "--option", "yenn:-x", "--", "true")
    assert "CLUSTER:OPTION" in ada.refused("submit", "--option", "yen", "--", "true", status=2)


def site(lab, name, modules=(), profile=""):
    """An agent whose login shell has Lmod, with these modules."""
    home = lab.dir / f"home-{name}"
    for module in modules:
        write(home / f"modules/{module}.lua", f'setenv("LOADED", "{module}")\n')
    write(home / ".bash_profile",
          f". /usr/share/lmod/lmod/init/bash; export MODULEPATH={home}/modules\n")
    agent = lab.joined_agent(name, env={"HOME": str(home)})
    agent.profile.write_text(agent.profile.read_text() + profile)
    agent.command("check")
    agent.home = home
    return agent.start()


def test_a_cluster_that_lacks_a_module_declines_and_one_with_an_alias_runs_it(lab, ada):
    site(lab, "first", ["cuda/12"])
    write(ada.project / "job.sh",
          "set -e\nmodule purge\nmodule load cuda anaconda3/2021\necho $LOADED\n")
    failed = ada.finish(ada.submit("job.sh"))
    assert failed["state"] == "failed" and "the module anaconda3/2021" in failed["reason"]
    assert "cuda" not in failed["reason"] and failed["started_at"] is None

    write(ada.project / "job.sh", "module purge\nmodule load cuda anaconda3/2021\necho $LOADED\n")
    log = ada.berth("run", "job.sh").stdout
    assert log.startswith("berth: warning: this cluster seems to lack the module anaconda3/2021\n")

    site(lab, "second", ["cuda/12", "miniforge/24.9"],
         "aliases:\n  modules: {anaconda3: miniforge/24.9}\n")
    until(lambda: ada.json("submit", "--dry-run", "job.sh")["choices"][0]["cluster"] == "first",
          "a survey that is newer than the last job's end")
    assert ada.berth("run", "job.sh").stdout == "miniforge/24.9\n"
    assert [each["state"] for each in ada.show(3)["attempts"]] == ["declined", "succeeded"]


def test_only_what_a_script_is_sure_to_need_is_checked(lab, ada):
    agent = site(lab, "desk", profile=f"aliases:\n  paths: {{/gpfs/lab: {lab.dir}}}\n")
    write(agent.home / ".conda/envs/known/.keep", "")
    write(ada.project / "sub/env.sh", "")
    for script, missing in [
            ("cd /no/such", "the folder /no/such"),
            ("cd sub && source nope.sh", "the file nope.sh"),
            ("cd $PBS_O_WORKDIR\n. ~/venv/bin/activate || exit 1", "the file ~/venv/bin/activate"),
            ("conda activate torch  # mine", "the conda environment torch"),
            ("ml a \\\n b", "the module a, the module b"),
            ("A=1 srun python train.py", "srun"),
            ("module load a 2>&1", "the module a"),
            ("true 'a\ncd /no/such' \"&& . /no/such\"  # it's quoted", None),
            ("export PATH=$HOME/miniconda3/bin:$PATH; source activate torch", None),
            ("touch x; cd outputs", None),
            ("ml whatis a; . ~/.bashrc; exit 0\nmodule load a", None),
            ("cd /gpfs/lab/home-desk", None),
            ("cd sub; source env.sh; conda activate known", None),
            ("mkdir -p out/run\ncd out/run", None),
            ("python -m venv v; source v/bin/activate", None),
            ("module load a || true\ncd $SOMEWHERE; . other", None),
            ("if false; then\n module load a\n srun x\nfi", None),
            ("[ -d /no/such ] && cd /no/such", None),
            ("cat <<EOF\nmodule load a\nEOF\n# srun x", None)]:
        write(ada.project / "job.sh", f"#!/bin/bash -e\n{script}\ntrue\n")
        job = ada.finish(ada.submit("job.sh"))
        assert (job["started_at"] is None) == bool(missing), (script, job["reason"])
        assert not missing or f"it needs {missing}" in job["reason"], script


def test_the_check_runs_none_of_the_jobs_own_files(lab, ada):
    site(lab, "desk", ["cuda"])
    write(ada.project / "profile.d/conda.sh", f"echo ran >> {lab.dir}/runs")
    write(ada.project / "job.sh", "module load cuda; source ./profile.d/conda.sh")
    ada.berth("run", "job.sh")
    assert (lab.dir / "runs").read_text() == "ran\n"


def test_aliases_change_only_what_they_name(lab, ada):
    site(lab, "desk", ["new", "cuda"], "aliases: {modules: {old: new}, paths: {/data/: /moved}}\n")
    write(ada.project / "job.sh", """module load cuda \\
    old/1.0
echo $LOADED ml old /data/x "/data" --in=/data /database "a"/data /x:/data
""")
    assert ada.berth("run", "job.sh").stdout.split() == \
        "new ml old /moved/x /moved --in=/moved /database a/data /x:/data".split()


def test_a_job_follows_its_named_environment_and_data(lab, ada):
    site(lab, "first")
    write(lab.dir / "images/one", "pixels\n")
    site(lab, "second", ["torch/2.3"], f"""envs:
  torch: |
    module load torch
    export A=env B=env
data:
  image-net: {lab.dir}/images
""")
    done = ada.berth("run", "--env", "torch", "--data", "image-net", "--set", "B=job", "--",
                     "sh", "-c", "echo $BERTH_CLUSTER $LOADED $A $B; cat $BERTH_DATA_IMAGE_NET/one")
    assert done.stdout == "second torch/2.3 env job\npixels\n"
    assert "no environment jax" in ada.refused("submit", "--env", "jax", "--", "true")
    assert "no data set coco" in ada.refused("submit", "--data", "coco", "--", "true")


def test_a_secret_reaches_the_job_is_never_shown_and_is_erased(lab, ada, yen):
    agent, secret = lab.agent(yen), "it's\n" + os.urandom(8).hex()
    command = f'printf %s "$TOKEN" > {lab.dir}/got; until [ -e {lab.dir}/go ]; do sleep .1; done'
    job = int(ada.berth("submit", "--secret", "TOKEN", "--", "sh", "-c", command,
                        env={"TOKEN": secret}).stdout)
    until(lambda: (lab.dir / "got").exists() and (lab.dir / "got").read_text() == secret)
    shown = [ada.berth("show", job).stdout, json.dumps(ada.json("history")),
             str(lab.server.request("GET", f"/v1/jobs/{job}/spec", token=ada.token)),
             yen.run("scontrol", "write", "batch_script", *yen.queue(), "-")]
    assert not any(secret[5:] in text for text in shown)
    [file] = agent.work.glob("jobs/*/secrets.sh")
    assert file.stat().st_mode & 0o077 == 0

    (lab.dir / "go").touch()
    ada.finish(job)
    assert lab.server.sql("SELECT count(*) FROM secrets").stdout == "0\n"
    assert files_with(secret[5:], agent.dir) == []
    assert "not set" in ada.refused("submit", "--secret", "TOKEN", "--", "true", status=2)
    assert "hunter2" not in ada.refused("submit", "--secret", "A=hunter2", "--", "true", status=2)


def test_here_and_chdir_upload_nothing_and_run_in_that_folder(lab, ada, desk):
    script = write(ada.project / "job.sh", "pwd; echo $BERTH_JOB_ID >> seen; cat seen")
    assert ada.berth("run", "--here", "job.sh").stdout == f"{ada.project}\n1\n"
    assert ada.berth("run", "--chdir", "project", script, cwd=ada.home).stdout == \
        f"{ada.project}\n1\n2\n"
    assert sorted(path.name for path in ada.project.iterdir()) == ["job.sh", "seen"]
    assert lab.server.sql("SELECT count(*) FROM trees").stdout == "0\n"

    assert ada.berth("run", "--from", 2, "job.sh").stdout == f"{ada.project}\n1\n2\n3\n"
    assert "no folder /no/such" in ada.berth("run", "--chdir", "/no/such", "job.sh",
                                             status=1).stderr
    assert "only one of" in ada.refused("submit", "--here", "--from", 3, "job.sh", status=2)


def test_prepare_runs_on_each_cluster_where_its_profile_says_there_is_network(
        lab, ada, yen, jeanzay, marcc):
    for cluster, offer in ((yen, "  net: {partition: normal, prepare: only}"),
                           (jeanzay, "  login: {prepare: login}"), (marcc, "")):
        agent = lab.joined_agent(cluster)
        agent.edit_profile("prepare: login", f"adjust:\n{offer}")
        agent.command("check")
        agent.start()
    write(ada.project / "setup.py", "import os\nprint(os.environ['BERTH_CLUSTER'], "
                                    "os.environ.get('SLURMD_NODENAME', 'login'))")
    done = ada.berth("prepare", "--cluster", "yen,jeanzay", "--", sys.executable, "setup.py")
    assert done.stdout == "yen yen10\njeanzay login\n"
    done = ada.berth("prepare", "--", "true", status=1)
    assert "marcc: is not marked with `prepare`" in done.stderr
    assert done.stderr.count("succeeded") == 2
    assert "does not match --offer" in ada.refused("submit", "--offer", "login", "--", "true")
    assert ada.finish(ada.shell("true", "--cluster", "yen"))["attempts"][0]["offer"] == "normal"
