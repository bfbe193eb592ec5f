"""Readings of voltage that are faults of the sensor and not behaviour of the cell."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from ..._core.arrays import Array, Mask

_WINDOW = 21
"""Half of this is the most readings in one spike."""
_NEAR = 5
_OVER_USUAL, _OVER_BUSY, _LEAST_LEAP = 10.0, 2.0, 0.02
_DROPOUT, _OVERFLOW = 0.05, 3.0


def plausible(volts: Array) -> Mask:
    """Tell which `volts` are readings, and neither dropouts to zero nor codes for an overflow."""
    sizes = np.nan_to_num(np.abs(volts))
    usual = np.quantile(sizes[sizes > 0.0], 0.75) if sizes.any() else 0.0
    return np.asarray((sizes > _DROPOUT * usual) & (sizes < _OVERFLOW * usual))


def swings(signals: Array, window: int) -> Array:
    """Return the range that `signals` cover in the `window` around each sample."""
    return np.asarray(maximum_filter1d(signals, window) - minimum_filter1d(signals, window))


def spikes(volts: Array, predicted: Array, doubt: float) -> Mask:
    """Tell which `volts` stand out from their neighbours, beyond what is `predicted`.

    The prediction's own movement nearby may be wrong by `doubt` times itself, or by as much as
    is usual in this record.
    """
    errors = volts - predicted
    leaps = np.abs(errors - median_filter(errors, _WINDOW, mode="mirror"))
    changes = np.abs(np.diff(errors, prepend=errors[1]))
    # A wrong model also leaves lone errors, but at most of the places where it moves fast.
    moves = swings(predicted, _NEAR)
    busy = moves * moves.sum() > 0.5 * moves @ moves
    usual = np.quantile(leaps[busy] / moves[busy], 0.9) if busy.any() else 0.0
    limits = np.maximum(doubt * swings(predicted, _WINDOW), _OVER_BUSY * usual * moves)
    # The floor keeps the flicker of a coarse converter, most of whose changes are zero.
    floor = _LEAST_LEAP * np.ptp(np.quantile(volts, [0.1, 0.9]))
    limits += max(_OVER_USUAL * np.median(changes), floor)
    if not (leaps > limits).any():
        return np.zeros(len(volts), dtype=bool)
    # A steep fall towards empty stands out from a median too, but its neighbours also move fast.
    return np.asarray(leaps > limits + _OVER_USUAL * median_filter(changes, _WINDOW, mode="mirror"))
