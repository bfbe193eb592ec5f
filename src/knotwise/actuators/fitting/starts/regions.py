"""Lower bounds on the regions of the clipped objective, and each region's quadratic program.

With rows sorted by command, region (i, j) has the rows before i on the lower limit and those from
j on the upper one. Sums are of v v', where v is a row's regressors followed by its target.
"""

import math

from ...._core.arrays import Array, Indices
from ...._core.kernels import kernel, summing_kernel
from ...._core.solvers import factor, substitute

OPEN, TIGHT, CLOSED = range(3)
"""A region has only its saturated-row bound, also has its matrix bound, or is dealt with."""


@summing_kernel
def running_sums(vectors: Array, sums: Array) -> None:
    """Fill `sums[k]` with the sum of the outer products of the first k `vectors`."""
    for row in range(vectors.shape[0]):
        for a in range(vectors.shape[1]):
            for b in range(vectors.shape[1]):
                sums[row + 1, a, b] = sums[row, a, b] + vectors[row, a] * vectors[row, b]


@kernel
def saturated_bounds(
    below: Array, above: Array, ridge: float, poles: Array, regions: Indices, bounds: Array
) -> None:
    """Fill `bounds` with the least cost of each region's saturated rows, over the pole alone."""
    for index in range(regions.shape[0]):
        i, j = regions[index, 0], regions[index, 1]
        square = below[i, 0, 0] + above[-1, 0, 0] - above[j, 0, 0] + ridge
        cross = below[i, 0, 1] + above[-1, 0, 1] - above[j, 0, 1]
        rest = below[i, 1, 1] + above[-1, 1, 1] - above[j, 1, 1]
        pole = min(max(cross / square, poles[0]), poles[1])
        bounds[index] = 0.5 * (square * pole * pole + rest) - cross * pole


@kernel
def next_region(
    inside: Array,
    below: Array,
    above: Array,
    penalty: Array,
    edges: Array,
    poles: Array,
    regions: Indices,
    bounds: Array,
    states: Indices,
    incumbent: float,
    system: Array,
    cholesky: Array,
    rows: Array,
    lower: Array,
    work: Array,
) -> int:
    """Return the open region with the least bound, or -1 if none can beat `incumbent`.

    A bound is tightened only when it comes to the front. On return, `system` and its `cholesky`
    factor hold that region's cost, and the first four of `rows` and `lower` its constraints.
    `edges[0, k]` and `edges[1, k]` give row k's height above the lower and upper limit.
    """
    size, count = cholesky.shape[0], inside.shape[0] - 1
    while True:
        best, least = -1, incumbent
        for index in range(bounds.size):
            if bounds[index] < least and states[index] != CLOSED:
                best, least = index, bounds[index]
        if best < 0:
            return best
        i, j = regions[best, 0], regions[best, 1]
        for a in range(size + 1):
            for b in range(size + 1):
                system[a, b] = penalty[a, b] + inside[j, a, b] - inside[i, a, b]
        for a in range(2):
            for b in range(2):
                system[a * size, b * size] += below[i, a, b] + above[-1, a, b] - above[j, a, b]
        for a in range(size):
            for b in range(a + 1):
                cholesky[a, b] = system[a, b]
        factor(cholesky, size)

        # The curve is monotone, so only the rows at the ends of each block need a constraint.
        for slot in range(4):
            side, sign = slot // 2, 2.0 * (slot % 2) - 1.0
            row = (j if side else i) - 1 + slot % 2
            applies = 0 <= row < count and (i < j or slot == 0 or slot == 3)
            applies = applies and math.isfinite(edges[side, row, size])
            for a in range(size):
                rows[slot, a] = sign * edges[side, row, a] if applies else 0.0
            lower[slot] = -sign * edges[side, row, size] if applies else -math.inf
        if states[best] == TIGHT:
            return best
        states[best] = TIGHT
        bounds[best] = max(least, _matrix_bound(system, cholesky, poles, rows, lower, work))


@summing_kernel
def _matrix_bound(
    system: Array, cholesky: Array, poles: Array, rows: Array, lower: Array, work: Array
) -> float:
    """Return the least cost under the pole's box alone, or under one of the region's rows alone."""
    size, solution, direction = cholesky.shape[0], work[0], work[1]
    for a in range(size):
        solution[a], direction[a] = system[a, size], 1.0 if a == 0 else 0.0
    free = 0.5 * (system[size, size] - substitute(cholesky, solution))
    outside = solution[0] - min(max(solution[0], poles[0]), poles[1])
    rise = 0.5 * outside**2 / substitute(cholesky, direction) if outside else 0.0
    for slot in range(4):
        short = lower[slot]
        for a in range(size):
            short -= rows[slot, a] * solution[a]
            direction[a] = rows[slot, a]
        if short > 0.0:
            rise = max(rise, 0.5 * short**2 / substitute(cholesky, direction))
    return float(free + rise) if math.isfinite(free) else 0.0
