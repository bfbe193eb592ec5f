"""Refining a model on ever longer free runs, and choosing its laws on the runs left out."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Indices
from .forms import Form, joined, scalar
from .problem import Problem
from .record import FOLDS, Record
from .shooting import linearise, settle_all

_GROWTH, _MOST_GROWTHS = 4, 3
"""Each length costs a pass over the record, so their number must not grow with it."""
_FIRST_TIMESCALES, _FIRST_ROWS, _BLOCKS_PER_TIMESCALE = 4, 16, 8
_WEIGHTS = (1e5, 1e3, 1e1, 1e-1, 1e-3)
_MOST_STEPS, _CONVERGED = 12, 2e-3
_PRICE, _SPRING_PRICE = 0.005, 0.05
"""The share by which each further parameter must lower the held-out squares, and what one of the
restoring force owes besides. Friction only absorbs energy, but a false spring can run away."""
_QUIET_FOLD = 0.02
"""Squares below this share of the whole record's do not tell forms apart."""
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
    `trust` is the slope of its logarithm in the squares of each run.
    """

    runs: Indices
    states: Array
    squares: float = math.inf
    trust: Array = field(default_factory=lambda: np.empty(0))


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
        """The weight of each part of the cost."""
        return np.append(self.anchor, np.ones(len(self.horizons)))

    @property
    def cost(self) -> float:
        """What the descent lowers."""
        squares = [self.imbalance, *(horizon.squares for horizon in self.horizons)]
        return float(np.average(np.log(squares), weights=self.weights)) + self.form.roughness(
            self.parameters
        )


def refine(problem: Problem, form: Form, parameters: Array) -> Trial:
    """Return the best form and parameters that can be reached from these."""
    record, trial = problem.record, Trial(form, parameters)
    for rows in _lengths(record):
        horizon = cut(record, rows)
        longer = descend(problem, replace(trial, horizons=(*trial.horizons, horizon)))
        if trial.horizons and _is_lost(record, longer):
            break
        trial = longer
        if len(horizon.runs) >= FOLDS and math.isfinite(trial.cost):
            chosen = descend(problem, _choose(problem, trial))
            # The choice rests on a linear model of the runs, which a long jump can outrun.
            if chosen.cost < trial.cost + _MOST_LOSS and not _is_lost(record, chosen):
                trial = chosen
    return trial


def _lengths(record: Record) -> list[int]:
    first = max(_FIRST_TIMESCALES * record.timescale / record.period, _FIRST_ROWS)
    longest = int(min(np.diff(record.stretches).max(), first * _GROWTH**_MOST_GROWTHS))
    fold = min(longest, -(-len(record.measured) // FOLDS))
    shorter = math.floor(math.log(max(fold / first, 1.0), _GROWTH) + 0.5)
    return sorted({longest, *(-(-fold // _GROWTH**power) for power in range(shorter + 1))})


def cut(record: Record, rows: int) -> Horizon:
    """Return each stretch in equal runs of at most `rows`."""
    cuts = [
        np.linspace(start, stop, math.ceil((stop - start) / rows) + 1).astype(np.int64)
        for start, stop in record.stretches
    ]
    runs = np.array([run for edges in cuts for run in pairwise(edges)])
    return Horizon(runs, np.column_stack([record.positions, record.velocities])[runs[:, 0]])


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
    record, law, horizons = problem.record, problem.model(trial.parameters).law, []
    floor = _EXACT**2 * _motion(record)
    for horizon in trial.horizons:
        runs, states = horizon.runs, horizon.states.copy()
        squares = settle_all(law, record.forces, record.measured, runs, states, _stride(record))
        shares = np.diff(runs)[:, 0] / np.diff(runs).sum()
        with np.errstate(all="ignore"):
            levels = squares / shares + _QUIET_RUN * squares.sum() + floor
            trust = 1.0 / levels + _QUIET_RUN * (shares / levels).sum()
            typical = float(np.exp(shares @ np.log(levels))) / (1.0 + _QUIET_RUN)
        horizons.append(Horizon(runs, states, typical, trust))
    imbalance = problem.imbalance(trial.parameters) + _EXACT * problem.inertial(trial.parameters)
    return replace(trial, horizons=tuple(horizons), imbalance=imbalance)


def _grams(problem: Problem, trial: Trial) -> Array:
    """Return the Gram of [derivatives, error] by part of the cost and fold, over its squares."""
    record, law, size = problem.record, problem.model(trial.parameters).law, problem.size
    grams = np.zeros((1 + len(trial.horizons), FOLDS, size + 1, size + 1))
    shift = np.eye(size + 1)
    shift[:size, size] = -trial.parameters
    grams[0] = shift.T @ problem.balance @ shift / trial.imbalance
    for index, horizon in enumerate(trial.horizons, 1):
        folds = record.folds(horizon.runs.sum(axis=1) // 2)
        for fold in range(FOLDS):
            runs, states = horizon.runs[folds == fold], horizon.states[folds == fold]
            rows = linearise(
                law, record.forces, record.measured, runs, states, _stride(record), size
            )
            blocks = (np.diff(runs)[:, 0] - 1) // _stride(record) + 1
            with np.errstate(all="ignore"):
                rows *= np.sqrt(horizon.trust[folds == fold]).repeat(blocks)[:, None]
                grams[index, fold] = rows.T @ rows
    return grams


def descend(problem: Problem, trial: Trial, steps: int = _MOST_STEPS) -> Trial:
    """Take damped Gauss-Newton steps until they gain little."""
    trial, damping = evaluate(problem, trial), 0.0
    enough = _CONVERGED * (_MOST_STEPS / steps) ** 2
    for _ in range(steps):
        gram = np.average(_grams(problem, trial).sum(axis=1), axis=0, weights=trial.weights)
        if not np.isfinite(gram).all() or not math.isfinite(trial.cost):
            break
        while True:
            parameters = trial.form.solve(gram, trial.parameters, damping)
            moved = evaluate(problem, replace(trial, parameters=parameters))
            if (gain := trial.cost - moved.cost) > -enough or damping > 1.0:
                break
            damping = max(30.0 * damping, 1e-6)
        trial, damping = moved if gain > 0.0 else trial, damping / 30.0
        if not gain > enough:
            break
    return trial


def _choose(problem: Problem, trial: Trial) -> Trial:
    """Return the form that best predicts each fold from the others, with the runs linearised."""
    grams, around = _grams(problem, trial), trial.parameters
    if not np.isfinite(grams).all():
        return trial
    folds = grams.mean(axis=0)
    whole, blocks = folds.sum(axis=0), len(problem.record.measured) / _stride(problem.record)

    # A free run is what the model is for, so each horizon has a say in proportion to its length.
    say = float(_GROWTH) ** np.arange(len(grams))
    last = slice(-1 - problem.blank.restoring.basis.size, None)

    def held_out(form: Form) -> float:
        errors = np.array([np.append(around - form.solve(whole - f, around), 1.0) for f in folds])
        squares = np.maximum(np.einsum("fi,hfij,fj->hf", errors, grams, errors), 0.0)
        # Logarithms keep one fold that needs extrapolation from deciding alone.
        misfit = np.average(np.log(squares + _QUIET_FOLD).mean(axis=1), weights=say)
        springs = _SPRING_PRICE * form.parts[-1].freedom(whole[last, last])
        return float(misfit + form.freedom(whole) * max(_PRICE, 1.0 / blocks) + springs)

    form = min(problem.candidates(around, _WEIGHTS), key=held_out)
    # Under heavy damping a delay can stand in for inertia, so it too has to earn its place.
    inertia, _, *laws = form.parts
    form = min(joined([inertia, scalar((0.0, 0.0)), *laws]), form, key=held_out)
    return replace(trial, form=form, parameters=form.solve(whole, around))
