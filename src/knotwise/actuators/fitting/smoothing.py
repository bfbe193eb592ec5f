"""Choosing the curve's smoothing, and scoring a candidate on held-out stretches."""

import math

import numpy as np
from scipy.linalg.lapack import dsytrd, dtrtrs

from ..._core.arrays import Array
from ..._core.kernels import kernel
from ..._core.solvers import cholesky_of
from .descent import descend, newton_step, penalised
from .passes.candidate import Trial, curvature_root
from .passes.quadratic import energy
from .problem import FLOOR

UNDETERMINED = "The logs leave the curve undetermined. Record more command levels."
_BANDWIDTHS = np.geomspace(1.5, 0.001, 45)
"""Smoothing s on n readings averages over about (s / n)^(1/4) of the command range."""
_FOURTH_POWERS = _BANDWIDTHS**4
_USUAL_BEND = 3.0
"""The intensity of white noise in the second derivative. It makes sags of a quarter of the span."""


def straight(trial: Trial) -> float:
    """Return the smoothing that leaves only a line."""
    return float(trial.readings * _BANDWIDTHS[0] ** 4)


def evidence_costs(trial: Trial, rows: float = 1.0) -> tuple[Array, Array, Array]:
    """Return smoothings, minus twice the log of their marginal likelihoods, and their freedoms.

    `rows` readings count as one.
    """
    candidate, free = trial.candidate, len(trial.candidate.free)
    states = 0 if trial.problem.static else len(trial.lifts)
    spare = max(trial.readings / rows - free - states - 2, 0.0)
    smoothings = trial.readings * _FOURTH_POWERS
    costs, freedoms = np.empty(len(smoothings)), np.empty(len(smoothings))
    parameters = free + candidate.basis.size + states
    if not trial.paths:
        trial.paths.append(_path(trial))
    _score(*trial.paths[0], smoothings, trial.readings, rows, spare, parameters, costs, freedoms)
    return smoothings, costs, freedoms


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
            straight(trial) if two_levels else choose_smoothing(trial, trial.correlation_rows)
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
    pairs = zip(trial.folds[used], steps, strict=True)
    squares = [energy(fold, np.append(step, -1.0)) for fold, step in pairs]
    # Leaving a fold out cannot help on it. Where the step says so, it has gone too far to trust.
    return np.maximum(squares, trial.folds[used, -1, -1]) / trial.counts[used], steps


def _path(trial: Trial) -> tuple[float, float, Array, Array]:
    r"""Reduce the unconstrained fit at every smoothing to one tridiagonal system.

    Let H be the Hessian at a middling smoothing m, R'R the curvature, and z = R c for the best
    curve there. Against m, the least loss at m + d and the Hessian's determinant change by

    .. math:: + d z' (I + d M)^{-1} z, \qquad \times \det(I + d M), \qquad M = R H^{-1} R'

    Returns m, its loss, and the two diagonals of M bordered by z, after the rotation that makes it
    tridiagonal. That leaves all of z in the first entry.
    """
    candidate, free = trial.candidate, len(trial.candidate.free)
    weight = sum(trial.gram.diagonal()[free:-1].tolist())
    middle, root = weight * candidate.basis.spacing**4 + 1e-12, curvature_root(candidate.basis)
    hessian, moment = penalised(trial, trial.gram, middle)
    cholesky = cholesky_of(hessian, UNDETERMINED)
    sides = np.zeros((1 + len(root), len(moment)))
    sides[0], sides[1:, free:] = moment, root
    white, bends = dtrtrs(cholesky, sides.T, 1)[0], root.dot(candidate.coefficients)
    bordered = white.T.dot(white)
    bordered[1:, 0] += bends
    _, diagonal, beside, _, _ = dsytrd(bordered, 1)
    loss = trial.gram.item(-1) + middle * float(bends.dot(bends)) - diagonal.item(0)
    return middle, loss, diagonal, beside


@kernel
def _score(
    middle: float,
    loss: float,
    diagonal: Array,
    beside: Array,
    smoothings: Array,
    readings: int,
    rows: float,
    spare: float,
    parameters: int,
    costs: Array,
    freedoms: Array,
) -> None:
    """Fill `costs` and `freedoms` from `_path`, by elimination from the last row up."""
    least, bends = math.inf, len(beside)
    for index in range(len(smoothings)):
        smoothing = smoothings[index]
        change, lowest = smoothing - middle, min(smoothing / middle, 1.0)
        # `slope` is the pivot's derivative by the smoothing, and `shrunk` that of `volume`.
        inverse, slope, volume, product, shrunk = 1.0, 0.0, 0.0, 1.0, 0.0
        for row in range(bends, 0, -1):
            passed = beside[row] ** 2 * change * inverse if row < bends else 0.0
            slope = diagonal[row] - passed * (2.0 - change * slope * inverse)
            pivot = max(1.0 + change * (diagonal[row] - passed), lowest)
            inverse, product = 1.0 / pivot, product * pivot
            shrunk += slope * inverse
            if row % 16 == 1:
                volume, product = volume + math.log(product), 1.0
        squares = max(loss + change * beside[0] ** 2 * inverse, 0.0) + FLOOR * readings
        cost = spare * math.log(squares) + volume - bends * math.log(smoothing)
        # Curves of real devices have a usual bend, which decides where the readings cannot. A
        # straighter curve is only doubted when slow errors leave little other evidence.
        surprise = math.log(squares * rows / readings / smoothing / _USUAL_BEND) / 2.0
        costs[index] = cost + max(surprise, -2.5 if rows > 1.0 else 0.0) ** 2
        freedoms[index], least = parameters - smoothing * shrunk, min(least, costs[index])
    for index in range(len(costs)):
        costs[index] -= least
