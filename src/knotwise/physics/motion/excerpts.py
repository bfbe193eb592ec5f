"""A record small enough to search on: fewer rows, and fewer changes of velocity."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from .record import FOLDS, Record

_ROWS_PER_TIMESCALE = 60
_PIECE_TIMESCALES = 128
"""An excerpt is as long as one such piece for each fold."""
_FEWEST_ROWS, _MOST_GAPS = 20, 0.2


def excerpt(record: Record) -> Record:
    """Return evenly spread pieces of `record` in merged rows, or `record` if it is small."""
    rows = record.timescale / record.period
    # A merged row has no reading if any of its rows has none.
    gaps = max(float(np.isnan(record.measured).mean()), 1e-9)
    shortest = np.diff(record.stretches).min()
    merged = max(
        int(min(rows / _ROWS_PER_TIMESCALE, shortest / _FEWEST_ROWS, _MOST_GAPS / gaps)), 1
    )
    pieces = record.stretches
    if (share := FOLDS * _PIECE_TIMESCALES * rows / len(record.measured)) < 0.5:
        pieces = record.cut(_PIECE_TIMESCALES * rows)
        count = math.ceil(share * len(pieces))
        pieces = pieces[(2 * np.arange(count) + 1) * len(pieces) // (2 * count)]
    elif merged == 1:
        return record
    counts = np.diff(pieces)[:, 0] // merged

    def means(signal: Array) -> Array:
        spans = zip(pieces[:, 0], counts * merged, strict=True)
        kept = np.concatenate([signal[start : start + length] for start, length in spans])
        return np.asarray(kept.reshape(-1, merged).mean(axis=1))

    # The mean position follows the running mean of the force, which is then held for a merged row.
    ahead = np.pad(record.forces[1:], (0, merged - 1), "edge")
    forces = means(np.convolve(ahead, np.full(merged, 1.0 / merged), "valid"))
    edges = np.append(0, counts.cumsum())
    return replace(
        record,
        forces=np.append(forces[0], forces),
        measured=means(record.measured),
        positions=means(record.positions),
        velocities=means(record.velocities),
        stretches=np.column_stack([edges[:-1], edges[1:]]),
        dt=merged * record.period,
    )
