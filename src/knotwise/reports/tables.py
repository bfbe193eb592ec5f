"""CSV files that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

from .text import printable


def write_rows(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write `rows` as CSV, with an apostrophe before any text that could run as a formula."""
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # Some spreadsheets also split a line at semicolons, which would start a new cell.
    parts = printable(cell).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(tuple("=+-@")) + part for part in parts)
