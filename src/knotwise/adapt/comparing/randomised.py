"""Comparing two policies by trials in which a coin picks the one to run."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Range, as_array, as_range, as_signal, frozen
from ..._core.errors import ArgumentError
from .sequence import Verdict, decision, risk_of

_BETS = 0.9 * 0.5 ** np.arange(12)


@dataclass(frozen=True, eq=False)
class Contrast:
    """What `contrast` found. The fields are as in a `Comparison`, with trials for rows."""

    verdict: Verdict
    decided_at: int | None
    estimates: Array = field(repr=False)
    """For each trial, an unbiased estimate of the old policy's cost less the new one's."""
    gain: Array = field(repr=False)
    low: Array = field(repr=False)
    high: Array = field(repr=False)


def contrast(
    ran_new: ArrayLike,
    costs: ArrayLike,
    forecasts: ArrayLike,
    *,
    cost_range: Range,
    chance: float = 0.5,
    level: float = 0.95,
) -> Contrast:
    r"""Tell whether the new policy costs less, by the doubly robust contrast.

    .. math:: Z = m_0 - m_1 + (1 - A) \frac{L - m_0}{1 - q} - A \frac{L - m_1}{q}

    In each trial a coin with `chance` :math:`q` decides `ran_new` :math:`A`, and the cost :math:`L`
    follows. `forecasts` has one (old, new) pair :math:`m` for each trial, fixed before the coin.
    Wrong forecasts widen the bounds but do not bias them. `cost_range` must hold every cost that
    either policy could have had.
    """
    risk, (least, most) = risk_of(level), as_range(cost_range, "cost_range")
    ran, costs = as_signal(ran_new, "ran_new"), as_signal(costs, "costs")
    pairs = as_array(forecasts, "forecasts")
    if not len(ran) or costs.shape != ran.shape or pairs.shape != (len(ran), 2):
        raise ArgumentError("Each trial needs one of ran_new, one cost and two forecasts.")
    if not (np.isin(ran, (0, 1)).all() and 0.0 < chance < 1.0):
        raise ArgumentError("ran_new must be true or false, and chance between 0 and 1.")
    if not (least <= costs.min() and costs.max() <= most and most - least < np.inf):
        raise ArgumentError(f"cost_range must be finite and hold all costs, unlike {cost_range}.")
    old, new = (np.clip(as_signal(column, "forecasts"), least, most) for column in pairs.T)
    surprises = np.where(ran, (new - costs) / chance, (costs - old) / (1.0 - chance))
    estimates, trials = old - new + surprises, np.arange(1, len(ran) + 1)
    largest = (most - least) / min(chance, 1.0 - chance)
    width = largest * _bernstein_reach(surprises / largest, risk) / trials
    gain = estimates.cumsum() / trials
    low, high = frozen(gain - width), frozen(gain + width)
    return Contrast(*decision(low, high), frozen(estimates), frozen(gain), low, high)


def _bernstein_reach(surprises: Array, risk: float) -> Array:
    """Bound how far the running sum of `surprises` in [-1, 1] ever strays from that of their means.

    Each bet gives a supermartingale on each side, by Fan's inequality, and they share the risk.
    """
    squares = np.cumsum(surprises**2)[:, None]
    reach = (np.log(2 * len(_BETS) / risk) - (np.log1p(-_BETS) + _BETS) * squares) / _BETS
    return np.asarray(reach.min(axis=1))
