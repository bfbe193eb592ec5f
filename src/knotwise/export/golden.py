"""Python's answers, for the self-test that runs on the user's board."""

import numpy as np

from .._core.arrays import Array
from ..actuators import Actuator
from ..actuators.compensator import Compensator
from .source import Precision

_ROWS, _TRIALS = 48, 24


def trial_conditions(model: Actuator, precision: Precision) -> dict[str, float]:
    """Return a value for each condition that moves the curve by a few percent."""
    span = float(np.ptp(model.spline.coefficients)) or 1.0
    values = {}
    for label, condition in zip(model.labels.conditions, model.conditions, strict=True):
        effect = (abs(condition.gain) + abs(condition.offset) / span) * len(model.conditions)
        change = min(0.05 / effect, abs(condition.reference) + 1.0) if effect else 0.0
        values[str(label)] = float(precision.round(condition.reference + change))
    return values


def golden_rows(compensator: Compensator, precision: Precision) -> Array:
    """Return the self-test's table. Tolerances grow with the effect of rounding the inputs."""
    model, limits, random = compensator.model, compensator.command_limits, np.random.default_rng(0)
    conditions = trial_conditions(model, precision)
    ends = model.curve(model.spline.branch(limits), conditions)
    # Jumps meet the limits. Between them the target creeps, so that even a slow lag can follow.
    creep = 0.01 * min(model.dynamics.rise, 1.0) * np.arange(_ROWS)
    shares = np.repeat([0.63, 0.27, 0.41], [_ROWS // 2, _ROWS // 4, _ROWS // 4]) + creep
    targets = ends[0] + shares * (ends[1] - ends[0])
    measured = targets + random.normal(0.0, 0.1 * creep[1] * np.ptp(ends), _ROWS)
    measured[5::7] = np.nan
    inputs = precision.round([targets, measured, random.uniform(*limits, _ROWS)])

    answers = _answers(compensator, inputs, conditions)
    sizes = np.abs(np.vstack([ends, ends, limits])).max(axis=1, keepdims=True)
    shakes = 4.0 * precision.epsilon * sizes * random.uniform(-1.0, 1.0, (_TRIALS, *inputs.shape))
    shaken = [_answers(compensator, inputs + shake, conditions) for shake in shakes]
    spans = np.ptp(np.vstack([limits, ends, ends, limits]), axis=1, keepdims=True)
    tolerances = (1e-10 if precision.double else 1e-4) * spans
    tolerances = tolerances + 2.0 * np.abs(shaken - answers).max(axis=0)
    steps, *others = np.stack([answers, tolerances], axis=2)
    return np.column_stack([inputs[0], inputs[1], steps, inputs[2], *others])


def _answers(compensator: Compensator, inputs: Array, conditions: dict[str, float]) -> Array:
    model, (targets, measured, commands) = compensator.model, inputs
    compensator.reset()
    return np.array(
        [
            [compensator.step(*pair, conditions) for pair in zip(targets, measured, strict=True)],
            model.simulate(commands, conditions=conditions),
            model.curve(commands, conditions),
            model.inverse(targets, conditions, compensator.command_limits),
        ]
    )
