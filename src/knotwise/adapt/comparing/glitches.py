"""Readings to set aside as sensor spikes, by rules that treat every forecast alike."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..._core.arrays import Array, Indices
from ..._model import Model
from ...actuators.fitting.spikes import find_spikes
from ...logs import Log

_FAR, _APART, _BURST = 6.0, 4.0, 5


def far_from_both(readings: Array, forecasts: Array) -> Indices:
    """Return the rows that both `forecasts` miss grossly, and by about as much.

    A miss that one forecast mostly avoids is evidence. So is a size of miss that keeps coming back,
    such as one step of a coarse sensor.
    """
    rows = np.flatnonzero(~np.isnan(readings))
    if not len(rows):
        return rows
    if len(rows) < len(readings):
        readings, forecasts = readings[rows], forecasts.take(rows, axis=1)
    misses = np.abs(readings - forecasts)
    rare = min(len(rows) // 4, max(_BURST, len(rows) // 20))
    least = np.minimum(*misses)
    misses.partition(-1 - rare, axis=1)
    gross = np.flatnonzero(least > _FAR * misses[:, -1 - rare].min())
    apart = np.abs(np.subtract(*forecasts[:, gross]))
    return np.extract(least[gross] > _APART * apart, rows[gross])


def is_rare(miss: float, readings: Array, forecasts: Array) -> bool:
    """Tell quickly whether a miss of this size could be `far_from_both`."""
    alike = np.abs(readings - forecasts) >= miss / _FAR
    return any(4 * np.count_nonzero(row) <= len(row) for row in alike)


def lone_spikes(readings: Array, forecasts: Array) -> Indices:
    """Return the rows that stand out from their neighbours under each of one or two `forecasts`."""
    suspects = None if len(forecasts) == 1 else far_from_both(readings, forecasts)
    if np.isnan(readings).all() or (suspects is not None and not len(suspects)):
        return np.zeros(0, dtype=np.int64)
    low, high = np.nanquantile(readings, [0.1, 0.9])
    span = max(np.ptp(forecasts), high - low) or 1.0
    found = [find_spikes((readings - low) / span, (each - low) / span) for each in forecasts]
    return found[0] if suspects is None else reduce(np.intersect1d, found, suspects)


def without_spikes(models: Sequence[Model], logs: Sequence[Log]) -> tuple[list[Log], int]:
    """Return `logs` with no readings at their spikes, and how many those were."""
    cleaned, count = [], 0
    for log in logs:
        spikes = lone_spikes(log.output, np.array([_unspoilt_run(model, log) for model in models]))
        cleaned.append(_blanked(log, spikes) if len(spikes) else log)
        count += len(spikes)
    return cleaned, count


def _unspoilt_run(model: Model, log: Log) -> Array:
    """Predict every row without the usual warm-up, in which a spike would spoil the state.

    A settled start makes a real transient look like spikes, and a start from the first reading
    fails if that is one. So the closer of the two runs is taken.
    """
    settled, started = model.predict(log, 0), model.predict(log, 1)
    if np.nansum(np.abs(settled - log.output) - np.abs(started - log.output)) <= 0.0:
        return settled
    started = np.where(np.isnan(started), log.output, started)
    return np.where(np.isnan(started), settled, started)


def _blanked(log: Log, rows: Indices) -> Log:
    output = log.output.copy()
    output[rows] = np.nan
    return Log(
        log.command,
        output,
        log.dt,
        time=log.time,
        conditions=log.conditions,
        labels=log.labels,
        source=log.source,
    )
