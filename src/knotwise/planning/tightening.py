"""Pulling a path taut, with every change checked by the audit.

A path is a polygon whose corners are rounded by arcs of the turning radius, which may be zero.
"""

import cmath
import math

import numpy as np

from .._core.arrays import Indices
from .._core.kernels import kernel
from .product import BLOCKED, Places, Product, follow, satisfied

_DROP, _SLIDE, _CUT = range(3)
"""The moves, each named by the number of corners that it puts in the place of one."""
_TURNS = np.array([0.0, 0.9, -0.9, 1.3, -1.3, 1.48, -1.48])
"""A corner slides downhill, or else at these angles to that, as along a rim."""
_CHORD = math.pi / 23.9
"""The most that an arc turns between two of its points."""
_GAP = 0.02
"""The shortest straight between two arcs, in cells. A shorter one would have no clear heading."""


def tighten(product: Product, corners: Places, radius: float) -> Places:
    """Drop needless corners, and slide and cut the others, and return the rounded path."""

    def sweep(corners: Places, move: int, step: float = 0.0) -> Places:
        for _ in range(1 if move == _CUT else 4):
            before, corners = corners, _sweep(product, corners, radius, move, step)
            if np.array_equal(corners, before):
                break
        return corners

    # Arcs hold one another in place, so a rounded path gives way more slowly.
    for coarse in [True] * (4 if radius else 1) + [False]:
        corners = sweep(corners, _DROP)
        for step in (16.0, 8.0, 4.0, 2.0) if coarse else (4.0, 2.0, 1.0, 0.5):
            corners = sweep(corners, _SLIDE, step)
        corners = sweep(corners, _DROP)
        corners = sweep(corners, _CUT, 32.0 + radius) if coarse else corners
    return rounded(corners, 0, len(corners) - 1, radius)


@kernel
def rounded(corners: Places, first: int, last: int, radius: float) -> Places:
    """Return the path from just after one corner to just after another. Empty if arcs collide."""
    line, count, room = np.empty((last - first + 1) * (26 if radius else 1), np.complex128), 0, 0.0
    for index in range(first, last + 1):
        corner, way, turn = corners[index], 0j, 0.0
        if radius and 0 < index < corners.size - 1:
            way = corner - corners[index - 1]
            turn = cmath.phase((corners[index + 1] - corner) * way.conjugate())
        reach = radius * math.tan(abs(turn) / 2.0)
        if radius and index > first and room + reach + _GAP > abs(corner - corners[index - 1]):
            return line[:0]
        room, chords = reach, math.ceil(abs(turn) / _CHORD) if abs(turn) > 1e-4 else 0
        for chord in range(chords if index == first else 0, chords + 1):
            line[count] = corner
            if chords:
                arc = (
                    1j * math.copysign(radius, turn) * (1 - cmath.rect(1.0, turn * chord / chords))
                )
                line[count] += (arc - reach) * way / abs(way)
            count += 1
    return line[:count]


@kernel
def _sweep(product: Product, corners: Places, radius: float, move: int, step: float) -> Places:
    """Try `move` at each corner in turn. Only the stretch that it changes is audited again."""
    states, reached, index, margin = product.offsets[:-1].copy(), 0, 1, 2 if radius else 1
    while index < corners.size - 1:
        first, last = max(index - margin, 0), min(index + margin, corners.size - 1)
        follow(product, states, rounded(corners, reached, first, radius))
        reached, old, usual = first, rounded(corners, first, last, radius), states.copy()
        follow(product, usual, old)
        longest = _length(old) + (1e-6 if move == _DROP else -0.01)
        for attempt in range(1 if move == _DROP else _TURNS.size if move == _SLIDE else 4):
            trial = _moved(corners, index, move, step, attempt)
            added = trial.size - corners.size
            new = rounded(trial, first, last + added, radius)
            if new.size and _length(new) < longest:
                after = states.copy()
                if follow(product, after, new) != BLOCKED and (
                    _same(after, usual) or _finishes(product, after, trial, last + added, radius)
                ):
                    corners, index = trial, index + added
                    break
        index += 1
    return corners


@kernel
def _moved(corners: Places, index: int, move: int, step: float, attempt: int) -> Places:
    """Return `corners` with the one at `index` replaced by none, one or two."""
    trial, corner = np.empty(corners.size + move - 1, np.complex128), corners[index]
    for other in range(corners.size):
        if other != index:
            trial[other + (move - 1) * (other > index)] = corners[other]
    back, on = corners[index - 1] - corner, corners[index + 1] - corner
    behind, ahead = abs(back) + 1e-12, abs(on) + 1e-12
    if move == _SLIDE:
        downhill = cmath.phase(back / behind + on / ahead)
        trial[index] = corner + cmath.rect(step, downhill + _TURNS[attempt])
    elif move == _CUT:
        trial[index] = corner + back * min(step * 0.5**attempt / behind, 0.45)
        trial[index + 1] = corner + on * min(step * 0.5**attempt / ahead, 0.45)
    return trial


@kernel
def _finishes(product: Product, states: Indices, corners: Places, last: int, radius: float) -> bool:
    follow(product, states, rounded(corners, last, corners.size - 1, radius))
    return satisfied(product, states)


@kernel
def _same(states: Indices, others: Indices) -> bool:
    same = True
    for index in range(states.size):
        same = same and states[index] == others[index]
    return same


@kernel
def _length(line: Places) -> float:
    length = 0.0
    for index in range(1, line.size):
        length += abs(line[index] - line[index - 1])
    return length
