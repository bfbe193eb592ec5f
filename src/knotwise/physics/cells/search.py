"""A descent over a cell's transport and starts, around one quadratic solve for its curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Mask
from ..._model import WARMUP_ROWS
from ...splines import Basis
from .bounded import solve_bounded
from .circuit import Tables, voltages
from .model import Cell
from .problem import Layout, Smoothing
from .records import Record
from .transport import (
    HOUR,
    SURFACE,
    WARMTH_LIMITS,
    WARMTH_SPREAD,
    Law,
    Transport,
    Wiring,
    charge_passed,
    load_of,
)

_TRANSPORT = np.log(
    [(0.02, 2e-4, 0.6), (0.3, 0.006, 6.0), (1.0, 0.04, 20.0), (8.0, 1.5, 1e3), (0.15, 0.02, 0.6)]
).T
"""The first guess and the limits of `Transport`, over the typical duration or current."""
_SHARED = _TRANSPORT.shape[1]
_CHARGE_UNIT = 0.05
_START_LIMITS = np.array([(-np.inf, np.inf), np.divide(WARMTH_LIMITS, WARMTH_SPREAD), (-9, 9)]).T
_PRIOR_SHARE = 0.002
"""One spread of warmth or of earlier current has to lower a record's squared error by this."""
_WARMUP_SHARE = 0.01
_FOLDS, _BLOCKS = 4, 24
_MOST_STEPS, _LEAST_GAIN, _NUDGE = 12, 2e-3, 1e-6
_MOST_READINGS = 25_000
"""Beyond this, every current still drives the model, but only some readings are fitted."""
_EXACT = 1e-11
"""Added to the cost, so that rounding neither steers an exact fit nor undoes its damping."""
_DOUBT = 0.05
"""How wrong the model's own swings may be, before an error counts as a spike."""


@dataclass(frozen=True, eq=False)
class _Point:
    """The best `coefficients` at some `settings`, with the normal equations that gave them."""

    settings: Array
    gram: Array
    moment: Array
    coefficients: Array
    cost: float


