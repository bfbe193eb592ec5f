"""Gauss-Newton descent on the free-run error, under the constraints of the curve's shape."""

import math
from contextlib import suppress

import numpy as np
from scipy.linalg.lapack import dposv

from ..._core.arrays import Array
from ..._core.errors import FitError
from ..._core.solvers import solve_quadratic
from ..shape import has_shape
from ..step import (
    DRIVE_HIGH,
    DRIVE_LOW,
    FORM_SIZE,
    LATENCY,
    MAX_FALL,
    MAX_RISE,
    PLAY,
    SENSOR_HIGH,
    SENSOR_LOW,
)
from .passes.candidate import Candidate, DivergedError, Trial, curvature, linearise
from .passes.quadratic import energy, penalise, shift
from .passes.sensitivity import INERTIA, SKEW, SPEED, move_starts
from .problem import FLOOR

MAX_RINGING_SKEW = 1.0
"""With momentum, a far stiffer spring on one side bounces, and its derivatives blow up."""


def descend(trial: Trial, iterations: int = 30) -> Trial:
    """Step until the loss would fall by less than noise accounts for."""
    tolerance = min(3e-4, 3.0 / trial.readings)
    for _ in range(0 if trial.is_least else iterations):
        step, gain = newton_step(trial, trial.gram)
        loss = trial.loss
        gain += trial.squares - trial.gram[-1, -1]
        if gain < (tolerance * loss + FLOOR) * trial.readings and keeps_shape(trial.candidate):
            break
        if _is_slight(trial, step):
            return _extrapolated(trial, step)
        for length in (1.0, 0.4, 0.1, 0.02):
            with suppress(DivergedError):
                moved = linearise(trial.problem, advance(trial, length * step, length))
                if moved.loss < loss or not keeps_shape(trial.candidate):
                    break
        else:
            break
        trial = moved
        if 0.0 <= loss - moved.loss < 0.3 * tolerance * loss:
            break
    return trial


def _is_slight(trial: Trial, step: Array) -> bool:
    """Tell whether the normal equations still hold after `step`, so that no new pass is needed."""
    candidate = trial.candidate
    if candidate.free not in ((), (SPEED,)) or candidate.slots[DRIVE_LOW] > -math.inf:
        return False
    if candidate.slots[DRIVE_HIGH] < math.inf or (candidate.free and abs(step[0]) > 0.02):
        return False
    change = energy(trial.gram, step) + trial.squares - trial.gram[-1, -1]
    return bool(change < 0.1 * trial.squares)


def _extrapolated(trial: Trial, step: Array) -> Trial:
    """Return the trial after a slight `step`. Its prediction is the one from before."""
    candidate = advance(trial, step)
    grams, lifts = np.concatenate([trial.gram[None], trial.folds]), trial.lifts.copy()
    shift(grams, step)
    lifts[:, :, -1] = 0.0
    gram, squares = grams[0], max(grams.item(0, -1, -1), 0.0)
    moved = {"gram": gram, "folds": grams[1:], "lifts": lifts, "squares": squares}
    return trial.but(candidate=candidate, is_least=True, **moved)


def choose_sides(trial: Trial) -> Trial:
    """Start each run on the side of the backlash that explains it best."""
    if trial.candidate.slots[PLAY] == 0.0:
        return trial
    problem, starts, errors = trial.problem, trial.candidate.starts.copy(), []
    sides = np.array([0.0, -1.0, 1.0, -0.5, 0.5])
    for starts[:, 2] in sides:
        prediction = linearise(problem, trial.candidate.but(starts=starts)).prediction
        squares = np.nan_to_num(problem.output - prediction) ** 2
        errors.append(np.add.reduceat(squares, problem.edges[:-1]))
    starts[:, 2] = sides[np.argmin(errors, axis=0)]
    return linearise(problem, trial.candidate.but(starts=starts))


def keeps_shape(candidate: Candidate) -> bool:
    """Tell whether the coefficients have the signs that the candidate's shape asks for."""
    return candidate.shape is None or has_shape(candidate.coefficients, candidate.shape)


def penalised(trial: Trial, gram: Array, smoothing: float) -> tuple[Array, Array]:
    """Return the Hessian and the moment of the quadratic that a step minimises."""
    candidate, size = trial.candidate, len(gram) - 1
    hessian, moment = np.empty((size, size)), np.empty(size)
    penalise(gram, curvature(candidate.basis), smoothing, candidate.coefficients, hessian, moment)
    return hessian, moment


