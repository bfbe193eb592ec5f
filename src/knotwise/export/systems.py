"""An actuator as a system of python-control, whole or linearised."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .._core.extras import needed
from ..actuators import Actuator, step
from ..actuators.conditions import condition_effect
from ..splines.table import slope_at
from .bundle import MARK, Export, require_actuator
from .names import check_name, distinct

_MAX_DELAY = 2000
"""Each row of dead time is a state, and a linear system's matrices are dense."""


def to_control(model: Actuator, name: str = "actuator") -> Any:
    """Return a discrete `control.NonlinearIOSystem` whose inputs are the command and conditions.

    Its states are play, level and velocity, then one reading for each row of dead time. At rest
    under a command, play is that command, velocity is zero and the rest are the curve's value.
    """
    require_actuator(model)
    check_name(name)
    form, rows = model.form, int(model.dynamics.latency)
    conditions = [str(label) for label in model.labels.conditions]

    def update(_time: float, state: Array, inputs: Array, _params: object) -> Array:
        effect = condition_effect(model, dict(zip(conditions, inputs[1:], strict=True)), ())
        moved = step.step(form, model.spline.table, *map(float, (*state[:3], inputs[0], *effect)))
        waiting = [step.sense(form, float(state[1]), float(state[2])), *state[3:]]
        return np.array([*moved, *waiting[:-1]])

    def read(time: float, state: Array, inputs: Array, params: object) -> float:
        state = state if rows else update(time, state, inputs, params)
        return float(state[-1]) if rows > 1 else step.sense(form, float(state[1]), float(state[2]))

    output, *inputs = _signals(model)
    states = ["play", "level", "velocity", *(f"reading_{row}" for row in range(1, rows))]
    return needed("control", "control").nlsys(
        update, read, inputs=inputs, outputs=[output], states=states, dt=model.dt or True, name=name
    )


def linearize(
    model: Actuator, command: float, conditions: Mapping[str, float] | None = None
) -> Any:
    """Return the `control.StateSpace` of small changes of command, about rest at `command`.

    Backlash and rate limits are left out, and unequal rise and fall take their geometric mean.
    """
    matrices, (output, signal, *_) = _matrices(model, command, conditions or {}), _signals(model)
    return needed("control", "control").ss(
        *matrices, model.dt or True, inputs=[signal], outputs=[output]
    )


def to_linear(model: Actuator, name: str = "actuator", *, at: float) -> Export:
    """Return NAME_linear.json, with the matrices that `linearize` gives at the command `at`."""
    check_name(name)
    matrices = dict(zip("ABCD", _matrices(model, at, {}), strict=True))
    facts = {"command": at, "output": float(model.curve(at)), "gain": _slope(model, at, {})}
    body = {"note": MARK, "dt": model.dt or True, **facts}
    text = json.dumps(body | {letter: matrix.tolist() for letter, matrix in matrices.items()})
    return Export({f"{name}_linear.json": text + "\n"}, facts)


def _matrices(model: Actuator, command: float, conditions: Mapping[str, float]) -> list[Array]:
    require_actuator(model)
    low, high = model.command_range
    if not low <= command <= high:
        raise ArgumentError(
            f"The operating point must lie in the logged range, {low:g} to {high:g}."
        )
    lag = model.dynamics
    rows, fraction, share = int(lag.latency), lag.latency % 1.0, math.sqrt(lag.rise * lag.fall)
    if rows > _MAX_DELAY:
        raise ArgumentError(f"The dead time is {rows} states long. Resample to a longer period.")
    # Each signal is a row of weights on level, velocity, the waiting readings and the command.
    level, velocity, *waiting, change = np.eye(max(rows, 1) + 2)
    faster = lag.momentum * velocity + share * (_slope(model, command, conditions) * change - level)
    readings = [level - fraction * velocity, *waiting]
    output = readings[-1] if rows else level + (1.0 - fraction) * faster
    system = np.array([level + faster, faster, *readings[:-1], output])
    if not system[:, 1].any():
        system = np.delete(np.delete(system, 1, axis=0), 1, axis=1)
    return [system[:-1, :-1], system[:-1, -1:], system[-1:, :-1], system[-1:, -1:]]


def _slope(model: Actuator, command: float, conditions: Mapping[str, float]) -> float:
    """Return the steady change of reading for each unit of command, which is zero when clipped."""
    if not math.isfinite(command):
        raise ArgumentError(f"The command to linearise at must be finite, not {command}.")
    gain, offset = map(float, condition_effect(model, conditions, ()))
    drive = gain * float(model.spline(command)) + offset
    free = step.sense(model.form, step.saturate(model.form, drive), 0.0) == drive
    return gain * slope_at(model.spline.table, float(command)) if free else 0.0


def _signals(model: Actuator) -> list[str]:
    labels = model.labels.output, model.labels.command, *model.labels.conditions
    return distinct((label.name for label in labels), "signal")
