"""Readings made comparable with a steady curve. Raw rows of a dynamic log trace loops round it."""

from dataclasses import dataclass, replace

import numpy as np

from ..._core.arrays import Array, Mask
from ...actuators import Actuator, Dynamics
from ...logs import Log

SETTLED = 0.01
"""A row has settled when the model has less than this share of the curve's span left to go."""


@dataclass(frozen=True)
class SteadyPoints:
    """Readings against the command that they answer, at the model's reference conditions."""

    commands: Array
    outputs: Array
    """As measured where `settled`, and otherwise plus the way that the model has left to go."""
    settled: Mask


def steady_points(model: Actuator, logs: list[Log]) -> SteadyPoints:
    """Return a point for each reading of `logs` that follows the warm-up."""
    parts = zip(*(_points(model, log) for log in logs), strict=True)
    commands, outputs, settled = (np.concatenate(part) for part in parts)
    return SteadyPoints(commands, outputs, settled)


def _points(model: Actuator, log: Log) -> tuple[Array, Array, Mask]:
    commands = _acting_commands(model, log)
    conditions = {name: values for name, values in log.conditions.items() if model.takes(name)}
    instant = replace(model, dynamics=Dynamics())
    goal = instant.simulate(commands, conditions=conditions)
    remaining = goal - model.predict(log)
    span = np.ptp(model.curve(np.linspace(*model.command_range, 101)))
    settled = np.abs(remaining) <= SETTLED * span
    outputs = log.output + np.where(settled, 0.0, remaining)
    if conditions:
        outputs += instant.simulate(commands) - goal
    known = ~np.isnan(outputs)
    return commands[known], outputs[known], settled[known]


def _acting_commands(model: Actuator, log: Log) -> Array:
    """Return, for each row, the command that has just come through the latency."""
    if model.is_static:
        return log.command
    latency = (model.resample(log.dt) if log.dt and model.dt else model).dynamics.latency
    grid = log.grid()
    samples = np.arange(len(log)) if grid.samples is None else grid.samples
    return grid.command[np.maximum(samples - round(latency), 0)]
