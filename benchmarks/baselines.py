"""The models that an engineer would script with SciPy: a curve, one lag and a delay."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import minimize_scalar
from scipy.signal import lfilter

WARMUP = 20
CURVES = {"linear": (1, 2), "cubic": (3, 2), "12-knot": (3, 12)}


@dataclass
class CurveAndLag:
    spline: BSpline
    pole: float
    delay: int

    def simulate(self, commands, warmup):
        drives = _delayed(self.spline(commands), self.delay)
        row, level = _last_reading(warmup, drives)
        free = _lagged(drives[row + 1 :], self.pole) + level * _decay(self.pole, len(drives) - row)
        return np.concatenate([np.full(row + 1, level), free])


def fit_curve_and_lag(records, curve="12-knot", delays=range(11)):
    """Minimise free-run error over (commands, outputs) pairs, by variable projection.

    `curve` is one of `CURVES`, or the number of knots of a cubic spline.
    """
    degree, breaks = CURVES[curve] if isinstance(curve, str) else (3, curve)
    commands = np.concatenate([command for command, _ in records])
    knots = np.pad(np.linspace(commands.min(), commands.max(), breaks), degree, mode="edge")
    designs = [BSpline.design_matrix(command, knots, degree).toarray() for command, _ in records]

    def solve(log_lag, delay):
        pole, rows, targets = np.exp(-np.exp(-log_lag)), [], []
        for design, (_, output) in zip(designs, records, strict=True):
            row, level = _last_reading(output[:WARMUP], output[np.isfinite(output)])
            rows.append(_lagged(_delayed(design, delay)[row + 1 :], pole))
            targets.append(output[row + 1 :] - level * _decay(pole, len(output) - row))
        rows, targets = np.concatenate(rows), np.concatenate(targets)
        if np.isnan(targets).any():
            rows, targets = rows[np.isfinite(targets)], targets[np.isfinite(targets)]
        coefficients = np.linalg.lstsq(rows.T @ rows, rows.T @ targets)[0]
        errors = rows @ coefficients - targets
        return errors @ errors, CurveAndLag(BSpline(knots, coefficients, degree), pole, delay)

    def best_for(delay):
        found = minimize_scalar(
            lambda log_lag: solve(log_lag, delay)[0], bounds=(-2, 8), options={"xatol": 1e-2}
        )
        return solve(found.x, delay)

    return min(map(best_for, delays), key=lambda pair: pair[0])[1]


def free_run_rmse(model, records):
    """Score anything that has `simulate(commands, warmup)` on the rows after the warm-up."""
    errors = [(model.simulate(u, y[:WARMUP]) - y)[WARMUP:] for u, y in records]
    return float(np.sqrt(np.nanmean(np.concatenate(errors) ** 2)))


def _last_reading(warmup, fallback):
    rows = np.flatnonzero(np.isfinite(warmup))
    return (rows[-1], warmup[rows[-1]]) if len(rows) else (0, fallback[0])


def _delayed(values, delay):
    return values[np.maximum(np.arange(len(values)) - delay, 0)]


def _lagged(values, pole):
    return lfilter([1 - pole], [1, -pole], values, axis=0)


def _decay(pole, rows):
    decay = np.zeros(rows - 1)
    lasting = min(rows - 1, int(-40 / np.log(pole)) + 1)
    decay[:lasting] = pole ** np.arange(1, lasting + 1)
    return decay
