"""The resolution and the shape of the curve, from the data."""

from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from .candidate import Trial, linearise, projection
from .descent import FLOOR, descend, keeps_shape
from .problem import Problem
from .smoothing import correlation_rows, evidence_costs, tune

FIRST_CELLS, MAX_CELLS = 16, 64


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
    while (basis := trial.candidate.basis).family == "cardinal" and basis.cells < MAX_CELLS:
        coefficients, free = trial.candidate.coefficients, len(trial.candidate.free)
        coarse = replace(basis, cells=basis.cells // 2)
        detail = coefficients - projection(basis, coarse) @ (
            projection(coarse, basis) @ coefficients
        )
        worth = detail @ trial.gram[free:-1, free:-1] @ detail
        share = max(0.05, 20.0 * correlation_rows(trial) / trial.readings)
        if worth < share * trial.squares + 1e4 * FLOOR * trial.readings:
            break
        fine, shape = replace(basis, cells=2 * basis.cells), trial.candidate.shape
        coefficients = projection(fine, basis) @ coefficients
        if shape is not None:
            shape = _turning(coefficients) if np.ptp(shape) else np.full(fine.size - 1, shape[0])
        candidate = replace(trial.candidate, basis=fine, coefficients=coefficients, shape=shape)
        trial = tune(linearise(trial.problem, candidate))
    return trial


def choose_shape(trial: Trial) -> Trial:
    """Make the curve monotone, unless the readings show that it turns back near an end."""
    loose = descend(trial.having(shape=None)) if trial.candidate.shape is not None else trial
    turning = _turning(loose.candidate.coefficients)
    direction = _direction(loose.candidate.coefficients)
    monotone = loose.having(shape=np.full(len(turning), direction))
    if keeps_shape(monotone.candidate):
        return monotone
    monotone = descend(monotone)
    if not np.ptp(turning):
        return monotone
    turned = descend(loose.having(shape=turning))
    smoothings, _, freedoms = evidence_costs(turned)
    freedom = freedoms[np.abs(smoothings - turned.candidate.smoothing).argmin()]
    variance = turned.squares / max(turned.readings - freedom, 0.5)
    gain = (monotone.loss - turned.loss) * turned.readings
    values = turned.candidate.basis.design(np.linspace(0, 1, 65)) @ turned.candidate.coefficients
    fall = np.maximum(-direction * np.diff(values), 0.0).sum()
    # A smooth curve overshoots a sharp corner by a little, so a slight fall proves nothing.
    real = gain > TURN * variance * correlation_rows(turned) and fall > 0.015 * np.ptp(values)
    return turned if real else monotone


TURN = 9.0


def _direction(coefficients: Array) -> float:
    """Return the sign of the largest move between any two coefficients."""
    inner = _near_values(coefficients)
    rise = (inner - np.minimum.accumulate(inner)).max()
    return 1.0 if rise >= (np.maximum.accumulate(inner) - inner).max() else -1.0


def _turning(coefficients: Array) -> Array:
    """Return the signs of a curve that makes its largest move and goes back before and after."""
    direction = _direction(coefficients)
    rising = direction * _near_values(coefficients)
    peak = int((rising - np.minimum.accumulate(rising)).argmax())
    trough = int(rising[: peak + 1].argmin())
    shape = np.full(len(coefficients) - 1, -direction)
    shape[trough:peak] = direction
    # An end that comes back only slightly is noise on a plateau, and is held monotone.
    slight = 0.01 * np.ptp(rising)
    if rising[0] - rising[trough] < slight:
        shape[:trough] = direction
    if rising[peak] - rising[-1] < slight:
        shape[peak:] = direction
    return shape


def _near_values(coefficients: Array) -> Array:
    """Return `coefficients` with the outermost, which lie beyond the range, drawn in."""
    values = coefficients.copy()
    if len(values) > 4:
        values[[0, -1]] = (5.0 * values[[1, -2]] + values[[0, -1]]) / 6.0
    return values
