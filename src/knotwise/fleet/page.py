"""The report of a run. Its size does not grow with the fleet."""

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np

from ..actuators.geometry.fleet_map import OUTLIER
from ..logs import Labels
from ..reports.figures import picture
from ..reports.page import Headline, Page, Section, Table, render
from ..reports.prior import panels
from ..reports.prior.views import modes_section
from ..reports.text import quantity, shortened
from .outputs import SUMMARY, load_model
from .pooling import sample
from .result import Fleet

_CURVES, _LISTED = 120, 30


def fleet_page(fleet: Fleet) -> str:
    """Return the HTML."""
    labels = (fleet.prior.typical if fleet.prior else load_model(fleet.units[0].model)).labels
    error = quantity(float(np.median([unit.rmse for unit in fleet.units])), labels.output.unit)
    bad = [f"Files that could not be fitted: {len(fleet.failures):,}. They are listed at the end."]
    page = Page(
        kind="Fleet report",
        title=f"{labels.command} → {labels.output}",
        subtitle=f"One model for each log. {SUMMARY} has a row for each.",
        headlines=[
            Headline("Units", f"{len(fleet.units):,}", "fitted, each on its own"),
            Headline("Outliers", f"{len(fleet.outliers):,}", "in curve or time constant"),
            Headline("Bad files", f"{len(fleet.failures):,}", "have no model"),
            Headline("Median RMS error", error, "on the fitted rows"),
        ],
        cautions=[*(bad if fleet.failures else ()), *fleet.notes],
        sections=list(_sections(fleet, labels)),
    )
    return render(page)


def _sections(fleet: Fleet, labels: Labels) -> Iterator[Section]:
    usual = sample([unit for unit in fleet.units if not unit.is_outlier], _CURVES)
    groups = usual, fleet.outliers[:_LISTED]
    plain, odd = ([load_model(unit.model) for unit in group] for group in groups)
    text = f"The steady curves of {len(plain) + len(odd)} of the {len(fleet.units):,} units."
    image = picture(lambda figure: panels.draw_curves(figure.subplots(), plain, odd, labels), 3.8)
    yield Section("Curves", text, image)
    if fleet.prior:
        yield modes_section(fleet.prior)
    places = {unit.name: unit.place for unit in fleet.units}
    image = picture(lambda figure: panels.draw_map(figure.subplots(), places, labels), 4.2)
    yield Section("Fleet map", panels.MAP_TEXT, image)
    yield _outliers(fleet, labels)
    if fleet.failures:
        # Folders mean nothing to whoever is sent the page.
        listed = list(fleet.failures.items())[:_LISTED]
        notes = [shortened(_without_folder(path, why), 500) for path, why in listed]
        yield Section("Bad files", _more(len(fleet.failures)), notes=notes)


def _outliers(fleet: Fleet, labels: Labels) -> Section:
    text = (
        f"A unit is flagged when its time constant, or its curve at any command, is over "
        f"{OUTLIER:g} robust standard deviations from the fleet's median. "
        "With fewer than five units, none is. "
    )
    rows = [
        (unit.name, quantity(unit.place.deviation), quantity(unit.rmse, labels.output.unit))
        for unit in fleet.outliers[:_LISTED]
    ]
    if not rows:
        return Section("Outliers", text + "None is flagged.")
    table = Table(("Unit", "Deviation", "RMS error"), rows)
    return Section("Outliers", text + _more(len(fleet.outliers)), table=table)


def _without_folder(path: str, reason: str) -> str:
    name = PurePath(path).name
    return reason.replace(path, name) if path in reason else f"{name}: {reason}"


def _more(count: int) -> str:
    return f"The first {_LISTED} of {count:,}. {SUMMARY} has them all." if count > _LISTED else ""
