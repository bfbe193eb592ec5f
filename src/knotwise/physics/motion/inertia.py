"""Finding the inertia where friction, springs or a delay could imitate it.

On any motion that only repeats, acceleration is a function of position, so a spline of position
can take the inertia's place. Noise in the acceleration then draws the inertia towards zero.
"""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import FitError
from . import refining
from .balancing import Start, aligned_fit, weak_fit
from .forms import Form
from .problem import Problem
from .stepping import INERTIA, VISCOUS

_AMPLE_SHARE, _CLEAR_TO_BALANCE, _CLEAR_TO_RUNS = 0.02, 30.0, 10.0
"""The inertia shows if this share of its effect is its own, or that part is so many times the
error, in squares. Noise does not bias free runs, so they need less."""
_WORTH_A_SHIFT, _EXACT = 0.9, 1e-8


def shows_inertia(start: Start) -> bool:
    """Tell whether the balance tells the inertia from all else in the form."""
    gram = start.problem.balance.sum(axis=0)
    error = start.imbalance / start.problem.inertial(start.parameters) + _EXACT
    share = _own_squares(gram, start.form) / gram[INERTIA, INERTIA]
    return bool(share > min(_AMPLE_SHARE, _CLEAR_TO_BALANCE * error))


def plain_inertia(problem: Problem) -> float:
    """Return the inertia under laws without splines, or refuse if even those can imitate it."""
    problem = replace(problem, plain=True)
    start, best = confirmed(problem, aligned_fit(problem))
    inertia, grams = (
        best.parameters[INERTIA],
        refining.linearised(start.problem, best)[1].sum(axis=1),
    )
    shown = (inertia**2 * _own_squares(g, best.form) for g in grams if np.isfinite(g).all())
    if not max(shown, default=0.0) > _CLEAR_TO_RUNS:
        raise FitError(
            f"In {problem.record.source}, a spring explains the motion as well as inertia does, "
            "as under one steady sine. Record steps or a sweep, or give --inertia (inertia=). "
            'With no spring, give --restoring constant (restoring="constant"). For a free swing, '
            "give a force of zero."
        )
    return float(inertia)


def confirmed(problem: Problem, start: Start) -> tuple[Start, refining.Trial]:
    """Refine `start`, and undo a shift of the force that moved the inertia for no better runs."""
    trial = refining.refine(start)
    if not start.shift:
        return start, trial
    prompt = weak_fit(problem)
    if math.isclose(prompt.parameters[INERTIA], start.parameters[INERTIA], rel_tol=0.02):
        return start, trial
    rival = refining.refine(prompt)
    pairs = zip(trial.horizons, rival.horizons, strict=False)
    helped = np.mean([own.squares / other.squares for own, other in pairs]) < _WORTH_A_SHIFT
    return (start, trial) if helped else (prompt, rival)


def _own_squares(gram: Array, form: Form) -> float:
    """Return the squares of a unit inertia's effect, less what the laws of `form` can imitate."""
    gram, others = gram[:-1, :-1], form.columns[:, form.columns[VISCOUS:].any(axis=0)]
    others = others / np.sqrt(np.maximum((gram @ others * others).sum(axis=0), 1e-300))
    along = gram[INERTIA] @ others
    imitation = np.linalg.lstsq(others.T @ gram @ others, along, rcond=1e-12)[0]
    return float(gram[INERTIA, INERTIA] - along @ imitation)
