"""What `plot` and `report` show of an actuator."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

import numpy as np
from matplotlib.figure import Figure, SubFigure

from ..._model import Logs, as_logs
from ...actuators import Actuator, fit_actuator
from ...actuators.fitting.fit import CurveChoice, DynamicsChoice
from ...logs import Log
from .. import accuracy, laws, runs
from ..comparison import Fit, compare
from ..figures import picture
from ..page import Headline, Page, Section
from ..text import UNLIKE_FLEET, quantity
from . import panels
from .steady import SETTLED

_CURVE_HEIGHT = 3.6


def draw(figure: Figure, model: Actuator, logs: Logs | None) -> None:
    """Draw the curve and its inverse, over the free run of any `logs` of a dynamic model."""
    listed = [] if logs is None else as_logs(logs)
    maps = partial(_draw_maps, model=model, logs=listed)
    laws.draw(figure, maps, model, None if model.is_static else logs, _CURVE_HEIGHT)


def describe(
    model: Actuator, logs: Logs | None, test: Logs | None, refit: Fit | None = None
) -> Page:
    """Return the page of `model`, which was fitted to `logs`."""
    fitted, tests = laws.fitted_and_tests(logs, test)
    plain: DynamicsChoice = "static" if model.is_static else "lag"
    fit_linear = partial(fit_actuator, dynamics=plain, curve="linear")
    comparison = compare(model, fitted, tests, refit or _implied_fit(model), fit_linear)
    held_out = [run.log for run in comparison.runs if comparison.held_out]
    return Page(
        kind="Actuator report",
        title=f"{model.labels.command} → {model.labels.output}",
        subtitle=runs.subtitle(fitted, tests),
        headlines=[*accuracy.headlines(model, comparison, fitted), _speed(model)],
        cautions=[
            *([UNLIKE_FLEET] if model.evidence and model.evidence.unlike_fleet else ()),
            *accuracy.cautions(comparison),
            *_command_cautions(model, fitted, tests),
            *_reach_cautions(model, fitted),
        ],
        sections=[
            Section("Summary", facts=model.summary()),
            _curve_section(model, fitted),
            accuracy.prediction_section(model, comparison),
            accuracy.residual_section(model, comparison),
            _coverage_section(model, fitted, held_out),
            accuracy.logs_section(fitted, tests),
        ],
    )


def _implied_fit(model: Actuator) -> Fit | None:
    """Return a fit that could have made `model`, or None if that took a prior or no fit at all."""
    if model.evidence is None or model.evidence.unlike_fleet is not None:
        return None
    basis = model.spline.basis
    return partial(
        fit_actuator,
        dynamics="static" if model.is_static else "auto",
        curve=get_args(CurveChoice)[basis.degree if basis.family == "polynomial" else 0],
    )


def _draw_maps(figure: Figure | SubFigure, model: Actuator, logs: list[Log]) -> None:
    curve, inverse = figure.subplots(1, 2, width_ratios=(3, 2))
    panels.draw_curve(curve, model, logs)
    panels.draw_inverse(inverse, model)


def _speed(model: Actuator) -> Headline:
    if model.is_static:
        return Headline("Dynamics", "static", "each row is a steady point")
    unit = "s" if model.dt else "samples"
    delay = quantity(model.dead_time, unit) if "dead time" in model.features else "none"
    return Headline("Time constant", quantity(model.time_constant, unit), f"dead time: {delay}")


def _curve_section(model: Actuator, logs: list[Log]) -> Section:
    sentences = ["The output at which each command settles, and the command for each output."]
    if not model.is_static:
        sentences.append(
            f"Dark points are readings where the model is within {SETTLED:.0%} of the curve's "
            "span from rest. Pale points were still moving: the way left to go is added from the "
            "model, so they are weaker evidence."
        )
    if "conditions" in model.features:
        references = zip(model.labels.conditions, model.conditions, strict=True)
        levels = [f"{label.name} = {quantity(c.reference, label.unit)}" for label, c in references]
        sentences.append(f"The curve and the points are referred to {', '.join(levels)}.")
    sentences.append(_band_sentence(model))
    image = picture(lambda figure: _draw_maps(figure, model, logs), _CURVE_HEIGHT)
    return Section("Curve and inverse", " ".join(sentences), image)


def _band_sentence(model: Actuator) -> str:
    if model.evidence is None:
        return "The model holds no record of a fit, so the curve has no uncertainty band."
    low, high = model.band(np.linspace(*model.command_range, 101), panels.LEVEL)
    typical = quantity(float(np.median(high - low)) / 2.0, model.labels.output.unit)
    return f"The band, typically ±{typical}, is the uncertainty of the curve, not of one reading."


def _coverage_section(model: Actuator, logs: list[Log], held_out: list[Log]) -> Section:
    text = "Where there are few readings, the curve rests on its smoothness more than on data."
    image = picture(lambda f: panels.draw_coverage(f.subplots(), model, logs, held_out), 2.0)
    return Section("Command coverage", text, image)


def _command_cautions(model: Actuator, logs: list[Log], tests: list[Log]) -> Iterator[str]:
    (low, high), unit = model.command_range, model.labels.command.unit
    levels = np.unique(np.clip(np.append(runs.read_commands(logs), (low, high)), low, high))
    gap = int(np.diff(levels).argmax())
    if levels[gap + 1] - levels[gap] > 0.25 * (high - low):
        yield (
            f"No reading has a command between {quantity(levels[gap])} and "
            f"{quantity(levels[gap + 1], unit)}, so the curve there is an interpolation."
        )
    tested, margin = runs.read_commands(tests), 0.02 * (high - low)
    if outside := np.count_nonzero((tested < low - margin) | (tested > high + margin)):
        yield (
            f"{outside:,} of the {len(tested):,} test readings have commands outside the fitted "
            f"{quantity(low)} to {quantity(high, unit)}, where the curve is an extrapolation."
        )


def _reach_cautions(model: Actuator, logs: list[Log]) -> Iterator[str]:
    readings, unit = runs.readings(logs), model.labels.output.unit
    lowest, highest = readings.min(), readings.max()
    bottom, top = np.sort(model.curve(model.spline.branch()))
    if max(lowest - bottom, top - highest) > 0.15 * (top - bottom):
        yield (
            f"The curve runs from {quantity(bottom)} to {quantity(top, unit)}, but the readings "
            f"only from {quantity(lowest)} to {quantity(highest, unit)}. The rest is inferred, "
            "not seen. Hold the extreme commands until the output settles to confirm it."
        )
