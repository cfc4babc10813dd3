"""`berth compare` on a sweep of 10,000 tasks, beside one of 1,000 in the same lab.

The tasks do not run: each gets the last values of ten metrics straight in the database. The median
of 11 rounds counts.
"""
import functools
import json

from harness import medians, open_lab, report, timed
from lab import Lab

SIZES = 10_000, 1_000
ROUNDS = 11
METRICS = 10


def sweep(lab: Lab, tasks: int) -> str:
    """No task runs. Each gets last values as if it had written them."""
    rates = ",".join(f"{number + 1}e-5" for number in range(100))
    seeds = ",".join(map(str, range(tasks // 100)))
    group = lab.ada.json("submit", "--hold", "--sweep", f"lr={rates}", "--sweep", f"seed={seeds}",
                         "--", "train", "{lr}")["group"]
    lab.ada.berth("cancel", group)
    lab.server.sql(f"""INSERT INTO job_metrics (job_id, updated_at, summary)
        SELECT id, now(), json_build_object('step', 1000, 'curves', json_agg('m' || n),
                                            'metrics', json_object_agg('m' || n, random()))
        FROM jobs, generate_series(1, {METRICS}) n WHERE group_id = {group[1:]} GROUP BY id""")
    rows = json.loads(lab.ada.berth("compare", "--json", group).stdout)
    assert len(rows) == tasks and all(len(row["metrics"]) == METRICS for row in rows)
    return group


def main() -> None:
    with open_lab() as lab:
        lab.agent("desk")
        groups = [sweep(lab, size) for size in SIZES]
        print("10,000 tasks | 1,000:")
        for options in [], ["--sort", "-m1"], ["--csv"], ["--json"]:
            commands = [functools.partial(lab.ada.berth, "compare", group, *options)
                        for group in groups]
            many, few = medians(ROUNDS, *(functools.partial(timed, each) for each in commands))
            report(" ".join(["compare", *options]), many, "ms", few, at_most=12)


if __name__ == "__main__":
    main()
