"""The weight of each letter over the map: a cardinal spline, compiled to Bernstein cells.

The weights are never negative and sum to one. Mixing the letters' transition tables by them gives
a row-stochastic transition matrix at every point.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Array, Indices
from .._core.errors import ArgumentError
from .._core.kernels import kernel
from ..splines import Basis, TensorBasis
from .regions import Bounds, Region, size_of

CELLS, CUTOFF = 512, 0.02
"""The cells along a side of a square map, and the weight above which a letter is possible."""
MAX_SETS, MAX_PATCHES = 256, 1_000_000
"""The most mixtures of letters, and cells on outlines times letters, which take 128 bytes each."""


@dataclass(frozen=True)
class Cells:
    """The grid that every task and plan on one map shares."""

    bounds: Bounds

    @cached_property
    def basis(self) -> TensorBasis:
        """The cubic basis over the map, with nearly square cells."""
        size = size_of(self.bounds)
        return TensorBasis(
            tuple(Basis(a, b, min(round(CELLS * (b - a) / size), 4096)) for a, b in self.bounds)
        )

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The number of cells each way."""
        return self.basis.axes[0].cells, self.basis.axes[1].cells

    @cached_property
    def spacing(self) -> Array:
        """The sides of a cell."""
        return np.array([axis.spacing for axis in self.basis.axes])

    @cached_property
    def origin(self) -> Array:
        """The low corner of the map."""
        return np.array([self.bounds[0][0], self.bounds[1][0]])

    def positions(self, points: Array) -> Array:
        """Return `points` in cells from the low corner."""
        return np.asarray((points - self.origin) / self.spacing)

    @cached_property
    def centres(self) -> tuple[Array, Array]:
        """The x and the y of the cells' middles."""
        x, y = (axis.knots[:-1] + axis.spacing / 2.0 for axis in self.basis.axes)
        return x, y

    @cached_property
    def diagonal(self) -> float:
        """The length across a cell."""
        return float(np.hypot(*self.spacing))


def near(
    grid: Sequence[Array], corners: Array, reach: float
) -> tuple[tuple[slice, slice], Array, Array]:
    """Return the part of `grid` within `reach` of the box around `corners`, and its x and y."""
    across, up = (
        slice(*line.searchsorted((ends.min() - reach, ends.max() + reach)))
        for line, ends in zip(grid, corners.T, strict=True)
    )
    return (across, up), grid[0][across], grid[1][up]


@dataclass(frozen=True, eq=False)
class Field:
    """Most cells hold one letter, and only those on outlines keep their Bernstein points."""

    cells: Cells
    index: NDArray[np.int32]
    """For each cell, its row of `points`, or else minus one minus its only letter."""
    points: Array
    """Shape (mixed cells, letters, 4, 4)."""

    @classmethod
    def of(cls, cells: Cells, weights: NDArray[np.float32]) -> "Field":
        """Compile the spline whose coefficients are `weights`, of shape (*basis.shape, letters)."""
        pure = np.full(weights.shape[:2], -1, dtype=np.int8)
        for letter in range(weights.shape[2]):
            pure[weights[:, :, letter] == 1.0] = letter
        same = (pure[:-3] == pure[1:-2]) & (pure[:-3] == pure[2:-1]) & (pure[:-3] == pure[3:])
        rows = np.where(same, pure[:-3], np.int8(-1))
        same = (
            (rows[:, :-3] == rows[:, 1:-2])
            & (rows[:, :-3] == rows[:, 2:-1])
            & (rows[:, :-3] == rows[:, 3:])
        )
        only = np.where(same, rows[:, :-3], np.int8(-1))
        (x, y), index, taps = np.nonzero(only < 0), -1 - only.astype(np.int32), np.arange(4)
        if len(x) * weights.shape[2] > MAX_PATCHES:
            raise ArgumentError(
                "This task's outlines are too long for its letters. Split the task."
            )
        index[x, y] = np.arange(len(x))
        windows = weights[x[:, None, None] + taps[:, None], y[:, None, None] + taps].astype(
            np.float64
        )
        one_cell = TensorBasis((Basis(0.0, 1.0), Basis(0.0, 1.0)))
        return cls(
            cells,
            index,
            np.ascontiguousarray(one_cell.bernstein_cells(np.moveaxis(windows, 0, 2))[0, 0]),
        )

    def __call__(self, points: Array) -> Array:
        """Return each letter's weight at `points`. Off the map, the nearest edge counts."""
        weights = np.zeros((len(points), self.points.shape[1]))
        _evaluate(*self._compiled, points, weights)
        return weights

    def states_after(self, table: Indices, points: Array, cautious: bool) -> Indices:
        """Return where the machine of `table` is after the likeliest letter at each of `points`.

        If `cautious`, return every state that letters of weight above `CUTOFF` can lead to.
        """
        states = np.zeros(len(table), dtype=np.int64)
        scratch = np.empty(self.points.shape[1]), np.empty_like(states), np.zeros_like(states)
        return states[: _follow(*self._compiled, points, table, cautious, states, *scratch)]

    @cached_property
    def _compiled(self) -> tuple[NDArray[np.int32], Array, tuple[float, ...]]:
        return self.index, self.points, (*self.cells.origin.tolist(), *self.cells.spacing.tolist())

    @cached_property
    def supports(self) -> tuple[Indices, NDArray[np.uint8]]:
        """The sets of letters possible anywhere in a cell, as bit masks, and each cell's set.

        A cubic lies below its largest Bernstein point, so these bounds hold for every point.
        """
        letters = self.points.shape[1]
        mixed = (self.points.max(axis=(2, 3), initial=0.0) > CUTOFF) @ (1 << np.arange(letters))
        masks, numbers = np.unique(
            np.append(mixed, 1 << np.arange(letters)[::-1]), return_inverse=True
        )
        if len(masks) > MAX_SETS:
            raise ArgumentError(
                f"This task's letters meet in over {MAX_SETS} ways. Split the task."
            )
        return masks, numbers.astype(np.uint8)[self.index]


