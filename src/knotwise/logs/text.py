"""CSV, TSV and other text tables."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import charset_normalizer

from .._core.errors import ArgumentError, LogError
from .body import Body, is_cut_short
from .header import HEAD_ROWS, Row, find_header
from .limits import MAX_LINE_LENGTH, check_size
from .lines import COMMENT, Piece, find_separator, head_rows, numbered_lines, split
from .numbers import AMBIGUOUS, find_decimal_mark, is_number
from .table import Block, Column, Table

_HEAD_LENGTH = 2**18
"""Python splits this much text in the time that importing Arrow takes."""
_BLOCK_LENGTH = 2**20
_TAIL_LINES = 50
_MOST_THREADS = 4
"""More would wait for the one thread that decodes the file."""
_PIECES_AHEAD = 12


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
    table.expected_rows = int(1.25 * head.count("\n") * path.stat().st_size / len(head))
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
            # The last piece is read line by line, so it must not be longer than that either.
            if not following and number > 1 and (cut := _tail_start(text)):
                text, following = text[:cut], text[cut:]
            piece = Piece.of(text, number, is_last=not following)
            yield piece
            number, text = number + piece.lines, following


def _tail_start(text: str) -> int:
    """Return where the last few hundred lines of `text` begin, or 0 if it has no more."""
    top, *tail = text.rstrip().rsplit("\n", HEAD_ROWS)
    # Inside quotes, a line break may belong to a cell.
    return len(top) + 1 if len(tail) == HEAD_ROWS and not top.count('"') % 2 else 0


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
    for piece, block in _read_ahead(pieces, separator, table.decimal, body.width, columns):
        first, text = piece.first, piece.text
        if piece.is_last:
            text = _without_cut_line(text, first, separator, table.notes)
        yield block or body.block_of_text(text, first, separator, wanted)
    table.notes.extend(body.notes())


def _read_ahead(
    pieces: Iterator[Piece],
    separator: str,
    decimal: str | None,
    width: int,
    wanted: dict[int, Column],
) -> Iterator[tuple[Piece, Block | None]]:
    """Yield the pieces in order, the regular ones with their cells, which threads read ahead."""
    pending: deque[tuple[Piece, Future[Block | None] | None]] = deque()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        for piece in pieces:
            block = None
            # Titles and totals gather at a file's two ends, and could pass for regular rows.
            if piece.first > 1 and not piece.is_last:
                from .arrow import read_regular

                block = threads.submit(read_regular, piece, separator, decimal, width, wanted)
            pending.append((piece, block))
            while len(pending) > (0 if piece.is_last else _PIECES_AHEAD):
                oldest, block = pending.popleft()
                yield oldest, block.result() if block else None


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
