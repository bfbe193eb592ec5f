"""Where an actuator does nothing: its neutral command, and any dead zone."""

from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Range

if TYPE_CHECKING:
    from .model import Actuator

_FLAT = 0.4
"""A stretch of the curve is flat where its slope is below this share of the average slope."""


def neutral(model: "Actuator") -> float:
    """Return zero, or else the command in the middle of the range at which the output reverses.

    Pulses of 1,000 to 2,000 µs stop a reversible drive at 1,500, and the end nearest zero would be
    full reverse.
    """
    low, high = model.command_range
    if low <= 0.0 <= high:
        return 0.0
    first, last = model.spline.branch()
    third, middle = (last - first) / 3.0, (low + high) / 2.0
    ends, inner = model.curve([first, last]), model.curve([first + third, last - third])
    # A dead zone that is a little off zero output still counts.
    least = 0.03 * float(np.ptp(ends))
    if not (ends.min() < -5.0 * least < 5.0 * least < ends.max()):
        return 0.0
    if inner.min() > least or inner.max() < -least:
        return 0.0
    root = float(model.spline.inverse(0.0))
    zone = _flat_stretch(model, root)
    if zone is None:
        zone = root - 0.01 * (high - low), root + 0.01 * (high - low)
    return middle if zone[0] <= middle <= zone[1] else sum(zone) / 2.0


def dead_zone(model: "Actuator") -> Range | None:
    """Return the flat stretch of the curve at its neutral command, or a wide one in its middle."""
    return _flat_stretch(model, model.neutral)


def _flat_stretch(model: "Actuator", near: float) -> Range | None:
    commands = np.linspace(*model.spline.branch(), 401)
    changes = np.abs(np.diff(model.curve(commands)))
    flat = np.concatenate([[False], changes < _FLAT * changes.mean(), [False]])
    stretches = np.flatnonzero(np.diff(flat)).reshape(-1, 2).tolist()
    for place, width in ((np.abs(commands - near).argmin(), 6), (200, 12)):
        for start, stop in stretches:
            still = np.median(changes[start:stop]) < 0.3 * _FLAT * changes.mean()
            if still and stop - start >= width and start - 20 <= place <= stop + 20:
                return float(commands[start]), float(commands[stop])
    return None
