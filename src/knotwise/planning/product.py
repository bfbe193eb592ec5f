"""The tasks and obstacles of a mission as arrays, and the audit of a line through them.

The audit visits every cell that a line touches, in order. A cell's set of possible letters comes
from Bernstein bounds, so it holds for every point of the line and nothing is sampled.

Here and in the search, a place is x + iy from the map's low corner, in widths of a cell.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Array, Indices, Mask
from .._core.kernels import kernel
from ..automata import Task
from ..automata.field import Cells

Places = NDArray[np.complex128]
PLAIN, MARKED, BLOCKED = range(3)
_GRAIN = 2.0**16
"""Places are read to one part in this many of a cell, so that rounding decides no tie."""


class Product(NamedTuple):
    """The states of all the tasks' cautious machines are numbered together. -1 has failed."""

    ground: Any
    """For each cell: plain for every task, marked for some, or blocked."""
    layers: Any
    """For each task and cell, its set of letters; 0 is the set of letter 0 alone."""
    table: Indices
    accepting: Mask
    owners: Indices
    """Each state's task."""
    offsets: Indices
    """Each task's first state, and last the number of states."""
    stretch: float
    """A cell's height over its width."""


def product_of(tasks: Sequence[Task], cells: Cells, blocked: Mask) -> Product:
    """Return the arrays for `tasks` on a map with `blocked` cells."""
    machines = [task.cautious for task in tasks]
    layers = np.array([task.field.supports[1] for task in tasks], dtype=np.uint8)
    layers = layers.reshape(-1, *blocked.shape)
    marked = layers.any(axis=0).view(np.uint8)
    ground = np.maximum(marked, blocked.view(np.uint8) * np.uint8(BLOCKED))
    offsets = np.cumsum([0, *(len(machine.table) for machine in machines)])
    table = np.zeros((offsets[-1], max((m.letters for m in machines), default=1)), dtype=np.int64)
    for machine, offset in zip(machines, offsets, strict=False):
        own, alive = np.array(machine.table), np.array(machine.alive)
        table[offset : offset + len(own), : machine.letters] = np.where(
            alive[own], own + offset, -1
        )
    accepting = np.array([verdict for m in machines for verdict in m.accepting], dtype=bool)
    owners = np.repeat(np.arange(len(machines)), np.diff(offsets))
    return Product(ground, layers, table, accepting, owners, offsets, _stretch(cells))


def to_places(cells: Cells, points: Array) -> Places:
    """Return the places of `points`, which are in the map's units."""
    x, y = np.round(_GRAIN * cells.positions(points)).T / _GRAIN
    return np.asarray(x + 1j * _stretch(cells) * y)


def to_points(cells: Cells, places: Places) -> Array:
    """Return `places` in the map's units."""
    positions = np.column_stack([places.real, places.imag / _stretch(cells)])
    low, high = np.transpose(cells.bounds)
    return np.asarray(np.clip(low + positions * cells.spacing, low, high))


def _stretch(cells: Cells) -> float:
    return round(float(cells.spacing[1] / cells.spacing[0]), 6)


def passes(product: Product, line: Places) -> bool:
    """Tell whether the polyline `line` is clear and sure to satisfy every task."""
    states = product.offsets[:-1].copy()
    return follow(product, states, line) != BLOCKED and satisfied(product, states)


@kernel
def satisfied(product: Product, states: Indices) -> bool:
    """Tell whether all `states` accept."""
    good = True
    for state in states:
        good = good and state >= 0 and product.accepting[state]
    return good


@kernel
def follow(product: Product, states: Indices, line: Places) -> int:
    """Advance `states` along the polyline `line`, and return its worst ground."""
    ground, layers, table, owners = product.ground, product.layers, product.table, product.owners
    (width, height), worst = ground.shape, PLAIN
    previous, before_x, before_y, from_x, from_y = -1, 0, 0, 0.0, 0.0
    for corner in range(line.size):
        to_x = np.rint(_GRAIN * line[corner].real) / _GRAIN
        to_y = np.rint(_GRAIN * line[corner].imag / product.stretch) / _GRAIN
        if not (0.0 <= to_x <= width and 0.0 <= to_y <= height):
            return BLOCKED
        if corner == 0:
            from_x, from_y = to_x, to_y
        x, last_x, step_x, next_x, pace_x = _crossings(from_x, to_x, width)
        y, last_y, step_y, next_y, pace_y = _crossings(from_y, to_y, height)
        from_x, from_y = to_x, to_y
        while True:
            kind = ground[x, y]
            if kind == BLOCKED:
                return BLOCKED
            # Reading a set twice in a row is the same as reading it once.
            if kind != PLAIN or previous != PLAIN:
                changed = previous < 0
                for task in range(layers.shape[0]):
                    changed |= layers[task, x, y] != layers[task, before_x, before_y]
                for index in range(states.size if changed else 0):
                    state = states[index]
                    if state >= 0:
                        states[index] = table[state, layers[owners[state], x, y]]
                previous, before_x, before_y, worst = kind, x, y, max(worst, kind)
            if x == last_x and y == last_y:
                break
            if y == last_y or (x != last_x and next_x < next_y):
                x, next_x = x + step_x, next_x + pace_x
            else:
                y, next_y = y + step_y, next_y + pace_y
    return worst


@kernel
def _crossings(start: float, end: float, cells: int) -> tuple[int, int, int, float, float]:
    """Return the first and last cell on one axis, the step, and when and how often it is taken."""
    first, last = min(int(start), cells - 1), min(int(end), cells - 1)
    pace = 1.0 / (abs(end - start) + 1e-300)
    return first, last, 1 if last > first else -1, abs(first + (last > first) - start) * pace, pace
