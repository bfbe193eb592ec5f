"""The table with one row for each log."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..actuators import Actuator
from ..reports.tables import write_rows
from .outputs import SUMMARY, load_model
from .result import Fleet, Unit

_FIGURES = ("rows", "rmse", "unit", "output_start", "output_end", "dt", "time_constant")
COLUMNS = ("name", "status", "file", *_FIGURES, "features", "map_x", "map_y", "deviation", "notes")


def summary_table(fleet: Fleet, logs: Mapping[str, str]) -> bytes:
    """Return CSV with a row for each of the named `logs`, holding one model at a time."""
    text = io.StringIO()
    write_rows(text, _rows(fleet, logs))
    # Without the byte-order mark, Excel reads UTF-8 in the system's own encoding.
    return text.getvalue().encode("utf-8-sig")


def is_summary(path: Path) -> bool:
    """Tell whether `path` is the summary of this or any other run, and so no log."""
    try:
        if path.name != SUMMARY or not path.is_file():
            return False
        with path.open("rb") as file:
            return ",".join(COLUMNS[:5]).encode() in file.read(64)
    except OSError:
        return False


def _rows(fleet: Fleet, logs: Mapping[str, str]) -> Iterator[list[object]]:
    yield list(COLUMNS)
    units = {unit.name: unit for unit in fleet.units}
    for name, log in logs.items():
        if unit := units.get(name):
            status = "outlier" if unit.is_outlier else "ok"
            yield [name, status, log, *_figures(unit, load_model(unit.model)), unit.notes]
        else:
            yield [name, "failed", log, *[None] * (len(COLUMNS) - 4), fleet.failures[log]]


def _figures(unit: Unit, model: Actuator) -> list[object]:
    ends = model.curve(model.command_range).tolist()
    fit = [unit.rows, unit.rmse, model.labels.output.unit, *ends]
    return [*fit, model.dt, model.time_constant, ", ".join(model.features), *unit.place]
