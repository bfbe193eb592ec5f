"""The last trial: whether it means something, and how sure it is."""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from ..._core.arrays import Array
from ..._core.solvers import cholesky_of
from ...splines import Basis
from ..evidence import Accounting, Evidence
from ..step import LATENCY
from .descent import penalised
from .passes.candidate import Candidate, Trial, grid_design, linearise, projection
from .passes.sensitivity import SPEED
from .problem import FLOOR, Scales
from .smoothing import UNDETERMINED, evidence_costs, held_out, straight

_MOST_DOUBTED_ROWS = 2**15


def explains(trial: Trial) -> bool:
    """Tell whether the command accounts for more of the output than chance would.

    A slow lag can imitate any drift, so the model has to beat the output's own last value.
    """
    residual, output = trial.residual, _unstarted(trial)
    if len(residual) < len(output):
        output = output[~np.isnan(output - trial.prediction)]
    curve = trial.candidate.coefficients.tolist()
    if len(output) < 2 or max(curve) - min(curve) < 0.02:
        return False
    output = output - np.add.reduce(output) / len(output)
    unexplained = float(residual @ residual) / (float(output @ output) + FLOOR)
    if unexplained < 0.01 or len(output) < 30 or trial.problem.static:
        return bool(unexplained < min(max(0.5, math.exp(-30.0 / len(output))), 0.9))
    for length in (1, max(len(output) // 48, 1)):
        rows = len(output) // length
        null, model = (
            _innovation(signal[: rows * length].reshape(rows, length).mean(axis=1))
            for signal in (output, residual)
        )
        if rows * math.log(null / model) > min(50.0, 0.8 * len(output)) and unexplained < 0.95:
            return True
    return False


def _unstarted(trial: Trial) -> Array:
    """Return the output, less each run's level if a slow lag only carries that from its start."""
    problem = trial.problem
    if len(problem.edges) == 2 or 3.0 * math.exp(-trial.candidate.slots[SPEED]) < problem.longest:
        return problem.output
    rows = np.diff(problem.edges)
    levels = np.add.reduceat(problem.filled, problem.edges[:-1]) / rows
    return np.asarray(problem.output - levels.repeat(rows))


def _innovation(signal: Array) -> float:
    """Return the sum of squares that is left after predicting each entry from the one before."""
    now, before = signal[1:], signal[:-1]
    return max(
        float(now @ now) - float(now @ before) ** 2 / (float(before @ before) + FLOOR), FLOOR
    )


def with_doubtful_delay(trial: Trial) -> Trial:
    """Return `trial` with its latency free, so that the lag's error allows for what it trades."""
    candidate = trial.candidate
    if LATENCY in candidate.free or len(trial.problem) > _MOST_DOUBTED_ROWS:
        return trial
    return linearise(trial.problem, candidate.released(LATENCY))


def weigh(trial: Trial, scales: Scales, spikes: int, accounting: Accounting | None) -> Evidence:
    """Return the noise level and the standard errors of `trial`."""
    candidate, rows = trial.candidate, trial.correlation_rows
    free, smoothing = len(candidate.free), 0.0
    if candidate.basis.family == "cardinal":
        smoothings, costs, _ = evidence_costs(trial, rows)
        # The band covers the roughest curve that the readings allow, up to a plausible bend. So
        # it is wide between two command levels, although the fit there is a line.
        roughest = max(smoothings[costs < 1.0].item(-1), rows * trial.squares / trial.readings)
        smoothing = min(candidate.smoothing, roughest)
    unpenalised = free + 2 + (0 if trial.problem.static else len(trial.lifts))
    variance = trial.loss * trial.readings / max(trial.readings - unpenalised, 1) + FLOOR
    cholesky = cholesky_of(penalised(trial, trial.gram, smoothing)[0], UNDETERMINED)
    # The covariance is the variance times root' root.
    root, design = dtrtri(cholesky, 1)[0], grid_design(candidate.basis)
    spread = variance * np.add.reduce(root[:, free:].dot(design.T) ** 2)
    lag = variance * np.add.reduce(root[:, :free] ** 2)
    noise = math.sqrt(variance)
    if rows > 1.0:
        # Slow errors void the formula, so the spread of refits without each fold is used too.
        steps = held_out(trial)[1]
        spread = np.maximum(spread, (len(steps) - 1) * (steps[:, free:] @ design.T).var(axis=0))
        lag = np.maximum(lag, (len(steps) - 1) * steps[:, :free].var(axis=0))
        jumps = trial.residual[1:] - trial.residual[:-1]
        noise = math.sqrt(float(jumps @ jumps) / (2 * len(jumps)))
    lag_spread = (
        math.sqrt(abs(lag[candidate.free.index(SPEED)])) if SPEED in candidate.free else 0.0
    )
    curve_spread = scales.span * np.sqrt(spread)
    noise, misfit = (
        scales.span * noise,
        scales.span * math.sqrt(max(trial.squares / trial.readings - noise**2, 0.0)),
    )
    return Evidence(
        trial.readings, spikes, noise, curve_spread, lag_spread, None, accounting, (), misfit
    )


def simplest(trial: Trial) -> Candidate:
    """Return the candidate on a line's own basis if its curve has been smoothed to one."""
    candidate = trial.candidate
    if candidate.smoothing < 0.3 * straight(trial):
        return candidate
    line = Basis(0.0, 1.0, 1, 1)
    coefficients = projection(line, candidate.basis) @ candidate.coefficients
    return replace(candidate, basis=line, coefficients=coefficients, shape=None)
