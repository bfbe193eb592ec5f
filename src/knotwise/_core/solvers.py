"""The one entry for constrained least squares, and small dense solves for use inside kernels."""

from typing import cast

import daqp
import numpy as np
from scipy.linalg.lapack import dpotrf

from .arrays import Array
from .errors import FitError
from .kernels import summing_kernel


def solve_quadratic(
    gram: Array, moment: Array, rows: Array, lower: Array, upper: Array
) -> tuple[Array, Array]:
    """Minimise x' gram x / 2 - moment' x subject to lower <= rows @ x <= upper.

    `gram` must be positive definite. Bounds beyond the number of `rows` come first and apply to
    the leading entries of x itself. Returns x and the multipliers, which are negative at lower
    bounds and positive at upper ones.

    Raises
    ------
    InfeasibleError
        If no x meets the constraints.
    """
    # The solver's tolerances are absolute, so the cost is brought to a known size. Its test
    # for cycling also fires on the tiny steps near an optimum, and is left to the iteration limit.
    size = sum(gram.diagonal().tolist()) / len(gram)
    solution, _, status, details = daqp.solve(
        gram / size, moment / -size, rows, upper, lower, primal_tol=1e-10, progress_tol=0.0
    )
    if status < 1:
        kind = InfeasibleError if status == -1 else FitError
        raise kind(f"A quadratic subproblem was not solved (daqp status {status}).")
    return np.asarray(solution), size * np.asarray(details["lam"])


def cholesky_of(matrix: Array, trouble: str) -> Array:
    """Return the lower factor of a symmetric `matrix`, or raise `FitError(trouble)`."""
    lower, failed = dpotrf(matrix.T, 1)
    if failed:
        raise FitError(trouble)
    return cast(Array, lower)


class InfeasibleError(FitError):
    """The constraints of a quadratic problem exclude every point."""


@summing_kernel
def factor(matrix: Array, size: int) -> float:
    """Overwrite the lower triangle of the leading `size` block with its Cholesky factor.

    Returns the logarithm of its determinant, which is not finite unless it is positive definite.
    """
    logarithm = 0.0
    for i in range(size):
        for j in range(i + 1):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = entry / matrix[j, j] if j < i else np.sqrt(entry)
        logarithm += 2.0 * np.log(matrix[i, i])
    return logarithm


@summing_kernel
def substitute(lower: Array, vector: Array) -> float:
    """Overwrite `vector` v with the solution x of L L' x = v, and return v' x."""
    energy = 0.0
    for i in range(vector.size):
        entry = vector[i]
        for k in range(i):
            entry -= lower[i, k] * vector[k]
        vector[i] = entry / lower[i, i]
        energy += vector[i] ** 2
    for i in range(vector.size - 1, -1, -1):
        vector[i] = solved = vector[i] / lower[i, i]
        for k in range(i):
            vector[k] -= lower[i, k] * solved
    return energy


@summing_kernel
def duality_gap(
    cholesky: Array,
    moment: Array,
    rows: Array,
    lower: Array,
    upper: Array,
    multipliers: Array,
    value: float,
) -> float:
    """Return how far the cost `value` can be above the minimum of `solve_quadratic`'s problem.

    Any `multipliers` give a valid bound, so this checks the solver and does not trust it.
    """
    simple, tilted, dual = lower.size - rows.shape[0], moment.copy(), 0.0
    for index in range(lower.size):
        weight = multipliers[index]
        if weight != 0.0:
            dual -= weight * (upper[index] if weight > 0.0 else lower[index])
            if index < simple:
                tilted[index] -= weight
            else:
                for column in range(tilted.size):
                    tilted[column] -= weight * rows[index - simple, column]
    return value - (dual - 0.5 * substitute(cholesky, tilted))
