"""One step of a channel: observe, blend the hypotheses, and command as the compensator would."""

import math
from typing import Any

from .._core.arrays import Array
from .._core.kernels import kernel, summing_kernel
from ..actuators import control
from ..actuators.feedback import STATIC_SHARE
from ..actuators.step import FALL, LATENCY, RISE, accelerate, clip, saturate, sense, take_up
from ..splines.table import DENSITY, ORIGIN, value_at
from .state import CELLS, CURVE, LEVEL, OFFSET, SIZE, SPEED, STATES, VELOCITY
from .switching import observe

_PROBE_ROWS, _CLEAR_MOVE = 16, 0.1
_OFFSET_SHARE = 0.35
"""The drive's offset belongs to the last command, so only part of it will hold at the next."""


@kernel
def adapt(
    channels: Any, rivals: Any, rows: Any, memory: Array, target: float, measured: float
) -> float:
    """Take in `measured`, and return the command for `target`."""
    channel, table = channels[0], control.table_in(memory)
    target = (target - channel.centre) / channel.half
    if memory[LATENCY] == 0.0 and channel.rise == 1.0:
        reading = (measured - channel.centre) / channel.half
        if _hides_a_lag(channel, memory, table, reading):
            level = memory[control.LEVEL]
            _blend(channel, rivals, memory, table)  # A restored channel has not yet tabulated.
            memory[control.LEVEL], memory[control.HISTORY] = level, sense(memory, level, 0.0)
            memory[RISE], memory[FALL] = channel.rise, channel.fall
            return control.compensate(memory, target, reading)
    _take_reading(channel, rivals, rows, memory, target, measured)
    _blend(channel, rivals, memory, table)
    _look_ahead(channel, rows, memory, table)
    unsure = channel.slot < 0 and channel.dwell < _PROBE_ROWS
    if unsure and channel.covariance[SPEED, SPEED] > 0.01:
        target += channel.probe * (1 - (channel.step & 2))
    command = control.choose(memory, table, target)
    _issue(channel, rows, memory, command)
    return command


@kernel
def _hides_a_lag(channel: Any, memory: Array, table: Array, reading: float) -> bool:
    """Tell whether the device of a static model lagged behind its first clear move.

    Every lag would look like a new law, so such a channel keeps its curve and uses slow feedback.
    The feedback's share holds the verdict: zero for none yet, and negative for no lag.
    """
    if memory[control.FEEDBACK] == 0.0 and not channel.resting and math.isfinite(reading):
        drive = control.settled(memory, table, memory[control.POSITION])
        move = drive - channel.mean[LEVEL]
        if abs(move) > max(_CLEAR_MOVE * memory[control.APPROACH], 6.0 * math.sqrt(channel.noise)):
            lags = (reading - channel.mean[LEVEL]) / move < 0.5
            memory[control.FEEDBACK] = min(STATIC_SHARE, memory[control.APPROACH]) if lags else -1.0
            memory[control.LEVEL] = drive
    return bool(memory[control.FEEDBACK] > 0.0 and not channel.resting)


@kernel
def replay(
    channels: Any,
    rivals: Any,
    rows: Any,
    memory: Array,
    commands: Array,
    readings: Array,
    gains: Array,
    offsets: Array,
    expected: Array,
) -> int:
    """Follow a recorded run until an event occurs, and return how many rows that took."""
    channel = channels[0]
    events = channel.event_count
    for index in range(commands.size):
        memory[control.GAIN], memory[control.OFFSET] = gains[index], offsets[index]
        if channel.resting:
            memory[control.COMMAND] = commands[index]
        _take_reading(channel, rivals, rows, memory, math.nan, readings[index])
        sensed = sense(memory, channel.mean[LEVEL], channel.mean[VELOCITY])
        expected[index] = channel.centre + channel.half * sensed
        _issue(channel, rows, memory, commands[index])
        if channel.event_count != events:
            return index + 1
    return commands.size


@kernel
def _take_reading(
    channel: Any, rivals: Any, rows: Any, memory: Array, target: float, measured: float
) -> None:
    reading = (measured - channel.centre) / channel.half
    reading = clip(reading, -30.0, 30.0) if math.isfinite(reading) else math.nan
    memory[RISE], memory[FALL] = channel.rise, channel.fall
    if not channel.resting:
        observe(channel, rivals, rows, memory, reading)
        return
    table, channel.resting, memory[control.BIAS] = control.table_in(memory), 0, 0.0
    for index in range(rivals.size):
        rivals[index].odds = -math.inf
    _blend(channel, rivals, memory, table)
    control.start(memory, table, target, reading)
    for j in range(STATES):
        for i in (LEVEL, VELOCITY):
            channel.covariance[i, j] = channel.covariance[j, i] = 0.0
    channel.mean[VELOCITY] = 0.0
    channel.mean[LEVEL] = memory[control.LEVEL] + memory[control.BIAS]
    channel.covariance[LEVEL, LEVEL] = 1.0 if math.isnan(reading) else max(channel.noise, 1e-3)
    memory[control.BIAS] = 0.0
    for index in range(rows.size):
        _fill(rows[index], memory)


