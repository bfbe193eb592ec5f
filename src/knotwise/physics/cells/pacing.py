"""A log as a cell is run on it: on an even grid, or at its own stamps if its rate changes.

A cycler logs pulses fast and rests slowly. No one period suits both, and a slow rest is no pause.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from ..._core.arrays import Array, Indices
from ...logs import Log
from ...logs.clock import COMMON_REPEATS, PAUSE, is_clock

_RUN, _OTHER_RATE = 4, 2.5
"""A rate is kept up for this many steps, and another differs from it by this factor."""
_BRIEF_SHARE = 0.25


class Pacing(NamedTuple):
    """A log's own `time`, the `edges` of its unbroken stretches, and its shortest usual `dt`."""

    time: Array
    edges: Indices
    dt: float


def own_pacing(log: Log) -> Pacing | None:
    """Return how to run `log` at its own stamps, or None if its even grid serves."""
    if log.time is None or log.dt is None or len(log) <= 2 * _RUN or not is_clock(log.time):
        return None
    steps = np.diff(log.time)
    if not _changes_rate(steps, log.command, log.dt):
        return None
    beside = np.pad(steps, 1)
    longest = np.maximum(PAUSE * np.maximum(beside[:-2], beside[2:]), 2.0 * _slowest(steps))
    pauses = np.flatnonzero((steps < 0.0) | (steps > np.maximum(longest, PAUSE * log.dt)))
    edges = np.concatenate([[0], pauses + 1, [len(log)]])
    fast = float(f"{np.quantile(steps[steps > 0.0], 0.05, method='lower'):.2g}")
    return Pacing(log.time, edges, fast if log.dt > 1.5 * fast else log.dt)


def _changes_rate(steps: Array, currents: Array, dt: float) -> bool:
    """Tell whether `steps` keep up one rate for some rows, and a very different one for others."""
    if np.mean(steps == 0.0) > COMMON_REPEATS:
        return False
    # An extra row at each change of current would share its sample with the next on a grid.
    moves, brief = np.abs(np.diff(currents)), steps < 0.5 * dt
    if moves[brief].sum() > _BRIEF_SHARE * moves.sum():
        return True
    steps = steps[steps > 0.0]
    fastest = maximum_filter1d(steps, _RUN, mode="constant", cval=np.inf).min()
    return bool(_slowest(steps) > _OTHER_RATE * fastest)


def _slowest(steps: Array) -> float:
    """Return the longest step that is kept up."""
    return float(minimum_filter1d(steps, _RUN, mode="constant").max())
