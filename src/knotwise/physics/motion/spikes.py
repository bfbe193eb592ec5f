"""Readings of position that leap away and come back, which no inertia can do."""

import numpy as np
from scipy.ndimage import median_filter

from ..._core.arrays import Array

_LONGEST = 3
"""The most readings in one spike."""
_FEWEST_READINGS, _AT_ENDS = 12, 4.0
_OVER_USUAL, _OVER_NEARBY = 2.5, 4.0
"""How far a spike stands out, in bends. For white noise these are about 8 and 7 deviations."""


def without_spikes(measured: Array) -> Array:
    """Return `measured` with NaN in place of each spike.

    Running medians pass steps and ramps unchanged, so an impact or a sudden force is kept.
    """
    rows = np.flatnonzero(~np.isnan(measured))
    if len(rows) < _FEWEST_READINGS:
        return measured
    steps, readings = rows[1:] - rows[:-1], measured[rows]
    velocities = (readings[1:] - readings[:-1]) / steps
    bends = np.abs(velocities[1:] - velocities[:-1]) * np.minimum(steps[1:], steps[:-1])
    ordered = np.sort(bends)
    if ordered[-1] <= _OVER_NEARBY * ordered[len(ordered) // 2]:
        return measured
    trend = median_filter(velocities, 2 * _LONGEST + 3, mode="mirror")
    level = np.append(0.0, np.cumsum((velocities - trend) * steps))
    leaps = np.abs(level - median_filter(level, 2 * _LONGEST + 1, mode="mirror"))
    # Most bends of a coarse encoder are zero, but for rounding, and say nothing of its noise.
    seen = ordered[ordered > 1e-3 * np.abs(trend).max()]
    usual = seen[3 * len(seen) // 4] if len(seen) else np.inf
    nearby = np.pad(median_filter(bends, 8 * _LONGEST + 1, mode="mirror"), 1, "edge")
    limits = np.maximum(_OVER_USUAL * usual, _OVER_NEARBY * nearby)
    # A mirrored trend lags behind an axis that accelerates.
    ends = np.r_[:_LONGEST, -_LONGEST:0]
    limits[ends] = _AT_ENDS * np.maximum(limits[ends], np.abs(trend * steps).max())
    cleaned = measured.copy()
    cleaned[rows[leaps > limits]] = np.nan
    return cleaned
