"""Time and peak memory of `fit_fleet` against the number of logs and of worker processes."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import knotwise as kw
from measuring import (
    at_least,
    at_most,
    best_times,
    duration,
    peak_memory,
    print_setting,
    print_table,
    run,
)
from simulated import record, smooth, write_csv

SMALL, LARGE, ROWS = 1_000, 10_000, 200


def fit_in_this_process(logs, jobs):
    """Print the time of a run and of its repeat, this process's peak MiB, and the report's KiB."""
    out = Path(f"{logs}-out")

    def afresh():
        shutil.rmtree(out, ignore_errors=True)
        assert not kw.fit_fleet(logs, out, jobs=int(jobs)).failures

    seconds = best_times({"run": afresh}, rounds=1)["run"]
    peak, start = peak_memory(), time.perf_counter()
    kw.fit_fleet(logs, out)
    report = (out / "report.html").stat().st_size
    print(json.dumps([seconds, time.perf_counter() - start, peak / 2**20, report / 2**10]))


def write_logs(folder, count):
    folder.mkdir()
    for seed in range(count):
        commands, outputs = record(smooth, ROWS, seed)
        write_csv(folder / f"{seed}.csv", commands, (0.9 + seed % 101 / 500) * outputs)


def main():
    print_setting("numpy", "numba")
    with tempfile.TemporaryDirectory() as folder:
        for count in (SMALL, LARGE):
            write_logs(Path(folder, str(count)), count)
        runs = {
            (count, jobs): json.loads(run(sys.executable, __file__, f"{folder}/{count}", str(jobs)))
            for count, jobs in ((SMALL, 2), (LARGE, 2), (LARGE, 1))
        }
    rows = [[f"{n:,}", jobs, *map(duration, r[:2]), *r[2:]] for (n, jobs), r in runs.items()]
    print_table(["logs", "jobs", "time", "unchanged, again", "peak MiB", "report KiB"], rows)
    small, large, serial = runs.values()
    longer, bigger, faster = large[0] / small[0], large[2] / small[2], serial[0] / large[0]
    ratios = [
        ["time, ten times the logs", longer, at_most(longer, 10)],
        ["memory, ten times the logs", bigger, at_most(bigger, 1.2)],
        ["speed, two jobs against one", faster, at_least(faster, 1.7)],
    ]
    print_table(["ratio", "measured", "target"], ratios)


if __name__ == "__main__":
    fit_in_this_process(*sys.argv[1:]) if len(sys.argv) == 3 else main()
