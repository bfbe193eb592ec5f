"""The extended Kalman filter that learns the law in control, and the light filters of its rivals.

Both step with the actuator's own equations, and both allow that a reading is a spike.
"""

import math
from typing import Any

from .._core.arrays import Array
from .._core.kernels import kernel, summing_kernel
from ..actuators.step import (
    LATENCY,
    MOMENTUM,
    SENSOR_HIGH,
    SENSOR_LOW,
    accelerate,
    clip,
    is_limited,
    saturate,
    share,
)
from .state import CELLS, CURVE, LEVEL, OFFSET, SIZE, SPEED, STATES, VELOCITY

Place = tuple[int, float, float, float, float]
"""The first coefficient that acts at a command, and the weights of it and the next three."""

_SPIKE_DENSITY = 0.5
_CORNER_MISFIT = 0.03
_SPEED_DRIFT = 16.0
"""How much faster, in variance, the logarithm of the speed wanders than the curve does."""


@kernel
def place(position: float) -> Place:
    """Return the basis at `position`, in cells from the low end."""
    cell = int(clip(position, 0.0, CELLS - 1.0))
    t = clip(position - cell, 0.0, 1.0)
    first, last = (1.0 - t) ** 3 / 6.0, t**3 / 6.0
    second = (4.0 + t * t * (3.0 * t - 6.0)) / 6.0
    return cell, first, second, 1.0 - first - second - last, last


@kernel
def weighted(values: Array, start: int, at: Place) -> float:
    """Return the curve whose coefficients are in `values` from `start` on."""
    i = start + at[0]
    return float(
        at[1] * values[i] + at[2] * values[i + 1] + at[3] * values[i + 2] + at[4] * values[i + 3]
    )


@kernel
def misfit(channel: Any, values: Array, start: int, at: Place) -> float:
    """Return the variance of what the cells cannot follow, which is largest at corners."""
    i = start + at[0]
    bend = abs(values[i] - 2.0 * values[i + 1] + values[i + 2])
    bend += abs(values[i + 1] - 2.0 * values[i + 2] + values[i + 3])
    return float(channel.misfit**2 + (_CORNER_MISFIT * bend) ** 2)


@kernel
def weigh(channel: Any, error: float, variance: float) -> tuple[float, float]:
    """Return the likelihood of an innovation, and the chance that it is not a spike."""
    usual = math.exp(-0.5 * error * error / variance) / math.sqrt(2.0 * math.pi * variance)
    likelihood = usual + channel.spike_chance * _SPIKE_DENSITY
    return likelihood, usual / likelihood


@kernel
def innovation(form: Array, reading: float, level: float, velocity: float) -> float:
    """Return reading minus prediction, or NaN if it is missing or on the sensor's limit."""
    expected = level - (form[LATENCY] - int(form[LATENCY])) * velocity
    if min(reading, expected) >= form[SENSOR_HIGH] or max(reading, expected) <= form[SENSOR_LOW]:
        return math.nan
    return float(reading - expected)


@kernel
def _move(form: Array, state: Array, drive: float, speed: float) -> tuple[float, float, float]:
    """Advance level and velocity. Returns the gap, and the velocity's two slopes."""
    gap, factor = drive + state[OFFSET] - state[LEVEL], math.exp(speed)
    state[VELOCITY] = accelerate(form, state[VELOCITY], factor * gap)
    state[LEVEL] += state[VELOCITY]
    if is_limited(form, state[VELOCITY]):
        return gap, 0.0, 0.0
    return gap, factor * share(form, gap), form[MOMENTUM]


