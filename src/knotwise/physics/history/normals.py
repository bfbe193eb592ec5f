"""The sums of products that a set of rows leaves, and the fit that they determine.

The outputs form groups that share one Gram of the maps' columns: each output is a group, unless
mixing ties them into one. The physical columns, with the target last, are shared by all groups.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtrs

from ..._core.arrays import Array
from ..._core.kernels import summing_kernel
from ..._core.solvers import cholesky_of, factor, substitute

_RIDGE = 1e-10
_SWEEPS = 300
_TROUBLE = "The inputs are too nearly alike to fit. Drop the inputs that repeat others."


@dataclass(frozen=True)
class Solution:
    """The weight of each filter in the smoother, of each term, and of each group's columns."""

    blend: Array
    weights: Array
    maps: Array

    @cached_property
    def residual(self) -> Array:
        """The combination of physical columns that the maps are left to explain."""
        return np.append(-np.outer(self.blend, self.weights), 1.0)


@dataclass(frozen=True)
class Normals:
    """Products of maps with maps, maps with physical columns, and those with themselves."""

    maps: Array
    cross: Array
    """Shape (map columns, groups, physical columns)."""
    physical: Array

    @classmethod
    def of(cls, maps: Array, physical: Array) -> "Normals":
        """Sum over the rows of `maps` (rows, columns) and `physical` (rows, groups, columns)."""
        flat = physical.reshape(-1, physical.shape[2])
        cross = np.tensordot(maps, physical.astype(maps.dtype, copy=False), (0, 0))
        return cls(*(np.asarray(p, np.float64) for p in (maps.T @ maps, cross, flat.T @ flat)))

    def __add__(self, other: "Normals") -> "Normals":
        return Normals(
            self.maps + other.maps, self.cross + other.cross, self.physical + other.physical
        )

    def __sub__(self, other: "Normals") -> "Normals":
        return Normals(
            self.maps - other.maps, self.cross - other.cross, self.physical - other.physical
        )

    def squares(self, solution: Solution) -> float:
        """Return the sum of the squared errors of `solution` over these rows."""
        residual, maps = solution.residual, solution.maps
        explained = np.sum(maps * (2.0 * self.cross @ residual - self.maps @ maps))
        return float(residual @ self.physical @ residual - explained)

    def solve(self, penalties: Array, start: Array, held: Array | None = None) -> Solution:
        """Return the ridge fit, where an infinite penalty drops its column.

        The maps are eliminated first, so the search for the smoother, from the blend `start`,
        works on a small Schur complement. The terms' weights may be `held`.
        """
        kept = np.flatnonzero(np.isfinite(penalties))
        gram = self.maps.copy() if len(kept) == len(penalties) else self.maps[kept][:, kept]
        gram.flat[:: len(kept) + 1] += penalties[kept]
        lower = cholesky_of(gram, _TROUBLE)
        cross = self.cross[kept].reshape(len(kept), -1)
        half = dtrtrs(lower, cross, lower=1)[0]
        flat = half.reshape(-1, len(self.physical))
        blend, weights = start.copy(), np.zeros((len(self.physical) - 1) // len(start))
        schur = self.physical - flat.T @ flat
        if held is not None:
            weights = held
            _best_factor(schur, weights, 1, blend, len(weights))
        elif len(weights):
            _alternate(schur, blend, weights)
            # The product alone is determined. Each filter sums to one, so this gives unit gain.
            if abs(gain := blend.sum()) > 1e-6 * np.abs(blend).sum():
                blend, weights = blend / gain, weights * gain
        solution = Solution(blend, weights, np.zeros(self.cross.shape[:2]))
        right = (flat @ solution.residual).reshape(len(kept), -1)
        solution.maps[kept] = dtrtrs(lower, right, lower=1, trans=1)[0]
        return solution


def _alternate(gram: Array, blend: Array, weights: Array) -> None:
    """Minimise over `blend` and `weights` in turn. The cost is quadratic in each."""
    explained = 0.0
    for _ in range(_SWEEPS):
        _best_factor(gram, blend, weights.size, weights, 1)
        previous, explained = explained, _best_factor(gram, weights, 1, blend, weights.size)
        if explained - previous <= 1e-7 * (gram[-1, -1] - explained):
            break


@summing_kernel
def _best_factor(gram: Array, held: Array, held_stride: int, free: Array, stride: int) -> float:
    """Overwrite `free` with its best value given `held`, and return the squares explained."""
    small = np.zeros((free.size, free.size))
    for i in range(free.size):
        free[i] = 0.0
        for a in range(held.size):
            row = gram[i * stride + a * held_stride]
            free[i] += held[a] * row[-1]
            for j in range(i + 1):
                for b in range(held.size):
                    small[i, j] += held[a] * held[b] * row[j * stride + b * held_stride]
    # Terms that repeat each other, or that are constant, must not make the matrix singular.
    ridge = 1e-300
    for a in range(held.size):
        ridge += _RIDGE * gram[-1, -1] * held[a] ** 2
    for i in range(free.size):
        ridge += 1e-14 * small[i, i]
    for i in range(free.size):
        small[i, i] += ridge
    factor(small, free.size)
    return substitute(small, free)
