"""A quadratic in which only some unknowns, such as the inertia, have bounds."""

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import FitError
from ..._core.solvers import solve_quadratic

_TROUBLE = (
    "The logs do not determine the motion's laws. Record a longer and more varied motion, and "
    "check the units of any inertia or law that was given."
)


def solve_bounded(grams: Array, moments: Array, lower: Array, upper: Array) -> Array:
    """Minimise x' gram x / 2 - moment' x within bounds, for each of a stack of problems.

    The same bounds are infinite in all of them. Those unknowns are eliminated, which leaves the
    Schur complement to the solver.
    """
    limited = np.isfinite(lower[0]) | np.isfinite(upper[0])
    order, count = limited.argsort(kind="stable"), len(limited) - np.count_nonzero(limited)
    system = np.concatenate([grams.take(order, 2), moments[..., None]], axis=2).take(order, 1)
    free, bounded = order[:count], order[count:]
    try:
        responses = np.linalg.solve(system[:, :count, :count], system[:, :count, count:])
        reduced = system[:, count:, count:] - system[:, count:, :count] @ responses
        boxed = _solve_box(
            reduced[..., :-1], reduced[..., -1], lower[:, bounded], upper[:, bounded]
        )
    except (np.linalg.LinAlgError, FitError):
        raise FitError(_TROUBLE) from None
    solutions = np.empty(moments.shape)
    solutions[:, bounded] = boxed
    solutions[:, free] = responses[..., -1] - (responses[..., :-1] @ boxed[..., None])[..., 0]
    return solutions


def _solve_box(grams: Array, moments: Array, lower: Array, upper: Array) -> Array:
    scale = np.sqrt(np.abs(grams.diagonal(axis1=1, axis2=2)))
    grams, moments = grams / (scale[:, None] * scale[..., None]), moments / scale
    lower, upper, no_rows = lower * scale, upper * scale, np.empty((0, scale.shape[1]))
    best = np.linalg.solve(grams, moments[..., None])[..., 0]
    # The solver's tolerances are absolute, and it cycles where rounding errors exceed them.
    sizes = np.abs(best).max(axis=1, initial=1.0)
    for k in np.flatnonzero(((best < lower) | (best > upper)).any(axis=1)):
        size = sizes[k]
        bounds = lower[k] / size, upper[k] / size
        best[k] = size * solve_quadratic(grams[k], moments[k] / size, no_rows, *bounds)[0]
    return np.asarray(best / scale)
