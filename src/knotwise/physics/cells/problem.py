"""The quadratic problem for a cell's curves, once its transport and starts are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ..._core.arrays import Array, Indices
from ..._core.solvers import solve_quadratic
from ...splines import Basis, Spline
from .model import Branch, Cell
from .records import Record
from .transport import Law, Load, Transport

_SMOOTHINGS = 10.0 ** np.arange(-10.0, -0.5)
_BEND, _RIDGE = 0.01, 1e-6
"""The weights of a resistance's curvature beside its slope, and of its size."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The open-circuit coefficients on `curve`, then those of each of `lags` on `resistance`.

    Resistances are multiplied by a typical `current`, so that every coefficient is a voltage.
    """

    curve: Basis
    resistance: Basis
    lags: list[tuple[Law, float]]
    current: float

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.curve.size + len(self.lags) * self.resistance.size

    def design(self, record: Record, load: Load) -> Array:
        """Return the response of each reading of `record` to each coefficient."""
        functions, rows = self.resistance.design(load.surface) / self.current, record.rows + 1
        lagged = [load.drops(law, seconds, functions)[rows] for law, seconds in self.lags]
        return np.hstack([self.curve.design(load.surface[rows]), *lagged])

    def cell(self, coefficients: Array, transport: Transport) -> Cell:
        """Return the cell that `coefficients` describe, with no start or noise of its own yet."""
        curve, rest = np.split(coefficients, [self.curve.size])
        branches = tuple(
            Branch(law, seconds, Spline(self.resistance, row / self.current))
            for (law, seconds), row in zip(self.lags, rest.reshape(len(self.lags), -1), strict=True)
        )
        return Cell(Spline(self.curve, curve), branches, transport, 0.0, self.current, 1.0)

    def penalty(self, smoothing: Array) -> Array:
        """Return the roughness of the curve and the resistances, weighted by their `smoothing`."""
        size, slope, bend = (_unit_gram(self.resistance, order) for order in range(3))
        each, slowest = smoothing[1] * (slope + _BEND * bend), max(s for _, s in self.lags)
        # A slow branch sees few independent swings of current, and could mimic the curve.
        delays = [0.0 if law == "saturating" else s / slowest for law, s in self.lags]
        blocks = [(1.0 + 100.0 * delay) * each + _RIDGE * size for delay in delays]
        return np.asarray(block_diag(smoothing[0] * _unit_gram(self.curve, 2), *blocks))

    def best_penalty(self, design: Array, target: Array, folds: Indices) -> Array:
        """Return the penalty under which the other rows best predict each of the `folds`."""
        joined = np.column_stack([design, target])
        parts = [(rows := joined[folds == fold]).T @ rows for fold in np.unique(folds)]
        whole = np.sum(parts, axis=0)

        def error(smoothing: Array) -> float:
            penalty, total = self.penalty(smoothing), 0.0
            for part in parts:
                kept = whole - part
                solved = np.append(self.solve(kept[:-1, :-1] + penalty, kept[-1, :-1]), -1.0)
                total += solved @ part @ solved
            return total

        best = np.array([1e-7, 1e-4])
        for which in np.eye(2, dtype=bool)[::-1]:
            best = min((np.where(which, weight, best) for weight in _SMOOTHINGS), key=error)
        return self.penalty(best)

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        rising = self.curve.monotone_rows()
        lower = np.zeros(self.size + len(rising))
        lower[: self.curve.size] = -np.inf
        return np.pad(rising, ((0, 0), (0, self.size - self.curve.size))), lower

    def solve(self, gram: Array, moment: Array, box: Array | None = None) -> Array:
        """Return the best rising curve and non-negative resistances.

        Any further unknowns come last, between the two rows of `box`.
        """
        box = np.empty((2, 0)) if box is None else box
        rows, lower = self._limits
        upper = np.insert(np.full(len(lower), np.inf), self.size, box[1])
        lower = np.insert(lower, self.size, box[0])
        rows = np.pad(rows, ((0, 0), (0, box.shape[1])))
        ridge = 1e-11 * np.trace(gram) / len(gram) * np.eye(len(gram))
        return solve_quadratic(gram + ridge, moment, rows, lower, upper)[0]


def _unit_gram(basis: Basis, order: int) -> Array:
    return Basis(0.0, 1.0, basis.cells).gram(order)
