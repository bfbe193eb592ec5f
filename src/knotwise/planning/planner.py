"""`plan` and `audit`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Mask, as_positive, frozen
from .._core.errors import ArgumentError, KnotwiseError
from ..automata import Task
from ..automata.field import CELLS, MAX_SETS, Cells
from ..automata.regions import as_bounds, as_points, size_of
from .graphs import Graph, lattice, roadmap
from .obstacles import blocked_cells
from .product import Places, Product, passes, product_of, to_places, to_points
from .search import shortest
from .tightening import tighten
from .waypoints import distances

MAX_TASKS = 32
_SPACINGS = (40, 14, 6)
"""The roadmap's grid in cells. A finer one is only tried where a coarser one finds no path."""


class NoPlanError(KnotwiseError):
    """No path was found. `conflict` holds the positions of tasks that already have none."""

    conflict: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Route:
    """A path that has passed the audit, and the mission that it is for."""

    kind: ClassVar[str] = "route"

    path: Array
    """The corners, of shape (n, 2), from the start to the goal."""
    tasks: tuple[Task, ...]
    cells: Cells
    blocked: Mask
    """The cells of the map that touch an obstacle."""

    @property
    def length(self) -> float:
        """The length of the path."""
        return float(distances(self.path)[-1])

    def __repr__(self) -> str:
        return f"Route(corners={len(self.path)}, length={self.length:.4g}, tasks={len(self.tasks)})"


def plan(
    tasks: Task | Sequence[Task],
    start: ArrayLike,
    goal: ArrayLike,
    *,
    obstacles: Any = (),
    clearance: float = 0.0,
    turning_radius: float | None = None,
    bounds: Any = None,
) -> Route:
    """Return a short path from `start` to `goal` that satisfies all `tasks`.

    Parameters
    ----------
    obstacles
        Discs (x, y, radius), polygons and occupancy maps, in any mix.
    clearance
        How far to keep from obstacles, such as the robot's radius.
    turning_radius
        For a vehicle: no bend is tighter. The headings at the ends are free.
    bounds
        The map, needed only if there are no tasks.

    Raises
    ------
    NoPlanError
        If none is found. It names tasks that conflict.
    """
    listed, cells, blocked = _mission(tasks, obstacles, clearance, bounds)
    ends = np.vstack([_end(start, "start", cells, blocked), _end(goal, "goal", cells, blocked)])
    radius = None if turning_radius is None else as_positive(turning_radius, "turning_radius")
    if (path := _find(listed, cells, blocked, ends, radius)) is None:
        raise _conflict(listed, cells, blocked, ends, radius)
    return Route(frozen(path), listed, cells, blocked)


def audit(
    tasks: Task | Sequence[Task],
    path: ArrayLike,
    *,
    obstacles: Any = (),
    clearance: float = 0.0,
    bounds: Any = None,
) -> bool:
    """Tell whether the whole polyline `path` is on the map, clear, and sure to satisfy `tasks`."""
    listed, cells, blocked = _mission(tasks, obstacles, clearance, bounds)
    corners = as_points(path, "path")
    if len(corners) < 2:
        raise ArgumentError("path needs two or more corners.")
    if (np.abs(cells.positions(corners)) > 1e6).any():
        return False
    return passes(product_of(listed, cells, blocked), to_places(cells, corners))


def _mission(
    tasks: Any, obstacles: Any, clearance: float, bounds: Any
) -> tuple[tuple[Task, ...], Cells, Mask]:
    listed = tuple(tasks) if isinstance(tasks, Sequence) else (tasks,)
    if not all(isinstance(task, Task) for task in listed):
        raise ArgumentError("tasks must come from learn_task, Task or load.")
    if len(listed) > MAX_TASKS:
        raise ArgumentError(
            f"A mission has at most {MAX_TASKS} tasks, not {len(listed)}. Split it."
        )
    stated = [] if bounds is None else [as_bounds(bounds)]
    maps = list(dict.fromkeys([*(task.bounds for task in listed), *stated]))
    if len(maps) != 1:
        raise ArgumentError(f"A mission needs one set of bounds for all its tasks, not {maps}.")
    if not (isinstance(clearance, Real) and 0.0 <= clearance < 1e100):
        raise ArgumentError(f"clearance must be zero or more, not {clearance!r}.")
    cells = listed[0].field.cells if listed else Cells(maps[0])
    return listed, cells, blocked_cells(cells, () if obstacles is None else obstacles, clearance)


