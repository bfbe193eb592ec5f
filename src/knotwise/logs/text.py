"""CSV, TSV and other text tables."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from .._core.errors import ArgumentError, LogError
from .arrow import read_regular
from .body import Body, is_cut_short
from .header import HEAD_ROWS, Row, find_header
from .limits import MAX_LINE_LENGTH, check_size
from .lines import COMMENT, find_separator, head_rows, numbered_lines, split
from .numbers import AMBIGUOUS, find_decimal_mark, is_number
from .table import Block, Table

_HEAD_LENGTH = 2**18
"""Python splits this much text in the time that importing Arrow takes."""
_BLOCK_LENGTH = 2**20
_TAIL_LINES = 50


class Piece(NamedTuple):
    """A run of whole lines, of which the first has the number `first`."""

    first: int
    text: str
    is_last: bool


def open_text(path: Path, encoding: str | None, decimal: str | None) -> Table:
    """Return the table in a text file, having read only its top."""
    encoding = encoding or _find_encoding(path)
    head = next((piece.text for piece in _pieces(path, encoding)), "")
    separator = find_separator(head.split("\n", 2 * HEAD_ROWS)[: 2 * HEAD_ROWS])
    lines = list(islice(numbered_lines(head, 1, separator), HEAD_ROWS))
    if not lines:
        raise LogError(f"{path} is empty. Check that the recording was saved.")
    rows = head_rows(lines, separator)
    columns, end = find_header(rows, str(path))
    below = [row for row in rows if row.number > end and not row.comment]
    _check_width(path, below, len(columns))
    body = Body(len(columns), [row for row in rows if row.number <= end])

    def blocks(wanted: list[int]) -> Iterator[Block]:
        return _blocks(table, _pieces(path, encoding), separator, body, wanted)

    table = Table(str(path), columns, blocks, "line")
    table.decimal = decimal or _decimal_mark(below, separator, table.notes)
    return table


def _find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(2**16).rstrip(bytes(range(128, 256)))  # Never half a character.
    # A few letters in a header are too little evidence to choose among all the code pages.
    match = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise LogError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV, xlsx, "
            "mat, npz or parquet with that extension, or pass encoding=."
        )
    return match.encoding


def _pieces(path: Path, encoding: str) -> Iterator[Piece]:
    try:
        file = path.open(encoding=encoding, errors="replace")
    except LookupError:
        raise ArgumentError(f"encoding must be one such as 'utf-8', not {encoding!r}.") from None
    with file:
        number, text = 1, file.read(_HEAD_LENGTH).lstrip("\ufeff")
        while text:
            rest = file.readline(MAX_LINE_LENGTH + 1)
            check_size(path, len(rest), MAX_LINE_LENGTH, "characters in a line")
            following = file.read(_BLOCK_LENGTH)
            # The last piece must be long enough to show what its final line should look like.
            if len(following) < _BLOCK_LENGTH // 64:
                rest, following = rest + following, ""
            # A logger that loses power leaves the rest of its last sector as zeros.
            text = text + rest if following else (text + rest).rstrip("\0\x1a")
            yield Piece(number, text, is_last=not following)
            # Ten times as fast as str.count.
            number += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
            text = following


def _check_width(path: Path, rows: list[Row], width: int) -> None:
    long = [row for row in rows if any(map(is_number, row.cells[width:]))]
    if 2 * len(long) > len(rows):
        raise LogError(
            f"{path}, line {long[0].number}: {len(long[0].cells)} cells stand under {width} "
            "names. Name every column, and do not use commas both in and between numbers."
        )


def _decimal_mark(rows: list[Row], separator: str, notes: list[str]) -> str | None:
    cells = [cell.strip() for row in rows for cell in row.cells]
    mark = find_decimal_mark(cells)
    if mark is None and separator == ";":
        example = next(filter(None, map(AMBIGUOUS.fullmatch, cells)), None)
        if example:
            mark = example[1]
            notes.append(
                f"Numbers such as {example[0]} were read as decimals. If that mark groups "
                f"thousands, pass decimal={'.,'.replace(mark, '')!r}."
            )
    return mark


def _blocks(
    table: Table,
    pieces: Iterator[Piece],
    separator: str,
    body: Body,
    wanted: list[int],
) -> Iterator[Block]:
    columns = {position: table.columns[position] for position in wanted}
    for first, text, is_last in pieces:
        block = None
        if is_last:
            text = _without_cut_line(text, first, separator, table.notes)
        # Titles and totals gather at a file's two ends, and could pass for regular rows.
        elif first > 1:
            block = read_regular(text, first, separator, table.decimal, body.width, columns)
        yield block or body.block_of_text(text, first, separator, wanted)
    table.notes.extend(body.notes())


def _without_cut_line(text: str, first: int, separator: str, notes: list[str]) -> str:
    """Return the end of a file as whole lines, without a last one that was cut short."""
    ended = text.rstrip(" \t").endswith("\n")
    kept, _, last = text.rstrip("\n").rpartition("\n")
    before = [line for line in kept.rsplit("\n", _TAIL_LINES)[1:] if not COMMENT.match(line)]
    if last.strip(f" \t{separator}") and not COMMENT.match(last):
        rows = [split(line, separator) for line in before]
        if is_cut_short(split(last, separator), rows, ended):
            number = first + kept.count("\n") + 1
            notes.append(f"Dropped the last line, which was cut short (line {number}).")
            return f"{kept}\n"
    return text.removesuffix("\n") + "\n"
