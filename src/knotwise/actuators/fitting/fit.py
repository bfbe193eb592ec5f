"""The whole fit, stage by stage."""

import logging
import math
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from ..._core.arrays import Array, Range, as_range
from ..._core.errors import ArgumentError, FitError
from ..._model import Logs, as_logs, sources
from ...splines import Basis
from ..model import Actuator
from ..step import DRIVE_HIGH, DRIVE_LOW, SENSOR_HIGH, SENSOR_LOW
from . import structure
from .candidate import Trial, linearise
from .curve import FIRST_CELLS, choose_shape, has_two_levels, refine
from .delay import likely_latencies
from .descent import descend
from .problem import Problem, common_period, prepare
from .result import explains, simplest, to_model, weigh
from .sensitivity import SPEED
from .smoothing import choose_smoothing, correlation_rows, straight, tune
from .spikes import find_spikes
from .start import blank, joint_start

DynamicsChoice = Literal["auto", "lag", "static"]
CurveChoice = Literal["spline", "linear", "quadratic", "cubic"]

_LAG_ROWS, _SEARCH_ROWS, _MAX_SEARCH_ROWS = 2**12, 2**14, 2**18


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
    listed, static = as_logs(logs), dynamics == "static"
    labels, dt = listed[0].labels, None if static else common_period(listed)
    problem, scales = prepare(listed, static, dt)
    known = None if saturation is None else as_range(saturation, "saturation")
    limits = {} if known is None else _limits(scales.output(np.array(known)))
    degree = get_args(CurveChoice).index(curve)
    basis = Basis(0.0, 1.0, 1, degree, "polynomial") if degree else Basis(0.0, 1.0, FIRST_CELLS)

    trial = _Stages(problem, basis, limits, dynamics).run()
    if not explains(trial):
        advice = "" if dynamics == "auto" else f", and try without dynamics={dynamics!r}"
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


class _Stages:
    """Start, search and finish, on an excerpt first where the record is long."""

    def __init__(
        self, problem: Problem, basis: Basis, limits: dict[int, float], dynamics: DynamicsChoice
    ) -> None:
        self.whole, self.basis, self.limits = problem, basis, limits
        self.automatic = dynamics == "auto"
        self.two_levels = basis.family == "cardinal" and has_two_levels(problem)
        self.problem = problem
        """The rows in use, spikes included."""

    def run(self) -> Trial:
        rows = _SEARCH_ROWS if self.automatic else _LAG_ROWS
        while True:
            self.problem = self.whole.excerpt(rows)
            trial = self.settle(self.start())
            rows *= 4
            if self.problem is self.whole or rows > _MAX_SEARCH_ROWS or _suffices(trial):
                break
        proposals = structure.EVERYTHING if self.automatic else structure.CONDITIONS
        if self.automatic or self.whole.conditions.size:
            trial = structure.search(trial, proposals, self.settle)
        if self.problem is not self.whole:
            logging.getLogger("knotwise").info("Finishing on all %d rows.", len(self.whole))
            self.problem = self.whole
            starts = self.whole.rest(trial.candidate.latency)
            trial = self.settle(linearise(self.whole, replace(trial.candidate, starts=starts)))
        return trial

    def start(self) -> Trial:
        """Return the first lag, at the best of the likely latencies."""
        problem = self.problem
        if problem.static:
            return self._smoothed(descend(linearise(problem, blank(problem, self.basis))))
        (usual, error), (early, early_error) = (joint_start(problem, self.basis, n) for n in (1, 0))
        if early_error < error * (1.0 - min(10.0 / len(problem), 0.5)):
            usual = early
        best = self._smoothed(linearise(problem, usual))
        if self.automatic:
            best = descend(best)
            for latency in likely_latencies(problem):
                late = linearise(problem, joint_start(problem, self.basis, latency)[0])
                late = descend(self._smoothed(late))
                if late.loss < 0.8 * math.exp(-20.0 / late.readings) * best.loss:
                    best = late
        return best

    def _smoothed(self, trial: Trial) -> Trial:
        if self.limits:
            trial = linearise(trial.problem, trial.candidate.fixed(self.limits))
        smoothing = straight(trial) if self.two_levels else choose_smoothing(trial, 1.0)
        return trial.having(smoothing=smoothing)

    def settle(self, trial: Trial) -> Trial:
        """Fit the spikes, smoothing, resolution and shape that go with the trial's structure."""
        trial = descend(trial)
        for _ in range(4):
            output = self.problem.output
            if len(spikes := find_spikes(output, trial.prediction)):
                output = output.copy()
                output[spikes] = np.nan
            if output is trial.problem.output or np.array_equal(output, trial.problem.output, True):
                break
            cleaned = linearise(replace(self.problem, output=output), trial.candidate)
            trial = self._smoothed(cleaned)
            if trial.squares < 0.5 * cleaned.squares or True:
                trial = descend(trial)
        return choose_shape(refine(tune(trial, self.two_levels)))


def _suffices(trial: Trial) -> bool:
    """Tell whether an excerpt's windows are long against the dynamics that it shows."""
    slow = trial.candidate.latency + math.exp(-trial.candidate.slots[SPEED])
    explained = trial.squares < 0.3 * trial.readings * np.nanvar(trial.problem.output)
    return bool(trial.problem.static or (explained and 10.0 * slow < trial.problem.longest))
