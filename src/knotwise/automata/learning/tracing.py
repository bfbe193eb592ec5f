"""Following the outline of a region, with a few questions for each corner.

From a point on the outline, the next is sought on a circle around it. The last turn predicts where,
and two questions confirm that. A surprise is found by bisection, and a sharp one, which is a
corner, is closed in on by halving the step.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array
from ..regions import Region

Inside = Callable[[complex, bool | None], bool]
"""Tells whether a point is in the region, given what is expected."""

TOLERANCE, LONGEST, SHORTEST, SAG = 0.0012, 0.06, 0.005, 0.0013
"""As shares of the map's size: how near the outline a corner lies, the range of the steps, and how
far the outline may bow away from a side."""


def trace(inside: Inside, seed: Array, stride: float) -> Region | None:
    """Return the outer outline of the region around `seed`, or None if none closes round it."""
    # A long stride may cross a gap, and lead to the outline of a neighbour.
    for share in (1.0, 0.3):
        region = _outer(inside, complex(*seed), share * stride)
        if region is not None and region.distances(seed[None])[0] < stride / 4.0:
            return region
    return None


def _outer(inside: Inside, seed: complex, first_step: float) -> Region | None:
    for _ in range(8):
        corners = _follow(inside, _edge(inside, seed, first_step), max(first_step / 2.0, SHORTEST))
        if corners is None:
            return None
        if (region := Region(np.column_stack([np.real(corners), np.imag(corners)]))).area > 0.0:
            return region
        # That was a hole, so the march goes on from its far side.
        seed = max(corners, key=lambda corner: corner.real) + 3.0 * TOLERANCE
    return None


def _edge(inside: Inside, seed: complex, stride: float) -> complex:
    """Return a point of the outline to the right of `seed`."""
    while inside(seed + stride, None):
        seed += stride
    while stride > TOLERANCE:
        stride /= 2.0
        seed += stride * inside(seed + stride, None)
    return seed + stride / 2.0


def _follow(inside: Inside, start: complex, step: float) -> list[complex] | None:
    """Walk once round from `start`, with the region on the left."""
    corners, heading, last, curvature, travelled = [start], math.pi / 2.0, 0.0, 0.0, 0.0
    ahead = math.inf  # How far off, at most, lies the corner that a longer step ran into.
    retreats = 0
    while len(corners) < 600:
        expected = heading + curvature * (last + step) / 2.0
        # A far surprise shortens the step, so there is no use in finding just how far it is.
        leeway = 7.0 * SAG / step if last and step > SHORTEST else math.inf
        found = _crossing(inside, corners[-1], step, expected, leeway)
        if found is None and step > SHORTEST:
            ahead, step = step, max(step / 2.0, SHORTEST)
            continue
        if found is None:
            # The region is a speck, or the last corner is off the outline.
            if len(corners) == 1 or (retreats := retreats + 1) > 5 + len(corners) // 10:
                return None
            corners.pop()
            last, curvature = 0.0, 0.0
            continue
        corner, surprise = corners[-1] + cmath.rect(step, found), abs(found - expected) * step
        travelled += step
        if (
            len(corners) > 2
            and travelled > 3.0 * step
            and _passes(corners[-1], corner, corners[0], corners[1])
        ):
            return corners
        # The first sides may cut a corner, or follow a wrong answer, and never be met again.
        for first in range(1, len(corners) - 12):
            if _passes(corners[-1], corner, corners[first], corners[first + 1]):
                return corners[first:]
        corners.append(corner)
        # A sharp turn says nothing about the side after it, and a short step is mostly noise.
        smooth = abs(found - heading) < 0.7 and last and step > 2.0 * SHORTEST
        curvature = (found - heading) / ((last + step) / 2.0) if smooth else 0.0
        calm = surprise < 3.0 * SAG and abs(found - heading) < 0.7
        ahead = ahead - step if calm and ahead > step else math.inf
        fitting = math.sqrt(8.0 * SAG / max(abs(curvature), 1e-9))
        heading, last = found, step
        step = max(min(fitting, LONGEST, ahead / 2.0, 2.0 * step if calm else step), SHORTEST)
    return None


def _passes(before: complex, after: complex, first: complex, second: complex) -> bool:
    """Tell whether a step has come round to the outline's `first` corner, going the same way."""
    way = after - before
    offset = (first - before) / way
    near = abs(offset.imag) * abs(way) < 3.0 * TOLERANCE + 0.1 * abs(way)
    return (
        near
        and -0.2 <= offset.real <= 1.15
        and ((second - first) / way).real > -0.5 * abs((second - first) / way)
    )


def _crossing(
    inside: Inside, centre: complex, radius: float, angle: float, leeway: float
) -> float | None:
    """Return where, within `leeway` of `angle`, the anticlockwise circle enters the region."""

    def test(at: float, expected: bool | None = None) -> bool:
        return inside(centre + cmath.rect(radius, at), expected)

    width = TOLERANCE / radius
    outer, inner, stride = angle - width, angle + width, 2.0 * width
    if not test(inner, True):
        while not test(inner := (outer := inner) + stride):
            stride = min(2.0 * stride, 0.7)
            if inner - angle > min(leeway, math.pi):
                return None
    elif test(outer, False):
        while test(outer := (inner := outer) - stride):
            stride = min(2.0 * stride, 0.7)
            if angle - outer > min(leeway, math.pi):
                return None
    while inner - outer > 2.01 * width:
        middle = (outer + inner) / 2.0
        outer, inner = (outer, middle) if test(middle) else (middle, inner)
    found = (outer + inner) / 2.0
    return found if abs(found - angle) <= leeway else None
