"""A requirement on paths, as a small portable module."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Indices, as_positive
from .._core.errors import ArgumentError
from .._core.files import Saved
from .field import Cells, Field, painted
from .machine import MAX_LETTERS, MAX_STATES, Machine
from .regions import MAX_CORNERS, Bounds, Region, as_bounds, as_points, size_of

MAX_OUTLINES = 200
BLUR = 0.002
"""The half width of the doubt around an outline, as a share of the map's size."""


@dataclass(frozen=True)
class Outline:
    """A polygon in which one letter is read."""

    letter: int
    corners: str
    """Pairs "x,y" with spaces between, as in SVG, in hundred-thousandths of the map's sides."""

    @classmethod
    def of(cls, letter: int, region: Region, bounds: Bounds) -> Self:
        """Return `region` on the map `bounds`."""
        low, high = np.transpose(bounds)
        steps = np.round(1e5 * (region.corners - low) / (high - low), 3).tolist()
        return cls(letter, " ".join(f"{round(x)},{round(y)}" for x, y in steps))

    def region(self, bounds: Bounds) -> Region:
        """Return the polygon in the units of `bounds`."""
        low, high = np.transpose(bounds)
        pairs = self.corners.split(maxsplit=MAX_CORNERS)
        if len(pairs) > MAX_CORNERS:
            raise ArgumentError(f"An outline has at most {MAX_CORNERS} corners.")
        steps = as_points([pair.split(",") for pair in pairs], "An outline")
        return Region(low + steps * (high - low) / 1e5)


@dataclass(frozen=True, eq=False, repr=False)
class Task(Saved):
    """An automaton whose letters are areas of a map. Letter 0 is whatever no outline covers."""

    kind: ClassVar[str] = "task"

    bounds: Bounds
    machine: Machine
    outlines: tuple[Outline, ...]
    """Later ones lie over earlier ones."""
    name: str = ""
    blur: float = BLUR

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", as_bounds(self.bounds))
        if not 1e-9 <= as_positive(self.blur, "blur") <= 0.1 or not isinstance(self.name, str):
            raise ArgumentError("A task's name must be text, and its blur 1e-9 to 0.1.")
        if not isinstance(self.machine, Machine):
            raise ArgumentError("A task's machine must be a knotwise.automata.Machine.")
        _check_size(len(self.machine.table), self.machine.letters, len(self.outlines))
        if not all(0 <= letter < self.machine.letters for letter, _ in self.regions):
            raise ArgumentError("An outline names a letter that the machine does not have.")

    @classmethod
    def visit(cls, *regions: Any, bounds: Any, name: str = "") -> Self:
        """Return the task to enter any of `regions`: discs (x, y, radius) or polygons."""
        return cls.stated(
            Machine(((0, 1), (1, 1)), (False, True)), [regions], bounds, name or "visit"
        )

    @classmethod
    def avoid(cls, *regions: Any, bounds: Any, name: str = "") -> Self:
        """Return the task to enter none of `regions`."""
        return cls.stated(
            Machine(((0, 1), (1, 1)), (True, False)), [regions], bounds, name or "avoid"
        )

    @classmethod
    def in_order(cls, *regions: Any, bounds: Any, name: str = "") -> Self:
        """Return the task to enter `regions` one after another. Entering one early does no harm."""
        count = len(regions) + 1
        _check_size(count, count, len(regions))
        # A place that comes twice in the order is one letter, which advances at both steps.
        shapes = [Region.of(region).corners.tobytes() for region in regions]
        letters = [1 + shapes.index(shape) for shape in shapes]
        table = tuple(
            tuple(s + (s < count - 1 and c == letters[s]) for c in range(count))
            for s in range(count)
        )
        areas = [
            [region] if letter == index else []
            for index, (letter, region) in enumerate(zip(letters, regions, strict=True), 1)
        ]
        return cls.stated(
            Machine(table, (False,) * (count - 1) + (True,)), areas, bounds, name or "in order"
        )

    @classmethod
    def stated(
        cls, machine: Machine, areas: Sequence[Sequence[Any]], bounds: Any, name: str = ""
    ) -> Self:
        """Return the task of any `machine`, where `areas[i]` lists the regions of letter i + 1."""
        bounds = as_bounds(bounds)
        _check_size(1, len(areas) + 1, sum(map(len, areas)))
        outlines = [
            Outline.of(i, Region.of(shape), bounds)
            for i, shapes in enumerate(areas, 1)
            for shape in shapes
        ]
        if not outlines:
            raise ArgumentError("A task needs at least one region.")
        return cls(bounds, machine, tuple(outlines), name, BLUR / 4.0)

    @cached_property
    def regions(self) -> tuple[tuple[int, Region], ...]:
        """Each outline's letter and polygon."""
        return tuple((outline.letter, outline.region(self.bounds)) for outline in self.outlines)

    def coefficients(self) -> Any:
        """Return the letters' weights as coefficients on `field.cells.basis`."""
        blur = self.blur * size_of(self.bounds)
        return painted(Cells(self.bounds), self.regions, self.machine.letters, blur)

    @cached_property
    def field(self) -> Field:
        """The compiled weights of the letters."""
        return Field.of(Cells(self.bounds), self.coefficients())

    @cached_property
    def cautious(self) -> Machine:
        """The machine over `field.supports`, which accepts only what is sure to be accepted."""
        return self.machine.on_supports(self.field.supports[0].tolist())

    def transitions(self, points: ArrayLike) -> Array:
        """Return the row-stochastic transition matrix at each point."""
        tables = np.eye(len(self.machine.table))[self._table.T]
        return np.asarray(np.tensordot(self.field(as_points(points, "points")), tables, 1))

    def score(self, points: ArrayLike) -> float:
        """Return the chance of acceptance if each point's letter were drawn by its weights."""
        chances, table = np.eye(len(self.machine.table))[0], self._table.ravel()
        for weights in self.field(as_points(points, "points")):
            chances = np.bincount(table, np.outer(chances, weights).ravel(), len(chances)).astype(
                np.float64
            )
        return float(chances @ self.machine.accepting)

    def accepts(
        self, points: ArrayLike, decision: Literal["likeliest", "support"] = "likeliest"
    ) -> bool:
        """Tell whether the task accepts `points`, read one by one with nothing interpolated.

        "likeliest" reads each point as its likeliest letter. "support" accepts only if every
        reading by letters of weight above 0.02 does.
        """
        if decision not in ("likeliest", "support"):
            raise ArgumentError(f"decision must be 'likeliest' or 'support', not {decision!r}.")
        points = as_points(points, "points")
        states = self.field.states_after(self._table, points, cautious=decision == "support")
        return all(self.machine.accepting[state] for state in states.tolist())

    @cached_property
    def _table(self) -> Indices:
        return np.array(self.machine.table, dtype=np.int64)

    def __repr__(self) -> str:
        states, outlines = len(self.machine.table), len(self.outlines)
        return f"Task({self.name!r}, states={states}, outlines={outlines}, bounds={self.bounds})"


def _check_size(states: int, letters: int, outlines: int) -> None:
    if states > MAX_STATES or letters > MAX_LETTERS or outlines > MAX_OUTLINES:
        raise ArgumentError(
            f"A task has at most {MAX_STATES} states, {MAX_LETTERS - 1} kinds of region and "
            f"{MAX_OUTLINES} regions. Split it into several."
        )
