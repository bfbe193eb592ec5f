"""Learning a curve and its lag from the motion that they cause, with no force sensor.

For a given pole the sensors are linear in the curve's coefficients, and in each run's initial
force and state. So basis rows go through the lag and the mechanics, and the rest is least squares.
The mechanics run as a Kalman predictor: at a low gain that is their free run, and at a higher one
it forgets pushes from outside and keeps unstable mechanics bounded.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._core.arrays import Array, Range
from .._core.errors import FitError
from .._core.kernels import summing_kernel
from .._core.solvers import solve_quadratic
from .._model import sources
from ..logs import Label, Log
from ..splines import Basis, Spline
from .dynamics import Dynamics
from .evidence import Evidence
from .mechanics import Mechanics, observer
from .model import Actuator
from .shape import shape_of, snapped

_CELLS, _RUN_ROWS = 32, 2000
_BENDS = np.geomspace(1e-3, 1e3, 13)
"""Intensities of the curve's second derivative to choose from, for forces of about unit size."""
_PUSHES = (1e-3, 0.03, 0.3, 3.0, 30.0)
"""Unknown forces to choose from, as multiples of one whose effect is as large as the noise."""

Run = tuple[Array, Array]
"""The basis at each command, and the sensors' readings."""


@dataclass(frozen=True)
class _Solution:
    cost: float
    """Minus twice the log marginal likelihood."""
    coefficients: Array
    hessian: Array
    variance: float
    bend: float


