"""Obstacles, and the cells that they touch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, Mask, as_array
from .._core.errors import ArgumentError
from ..automata import Region
from ..automata.field import Cells
from ..automata.regions import Bounds, as_bounds


@dataclass(frozen=True, eq=False)
class Occupancy:
    """A grid map: `blocked[i, j]` covers column i from the left and row j from the bottom."""

    blocked: Mask
    bounds: Bounds

    def __post_init__(self) -> None:
        object.__setattr__(self, "blocked", np.array(self.blocked, dtype=bool))
        object.__setattr__(self, "bounds", as_bounds(self.bounds))
        if self.blocked.ndim != 2 or not self.blocked.size:
            raise ArgumentError("An occupancy map must be a grid of true and false.")


def blocked_cells(cells: Cells, obstacles: Any, clearance: float) -> Mask:
    """Return the cells that come within `clearance` of a disc, a polygon or an occupied pixel."""
    blocked = np.zeros(cells.shape, dtype=bool)
    reach = clearance + 0.5 * float(np.hypot(*cells.spacing))
    single = isinstance(obstacles, Occupancy | Region) or (
        len(obstacles) == 3 and np.isscalar(obstacles[0])
    )
    for obstacle in [obstacles] if single else obstacles:
        if isinstance(obstacle, Occupancy):
            blocked |= _touching(cells, obstacle, clearance)
        elif not isinstance(obstacle, Region) and np.shape(obstacle) == (3,):
            disc = as_array(obstacle, "A disc")
            if not (np.isfinite(disc).all() and disc[2] >= 0.0):
                raise ArgumentError(f"A disc must be a finite (x, y, radius), not {obstacle}.")
            window, points = cells.around(
                disc[:2] - disc[2] - reach, disc[:2] + disc[2] + reach, 0.5, 0
            )
            blocked[window] |= (
                np.hypot(points[..., 0] - disc[0], points[..., 1] - disc[1]) <= disc[2] + reach
            )
        else:
            corners = (region := Region.of(obstacle)).corners
            window, points = cells.around(
                corners.min(axis=0) - reach, corners.max(axis=0) + reach, 0.5, 0
            )
            blocked[window] |= (
                region.distances(points.reshape(-1, 2)).reshape(points.shape[:2]) <= reach
            )
    return blocked


def _touching(cells: Cells, occupancy: Occupancy, clearance: float) -> Mask:
    """Count occupied pixels under each widened cell. All beyond the grid is blocked."""
    counts: Array = np.pad(occupancy.blocked, 1, constant_values=True).astype(np.float64)
    for axis, (basis, (low, high)) in enumerate(
        zip(cells.basis.axes, occupancy.bounds, strict=True)
    ):
        pixels, sums = occupancy.blocked.shape[axis], np.insert(counts.cumsum(axis), 0, 0.0, axis)
        first = np.floor((basis.knots[:-1] - clearance - low) / (high - low) * pixels + 1e-6) + 1
        last = np.ceil((basis.knots[1:] + clearance - low) / (high - low) * pixels - 1e-6) + 1
        counts = sums.take(last.clip(1, pixels + 2).astype(int), axis) - sums.take(
            first.clip(0, pixels + 1).astype(int), axis
        )
    return counts > 0.0
