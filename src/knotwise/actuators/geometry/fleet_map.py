"""Where units lie among their fleet, and which of them stand out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..._core.arrays import Array
from ..model import Actuator
from .descriptors import ResponseEncoder
from .response import Frame, response_kernel

OUTLIER, STRAY = 3.0, 10.0
"""Deviations above which a unit is flagged, and above which it is not of the same type at all."""

_COMMANDS, _FEWEST, _BATCH = 33, 5, 50
_FEWEST_SHARED = 5
"""Of those commands, for a unit to be judged on its own range alone."""


class Place(NamedTuple):
    """A unit's first two response components, and its `deviation` in robust standard deviations."""

    x: float
    y: float
    deviation: float


@dataclass(frozen=True, eq=False)
class FleetMap:
    """A plane through the responses of a sample of units, and the spread of that sample."""

    encoder: ResponseEncoder
    middle: Array
    """The median of the curves at each of some commands, and of the log time constants."""
    spread: Array

    @classmethod
    def of(cls, sample: Sequence[Actuator]) -> Self:
        """Return the map of `sample`. Medians keep a minority of odd units from bending it."""
        frame = Frame.of(sample)
        profiles = _profiles(sample, frame)
        middle = np.nanmedian(profiles, axis=0)
        spread = 1.4826 * np.nanmedian(np.abs(profiles - middle), axis=0)
        # Where most units saturate or idle they agree exactly, and any difference would be flagged.
        least = max(0.5 * np.sqrt(np.mean(spread[:-1] ** 2)), 0.01 * frame.reach, 1e-300)
        spread = np.maximum(spread, [*[least] * _COMMANDS, 0.05])
        # The spread of a few units is often far too small.
        spread *= 1.0 + 6.0 / len(sample) if len(sample) >= _FEWEST else np.inf
        deviations = _deviations(profiles, middle, spread)
        usual = [model for model, far in zip(sample, deviations > STRAY, strict=True) if not far]
        return cls(ResponseEncoder.of(usual or sample, 2, frame), middle, spread)

    def place(self, models: Sequence[Actuator]) -> list[Place]:
        """Return the place of each model, in time that is linear in their number."""
        sources, frame = self.encoder.sources, self.encoder.frame
        places = []
        for start in range(0, len(models), _BATCH):
            batch = models[start : start + _BATCH]
            products = response_kernel([*sources, *batch], frame)[len(sources) :, : len(sources)]
            deviations = _deviations(_profiles(batch, frame), self.middle, self.spread)
            rows = np.column_stack([self.encoder.project(products), deviations])
            places += [Place(*row) for row in rows.tolist()]
        return places


def _profiles(models: Sequence[Actuator], frame: Frame) -> Array:
    """Return each curve, with NaN beyond the commands that its unit logged, and its lag."""
    commands, spacing = np.linspace(*frame.command_range, _COMMANDS, retstep=True)
    lows, highs = np.array([model.command_range for model in models]).T[:, :, None]
    logged = (commands > lows - spacing) & (commands < highs + spacing)
    # A unit that shares next to no commands is probably in other units, and must stand out.
    logged[logged.sum(axis=1) < _FEWEST_SHARED] = True
    curves = np.where(logged, [model.curve(commands) for model in models], np.nan)
    lags = -frame.period / np.log(np.maximum(frame.poles(models), 1e-300))
    # A log cannot tell apart lags that are well under a sample.
    return np.column_stack([curves, np.log(lags + frame.dt)])


def _deviations(profiles: Array, middle: Array, spread: Array) -> Array:
    return np.asarray(np.nanmax(np.abs(profiles - middle) / spread, axis=1))
