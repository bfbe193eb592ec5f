"""How far apart two actuators are, and which known one is nearest."""

from collections.abc import Mapping
from typing import NamedTuple

from ..._core.errors import ArgumentError
from ..model import Actuator
from ..priors.prior import Prior
from .response import kernel_distances, response_kernel


class Nearest(NamedTuple):
    """A known unit, and its `distance` from the one that was asked about."""

    name: str
    distance: float


def distance(first: Actuator, second: Actuator) -> float:
    """Return how differently two actuators respond, in the output's unit.

    It counts the saturated curves, over the commands that both cover, and the slowest time
    constants. It depends neither on the sample periods nor on where the units have their zeros.
    """
    return float(kernel_distances(response_kernel([first, second]))[0, 1])


def nearest(model: Actuator, known: Prior | Mapping[str, Actuator]) -> Nearest:
    """Return the unit of a prior, or of a mapping from names to models, at the least `distance`."""
    units = known.units if isinstance(known, Prior) else known
    if not isinstance(units, Mapping) or not units:
        raise ArgumentError('known must be a prior, or models by name such as {"left": model}.')
    found = (Nearest(name, distance(model, unit)) for name, unit in units.items())
    return min(found, key=lambda unit: unit.distance)
