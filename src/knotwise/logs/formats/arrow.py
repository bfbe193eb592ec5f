"""The fast way through lines that hold nothing but regular rows."""

import re
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv

from ..._core.arrays import Array, Indices
from ..tables.lines import COMMENT, SPACES, SUMMARIES
from ..tables.numbers import GAPS
from ..tables.table import Block, Column
from .pieces import Piece

_ASIDE = re.compile(rf"""{COMMENT.pattern}|^[ "]*(?:{"|".join(SUMMARIES)})\b""", re.M | re.I)


def read_regular(
    piece: Piece,
    separator: str,
    decimal: str | None,
    width: int,
    wanted: dict[int, Column],
) -> Block | None:
    """Return the `wanted` columns of rows of `width` cells, or None if any line needs a look."""
    text = piece.text
    # Where the first column is read as numbers, Arrow itself refuses comments and totals.
    if (0 not in wanted or wanted[0].kind == "stamp") and _holds_asides(piece):
        return None
    data = _single_spaced(text).encode() if separator == SPACES else piece.utf8
    # Rows that all end in a separator have one more cell than the header, which must be empty.
    spare = [str(width)] * (data.count(separator.encode(), 0, data.find(b"\n")) == width)
    types = {
        str(position): pyarrow.string() if column.kind == "stamp" else pyarrow.float64()
        for position, column in wanted.items()
    }
    try:
        table = csv.read_csv(
            pyarrow.BufferReader(data),
            csv.ReadOptions(
                column_names=[*map(str, range(width)), *spare],
                use_threads=False,
                block_size=len(data) + 1,
            ),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=types | dict.fromkeys(spare, pyarrow.null()),
                include_columns=[*types, *spare],
                null_values=[*GAPS, " ", "NA"],
                decimal_point=decimal if decimal and decimal != separator else ".",
            ),
        ).select(list(types))
    except pyarrow.ArrowException:
        return None
    places: Any = range(piece.first, piece.first + piece.lines)
    if len(places) != table.num_rows:
        places = piece.first + _filled_lines(data)
    if len(places) != table.num_rows or _may_hold_blank_rows(table, text, separator):
        return None
    cells = [_strings(c) if c.type == pyarrow.string() else _floats(c) for c in table.columns]
    return Block(places, cells)


def _holds_asides(piece: Piece) -> bool:
    """Tell whether any line is a comment or a row of totals."""
    letters = np.frombuffer(piece.utf8, np.uint8)
    openings = letters[np.append(0, np.flatnonzero(letters[:-1] == ord("\n")) + 1)]
    if ((openings - np.uint8(ord("0")) < 10) | (openings == ord("-"))).all():
        return False
    # Searching for the words alone is many times faster than matching at each line's start.
    folded = piece.text.lower()
    return any(mark in folded for mark in ("#", "%", "//", "```", *SUMMARIES)) and bool(
        _ASIDE.search(folded)
    )


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")


def _filled_lines(data: bytes) -> Indices:
    """Return the positions of the lines that are not empty."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) > 1)


def _may_hold_blank_rows(table: Any, text: str, separator: str) -> bool:
    """Tell whether a row may be bare separators, which is no sample."""
    if not all(column.null_count or column.type == "string" for column in table.columns):
        return False
    return "\n\n" in f"\n{text}".translate(str.maketrans("", "", f'{separator} "'))


def _strings(column: Any) -> Any:
    """Return cells of one length as an array of bytes, and any others as a list."""
    array = column.combine_chunks()
    _, offsets, data = array.buffers()
    lengths = np.diff(np.frombuffer(offsets, np.int32, len(array) + 1))
    if not len(array) or not 0 < lengths.min() == lengths.max():
        return array.to_pylist()
    return np.frombuffer(data, f"S{lengths[0]}", len(array))


def _floats(column: Any) -> Array:
    # Arrow's own to_numpy imports pandas where that is installed, which takes longer than a fit.
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    validity, data = array.buffers()
    values = np.frombuffer(data, np.float64, len(array))
    if not array.null_count:
        return values
    bits = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
    return np.where(bits[: len(array)], values, np.nan)
