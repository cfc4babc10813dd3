"""Takes each rule out of the real wrapper, of which the simulation has only a model.

A rule is a line of agent/wrapper/ that ends in "# RULE: name". Every scenario must pass on the
scripts as they are, and with that line replaced by `true`, the rule's own scenario must fail.

Nothing depends on timing. For a race, a shell function stands in for `ln`, and lets the other party
act between the wrapper's reading of the gate and its link.
"""
import contextlib
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile

import rules

SCRIPTS = rules.ROOT / "agent/wrapper"
MARK = re.compile(r"^ *[^#\s].* # RULE: (\S+)$", re.M)

# Each scenario is a bash script. It starts with a permit and an unused gate, as the agent leaves
# them. `wrapper ID RESTARTS` is one launch by the scheduler, of a job that runs $job.
PRELUDE = r"""
scripts=$1 folder=$PWD/attempt gate=$PWD/gate job=true
mkdir -p "$folder/work" "$gate"
touch "$folder/built" "$folder/permit" "$gate/made" starts
wrapper() {
    folder=$folder gate=$gate submission=$1:nonce restarts=$2 job=$job bash -c '
        heartbeat=1 patience=0 pack=0 interactive=0 variables=()
        command=(sh -c "echo >>../../starts; $job")
        source "$0"' "$scripts/wrapper.sh"
}
export -f wrapper
export scripts
"""
PREEMPTED = "job='kill -TERM $$'; wrapper 42 0; job=true"

# For each scenario: how often the job must start, and the script.
SCENARIOS = {
    "an unused gate": (1, "wrapper 42 0"),
    "no permit": (0, 'rm "$folder/permit"; wrapper 42 0'),
    "a closed gate": (0, 'ln -s closed "$gate/gate.0"; wrapper 42 1'),
    "an emptied gate": (1, 'wrapper 42 0; rm "$gate"/*; wrapper 43 0'),
    "a gate that is gone": (0, 'rm -r "$gate"; wrapper 42 0'),
    "a requeue": (2, f"{PREEMPTED}; wrapper 42 1"),
    "a requeue after the gate was closed":
        (1, f'{PREEMPTED}; ln -s closed "$gate/gate.1"; wrapper 42 1'),
    "a requeue of a job that had ended": (1, "wrapper 42 0; wrapper 42 1"),
    "a second launch of the same run": (1, f"{PREEMPTED}; wrapper 42 0"),
    "a requeued duplicate": (1, f"{PREEMPTED}; wrapper 43 1"),
    "a second wrapper links first":
        (1, 'ln() { unset -f ln; wrapper 43 0; ln "$@"; }; export -f ln; wrapper 42 0'),
    "the agent closes the gate first":
        (0, 'ln() { unset -f ln; ln -s closed "$gate/gate.0"; ln "$@"; }; export -f ln;'
            " wrapper 42 0"),
    "ln fails but has made the link":
        (1, 'ln() { command ln "$@"; false; }; export -f ln; wrapper 42 0'),
}

# For each mark: the scenario in which the job starts too often without it.
RULES = {
    "wait-for-permit": "no permit",
    "link-must-be-own": "a second wrapper links first",
    "only-a-requeue-follows": "a closed gate",
    "requeue-has-same-id": "a requeued duplicate",
    "requeue-has-more-restarts": "a second launch of the same run",
    "no-requeue-after-the-end": "a requeue of a job that had ended",
    "emptied-gate-admits-nobody": "an emptied gate",
}


def count_starts(scenario, without=None):
    folder = pathlib.Path(tempfile.mkdtemp())
    scripts = shutil.copytree(SCRIPTS, folder / "scripts")
    for path in scripts.glob("*.sh"):
        path.write_text(MARK.sub(lambda mark: "true" if mark[1] == without else mark[0],
                                 path.read_text()))
    shell = subprocess.Popen(["bash", "-c", PRELUDE + SCENARIOS[scenario][1], "-", scripts],
                             cwd=folder, env={"PATH": "/usr/bin:/bin", "HOME": folder},
                             stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        shell.wait(120)
        return len((folder / "starts").read_text())
    finally:
        with contextlib.suppress(ProcessLookupError):  # the wrappers' background processes
            os.killpg(shell.pid, signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)


def show(what, starts, is_expected):
    print(f"{what:70}starts: {starts}{'' if is_expected else '  NOT AS EXPECTED'}", flush=True)
    return is_expected


def main():
    marked = [name for path in SCRIPTS.glob("*.sh") for name in MARK.findall(path.read_text())]
    modelled = rules.MARK.findall((rules.ROOT / "tests/sim/wrapper.c").read_text())
    rules.require_same_names(marked, RULES)
    if not set(modelled) <= set(marked):
        sys.exit(f"only the model has {set(modelled) - set(marked)}")
    passed = True
    for scenario, (expected, _) in SCENARIOS.items():
        starts = count_starts(scenario)
        passed &= show(scenario, starts, starts == expected)
    for name, scenario in RULES.items():
        starts = count_starts(scenario, without=name)
        passed &= show(f"{scenario}, without {name}", starts, starts > SCENARIOS[scenario][0])
    return not passed


if __name__ == "__main__":
    sys.exit(main())
