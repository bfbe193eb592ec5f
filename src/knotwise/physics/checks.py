"""Checks on a model that was assembled from parts which each looked sound."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import ArrayLike

from .._core.arrays import Array, Range, as_array, as_positive, as_range, as_signal
from .._core.errors import ArgumentError
from ..splines import Spline

_ROUNDING = 1e-12


class Passivity(NamedTuple):
    """The `speed` at which friction gives out energy, or None, and the `power` absorbed there."""

    speed: float | None = None
    power: float = 0.0

    @property
    def passive(self) -> bool:
        """Whether no speed offends."""
        return self.speed is None


def check_passivity(force: Spline | Polynomial, speeds: Range) -> Passivity:
    """Return where, among `speeds`, the power v `force`(v) is most negative, if it is anywhere.

    The power is piecewise polynomial, so the test is of its turning points and not of a grid.
    """
    low, high = as_range(speeds, "speeds")
    if not math.isfinite(high - low):
        raise ArgumentError(f"speeds must be finite, not {speeds!r}. Give the working range.")
    if not isinstance(force, Spline | Polynomial):
        raise ArgumentError("force must be a Spline or a numpy Polynomial of the speed.")
    knots = force.basis.knots if isinstance(force, Spline) else np.empty(0)
    breaks = np.union1d([low, high], np.clip(knots, low, high))
    degree = 4 if isinstance(force, Spline) else force.degree() + 1
    speed = negative_point(lambda v: v * force(v), breaks, degree)
    return Passivity() if speed is None else Passivity(speed, speed * float(force(speed)))


def negative_point(function: Callable[[Array], Array], breaks: Array, degree: int) -> float | None:
    """Return where a polynomial of `degree` between `breaks` is least, if that is below zero."""
    candidates = [breaks]
    for low, high in pairwise(breaks):
        piece = Chebyshev.interpolate(function, degree, (low, high))
        slope = piece.trim(_ROUNDING * np.abs(piece.coef).max()).deriv()
        candidates.append(np.clip(slope.roots().real, low, high))
    points = np.concatenate(candidates)
    values = function(points)
    offends = values.min() < -_ROUNDING * np.abs(values).max()
    return float(points[values.argmin()]) if offends else None


def mixture_error(errors: ArrayLike, gram: ArrayLike, weights: ArrayLike) -> float:
    r"""Return the squared norm :math:`\gamma^T E^T M E \gamma` of a weighted sum of errors.

    Column j of `errors` holds the coefficients of part j's error, on a basis whose Gram is `gram`.
    The parts' errors may cancel or add, so their own norms do not give this figure.
    """
    columns, mass = as_array(errors, "errors"), as_array(gram, "gram")
    shares = as_signal(weights, "weights")
    if columns.shape[1:] != shares.shape or mass.shape != (len(columns),) * 2:
        raise ArgumentError(
            f"errors has shape {columns.shape}, gram {mass.shape} and weights {shares.shape}. "
            "They must be (functions, parts), (functions, functions) and (parts,)."
        )
    mixed = columns @ shares
    return float(mixed @ mass @ mixed)


def contraction_bound(
    stiffness: ArrayLike, coupling: ArrayLike, lipschitz: float, scale: float = 1.0
) -> float:
    r"""Return :math:`\|K^{-1} D^T\| L / \epsilon` for :math:`\epsilon K u + D^T F(u) = b`.

    K is `stiffness`, D `coupling`, L the `lipschitz` constant of F and epsilon the `scale`. Below
    one, the equation has a single solution. One or more proves nothing.
    """
    matrix = np.atleast_2d(as_array(stiffness, "stiffness"))
    mixing = np.atleast_2d(as_array(coupling, "coupling"))
    try:
        gain = float(np.linalg.norm(np.linalg.solve(matrix, mixing.T), 2))
    except ValueError:
        raise ArgumentError(
            "stiffness must be a finite, invertible matrix, with as many columns as coupling."
        ) from None
    return gain * as_positive(lipschitz, "lipschitz") / as_positive(scale, "scale")


def burgers_residual(
    advected: ArrayLike, diffused: ArrayLike, weights: tuple[float, float], viscosity: float
) -> Array:
    r"""Return :math:`w_t + w w_x - \nu w_{xx}` for the mixture w = a u + b v, with `weights` a, b.

    `advected` u solves :math:`u_t + u u_x = 0` and `diffused` v solves :math:`v_t = \nu v_{xx}`.
    Each is given as three rows: its values, and its first and second derivatives in x.
    """
    first, second = as_array(advected, "advected"), as_array(diffused, "diffused")
    if first.shape != second.shape or first.shape[:1] != (3,):
        raise ArgumentError("advected and diffused must each be (value, slope, curvature) rows.")
    value, slope, _ = weights[0] * first + weights[1] * second
    return np.asarray(value * slope - weights[0] * (first[0] * first[1] + viscosity * first[2]))
