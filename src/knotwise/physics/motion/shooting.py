"""Free runs against readings, each from the starting state that suits it best."""

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel, summing_kernel
from .stepping import STATES, Law, roll_out

_MOST_STEPS, _SETTLED = 12, 1e-3


@kernel
def _misfit(
    law: Law, forces: Array, state: Array, measured: Array, stride: int, columns: int
) -> tuple[Array, Array]:
    """Return the summed error of each block of `stride` rows, and the derivatives of its run."""
    blocks = (measured.size + stride - 1) // stride
    errors, slopes = np.zeros(blocks), np.zeros((blocks, columns))
    positions = roll_out(law, forces, state, measured, stride, slopes)
    for row in range(measured.size):
        if not np.isnan(measured[row]):
            errors[row // stride] += measured[row] - positions[row]
    return errors, slopes


@kernel
def _sums(slopes: Array, target: Array) -> tuple[float, float, float, float, float]:
    """Return the Gram of the derivatives by the state, then their products with `target`."""
    first = cross = second = along = across = 0.0
    for block in range(target.size):
        by_position, by_velocity = slopes[block, 0], slopes[block, 1]
        first += by_position * by_position
        cross += by_position * by_velocity
        second += by_velocity * by_velocity
        along += by_position * target[block]
        across += by_velocity * target[block]
    return first, cross, second, along, across


@kernel
def _change(
    first: float, cross: float, second: float, along: float, across: float
) -> tuple[float, float]:
    """Return the change of position and velocity that best explains the target of these `_sums`."""
    if not first > 0.0:
        return 0.0, 0.0
    # The readings of a stuck axis say nothing of its starting velocity.
    left = second - cross * cross / first
    push = (across - cross * along / first) / left if left > 1e-10 * second else 0.0
    return (along - cross * push) / first, push


@kernel
def settle(law: Law, forces: Array, state: Array, measured: Array, stride: int) -> float:
    """Move `state` to where the run from it best matches `measured`. Return the squares left."""
    best, trial, shift, push = np.inf, state.copy(), 0.0, 0.0
    for _ in range(_MOST_STEPS):
        errors, slopes = _misfit(law, forces, trial, measured, stride, int(STATES))
        squares = (errors * errors).sum()
        if squares < best:
            best, state[0], state[1] = squares, trial[0], trial[1]
            first, cross, second, along, across = _sums(slopes, errors)
            shift, push = _change(first, cross, second, along, across)
            gain = shift * along + push * across
        else:
            shift, push, gain = 0.25 * shift, 0.25 * push, best
        if not gain > _SETTLED * best:
            break
        trial[0], trial[1] = state[0] + shift, state[1] + push
    return float(best)


@kernel
def settle_all(
    law: Law, forces: Array, measured: Array, runs: Indices, states: Array, stride: int
) -> Array:
    """`settle` each of `runs`, a start and a stop. Row k of `forces` is the force of row k - 1."""
    squares = np.empty(len(runs))
    for run in range(len(runs)):
        start, stop = runs[run, 0], runs[run, 1]
        pushes, readings = forces[start : stop + 1], measured[start:stop]
        squares[run] = settle(law, pushes, states[run], readings, stride)
    return squares


@summing_kernel
def linearise(
    law: Law,
    forces: Array,
    measured: Array,
    runs: Indices,
    states: Array,
    weights: Array,
    stride: int,
    size: int,
) -> Array:
    """Return a row [derivatives by `size` parameters, error] for each block of each of `runs`.

    Whatever a change of the run's own starting state could explain is taken out.
    """
    rows, done = np.empty((((runs[:, 1] - runs[:, 0] - 1) // stride + 1).sum(), size + 1)), 0
    shifts, pushes = np.empty(size), np.empty(size)
    for run in range(len(runs)):
        start, stop, weight = runs[run, 0], runs[run, 1], weights[run]
        errors, slopes = _misfit(
            law, forces[start : stop + 1], states[run], measured[start:stop], stride, STATES + size
        )
        shifts[:] = pushes[:] = 0.0
        for block in range(errors.size):
            by_position, by_velocity = slopes[block, 0], slopes[block, 1]
            for column in range(size):
                shifts[column] += by_position * slopes[block, STATES + column]
                pushes[column] += by_velocity * slopes[block, STATES + column]
        first, cross, second, along, across = _sums(slopes, errors)
        shift, push = _change(first, cross, second, along, across)
        for column in range(size):
            change = _change(first, cross, second, shifts[column], pushes[column])
            shifts[column], pushes[column] = change
        for block in range(errors.size):
            by_position, by_velocity, row = slopes[block, 0], slopes[block, 1], rows[done + block]
            for column in range(size):
                explained = shifts[column] * by_position + pushes[column] * by_velocity
                row[column] = weight * (slopes[block, STATES + column] - explained)
            row[size] = weight * (errors[block] - shift * by_position - push * by_velocity)
        done += errors.size
    return rows