@kernel
def _issue(channel: Any, rows: Any, memory: Array, command: float) -> None:
    memory[control.COMMAND] = command
    memory[control.POSITION] = take_up(memory, memory[control.POSITION], command)
    _fill(rows[channel.step % rows.size], memory)
    channel.step += 1


@kernel
def _fill(row: Any, memory: Array) -> None:
    table = control.table_in(memory)
    row.position = (memory[control.POSITION] - table[ORIGIN]) * table[DENSITY]
    row.gain, row.offset = memory[control.GAIN], memory[control.OFFSET]


@summing_kernel
def _blend(channel: Any, rivals: Any, memory: Array, table: Array) -> None:
    """Give the compensator the law and state whose one-step prediction is the expected one."""
    mean, curve, top = channel.mean, channel.work, 0.0
    for index in range(rivals.size):
        if rivals[index].number >= 0 or index == rivals.size - 1:
            top = max(top, rivals[index].odds)
    total = math.exp(-top)
    pull = total * math.exp(mean[SPEED])
    level, velocity = total * mean[LEVEL], total * mean[VELOCITY]
    for i in range(SIZE):
        curve[i] = pull * (mean[CURVE + i] + _OFFSET_SHARE * mean[OFFSET])
    for index in range(rivals.size):
        rival, unknown = rivals[index], index == rivals.size - 1
        if (rival.number >= 0 or unknown) and rival.odds > top - 6.0:
            weight = math.exp(rival.odds - top)
            own = weight * math.exp(mean[SPEED] if unknown else rival.law.mean[0])
            total, pull = total + weight, pull + own
            level += weight * rival.mean[LEVEL]
            velocity += weight * rival.mean[VELOCITY]
            for i in range(SIZE):
                value = mean[CURVE + i] if unknown else rival.law.mean[1 + i]
                curve[i] += own * (value + rival.mean[OFFSET])
    memory[control.LEVEL], memory[control.VELOCITY] = level / total, velocity / total
    memory[RISE], memory[FALL] = channel.rise * pull / total, channel.fall * pull / total

    here = int(clip((memory[control.POSITION] - table[ORIGIN]) * table[DENSITY], 0.0, CELLS)) + 1
    _keep_direction(curve, channel.origin, here, pull)
    _tabulate(curve, 1.0 / pull, table)
    ends = value_at(table, memory[control.BRANCH_LOW]), value_at(table, memory[control.BRANCH_HIGH])
    memory[control.LEAST], memory[control.MOST] = min(ends), max(ends)


@kernel
def _keep_direction(curve: Array, usual: Array, here: int, scale: float) -> None:
    """Give `curve` at least a quarter of the `usual` rise away from `here`, less a little slack.

    A law that looked flat, say in a power cut, would otherwise never be tried again. The slack
    leaves the ripples that sharpen the edges of a dead zone.
    """
    sign = math.copysign(1.0, usual[SIZE - 2] - usual[1])
    for i in range(SIZE):
        way = sign if i > here else -sign
        least = way * (curve[here] + scale * 0.25 * (usual[i] - usual[here])) - scale * 0.2
        if abs(i - here) > 2:
            curve[i] = way * max(way * curve[i], least)


@kernel
def _tabulate(curve: Array, scale: float, table: Array) -> None:
    """Rewrite `table` for the cubic coefficients `curve` times `scale`, with flat tails."""
    for cell in range(CELLS):
        a, b, c = (
            curve[cell + 1] - curve[cell],
            curve[cell + 2] - curve[cell + 1],
            curve[cell + 3] - curve[cell + 2],
        )
        row = 4 * (cell + 2)
        table[row], table[row + 1] = (
            scale * (curve[cell + 1] + (b - a) / 6.0),
            scale * 0.5 * (a + b),
        )
        table[row + 2], table[row + 3] = scale * 0.5 * (b - a), scale * (a - 2.0 * b + c) / 6.0
    last = 4 * (CELLS + 1)
    table[4], table[5] = table[8], 0.0
    table[last + 4], table[last + 5] = (
        table[last] + table[last + 1] + table[last + 2] + table[last + 3],
        0.0,
    )


@kernel
def _look_ahead(channel: Any, rows: Any, memory: Array, table: Array) -> None:
    """Run the state through the commands that dead time still hides."""
    for step in range(channel.step - max(int(memory[LATENCY]), 1) + 1, channel.step):
        row = rows[step % rows.size]
        drive = (
            row.gain * value_at(table, table[ORIGIN] + row.position / table[DENSITY]) + row.offset
        )
        gap = saturate(memory, drive) - memory[control.LEVEL]
        memory[control.VELOCITY] = accelerate(memory, memory[control.VELOCITY], gap)
        memory[control.LEVEL] += memory[control.VELOCITY]
