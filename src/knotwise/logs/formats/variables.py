"""Tables made of named arrays: DataFrames, mappings, npz archives and MATLAB variables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.errors import LogError
from .. import limits
from ..labels import Label
from ..signals import as_cells
from ..tables.stamps import as_text, holds_stamps
from ..tables.table import Block, Column, Kind, Table, kind_of

_NESTED = (list, dict, np.ndarray)
_MOST_PARTS = 256
"""The columns of a matrix, or the cells of a cell array, that are offered as signals."""


def open_frame(frame: Any) -> Table:
    """Return the table in a DataFrame. An index that has a name or holds times is a column."""
    if not hasattr(frame, "iloc"):
        arrays = [(str(name), as_cells(frame[name])) for name in frame.columns]
        return _table("the DataFrame", arrays, first_row=0)
    names = (" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns)
    arrays = [(name, as_cells(frame.iloc[:, i])) for i, name in enumerate(names)]
    for level, name in enumerate(frame.index.names):
        index = as_cells(frame.index.get_level_values(level))
        if (name is not None or holds_stamps(index)) and name not in frame.columns:
            arrays.insert(0, ("index" if name is None else str(name), index))
    return _table("the DataFrame", arrays, first_row=0)


def open_npz(path: Path) -> Table:
    """Return the table in a NumPy archive. Pickled objects are refused, as they can run code."""
    limits.check_archive(path, limits.MAX_ARRAY_BYTES)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return open_variables(str(path), dict(archive), first_row=0)


def open_variables(source: str, variables: Mapping[str, Any], first_row: int) -> Table:
    """Return the table of all the vectors in nested `variables`, named as in ``meas.Time``."""
    arrays = [found for name, value in variables.items() for found in _vectors(str(name), value)]
    return _table(source, arrays, first_row)


def _vectors(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    parts: Any = ()
    if isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, list) and any(isinstance(item, _NESTED) for item in value):
        parts = enumerate(value[:_MOST_PARTS], 1)
    elif (array := as_cells(value).squeeze()).dtype.names:
        parts = ((field, array[field]) for field in array.dtype.names)
    elif array.ndim == 2 and min(array.shape) <= _MOST_PARTS:
        parts = enumerate(array.T if array.shape[0] >= array.shape[1] else array, 1)
    elif array.ndim == 1 and len(array):
        yield name, array
    for key, part in parts:
        yield from _vectors(f"{name}.{key}", part)


def _table(source: str, arrays: list[tuple[str, Any]], first_row: int) -> Table:
    def blocks(wanted: list[int]) -> list[Block]:
        names, cells = zip(*(arrays[column] for column in wanted), strict=True)
        if len(set(map(len, cells))) > 1:
            sizes = ", ".join(f"{n} has {len(c)}" for n, c in zip(names, cells, strict=True))
            raise LogError(
                f"In {source}, the signals differ in length: {sizes}. Choose signals of one "
                "recording, or give the period with --dt (dt=) in place of a time column."
            )
        return [Block(range(first_row, first_row + len(cells[0])), cells)]

    return Table(source, [Column(Label.parse(n), _kind(cells)) for n, cells in arrays], blocks)


def _kind(cells: Any) -> Kind:
    if cells.dtype.kind in "biufmM":
        return "stamp" if cells.dtype.kind in "mM" else "number"
    return kind_of(map(as_text, cells[:100]))
