"""Excel workbooks."""

import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook

from ..._core.errors import LogError
from .. import limits
from ..labels import fold
from ..tables.body import Body
from ..tables.header import HEAD_ROWS, Row, find_header, is_value
from ..tables.lines import COMMENT
from ..tables.numbers import AMBIGUOUS, find_decimal_mark
from ..tables.stamps import as_text
from ..tables.table import Block, Table

_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)""")
_FAR_CELL = re.compile(rb"""r=["'][A-Za-z](?:[A-Za-z]+\d|[7-9]\d{5}|\d{7})""")
"""A cell past column Z or row 699,999. The rectangle up to those is within the limit."""
_BLOCK_ROWS = 500


def open_workbook(path: Path, sheet: str | None) -> Table:
    """Return the table on the named `sheet`, or on the only sheet that has one."""
    if zipfile.is_zipfile(path):
        limits.check_archive(path, limits.MAX_WORKBOOK_BYTES)
        _check_extent(path)
    with CalamineWorkbook.from_path(path) as book:
        name = _choose_sheet(book, sheet, path)
        source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
        top, cells = _cells(book, name)
    head = _rows(cells[:HEAD_ROWS], top)
    columns, end = find_header(head, source)
    body = Body(len(columns), [row for row in head if row.number <= end], "row")

    def blocks(wanted: list[int]) -> Iterator[Block]:
        for start in range(end + 1 - top, len(cells), _BLOCK_ROWS):
            some, first = cells[start : start + _BLOCK_ROWS], top + start
            signals = {column: [row[column] for row in some] for column in {0, *wanted}}
            stamps = any(columns[column].kind == "stamp" for column in wanted)
            if not stamps and set(map(type, chain(*signals.values()))) <= {float, int}:
                yield Block(range(first, first + len(some)), [np.array(signals[c]) for c in wanted])
            else:
                rows = ((row.number, row.cells) for row in _rows(some, first) if not row.comment)
                yield body.block(rows, wanted)
        table.notes.extend(body.notes())

    # Only cells typed as text hold commas, so only those show the writer's notation.
    typed = [cell for row in head for cell in row.cells if "," in cell]
    table = Table(source, columns, blocks, decimal=find_decimal_mark(typed))
    return table


def _check_extent(path: Path) -> None:
    """Refuse a sheet with a far-off cell: calamine allocates the whole rectangle up to it."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not any(map(_FAR_CELL.search, _chunks(archive, member))):
                continue
            width = height = 0
            for cells in filter(None, map(_CELL.findall, _chunks(archive, member))):
                letters, numbers = zip(*cells, strict=True)
                width = max(width, *map(_column_number, set(letters)))
                height = max(height, *map(int, set(numbers)))
                limits.check_size(path, width * height, limits.MAX_SHEET_CELLS, "cells a sheet")


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's bytes in parts that overlap by more than a cell's name."""
    carried = b""
    with archive.open(member) as file:
        while chunk := file.read(2**20):
            yield carried + chunk
            carried = chunk[-32:]


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**place for place, letter in enumerate(letters[:-9:-1]))


def _choose_sheet(book: CalamineWorkbook, sheet: str | None, path: Path) -> str:
    names = book.sheet_names
    if sheet is not None:
        chosen = [name for name in names if fold(name) == fold(str(sheet))]
    else:
        chosen = names if len(names) == 1 else [name for name in names if _has_table(book, name)]
    if len(chosen) != 1:
        problem = f"{len(chosen)} sheets of numbers" if sheet is None else f"no sheet {sheet!r}"
        raise LogError(
            f"{path} has {problem}. Its sheets are: {', '.join(names)}. "
            "Choose one with sheet=, or save it as a file of its own."
        )
    return chosen[0]


def _has_table(book: CalamineWorkbook, name: str) -> bool:
    top, cells = _cells(book, name, HEAD_ROWS)
    return sum(sum(map(is_value, row.cells)) > 1 for row in _rows(cells, top)) > 1


def _cells(book: CalamineWorkbook, name: str, count: int | None = None) -> tuple[int, list[Any]]:
    """Return the number of a sheet's first row, and the cells of its rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    top = sheet.start[0] + 1 if sheet.start else 1
    return top, sheet.to_python(nrows=count, preserve_errors=True)


def _rows(cells: list[Any], top: int) -> list[Row]:
    rows = ([_text(cell) for cell in row] for row in cells)
    return [Row(n, texts, bool(COMMENT.match(texts[0]))) for n, texts in enumerate(rows, top)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # The extra zero keeps 1.234 from ever being read as a thousand and more.
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text
    return as_text(getattr(cell, "value", cell))
