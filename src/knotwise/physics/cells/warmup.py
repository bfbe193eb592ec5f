"""The state of a cell, from the first few voltages of a run."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array, Indices, Mask, Range
from ..._core.kernels import kernel
from ..._core.solvers import factor, substitute
from .circuit import voltages
from .transport import WARMTH_LIMITS, WARMTH_SPREAD, Start, load_of

_GUESSES = np.outer(np.linspace(-0.2, 1.2, 29), [1.0, 0.0, 0.0])
_LIMITS = np.array([(-0.5, 1.5), np.divide(WARMTH_LIMITS, WARMTH_SPREAD), (-9.0, 9.0)]).T.copy()
_NUDGE, _MOST_STEPS, _LEAST_GAIN = 1e-7, 100, 1e-8
_NUDGES = _NUDGE * np.eye(4, 3, -1)
_NEARLY_FULL, _BRIEF = 0.05, 1e-3
"""As shares of the known range of charge, and of the time that it takes to pass."""
_SPIKE = 10.0
"""How far a faulty reading stands out, over the noise or the spread of the other errors."""


@kernel
def runs_from(
    starts: Array,
    currents: Array,
    steps: Array,
    transport: Array,
    sources: Indices,
    rates: Array,
    slow_rates: Array,
    curve: Array,
    cells: Array,
    cubics: Array,
) -> Array:
    """Return a row of voltages for each row of `starts`."""
    runs = np.empty((len(starts), currents.size))
    for run in range(len(starts)):
        load, spans = load_of(currents, steps, starts[run], transport, slow_rates)
        volts = voltages(load, spans, sources, rates, curve, cells, cubics)
        for row in range(volts.size):
            runs[run, row] = volts[row]
    return runs


def find_start(
    errors: Callable[[Array], Array], charges: Range, fullest: float, current: float, hours: float
) -> Start:
    """Return the likeliest start, given the `errors` of rows of starts in units of the noise.

    `charges` is the known range and `current` a typical size. What the voltages leave open is
    drawn towards a rested cell at its ambient temperature. The curve is least sure above the
    `fullest` fitted start, so a charge beyond it is taken only if the voltages insist. So is one
    just under it, if the warm-up's `hours` are too few to tell charge from polarisation.
    """
    origin = np.array([charges[0], 0.0, 0.0])
    units = np.array([charges[1] - charges[0], WARMTH_SPREAD, current])
    # Plateaus and changing resistances can make several minima, so the search starts wide.
    guessed = errors(origin + units * _GUESSES)
    sound = _sound(guessed[np.abs(guessed).sum(axis=1).argmin()])

    def descend(values: Array, limits: Array) -> tuple[Array, float]:
        # Rows hold the best point, its cost and damping, its gradient, and its curvature.
        state, values = np.zeros((6, 3)), values.copy()
        state[1, 0] = np.inf
        for _ in range(_MOST_STEPS):
            if _advance(errors(origin + units * (values + _NUDGES)), sound, limits, state, values):
                break
        return state[0], state[1, 0]

    best, cost = descend(_GUESSES[(guessed**2 @ sound).argmin()], _LIMITS)
    brief = hours * current < _BRIEF * units[0]
    if best[0] > (share := (fullest - origin[0]) / units[0]) - _NEARLY_FULL * brief:
        limits = _LIMITS.copy()
        limits[:, 0] = share
        held, held_cost = descend(np.array([share, 0.0, 0.0]), limits)
        # A model's errors hardly change over a warm-up, so all its readings count as one.
        if held_cost - cost < sound.sum():
            best = held
    return Start(*(origin + units * best).tolist())


def _sound(errors: Array) -> Mask:
    """Tell which `errors` are like the others, and so not from a fault of the sensor."""
    middle = len(errors) // 2
    leaps = np.abs(errors - np.sort(errors)[middle])
    return np.asarray(leaps <= _SPIKE * max(np.sort(leaps)[middle], 1.0))


@kernel
def _advance(errors: Array, sound: Mask, limits: Array, state: Array, values: Array) -> bool:
    """Move `values` to the next Levenberg-Marquardt trial, and tell whether to stop.

    The rows of `errors` are at `values`, and with each of them nudged.
    """
    best, gradient, curvature = state[0], state[2], state[3:]
    cost = values[1] ** 2 + values[2] ** 2
    for row in range(sound.size):
        cost += sound[row] * errors[0, row] ** 2
    if cost < state[1, 0]:
        state[1, 0], state[1, 1] = cost, state[1, 1] / 10.0
        for i in range(3):
            best[i], gradient[i] = values[i], values[i] * (i > 0)
            for j in range(3):
                curvature[i, j] = i == j > 0
            for row in range(sound.size):
                slope = sound[row] * (errors[i + 1, row] - errors[0, row]) / _NUDGE
                gradient[i] += slope * errors[0, row]
                for j in range(3):
                    curvature[i, j] += slope * (errors[j + 1, row] - errors[0, row]) / _NUDGE
    else:
        state[1, 1] = max(10.0 * state[1, 1], 1e-4)
    matrix, step = curvature.copy(), gradient.copy()
    for i in range(3):
        matrix[i, i] = matrix[i, i] * (1.0 + state[1, 1]) + 1e-9
        if best[i] <= limits[0, i] if gradient[i] > 0.0 else best[i] >= limits[1, i]:
            matrix[i, i] = 1e100
    factor(matrix, len(matrix))
    gain = substitute(matrix, step)
    for i in range(3):
        values[i] = min(max(best[i] - step[i], limits[0, i]), limits[1, i])
    return not gain > _LEAST_GAIN * state[1, 0] + 1e-14
