"""The mechanics as a steady Kalman predictor, through which basis rows are passed."""

import math

import numpy as np

from ..._core.arrays import Array
from ..._core.kernels import summing_kernel
from ..mechanics import Mechanics, observer

Run = tuple[Array, Array]
"""The basis at each command, and the sensors' readings."""


class Predictor:
    """`push` is the unknown force, in multiples of one whose effect is as large as the `noise`."""

    def __init__(self, mechanics: Mechanics, noise: Array, push: float) -> None:
        self.push = push
        a, b, c = self._matrices = mechanics.a, mechanics.b, mechanics.c
        force = push / (mechanics.sensor_scales() / noise).max()
        gain, innovations = observer(a, c, force**2 * np.outer(b, b), noise)
        lower = np.linalg.cholesky(innovations)
        self._gain, self._whiten = a @ gain, np.linalg.inv(lower)
        self.volume = 2.0 * float(np.log(lower.diagonal()).sum())
        """The logarithm of the determinant of one row's innovations."""

    def rows(self, run: Run, pole: float, delay: int) -> Array:
        """Return whitened innovations, less what the run's initial state and force can explain.

        There is a row for each instant and sensor, and a column for each coefficient, then one for
        the readings.
        """
        (a, b, c), (design, sensors) = self._matrices, run
        nuisance = len(b) + 1
        rows = np.zeros((len(design), len(c), nuisance + design.shape[1] + 1))
        start = np.eye(nuisance, rows.shape[2])
        state, force, work = start[:-1], start[-1], np.empty_like(start[:-1])
        gains = self._gain, self._whiten
        _predict(a, b, c, *gains, pole, delay, design, sensors, state, force, work, rows)
        flat = rows.reshape(-1, rows.shape[2])
        free, rest = flat[:, :nuisance].T.copy(), flat[:, nuisance:]
        free /= np.abs(free).max(axis=1, keepdims=True) + 1e-300
        directions, sizes, _ = np.linalg.svd(free.T, full_matrices=False)
        directions = directions[:, sizes > 1e-9]
        explained = directions @ (directions.T @ rest)
        return np.asarray(np.subtract(rest, explained, out=explained))


@summing_kernel
def _predict(
    a: Array,
    b: Array,
    c: Array,
    gain: Array,
    whiten: Array,
    pole: float,
    delay: int,
    design: Array,
    sensors: Array,
    state: Array,
    force: Array,
    work: Array,
    rows: Array,
) -> None:
    """Fill `rows` with what each parameter adds to the predicted sensors, and last the innovation.

    The last column of `state` is minus the part of the prediction that comes from the readings.
    """
    states, width = state.shape
    first = np.uint64(width - 1 - design.shape[1])
    # Each factor is read before its loop, which could not be vectorised otherwise.
    for row in range(design.shape[0]):
        for sensor in range(c.shape[0]):
            if not math.isnan(sensors[row, sensor]):
                rows[row, sensor, width - 1] = sensors[row, sensor]
                for i in range(states):
                    weight = c[sensor, i]
                    for column in range(width if weight else 0):
                        rows[row, sensor, column] += weight * state[i, column]
        for i in range(states):
            push = b[i]
            for column in range(width):
                work[i, column] = push * force[column]
            for j in range(states):
                weight = a[i, j]
                for column in range(width):
                    work[i, column] += weight * state[j, column]
            for sensor in range(c.shape[0]):
                weight = gain[i, sensor]
                for column in range(width):
                    work[i, column] -= weight * rows[row, sensor, column]
        state, work = work, state
        for column in range(width):
            force[column] = pole * force[column] + 1e-100
        # Before the run, the command is taken to have been its first.
        acting = max(row - delay, 0)
        for column in range(design.shape[1]):
            force[first + np.uint64(column)] += (1.0 - pole) * design[acting, column]
        for sensor in range(c.shape[0] - 1, -1, -1):
            weight = whiten[sensor, sensor]
            for column in range(width):
                rows[row, sensor, column] *= weight
            for other in range(sensor):
                weight = whiten[sensor, other]
                for column in range(width):
                    rows[row, sensor, column] += weight * rows[row, other, column]
