"""The quadratic problem for a cell's curves, once its transport and starts are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ..._core.arrays import Array
from ..._core.solvers import solve_quadratic
from ...splines import Basis, Spline
from .model import Branch, Cell, Law, Load, Transport
from .records import Record
from .responses import respond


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

    def design(self, record: Record, load: Load, start: float) -> Array:
        """Return the response of each reading of `record` to each coefficient."""
        surface = start + load.surface
        functions = self.resistance.design(surface) / self.current
        drops = {law: functions * current[:, None] for law, current in load.currents.items()}
        rows = record.rows if len(record.rows) < len(surface) else slice(None)
        lagged = [respond(drops[law], load.steps, seconds)[rows] for law, seconds in self.lags]
        return np.hstack([self.curve.design(surface[rows]), *lagged])

    def split(self, coefficients: Array) -> tuple[Array, Array]:
        """Return the open-circuit coefficients, and a row for each branch."""
        curve, rest = np.split(coefficients, [self.curve.size])
        return curve, rest.reshape(len(self.lags), -1)

    def cell(self, coefficients: Array, transport: Transport, start: float = 0.0) -> Cell:
        """Return the cell that `coefficients` describe."""
        curve, resistances = self.split(coefficients)
        branches = tuple(
            Branch(law, seconds, Spline(self.resistance, row / self.current))
            for (law, seconds), row in zip(self.lags, resistances, strict=True)
        )
        return Cell(Spline(self.curve, curve), branches, transport, start)

    def penalty(self, smoothing: Array, bends: Array) -> Array:
        """Return the roughness of the curve and the resistances, weighted by their `smoothing`.

        `bends` eases the penalty over equal parts of the range, for the knees of a cell.
        """

        def rough(basis: Basis, order: int) -> Array:
            middles = (np.arange(basis.cells) + 0.5) / basis.cells
            weights = bends[(middles * len(bends)).astype(np.int64)]
            return basis.gram(order, weights) * (basis.high - basis.low) ** (2 * order - 1)

        each = rough(self.resistance, 2) * BEND + rough(self.resistance, 1)
        each = smoothing[1] * each + RIDGE * rough(self.resistance, 0)
        return np.asarray(block_diag(smoothing[0] * rough(self.curve, 2), *[each] * len(self.lags)))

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


BEND = 0.01
RIDGE = 1e-6
