"""A finer friction law for a model that still drifts, kept only if it predicts unseen runs better.

Where an axis dwells at a few speeds, a law that is steep at each of them stops small changes of
force from adding up to drift. Such a law predicts that duty, and is not the physical curve.
"""

import math
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from ..._model import WARMUP_ROWS
from ...splines import Basis
from . import forms
from .model import Motion
from .problem import Problem
from .record import Record
from .refining import Horizon, Trial, cut, descend, evaluate
from .stepping import LEVELS
from .weak import weak_balance

_BASIS = Basis(0.0, 1.0, 48)
_WEIGHT, _ANCHOR, _STEPS = 1e-3, 0.1, 60
_RUNS_TRIED = 4
"""A long record is tested on about as many rows as this many of its longest runs hold."""
_DRIFTING = 4.0
"""How many times the shortest runs' squares the longest must leave, for drift to be the error."""
_WORTHWHILE = 0.25
"""The share of the plain law's held-out squares that the finer law may leave."""
_GAINS = (0.98, 1.02)
"""The small changes of force that the finer law exists to withstand."""
_SLIGHT = 0.1
"""A restoring force that varies by under this share of the friction may stand in for drift."""


def detail(problem: Problem, trial: Trial) -> tuple[Problem, Trial]:
    """Return a finer problem and its solution, or else the arguments."""
    model, record = problem.model(trial.parameters), problem.record
    shortest, longest, rows = trial.horizons[0], trial.horizons[-1], len(record.measured)
    if not longest.squares > _DRIFTING * shortest.squares:
        return problem, trial
    loads, friction = model.restoring(record.positions), model.friction(record.velocities).std()
    # Against a firm spring, errors in force do not add up.
    if loads.std() > friction:
        return problem, trial
    finer, start = _finer(
        problem, trial, loads.mean() if loads.std() < _SLIGHT * friction else None
    )
    whole = cut(record, min(int(np.diff(longest.runs).max()), math.ceil(rows / 2)))
    tried = np.arange(len(whole.runs))[:: max(rows // (_RUNS_TRIED * np.diff(whole.runs).max()), 1)]
    early = whole.runs[tried].sum(axis=1) < rows
    halves = [
        Horizon(whole.runs[tried[part]], whole.states[tried[part]]) for part in (early, ~early)
    ]
    allowed = _WORTHWHILE * sum(
        _held_out(problem, trial, *pair)[0] for pair in permutations(halves)
    )
    fits = [start]
    for pair in permutations(halves):
        squares, fit = _held_out(finer, start, *pair)
        if not (allowed := allowed - squares) > 0.0:
            return problem, trial
        fits.append(fit)
    # A descent can end at a law that is unstable at one speed, which the fitted runs hide.
    ends = [descend(finer, replace(fit, horizons=(longest,)), _STEPS) for fit in fits]
    return finer, min(ends, key=lambda end: _squares_in_use(finer.model(end.parameters), record))


def _squares_in_use(model: Motion, record: Record) -> float:
    """Return the squares of runs from an ordinary warm-up, with slightly less and more force."""
    squares = 0.0
    for (start, stop), gain in product(record.stretches, _GAINS):
        positions = record.positions[start:stop]
        run = model.simulate(gain * record.forces[start + 1 : stop + 1], positions[:WARMUP_ROWS])
        squares += float(np.sum((run - positions) ** 2))
    return squares


def _held_out(
    problem: Problem, trial: Trial, seen: Horizon, unseen: Horizon
) -> tuple[float, Trial]:
    """Return the squares of the `unseen` runs under a fit to those `seen`, and that fit."""
    fit = descend(problem, replace(trial, horizons=(seen,)), _STEPS)
    return evaluate(problem, replace(fit, horizons=(unseen,))).horizons[0].squares, fit


def _finer(problem: Problem, trial: Trial, load: float | None) -> tuple[Problem, Trial]:
    """Return the same model on finer friction knots, free to move on all of them.

    A `load` replaces a restoring force that the user did not name.
    """
    model = problem.model(trial.parameters)
    levels = np.maximum(model.friction.levels @ _BASIS.projection(model.friction.basis).T, 0.0)
    friction = replace(model.friction, levels=levels)
    blank = replace(problem.blank, friction=friction)
    finer = replace(problem, blank=blank, balance=weak_balance(problem.record, blank))
    inertia, delay, _, restoring = trial.form.parts
    law = forms.friction_forms(friction, model.inertia * problem.record.acceleration, [_WEIGHT])[-1]
    springs = model.restoring.coefficients
    if problem.restoring == "auto" and load is not None:
        restoring = forms.restoring_forms(model.restoring.basis, 1.0, [])[1]
        springs = np.full_like(springs, load)
    form = forms.joined([inertia, delay, replace(law, names=("detailed",)), restoring])
    parameters = np.r_[trial.parameters[:LEVELS], levels.ravel(), springs]
    return finer, Trial(form, parameters, anchor=_ANCHOR)
