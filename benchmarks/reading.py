"""Reading ten million rows of CSV, against pandas."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import knotwise as kw
from measuring import at_least, best_times, duration, print_setting, print_table
from simulated import record, smooth, write_csv

ROWS = 10_000_000
NOTATIONS = {"5 decimals": 5, "every digit": None}


def main():
    print_setting("pandas", "pyarrow")
    commands, outputs = record(smooth, ROWS, seed=0)
    readers = {
        "knotwise": kw.read_log,
        "`read_csv`": pd.read_csv,
        '`read_csv`, `engine="pyarrow"`': partial(pd.read_csv, engine="pyarrow"),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for notation, decimals in NOTATIONS.items():
            write_csv(path, commands, outputs, decimals)
            np.testing.assert_allclose(kw.read_log(path).output, outputs, atol=1e-5)
            times = best_times({name: partial(f, path) for name, f in readers.items()}, rounds=9)
            ratio = times["`read_csv`"] / times["knotwise"]
            file = f"{notation}, {path.stat().st_size / 1e6:.0f} MB"
            rows.append([file, *map(duration, times.values()), ratio, at_least(ratio, 1)])
    print_table(["file", *readers, "speed-up over `read_csv`", "target"], rows)


if __name__ == "__main__":
    main()
