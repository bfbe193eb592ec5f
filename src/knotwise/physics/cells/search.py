"""A descent over a cell's transport and starts, around one quadratic solve for its curves."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..._core.arrays import Array
from ..._model import WARMUP_ROWS
from ...splines import Basis, Spline
from .model import Cell
from .problem import Layout
from .records import Record
from .transport import (
    HOUR,
    WARMTH_LIMITS,
    WARMTH_SPREAD,
    Law,
    Load,
    Start,
    Transport,
    charge_passed,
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


@dataclass(frozen=True, eq=False)
class _Point:
    """The best `coefficients` at some `settings`, with the weighted rows that gave them."""

    settings: Array
    design: Array
    gram: Array
    coefficients: Array
    cost: float


class Search:
    """Settings are the logarithms of `Transport`, then each record's `Start`, all of unit size.

    Voltages count from their mean in units of their spread, to suit the solver's tolerances.
    """

    layout: Layout
    penalty: Array
    point: _Point

    def __init__(self, records: list[Record], charges: Array) -> None:
        self.records, self.counts = records, np.array([len(record.rows) for record in records])
        volts = np.concatenate([record.volts for record in records])
        self.level, self.spread = float(volts.mean()), float(volts.std())
        self.volts = (volts - self.level) / self.spread
        self.current = float(np.sqrt(np.mean(np.concatenate([r.currents for r in records]) ** 2)))
        pairs = zip(records, charges, strict=True)
        span = np.ptp(np.concatenate([q + charge_passed(r.currents, r.steps) for r, q in pairs]))
        self.duration = float(HOUR * span / self.current)
        self.units = np.array([_CHARGE_UNIT * span, WARMTH_SPREAD, self.current])
        starts = np.outer(charges / self.units[0], [1.0, 0.0, 0.0])
        self.settings = np.append(_TRANSPORT[0], starts)
        self.limits = np.hstack([_TRANSPORT[1:], np.tile(_START_LIMITS, len(records))])
        self.noise = np.full(len(records), 0.1)

    def lay_out(self, curve_cells: int, resistance_cells: int) -> None:
        """Span the charges now reached, and choose the weights and the smoothing afresh."""
        surface = np.concatenate([load.surface for load in self._loads(self.settings)])
        self.settings[_SHARED::3] -= surface.min() / self.units[0]
        bases = (Basis(0.0, float(np.ptp(surface)), n) for n in (curve_cells, resistance_cells))
        self.layout = Layout(next(bases), next(bases), self._lags(), self.current)
        self._weigh()
        design = self._design(self.settings)
        # Errors come in long runs, so whole blocks are held out.
        folds = [(np.arange(n) * _BLOCKS // n + i) % _FOLDS for i, n in enumerate(self.counts)]
        self.penalty = self.layout.best_penalty(design, self.target, np.concatenate(folds))
        self.point = self._solve(self.settings, design)

    def descend(self) -> None:
        """Take Gauss-Newton steps in a trust region, solving for the curves after each."""
        reach, slopes = 1.0, self._slopes()
        for _ in range(_MOST_STEPS):
            settings = self._step(slopes, reach)
            trial = self._solve(settings, self._design(settings))
            gain = 1.0 - trial.cost / self.point.cost
            if gain > 0.0:
                self.point = trial
            if abs(gain) < _LEAST_GAIN:
                break
            reach, slopes = (reach, self._slopes()) if gain > 0.0 else (reach / 4.0, slopes)
        self.settings = self.point.settings.copy()
        errors = np.split(self._predict(self.settings) - self.volts, np.cumsum(self.counts)[:-1])
        self.noise = np.array([np.sqrt(np.mean(e**2)) for e in errors]) + 1e-5

    def cell(self) -> Cell:
        """Return the best cell so far."""
        coefficients = self.spread * self.point.coefficients
        cell = self.layout.cell(coefficients, self._transport(self.settings))
        return replace(
            cell,
            open_circuit=Spline(self.layout.curve, cell.open_circuit.coefficients + self.level),
            start_charge=float(self.settings[_SHARED::3].max() * self.units[0]),
            noise=self.spread * self._typical_noise(),
        )

    def agreeing(self) -> list[Record]:
        """Return the records, less any that no cell of the others comes near."""
        limit = max(5.0 * self._typical_noise(), 0.05)
        return [r for r, noise in zip(self.records, self.noise, strict=True) if noise <= limit]

    def _typical_noise(self) -> float:
        return float(np.median(np.repeat(self.noise, self.counts)))

    def _weigh(self) -> None:
        """Weigh the readings, with less for records that fit unusually badly, and the starts."""
        trust = 1.0 / np.maximum(self.noise, self._typical_noise()) ** 2
        parts = [np.full(count, share) for count, share in zip(self.counts, trust, strict=True)]
        for part in parts:
            # A run takes its charge from these rows, so an error in them stays to its end.
            part[:WARMUP_ROWS] *= 1.0 + _WARMUP_SHARE * len(part) / WARMUP_ROWS
        total = sum(part.sum() for part in parts)
        self.weights = np.sqrt(np.concatenate(parts) / total)
        self.target = self.weights * self.volts
        costs = _PRIOR_SHARE * self.counts * trust * self.noise**2 / total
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

    def _transport(self, settings: Array) -> Transport:
        sizes = [self.duration, self.duration, self.current, self.current, self.duration]
        return Transport(*(np.exp(settings[:_SHARED]) * sizes).tolist())

    def _loads(self, settings: Array) -> list[Load]:
        transport, starts = self._transport(settings), settings[_SHARED:].reshape(-1, 3)
        pairs = zip(self.records, (starts * self.units).tolist(), strict=True)
        return [transport.load(r.currents, r.steps, Start(*start)) for r, start in pairs]

    def _design(self, settings: Array) -> Array:
        design = np.vstack(list(map(self.layout.design, self.records, self._loads(settings))))
        design *= self.weights[:, None]
        return design

    def _solve(self, settings: Array, design: Array) -> _Point:
        gram = design.T @ design + self.penalty
        solved = self.layout.solve(gram, design.T @ self.target)
        errors = design @ solved - self.target
        cost = errors @ errors + solved @ self.penalty @ solved + self.pulls @ settings**2
        return _Point(settings, design, gram, solved, float(cost))

    def _predict(self, settings: Array) -> Array:
        cell = self.layout.cell(self.point.coefficients, self._transport(settings))
        pairs = zip(self.records, self._loads(settings), strict=True)
        return np.concatenate([cell.voltages(load)[record.rows] for record, load in pairs])

    def _slopes(self) -> sparse.csr_array:
        """Return the change in each weighted reading with each setting."""
        settings, count = self.point.settings, len(self.records)
        # A start moves only its own record, so one run nudges the same entry of them all.
        entries = np.append(np.arange(_SHARED), _SHARED + np.tile(np.arange(3), count))
        runs = [self._predict(settings + _NUDGE * (entries == e)) for e in range(_SHARED + 3)]
        slopes = ((np.array(runs) - self._predict(settings)) * self.weights / _NUDGE).T
        starts = sparse.block_diag(np.split(slopes[:, _SHARED:], np.cumsum(self.counts)[:-1]))
        return sparse.csr_array(sparse.hstack([slopes[:, :_SHARED], starts]))

    def _step(self, slopes: sparse.csr_array, reach: float) -> Array:
        """Return the settings that are best to first order, no further away than `reach`."""
        point = self.point
        cross, own = (slopes.T @ point.design).T, (slopes.T @ slopes).toarray()
        # The damping also settles the one shift of all charges that changes nothing.
        own += np.diag(self.pulls + 1e-4 * point.cost + 1e-6 * own.diagonal())
        gram = np.block([[point.gram, cross], [cross.T, own]])
        pulled = slopes.T @ self.target - self.pulls * point.settings
        moment = np.append(point.design.T @ self.target, pulled)
        box = np.clip(self.limits - point.settings, -reach, reach)
        change = self.layout.solve(gram, moment, box)[self.layout.size :]
        change[_SHARED::3] -= change[_SHARED::3].mean()
        return np.asarray(point.settings + change)
