"""Refining a model on ever longer free runs."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Indices
from .balancing import Start
from .choosing import choose
from .excerpts import excerpt
from .forms import Form
from .problem import Problem
from .record import FOLDS, Record
from .shooting import linearise, settle_all
from .stepping import INERTIA, VISCOUS, Law

_GROWTH, _MOST_GROWTHS = 4, 3
"""Each length costs a pass over the record, so their number must not grow with it."""
_FIRST_TIMESCALES, _FIRST_ROWS, _BLOCKS_PER_TIMESCALE = 4, 16, 8
_MOST_STEPS, _CONVERGED = 12, 2e-3
_LAST_STEPS, _BATCH = 2, 1024
_QUIET_RUN = 0.1
"""Errors below this share of the mean, in squares, earn a run little more weight."""
_MOST_LOSS = 2.0
_LOST = 0.25
"""A free run whose error is this share of the motion has lost track, as chaotic ones do."""
_EXACT = 1e-6
"""Errors below this share of the motion count as none."""


@dataclass(frozen=True)
class Horizon:
    """The record cut into `runs`, with their best `states` and the `squares` of their errors.

    `squares` is a geometric mean over the runs, so that a few wild ones do not decide the laws.
    `trust` is the slope of its logarithm in the squares of each run. All are for `parameters`.
    """

    runs: Indices
    states: Array
    parameters: Array | None = None
    squares: float = math.inf
    trust: Array = field(default_factory=lambda: np.empty(0))
    grams: Array | None = None
    """For each fold, of the rows [derivatives, error] with each run weighted by its trust."""


@dataclass(frozen=True)
class Trial:
    """The `parameters` of a `form`, and how they fare at each horizon.

    The cost is the mean of the logarithms of the weak form's squares, `imbalance`, and of
    each horizon's. The weak form pins the shape of each law and long runs its drift, and the
    logarithm keeps the larger errors from drowning the smaller.
    """

    form: Form
    parameters: Array
    horizons: tuple[Horizon, ...] = ()
    imbalance: float = math.inf
    anchor: float = 1.0
    """The weight of the weak form, against one for each horizon."""

    @property
    def weights(self) -> Array:
        """The share of each part in the cost."""
        weights = np.array([self.anchor] + [1.0] * len(self.horizons))
        return np.asarray(weights / weights.sum())

    @property
    def misfit(self) -> float:
        """The cost without the form's penalty."""
        return float(self.weights @ np.log([self.imbalance, *(h.squares for h in self.horizons)]))

    @property
    def cost(self) -> float:
        """What the descent lowers."""
        return self.misfit + self.form.roughness(self.parameters)


def refine(start: Start) -> Trial:
    """Return the best form and parameters that can be reached from `start`."""
    problem, parameters = start.problem, start.parameters.copy()
    # A run does not feel an inertia that settles within a row, so no step could raise it.
    felt = np.clip(parameters[VISCOUS] * problem.record.period, *problem.inertia)
    parameters[INERTIA] = max(parameters[INERTIA], felt)
    searched = excerpt(problem.record)
    trial = _search(replace(problem, record=searched), start.form, parameters)
    return _finish(problem, trial, searched)


def _search(problem: Problem, form: Form, parameters: Array) -> Trial:
    record, trial = problem.record, Trial(form, parameters)
    for rows in _lengths(record):
        horizon = cut(record, rows)
        longer = descend(problem, replace(trial, horizons=(*trial.horizons, horizon)))
        if trial.horizons and _is_lost(record, longer):
            break
        trial = longer
        if len(horizon.runs) >= FOLDS and math.isfinite(trial.cost):
            trial, grams = linearised(problem, trial)
            if not np.isfinite(grams).all():
                continue
            form = choose(
                problem, trial.parameters, trial.form, grams, len(record.measured) / _stride(record)
            )
            parameters = form.solve(grams.mean(axis=0).sum(axis=0), trial.parameters)
            chosen = descend(problem, replace(trial, form=form, parameters=parameters))
            # The choice rests on a linear model of the runs, which a long jump can outrun.
            if chosen.misfit < trial.misfit + _MOST_LOSS and not _is_lost(record, chosen):
                trial = chosen
    return trial


def _finish(problem: Problem, trial: Trial, searched: Record) -> Trial:
    """Return `trial`, which was found on the excerpt `searched`, after a few steps on every row."""
    if searched is problem.record:
        return trial
    merged = searched.period / problem.record.period
    lengths = (merged * (np.diff(horizon.runs).max() + 1) for horizon in trial.horizons)
    horizons = tuple(cut(problem.record, rows) for rows in lengths)
    return descend(problem, replace(trial, horizons=horizons), _LAST_STEPS)


