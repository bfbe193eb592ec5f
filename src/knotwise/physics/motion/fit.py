"""Learning a mechanism from logs of force and position."""

from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from ..._core.arrays import Range, as_positive, as_range
from ..._core.errors import ArgumentError, FitError
from ..._core.threads import one_thread
from ..._model import Logs, as_pooled_logs
from ..limits import require_scales
from .balancing import aligned_fit, require_agreement, require_balance
from .detailing import detail
from .friction import Friction
from .inertia import confirmed, plain_inertia, shows_inertia
from .model import Motion
from .problem import Problem, Restoring, blank_model
from .record import Record, gather
from .stepping import DELAY, INERTIA
from .weak import weak_balance

FrictionChoice = Literal["auto", "none", "viscous", "coulomb", "quadratic", "spline", "coupled"]
RestoringChoice = Literal["auto", "none", "constant", "linear", "cubic", "sine", "spline"]

_LEAST_INERTIA = 1e-6
"""As a share of the inertia that would take all of the logged force."""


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
    start = aligned_fit(problem)
    require_agreement(start)
    require_balance(start, inertia is not None)
    if bounds[1] > 2.0 * bounds[0] and not shows_inertia(start):
        known = plain_inertia(problem)
        start = aligned_fit(problem := replace(problem, inertia=(known, known)))
    fitted, form, parameters = start[:3]
    if refine:
        start, best = confirmed(problem, start)
        fitted, best = detail(start.problem, best) if friction == "auto" else (start.problem, best)
        form, parameters = best.form, best.parameters
    if inertia is None and bounds[0] < bounds[1] and parameters[INERTIA] < 2.0 * bounds[0]:
        raise FitError(
            f"The force in {record.source} does not accelerate the axis its own way. Check its "
            "sign and its column. If the inertia is negligible, fit an actuator model instead."
        )
    return replace(
        fitted.model(parameters),
        delay=float(parameters[DELAY]) + start.shift * record.period,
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
