"""Every public call and command, on a small input and on ones ten and a hundred times larger."""

import argparse
import logging
import os
import re
import sys
import tempfile
import time
import warnings
from contextlib import chdir

import typer

import knotwise as kw
from calls import CASES
from knotwise.cli import app
from measuring import best_times, duration, print_setting, print_table

SCALES = (1, 10, 100)
PATIENCE = 2.0
"""In seconds. A baseline that takes longer is not run on the next size."""


def measure(case, size, with_baseline):
    """Return our time at `size`, and the baseline's or None."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        calls = dict(enumerate(case.prepare(size)[: 1 + with_baseline]))
        if size == case.size:
            calls[0]()  # Compiles kernels and fills caches.
        first = {}
        for side, call in calls.items():
            start = time.perf_counter()
            call()
            first[side] = time.perf_counter() - start
        rounds = 3 if sum(first.values()) < PATIENCE else 0
        times = best_times(calls, rounds, at_least=0.05)
    return [min(times[side], first[side]) if side in calls else None for side in (0, 1)]


def row(case, scales):
    """Return the cells of one case: each time with its speed-up, then the growth."""
    cells, times, baseline = [], [], 0.0
    for scale in scales:
        ours, baseline = measure(
            case, case.size * scale, baseline is not None and baseline < PATIENCE
        )
        ratio = baseline and f"{baseline / ours:,.{0 if baseline > 10 * ours else 2}f}"
        behind = baseline and case.is_peer and baseline < ours
        cells.append(
            duration(ours) + (f" (**{ratio}**)" if behind else f" ({ratio})" * bool(ratio))
        )
        times.append(ours)
    growth = f"{times[-1] / times[-2]:.1f}" if len(times) > 1 else ""
    baseline_name = case.baseline if case.is_peer else f"*{case.baseline}*"
    return [case.title, f"{case.size:,} {case.unit}", *cells, growth, baseline_name]


def untimed():
    """Return the public calls and commands that no case names."""
    titles = " ".join(case.title for case in CASES)
    names = [name for name in kw.__all__ if not name.endswith("Error")]
    names += [f"export.{name}" for name in kw.export.__all__ if name.islower()]
    names += [f"knotwise {name}" for name in typer.main.get_command(app).commands]
    return [name for name in names if not re.search(rf"`{name}\b", titles)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose titles hold one")
    parser.add_argument("--sizes", type=int, default=len(SCALES), help="how many of the sizes")
    arguments = parser.parse_args()
    os.environ["MPLBACKEND"] = "agg"
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print_setting("numpy", "scipy", "numba", "pandas")
    scales = SCALES[: arguments.sizes]
    headings = ["call", "smallest input", *(f"{scale}x" for scale in scales), "growth", "beside"]
    chosen = (c for c in CASES if any(word in c.title for word in arguments.words or [""]))
    print_table(headings, (row(case, scales) for case in chosen))
    if missing := untimed():
        sys.exit(f"No case times {', '.join(missing)}.")


if __name__ == "__main__":
    main()
