"""The compensator's step, over one array that holds the form, the settings and the state."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, Range
from .._core.kernels import kernel
from ..splines.table import point_for, value_at
from .idling import dead_zone
from .step import (
    DRIVE_HIGH,
    DRIVE_LOW,
    FORM_SIZE,
    LATENCY,
    MAX_FALL,
    MAX_RISE,
    MOMENTUM,
    PLAY,
    clip,
    saturate,
    sense,
    share,
    step,
)

if TYPE_CHECKING:
    from .model import Actuator

LOW, HIGH, BRANCH_LOW, BRANCH_HIGH, IDLE, LEAST, MOST = range(FORM_SIZE, FORM_SIZE + 7)
SLEW, APPROACH, SETTLE, SLACK, REST, FEEDBACK = range(MOST + 1, MOST + 7)
GAIN, OFFSET, COMMAND, TARGET, TREND, BIAS, POSITION, LEVEL, VELOCITY, CURSOR, HISTORY = range(
    FEEDBACK + 1, FEEDBACK + 12
)
"""From HISTORY on, a ring holds the readings that the model expects while dead time passes.
The curve's table follows it: a call from Python costs more for each array that it passes."""
_MOST_REST = 0.02


def new_memory(
    model: "Actuator",
    limits: Range,
    branch: Range,
    slew: float,
    approach: float,
    feedback: float,
    neutral: float | None = None,
) -> Array:
    """Return the array of a compensator that has not taken a step, idling at `neutral`."""
    memory = np.zeros(HISTORY + max(int(model.dynamics.latency), 1))
    memory[:FORM_SIZE] = model.form
    # Behind backlash, the far side of the gap never reaches a limit of the command.
    play = min(model.backlash / 2, 0.49 * (limits[1] - limits[0]))
    branch = tuple(np.clip(branch, limits[0] + play, limits[1] - play))
    reach = sorted(model.spline(branch))
    # Slew delays the large swings that stop a second-order device dead, until they feed a ringing.
    gentle = max(0.5 * math.sqrt(model.dynamics.rise), slew / (limits[1] - limits[0]))
    settle = min(gentle / approach, 1.0) if model.dynamics.momentum else 1.0
    # Crossing backlash for an error that the sensor cannot see would only wear the device.
    slack = max(1e-4 * (reach[1] - reach[0]), 0.5 * model.evidence.noise if model.evidence else 0)
    # A fitted dead zone is never at exactly zero, and "stop" must not mean its far edge.
    idle = np.clip(model.neutral if neutral is None else neutral, *branch)
    zone = dead_zone(model) or (math.inf, math.inf)
    rest = 0.0
    if model.evidence and zone[0] - 0.05 * (branch[1] - branch[0]) <= idle <= zone[1]:
        doubt = float(np.ptp(model.band(np.clip(idle, *model.command_range), 0.99))) / 2
        # However little is known inside the zone, a real target must not pass for "stop".
        rest = slack + min(doubt, _MOST_REST * (reach[1] - reach[0]))
    memory[LOW:SLEW] = *limits, *branch, idle, *reach
    memory[SLEW:GAIN] = slew, approach, settle, slack, rest, feedback
    memory[GAIN] = 1.0
    memory[[COMMAND, TARGET]] = math.nan
    return np.concatenate([memory, model.spline.table])


@kernel
def compensate(memory: Array, target: float, measured: float) -> float:
    """Take in `measured`, and return the command for `target`."""
    table = table_in(memory)
    if math.isnan(memory[TARGET]):
        start(memory, table, target, measured)
    elif math.isfinite(measured):
        error = _plausible(memory, measured) - memory[HISTORY + int(memory[CURSOR])]
        memory[BIAS] += memory[FEEDBACK] * (error - memory[BIAS])
    command = choose(memory, table, target)
    apply(memory, table, command)
    return command


@kernel
def table_in(memory: Array) -> Array:
    """Return the part of `memory` that holds the curve's table."""
    return memory[HISTORY + max(int(memory[LATENCY]), 1) :]


