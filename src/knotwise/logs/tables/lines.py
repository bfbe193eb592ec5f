"""Cutting lines of text into cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from .header import Row, is_value

SPACES = " "
"""The separator of columns that are aligned with runs of spaces or tabs."""
SUMMARIES = ("total", "totals", "sum", "average", "mean")
"""The first cells of rows that sum up the others."""
# Spreadsheet errors such as #DIV/0! are cells, not comments.
COMMENT = re.compile(r"^[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%(?![,;\t])|//|```)[#%/ ]*", re.MULTILINE)
_SPACED_CELL = re.compile(
    r'"[^"]*"|\d+[-/.]\d+[-/.]\d+ +\d+:\S+(?: [AP]M)?|date +time\b|[(\[][^)\]]{0,40}[)\]]|\S+', re.I
)
_LONGEST_QUOTE = 8


def find_separator(lines: list[str]) -> str:
    """Return the separator that leaves the most of the last `lines` as numbers and stamps."""
    filled = (line for line in reversed(lines) if line.strip() and not COMMENT.match(line))
    lines = list(islice(filled, 25))
    spelled = "".join(lines).replace("\t", " \t")

    def merit(separator: str) -> tuple[int, int]:
        rows = [split(line, separator) for line in lines if separator in line.replace("\t", " \t")]
        rows = [cells for cells in rows if len(cells) > 1]
        digits = sum(sum(map(str.isdigit, c)) for cells in rows for c in cells if is_value(c))
        # Columns aligned with tabs split into the same values, but into uneven rows.
        return digits, -len(set(map(len, rows)))

    present = [mark for mark in ("\t", ";", "|", ",", SPACES) if mark in spelled]
    return max(present, key=merit) if len(present) > 1 else (present or ["\t"])[0]


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line."""
    if separator == SPACES:
        return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def split_heading(line: str, separator: str, width: int) -> list[str]:
    """Like `split`, for a line that may hold `width` names with spaces inside them."""
    cells = split(line, separator)
    if separator != SPACES or len(cells) <= width:
        return cells
    wide = re.split(r"\s{2,}|\t", line.strip())
    return wide if len(wide) == width else re.findall(r"\S+(?: +[(\[][^)\]]{0,40}[)\]])?", line)


def align(line: str, model: str) -> list[str] | None:
    """Return a short line's cells in the columns of the full line `model`, if that is certain."""
    spans = [cell.span() for cell in _SPACED_CELL.finditer(model.expandtabs())]
    cells = [""] * len(spans)
    for cell in _SPACED_CELL.finditer(line.expandtabs()):
        under = [i for i, (a, b) in enumerate(spans) if cell.start() < b and a < cell.end()]
        if len(under) != 1 or cells[under[0]] or "  " not in model.expandtabs():
            return None
        cells[under[0]] = cell[0]
    return cells


def numbered_lines(lines: list[str], first: int, separator: str) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank. One with a line break in a quoted cell comes whole."""
    resume = 0
    for index, line in enumerate(lines):
        if index < resume or not line.strip():
            continue
        if '"' in line and line.count('"') % 2 and line.rpartition('"')[0][-1:] in ("", separator):
            rest = lines[index + 1 : index + _LONGEST_QUOTE]
            length = next((i + 1 for i, later in enumerate(rest) if later.count('"') % 2), 0)
            line, resume = " ".join([line, *rest[:length]]), index + 1 + length
        yield first + index, line


def head_rows(lines: list[tuple[int, str]], separator: str) -> list[Row]:
    """Return the first lines of a file as rows, comments included: one may be the header."""
    width = max(sum(map(is_value, split(line, separator))) for _, line in lines[-10:])
    rows = []
    for number, line in lines:
        mark = COMMENT.match(line)
        text = line[mark.end() :] if mark else line
        # In "#,time,speed" the mark is the name of a column of row numbers.
        if mark and separator != SPACES and text.startswith(separator):
            mark, text = None, line
        rows.append(Row(number, split_heading(text, separator, width), comment=bool(mark)))
    return rows
