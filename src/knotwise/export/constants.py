"""The numbers and the parts of the C code, read from the array that the Python compensator runs."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, Range
from ..actuators import Actuator, control, step
from ..actuators.conditions import MIN_GAIN
from .source import Precision


@dataclass(frozen=True)
class Zeros:
    """What the C code subtracts from commands and outputs, to spend its digits on their ranges."""

    command: float
    output: float


def zeros(memory: Array) -> Zeros:
    """Return the origins for the compensator whose array is `memory`."""
    return Zeros(
        _origin(*memory[[control.LOW, control.HIGH]]),
        _origin(*memory[[control.LEAST, control.MOST]]),
    )


def _origin(low: float, high: float) -> float:
    nearest = min(max(0.0, low), high)
    if abs(nearest) <= 0.25 * (high - low) or low == high:
        return 0.0
    # With few digits set, it can be subtracted from anything in the range without rounding.
    grain = 2.0 ** math.floor(math.log2((high - low) / 8.0))
    return float(np.float32(math.trunc(nearest / grain) * grain))


def parts(memory: Array, zero: Zeros) -> dict[str, bool]:
    """Tell which optional parts the code needs."""
    momentum, slew = memory[step.MOMENTUM] > 0.0, math.isfinite(memory[control.SLEW])
    fraction = memory[step.LATENCY] % 1.0 > 0.0
    return {
        "backlash": memory[step.PLAY] > 0.0,
        "command_zero": bool(zero.command),
        "crossing": 2.0 * memory[step.PLAY] > memory[control.SLEW],
        "fraction": fraction,
        "momentum": momentum,
        "output_zero": bool(zero.output),
        "rate_limit": bool(np.isfinite(memory[[step.MAX_RISE, step.MAX_FALL]]).any()),
        "rest": memory[control.REST] > 0.0,
        "same_row": memory[step.LATENCY] < 1.0,
        "saturation": bool(np.isfinite(memory[[step.DRIVE_LOW, step.DRIVE_HIGH]]).any()),
        "sensor": bool(np.isfinite(memory[[step.SENSOR_LOW, step.SENSOR_HIGH]]).any()),
        "slew": slew,
        "trend": momentum or slew,
        "unequal": memory[step.RISE] != memory[step.FALL],
        "velocity": momentum or fraction,
    }


def landmarks(model: Actuator, branch: Range, zero: Zeros) -> tuple[Array, Array]:
    """Return the least, idle and greatest values on `branch`, and the commands that give them."""
    least, most = sorted(model.spline(branch))
    values = np.array([least, model.spline(np.clip(model.neutral, *branch)), most])
    commands = model.spline.inverse(values, branch, near=model.neutral)
    return values - zero.output, commands - zero.command


def constants(
    model: Actuator, memory: Array, limits: Range, zero: Zeros, precision: Precision
) -> dict[str, tuple[float, str]]:
    """Return the value and the meaning of each macro that the templates may use."""
    basis, outputs = model.spline.basis, memory - zero.output
    low, high = np.subtract(precision.inside(*limits), zero.command)
    branch = memory[[control.BRANCH_LOW, control.BRANCH_HIGH]]
    margin = 10.0 * (memory[control.MOST] - memory[control.LEAST])
    slew, play, slack, rest = memory[[control.SLEW, step.PLAY, control.SLACK, control.REST]]
    rising = np.diff(model.spline(model.spline.branch(limits)))[0] >= 0.0
    return {
        "COMMAND_ZERO": (zero.command, "commands here are measured from this"),
        "OUTPUT_ZERO": (zero.output, "outputs here are measured from this"),
        "FIRST_KNOT": (basis.low - zero.command, "where the cells start"),
        "SPACING": (basis.spacing, "the width of a cell"),
        "DENSITY": (1.0 / basis.spacing, "cells in a unit of command"),
        "LAST_CELL": (basis.cells - 1, "counting from zero"),
        "DIRECTION": (1.0 if rising else -1.0, "the sign of the curve's slope"),
        "RESOLUTION": (2.0 * precision.epsilon, "of the inverse, in cells"),
        "MIN_GAIN": (MIN_GAIN, "keeps the curve's direction"),
        "PLAY": (play, "half the backlash"),
        "DRIVE_LOW": (outputs[step.DRIVE_LOW], "saturation"),
        "DRIVE_HIGH": (outputs[step.DRIVE_HIGH], "saturation"),
        "RISE": (memory[step.RISE], "the share of the gap closed in a step"),
        "FALL": (memory[step.FALL], "the same, from above"),
        "MOMENTUM": (memory[step.MOMENTUM], "the share of the velocity that is kept"),
        "DAMPING": (1.0 - memory[step.MOMENTUM], "the share of the velocity that is lost"),
        "MAX_RISE": (memory[step.MAX_RISE], "of the output, in a step"),
        "MAX_FALL": (memory[step.MAX_FALL], "of the output, in a step"),
        "FRACTION": (memory[step.LATENCY] % 1.0, "dead time beyond whole steps"),
        "SENSOR_LOW": (outputs[step.SENSOR_LOW], "where the sensor clips"),
        "SENSOR_HIGH": (outputs[step.SENSOR_HIGH], "where the sensor clips"),
        "COMMAND_LOW": (low, "the lowest command"),
        "COMMAND_HIGH": (high, "the highest command"),
        "SLEW": (slew, "the most that the command moves in a step"),
        "SLEW_SHARE": (0.5 * slew / (np.ptp(branch) or high - low), "half that, over its range"),
        "CROSSING": (8.0 * play / slew, "steps allowed for crossing backlash"),
        "APPROACH": (memory[control.APPROACH], "the share of the error removed in a step"),
        "SETTLE": (memory[control.SETTLE], "the same, once a ramp is allowed for"),
        "FEEDBACK": (memory[control.FEEDBACK], "the share of a sensor error that is believed"),
        "PLAUSIBLE_LOW": (outputs[control.LEAST] - margin, "ten ranges below the curve"),
        "PLAUSIBLE_HIGH": (outputs[control.MOST] + margin, "ten ranges above it"),
        "SLACK": (slack, "an error too small to cross backlash for"),
        "ROUNDING": (
            max(precision.epsilon * max(-low, high), 1e-6 * (high - low)),
            "a move that is only rounding",
        ),
        "REST": (rest, "a target this near the dead zone means stop"),
        "NOISE_BAND": (rest + 6.0 * slack, "an output this near it has stopped"),
    }
