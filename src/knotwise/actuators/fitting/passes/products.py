r"""J'J for a stretch of rows, in time linear in the number of parameters.

The derivatives :math:`x, v` of the level and the velocity by each parameter follow

.. math:: v \leftarrow m v - g x + f, \qquad x \leftarrow x + h v, \qquad J = a x + b v

where the parameter's direct effect :math:`f` on that row is its force, and :math:`h` is 0 until the
first command acts and then 1. So J is a filter T applied to the forces F. A row of F has few
entries, and J'J = F'(T'J) needs only a pass back through T.
"""

from ...._core.arrays import Array, Indices
from ...._core.kernels import kernel
from .lanes import LANES, add_lanes, load, plus, store, times

PULL, KEEP, MOVING, ON_LEVEL, ON_VELOCITY, BY_LATENCY, RESIDUAL = range(7)
"""A row's g, m, h, a and b, and its two entries of J that are not filtered."""
POINT, WEIGHT, COLUMN, TAPS, NOTES = 7, 8, 9, 10, 10 + LANES
"""Where the curve is read, the force of its value, and the first column and forces of its cell."""
LEVEL, VELOCITY, LEVEL_BEFORE, VELOCITY_BEFORE, REST, STATES = range(6)
"""The derivatives now and before the stretch, and a row of `NO_FORCE`."""
NO_FORCE = 1e-100
"""Stands for zero, and keeps a decaying derivative out of the slow subnormal range."""


@kernel
def filter_forces(notes: Array, forces: Array, rows: int, states: Array, jacobian: Array) -> None:
    """Fill `rows` rows of `jacobian`, carrying the derivatives in `states`."""
    for at in range(0, states.shape[1], LANES):
        level, velocity = load(states, LEVEL, at), load(states, VELOCITY, at)
        store(states, LEVEL_BEFORE, at, level)
        store(states, VELOCITY_BEFORE, at, velocity)
        for row in range(rows):
            pushed = plus(load(forces, row, at), times(notes[row, KEEP], velocity))
            velocity = plus(pushed, times(-notes[row, PULL], level))
            level = plus(level, times(notes[row, MOVING], velocity))
            seen = times(notes[row, ON_LEVEL], level)
            store(jacobian, row, at, plus(seen, times(notes[row, ON_VELOCITY], velocity)))
        store(states, LEVEL, at, level)
        store(states, VELOCITY, at, velocity)


@kernel
def add_products(
    notes: Array,
    forces: Array,
    rows: int,
    states: Array,
    jacobian: Array,
    layout: Indices,
    gram: Array,
) -> None:
    """Add J'J to `gram`, using up the `jacobian`.

    `layout` holds the columns of the latency, the first coefficient and the residual. `gram`
    has a spare row and column after those, so that four coefficients can always be taken.
    """
    latency, first, residual = layout[0], layout[1], layout[2]
    for row in range(rows):
        # A latency that is not free shares the residual's column, so it is written first.
        jacobian[row, latency] = notes[row, BY_LATENCY]
        jacobian[row, residual] = notes[row, RESIDUAL]
    for at in range(0, states.shape[1], LANES):
        level = velocity = errors = load(states, REST, at)
        for row in range(rows - 1, -1, -1):
            entries = load(jacobian, row, at)
            errors = plus(errors, times(notes[row, RESIDUAL], entries))
            if latency < residual:
                add_lanes(gram, latency, at, notes[row, BY_LATENCY], entries)
            level = plus(level, times(notes[row, ON_LEVEL], entries))
            velocity = plus(velocity, times(notes[row, ON_VELOCITY], entries))
            back = plus(velocity, times(notes[row, MOVING], level))
            level = plus(level, times(-notes[row, PULL], back))
            velocity = times(notes[row, KEEP], back)
            store(jacobian, row, at, back)
            column = int(notes[row, COLUMN])
            for tap in range(4):
                add_lanes(gram, column + tap, at, notes[row, TAPS + tap], back)
        add_lanes(gram, residual, at, 1.0, errors)
        for column in range(2, first):
            total = load(gram, column, at)
            for row in range(rows):
                total = plus(total, times(forces[row, column], load(jacobian, row, at)))
            store(gram, column, at, total)
        # The derivatives that came in from earlier rows act as a force before the first.
        for column in range(residual):
            add_lanes(gram, column, at, states[LEVEL_BEFORE, column], level)
            add_lanes(gram, column, at, states[VELOCITY_BEFORE, column], velocity)


@kernel
def clear_forces(forces: Array, rows: int, states: Array) -> None:
    """Set `rows` rows of `forces` to `NO_FORCE`."""
    for column in range(states.shape[1]):
        states[REST, column] = NO_FORCE
    for at in range(0, states.shape[1], LANES):
        rest = load(states, REST, at)
        for row in range(rows):
            store(forces, row, at, rest)
