"""Excel workbooks."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineWorkbook

from .._core.errors import LogError
from . import limits
from .body import Body
from .header import HEAD_ROWS, Row, find_header, is_value
from .labels import fold
from .lines import COMMENT
from .numbers import AMBIGUOUS, find_decimal_mark
from .stamps import as_text
from .table import Block, Table

_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)""")


def open_workbook(path: Path, sheet: str | None) -> Table:
    """Return the table on the named `sheet`, or on the only sheet that has one."""
    if zipfile.is_zipfile(path):
        limits.check_archive(path, limits.MAX_WORKBOOK_BYTES)
        _check_extent(path)
    with CalamineWorkbook.from_path(path) as book:
        name = _choose_sheet(book, sheet, path)
        source = f"{path}, sheet {name}" if len(book.sheet_names) > 1 else str(path)
        rows = _rows(book, name)
    columns, end = find_header(rows[:HEAD_ROWS], source)
    body = Body(len(columns), [row for row in rows[:HEAD_ROWS] if row.number <= end], "row")

    def blocks(wanted: list[int]) -> list[Block]:
        data = ((row.number, row.cells) for row in rows if row.number > end and not row.comment)
        block = body.block(data, wanted)
        table.notes.extend(body.notes())
        return [block]

    # Only cells typed as text hold commas, so only those show the writer's notation.
    typed = [cell for row in rows[:HEAD_ROWS] for cell in row.cells if "," in cell]
    table = Table(source, columns, blocks, decimal=find_decimal_mark(typed))
    return table


def _check_extent(path: Path) -> None:
    """Refuse a sheet with a far-off cell: calamine allocates the whole rectangle up to it."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            width, height, carried = 0, 0, b""
            with archive.open(member) as file:
                while chunk := file.read(2**20):
                    if cells := _CELL.findall(carried + chunk):
                        letters, numbers = zip(*cells, strict=True)
                        width = max(width, *map(_column_number, set(letters)))
                        height = max(height, *map(int, set(numbers)))
                    limits.check_size(path, width * height, limits.MAX_SHEET_CELLS, "cells a sheet")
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
    return sum(sum(map(is_value, row.cells)) > 1 for row in _rows(book, name, HEAD_ROWS)) > 1


def _rows(book: CalamineWorkbook, name: str, count: int | None = None) -> list[Row]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    top = sheet.start[0] + 1 if sheet.start else 1
    rows = ([_text(c) for c in row] for row in sheet.to_python(nrows=count, preserve_errors=True))
    return [Row(n, cells, bool(COMMENT.match(cells[0]))) for n, cells in enumerate(rows, top)]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # The extra zero keeps 1.234 from ever being read as a thousand and more.
        return f"{text}0" if AMBIGUOUS.fullmatch(text) else text
    return as_text(getattr(cell, "value", cell))
