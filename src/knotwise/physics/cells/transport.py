"""What a run of currents does inside a cell, before any learned curve is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel, summing_kernel
from ..limits import require_scales
from .diffusion import Sphere
from .stepping import FLOOR, is_new_step, set_shares

HOUR = 3600.0
Law = Literal["ohmic", "charging", "discharging", "saturating", "metallic"]

SURFACE, _OHMIC, _CHARGING, _DISCHARGING, _METALLIC, _SATURATING = range(6)
"""The columns of a load: the surface charge, then the currents that drive branches."""

WARMTH_SPREAD, WARMTH_LIMITS = 0.15, (-0.6, 1.5)
"""How much the warmth at the start of a run is expected to vary, and how far it can."""

_SPHERE = Sphere()
_LEAD_RATES = _SPHERE.rates[1:]
_LEAD_SHARES = _SPHERE.surface_gains[1:] / _LEAD_RATES
_LEAD_SHARES /= _LEAD_SHARES.sum()
_EARLIER_SHARE = 0.15
"""How long the earlier current is taken to have flowed, over the diffusion time."""
_SATURATION = 0.1
"""The lagged current beyond which a saturating branch grows as a logarithm, over the reaction's."""


class Start(NamedTuple):
    """The state of a cell at the first row of a run."""

    charge: float
    warmth: float = 0.0
    """Resistances are divided by one plus this, which fades as the cell reaches its ambient."""
    earlier_current: float = 0.0
    """The steady current that stands for whatever came just before the run. Zero is rest."""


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


class Wiring(NamedTuple):
    """The column of a load that drives each branch, and the rate of its lag (0: none).

    A saturating branch has its lag first, so it has a column of its own, at one of `slow_rates`.
    """

    sources: Indices
    rates: Array
    slow_rates: Array

    @classmethod
    def of(cls, lags: Sequence[tuple[Law, float]]) -> "Wiring":
        """Return the wiring of branches with these laws and time constants."""
        columns = ["ohmic", "charging", "discharging", "metallic", "saturating"]
        sources = np.array([_OHMIC + columns.index(law) for law, _ in lags], dtype=np.int64)
        rates = np.array([1.0 / seconds if seconds else 0.0 for _, seconds in lags])
        slow = sources == _SATURATING
        sources[slow] += np.arange(slow.sum())
        return cls(sources, np.where(slow, 0.0, rates), rates[slow])


@kernel
def _softened(current: float, knee: float) -> float:
    """Return the knee times asinh(current / knee), in half the time of the library's."""
    size = abs(current / knee)
    return math.copysign(knee * math.log(size + math.sqrt(size * size + 1.0)), current)


@summing_kernel
def load_of(
    currents: Array, steps: Array, start: Array, transport: Array, slow_rates: Array
) -> tuple[Array, Array]:
    """Return the effect of `currents`, and the seconds for which each row of it holds.

    `start` and `transport` are the fields of those classes. An extra first row holds the earlier
    current.
    """
    lead, diffusion_time, knee = transport[0] / HOUR, transport[1], transport[2]
    modes, slow = _LEAD_RATES.size, slow_rates.size
    rates, weights = np.empty(slow + modes + 1), np.zeros(slow + modes)
    for lag in range(slow):
        rates[lag] = slow_rates[lag]
    for mode in range(modes):
        rates[slow + mode] = _LEAD_RATES[mode] / diffusion_time
        weights[slow + mode] = lead * _LEAD_SHARES[mode]
    rates[-1] = 1.0 / transport[4]
    shares, lagged = np.zeros(rates.size), np.zeros(weights.size)
    load, spans = np.empty((currents.size + 1, _SATURATING + slow)), np.empty(currents.size + 1)
    charge, warmth, last = start[0], start[1], -1.0
    for row in range(len(load)):
        span = steps[row - 1] if 0 < row <= steps.size else last
        spans[row] = span if row else _EARLIER_SHARE * diffusion_time
        if is_new_step(spans[row], last):
            last = set_shares(rates, spans[row], shares)
        current = currents[row - 1] if row else start[2]
        eased = current / (1.0 + warmth) if row else current
        load[row, _OHMIC], load[row, _METALLIC] = eased, current
        for lag in range(slow):
            load[row, _SATURATING + lag] = lagged[lag] if rates[lag] else eased
        ahead = 0.0
        for lag in range(lagged.size):
            ahead += weights[lag] * lagged[lag]
            lagged[lag] += shares[lag] * (eased - lagged[lag]) + FLOOR
        load[row, SURFACE] = charge + ahead
        if row:
            charge += current * span / HOUR
            warmth += shares[-1] * ((current / transport[3]) ** 2 - warmth) + FLOOR
    load[0, SURFACE] = load[1, SURFACE]
    for row in range(len(load)):
        reaction = _softened(load[row, _OHMIC], knee)
        load[row, _CHARGING], load[row, _DISCHARGING] = max(reaction, 0.0), min(reaction, 0.0)
        for column in range(_SATURATING, _SATURATING + slow):
            load[row, column] = _softened(load[row, column], _SATURATION * knee)
    return load, spans


def charge_passed(currents: Array, steps: Array) -> Array:
    """Return the charge taken in before each row, with each current held for its step."""
    return np.append(0.0, np.cumsum(currents[:-1] * steps) / HOUR)
