"""What `plot` and `report` show of a prior."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._core.errors import ArgumentError
from ..._model import Logs, as_logs
from ...actuators import Prior
from ...actuators.geometry import FleetMap
from ..actuator.steady import steady_points
from ..figures import MEASURED, WIDTH, dots, picture
from ..page import Headline, Page, Section, Table
from ..text import quantity
from . import panels

_HEIGHT, _LISTED = 3.6, 6


def draw(figure: Figure, prior: Prior, logs: Logs | None) -> None:
    """Draw the units' curves with the readings of any `logs`, the modes and the map."""
    figure.set_size_inches(WIDTH, 2 * _HEIGHT)
    grid = figure.add_gridspec(2, 2)
    _draw_curves(figure.add_subplot(grid[0, :]), prior, logs)
    panels.draw_modes(figure.add_subplot(grid[1, 0]), prior)
    _draw_map(figure.add_subplot(grid[1, 1]), prior)


def describe(prior: Prior, logs: Logs | None, test: Logs | None) -> Page:
    """Return the page of `prior`, with the readings of any `logs` over its curves."""
    if test is not None:
        raise ArgumentError("A prior has no test error. Fit a unit with it, and report that model.")
    labels = prior.typical.labels
    curves = picture(lambda figure: _draw_curves(figure.subplots(), prior, logs), _HEIGHT)
    chart = picture(lambda figure: _draw_map(figure.subplots(), prior), _HEIGHT)
    return Page(
        kind="Prior report",
        title=f"{labels.command} → {labels.output}",
        subtitle="How the units of one type vary",
        headlines=[
            Headline("Units", str(len(prior.names))),
            Headline("Modes", str(prior.rank)),
            Headline("Usual noise", quantity(prior.noise, labels.output.unit)),
        ],
        cautions=[],
        sections=[
            Section("The typical unit", facts=prior.typical.summary()),
            Section("Curves", picture=curves),
            modes_section(prior),
            Section("Fleet map", panels.MAP_TEXT, chart),
        ],
    )


def modes_section(prior: Prior) -> Section:
    """Return the leading modes, over a table of their sizes."""
    unit, total = prior.typical.labels.output.unit, float(prior.spreads @ prior.spreads) or 1.0
    rows = [
        (str(number), quantity(spread, unit), f"{spread**2 / total:.1%}")
        for number, spread in enumerate(prior.spreads[:_LISTED], 1)
    ]
    text = (
        f"The ways in which the curves of the prior's {len(prior.names)} units differ from their "
        f"mean, each drawn at one standard deviation. The prior has {prior.rank} in all."
    )
    image = picture(lambda figure: panels.draw_modes(figure.subplots(), prior), 3.2)
    table = Table(("Mode", "Standard deviation", "Share of variance"), rows)
    return Section("Modes", text, image, table=table)


def _draw_curves(axes: Axes, prior: Prior, logs: Logs | None) -> None:
    typical = prior.typical
    commands = np.linspace(*typical.command_range, 201)
    axes.plot(commands, typical.curve(commands), color=MEASURED, lw=1.8, zorder=3, label="mean")
    if logs is not None:
        points = steady_points(typical, as_logs(logs))
        dots(axes, points.commands, points.outputs, MEASURED, "readings")
    panels.draw_curves(axes, list(prior.units.values()), [], typical.labels)


def _draw_map(axes: Axes, prior: Prior) -> None:
    models = list(prior.units.values())
    places = dict(zip(prior.units, FleetMap.of(models).place(models), strict=True))
    panels.draw_map(axes, places, prior.typical.labels)
