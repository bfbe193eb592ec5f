"""Following the outline of a region, with a few questions for each corner.

From a point on the outline, the next is sought on a circle around it. The last turn predicts where,
and two questions confirm that. A surprise is found by bisection, and a sharp one shortens the step.
"""

import cmath
import math
from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array

Inside = Callable[[complex, bool | None], bool]
"""Tells whether a point is in the region, given what is expected."""

TOLERANCE, LONGEST, SHORTEST, SAG = 0.0012, 0.06, 0.005, 0.0013
"""As shares of the map's size: how near the outline a corner lies, the range of the steps, and how
far the outline may bow away from a side."""


def trace(inside: Inside, seed: complex, first_step: float) -> Array | None:
    """Return the outer outline of the region around `seed`, or None if it does not close."""
    for _ in range(8):
        corners = _follow(inside, _edge(inside, seed, first_step), first_step / 2.0)
        if (
            corners is None
            or sum(
                (a.conjugate() * b).imag
                for a, b in zip(corners, corners[1:] + corners[:1], strict=True)
            )
            > 0.0
        ):
            return (
                None
                if corners is None
                else np.array([(corner.real, corner.imag) for corner in corners])
            )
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
    while len(corners) < 600:
        expected = heading + curvature * (last + step) / 2.0
        found = _crossing(inside, corners[-1], step, expected)
        surprise = math.inf if found is None else abs(found - expected) * step
        if step > SHORTEST and surprise > (
            math.inf if last == 0.0 and found is not None else 7.0 * SAG
        ):
            step = max(step / 3.0, SHORTEST)
            continue
        if found is None:
            # The region is a speck, or the last corner is off the outline.
            if len(corners) == 1:
                return None
            corners.pop()
            last, curvature = 0.0, 0.0
            continue
        corner = corners[-1] + cmath.rect(step, found)
        travelled += step
        if (
            len(corners) > 2
            and travelled > 3.0 * step
            and _passes(corners[-1], corner, corners[0], corners[1])
        ):
            return corners
        # After a wrong answer, the first corners may lie off the outline and never be met again.
        for first in range(1, len(corners) - 12) if len(corners) > 60 else ():
            if _passes(corners[-1], corner, corners[first], corners[first + 1]):
                return corners[first:]
        corners.append(corner)
        turn = (found - heading) / ((last + step) / 2.0) if last else 0.0
        # A sharp turn is a corner, and says nothing about the side after it.
        curvature, heading, last = (turn if abs(found - heading) < 0.7 else 0.0), found, step
        fitting = math.sqrt(8.0 * SAG / max(abs(curvature), 1e-9))
        step = max(min(fitting, LONGEST, (2.0 if surprise < 3.0 * SAG else 1.0) * step), SHORTEST)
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


def _crossing(inside: Inside, centre: complex, radius: float, angle: float) -> float | None:
    """Return the angle near `angle` at which the circle, going anticlockwise, enters the region."""

    def test(at: float, expected: bool | None = None) -> bool:
        return inside(centre + cmath.rect(radius, at), expected)

    width = TOLERANCE / radius
    outer, inner, stride = angle - width, angle + width, 2.0 * width
    if not test(inner, True):
        while not test(inner := (outer := inner) + stride):
            stride = min(2.0 * stride, 0.7)
            if inner - angle > math.pi:
                return None
    elif test(outer, False):
        while test(outer := (inner := outer) - stride):
            stride = min(2.0 * stride, 0.7)
            if angle - outer > math.pi:
                return None
    while inner - outer > 2.01 * width:
        middle = (outer + inner) / 2.0
        outer, inner = (outer, middle) if test(middle) else (middle, inner)
    return (outer + inner) / 2.0
