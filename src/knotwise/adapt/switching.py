"""Taking in one reading: weighing the learner against its rivals, and handing over control."""

import math
from typing import Any

from .._core.arrays import Array
from .._core.kernels import kernel
from ..actuators.step import LATENCY, clip
from .bank import admit, copy_law, load, load_unknown, record, refresh, take_copy
from .learner import Place, allow_drift, follow, learn, misfit, place, weighted
from .state import (
    ALARM,
    CURVE,
    LEVEL,
    OFFSET,
    RECALL,
    REJECTION,
    SPEED,
    VELOCITY,
    WINDOW,
)

COPY_ROWS, TRIAL_ROWS = 32, 128
"""A new law is stored once it has held control for `TRIAL_ROWS` informative rows."""
LEAST_NOISE, LEAST_DRIFT, LEAST_SPIKES = 2e-4**2, 4e-10, 2e-4
"""Floors of the sensor's variance, the curve's variance gained in a step, and the spike rate."""

_HAZARD, _DECISIVE = -8.0, 5.0
"""The log odds of a given change in any one step, and those at which control is handed over."""
_UNKNOWN_SPREAD, _UNKNOWN_MEMORY, _JUMP = 0.12, 0.85, 0.002
"""An unknown law is the present one with an offset of this size and memory, after a slight jump."""
_STORED_CAUTION = 2.0
_FORGETTING = 1.4
_DRIFT_GAIN = 0.2


@kernel
def observe(channel: Any, rivals: Any, rows: Any, form: Array, reading: float) -> None:
    """Update every hypothesis with the `reading` that answers the oldest pending command."""
    now = channel.step - max(int(form[LATENCY]), 1)
    row = rows[now % rows.size]
    row.reading = _unless_stuck(channel, reading)
    row.level, row.velocity = channel.mean[LEVEL], channel.mean[VELOCITY]
    at, moved = place(row.position), abs(row.position - rows[(now - 1) % rows.size].position)
    memory = _memory(channel, moved)
    unknown, hazard = rivals.size - 1, _HAZARD
    for index in range(rivals.size):
        if _competes(channel, rivals, index) and rivals[index].odds < hazard:
            _restart(channel, rivals[index], hazard, _doubt(channel, rivals, index, at))
            if index == unknown:
                rivals[index].covariance[0, 0] += _JUMP**2
    if channel.strays >= 3 and not math.isnan(row.reading):
        # Nothing has explained several readings in a row, so they were no spikes.
        _restart(channel, rivals[unknown], 0.0, _doubt(channel, rivals, unknown, at))
        rivals[unknown].covariance[0, 0] += (row.reading - channel.mean[LEVEL]) ** 2

    drive, speed = weighted(channel.mean, CURVE, at), channel.mean[SPEED]
    error, variance, likelihood = learn(channel, form, row, at, memory)
    leader, best, best_error, best_variance = -1, 0.0, error, variance
    for index in range(rivals.size):
        if not _competes(channel, rivals, index):
            continue
        rival, doubt = rivals[index], _doubt(channel, rivals, index, at)
        law = rival.law.mean
        own = (drive, speed) if index == unknown else (weighted(law, 1, at), law[0])
        lasting = min(memory, _UNKNOWN_MEMORY) if index == unknown else memory
        missed, spread, chance = follow(channel, form, rival, row, own[0], own[1], doubt, lasting)
        rival.odds += math.log(chance / likelihood)
        rival.age += 1
        _split(rival, error, missed * channel.noise / spread)
        if rival.odds > best:
            leader, best, best_error, best_variance = index, rival.odds, missed, spread

    if not math.isnan(best_error):
        _track_noise(channel, best_error, best_variance, leader < 0)
    if leader >= 0 and _is_settled(channel, rivals, leader):
        _hand_over(channel, rivals, rows, form, leader, now)
    elif not math.isnan(error) and channel.repeats == 0 and leader < 0:
        _dwell(channel, rivals)
    if channel.step % 16 == 0:
        allow_drift(channel, 16)


@kernel
def _competes(channel: Any, rivals: Any, index: int) -> bool:
    return bool(index == rivals.size - 1 or (rivals[index].number >= 0 and index != channel.slot))


@kernel
def _memory(channel: Any, moved: float) -> float:
    """Return how much of an error in the curve is left after the command has `moved` some cells."""
    return float(0.995 * math.exp(-_FORGETTING * moved))


@kernel
def _doubt(channel: Any, rivals: Any, index: int, at: Place) -> float:
    """Return the variance of a rival's error in the drive."""
    if index == rivals.size - 1:
        return float(_UNKNOWN_SPREAD**2)
    law = rivals[index].law
    return float(
        misfit(channel, law.mean, 1, at) + _STORED_CAUTION * weighted(law.spread, 1, at) ** 2
    )


@kernel
def _restart(channel: Any, rival: Any, odds: float, doubt: float) -> None:
    """Suppose that the change happens now, from the state that the learner believes in."""
    rival.odds, rival.age = odds, 0
    for i in range(3):
        rival.mean[i], rival.split[i] = channel.mean[i] * (i != OFFSET), 0.0
        for j in range(3):
            rival.covariance[i, j] = channel.covariance[i, j] * (max(i, j) != OFFSET)
    rival.covariance[OFFSET, OFFSET] = doubt