def newton_step(trial: Trial, gram: Array) -> tuple[Array, float]:
    """Return the best step for the readings in `gram`, and the fall in loss that it promises."""
    candidate, free = trial.candidate, len(trial.candidate.free)
    hessian, moment = penalised(trial, gram, candidate.smoothing)
    reaches = [_reach(trial, slot) for slot in candidate.free]
    # Most steps meet no constraint, and finding that out costs a quarter of the program.
    _, step, failed = dposv(hessian, moment, 1)
    inside = all(low <= step[index] <= high for index, (low, high) in enumerate(reaches))
    moved = candidate.coefficients + step[free:]
    if inside and not failed and (candidate.shape is None or has_shape(moved, candidate.shape)):
        return step, float(step.dot(moment))

    signs = np.zeros(0) if candidate.shape is None else candidate.shape
    rows = np.zeros((len(signs), len(moment)))
    rows[:, free:] = signs[:, None] * candidate.basis.monotone_rows()[: len(signs)]
    lower = np.array(
        [low for low, _ in reaches] + rows[:, free:].dot(-candidate.coefficients).tolist()
    )
    upper = np.array([high for _, high in reaches] + [math.inf] * len(signs))
    try:
        step, _ = solve_quadratic(hessian, moment, rows, lower, upper)
    except FitError:
        # Only a candidate that the readings hardly constrain gets here. It stays as it is.
        step = np.zeros(len(moment))
    return step, 2.0 * float(step.dot(moment)) - energy(hessian, step)


def advance(trial: Trial, step: Array, length: float = 1.0) -> Candidate:
    """Return the candidate after `step`, which is `length` times a full one."""
    candidate, free = trial.candidate, len(trial.candidate.free)
    slots = candidate.slots.tolist()
    for slot, change in zip(candidate.free, step.tolist(), strict=False):
        slots[slot] += change
    for slot in (LATENCY, INERTIA, PLAY):
        slots[slot] = max(slots[slot], 0.0)
    # Only a plain lag may have a pole near -1: switching between two such lags is not stable.
    most = 1.0 if slots[SKEW] and slots[INERTIA] else 1.95
    fastest = math.log(most * (2.0 - math.exp(-slots[INERTIA]))) + slots[INERTIA]
    slots[SPEED] = min(slots[SPEED], fastest - abs(slots[SKEW]))
    starts, ends = candidate.starts.copy(), (slots[SENSOR_LOW], slots[SENSOR_HIGH])
    move_starts(trial.lifts, step, length, *ends, starts)
    coefficients = candidate.coefficients + step[free:]
    return candidate.but(slots=np.array(slots), coefficients=coefficients, starts=starts)


def _reach(trial: Trial, slot: int) -> tuple[float, float]:
    """Return how far one step may move `slot`: inside its range, and while it stays near linear."""
    if slot >= FORM_SIZE:
        return -math.inf, math.inf
    slots, longest = trial.candidate.slots.tolist(), trial.problem.longest
    value, slowest = float(slots[slot]), math.log(10.0 * longest)
    unhurried = trial.problem.unhurried
    skew = MAX_RINGING_SKEW if INERTIA in trial.candidate.free else 2.5
    low, high, stride = {
        LATENCY: (
            float(unhurried),
            longest / 2,
            max(1.0, 0.5 * value, 0.25 * math.exp(-slots[SPEED])),
        ),
        SPEED: (-slowest, 0.0 if unhurried and not slots[INERTIA] else slowest, 1.5),
        SKEW: (-skew, skew, 0.7),
        INERTIA: (0.0, slowest, 1.0),
        MAX_RISE: (-30.0, 30.0, 0.7),
        MAX_FALL: (-30.0, 30.0, 0.7),
        PLAY: (0.0, 0.3, 0.05),
        DRIVE_LOW: (-math.inf, slots[DRIVE_HIGH] - 0.5, 0.2),
        DRIVE_HIGH: (slots[DRIVE_LOW] + 0.5, math.inf, 0.2),
    }[slot]
    return min(max(low - value, -stride), 0.0), max(min(high - value, stride), 1e-12)
