"""Finding the names and units among the titles and remarks above a table."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from ..._core.errors import LogError
from ..labels import Label, fold
from ..limits import MAX_COLUMNS, check_size
from .numbers import is_gap, is_number
from .stamps import is_stamp
from .table import Column, kind_of
from .units import TIME_UNITS

HEAD_ROWS = 300
"""The header must lie within this many rows of the top."""

_UNIT = re.compile(
    r"[(\[].*[)\]]|[-1%]|°.*|.{1,5}/.{1,5}|[mk\u03bcu]?(v|a|w|n|g|m|pa|hz|l|bar|rad|gf|ohm|n.?m)"
    r"|rpm|rps|deg.*|c|k|f|cm|psi|lbf?|percent|pct|counts?|ticks|raw|volts?|amps?|a\.?u\.?"
)


class Row(NamedTuple):
    """The cells of a line, and whether a comment mark stood before them."""

    number: int
    cells: list[str]
    comment: bool = False


class Header(NamedTuple):
    """A table's columns, and the number of the last line that is not part of its body."""

    columns: list[Column]
    end: int


def is_value(cell: str) -> bool:
    """Tell whether `cell` is a number or a time stamp."""
    return is_number(cell) or is_stamp(cell)


def find_header(rows: list[Row], source: str) -> Header:
    """Return the header of the table whose first `rows` are given."""
    rows = [row for row in rows if "".join(row.cells).strip()]
    check_size(source, max((len(row.cells) for row in rows), default=0), MAX_COLUMNS, "columns")
    numeric = _numeric_columns(rows)
    first = next((i for i, row in enumerate(rows) if _is_data(row, numeric)), None)
    if first is None:
        raise LogError(
            f"{source} has no rows of numbers{' near its top' * (len(rows) > HEAD_ROWS // 2)}. "
            "A log needs a column of commands and a column of outputs; check how it was saved."
        )
    body = [row.cells for row in rows[first:] if not row.comment]
    top = _names_row(rows[:first], numeric, max(map(len, body)))
    if top is None and (late := _late_names_row(rows, first, numeric)):
        return find_header(rows[late:], source)
    if top is None:
        width = Counter(map(len, body)).most_common(1)[0][0]
        labels, end = [Label("")] * max(width, max(numeric) + 1), rows[first].number - 1
    else:
        labels, end = _labels(rows[: first + 1], top)
    columns = [
        Column(
            label if label.name else Label(f"column {i + 1}", label.unit),
            kind_of(cells[i] for cells in body[:20] + body[20::10] if i < len(cells)),
        )
        for i, label in enumerate(labels)
    ]
    return Header(columns, end)


def _numeric_columns(rows: list[Row]) -> set[int]:
    """Return the columns that hold mostly values, judged far from the top."""
    upwards = (row.cells for row in rows[::-1] if not row.comment and any(map(is_value, row.cells)))
    filled = list(islice(upwards, 60))
    votes: Counter[int] = Counter()
    for cells in filled[: (len(filled) + 1) // 2]:
        for column, cell in enumerate(cells):
            votes[column] += 0 if is_gap(cell) else 1 if is_value(cell) else -1
    return {column for column, vote in votes.items() if vote > 0}


def _count(row: Row, numeric: set[int]) -> tuple[int, int]:
    """Return how many of the `numeric` columns hold words in this row, and how many values."""
    cells = [cell for i, cell in enumerate(row.cells) if i in numeric and not is_gap(cell)]
    values = sum(map(is_value, cells))
    return len(cells) - values, values


def _is_data(row: Row, numeric: set[int]) -> bool:
    words, values = _count(row, numeric)
    return not row.comment and not words and values >= max(1, min(2, len(numeric)))


def _names_row(above: list[Row], numeric: set[int], width: int) -> int | None:
    """Return the position of the row that names the most columns, the lowest among equals."""
    ranks: list[tuple[bool, int, int]] = []
    for position, row in enumerate(above):
        words, values = _count(row, numeric)
        fits = len(row.cells) == width if row.comment else 2 * (words + values) > len(numeric)
        before = above[position - 1]
        under_names = position > 0 and sum(_count(before, numeric)) >= words + values
        if words and fits and not (ranks and under_names and _is_units(row, before)):
            ranks.append((not row.comment, words, position))
    return max(ranks)[-1] if ranks else None


def _late_names_row(rows: list[Row], first: int, numeric: set[int]) -> int | None:
    """Find names just below the `first` numbers, which a serial capture may have left over."""
    for position, row in enumerate(rows[first : first + 10], first):
        if not row.comment and _count(row, numeric)[0] == len(numeric) > 1:
            return position
    return None


def _is_units(row: Row, names: Row) -> bool:
    cells = [fold(cell) for cell in row.cells if cell.strip()]
    known = [cell for cell in cells if cell in TIME_UNITS or _UNIT.fullmatch(cell)]
    if any(is_value(cell) and cell != "1" for cell in cells) or all(map(is_value, cells)):
        return False
    # A row that gives "s" under "time" holds units, however unusual the others are.
    pairs = zip(names.cells, row.cells, strict=False)
    timed = any("time" in fold(name) and fold(unit) in TIME_UNITS for name, unit in pairs)
    return timed or 2 * len(known) > len(cells)


def _labels(rows: list[Row], top: int) -> tuple[list[Label], int]:
    """Return the labels in row `top`, completed from the rows around it, and the header's end."""
    names, below = rows[top], rows[top + 1]
    labels = [Label.parse(cell) for cell in names.cells]
    if top and rows[top - 1].number == names.number - 1 and not rows[top - 1].comment:
        labels = _grouped(labels, rows[top - 1].cells)
    if below is rows[-1] or not _is_units(below, names):
        return labels, names.number
    for i, cell in enumerate(below.cells[: len(labels)]):
        unit = Label.parse(f"_{cell.strip()}").unit or cell.strip()
        labels[i] = Label(labels[i].name, labels[i].unit or unit.strip("-"))
    return labels, below.number


def _grouped(labels: list[Label], groups: list[str]) -> list[Label]:
    """Return the labels with blank and repeated names told apart by the row above them."""
    counts, group, grouped = Counter(labels), "", []
    for i, label in enumerate(labels):
        own = groups[i].strip() if i < len(groups) else ""
        group = own or group
        if not label.name:
            grouped.append(Label.parse(own))
        else:
            repeated = group and counts[label] > 1
            grouped.append(Label(f"{group} {label.name}", label.unit) if repeated else label)
    return grouped
