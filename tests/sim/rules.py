"""rules.py SIM COMPILER ARGUMENT...: takes out each rule in turn. The simulation must notice.

A rule is marked in the source as RULE("name", expression). In a copy of that file the mark is
replaced by a constant. The copy is compiled and linked ahead of the libraries, with the compiler's
command line that ctest gives. docs/testing.md says which of the gate's rules each mark is.
"""
import pathlib
import re
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]
FOLDERS = "agent", "common", "server", "tests/sim"
MARK = re.compile(r'\bRULE\(\s*"([^"]*)"\s*,')
MOST_SCHEDULES = 200_000

TWICE, NO_PERMIT, RAN = "started twice", "without its permit", "counts as never run"
UNSAFE = TWICE, NO_PERMIT, RAN

# For each mark: its value without the rule, and the violations of which one must then follow.
RULES = {
    # An attempt that was handed over gives up its permit only through its gate.
    "only-the-gate-frees": ("true", UNSAFE),
    # The scheduler is called once for an attempt.
    "submit-once": ("false", ["submitted twice"]),
    # The wrapper waits for its permit.
    "wait-for-permit": ("true", [*UNSAFE, "did not settle"]),
    # The wrapper runs the job only if the link is its own.
    "link-must-be-own": ("true", UNSAFE),
    # Only a requeue follows an earlier link.
    "only-a-requeue-follows": ("true", UNSAFE),
    # The gate is closed before a final report.
    "close-before-final-report": ("false", UNSAFE),
    # That report is dropped if a wrapper made its link first.
    "faster-wrapper-wins": ("false", UNSAFE),
    # The gate outweighs the agent's own record.
    "gate-outweighs-record": ("false", [*UNSAFE, "while its script ran"]),
    # After a signal, the scheduler says how the job ended.
    "scheduler-explains-signal": ("true", ["succeeded that had not"]),
    # A duplicate's state in the queue is not taken for the run's.
    "duplicate-is-not-the-run": ("false", ["succeeded that", "while its script ran"]),
    # The log is stored before the state is final.
    "log-before-final-state": ("true", ["before its log", "succeeded that had not"]),
    # A gate that is gone proves nothing.
    "purged-gate-proves-nothing": ("false", UNSAFE),
    # An emptied gate lets no wrapper through.
    "emptied-gate-admits-nobody": ("true", UNSAFE),
    # A job that is not listed still runs while its wrapper's heartbeat does.
    "heartbeat-keeps-alive": ("true", ["while its script ran"]),
    # A job that is never listed again has ended.
    "unlisted-job-ends": ("1000000", ["did not settle"]),
    # A late report changes no final state.
    "final-state-stays": ("true", ["final state changed"]),
    # A job is retried only as often as was asked.
    "retries-are-counted": ("0", [TWICE]),
    # A hold is released at the end.
    "hold-is-released": ("0", ["not released"]),
}


def find_marks():
    """The name and the file of each mark."""
    return [(name, path) for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*.c"))
            for name in MARK.findall(path.read_text())]


def require_same_names(marked, listed):
    """Each rule has exactly one mark, one row in its table, and its line in the manual."""
    manual = (ROOT / "docs/testing.md").read_text()
    wrong = [f"{name} has {marked.count(name)} marks and {int(name in listed)} rows"
             for name in sorted({*marked, *listed})
             if marked.count(name) != 1 or name not in listed]
    wrong += [f"docs/testing.md lacks {name}" for name in listed if f"`{name}`" not in manual]
    if wrong:
        sys.exit("\n".join(wrong))


def simulate_without(name, path, value, compiler, folder):
    """What the simulation prints when that mark has that value."""
    source = MARK.sub(lambda mark: "WITHOUT_RULE(" if mark[1] == name else mark[0],
                      path.read_text())
    (folder / "changed.c").write_text(f"#define WITHOUT_RULE(...) ({value})\n{source}")
    subprocess.run([compiler[0], folder / "changed.c", f"-iquote{path.parent}", "-w",
                    "-o", folder / "sim", *compiler[1:]], check=True)
    return subprocess.run([folder / "sim", "--count", str(MOST_SCHEDULES)], text=True,
                          stdout=subprocess.PIPE).stdout.strip()


def is_sound_with_rule(said):
    """Whether the same seed passes with the rule. If not, the violation has another cause."""
    seed = said.split()[1].rstrip(":")
    return subprocess.run([sys.argv[1], "--seed", seed], capture_output=True).returncode == 0


def main():
    marks, unnoticed = find_marks(), 0
    require_same_names([name for name, _ in marks], RULES)
    with tempfile.TemporaryDirectory() as folder:
        for name, (value, violations) in RULES.items():
            said = simulate_without(name, dict(marks)[name], value, sys.argv[2:],
                                    pathlib.Path(folder))
            noticed = any(each in said for each in violations) and is_sound_with_rule(said)
            print(f"{name:30}{said}{'' if noticed else '  NOT AS EXPECTED'}", flush=True)
            unnoticed += not noticed
    return unnoticed > 0


if __name__ == "__main__":
    sys.exit(main())
