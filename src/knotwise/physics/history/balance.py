"""Weights of the physical terms from their balance with the outputs, both smoothed alike.

Smoothing both sides leaves a true law true, so noise in the terms does not shrink these weights as
it shrinks those that are fitted to predict. They fail where the outputs lag behind the terms.
"""

import numpy as np

from ..._core.arrays import Array, Indices
from .features import bump, filtered
from .normals import Normals
from .problem import FREE, Problem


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
