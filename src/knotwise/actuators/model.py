"""The actuator model."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Range, as_array, as_number, as_positive, as_range, as_signal
from .._core.errors import ArgumentError, LogError
from .._model import Conditions, Model, as_warmup
from ..logs import Labels, Log
from ..splines import Spline
from . import step
from .compensator import Compensator
from .conditions import Condition, condition_effect
from .dynamics import Dynamics
from .evidence import Evidence
from .idling import neutral
from .summary import describe, features

Bounds = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False, repr=False)
class Actuator(Model):
    """Backlash, a static curve, saturation, then a lag. `step` has the equations.

    Everything is in the units of the log. `backlash` is the full width of the gap in command
    units, `saturation` clips the curve and `sensor_range` clips the reading; None is an open end.
    """

    kind: ClassVar[str] = "actuator"

    spline: Spline
    dynamics: Dynamics = field(default_factory=Dynamics)
    dt: float | None = None
    backlash: float = 0.0
    saturation: Bounds = (None, None)
    sensor_range: Bounds = (None, None)
    conditions: tuple[Condition, ...] = ()
    labels: Labels = field(default_factory=Labels)
    evidence: Evidence | None = None

    def __post_init__(self) -> None:
        if self.dt is not None:
            object.__setattr__(self, "dt", as_positive(self.dt, "dt"))
        if not 0.0 <= self.backlash < math.inf:
            raise ArgumentError(f"backlash must be zero or more, not {self.backlash}.")
        if len(self.conditions) != len(self.labels.conditions):
            raise ArgumentError("labels must name each of the conditions.")
        for name in ("saturation", "sensor_range"):
            ends = as_range(getattr(self, name), name)
            object.__setattr__(self, name, tuple(e if math.isfinite(e) else None for e in ends))

    @cached_property
    def form(self) -> Array:
        """The numbers that `step` takes beside the spline's table."""
        lag = self.dynamics
        limits = lag.max_rise or math.inf, lag.max_fall or math.inf
        clips = *as_range(self.saturation, "saturation"), *as_range(self.sensor_range, "range")
        numbers = lag.latency, lag.rise, lag.fall, lag.momentum, *limits, self.backlash / 2, *clips
        return np.array(numbers, dtype=np.float64)

    @property
    def is_static(self) -> bool:
        """Whether each output depends on its own row alone."""
        return self.dynamics == Dynamics() and not self.backlash

    @property
    def command_range(self) -> Range:
        """The lowest and highest logged commands."""
        return self.spline.basis.low, self.spline.basis.high

    @cached_property
    def neutral(self) -> float:
        """The command that costs nothing: zero, or the middle of a reversible drive's pulses."""
        return neutral(self)

    @property
    def pole(self) -> float:
        """The magnitude of the slowest pole, with its sign where it is real."""
        slow = self.dynamics.poles()[0]
        return abs(slow) if slow.imag else slow.real

    @property
    def time_constant(self) -> float:
        """The slowest time constant, in seconds, or in samples where `dt` is unknown."""
        return self.dynamics.time_constants()[0] * (self.dt or 1.0)

    @property
    def dead_time(self) -> float:
        """The pure delay, in the unit of `time_constant`."""
        return self.dynamics.dead_time * (self.dt or 1.0)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the parts that this model has beyond a curve."""
        return features(self)

    def curve(self, commands: ArrayLike, conditions: Conditions | None = None) -> Array:
        """Return the output that each command settles at, midway through any backlash."""
        floor, ceiling = self.form[step.DRIVE_LOW : step.DRIVE_HIGH + 1]
        if not conditions:
            return self.spline(commands, (floor, ceiling))
        drives = self.spline(commands)
        gain, offset = condition_effect(self, conditions, drives.shape)
        return np.asarray(np.clip(gain * drives + offset, floor, ceiling))[()]

    def inverse(
        self,
        outputs: ArrayLike,
        conditions: Conditions | None = None,
        command_limits: Range | None = None,
    ) -> Array:
        """Return the command that settles nearest each output, and nearest `neutral` of equals.

        Commands stay inside `command_limits`, by default the logged range, and on the branch of
        the curve that covers the most output.
        """
        floor, ceiling = self.form[step.DRIVE_LOW : step.DRIVE_HIGH + 1]
        limits = self.limits(command_limits)
        if not conditions:
            return self.spline.inverse(outputs, limits, (floor, ceiling), self.neutral)
        outputs = as_array(outputs, "outputs")
        gain, offset = condition_effect(self, conditions, outputs.shape)
        values = (np.clip(outputs, floor, ceiling) - offset) / gain
        commands = self.spline.inverse(values, limits, near=self.neutral)
        idle = np.clip(self.neutral, *self.spline.branch(limits))
        free = self.curve(idle, conditions) == np.clip(outputs, floor, ceiling)
        return np.where(free, idle, commands)[()]

    def limits(self, command_limits: Range | None) -> Range:
        """Return `command_limits` checked, with the logged range for any end left open."""
        ends = as_range(
            (None, None) if command_limits is None else command_limits, "command_limits"
        )
        closed = zip(ends, self.command_range, strict=True)
        low, high = as_range(
            [e if math.isfinite(e) else own for e, own in closed], "command_limits"
        )
        if high <= self.command_range[0] or low >= self.command_range[1]:
            raise ArgumentError(
                f"command_limits {low:g} to {high:g} lie outside the logged range "
                f"{self.command_range}. Give them in the unit of {self.labels.command}."
            )
        return low, high

    def band(self, commands: ArrayLike, level: float = 0.9) -> tuple[Array, Array]:
        """Return bounds that hold the true curve at each command with probability `level`.

        The logs say nothing about commands outside their range, so the band is infinite there.
        """
        evidence, width = self._spread(level)
        commands = as_array(commands, "commands")
        grid = np.linspace(*self.command_range, len(evidence.curve_spread))
        spread = width * np.interp(commands, grid, evidence.curve_spread, np.inf, np.inf)
        middle = self.spline(commands)
        floor, ceiling = self.form[step.DRIVE_LOW : step.DRIVE_HIGH + 1]
        return np.clip(middle - spread, floor, ceiling), np.clip(middle + spread, floor, ceiling)

    def time_constant_band(self, level: float = 0.9) -> Range:
        """Return bounds that hold the true `time_constant` with probability `level`."""
        evidence, width = self._spread(level)
        lag, ends = self.dynamics, []
        if lag.poles()[0].imag:
            # A ringing's decay and its speed are both in doubt mostly through its damping.
            factor = math.exp(min(width * evidence.lag_spread, 30.0))
            return self.time_constant / factor, self.time_constant * factor
        for sign in (1.0, -1.0):
            # Beyond this share the poles would turn negative, which is no faster.
            fastest = (1.0 + lag.momentum) / math.sqrt(lag.rise * lag.fall)
            factor = min(math.exp(sign * min(width * evidence.lag_spread, 30.0)), fastest)
            share = factor * math.sqrt(lag.rise * lag.fall)
            ends.append(Dynamics(share, share, lag.momentum).time_constants()[0] * (self.dt or 1.0))
        return min(*ends, self.time_constant), max(*ends, self.time_constant)

    def simulate(
        self,
        commands: ArrayLike,
        warmup: ArrayLike | None = None,
        conditions: Conditions | None = None,
    ) -> Array:
        """Return the output at the instant of each command.

        `warmup` holds the measured outputs of the first rows, with NaN for no reading. They set
        the state and come back as given, and later rows run free. Without them the model starts
        settled at its first command.
        """
        commands = as_signal(commands, "commands")
        warmup = as_warmup(warmup, commands)
        outputs = np.empty(len(commands))
        if len(commands):
            effect = condition_effect(self, conditions or {}, commands.shape)
            gains, offsets = (np.atleast_1d(part) for part in effect)
            step.simulate(self.form, self.spline.table, commands, gains, offsets, warmup, outputs)
        return outputs

    def predict(self, log: Log, warmup: int | None = None) -> Array:
        """Return the free-run prediction for each row of `log`, as `Model.predict` does."""
        prediction = super().predict(log, warmup)
        if self.evidence and self.evidence.sensor_noise and not log.labels.output.matches("force"):
            errors = np.nan_to_num(prediction - log.output)
            if errors @ errors > len(log) * np.nanvar(log.output):
                raise LogError(
                    f"This model was fitted through mechanics, so it predicts the force, which "
                    f"{log.source} does not hold. To predict its sensors, use "
                    "mechanics.simulate(model.simulate(commands))."
                )
        return prediction

    def resample(self, dt: float) -> Self:
        """Return the same device as a model with period `dt` in seconds."""
        dt = as_positive(dt, "dt")
        if self.is_static:
            return replace(self, dt=dt)
        return replace(self, dt=dt, dynamics=self.dynamics.stretched(dt / self.known_period()))

    def compensator(
        self,
        *,
        response_time: float | None = None,
        command_limits: Range | None = None,
        slew: float | None = None,
    ) -> Compensator:
        """Return a controller that makes the output follow a target. See `Compensator`."""
        return Compensator(
            self, response_time=response_time, command_limits=command_limits, slew=slew
        )

    def summary(self) -> dict[str, str]:
        """Return the model in plain words, as a heading and a phrase for each part."""
        return describe(self)

    def __repr__(self) -> str:
        lines = [f"  {heading}: {phrase}" for heading, phrase in self.summary().items()]
        return "\n".join([f"Actuator from {self.labels.command} to {self.labels.output}", *lines])

    def _spread(self, level: float) -> tuple[Evidence, float]:
        if self.evidence is None:
            raise ArgumentError("Only a fitted model knows its uncertainty.")
        if not 0.0 < as_number(level, "level") < 1.0:
            raise ArgumentError(f"level must be between 0 and 1, not {level}.")
        return self.evidence, NormalDist().inv_cdf(0.5 + level / 2.0)
