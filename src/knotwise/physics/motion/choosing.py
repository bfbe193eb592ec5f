"""Choosing a model's laws by how well they predict each fold from the others."""

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Array
from .forms import Form, joined, scalar
from .problem import Problem
from .record import FOLDS
from .stepping import INERTIA

_WEIGHTS = (1e5, 1e3, 1e1, 1e-1, 1e-3)
_SAY = 4.0
"""A free run is what the model is for, so each horizon has this times the say of the one before."""
_PRICE, _SPRING_PRICE = 0.005, 0.05
"""The share by which each further parameter must lower the held-out squares, and what one of the
restoring force owes besides. Friction only absorbs energy, but a false spring can run away."""
_QUIET_FOLD = 0.02
"""Squares below this share of the whole record's do not tell forms apart."""
_DOUBTFUL, _SURE = 1.0, 3.0
"""In standard errors of a difference between two forms, over the folds."""
_DELAY, _FRICTION, _RESTORING = 1, 2, 3


def choose(problem: Problem, around: Array, form: Form, grams: Array, blocks: float) -> Form:
    """Return the form to replace `form`, given `grams` at `around` by part of the cost and fold.

    The terms are chosen one at a time. `blocks` is the number of errors in each part's Grams.
    """
    folds = grams.mean(axis=0)
    whole = folds.sum(axis=0)
    others, weak_others = whole - folds, grams[0].sum(axis=0) - grams[0]
    last = slice(-1 - problem.blank.restoring.basis.size, None)

    def held_out(form: Form, others: Array) -> tuple[float, Array]:
        errors = np.ones((len(folds), len(whole)))
        errors[:, :-1] = around - form.solve(others, around)
        squares = (errors[:, None] @ grams @ errors[..., None])[..., 0, 0]
        # Logarithms keep one fold that needs extrapolation from deciding alone.
        misfits = np.log(np.maximum(squares, 0.0) + _QUIET_FOLD)
        freedom = form.freedom(whole)
        springs = _SPRING_PRICE * form.parts[-1].freedom(whole[last, last])
        return freedom, misfits + freedom * max(_PRICE, 1.0 / blocks) + springs

    force = around[INERTIA] * problem.record.acceleration
    terms = problem.terms(force, _WEIGHTS, problem.model(around).restoring.coefficients)
    parts = [terms[0][0], terms[_DELAY][0], *form.parts[_FRICTION:]]

    def pick(term: int, offers: list[Form]) -> None:
        forms = [joined([*parts[:term], offer, *parts[term + 1 :]]) for offer in offers]
        freedoms, scores = map(np.array, zip(*(held_out(f, others) for f in forms), strict=True))
        short = scores[:, :2].mean(axis=1)
        if term == _RESTORING:
            # Drift bends a fit with no spring, so the weak form is asked about its own fit.
            short = np.array([held_out(f, weak_others)[1][0] for f in forms])
        best, plainest = _ranked(freedoms, scores, short, term == _FRICTION)
        # Once friction needs a spline, smoothing it further only blunts it.
        parts[term] = offers[
            best if term == _FRICTION and offers[plainest].penalty.any() else plainest
        ]

    # Lopsided friction can hide a constant load, so the load is dropped only once that is chosen.
    nothing = [offer for offer in terms[_RESTORING] if offer.names == ("none",)]
    pick(_RESTORING, [offer for offer in terms[_RESTORING] if offer not in nothing] or nothing)
    pick(_FRICTION, terms[_FRICTION])
    if nothing and parts[_RESTORING].names == ("constant",):
        # If the axis only moves one way, the load may be dry friction, which is the safer guess.
        dry = [offer for offer in terms[_FRICTION] if offer.names == ("coulomb",)]
        if wet := dry and parts[_FRICTION].names in (("none",), ("viscous",)):
            parts[_FRICTION] = dry[0]
        pick(_RESTORING, [*nothing, parts[_RESTORING]])
        if wet:
            pick(_FRICTION, terms[_FRICTION])
    # Under heavy damping a delay can stand in for inertia, so it too has to earn its place.
    pick(_DELAY, [scalar((0.0, 0.0)), *terms[_DELAY]])
    return joined(parts)


def _ranked(freedoms: Array, scores: Array, short: Array, passive: bool) -> tuple[int, int]:
    """Return the best form and the least free that may be, from `scores` by form, part and fold.

    Long runs are few, and a law can match their drift by chance. So they must be sure of a gain
    that the `short` scores, which rest on many errors, do not show. Nor may they pick a `passive`
    law that those are sure to reject.
    """
    say = _SAY ** np.arange(scores.shape[1])
    overall = say @ scores / say.sum()
    allowed = _within(short, short.mean(axis=1).argmin(), _SURE) | (not passive)
    best = np.where(allowed, overall.mean(axis=1), np.inf).argmin()
    unproven = _within(short, best, _DOUBTFUL) & _within(overall, best, _SURE)
    allowed &= _within(overall, best, _DOUBTFUL) | unproven
    # A sine and a cubic are as free as each other, so their scores decide.
    order = np.lexsort((overall.mean(axis=1), freedoms if passive else freedoms.round()))
    return int(best), int(order[allowed[order].argmax()])


def _within(scores: Array, best: np.intp, errors: float) -> NDArray[np.bool_]:
    """Tell which forms score within this many standard `errors`, over the folds, of the `best`."""
    losses = scores - scores[best]
    return np.asarray(losses.mean(axis=1) <= errors * losses.std(axis=1, ddof=1) / np.sqrt(FOLDS))
