"""A fleet's curves as a mixture of Gaussians, and what one unit's readings make of it.

One Gaussian blurs features that sit at different commands in different units, such as the edges
of a dead zone. So there is a component for each unit, spanned by the units most like it in shape.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from .._core.arrays import Array, Indices
from .._core.errors import FitError
from .._core.kernels import summing_kernel
from .._core.solvers import factor, substitute
from ..splines import Basis

NEIGHBOURS = 16
_WIDENING = 1.5
"""Neighbours were picked for being alike, so their variance understates a new unit's."""
_FLEET_SHARE = 0.01
"""The part of the whole fleet's covariance that every component has."""


@lru_cache(maxsize=8)
def smooth_covariance(basis: Basis) -> Array:
    """Return the covariance of a smooth curve of about unit size, on a basis from 0 to 1."""
    return np.asarray(np.linalg.inv(basis.gram(2) / 100.0 + basis.gram(0)))


def neighbours(basis: Basis, curves: Array) -> Indices:
    """Return, for each curve, all of them from the most alike in slope to the least."""
    products = curves @ basis.gram(1) @ curves.T
    sizes = np.sqrt(np.maximum(products.diagonal(), 1e-300))
    likeness = products / sizes / sizes[:, None]
    np.fill_diagonal(likeness, 2.0)
    return np.argsort(-likeness, axis=1, kind="stable")


@dataclass(frozen=True)
class Mixture:
    """Equally likely Gaussians with covariances `factors[i]' factors[i] + root root'`.

    `means` and `factors` are in the coordinates that the shared `root` makes white.
    """

    root: Array
    whiten: Array
    means: Array
    factors: Array

    @classmethod
    def of(cls, basis: Basis, curves: Array, groups: Indices, detail: float) -> "Mixture":
        """Return a component for each row of `groups`, which lists `curves` from the nearest on.

        `detail` is the variance of what a new curve has that none of `curves` does.
        """
        centred = curves - curves.mean(axis=0)
        shared = _FLEET_SHARE * centred.T @ centred / len(curves) + detail * smooth_covariance(
            basis
        )
        root = np.linalg.cholesky(shared)
        whiten = np.linalg.inv(root)
        members = (curves @ whiten.T)[groups[:, :NEIGHBOURS]]
        weights = 1.0 - np.arange(members.shape[1]) / NEIGHBOURS
        weights /= weights.sum()
        means = weights @ members
        spreads = np.sqrt(_WIDENING * weights / max(1.0 - float(weights @ weights), 0.5))
        return cls(root, whiten, means, (members - means[:, None]) * spreads[:, None])

    def draw(self, rng: np.random.Generator) -> Array:
        """Return the coefficients of one random curve.

        The shared part is drawn small: it is there to allow for surprises, not to describe units.
        """
        index = rng.integers(len(self.means))
        white = 0.3 * rng.normal(size=len(self.root)) + self.means[index]
        white += rng.normal(size=self.factors.shape[1]) @ self.factors[index]
        return np.asarray(self.root @ white)

    def posterior(
        self,
        gram: Array,
        coefficients: Array,
        offsets: Array,
        spreads: Array,
        widening: float = 1.0,
    ) -> "Posterior":
        """Combine the mixture with normal equations about the curve `coefficients`.

        `gram` is over some further parameters, the coefficients and the residual, in units of the
        noise. The further parameters have independent priors, `offsets` away from their present
        values and `spreads` wide. `widening` multiplies the root.
        """
        extra, (count, rank, _) = len(offsets), self.factors.shape
        root = np.zeros((len(gram) - 1,) * 2)
        root[extra:, extra:] = self.root
        root[range(extra), range(extra)] = spreads
        information, moment = root.T @ gram[:-1, :-1] @ root, gram[-1, :-1] @ root
        # The shared part is integrated out once, which leaves each component a small system.
        damping, logarithm = _inverse(widening**2 * information + np.eye(len(root)))
        information, pull = damping @ information, damping @ moment
        means = np.empty((count, len(root)))
        means[:, :extra], means[:, extra:] = (
            offsets / spreads,
            self.means - self.whiten @ coefficients,
        )
        slopes = pull - means @ information
        misfits = gram[-1, -1] - widening**2 * moment @ pull - ((pull + slopes) * means).sum(axis=1)
        products = self.factors.reshape(count * rank, -1) @ information[extra:, extra:]
        systems, volumes = np.zeros((count, rank, rank)), np.empty(count)
        arrays = systems, slopes, means, misfits, volumes, np.empty(rank)
        _condition(self.factors, products.reshape(self.factors.shape), *arrays)
        costs = misfits + volumes
        weights = np.exp((costs.min() - costs) / 2.0)
        cost = float(costs.min() + logarithm - 2.0 * math.log(weights.sum() / count))
        weights /= weights.sum()
        step = root @ damping @ (weights @ means + widening**2 * moment)
        parts = self.factors, systems, means, weights, root, damping, widening
        return Posterior(step, cost, float(weights @ misfits), *parts)


