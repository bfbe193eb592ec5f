"""The C export: curve, inverse, simulator and compensator."""

import re
from typing import Any

import numpy as np

from .._core.arrays import Range
from .._core.errors import ArgumentError
from ..actuators import Actuator, control
from ..actuators.compensator import Compensator
from ..splines import Basis
from .bundle import Export, require_actuator
from .constants import constants, landmarks, parts, zeros
from .golden import golden_rows, trial_conditions
from .names import check_name, comment, distinct
from .source import Precision

_PRIVATE = "held gain offset command target trend position velocity level bias expected cursor"


def to_c(
    model: Actuator,
    name: str = "actuator",
    *,
    double: bool = False,
    self_test: bool = False,
    dt: float | None = None,
    response_time: float | None = None,
    command_limits: Range | None = None,
    slew: float | None = None,
) -> Export:
    """Return NAME.h and NAME.c, and with `self_test` NAME_selftest.c.

    `dt` is the period of the control loop, by default the model's. The other options are those of
    `Compensator`.
    """
    require_actuator(model)
    check_name(name)
    model = model if dt is None else model.resample(dt)
    compensator = model.compensator(
        response_time=response_time, command_limits=command_limits, slew=slew
    )
    precision = Precision(double)
    _check_scale(compensator, precision)
    values = _values(compensator, name, precision)
    files = {
        f"{name}.h": precision.render("model.h", **values),
        f"{name}.c": _without_unused_macros(precision.render("model.c", **values)),
    }
    if self_test:
        fields = (condition["field"] for condition in values["conditions"])
        settings = map(precision.literal, trial_conditions(model, precision).values())
        files[f"{name}_selftest.c"] = precision.render(
            "selftest.c",
            name=name,
            rows=[list(map(precision.literal, row)) for row in golden_rows(compensator, precision)],
            settings=zip(fields, settings, strict=True),
        )
    low, high = compensator.command_limits
    period = {"period": model.dt} if model.dt else {}
    facts = {**period, "min_command": low, "max_command": high}
    return Export(files, facts, outdates=() if self_test else (f"{name}_selftest.c",))


def _check_scale(compensator: Compensator, precision: Precision) -> None:
    """Refuse ranges that rounding would swamp, or whose squares would leave a float's range."""
    model, limits = compensator.model, compensator.command_limits
    outputs = model.spline(model.spline.branch(limits))
    for role, ends in (("command", np.array(limits)), ("output", outputs)):
        span, size = np.ptp(ends), np.abs(ends).max()
        if span and not precision.double and not (max(1e-12, 1e-5 * size) < span < 1e12):
            raise ArgumentError(
                f"The {role} runs from {ends[0]:.9g} to {ends[1]:.9g}, which a float cannot "
                "resolve. Export in double precision, or fit in other units."
            )


def _values(compensator: Compensator, name: str, precision: Precision) -> dict[str, Any]:
    """Return what the templates need."""
    model, limits, memory = compensator.model, compensator.command_limits, compensator.memory
    zero = zeros(memory)
    branches = {"usable": model.spline.branch(limits)}
    if model.backlash:
        branches["reachable"] = memory[control.BRANCH_LOW], memory[control.BRANCH_HIGH]
    macros = constants(model, memory, limits, zero, precision)
    return {
        "name": name,
        "command": comment(model.labels.command),
        "output": comment(model.labels.output),
        "parts": ", ".join(["curve", *model.features]),
        "period": model.dt and precision.literal(model.dt),
        "limits": [precision.operand(end) for end in precision.inside(*limits)],
        "has": parts(memory, zero),
        "ring": max(int(model.dynamics.latency), 1),
        "tries": 64 if precision.double else 32,
        "conditions": _conditions(model, precision),
        "coefficients": list(map(precision.literal, model.spline.coefficients - zero.output)),
        "powers": _powers(model.spline.basis, precision),
        "branches": {
            title: [list(map(precision.literal, row)) for row in landmarks(model, branch, zero)]
            for title, branch in branches.items()
        },
        "constants": [
            {"name": macro, "value": precision.operand(value), "meaning": meaning}
            for macro, (value, meaning) in macros.items()
        ],
    }


def _conditions(model: Actuator, precision: Precision) -> list[dict[str, str]]:
    labels = model.labels.conditions
    fields = distinct((label.name for label in labels), "condition", _PRIVATE.split())
    return [
        {"field": field, "label": comment(label)}
        | {part: precision.operand(value) for part, value in vars(condition).items()}
        for field, label, condition in zip(fields, labels, model.conditions, strict=True)
    ]


def _powers(basis: Basis, precision: Precision) -> list[str]:
    """Return each coefficient of a cell's polynomial, in terms of the differences d1, d2, d3."""
    sums = [
        " + ".join(
            f"d{index}" if weight == 1.0 else f"{precision.literal(weight)} * d{index}"
            for index, weight in enumerate(weights, 1)
            if weight
        )
        for weights in basis.piece[1:, : basis.degree + 1].T
    ]
    return [text.replace("+ -", "- ") or precision.literal(0.0) for text in sums]


def _without_unused_macros(source: str) -> str:
    def kept(line: re.Match[str]) -> str:
        return line[0] if len(re.findall(rf"\b{line[1]}\b", source)) > 1 else ""

    return re.sub(r"#define (\w+) .*\n", kept, source)
