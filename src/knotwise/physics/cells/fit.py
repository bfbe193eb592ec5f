"""`fit_cell`: a descent over transport and starts, around one quadratic solve for the curves."""

from dataclasses import dataclass, replace

import numpy as np

from ..._core.arrays import Array
from ..._core.threads import one_thread
from ..._model import WARMUP_ROWS, Logs, as_logs, sources
from ...splines import Basis, Spline
from .model import Cell, Law, Transport, charge_passed
from .problem import Layout
from .records import Record, as_records, rough_starts

_ROUNDS = ((8, 2), (24, 8), (48, 16), (48, 16))
"""The cells of the open-circuit curve and of each resistance. Coarse curves find the starts."""
_TRANSPORT = np.log(
    [[0.01, 0.15, 0.5, 8.0, 0.05], [1e-4, 0.003, 0.02, 2.0, 0.01], [0.3, 3.0, 20.0, 300.0, 0.3]]
)
"""The first guess and the limits of `Transport`, over the typical duration or current."""
_LAG_RATIO = 4.0
_FOLDS, _BLOCKS = 4, 24
_SMOOTHINGS = 10.0 ** np.arange(-11.0, -0.5)
_MOST_STEPS, _NUDGE = 10, 1e-6
WARM = 0.01
REACT = 2
TOP = 20
FIX = None
KNEE = 1


@one_thread
def fit_cell(logs: Logs) -> Cell:
    """Learn a battery cell's voltage from logs of its current, with charging positive.

    The logs may have different periods and start at different charges, each from rest. A slow
    open-circuit log may be among them. The model has the shortest of their periods.

    Raises
    ------
    FitError
        If the logs are too short, pass no charge, or count discharge as positive.
    """
    listed = as_logs(logs)
    records = as_records(listed)
    search = _Search(records, rough_starts(records, sources(listed)))
    for cells in _ROUNDS:
        search.lay_out(*cells)
        search.descend()
    periods = [log.dt for log in listed if log.dt]
    labels = replace(listed[0].labels, conditions=())
    return replace(search.cell(), dt=min(periods, default=None), labels=labels)


@dataclass(frozen=True, eq=False)
class _Point:
    """The best `coefficients` at some `settings`, with the weighted rows that gave them."""

    settings: Array
    design: Array
    gram: Array
    coefficients: Array
    cost: float


class _Search:
    """Settings are the logarithms of `Transport`, then each record's start over the charge span."""

    layout: Layout
    penalty: Array
    point: _Point

    def __init__(self, records: list[Record], starts: Array) -> None:
        self.records = records
        self.edges = np.cumsum([0, *(len(record.rows) for record in records)])
        volts = np.concatenate([record.volts for record in records])
        self.level, self.spread = float(volts.mean()), float(volts.std())
        self.volts = volts - self.level
        currents = np.concatenate([record.currents[record.rows] for record in records])
        self.current = float(np.sqrt(np.mean(currents**2)))
        passed = [
            s + charge_passed(r.currents, r.steps) for r, s in zip(records, starts, strict=True)
        ]
        self.span = float(np.ptp(np.concatenate(passed)))
        self.duration = 3600.0 * self.span / self.current * 2.0
        self.settings = np.concatenate([_TRANSPORT[0], starts / self.span])
        self.noise = np.full(len(records), self.spread)
        self.fitted: Cell | None = None

    def unpack(self, settings: Array) -> tuple[Transport, Array]:
        sizes = [self.duration, self.duration, self.current, self.current, self.duration]
        return Transport(*(np.exp(settings[:5]) * sizes).tolist()), settings[5:] * self.span

    def lay_out(self, curve_cells: int, resistance_cells: int) -> None:
        """Span the charges now reached, and choose the weights and the smoothing afresh."""
        transport, starts = self.unpack(self.settings)
        pairs = zip(self.records, starts, strict=True)
        surface = np.concatenate(
            [s + transport.load(r.currents, r.steps).surface for r, s in pairs]
        )
        self.settings[5:] -= surface.min() / self.span
        top = float(np.ptp(surface))
        bases = Basis(0.0, top, curve_cells), Basis(0.0, top, resistance_cells)
        self.layout = Layout(*bases, _lags(self.records, self.duration), self.current)
        self.weights = _weights(self.records, self.noise)
        self.target = self.weights * self.volts
        design = self.design(self.settings)
        bends = _bends(self.fitted)
        smoothing = np.array(
            FIX or _choose_smoothing(self.layout, design, self.target, self.edges, bends)
        )
        self.smoothing = smoothing
        self.penalty = self.layout.penalty(smoothing, bends)
        self.point = self.solve(self.settings, design)

    def design(self, settings: Array) -> Array:
        transport, starts = self.unpack(settings)
        design = np.vstack(
            [
                self.layout.design(record, transport.load(record.currents, record.steps), start)
                for record, start in zip(self.records, starts, strict=True)
            ]
        )
        design *= self.weights[:, None]
        return design

    def solve(self, settings: Array, design: Array) -> _Point:
        gram = design.T @ design + self.penalty
        coefficients = self.layout.solve(gram, design.T @ self.target)
        errors = design @ coefficients - self.target
        cost = errors @ errors + coefficients @ self.penalty @ coefficients
        return _Point(settings, design, gram, coefficients, float(cost))

    def predict(self, settings: Array) -> Array:
        transport, starts = self.unpack(settings)
        cell = self.layout.cell(self.point.coefficients, transport)
        pairs = zip(self.records, starts, strict=True)
        return np.concatenate(
            [cell.voltages(transport.load(r.currents, r.steps), s)[r.rows] for r, s in pairs]
        )

    def slopes(self) -> Array:
        """Return the change in each weighted reading with each setting."""
        settings, count = self.point.settings, len(self.records)
        # A start moves only its own record, so one run nudges them all.
        nudges = _NUDGE * np.repeat(np.eye(6), [1] * 5 + [count], axis=1)
        runs = np.column_stack([self.predict(settings + nudge) for nudge in nudges])
        slopes = (runs - self.predict(settings)[:, None]) * (self.weights / _NUDGE)[:, None]
        owners = np.repeat(np.eye(count), np.diff(self.edges), axis=0)
        return np.hstack([slopes[:, :5], slopes[:, 5:] * owners])

    def step(self, slopes: Array, reach: float) -> Array:
        """Return the settings that are best to first order, no further away than `reach`."""
        point = self.point
        box = np.outer([-reach, reach], np.append(np.ones(5), np.full(len(self.records), 0.05)))
        box[:, :5] = np.clip(box[:, :5], *(_TRANSPORT[1:] - point.settings[:5]))
        cross, own = point.design.T @ slopes, slopes.T @ slopes
        # The damping also settles the one shift of all starts that changes nothing.
        own += np.diag(1e-4 * point.cost + 1e-6 * own.diagonal())
        gram = np.block([[point.gram, cross], [cross.T, own]])
        moment = np.concatenate([point.design.T @ self.target, slopes.T @ self.target])
        moment[-len(own) :] *= 1.0
        change = self.layout.solve(gram, moment, box)[self.layout.size :]
        change[5:] -= change[5:].mean()
        return np.asarray(point.settings + change)

    def descend(self) -> None:
        """Take Gauss-Newton steps in a trust region, solving for the curves after each."""
        reach, slopes = 1.0, self.slopes()
        for _ in range(_MOST_STEPS):
            settings = self.step(slopes, reach)
            trial = self.solve(settings, self.design(settings))
            gain = 1.0 - trial.cost / self.point.cost
            if gain > 0.0:
                self.point = trial
            if abs(gain) < 2e-3:
                break
            reach, slopes = (reach, self.slopes()) if gain > 0.0 else (reach / 4.0, slopes)
        self.settings = self.point.settings.copy()
        errors = np.split(self.predict(self.settings) - self.volts, self.edges[1:-1])
        self.noise = np.array([np.sqrt(np.mean(e**2)) for e in errors]) + 1e-6 * self.spread
        self.fitted = self.cell()

    def cell(self) -> Cell:
        transport, starts = self.unpack(self.point.settings)
        cell = self.layout.cell(self.point.coefficients, transport, float(starts.max()))
        curve = cell.open_circuit
        return replace(cell, open_circuit=Spline(curve.basis, curve.coefficients + self.level))


