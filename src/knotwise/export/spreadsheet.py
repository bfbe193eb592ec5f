"""The curve and its inverse as CSV tables."""

import io

import numpy as np

from .._core.arrays import Array, Range
from .._core.errors import ArgumentError
from ..actuators import Actuator
from ..reports.tables import write_rows
from .bundle import Export, require_actuator
from .names import check_name

_MAX_ROWS = 100_000
# A CSV file has no comments, so these headings are also what tells a table from a log.
_SETTLED, _WANTED = "settled output: ", "wanted output: "


def to_csv(
    model: Actuator, name: str = "actuator", *, command_limits: Range | None = None, rows: int = 101
) -> Export:
    """Return NAME_curve.csv at evenly spaced commands, and NAME_inverse.csv at such outputs.

    The facts give the largest error of interpolating each, sampled at 16 points between rows.
    """
    require_actuator(model)
    check_name(name)
    if not isinstance(rows, int | np.integer) or not 2 <= rows <= _MAX_ROWS:
        raise ArgumentError(f"rows must be a whole number from 2 to {_MAX_ROWS}, not {rows!r}.")
    limits, count = model.limits(command_limits), 16 * (rows - 1) + 1
    least, most = sorted(model.curve(model.spline.branch(limits)))
    commands, outputs = np.linspace(*limits, count), np.linspace(least, most, count)
    command, output = f"command: {model.labels.command}", model.labels.output
    curve, curve_error = _table([command, f"{_SETTLED}{output}"], commands, model.curve(commands))
    inverse, inverse_error = _table(
        [f"{_WANTED}{output}", command], outputs, model.inverse(outputs, command_limits=limits)
    )
    return Export(
        {f"{name}_curve.csv": curve, f"{name}_inverse.csv": inverse},
        {"max_output_error": curve_error, "max_command_error": inverse_error},
        marks=(_SETTLED, _WANTED),
    )


def _table(headings: list[str], points: Array, values: Array) -> tuple[str, float]:
    text, kept = io.StringIO(), np.column_stack([points, values])[::16]
    write_rows(text, [headings, *kept.tolist()])
    return text.getvalue(), float(np.abs(np.interp(points, *kept.T) - values).max())
