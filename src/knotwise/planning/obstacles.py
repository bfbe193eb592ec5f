"""Obstacles, and the cells that they touch."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .._core.arrays import Mask, as_array
from .._core.errors import ArgumentError
from ..automata import Region
from ..automata.field import Cells, near
from ..automata.regions import Bounds, as_bounds, as_points

MAX_OBSTACLES = 100_000


@dataclass(frozen=True, eq=False)
class Occupancy:
    """A grid map: `blocked[i, j]` covers column i from the left and row j from the bottom."""

    blocked: Mask
    bounds: Bounds

    def __post_init__(self) -> None:
        grid = np.array(self.blocked, dtype=None if hasattr(self.blocked, "dtype") else object)
        if grid.ndim != 2 or not grid.size:
            raise ArgumentError("An occupancy map must be a grid of true and false.")
        object.__setattr__(self, "blocked", grid.astype(bool, copy=False))
        object.__setattr__(self, "bounds", as_bounds(self.bounds))
        self.blocked.flags.writeable = False


def blocked_cells(cells: Cells, obstacles: Any, clearance: float) -> Mask:
    """Return the cells that come within `clearance` of a disc, a polygon or an occupied pixel."""
    blocked = np.zeros(cells.shape, dtype=bool)
    reach = clearance + cells.diagonal / 2.0
    for obstacle in _listed(obstacles):
        if isinstance(obstacle, Occupancy):
            blocked |= _touching(cells, obstacle, clearance)
        elif isinstance(obstacle, Region) or (disc := as_array(obstacle, "An obstacle")).shape != (
            3,
        ):
            region = Region.of(obstacle)
            window, xs, ys = near(cells.centres, region.corners, reach)
            blocked[window] |= region.distances_on(xs, ys, reach) <= reach
        elif 0.0 <= disc[2] < np.inf:
            window, xs, ys = near(cells.centres, as_points(disc[:2], "A disc"), disc[2] + reach)
            blocked[window] |= np.hypot(xs[:, None] - disc[0], ys - disc[1]) <= disc[2] + reach
        else:
            raise ArgumentError(f"A disc must be a finite (x, y, radius), not {obstacle}.")
    return blocked


def _listed(obstacles: Any) -> list[Any]:
    """Return the obstacles, of which one map, region or disc may be given by itself."""
    listed = list(islice(obstacles, MAX_OBSTACLES + 1)) if np.iterable(obstacles) else [obstacles]
    if len(listed) > MAX_OBSTACLES:
        raise ArgumentError(f"There are over {MAX_OBSTACLES:,} obstacles. Give an occupancy map.")
    return [listed] if len(listed) == 3 and np.isscalar(listed[0]) else listed


def _touching(cells: Cells, occupancy: Occupancy, clearance: float) -> Mask:
    """Count occupied pixels under each widened cell. All beyond the grid is blocked."""
    blocked = np.pad(occupancy.blocked, 1, constant_values=True)
    for basis, (low, high) in zip(cells.basis.axes, occupancy.bounds, strict=True):
        pixels, sums = len(blocked) - 2, np.zeros((len(blocked) + 1, blocked.shape[1]), np.int32)
        np.cumsum(blocked, axis=0, out=sums[1:])
        first = np.floor((basis.knots[:-1] - clearance - low) / (high - low) * pixels + 1e-6) + 1
        last = np.ceil((basis.knots[1:] + clearance - low) / (high - low) * pixels - 1e-6) + 1
        last, first = last.clip(1, pixels + 2).astype(int), first.clip(0, pixels + 1).astype(int)
        blocked = (sums[last] > sums[first]).T
    return blocked
