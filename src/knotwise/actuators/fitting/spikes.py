"""Finding readings that are faults of the sensor and not behaviour of the device."""

import math

import numpy as np

from ..._core.arrays import Array, Indices

_WINDOW = np.arange(-5, 6)
_SIGMAS = 6.0
_NONE = np.zeros(0, dtype=np.int64)


def find_spikes(output: Array, prediction: Array) -> Indices:
    """Return the rows whose residual stands far out from those of its neighbours.

    A wrong model also leaves lone errors, but where the prediction moves fast. So the threshold
    grows with that movement, by as much as is usual in this record.
    """
    residual = output - prediction
    rows = None
    if math.isnan(largest := _largest(residual)):
        rows = np.flatnonzero(~np.isnan(residual))
        residual, prediction = residual[rows], prediction[rows]
        largest = _largest(residual)
    if len(residual) < 12:
        return _NONE
    # The 80th percentile still sees noise where most rows rest on one quantised value.
    stride = 1 + len(residual) // 4096
    jumps = np.abs(residual[1::stride] - residual[:-1:stride])
    rank = int(0.8 * len(jumps))
    jumps.partition(rank)
    threshold = max(_SIGMAS * jumps[rank] / 1.81, 0.01)
    if largest <= threshold:
        return _NONE

    suspects = np.flatnonzero(np.abs(residual) > threshold)
    sizes = _standing_out(residual, suspects)
    moves = np.abs(np.diff(prediction, prepend=prediction[0], append=prediction[-1]))
    activity = np.maximum(moves[1:], moves[:-1])
    busy = np.flatnonzero(activity >= 0.3 * np.quantile(activity[::stride], 0.999))
    busy = busy[:: 1 + len(busy) // 4096]
    usual = np.quantile(_standing_out(residual, busy) / (activity[busy] + 1e-9), 0.75)
    for shift in (-3, -2, -1, 1, 2, 3):
        # A wrong delay puts the error a few rows from the movement.
        near = activity[np.clip(suspects + shift, 0, len(residual) - 1)]
        sizes[sizes < _SIGMAS * usual * near] = 0.0
    spikes = suspects[sizes > np.maximum(threshold, _SIGMAS * usual * activity[suspects])]
    return spikes if rows is None else rows[spikes]


def find_wild(output: Array) -> Indices:
    """Return the rows so far from all around them that no first fit would survive them."""
    if _largest(output) <= 2.0:
        return _NONE
    suspects = np.flatnonzero(np.abs(output) > 2.0)
    if len(suspects) == 0 or np.count_nonzero(~np.isnan(output)) < len(_WINDOW):
        return _NONE
    rows = np.flatnonzero(~np.isnan(output))
    return suspects[_standing_out(output[rows], rows.searchsorted(suspects)) > 1.5]


def _largest(signal: Array) -> float:
    """Return the largest magnitude in `signal`, or NaN if it has a gap."""
    return max(signal.item(signal.argmax()), -signal.item(signal.argmin())) if len(signal) else 0.0


def _standing_out(residual: Array, rows: Indices) -> Array:
    """Return how far the residual at each of `rows` is from the median around it."""
    sizes = np.empty(len(rows))
    for start in range(0, len(rows), 2**16):
        part = rows[start : start + 2**16]
        centres = np.clip(part, -_WINDOW[0], len(residual) - 1 - _WINDOW[-1])
        windows = np.sort(residual[centres[:, None] + _WINDOW], axis=1)
        sizes[start : start + 2**16] = np.abs(residual[part] - windows[:, len(_WINDOW) // 2])
    return sizes
