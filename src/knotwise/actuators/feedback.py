"""How fast the compensator may believe its sensor."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Range
from .dynamics import Dynamics

if TYPE_CHECKING:
    from .model import Actuator

STATIC_SHARE = 0.1
"""A static model hides the device's lag. This stays stable behind 8 samples of dead time."""
_JITTER = 0.1
"""The share of the drive's range that sensor noise may use up, as a standard deviation."""


def feedback_share(model: "Actuator", branch: Range, approach: float) -> float:
    """Return the share of each new sensor error that goes into the compensator's offset.

    It is the largest that passes the small-gain test on devices whose gain is 20% off and whose
    lags and dead time are 40% and half a sample off, and that keeps the logged noise from shaking
    the command.
    """
    if model.is_static:
        return min(STATIC_SHARE, approach)
    lag = model.dynamics
    share = min(lag.rise, lag.fall)
    linear = Dynamics(share, share, lag.momentum)
    frequency = np.geomspace(min(0.01 * share, 0.01 / (1.0 + lag.latency)), np.pi, 400)
    back = np.exp(-1j * frequency)

    def response(d: Dynamics) -> np.typing.NDArray[np.complex128]:
        return np.asarray(d.rise / np.polyval([d.momentum, d.rise - d.momentum - 1.0, 1.0], back))

    ratios = [response(linear.stretched(1.0 / scale)) / response(linear) for scale in (0.6, 1, 1.4)]
    # Slow commands do not tell lag from dead time, so any doubt in the one may be the other.
    doubt = min(2.0 * model.evidence.lag_spread, 0.5) / share if model.evidence else 0.0
    slip = back ** max(0.5 + 0.1 * lag.latency + 0.3 * lag.dead_time, doubt * (1.0 - lag.momentum))
    cases = itertools.product(ratios, (0.8, 1.2), (slip, 1.0 / slip))
    mismatch = np.max([np.abs(gain * ratio * late - 1.0) for ratio, gain, late in cases], axis=0)

    shares = approach * np.geomspace(1.0, 1e-6, 150)[:, None]
    loop = np.abs(shares / (1.0 - (1.0 - shares) * back) * approach / (1 - (1 - approach) * back))
    safe = (loop * mismatch).max(axis=1) < 0.95
    noise = model.evidence.noise if model.evidence else 0.0
    power = np.trapezoid((loop / np.abs(response(linear))) ** 2, frequency, axis=1) / np.pi
    quiet = noise * np.sqrt(power) <= _JITTER * np.ptp(model.curve(branch))
    # Feedback much slower than the device itself would gain no more quiet, only drift.
    quiet |= shares[:, 0] < 0.1 * share
    return float(shares[(safe & quiet).argmax() if (safe & quiet).any() else -1, 0])
