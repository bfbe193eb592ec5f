"""Learning a mechanism from logs of force and position."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from ..._core.arrays import Array, Range, as_positive, as_range
from ..._core.errors import ArgumentError, FitError
from ..._core.threads import one_thread
from ..._model import Logs, as_pooled_logs
from ..limits import require_scales
from . import refining
from .detailing import detail
from .excerpts import excerpt
from .forms import Form, joined
from .friction import Friction
from .model import Motion
from .problem import Problem, Restoring, blank_model
from .record import Record, gather
from .stepping import DELAY, INERTIA, VISCOUS
from .weak import weak_balance

FrictionChoice = Literal["auto", "none", "viscous", "coulomb", "quadratic", "spline", "coupled"]
RestoringChoice = Literal["auto", "none", "constant", "linear", "cubic", "sine", "spline"]

_WEAK_WEIGHT = 1e-3
_LEAST_INERTIA = 1e-6
"""As a share of the inertia that would take all of the logged force."""
_MOST_SHIFT, _SHIFTED_SHARE = 100, 0.8
"""The longest delay in rows, and the share of the imbalance that a whole-row shift may leave."""
_POOR_SHARE = 0.1
"""With this much of the force unexplained, the delay within one period is no guide."""


@one_thread
def fit_motion(
    logs: Logs,
    *,
    inertia: float | Range | None = None,
    friction: FrictionChoice | Friction = "auto",
    restoring: RestoringChoice | Restoring = "auto",
    refine: bool = True,
) -> Motion:
    """Learn the inertia, friction and restoring force of one axis.

    Parameters
    ----------
    logs
        One log or several, with force as the command and position as the output. The force of a
        free swing is zero.
    inertia
        Its known value, or (low, high). Free swings do not show it: without it, their forces are
        per unit of inertia.
    friction, restoring
        The name of a law, or the known law: a `Friction`, and a function of an array of positions.
        "auto" takes the law that best predicts parts of `logs` that it was not fitted to.
        "coupled" friction is a tensor product in speed and position.
    refine
        False stops after the weak form, which is quick but drifts in a free run.
    """
    if not isinstance(friction, Friction):
        _check_choice("friction", friction, get_args(FrictionChoice), "a Friction")
    if not callable(restoring):
        _check_choice("restoring", restoring, get_args(RestoringChoice), "a function")
    listed = as_pooled_logs(logs)
    record = gather(listed)
    given = not isinstance(friction, str) or not isinstance(restoring, str)
    bounds = _inertia_bounds(record, inertia, given)
    blank = blank_model(record, friction)
    problem = Problem(record, blank, bounds, friction, restoring, weak_balance(record, blank))
    shift, problem, form, parameters = _aligned_fit(problem)
    _require_balance(problem, parameters, inertia is not None)
    if refine:
        # A run does not feel an inertia that settles within a row, so no step could raise it.
        felt = np.clip(parameters[VISCOUS] * record.period, *bounds)
        parameters[INERTIA] = max(parameters[INERTIA], felt)
        searched = excerpt(problem.record)
        best = refining.refine(replace(problem, record=searched), form, parameters)
        best = refining.finish(problem, best, searched)
        if friction == "auto":
            problem, best = detail(problem, best)
        form, parameters = best.form, best.parameters
    if inertia is None and bounds[0] < bounds[1] and parameters[INERTIA] < 2.0 * bounds[0]:
        raise FitError(
            f"The force in {record.source} does not accelerate the axis its own way. Check its "
            "sign and its column. If the inertia is negligible, fit an actuator model instead."
        )
    return replace(
        problem.model(parameters),
        delay=float(parameters[DELAY]) + shift * record.period,
        driven=inertia is not None or bounds[0] < bounds[1],
        forms=("coupled" if friction == "coupled" else form.names[0], form.names[1]),
        labels=replace(listed[0].labels, conditions=()),
    )


def _check_choice(name: str, value: object, choices: tuple[str, ...], known: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(
            f"{name} must be {known} or one of {', '.join(choices)}, not {value!r}."
        )


def _inertia_bounds(record: Record, inertia: float | Range | None, given: bool) -> Range:
    """Return equal bounds where the inertia is not to be learned. `given`: a law is known."""
    if inertia is not None and np.ndim(inertia) == 0:
        require_scales(inertia=(known := as_positive(inertia, "inertia")))
        return known, known
    forced = bool(np.ptp(record.forces))
    if not forced and (inertia is not None or given or record.forces.any()):
        raise FitError(
            f"The force in {record.source} never changes, so it does not show the inertia. "
            "Give inertia= as one number, or vary the force."
        )
    if not forced:
        return 1.0, 1.0
    low, high = as_range((None, None) if inertia is None else inertia, "inertia")
    least = _LEAST_INERTIA * min(float(record.forces.std()) / record.acceleration, high)
    least = max(low, as_positive(least, "The upper bound of inertia"))
    require_scales(**{"In these units of force, position and time, the inertia": least})
    return least, high


def _weak_fit(problem: Problem) -> tuple[Form, Array]:
    """Return the richest form allowed, and its parameters from the weak balance."""
    record, (low, high) = problem.record, problem.inertia
    gram = problem.balance.sum(axis=0)
    guess = low if low == high else float(record.forces.std()) / record.acceleration
    gram /= gram[INERTIA, INERTIA] * guess**2

    def solve(sine: Array | None) -> tuple[Form, Array]:
        terms = problem.terms(guess * record.acceleration, [_WEAK_WEIGHT], sine)
        form = joined([offered[-1] for offered in terms])
        return form, form.solve(gram, np.zeros(problem.size))

    form, parameters = solve(None)
    if problem.restoring == "sine":
        return solve(problem.model(parameters).restoring.coefficients)
    return form, parameters


def _aligned_fit(problem: Problem) -> tuple[int, Problem, Form, Array]:
    """Return the whole rows by which the force acts late, `problem` without them, and its fit."""
    form, parameters = _weak_fit(problem)
    record, way = problem.record, int(np.sign(parameters[DELAY]))
    least, best = _SHIFTED_SHARE * problem.imbalance(parameters), (0, problem, form, parameters)
    poor = _POOR_SHARE * problem.balance[:, -1, -1].sum()
    # A longer shift could pass for a reversed sign, by half a swing.
    for rows in range(1, min(int(record.timescale / record.period), _MOST_SHIFT) + 1):
        if way * parameters[DELAY] < 0.99 * record.period and not (way and least > poor):
            break
        late = record.delayed(way * rows)
        moved = replace(problem, record=late, balance=weak_balance(late, problem.blank))
        form, parameters = _weak_fit(moved)
        if (imbalance := moved.imbalance(parameters)) < least:
            least, best = imbalance, (way * rows, moved, form, parameters)
    return best


def _require_balance(problem: Problem, parameters: Array, given: bool) -> None:
    """Refuse a fit that leaves most of the force unexplained, unless inertia dwarfs that force."""
    gram, level = problem.balance.sum(axis=0), slice(-1 - problem.blank.restoring.basis.size, -1)
    varying = gram[-1, -1] - gram[level, -1].sum() ** 2 / gram[level, level].sum()
    inertial = problem.inertial(parameters)
    if varying > 0.0 and problem.imbalance(parameters) > max(0.5 * varying, 0.1 * inertial):
        unit = " The inertia must be in units of force over acceleration." if given else ""
        raise FitError(
            f"The force in {problem.record.source} does not explain the motion. Check its sign "
            f"and its column.{unit}"
        )
