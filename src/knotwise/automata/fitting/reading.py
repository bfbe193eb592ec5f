"""Labelled trajectories, from arrays or from a table with a row for each point."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..._core.arrays import Array, Mask, as_signal
from ..._core.errors import ArgumentError, LogError
from ...logs.formats.sources import open_table
from ...logs.labels import fold
from ...logs.tables.numbers import is_gap
from ...logs.tables.table import Block, Table
from ..regions import MAX_POINTS, as_points

MAX_TRAJECTORIES = 100_000

_HEADINGS = (
    ("trajectory", "trajectory id", "trajectory_id", "id"),
    ("x",),
    ("y",),
    ("accepted", "label"),
)
_CLOCKS = "time", "t", "timestamp", "step"
_VERDICTS = {"yes": "1", "no": "0", "accepted": "1", "rejected": "0"}


def as_examples(trajectories: Any, labels: Any) -> tuple[list[Array], Mask]:
    """Return each trajectory's points, and whether it was accepted."""
    if isinstance(trajectories, str | os.PathLike | Mapping) or hasattr(trajectories, "columns"):
        if labels is not None:
            raise ArgumentError("A table's labels are its column 'accepted'. Leave labels out.")
        return _read(trajectories)
    if labels is None or not np.iterable(trajectories):
        raise ArgumentError("Give a list of (n, 2) arrays and their labels, or a table's path.")
    paths = [as_points(path, f"Trajectory {index}") for index, path in enumerate(trajectories)]
    _check_size(len(paths), sum(map(len, paths)))
    verdicts = as_signal(labels, "labels")
    if len(verdicts) != len(paths) or not np.isin(verdicts, (0, 1)).all():
        raise ArgumentError(
            f"labels must be True or False for each of the {len(paths)} trajectories."
        )
    return paths, verdicts == 1.0


def _check_size(trajectories: int, points: int) -> None:
    if trajectories > MAX_TRAJECTORIES or points > MAX_POINTS:
        raise ArgumentError(
            f"A fit takes at most {MAX_TRAJECTORIES:,} trajectories and {MAX_POINTS:,} points, "
            f"not {trajectories:,} and {points:,}. Keep a part, or every tenth point."
        )


def _read(source: Any) -> tuple[list[Array], Mask]:
    with open_table(source, None, None, None) as table:
        columns = [_required(table, names) for names in _HEADINGS]
        clocks = [c for c in _matching(table, _CLOCKS) if table.columns[c].kind != "other"]
        _number_words(table, columns)
        values = table.read(columns + clocks[:1])
    ids, x, y, verdicts = (values[column] for column in columns)
    times = values[clocks[0]] if clocks else np.zeros(len(ids))

    def refuse(bad: Mask, problem: str) -> None:
        if bad.any():
            raise LogError(f"{table.source}, {table.place(int(bad.argmax()))}: {problem}.")

    refuse(~np.isfinite(ids + x + y), "the id, x or y is missing. Fill it or drop the row")
    refuse(~np.isfinite(times), "the time is missing. Fill it or drop the row")
    _, first, owners = np.unique(ids, return_index=True, return_inverse=True)
    _check_size(len(first), len(ids))
    # A label may stand on only one of its trajectory's rows.
    labels, given = np.full(len(first), np.nan), ~np.isnan(verdicts)
    labels[owners[given][::-1]] = verdicts[given][::-1]
    refuse(~np.isin(labels[owners], (0, 1)), "accepted must be 1 or 0, true or false, or yes or no")
    refuse(
        given & (verdicts != labels[owners]),
        "accepted changes within a trajectory. Give it one label",
    )
    # Rows of several trajectories may be interleaved.
    points = as_points(np.column_stack([x, y])[np.lexsort((times, owners))], "x and y")
    paths, order = np.split(points, np.bincount(owners).cumsum()[:-1]), np.argsort(first)
    return [paths[index] for index in order], labels[order] == 1.0


def _matching(table: Table, names: tuple[str, ...]) -> list[int]:
    return [i for name in names for i, c in enumerate(table.columns) if c.label.matches(name)]


def _required(table: Table, names: tuple[str, ...]) -> int:
    if found := _matching(table, names):
        return found[0]
    headings = ", ".join(str(column.label) for column in table.columns)
    raise LogError(
        f"{table.source} has no column {names[0]!r}. Its columns are: {headings}. Name them "
        "trajectory, x, y and accepted."
    )


def _number_words(table: Table, columns: list[int]) -> None:
    """Let `table`, which reads only numbers, take names for ids and yes or no for labels."""
    blocks, codes = table.blocks, dict[str, int]()
    named, worded = (table.columns[columns[i]].kind == "other" for i in (0, 3))

    def numbered(wanted: list[int]) -> Iterator[Block]:
        for places, (ids, x, y, verdicts, *times) in blocks(wanted):
            if named:
                names = (str(cell).strip() for cell in ids)
                ids = np.array(
                    [np.nan if is_gap(n) else codes.setdefault(n, len(codes)) for n in names]
                )
            if worded:
                verdicts = [_VERDICTS.get(fold(str(v)), str(v)) for v in verdicts]
            yield Block(places, [ids, x, y, verdicts, *times])

    table.blocks = numbered
