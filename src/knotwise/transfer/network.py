"""Small dense networks in NumPy, and a second-order step that trains them in few passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Array, frozen
from .._core.errors import ArgumentError

Singles = NDArray[np.float32]
BATCH, RATE = 512, 5e-3


def standardisation(sample: Array) -> tuple[Array, Array]:
    """Return each column's mean, and one over its spread, which is zero for a constant."""
    centre, spread = sample.mean(axis=0), sample.std(axis=0)
    varies = spread > 1e-10 * np.abs(centre)
    return centre, np.divide(1.0, spread, out=np.zeros(len(spread)), where=varies)


def standardised(inputs: Array, centre: Array, scale: Array) -> Array:
    """Return `inputs` in spreads, clipped so that a network stops growing far from its data."""
    return np.clip((inputs - centre) * scale, -4.0, 4.0)


@dataclass(frozen=True, eq=False)
class Network:
    r"""Layers of smooth units, :math:`(z + \sqrt{z^2 + 1} - 1) / 2`, and then a linear one."""

    centre: Array
    scale: Array
    layers: tuple[Array, ...]
    """Each with its biases as the last row."""

    def __post_init__(self) -> None:
        for name in ("centre", "scale"):
            object.__setattr__(self, name, frozen(getattr(self, name)))
        object.__setattr__(self, "layers", tuple(map(frozen, self.layers)))
        sizes = [self.centre.size, *(layer.shape[-1] for layer in self.layers if layer.ndim)]
        shapes = [(sizes[0],)] * 2 + [(before + 1, after) for before, after in pairwise(sizes)]
        if not self.layers or shapes != [a.shape for a in (self.centre, self.scale, *self.layers)]:
            raise ArgumentError("The shapes of a network's arrays do not fit together.")

    @cached_property
    def _singles(self) -> list[Singles]:
        return [layer.astype(np.float32) for layer in self.layers]

    def __call__(self, inputs: Array) -> Array:
        units = _forward(self._singles, standardised(inputs, self.centre, self.scale))[0]
        return units[-1].astype(np.float64)


def _forward(layers: list[Singles], scaled: Array) -> tuple[list[Singles], list[Singles]]:
    """Return the units of every layer, from inputs to outputs, and the roots in the hidden ones."""
    units, roots = [scaled.astype(np.float32)], []
    for layer in layers:
        sums = units[-1] @ layer[:-1]
        sums += layer[-1]
        if layer is not layers[-1]:
            roots.append(np.sqrt(sums * sums + 1.0))
            sums += roots[-1]
            sums -= 1.0
            sums *= 0.5
        units.append(sums)
    return units, roots


class Trainer:
    """A network in training, scaled to samples of its inputs and outputs."""

    def __init__(
        self, inputs: Array, outputs: Array, hidden: Sequence[int], rng: np.random.Generator
    ) -> None:
        self.centre, self.scale = standardisation(inputs)
        self.level, self.spread, self.rng = outputs.mean(axis=0), outputs.std(axis=0), rng
        self.layers = [
            rng.normal(0.0, before**-0.5, (before + 1, after)).astype(np.float32)
            for before, after in pairwise([inputs.shape[1], *hidden, outputs.shape[1]])
        ]
        self.layers[-1][:] = 0.0
        self.steppers = [_Soap(layer) for layer in self.layers]

    def network(self) -> Network:
        """Return the network as it is now."""
        last = self.layers[-1] * self.spread
        last[-1] += self.level
        return Network(self.centre, self.scale, (*self.layers[:-1], last))  # type: ignore[arg-type]

    def descend(self, inputs: Array, slopes_at: Callable[[Array], Array], rate: float) -> None:
        """Take one step down a loss. `slopes_at(outputs)` gives its slopes in the outputs."""
        units, roots = _forward(self.layers, standardised(inputs, self.centre, self.scale))
        slopes = (self.spread * slopes_at(self.level + self.spread * units[-1])).astype(np.float32)
        for index, layer in reversed(list(enumerate(self.layers))):
            gradient = np.vstack([units[index].T @ slopes, slopes.sum(axis=0)])
            if index:
                slopes = (slopes @ layer[:-1].T) * ((units[index] + 0.5) / roots[index - 1])
            layer -= rate * self.steppers[index].direction(gradient)

    def fit(self, inputs: Array, targets: Array, stakes: Any, steps: int) -> None:
        """Lower the norm of each row's errors times `stakes`. Unsquared, it lets rare jolts go."""
        weights = stakes / (np.sqrt(np.mean((stakes * self.spread) ** 2)) or 1.0)
        for rate in rates(steps):
            rows = self.rng.integers(len(inputs), size=BATCH)

            def slopes_at(outputs: Array, wanted: Array = targets[rows]) -> Array:
                errors = (outputs - wanted) * weights
                return np.asarray(weights * errors / np.sqrt((errors**2).mean(1)[:, None] + 3e-4))

            self.descend(inputs[rows], slopes_at, rate)


def rates(steps: int) -> list[float]:
    """Return a rate for each step: steady at first, and then falling to zero."""
    return [RATE * min(1.0, 2.0 * (1.0 - step / steps)) for step in range(steps)]


class _Soap:
    """Adam in the eigenvectors of a layer's gradients, which is known as SOAP."""

    def __init__(self, layer: Singles) -> None:
        self.mean, self.square, self.count = np.zeros_like(layer), np.zeros_like(layer), 0
        self.grams = [np.zeros((size, size), np.float32) for size in layer.shape]
        self.left, self.right = (np.eye(size, dtype=np.float32) for size in layer.shape)

    def direction(self, gradient: Singles) -> Singles:
        if self.count % 4 == 0:
            self.grams[0] = 0.95 * self.grams[0] + gradient @ gradient.T
            self.grams[1] = 0.95 * self.grams[1] + gradient.T @ gradient
        if self.count % 64 == 0 or self.count in (4, 16):
            mean = self.left @ self.mean @ self.right.T
            self.left, self.right = (np.linalg.eigh(gram)[1] for gram in self.grams)
            self.mean = self.left.T @ mean @ self.right
        self.count += 1
        turned = self.left.T @ gradient @ self.right
        self.mean += 0.1 * (turned - self.mean)
        self.square += max(0.02, 1.0 / self.count) * (turned * turned - self.square)
        # After a change of basis, the mean can dwarf a stale square.
        ratio = np.clip(self.mean / (np.sqrt(self.square) + 1e-12), -1.0, 1.0)
        return np.asarray(self.left @ ratio @ self.right.T)
