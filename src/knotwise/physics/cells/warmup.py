"""The state of a cell, from the first few voltages of a run."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

from ..._core.arrays import Array, Range
from .transport import WARMTH_LIMITS, WARMTH_SPREAD, Start

_CANDIDATES = 29
_LIMITS = np.array([(-0.5, 1.5), np.divide(WARMTH_LIMITS, WARMTH_SPREAD), (-9.0, 9.0)]).T


def find_start(
    errors: Callable[[Start], Array], charges: Range, fullest: float, current: float
) -> Start:
    """Return the likeliest start, given the `errors` of any start in units of the noise.

    `charges` is the known range and `current` a typical size. What the voltages leave open is
    drawn towards a rested cell at its ambient temperature. The curve is least sure above the
    `fullest` fitted start, so a charge beyond it is taken only if the voltages insist.
    """
    low, span = charges[0], charges[1] - charges[0]

    def start(values: Array) -> Start:
        share, warmth, earlier = values.tolist()
        return Start(low + share * span, warmth * WARMTH_SPREAD, earlier * current)

    def misfits(values: Array) -> Array:
        return np.append(errors(start(values)), values[1:])

    # Plateaus and changing resistances can make several minima, so the search starts wide.
    guesses = np.outer(np.linspace(-0.2, 1.2, _CANDIDATES), [1.0, 0.0, 0.0])
    best = guesses[np.argmin([np.sum(misfits(guess) ** 2) for guess in guesses])]
    free = least_squares(misfits, best, bounds=(_LIMITS[0], _LIMITS[1]), x_scale="jac")
    share = (fullest - low) / span

    def when_fullest(others: Array) -> Array:
        return misfits(np.append(share, others))

    if free.x[0] > share:
        held = least_squares(when_fullest, np.zeros(2), bounds=(_LIMITS[0, 1:], _LIMITS[1, 1:]))
        # A model's errors hardly change over a warm-up, so all its readings count as one.
        if held.cost - free.cost < 0.5 * (len(free.fun) - 2):
            return start(np.append(share, held.x))
    return start(free.x)
