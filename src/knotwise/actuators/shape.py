"""The shapes that a curve may have: monotone, or turning back before either end.

A shape is the sign of each difference of neighbouring coefficients.
"""

import numpy as np

from .._core.arrays import Array
from .._core.solvers import solve_quadratic


def shape_of(coefficients: Array, may_turn: bool) -> Array:
    """Return the allowed shape that `coefficients` come nearest to having."""
    if may_turn:
        return turning_shape(coefficients)
    return np.full(len(coefficients) - 1, direction_of(coefficients))


def nearest_with_shape(coefficients: Array, may_turn: bool) -> Array:
    """Return the nearest coefficients that have an allowed shape exactly."""
    shape, identity = shape_of(coefficients, may_turn), np.eye(len(coefficients))
    rows, size = shape[:, None] * np.diff(identity, axis=0), np.ptp(coefficients) or 1.0
    unbounded = np.full(len(shape), np.inf)
    slack = shape * np.diff(coefficients) / size
    change = solve_quadratic(identity, 0.0 * coefficients, rows, -slack, unbounded)[0]
    return snapped(coefficients + size * change, shape, 1e-9 * size)


def snapped(coefficients: Array, shape: Array, tolerance: float) -> Array:
    """Return `coefficients` with differences inside a solver's `tolerance` made exact plateaus."""
    steps = shape * (coefficients[1:] - coefficients[:-1])
    steps = shape * np.where(steps > tolerance, steps, 0.0)
    return np.concatenate([coefficients[:1], steps]).cumsum()


def direction_of(coefficients: Array) -> float:
    """Return the sign of the largest move between any two coefficients."""
    inner = _near_values(coefficients)
    rise = (inner - np.minimum.accumulate(inner)).max()
    return 1.0 if rise >= (np.maximum.accumulate(inner) - inner).max() else -1.0


def turning_shape(coefficients: Array) -> Array:
    """Return the signs of a curve that makes its largest move and goes back before and after."""
    direction = direction_of(coefficients)
    rising = direction * _near_values(coefficients)
    peak = int((rising - np.minimum.accumulate(rising)).argmax())
    trough = int(rising[: peak + 1].argmin())
    shape = np.full(len(coefficients) - 1, -direction)
    shape[trough:peak] = direction
    # An end that comes back only slightly is noise on a plateau, and is held monotone.
    slight = 0.01 * np.ptp(rising)
    if rising[0] - rising[trough] < slight:
        shape[:trough] = direction
    if rising[peak] - rising[-1] < slight:
        shape[peak:] = direction
    return shape


def _near_values(coefficients: Array) -> Array:
    """Return `coefficients` with the outermost, which lie beyond the range, drawn in."""
    values = coefficients.copy()
    if len(values) > 4:
        values[[0, -1]] = (5.0 * values[[1, -2]] + values[[0, -1]]) / 6.0
    return values
