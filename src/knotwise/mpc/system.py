"""The actuator's lag and the mechanics as one linear system, driven by the curve's output."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from ..actuators import Actuator, Mechanics
from ..actuators.mechanics import observer, riccati, state_scales

MAX_LATENCY = 100
_DRIVE_NOISE, _OFFSET_WALK = 0.05, 0.015
"""What the observer allows for in a step, as shares of half the drive's range."""


@dataclass(frozen=True)
class System:
    """`z' = a z + b drive`. The state is that of the mechanics, the actuator's level and velocity,
    and the forces that dead time still holds back."""

    a: Array
    b: Array
    force: Array
    """The row that gives the newest force from the state."""
    level: int
    """The index of the level. The velocity follows it."""

    @classmethod
    def of(cls, model: Actuator, mechanics: Mechanics) -> "System":
        """Join `model`, with the mean of its rise and fall, to `mechanics`."""
        lag, level = model.dynamics, len(mechanics.b)
        whole, share = int(lag.latency), math.sqrt(lag.rise * lag.fall)
        if whole > MAX_LATENCY:
            raise ArgumentError(
                f"Dead time may be {MAX_LATENCY} periods at most. Use a longer period."
            )
        size = level + 2 + max(whole - 1, 0)
        step = np.zeros((size, size + 1))
        step[level + 1, [level, level + 1, size]] = -share, lag.momentum, share
        step[level] = step[level + 1]
        step[level, level] += 1.0
        force = np.zeros(size + 1)
        force[level : level + 2] = 1.0, whole - lag.latency
        queue = [force[:size] @ step, force, *np.eye(size + 1)[level + 2 : size]]
        step[level + 2 :] = np.reshape(queue[1:-1], (-1, size + 1))
        step[:level, :level] = mechanics.a
        step[:level] += np.outer(mechanics.b, queue[whole])
        return cls(step[:, :size].copy(), step[:, size].copy(), force[:size], level)

    def with_change(self) -> "System":
        """Return this system with two more states: the last drive, and its change in that step."""
        a = np.pad(self.a, (0, 2))
        a[-1, -2] = -1.0
        return System(a, np.append(self.b, [1.0, 1.0]), np.pad(self.force, (0, 2)), self.level)

    def widen(self, row: Array) -> Array:
        """Return a row of weights on the mechanics as one on the whole state."""
        return np.pad(row, (0, len(self.b) - len(row)))

    @cached_property
    def scales(self) -> Array:
        """How far a unit drive moves each state. Over these, no equation depends on units."""
        return state_scales(self.a, self.b)

    @cached_property
    def balance(self) -> Array:
        """The rows that are zero at rest, over the states in their `scales` and the drive."""
        change = (self.a - np.eye(len(self.b))) * self.scales
        return np.asarray(np.column_stack([change, self.b]) / self.scales[:, None])

    def steady(self, track: Array) -> tuple[Array, float]:
        """Return the state and drive at which `track` rests at one."""
        aimed = np.append(track * self.scales, 0.0)
        size = np.abs(aimed).max()
        rows = np.vstack([self.balance, aimed / size])
        solution = np.linalg.lstsq(rows, np.eye(len(rows))[-1])[0] / size
        if abs(aimed @ solution - 1.0) > 1e-6:
            raise ArgumentError(
                "The mechanics have no rest state with `track` at a target. To control a speed, "
                "leave the position out of the state."
            )
        return solution[:-1] * self.scales, float(solution[-1])

    def regulator(self, weights: Array, effort: float) -> tuple[Array, Array]:
        """Return the gain and the cost-to-go of the unconstrained, infinite-horizon controller."""
        try:
            cost = effort * riccati(self.a, self.b[:, None], weights / effort, 1.0 / self.scales)
        except (np.linalg.LinAlgError, ValueError):
            raise ArgumentError(
                "The force cannot steady every part of the mechanics, or `track` does not see one "
                "that drifts. Check a, b and track."
            ) from None
        return self.b @ cost @ self.a / (effort + self.b @ cost @ self.b), cost

    def observer_gain(self, sensors: Array, noise: Array, half: float) -> Array:
        """Return the filter's gain on the state and, last, on a constant offset of the drive."""
        size = len(self.b)
        a = np.block([[self.a, self.b[:, None]], [np.zeros(size), 1.0]])
        push = np.append(self.b, 0.0) * _DRIVE_NOISE * half
        process = np.outer(push, push)
        process[-1, -1] = (_OFFSET_WALK * half) ** 2
        return observer(a, np.pad(sensors, ((0, 0), (0, 1))), process, noise)[0]
