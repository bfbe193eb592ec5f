"""The free run and its derivatives, summed into normal equations in one pass.

The parameter vector starts with one slot for each entry of the form, in coordinates that suit
Newton steps. Then come a gain and an offset for each condition, and the curve's coefficients.
"""

import math

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel, summing_kernel
from ...splines.table import CELLS, locate, slope_at, value_at
from ..conditions import MIN_GAIN
from ..step import (
    DRIVE_HIGH,
    DRIVE_LOW,
    FALL,
    FORM_SIZE,
    LATENCY,
    MAX_FALL,
    MAX_RISE,
    MOMENTUM,
    PLAY,
    RISE,
    SENSOR_HIGH,
    SENSOR_LOW,
    accelerate,
    clip,
    is_limited,
    saturate,
    sense,
    share,
    take_up,
)

SPEED, SKEW, INERTIA = RISE, FALL, MOMENTUM
"""The shares are exp(speed - inertia +- skew) and the momentum is 1 - exp(-inertia), so that a
change of inertia keeps the mean delay. Rate limits are logarithms too."""


def to_form(parameters: Array) -> Array:
    """Return the form that `parameters` stand for."""
    latency, speed, skew, inertia, max_rise, max_fall, *rest = parameters[:FORM_SIZE].tolist()
    shares = math.exp(speed - inertia + skew), math.exp(speed - inertia - skew)
    limits = math.exp(max_rise), math.exp(max_fall)
    return np.array([latency, *shares, -math.expm1(-inertia), *limits, *rest])


@summing_kernel
def accumulate(
    command: Array,
    output: Array,
    conditions: Array,
    blocks: Indices,
    form: Array,
    effects: Array,
    table: Array,
    piece: Array,
    starts: Array,
    skip: int,
    static: bool,
    columns: Indices,
    work: Array,
    jacobian: Array,
    product: Array,
    folds: Array,
    runs: Array,
    counts: Array,
    prediction: Array,
) -> None:
    """Add J'J to `folds`, and its first two rows to `runs`, and fill `prediction`.

    A row of J holds the derivatives of one reading by its run's initial level and velocity, by the
    free slots and by the coefficients, and last the residual. `columns` gives each slot's column,
    and then the first coefficient's. Slots that are not free point past J's width, at a spare
    entry of `work`, whose two rows carry the derivatives of the level and of the velocity.
    """
    width = jacobian.shape[1]
    whole, fraction = int(form[LATENCY]), form[LATENCY] - int(form[LATENCY])
    first, play, level, velocity, opening = 0, 0.0, 0.0, 0.0, 0.0
    for block in range(blocks.shape[0]):
        start, stop, fold, run = (
            blocks[block, 0],
            blocks[block, 1],
            blocks[block, 2],
            blocks[block, 3],
        )
        if block == 0 or run != blocks[block - 1, 3]:
            first, opening = start, starts[run, 2]
            play = command[start] + opening * form[PLAY]
            level, velocity = starts[run, 0], starts[run, 1]
            for column in range(width):
                work[0, column] = work[1, column] = 0.0
            work[0, 0] = work[1, 1] = 1.0
        used = 0
        for row in range(start, stop):
            acting = row - whole
            if static or (acting >= first and row > first + skip):
                moved = take_up(form, play, command[acting])
                opening = opening if moved == play else 1.0 if moved < play else -1.0
                play = moved
                gain, offset = 1.0, 0.0
                for index in range(conditions.shape[1]):
                    gain += effects[2 * index] * conditions[acting, index]
                    offset += effects[2 * index + 1] * conditions[acting, index]
                gain = max(gain, MIN_GAIN)
                value = value_at(table, play)
                drive = gain * value + offset
                gap = saturate(form, drive) - level
                before, velocity = velocity, accelerate(form, velocity, gap)
                level += velocity

                limited = is_limited(form, velocity)
                pull, keep = (0.0, 0.0) if limited else (share(form, gap), form[MOMENTUM])
                for column in range(width):
                    # The constant keeps a decaying derivative out of the slow subnormal range.
                    change = keep * work[1, column] - pull * work[0, column] + 1e-100
                    work[1, column] = change
                    work[0, column] += change
                if limited:
                    _add(work, columns[MAX_RISE if velocity > 0.0 else MAX_FALL], velocity)
                else:
                    _add(work, columns[SPEED], pull * gap)
                    if columns[SKEW] < width:
                        _add(work, columns[SKEW], pull * abs(gap))
                    if columns[INERTIA] < width:
                        _add(work, columns[INERTIA], (1.0 - keep) * before - pull * gap)
                    if drive > form[DRIVE_HIGH]:
                        _add(work, columns[DRIVE_HIGH], pull)
                    elif drive < form[DRIVE_LOW]:
                        _add(work, columns[DRIVE_LOW], pull)
                    else:
                        _add_basis(work, columns[-1], table, piece, play, pull * gain)
                        if columns[PLAY] < width:
                            _add(work, columns[PLAY], pull * gain * opening * slope_at(table, play))
                        for index in range(conditions.shape[1]):
                            change = pull * conditions[acting, index]
                            _add(work, columns[FORM_SIZE + 2 * index], change * value)
                            _add(work, columns[FORM_SIZE + 2 * index + 1], change)

            prediction[row] = sense(form, level, velocity) if row >= first + skip else math.nan
            if not math.isnan(output[row] - prediction[row]):
                # A reading on the sensor's limit only says that the level is at or beyond it.
                unclipped, reading = level - fraction * velocity, output[row]
                hidden = (
                    min(unclipped, reading) >= form[SENSOR_HIGH]
                    or max(unclipped, reading) <= form[SENSOR_LOW]
                )
                seen = 0.0 if hidden else 1.0
                for column in range(width):
                    jacobian[used, column] = seen * (work[0, column] - fraction * work[1, column])
                if columns[LATENCY] < width:
                    jacobian[used, columns[LATENCY]] = -seen * velocity
                jacobian[used, width - 1] = reading - (prediction[row] if hidden else unclipped)
                used += 1
            if used == jacobian.shape[0] or (used > 0 and row == stop - 1):
                np.dot(jacobian[:used].T, jacobian[:used], product)
                for i in range(width):
                    for j in range(width):
                        folds[fold, i, j] += product[i, j]
                    runs[run, 0, i] += product[0, i]
                    runs[run, 1, i] += product[1, i]
                counts[fold] += used
                used = 0


