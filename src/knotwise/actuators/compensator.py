"""The controller that inverts an actuator model."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from .._core.arrays import Array, Range, as_positive
from .._core.errors import ArgumentError
from .._core.kernels import Direct
from . import control
from .conditions import MIN_GAIN, Conditioned, condition_index
from .feedback import feedback_share

if TYPE_CHECKING:
    from .model import Actuator

_COMPENSATE = Direct(control.compensate, "(float64[::1], float64, float64)")


class Compensator:
    """Chooses commands that make an actuator's output follow a target.

    It runs the model beside the device, inverts the model's curve and dynamics, and treats the
    filtered difference between sensor and model as an offset to cancel. The model only ever gets
    the commands that the device got, so nothing winds up at a limit.

    Parameters
    ----------
    response_time
        The time constant with which the output approaches a new target, and the least with which
        the sensor is filtered. By default the output gets there as soon as it can.
    command_limits
        The lowest and highest command. By default, the logged range.
    slew
        The most that the command may change in one step.

    Times are in seconds, or in samples where the model's period is unknown.
    """

    def __init__(
        self,
        model: "Actuator",
        *,
        response_time: float | None = None,
        command_limits: Range | None = None,
        slew: float | None = None,
    ) -> None:
        self.model = model
        self.command_limits = model.limits(command_limits)
        pace, approach = checked_settings(model, slew, response_time)
        branch = model.spline.branch(self.command_limits)
        self._initial = control.new_memory(
            model,
            self.command_limits,
            branch,
            pace,
            approach,
            feedback_share(model, branch, approach),
        )
        self.reset()

    @property
    def memory(self) -> Array:
        """A copy of the array that the kernels in `control` step."""
        return self._memory.copy()

    def reset(self, command: float | None = None) -> None:
        """Forget the past, and take over from a device that is being held at `command`.

        Without `command`, the device is taken to rest at the first reading, or at the first
        target if there is no reading.
        """
        self._memory = self._initial.copy()
        self._conditions = np.array([condition.reference for condition in self.model.conditions])
        if command is not None:
            if not math.isfinite(command):
                raise ArgumentError(f"command must be finite, not {command}.")
            self._memory[control.COMMAND] = command

    def step(
        self,
        target: float,
        measured: float | None = None,
        conditions: Mapping[str, float] | None = None,
    ) -> float:
        """Return the command to apply now.

        `target` is for the first sample that the command can affect; one that is not finite
        repeats the last. `measured` is the newest reading; None or NaN means that there is none.
        A condition keeps its last finite value, and starts at its logged median.
        """
        if conditions:
            set_conditions(self._memory, self.model, self._conditions, conditions)
        try:
            return _COMPENSATE.call(
                self._memory, target, math.nan if measured is None else measured
            )
        except TypeError:
            raise ArgumentError(
                f"target and measured must be numbers, not {target!r} and {measured!r}."
            ) from None


def checked_settings(
    model: "Actuator", slew: float | None, response_time: float | None
) -> tuple[float, float]:
    """Return the largest change of command in a step, and the share of the error that it closes."""
    pace = math.inf if slew is None else as_positive(slew, "slew")
    if response_time in (None, 0):
        return pace, 1.0
    return pace, -math.expm1(-(model.dt or 1.0) / as_positive(response_time, "response_time"))


def set_conditions(
    memory: Array, model: Conditioned, held: Array, values: Mapping[str, float]
) -> None:
    """Take the finite `values` into `held`, and write their effect on the curve to `memory`."""
    for name, value in values.items():
        index = condition_index(model.labels, name)
        if math.isfinite(value):
            held[index] = value
    gain, offset = 1.0, 0.0
    for condition, value in zip(model.conditions, held.tolist(), strict=True):
        gain += condition.gain * (value - condition.reference)
        offset += condition.offset * (value - condition.reference)
    memory[control.GAIN], memory[control.OFFSET] = max(gain, MIN_GAIN), offset
