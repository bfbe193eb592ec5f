"""How other measured signals, such as supply voltage, change an actuator's curve."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._core.arrays import Array, as_array
from .._core.errors import ArgumentError
from .._model import Conditions
from ..logs import Labels

MIN_GAIN = 0.05
"""No condition takes the curve's gain below this, so that the curve keeps its direction."""


@dataclass(frozen=True)
class Condition:
    """Each unit above `reference` adds `gain` times the curve, plus `offset`, to the drive."""

    reference: float
    gain: float = 0.0
    offset: float = 0.0

    def __post_init__(self) -> None:
        if not math.isfinite(self.reference + self.gain + self.offset):
            raise ArgumentError(f"{self} must be finite.")


class Conditioned(Protocol):
    """Anything with named conditions."""

    @property
    def labels(self) -> Labels: ...

    @property
    def conditions(self) -> tuple[Condition, ...]: ...


def condition_index(labels: Labels, name: str) -> int:
    """Return the position of the condition called `name`."""
    for index, label in enumerate(labels.conditions):
        if label.matches(name):
            return index
    known = ", ".join(map(str, labels.conditions)) or "none"
    raise ArgumentError(f"The model has no condition {name!r}. Its conditions are: {known}.")


def condition_effect(
    model: Conditioned, values: Conditions, shape: tuple[int, ...]
) -> tuple[Array, Array]:
    """Return the gain and offset on the curve, as scalars or with one entry for each of `shape`."""
    gain, offset = np.ones(()), np.zeros(())
    for name, given in values.items():
        condition = model.conditions[condition_index(model.labels, name)]
        change = as_array(given, name) - condition.reference
        if not np.isfinite(change).all() or (change.shape and shape and change.shape != shape):
            raise ArgumentError(
                f"The condition {name!r} must be one finite number, or one for each of the "
                f"{math.prod(shape)} rows."
            )
        gain, offset = gain + condition.gain * change, offset + condition.offset * change
    return np.maximum(gain, MIN_GAIN), offset