def _lags(records: list[Record], duration: float) -> list[tuple[Law, float]]:
    """Return branches at fixed ratios of time, which together can stand for any slow response."""
    shortest = min(record.dt for record in records) / 2.0
    longest = max(duration / TOP, shortest)
    count = min(1 + round(np.log(longest / shortest) / np.log(_LAG_RATIO)), 8)
    times = [0.0, *np.geomspace(shortest, longest, count).tolist()]
    laws: tuple[tuple[Law, list[float]], ...] = (("ohmic", times), ("reaction", times[: REACT + 1]))
    return [(law, seconds) for law, some in laws for seconds in some]


def _weights(records: list[Record], noise: Array) -> Array:
    """Return weights whose squares sum to one, with less for records that fit unusually badly."""
    typical = np.median(np.repeat(noise, [len(record.rows) for record in records]))
    parts = []
    for record, size in zip(records, np.maximum(noise, typical), strict=True):
        squares = np.ones(len(record.rows))
        # A run takes its charge from these rows, so an error in them stays to its end.
        squares[:WARMUP_ROWS] += WARM * len(squares) / WARMUP_ROWS
        parts.append(np.sqrt(squares) / size)
    weights = np.concatenate(parts)
    return np.asarray(weights / np.linalg.norm(weights))


def _bends(cell: Cell | None) -> Array:
    """Return penalty weights that are low where the open-circuit curve is steep."""
    if cell is None:
        return np.ones(1)
    rises = np.diff(cell.open_circuit(np.linspace(*cell.charge_range, 49)))
    return np.asarray(
        1.0
        / np.maximum(rises / (np.median(rises) + 0.1 * rises.mean() + 1e-300), 1.0) ** (2 * KNEE)
    )


def _choose_smoothing(
    layout: Layout, design: Array, target: Array, edges: Array, bends: Array
) -> Array:
    """Return the two smoothings that best predict held-out blocks, as errors come in long runs."""
    sizes = np.diff(edges)
    fold = np.concatenate([(np.arange(n) * _BLOCKS // n + i) % _FOLDS for i, n in enumerate(sizes)])
    joined = np.column_stack([design, target])
    parts = [(rows := joined[fold == index]).T @ rows for index in range(_FOLDS)]
    whole = np.sum(parts, axis=0)

    def error(smoothing: Array) -> float:
        penalty, total = layout.penalty(smoothing, bends), 0.0
        for part in parts:
            kept = whole - part
            solved = np.append(layout.solve(kept[:-1, :-1] + penalty, kept[-1, :-1]), -1.0)
            total += solved @ part @ solved
        return total

    best = np.array([1e-7, 1e-4])
    for which in (1, 0):
        best = min((np.where(np.arange(2) == which, s, best) for s in _SMOOTHINGS), key=error)
    return best