@summing_kernel
def learn(
    channel: Any, form: Array, row: Any, at: Place, memory: float
) -> tuple[float, float, float]:
    """Take one `row` into the learner. Returns the innovation, its variance and its likelihood.

    `memory` is the part of the drive's offset that outlasts this row.
    """
    mean, covariance, work = channel.mean, channel.covariance, channel.work
    fresh = (1.0 - memory * memory) * misfit(channel, mean, CURVE, at)
    mean[OFFSET] *= memory
    for j in range(STATES):
        covariance[OFFSET, j] *= memory
    for j in range(STATES):
        covariance[j, OFFSET] = covariance[OFFSET, j]
    covariance[OFFSET, OFFSET] = covariance[OFFSET, OFFSET] * memory + fresh

    drive = row.gain * weighted(mean, CURVE, at) + row.offset
    gap, pull, keep = _move(form, mean, saturate(form, drive), mean[SPEED])
    if abs(row.position - channel.anchor) > 0.5:
        channel.anchor, channel.still = row.position, 0
    channel.still += 1
    if channel.still > 40:
        # A held command only moves in answer to noise, which would teach a wrong slope and speed.
        at, gap = place(channel.anchor), 0.0
    first = CURVE + at[0]
    hidden = (drive - saturate(form, drive)) ** 2 > 4.0 * covariance[first + 1, first + 1]
    reach = 0.0 if hidden else pull * row.gain
    for j in range(STATES):
        curve = at[1] * covariance[first, j] + at[2] * covariance[first + 1, j]
        curve += at[3] * covariance[first + 2, j] + at[4] * covariance[first + 3, j]
        own = covariance[OFFSET, j] - covariance[LEVEL, j] + gap * covariance[SPEED, j]
        work[j] = keep * covariance[VELOCITY, j] + pull * own + reach * curve
    variance = keep * work[VELOCITY] + pull * (work[OFFSET] - work[LEVEL] + gap * work[SPEED])
    variance += reach * weighted(work, CURVE, at) + (0.0 if pull else fresh + channel.noise * 0.01)
    for j in range(OFFSET, STATES):
        covariance[VELOCITY, j] = covariance[j, VELOCITY] = work[j]
        covariance[LEVEL, j] = covariance[j, LEVEL] = covariance[LEVEL, j] + work[j]
    covariance[LEVEL, LEVEL] += 2.0 * work[LEVEL] + variance
    covariance[LEVEL, VELOCITY] = covariance[VELOCITY, LEVEL] = work[LEVEL] + variance
    covariance[VELOCITY, VELOCITY] = variance

    error = innovation(form, row.reading, mean[LEVEL], mean[VELOCITY])
    if math.isnan(error):
        return error, 1.0, 1.0
    fraction = form[LATENCY] - int(form[LATENCY])
    for j in range(STATES):
        work[j] = covariance[LEVEL, j] - fraction * covariance[VELOCITY, j]
    variance = channel.noise + max(work[LEVEL] - fraction * work[VELOCITY], 0.0)
    likelihood, trust = weigh(channel, error, variance)
    root = math.sqrt(trust * trust / variance)
    for j in range(STATES):
        mean[j] += work[j] * (trust * error / variance)
        work[j] *= root
    for i in range(STATES):
        entry = work[i]
        for j in range(STATES):
            covariance[i, j] -= entry * work[j]
    fastest = max(math.log((1.0 + form[MOMENTUM]) / max(channel.rise, channel.fall)), 0.0)
    mean[SPEED] = clip(mean[SPEED], -4.0, fastest + 0.1 * (fastest == 0.0))
    return error, variance, likelihood


@kernel
def follow(
    channel: Any,
    form: Array,
    rival: Any,
    row: Any,
    drive: float,
    speed: float,
    doubt: float,
    memory: float,
) -> tuple[float, float, float]:
    """Take one `row` into a rival whose law is fixed, but for an offset of variance `doubt`."""
    mean, p = rival.mean, rival.covariance
    mean[OFFSET] *= memory
    xb, vb = memory * p[0, 2], memory * p[1, 2]
    bb = memory * memory * p[2, 2] + (1.0 - memory * memory) * doubt
    _, pull, keep = _move(form, mean, saturate(form, row.gain * drive + row.offset), speed)
    with_level = keep * p[0, 1] + pull * (xb - p[0, 0])
    with_velocity = keep * p[1, 1] + pull * (vb - p[0, 1])
    with_offset = keep * vb + pull * (bb - xb)
    vv = keep * with_velocity + pull * (with_offset - with_level) + (0.0 if pull else 0.01 * doubt)
    xx, xv, xb, vb = p[0, 0] + 2.0 * with_level + vv, with_level + vv, xb + with_offset, with_offset

    error, variance, likelihood = (
        innovation(form, row.reading, mean[LEVEL], mean[VELOCITY]),
        1.0,
        1.0,
    )
    x = v = b = shrink = 0.0
    if not math.isnan(error):
        fraction = form[LATENCY] - int(form[LATENCY])
        x, v, b = xx - fraction * xv, xv - fraction * vv, xb - fraction * vb
        variance = channel.noise + max(x - fraction * v, 0.0)
        likelihood, trust = weigh(channel, error, variance)
        push, shrink = trust * error / variance, trust * trust / variance
        mean[LEVEL] += push * x
        mean[VELOCITY] += push * v
        mean[OFFSET] += push * b
    p[0, 0], p[0, 1], p[0, 2] = xx - shrink * x * x, xv - shrink * x * v, xb - shrink * x * b
    p[1, 1], p[1, 2], p[2, 2] = vv - shrink * v * v, vb - shrink * v * b, bb - shrink * b * b
    return error, variance, likelihood


@summing_kernel
def allow_drift(channel: Any, rows: int) -> None:
    """Widen the law's covariance by `rows` steps of slow wear, in its offset, tilt and bend."""
    covariance, amount = channel.covariance, rows * channel.drift
    # Where the commands never go, doubt must not grow for ever.
    for j in range(SIZE):
        channel.work[j] = 1.0 if covariance[CURVE + j, CURVE + j] < 0.01 else 0.0
    for i in range(SIZE):
        for j in range(SIZE):
            likeness = 1.0 - abs(i - j) / SIZE
            covariance[CURVE + i, CURVE + j] += (
                amount * likeness * channel.work[i] * channel.work[j]
            )
    if covariance[SPEED, SPEED] < 0.01:
        covariance[SPEED, SPEED] += amount * _SPEED_DRIFT
