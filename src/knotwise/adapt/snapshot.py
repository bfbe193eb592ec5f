"""An adaptive compensator's saved form, from which it continues bit for bit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .._core.files import Saved
from ..actuators import Actuator, control
from .channel import Channel, Settings

_LARGEST = 1e300
"""JSON has no infinity, and this stands in for it. NaN is written as null."""
_ABSENT_IN_FIRST_RELEASE: dict[str, list[float | None]] = {"feedback": [0.0]}


@dataclass(frozen=True)
class SavedChannel:
    """A channel's first model and settings, and every number of its state by name."""

    model: Actuator
    settings: Settings
    state: dict[str, list[float | None]]

    @classmethod
    def of(cls, channel: Channel) -> "SavedChannel":
        """Return the present state of `channel`."""
        state: dict[str, Any] = {
            name: np.clip(values.astype(np.float64), -_LARGEST, _LARGEST).ravel().tolist()
            for name, values in _fields(channel)
        }
        return cls(channel.model, channel.settings, state)

    def __post_init__(self) -> None:
        self.restore()

    def restore(self) -> Channel:
        """Return a channel in this state, after checking all that kernels use as an index."""
        channel = Channel(self.model, self.settings)
        fields = dict(_fields(channel))
        saved = _ABSENT_IN_FIRST_RELEASE | self.state
        if stray := fields.keys() ^ saved.keys():
            raise ArgumentError(f"The state's field {min(stray)} is missing or unknown.")
        for name, target in fields.items():
            values = np.array(saved[name], dtype=np.float64)
            whole = target.dtype.kind == "i"
            largest = 2.0**53 if whole else 1e30
            special = name in ("control", "rivals.odds", "rows.reading", "observer.sensors")
            if values.size != target.size or not (special or (np.abs(values) <= largest).all()):
                raise ArgumentError(f"The state's field {name} has the wrong size or range.")
            values[np.abs(values) >= _LARGEST] *= np.inf
            target[...] = values.reshape(target.shape)
        state, kinds = channel.state, channel.state["events"]["kind"]
        counts = (
            state["step"],
            state["event_count"],
            kinds.min(),
            channel.arrays.rivals["age"].min(),
        )
        if not -1 <= state["slot"] < self.settings.capacity or min(counts) < 0 or kinds.max() > 4:
            raise ArgumentError("The state's counters are out of range.")
        if min(state["half"], state["noise"], state["noise_rows"], state["spike_chance"]) <= 0.0:
            raise ArgumentError("The state's scales must be above zero.")
        return channel


@dataclass(frozen=True)
class Snapshot(Saved):
    """The saved document of an `AdaptiveCompensator`."""

    kind: ClassVar[str] = "adaptive compensator"

    channels: tuple[SavedChannel, ...]
    several: bool

    def __post_init__(self) -> None:
        if not self.channels or (len(self.channels) > 1 and not self.several):
            raise ArgumentError("The number of channels is wrong.")


def _fields(channel: Channel) -> Iterator[tuple[str, Array]]:
    """Yield a writable view of each part of the state that a step can change or a prior sets."""
    arrays = channel.arrays
    for name in ("channels", "rivals", "rows"):
        yield from _leaves(name, getattr(arrays, name))
    yield "control", arrays.memory[control.GAIN : control.CURSOR]
    yield "feedback", arrays.memory[control.FEEDBACK : control.GAIN]
    yield "conditions", arrays.conditions
    for name in ("sensors", "forces", "count") if channel.observer else ():
        yield f"observer.{name}", getattr(channel.observer, name)


def _leaves(name: str, values: Any) -> Iterator[tuple[str, Array]]:
    if values.dtype.names is None:
        yield name, values
    for field in values.dtype.names or ():
        if field != "work":
            yield from _leaves(f"{name}.{field}", values[field])
