"""Labelled trajectories, from arrays or from a table with a row for each point."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..._core.arrays import Array, Mask, as_signal
from ..._core.errors import ArgumentError, LogError
from ...logs.labels import fold
from ...logs.numbers import is_gap
from ...logs.sources import open_table
from ...logs.table import Block, Table
from ..regions import as_points

_HEADINGS = (
    ("trajectory", "trajectory id", "trajectory_id", "id"),
    ("x",),
    ("y",),
    ("accepted", "label"),
)


def as_examples(trajectories: Any, labels: Any) -> tuple[list[Array], Mask]:
    """Return each trajectory's points, and whether it was accepted."""
    if isinstance(trajectories, str | os.PathLike | Mapping) or hasattr(trajectories, "columns"):
        if labels is not None:
            raise ArgumentError("A table's labels are its column 'accepted'. Leave labels out.")
        return _read(trajectories)
    if labels is None or not np.iterable(trajectories):
        raise ArgumentError("Give a list of (n, 2) arrays and their labels, or a table's path.")
    paths = [as_points(path, f"Trajectory {index}") for index, path in enumerate(trajectories)]
    verdicts = as_signal(labels, "labels")
    if len(verdicts) != len(paths) or not np.isin(verdicts, (0, 1)).all():
        raise ArgumentError(
            f"labels must be True or False for each of the {len(paths)} trajectories."
        )
    return paths, verdicts == 1.0


def _read(source: Any) -> tuple[list[Array], Mask]:
    with open_table(source, None, None, None) as table:
        columns = [_column(table, names) for names in _HEADINGS]
        _number_words(table, columns)
        values = table.read(columns)
    ids, x, y, verdicts = (values[column] for column in columns)

    def refuse(bad: Mask, problem: str) -> None:
        if bad.any():
            raise LogError(f"{table.source}, {table.place(int(bad.argmax()))}: {problem}.")

    refuse(~np.isfinite(ids + x + y), "the id, x or y is missing. Fill it or drop the row")
    refuse(~np.isin(verdicts, (0, 1)), "accepted must be 1 or 0, true or false, or yes or no")
    _, first, owners = np.unique(ids, return_index=True, return_inverse=True)
    refuse(
        verdicts != verdicts[first][owners],
        "accepted changes within a trajectory. Give it one label",
    )
    # Rows of several trajectories may be interleaved. Each keeps the order of the table.
    rows = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
    rows.sort(key=lambda own: int(own[0]))
    return [np.column_stack([x[own], y[own]]) for own in rows], verdicts[np.sort(first)] == 1.0


def _column(table: Table, names: tuple[str, ...]) -> int:
    for name in names:
        for index, column in enumerate(table.columns):
            if column.label.matches(name):
                return index
    found = ", ".join(str(column.label) for column in table.columns)
    raise LogError(
        f"{table.source} has no column {names[0]!r}. Its columns are: {found}. Name them "
        "trajectory, x, y and accepted."
    )


def _number_words(table: Table, columns: list[int]) -> None:
    """Let `table`, which reads only numbers, take names for ids and yes or no for labels."""
    blocks, codes = table.blocks, dict[str, int]()
    named, worded = (table.columns[columns[i]].kind == "other" for i in (0, 3))

    def numbered(wanted: list[int]) -> Iterator[Block]:
        for places, (ids, x, y, verdicts) in blocks(wanted):
            if named:
                names = (str(cell).strip() for cell in ids)
                ids = np.array(
                    [np.nan if is_gap(n) else codes.setdefault(n, len(codes)) for n in names]
                )
            if worded:
                verdicts = [{"yes": "1", "no": "0"}.get(fold(str(v)), str(v)) for v in verdicts]
            yield Block(places, [ids, x, y, verdicts])

    table.blocks = numbered
