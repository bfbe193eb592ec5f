"""A quadratic in which only some unknowns, such as the inertia, have bounds."""

import numpy as np
from scipy.linalg import cho_solve

from ..._core.arrays import Array
from ..._core.solvers import cholesky_of, solve_quadratic

_TROUBLE = "The logs do not determine the motion's laws. Record a longer and more varied motion."


def solve_bounded(gram: Array, moment: Array, lower: Array, upper: Array) -> Array:
    """Minimise x' gram x / 2 - moment' x within bounds, which may be infinite.

    The unbounded unknowns are eliminated, which leaves the Schur complement to the solver.
    """
    bounded = np.isfinite(lower) | np.isfinite(upper)
    free, solution = ~bounded, np.zeros(len(moment))
    coupling = gram[free][:, bounded]
    responses = np.column_stack([coupling, moment[free]])
    if free.any():
        factor = cholesky_of(gram[free][:, free], _TROUBLE)
        responses = cho_solve((factor, True), responses, check_finite=False)
    if bounded.any():
        explained = coupling.T @ responses
        complement = gram[bounded][:, bounded] - explained[:, :-1]
        pull = moment[bounded] - explained[:, -1]
        solution[bounded] = _solve_box(complement, pull, lower[bounded], upper[bounded])
    solution[free] = responses[:, -1] - responses[:, :-1] @ solution[bounded]
    return solution


def _solve_box(gram: Array, moment: Array, lower: Array, upper: Array) -> Array:
    scale = np.sqrt(gram.diagonal())
    gram, moment = gram / np.outer(scale, scale), moment / scale
    # The solver's tolerances are absolute, and it cycles where rounding errors exceed them.
    size = max(float(np.abs(np.linalg.solve(gram, moment)).max()), 1.0)
    bounds = lower * scale / size, upper * scale / size
    scaled, _ = solve_quadratic(gram, moment / size, np.empty((0, len(scale))), *bounds)
    return np.asarray(scaled * size / scale)
