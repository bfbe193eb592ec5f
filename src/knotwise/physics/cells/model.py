"""A battery cell learned from logs: current in, voltage out."""

import logging
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Range, as_positive, as_signal, frozen
from ..._core.errors import ArgumentError
from ..._model import Conditions, Model, as_logs, as_warmup, require_one_output, runs_of
from ...logs import Labels, Log
from ...splines import Spline
from ..limits import require_moderate, require_scales
from .circuit import Tables, voltages
from .pacing import own_pacing
from .stepping import as_steps
from .transport import HOUR, SURFACE, Law, Start, Transport, Wiring, load_of
from .warmup import find_start, runs_from

_FAR_OUT = 0.75
"""From the middle of the fitted charges, as a share of their range."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A `resistance` over surface charge, behind a lag of `time_constant` seconds (0: none)."""

    law: Law
    time_constant: float
    resistance: Spline

    def __post_init__(self) -> None:
        if self.time_constant != 0.0:
            require_scales(time_constant=self.time_constant)
        require_moderate(resistance=self.resistance.coefficients)


@dataclass(frozen=True, eq=False, repr=False)
class Cell(Model):
    r"""An `open_circuit` curve :math:`U` and resistances :math:`R_j`, over surface charge.

    .. math:: v = U(s) + \sum_j \operatorname{lag}_j(R_j(s) f_j(i))

    The surface charge :math:`s` is the integral of the current :math:`i` (charging positive) plus
    the lead of a diffusing sphere's surface. :math:`f_j` is the current itself, or the inverse
    hyperbolic sine of its charging or discharging part, eased by self-heating unless the law is
    metallic. A saturating branch is :math:`R_j(s)` times that function of the lagged current.

    Charge is in hours times the current's unit, from the
    lowest surface charge of the fitted logs. An unknown period counts as a second.
    """

    kind: ClassVar[str] = "cell"

    open_circuit: Spline
    branches: tuple[Branch, ...]
    transport: Transport
    start_charge: float
    """Where a run starts that has no warm-up: the highest start among the fitted logs."""
    typical_current: float
    """The RMS current of the fitted logs."""
    noise: float
    """The typical error of the fit, which says how closely a warm-up is to be followed."""
    dt: float | None = None
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        require_scales(noise=self.noise, typical_current=self.typical_current)
        if self.dt is not None:
            require_scales(dt=self.dt)
        require_moderate(
            open_circuit=self.open_circuit.coefficients,
            charges=(*self.charge_range, self.start_charge),
        )
        if len({branch.resistance.basis for branch in self.branches}) != 1:
            raise ArgumentError("A cell needs branches, with all their resistances on one basis.")

    @cached_property
    def _compiled(self) -> tuple[Array, Wiring, Tables, float]:
        """The kernels' arguments, and the level that their voltages count from."""
        # Finding a start takes small differences, which the rounding of a large level would drown.
        curve, level = self.open_circuit, float(self.open_circuit.coefficients.mean())
        centred = Spline(curve.basis, curve.coefficients - level)
        return (
            np.array(astuple(self.transport), dtype=np.float64),
            Wiring.of([(branch.law, branch.time_constant) for branch in self.branches]),
            Tables.of(centred, [branch.resistance for branch in self.branches]),
            level,
        )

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
        """Return one voltage for each current.

        The run starts at rest at `charge`, or else in the state that best explains the `warmup`
        voltages. `time` gives uneven stamps in seconds, in place of the model's period.
        """
        if conditions:
            raise ArgumentError(f"A cell takes no conditions. Leave out {', '.join(conditions)}.")
        currents = frozen(as_signal(commands, "commands"))
        if not len(currents):
            return currents.copy()
        steps = as_steps(len(currents), self.dt or 1.0, time)
        if charge is None:
            start = self._start(currents, steps, warmup)
        else:
            start = Start(float(as_signal([charge], "charge")[0]))
        (transport, wiring, tables, level), (low, high) = self._compiled, self.charge_range
        load, spans = load_of(currents, steps, np.array(start), transport, wiring.slow_rates)
        if np.abs(load[:, SURFACE] - (low + high) / 2.0).max() > _FAR_OUT * (high - low):
            logging.getLogger("knotwise").warning(
                "This run goes far outside the fitted charges, where the voltage is a guess. "
                "Check the current's sign and unit, or fit a longer log."
            )
        return level + voltages(load, spans, wiring.sources, wiring.rates, *tables)

    def predict(self, log: Log, warmup: int | None = None) -> Array:
        """Return what `Model.predict` does. A log whose rate changes runs at its own stamps."""
        require_one_output(as_logs([log])[0])
        if self.dt is None or (pacing := own_pacing(log)) is None:
            return super().predict(log, warmup)
        volts = np.empty(len(log))
        for start, free, stop in runs_of(pacing.edges, warmup):
            rows = slice(start, stop)
            volts[rows] = self.simulate(
                log.command[rows], log.output[start:free], time=pacing.time[rows]
            )
            volts[start:free] = np.nan
        return volts

    def start(
        self, commands: ArrayLike, warmup: ArrayLike | None, *, time: ArrayLike | None = None
    ) -> Start:
        """Return the state at the first row that best explains the `warmup` voltages."""
        currents = frozen(as_signal(commands, "commands"))
        return self._start(currents, as_steps(len(currents), self.dt or 1.0, time), warmup)

    def _start(self, currents: Array, steps: Array, warmup: ArrayLike | None) -> Start:
        volts = as_warmup(warmup, currents)
        # A zero is a dropout.
        if not len(read := np.flatnonzero(np.abs(volts) > 0.0)):
            return Start(self.start_charge)
        transport, wiring, tables, level = self._compiled
        run = currents[: len(volts)], steps, transport, *wiring, *tables
        measured = volts[read] - level

        def errors(starts: Array) -> Array:
            return (runs_from(starts, *run).take(read, axis=1) - measured) / self.noise

        hours = float(steps[: len(volts)].sum()) / HOUR
        return find_start(errors, self.charge_range, self.start_charge, self.typical_current, hours)

    def resistance(
        self, charges: ArrayLike, seconds: float = np.inf, *, charging: bool = False
    ) -> Array:
        """Return the branches' resistance to a small pulse of `seconds`, at each of `charges`."""
        total, idle = np.zeros(np.shape(charges)), "discharging" if charging else "charging"
        for branch in (branch for branch in self.branches if branch.law != idle):
            share = -np.expm1(-seconds / branch.time_constant) if branch.time_constant else 1.0
            total += share * branch.resistance(charges, (0.0, np.inf))
        return total[()]

    def resample(self, dt: float) -> Self:
        """Return the same cell at the period `dt`."""
        self.known_period()
        return replace(self, dt=as_positive(dt, "dt"))

    def __repr__(self) -> str:
        empty, full = self.open_circuit(self.charge_range)
        return (
            f"Cell from {self.labels.command} to {self.labels.output}: open circuit {empty:.4g} to "
            f"{full:.4g} over a charge of {self.charge_range[1]:.4g}, fitted to {self.noise:.2g}"
        )
