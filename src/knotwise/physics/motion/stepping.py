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


@kernel
def _station(numbers: Array, tables: Array, position: float, sign: float) -> tuple[int, float]:
    """Return the friction table at or before `position`, and the share of the one after it."""
    stations = len(tables) // 2
    first = 0 if sign > 0.0 else stations
    place = (position - numbers[3]) / (numbers[4] - numbers[3]) * (stations - 1)
    if not place > 0.0:
        return first, 0.0
    place = min(place, stations - 1.0)
    return first + int(place), place - int(place)


@kernel
def _friction(
    numbers: Array, tables: Array, velocity: float, position: float, sign: float
) -> tuple[float, float, float]:
    """Return the friction on a move towards `sign`, and its slopes in velocity and position."""
    viscous, drag, knee, speed = numbers[0], numbers[1], numbers[2], abs(velocity)
    index, share = _station(numbers, tables, position, sign)
    inverse = 1.0 / (speed + knee)
    dry, slope = value_at(tables[index], speed * inverse), slope_at(tables[index], speed * inverse)
    rise = 0.0
    if share > 0.0:
        rise = value_at(tables[index + 1], speed * inverse) - dry
        dry += share * rise
        slope += share * (slope_at(tables[index + 1], speed * inverse) - slope)
        rise *= (len(tables) // 2 - 1) / (numbers[4] - numbers[3])
    damping = slope * knee * inverse**2 + viscous + 2.0 * drag * speed
    return sign * (dry + speed * (viscous + drag * speed)), damping, sign * rise


@kernel
def frictions(numbers: Array, tables: Array, velocities: Array, positions: Array) -> Array:
    """Return the friction at each of `velocities` and `positions`."""
    forces = np.empty(velocities.size)
    for row in range(velocities.size):
        sign = np.sign(velocities[row])
        forces[row] = _friction(numbers, tables, velocities[row], positions[row], sign)[0]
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
    step, columns = period / steps, slopes.shape[1]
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
                friction, damping, stiffness = _friction(numbers, tables, velocity, position, sign)
                # Second order in a short step, and at the terminal velocity after a long one.
                half = max(0.5 * left * damping, -0.5 * inertia)
                root = np.sqrt(inertia * inertia + half * half)
                yielding = 1.0 / (half + root)
                acceleration = (drive - friction) * yielding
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
                        terms[INERTIA] -= weight * acceleration * inertia / root
                        terms[DELAY] -= weight * change
                        middle = velocity + 0.5 * time * acceleration
                        add_terms(terms, law, position, middle, sign, -weight)
                velocity = 0.0 if stops else velocity + time * acceleration
                left, braking = left - time if stops else 0.0, acceleration
            position += 0.5 * step * velocity
            for column in range(columns):
                by_position[column] += 0.5 * step * by_velocity[column]
    return positions


def delayed(forces: Array, rows: float) -> Array:
    """Return `forces` a whole number of `rows` later, with the first and last held."""
    sources = np.clip(np.arange(len(forces)) - rows, 0, len(forces) - 1)
    return np.asarray(forces[sources.astype(np.int64)])
