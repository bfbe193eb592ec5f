"""The tasks and obstacles of a mission as arrays, and the audit of a line through them.

The audit visits every cell that a line touches, in order. A cell's set of possible letters comes
from Bernstein bounds, so it holds for every point of the line and nothing is sampled.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.kernels import kernel
from ..automata import Task

PLAIN, MARKED, BLOCKED = range(3)


class Product(NamedTuple):
    """The states of all the tasks' cautious machines are numbered together. -1 has failed."""

    ground: Any
    """For each cell: plain for every task, marked for some, or blocked."""
    layers: Any
    """For each task and cell, its set of letters; 0 is the set of letter 0 alone."""
    table: Indices
    accepting: Mask
    offsets: Indices
    """Each task's first state, and last the number of states."""


def product_of(tasks: Sequence[Task], blocked: Mask) -> Product:
    """Return the arrays for `tasks` on a map with `blocked` cells."""
    machines = [task.cautious for task in tasks]
    layers = np.array([task.field.supports[1] for task in tasks], dtype=np.uint8).reshape(
        -1, *blocked.shape
    )
    ground = np.maximum(
        layers.any(axis=0).view(np.uint8), blocked.view(np.uint8) * np.uint8(BLOCKED)
    )
    offsets = np.cumsum([0, *(len(machine.table) for machine in machines)])
    table = np.zeros((offsets[-1], max((m.letters for m in machines), default=1)), dtype=np.int64)
    for machine, offset in zip(machines, offsets, strict=False):
        own = np.array(machine.table)
        table[offset : offset + len(own), : machine.letters] = np.where(
            np.array(machine.alive)[own], own + offset, -1
        )
    accepting = np.array(
        [verdict for machine in machines for verdict in machine.accepting], dtype=bool
    )
    return Product(ground, layers, table, accepting, offsets)


@kernel
def walk(
    ground: Any,
    layers: Any,
    table: Indices,
    owners: Indices,
    states: Indices,
    start: Array,
    end: Array,
) -> int:
    """Advance `states`, of the tasks `owners`, along a line in cells. Returns its worst ground."""
    width, height = ground.shape
    if not (min(start[0], end[0]) >= 0.0 and max(start[0], end[0]) <= width):
        return BLOCKED
    if not (min(start[1], end[1]) >= 0.0 and max(start[1], end[1]) <= height):
        return BLOCKED
    x, y = min(int(start[0]), width - 1), min(int(start[1]), height - 1)
    last_x, last_y = min(int(end[0]), width - 1), min(int(end[1]), height - 1)
    step_x, step_y = (1 if last_x > x else -1), (1 if last_y > y else -1)
    pace_x, pace_y = (
        1.0 / (abs(end[0] - start[0]) + 1e-300),
        1.0 / (abs(end[1] - start[1]) + 1e-300),
    )
    next_x, next_y = (
        abs(x + (step_x > 0) - start[0]) * pace_x,
        abs(y + (step_y > 0) - start[1]) * pace_y,
    )
    previous, before_x, before_y, worst = -1, x, y, PLAIN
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
                if states[index] >= 0:
                    states[index] = table[states[index], layers[owners[index], x, y]]
            previous, before_x, before_y, worst = kind, x, y, max(worst, kind)
        if x == last_x and y == last_y:
            return worst
        if y == last_y or (x != last_x and next_x < next_y):
            x, next_x = x + step_x, next_x + pace_x
        else:
            y, next_y = y + step_y, next_y + pace_y


@kernel
def passes(
    ground: Any,
    layers: Any,
    table: Indices,
    accepting: Mask,
    offsets: Indices,
    corners: Array,
    work: Indices,
) -> bool:
    """Tell whether the path through `corners` is clear and sure to satisfy every task."""
    for task in range(offsets.size - 1):
        work[0, task], work[1, task] = task, offsets[task]
    for index in range(1, corners.shape[0]):
        start, end = corners[index - 1], corners[index]
        if walk(ground, layers, table, work[0], work[1], start, end) == BLOCKED:
            return False
    good = True
    for state in work[1]:
        good = good and state >= 0 and accepting[state]
    return good


@kernel
def follow_edges(
    ground: Any,
    layers: Any,
    table: Indices,
    owners: Indices,
    lines: Array,
    maps: Indices,
    clear: Mask,
) -> None:
    """Fill `maps` with where each of the polylines `lines` takes each state, and `clear`."""
    worst = MARKED
    for edge in range(lines.shape[0]):
        # The way back over plain ground, or into an obstacle, does just what the way out did.
        back = lines.shape[1] == 2 and worst != MARKED
        for axis in range(2):
            back = back and lines[edge, 0, axis] == lines[edge - 1, 1, axis]
            back = back and lines[edge, 1, axis] == lines[edge - 1, 0, axis]
        for state in range(owners.size):
            maps[edge, state] = maps[edge - 1, state] if back else state
        worst = worst if back else PLAIN
        for index in range(1, 0 if back else lines.shape[1]):
            start, end = lines[edge, index - 1], lines[edge, index]
            worst = max(worst, walk(ground, layers, table, owners, maps[edge], start, end))
        clear[edge] = worst != BLOCKED
