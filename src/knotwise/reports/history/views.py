"""What `plot` and `report` show of a history model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...physics.history import History
from ...physics.history.record import Records, as_records, input_labels
from ..figures import MEASURED, MODEL, WIDTH, name_axes, picture, trace
from ..page import Headline, Page, Section, Table
from ..text import quantity, shortened

_ROW_HEIGHT = 2.2
_MOST_PANELS = 8


def draw(figure: Figure, model: History, logs: Records | None) -> None:
    """Draw each output against its prediction or, without `logs`, what the model has learned."""
    if logs is None:
        _draw_parts(figure, model)
        return
    records, labels = as_records(logs, model.labels), model.output_labels[:_MOST_PANELS]
    predicted, measured = model.predict(records), np.vstack([part.outputs for part in records])
    time = np.arange(len(measured), dtype=np.float64) * (model.dt or 1.0)
    figure.set_size_inches(WIDTH, _ROW_HEIGHT * len(labels))
    panels = figure.subplots(len(labels), sharex=True, squeeze=False)[:, 0]
    for output, axes in enumerate(panels):
        trace(axes, time, measured[:, output], MEASURED, "measured", lw=0.6)
        trace(axes, time, predicted[:, output], MODEL, "predicted")
        name_axes(axes, y=labels[output])
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    panels[-1].set_xlabel("time (s)" if model.dt else "row")


def _draw_parts(figure: Figure, model: History) -> None:
    flat = len(model.weights) and not np.diff(model.maps).any()
    labels = input_labels(model.labels)[: 0 if flat else _MOST_PANELS]
    count = len(labels) + bool(len(model.weights))
    rows, columns = -(-count // 3), min(count, 3)
    figure.set_size_inches(WIDTH, _ROW_HEIGHT * rows + 0.4)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for signal, label in enumerate(labels):
        _draw_maps(panels[signal], model, signal)
        name_axes(panels[signal], label, "effect when held")
    if labels:
        panels[0].legend()
    if len(model.weights):
        panels[-1].plot(model.smoother, ".-", ms=2, color=MODEL)
        name_axes(panels[-1], "lag (rows)", "smoother of the terms")


def _draw_maps(axes: Axes, model: History, signal: int) -> None:
    basis = model.bases[signal]
    points = np.linspace(basis.low, basis.high, 100)
    held = np.tensordot(model.filters.sum(axis=1), model.maps[signal], 1)
    for channel, coefficients in enumerate(held[:_MOST_PANELS]):
        name = f"channel {channel + 1}" if model.mixed else model.output_labels[channel]
        axes.plot(points, basis.design(points) @ coefficients, label=shortened(name, 24))


def describe(model: History, logs: Records | None, test: Records | None) -> Page:
    """Return the page of `model`."""
    given = {name: part for name, part in (("Training", logs), ("Test", test)) if part is not None}
    errors = {"Held out in turn": model.validation}
    for name, records in given.items():
        squares = model.errors(records) ** 2
        readings = np.maximum(np.isfinite(squares).sum(axis=0), 1)
        errors[name] = np.sqrt(np.nansum(squares, axis=0) / readings)
    rows = [
        [label.name, *(quantity(float(each[output]), label.unit) for each in errors.values())]
        for output, label in enumerate(model.output_labels)
    ]
    note = "The held-out parts also chose the window and the shrinkage, so they flatter a little."
    sections = [
        Section("RMS error", table=Table(["Output", *errors], rows), notes=[note]),
        Section("Model", picture=_picture(model, None), facts=model.summary()),
        *(Section(f"{name} data", picture=_picture(model, part)) for name, part in given.items()),
    ]
    headlines = [
        Headline(f"{name} RMS error", quantity(model.score(part))) for name, part in given.items()
    ]
    empty = not len(model.weights) and not np.diff(model.maps).any()
    caution = "No input helped on held-out data. Add physical terms, or record more varied runs."
    title = shortened(model.labels.output)
    return Page(
        "History report", title, "From a finite history", headlines, [caution] * empty, sections
    )


def _picture(model: History, records: Records | None) -> str:
    return picture(lambda figure: draw(figure, model, records), _ROW_HEIGHT)
