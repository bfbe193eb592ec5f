"""The actuators of many robots, as compensators or as devices, stepped in one call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .._core.kernels import kernel
from ..actuators import Actuator, control
from ..actuators.step import clip

MAX_CHANNELS = 200


def as_models(models: Any) -> tuple[Actuator, ...]:
    """Return one model, or a list of them, as a tuple."""
    listed = tuple(np.ravel(np.array(models, dtype=object)))
    if not listed or not all(isinstance(model, Actuator) for model in listed):
        raise ArgumentError("models must be a list with a fitted model for each action.")
    if len(listed) > MAX_CHANNELS:
        raise ArgumentError(f"There are {len(listed):,} models, and the limit is {MAX_CHANNELS}.")
    return listed


def period_of(env: Any) -> float | None:
    """Return the seconds in a step of `env`, if it has a `dt` as MuJoCo's robots do."""
    dt = getattr(env.unwrapped, "dt", None)
    return float(dt) if isinstance(dt, int | float) and dt > 0.0 else None


def at_period(models: Sequence[Actuator], dt: float | None) -> list[Actuator]:
    """Return `models` at the period `dt`, wherever both that and their own are known."""
    return [m.resample(dt) if dt and m.dt and not math.isclose(m.dt, dt) else m for m in models]


@dataclass(frozen=True)
class Reach:
    """What the actuators of some robots can do in one step."""

    reach: Array
    """Each channel's least and most output, and the share of a gap that one step can close."""

    @property
    def halves(self) -> Array:
        """Half of each channel's range of output."""
        return (self.reach[..., 1] - self.reach[..., 0]) / 2.0

    def feasible(self, requests: Array, measured: Array) -> Array:
        """Return the nearest to `requests` that one step can give, with a margin for noise.

        `requests` has the shape of `measured`, or holds several of that shape.
        """
        nearest = requests.copy()
        _within_reach(self.reach.reshape(-1), measured.ravel(), nearest.reshape(-1, measured.size))
        return nearest


@dataclass(frozen=True)
class Channels(Reach):
    """One compensator's memory for each robot and channel. Indexing by robots makes a copy."""

    memories: Array
    neutrals: Array

    @classmethod
    def of(cls, robots: Sequence[Sequence[Actuator]]) -> Self:
        """Return fresh channels from a list of models for each robot."""
        distinct = {id(model): model for models in robots for model in models}
        fresh = {
            key: (model.compensator().memory, _reach(model)) for key, model in distinct.items()
        }
        width = max(len(memory) for memory, _ in fresh.values())
        parts = [[fresh[id(model)] for model in models] for models in robots]
        memories = [
            [np.pad(memory, (0, width - len(memory))) for memory, _ in row] for row in parts
        ]
        neutrals = np.array([[model.neutral for model in models] for models in robots])
        reach = np.array([[reach for _, reach in row] for row in parts])
        return cls(reach, np.array(memories), neutrals)

    def __getitem__(self, robots: Any) -> Self:
        return type(self)(
            *(part[robots].copy() for part in (self.reach, self.memories, self.neutrals))
        )

    def __setitem__(self, robots: Any, source: Self) -> None:
        self.memories[robots], self.reach[robots] = source.memories, source.reach
        self.neutrals[robots] = source.neutrals

    def compensate(self, requests: Array, measured: Array) -> Array:
        """Return the commands for `requests`, as each channel's compensator would."""
        commands = np.empty(requests.shape)
        _compensate(self.memories, requests, measured, commands)
        return commands

    def effort(self, commands: Array) -> Array:
        """Return each robot's sum of squared `commands`, which count from their neutral ones."""
        return np.asarray(((commands - self.neutrals) ** 2).sum(axis=1))

    def actuate(self, commands: Array | None = None) -> Array:
        """Run the channels as devices, and return their forces after `commands`, or as they are."""
        forces = np.empty(self.memories.shape[:2])
        _actuate(
            self.memories, np.full(forces.shape, np.nan) if commands is None else commands, forces
        )
        return forces


def _reach(model: Actuator) -> tuple[float, float, float]:
    least, most = np.sort(model.curve(model.spline.branch())).tolist()
    lag = model.dynamics
    # With momentum or dead time, the present reading does not bound the next.
    plain = lag.momentum == 0.0 and lag.latency <= 1.0
    return least, most, min(max(lag.rise, lag.fall), 1.0) if plain else 1.0


@kernel
def _within_reach(reach: Array, measured: Array, requests: Array) -> None:
    for channel in range(measured.size):
        low, high, kept = reach[3 * channel], reach[3 * channel + 1], 1.0 - reach[3 * channel + 2]
        margin, now = 0.005 * (high - low), measured[channel]
        if math.isfinite(now):
            low, high = low + kept * (now - low), high + kept * (now - high)
        for trial in range(len(requests)):
            requests[trial, channel] = clip(requests[trial, channel], low - margin, high + margin)


@kernel
def _compensate(memories: Array, requests: Array, measured: Array, commands: Array) -> None:
    for robot in range(memories.shape[0]):
        for channel in range(memories.shape[1]):
            inputs = requests[robot, channel], measured[robot, channel]
            commands[robot, channel] = control.compensate(memories[robot, channel], *inputs)


@kernel
def _actuate(memories: Array, commands: Array, forces: Array) -> None:
    for robot in range(memories.shape[0]):
        for channel in range(memories.shape[1]):
            memory, command = memories[robot, channel], commands[robot, channel]
            table = control.table_in(memory)
            if math.isnan(memory[control.TARGET]):
                control.start(memory, table, math.nan, math.nan)
            if not math.isnan(command):
                control.apply(
                    memory, table, clip(command, memory[control.LOW], memory[control.HIGH])
                )
            forces[robot, channel] = memory[control.HISTORY + int(memory[control.CURSOR])]
