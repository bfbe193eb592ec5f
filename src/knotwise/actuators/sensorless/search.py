"""Choosing the pole, dead time, noise levels and smoothing by marginal likelihood."""

import math
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array
from ..._core.kernels import kernel
from ..._core.solvers import factor, substitute
from ...splines import Basis
from ..mechanics import Mechanics
from .predictor import Predictor, Run

CELLS = 32
_BENDS = np.geomspace(1e-3, 1e3, 13)
"""Intensities of the curve's second derivative to choose from, for forces of about unit size."""
_USUAL_BEND = 4.0
_PUSHES = (1e-3, 0.03, 0.3, 3.0, 30.0)
_ROUNDS, _NEAR = 3, 0.4


@dataclass(frozen=True)
class Solution:
    """The curve for one pole, at its likeliest smoothing."""

    cost: float
    """Minus twice the log marginal likelihood."""
    coefficients: Array
    hessian: Array
    variance: float
    loosest: Array
    """The Hessian at the roughest smoothing that the readings allow, up to a usual bend."""


class Search:
    """Holds the choices so far. A speed is the logarithm of one minus the pole."""

    def __init__(self, mechanics: Mechanics, noise: Array, runs: list[Run]) -> None:
        self.mechanics, self.noise, self.runs = mechanics, noise, runs
        self.pole, self.size, self.delay = 0.5, 0.0, 0
        self._predictor = Predictor(mechanics, noise, _PUSHES[2])
        self._bend = Basis(0.0, 1.0, CELLS).gram(2)
        self._longest = max(len(design) for design, _ in runs)

    def tune(self) -> None:
        """Choose the pole, the predictor's gain and the sensors' noise in turn."""
        self._resize()
        self.pole = self._best_pole(anywhere=True)[0]
        for _ in range(_ROUNDS):
            self._resize()
            push, pole = self._predictor.push, self.pole
            self._choose_push()
            misfits = self._misfits()
            self.noise = self.noise * misfits
            self._predictor = Predictor(self.mechanics, self.noise, self._predictor.push)
            self.pole = self._best_pole()[0]
            moved = abs(math.log1p(-self.pole) - math.log1p(-pole)) > 0.02
            if push == self._predictor.push and np.ptp(np.log(misfits)) < 0.1 and not moved:
                break

    def find_delay(self) -> int:
        """Add rows of dead time while the last few rows have made the fit clearly likelier."""
        best, least = (0, self.pole), self.solve(self.pole).cost
        for delay in range(1, self._longest // 8):
            self.delay = delay
            self.pole, cost = self._best_pole(tolerance=1e-2)
            if cost < least - 8.0:
                best, least = (self.delay, self.pole), cost
            if self.delay >= best[0] + 2 + best[0] // 2:
                break
        self.delay, self.pole = best
        return self.delay

    def pole_spread(self) -> float:
        """Return the standard error of the speed."""
        speeds = math.log1p(-self.pole) + np.array([-0.02, 0.0, 0.02])
        curvature = np.diff([self.solve(-math.expm1(s)).cost for s in speeds], 2)[0] / 0.02**2
        return math.sqrt(2.0 / max(curvature, 0.1))

    def solve(self, pole: float) -> Solution:
        """Return the curve at the likeliest smoothing, with the initial states eliminated."""
        gram = np.zeros((CELLS + 4,) * 2)
        for run in self.runs:
            rows = self._predictor.rows(run, pole, self.delay)
            gram += rows.T @ rows
        size = self.size or math.sqrt(gram[-1, -1] / max(gram[:-1, :-1].trace(), 1e-300))
        information, moment = size**2 * gram[:-1, :-1], size * gram[-1, :-1]
        information += 1e-12 * information.trace() * np.eye(len(moment))
        curves, volumes = np.tile(moment, (len(_BENDS), 1)), np.empty(len(_BENDS))
        hessians = information + self._bend / _BENDS[:, None, None]
        _solve_each(hessians, curves, volumes)
        squares, spare = (
            np.fmax(gram[-1, -1] - curves @ moment, 1e-13 * gram[-1, -1]),
            self._spare(),
        )
        costs = spare * np.log(squares / spare) + volumes + (CELLS + 1) * np.log(_BENDS)
        best = int(np.where(np.isfinite(costs), costs, np.inf).argmin())
        volume = self._predictor.volume * sum(len(design) for design, _ in self.runs)
        hessian = information + self._bend / _BENDS[best]
        allowed = _BENDS[(costs < costs[best] + 1.0) & (_USUAL_BEND >= _BENDS)]
        loosest = information + self._bend / allowed.max(initial=_BENDS[best])
        return Solution(
            costs[best] + volume, size * curves[best], hessian, squares[best] / spare, loosest
        )

    def _spare(self) -> int:
        """Return the readings left over from each run's initial state, and a line."""
        readings = sum(np.count_nonzero(sensors == sensors) for _, sensors in self.runs)
        return max(int(readings) - len(self.runs) * (len(self.mechanics.b) + 1) - 2, 1)

    def _resize(self) -> None:
        self.size = float(np.ptp(self.solve(self.pole).coefficients[1:-1])) or 1.0

    def _choose_push(self) -> None:
        choices = []
        for push in _PUSHES:
            self._predictor = Predictor(self.mechanics, self.noise, push)
            choices.append((self.solve(self.pole).cost, self._predictor))
        self._predictor = min(choices, key=lambda choice: choice[0])[1]

    def _best_pole(self, anywhere: bool = False, tolerance: float = 1e-3) -> tuple[float, float]:
        """Return the likeliest pole and its cost. The search starts at the present one."""
        from scipy.optimize import minimize_scalar  # Slow to import, and other fits need none.

        def cost(speed: float) -> float:
            return self.solve(-math.expm1(speed)).cost

        middle, reach = math.log1p(-self.pole), _NEAR
        if anywhere:
            grid, reach = np.linspace(-math.log(self._longest), 0.0, 7, retstep=True)
            middle = min(grid, key=cost)
        # In units of variance the cost is nearly a parabola, which Brent's method needs.
        base, spare = cost(middle), self._spare()
        found = minimize_scalar(
            lambda speed: math.exp(min((cost(speed) - base) / spare, 500.0)),
            bounds=(middle - reach, min(middle + reach, 0.0)),
            options={"xatol": tolerance},
        )
        if not anywhere and abs(found.x - middle) > 0.9 * reach:
            return self._best_pole(True, tolerance)
        return -math.expm1(found.x), base + spare * math.log(found.fun)

    def _misfits(self) -> Array:
        """Return each sensor's RMS residual, in units of what the noise levels predict."""
        weights = np.append(-self.solve(self.pole).coefficients, 1.0)
        rows = [self._predictor.rows(run, self.pole, self.delay) @ weights for run in self.runs]
        residuals = np.concatenate(rows).reshape(-1, len(self.noise))
        return np.asarray(np.clip(np.sqrt((residuals**2).mean(axis=0)), 0.03, 30.0))


@kernel
def _solve_each(matrices: Array, vectors: Array, volumes: Array) -> None:
    """Solve each system in place, and fill `volumes` with the logarithms of the determinants."""
    for index in range(len(matrices)):
        volumes[index] = factor(matrices[index], vectors.shape[1])
        substitute(matrices[index], vectors[index])
