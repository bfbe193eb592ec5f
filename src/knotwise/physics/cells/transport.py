"""What a run of currents does inside a cell, before any learned curve is read."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..._core.arrays import Array
from ..limits import require_scales
from .diffusion import Sphere
from .responses import respond
from .stepping import sum_modes

HOUR = 3600.0
Law = Literal["ohmic", "charging", "discharging", "saturating", "metallic"]

WARMTH_SPREAD, WARMTH_LIMITS = 0.15, (-0.6, 1.5)
"""How much the warmth at the start of a run is expected to vary, and how far it can."""

_SPHERE = Sphere()
_LEAD_RATES = _SPHERE.rates[1:]
_LEAD_GAINS = _SPHERE.surface_gains[1:] / np.sum(_SPHERE.surface_gains[1:] / _LEAD_RATES)
_EARLIER_SHARE = 0.15
"""How long the earlier current is taken to have flowed, over the diffusion time."""
_SATURATION = 0.1
"""As a share of the reaction current."""


class Start(NamedTuple):
    """The state of a cell at the first row of a run."""

    charge: float
    warmth: float = 0.0
    """Resistances are divided by one plus this, which fades as the cell reaches its ambient."""
    earlier_current: float = 0.0
    """The steady current that stands for whatever came just before the run. Zero is rest."""


@dataclass(frozen=True, eq=False)
class Load:
    """A run, after one extra first row that holds its earlier current."""

    steps: Array
    surface: Array
    """The surface charge."""
    currents: dict[Law, Array]
    """What drives the branches of each law that has its lag last."""
    saturation: float
    """Beyond this lagged current, a saturating branch's voltage grows as a logarithm."""

    def drops(self, law: Law, time_constant: float, resistances: Array) -> Array:
        """Return the voltage across a branch, for each column of its `resistances` by row."""
        if law == "saturating":
            lagged = respond(self.currents["ohmic"], self.steps, time_constant)
            return resistances * _softened(lagged, self.saturation)[:, None]
        return respond(resistances * self.currents[law][:, None], self.steps, time_constant)


@dataclass(frozen=True)
class Transport:
    """How current moves the surface charge and warms the cell. Times are in seconds."""

    lead: float
    """A steady current puts the surface this many seconds of itself ahead of the mean charge."""
    diffusion_time: float
    """The radius squared over the diffusivity."""
    reaction_current: float
    """Beyond this current, the voltage of a reaction grows as a logarithm."""
    heating_current: float
    """Held for long, this current warms the cell enough to halve its resistances."""
    heating_time: float

    def __post_init__(self) -> None:
        require_scales(**vars(self))

    def load(self, currents: Array, steps: Array, start: Start) -> Load:
        """Return the effect of `currents`, each held for its step."""
        heating = (currents / self.heating_current) ** 2 - start.warmth
        warmth = start.warmth + respond(heating, steps, self.heating_time)
        plain = np.append(start.earlier_current, currents)
        eased = plain / np.append(1.0, 1.0 + warmth)
        spans = np.append(self.diffusion_time * _EARLIER_SHARE, steps)
        rates, gains = _LEAD_RATES / self.diffusion_time, _LEAD_GAINS / self.diffusion_time
        surface = start.charge + self.lead / HOUR * sum_modes(rates, gains, spans, eased, False)
        surface[1:] += charge_passed(currents, steps)
        surface[0] = surface[1]
        reaction = _softened(eased, self.reaction_current)
        laws: dict[Law, Array] = {
            "ohmic": eased,
            "charging": np.maximum(reaction, 0.0),
            "discharging": np.minimum(reaction, 0.0),
            "metallic": plain,
        }
        return Load(spans, surface, laws, _SATURATION * self.reaction_current)


def _softened(currents: Array, knee: float) -> Array:
    return np.asarray(knee * np.arcsinh(currents / knee))


def charge_passed(currents: Array, steps: Array) -> Array:
    """Return the charge taken in before each row, with each current held for its step."""
    return np.append(0.0, np.cumsum(currents[:-1] * steps) / HOUR)
