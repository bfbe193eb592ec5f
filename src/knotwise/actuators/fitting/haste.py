"""Fits that answer a command at once, which few devices do and a controller can imitate."""

import math

import numpy as np

from ..shape import direction_of
from .passes.candidate import Trial
from .passes.sensitivity import INERTIA, SPEED
from .problem import FLOOR

_RINGING_SPEED = 0.1
"""Beyond this, a lone pole is clearly negative."""
_CHANCE = 6.0
"""Minus twice the log of a likelihood ratio that noise may account for."""
_FEWEST_MOVES, _OPPOSED = 30, 0.3


def is_hasty(trial: Trial) -> bool:
    """Tell whether the model answers a command in its own row, or overshoots in every row."""
    slots = trial.candidate.slots
    rings = slots[SPEED] > _RINGING_SPEED and not slots[INERTIA]
    return bool(not trial.problem.static and (trial.candidate.latency < 1.0 or rings))


def is_as_likely(rival: Trial, hasty: Trial) -> bool:
    """Tell whether `rival` does about as well, and not by leaving out the rows that would tell."""
    gaps, own_gaps = (np.count_nonzero(np.isnan(trial.problem.output)) for trial in (rival, hasty))
    if gaps > own_gaps or rival.readings < 0.98 * hasty.readings:
        return False
    worse = math.log((rival.loss + FLOOR) / (hasty.loss + FLOOR))
    return worse * hasty.readings < _CHANCE * hasty.correlation_rows


def is_fed_back(trial: Trial) -> bool:
    """Tell whether the command moves against the sensor's noise, in the row of each reading.

    A controller does that. A model that answers in the same row could then learn the controller's
    inverse, and so fit even the noise.
    """
    noise = np.diff(trial.problem.output - trial.prediction)
    signs = np.sign(noise * np.diff(trial.problem.command))
    signs = signs[np.abs(signs) > 0.0] * direction_of(trial.candidate.coefficients)
    return bool(len(signs) >= _FEWEST_MOVES and signs.mean() < -_OPPOSED)