@kernel
def choose(memory: Array, table: Array, target: float) -> float:
    """Return the command for `target`, from the state in `memory`."""
    target = _plausible(memory, target) if math.isfinite(target) else memory[TARGET]
    command = command_for(memory, table, _drive_for(memory, target))
    goal = target - memory[BIAS]
    if memory[REST] > 0.0 and _is_at_rest(memory, table, target, goal):
        command = _limited(memory, memory[IDLE])
    elif memory[PLAY] > 0.0:
        held = settled(memory, table, memory[POSITION])
        if max(abs(goal - held), abs(goal - memory[LEVEL])) < memory[SLACK]:
            command = _limited(memory, memory[COMMAND])
    return command


@kernel
def command_for(memory: Array, table: Array, drive: float) -> float:
    """Return the command inside the limits whose drive is nearest `drive`."""
    position = _position_for(memory, table, drive)
    move = position - memory[POSITION]
    # A move that is only rounding must not cross the whole gap.
    if memory[PLAY] > 0.0 and abs(move) <= 1e-6 * (memory[HIGH] - memory[LOW]):
        return _limited(memory, memory[COMMAND])
    return _limited(memory, position + math.copysign(memory[PLAY], move))


@kernel
def _limited(memory: Array, command: float) -> float:
    command = clip(command, memory[COMMAND] - memory[SLEW], memory[COMMAND] + memory[SLEW])
    return clip(command, memory[LOW], memory[HIGH])


@kernel
def apply(memory: Array, table: Array, command: float) -> None:
    """Advance the model by the `command` that the device gets."""
    state = memory[POSITION], memory[LEVEL], memory[VELOCITY]
    state = step(memory, table, *state, command, memory[GAIN], memory[OFFSET])
    memory[POSITION], memory[LEVEL], memory[VELOCITY] = state
    cursor = int(memory[CURSOR])
    memory[HISTORY + cursor] = sense(memory, state[1], state[2])
    memory[CURSOR] = cursor + 1 if cursor + 2 <= memory[LATENCY] else 0
    memory[COMMAND] = command


@kernel
def start(memory: Array, table: Array, target: float, measured: float) -> None:
    """Settle the model where the device rests, so that the first command makes no bump."""
    seen = measured if math.isfinite(measured) else target
    if math.isnan(memory[COMMAND]) and math.isfinite(seen):
        # What the curve cannot reach, such as a colder morning, is an offset and not a state.
        level = clip(seen, _drive(memory, memory[LEAST]), _drive(memory, memory[MOST]))
        resting = abs(level - settled(memory, table, memory[IDLE])) < _noise_band(memory)
        idle = resting and memory[REST] > 0.0
        memory[COMMAND] = memory[IDLE] if idle else _position_for(memory, table, level)
    else:
        if math.isnan(memory[COMMAND]):
            memory[COMMAND] = memory[IDLE]
        level = settled(memory, table, memory[COMMAND])
    if math.isfinite(measured):
        memory[BIAS] = _plausible(memory, measured) - sense(memory, level, 0.0)
    memory[POSITION], memory[LEVEL], memory[TARGET] = memory[COMMAND], level, level + memory[BIAS]
    for slot in range(max(int(memory[LATENCY]), 1)):
        memory[HISTORY + slot] = sense(memory, level, 0.0)


@kernel
def _drive(memory: Array, value: float) -> float:
    """Return the drive at a `value` of the curve, under the present conditions."""
    return saturate(memory, memory[GAIN] * value + memory[OFFSET])


@kernel
def settled(memory: Array, table: Array, position: float) -> float:
    """Return the level that the model settles at from this `position` of the curve."""
    return _drive(memory, value_at(table, position))


@kernel
def _noise_band(memory: Array) -> float:
    return float(memory[REST] + 6.0 * memory[SLACK])


