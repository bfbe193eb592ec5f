"""A correction to a policy's requests that is one pass through a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.arrays import Array, frozen
from .._core.errors import ArgumentError
from .channels import Reach
from .network import standardised


@dataclass(frozen=True, eq=False)
class Residual:
    """A linear map of the inputs and of ReLU features of them, as SAC learns it.

    The inputs are the observation, the measured forces, the policy's action and any context. The
    correction is in units of half of each actuator's range.
    """

    centre: Array
    scale: Array
    hidden: Array
    """The first layer, with its biases as the last row."""
    weights: Array
    deeper: tuple[Array, ...] = ()
    """Further square ReLU layers, laid out like `hidden`."""
    limit: float | None = None
    """If given, the correction is this times the tanh of the linear map."""

    def __post_init__(self) -> None:
        for name in ("centre", "scale", "hidden", "weights"):
            object.__setattr__(self, name, frozen(getattr(self, name)))
        object.__setattr__(self, "deeper", tuple(map(frozen, self.deeper)))
        inputs, hidden = self.centre.size, self.hidden.shape
        fits = (
            self.centre.shape == self.scale.shape == (inputs,)
            and len(hidden) == self.weights.ndim == 2
            and all(layer.shape == (hidden[1] + 1, hidden[1]) for layer in self.deeper)
        )
        if not fits or (hidden[0], len(self.weights)) != (inputs + 1, inputs + 1 + hidden[1]):
            raise ArgumentError("The shapes of the residual's arrays do not fit together.")

    @classmethod
    def of(
        cls, centre: Array, scale: Array, layers: Sequence[Any], limit: float | None = None
    ) -> Self:
        """Return the plain network with these `layers`, each with its biases as the last row."""
        first, *deeper, last = layers
        weights = np.vstack([np.zeros((len(centre), last.shape[1])), last[-1], last[:-1]])
        return cls(centre, scale, first, weights, tuple(deeper), limit)

    def sizes(self) -> tuple[int, int]:
        """Return the number of inputs and of channels."""
        return len(self.centre), self.weights.shape[1]

    def improve(self, reach: Reach, inputs: Array, measured: Array, requests: Array) -> Array:
        """Return `requests` corrected."""
        return requests + reach.halves * self(inputs)

    def __call__(self, inputs: Array) -> Array:
        scaled = np.ones((len(inputs), len(self.hidden)))
        scaled[:, :-1] = standardised(inputs, self.centre, self.scale)
        hidden = np.maximum(scaled @ self.hidden, 0.0)
        for layer in self.deeper:
            hidden = np.maximum(hidden @ layer[:-1] + layer[-1], 0.0)
        linear = np.concatenate([scaled, hidden], axis=1) @ self.weights
        return np.asarray(linear if self.limit is None else self.limit * np.tanh(linear))
