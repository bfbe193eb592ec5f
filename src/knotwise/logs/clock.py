"""What a column of time stamps says: its strays, its pauses and its sample period."""

import numpy as np

from .._core.arrays import Array, Indices, Mask

PAUSE = 30
"""A step longer than this many ordinary steps is a pause, not a few lost samples."""
COMMON_REPEATS = 0.1
"""Past this share of the steps, repeats come from a coarse clock, not from doubled rows."""
_LONGEST_STRAY_RUN, _SPARSE = 3, 2.5
_STEPS_IN_CACHE = 2**15


def is_clock(time: Array) -> bool:
    """Tell whether `time` runs forward, but for a few strays and restarts."""
    backward = np.count_nonzero(time[1:] < time[:-1])
    return bool(np.any(time[1:] > time[:-1]) and backward <= max(2, len(time) // 5))


def find_breaks(steps: Array) -> Mask:
    """Mark the `steps` between stamps at which the logger paused or its clock restarted."""
    return (steps < 0) | (steps > PAUSE * _ordinary_step(steps))


def find_strays(time: Array) -> Mask:
    """Mark the few stamps that are out of line with the stamps around them."""
    strays = np.zeros(len(time), dtype=bool)
    if len(time) < 4 or _even_spread(time) is not None or not is_clock(time):
        return strays
    steps = np.diff(time)
    ordinary = _ordinary_step(steps)
    backs = np.flatnonzero(steps < 0)
    for run in range(1, _LONGEST_STRAY_RUN + 1):
        # Either the rows before a backward step ran ahead, or the rows after it fell behind.
        ahead, behind = (_misfit(time, first, run, ordinary) for first in _suspects(backs, run))
        mended = np.minimum(ahead, behind) < np.inf
        first = np.where(ahead <= behind, *_suspects(backs, run))[mended]
        strays[first[:, None] + np.arange(run)] = True
        backs = backs[~mended]
    # An end row has one neighbour, so it is judged only in a log long enough to show a rhythm.
    for end, step, inner in ((0, 0, 1), (-1, -1, -2)) if len(time) >= 8 else ():
        longest = max(PAUSE * ordinary, 2.0 * min(steps[inner], steps[2 * inner - step]))
        strays[end] |= not strays[inner] and not 0 <= steps[step] <= longest
    return strays


def without_bursts(time: Array, readings: Array) -> Array | None:
    """Return even stamps for rows that were sampled evenly but stamped as they arrived in bursts.

    The bursts are regular, and the `readings` move no more between them than inside them.
    """
    opening = np.diff(time[:1024])
    if (
        len(time) < 100
        or not 0 < _SPARSE * np.sort(opening)[(len(opening) - 1) // 2] < opening.mean()
    ):
        return None
    steps = np.diff(time)
    gaps = steps > steps.mean()
    if steps.min() < 0 or gaps.sum() < 20:
        return None
    sizes, moves = np.diff(np.flatnonzero(gaps)), np.nan_to_num(np.diff(readings, axis=0)) ** 2
    first, last = np.flatnonzero(gaps)[[0, -1]]
    period = _roundest(
        (time[last] - time[first]) / (last - first), steps[gaps].std() * 3 / (last - first)
    )
    even = time[first] + period * (np.arange(len(time)) - first)
    regular = np.quantile(sizes, 0.9) <= 1.5 * np.quantile(sizes, 0.1)
    steady = np.ptp(time - even) < 2.0 * np.median(steps[gaps])
    return even if regular and steady and moves[gaps].mean() < 3.0 * moves[~gaps].mean() else None


def estimate_period(time: Array) -> float | None:
    """Return the time between samples, leaving out pauses, or None if `time` is no clock."""
    if (spread := _even_spread(time)) is not None:
        period = float(time[-1] - time[0]) / (len(time) - 1)
        return _roundest(period, (spread + _resolution(time[[0, -1]])) / (len(time) - 1))
    if not is_clock(time):
        return None
    steps, resolution = np.diff(time), _resolution(time)
    running = ~find_breaks(steps)
    inside = steps if running.all() else steps[running]
    counts = _whole_periods(inside)
    if counts is None:
        period, periods = _mean_rate(time, steps, running)
        jitter = min(float(inside.std()), period)
    else:
        periods = float(counts.sum())
        period = float(inside.sum()) / periods
        jitter = float((inside - period * counts).std())
    stretches = 1 + len(steps) - len(inside)
    # Jitter about a steady clock counts only at a stretch's ends, but a loop's delays add up.
    at_ends = min(3 * (jitter + resolution) * stretches**0.5 / periods, 0.01 * period)
    added_up = min(3 * jitter / periods**0.5, 0.001 * period)
    return _roundest(period, max(at_ends, added_up))


def _even_spread(time: Array) -> float | None:
    """Return how far the steps differ if that is only rounding, which spares all other work."""
    shortest, longest = np.inf, 0.0
    for start in range(0, len(time) - 1, _STEPS_IN_CACHE):
        steps = np.diff(time[start : start + _STEPS_IN_CACHE + 1])
        shortest, longest = steps.min(initial=shortest), steps.max(initial=longest)
        if not 0 < longest <= 1.001 * shortest:
            return None
    return float(longest - shortest) if longest else None


def _resolution(time: Array) -> float:
    return float(np.spacing(max(time.max(), -time.min())))


def _thinned(steps: Array) -> Array:
    """Return enough of `steps` to judge them by, sorted."""
    # A prime stride does not lock on to bursts.
    return np.sort(steps[:: 1 if len(steps) < 200_000 else 97])


def _ordinary_step(steps: Array) -> float:
    """Return the step of a steady clock, or the longest common step of an unsteady one."""
    forward = _thinned(steps[steps > 0])
    if not len(forward):
        return np.inf
    median = forward[(len(forward) - 1) // 2]
    if np.mean(np.abs(forward - median) < 0.25 * median) >= 0.8:
        return float(median)
    return float(max(median, forward[-min(len(forward), max(4, len(forward) // 50))]))


def _suspects(backs: Indices, run: int) -> tuple[Indices, Indices]:
    return backs - run + 1, backs + 1


def _misfit(time: Array, first: Indices, run: int, ordinary: float) -> Array:
    """Return how badly the clock joins up without `run` rows from each `first`."""
    before, after = first - 1, first + run
    bridge = time.take(after, mode="clip") - time.take(before, mode="clip")
    joins = (before >= 0) & (after < len(time)) & (bridge >= 0 if run == 1 else bridge > 0)
    return np.where(joins, np.abs(bridge - (run + 1) * ordinary), np.inf)


def _whole_periods(steps: Array) -> Array | None:
    """Return the periods in each step of a clock that ticks steadily but may skip, else None."""
    sample = _thinned(steps)
    median = sample[(len(sample) - 1) // 2]
    if median == 0 or np.mean(sample == 0) > COMMON_REPEATS:
        return None
    median = (tick := _tick(sample)) or median
    period = sample[np.abs(sample - median) < 0.4 * median].mean()
    whole = np.maximum(np.rint(sample / period), sample > 0)
    if not tick and np.mean(np.abs(sample / period - whole) < 0.25) < 0.9:
        return None
    counts: Array = np.rint(steps / period)
    # Stamps rounded to near the period alternate between two steps like clockwork; losses do not.
    long = np.flatnonzero(counts > 1)
    if len(long) > max(3, 0.3 * len(counts)) and np.ptp(np.diff(long)) <= 1:
        return None
    return counts


def _tick(steps: Array) -> float | None:
    """Return the period of a logger that writes only on a change, from its sorted `steps`.

    Its steps lengthen tick by tick as the output settles. Rows that arrive in bursts also have
    short steps and long gaps, but nothing in between.
    """
    if steps[0] == 0 or steps.mean() < _SPARSE * steps[len(steps) // 2]:
        return None
    tick = float(steps[steps < 1.4 * steps[0]].mean())
    between = steps[(steps > 1.4 * steps[0]) & (steps < 6.5 * tick)] / tick
    if len(between) < 0.1 * len(steps) or len(np.unique(between.round())) < 3:
        return None
    return tick if np.mean(np.abs(between - between.round()) < 0.15) > 0.85 else None


def _mean_rate(time: Array, steps: Array, running: Mask) -> tuple[float, float]:
    """Return the mean time per row, and the number of rows that it was taken over."""
    mean = float(steps.mean(where=running))
    # From tick to tick, so that a burst or a coarse stamp cut by a stretch's end adds no bias.
    ticks = np.flatnonzero(running & (steps > mean / 2))
    whole = np.diff(np.searchsorted(np.flatnonzero(~running), ticks)) == 0
    rows = float(np.diff(ticks).sum(where=whole))
    if rows < 0.5 * np.count_nonzero(running):
        return mean, float(np.count_nonzero(running))
    return float(np.diff(time[ticks + 1]).sum(where=whole)) / rows, rows


def _roundest(period: float, doubt: float) -> float:
    """Return the shortest decimal within `doubt` of `period`, as loggers are set to those."""
    decimals = (float(f"{period:.{digits}g}") for digits in range(1, 13))
    return next((short for short in decimals if abs(short - period) <= doubt), period)
