"""The free run and its derivatives, summed into normal equations in one pass.

The parameter vector starts with one slot for each entry of the form, in coordinates that suit
Newton steps. Then come a gain and an offset for each condition, and the curve's coefficients.
"""

import math

import numpy as np

from ...._core.arrays import Array, Indices
from ...._core.kernels import kernel
from ....splines.table import CELLS, locate, slope_at, value_at
from ...conditions import MIN_GAIN
from ...step import (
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
from .lanes import add_lanes, load, plus, store, times
from .products import (
    BY_LATENCY,
    COLUMN,
    KEEP,
    LEVEL,
    MOVING,
    NO_FORCE,
    ON_LEVEL,
    ON_VELOCITY,
    POINT,
    PULL,
    RESIDUAL,
    STATES,
    TAPS,
    VELOCITY,
    WEIGHT,
    add_products,
    clear_forces,
    filter_forces,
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


@kernel
def accumulate(
    command: Array,
    output: Array,
    conditions: Array,
    blocks: Indices,
    form: Array,
    effects: Array,
    table: Array,
    powers: Array,
    starts: Array,
    skip: int,
    static: bool,
    columns: Indices,
    notes: Array,
    work: Array,
    folds: Array,
    runs: Array,
    counts: Array,
    prediction: Array,
) -> None:
    """Add the first two rows of J'J to `runs` and the rest to `folds`, and fill `prediction`.

    A row of J holds the derivatives of one reading by its run's initial level and velocity, by the
    free slots and by the coefficients, and last the residual. `columns` gives each slot's column,
    and then the layout for `add_products`. Slots that are not free point at the residual's.
    `notes` and the zeros in `work` are room for `products` to treat one stretch of rows at a time.
    """
    width, chunk = runs.shape[2], len(notes)
    forces, jacobian = work[:chunk], work[chunk : 2 * chunk]
    states, gram = work[2 * chunk : 2 * chunk + STATES], work[2 * chunk + STATES :]
    clear_forces(forces, chunk, states)
    whole, fraction = int(form[LATENCY]), form[LATENCY] - int(form[LATENCY])
    spare = columns[-1]
    first, play, level, velocity, opening = 0, 0.0, 0.0, 0.0, 0.0
    for block in range(blocks.shape[0]):
        start, stop = blocks[block, 0], blocks[block, 1]
        fold, run = blocks[block, 2], blocks[block, 3]
        if block == 0 or run != blocks[block - 1, 3]:
            first, opening = start, starts[run, 2]
            play = command[start] + opening * form[PLAY]
            level, velocity = starts[run, 0], starts[run, 1]
            for column in range(width):
                states[LEVEL, column] = states[VELOCITY, column] = 0.0
            states[LEVEL, 0] = states[VELOCITY, 1] = 1.0
        used = readings = 0
        for row in range(start, stop):
            acting = row - whole
            moving = static or (acting >= first and row > first + skip)
            pull, keep, weight = 0.0, 0.0 if moving else 1.0, 0.0
            if moving:
                moved = take_up(form, play, command[acting])
                if columns[PLAY] < spare and moved != play:
                    opening = 1.0 if moved < play else -1.0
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

                if is_limited(form, velocity):
                    forces[used, columns[MAX_RISE if velocity > 0.0 else MAX_FALL]] = velocity
                else:
                    pull, keep = share(form, gap), form[MOMENTUM]
                    forces[used, columns[SPEED]] = pull * gap
                    forces[used, columns[SKEW]] = pull * abs(gap)
                    forces[used, columns[INERTIA]] = (1.0 - keep) * before - pull * gap
                    if drive > form[DRIVE_HIGH]:
                        forces[used, columns[DRIVE_HIGH]] = pull
                    elif drive < form[DRIVE_LOW]:
                        forces[used, columns[DRIVE_LOW]] = pull
                    else:
                        weight = pull * gain
                        if columns[PLAY] < spare:
                            slope = slope_at(table, play)
                            forces[used, columns[PLAY]] = weight * opening * slope
                        for index in range(conditions.shape[1]):
                            change = pull * conditions[acting, index]
                            forces[used, columns[FORM_SIZE + 2 * index]] = change * value
                            forces[used, columns[FORM_SIZE + 2 * index + 1]] = change
                forces[used, spare] = NO_FORCE

            sensed = sense(form, level, velocity) if row >= first + skip else math.nan
            prediction[row], reading, seen, residual = sensed, output[row], 0.0, 0.0
            if not math.isnan(reading - sensed):
                # A reading on the sensor's limit only says that the level is at or beyond it.
                unclipped = level - fraction * velocity
                hidden = (
                    min(unclipped, reading) >= form[SENSOR_HIGH]
                    or max(unclipped, reading) <= form[SENSOR_LOW]
                )
                seen, residual = (0.0, reading - sensed) if hidden else (1.0, reading - unclipped)
                readings += 1
            notes[used, PULL], notes[used, KEEP], notes[used, MOVING] = pull, keep, moving
            notes[used, POINT], notes[used, WEIGHT] = play, weight
            notes[used, ON_LEVEL], notes[used, ON_VELOCITY] = seen, -seen * fraction
            notes[used, BY_LATENCY], notes[used, RESIDUAL] = -seen * velocity, residual
            used += 1
            if used == chunk or row == stop - 1:
                _put_basis(notes, forces, used, columns[-2], table, powers)
                filter_forces(notes, forces, used, states, jacobian)
                add_products(notes, forces, used, states, jacobian, columns[-3:], gram)
                clear_forces(forces, used, states)
                used = 0
        counts[fold] += readings
        _move_gram(gram, runs[run], folds[fold])


@kernel
def _move_gram(gram: Array, run: Array, fold: Array) -> None:
    for i in range(run.shape[1]):
        run[0, i] += gram[0, i]
        run[1, i] += gram[1, i]
    for i in range(len(fold)):
        for j in range(len(fold)):
            fold[i, j] += 0.5 * (gram[i + 2, j + 2] + gram[j + 2, i + 2])
    for i in range(gram.shape[0]):
        for j in range(gram.shape[1]):
            gram[i, j] = 0.0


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
def move_starts(
    lifts: Array, step: Array, length: float, low: float, high: float, starts: Array
) -> None:
    """Move each run's initial state along with a `step` that is `length` times a full one."""
    for run in range(len(starts)):
        for state in range(2):
            starts[run, state] += length * lifts[run, state, -1]
            for index in range(len(step)):
                starts[run, state] -= lifts[run, state, index] * step[index]
        # A level hidden far beyond the sensor's range could explain away a slow start.
        starts[run, 0] = clip(starts[run, 0], low, high)


@kernel
def _put_basis(
    notes: Array, forces: Array, rows: int, first: int, table: Array, powers: Array
) -> None:
    """Fill in the forces of the coefficients, whose columns start at `first`.

    Row k of `powers` holds the k-th term of each of a cell's functions, and then zeros.
    """
    for at in range(rows):
        row, t = locate(table, notes[at, POINT])
        cell = min(max(row - 2, 0), int(table[CELLS]) - 1)
        beyond = t + (row - 2 - cell)
        t = clip(beyond, 0.0, 1.0)
        beyond -= t
        linear, square, cube = t + beyond, t * (t + 2.0 * beyond), t * t * (t + 3.0 * beyond)
        taps = plus(load(powers, 0, 0), times(linear, load(powers, 1, 0)))
        taps = plus(taps, plus(times(square, load(powers, 2, 0)), times(cube, load(powers, 3, 0))))
        taps = times(notes[at, WEIGHT], taps)
        notes[at, COLUMN] = first + cell
        store(notes, at, TAPS, taps)
        # The zeros may reach into the next row of the workspace, which adding leaves as it is.
        add_lanes(forces, at, first + cell, 1.0, taps)
