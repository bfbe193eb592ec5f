"""Gauss-Newton descent on the free-run error, under the constraints of the curve's shape."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from ..._core.solvers import solve_quadratic
from ..step import DRIVE_HIGH, DRIVE_LOW, FORM_SIZE, LATENCY, MAX_FALL, MAX_RISE, PLAY
from .candidate import Candidate, Trial, curvature, linearise
from .sensitivity import INERTIA, SKEW, SPEED

FLOOR = 1e-14
"""A mean squared error, as a share of the squared span, below which nothing is worth gaining."""


def descend(trial: Trial, iterations: int = 30, tolerance: float = 3e-4) -> Trial:
    """Step until the loss would fall by less than the share `tolerance`."""
    for _ in range(iterations):
        step, gain = newton_step(trial, trial.gram)
        loss = trial.loss
        gain += trial.squares - trial.gram[-1, -1]
        if gain < (tolerance * loss + FLOOR) * trial.readings and keeps_shape(trial.candidate):
            break
        for length in (1.0, 0.4, 0.1, 0.02):
            moved = linearise(trial.problem, advance(trial, length * step, length))
            if moved.loss < loss or not keeps_shape(trial.candidate):
                break
        else:
            break
        trial = moved
        if 0.0 <= loss - moved.loss < 0.3 * tolerance * loss:
            break
    return trial


def keeps_shape(candidate: Candidate) -> bool:
    """Tell whether the coefficients have the signs that the candidate's shape asks for."""
    if candidate.shape is None:
        return True
    steps = candidate.coefficients[1:] - candidate.coefficients[:-1]
    return bool((candidate.shape * steps).min() > -1e-9)


def penalised(trial: Trial, gram: Array, smoothing: float) -> tuple[Array, Array]:
    """Return the Hessian and the moment of the quadratic that a step minimises."""
    candidate, free = trial.candidate, len(trial.candidate.free)
    penalty = smoothing * curvature(candidate.basis)
    hessian, moment = gram[:-1, :-1].copy(), gram[:-1, -1].copy()
    # The damping settles directions that no reading depends on.
    hessian.ravel()[:: len(hessian) + 1] += 1e-11 * hessian.trace() + 1e-12
    hessian[free:, free:] += penalty
    moment[free:] -= penalty @ candidate.coefficients
    return hessian, moment


def newton_step(trial: Trial, gram: Array) -> tuple[Array, float]:
    """Return the best step for the readings in `gram`, and the fall in loss that it promises."""
    candidate, free = trial.candidate, len(trial.candidate.free)
    hessian, moment = penalised(trial, gram, candidate.smoothing)
    signs = np.zeros(0) if candidate.shape is None else candidate.shape
    rows = np.zeros((len(signs), len(moment)))
    rows[:, free:] = signs[:, None] * candidate.basis.monotone_rows()[: len(signs)]
    lower, upper = np.full((2, free + len(signs)), np.inf)
    lower[free:] = rows[:, free:] @ -candidate.coefficients
    for index, slot in enumerate(candidate.free):
        lower[index], upper[index] = _reach(trial, slot)
    step, _ = solve_quadratic(hessian, moment, rows, lower, upper)
    return step, float(step @ (2.0 * moment - hessian @ step))


def advance(trial: Trial, step: Array, length: float = 1.0) -> Candidate:
    """Return the candidate after `step`, which is `length` times a full one."""
    candidate, free = trial.candidate, len(trial.candidate.free)
    slots = candidate.slots.copy()
    for slot, change in zip(candidate.free, step.tolist(), strict=False):
        slots[slot] += change
    for slot in (LATENCY, INERTIA, PLAY):
        slots[slot] = max(slots[slot], 0.0)
    fastest = math.log(1.95 * (2.0 - math.exp(-slots[INERTIA]))) + slots[INERTIA]
    slots[SPEED] = min(slots[SPEED], fastest - abs(slots[SKEW]))
    starts = candidate.starts + length * trial.lifts[:, :, -1] - trial.lifts[:, :, :-1] @ step
    coefficients = candidate.coefficients + step[free:]
    return replace(candidate, slots=slots, coefficients=coefficients, starts=starts)


def _reach(trial: Trial, slot: int) -> tuple[float, float]:
    """Return how far one step may move `slot`: inside its range, and while it stays near linear."""
    if slot >= FORM_SIZE:
        return -math.inf, math.inf
    slots, longest = trial.candidate.slots, trial.problem.longest
    value, slowest = float(slots[slot]), math.log(10.0 * longest)
    low, high, stride = {
        LATENCY: (0.0, longest / 2, max(1.0, 0.5 * value, 0.25 * math.exp(-slots[SPEED]))),
        SPEED: (-slowest, slowest, 1.5),
        SKEW: (-3.0, 3.0, 0.7),
        INERTIA: (0.0, slowest, 1.0),
        MAX_RISE: (-30.0, 30.0, 0.7),
        MAX_FALL: (-30.0, 30.0, 0.7),
        PLAY: (0.0, 0.3, 0.05),
        DRIVE_LOW: (-math.inf, slots[DRIVE_HIGH] - 0.5, 0.2),
        DRIVE_HIGH: (slots[DRIVE_LOW] + 0.5, math.inf, 0.2),
    }[slot]
    return min(max(low - value, -stride), 0.0), max(min(high - value, stride), 1e-12)
