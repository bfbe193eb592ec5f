"""The resolution and the shape of the curve, from the data."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..._core.arrays import Array
from ...splines import Basis
from ..shape import direction_of, turning_shape
from ..step import DRIVE_HIGH
from .descent import descend, keeps_shape
from .passes.candidate import Candidate, Trial, grid_design, linearise, projection
from .passes.quadratic import energy
from .problem import FLOOR, Problem
from .smoothing import evidence_costs, held_out, straight, tune

FIRST_CELLS, MAX_CELLS = 16, 64
_SLIGHTEST, _OVERWHELMING, _NEARLY_WHITE, _RINGING = 0.002, 30.0, 10.0, 3.0
"""A slight turn needs this share of the span, this advantage, fewer correlated rows than this, and
this many times the nearby detail."""


def has_two_levels(problem: Problem) -> bool:
    """Tell whether the command only passes through the middle of its range, never staying."""
    command = problem.command
    if np.count_nonzero(np.abs(command[:: 1 + len(command) // 512] - 0.5) < 0.35) > 50:
        return False
    between = np.count_nonzero(np.abs(command - 0.5) < 0.35)
    high = command > 0.5
    crossings = np.count_nonzero(high[1:] != high[:-1])
    if between > min(0.05 * len(command), 0 if problem.static else 8 * crossings):
        return False
    ends = [side[np.abs(side - 0.5) >= 0.35] for side in (command[high], command[~high])]
    return all(len(end) == 0 or end.std() < 0.03 for end in ends)


def refine(trial: Trial) -> Trial:
    """Halve the cells for as long as the last halving made a real difference to the error."""
    while (
        basis := trial.candidate.basis
    ).family == "cardinal" and FIRST_CELLS <= basis.cells < MAX_CELLS:
        coefficients, free = trial.candidate.coefficients, len(trial.candidate.free)
        detail = np.zeros(free + basis.size)
        detail[free:] = _finest(basis).dot(coefficients)
        worth = energy(trial.gram, detail)
        chance = trial.correlation_rows / trial.readings
        share = max(min(0.05, 100.0 * chance), 20.0 * chance)
        if worth < share * trial.squares + 1e4 * FLOOR * trial.readings:
            break
        trial = _with_cells(trial, 2 * basis.cells)
    return trial


@lru_cache(maxsize=8)
def _finest(basis: Basis) -> Array:
    """Return the map to the part of a curve that half as many cells cannot hold."""
    coarse = replace(basis, cells=basis.cells // 2)
    return np.eye(basis.size) - projection(basis, coarse) @ projection(coarse, basis)


def follow_table(trial: Trial) -> Trial:
    """Bring the curve close to a table that is clean but far steeper in one place.

    The likelihood expects the same bend everywhere, and takes such a table for a noisy one.
    """
    command, output = trial.problem.command, trial.problem.output
    if trial.candidate.basis.family == "polynomial":
        return trial
    gaps = np.diff(command)
    chords = output[:-2] + (output[2:] - output[:-2]) * gaps[:-1] / (gaps[:-1] + gaps[1:])
    noise = np.median(np.abs(output[1:-1] - chords))
    errors = np.abs(trial.residual)
    if errors.max() < max(3.0 * noise, 0.005) or (len(errors) > 20 and errors.max() < 8.0 * noise):
        return trial
    cells = int(np.clip(2 ** np.ceil(np.log2(2.0 / gaps.min())), FIRST_CELLS, 4 * MAX_CELLS))
    basis = replace(trial.candidate.basis, cells=cells)
    coefficients = projection(basis, trial.candidate.basis) @ trial.candidate.coefficients
    shape = turning_shape(np.interp(basis.centres, command, output))
    close = replace(trial.candidate, basis=basis, coefficients=coefficients, shape=shape)
    smoothing = 1e-3 * max(gaps.min(), 1.0 / cells) ** 3
    return descend(linearise(trial.problem, replace(close, smoothing=smoothing)))


def is_orderly(problem: Problem) -> bool:
    """Tell whether a table has five or more rows, and each goes beyond the one before."""
    if not problem.static or len(problem) < 5:
        return False
    moves = np.diff(problem.output)
    if len(moves) > 30 and moves.min() < 0.0 < moves.max():
        return False
    # A short table may also come back at its end, after a long run one way.
    turns = np.flatnonzero(np.diff(np.sign(moves)))
    ordered = len(turns) == 0 or (len(turns) == 1 and turns[0] >= 5 and len(problem) <= 30)
    return bool(np.diff(problem.command).min() > 0.0 and moves.all() and ordered)


def coarsen(trial: Trial) -> Trial:
    """Under slow errors, take the fewest cells that do as well on held-out stretches.

    Slow errors look like detail of the curve, and smoothing alone does not remove all of it.
    """
    if trial.candidate.smoothing > 0.3 * straight(trial) or trial.correlation_rows == 1.0:
        return trial
    # A long cubic would carry its bend across a gap in the commands, where fine cells go straight.
    visited = np.flatnonzero(np.bincount((trial.problem.command * 64).astype(np.int64)))
    if trial.candidate.basis.family == "polynomial" or np.diff(visited).max() > 16:
        return trial
    error = held_out(trial)[0].mean()
    for cells in (1, 2, 4):
        coarse = _with_cells(trial, cells)
        if coarse.squares < 1.15 * trial.squares and held_out(coarse)[0].mean() < error:
            return coarse
    return trial


def _with_cells(trial: Trial, cells: int) -> Trial:
    basis, shape = replace(trial.candidate.basis, cells=cells), trial.candidate.shape
    coefficients = projection(basis, trial.candidate.basis) @ trial.candidate.coefficients
    if shape is not None:
        shape = turning_shape(coefficients) if np.ptp(shape) else np.full(basis.size - 1, shape[0])
    candidate = replace(trial.candidate, basis=basis, coefficients=coefficients, shape=shape)
    return tune(linearise(trial.problem, candidate))


def choose_shape(trial: Trial) -> Trial:
    """Make the curve monotone, unless the readings show that it turns back near an end."""
    loose = descend(trial.having(shape=None)) if trial.candidate.shape is not None else trial
    direction = direction_of(loose.candidate.coefficients)
    monotone = loose.having(shape=np.full(loose.candidate.basis.size - 1, direction))
    if keeps_shape(monotone.candidate):
        return monotone
    monotone = descend(monotone)
    if monotone.loss < (1.0 + 4.0 / loose.readings) * loose.loss:
        return monotone
    clear = turning_shape(loose.candidate.coefficients)
    if not clear[0] == direction == clear[-1]:
        turned = descend(loose.having(shape=clear))
        values = grid_design(turned.candidate.basis, 64).dot(turned.candidate.coefficients)
        fall = np.maximum(-direction * np.diff(values), 0.0).sum()
        # A smooth curve overshoots a sharp corner by a little, so a slight fall proves nothing.
        if fall > 0.015 * np.ptp(values) and _advantage(turned, monotone) > 9.0:
            return turned
    # No turn can gain more than the loose curve does.
    if monotone.loss < (1.0 + _OVERWHELMING / loose.readings) * loose.loss:
        return monotone
    resolved = _without_ringing(loose.candidate, direction)
    if resolved[0] == direction == resolved[-1]:
        return monotone
    turned = descend(loose.having(shape=resolved))
    white = turned.correlation_rows < _NEARLY_WHITE
    return turned if white and _advantage(turned, monotone) > _OVERWHELMING else monotone


def _advantage(turned: Trial, monotone: Trial) -> float:
    """Return how much better `turned` fits, in variances of one independent error."""
    smoothings, _, freedoms = evidence_costs(turned)
    freedom = freedoms[np.abs(smoothings - turned.candidate.smoothing).argmin()]
    variance = turned.squares / max(turned.readings - freedom, 0.5) + FLOOR
    gain = (monotone.loss - turned.loss) * turned.readings
    return float(gain / (variance * turned.correlation_rows))


def _without_ringing(candidate: Candidate, direction: float) -> Array:
    """Return a shape with the curve's slight turns, except those that may be the cells' doing.

    Ringing beside a corner is no larger than the detail that coarser cells would lose there.
    """
    basis, turning = candidate.basis, turning_shape(candidate.coefficients, _SLIGHTEST)
    shape = np.full(len(turning), direction)
    if basis.cells < FIRST_CELLS:
        return shape
    design = grid_design(basis, 2 * basis.cells)
    values = direction * design.dot(candidate.coefficients)
    detail = np.abs(design.dot(_finest(basis).dot(candidate.coefficients)))
    for way in (1, -1):
        turns = int((turning[::way] == direction).argmax())
        end = way * values[::way][: 2 * turns + 1]
        if end[0] - end.min() > _RINGING * detail[::way][: 2 * turns + 6].max():
            shape[::way][:turns] = -direction
    return shape


def behind_clips(candidate: Candidate, ends: list[int]) -> tuple[Candidate, dict[int, float]]:
    """Run the curve on straight where it flattens at `ends`, and return those plateaus too."""
    coefficients, plateaus = candidate.coefficients.copy(), {}
    span = np.ptp(coefficients)
    for slot in ends:
        sign = 1.0 if slot == DRIVE_HIGH else -1.0
        end = coefficients[:: 1 if sign * (coefficients[-1] - coefficients[0]) > 0 else -1]
        knee = int((sign * (end - end[-2]) > -0.04 * span).argmax())
        if 2 <= knee < len(end) - 2:
            plateaus[slot] = float(np.median(end[knee:]))
            slope = max(sign * (end[knee - 1] - end[knee - 2]), 0.5 * span / len(end))
            end[knee:] = end[knee - 1] + sign * slope * np.arange(1, len(end) - knee + 1)
    return replace(candidate, coefficients=coefficients), plateaus
