"""Time and peak memory of a fit of one and ten million rows, each in a process of its own."""

import json
import sys
import tempfile
from pathlib import Path

import knotwise as kw
from measuring import at_most, best_times, duration, peak_memory, print_setting, print_table, run
from simulated import CURVES, record, write_csv

SIZES = (1_000_000, 10_000_000)


def fit_in_this_process(path, dynamics):
    """Print the fit's time, and the peak memory of reading and fitting."""
    log = kw.read_log(path)
    kw.fit_actuator(log, dynamics=dynamics)
    peak = peak_memory()
    times = best_times({"fit": lambda: kw.fit_actuator(log, dynamics=dynamics)}, rounds=3)
    print(json.dumps([times["fit"], peak / 2**30]))


def main():
    print_setting("numpy", "numba", "pyarrow")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{size}.csv") for size in SIZES]
        for plant, curve in CURVES.items():
            for path, size in zip(paths, SIZES, strict=True):
                write_csv(path, *record(curve, size, seed=0))
            for dynamics in ("lag", "auto"):
                runs = [json.loads(run(sys.executable, __file__, p, dynamics)) for p in paths]
                (short, _), (long, peak) = runs
                figures = [f"{duration(seconds)}, {memory:.2f} GiB" for seconds, memory in runs]
                verdicts = at_most(long / short, 10), at_most(peak, 2)
                rows.append([plant, dynamics, *figures, long / short, *verdicts])
    sizes = [f"{size:,} rows" for size in SIZES]
    print_table(["plant", "dynamics", *sizes, "time ratio", "its target", "GiB target"], rows)


if __name__ == "__main__":
    fit_in_this_process(*sys.argv[1:]) if len(sys.argv) == 3 else main()
