"""The condensed quadratic program.

The drive is the regulator's plus a correction w. With the regulator's cost-to-go as the terminal
cost, the whole cost is then a constant plus a multiple of |w|^2, so each step seeks the shortest
correction that keeps the limits. That is well conditioned even for unstable mechanics, and where
no limit is in the way it is zero.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array
from .system import System

_SOFTNESS = 3e-4
"""Passing a limit by this share of its range costs as much as a correction of half the drive's."""


@dataclass(frozen=True)
class Limit:
    """Keep `row @ state` between `low` and `high`."""

    row: Array
    low: float
    high: float


@dataclass(frozen=True)
class Program:
    """Minimise |w - aim|^2 + |s|^2 with free @ error + rest * target + rows @ (w, s) in bounds.

    `error` is the state less its steady value for the target. The first `horizon` rows are the
    drives, and the others have a slack s each. Corrections are in units of half the drive's range.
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
        # Most of the effort is charged on the force. The part on the drive calms the command.
        weights = np.outer(track, track) + 0.9 * effort * np.outer(system.force, system.force)
        gain, cost = system.regulator(weights, 0.1 * effort)
        weight = (0.1 * effort + system.b @ cost @ system.b) * half**2
        state, states, drives = np.eye(size, size + horizon), [], []
        for step in range(horizon):
            drives.append(half * np.eye(size + horizon)[size + step] - gain @ state)
            state = system.a @ state + np.outer(system.b, drives[-1])
            states.append(state)
        path = np.array(states)

        signals, rest = [np.array(drives)], [np.full(horizon, steady_drive)]
        low, high, slacks = [np.zeros(horizon)], [np.zeros(horizon)], [np.zeros(0)]
        for limit in limits:
            signal = limit.row @ path
            # The first steps may be beyond the reach of any command, and are not the plan's fault.
            signal = signal[np.abs(signal[:, size:]).max(axis=1) > 0.0]
            span = limit.high - limit.low
            span = (
                span
                if math.isfinite(span)
                else float(np.abs(signal[:, size:]).sum(axis=1).max(initial=0))
            )
            signals.append(signal)
            for parts, value in (
                (rest, limit.row @ steady),
                (low, limit.low),
                (high, limit.high),
                (slacks, _SOFTNESS * span),
            ):
                parts.append(np.full(len(signal), value))
        joined, slack = np.vstack(signals), np.concatenate(slacks)
        rows = np.hstack([joined[:, size:], np.eye(len(joined), len(slack), -horizon) * slack])
        preview = (track @ path)[:, size:].T / weight
        bounds = np.concatenate(rest), np.concatenate(low), np.concatenate(high)
        return cls(
            horizon, rows, joined[:, :size].copy(), *bounds, path, preview.copy(), float(weight)
        )
