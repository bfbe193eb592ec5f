"""A known lag with a learned forcing, fitted on whole trajectories in one quadratic solve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._core.solvers import cholesky_of, solve_quadratic
from .stepping import as_steps, lag_columns


def respond(signals: Array, steps: Array, time_constant: float) -> Array:
    """Return `signals`, held from row to row, through a lag from rest."""
    columns = np.ascontiguousarray(signals).reshape(len(signals), -1)
    return lag_columns(1.0 / time_constant, steps, columns).reshape(signals.shape)


@dataclass(frozen=True, eq=False)
class Response:
    r"""The trajectory ``known + features @ coefficients`` of a lag with a learned forcing.

    .. math:: v_{k+1} = a_k v_k + (1 - a_k)(g_k + \phi_k \theta), \quad a_k = e^{-h_k / \tau}

    The rows :math:`\phi_k` must not depend on :math:`v`, or it is not affine in :math:`\theta`.
    """

    known: Array
    features: Array

    def __call__(self, coefficients: ArrayLike) -> Array:
        """Return the trajectory under the forcing that `coefficients` give."""
        return self.known + self.features @ as_signal(coefficients, "coefficients")


def response_features(
    features: ArrayLike,
    time_constant: float,
    dt: float | None = None,
    *,
    time: ArrayLike | None = None,
    forcing: ArrayLike | None = None,
    start: float = 0.0,
) -> Response:
    """Return the exact response from `start` to a known `forcing` and each of the `features`."""
    rows, lag = as_array(features, "features"), as_positive(time_constant, "time_constant")
    known = np.zeros(rows.shape[:1]) if forcing is None else as_signal(forcing, "forcing")
    if rows.ndim != 2 or len(known) != len(rows) or not np.isfinite(rows).all():
        raise ArgumentError("features must be a finite table, with a row for each forcing sample.")
    steps = as_steps(len(rows), dt, time)
    return Response(start + respond(known - start, steps, lag), respond(rows, steps, lag))


def fit_response(
    responses: Sequence[Response], outputs: Sequence[ArrayLike], penalty: ArrayLike = 0.0
) -> Array:
    """Return the coefficients c of least squared error over all `outputs`, plus c' `penalty` c.

    NaN means no reading. `penalty` is a matrix, such as a multiple of `Basis.gram`, or a ridge.
    """
    readings = [as_signal(output, "output", gaps=True) for output in outputs]
    sizes = {response.features.shape[1] for response in responses}
    if len(sizes) != 1 or [len(r.known) for r in responses] != list(map(len, readings)):
        raise ArgumentError("Give responses of the same features, and an output as long as each.")
    size, weights = sizes.pop(), as_array(penalty, "penalty")
    if weights.shape not in ((), (size, size)):
        raise ArgumentError(f"penalty must be a number or {size} by {size}, not {weights.shape}.")
    left = np.concatenate(readings) - np.concatenate([response.known for response in responses])
    read = ~np.isnan(left)
    design = np.vstack([response.features for response in responses])[read]
    gram = design.T @ design + (weights if weights.ndim else weights * np.eye(size))
    cholesky_of(gram, "The outputs do not settle every coefficient. Add a penalty or more data.")
    free = np.full(size, np.inf)
    return solve_quadratic(gram, design.T @ left[read], np.empty((0, size)), -free, free)[0]
