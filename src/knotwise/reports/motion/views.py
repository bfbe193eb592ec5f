"""What `plot` and `report` show of a mechanism."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure, SubFigure

from ..._model import Logs
from ...physics.motion import Motion, fit_motion
from ...physics.motion.forms import KNEE
from .. import laws
from ..comparison import Fit
from ..figures import FAINT, MODEL, name_axes
from ..page import Headline, Page
from . import words

_POINTS = 400


def draw(figure: Figure, model: Motion, logs: Logs | None) -> None:
    """Draw the laws, over the free run of any `logs`."""
    laws.draw(figure, partial(_draw_laws, model=model), model, logs)


def describe(model: Motion, logs: Logs | None, test: Logs | None, refit: Fit | None = None) -> Page:
    """Return the page of `model`, which was fitted to `logs`."""
    fitted, tests = laws.fitted_and_tests(logs, test)
    forced = any(np.ptp(log.command) for log in fitted)
    fit = partial(fit_motion, inertia=model.inertia if model.driven and not forced else None)
    linear = partial(fit, friction="viscous", restoring="linear")
    refit = refit or (None if "given" in model.forms else fit)
    verdict = "passive" if model.friction.passivity().passive else "not passive"
    text = (
        "The friction at each velocity, the power that it absorbs, and the restoring force. "
        "Passivity is decided from the law's polynomial pieces, at every speed and not only "
        "those drawn."
    )
    return laws.Account(
        words.facts(model),
        "Laws",
        text,
        partial(_draw_laws, model=model),
        baseline="a mass, a damper and a spring",
        law="the restoring force",
        headlines=[Headline("Passivity", verdict, words.passivity(model))],
        cautions=list(_cautions(model)),
    ).page(model, fitted, tests, refit, linear)


def _draw_laws(figure: Figure | SubFigure, model: Motion) -> None:
    friction, power, restoring = figure.subplots(1, 3)
    law, basis = model.friction, model.restoring.basis
    force = model.labels.command if model.driven else "force per unit of inertia"
    top = (basis.high - basis.low) / model.timescale / 2 if model.forms[0] == "given" else 0.0
    velocities = np.linspace(-1.0, 1.0, _POINTS) * (top or law.knee / KNEE)
    for position in np.linspace(*law.span, law.levels.shape[1]):
        friction.plot(velocities, law(velocities, position), color=MODEL)
        power.plot(velocities, velocities * law(velocities, position), color=MODEL)
    positions = np.linspace(basis.low, basis.high, _POINTS)
    restoring.plot(positions, model.restoring(positions), color=MODEL)
    name_axes(friction, "velocity", force, "Friction")
    name_axes(power, "velocity", "power", "Power absorbed")
    name_axes(restoring, model.labels.output, force, "Restoring force")
    for axes in (friction, power, restoring):
        axes.axhline(0.0, color=FAINT, lw=0.8)


def _cautions(model: Motion) -> Iterator[str]:
    if not model.friction.passivity().passive:
        yield f"This model is not passive: {words.passivity(model)}."
    if model.forms[0] == "detailed":
        yield (
            "The friction law is shaped to stop drift at the speeds that these logs dwell at. For "
            "the physical curve, feed-forward or other speeds, fit with the spline friction law."
        )
