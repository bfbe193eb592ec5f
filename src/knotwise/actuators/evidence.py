"""What a fit learned about its own accuracy."""

from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, as_signal, frozen
from .._core.errors import ArgumentError


@dataclass(frozen=True)
class Accounting:
    """What became of every region in a global clipped fit."""

    regions: int
    pruned: int
    """Their lower bound was above the best cost."""
    solved: int
    infeasible: int
    unresolved: int
    """The solver gave up on them. Their bounds count in `gap`."""
    gap: float
    """How far below the returned cost the global optimum could lie, by duality."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Figures from the training logs. Errors and spreads are in the output's unit."""

    readings: int
    """How many readings the fit used."""
    spikes: int
    """How many more it set aside as sensor spikes."""
    noise: float
    """The standard deviation of the part of the residual that changes from row to row."""
    curve_spread: Array
    """The standard error of the curve at evenly spaced commands across the logged range."""
    lag_spread: float
    """The standard error of the logarithm of the share that the lag closes in a sample."""
    unlike_fleet: bool | None = None
    """Whether the unit is unlike those of its prior; None if it was fitted without one."""
    accounting: Accounting | None = None
    """The record of the global clipped fit, where one gave the start."""
    sensor_noise: tuple[float, ...] = ()
    """For a fit through mechanics, the standard deviation of each sensor in its own unit."""
    misfit: float = 0.0
    """The RMS of the part of the residual that is not noise: what the model leaves unexplained."""

    def __post_init__(self) -> None:
        spread = frozen(as_signal(self.curve_spread, "curve_spread"))
        figures = np.append(spread, [self.readings, self.spikes, self.noise, self.lag_spread])
        if len(spread) < 2 or figures.min() < 0.0:
            raise ArgumentError("Evidence needs two or more spreads, and no negative figure.")
        object.__setattr__(self, "curve_spread", spread)
