"""Pulling a path taut, with every change checked by the audit."""

import math
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.kernels import kernel
from .product import Product, passes


def tighten(product: Product, corners: Array) -> Array:
    """Drop needless corners, and slide and cut the others, at finer and finer steps."""
    work = np.zeros((2, len(product.offsets) - 1), dtype=np.int64)

    def valid(path: Array) -> bool:
        return passes(*product, path, work)

    corners = _without_needless(corners, valid)
    for steps in ((16.0, 8.0, 4.0, 2.0), (4.0, 2.0, 1.0, 0.5)):
        for step in steps:
            _slide(*product, corners, step, work)
        corners = _without_needless(corners, valid)
        for index in range(len(corners) - 2, 0, -1) if steps[0] > 4.0 else ():
            sides = corners[[index - 1, index + 1]] - corners[index]
            lengths = np.hypot(*sides.T)[:, None] + 1e-9
            for depth in (32.0, 16.0, 8.0, 4.0):
                cut = corners[index] + sides * np.minimum(depth / lengths, 0.45)
                if valid(rounder := np.vstack([corners[:index], cut, corners[index + 1 :]])):
                    corners = rounder
                    break
    return corners


def _without_needless(corners: Array, valid: Any) -> Array:
    for index in range(len(corners) - 2, 0, -1):
        if valid(shorter := np.concatenate([corners[:index], corners[index + 1 :]])):
            corners = shorter
    return corners


@kernel
def _slide(
    ground: Any,
    layers: Any,
    table: Indices,
    accepting: Mask,
    offsets: Indices,
    corners: Array,
    step: float,
    work: Indices,
) -> None:
    """Move each corner by `step` while that shortens the path: downhill, or else along a rim."""
    for _ in range(4):
        moved = False
        for index in range(1, corners.shape[0] - 1):
            x, y = corners[index, 0], corners[index, 1]
            ax, ay = corners[index - 1, 0] - x, corners[index - 1, 1] - y
            bx, by = corners[index + 1, 0] - x, corners[index + 1, 1] - y
            a, b = math.hypot(ax, ay) + 1e-12, math.hypot(bx, by) + 1e-12
            downhill = math.atan2(ay / a + by / b, ax / a + bx / b)
            for turn in (0.0, 0.9, -0.9, 1.3, -1.3, 1.48, -1.48):
                dx, dy = step * math.cos(downhill + turn), step * math.sin(downhill + turn)
                if math.hypot(ax - dx, ay - dy) + math.hypot(bx - dx, by - dy) < a + b - 0.01:
                    corners[index, 0], corners[index, 1] = x + dx, y + dy
                    if passes(ground, layers, table, accepting, offsets, corners, work):
                        moved = True
                        break
                    corners[index, 0], corners[index, 1] = x, y
        if not moved:
            return
