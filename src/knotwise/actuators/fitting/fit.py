"""The public front of the fit."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from ..._core.arrays import Range, as_range
from ..._core.errors import ArgumentError, FitError
from ..._core.threads import one_thread
from ..._model import Logs, as_pooled_logs, sources
from ...logs import Log
from ...splines import Basis
from ..mechanics import Mechanics
from ..model import Actuator
from ..priors.prior import Prior
from ..sensorless import fit_through_mechanics
from ..step import DRIVE_HIGH, DRIVE_LOW, SENSOR_HIGH, SENSOR_LOW
from .curve import FIRST_CELLS
from .doubts import POOR, require_agreement, require_order
from .occasions import MOST_LOGS, MOST_ROWS, averaged, tagged
from .passes.candidate import Trial
from .pooling.informed import (
    MIDDLING_READINGS,
    SHORT_READINGS,
    fit_long,
    fit_short,
    fleet_start,
    scales_of,
)
from .problem import Problem, Scales, are_sweeps, common_period, prepare
from .result import explains, simplest, weigh, with_doubtful_delay
from .stages import Stages
from .starts.survey import leaves_a_pattern
from .units import to_model

DynamicsChoice = Literal["auto", "lag", "static"]
CurveChoice = Literal["spline", "linear", "quadratic", "cubic"]
_DYNAMICS, _CURVES = get_args(DynamicsChoice), get_args(CurveChoice)
_SLIGHT = 1e-3
"""A share of the output's variance that is not worth a second fit."""