@kernel
def _is_at_rest(memory: Array, table: Array, target: float, goal: float) -> bool:
    """Tell whether the target is the dead zone's own output, and the device is there too."""
    rest = settled(memory, table, memory[IDLE])
    there = max(abs(goal - rest), abs(memory[LEVEL] - rest)) < _noise_band(memory)
    return bool(there and abs(target - rest) < memory[REST])


@kernel
def _plausible(memory: Array, output: float) -> float:
    """Bound an absurd reading or target, which would take the filter too long to forget."""
    margin = 10.0 * (memory[MOST] - memory[LEAST])
    return clip(output, memory[LEAST] - margin, memory[MOST] + margin)


@kernel
def _position_for(memory: Array, table: Array, drive: float) -> float:
    scale, offset = 1.0 / memory[GAIN], memory[OFFSET]
    floor, ceiling = (memory[DRIVE_LOW] - offset) * scale, (memory[DRIVE_HIGH] - offset) * scale
    value = (drive - offset) * scale
    low, high = memory[BRANCH_LOW], memory[BRANCH_HIGH]
    return point_for(table, value, memory[IDLE], low, high, floor, ceiling)


@kernel
def _drive_for(memory: Array, target: float) -> float:
    """Return the drive that moves the level to `target` as fast as it can still stop there."""
    # Two moves of the target in one direction are a ramp, which needs no braking. One is a step.
    move, previous = target - memory[TARGET], memory[TREND]
    trend = clip(move, min(previous, 0.0), max(previous, 0.0))
    memory[TARGET], memory[TREND] = target, move

    level, velocity, momentum = memory[LEVEL], memory[VELOCITY], memory[MOMENTUM]
    least, most = _drive(memory, memory[LEAST]), _drive(memory, memory[MOST])
    goal = clip(target - memory[BIAS], least, most)
    # A ramp ends at a limit. It fades there, or rounding would decide the command.
    room = min(goal - least, most - goal)
    trend = clip(trend, -room, room)
    wanted = memory[APPROACH] * (goal - level - (1.0 - memory[SETTLE]) * (goal - level - trend))
    if momentum > 0.0:
        distance = abs(goal - level - trend)
        brake = 0.5 * max(goal - least if goal - level > trend else most - goal, 0.0)
        speed = _stoppable(distance, brake * share(memory, level - goal), momentum)
        wanted = clip(wanted, min(trend - speed, 0.0), max(trend + speed, 0.0))
    push = clip(wanted, -memory[MAX_FALL], memory[MAX_RISE]) - momentum * velocity
    drive = level + push / share(memory, push)
    if memory[SLEW] < math.inf:
        # A slewed command needs time to come back, and the level keeps moving meanwhile.
        slew = 0.5 * memory[SLEW] * (most - least) / (memory[BRANCH_HIGH] - memory[BRANCH_LOW])
        lag = (1.0 - momentum) / share(memory, push)
        coast = momentum / (1.0 - momentum)
        remaining = goal - level - trend - (velocity - trend) * coast
        # Coming back through backlash takes longer still, with no effect on the way.
        idle = (
            slew * 8.0 * memory[PLAY] / memory[SLEW] if 2.0 * memory[PLAY] > memory[SLEW] else 0.0
        )
        # A bare root is so steep near zero that each step would multiply the last one's error.
        reach = math.sqrt((idle or slew) ** 2 + 2.0 * slew * lag * abs(remaining)) - idle
        hold = goal + trend * max(lag - 1.0, 0.0)
        drive = clip(drive, hold - reach, hold + reach)
    return float(drive)


@kernel
def _stoppable(distance: float, brake: float, momentum: float) -> float:
    """Return the largest step from which `brake` per sample, or damping alone, stops in time."""
    # Solves v + m v (m v - brake) / (2 brake) = distance for v.
    linear = 1.0 - 0.5 * momentum
    braked = 2.0 * distance / (linear + math.sqrt(linear**2 + 2.0 * momentum**2 * distance / brake))
    coasting = distance * (1.0 - momentum)
    return braked if braked > coasting else coasting
