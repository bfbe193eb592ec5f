"""Vectors of fixed length that describe an actuator. The last entry of each is its pole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import ArgumentError
from ..model import Actuator
from ..priors.prior import Prior
from .curves import as_actuators, exact_rule
from .response import Frame, response_kernel


def shared_descriptor(model: Actuator, prior: Prior, size: int | None = None) -> Array:
    """Return how much `model` has of each of the prior's first `size` modes, then its pole.

    The model may be on any basis. Coordinates are in the output's unit, and zero beyond the
    prior's rank. The pole is at the prior's period.
    """
    size = prior.rank if size is None else _as_size(size)
    modes = np.pad(prior.modes[:size], ((0, max(size - prior.rank, 0)), (0, 0)))
    return _describe(model, prior, lambda nodes: prior.typical.spline.basis.design(nodes) @ modes.T)


def polynomial_descriptor(model: Actuator, prior: Prior) -> Array:
    """Return the same as `shared_descriptor`, along six orthonormal (Legendre) polynomials."""

    def polynomials(nodes: Array) -> Array:
        places = np.interp(nodes, prior.typical.command_range, (-1.0, 1.0))
        sizes = np.sqrt(2.0 * np.arange(6) + 1.0)
        return np.asarray(np.polynomial.legendre.legvander(places, 5) * sizes, dtype=np.float64)

    return _describe(model, prior, polynomials)


@dataclass(frozen=True, eq=False)
class ResponseEncoder:
    """Centred principal components of the response kernel of some `sources`."""

    sources: tuple[Actuator, ...]
    frame: Frame
    kernel: Array
    """The `response_kernel` of the sources."""
    directions: Array
    """Takes centred products with the sources to coordinates. A column is zero past the rank."""

    @classmethod
    def of(
        cls, sources: Prior | Sequence[Actuator], size: int = 6, frame: Frame | None = None
    ) -> Self:
        """Return the first `size` components of these models, or of a prior's units."""
        models = as_actuators(sources.units.values() if isinstance(sources, Prior) else sources)
        frame = frame or Frame.of(models)
        kernel = response_kernel(models, frame)
        values, vectors = np.linalg.eigh(_centred(kernel, kernel))
        clear = np.flatnonzero(values > 1e-12 * kernel.trace())[::-1][: _as_size(size)]
        directions = np.zeros((len(models), size))
        for column, index in enumerate(clear):
            vector = vectors[:, index]
            # An eigenvector's sign is arbitrary, and a policy's context must not flip with LAPACK.
            sign = np.sign(vector[np.abs(vector).argmax()])
            directions[:, column] = sign * vector / np.sqrt(values[index])
        return cls(models, frame, kernel, directions)

    def project(self, products: Array) -> Array:
        """Return coordinates in the output's unit, from rows of products with the sources."""
        return np.asarray(_centred(products, self.kernel) @ self.directions)

    def descriptor(self, model: Actuator) -> Array:
        """Return the coordinates of any model, then its pole at the sources' sample period."""
        products = response_kernel([*self.sources, model], self.frame)[-1:, :-1]
        return np.append(self.project(products), _pole(model, self.frame.dt))


def _describe(model: Actuator, prior: Prior, functions: Callable[[Array], Array]) -> Array:
    """Return the mean product of each function with the spline's departure from the fleet's."""
    typical, _ = as_actuators([prior.typical, model])
    # Four Gauss points fall one degree short of a cubic times a quintic. Finer cells close the gap.
    knots = np.linspace(*typical.command_range, 8 * typical.spline.basis.cells + 1)
    nodes, weights = exact_rule([model, typical], typical.command_range, knots)
    departure = model.spline(nodes) - typical.spline(nodes)
    return np.append((weights * departure) @ functions(nodes), _pole(model, typical.dt))


def _pole(model: Actuator, dt: float | None) -> float:
    return (model.resample(dt) if dt and model.dt and model.dt != dt else model).pole


def _centred(products: Array, kernel: Array) -> Array:
    means = kernel.mean(axis=0)
    return np.asarray(products - products.mean(axis=1, keepdims=True) - means + means.mean())


def _as_size(size: int) -> int:
    if not isinstance(size, int | np.integer) or size < 1:
        raise ArgumentError(f"size must be a whole number above zero, not {size!r}.")
    return size
