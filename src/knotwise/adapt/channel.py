"""One actuator's adaptive loop: its arrays, and their meaning in the user's units."""

import math
from dataclasses import dataclass, replace
from typing import Any, get_args

import numba
import numpy as np

from .._core.arrays import Array, Range, as_range
from .._core.errors import ArgumentError
from .._core.kernels import Direct
from ..actuators import Actuator, Mechanics, Prior, control
from ..actuators.compensator import checked_settings
from ..actuators.evidence import Evidence
from ..actuators.shape import nearest_with_shape
from ..splines import Spline
from . import steering
from .events import Event, Kind
from .sensing import ForceObserver
from .start import first_state
from .state import CHANNEL, EVENTS, RIVAL, ROW, SPEED

MAX_CAPACITY = 64

ADAPT = Direct(
    steering.adapt,
    (
        *(numba.from_dtype(layout)[::1] for layout in (CHANNEL, RIVAL, ROW)),
        *(numba.float64[::1], numba.float64, numba.float64),
    ),
)


@dataclass(frozen=True)
class Settings:
    """What a channel was asked to do. See `AdaptiveCompensator`."""

    command_limits: Range
    slew: float | None
    response_time: float | None
    capacity: int
    probe: float
    mechanics: Mechanics | None = None

    def __post_init__(self) -> None:
        as_range(self.command_limits, "command_limits")
        if not isinstance(self.capacity, int) or not 2 <= self.capacity <= MAX_CAPACITY:
            raise ArgumentError(
                f"capacity must be 2 to {MAX_CAPACITY} models, not {self.capacity}."
            )
        if not 0.0 <= self.probe < math.inf:
            raise ArgumentError(f"probe must be zero or more, not {self.probe}.")


class Channel:
    """Holds the state that the kernels in `steering` work on."""

    def __init__(self, model: Actuator, settings: Settings, prior: Prior | None = None) -> None:
        self.model, self.settings = model, settings
        pace, approach = checked_settings(model, settings.slew, settings.response_time)
        limits, capacity, probe = settings.command_limits, settings.capacity, settings.probe
        self.observer = None
        if settings.mechanics is not None:
            settings.mechanics.require_period(model.dt, "The model")
            self.observer = ForceObserver(model, settings.mechanics)
            # To the filters, the observer is a late and noisy force sensor.
            late = replace(model.dynamics, latency=model.dynamics.latency + self.observer.delay)
            evidence = model.evidence and replace(model.evidence, noise=self.observer.noise)
            model = replace(model, dynamics=late, evidence=evidence)
        self.arrays, scaled = first_state(model, prior, limits, pace, approach, capacity, probe)
        self.basis, self.conditions = scaled.spline.basis, scaled.conditions
        self.labels = model.labels

    @property
    def state(self) -> Any:
        """The channel's record of `state.CHANNEL`."""
        return self.arrays.channels[0]

    def step_through(self, observer: ForceObserver, target: float, sensors: Any) -> float:
        """Take a step in which the force is not measured, but observed from `sensors`."""
        command = ADAPT.call(*self.arrays[:4], target, observer.read(sensors))
        observer.expect(
            self.state["centre"] + self.state["half"] * self.arrays.memory[control.LEVEL]
        )
        return command

    def current(self) -> Actuator:
        """Return the law in control."""
        spreads = np.sqrt(np.abs(self.state["covariance"].diagonal()[SPEED:]))
        return self._model(self.state["mean"][SPEED:], spreads)

    def previous(self) -> Actuator:
        """Return the law that last lost control, as it was a little before."""
        return self._model(self.state["previous"]["mean"], self.state["previous"]["spread"])

    def bank(self) -> dict[int, Actuator]:
        """Return the stored laws by number."""
        stored = sorted(
            (r for r in self.arrays.rivals if r["number"] >= 0), key=lambda r: r["number"]
        )
        return {int(r["number"]): self._model(r["law"]["mean"], r["law"]["spread"]) for r in stored}

    def active(self) -> int | None:
        """Return the number of the stored law in control, or None while one is on trial."""
        slot = self.state["slot"]
        return None if slot < 0 else int(self.arrays.rivals[slot]["number"])

    def events(self, channel: int = 0, first: int = 0) -> list[Event]:
        """Return the events from number `first` on that the ring still holds."""
        count, square = int(self.state["event_count"]), float(self.state["half"]) ** 2
        rows = self.state["events"][np.arange(max(first, count - EVENTS), count) % EVENTS]
        return [
            Event(
                get_args(Kind)[kind],
                step,
                None if model < 0 else model,
                step - since,
                channel,
                *(square * split).tolist(),
            )
            for step, kind, model, since, split in rows.tolist()
        ]

    def _model(self, mean: Array, spreads: Array) -> Actuator:
        centre, half, lag = self.state["centre"], self.state["half"], self.model.dynamics
        curve = centre + half * nearest_with_shape(mean[1:], may_turn=False)
        factor = min(math.exp(mean[0]), 1.99 * (1.0 + lag.momentum) / max(lag.rise, lag.fall))
        noise, spread = half * math.sqrt(self.state["noise"]), half * spreads[2:-1]
        known = self.model.saturation == self.model.sensor_range
        return replace(
            self.model,
            spline=Spline(self.basis, curve),
            dynamics=replace(lag, rise=factor * lag.rise, fall=factor * lag.fall),
            saturation=self.model.saturation if known else (None, None),
            evidence=Evidence(0, 0, float(noise), spread, float(spreads[0])),
        )
