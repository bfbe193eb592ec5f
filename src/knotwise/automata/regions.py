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
MAX_CORNERS, MAX_POINTS, MAX_ASPECT, MAX_COORDINATE = 5000, 5_000_000, 100.0, 1e50


def as_bounds(bounds: Any) -> Bounds:
    """Return `bounds` as ((x low, x high), (y low, y high))."""
    if (ends := as_array(bounds, "bounds")).shape != (2, 2):
        raise ArgumentError(f"bounds must be (x range, y range), not {bounds!r:.80}.")
    x, y = (as_range(pair, "Each range of bounds") for pair in ends.tolist())
    (short, long), farthest = sorted((x[1] - x[0], y[1] - y[0])), np.abs(ends).max()
    if not (farthest <= MAX_COORDINATE and long <= MAX_ASPECT * short):
        raise ArgumentError(f"bounds must be finite, with sides at most {MAX_ASPECT:g} to 1.")
    if short < max(1e-10 * farthest, 1.0 / MAX_COORDINATE):
        raise ArgumentError(
            f"bounds {(x, y)} are too narrow for floating point. Move the origin, or change units."
        )
    return x, y


def size_of(bounds: Bounds) -> float:
    """Return the square root of the map's area, of which all default lengths are shares."""
    return math.sqrt((bounds[0][1] - bounds[0][0]) * (bounds[1][1] - bounds[1][0]))


def as_points(points: ArrayLike, name: str) -> Array:
    """Return `points` as finite rows of (x, y)."""
    array = as_array(points, name)
    array = array.reshape(-1, 2) if array.size == 0 or array.shape == (2,) else array
    if array.shape[1:] != (2,) or not (np.abs(array) <= MAX_COORDINATE).all():
        raise ArgumentError(f"{name} must be finite rows of (x, y), not of shape {array.shape}.")
    if len(array) > MAX_POINTS:
        raise ArgumentError(f"{name} must have at most {MAX_POINTS:,} points. Thin them out.")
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
        numbers = as_array(shape, "A disc or a polygon")
        return cls.disc(*numbers.tolist()) if numbers.shape == (3,) else cls(numbers)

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

    def distances_on(self, xs: Array, ys: Array, reach: float) -> Array:
        """Return `distances` on a grid. Those beyond `reach` may be overstated, up to infinity."""
        distances = np.full((len(xs), len(ys)), np.inf)
        _grid_distances(self.corners, xs, ys, reach, distances)
        return distances


@kernel
def _signed_distances(corners: Array, points: Array, distances: Array) -> None:
    for index in range(points.shape[0]):
        least, inside, x, y = math.inf, False, points[index, 0], points[index, 1]
        for corner in range(corners.shape[0]):
            ax, ay = corners[corner - 1, 0] - x, corners[corner - 1, 1] - y
            bx, by = corners[corner, 0] - x, corners[corner, 1] - y
            least = min(least, _squared_distance(ax, ay, bx, by))
            inside ^= (ay > 0.0) != (by > 0.0) and (ax * by - ay * bx) * (by - ay) > 0.0
        distances[index] = -math.sqrt(least) if inside else math.sqrt(least)


@kernel
def _grid_distances(corners: Array, xs: Array, ys: Array, reach: float, distances: Array) -> None:
    """Visit only the grid points near each side, and find the inside by counting crossings."""
    flips = np.zeros((xs.size, ys.size + 1), np.bool_)
    for corner in range(corners.shape[0]):
        left = corner - 1 if corners[corner - 1, 0] < corners[corner, 0] else corner
        right = 2 * corner - 1 - left
        ax, ay, bx, by = corners[left, 0], corners[left, 1], corners[right, 0], corners[right, 1]
        for i in range(np.searchsorted(xs, ax - reach), np.searchsorted(xs, bx + reach)):
            x, one, other = xs[i], ay, by
            if ax <= x < bx:
                flips[i, np.searchsorted(ys, ay + (x - ax) / (bx - ax) * (by - ay))] ^= True
            if ax < bx:
                one = ay + max(x - reach - ax, 0.0) / (bx - ax) * (by - ay)
                other = by - max(bx - x - reach, 0.0) / (bx - ax) * (by - ay)
            first = np.searchsorted(ys, min(one, other) - reach)
            for j in range(first, np.searchsorted(ys, max(one, other) + reach)):
                squared = _squared_distance(ax - x, ay - ys[j], bx - x, by - ys[j])
                distances[i, j] = min(distances[i, j], squared)
    for i in range(xs.size):
        inside = False
        for j in range(ys.size):
            inside ^= flips[i, j]
            distances[i, j] = math.sqrt(distances[i, j]) * (-1.0 if inside else 1.0)


@kernel
def _squared_distance(ax: float, ay: float, bx: float, by: float) -> float:
    """Return that from the origin to the segment between a and b."""
    dx, dy = bx - ax, by - ay
    along = min(max(-(ax * dx + ay * dy) / (dx * dx + dy * dy + 1e-300), 0.0), 1.0)
    return (ax + along * dx) ** 2 + (ay + along * dy) ** 2