def _end(point: ArrayLike, name: str, cells: Cells, blocked: Mask) -> Array:
    (low, high), points = np.transpose(cells.bounds), as_points(point, name)
    if len(points) != 1 or ((points < low) | (points > high)).any():
        raise ArgumentError(f"{name} must be one point inside the bounds {cells.bounds}.")
    if blocked[_cell(cells, points[0])]:
        raise ArgumentError(f"{name} {points[0].tolist()} is inside an obstacle or its clearance.")
    return points


def _cell(cells: Cells, point: Array) -> tuple[int, ...]:
    position = np.round(cells.positions(point), 5)
    return tuple(np.minimum(position, np.subtract(cells.shape, 1)).astype(int))


def _find(
    tasks: Sequence[Task], cells: Cells, blocked: Mask, ends: Array, radius: float | None
) -> Array | None:
    """Return a path that passes the audit."""
    if not all(task.cautious.alive[0] for task in tasks):
        return None
    product, places = product_of(tasks, cells, blocked), to_places(cells, ends)
    # In cells, and a little wider than asked, so that rounding never makes a bend too tight.
    arc = max(round(1.01 * radius / cells.spacing[0], 3), 2.0) if radius else 0.0
    for graph in (
        _lattices(product, cells, places, arc) if arc else _roadmaps(tasks, product, places)
    ):
        if (edges := shortest(product, graph)) is not None:
            corners = graph.corners[edges]
            corners = corners if arc else np.append(places[0], corners)
            path = to_points(cells, tighten(product, corners, arc))
            path[[0, -1]] = ends
            if passes(product, to_places(cells, path)):
                return path
    return None


def _roadmaps(tasks: Sequence[Task], product: Product, ends: Places) -> Iterator[Graph]:
    sure = np.zeros((len(tasks), MAX_SETS))
    for row, masks in zip(sure, (task.field.supports[0] for task in tasks), strict=True):
        row[: len(masks)] = masks & (masks - 1) == 0
    yield from (roadmap(product, sure, ends, spacing) for spacing in _SPACINGS)


def _lattices(product: Product, cells: Cells, ends: Places, arc: float) -> Iterator[Graph]:
    # Two arcs must fit on one move of the grid. Other spacings put nodes in other gaps.
    least, apart = max(0.83 * arc + 0.1, CELLS / 100.0), abs(ends[1] - ends[0])
    if 0.0 < apart < least:
        least *= cells.spacing[0]
        raise ArgumentError(f"start and goal must be the same point, or over {least:.3g} apart.")
    for spacing in least * np.array([1.0, 1.07, 1.15, 1.3]):
        if not 0.0 < apart < spacing:
            yield lattice(product, ends, arc, spacing)


def _conflict(
    tasks: Sequence[Task], cells: Cells, blocked: Mask, ends: Array, radius: float | None
) -> NoPlanError:
    """Leave out every task without which there is still no path."""
    needed = list(range(len(tasks)))
    for index in list(needed):
        if _find([tasks[i] for i in needed if i != index], cells, blocked, ends, radius) is None:
            needed.remove(index)
    names = " and ".join(
        f"task {i}" + (f" ({tasks[i].name})" if tasks[i].name else "") for i in needed
    )
    cause = (
        f"No path satisfies {names}{' together' if len(needed) > 1 else ''}"
        if needed
        else "Obstacles cut the goal off from the start"
    )
    for name, end in zip(("start", "goal"), ends, strict=True):
        for index in needed:
            machine, sets = tasks[index].cautious, tasks[index].field.supports[1]
            if not any(machine.alive[row[sets[_cell(cells, end)]]] for row in machine.table):
                cause += f", and the {name} is in or beside a region that task {index} forbids"
    for index in needed:
        masks, sets = tasks[index].field.supports
        sure = {
            mask.bit_length() - 1
            for mask in masks[np.unique(sets)].tolist()
            if mask.bit_count() == 1
        }
        if any(letter not in sure for letter, _ in tasks[index].regions if letter):
            least = 6.0 * cells.spacing.max() + 2.0 * tasks[index].blur * size_of(cells.bounds)
            cause += (
                f", and a region of task {index} is off the map or under {least:.2g} across, "
                "or a later region hides it"
            )
    error = NoPlanError(f"{cause}{' at this turning radius' if radius else ''}.")
    error.conflict = tuple(needed)
    return error
