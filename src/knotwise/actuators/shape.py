"""The shapes that a curve may have: monotone, or turning back before either end.

A shape is the sign of each difference of neighbouring coefficients.
"""

import numpy as np

from .._core.arrays import Array
from .._core.kernels import kernel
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


@kernel
def has_shape(coefficients: Array, shape: Array) -> bool:
    """Tell whether `coefficients` have the signs of `shape`, up to a solver's tolerance."""
    kept = True
    for index in range(len(shape)):
        kept &= shape[index] * (coefficients[index + 1] - coefficients[index]) > -1e-9
    return kept


def direction_of(coefficients: Array) -> float:
    """Return the sign of the largest move between any two coefficients."""
    values = _near_values(coefficients)
    start, stop = _largest_move(values)
    return 1.0 if values[stop] >= values[start] else -1.0


def turning_shape(coefficients: Array, slight: float = 0.01) -> Array:
    """Return the signs of a curve that makes its largest move and goes back before and after.

    An end that comes back by under `slight` of that move is noise on a plateau, and is monotone.
    """
    values = _near_values(coefficients)
    start, stop = _largest_move(values)
    move = values[stop] - values[start]
    direction = 1.0 if move >= 0.0 else -1.0
    shape = np.full(len(values) - 1, direction)
    if direction * (values[0] - values[start]) >= slight * abs(move):
        shape[:start] = -direction
    if direction * (values[stop] - values[-1]) >= slight * abs(move):
        shape[stop:] = -direction
    return shape


def _largest_move(values: list[float]) -> list[int]:
    """Return the places of the first lowest and the first highest of `values`, in order."""
    return sorted((values.index(min(values)), values.index(max(values))))


def _near_values(coefficients: Array) -> list[float]:
    """Return `coefficients` with the outermost, which lie beyond the range, drawn in."""
    values: list[float] = coefficients.tolist()
    if len(values) > 4:
        values[0] = (5.0 * values[1] + values[0]) / 6.0
        values[-1] = (5.0 * values[-2] + values[-1]) / 6.0
    return values
