"""What every format is read into: named columns whose cells arrive in blocks of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import LogError
from .. import limits
from ..labels import Label
from .numbers import CellError, is_number, to_numbers
from .stamps import as_seconds, as_text, is_stamp, join_stamps, split_stamps

Kind = Literal["number", "stamp", "other"]


class Column(NamedTuple):
    """A heading, and what the first cells under it look like."""

    label: Label
    kind: Kind


class Block(NamedTuple):
    """Some rows of the columns in use."""

    places: Any
    """The line or row number of each row, as a sequence."""
    cells: Sequence[Any]
    """For each column, an array or a list of strings."""


@dataclass
class Table:
    """A source whose headings are known and whose cells are yet to be read."""

    source: str
    columns: list[Column]
    blocks: Callable[[list[int]], Iterable[Block]]
    """Yields the cells of the columns at the given positions."""
    row_word: str = "row"
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    expected_rows: int = 0
    """A guess that is better high than low: room that stays empty takes no memory."""
    _places: list[Any] = field(default_factory=list)

    def read(self, wanted: list[int]) -> dict[int, Array]:
        """Return the `wanted` columns as floats, with stamps in seconds."""
        stores: dict[int, Any] = dict.fromkeys(wanted)
        rows = 0
        for block in self.blocks(list(stores)):
            self._places.append(block.places)
            self.check_rows(rows + len(block.places), len(stores))
            for column, cells in zip(stores, block.cells, strict=True):
                values = self._step(self._convert, column, cells, rows)
                stores[column] = self._stored(stores[column], rows, values)
            rows += len(block.places)
        if not rows:
            remedy = "Check that each row has one cell under each name."
            raise LogError(" ".join([f"{self.source} has no usable rows.", *self.notes, remedy]))
        return {c: self._step(self._finish, c, stores.pop(c)[:rows], 0) for c in list(stores)}

    def check_rows(self, rows: int, columns: int) -> None:
        """Raise if that many rows and columns are more than can be read."""
        limits.check_size(self.source, rows, limits.MAX_ROWS, "rows")
        limits.check_size(self.source, rows * columns, limits.MAX_VALUES, "values")

    def place(self, row: int) -> str:
        """Say where in the source a row that has been read came from."""
        for places in self._places:
            if row < len(places):
                break
            row -= len(places)
        return f"{self.row_word} {places[row]}"

    def _step(self, step: Callable[[int, Any], Array], column: int, cells: Any, row: int) -> Array:
        try:
            return step(column, cells)
        except CellError as error:
            place, label = self.place(row + error.row), self.columns[column].label
            raise LogError(f"{self.source}, {place}, column {label}: {error}") from None

    def _convert(self, column: int, cells: Any) -> Any:
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "biuf":
                return cells.astype(np.float64, copy=False)
            if cells.dtype.kind in "mM":
                return cells
            if cells.dtype.kind == "S" and self.columns[column].kind == "stamp":
                return split_stamps(cells)
            cells = [as_text(cell) for cell in cells]
        if self.columns[column].kind == "stamp":
            return split_stamps(cells)
        return to_numbers(cells, self.decimal)

    def _stored(self, store: Any, rows: int, values: Any) -> Any:
        """Return the first `rows` of `store`, then `values`, then room for more."""
        # Joining the blocks at the end would hold every value twice.
        end = rows + len(values)
        if not rows or end > len(store):
            room = max(end + rows, min(self.expected_rows, limits.MAX_ROWS))
            kept = store[:rows] if rows else values[:0]
            store = np.empty((room, *values.shape[1:]), values.dtype)
            store[:rows] = kept
        store[rows:end] = values
        return store

    def _finish(self, _: int, values: Array) -> Array:
        if values.dtype.kind in "mM":
            return as_seconds(values)
        return join_stamps(values, self.notes) if values.ndim == 2 else values


def kind_of(cells: Iterable[str]) -> Kind:
    """Return what most of the readable `cells` of a column are."""
    kinds = [number for cell in cells if (number := is_number(cell)) or is_stamp(cell)]
    return "other" if not kinds else "number" if 2 * sum(kinds) >= len(kinds) else "stamp"
