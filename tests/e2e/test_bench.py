"""The trace benchmark, briefly and on a made-up trace."""
import random
import re

from lab import BIN, run, write

DAY = 24 * 3600


def test_the_trace_benchmark_compares_berth_with_both_peers(tmp_path):
    dice = random.Random(0)
    jobs = [f"{cluster},{dice.randrange(56 * DAY)},{dice.choice(sizes)},{dice.randint(1, 3) * DAY}"
            for cluster, count, sizes in [(4, 90, [8, 16]), (7, 80, [4, 16]), (6, 80, [8, 12]),
                                          (2, 70, [3, 32]), (5, 30, [1, 2, 32, 64])]
            for _ in range(count)]
    trace = write(tmp_path / "trace.csv", "\r\n".join(["cluster,submit_s,gpus,run_s", *jobs]))
    table = run([BIN / "bench-trace", "--seeds", 2, "--jobs", trace]).stdout
    rows = re.findall(r"^jobs, (\d+)% +(\S+) +(\S+) +(\S+) .* (?:met|MISSED)$", table, re.M)
    assert [row[0] for row in rows] == ["85", "95"]
    for _, single, bound, berth in rows:
        assert 0 < float(bound) < float(single) and 0 < float(berth) < float(single)

    write(trace, "cluster,submit_s,gpus,run_s\n1,2,three,4\n")
    assert "line 2 is not" in run([BIN / "bench-trace", trace], status=1).stderr
