"""A cell's voltage under a load, and its response to each coefficient of its resistances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import summing_kernel
from ...splines import Basis, Spline
from ...splines.table import CELLS, compile_table, locate, value_at
from .stepping import FLOOR, is_new_step, set_shares
from .transport import SURFACE

_PIECES = np.array([compile_table(Basis(0.0, 1.0), unit)[4:] for unit in np.eye(4)])
_PIECES = _PIECES.reshape(4, 3, 4).swapaxes(0, 1).copy()
"""The cubics of the four functions that reach a point below, inside and above a basis's range."""


class Tables(NamedTuple):
    """The table of the open-circuit `curve`, and those of the resistances side by side."""

    curve: Array
    cells: Array
    """The first row of the resistances' tables, which they share."""
    resistances: Array

    @classmethod
    def of(cls, curve: Spline, resistances: Sequence[Spline]) -> "Tables":
        """Return the tables of `resistances` that have one basis."""
        stacked = np.column_stack([resistance.table for resistance in resistances])
        return cls(curve.table, stacked[:4, 0].copy(), stacked.reshape(-1, 4, len(resistances)))


@summing_kernel
def voltages(
    load: Array,
    steps: Array,
    sources: Indices,
    rates: Array,
    curve: Array,
    cells: Array,
    cubics: Array,
) -> Array:
    """Return the voltage at each row of `load` but the first, which holds the earlier current."""
    size, last = rates.size, -1.0
    shares, lagged, drives = np.zeros(size), np.zeros(size), np.zeros(size)
    direct, volts = np.zeros(size), np.empty(len(load))
    for branch in range(size):
        direct[branch] = rates[branch] == 0.0
    for row in range(len(load)):
        if is_new_step(steps[row], last):
            last = set_shares(rates, steps[row], shares)
        for branch in range(size):
            drives[branch] = load[row, np.uint64(sources[branch])]
        place, t = locate(cells, load[row, SURFACE])
        cell, total = np.uint64(place), 0.0
        for branch in range(size):
            high = cubics[cell, 2, branch] + t * cubics[cell, 3, branch]
            resistance = cubics[cell, 0, branch] + t * (cubics[cell, 1, branch] + t * high)
            drop = (resistance if resistance > 0.0 else 0.0) * drives[branch]
            total += lagged[branch] + direct[branch] * drop
            lagged[branch] += shares[branch] * (drop - lagged[branch]) + FLOOR
        volts[row] = total + value_at(curve, load[row, SURFACE])
    return volts[1:]


@summing_kernel
def fill_responses(
    load: Array,
    steps: Array,
    sources: Indices,
    rates: Array,
    cells: Array,
    rows: Indices,
    scales: Array,
    design: Array,
) -> None:
    """Write the response to each resistance's functions at `rows`, times their `scales`.

    The responses fill the last columns of `design`, one branch after another.
    """
    count, last, done = int(cells[CELLS]), -1.0, 0
    width, shares, values = count + 3, np.zeros(rates.size), np.zeros(4)
    lagged, decays = np.zeros(rates.size * width), np.zeros(rates.size * width)
    skipped = np.uint64(design.shape[1] - lagged.size)
    for row in range(rows[-1] + 2):
        if is_new_step(steps[row], last):
            last = set_shares(rates, steps[row], shares)
            for column in range(lagged.size):
                decays[column] = 1.0 - shares[column // width]
        place, t = locate(cells, load[row, SURFACE])
        cell = min(max(place - 2, 0), count - 1)
        for near in range(4):
            values[near] = 0.0
            for power in range(3, -1, -1):
                values[near] = values[near] * t + _PIECES[place - 1 - cell, near, power]
        if row == rows[done] + 1:
            scale = scales[done]
            for column in range(lagged.size):
                design[done, skipped + np.uint64(column)] = scale * lagged[column]
            for branch in range(rates.size):
                drive = scale * load[row, sources[branch]] * (rates[branch] == 0.0)
                for near in range(4):
                    spot = skipped + np.uint64(branch * width + cell + near)
                    design[done, spot] += drive * values[near]
            done += 1
        for column in range(lagged.size):
            lagged[column] = lagged[column] * decays[column] + FLOOR
        for branch in range(rates.size):
            drive = shares[branch] * load[row, np.uint64(sources[branch])]
            for near in range(4):
                lagged[np.uint64(branch * width + cell + near)] += drive * values[near]
