"""A first curve and lag, with no guess, from the joint convex problem."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dposv

from ...._core.arrays import Array
from ...._core.solvers import solve_quadratic
from ....splines import Basis
from ...evidence import Accounting
from ...shape import direction_of
from ...step import DRIVE_HIGH, DRIVE_LOW, FORM_SIZE, LATENCY
from ..descent import penalised
from ..passes.candidate import ABSENT, Candidate, linearise
from ..passes.sensitivity import SPEED
from ..problem import Problem
from .clipped import ClippedProblem

CLIPPED_ROWS = 65
_FASTEST = -0.9


def blank(problem: Problem, basis: Basis, latency: int = 0) -> Candidate:
    """Return a static map that is zero everywhere, with smoothing to suit the number of rows."""
    slots = np.array(ABSENT + (0.0, 0.0) * problem.conditions.shape[1])
    slots[LATENCY], skip = latency, max(latency - 1, 0)
    bandwidth = max(0.02, 1.5 / len(problem))
    smoothing = len(problem) * bandwidth**4 if basis.family == "cardinal" else 0.0
    return Candidate(
        basis, slots, np.zeros(basis.size), problem.rest(skip), (), smoothing, None, skip
    )


def joint_start(problem: Problem, basis: Basis, latency: int) -> Candidate:
    r"""Return the lag that best predicts one row ahead.

    .. math:: y_k \approx \rho y_{k-1} + B(u_{k - latency}) q

    This is linear in the pole :math:`\rho` and the scaled coefficients :math:`q = (1 - \rho) c`
    together: a static fit with the previous reading as a condition. A latency of 1 becomes 0 if
    the command of row k explains more of row k than the one before it.
    """
    skip, ahead = max(latency - 1, 0), int(latency == 1 and not problem.unhurried)
    # Conditions act with the command, so entry j is what row j + latency should see.
    known = np.zeros((len(problem), 1 + ahead))
    if latency:
        known[: len(problem) - skip, 0] = problem.filled[skip:]
    else:
        known[1:, 0] = problem.filled[:-1]
    if ahead:
        known[:-1, 1] = problem.command[1:] - problem.command[:-1]
    one_step = Problem(problem.command, problem.output, known, problem.edges, problem.static)
    offsets = dict.fromkeys(range(FORM_SIZE + 1, FORM_SIZE + 2 * known.shape[1], 2), 0.0)
    regression = blank(one_step, basis, latency).freed(offsets)
    trial = linearise(one_step, regression)
    hessian, moment = penalised(trial, trial.gram, regression.smoothing)
    fastest, slowest = 0.0 if problem.unhurried else _FASTEST, 1.0 - 1.0 / max(problem.longest, 2)
    _, solution, failed = dposv(hessian, moment, 1)
    if failed or not fastest <= solution[0] <= slowest:
        poles = np.array([fastest]), np.array([slowest])
        solution, _ = solve_quadratic(hessian, moment, np.zeros((0, len(moment))), *poles)
    scaled = solution[1 + ahead :]
    if ahead:
        # The line nearest the curve, weighted as the regression was.
        line, weights = _line(basis), trial.gram[2:-1, 2:-1]
        (total, first), (_, second) = line.dot(weights).dot(line.T).tolist()
        level, tilt = line.dot(weights).dot(scaled).tolist()
        slope = (tilt * total - level * first) / max(second * total - first**2, 1e-9)
        if solution[1] * slope > 0.5 * slope**2 or abs(solution[1]) > 3.0 * abs(slope):
            return joint_start(problem, basis, 0)
    share = 1.0 - solution[0]
    lag = blank(problem, basis, latency).freed({SPEED: math.log(share)})
    return lag.but(coefficients=scaled / share)


@lru_cache(maxsize=8)
def _line(basis: Basis) -> Array:
    """Return the coefficients of the constant and of the identity."""
    return np.array([np.ones(basis.size), basis.centres])


def clipped_start(
    problem: Problem, lag: Candidate, directions: Array, penalty: Array, bend: Array | None = None
) -> tuple[Candidate, Accounting | None]:
    """Return the global optimum of the one-step error, where a short log of a plain lag saturates.

    Its curve is that of `lag` plus `directions`, and otherwise `lag` comes back as it is.
    """
    low, high = lag.slots[DRIVE_LOW : DRIVE_HIGH + 1].tolist()
    if lag.free != (SPEED,) or len(problem) > CLIPPED_ROWS or (low, high) == (-math.inf, math.inf):
        return lag, None
    latency = int(lag.latency)
    rows = np.concatenate([np.arange(a + max(latency, 1), b) for a, b in pairwise(problem.edges)])
    rows = rows[~np.isnan(problem.output[rows] + problem.output[rows - 1])]
    if len(rows) < 4:
        return lag, None
    sign = direction_of(lag.coefficients)
    signals = (
        problem.command[rows - latency],
        sign * problem.output[rows - 1],
        sign * problem.output[rows],
    )
    limits = (low, high) if sign > 0.0 else (-high, -low)
    poles = 0.0, max(0.85, 1.0 - 0.3 * math.exp(lag.slots[SPEED]))
    mean = sign * lag.coefficients
    fit = ClippedProblem(
        lag.basis, *signals, limits, mean, directions, penalty, bend, poles
    ).solve()
    best = lag.freed({SPEED: math.log1p(-fit.pole)})
    return best.but(coefficients=sign * fit.coefficients), fit.accounting
