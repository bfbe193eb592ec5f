"""The fit to the weak balance alone, and the logs that it shows to be unfit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import FitError
from .forms import Form, joined
from .problem import Problem
from .stepping import DELAY, INERTIA
from .weak import weak_balance

_WEAK_WEIGHT = 1e-3
_MOST_SHIFT, _SHIFTED_SHARE = 100, 0.8
"""The longest delay in rows, and the share of the imbalance that a whole-row shift may leave."""
_POOR_SHARE = 0.1
"""With this much of the force unexplained, the delay within one period is no guide."""
_MOST_UNEXPLAINED = 0.5


class Start(NamedTuple):
    """The `parameters` that best balance `problem`, whose force was moved `shift` rows later."""

    problem: Problem
    form: Form
    parameters: Array
    shift: int = 0

    @property
    def imbalance(self) -> float:
        """The squares of the force that is left unexplained."""
        return self.problem.imbalance(self.parameters)


def weak_fit(problem: Problem) -> Start:
    """Return the fit of the richest form allowed."""
    record, (low, high) = problem.record, problem.inertia
    gram = problem.balance.sum(axis=0)
    if not gram[INERTIA, INERTIA]:
        raise FitError(f"The axis in {record.source} never accelerates. Record a livelier motion.")
    guess = low if low == high else float(record.forces.std()) / record.acceleration
    gram /= gram[INERTIA, INERTIA] * guess**2

    def solve(sine: Array | None) -> Start:
        terms = problem.terms(guess * record.acceleration, [_WEAK_WEIGHT], sine)
        form = joined([offered[-1] for offered in terms])
        return Start(problem, form, form.solve(gram, np.zeros(problem.size)))

    start = solve(None)
    if problem.restoring == "sine":
        return solve(problem.model(start.parameters).restoring.coefficients)
    return start


def aligned_fit(problem: Problem) -> Start:
    """Return `weak_fit` after taking out the whole rows by which the force acts late."""
    best = start = weak_fit(problem)
    record, way = problem.record, int(np.sign(start.parameters[DELAY]))
    least, poor = _SHIFTED_SHARE * start.imbalance, _POOR_SHARE * problem.balance[:, -1, -1].sum()
    # A longer shift could pass for a reversed sign, by half a swing.
    for rows in range(1, min(int(record.timescale / record.period), _MOST_SHIFT) + 1):
        if way * start.parameters[DELAY] < 0.99 * record.period and not (way and least > poor):
            break
        late = record.delayed(way * rows)
        start = weak_fit(replace(problem, record=late, balance=weak_balance(late, problem.blank)))
        if start.imbalance < least:
            least, best = start.imbalance, start._replace(shift=way * rows)
    return best


def require_balance(start: Start, given: bool) -> None:
    """Refuse a fit that leaves most of the force unexplained. `given`: the inertia was."""
    if _is_unexplained(start.problem, start.parameters):
        unit = " The inertia must be in units of force over acceleration." if given else ""
        raise FitError(
            f"The force in {start.problem.record.source} does not explain the motion. Check its "
            f"sign and its column.{unit}"
        )


def require_agreement(start: Start) -> None:
    """Refuse logs of which one stretch balances well by itself, and not at all with the rest."""
    problem, record = start.problem, start.problem.record
    if len(record.stretches) == 1 or problem.inertia[0] == problem.inertia[1]:
        return
    for stretch in record.stretches[np.diff(record.stretches)[:, 0] > len(record.measured) / 20]:
        balance = weak_balance(replace(record, stretches=stretch[None]), problem.blank)
        alone = replace(problem, balance=balance)
        if (
            _is_unexplained(alone, start.parameters)
            and balance[:, INERTIA, INERTIA].any()
            and weak_fit(alone).imbalance < _POOR_SHARE * _varying(alone)
        ):
            raise FitError(
                f"Parts of {record.source} follow laws that are far apart. Check that every log "
                "is of the same axis, with the same units and signs."
            )


def _is_unexplained(problem: Problem, parameters: Array) -> bool:
    """Tell whether most of the force is left over, unless inertia dwarfs that force."""
    varying = _varying(problem)
    most = max(_MOST_UNEXPLAINED * varying, 0.1 * problem.inertial(parameters))
    return varying > 0.0 and problem.imbalance(parameters) > most


def _varying(problem: Problem) -> float:
    """Return the squares of the force about its mean."""
    gram, level = problem.balance.sum(axis=0), slice(-1 - problem.blank.restoring.basis.size, -1)
    return float(gram[-1, -1] - gram[level, -1].sum() ** 2 / max(gram[level, level].sum(), 1e-300))
