"""A finer friction law for a model that still drifts, kept only if it predicts unseen runs better.

Where an axis dwells at a few speeds, a law that is steep at each of them stops small changes of
force from adding up to drift. Such a law predicts that duty, and is not the physical curve.
"""

import math
from dataclasses import replace

import numpy as np

from ...splines import Basis
from . import forms
from .problem import Problem
from .refining import Horizon, Trial, cut, descend, evaluate
from .stepping import LEVELS

_BASIS = Basis(0.0, 1.0, 48)
_WEIGHT, _ANCHOR, _STEPS = 1e-3, 0.1, 60
_DRIFTING = 4.0
"""How many times the shortest runs' squares the longest must leave, for drift to be the error."""
_WORTHWHILE = 0.5
"""The share of the plain law's held-out squares that the finer law may leave."""


def detail(problem: Problem, trial: Trial) -> tuple[Problem, Trial]:
    """Return a finer problem and its solution, or else the arguments."""
    if not trial.horizons[-1].squares > _DRIFTING * trial.horizons[0].squares:
        return problem, trial
    finer, start = _finer(problem, trial)
    longest, rows = trial.horizons[-1], len(problem.record.measured)
    whole = cut(problem.record, min(int(np.diff(longest.runs).max()), math.ceil(rows / 2)))
    early = whole.runs.sum(axis=1) < rows
    halves = [Horizon(whole.runs[part], whole.states[part]) for part in (early, ~early)]
    if not _held_out(finer, start, halves) < _WORTHWHILE * _held_out(problem, trial, halves):
        return problem, trial
    return finer, descend(finer, replace(start, horizons=(longest,)), _STEPS)


def _held_out(problem: Problem, trial: Trial, halves: list[Horizon]) -> float:
    """Return the squares of each of `halves` once `trial` is fitted again to the other."""
    squares = 0.0
    for seen, unseen in (halves, halves[::-1]):
        fitted = descend(problem, replace(trial, horizons=(seen,)), _STEPS)
        squares += evaluate(problem, replace(fitted, horizons=(unseen,))).horizons[0].squares
    return squares


def _finer(problem: Problem, trial: Trial) -> tuple[Problem, Trial]:
    """Return the same model on finer friction knots, free to move on all of them."""
    model = problem.model(trial.parameters)
    levels = np.maximum(model.friction.levels @ _BASIS.projection(model.friction.basis).T, 0.0)
    friction = replace(model.friction, levels=levels)
    finer = replace(problem, blank=replace(problem.blank, friction=friction))
    inertia, delay, _, restoring = trial.form.parts
    law = forms.friction_forms(friction, model.inertia * problem.record.acceleration, [_WEIGHT])[-1]
    form = forms.joined([inertia, delay, replace(law, names=("detailed",)), restoring])
    parameters = np.r_[trial.parameters[:LEVELS], levels.ravel(), model.restoring.coefficients]
    return finer, Trial(form, parameters, anchor=_ANCHOR)
