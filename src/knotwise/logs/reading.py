"""From a file or a DataFrame to a log."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError, LogError
from .clock import is_clock
from .formats.sources import open_table
from .labels import Labels, joined
from .log import Log
from .tables.roles import Roles, assign_roles
from .tables.table import Table
from .tables.units import check_time_unit, in_seconds


def read_log(
    source: Any,
    *,
    command: str | None = None,
    output: str | Sequence[str] | None = None,
    time: str | None = None,
    dt: float | None = None,
    conditions: str | Sequence[str] = (),
    time_unit: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Log:
    """Read a log from a text table, an xlsx, mat, npz or parquet file, or a DataFrame.

    Whatever was dropped or assumed is listed in the log's `notes`.

    Parameters
    ----------
    source : path, DataFrame or dict of columns
    command, output : str, optional
        Column names, matched without regard to case or a bracketed unit. A list of outputs
        gives several sensors. They may be left out where the headings leave no doubt.
    time : str, optional
        The column of time stamps. A clearly named one is found, unless `dt` is given.
    dt : float, optional
        The sample period in seconds.
    conditions : list of str
        Columns of other measured signals, such as supply voltage.
    time_unit : {"ns", "us", "ms", "s", "min", "h", "days"}, optional
        The unit of a time column of numbers. By default it is taken from the heading.
    sheet : str, optional
        The sheet of a workbook that has several tables.
    decimal : {".", ","}, optional
        The decimal mark, for a file in which every number could be read both ways.
    encoding : str, optional
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    """
    check_time_unit(time_unit)
    if decimal not in (None, ".", ","):
        raise ArgumentError(f"decimal must be '.' or ',', not {decimal!r}.")
    with open_table(source, sheet, encoding, decimal) as table:
        roles = assign_roles(
            table,
            None if command is None else str(command),
            _names(output),
            None if time is None else str(time),
            _names(conditions),
            find_time=dt is None,
        )
        clock = [] if roles.time is None else [roles.time]
        values = table.read([roles.command, *roles.outputs, *roles.conditions, *clock])
    _check_filled(table, values, [roles.command, *roles.outputs, *roles.conditions])
    seconds = _seconds(table, values, roles.time, time_unit, named=time is not None)
    return _as_log(table, values, roles, seconds, dt)


def _names(names: object) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


def _check_filled(table: Table, values: dict[int, Array], signals: list[int]) -> None:
    for column in signals:
        if np.isnan(values[column]).all():
            raise LogError(
                f"In {table.source}, the column {table.columns[column].label} has no values. "
                "Choose another column, or check that its signal was recorded."
            )


def _seconds(
    table: Table, values: dict[int, Array], column: int | None, unit: str | None, *, named: bool
) -> Array | None:
    if column is None:
        return None
    time, (label, kind) = values[column], table.columns[column]
    stamps = time[~np.isnan(time)] if np.isnan(time).any() else time
    if not named and not (is_clock(stamps) or is_clock(stamps[::-1])):
        table.notes.append(f"Ignored the column {label}, which does not run like a clock.")
        return None
    return time if kind == "stamp" else in_seconds(time, label, unit, table.source, table.notes)


def _as_log(
    table: Table, values: dict[int, Array], roles: Roles, time: Array | None, dt: float | None
) -> Log:
    label = [column.label for column in table.columns]
    names = [label[column].name for column in roles.conditions]
    if len(set(names)) < len(names):
        names = [str(label[column]) for column in roles.conditions]
    sensors = [values[column] for column in roles.outputs]
    return Log(
        values[roles.command],
        sensors[0] if len(sensors) == 1 else np.column_stack(sensors),
        dt,
        time=time,
        conditions={name: values[c] for name, c in zip(names, roles.conditions, strict=True)},
        labels=Labels(
            label[roles.command],
            joined([label[column] for column in roles.outputs]),
            None if time is None or roles.time is None else label[roles.time],
            tuple(label[column] for column in roles.conditions),
        ),
        source=table.source,
        notes=table.notes,
        place=table.place,
        copy=False,
    )
