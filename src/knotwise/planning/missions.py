"""Mission files: the arguments of `plan`, written down."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from .._core.errors import ArgumentError, FileError
from .._core.files import PathLike, read_saved
from ..automata import Region, Task
from ..automata.regions import Bounds, as_bounds
from .documents import Number, named_in, read_yaml
from .maps import map_and_image
from .obstacles import Occupancy
from .planner import MAX_TASKS, Route, plan

_KEYS = (
    "A mission has start, goal, bounds, map, obstacles, clearance, turning_radius and tasks. "
    "A task has a name and one of module, visit, avoid and in_order. "
    "A shape is disc: [x, y, radius], box: [[x, x], [y, y]] or polygon: [[x, y], ...]."
)

Pair = tuple[Number, Number]


def _require_one(**choices: Any) -> None:
    if sum(value is not None for value in choices.values()) != 1:
        raise ValueError(f"Expected exactly one of {', '.join(choices)}")


class _Shape(msgspec.Struct, forbid_unknown_fields=True):
    disc: tuple[Number, Number, Number] | None = None
    box: tuple[Pair, Pair] | None = None
    polygon: list[Pair] | None = None

    def __post_init__(self) -> None:
        _require_one(disc=self.disc, box=self.box, polygon=self.polygon)
        if self.box and not all(low < high for low, high in self.box):
            raise ValueError("A box is [[x low, x high], [y low, y high]], and not two corners")

    def region(self) -> Region:
        return Region.box(*self.box) if self.box else Region.of(self.disc or self.polygon)


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    module: str | None = None
    visit: list[_Shape] | _Shape | None = None
    avoid: list[_Shape] | _Shape | None = None
    in_order: list[_Shape] | None = None

    def __post_init__(self) -> None:
        _require_one(module=self.module, visit=self.visit, avoid=self.avoid, in_order=self.in_order)

    def stated(self, bounds: Bounds) -> Task:
        state = Task.visit if self.visit else Task.avoid if self.avoid else Task.in_order
        shapes = self.visit or self.avoid or self.in_order or []
        listed = shapes if isinstance(shapes, list) else [shapes]
        return state(*(shape.region() for shape in listed), bounds=bounds, name=self.name)


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    start: Pair
    goal: Pair
    bounds: tuple[Pair, Pair] | None = None
    map: str | None = None
    obstacles: list[_Shape] | None = None
    clearance: Number = Number(0.0)
    turning_radius: Number | None = None
    tasks: Annotated[list[_Entry], msgspec.Meta(max_length=MAX_TASKS)] | None = None


@dataclass(frozen=True, eq=False)
class Mission:
    """The arguments of `plan`, and the `files` that they came from, the mission's own first."""

    tasks: tuple[Task, ...]
    start: tuple[float, float]
    goal: tuple[float, float]
    bounds: Bounds
    obstacles: tuple[Region | Occupancy, ...]
    clearance: float
    turning_radius: float | None
    files: tuple[Path, ...]

    def plan(self) -> Route:
        """Return a short audited path, or raise `NoPlanError`."""
        with _at(str(self.files[0])):
            return plan(**{key: value for key, value in vars(self).items() if key != "files"})


def read_mission(path: PathLike) -> Mission:
    """Return the mission in a YAML or JSON file. Paths in it start from the file's folder."""
    path = Path(path)
    given, files = read_yaml(path, _Document, _KEYS), [path]
    entries, modules = given.tasks or [], dict[int, Task]()
    for index, entry in enumerate(entries):
        if entry.module is not None:
            files.append(named_in(path, entry.module))
            with _at(f"{path}, tasks[{index}]"):
                task = read_saved(files[-1], {Task.kind: Task})
            modules[index] = replace(task, name=entry.name or task.name or files[-1].stem)
    occupancy = None
    if given.map is not None:
        occupancy, image = map_and_image(header := named_in(path, given.map))
        files += [header, image]
    with _at(str(path)):
        first = next((task.bounds for task in modules.values()), None)
        bounds = as_bounds(given.bounds or first or _free_bounds(occupancy))
    tasks, obstacles = [], list[Region | Occupancy]([occupancy] if occupancy else [])
    for index, entry in enumerate(entries):
        with _at(f"{path}, tasks[{index}]"):
            tasks.append(modules.get(index) or entry.stated(bounds))
            if tasks[-1].bounds != bounds:
                raise ArgumentError(
                    f"The module has the bounds {tasks[-1].bounds}, but the mission has {bounds}. "
                    "Learn or state all tasks on the same bounds."
                )
    for index, shape in enumerate(given.obstacles or []):
        with _at(f"{path}, obstacles[{index}]"):
            obstacles.append(shape.region())
    settings = given.clearance, given.turning_radius
    ends = given.start, given.goal
    return Mission(tuple(tasks), *ends, bounds, tuple(obstacles), *settings, tuple(files))


def _free_bounds(occupancy: Occupancy | None) -> Any:
    """Return the box around the free pixels. Margins of unknown space would coarsen the cells."""
    if occupancy is None:
        raise ArgumentError("The extent of the mission is unknown. Give bounds or a map.")
    if occupancy.blocked.all():
        raise ArgumentError("The map has no free pixel. Check its negate and free_thresh.")
    ranges = []
    for axis, (low, high) in enumerate(occupancy.bounds):
        free = np.flatnonzero(~occupancy.blocked.all(axis=1 - axis))
        pixel = (high - low) / occupancy.blocked.shape[axis]
        ranges.append((low + pixel * (free[0] - 1), low + pixel * (free[-1] + 2)))
    return ranges


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except (ArgumentError, FileError) as error:
        raise FileError(f"{place}: {error}") from None
