"""How long the command line takes to answer, against importing scipy.signal."""

import sys
import tempfile
from pathlib import Path

from measuring import at_most, best_times, duration, print_setting, print_table, run

KNOTWISE = Path(sys.executable).with_name("knotwise")
LOG = Path(__file__).parents[1] / "examples" / "motor.csv"
REFERENCE = '`python -c "import scipy.signal"`'


def first_fit():
    with tempfile.TemporaryDirectory() as empty:
        run(KNOTWISE, "fit", LOG, NUMBA_CACHE_DIR=empty)


def main():
    print_setting("scipy", "numba", "typer")
    calls = {
        REFERENCE: lambda: run(sys.executable, "-c", "import scipy.signal"),
        "`knotwise --help`": lambda: run(KNOTWISE, "--help"),
        "`knotwise fit examples/motor.csv`": lambda: run(KNOTWISE, "fit", LOG),
    }
    for call in calls.values():
        call()  # Compiles the bytecode and the kernels.
    times = best_times(calls, rounds=10)
    times |= best_times({"the same, with kernels to compile": first_fit}, rounds=2)
    rows = []
    for (name, seconds), limit in zip(times.items(), (None, 0.5, 2, None), strict=True):
        ratio = seconds / times[REFERENCE]
        verdict = at_most(ratio, limit) if limit else "none"
        rows.append([name, duration(seconds), ratio, verdict])
    print_table(["command", "time", "over the import", "target"], rows)


if __name__ == "__main__":
    main()
