"""Weights of the physical terms from their balance with the outputs, both smoothed alike.

Smoothing both sides leaves a true law true, so noise in the terms does not shrink these weights as
it shrinks those that are fitted to predict. They fail where the outputs lag behind the terms.
"""

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.errors import LogError
from .arm import MEMORY, arm_terms
from .features import bump, filtered
from .normals import Normals
from .problem import FREE, Problem
from .record import Record

_WIDTHS, _MOST_ROWS = (16, 128), 20_000
"""The smoothing and the excerpt on which the unit of angles is judged."""


def balanced_weights(problem: Problem, width: int, folds: Indices) -> list[Array]:
    """Return the weights without each fold in turn, and last those from all rows."""
    sides = np.dstack([problem.terms, problem.outputs])
    sides[~problem.read] = 0.0
    smooth = filtered(sides, bump(width)[None])[:, 0]
    constant = filtered(np.where(problem.read, 1.0, 0.0), bump(width)[None])
    weights = []
    for fold in range(folds.max() + 2):
        rows = (problem.usable(width) & (folds != fold))[width - 1 :]
        solution = Normals.of(constant[rows], smooth[rows]).solve(np.array([FREE]), np.ones(1))
        weights.append(solution.blend * solution.weights)
    return weights


def require_radians(record: Record, links: int) -> None:
    """Refuse angles under which an arm balances the torques far better if they are degrees."""
    angles, torques = record.inputs[:_MOST_ROWS, :links], record.outputs[:_MOST_ROWS]
    if np.abs(angles).max() <= np.pi or np.isnan(torques).any():
        return
    readings = [np.dstack([arm_terms(q), torques])[MEMORY:] for q in (np.radians(angles), angles)]
    for width in (width for width in _WIDTHS if 8 * width <= len(angles)):
        as_degrees, as_given = (_imbalance(sides, width) for sides in readings)
        if as_degrees < 0.7 * as_given:
            raise LogError("The arm's angles seem to be in degrees. Convert them to radians.")


def _imbalance(sides: Array, width: int) -> float:
    """Return how much of the last of the smoothed `sides` the others leave unexplained."""
    smooth = filtered(sides, bump(width)[None])[:, 0]
    rows = (smooth - smooth.mean(axis=0)).reshape(-1, smooth.shape[2])
    terms = rows[:, :-1] / (np.linalg.norm(rows[:, :-1], axis=0) + 1e-300)
    return float(np.linalg.norm(rows[:, -1] - terms @ np.linalg.lstsq(terms, rows[:, -1])[0]))