@one_thread
def fit_actuator(
    logs: Logs,
    *,
    dynamics: DynamicsChoice = "auto",
    saturation: Range | None = None,
    prior: Prior | None = None,
    mechanics: Mechanics | None = None,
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
    prior
        What `learn_prior` found in earlier units. With it, a few rows are enough.
    mechanics
        Known mechanics whose sensors are the log's output. The model is then of the force that
        drives them: a monotone curve and one lag.
    curve
        A spline with resolution and smoothing from the data, or a polynomial.

    Raises
    ------
    FitError
        If there are too few rows, the command is constant, or it does not explain the output.
    """
    for name, value, choices in (
        ("dynamics", dynamics, _DYNAMICS),
        ("curve", curve, _CURVES),
    ):
        if value not in choices:
            raise ArgumentError(f"{name} must be one of {choices}, not {value!r}.")
    listed = as_pooled_logs(logs)
    known = None if saturation is None else as_range(saturation, "saturation")
    if mechanics is not None:
        if (
            not isinstance(mechanics, Mechanics)
            or prior
            or curve != "spline"
            or dynamics == "static"
        ):
            raise ArgumentError(
                "mechanics must be a Mechanics, with no prior, curve or static fit."
            )
        return fit_through_mechanics(listed, mechanics, known)
    if prior is None:
        return _learn(listed, dynamics, known, curve)
    if not isinstance(prior, Prior) or curve != "spline":
        raise ArgumentError("prior must come from learn_prior or load, with the default curve.")
    return _with_prior(listed, dynamics, known, prior)


def _learn(
    logs: list[Log], dynamics: DynamicsChoice, known: Range | None, curve: CurveChoice = "spline"
) -> Actuator:
    """Fit `logs` on their own."""
    if dynamics == "auto" and are_sweeps(logs):
        logging.getLogger("knotwise").warning(
            "%s: The command sweeps one way and never holds, which cannot show a lag. "
            "Took each row as a steady point.",
            sources(logs),
        )
        dynamics = "static"
    labels, dt = logs[0].labels, None if dynamics == "static" else common_period(logs)
    problem, scales = prepare(logs, dynamics == "static", dt)
    degree = _CURVES.index(curve)
    basis = Basis(0.0, 1.0, 1, degree, "polynomial") if degree else Basis(0.0, 1.0, FIRST_CELLS)

    stages = Stages(problem, basis, _limits(scales, known), dynamics == "auto")
    trial = stages.run()
    evidence = weigh(
        with_doubtful_delay(trial) if dynamics == "auto" else trial,
        scales,
        _spikes(trial, problem),
        stages.accounting,
    )
    model = to_model(simplest(trial), scales, dt, labels, evidence, known)
    unexplained = trial.unexplained if dynamics == "auto" else 0.0
    few = 1 < len(logs) <= MOST_LOGS and len(problem) <= MOST_ROWS
    plain = not (labels.conditions or degree)
    if few and plain and unexplained > _SLIGHT and leaves_a_pattern(trial):
        with suppress(FitError):
            days = tagged(logs)
            each = _learn(days, dynamics, known, curve)
            if mean := averaged(each, model, days):
                return mean
    if not explains(trial):
        advice = "" if dynamics == "auto" else ", and try the default dynamics"
        raise FitError(
            f"The command {labels.command.name!r} does not explain the output "
            f"{labels.output.name!r} in {sources(logs)}. Check that these are the right "
            f"columns and that the device was responding{advice}."
        )
    if unexplained > POOR:
        require_agreement(logs, model)
        require_order(logs, unexplained)
    return model


def _with_prior(
    logs: list[Log], dynamics: DynamicsChoice, known: Range | None, prior: Prior
) -> Actuator:
    """Fit `logs` with a prior, or on their own if the unit is unlike the fleet."""
    typical, static = prior.typical, prior.typical.is_static
    if dynamics != "auto" and (dynamics == "static") != static:
        kind = "static" if static else "dynamic"
        raise ArgumentError(f"The prior is for {kind} models, so leave out dynamics={dynamics!r}.")
    if known is None and typical.saturation == typical.sensor_range != (None, None):
        known = as_range(typical.saturation, "saturation")
    dt = None if static else common_period(logs) or typical.dt
    labels = replace(logs[0].labels, conditions=typical.labels.conditions)
    problem, scales = prepare(logs, static, dt, scales_of(prior), labels)
    start = fleet_start(prior, dt, plain=dynamics == "lag")
    dynamics = "static" if static else dynamics

    own: Actuator | None = None
    readings = len(problem) - np.count_nonzero(np.isnan(problem.output))
    if readings > MIDDLING_READINGS:
        own = _learn(logs, dynamics, known)
        fit, unlike = fit_long(problem, own, prior, start)
    else:
        fit, unlike = fit_short(problem, prior, start.fixed(_limits(scales, known)))
    if SHORT_READINGS < readings <= MIDDLING_READINGS:
        # A log of this length can miss a part that the whole fleet has.
        usual = not unlike and fit.is_adequate
        try:
            own = _learn(logs, dynamics, known)
            long, odd = fit_long(problem, own, prior, start)
        except FitError:
            if not usual:
                raise
        else:
            if not usual or long.mean_square < (0.7 if odd else 1.0) * fit.mean_square:
                fit, unlike = long, odd
    if not static and fit.trial.readings < 2:
        raise FitError(
            f"{sources(logs)} ends before any command has shown its effect. Record more rows."
        )
    unlike = unlike or prior.is_far(fit.coefficients)
    outside = max(-problem.command.min(), problem.command.max() - 1.0) > 0.05
    if own is None and (outside or unlike) and fit.trial.readings >= 12:
        own = _learn(logs, dynamics, known)
    if own and own.evidence and (outside or unlike):
        return replace(own, evidence=replace(own.evidence, unlike_fleet=unlike))
    evidence = fit.evidence(scales, _spikes(fit.trial, problem), unlike)
    return to_model(fit.estimate(prior.may_turn or unlike), scales, dt, labels, evidence, known)


def _spikes(trial: Trial, problem: Problem) -> int:
    if trial.problem is problem:
        return 0
    return int(np.isnan(trial.problem.output).sum() - np.isnan(problem.output).sum())


def _limits(scales: Scales, known: Range | None) -> dict[int, float]:
    if known is None:
        return {}
    low, high = scales.output(np.array(known)).tolist()
    return {DRIVE_LOW: low, DRIVE_HIGH: high, SENSOR_LOW: low, SENSOR_HIGH: high}
