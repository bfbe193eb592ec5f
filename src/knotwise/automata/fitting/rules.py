"""The rules that a fit searches among, and the edits that lead from one to the next."""

import math
from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices

MOST_STATES, MOST_PATCHES = 8, 8


class Patch(NamedTuple):
    """A box with rounded corners, up to an ellipse, in which one letter is read."""

    letter: int
    shape: Array
    """The centre's x and y, the two half widths, the angle, and the roundness from 0 to 1."""
    hits: Indices
    """The recorded points that lie inside."""

    @property
    def corners(self) -> Array:
        """The outline, as a polygon."""
        x, y, long, short, angle, roundness = self.shape
        quarter = (1.0 - roundness) * (1 + 1j) + roundness * np.exp(
            0.5j * math.pi * np.arange(9) / 8
        )
        unit = np.concatenate([quarter * 1j**turn for turn in range(4)])
        turned = (long * unit.real + 1j * short * unit.imag) * np.exp(1j * angle)
        return np.column_stack([x + turned.real, y + turned.imag])


class Rule(NamedTuple):
    """A transition table and its letters' patches, of which later ones lie over earlier ones."""

    cost: float
    table: Indices
    patches: tuple[Patch, ...]


def is_steady(table: Indices) -> bool:
    """Tell whether repeating a letter changes nothing, so that the sampling rate cannot matter."""
    return bool((table[table, np.arange(table.shape[1])] == table).all())


def pruned(table: Indices) -> Indices:
    """Return `table` without the states that cannot be reached."""
    order = [0]
    for state in order:
        order += [to for to in dict.fromkeys(table[state].tolist()) if to not in order]
    numbers = np.zeros(len(table), dtype=np.int64)
    numbers[order] = np.arange(len(order))
    return numbers[table[order]]


def extensions(table: Indices) -> Iterator[tuple[Indices, int]]:
    """Yield tables, each with the letter that a further patch would have."""
    states, letters = table.shape
    yield from ((table, letter) for letter in range(letters if letters > 1 else 0))
    wider = np.column_stack([table, np.arange(states)])
    yield from ((grown, letters) for grown in _redirected(wider, letters))
    # The new letter raises a flag, beside whatever else is going on.
    flagged = np.vstack([wider, wider + states])
    flagged[:states, -1] += states
    if 1 < states <= MOST_STATES // 2:
        yield flagged, letters


def rewirings(table: Indices) -> Iterator[Indices]:
    """Yield the tables that differ by one transition, one merger of states, or one step more."""
    for letter in range(table.shape[1]):
        yield from _redirected(table, letter)
    for gone, kept in permutations(range(len(table)), 2):
        merged = np.where(table == gone, kept, table)
        merged[gone] = merged[kept]
        if is_steady(merged):
            yield pruned(merged)
    # A count goes up only after the path has left the region, which takes two states at once.
    if len(table) + 2 <= MOST_STATES:
        for state, letter in product(range(len(table)), range(1, table.shape[1])):
            left, again = len(table), len(table) + 1
            longer = np.vstack([table, np.full((2, table.shape[1]), [[left], [again]])])
            longer[state, 0], longer[left, letter] = left, again
            if is_steady(longer):
                yield pruned(longer)


def _redirected(table: Indices, letter: int) -> Iterator[Indices]:
    """Yield the tables in which `letter` leads from one state to another, which may be new."""
    new, seen = len(table), {table.tobytes()}
    for state, row in enumerate(table):
        copy = np.where(row == state, new, row)
        # The new state is final, or takes after the old one, or takes over from it.
        options = [(to, row, copy) for to in range(new + 1)]
        options += [(new, row, np.full_like(row, new)), (new, np.full_like(row, state), copy)]
        for to, old_row, new_row in options:
            edited = np.vstack([table, new_row])
            edited[state] = old_row
            edited[[state, to], letter] = to
            edited = pruned(edited)
            if len(edited) <= MOST_STATES and is_steady(edited) and edited.tobytes() not in seen:
                seen.add(edited.tobytes())
                yield edited