class Search:
    """Settings are the logarithms of `Transport`, then each record's `Start`, all of unit size.

    Voltages count from their mean in units of their spread, to suit the solver's tolerances.
    """

    layout: Layout
    design: Array
    """The weighted rows of the latest trial. They are too large to allocate for each."""
    smoothing: Smoothing = (-7, -4)
    point: _Point

    def __init__(self, records: list[Record], charges: Array) -> None:
        self.given = self.records = records
        volts = np.concatenate([record.volts for record in records])
        self.level, self.spread = float(volts.mean()), float(volts.std())
        self.current = float(np.sqrt(np.mean(np.concatenate([r.currents for r in records]) ** 2)))
        pairs = zip(records, charges, strict=True)
        span = np.ptp(np.concatenate([q + charge_passed(r.currents, r.steps) for r, q in pairs]))
        self.duration = float(HOUR * span / self.current)
        self.units = np.array([_CHARGE_UNIT * span, WARMTH_SPREAD, self.current])
        starts = np.outer(charges / self.units[0], [1.0, 0.0, 0.0])
        self.settings = np.append(_TRANSPORT[0], starts)
        self.limits = np.hstack([_TRANSPORT[1:], np.tile(_START_LIMITS, len(records))])
        self.noise = np.full(len(records), 0.1)
        self.lags, self.near = self._lags(), np.empty(0)
        self.wiring = Wiring.of(self.lags)

    def lay_out(self, curve_cells: int, resistance_cells: int) -> None:
        """Span the charges now reached, and choose the weights and the smoothing afresh."""
        surface = np.concatenate([load[:, SURFACE] for load, _ in self._loads(self.settings)])
        self.settings[_SHARED::3] -= surface.min() / self.units[0]
        bases = (Basis(0.0, float(np.ptp(surface)), n) for n in (curve_cells, resistance_cells))
        self.layout = Layout(next(bases), next(bases), self.lags, self.current)
        if len(self.near) != self.layout.size:
            self.near = np.zeros(self.layout.size)
        self._weigh()
        self.design = np.empty((len(self.target), self.layout.size))
        self._smooth()

    def _smooth(self) -> None:
        """Choose the smoothing afresh, and solve for the curves."""
        self._fill(self.settings)
        # Errors come in long runs, so whole blocks are held out.
        blocks = [np.arange(n) * _BLOCKS // n + i for i, n in enumerate(map(len, self.rows))]
        folds, normals = np.concatenate(blocks) % _FOLDS, []
        for fold in range(_FOLDS):
            rows, target = self.design[folds == fold], self.target[folds == fold]
            normals.append((rows.T @ rows, target @ rows, float(target @ target)))
        whole = np.sum([gram for gram, *_ in normals], axis=0)
        near = self._solve(self.settings, whole).coefficients
        self.smoothing = self.layout.best_smoothing(normals, self.smoothing, near)
        self.point = self._solve(self.settings, whole)

    def descend(self) -> bool:
        """Take Gauss-Newton steps in a trust region, and tell whether they gained anything."""
        reach, linear, before = 1.0, self._linearised(), self.point.cost
        for _ in range(_MOST_STEPS):
            trial = self._trial(self._step(*linear, reach))
            gain = 1.0 - trial.cost / self.point.cost
            if gain > 0.0:
                self.point = trial
            if abs(gain) < _LEAST_GAIN:
                break
            reach, linear = (reach, self._linearised()) if gain > 0.0 else (reach / 4.0, linear)
        self.settings = self.point.settings.copy()
        return self.point.cost < (1.0 - _LEAST_GAIN) * before

    def review(self) -> None:
        """Decide afresh which readings are spikes, and measure each record's noise."""
        runs = [self.level + self.spread * run for run in self._runs(self.settings, self._tables())]
        self.records = [
            r.without_spikes(run, _DOUBT) for r, run in zip(self.given, runs, strict=True)
        ]
        errors = (run[r.rows] - r.volts for r, run in zip(self.records, runs, strict=True))
        self.noise = np.array([np.sqrt(np.mean(e**2)) for e in errors]) / self.spread + 1e-5

    def cell(self) -> Cell:
        """Return the best cell so far."""
        return Cell(
            *self.layout.curves(self.spread * self.point.coefficients, self.level),
            Transport(*self._transport(self.settings).tolist()),
            start_charge=float(self.settings[_SHARED::3].max() * self.units[0]),
            typical_current=self.current,
            noise=self.spread * self._typical_noise(),
        )

    def agreeing(self) -> Mask:
        """Tell for each record whether any cell of the others comes near it."""
        return self.noise <= max(5.0 * self._typical_noise(), 0.05)

    def _typical_noise(self) -> float:
        return float(np.median(np.repeat(self.noise, [len(r.rows) for r in self.records])))

    def _weigh(self) -> None:
        """Weigh the readings, with less for records that fit unusually badly, and the starts."""
        counts = np.array([len(record.rows) for record in self.records])
        trusts = 1.0 / np.maximum(self.noise, self._typical_noise()) ** 2
        share = min(1.0, _MOST_READINGS / counts.sum())
        # A fixed stride could fall in step with a train of pulses.
        chance, self.rows, parts, volts = np.random.default_rng(0), [], [], []
        for record, count, trust in zip(self.records, counts, trusts, strict=True):
            kept = (chance.random(count) < share) | (np.arange(count) < WARMUP_ROWS)
            parts.append(np.full(kept.sum(), trust / share))
            # A run takes its charge from these rows, so an error in them stays to its end.
            parts[-1][:WARMUP_ROWS] = trust * (1.0 + _WARMUP_SHARE * count / WARMUP_ROWS)
            self.rows.append(record.rows[kept])
            volts.append(record.volts[kept])
        self.parts = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, parts)]))]
        total = sum(part.sum() for part in parts)
        self.weights = np.sqrt(np.concatenate(parts) / total)
        self.target = self.weights * (np.concatenate(volts) - self.level) / self.spread
        costs = _PRIOR_SHARE * counts * trusts * self.noise**2 / total
        self.pulls = np.append(np.zeros(_SHARED), np.outer(costs, [0.0, 1.0, 1.0]))

    def _lags(self) -> list[tuple[Law, float]]:
        """Return branches about a factor of four apart, which together stand for any slow lag."""
        shortest = min(record.dt for record in self.records) / 2.0
        longest = max(self.duration / 8.0, shortest)
        count = min(1 + round(np.log2(longest / shortest) / 2.0), 8)
        times = [0.0, *np.geomspace(shortest, longest, count).tolist()]
        fast, slow = times[:3], times[3:][-3:]
        laws: dict[Law, list[float]] = {
            "ohmic": times,
            "charging": fast,
            "discharging": fast,
            "saturating": slow,
            "metallic": [0.0],
        }
        return [(law, seconds) for law, lags in laws.items() for seconds in lags]

    def _transport(self, settings: Array) -> Array:
        sizes = [self.duration, self.duration, self.current, self.current, self.duration]
        return np.asarray(np.exp(settings[:_SHARED]) * sizes)

    def _loads(self, settings: Array) -> Iterator[tuple[Array, Array]]:
        transport, starts = self._transport(settings), settings[_SHARED:].reshape(-1, 3)
        for record, start in zip(self.records, starts * self.units, strict=True):
            yield load_of(record.currents, record.steps, start, transport, self.wiring.slow_rates)

    def _fill(self, settings: Array) -> None:
        for part, rows, load in zip(self.parts, self.rows, self._loads(settings), strict=True):
            self.layout.fill(self.design[part], *load, rows, self.weights[part])

    def _trial(self, settings: Array) -> _Point:
        self._fill(settings)
        return self._solve(settings, self.design.T @ self.design)

    def _solve(self, settings: Array, squares: Array) -> _Point:
        penalty, moment = self.layout.penalty(self.smoothing), self.target @ self.design
        self.near = solved = self.layout.solve(gram := squares + penalty, moment, self.near)
        errors = self.design @ solved - self.target
        cost = errors @ errors + solved @ penalty @ solved + self.pulls @ settings**2
        return _Point(settings, gram, moment, solved, float(cost) + _EXACT)

    def _tables(self) -> Tables:
        curve, branches = self.layout.curves(self.point.coefficients)
        return Tables.of(curve, [branch.resistance for branch in branches])

    def _runs(self, settings: Array, tables: Tables) -> Iterator[Array]:
        return (voltages(*load, *self.wiring[:2], *tables) for load in self._loads(settings))

    def _linearised(self) -> tuple[Array, Array]:
        """Return the Gram and moment of the curves, followed by a change in the settings."""
        point, tables, size = self.point, self._tables(), self.layout.size

        def predict(settings: Array) -> Array:
            pairs = zip(self._runs(settings, tables), self.rows, strict=True)
            return np.concatenate([run[rows] for run, rows in pairs])

        # A start moves only its own record, so one run nudges the same entry of them all.
        entries = np.append(np.arange(_SHARED), _SHARED + np.tile(np.arange(3), len(self.rows)))
        runs = [predict(point.settings + _NUDGE * (entries == e)) for e in range(_SHARED + 3)]
        slopes = (np.array(runs) - predict(point.settings)) * self.weights / _NUDGE
        cross, own = np.zeros((len(entries), size)), np.zeros((len(entries), len(entries)))
        pulled = -self.pulls * point.settings
        for record, part in enumerate(self.parts):
            moved = np.append(np.arange(_SHARED), _SHARED + 3 * record + np.arange(3))
            cross[moved] += slopes[:, part] @ self.design[part]
            own[np.ix_(moved, moved)] += slopes[:, part] @ slopes[:, part].T
            pulled[moved] += slopes[:, part] @ self.target[part]
        # The damping also settles the one shift of all charges that changes nothing.
        own += np.diag(self.pulls + 1e-4 * point.cost + 1e-6 * own.diagonal())
        return np.block([[point.gram, cross.T], [cross, own]]), np.append(point.moment, pulled)

    def _step(self, gram: Array, moment: Array, reach: float) -> Array:
        """Return the settings that are best to first order, no further away than `reach`."""
        point = self.point
        box = np.clip(self.limits - point.settings, -reach, reach)
        lower, upper = np.hstack([self.layout.limits, box])
        start = np.append(point.coefficients, np.clip(0.0, *box))
        change = solve_bounded(gram, moment, lower, upper, start)[self.layout.size :]
        change[_SHARED::3] -= change[_SHARED::3].mean()
        return np.asarray(point.settings + change)
