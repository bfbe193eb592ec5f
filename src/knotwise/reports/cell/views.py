"""What `plot` and `report` show of a battery cell."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure, SubFigure

from ..._model import Logs
from ...physics.cells import Cell, fit_cell
from .. import laws
from ..comparison import Fit
from ..figures import MEASURED, MODEL, name_axes
from ..page import Page
from . import words
from .linear import fit_linear

_POINTS = 400


def draw(figure: Figure, model: Cell, logs: Logs | None) -> None:
    """Draw the open-circuit curve and the resistance, over the free run of any `logs`."""
    laws.draw(figure, partial(_draw_curves, model=model), model, logs)


def describe(model: Cell, logs: Logs | None, test: Logs | None, refit: Fit | None = None) -> Page:
    """Return the page of `model`, which was fitted to `logs`."""
    curves = (
        "The voltage at rest, and the resistance to a small current, over the surface charge. "
        "Charge counts from the lowest in the fitted logs. The resistance leaves out diffusion "
        "and self-heating, and is only known in a direction that the logs drive."
    )
    untimed = "The logs have no times, so charges and lags take each row as a second."
    return laws.Account(
        words.facts(model),
        "Curves",
        curves,
        partial(_draw_curves, model=model),
        baseline="a capacitor behind a resistor",
        law="the open-circuit curve",
        cautions=[untimed] if model.dt is None else [],
    ).page(model, *laws.fitted_and_tests(logs, test), refit or fit_cell, fit_linear)


def _draw_curves(figure: Figure | SubFigure, model: Cell) -> None:
    rest, resistance = figure.subplots(1, 2)
    charges = np.linspace(*model.charge_range, _POINTS)
    rest.plot(charges, model.open_circuit(charges), color=MODEL)
    spans = (words.PULSE_SECONDS, f"{words.PULSE_SECONDS:g} s", "-"), (np.inf, "steady", "--")
    for charging, way, color in ((False, "discharging", MODEL), (True, "charging", MEASURED)):
        for seconds, span, style in spans:
            values = model.resistance(charges, seconds, charging=charging)
            resistance.plot(charges, values, color=color, ls=style, label=f"{way}, {span}")
    resistance.set_ylim(0.0, 1.1 * resistance.get_ylim()[1])
    resistance.legend()
    charge = _with_unit("charge", words.charge_unit(model))
    ohms = _with_unit("resistance", words.resistance_unit(model))
    name_axes(rest, charge, model.labels.output, "Open-circuit voltage")
    name_axes(resistance, charge, ohms, "Resistance")


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
