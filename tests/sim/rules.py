"""rules.py SIM COMPILER ARGUMENT...: takes out each rule in turn. The simulation must notice.

A copy of one source file is changed, compiled, and linked ahead of the libraries; ctest gives the
compiler's command line. The numbers are those of "The gate" in docs/architecture.md.
"""
import pathlib
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]
MOST_SCHEDULES = 200_000

MACHINE, SEATING = "server/core/state/machine.c", "server/core/state/seating.c"
LAUNCHER, LOOK = "agent/loops/launch.c", "agent/loops/check_attempt.c"
GATE, JUDGE = "agent/attempt/gate.c", "agent/attempt/attempt_state.c"
WRAPPER = "tests/sim/wrapper.c"  # the model of agent/wrapper/wrapper.sh

TWICE, NO_PERMIT, RAN = "started twice", "without its permit", "counts as never run"
UNSAFE = TWICE, NO_PERMIT, RAN

# The rule, its file, its text there, what is left without it, and what must then go wrong.
RULES = [
    ("1: only its gate frees an attempt that was handed over", MACHINE,
     "if (!attempt->handed_over)\n        end_attempt", "end_attempt", UNSAFE),
    ("2: the scheduler is called once", LAUNCHER,
     "found != 0 || order->submitted || gate_exists(arena, submission.gate)", "false",
     ["submitted twice"]),
    ("3: the wrapper waits for its permit", WRAPPER,
     'if (text_at(w, w.entrant->folder, "permit"))', "if (true)", [*UNSAFE, "did not settle"]),
    ("3: it runs only if the link is its own", WRAPPER,
     "!text_equal(link_at(w, entrant->number), entrant->link)", "false", UNSAFE),
    ("3: only a requeue follows a link", WRAPPER,
     "previous && !is_requeue_of(entrant, previous)", "false", UNSAFE),
    ("4: the gate is closed before a final report", LOOK,
     "report->stage == STAGE_ENDED ? make_final(look, report, err) : 1", "1", UNSAFE),
    ("4: a wrapper that was faster voids the verdict", LOOK,
     "can_still_start(evidence) || evidence->gate.runs.count != runs", "false", UNSAFE),
    ("4: the gate outweighs the agent's own record", LOOK,
     "evidence->submission.phase = PHASE_UNSURE;", ";", [*UNSAFE, "while its script ran"]),
    ("5: after a signal the scheduler says how it ended", JUDGE,
     "last->end == END_BY_ITSELF", "true", ["succeeded that had not"]),
    ("5: a duplicate does not speak for the run", "agent/scheduler/scheduler.c",
     "id && !is_same_job(listed->id, id)", "false", ["succeeded that", "while its script ran"]),
    ("5: the log is stored before the state is final", LOOK,
     "return !ended || whole;", "return 1;", ["before its log", "succeeded that had not"]),
    ("7: a gate that is gone proves nothing", JUDGE,
     "else if (evidence->gate.purged)", "else if (false)", UNSAFE),
    ("7: an emptied gate lets no wrapper through", WRAPPER,
     '!previous && !text_at(w, entrant->gate, "made")', "false", UNSAFE),
    ("a job that is not listed lives while its wrapper does", JUDGE,
     "gone && (exited || evidence->silences >= SILENCES_UNTIL_DEAD)", "gone",
     ["while its script ran"]),
    ("a job that is never listed again has ended", JUDGE,
     "#define MISSES_UNTIL_GONE 3", "#define MISSES_UNTIL_GONE 1000000", ["did not settle"]),
    ("a late report changes no final state", SEATING,
     " && !job_state_is_final(job->state) ? job", " ? job", ["final state changed"]),
    ("a job is retried only as often as was asked", SEATING,
     "job->retries++;", "", [TWICE]),
    ("a hold is released at the end", MACHINE,
     "bill_time(step, attempt);\n    bill_release(step, attempt);", "bill_time(step, attempt);",
     ["not released"]),
]


def without(path, text, rest, compiler, folder):
    """What the simulation prints without that text."""
    source = (ROOT / path).read_text()
    if source.count(text) != 1:
        sys.exit(f"{path} has changed: its rule in {__file__} must quote it anew:\n{text}")
    (folder / "changed.c").write_text(source.replace(text, rest))
    subprocess.run([compiler[0], folder / "changed.c", "-w", "-o", folder / "sim", *compiler[1:]],
                   check=True)
    return subprocess.run([folder / "sim", "--count", str(MOST_SCHEDULES)], text=True,
                          stdout=subprocess.PIPE).stdout.strip()


def is_sound_with_rule(said):
    """Otherwise the violation is not that rule's doing."""
    seed = said.split()[1].rstrip(":")
    return subprocess.run([sys.argv[1], "--seed", seed], capture_output=True).returncode == 0


def main():
    unnoticed = 0
    with tempfile.TemporaryDirectory() as folder:
        for rule, path, text, rest, violations in RULES:
            said = without(path, text, rest, sys.argv[2:], pathlib.Path(folder))
            noticed = any(each in said for each in violations) and is_sound_with_rule(said)
            print(f"{rule:56}{said}{'' if noticed else '  NOT AS EXPECTED'}", flush=True)
            unnoticed += not noticed
    return unnoticed > 0


if __name__ == "__main__":
    sys.exit(main())
