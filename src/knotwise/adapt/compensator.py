"""The compensator that notices changes, relearns, and remembers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.arrays import Range, as_array, as_count, as_number, as_signal
from .._core.errors import ArgumentError
from .._core.files import PathLike
from ..actuators import Actuator, Mechanics, Prior, control
from ..actuators.compensator import set_conditions
from .channel import ADAPT, Channel, Settings
from .events import Event
from .snapshot import SavedChannel, Snapshot

MAX_CHANNELS = 1000


class AdaptiveCompensator:
    """A compensator for a device whose curve and speed change without notice.

    A Kalman filter keeps learning the law in control. Every stored law, and an unknown one, runs
    beside it as the supposition that a change has just happened. The command follows their
    probabilities, so it reacts to a single reading and lets go again if that was a spike.

    Parameters
    ----------
    model
        The device as it is now, or a list with one model for each channel. With a list, `step`
        takes and returns arrays, and the properties are lists.
    prior
        What a new law is likely to look like. By default it is `model` with another gain, bias,
        bend, dead zone and speed.
    mechanics
        For one channel with no force sensor. `measured` is then the mechanics' sensors, and the
        target is still the force.
    capacity
        The most laws that a channel stores.
    probe
        The most, in output units, that the target may be shaken while a new law's speed is unknown.
    command_limits, slew, response_time
        As for `Compensator`.
    """

    def __init__(
        self,
        model: Actuator | Sequence[Actuator],
        *,
        prior: Prior | None = None,
        mechanics: Mechanics | None = None,
        capacity: int = 8,
        probe: float = 0.0,
        command_limits: Range | None = None,
        slew: float | None = None,
        response_time: float | None = None,
    ) -> None:
        several = isinstance(model, list | tuple)
        models: list[Any] = list(model) if isinstance(model, list | tuple) else [model]
        if not models or not all(isinstance(each, Actuator) for each in models):
            raise ArgumentError("model must be a model from fit_actuator, or a list of them.")
        as_count(len(models), "The number of channels", MAX_CHANNELS)
        if not isinstance(prior, Prior | None):
            raise ArgumentError("prior must come from learn_prior.")
        if mechanics is not None and (several or not isinstance(mechanics, Mechanics)):
            raise ArgumentError("mechanics must be a Mechanics, and goes with a single model.")
        options = slew, response_time, capacity, as_number(probe, "probe"), mechanics
        settings = [Settings(each.limits(command_limits), *options) for each in models]
        self._adopt([Channel(*pair, prior) for pair in zip(models, settings, strict=True)], several)

    def _adopt(self, channels: list[Channel], several: bool) -> None:
        self._channels, self._several = channels, several
        self._arrays, self._observer = channels[0].arrays[:4], channels[0].observer

    def step(
        self, target: Any, measured: Any = None, conditions: Mapping[str, float] | None = None
    ) -> Any:
        """Return the command to apply now. The arguments are as for `Compensator.step`."""
        if conditions:
            for channel in self._channels:
                set_conditions(
                    channel.arrays.memory, channel, channel.arrays.conditions, conditions
                )
        if self._several:
            return self._step_all(target, measured)
        try:
            if self._observer:
                return self._channels[0].step_through(self._observer, target, measured)
            return ADAPT.call(*self._arrays, target, math.nan if measured is None else measured)
        except TypeError:
            raise ArgumentError(
                f"target and measured must be numbers, not {target!r} and {measured!r}."
            ) from None

    def _step_all(self, targets: Any, measured: Any) -> Any:
        count = len(self._channels)
        targets = as_array(targets, "target")
        readings = np.full(count, np.nan) if measured is None else as_array(measured, "measured")
        if not targets.shape == readings.shape == (count,):
            raise ArgumentError(
                f"This compensator has {count} channels, but target has shape {targets.shape} and "
                f"measured {readings.shape}."
            )
        inputs = zip(self._channels, targets.tolist(), readings.tolist(), strict=True)
        return np.array([ADAPT.call(*c.arrays[:4], target, seen) for c, target, seen in inputs])

    def reset(self, command: Any = None) -> None:
        """Start again from a device at rest, or held at `command`. All that was learned stays."""
        held = np.full(len(self._channels), np.nan)
        if command is not None:
            held = as_signal(np.ravel(command), "command") * np.ones(len(held))
        for channel, last in zip(self._channels, held, strict=True):
            if channel.observer:
                channel.observer.sensors[:] = math.nan
            channel.state["resting"] = 1
            channel.arrays.memory[control.COMMAND] = last

    @property
    def model(self) -> Any:
        """The law in control, as an `Actuator`."""
        return self._each(Channel.current)

    @property
    def bank(self) -> Any:
        """The stored laws, as models by number. The first model is number 0."""
        return self._each(Channel.bank)

    @property
    def active(self) -> Any:
        """The number of the stored law in control, or None while a new one is on trial."""
        return self._each(Channel.active)

    @property
    def events(self) -> list[Event]:
        """The last 16 events of each channel, in order."""
        events = [e for index, channel in enumerate(self._channels) for e in channel.events(index)]
        return sorted(events, key=lambda event: event.step)

    def save(self, path: PathLike) -> None:
        """Write the bank and the state. What `knotwise.load` returns continues bit for bit."""
        Snapshot(tuple(map(SavedChannel.of, self._channels)), self._several).save(path)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        """Return the compensator that a saved document describes."""
        compensator = cls.__new__(cls)
        compensator._adopt([channel.restore() for channel in snapshot.channels], snapshot.several)
        return compensator

    def _each(self, read: Any) -> Any:
        return [read(c) for c in self._channels] if self._several else read(self._channels[0])

    def __repr__(self) -> str:
        stored = self._each(lambda channel: len(channel.bank()))
        return f"AdaptiveCompensator(stored={stored}, active={self.active})"
