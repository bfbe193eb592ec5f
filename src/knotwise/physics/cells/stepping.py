r"""Exact steps of :math:`\dot z = -\lambda z + u` for a held or a piecewise-linear input.

.. math:: z_{k+1} = e^{x} z_k + h [(\varphi_1(x) - \varphi_2(x)) u_k + \varphi_2(x) u_{k+1}]

where :math:`x = -\lambda h`. A held input has :math:`u_k` in the place of :math:`u_{k+1}`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._core.kernels import kernel, summing_kernel

_SAME_STEP = 1e-11
"""Steps that differ only by the rounding of their stamps share one set of exponentials."""
FLOOR = 1e-100
"""Keeps a state at rest from decaying into subnormal numbers, which are a hundred times slower."""


def as_steps(rows: int, dt: float | None, time: ArrayLike | None) -> Array:
    """Return the seconds from each of `rows` to the next, from `time` if given, or else `dt`."""
    if not rows:
        raise ArgumentError("There are no rows to simulate. Give at least one.")
    if time is None:
        return np.full(rows - 1, as_positive(dt, "dt"))
    stamps = as_signal(time, "time")
    if len(stamps) != rows:
        raise ArgumentError(f"time has {len(stamps)} stamps for {rows} rows. Give one for each.")
    steps = np.diff(stamps)
    if steps.min(initial=0.0) < 0.0:
        raise ArgumentError(f"time goes backwards after row {steps.argmin()}. Sort the rows.")
    return steps


@kernel
def is_new_step(step: float, last: float) -> bool:
    """Tell whether the exponentials of the `last` step will not serve for this one."""
    return abs(step - last) > _SAME_STEP * last


@kernel
def set_shares(rates: Array, step: float, shares: Array) -> float:
    """Write the share of its gap to a held input that each lag closes in `step`, and return it."""
    for lag in range(rates.size):
        shares[lag] = -math.expm1(-rates[lag] * step)
    return step


@kernel
def phi(x: float) -> tuple[float, float]:
    """Return (e^x - 1) / x and (e^x - 1 - x) / x^2, which are 1 and 1/2 at zero."""
    if abs(x) > 0.25:
        first = math.expm1(x) / x
        return first, (first - 1.0) / x
    # The closed form cancels near zero, where the series needs few terms.
    second = 1.0
    for order in range(14, 2, -1):
        second = 1.0 + second * x / order
    return 1.0 + x * second / 2.0, second / 2.0


@kernel
def step_weights(rate: float, step: float, ramp: bool) -> tuple[float, float, float]:
    """Return what one step multiplies the state, its first input and its last input by."""
    first, second = phi(-rate * step)
    late = second if ramp else 0.0
    return math.exp(-rate * step), step * (first - late), step * late


@summing_kernel
def sum_modes(rates: Array, gains: Array, steps: Array, signal: Array, ramp: bool) -> Array:
    """Return the sum of `gains` times the modes that one `signal` drives from rest."""
    size, last = rates.size, -1.0
    decay, early, late, state = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    total = np.zeros(signal.size)
    for row in range(steps.size):
        if is_new_step(steps[row], last):
            last = steps[row]
            for mode in range(size):
                decay[mode], first, second = step_weights(rates[mode], last, ramp)
                early[mode], late[mode] = gains[mode] * first, gains[mode] * second
        now, then, level = signal[row], signal[row + 1], 0.0
        for mode in range(size):
            state[mode] = decay[mode] * state[mode] + early[mode] * now + late[mode] * then
            level += state[mode]
        total[row + 1] = level
    return total


@kernel
def lag_columns(rate: float, steps: Array, signals: Array) -> Array:
    """Return each column of the held `signals` through one lag of unit gain, from rest."""
    lagged, last, share = np.zeros(signals.shape), -1.0, 0.0
    for row in range(steps.size):
        if is_new_step(steps[row], last):
            last, share = steps[row], -math.expm1(-rate * steps[row])
        for column in range(signals.shape[1]):
            level = lagged[row, column]
            lagged[row + 1, column] = level + share * (signals[row, column] - level) + FLOOR
    return lagged
