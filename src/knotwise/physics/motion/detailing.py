"""A finer friction law for a model that still drifts, kept only if it predicts unseen runs better.

Where an axis dwells at a few speeds, a law that is steep at each of them stops small changes of
force from adding up to drift. Such a law predicts that duty, and is not the physical curve.
"""

import math
from dataclasses import replace

import numpy as np

from ..._model import WARMUP_ROWS
from ...splines import Basis
from . import forms
from .problem import Problem
from .refining import Horizon, Trial, cut, descend, evaluate
from .stepping import LEVELS

_BASIS = Basis(0.0, 1.0, 48)
_WEIGHT, _ANCHOR, _STEPS = 1e-3, 0.1, 60
_DRIFTING = 4.0
"""How many times the shortest runs' squares the longest must leave, for drift to be the error."""
_WORTHWHILE = 0.25
"""The share of the plain law's held-out squares that the finer law may leave."""
_SLIGHT = 0.1
"""A restoring force that varies by under this share of the friction may stand in for drift."""


def detail(problem: Problem, trial: Trial) -> tuple[Problem, Trial]:
    """Return a finer problem and its solution, or else the arguments."""
    if not trial.horizons[-1].squares > _DRIFTING * trial.horizons[0].squares:
        return problem, trial
    finer, start = _finer(problem, trial)
    longest, rows = trial.horizons[-1], len(problem.record.measured)
    whole = cut(problem.record, min(int(np.diff(longest.runs).max()), math.ceil(rows / 2)))
    early = whole.runs.sum(axis=1) < rows
    halves = [Horizon(whole.runs[part], whole.states[part]) for part in (early, ~early)]
    (squares, fits), (plain, _) = _held_out(finer, start, halves), _held_out(problem, trial, halves)
    if not squares < _WORTHWHILE * plain:
        return problem, trial
    # A descent can end at a law that is unstable at one speed, which a fitted start hides.
    ends = (descend(finer, replace(fit, horizons=(longest,)), _STEPS) for fit in (start, *fits))
    return finer, min(ends, key=lambda end: _squares_in_use(finer, end))


def _squares_in_use(problem: Problem, trial: Trial) -> float:
    """Return the squares of the runs of `trial` when each starts from an ordinary warm-up."""
    model, record, squares = problem.model(trial.parameters), problem.record, 0.0
    for start, stop in trial.horizons[0].runs:
        positions = record.positions[start:stop]
        run = model.simulate(record.forces[start + 1 : stop + 1], positions[:WARMUP_ROWS])
        squares += float(np.sum((run - positions) ** 2))
    return squares


def _held_out(problem: Problem, trial: Trial, halves: list[Horizon]) -> tuple[float, list[Trial]]:
    """Return the squares of each of `halves` under a fit to the other, and those fits."""
    fits = [descend(problem, replace(trial, horizons=(seen,)), _STEPS) for seen in halves]
    tests = (replace(fit, horizons=(half,)) for fit, half in zip(fits, halves[::-1], strict=True))
    return sum(evaluate(problem, test).horizons[0].squares for test in tests), fits


def _finer(problem: Problem, trial: Trial) -> tuple[Problem, Trial]:
    """Return the same model on finer friction knots, free to move on all of them."""
    model = problem.model(trial.parameters)
    levels = np.maximum(model.friction.levels @ _BASIS.projection(model.friction.basis).T, 0.0)
    friction = replace(model.friction, levels=levels)
    finer = replace(problem, blank=replace(problem.blank, friction=friction))
    inertia, delay, _, restoring = trial.form.parts
    law = forms.friction_forms(friction, model.inertia * problem.record.acceleration, [_WEIGHT])[-1]
    record, springs = problem.record, model.restoring.coefficients
    loads, frictions = model.restoring(record.positions), model.friction(record.velocities)
    if problem.restoring == "auto" and loads.std() < _SLIGHT * frictions.std():
        restoring = forms.restoring_forms(model.restoring.basis, 1.0, [])[1]
        springs = np.full_like(springs, loads.mean())
    form = forms.joined([inertia, delay, replace(law, names=("detailed",)), restoring])
    parameters = np.r_[trial.parameters[:LEVELS], levels.ravel(), springs]
    return finer, Trial(form, parameters, anchor=_ANCHOR)