def _lengths(record: Record) -> list[int]:
    first = max(_FIRST_TIMESCALES * record.timescale / record.period, _FIRST_ROWS)
    longest = int(min(np.diff(record.stretches).max(), first * _GROWTH**_MOST_GROWTHS))
    fold = min(longest, -(-len(record.measured) // FOLDS))
    shorter = math.floor(math.log(max(fold / first, 1.0), _GROWTH) + 0.5)
    return sorted({longest, *(-(-fold // _GROWTH**power) for power in range(shorter + 1))})


def cut(record: Record, rows: float) -> Horizon:
    """Return each stretch in equal runs of at most `rows`."""
    runs = record.cut(rows)
    starts = runs[:, 0]
    return Horizon(runs, np.column_stack([record.positions[starts], record.velocities[starts]]))


def _stride(record: Record) -> int:
    """Return how many rows to sum into one error: too few for the motion to change much."""
    return max(int(record.timescale / record.period / _BLOCKS_PER_TIMESCALE), 1)


def _motion(record: Record) -> float:
    """Return the squares that predicting the mean position would leave."""
    return float(record.positions.var()) * len(record.positions) * _stride(record)


def _is_lost(record: Record, trial: Trial) -> bool:
    shortest, longest = trial.horizons[0].squares, trial.horizons[-1].squares
    return not longest < min(max(_LOST**2 * _motion(record), 2.0 * shortest), _motion(record))


def evaluate(problem: Problem, trial: Trial) -> Trial:
    """Return `trial` with the states and squares of its parameters."""
    record, parameters = problem.record, trial.parameters
    law, floor = problem.law(parameters), _EXACT**2 * _motion(record)

    def settled(runs: Indices, states: Array) -> Horizon:
        squares = settle_all(law, record.forces, record.measured, runs, states, _stride(record))
        rows = runs[:, 1] - runs[:, 0]
        shares = rows / rows.sum()
        with np.errstate(all="ignore"):
            levels = squares / shares + _QUIET_RUN * squares.sum() + floor
            trust = 1.0 / levels + _QUIET_RUN * (shares / levels).sum()
            typical = float(np.exp(shares @ np.log(levels))) / (1.0 + _QUIET_RUN)
        return Horizon(runs, states, parameters, typical, trust)

    horizons = tuple(
        horizon
        if horizon.parameters is parameters
        else settled(horizon.runs, horizon.states.copy())
        for horizon in trial.horizons
    )
    imbalance = problem.imbalance(parameters) + _EXACT * problem.inertial(parameters)
    return replace(trial, horizons=horizons, imbalance=imbalance)


def linearised(problem: Problem, trial: Trial) -> tuple[Trial, Array]:
    """Return an evaluated `trial` that keeps its Grams, and those by part of the cost and fold."""
    size, law = problem.size, problem.law(trial.parameters)
    shift = np.eye(size + 1)
    shift[:size, size] = -trial.parameters
    grams = [shift.T @ problem.balance @ shift / trial.imbalance]
    grams += [_grams(problem, law, h) if h.grams is None else h.grams for h in trial.horizons]
    horizons = (replace(h, grams=gram) for h, gram in zip(trial.horizons, grams[1:], strict=True))
    return replace(trial, horizons=tuple(horizons)), np.array(grams)


def _grams(problem: Problem, law: Law, horizon: Horizon) -> Array:
    record, size = problem.record, problem.size
    folds = record.folds(horizon.runs.sum(axis=1) // 2)
    grams = np.zeros((FOLDS, size + 1, size + 1))
    # Rows that stay in the processor's cache take half the time.
    batches = horizon.runs[:, 0] // (_BATCH * _stride(record)) + folds
    edges = [0, *np.flatnonzero(batches[1:] > batches[:-1]) + 1, len(folds)]
    with np.errstate(all="ignore"):
        weights = np.sqrt(horizon.trust)
        for first, last in pairwise(edges):
            batch = horizon.runs[first:last], horizon.states[first:last], weights[first:last]
            rows = linearise(law, record.forces, record.measured, *batch, _stride(record), size)
            grams[folds[first]] += rows.T @ rows
    return grams


def descend(problem: Problem, trial: Trial, steps: int = _MOST_STEPS) -> Trial:
    """Take damped Gauss-Newton steps until they gain little, or promise to."""
    trial, damping = evaluate(problem, trial), 0.0
    enough = _CONVERGED * min(_MOST_STEPS / steps, 1.0) ** 2
    for _ in range(steps):
        trial, grams = linearised(problem, trial)
        if not np.isfinite(grams).all() or not math.isfinite(trial.cost):
            break
        gram = np.tensordot(trial.weights, grams.sum(axis=1), 1)
        while True:
            parameters = trial.form.solve(gram, trial.parameters, damping)
            if not _promise(trial, gram, parameters) > enough:
                return trial
            moved = evaluate(problem, replace(trial, parameters=parameters))
            if (gain := trial.cost - moved.cost) > -enough or damping > 1.0:
                break
            damping = max(30.0 * damping, 1e-6)
        trial, damping = moved if gain > 0.0 else trial, damping / 30.0
        if not gain > enough:
            break
    return trial


def _promise(trial: Trial, gram: Array, parameters: Array) -> float:
    """Return how far a move to `parameters` would lower the cost, if runs were linear in them."""
    step = parameters - trial.parameters
    smoothing = trial.form.roughness(trial.parameters) - trial.form.roughness(parameters)
    return float(step @ (2.0 * gram[:-1, -1] - gram[:-1, :-1] @ step)) + smoothing
