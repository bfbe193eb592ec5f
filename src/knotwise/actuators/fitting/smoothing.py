"""Choosing the curve's smoothing, and scoring a candidate on held-out stretches."""

import math

import numpy as np
from scipy.linalg.lapack import dsygvd

from ..._core.arrays import Array
from .candidate import Trial, curvature
from .descent import FLOOR, descend, newton_step, penalised
from .problem import STRETCHES

_BANDWIDTHS = np.geomspace(4.0, 0.001, 49)
"""Smoothing s on n readings averages over about (s / n)^(1/4) of the command range."""


def straight(trial: Trial) -> float:
    """Return the smoothing that leaves only a line."""
    return float(trial.readings * _BANDWIDTHS[0] ** 4)


def correlation_rows(trial: Trial) -> float:
    """Return how many readings it takes to make one independent error; 1 for white noise."""
    residual = trial.residual
    length = len(residual) // STRETCHES
    if length < 2:
        return 1.0
    total = residual @ residual + FLOOR * len(residual)
    sums = residual[: length * STRETCHES].reshape(STRETCHES, length).sum(axis=1)
    neighbours = min(float(residual[1:] @ residual[:-1] / total), 0.99)
    rows = max(float(sums @ sums / total), (1.0 + neighbours) / (1.0 - neighbours))
    return rows if rows > 2.2 else 1.0


def evidence_costs(trial: Trial, rows: float = 1.0) -> tuple[Array, Array, Array]:
    """Return smoothings, minus twice the log of their marginal likelihoods, and their freedoms.

    `rows` readings count as one.
    """
    smoothings, steps, scales, bends = _path(trial, trial.gram)
    gram, free = trial.gram, len(trial.candidate.free)
    curves = trial.candidate.coefficients + steps[:, free:]
    bend = ((curves @ curvature(trial.candidate.basis)) * curves).sum(axis=1)
    squares = np.maximum(_squares(gram, steps), 0.0) + smoothings * np.maximum(bend, 0.0)
    states = 0 if trial.problem.static else len(trial.lifts)
    spare = max(trial.readings / rows - free - states - 2, 0.0)
    costs = spare * np.log(squares + FLOOR * trial.readings) + np.log(scales).sum(axis=1)
    costs -= (trial.candidate.basis.size - 2) * np.log(smoothings)
    freedoms = len(bends) + states - smoothings * (bends / scales).sum(axis=1)
    return smoothings, costs - costs.min(), freedoms


def choose_smoothing(trial: Trial, rows: float) -> float:
    """Return the smoothing for residuals of which `rows` make one independent error."""
    if trial.candidate.basis.family == "polynomial":
        return 0.0
    smoothings, costs, _ = evidence_costs(trial)
    # A line is kept unless the likelihood-ratio test rejects it.
    choice = 0 if costs[0] < 3.0 else int((costs < 0.5).argmax())
    if rows > 1.0 and choice > 0:
        # The likelihood takes a slow error for detail of the curve. Held-out stretches do not.
        total, errors = trial.folds.sum(axis=0), []
        for fold in trial.folds[trial.counts > 0]:
            errors.append(_squares(fold, _path(trial, total - fold)[1][: choice + 1]))
        excess = np.array(errors)
        excess -= excess[:, [excess.sum(axis=0).argmin()]]
        margin = MARGIN * excess.std(axis=0) / math.sqrt(max(len(excess) - 1, 1))
        choice = int((excess.mean(axis=0) <= margin).argmax())
    return float(smoothings[choice])


MARGIN = 1.0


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
    return np.maximum(squares, 0.0) / trial.counts[used], steps


def _squares(gram: Array, steps: Array) -> Array:
    """Return the sum of squared errors after each of `steps`."""
    change: Array = ((steps @ gram[:-1, :-1] - 2.0 * gram[-1, :-1]) * steps).sum(axis=1)
    return change + float(gram[-1, -1])


def _path(trial: Trial, gram: Array) -> tuple[Array, Array, Array, Array]:
    """Return the unconstrained step at every smoothing, from one joint diagonalisation.

    Also returns the smoothings, and the diagonals of the Hessian at each and of the penalty.
    """
    candidate, free = trial.candidate, len(trial.candidate.free)
    smoothings = trial.readings * _BANDWIDTHS**4
    middle = float(trial.gram[free:-1, free:-1].trace()) * candidate.basis.spacing**4 + 1e-12
    hessian, moment = penalised(trial, gram, middle)
    penalty = np.zeros_like(hessian)
    penalty[free:, free:] = curvature(candidate.basis)
    bends, modes, _ = dsygvd(penalty, hessian)
    bends[: free + 2] = 0.0
    scales = np.maximum(1.0 - middle * bends, 0.0) + smoothings[:, None] * bends
    pull = (penalty[:, free:] @ candidate.coefficients) @ modes
    pull[: free + 2] = 0.0
    steps = ((moment @ modes - (smoothings - middle)[:, None] * pull) / scales) @ modes.T
    return smoothings, steps, scales, bends
