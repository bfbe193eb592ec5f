"""The one integrator of a mechanism, which also carries the derivatives that a fit needs.

A `Law` is (clock, numbers, tables, restoring): the inertia, delay, period and steps to a period;
the two parts of `Friction.compiled`; and the restoring spline's table. Parameters are ordered as
inertia, delay, viscous, drag, the friction's levels and the restoring coefficients.
"""

import numpy as np

from ..._core.arrays import Array
from ..._core.kernels import kernel, summing_kernel
from ...splines import Basis
from ...splines.table import CELLS, locate, slope_at, value_at

Law = tuple[Array, Array, Array, Array]

INERTIA, DELAY, VISCOUS, DRAG, LEVELS = range(5)
STATES = 2
"""A row of derivatives begins with those by the starting position and velocity."""

_PIECE = Basis(0.0, 1.0).piece
_NEVER_NEGATIVE = 2**31 - 1
"""A mask that spares an index the test for counting from the end."""
_SERIES = 0.02
"""Below this, three terms give a square root to 1e-11, without the wait for it."""


@kernel
def _station(numbers: Array, tables: Array, position: float, sign: float) -> tuple[int, float]:
    """Return the friction table at or before `position`, and the share of the one after it."""
    stations = len(tables) // 2
    first = 0 if sign > 0.0 else stations
    if stations == 1:
        return first, 0.0
    place = (position - numbers[3]) / (numbers[4] - numbers[3]) * (stations - 1)
    if not place > 0.0:
        return first, 0.0
    place = min(place, stations - 1.0)
    return first + int(place), place - int(place)


@summing_kernel
def _friction(numbers: Array, tables: Array, index: int, speed: float) -> tuple[float, float]:
    """Return the friction at `speed` by table `index`, and its slope.

    Every step waits for this, so it reads the table itself: a warped speed needs no tails.
    """
    viscous, drag, knee, cells = numbers[0], numbers[1], numbers[2], tables[0, CELLS]
    inverse = 1.0 / (speed + knee)
    place = speed * cells * inverse
    cell = np.floor(place) if place < cells else cells - 1.0
    at, t = int(4.0 * cell + 8.0) & _NEVER_NEGATIVE, place - cell
    level, slope = tables[index, at], tables[index, at + 1]
    bend, twist = tables[index, at + 2], tables[index, at + 3]
    dry = level + t * slope + t * t * (bend + t * twist)
    steepness = (slope + t * (2.0 * bend + 3.0 * twist * t)) * (cells * knee * inverse * inverse)
    return dry + speed * (viscous + drag * speed), steepness + (viscous + 2.0 * drag * speed)


@kernel
def frictions(numbers: Array, tables: Array, velocities: Array, positions: Array) -> Array:
    """Return the friction at each of `velocities` and `positions`."""
    forces = np.empty(velocities.size)
    for row in range(velocities.size):
        sign, speed = np.sign(velocities[row]), abs(velocities[row])
        index, share = _station(numbers, tables, positions[row], sign)
        here, _ = _friction(numbers, tables, index, speed)
        beyond, _ = _friction(numbers, tables, index + (share > 0.0), speed)
        forces[row] = sign * (here + share * (beyond - here))
    return forces


@kernel
def _add_basis(terms: Array, first: int, table: Array, point: float, weight: float) -> None:
    row, t = locate(table, point)
    cell = min(max(row - 2, 0), int(table[CELLS]) - 1)
    t = min(max(t + (row - 2 - cell), 0.0), 1.0)
    for j in range(4):
        value = _PIECE[j, 0] + t * (_PIECE[j, 1] + t * (_PIECE[j, 2] + t * _PIECE[j, 3]))
        terms[first + cell + j] += weight * value


@kernel
def add_terms(
    terms: Array, law: Law, position: float, velocity: float, sign: float, weight: float
) -> None:
    """Add `weight` times the force for a unit of each friction and restoring parameter."""
    _, numbers, tables, restoring = law
    terms[VISCOUS] += weight * velocity
    terms[DRAG] += weight * velocity * abs(velocity)
    index, share = _station(numbers, tables, position, sign)
    size, warped = int(tables[0, CELLS]) + 3, abs(velocity) / (abs(velocity) + numbers[2])
    _add_basis(terms, LEVELS + index * size, tables[0], warped, weight * sign * (1.0 - share))
    if share > 0.0:
        _add_basis(terms, LEVELS + (index + 1) * size, tables[0], warped, weight * sign * share)
    _add_basis(terms, LEVELS + len(tables) * size, restoring, position, weight)


