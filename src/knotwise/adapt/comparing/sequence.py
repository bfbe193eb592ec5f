r"""The confidence sequence for the gain in squared error of one forecast over another.

With forecasts :math:`p` (old) and :math:`c` (new) of a reading :math:`y = \mu + \epsilon`, the gain
:math:`(p - y)^2 - (c - y)^2` is off its mean by :math:`2 (c - p) \epsilon`. For independent normal
noise, with :math:`W = \sum (c - p)^2` and :math:`\kappa = 4 \sigma^2`, the normal-mixture bound

.. math:: 2 \sigma \sqrt{(W + \kappa) \log \frac{W + \kappa}{\kappa \alpha^2}}

holds the sum of those errors at all rows at once, except with probability :math:`\alpha`. It grows
with :math:`\sigma`, so any upper bound may stand in for that.
"""

import math
from typing import Literal

import numpy as np

from ..._core.arrays import Array, as_positive
from ..._core.errors import ArgumentError
from ..._core.kernels import kernel

Verdict = Literal["better", "worse", "undecided"]

ROWS, OLD_SQUARES, NEW_SQUARES, GAIN, DISTANCE, NOISE = range(6)
_OLD_TOTAL, _SHORTFALL, _SHORTFALL_ROWS, _BLOCKS = range(6, 10)
"""A tally is flat: these figures, then the seven below for each length of block."""
_SQUARES, _WEIGHT, _BLOCK_SIZE = 3, 6, 7
"""After each series' open block: its sum of squared blocks, and what makes those a variance."""
_APART = 2
"""The series are the forecasts' difference times the old error, the new error, and itself."""
_LENGTHS, _LEAST_BLOCKS, LEAST_ROWS = 40, 4, 16
_TUNING = 4.0
"""Makes the bound tightest about where an exact new model would first be seen to win."""
_NOISE_RISK = 0.1
"""The share of the risk that each model's residuals spend on bounding the noise."""
_CAUTION = 32.0
"""With fewer independent stretches than this, the long-run variance is more than doubled."""


def new_tally() -> Array:
    """Return the sums of a comparison that has seen no rows."""
    return np.zeros(_BLOCKS + _LENGTHS * _BLOCK_SIZE)


def risk_of(level: float) -> float:
    """Return the allowed chance that the bounds ever miss."""
    if not as_positive(level, "level") < 1.0:
        raise ArgumentError(f"level must be between 0 and 1, such as 0.95, not {level}.")
    return 1.0 - float(level)


def stated_noise(noise: float | None) -> float:
    """Return `noise` as the kernels take it, with zero for unknown."""
    return 0.0 if noise is None else as_positive(noise, "noise")


def verdict_of(low: float, high: float) -> Verdict:
    """Return what bounds on the gain say of the new model."""
    return "better" if low > 0.0 else "worse" if high < 0.0 else "undecided"


def decision(low: Array, high: Array) -> tuple[Verdict, int | None]:
    """Return the last verdict, and the count of rows from which it has stood."""
    verdict = verdict_of(low[-1], high[-1])
    if verdict == "undecided":
        return verdict, None
    doubts = np.flatnonzero(low <= 0.0 if verdict == "better" else high >= 0.0)
    return verdict, int(doubts[-1]) + 2 if len(doubts) else 1


@kernel
def take_row(
    tally: Array, old: float, new: float, reading: float, risk: float, noise: float
) -> tuple[float, float]:
    """Add a row to `tally`, and return the mean gain so far and the half-width of its bounds."""
    if abs(new - old) <= 1e-12 * abs(old):
        new = old  # On exact data, rounding alone would otherwise pick a winner.
    tally[ROWS] += 1.0
    tally[GAIN] += (new - old) * (2.0 * reading - old - new)
    tally[DISTANCE] += (new - old) ** 2
    tally[OLD_SQUARES] += (reading - old) ** 2
    tally[NEW_SQUARES] += (reading - new) ** 2
    tally[_OLD_TOTAL] += (new - old) * (reading - old)
    _add_to_blocks(tally, new - old, reading - old, reading - new)

    rows, distance = tally[ROWS], tally[DISTANCE]
    closer = int(tally[NEW_SQUARES] < tally[OLD_SQUARES])
    variance = noise * noise
    if noise == 0.0:
        # The shortfall rises slowly with the rows, so that of slightly fewer errs on the safe side.
        if rows > 1.01 * tally[_SHORTFALL_ROWS]:
            tally[_SHORTFALL], tally[_SHORTFALL_ROWS] = _shortfall(rows, _NOISE_RISK * risk), rows
        # Model error only adds to residuals, so those of either model bound the noise.
        variance = tally[OLD_SQUARES + closer] / (rows * tally[_SHORTFALL])
        risk *= 1.0 - 2.0 * _NOISE_RISK
    if distance > 0.0:
        variance = max(variance, _long_run_variance(tally, closer) * rows / distance)
    tally[NOISE] = math.sqrt(variance)
    if rows < LEAST_ROWS:
        return tally[GAIN] / rows, math.inf
    if distance == 0.0 or variance == 0.0:
        return tally[GAIN] / rows, 0.0
    tuning = _TUNING * variance
    reach = math.sqrt((distance + tuning) * math.log((1.0 + distance / tuning) / risk**2))
    return tally[GAIN] / rows, 2.0 * tally[NOISE] * reach / rows


