"""A cardinal test function as filters on samples."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cholesky_banded
from scipy.linalg.lapack import dtbtrs

from ..._core.arrays import Array
from ...splines import Basis
from ...splines.basis import quadrature

_FORCE_NOISE = 0.05
"""The variance of errors in force, as a share of what position noise adds to a balance."""


@dataclass(frozen=True)
class Filters:
    """Integrals against a cubic B-spline of unit area, with `width` rows between its knots.

    `level`, `slope` and `bend` give the weighted mean of a signal and of its first two derivatives,
    exactly if it is linear between samples. `held` gives the mean of one that is held.
    """

    width: int
    level: Array
    slope: Array
    bend: Array
    held: Array

    def apply(self, taps: Array, signal: Array) -> Array:
        """Return the integral for each test function that fits inside `signal`."""
        if len(signal) < len(taps):
            return np.empty(0)
        return np.asarray(
            np.einsum("ij,j", sliding_window_view(signal, len(taps))[:: self.width], taps)
        )

    def whiten(self, rows: Array) -> Array:
        """Return `rows`, one for each test function, without the correlation of their overlap."""
        bands = self._overlaps(self.bend) + _FORCE_NOISE * self._overlaps(self.held)
        lower = cholesky_banded(np.repeat(bands[:, None], len(rows), axis=1), lower=True)
        return np.asarray(dtbtrs(lower, rows, uplo="L")[0])

    def _overlaps(self, taps: Array) -> Array:
        shifts = range(0, len(taps), self.width)
        return np.array([taps[s:] @ taps[: len(taps) - s] / (taps @ taps) for s in shifts])


@lru_cache(maxsize=64)
def filters(width: int) -> Filters:
    """Return the filters of the test function that spans four times `width` rows."""
    rows = 4 * width
    nodes, weights = quadrature(np.arange(rows + 1.0))
    basis = Basis(0.0, rows, 4)
    masses = (weights * basis.design(nodes)[:, 3] / width).reshape(rows, -1)
    held, late = masses.sum(axis=1), masses @ nodes[:4]
    level = np.append(held - late, 0.0) + np.append(0.0, late)
    # By parts, a hat's derivatives fall on the test function as differences.
    slope = -np.diff(held, prepend=0.0, append=0.0)
    values = basis.design(np.arange(rows + 1.0))[:, 3] / width
    bend = np.diff(values, 2, prepend=0.0, append=0.0)
    return Filters(width, level, slope, bend, np.append(held, 0.0))