@dataclass(frozen=True)
class Posterior:
    """What a mixture and one unit's readings say together."""

    step: Array
    """From the present parameters to their posterior mean."""
    cost: float
    """Minus twice the log likelihood of the readings, without the noise's own normalisation."""
    misfit: float
    """The readings' squared distance from the prior: chi-squared, for a unit like the fleet."""
    _factors: Array
    _systems: Array
    _means: Array
    _weights: Array
    _root: Array
    _damping: Array
    widening: float

    @cached_property
    def covariance(self) -> Array:
        """The posterior covariance, with the disagreement between components included."""
        likely, size = self._weights > 1e-4, self._factors.shape[2]
        shares = np.sqrt(self._weights[likely])[:, None]
        between = shares * (self._means[likely] - self._weights @ self._means)
        within = np.linalg.solve(np.tril(self._systems[likely]), self._factors[likely])
        within = (shares[:, None] * within).reshape(-1, size)
        spread = between.T @ between
        spread[-size:, -size:] += within.T @ within
        white = self._damping @ spread @ self._damping + self.widening**2 * self._damping
        return np.asarray(self._root @ white @ self._root.T)

    def scenarios(self, count: int) -> list["Posterior"]:
        """Return `count` single components, picked in proportion to their weights."""
        picks = self._weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)
        shifts = (self._means - self._weights @ self._means) @ self._damping @ self._root.T
        alone = np.eye(len(self._weights))
        return [replace(self, step=self.step + shifts[i], _weights=alone[i]) for i in picks]


def _inverse(matrix: Array) -> tuple[Array, float]:
    """Return the inverse of a positive definite matrix, and the logarithm of its determinant."""
    cholesky, failed = dpotrf(matrix, lower=True)
    if failed:
        raise FitError("The readings are too far from the prior to be combined with it.")
    half = dpotri(cholesky, lower=True)[0]
    inverse = half + half.T
    np.fill_diagonal(inverse, half.diagonal())
    return inverse, 2.0 * float(np.log(cholesky.diagonal()).sum())


@summing_kernel
def _condition(
    factors: Array,
    products: Array,
    systems: Array,
    slopes: Array,
    means: Array,
    misfits: Array,
    volumes: Array,
    work: Array,
) -> None:
    """Move each component's mean along its factors to the readings, and lower its misfit."""
    count, rank, size = factors.shape
    extra = means.shape[1] - size
    for index in range(count):
        for a in range(rank):
            pull = 0.0
            for k in range(size):
                pull += factors[index, a, k] * slopes[index, extra + k]
            work[a] = pull
            for b in range(a + 1):
                entry = 1.0 if a == b else 0.0
                for k in range(size):
                    entry += products[index, a, k] * factors[index, b, k]
                systems[index, a, b] = entry
        volumes[index] = factor(systems[index], rank)
        misfits[index] -= substitute(systems[index], work)
        for a in range(rank):
            for k in range(size):
                means[index, extra + k] += work[a] * factors[index, a, k]
