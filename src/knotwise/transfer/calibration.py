"""Calibrating from a short run of commands: on the robot, and on units drawn from a prior."""

import numpy as np

from .._core.arrays import Array, as_range
from ..actuators import Actuator, Prior, fit_actuator
from ..logs import Log

TRANSITIONS = 16


def calibration_commands(
    models: list[Actuator], transitions: int, rng: np.random.Generator
) -> Array:
    """Return shuffled commands that span each channel's range, one row for each transition."""
    return np.column_stack(
        [rng.permutation(np.linspace(*m.command_range, transitions)) for m in models]
    )


def calibrated(model: Actuator, commands: Array, readings: Array, prior: Prior | None) -> Actuator:
    """Return the fit to `commands` and the `readings` around them, of which there is one more."""
    log = Log(np.append(commands, commands[-1]), readings, model.dt)
    if prior is not None:
        return fit_actuator(log, prior=prior)
    known = model.saturation if model.saturation == model.sensor_range else (None, None)
    return fit_actuator(log, dynamics="lag", saturation=as_range(known, "saturation"))


def drawn_robots(
    prior: Prior, robots: int, channels: int, rng: np.random.Generator
) -> tuple[list[list[Actuator]], list[list[Actuator]]]:
    """Return random robots' true actuators, and what sixteen noisy transitions make of each."""
    devices = [[prior.draw(rng) for _ in range(channels)] for _ in range(robots)]

    def seen(device: Actuator) -> Actuator:
        commands = calibration_commands([device], TRANSITIONS, rng)[:, 0]
        idle = np.clip(device.neutral, *device.command_range)
        readings = device.simulate(np.concatenate([[idle], commands, [idle]]))[1:]
        return calibrated(
            device, commands, readings + rng.normal(0.0, prior.noise, len(readings)), prior
        )

    return devices, [[seen(device) for device in robot] for robot in devices]