@kernel
def eliminate_starts(runs: Array, gram: Array, lifts: Array) -> None:
    """Take each run's initial state out of `gram` by its Schur complement.

    Given a step s of the parameters, run i's state should move by `lifts[i] @ (-s, 1)`.
    """
    for run in range(runs.shape[0]):
        # The damping settles a state that the readings do not depend on.
        a, b, d = runs[run, 0, 0] + 1e-4, runs[run, 0, 1], runs[run, 1, 1] + 1e-2
        scale = 1.0 / (a * d - b * b)
        for i in range(gram.shape[0]):
            lifts[run, 0, i] = scale * (d * runs[run, 0, i + 2] - b * runs[run, 1, i + 2])
            lifts[run, 1, i] = scale * (a * runs[run, 1, i + 2] - b * runs[run, 0, i + 2])
            for j in range(gram.shape[0]):
                gram[i, j] -= lifts[run, 0, i] * runs[run, 0, j + 2]
                gram[i, j] -= lifts[run, 1, i] * runs[run, 1, j + 2]


@kernel
def _add(work: Array, column: int, change: float) -> None:
    work[0, column] += change
    work[1, column] += change


@kernel
def _add_basis(
    work: Array, first: int, table: Array, piece: Array, point: float, weight: float
) -> None:
    """Add `weight` times the basis at `point`."""
    row, t = locate(table, point)
    cell = int(clip(row - 2.0, 0.0, table[CELLS] - 1.0))
    beyond = t + (row - 2 - cell)
    t = clip(beyond, 0.0, 1.0)
    beyond -= t
    first_power, second, third = t + beyond, t * (t + 2.0 * beyond), t * t * (t + 3.0 * beyond)
    for tap in range(piece.shape[0]):
        value = piece[tap, 0] + first_power * piece[tap, 1]
        value += second * piece[tap, 2] + third * piece[tap, 3]
        _add(work, first + cell + tap, weight * value)
