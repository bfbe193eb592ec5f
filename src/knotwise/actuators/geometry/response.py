"""The inner product of two actuators' whole responses, in closed form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

import numpy as np

from ..._core.arrays import Array, Range, as_positive
from ..._core.errors import ArgumentError
from ..model import Actuator
from .curves import as_actuators, exact_rule, shared_range


@dataclass(frozen=True)
class Frame:
    """The experiment in which actuators are compared.

    Each starts at an output that is uniform on `output_range`, gets a command that is uniform on
    `command_range` for one `period`, and then the middle command for ever. The period is in
    seconds, and a model that has no `dt` of its own is taken to have this `dt`.
    """

    command_range: Range
    output_range: Range
    period: float = 1.0
    dt: float = 1.0

    def __post_init__(self) -> None:
        as_positive(self.period, "period")
        as_positive(self.dt, "dt")

    @classmethod
    def of(cls, models: Sequence[Actuator]) -> Self:
        """Return the frame of the median model, with its time constant as the period.

        In one sample a slow plant barely moves, so at its own period its curve would not count.
        """
        models = as_actuators(models)
        commands = shared_range(models)
        grid = np.linspace(*commands, 65)
        curves = np.array([model.curve(grid) for model in models])
        outputs = median(curves.min(axis=1).tolist()), median(curves.max(axis=1).tolist())
        dt = median([model.dt for model in models if model.dt] or [1.0])
        lags = [math.log(lag) for lag in _time_constants(models, dt).tolist() if lag > 0.0]
        period = math.exp(median(lags)) if lags else dt
        return cls(commands, outputs, period, dt)

    @property
    def centre(self) -> float:
        """The middle of the outputs, from which responses are measured."""
        return sum(self.output_range) / 2.0

    @property
    def reach(self) -> float:
        """Half the range of the outputs."""
        return (self.output_range[1] - self.output_range[0]) / 2.0

    def poles(self, models: Sequence[Actuator]) -> Array:
        """Return the size of each model's slowest pole at `period`: zero for a static one."""
        with np.errstate(divide="ignore"):
            poles = np.exp(-self.period / _time_constants(models, self.dt))
        if poles.max() >= 1.0:
            raise ArgumentError(f"A model never settles at a period of {self.period:g}. Raise it.")
        return poles


def response_kernel(models: Sequence[Actuator], frame: Frame | None = None) -> Array:
    r"""Return the product of each pair of responses, in the output's unit squared.

    .. math:: K_{ij} = b_i b_j + \frac{\rho_i \rho_j h^2 / 3 + E_u[\delta_i \delta_j]}
              {1 - \rho_i \rho_j}, \quad \delta_i(u) = (1 - \rho_i) \phi_i(u) - b_i

    The curve :math:`\phi` and its value :math:`b` at the middle command are measured from the
    frame's `centre`, :math:`h` is its `reach`, and :math:`\rho` is the slowest pole. The first
    term is the resting level, and the second sums the geometric transient over all time.
    """
    models = as_actuators(models)
    frame = frame or Frame.of(models)
    nodes, weights = exact_rule(models, frame.command_range)
    poles = frame.poles(models)
    rests = np.array([model.curve(sum(frame.command_range) / 2) for model in models]) - frame.centre
    kicks, roots = np.empty((len(models), len(nodes))), np.sqrt(weights)
    for kick, model, pole, rest in zip(kicks, models, poles, rests, strict=True):
        kick[:] = roots * ((1.0 - pole) * (model.curve(nodes) - frame.centre) - rest)
    decays = np.outer(poles, poles)
    transients = (decays * frame.reach**2 / 3.0 + kicks @ kicks.T) / (1.0 - decays)
    return np.asarray(np.outer(rests, rests) + transients)


def kernel_distances(kernel: Array) -> Array:
    """Return the distance between each pair of the things that `kernel` multiplies."""
    squares = kernel.diagonal()
    return np.asarray(np.sqrt(np.maximum(np.add.outer(squares, squares) - 2.0 * kernel, 0.0)))


def _time_constants(models: Sequence[Actuator], dt: float) -> Array:
    return np.array([model.time_constant * (1.0 if model.dt else dt) for model in models])
