"""The condensed quadratic program.

The drive is the regulator's plus a correction w. With the regulator's cost-to-go as the terminal
cost, the whole cost is then a constant plus a multiple of |w|^2, so each step seeks the shortest
correction that keeps the limits. That is well conditioned even for unstable mechanics, and where
no limit is in the way it is zero.

A plan must also end safely: from its last state, the regulator has to keep every limit on the way
to some target, which the program chooses freely. Otherwise a short horizon builds up more speed
than can be shed in time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array
from .system import System

_TAIL_ROWS = 16
_SOFTNESS = 3e-4
"""Passing a limit by this share of its range costs as much as a correction of half the drive's."""


@dataclass(frozen=True)
class Limit:
    """Keep `row @ state` between `low` and `high`."""

    row: Array
    low: float
    high: float
    physical: bool = False
    """Whether the actuator enforces the limit by itself, so that a plan cannot trade it away."""


@dataclass(frozen=True)
class Program:
    """Minimise |(w, t, s) - aim|^2 with free @ error + rest * target + rows @ (w, t, s) bounded.

    `error` is the state less its steady value for the target. The first `horizon` rows are the
    drives, and the others have a slack s each. t shifts the target after the horizon.
    Corrections are in units of half the drive's range.
    """

    horizon: int
    rows: Array
    free: Array
    rest: Array
    low: Array
    high: Array
    states: Array
    """The predicted error after each step, from (error, w): (horizon, states, states + horizon)."""
    preview: Array
    """The aim, from how far each of the next targets is from the last."""
    weight: float
    """The cost of a unit of the objective."""

    @classmethod
    def of(
        cls,
        system: System,
        track: Array,
        effort: float,
        limits: Sequence[Limit],
        horizon: int,
        half: float,
    ) -> "Program":
        """Condense `horizon` steps of `system`."""
        size, (steady, steady_drive) = len(system.b), system.steady(track)
        gain, cost = regulator(system, track, effort, limits, half)
        weight = (0.1 * effort + system.b @ cost @ system.b) * half**2
        state, states, drives = np.eye(size, size + horizon), [], []
        for step in range(horizon):
            drives.append(half * np.eye(size + horizon)[size + step] - gain @ state)
            state = system.a @ state + np.outer(system.b, drives[-1])
            states.append(state)
        path = np.array(states)

        tail = _tail(system, gain, path[-1], steady)

        # Signals are rows over (error, w, shift of the last target), about their steady values.
        ahead = np.pad(path, ((0, 0), (0, 0), (0, 1)))
        blocks = [(np.pad(drives, ((0, 0), (0, 1))), steady_drive, 0.0, 0.0, 0.0)]
        braking = -gain @ tail
        braking[:, -1] += gain @ steady + steady_drive
        blocks.append((braking, steady_drive, 0.0, 0.0, 2.0 * half * 10.0))
        for limit in limits:
            signal = np.vstack([limit.row @ ahead, limit.row @ tail])
            # The first steps may be beyond the reach of any command, and are not the plan's fault.
            signal = signal[np.abs(signal[:, size:]).max(axis=1) > 0.0]
            span = limit.high - limit.low
            if math.isinf(span):
                span = np.abs(signal[:, size:-1]).sum(axis=1).max(initial=0.0)
            sides = (
                (1e-3 * span if limit.physical else span),
                10.0 * span if limit.physical else span,
            )
            for part, softness in zip(np.split(signal, [-len(tail)]), sides, strict=True):
                blocks.append((part, float(limit.row @ steady), limit.low, limit.high, softness))
        joined = np.vstack([block[0] for block in blocks])
        counts = [len(block[0]) for block in blocks]
        rest, low, high, spans = np.repeat([block[1:] for block in blocks], counts, axis=0).T.copy()
        # Shifting the last target by this much costs one unit, which is next to nothing.
        joined[:, -1] *= 100.0 * horizon * half / abs(gain @ steady + steady_drive)
        slacks = np.diag(_SOFTNESS * spans)[:, horizon:]
        rows, preview = np.hstack([joined[:, size:], slacks]), (track @ path)[:, size:].T / weight
        free = joined[:, :size].copy()
        return cls(horizon, rows, free, rest, low, high, path, preview.copy(), float(weight))


def regulator(
    system: System, track: Array, effort: float, limits: Sequence[Limit], half: float
) -> tuple[Array, Array]:
    """Return the gain and the cost-to-go of the controller that acts where no limit is near."""
    # Most of the effort is charged on the force. The part on the drive calms the command.
    weights = np.outer(track, track) + 0.9 * effort * np.outer(system.force, system.force)
    for limit in limits:
        if limit.physical:
            # Moving at a rate limit costs as much as the full force, or the regulator would
            # lean on that limit all the time.
            weights += (
                effort * (half / min(-limit.low, limit.high)) ** 2 * np.outer(limit.row, limit.row)
            )
    return system.regulator(weights, 0.1 * effort)


def _tail(system: System, gain: Array, last: Array, steady: Array) -> Array:
    """Return the error at some steps after the horizon, from (error, w, shift of the target)."""
    closed = system.a - np.outer(system.b, gain)
    lasting = 4.0 / max(1.0 - np.abs(np.linalg.eigvals(closed)).max(), 1e-5)
    steps = np.unique(np.linspace(0.0, math.sqrt(lasting), _TAIL_ROWS) ** 2 // 1).astype(int)
    start = np.column_stack([last, -steady])
    tail = np.array([np.linalg.matrix_power(closed, step) @ start for step in steps])
    tail[:, :, -1] += steady
    return tail
