"""A fleet's curves as a mixture of Gaussians, and what one unit's readings make of it.

One Gaussian blurs features that sit at different commands in different units, such as the edges
of a dead zone. So there is a component for each unit, spanned by the units most like it in shape.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg.lapack import dtrtri

from ..._core.arrays import Array, Indices
from ..._core.solvers import cholesky_of
from ...splines import Basis
from .components import condition, whiten_factors

NEIGHBOURS = 16
TOO_FAR = "The readings are too far from the prior to be combined with it."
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

    `units` and `factors` are in the coordinates that the shared `root` makes white. Component i is
    centred on the mean of `units[groups[i]]` by `weights`, and spanned by their distances from it
    times `spreads`.
    """

    root: Array
    whiten: Array
    units: Array
    groups: Indices
    weights: Array
    spreads: Array

    @cached_property
    def means(self) -> Array:
        """The centre of each component."""
        return np.asarray(self.weights @ self.units[self.groups])

    @cached_property
    def factors(self) -> Array:
        """For each component, the rows that span it."""
        return np.asarray((self.units[self.groups] - self.means[:, None]) * self.spreads[:, None])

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
        groups = np.ascontiguousarray(groups[:, :NEIGHBOURS])
        weights = 1.0 - np.arange(groups.shape[1]) / NEIGHBOURS
        weights /= weights.sum()
        spreads = np.sqrt(_WIDENING * weights / max(1.0 - float(weights @ weights), 0.5))
        return cls(root, whiten, curves @ whiten.T, groups, weights, spreads)

    def draw(self, rng: np.random.Generator) -> Array:
        """Return the coefficients of one random curve.

        The shared part is drawn small: it is there to allow for surprises, not to describe units.
        """
        index = rng.integers(len(self.groups))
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
        extra, size, (count, rank) = len(offsets), len(gram) - 1, self.groups.shape
        root = np.zeros((size, size))
        root[extra:, extra:] = self.root
        root.ravel()[: extra * (size + 1) : size + 1] = spreads
        projected = gram[:, :-1].dot(root)
        information, moment = root.T.dot(projected[:-1]), projected[-1]
        # The shared part is integrated out once, which leaves each component a small system.
        damping, logarithm = _inverse(widening**2 * information + _identity(size))
        information, pull = damping.dot(information), damping.dot(moment)
        # Components share their units, so the products between units are found once for all.
        points = np.empty((len(self.units), size))
        points[:, :extra] = offsets / spreads
        points[:, extra:] = self.units - self.whiten.dot(coefficients)
        products = points.dot(information).dot(points.T)
        systems, mixes = np.empty((rank + 2, rank + 1, count)), np.zeros((count, len(points)))
        weights, components = np.empty(count), (self.groups, self.weights, self.spreads)
        cost, misfit = condition(products, points.dot(pull), *components, systems, mixes, weights)
        shared = gram.item(-1) - widening**2 * float(moment.dot(pull))
        means = mixes.dot(points)
        step = root.dot(damping.dot(weights.dot(means)) + widening**2 * pull)
        parts = self, systems, means, weights, root, damping, widening
        return Posterior(step, shared + cost + logarithm, shared + misfit, *parts)


@dataclass(frozen=True)
class Posterior:
    """What a mixture and one unit's readings say together."""

    step: Array
    """From the present parameters to their posterior mean."""
    cost: float
    """Minus twice the log likelihood of the readings, without the noise's own normalisation."""
    misfit: float
    """The readings' squared distance from the prior: chi-squared, for a unit like the fleet."""
    _mixture: Mixture
    _systems: Array
    _means: Array
    _weights: Array
    _root: Array
    _damping: Array
    widening: float

    @cached_property
    def covariance(self) -> Array:
        """The posterior covariance, with the disagreement between components included."""
        likely, factors = (self._weights > 1e-4).nonzero()[0], self._mixture.factors
        rows = np.zeros((len(likely), 1 + factors.shape[1], len(self._root)))
        centred = self._means - self._weights.dot(self._means)
        whiten_factors(self._systems, factors, centred, self._weights, likely, rows)
        flat, lift = rows.reshape(-1, len(self._root)), self._root.dot(self._damping)
        half = lift.dot(flat.T.dot(flat)) + self.widening**2 * self._root
        return np.asarray(half.dot(lift.T))

    def scenarios(self, count: int) -> list["Posterior"]:
        """Return `count` single components, picked in proportion to their weights."""
        picks = self._weights.cumsum().searchsorted((np.arange(count) + 0.5) / count)
        shifts = (self._means - self._weights @ self._means) @ self._damping @ self._root.T
        alone = np.eye(len(self._weights))
        return [replace(self, step=self.step + shifts[i], _weights=alone[i]) for i in picks]


def _inverse(matrix: Array) -> tuple[Array, float]:
    """Return the inverse of a positive definite matrix, and the logarithm of its determinant."""
    cholesky = cholesky_of(matrix, TOO_FAR)
    half = dtrtri(cholesky, 1)[0]
    return half.T.dot(half), 2.0 * sum(map(math.log, cholesky.diagonal().tolist()))


@lru_cache(maxsize=8)
def _identity(size: int) -> Array:
    return np.eye(size)
