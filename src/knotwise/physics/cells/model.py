"""A battery cell learned from logs: current in, voltage out."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from ..._core.arrays import Array, Range, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._model import Conditions, Model
from ...logs import Labels
from ...splines import Spline
from .diffusion import Sphere
from .responses import respond
from .stepping import as_steps, sum_modes

HOUR = 3600.0
Law = Literal["ohmic", "reaction"]

_SPHERE = Sphere()
_LEAD_RATES = _SPHERE.rates[1:]
_LEAD_GAINS = _SPHERE.surface_gains[1:] / np.sum(_SPHERE.surface_gains[1:] / _LEAD_RATES)
_START_CANDIDATES = 29


@dataclass(frozen=True, eq=False)
class Load:
    """All that a run of currents does to a cell, whatever charge it starts from."""

    steps: Array
    surface: Array
    """The change in surface charge."""
    currents: dict[Law, Array]
    """What the resistances of each law are multiplied by."""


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
        for name, value in vars(self).items():
            as_positive(value, name)

    def load(self, currents: Array, steps: Array) -> Load:
        """Return the effect of `currents`, each held for its step, on a cell at rest."""
        heat = respond((currents / self.heating_current) ** 2, steps, self.heating_time)
        eased = currents / (1.0 + heat)
        rates, gains = _LEAD_RATES / self.diffusion_time, _LEAD_GAINS / self.diffusion_time
        surface = self.lead * sum_modes(rates, gains, steps, eased, False) / HOUR
        reaction = self.reaction_current * np.arcsinh(eased / self.reaction_current)
        surface += charge_passed(currents, steps)
        return Load(steps, surface, {"ohmic": eased, "reaction": reaction})


@dataclass(frozen=True, eq=False)
class Branch:
    """A `resistance` over surface charge, behind a lag of `time_constant` seconds (0: none)."""

    law: Law
    time_constant: float
    resistance: Spline

    def __post_init__(self) -> None:
        if self.time_constant != 0.0:
            as_positive(self.time_constant, "time_constant")


@dataclass(frozen=True, eq=False)
class Cell(Model):
    r"""An `open_circuit` curve :math:`U` and resistances :math:`R_j`, over surface charge.

    .. math:: v = U(s) + \sum_j \operatorname{lag}_j(R_j(s) f_j(i))

    The surface charge :math:`s` is the integral of the current :math:`i` (charging positive) plus
    the lead of a diffusing sphere's surface. :math:`f_j` is the current itself or its inverse
    hyperbolic sine, eased by self-heating. Charge is in hours times the current's unit, from the
    lowest surface charge of the fitted logs. An unknown period counts as a second.
    """

    kind: ClassVar[str] = "cell"

    open_circuit: Spline
    branches: tuple[Branch, ...]
    transport: Transport
    start_charge: float
    """Where a run starts that has no warm-up: the highest start among the fitted logs."""
    dt: float | None = None
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        if self.dt is not None:
            as_positive(self.dt, "dt")

    @property
    def charge_range(self) -> Range:
        """The surface charges that the fitted logs cover."""
        return self.open_circuit.basis.low, self.open_circuit.basis.high

    def simulate(
        self,
        commands: ArrayLike,
        warmup: ArrayLike | None = None,
        conditions: Conditions | None = None,
        *,
        time: ArrayLike | None = None,
        charge: float | None = None,
    ) -> Array:
        """Return one voltage for each current, from a cell at rest.

        The run starts at `charge`, or else at the charge that best explains the `warmup` voltages.
        `time` gives uneven stamps in seconds, in place of the model's period.
        """
        if conditions:
            raise ArgumentError(f"A cell takes no conditions. Leave out {', '.join(conditions)}.")
        currents = as_signal(commands, "commands")
        if not len(currents):
            return currents
        steps = as_steps(len(currents), self.dt or 1.0, time)
        if charge is None:
            charge = self.starting_charge(currents, warmup, time=time)
        return self.voltages(self.transport.load(currents, steps), as_signal([charge], "charge")[0])

    def starting_charge(
        self, commands: ArrayLike, warmup: ArrayLike | None, *, time: ArrayLike | None = None
    ) -> float:
        """Return the charge at the first row that best explains the `warmup` voltages."""
        currents = as_signal(commands, "commands")
        volts = as_signal([] if warmup is None else warmup, "warmup", gaps=True)
        if len(volts) > len(currents):
            raise ArgumentError(f"warmup has {len(volts)} rows, but commands only {len(currents)}.")
        if np.isnan(volts).all():
            return self.start_charge
        steps = as_steps(len(currents), self.dt or 1.0, time)
        load = self.transport.load(currents[: len(volts)], steps[: len(volts) - 1])
        low, high = self.charge_range

        def misfit(share: float) -> float:
            return float(np.nansum((self.voltages(load, low + share * (high - low)) - volts) ** 2))

        # Plateaus and changing resistances can make several minima, so the search starts wide.
        shares, gap = np.linspace(-0.2, 1.2, _START_CANDIDATES, retstep=True)
        best = min(shares, key=misfit)
        found = minimize_scalar(misfit, bounds=(best - gap, best + gap), options={"xatol": 1e-8})
        return low + float(found.x) * (high - low)

    def voltages(self, load: Load, charge: float) -> Array:
        """Return the voltages under `load`, from `charge`."""
        surface = charge + load.surface
        volts = self.open_circuit(surface)
        for branch in self.branches:
            drop = branch.resistance(surface, (0.0, np.inf)) * load.currents[branch.law]
            volts += respond(drop, load.steps, branch.time_constant)
        return volts

    def resistance(self, charges: ArrayLike, seconds: float = np.inf) -> Array:
        """Return the branches' resistance to a small pulse of `seconds`, at each of `charges`."""
        total = np.zeros(np.shape(charges))
        for branch in self.branches:
            share = -np.expm1(-seconds / branch.time_constant) if branch.time_constant else 1.0
            total += share * branch.resistance(charges, (0.0, np.inf))
        return total[()]

    def resample(self, dt: float) -> Self:
        """Return the same cell at the period `dt`."""
        if self.dt is None:
            raise ArgumentError("This cell's period is unknown. Fit it from logs with dt or time.")
        return replace(self, dt=as_positive(dt, "dt"))


def charge_passed(currents: Array, steps: Array) -> Array:
    """Return the charge taken in before each row, with each current held for its step."""
    return np.append(0.0, np.cumsum(currents[:-1] * steps)) / HOUR