@kernel
def take_rows(
    tally: Array, old: Array, new: Array, readings: Array, risk: float, noise: float
) -> tuple[Array, Array]:
    """Return `take_row` for each row in turn."""
    gains, widths = np.empty(readings.size), np.empty(readings.size)
    for row in range(readings.size):
        gains[row], widths[row] = take_row(tally, old[row], new[row], readings[row], risk, noise)
    return gains, widths


@kernel
def _shortfall(rows: float, risk: float) -> float:
    """Return a share of the variance that the mean square never falls below, but for `risk`.

    This is Chernoff's bound, log x + 1 - x = -cost, with the risk spread over all counts of rows.
    Newton's steps approach the root from the safe side.
    """
    cost = 2.0 * math.log(rows * (rows + 1.0) / risk) / rows
    logarithm = -cost - math.sqrt(2.0 * cost)
    for _ in range(3):
        logarithm += (logarithm + cost) / math.expm1(logarithm) - 1.0
    return math.exp(logarithm)


@kernel
def _add_to_blocks(tally: Array, apart: float, old_error: float, new_error: float) -> None:
    """Carry a row up through blocks of 1, 2, 4, ... rows, as in a binary counter."""
    old, new, both = apart * old_error, apart * new_error, apart * apart
    for length in range(_LENGTHS):
        at, blocks = _BLOCKS + length * _BLOCK_SIZE, int(tally[ROWS]) >> length
        for series, value in enumerate((old, new, both)):
            tally[at + _SQUARES + series] += value * value
        tally[at + _WEIGHT] = 1.0 / ((blocks - 1) << length) if blocks >= _LEAST_BLOCKS else 0.0
        if blocks & 1:
            tally[at], tally[at + 1], tally[at + _APART] = old, new, both
            return
        old, new, both = old + tally[at], new + tally[at + 1], both + tally[at + _APART]


@kernel
def _long_run_variance(tally: Array, model: int) -> float:
    """Return the most variance per row that blocks of any length show, raised for caution.

    This exceeds the independent figure where residuals are correlated, or larger where the
    forecasts differ. The part of the residual that follows their difference is the very thing being
    measured, so it is no scatter: blocks are taken about the best blend of the two forecasts.
    """
    rows, total = tally[ROWS], tally[_OLD_TOTAL] - model * tally[DISTANCE]
    share = (1 - 2 * model) * total / tally[DISTANCE]  # Of the other forecast, in that blend.
    # On exact data the scatter is rounding, which must not pass for correlation.
    first = most = 1e-9 * tally[_BLOCKS + _SQUARES + model] / rows
    for length in range(_LENGTHS):
        at = _BLOCKS + length * _BLOCK_SIZE
        if not tally[at + _WEIGHT]:
            break
        own, other = tally[at + _SQUARES + model], tally[at + _SQUARES + 1 - model]
        # The old series is the new one plus the third, so their squares give those of any blend.
        scatter = own + share * (other - own + (share - 1.0) * tally[at + _SQUARES + _APART])
        most = max(most, scatter * tally[at + _WEIGHT])
        first = most if length == 0 else first
    if most == 0.0 or first == 0.0:
        return float(most)
    # Rows at which the forecasts agree say nothing, however many they are.
    telling = tally[DISTANCE] ** 2 / tally[_BLOCKS + _SQUARES + _APART]
    stretches = telling * first / most
    # Until many independent stretches have passed, a lasting residual may be a slow disturbance.
    return float(most + (_CAUTION / stretches) ** 2 * (most + total**2 / rows))
