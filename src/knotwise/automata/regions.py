"""Maps and the polygons on them."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Range, as_array, as_positive, as_range, frozen
from .._core.errors import ArgumentError
from .._core.kernels import kernel

Bounds = tuple[Range, Range]
MAX_CORNERS, MAX_ASPECT = 5000, 100.0


def as_bounds(bounds: Any) -> Bounds:
    """Return `bounds` as ((x low, x high), (y low, y high))."""
    if np.shape(bounds) != (2, 2):
        raise ArgumentError(f"bounds must be (x range, y range), not {bounds!r}.")
    x, y = (as_range(ends, "Each range of bounds") for ends in bounds)
    if not 1.0 / MAX_ASPECT <= (x[1] - x[0]) / (y[1] - y[0]) <= MAX_ASPECT:
        raise ArgumentError(f"bounds must be finite, with sides at most {MAX_ASPECT:g} to 1.")
    return x, y


def size_of(bounds: Bounds) -> float:
    """Return the square root of the map's area, of which all default lengths are shares."""
    return math.sqrt((bounds[0][1] - bounds[0][0]) * (bounds[1][1] - bounds[1][0]))


def as_points(points: ArrayLike, name: str) -> Array:
    """Return `points` as finite rows of (x, y)."""
    array = as_array(points, name)
    array = array.reshape(-1, 2) if array.size == 0 or array.shape == (2,) else array
    if array.shape[1:] != (2,) or not np.isfinite(array).all():
        raise ArgumentError(f"{name} must be finite rows of (x, y), not of shape {array.shape}.")
    return array


@dataclass(frozen=True, eq=False)
class Region:
    """The inside of a closed polygon."""

    corners: Array

    def __post_init__(self) -> None:
        corners = frozen(as_points(self.corners, "A polygon's corners"))
        if not 3 <= len(corners) <= MAX_CORNERS:
            raise ArgumentError(f"A polygon needs 3 to {MAX_CORNERS} corners, not {len(corners)}.")
        object.__setattr__(self, "corners", corners)

    @classmethod
    def of(cls, shape: Any) -> "Region":
        """Return a region from itself, a disc (x, y, radius), or a polygon's corners."""
        if isinstance(shape, Region):
            return shape
        return cls.disc(*shape) if np.shape(shape) == (3,) else cls(shape)

    @classmethod
    def disc(cls, x: float, y: float, radius: float) -> Self:
        """Return a disc, as a polygon within 0.04% of its radius."""
        angles = np.arange(80) * math.tau / 80
        reach = 1.0004 * as_positive(radius, "A disc's radius")
        return cls(np.column_stack([x + reach * np.cos(angles), y + reach * np.sin(angles)]))

    @classmethod
    def box(cls, x: Range, y: Range) -> Self:
        """Return the rectangle over two ranges."""
        return cls(np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]))

    @property
    def area(self) -> float:
        """The area, negative if the corners run clockwise."""
        x, y = (self.corners - self.corners[0]).T
        return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2.0

    def distances(self, points: Array) -> Array:
        """Return each point's distance from the outline, negative inside."""
        distances = np.empty(len(points))
        _signed_distances(self.corners, np.ascontiguousarray(points), distances)
        return distances


@kernel
def _signed_distances(corners: Array, points: Array, distances: Array) -> None:
    for index in range(points.shape[0]):
        least, inside = math.inf, False
        for corner in range(corners.shape[0]):
            ax, ay = (
                corners[corner - 1, 0] - points[index, 0],
                corners[corner - 1, 1] - points[index, 1],
            )
            dx, dy = (
                corners[corner, 0] - corners[corner - 1, 0],
                corners[corner, 1] - corners[corner - 1, 1],
            )
            along = min(max(-(ax * dx + ay * dy) / (dx * dx + dy * dy + 1e-300), 0.0), 1.0)
            least = min(least, (ax + along * dx) ** 2 + (ay + along * dy) ** 2)
            if (ay > 0.0) != (corners[corner, 1] > points[index, 1]) and (
                ax * dy - ay * dx
            ) * dy > 0.0:
                inside = not inside
        distances[index] = -math.sqrt(least) if inside else math.sqrt(least)
