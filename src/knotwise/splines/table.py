"""The compiled form of a spline, and the kernels that evaluate and invert it.

A table is flat, in rows of four. Row 0 holds the range's low end, the inverse of the cell width
and the number of cells. Row i + 2 holds the cubic of cell i in its own coordinate 0 <= t <= 1. The
tails count as cells -1 and `cells`, so that one formula serves the whole line.
"""

import numpy as np

from .._core.arrays import Array
from .._core.kernels import kernel
from .basis import Basis

ORIGIN, DENSITY, CELLS = range(3)


def compile_table(basis: Basis, coefficients: Array) -> Array:
    """Return the table of the function with these `coefficients`."""
    table = np.zeros((basis.cells + 3, 4))
    table[0, :3] = basis.low, 1.0 / basis.spacing, basis.cells
    table[2:-1] = basis.power_cells(coefficients)
    first, last = table[2].tolist(), table[-2].tolist()
    table[1, :2] = first[0] - first[1], first[1]
    table[-1, :2] = sum(last), last[1] + 2.0 * last[2] + 3.0 * last[3]
    return table.reshape(-1)


@kernel
def locate(table: Array, point: float) -> tuple[int, float]:
    """Return the row that serves `point`, and the point in that row's coordinate."""
    position = (point - table[ORIGIN]) * table[DENSITY] + 1.0
    # Written so that NaN lands in the first row and not outside the table.
    row = int(min(position if position > 0.0 else 0.0, table[CELLS] + 1.0))
    return row + 1, position - row


@kernel
def _cubic(table: Array, row: int, t: float) -> float:
    value: float = table[4 * row] + t * (
        table[4 * row + 1] + t * (table[4 * row + 2] + t * table[4 * row + 3])
    )
    return value


@kernel
def _cubic_slope(table: Array, row: int, t: float) -> float:
    slope: float = table[4 * row + 1] + t * (
        2.0 * table[4 * row + 2] + 3.0 * t * table[4 * row + 3]
    )
    return slope


@kernel
def value_at(table: Array, point: float) -> float:
    """Return the function at `point`."""
    row, t = locate(table, point)
    return _cubic(table, row, t)


@kernel
def slope_at(table: Array, point: float) -> float:
    """Return the function's derivative at `point`."""
    row, t = locate(table, point)
    slope: float = _cubic_slope(table, row, t) * table[DENSITY]
    return slope


@kernel
def evaluate(table: Array, points: Array, floor: float, ceiling: float, values: Array) -> None:
    """Fill `values` with the function at `points`, clipped to `floor` and `ceiling`."""
    for index in range(points.size):
        value = value_at(table, points[index])
        values[index] = floor if value < floor else ceiling if value > ceiling else value


@kernel
def point_for(
    table: Array, value: float, near: float, low: float, high: float, floor: float, ceiling: float
) -> float:
    """Return the point in [low, high] where the clipped function is nearest `value`.

    The function must be monotone from `low` to `high`, in either direction. Of equal points, the
    one nearest `near` wins, which must lie between those too.
    """
    at_near, at_low, at_high = value_at(table, near), value_at(table, low), value_at(table, high)
    value = min(max(value, min(at_low, at_high)), max(at_low, at_high))
    value = min(max(value, floor), ceiling)
    if value == min(max(at_near, floor), ceiling):
        return near
    sign = 1.0 if value > at_near else -1.0
    far, at_far = (high, at_high) if sign * (at_high - at_low) > 0.0 else (low, at_low)

    # Bisect over knots, keeping `near` short of the value and `far` at or past it.
    near_row, near_t = locate(table, near)
    far_row, far_t = locate(table, far)
    outward = 1 if far > near else 0
    while near_row != far_row:
        knot = (near_row + far_row + 1) >> 1
        if sign * (table[4 * knot] - value) >= 0.0:
            far_row, far_t, at_far = knot - outward, float(outward), table[4 * knot]
        else:
            near_row, near_t, at_near = knot - 1 + outward, 1.0 - outward, table[4 * knot]

    t = far_t
    if at_far != value:
        t = near_t + (far_t - near_t) * (value - at_near) / (at_far - at_near)
        for _ in range(64):
            error = _cubic(table, far_row, t) - value
            if abs(error) <= 2e-16 * (abs(value) + abs(at_far - at_near)):
                break
            near_t, far_t = (near_t, t) if sign * error > 0.0 else (t, far_t)
            t -= error / _cubic_slope(table, far_row, t)
            if not min(near_t, far_t) < t < max(near_t, far_t):
                t = 0.5 * (near_t + far_t)
    point: float = table[ORIGIN] + (far_row - 2 + t) / table[DENSITY]
    return min(max(point, low), high)


@kernel
def invert(
    table: Array,
    values: Array,
    near: float,
    low: float,
    high: float,
    floor: float,
    ceiling: float,
    guide: Array,
    points: Array,
) -> None:
    """Fill `points` with `point_for` each of `values`. NaN stays NaN. `guide` is scratch space."""
    at_low, at_high = value_at(table, low), value_at(table, high)
    least, most = max(min(at_low, at_high), floor), min(max(at_low, at_high), ceiling)
    # Many values share a guide, from which three Newton steps nearly always reach the last digit.
    guided = values.size > 2 * (guide.size - 1) and least < most
    step = (most - least) / (guide.size - 1)
    for entry in range(guide.size if guided else 0):
        guide[entry] = point_for(table, least + entry * step, near, low, high, floor, ceiling)
    for index in range(values.size):
        value = values[index]
        place = (value - least) / step
        if guided and 0.0 < place < guide.size - 1:
            entry = int(place)
            width = guide[entry + 1] - guide[entry]
            row, t = locate(table, guide[entry] + (place - entry) * width)
            t -= (_cubic(table, row, t) - value) / _cubic_slope(table, row, t)
            slope = _cubic_slope(table, row, t)
            last = (_cubic(table, row, t) - value) / slope
            t -= last
            if abs(last) < 1e-5 and 0.0 < t < 1.0 and slope * table[DENSITY] * width > 0.5 * step:
                t -= (_cubic(table, row, t) - value) / slope
                points[index] = min(max(table[ORIGIN] + (row - 2 + t) / table[DENSITY], low), high)
                continue
        points[index] = (
            point_for(table, value, near, low, high, floor, ceiling) if value == value else value
        )
