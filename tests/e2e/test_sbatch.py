"""`berth sbatch` and `berth qsub`, under the names of the commands that they stand for."""
import pytest

from lab import run, write


@pytest.fixture
def shell(lab, ada):
    for name in "sbatch", "qsub":
        write(lab.dir / "aliases" / name, f'#!/bin/sh\nexec {ada.program} {name} "$@"\n', True)
    env = dict(ada.env, PATH=f"{lab.dir}/aliases:{ada.env['PATH']}")
    return lambda script, status=0: run(["bash", "-ec", script], status, cwd=ada.project, env=env)


PIPELINE = """
first=$(sbatch --parsable -o /dev/null --wrap 'echo 10 > base')
parts=$(STEP=5 sbatch -a 1-3 -d afterok:$first -o part-%a.txt part.sh | awk '{ print $4 }')
sbatch -Q --wait --dependency=afterok:$parts -J sum -o %x.txt <<'END'
#!/bin/sh
cat part-*.txt | paste -sd+
END
cat sum.txt
"""


def test_a_pipeline_gives_what_it_gives_with_plain_sbatch(lab, ada, yen, shell):
    plain = lab.dir / "plain"
    for folder in plain, ada.project:
        write(folder / "part.sh",
              "#!/bin/sh\necho $(($(cat base) + $STEP * $SLURM_ARRAY_TASK_ID))\n")
    expected = run(["bash", "-ec", PIPELINE], cwd=plain, env=dict(ada.env, **yen.env)).stdout
    lab.agent(yen)
    assert shell(PIPELINE).stdout == expected == "15+20+25\n"


def test_wait_gives_the_jobs_status_and_its_output_file(ada, desk, shell):
    assert shell("sbatch -W --wrap 'echo said; exit 7'", 7).stdout == "Submitted batch job 1\n"
    assert (ada.project / "slurm-1.out").read_text() == "said\n"


def test_wait_brings_the_files_of_the_whole_pipeline_and_loses_no_version(ada, desk, shell):
    write(ada.project / "edited", "by the user\n")
    shell("""
        first=$(sbatch --parsable --wrap 'echo 1 > first; echo 1 > both; echo 1 > edited')
        sbatch -W -a 1-3 -d afterok:$first --wrap 'echo 2 > both; echo $SLURM_ARRAY_TASK_ID >> all'
        """)
    found = {path.name: path.read_text() for path in ada.project.glob("[abef]*")}
    assert sorted(found.pop(name) for name in list(found) if name.startswith("all")) == [
        "1\n", "2\n", "3\n"]
    assert found == {"first": "1\n", "both": "2\n", "edited": "by the user\n"}


def test_options_win_over_the_header_and_arguments_reach_the_script(ada, desk, shell):
    write(ada.project / "job.sh", '#!/bin/sh\n#SBATCH -J old -t 5\necho $SLURM_JOB_NAME "$@"\n')
    job = shell("sbatch --parsable -Jnew --time 9 job.sh --time 'a b'").stdout.strip()
    assert ada.finish(job)["time_limit_s"] == 540 and ada.log(job) == "new --time a b\n"
    assert "did you mean --partition" in shell("sbatch --partiton=x job.sh", 1).stderr
    shell("sbatch --test-only job.sh")
    assert len(ada.json("ls")) == 1


def test_qsub_prints_ids_that_its_dependencies_and_other_commands_take(ada, desk, shell):
    write(ada.project / "part.pbs", "echo $WORD > $PBS_O_WORKDIR/part$PBS_ARRAY_INDEX\n")
    array, last = shell("""
        parts=$(qsub -J 1-2 -v WORD=w part.pbs); echo $parts
        echo 'cd $PBS_O_WORKDIR; cat part1 part2' |
            qsub -N sum -W depend=afterok:$parts -W block=true""").stdout.split()
    assert array.endswith("[].berth") and last == "3.berth"
    assert (ada.project / "sum.o3").read_text() == ada.log(last) == "w\nw\n"
    ada.berth("wait", array)
