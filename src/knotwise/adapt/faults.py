"""Stretches of a log that no law explains, and which therefore make no spell."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._core.arrays import Array
from ..actuators import Actuator
from ..logs import Log

_BLOCK, _FEWEST_BLOCKS, _LULL = 50, 2, 4
"""Readings are judged in blocks. A fault spans this many, and outlasts this many good ones."""
_SHARE, _OVER_NOISE, _OF_SPAN, _CLEAR_MOVE = 0.1, 5.0, 0.02, 0.2


@dataclass(frozen=True)
class Fault:
    """From about row `start` up to row `stop`, the readings are "stuck" or "unexplained"."""

    kind: Literal["stuck", "unexplained"]
    start: int
    stop: int


def find_faults(model: Actuator, log: Log, tracked: Array) -> tuple[Fault, ...]:
    """Return where many readings of `log` stay far from the `tracked` output.

    The observer bridges a stuck sensor and drops a law that fails its trial, so neither shows as
    a change of law.
    """
    readings = log.output
    rows = np.flatnonzero(~np.isnan(readings - tracked))
    blocks = rows[len(rows) % _BLOCK :].reshape(-1, _BLOCK)
    noise = model.evidence.noise if model.evidence else 0.0
    span = float(np.ptp(model.curve(model.spline.branch())))
    far = np.abs(readings - tracked)[blocks] > max(_OVER_NOISE * noise, _OF_SPAN * span)
    still = np.ptp(readings[blocks], axis=1) == 0.0
    if still.any():
        # A sensor that never moved passes for a law with no gain.
        far[still & (np.ptp(model.predict(log, 0)[blocks], axis=1) > _CLEAR_MOVE * span)] = True
    bad, faults = np.flatnonzero(far.mean(axis=1) > _SHARE), []
    for group in np.split(bad, np.flatnonzero(np.diff(bad) > _LULL + 1) + 1):
        if len(group) >= _FEWEST_BLOCKS:
            stuck = still[group].mean() >= 0.5
            first, last = blocks[group][far[group]][[0, -1]].tolist()
            faults.append(Fault("stuck" if stuck else "unexplained", first, last + 1))
    return tuple(faults)
