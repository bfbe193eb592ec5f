"""CSV, TSV and other text tables."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ..._core.errors import LogError
from ..limits import MAX_LINE_LENGTH, check_size
from ..tables.body import Body, is_cut_short
from ..tables.header import HEAD_ROWS, Row, find_header
from ..tables.lines import COMMENT, find_separator, head_rows, numbered_lines, split
from ..tables.numbers import AMBIGUOUS, find_decimal_mark, is_number
from ..tables.table import Block, Table
from .pieces import Piece, read_pieces

_SHORT = 2**16
"""Python splits this much text in a small part of the time that importing Arrow takes."""
_TAIL_LINES = 50
_MOST_THREADS = 4
"""More would wait for the one thread that decodes the file."""
_PIECES_AHEAD = 12


def open_text(path: Path, encoding: str | None, decimal: str | None) -> Table:
    """Return the table in a text file, having read only its top. It can be read once."""
    pieces = read_pieces(path, encoding)
    head = next(pieces, Piece.of("", 1))
    top = head.text.split("\n", 4 * HEAD_ROWS)[: 4 * HEAD_ROWS]
    check_size(path, max(map(len, top)), MAX_LINE_LENGTH, "characters in a line")
    separator = find_separator(top[: 2 * HEAD_ROWS])
    lines = list(islice(numbered_lines(top, 1, separator), HEAD_ROWS))
    if not lines:
        raise LogError(f"{path} is empty. Check that the recording was saved.")
    rows = head_rows(lines, separator)
    columns, end = find_header(rows, str(path))
    below = [row for row in rows if row.number > end and not row.comment]
    _check_width(path, below, len(columns))
    body = Body(len(columns), [row for row in rows if row.number <= end])
    start = below[0].number
    rest = Piece.of(head.text[sum(map(len, top[: start - 1])) + start - 1 :], start, head.is_last)

    def blocks(wanted: list[int]) -> Iterator[Block]:
        return _blocks(table, chain([rest], pieces), separator, body, wanted)

    table = Table(str(path), columns, blocks, "line")
    table.expected_rows = int(1.25 * head.lines * path.stat().st_size / len(head.text))
    table.decimal = decimal or _decimal_mark(below, separator, table.notes)
    return table


def _check_width(path: Path, rows: list[Row], width: int) -> None:
    long = [
        row for row in rows if len(row.cells) > width and any(map(is_number, row.cells[width:]))
    ]
    if 2 * len(long) > len(rows):
        raise LogError(
            f"{path}, line {long[0].number}: {len(long[0].cells)} cells stand under {width} "
            "names. Name every column, and do not use commas both in and between numbers."
        )


def _decimal_mark(rows: list[Row], separator: str, notes: list[str]) -> str | None:
    cells = [cell for row in rows for cell in row.cells]
    mark = find_decimal_mark(cells)
    if mark is None and separator == ";":
        example = next(filter(None, map(AMBIGUOUS.fullmatch, map(str.strip, cells))), None)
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
    def regular(piece: Piece) -> Block | None:
        if len(piece.text) < _SHORT:
            return None
        from .arrow import read_regular

        columns = {position: table.columns[position] for position in wanted}
        return read_regular(piece, separator, table.decimal, body.width, columns)

    for piece, block in _read_ahead(_whole_lines(pieces, separator, table.notes), regular):
        yield block or body.block_of_text(piece.text, piece.first, separator, wanted)
    table.notes.extend(body.notes())


def _whole_lines(pieces: Iterator[Piece], separator: str, notes: list[str]) -> Iterator[Piece]:
    """Yield the pieces, with the last few lines apart: remarks and totals gather there."""
    for piece in pieces:
        if not piece.is_last:
            yield piece
            continue
        top, *tail = piece.text.rstrip().rsplit("\n", _TAIL_LINES + 1)
        # Inside quotes, a line break may belong to a cell.
        first, text = piece.first, piece.text
        if len(tail) > _TAIL_LINES and not ('"' in top and top.count('"') % 2):
            regular = Piece.of(text[: len(top) + 1], first, is_last=True)
            yield regular
            first, text = first + regular.lines, text[len(top) + 1 :]
        yield Piece.of(_without_cut_line(text, first, separator, notes), first, is_last=True)


def _read_ahead(
    pieces: Iterator[Piece], read: Callable[[Piece], Block | None]
) -> Iterator[tuple[Piece, Block | None]]:
    """Yield the pieces in order, each with what `read` gives, on which threads work ahead."""
    pending: deque[tuple[Piece, Callable[[], Block | None]]] = deque()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        for piece in pieces:
            result: Callable[[], Block | None]
            result = partial(read, piece) if piece.is_last else threads.submit(read, piece).result
            pending.append((piece, result))
            while len(pending) > (0 if piece.is_last else _PIECES_AHEAD):
                oldest, result = pending.popleft()
                yield oldest, result()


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
