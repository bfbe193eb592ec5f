"""An observer that turns the motion of known mechanics into late readings of the force."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, as_array
from .._core.errors import ArgumentError
from ..actuators import Actuator, Mechanics
from ..actuators.mechanics import sensor_noise_of

_WANTED_NOISE, _MOST_ROWS = 0.01, 64
"""The window grows until the force's error is this share of its range, or it has this many rows."""


class ForceObserver:
    """Estimates how far the true force was from the expected one, over a sliding window.

    The state at the window's start is a nuisance, so the estimate needs no history beyond it.
    Readings come once in half a window, which keeps their errors nearly independent.
    """

    def __init__(self, model: Actuator, mechanics: Mechanics) -> None:
        noise = sensor_noise_of(model, mechanics, None)
        wanted = _WANTED_NOISE * np.ptp(model.curve(model.spline.branch()))
        for rows in range(3, _MOST_ROWS + 1):
            weights, responses = _estimator(mechanics, noise, rows)
            if np.linalg.norm(weights) <= wanted:
                break
        self.noise = float(np.linalg.norm(weights))
        if not self.noise < 30.0 * wanted:
            raise ArgumentError(
                "The sensors cannot tell a constant force from the mechanics' state."
            )
        self._on_sensors, on_forces = weights / np.tile(noise, rows), -weights @ responses
        middle = round(float(-on_forces @ np.arange(rows)))
        on_forces[middle] += 1.0
        self._on_forces, self.delay, self._hop = on_forces, rows - 1 - middle, max(rows // 2, 1)
        self.sensors, self.forces = np.full((rows, len(noise)), np.nan), np.zeros(rows)
        self.count = np.zeros(1, dtype=np.int64)

    def read(self, sensors: ArrayLike | None) -> float:
        """Take in the newest `sensors`, and return the force `delay` rows ago, or NaN."""
        readings = np.nan if sensors is None else as_array(sensors, "measured").ravel()
        if np.ndim(readings) and np.size(readings) != self.sensors.shape[1]:
            raise ArgumentError(
                f"measured must hold the {self.sensors.shape[1]} sensors' readings."
            )
        self.sensors[:-1], self.sensors[-1] = self.sensors[1:], np.clip(readings, -1e25, 1e25)
        self.count += 1
        if self.count[0] % self._hop:
            return math.nan
        return float(self._on_sensors @ self.sensors.ravel() + self._on_forces @ self.forces)

    def expect(self, force: float) -> None:
        """Note the force that the model expects in the row just read."""
        self.forces[:-2], self.forces[-2] = self.forces[1:-1], force


def _estimator(mechanics: Mechanics, noise: Array, rows: int) -> tuple[Array, Array]:
    """Return weights that give a constant force from whitened sensors, and each force's effect."""
    states = len(mechanics.b)
    starts = [mechanics.simulate(np.zeros(rows), start) / noise for start in np.eye(states)]
    pulses = [mechanics.simulate(pulse) / noise for pulse in np.eye(rows)]
    nuisance, responses = (np.reshape(part, (len(part), -1)).T for part in (starts, pulses))
    nuisance = nuisance / (np.abs(nuisance).max(axis=0) + 1e-300)
    effect = responses.sum(axis=1)
    visible = effect - nuisance @ np.linalg.lstsq(nuisance, effect)[0]
    return visible / max(
        float(visible @ visible), 1e-300
    ) if visible.any() else visible + np.inf, responses