def fit_through_mechanics(logs: list[Log], mechanics: Mechanics, known: Range | None) -> Actuator:
    """Return the lag and monotone curve that best explain the sensors in `logs`."""
    records = _records(logs, mechanics)
    commands = np.concatenate([command for command, _ in records])
    if commands.min() == commands.max() or len(commands) < 2 * len(mechanics.b) + 6:
        raise FitError(
            f"{sources(logs)} has too few rows, or a constant command. Jog the device both ways."
        )
    basis = Basis(float(commands.min()), float(commands.max()), _CELLS)
    runs = [(basis.design(command), sensors) for command, sensors in records]
    # A few stretches settle the pole and the noise. The curve then comes from every row.
    some = runs[:: 1 + len(commands) // (4 * _RUN_ROWS)]
    search = _Search(mechanics, _first_noise(some, mechanics), some)
    search.tune()
    if search.find_delay():
        search.tune()
    pole, spread = search.best_pole()
    search.runs = runs
    solution = search.solve(pole)
    shape = shape_of(solution.coefficients, may_turn=False)
    rows, unbounded = shape[:, None] * basis.monotone_rows(), np.full(len(shape), np.inf)
    scaled = solution.coefficients / search.size
    curve = solve_quadratic(
        solution.hessian, solution.hessian @ scaled, rows, 0 * shape, unbounded
    )[0]

    design = basis.design(np.linspace(basis.low, basis.high, 2 * _CELLS + 1))
    covariance = solution.variance * np.linalg.inv(solution.hessian)
    errors = search.size * np.sqrt(((design @ covariance) * design).sum(axis=1))
    if search.size * np.ptp(design @ curve) < 6.0 * np.median(errors):
        raise FitError(
            f"The command does not explain the sensors in {sources(logs)}. Check the order of the "
            "sensor columns, and the mechanics."
        )
    noise = search.noise * math.sqrt(solution.variance)
    evidence = Evidence(len(commands), 0, 0.0, errors, spread, sensor_noise=tuple(noise.tolist()))
    spline = Spline(basis, search.size * snapped(curve, shape, 1e-9))
    labels = replace(logs[0].labels, output=Label("force"), conditions=())
    limits = known or (None, None)
    return Actuator(
        spline,
        Dynamics.from_poles(pole, latency=1.0 + search.delay),
        mechanics.dt,
        0.0,
        limits,
        limits,
        (),
        labels,
        evidence,
    )


def _records(logs: list[Log], mechanics: Mechanics) -> list[tuple[Array, Array]]:
    records = []
    for log in logs:
        mechanics.require_period(log.dt, log.source)
        grid = log.grid()
        sensors = grid.output.reshape(len(grid.command), -1)
        if sensors.shape[1] != len(mechanics.c) or log.conditions:
            raise FitError(
                f"{log.source} has {sensors.shape[1]} output columns. The mechanics need one for "
                f"each of their {len(mechanics.c)} sensors, and no conditions."
            )
        for start, stop in pairwise(grid.edges.tolist()):
            cuts = np.linspace(start, stop, 2 + (stop - start) // _RUN_ROWS).astype(int)
            records += [(grid.command[a:b], sensors[a:b]) for a, b in pairwise(cuts)]
    return records


def _first_noise(runs: list[Run], mechanics: Mechanics) -> Array:
    """Return each sensor's noise, roughly, from differences that smooth motion hardly has."""
    jerks = np.concatenate([np.diff(_filled(sensors), 4, axis=0) for _, sensors in runs])
    noise = np.sqrt((jerks**2).mean(axis=0) / 70.0)
    if not noise.any():
        raise FitError("The sensors do not move, so the command does not explain them.")
    return np.asarray(np.where(noise > 0.0, noise, noise.max()))


def _filled(sensors: Array) -> Array:
    rows, seen = np.arange(len(sensors)), ~np.isnan(sensors)
    columns = [
        np.interp(rows, rows[s], c[s]) if s.any() else 0.0 * rows
        for c, s in zip(sensors.T, seen.T, strict=True)
    ]
    return np.column_stack(columns)


class _Search:
    """Holds the noise levels and the predictor's gain while the pole is sought."""

    def __init__(self, mechanics: Mechanics, noise: Array, runs: list[Run]) -> None:
        self.mechanics, self.noise, self.runs = mechanics, noise, runs
        self.push, self.size, self.delay = _PUSHES[2], 0.0, 0
        self.bend = Basis(0.0, 1.0, _CELLS).gram(2)

    def tune(self) -> None:
        """Choose the pole, the predictor's gain and the sensors' noise in turn."""
        pole = 0.5
        for _ in range(3):
            self.size = float(np.ptp(self.solve(pole).coefficients[1:-1])) or 1.0
            pole = self.best_pole()[0]
            costs = {}
            for self.push in _PUSHES:
                costs[self.push] = self.solve(pole).cost
            self.push = min(costs, key=lambda push: costs[push])
            self.noise = self.noise * self._misfits(pole)

    def find_delay(self) -> int:
        """Add rows of dead time while the last few rows have made the fit clearly likelier."""
        best, least = 0, math.inf
        for delay in range(max(len(design) for design, _ in self.runs) // 8):
            self.delay = delay
            cost = self.solve(self.best_pole()[0]).cost
            if cost < least - 8.0:
                best, least = self.delay, cost
            if self.delay >= best + 2 + best // 2:
                break
        self.delay = best
        return best

    def best_pole(self) -> tuple[float, float]:
        """Return the likeliest pole, and the standard error of the logarithm of one minus it."""
        from scipy.optimize import minimize_scalar  # Slow to import, and other fits need none.

        def cost(speed: float) -> float:
            return self.solve(-math.expm1(speed)).cost

        grid = np.linspace(-math.log(max(len(design) for design, _ in self.runs)), 0.0, 7)
        middle = grid[np.argmin([cost(speed) for speed in grid])]
        bounds = middle - (grid[1] - grid[0]), min(middle + grid[1] - grid[0], 0.0)
        speed = float(minimize_scalar(cost, bounds=bounds, options={"xatol": 1e-3}).x)
        curvature = (cost(speed - 0.02) - 2.0 * cost(speed) + cost(speed + 0.02)) / 0.02**2
        return -math.expm1(speed), math.sqrt(2.0 / max(curvature, 0.1))

    def solve(self, pole: float) -> _Solution:
        """Return the curve at the likeliest smoothing, with the initial states eliminated."""
        gram, count, volume = np.zeros((_CELLS + 4,) * 2), 0, 0.0
        for rows, determinant in self._rows(pole):
            flat = rows.reshape(-1, rows.shape[2])
            flat = flat[flat[:, -1] != 0.0]
            gram += flat.T @ flat
            count, volume = count + len(flat) - len(self.mechanics.b) - 1, volume + determinant
        size = self.size or math.sqrt(gram[-1, -1] / max(gram[:-1, :-1].trace(), 1e-300))
        information, moment = size**2 * gram[:-1, :-1], size * gram[-1, :-1]
        information += 1e-12 * information.trace() * np.eye(len(moment))
        hessians = information + self.bend / _BENDS[:, None, None]
        curves = np.linalg.solve(hessians, moment[:, None])[:, :, 0]
        squares, spare = (
            np.maximum(gram[-1, -1] - curves @ moment, 1e-13 * gram[-1, -1]),
            max(count - 2, 1),
        )
        costs = spare * np.log(squares / spare) + np.linalg.slogdet(hessians)[1] + volume
        costs += (_CELLS + 1) * np.log(_BENDS)
        best = int(costs.argmin())
        return _Solution(
            float(costs[best]),
            size * curves[best],
            hessians[best],
            float(squares[best] / spare),
            float(_BENDS[best]),
        )

    def _misfits(self, pole: float) -> Array:
        """Return each sensor's RMS residual, in units of what the noise levels predict."""
        weights = np.append(-self.solve(pole).coefficients, 1.0)
        residuals = np.concatenate([rows @ weights for rows, _ in self._rows(pole)])
        return np.asarray(np.clip(np.sqrt((residuals**2).mean(axis=0)), 0.03, 30.0))

    def _rows(self, pole: float) -> list[tuple[Array, float]]:
        """Return each run's whitened innovations, by row, sensor, and coefficient or reading."""
        a, b, c = self.mechanics.a, self.mechanics.b, self.mechanics.c
        push = self.push / (self.mechanics.sensor_scales() / self.noise).max()
        gain, innovations = observer(a, c, push**2 * np.outer(b, b), self.noise)
        whiten, results = np.linalg.inv(np.linalg.cholesky(innovations)), []
        for design, sensors in self.runs:
            # Before the run, the command is taken to have been its first.
            design = (
                design[np.maximum(np.arange(len(design)) - self.delay, 0)] if self.delay else design
            )
            nuisance = len(b) + 1
            rows = np.zeros((len(design), len(c), nuisance + design.shape[1] + 1))
            state, force = np.eye(len(b), rows.shape[2]), np.eye(1, rows.shape[2], len(b))[0]
            _predict(a, b, c, gain, pole, design, sensors, state, force, np.empty_like(state), rows)
            flat = (whiten @ rows).reshape(-1, rows.shape[2])
            directions, sizes, _ = np.linalg.svd(
                flat[:, :nuisance] / (np.abs(flat[:, :nuisance]).max(axis=0) + 1e-300),
                full_matrices=False,
            )
            directions = directions[:, sizes > 1e-9]
            rest = flat[:, nuisance:] - directions @ (directions.T @ flat[:, nuisance:])
            volume = len(design) * np.linalg.slogdet(innovations)[1]
            results.append((rest.reshape(len(design), len(c), -1), float(volume)))
        return results


@summing_kernel
def _predict(
    a: Array,
    b: Array,
    c: Array,
    gain: Array,
    pole: float,
    design: Array,
    sensors: Array,
    state: Array,
    force: Array,
    work: Array,
    rows: Array,
) -> None:
    """Fill `rows` with what each parameter adds to the predicted sensors, and last the innovation.

    The last column of `state` is minus the part of the prediction that comes from the readings.
    """
    states, width = state.shape
    first = width - 1 - design.shape[1]
    for row in range(design.shape[0]):
        for sensor in range(c.shape[0]):
            if not math.isnan(sensors[row, sensor]):
                rows[row, sensor, width - 1] = sensors[row, sensor]
                for i in range(states):
                    for column in range(width):
                        rows[row, sensor, column] += c[sensor, i] * state[i, column]
        for i in range(states):
            for column in range(width):
                work[i, column] = state[i, column]
                for sensor in range(c.shape[0]):
                    work[i, column] -= gain[i, sensor] * rows[row, sensor, column]
        for i in range(states):
            for column in range(width):
                state[i, column] = b[i] * force[column]
                for j in range(states):
                    state[i, column] += a[i, j] * work[j, column]
        for column in range(width):
            force[column] = pole * force[column] + 1e-100
        for column in range(design.shape[1]):
            force[first + column] += (1.0 - pole) * design[row, column]
