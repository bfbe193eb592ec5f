"""Fresh starts from a survey of dynamics, for a search that has ended in the wrong valley.

The search adds one part at a time, while a supple curve imitates the parts that are still missing.
Here the curve is stiff, and parts that only help together start together.
"""

import cmath
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from ....splines import Basis
from ...dynamics import Dynamics
from ...step import FORM_SIZE, LATENCY, PLAY
from ..descent import advance, descend, newton_step
from ..passes.candidate import Candidate, DivergedError, Trial, linearise
from ..passes.sensitivity import INERTIA, SPEED
from ..problem import Problem
from .convex import blank

_BANDWIDTH, _DAMPING = 0.1, 0.3
_LEFT_OVER = 1.25
"""Residuals whose squares are this many times those of their own noise still hold a pattern."""


def leaves_a_pattern(trial: Trial) -> bool:
    """Tell whether the residuals of `trial` are clearly more than noise."""
    jumps = trial.residual[1:] - trial.residual[:-1]
    return bool(trial.squares > _LEFT_OVER * float(jumps @ jumps) / 2.0 + 1e-7 * trial.readings)


def surveyed(problem: Problem, basis: Basis, limits: dict[int, float]) -> Trial:
    """Return the best of a ringing, a lag, and that lag with backlash or with rate limits."""
    plain = blank(problem, basis, 1).fixed(limits)
    effects = range(FORM_SIZE, len(plain.slots))
    plain = plain.released(*effects[1::2])  # A condition's offset is linear, as the curve is.
    if basis.family == "cardinal":
        plain = plain.but(smoothing=len(problem) * _BANDWIDTH**4)
    slowest = max(problem.longest / 8, 2.0)
    lags = (
        plain.fixed({SPEED: -math.log(lag), LATENCY: 1.0 + round(late * lag)})
        for lag in np.geomspace(1.5, slowest, 5)
        for late in (0.0, 0.4)
    )
    ringings = (plain.fixed(_ringing(rows)) for rows in np.geomspace(1.0, slowest, 9))
    lag, ringing = (_likeliest(problem, candidates) for candidates in (lags, ringings))
    lag = descend(linearise(problem, lag.released(LATENCY, SPEED, *effects)), 6).candidate
    trials = []
    for start in (
        lag,
        ringing.released(LATENCY, SPEED, INERTIA, *effects),
        *_with_parts(problem, lag),
    ):
        with suppress(DivergedError):
            trials.append(descend(linearise(problem, start), 10))
    return min(trials, key=lambda trial: trial.loss)


def _ringing(rows: float) -> dict[int, float]:
    """Return the slots of a resonance that turns by one radian in this many `rows`."""
    pole = cmath.exp(complex(-_DAMPING, math.sqrt(1.0 - _DAMPING**2)) / rows)
    lag = Dynamics.from_poles(pole, pole.conjugate())
    inertia = -math.log1p(-lag.momentum)
    return {SPEED: math.log(lag.rise) + inertia, INERTIA: inertia, LATENCY: 1.5}


def _likeliest(problem: Problem, candidates: Iterable[Candidate]) -> Candidate:
    """Return the one whose best curve leaves the least error, with that curve."""
    fits = []
    for candidate in candidates:
        trial = linearise(problem, candidate)
        step, gain = newton_step(trial, trial.gram)
        fits.append((trial.gram.item(-1) - gain, advance(trial, step)))
    return min(fits, key=lambda fit: fit[0])[1]


def _with_parts(problem: Problem, lag: Candidate) -> Iterator[Candidate]:
    """Yield `lag` made quicker, with the backlash or the rate limits that it stood in for."""
    quicker = min(lag.slots[SPEED] + 0.5, 0.0)
    if problem.reverses:
        yield lag.freed({PLAY: 0.04, SPEED: quicker, LATENCY: lag.latency + 1.0})
    if fastest := problem.fastest_moves(problem.filled, 0.99):
        rates = {slot: math.log(0.8 * move) for slot, move in fastest.items()}
        yield lag.freed({**rates, SPEED: min(quicker + 0.5, 0.0), LATENCY: min(lag.latency, 2.0)})
