"""Fits that answer a command at once, which few devices do and a controller can imitate."""

import numpy as np

from ..shape import direction_of
from .passes.candidate import Trial
from .passes.sensitivity import INERTIA, SPEED

_RINGING_SPEED = 0.1
"""Beyond this, a lone pole is clearly negative."""
_FEWEST_MOVES, _OPPOSED = 30, 0.3


def is_hasty(trial: Trial) -> bool:
    """Tell whether the model answers a command in its own row, or overshoots in every row."""
    slots = trial.candidate.slots
    rings = slots[SPEED] > _RINGING_SPEED and not slots[INERTIA]
    return bool(not trial.problem.static and (trial.candidate.latency < 1.0 or rings))


def is_fed_back(trial: Trial) -> bool:
    """Tell whether the command moves against the sensor's noise, in the row of each reading.

    A controller does that. A model that answers in the same row could then learn the controller's
    inverse, and so fit even the noise.
    """
    noise = np.diff(trial.problem.output - trial.prediction)
    signs = np.sign(noise * np.diff(trial.problem.command))
    signs = signs[np.abs(signs) > 0.0] * direction_of(trial.candidate.coefficients)
    return bool(len(signs) >= _FEWEST_MOVES and signs.mean() < -_OPPOSED)
