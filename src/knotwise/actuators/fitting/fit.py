"""The public front of the fit."""

import logging
import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from ..._core.arrays import Array, Range, as_range
from ..._core.errors import ArgumentError, FitError
from ..._core.threads import one_thread
from ..._model import Logs, as_logs, sources
from ...splines import Basis
from ..model import Actuator
from ..step import DRIVE_HIGH, DRIVE_LOW, SENSOR_HIGH, SENSOR_LOW
from .curve import FIRST_CELLS
from .problem import are_sweeps, common_period, prepare
from .result import explains, simplest, to_model, weigh
from .stages import Stages

DynamicsChoice = Literal["auto", "lag", "static"]
CurveChoice = Literal["spline", "linear", "quadratic", "cubic"]


@one_thread
def fit_actuator(
    logs: Logs,
    *,
    dynamics: DynamicsChoice = "auto",
    saturation: Range | None = None,
    curve: CurveChoice = "spline",
) -> Actuator:
    """Learn one model from a log or a list of logs, by minimising free-run error.

    Parameters
    ----------
    dynamics
        "auto" keeps dead time, a second pole, unequal rise and fall, rate limits, backlash and
        saturation where held-out stretches support them. "lag" is one pole and no dead time.
        "static" takes each row as a steady point.
    saturation
        The output's range, where it is known. Either end may be None.
    curve
        A spline with resolution and smoothing from the data, or a polynomial.

    Raises
    ------
    FitError
        If there are too few rows, the command is constant, or it does not explain the output.
    """
    for name, value, kind in (
        ("dynamics", dynamics, DynamicsChoice),
        ("curve", curve, CurveChoice),
    ):
        if value not in get_args(kind):
            raise ArgumentError(f"{name} must be one of {get_args(kind)}, not {value!r}.")
    listed = as_logs(logs)
    if dynamics == "auto" and are_sweeps(listed):
        logging.getLogger("knotwise").warning(
            "%s: The command sweeps one way and never holds, which cannot show a lag. "
            "Took each row as a steady point.",
            sources(listed),
        )
        dynamics = "static"
    static = dynamics == "static"
    labels, dt = listed[0].labels, None if static else common_period(listed)
    problem, scales = prepare(listed, static, dt)
    known = None if saturation is None else as_range(saturation, "saturation")
    limits = {} if known is None else _limits(scales.output(np.array(known)))
    degree = get_args(CurveChoice).index(curve)
    basis = Basis(0.0, 1.0, 1, degree, "polynomial") if degree else Basis(0.0, 1.0, FIRST_CELLS)

    trial = Stages(problem, basis, limits, dynamics == "auto").run()
    if not explains(trial):
        advice = "" if dynamics == "auto" else ", and try the default dynamics"
        raise FitError(
            f"The command {labels.command.name!r} does not explain the output "
            f"{labels.output.name!r} in {sources(listed)}. Check that these are the right "
            f"columns and that the device was responding{advice}."
        )
    spikes = np.count_nonzero(np.isnan(trial.problem.output)) - np.isnan(problem.output).sum()
    model = to_model(simplest(trial), scales, dt, labels, weigh(trial, scales, int(spikes)))
    return model if known is None else _with_exact_limits(model, known)


def _limits(ends: Array) -> dict[int, float]:
    low, high = ends.tolist()
    return {DRIVE_LOW: low, DRIVE_HIGH: high, SENSOR_LOW: low, SENSOR_HIGH: high}


def _with_exact_limits(model: Actuator, known: Range) -> Actuator:
    """Put back the user's own numbers, which scaling may have rounded."""
    saturation, sensor_range = (
        [
            given if math.isfinite(given) else fitted
            for given, fitted in zip(known, ends, strict=True)
        ]
        for ends in (model.saturation, model.sensor_range)
    )
    return replace(
        model,
        saturation=(saturation[0], saturation[1]),
        sensor_range=(sensor_range[0], sensor_range[1]),
    )
