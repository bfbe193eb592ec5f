"""A first curve and lag, with no guess, from the joint convex problem."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from ..._core.solvers import solve_quadratic
from ...splines import Basis
from ..step import FORM_SIZE, LATENCY
from .candidate import ABSENT, Candidate, linearise
from .descent import penalised
from .problem import Problem
from .sensitivity import SPEED


def blank(problem: Problem, basis: Basis) -> Candidate:
    """Return a static map that is zero everywhere, with smoothing to suit the number of rows."""
    slots = np.array(ABSENT + (0.0, 0.0) * problem.conditions.shape[1])
    bandwidth = max(0.02, 1.5 / len(problem))
    smoothing = len(problem) * bandwidth**4 if basis.family == "cardinal" else 0.0
    return Candidate(basis, slots, np.zeros(basis.size), problem.rest(0), (), smoothing)


def joint_start(problem: Problem, basis: Basis, latency: int) -> tuple[Candidate, float]:
    r"""Return the lag that best predicts one row ahead, and its mean squared error.

    .. math:: y_k \approx \rho y_{k-1} + B(u_{k - latency}) q

    This is linear in the pole :math:`\rho` and the scaled coefficients :math:`q = (1 - \rho) c`
    together: a static fit with the previous reading as a condition.
    """
    previous = np.zeros((len(problem), 1))
    shifted = problem.filled[max(latency - 1, 0) : len(problem) - (latency == 0)]
    previous[int(latency == 0) :, 0][: len(shifted)] = shifted
    output = problem.output.copy()
    output[np.minimum(problem.edges[:-1] + max(latency - 1, 0), len(problem) - 1)] = np.nan
    one_step = replace(problem, output=output, conditions=previous, static=True)
    one_step.__dict__["blocks"] = problem.blocks
    regression = blank(one_step, basis).fixed({LATENCY: latency}).freed({FORM_SIZE + 1: 0.0})
    trial = linearise(one_step, regression)
    hessian, moment = penalised(trial, trial.gram, regression.smoothing)
    slowest = np.array([1.0 - 1.0 / problem.longest if problem.longest > 2 else 0.5])
    solution, _ = solve_quadratic(hessian, moment, _no_rows(len(moment)), np.array([-0.9]), slowest)
    share = 1.0 - solution[0]
    lag = blank(problem, basis).fixed({LATENCY: latency}).freed({SPEED: math.log(share)})
    error = trial.squares - solution @ (2.0 * moment - hessian @ solution)
    lag = replace(lag, coefficients=solution[1:] / share, starts=problem.rest(latency))
    return replace(lag, smoothing=lag.smoothing * share**2), max(error, 0.0) / trial.readings


def _no_rows(size: int) -> Array:
    return np.zeros((0, size))
