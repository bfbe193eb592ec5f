"""A quadratic minimised in a box, from a nearby point.

A cell's fit solves many such problems, each much like the last and with most unknowns at a bound.
`solve_quadratic` starts afresh and factors them all, which takes ten times as long.
"""

import math

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import summing_kernel
from ..._core.solvers import substitute

_RIDGE, _TOLERANCE = 1e-11, 1e-16
_FREED_TOGETHER = 0.5
"""An unknown is freed if it promises this share of the gain of the best one."""


@summing_kernel
def solve_bounded(gram: Array, moment: Array, lower: Array, upper: Array, start: Array) -> Array:
    """Minimise x' gram x / 2 - moment' x from `lower` to `upper`, by a primal active set.

    `start` must be within the bounds, and the cost of about unit size.
    """
    size, count, x = moment.size, 0, start.copy()
    cholesky, free = np.empty((size, size)), np.empty(size, np.int64)
    downhill, gains = np.empty(size), np.empty(size)
    for sweep in range(10 * size):
        _fill_downhill(gram, moment, x, downhill)
        for i in range(size):
            pushed = lower[i] if downhill[i] > 0.0 else upper[i]
            gains[i] = downhill[i] ** 2 / gram[i, i] if x[i] == pushed else 0.0
        for k in range(count):
            gains[free[k]] = 0.0
        best = gains.max()
        if sweep > 0 and best <= _TOLERANCE:
            break
        for i in range(size):
            if gains[i] > _FREED_TOGETHER * best if sweep > 0 else lower[i] < x[i] < upper[i]:
                free[count] = i
                _append(gram, free, count, cholesky)
                count += 1
        blocked = _advance(x, downhill, lower, upper, free, count, cholesky)
        while blocked >= 0:
            count -= 1
            _remove(blocked, free, count, cholesky)
            blocked = _advance(x, downhill, lower, upper, free, count, cholesky)
    return x


@summing_kernel
def _fill_downhill(gram: Array, moment: Array, x: Array, downhill: Array) -> None:
    for i in range(x.size):
        downhill[i] = moment[i] - _RIDGE * gram[i, i] * x[i]
    for i in range(x.size):
        value = x[i]
        for j in range(x.size if value else 0):
            downhill[j] -= gram[i, j] * value


@summing_kernel
def _advance(
    x: Array, downhill: Array, lower: Array, upper: Array, free: Indices, count: int, factor: Array
) -> int:
    """Move the `free` unknowns towards their best. Return the place of one that stops it, or -1."""
    step = np.empty(count)
    for k in range(count):
        step[k] = downhill[free[k]]
    substitute(factor, step)
    reach, blocked, wall = 1.0, -1, 0.0
    for k in range(count):
        bound = upper[free[k]] if step[k] > 0.0 else lower[free[k]]
        room = abs((bound - x[free[k]]) / step[k])
        if room < reach:
            reach, blocked, wall = room, k, bound
    for k in range(count):
        i = free[k]
        x[i] = wall if k == blocked else min(max(x[i] + reach * step[k], lower[i]), upper[i])
        downhill[i] *= 1.0 - reach
    return blocked


@summing_kernel
def _append(gram: Array, free: Indices, last: int, cholesky: Array) -> None:
    """Add the row of `free[last]` to the factor."""
    new = free[last]
    ridge = _RIDGE * gram[new, new]
    for j in range(last + 1):
        entry = gram[new, free[j]]
        for k in range(j):
            entry -= cholesky[last, k] * cholesky[j, k]
        cholesky[last, j] = (
            entry / cholesky[j, j] if j < last else math.sqrt(max(entry, 0.0) + ridge)
        )


@summing_kernel
def _remove(gone: int, free: Indices, count: int, cholesky: Array) -> None:
    """Take a row out of the factor, and rotate the `count` that are left back into a triangle."""
    for row in range(gone, count):
        free[row] = free[row + 1]
        for column in range(row + 2):
            cholesky[row, column] = cholesky[row + 1, column]
    for column in range(np.uint64(gone), np.uint64(count)):
        here, after = np.uint64(column), np.uint64(column + 1)
        length = math.sqrt(cholesky[here, here] ** 2 + cholesky[here, after] ** 2)
        cosine, sine = cholesky[here, here] / length, cholesky[here, after] / length
        for row in range(here, np.uint64(count)):
            left, right = cholesky[row, here], cholesky[row, after]
            cholesky[row, here] = cosine * left + sine * right
            cholesky[row, after] = cosine * right - sine * left
