"""A function on a basis, ready to evaluate and invert."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Range, as_array, as_signal, frozen
from .._core.errors import ArgumentError
from .basis import Basis
from .table import compile_table, evaluate, invert

UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Spline:
    """The sum of the functions of `basis`, weighted by `coefficients`."""

    basis: Basis
    coefficients: Array

    def __post_init__(self) -> None:
        coefficients = frozen(as_signal(self.coefficients, "coefficients"))
        if len(coefficients) != self.basis.size:
            raise ArgumentError(
                f"This basis takes {self.basis.size} coefficients, not {len(coefficients)}."
            )
        object.__setattr__(self, "coefficients", coefficients)

    @cached_property
    def table(self) -> Array:
        """The compiled form that kernels take."""
        return compile_table(self.basis, self.coefficients)

    def __call__(self, points: ArrayLike, clip: Range = UNBOUNDED) -> Array:
        """Return the function at `points`, of any shape, kept inside `clip`."""
        points = as_array(points, "points")
        values = np.empty(points.shape)
        evaluate(self.table, points.reshape(-1), *clip, values.reshape(-1))
        return values[()]

    def inverse(
        self,
        values: ArrayLike,
        limits: Range | None = None,
        clip: Range = UNBOUNDED,
        near: float = 0.0,
    ) -> Array:
        """Return the points on `branch(limits)` where the clipped function is nearest `values`.

        Where several points tie, as in a dead zone or on a plateau, the one nearest `near` wins.
        """
        values = as_array(values, "values")
        points, guide = np.empty(values.shape), np.empty(min(max(values.size // 8, 128), 4096))
        low, high = self.branch(limits)
        stretch = min(max(float(near), low), high), low, high
        invert(self.table, values.reshape(-1), *stretch, *clip, guide, points.reshape(-1))
        return points[()]

    def branch(self, limits: Range | None = None) -> Range:
        """Return the monotone stretch inside `limits` over which the function moves furthest.

        `limits` defaults to the range of the basis.
        """
        low, high = limits or (self.basis.low, self.basis.high)
        ends = [low, *(turn for turn in self.turns if low < turn < high), high]
        widest = int(np.abs(np.diff(self(ends))).argmax()) if len(ends) > 2 else 0
        return float(ends[widest]), float(ends[widest + 1])

    @cached_property
    def turns(self) -> tuple[float, ...]:
        """The points where the function changes direction."""
        steps = np.diff(self.coefficients)
        if steps.min() >= 0.0 or steps.max() <= 0.0:
            return ()
        _, c, b, a = (self.basis.power_cells(self.coefficients) * np.arange(4)).T
        with np.errstate(all="ignore"):
            # This form of the quadratic formula also serves where the cubic term vanishes.
            q = -(b + np.copysign(np.sqrt(b * b - 4.0 * a * c), b)) / 2.0
            roots = np.array([q / a, c / q])
        inside = (roots + np.arange(self.basis.cells))[(roots > 0.0) & (roots < 1.0)]
        points = np.union1d(self.basis.knots, self.basis.low + self.basis.spacing * inside)
        changes = np.diff(self(points))
        moving = np.flatnonzero(np.abs(changes) > 1e-13 * np.abs(self.coefficients).max())
        flips = np.diff(np.sign(changes[moving])) != 0
        return tuple(points[moving[:-1][flips] + 1].tolist())
