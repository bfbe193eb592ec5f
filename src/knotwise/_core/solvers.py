"""The one entry for constrained least squares."""

import daqp
import numpy as np

from .arrays import Array
from .errors import FitError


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
    size = gram.trace() / len(gram)
    solution, _, status, details = daqp.solve(
        gram / size, moment / -size, rows, upper, lower, primal_tol=1e-10, progress_tol=0.0
    )
    if status < 1:
        kind = InfeasibleError if status == -1 else FitError
        raise kind(f"A quadratic subproblem was not solved (daqp status {status}).")
    return np.asarray(solution), size * np.asarray(details["lam"])


class InfeasibleError(FitError):
    """The constraints of a quadratic problem exclude every point."""