@summing_kernel
def roll_out(
    law: Law, forces: Array, state: Array, measured: Array, stride: int, slopes: Array
) -> Array:
    """Return the position in each row, from `state`. `forces` begins one row earlier.

    Row i of `slopes` gains the derivatives of the positions in block i of `stride` rows, wherever
    `measured` has a reading. It has no columns, those of the state, or the parameters' as well.

    A step drifts, kicks and drifts, which keeps a swing's energy. The kick is implicit in the
    friction, and is cut where the velocity reaches zero, so that the axis sticks without chatter.
    """
    clock, numbers, tables, restoring = law
    inertia, delay, period, steps = clock[0], clock[1], clock[2], int(clock[3])
    step, lightness, columns = period / steps, 1.0 / inertia, slopes.shape[1]
    stations_per_length = (len(tables) // 2 - 1) / (numbers[4] - numbers[3])
    position, velocity, positions = state[0], state[1], np.empty(forces.size - 1)
    by_position, by_velocity = np.zeros(max(columns, STATES)), np.zeros(max(columns, STATES))
    by_position[0] = by_velocity[1] = 1.0
    terms = by_velocity[STATES:]
    for row in range(positions.size):
        positions[row] = position
        if columns and not np.isnan(measured[row]):
            block = row // stride
            for column in range(columns):
                slopes[block, column] += by_position[column]
        change = (forces[row + 1] - forces[row]) / period
        for _ in range(steps):
            position += 0.5 * step * velocity
            for column in range(columns):
                by_position[column] += 0.5 * step * by_velocity[column]
            drive = forces[row + 1] - delay * change - value_at(restoring, position)
            left, braking = step, 0.0
            while left > 0.0:
                sign = 1.0 if (velocity if velocity != 0.0 else drive) > 0.0 else -1.0
                index, share = _station(numbers, tables, position, sign)
                friction, damping = _friction(numbers, tables, index, abs(velocity))
                stiffness = 0.0
                if share > 0.0:
                    beyond, slope = _friction(numbers, tables, index + 1, abs(velocity))
                    stiffness = sign * (beyond - friction) * stations_per_length
                    friction += share * (beyond - friction)
                    damping += share * (slope - damping)
                # Second order in a short step, and at the terminal velocity after a long one.
                half = 0.5 * left * lightness * damping
                if abs(half) < _SERIES:
                    root = 1.0 + half * half * (0.5 - 0.125 * half * half)
                    yielding = lightness * (root - half)
                else:
                    half = max(half, -0.5)
                    root = np.sqrt(1.0 + half * half)
                    yielding = lightness / (half + root)
                acceleration = (drive - sign * friction) * yielding
                if velocity == 0.0 and acceleration * sign <= 0.0:
                    by_velocity[:] = 0.0
                    break
                stops = (velocity + left * acceleration) * sign < 0.0
                time = -velocity / acceleration if stops else left
                if columns:
                    weight = time * yielding
                    # A later reversal leaves less time for the new direction's acceleration.
                    keep = (acceleration / braking if braking else 1.0) * (1.0 - weight * damping)
                    pull = weight * (stiffness + slope_at(restoring, position))
                    for column in range(columns):
                        by_velocity[column] = (
                            keep * by_velocity[column] - pull * by_position[column]
                        )
                    if columns > STATES:
                        terms[INERTIA] -= weight * acceleration / root
                        terms[DELAY] -= weight * change
                        middle = velocity + 0.5 * time * acceleration
                        add_terms(terms, law, position, middle, sign, -weight)
                if not stops:
                    velocity += left * acceleration
                    break
                velocity, left, braking = 0.0, left - time, acceleration
            position += 0.5 * step * velocity
            for column in range(columns):
                by_position[column] += 0.5 * step * by_velocity[column]
    return positions


def delayed(forces: Array, rows: float) -> Array:
    """Return `forces` a whole number of `rows` later, with the first and last held."""
    sources = np.clip(np.arange(len(forces)) - rows, 0, len(forces) - 1)
    return np.asarray(forces[sources.astype(np.int64)])