@kernel
def _split(rival: Any, error: float, noise: float) -> None:
    """Split the learner's squared `error`, taking what the rival leaves over as the `noise`."""
    if not math.isnan(error + noise):
        rival.split[0] += (error - noise) ** 2
        rival.split[1] += noise**2
        rival.split[2] += 2.0 * (error - noise) * noise


@kernel
def _unless_stuck(channel: Any, reading: float) -> float:
    """Return NaN for a reading that repeats exactly, on a sensor that is not known to."""
    if math.isnan(reading):
        return reading
    if reading != channel.last_reading:
        channel.short_repeats += 0 < channel.repeats < 4
        channel.repeats, channel.last_reading = 0, reading
        return reading
    channel.repeats += 1
    lively = (
        channel.short_repeats < 2 and channel.noise_rows > 20 and channel.noise > 4 * LEAST_NOISE
    )
    return math.nan if lively else reading


@kernel
def _track_noise(channel: Any, error: float, variance: float, by_learner: bool) -> None:
    """Follow the noise level, the rate of spikes and the pace of drift."""
    score = error / math.sqrt(variance)
    stray = abs(score) > 5.0
    spiked = channel.strays == 1 and not stray and by_learner
    channel.spike_chance += (spiked + LEAST_SPIKES - channel.spike_chance) / 2000.0
    channel.strays = channel.strays + 1 if stray else 0
    if channel.repeats < 4:
        part = channel.noise / variance
        channel.noise_rows = min(channel.noise_rows + part, 300.0)
        change = part * (min(score * score, 16.0) - 1.0) / channel.noise_rows
        channel.noise = max(channel.noise * (1.0 + change), LEAST_NOISE)
    if by_learner and not stray:
        # Innovations that keep one sign mean that the law moves faster than is allowed for.
        pace = math.exp(_DRIFT_GAIN * score * channel.trend - 0.002)
        channel.drift = clip(channel.drift * pace, LEAST_DRIFT, 1e-5)
        channel.trend += 0.1 * (score - channel.trend)


@kernel
def _is_settled(channel: Any, rivals: Any, leader: int) -> bool:
    """Tell whether to hand over. Until then the rivals only sway the command."""
    odds, unknown = rivals[leader].odds, rivals.size - 1
    if rivals[leader].age < 2 or odds < _DECISIVE:
        return False
    for index in range(rivals.size):
        close = index != leader and rivals[index].odds > odds - (2.0 if leader == unknown else 4.0)
        if close and _competes(channel, rivals, index) and rivals[leader].age < WINDOW // 2:
            return False
    return True


@kernel
def _dwell(channel: Any, rivals: Any) -> None:
    channel.dwell += 1
    if channel.dwell % COPY_ROWS == 0:
        take_copy(channel)
    if channel.slot >= 0:
        rivals[channel.slot].used = channel.step
    elif channel.dwell >= TRIAL_ROWS:
        admit(channel, rivals)
        rivals[channel.slot].odds = -math.inf  # The law in control is no rival to itself.


@kernel
def _hand_over(channel: Any, rivals: Any, rows: Any, form: Array, leader: int, now: int) -> None:
    """Give the learner the leader's law, and replay the rows since the change."""
    winner, unknown = rivals[leader], leader == rivals.size - 1
    odds, age, previous = winner.odds, winner.age, channel.slot
    alarm = record(channel, ALARM, rivals[previous].number if previous >= 0 else -1, age)
    for part in range(3):
        alarm.split[part] = winner.split[part] / age
    copy_law(channel.older, channel.previous)
    if previous >= 0:
        if channel.dwell >= 2 * COPY_ROWS:
            refresh(channel, rivals[previous])
        _restart(channel, rivals[previous], 0.0, 0.0)
    else:
        record(channel, REJECTION, -1, channel.dwell)
    for index in range(rivals.size):
        rivals[index].odds -= odds
    winner.odds = -math.inf

    if unknown:
        load_unknown(channel)
    else:
        load(channel, winner.law)
        winner.visits += 1
        record(channel, RECALL, winner.number, age)
    channel.slot, channel.dwell, channel.strays = -1 if unknown else leader, 0, 0
    channel.drift, channel.trend = LEAST_DRIFT, 0.0
    first = now - min(age, WINDOW) + 1
    channel.mean[LEVEL], channel.mean[VELOCITY] = (
        rows[first % rows.size].level,
        rows[first % rows.size].velocity,
    )
    jump = winner.split[0] / age if age > WINDOW or unknown else 0.0
    channel.covariance[LEVEL, LEVEL] = 0.3 * channel.noise + 0.015 * jump
    for step in range(first, now + 1):
        row = rows[step % rows.size]
        moved = abs(row.position - rows[(step - 1) % rows.size].position)
        learn(channel, form, row, place(row.position), _memory(channel, moved))
    if abs(channel.mean[LEVEL] - winner.mean[LEVEL]) > 0.1 + 5.0 * math.sqrt(channel.noise):
        # The jump was too large for the replay to take for anything but spikes.
        channel.mean[LEVEL] = winner.mean[LEVEL]
    take_copy(channel)
    take_copy(channel)
