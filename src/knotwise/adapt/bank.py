"""The bounded bank of stored laws, and the moves of a law into and out of the learner."""

import math
from typing import Any

from .._core.kernels import kernel, summing_kernel
from .state import (
    CURVE,
    EVENTS,
    MODES,
    NEW_MODEL,
    REPAIR,
    SIZE,
    SPEED,
    STATES,
)

_LIKENESS = 0.6
"""The correlation given to the errors of neighbouring coefficients in a stored law."""


@kernel
def record(channel: Any, kind: int, model: int, since: int) -> Any:
    """Add an event to the channel's ring, and return it."""
    event = channel.events[channel.event_count % EVENTS]
    event.step, event.kind, event.model, event.since = channel.step, kind, model, since
    event.split[0] = event.split[1] = event.split[2] = 0.0
    channel.event_count += 1
    return event


@kernel
def copy_law(source: Any, target: Any) -> None:
    """Overwrite the law `target` with `source`."""
    for i in range(1 + SIZE):
        target.mean[i], target.spread[i] = source.mean[i], source.spread[i]


@kernel
def take_copy(channel: Any) -> None:
    """Age the two copies of the learner's law."""
    copy_law(channel.recent, channel.older)
    for i in range(1 + SIZE):
        channel.recent.mean[i] = channel.mean[SPEED + i]
        channel.recent.spread[i] = math.sqrt(max(channel.covariance[SPEED + i, SPEED + i], 0.0))


@kernel
def _clear(channel: Any) -> None:
    for i in range(STATES):
        channel.mean[i] = 0.0
        for j in range(STATES):
            channel.covariance[i, j] = 0.0


@kernel
def load(channel: Any, law: Any) -> None:
    """Put a stored law into the learner. Its errors are taken to be alike over a few cells."""
    _clear(channel)
    channel.mean[SPEED], channel.covariance[SPEED, SPEED] = law.mean[0], law.spread[0] ** 2
    for i in range(SIZE):
        channel.mean[CURVE + i], likeness = law.mean[1 + i], 1.0
        for j in range(i, SIZE):
            entry = likeness * float(law.spread[1 + i]) * float(law.spread[1 + j])
            channel.covariance[CURVE + i, CURVE + j] = channel.covariance[CURVE + j, CURVE + i] = (
                entry
            )
            likeness *= _LIKENESS


@summing_kernel
def load_unknown(channel: Any) -> None:
    """Put the prior of an unknown law into the learner: modes, and a walk for corners."""
    _clear(channel)
    channel.mean[SPEED] = channel.origin_speed
    channel.covariance[SPEED, SPEED] = channel.speed_spread**2
    for i in range(SIZE):
        channel.mean[CURVE + i] = channel.origin[i]
        for j in range(i + 1):
            entry = channel.roughness**2 * (1.0 - (i - j) / SIZE)
            for mode in range(MODES):
                entry += float(channel.modes[mode, i]) * float(channel.modes[mode, j])
            channel.covariance[CURVE + i, CURVE + j] = channel.covariance[CURVE + j, CURVE + i] = (
                entry
            )


@kernel
def difference(one: Any, other: Any) -> tuple[float, float]:
    """Return the RMS difference of two curves where both are known, and it in standard errors."""
    squares = weights = 0.0
    for i in range(1, 1 + SIZE):
        weight = 1.0 / (float(one.spread[i]) ** 2 + float(other.spread[i]) ** 2 + 2.5e-5)
        squares += weight * (one.mean[i] - other.mean[i]) ** 2
        weights += weight
    return math.sqrt(squares / weights), math.sqrt(squares / SIZE)


@kernel
def refresh(channel: Any, rival: Any) -> None:
    """Replace a stored law by the better-known one that the learner has made of it."""
    if difference(channel.older, rival.law)[1] > 2.0:
        record(channel, REPAIR, rival.number, 0)
    copy_law(channel.older, rival.law)


@kernel
def admit(channel: Any, rivals: Any) -> None:
    """Store the law on trial: over its twin if it has one, or else in place of the least useful."""
    slot, least = 0, math.inf
    for index in range(rivals.size - 1):
        rival = rivals[index]
        if rival.number >= 0:
            size, errors = difference(channel.older, rival.law)
            slower = abs(channel.older.mean[0] - rival.law.mean[0])
            doubt = channel.older.spread[0] + rival.law.spread[0]
            if (size < 0.015 or errors < 1.0) and slower < 0.15 + 2.0 * doubt:
                channel.slot = index
                record(channel, REPAIR, rival.number, channel.dwell)
                return
        # A law that has come back often is kept for longer. The first model is never dropped.
        worth = -math.inf if rival.number < 0 else rival.visits / (1.0 + channel.step - rival.used)
        if worth < least and rival.number != 0:
            slot, least = index, worth
    rival = rivals[slot]
    copy_law(channel.older, rival.law)
    rival.number, rival.visits, channel.slot = channel.model_count, 1, slot
    channel.model_count += 1
    record(channel, NEW_MODEL, rival.number, channel.dwell)
