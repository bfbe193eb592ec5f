"""Choosing the curve's smoothing, and scoring a candidate on held-out stretches."""

import numpy as np
from scipy.linalg.lapack import dsygvd

from ..._core.arrays import Array
from ..._core.errors import FitError
from .candidate import Trial, curvature
from .descent import FLOOR, descend, newton_step, penalised

_BANDWIDTHS = np.geomspace(1.5, 0.001, 45)
"""Smoothing s on n readings averages over about (s / n)^(1/4) of the command range."""
_FOURTH_POWERS = _BANDWIDTHS**4
_USUAL_BEND = 3.0
"""The intensity of white noise in the second derivative. It makes sags of a quarter of the span."""


def straight(trial: Trial) -> float:
    """Return the smoothing that leaves only a line."""
    return float(trial.readings * _BANDWIDTHS[0] ** 4)


def correlation_rows(trial: Trial) -> float:
    """Return how many readings it takes to make one independent error; 1 for white noise."""
    rows = _memory(trial.residual)
    if rows < 2.2:
        return 1.0
    if trial.problem.static:
        # Along a sorted table a slow error is the curve itself. Only repeats share an error.
        return min(rows, trial.readings / (1.0 + np.count_nonzero(np.diff(trial.problem.command))))
    # Errors that are slow against the response itself still average out of the curve's shape.
    prediction = trial.prediction[~np.isnan(trial.prediction - trial.problem.output)]
    return max(min(rows, _memory(prediction - prediction.mean())), 1.0)


def _memory(signal: Array) -> float:
    """Return the most that sums of neighbouring entries vary, against those of white noise."""
    total = most = float(signal @ signal) + FLOOR * len(signal)
    while len(signal) >= 32:
        signal = signal[:-1:2] + signal[1::2]
        most = max(most, float(signal @ signal))
    return most / total


def evidence_costs(trial: Trial, rows: float = 1.0) -> tuple[Array, Array, Array]:
    """Return smoothings, minus twice the log of their marginal likelihoods, and their freedoms.

    `rows` readings count as one.
    """
    smoothings, steps, scales, bends = _path(trial)
    gram, free = trial.gram, len(trial.candidate.free)
    curves = trial.candidate.coefficients + steps[:, free:]
    bend = ((curves @ curvature(trial.candidate.basis)) * curves).sum(axis=1)
    squares = np.maximum(_squares(gram, steps), 0.0) + smoothings * np.maximum(bend, 0.0)
    states = 0 if trial.problem.static else len(trial.lifts)
    spare = max(trial.readings / rows - free - states - 2, 0.0)
    costs = spare * np.log(squares + FLOOR * trial.readings) + np.log(scales).sum(axis=1)
    costs -= (trial.candidate.basis.size - 2) * np.log(smoothings)
    # Curves of real devices have a usual bend, which decides where the readings cannot. A
    # straighter curve is only doubted when slow errors leave little other evidence.
    variances = (squares + FLOOR * trial.readings) * rows / trial.readings
    surprise = np.log(variances / smoothings / _USUAL_BEND) / 2.0
    costs += np.maximum(surprise, -2.5 if rows > 1.0 else 0.0) ** 2
    freedoms = len(bends) + states - smoothings * (bends / scales).sum(axis=1)
    return smoothings, costs - costs.min(), freedoms


def choose_smoothing(trial: Trial, rows: float) -> float:
    """Return the smoothing for residuals of which `rows` make one independent error."""
    if trial.candidate.basis.family == "polynomial":
        return 0.0
    smoothings, costs, _ = evidence_costs(trial, rows)
    # A line is kept unless the likelihood-ratio test rejects it.
    return float(smoothings[0 if costs[0] < 3.0 else (costs < 0.5).argmax()])


def tune(trial: Trial, two_levels: bool = False) -> Trial:
    """Descend, choosing the smoothing again until the two agree."""
    for _ in range(4):
        trial = descend(trial)
        smoothing = (
            straight(trial) if two_levels else choose_smoothing(trial, correlation_rows(trial))
        )
        if 0.45 * trial.candidate.smoothing <= smoothing <= 2.2 * trial.candidate.smoothing:
            return trial
        trial = trial.having(smoothing=smoothing)
    return descend(trial)


def held_out(trial: Trial) -> tuple[Array, Array]:
    """Return each fold's mean squared error, and the step that refits the other folds.

    The refit is one constrained Newton step from the fit to all folds.
    """
    total, used = trial.folds.sum(axis=0), trial.counts > 0
    steps = np.array([newton_step(trial, total - fold)[0] for fold in trial.folds[used]])
    squares = [_squares(f, step[None])[0] for f, step in zip(trial.folds[used], steps, strict=True)]
    # Leaving a fold out cannot help on it. Where the step says so, it has gone too far to trust.
    return np.maximum(squares, trial.folds[used, -1, -1]) / trial.counts[used], steps


def _squares(gram: Array, steps: Array) -> Array:
    """Return the sum of squared errors after each of `steps`."""
    change: Array = ((steps @ gram[:-1, :-1] - 2.0 * gram[-1, :-1]) * steps).sum(axis=1)
    return change + float(gram[-1, -1])


def _path(trial: Trial) -> tuple[Array, Array, Array, Array]:
    """Return the unconstrained step at every smoothing, from one joint diagonalisation.

    Also returns the smoothings, and the diagonals of the Hessian at each and of the penalty.
    """
    candidate, free = trial.candidate, len(trial.candidate.free)
    smoothings = trial.readings * _FOURTH_POWERS
    middle = float(trial.gram[free:-1, free:-1].trace()) * candidate.basis.spacing**4 + 1e-12
    if not trial.modes:
        hessian = penalised(trial, trial.gram, middle)[0]
        penalty = np.zeros_like(hessian)
        penalty[free:, free:] = curvature(candidate.basis)
        bends, modes, failed = dsygvd(penalty, hessian)
        if failed:
            raise FitError("The logs leave the curve undetermined. Record more command levels.")
        bends[: free + 2] = 0.0
        trial.modes.extend([bends, modes])
    bends, modes = trial.modes
    scales = np.maximum(1.0 - middle * bends, 0.0) + smoothings[:, None] * bends
    pull = (curvature(candidate.basis) @ candidate.coefficients) @ modes[free:]
    pull[: free + 2] = 0.0
    steps = ((trial.gram[-1, :-1] @ modes - smoothings[:, None] * pull) / scales) @ modes.T
    return smoothings, steps, scales, bends
