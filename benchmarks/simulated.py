"""The simulated plants and logs on which speed is measured."""

import numpy as np
from scipy.signal import lfilter

POLE = 0.8
NOISE = 0.02


def smooth(commands):
    return np.tanh(2.0 * commands) + 0.15 * commands**2


def dead_zone(commands):
    return 1.2 * np.maximum(commands - 0.15, 0.0) + 0.9 * np.minimum(commands + 0.25, 0.0)


CURVES = {"smooth": smooth, "dead zone": dead_zone}


def record(curve, rows, seed, noise=NOISE):
    """Return (commands, outputs) of `curve` and a lag, for random commands held for 1 to 5 rows."""
    rng = np.random.default_rng(seed)
    levels = rows // 2 + 10
    commands = np.repeat(rng.uniform(-1.0, 1.0, levels), rng.integers(1, 6, levels))[:rows]
    outputs = lfilter([0.0, 1.0 - POLE], [1.0, -POLE], curve(commands))
    return commands, outputs + rng.normal(0.0, noise, rows)


def write_csv(path, commands, outputs, decimals=5):
    """Save a record as a logger at 1 kHz would. With `decimals` None, keep every digit."""
    import pyarrow
    from pyarrow import csv

    signals = [s if decimals is None else s.round(decimals) for s in (commands, outputs)]
    columns = [np.arange(len(commands)) / 1000, *signals]
    csv.write_csv(pyarrow.table(columns, names=["time", "command", "output"]), path)
