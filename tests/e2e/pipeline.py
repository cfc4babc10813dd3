"""A lab's whole pipeline over three Slurm clusters, in scripts that know nothing of Berth."""
import hashlib

from accounts import agents_of_other_accounts
from lab import PATIENCE, run, until, write

SCRIPTS = {
    "prepare.sh": "mkdir data; seq 1000 > data/numbers; echo new > vocab.txt",
    "sweep.sh": """#SBATCH --gres=gpu:1 --array=1-{tasks}
mkdir -p results
line=$(sed -n "${{SLURM_ARRAY_TASK_ID}}p" data/numbers)
echo "$line $(cat vocab.txt)" > "results/$SLURM_ARRAY_TASK_ID"
sleep 1""",
    "report.sh": "sort -n results/* > report.txt",
    "train.sh": """#SBATCH --gres=gpu:1 --signal=B:USR1@{warning} --time={minutes}
if [ -e checkpoint ]; then
    mv checkpoint model.pt; sha256sum model.pt | cut -c1-64 | cmp - checksum; exit
fi
trap 'exit' USR1
head -c {size} /dev/urandom > checkpoint
sha256sum checkpoint | cut -c1-64 > checksum
echo "trained on $(wc -l < report.txt) results"
sleep 3000 & wait""",
}


def run_pipeline(lab, clusters, tasks, size, training_s, patience=PATIENCE):
    """Training is warned of its limit after TRAINING_S, by when its checkpoint must be written."""
    ada, agents = lab.ada, agents_of_other_accounts(lab, clusters)
    names, minutes = [cluster.name for cluster in clusters], training_s // 60 + 2
    assert agents[0].can_read(agents[0].work) and not agents[1].can_read(agents[0].work)
    write(ada.project / "vocab.txt", "old\n")
    for name, text in SCRIPTS.items():
        write(ada.project / name, "#!/bin/bash\n" + text.format(
            tasks=tasks, size=size, minutes=minutes, warning=minutes * 60 - training_s))

    prepare = ada.submit("--cluster", names[0], "prepare.sh")
    sweep = ada.json("submit", "--after", prepare, "sweep.sh")["group"]
    report = ada.submit("--after", sweep, "report.sh")
    until(lambda: ada.show(report)["ended_at"], "the report", 3 * patience)
    ran_on = {job["cluster"] for job in ada.json("history", "--group", sweep, "--limit", tasks)}
    assert ran_on == set(names)
    ada.berth("get", report)
    assert (ada.project / "report.txt").read_text() == \
        "".join(f"{n} new\n" for n in range(1, tasks + 1))

    # Training starts on the one cluster that has room. That is full by the time it has to go on.
    for cluster in clusters:
        until(lambda: not cluster.queue(), "the sweep's spare places to leave")
    blockers = [cluster.fill() for cluster in clusters[1:]]
    train = ada.submit("--after", report, "--resume", 1, "train.sh")
    until(lambda: ada.log(train), "the checkpoint", patience)
    for partition in set(clusters[0].run("sinfo", "-h", "-o", "%R").split()):
        clusters[0].run("scontrol", "update", f"PartitionName={partition}", "State=DOWN")
    try:
        until(lambda: any(each["state"] == "timeout" for each in ada.show(train)["attempts"]),
              "its time limit", training_s + patience)
        clusters[1].run("scancel", *blockers[0])
        done = until(lambda: (seen := ada.show(train))["ended_at"] and seen, "its end", patience)
    finally:
        for partition in set(clusters[0].run("sinfo", "-h", "-o", "%R").split()):
            clusters[0].run("scontrol", "update", f"PartitionName={partition}", "State=UP")
    assert done["state"] == "succeeded", ada.log(train)
    assert [(each["cluster"], each["state"]) for each in done["attempts"] if each["runs"]] == \
        [(names[0], "timeout"), (names[1], "succeeded")]
    assert f"trained on {tasks} results" in ada.log(train)

    run([ada.program, "get", train, "--fetch", "model.pt", "--fetch", "checksum"], env=ada.env,
        cwd=ada.project, timeout=patience)
    with open(ada.project / "model.pt", "rb") as model:
        assert hashlib.file_digest(model, "sha256").hexdigest() == \
            (ada.project / "checksum").read_text().strip()
    assert (ada.project / "model.pt").stat().st_size == size
