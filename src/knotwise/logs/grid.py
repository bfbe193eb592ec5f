"""A log on an even time grid."""

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.errors import LogError
from .clock import COMMON_REPEATS, PAUSE, find_breaks

_MOST_JITTER = 0.85
"""In periods. It is just under one, so that a lost sample never passes for jitter."""
_MOST_GLITCHES = 0.02
_DRIFT_WINDOW = 32
_WIDEST_INTERPOLATION = 1.9
"""In periods. It is just under two, so that a lost sample stays lost."""


@dataclass(frozen=True)
class Grid:
    """Evenly spaced samples, in stretches that pauses separate.

    The arrays may be the log's own. They are writable only because kernels compile for that
    layout, and must not be changed.
    """

    command: Array
    """Shape (samples,), finite."""
    output: Array
    """Shape (samples,) or (samples, sensors); NaN where there is no reading."""
    conditions: Array
    """Shape (samples, conditions), finite, in the order of `Labels.conditions`."""
    edges: Indices
    """Stretch i is samples edges[i] to edges[i + 1]; the first edge is 0, the last `samples`."""
    samples: Indices | None
    """The sample nearest to each row of the log, or None where row k is sample k."""


def put_on_grid(rows: Grid, time: Array, own_dt: float, dt: float, source: str) -> Grid:
    """Return the `rows`, which were logged at `time` about every `own_dt`, at the period `dt`."""
    steps = np.diff(time)
    breaks = find_breaks(steps)
    if np.count_nonzero(steps == 0) > COMMON_REPEATS * len(steps):
        steps = _spread_repeats(steps, breaks, own_dt)
    steps /= dt
    steps[breaks] = 1.0
    firsts = np.concatenate([[0], np.flatnonzero(breaks) + 1])
    if _is_jitter(steps - 1.0):
        edges = np.append(firsts, len(time))
        return Grid(rows.command, rows.output, rows.conditions, edges, None)
    if steps.sum() > max(2e6, PAUSE * len(time)):
        raise LogError(
            f"{source} has a row about every {own_dt:g} s, too few for a period of {dt:g} s. "
            "Check the unit of its time column, or resample the model to the log's period."
        )
    return _resample(rows, _positions(_snapped(steps), firsts), firsts)


def _snapped(steps: Array) -> Array:
    """Return whole steps for a steady clock with a few glitches, so that no reading is blurred."""
    counts = np.rint(steps)
    errors = steps - counts
    glitches = np.abs(errors) > 0.25
    if glitches.mean() <= _MOST_GLITCHES:
        errors[glitches] = 0.0
    steady = np.mean(counts == 0) <= COMMON_REPEATS and _is_jitter(errors)
    return counts if steady else steps


def _spread_repeats(steps: Array, breaks: Mask, period: float) -> Array:
    """Return the steps with the rows that share a coarse stamp spaced out until the next one."""
    ticks = np.flatnonzero(steps)
    sizes = np.diff(ticks, prepend=-1)
    gaps = steps[ticks]
    spacing = np.where(breaks[ticks], period, np.minimum(gaps / sizes, 1.5 * period))
    # A stretch starts part of the way through its first stamp.
    opening = np.concatenate([[True], breaks[ticks[:-1]]])
    spacing[opening] = period
    spread = np.full(len(steps), period)
    spread[: sizes.sum()] = np.repeat(spacing, sizes)
    spread[ticks] = np.where(opening, period, gaps - (sizes - 1) * spacing)
    return spread


def _is_jitter(errors: Array) -> bool:
    """Tell whether the `errors` of the steps, in periods, neither jump nor add up to a drift."""
    if not len(errors):
        return True
    if max(errors.max(), -errors.min()) > _MOST_JITTER:
        return False
    drift = np.cumsum(errors, out=errors)
    local = drift[_DRIFT_WINDOW:] - drift[:-_DRIFT_WINDOW]
    worst = max(np.abs(drift[:_DRIFT_WINDOW]).max(), np.abs(local, out=local).max(initial=0.0))
    return bool(worst <= _MOST_JITTER and abs(drift[-1]) <= _MOST_JITTER + 0.005 * len(drift))


def _positions(steps: Array, firsts: Indices) -> Array:
    """Return each row's place in samples. A stretch starts on the sample after the last one."""
    positions = np.concatenate([[0.0], np.cumsum(steps)])
    sizes = np.diff(firsts, append=len(positions))
    positions -= np.repeat(positions[firsts], sizes)
    lengths = _nearest(positions[firsts + sizes - 1]) + 1
    positions += np.repeat(np.cumsum(lengths) - lengths, sizes)
    return positions


def _nearest(positions: Array) -> Indices:
    # The margin sends exact halves the same way whatever their rounding error.
    return (positions + 0.500001).astype(np.int64)


def _resample(rows: Grid, positions: Array, firsts: Indices) -> Grid:
    samples = _nearest(positions)
    edges = np.append(samples[firsts], samples[-1] + 1)
    # Each sample takes the command in force for the middle of its period. That adds no delay on
    # average, invents no levels, and the effect shows only at a sample after the real change.
    held = np.cumsum(np.bincount(samples)) - 1
    sensors = rows.output.reshape(len(samples), -1).T
    output = np.column_stack([_readings(sensor, positions, edges) for sensor in sensors])
    output = output.reshape(-1, *rows.output.shape[1:])
    return Grid(rows.command[held], output, rows.conditions[held], edges, samples)


def _readings(sensor: Array, positions: Array, edges: Indices) -> Array:
    """Return the sensor at each sample: interpolated between close readings, else the nearest."""
    read = ~np.isnan(sensor)
    values, places = sensor[read], positions[read]
    output = np.full(edges[-1], np.nan)
    output[_nearest(places)] = values
    close = np.diff(places) < _WIDEST_INTERPOLATION
    close &= np.diff(np.searchsorted(edges, places, side="right")) == 0
    left = np.flatnonzero(close)
    for offset in (0, 1):
        sample = np.ceil(places[left]) + offset
        between = sample < places[left + 1]
        left, sample = left[between], sample[between]
        share = (sample - places[left]) / (places[left + 1] - places[left])
        output[sample.astype(np.int64)] = values[left] + share * (values[left + 1] - values[left])
    return output
