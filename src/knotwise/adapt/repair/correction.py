"""The space of local corrections to a spline: its support, penalty, constraints and guard."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.solvers import solve_quadratic
from ...actuators.shape import shape_of
from ...splines import Basis, Spline

_CELLS_IN_REACH = 5


@dataclass(frozen=True, eq=False)
class Correction:
    """Amounts added to the `free` coefficients of `parent`.

    On a linear basis these weigh hats. A cubic spline cannot hold a hat's corners, so there they
    weigh its own B-splines, which are hats smoothed twice.
    """

    parent: Spline
    free: Indices

    @classmethod
    def near(cls, spline: Spline, commands: Array, reach: float) -> Self:
        """Subdivide `spline` exactly and free each function wholly within `reach` of `commands`."""
        coarse = spline.basis
        cells = coarse.cells * math.ceil(_CELLS_IN_REACH * coarse.spacing / reach - 1e-9)
        fine = Basis(coarse.low, coarse.high, cells, 1 if coarse.degree == 1 else 3)
        middles = fine.knots[1:] - fine.spacing / 2
        gaps = distance_to(np.clip(commands, fine.low, fine.high), middles)
        far = gaps + fine.spacing / 2 > reach * (1.0 + 1e-9)
        free = np.flatnonzero(np.convolve(far, np.ones(fine.degree + 1)) == 0)
        return cls(Spline(fine, fine.projection(coarse) @ spline.coefficients), free)

    def penalty(self, length: float) -> Array:
        """Return the exact Gram of the mass over `length`, plus the derivative times `length`."""
        basis = self.parent.basis
        return (basis.gram(0) / length + basis.gram(1) * length)[np.ix_(self.free, self.free)]

    def solve(self, gram: Array, moment: Array) -> Array:
        """Minimise a' gram a / 2 - moment' a over the amounts that keep the parent's shape."""
        coefficients = self.parent.coefficients
        shape = shape_of(coefficients, may_turn=bool(self.parent.turns))
        rows = shape[:, None] * self.parent.basis.monotone_rows()[:, self.free]
        used, size = rows.any(axis=1), np.ptp(coefficients) or 1.0
        slack = np.maximum(shape * np.diff(coefficients), 0.0)[used] / size
        unbounded = np.full(len(slack), np.inf)
        return size * solve_quadratic(gram, moment / size, rows[used], -slack, unbounded)[0]

    def spline(self, amounts: Array) -> Spline:
        """Return the parent with `amounts` added."""
        coefficients = self.parent.coefficients.copy()
        coefficients[self.free] += amounts
        # The inverse relies on plateaus being exactly flat, which rounding would undo.
        steps = np.diff(coefficients)
        steps[np.abs(steps) < 1e-11 * np.ptp(coefficients) + 1e-14 * np.abs(coefficients).max()] = 0
        return Spline(self.parent.basis, np.append(coefficients[0], steps).cumsum())


def guarded_share(blocks: Iterable[tuple[Array, Array]]) -> float:
    r"""Return the share of an edit to take so that no block's squared error rises.

    Each block is its errors :math:`e` (prediction less reading) and the edit's effect :math:`d` on
    them. A share :math:`s` changes its loss by :math:`2 s e'd + s^2 d'd`, so 95% of the least
    positive root is safe.
    """
    roots = [-2.0 * (errors @ d) / (d @ d) for errors, d in blocks if d.any()]
    return float(np.clip(0.95 * min(roots, default=math.inf), 0.0, 1.0))


def distance_to(commands: Array, points: Array) -> Array:
    """Return how far each of `points` is from the nearest of `commands`."""
    ordered = np.concatenate([[-np.inf], np.sort(commands), [np.inf]])
    above = ordered.searchsorted(points)
    return np.asarray(np.minimum(ordered[above] - points, points - ordered[above - 1]))
