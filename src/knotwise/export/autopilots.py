r"""The one-parameter thrust curves of PX4 and ArduPilot.

Both take thrust to be :math:`f s^2 + (1 - f) s`, where thrust and the signal :math:`s` each run
from 0 to 1, and both command the root of that quadratic.
"""

import logging

import numpy as np

from .._core.arrays import Range, as_range
from .._core.errors import ArgumentError
from ..actuators import Actuator
from .bundle import MARK, Export, require_actuator
from .names import check_name


def to_px4(
    model: Actuator, name: str = "actuator", *, command_limits: Range | None = None
) -> Export:
    """Return `THR_MDL_FAC`, for an output whose minimum and maximum are `command_limits`."""
    require_actuator(model)
    check_name(name)
    limits = model.limits(command_limits)
    factor, errors = _fit_factor(model, limits, lowest=0.0)
    text = f"{_heading(limits, errors)}param set THR_MDL_FAC {factor:g}\n"
    return Export({f"{name}_px4.txt": text}, {"THR_MDL_FAC": factor, **errors})


def to_ardupilot(
    model: Actuator,
    name: str = "actuator",
    *,
    command_limits: Range | None = None,
    spin: Range = (0.15, 0.95),
) -> Export:
    """Return `MOT_THST_EXPO`, where `command_limits` are `MOT_PWM_MIN` and `MOT_PWM_MAX`.

    `spin` holds `MOT_SPIN_MIN` and `MOT_SPIN_MAX`, the shares of that range that flight uses.
    """
    require_actuator(model)
    check_name(name)
    (low, high), spin = model.limits(command_limits), as_range(spin, "spin")
    if spin[0] < 0.0 or spin[1] > 1.0:
        raise ArgumentError(f"spin must lie between 0 and 1, such as (0.15, 0.95), not {spin}.")
    used = low + spin[0] * (high - low), low + spin[1] * (high - low)
    factor, errors = _fit_factor(model, used, lowest=-1.0)
    settings = {"MOT_THST_EXPO": factor, "MOT_SPIN_MIN": spin[0], "MOT_SPIN_MAX": spin[1]}
    lines = "".join(f"{setting},{value:g}\n" for setting, value in settings.items())
    return Export({f"{name}.param": _heading((low, high), errors) + lines}, settings | errors)


def _fit_factor(model: Actuator, used: Range, lowest: float) -> tuple[float, dict[str, float]]:
    """Return the least-squares factor, and its errors as shares of the range of thrust."""
    signal = np.linspace(0.0, 1.0, 1001)
    thrust = model.curve(used[0] + signal * (used[1] - used[0]))
    # A load cell that is mounted the other way up reads thrust as negative.
    thrust = thrust * np.sign(thrust[-1])
    if abs(thrust[0]) > 0.5 * thrust[-1] or not thrust[-1] or thrust[0] < -0.1 * thrust[-1]:
        first, last = model.curve(used)
        raise ArgumentError(
            f"From command {used[0]:g} to {used[1]:g} the curve runs from {first:.4g} to "
            f"{last:.4g}, but thrust must grow from near zero. Give command limits from idle to "
            "full throttle."
        )
    if used[0] < model.command_range[0] or used[1] > model.command_range[1]:
        logging.getLogger("knotwise").warning(
            "Commands %g to %g pass the logged %g to %g, beyond which the curve is a guess.",
            *used,
            *model.command_range,
        )
    bend = (thrust - thrust[0]) / (thrust[-1] - thrust[0]) - signal
    shape = signal**2 - signal
    factor = round(float(np.clip(shape @ bend / (shape @ shape), lowest, 1.0)), 3)
    error = bend - factor * shape
    return factor, {
        "max_error": float(np.abs(error).max()),
        "rms_error": float(np.sqrt(np.mean(error**2))),
        "max_error_if_linear": float(np.abs(bend).max()),
    }


def _heading(limits: Range, errors: dict[str, float]) -> str:
    return (
        f"# {MARK}\n# For outputs from {limits[0]:g} to {limits[1]:g}.\n"
        f"# Thrust is off by up to {errors['max_error']:.1%} of its range.\n"
    )