def painted(
    cells: Cells, regions: Sequence[tuple[int, Region]], letters: int, blur: float
) -> NDArray[np.float32]:
    """Return coefficients with letter 0 everywhere and each region's letter laid over it in turn.

    A region fades in from `blur` outside its outline to `blur` inside.
    """
    weights = np.zeros((*cells.basis.shape, letters), dtype=np.float32)
    weights[:, :, 0] = 1.0
    nodes = [axis.low + axis.spacing * np.arange(-1, axis.cells + 2) for axis in cells.basis.axes]
    reach = max(blur, cells.diagonal / 2.0)
    for letter, region in regions:
        window, xs, ys = near(nodes, region.corners, reach)
        distances = region.distances_on(xs, ys, reach)
        # A region that is thinner than a cell must not slip between the coefficients.
        cover = np.clip(0.5 - 0.5 * distances / blur, (distances < cells.diagonal / 2.0) / 8.0, 1.0)
        # Sixty-fourths are exact in binary, so a region laid over its own letter leaves it whole.
        cover = (np.round(64.0 * cover) / 64.0).astype(np.float32)
        weights[window] *= 1.0 - cover[:, :, None]
        weights[(*window, letter)] += cover
    return weights


@kernel
def _evaluate(
    index: NDArray[np.int32], patches: Array, grid: tuple[float, ...], points: Array, weights: Array
) -> None:
    for row in range(len(points)):
        cell, x, y = _locate(index, grid, points[row, 0], points[row, 1])
        if cell < 0:
            weights[row, -1 - cell] = 1.0
        else:
            _mix(patches[cell], x, y, weights[row])


@kernel
def _follow(
    index: NDArray[np.int32],
    patches: Array,
    grid: tuple[float, ...],
    points: Array,
    table: Indices,
    cautious: bool,
    states: Indices,
    weights: Array,
    later: Indices,
    seen: Indices,
) -> int:
    """Move the first of `states` along `points`, and return how many states that becomes."""
    count, idle = 1, 0
    for row in range(len(points)):
        cell, x, y = _locate(index, grid, points[row, 0], points[row, 1])
        # Most points repeat a letter that has stopped moving the state.
        if cell == idle < 0:
            continue
        first = last = -1 - cell
        if cell >= 0:
            _mix(patches[cell], x, y, weights)
            first = 0 if cautious else int(weights.argmax())
            last = weights.size - 1 if cautious else first
        found = 0
        for letter in range(first, last + 1):
            for place in range(count if first == last or weights[letter] > CUTOFF else 0):
                to = table[states[place], letter]
                if seen[to] <= row:
                    seen[to], later[found], found = row + 1, to, found + 1
        count, idle = found, cell if count == 1 and later[0] == states[0] else 0
        for place in range(count):
            states[place] = later[place]
    return count


@kernel
def _locate(
    index: NDArray[np.int32], grid: tuple[float, ...], x: float, y: float
) -> tuple[int, float, float]:
    """Return the entry of `index` at a point, and the point in that cell's coordinates."""
    x = min(max((x - grid[0]) / grid[2], 0.0), index.shape[0] - 1e-9)
    y = min(max((y - grid[1]) / grid[3], 0.0), index.shape[1] - 1e-9)
    return int(index[int(x), int(y)]), x - int(x), y - int(y)


@kernel
def _mix(patch: Array, x: float, y: float, weights: Array) -> None:
    along, across = _bernstein(x), _bernstein(y)
    for letter in range(weights.size):
        weight = 0.0
        for i in range(4):
            for j in range(4):
                weight += along[i] * across[j] * patch[letter, i, j]
        weights[letter] = weight


@kernel
def _bernstein(t: float) -> tuple[float, float, float, float]:
    return (1.0 - t) ** 3, 3.0 * t * (1.0 - t) ** 2, 3.0 * t * t * (1.0 - t), t**3
