"""Cardinal and polynomial bases behind one interface."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations_with_replacement
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Indices, as_signal, frozen
from .._core.errors import ArgumentError

MAX_CELLS = 4096

_GAUSS = np.polynomial.legendre.leggauss(4)
_CUBIC_PIECE = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
_DIFFERENTIATE = np.diag([1.0, 2.0, 3.0], -1)
_MOMENTS = 1.0 / (1.0 + np.add.outer(np.arange(4), np.arange(4)))

POWER_TO_BERNSTEIN = frozen(
    [[math.comb(point, power) / math.comb(3, power) for point in range(4)] for power in range(4)]
)
"""Right-multiply a cubic's power coefficients on [0, 1] to get its Bernstein points."""


@dataclass(frozen=True)
class Basis:
    """Functions that sum to one on `cells` equal cells from `low` to `high`.

    The "cardinal" family is the uniform B-splines of `degree` 1 or 3. The "polynomial" family is
    the Bernstein polynomials of `degree` 1 to 3 on one cell. Outside the range each function goes
    on as a line with the value and slope of its end. In both families ordered coefficients give a
    monotone function.
    """

    low: float
    high: float
    cells: int = 1
    degree: int = 3
    family: Literal["cardinal", "polynomial"] = "cardinal"

    def __post_init__(self) -> None:
        degrees, cells = ((1, 3), MAX_CELLS) if self.family == "cardinal" else ((1, 2, 3), 1)
        if self.degree not in degrees or not 1 <= self.cells <= cells:
            raise ArgumentError(
                f"A {self.family} basis takes a degree in {degrees} and 1 to {cells} cells, "
                f"not degree {self.degree} and {self.cells} cells."
            )
        if not 1e-300 < self.high - self.low < math.inf:
            raise ArgumentError(f"A basis needs low below high, not {self.low} and {self.high}.")

    @property
    def size(self) -> int:
        """The number of functions."""
        return self.cells + self.degree

    @property
    def spacing(self) -> float:
        """The width of a cell."""
        return (self.high - self.low) / self.cells

    @property
    def piece(self) -> Array:
        """Row j is the power series, on 0 <= t <= 1 across cell i, of function i + j."""
        return _piece(self.family, self.degree)

    @property
    def centres(self) -> Array:
        """The coefficients of the identity function."""
        if self.family == "polynomial":
            return np.linspace(self.low, self.high, self.size)
        return self.low + self.spacing * (np.arange(self.size) - (self.degree - 1) / 2)

    def design(self, points: ArrayLike) -> Array:
        """Return every function at every point, with shape (points, size)."""
        position = (as_signal(points, "points") - self.low) / self.spacing
        cell = np.clip(position, 0, self.cells - 1).astype(np.int64)
        inside = np.clip(position - cell, 0.0, 1.0)
        powers = np.vander(inside, 4, increasing=True)
        powers += (position - cell - inside)[:, None] * (powers @ _DIFFERENTIATE.T)
        design = np.zeros((len(cell), self.size))
        columns = cell[:, None] + np.arange(self.degree + 1)
        design[np.arange(len(cell))[:, None], columns] = powers @ self.piece.T
        return design

    def bands(self, order: int = 0, weights: ArrayLike = 1.0) -> Array:
        r"""Return the Gram of the `order`-th derivatives in LAPACK's lower banded layout.

        .. math:: G_{ij} = \int_{low}^{high} w(x) B_i^{(r)}(x) B_j^{(r)}(x) dx

        Orders 0, 1 and 2 give the mass, derivative and curvature Grams, exactly, from the moments
        of the monomials. The `weights` :math:`w` are one number for each cell.
        """
        piece = self.piece @ np.linalg.matrix_power(_DIFFERENTIATE, order)
        local = piece @ _MOMENTS @ piece.T * self.spacing ** (1 - 2 * order)
        bands = np.zeros((self.degree + 1, self.size))
        for column, row in combinations_with_replacement(range(self.degree + 1), 2):
            bands[row - column, column : column + self.cells] += local[row, column] * weights
        return bands

    def gram(self, order: int = 0, weights: ArrayLike = 1.0) -> Array:
        """Return `bands` as a full symmetric matrix."""
        gram = np.zeros((self.size, self.size))
        for offset, band in enumerate(self.bands(order, weights)):
            index = np.arange(self.size - offset)
            gram[index + offset, index] = gram[index, index + offset] = band[: len(index)]
        return gram

    def monotone_rows(self) -> Array:
        """Return A such that A @ coefficients >= 0 makes the function rise, tails included."""
        return _differences(self.size)

    def power_cells(self, coefficients: Array) -> Array:
        """Return each cell's cubic in 0 <= t <= 1: shape (size, ...) becomes (cells, ..., 4)."""
        windows = coefficients[_windows(self.cells, self.degree)]
        if windows.ndim > 2:
            windows = np.moveaxis(windows, 1, -1)
        # Working from differences makes a run of equal coefficients exactly flat.
        cells: Array = (windows - windows[..., :1]) @ self.piece
        cells[..., 0] += windows[..., 0]
        return cells

    def bernstein_cells(self, coefficients: Array) -> Array:
        """Return each cell's four Bernstein points, whose hull bounds the function there."""
        return self.power_cells(coefficients) @ POWER_TO_BERNSTEIN

    def projection(self, other: "Basis") -> Array:
        """Return the matrix that takes coefficients on `other` to the nearest function here.

        Nearest is in the integral of the squared difference over this basis's range, so the map
        is exact wherever this basis can hold the function.
        """
        knots = np.union1d(self.knots, np.clip(other.knots, self.low, self.high))
        nodes, weights = quadrature(knots)
        design = self.design(nodes)
        products = design.T @ (weights[:, None] * other.design(nodes))
        return np.asarray(np.linalg.solve(self.gram(), products))

    @property
    def knots(self) -> Array:
        """The ends of the cells."""
        return np.linspace(self.low, self.high, self.cells + 1)


def quadrature(breaks: Array) -> tuple[Array, Array]:
    """Return nodes and weights that exactly integrate products of cubics between `breaks`."""
    nodes, weights = _GAUSS
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


@cache
def _piece(family: str, degree: int) -> Array:
    if (family, degree) == ("cardinal", 3):
        return frozen(_CUBIC_PIECE)
    piece = np.zeros((degree + 1, 4))
    for point in range(degree + 1):
        for power in range(point, degree + 1):
            sign = (-1) ** (power - point)
            piece[point, power] = sign * math.comb(degree, power) * math.comb(power, point)
    return frozen(piece)


@lru_cache(maxsize=32)
def _windows(cells: int, degree: int) -> Indices:
    return np.arange(cells)[:, None] + np.arange(degree + 1)


@lru_cache(maxsize=32)
def _differences(size: int) -> Array:
    return frozen(np.diff(np.eye(size), axis=0))
