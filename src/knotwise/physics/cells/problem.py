"""The quadratic problem for a cell's curves, once its transport and starts are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._core.arrays import Array, Indices
from ...splines import Basis, Spline
from ...splines.table import compile_table
from .bounded import solve_bounded
from .circuit import fill_responses
from .model import Branch
from .transport import SURFACE, Law, Wiring

Smoothing = tuple[int, int]
"""The powers of ten that weigh the roughness of the curve, and of the resistances."""

_POWERS, _LEAST_GAIN = range(-10, 0), 1e-3
_BEND, _RIDGE = 0.01, 1e-6
"""The weights of a resistance's curvature beside its slope, and of its size."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The open-circuit coefficients on `curve`, then those of each of `lags` on `resistance`.

    The curve's coefficients are each given as the rise from the last, so that all constraints are
    bounds. Resistances are multiplied by a typical `current`, so that every unknown is a voltage.
    """

    curve: Basis
    resistance: Basis
    lags: list[tuple[Law, float]]
    current: float

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.curve.size + len(self.lags) * self.resistance.size

    @cached_property
    def wiring(self) -> Wiring:
        """How a load drives the branches."""
        return Wiring.of(self.lags)

    @cached_property
    def limits(self) -> Array:
        """The two rows of bounds that make the curve rise, and no resistance negative."""
        return np.array([np.append(-np.inf, np.zeros(self.size - 1)), np.full(self.size, np.inf)])

    def fill(self, design: Array, load: Array, spans: Array, rows: Indices, weights: Array) -> None:
        """Write the weighted response of each of `rows` to each coefficient into `design`."""
        cells = compile_table(self.resistance, np.zeros(self.resistance.size))
        fill_responses(load, spans, *self.wiring[:2], cells, rows, weights / self.current, design)
        curve = self.curve.design(load[rows + 1, SURFACE]) @ np.tri(self.curve.size)
        np.multiply(curve, weights[:, None], out=design[:, : self.curve.size])

    def curves(self, coefficients: Array, level: float = 0.0) -> tuple[Spline, tuple[Branch, ...]]:
        """Return the open-circuit curve, raised by `level`, and the branches."""
        rises, rest = np.split(coefficients, [self.curve.size])
        branches = tuple(
            Branch(law, seconds, Spline(self.resistance, row / self.current))
            for (law, seconds), row in zip(self.lags, rest.reshape(len(self.lags), -1), strict=True)
        )
        return Spline(self.curve, level + np.cumsum(rises)), branches

    @cached_property
    def _roughness(self) -> tuple[Array, ...]:
        sums, unit = np.tri(self.curve.size), Basis(0.0, 1.0, self.resistance.cells)
        curve = sums.T @ Basis(0.0, 1.0, self.curve.cells).gram(2) @ sums
        return curve, unit.gram(1) + _BEND * unit.gram(2), _RIDGE * unit.gram()

    def penalty(self, smoothing: Smoothing) -> Array:
        """Return the roughness of the curve and the resistances, weighted by their `smoothing`."""
        (curve, each, ridge), slowest = self._roughness, max(seconds for _, seconds in self.lags)
        penalty, start = np.zeros((self.size, self.size)), len(curve)
        penalty[:start, :start] = 10.0 ** smoothing[0] * curve
        for law, seconds in self.lags:
            # A slow branch sees few independent swings of current, and could mimic the curve.
            weight = 1.0 if law == "saturating" else 1.0 + 100.0 * seconds / slowest
            block = slice(start, start := start + len(each))
            penalty[block, block] = weight * 10.0 ** smoothing[1] * each + ridge
        return penalty

    def solve(self, gram: Array, moment: Array, near: Array) -> Array:
        """Return the best rising curve and non-negative resistances, which are `near` these."""
        return solve_bounded(gram, moment, self.limits[0], self.limits[1], near)

    def best_smoothing(
        self, folds: list[tuple[Array, Array, float]], best: Smoothing, near: Array
    ) -> Smoothing:
        """Walk from `best` to where the other `folds` best predict each.

        A fold is the Gram, the moment and the squared target of its rows.
        """
        grams, moments, squares = (sum(sums) for sums in zip(*folds, strict=True))
        others = [(grams - gram, moments - moment) for gram, moment, _ in folds]

        def attempt(smoothing: Smoothing, starts: list[Array]) -> tuple[float, list[Array]]:
            penalty, pairs = self.penalty(smoothing), zip(others, starts, strict=True)
            fits = [self.solve(gram + penalty, moment, start) for (gram, moment), start in pairs]
            changes = (x @ (g @ x - 2.0 * m) for (g, m, _), x in zip(folds, fits, strict=True))
            return float(squares + sum(changes)), fits

        least, fits = attempt(best, [near] * len(folds))
        tried = {best}
        for curve, each in ((0, 1), (0, -1), (1, 0), (-1, 0)):
            while (trial := (best[0] + curve, best[1] + each)) not in tried:
                if not all(power in _POWERS for power in trial):
                    break
                tried.add(trial)
                error, moved = attempt(trial, fits)
                if error < (1.0 - _LEAST_GAIN) * least:
                    best, least, fits = trial, error, moved
        return best
