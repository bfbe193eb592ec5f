"""The clipped objective by exhaustive enumeration, on a generic solver and with its own algebra."""

import numpy as np
import osqp
from scipy import sparse

from knotwise.actuators import ClippedProblem
from knotwise.splines import Basis


def exhaustive(problem):
    """Return the least objective over all regions, and how many there are."""
    order = np.argsort(problem.commands)
    design = problem.basis.design(problem.commands[order])
    previous, outputs = problem.previous[order], problem.outputs[order]
    (low, high), count, mean = problem.saturation, len(order), problem.mean
    lift = np.column_stack([-mean, problem.directions])  # scaled coefficients = mean + lift @ z
    pole = np.eye(lift.shape[1])[0]
    drives, bases = design @ lift, design @ mean
    bend = np.zeros((len(mean),) * 2) if problem.bend is None else problem.bend
    fixed = lift.T @ bend @ lift + sparse.block_diag([[[1e-8]], problem.penalty]).toarray()
    costs, regions = [], 0
    for first in range(count + 1):
        for last in range(first, count + 1):
            regions += 1
            limit = np.where(np.arange(count) < first, low, high)
            inside = (np.arange(count) >= first) & (np.arange(count) < last)
            rows = np.outer(previous, pole) + np.where(
                inside[:, None], drives, -np.outer(limit, pole)
            )
            targets = outputs - np.where(inside, bases, limit)
            floors = np.where(np.arange(count) < first, -np.inf, low - bases)
            ceilings = np.where(np.arange(count) < first, low - bases, np.inf)
            roofs = np.where(np.arange(count) < last, high - bases, np.inf)
            bottoms = np.where(np.arange(count) < last, -np.inf, high - bases)
            constraints = [drives + low * pole, drives + high * pole, np.diff(lift, axis=0), pole]
            lower = [floors, bottoms, -np.diff(mean), [problem.poles[0]]]
            upper = [ceilings, roofs, np.full(len(mean) - 1, np.inf), [problem.poles[1]]]
            solver = osqp.OSQP()
            solver.setup(
                sparse.csc_matrix(rows.T @ rows + fixed),
                lift.T @ bend @ mean - rows.T @ targets,
                sparse.csc_matrix(np.vstack(constraints)),
                np.concatenate(lower),
                np.concatenate(upper),
                **{"eps_abs": 1e-7, "eps_rel": 1e-7, "verbose": False},
            )
            result = solver.solve(raise_error=False)
            if result.info.status == "solved":
                costs.append(problem.objective(result.x[0], result.x[1:]))
    return min(costs), regions


def six_mode_problem(curves, commands, outputs):
    """Return the fit of one log in the six leading modes of `curves` on 32 cells."""
    basis = Basis(-1.0, 1.0, curves.shape[1] - 3)
    root = np.linalg.cholesky(basis.gram(0))
    modes = np.linalg.svd((curves - curves.mean(axis=0)) @ root)[2][:6]
    directions, signals = (
        np.linalg.solve(root.T, modes.T),
        (commands[:-1], outputs[:-1], outputs[1:]),
    )
    penalties = 1e-3 * np.eye(6), 1e-7 * basis.gram(2)
    return ClippedProblem(basis, *signals, (-1.0, 1.0), curves.mean(axis=0), directions, *penalties)
