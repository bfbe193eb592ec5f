"""A small learned correction to a policy's requests."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.arrays import Array, frozen
from .._core.errors import ArgumentError

HIDDEN = 512


@dataclass(frozen=True, eq=False)
class Residual:
    """A linear map of the inputs and of fixed random ReLU features of them.

    The inputs are the observation, the measured forces, the policy's action and any context. The
    correction is in units of half of each actuator's range.
    """

    centre: Array
    scale: Array
    hidden: Array
    """The random layer, with its biases as the last row."""
    weights: Array
    deeper: tuple[Array, ...] = ()
    """Further square ReLU layers, laid out like `hidden`. SAC trains these, and `hidden` too."""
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
    def zero(cls, inputs: Array, channels: int, rng: np.random.Generator) -> Self:
        """Return no correction, with features scaled to the sample `inputs`."""
        size, spread = inputs.shape[1], inputs.std(axis=0)
        hidden = rng.normal(size=(size + 1, HIDDEN)) / np.sqrt(size)
        hidden[-1] = rng.normal(0.0, 0.5, HIDDEN)
        scale = np.divide(1.0, spread, out=np.zeros(size), where=spread > 1e-9)
        return cls(inputs.mean(axis=0), scale, hidden, np.zeros((size + 1 + HIDDEN, channels)))

    def scaled(self, inputs: Array) -> Array:
        """Return the rows of `inputs` standardised, each with a one appended."""
        scaled = np.ones((len(inputs), len(self.hidden)))
        # Far from the states that it was trained on, the correction stops growing.
        scaled[:, :-1] = np.clip((inputs - self.centre) * self.scale, -4.0, 4.0)
        return scaled

    def features(self, inputs: Array) -> Array:
        """Return one row of features for each row of `inputs`."""
        scaled = self.scaled(inputs)
        hidden = np.maximum(scaled @ self.hidden, 0.0)
        for layer in self.deeper:
            hidden = np.maximum(hidden @ layer[:-1] + layer[-1], 0.0)
        return np.concatenate([scaled, hidden], axis=1)

    def __call__(self, inputs: Array) -> Array:
        linear = self.features(inputs) @ self.weights
        return linear if self.limit is None else self.limit * np.tanh(linear)
