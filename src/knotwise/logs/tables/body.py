"""The rows under a header, less those that hold no data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from ..notes import describe_rows
from .header import Row, is_value
from .lines import COMMENT, SPACES, SUMMARIES, align, numbered_lines, split
from .numbers import is_gap, is_number
from .table import Block

_SPLIT_NUMBER = re.compile(r"(?:^|,)\s*-?\d+,(?:\d+|\d{3}\.\d+)\s*(?:,|$)")
_ENOUGH_TO_COMPARE = 8


@dataclass
class Body:
    """Sorts rows into data and the rest, and counts what it leaves out."""

    width: int
    above: list[Row]
    """The header and titles, which a logger repeats when it restarts."""
    row_word: str = "line"
    _tally: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    _full_line: str = ""

    def block_of_text(self, text: str, first: int, separator: str, wanted: list[int]) -> Block:
        """Return the `wanted` columns of some lines, of which the first has the number `first`."""
        if separator != SPACES and _bare_numbers(separator, self.width).fullmatch(text):
            cells = text.replace("\n", separator).split(separator)[:-1]
            places = range(first, first + len(cells) // self.width)
            return Block(places, [cells[column :: self.width] for column in wanted])
        rows = (
            (number, self._cells(number, line, separator))
            for number, line in numbered_lines(text.split("\n"), first, separator)
            if not COMMENT.match(line)
        )
        return self.block(rows, wanted)

    def block(self, rows: Iterable[tuple[int, list[str]]], wanted: list[int]) -> Block:
        """Return the `wanted` columns of those of the numbered `rows` that hold data."""
        places, kept = [], []
        for number, cells in rows:
            plain = (
                len(cells) == self.width
                and cells[0][-1:].isdigit()
                and cells[-1].removeprefix("-")[:1].isdigit()
            )
            if plain or self._holds_data(number, cells):
                places.append(number)
                kept.append(cells if plain else cells + [""] * (self.width - len(cells)))
        return Block(places, [[cells[column] for cells in kept] for column in wanted])

    def notes(self) -> list[str]:
        """Return a sentence for each kind of row that was left out or trimmed."""
        return [
            f"{action} {describe_rows(count, reason, f'{self.row_word} {first}')}."
            for (action, reason), (count, first) in self._tally.items()
        ]

    def _cells(self, number: int, line: str, separator: str) -> list[str]:
        cells = split(line, separator)
        if len(cells) == self.width:
            self._full_line = line
        elif len(cells) > self.width and any(map(is_number, cells[self.width :])):
            if separator == SPACES or (separator == "," and _SPLIT_NUMBER.search(line)):
                return self._drop(number, "with more numbers than columns")
            self._count(number, "Ignored the last cells of", "with more numbers than columns")
        elif separator == SPACES and len(cells) < self.width and is_value(cells[0]):
            return align(line, self._full_line) or self._drop(number, "with too few cells")
        elif separator == SPACES and not any(map(is_value, cells[:2])):
            return self._drop(number, "of text")
        return cells

    def _holds_data(self, number: int, cells: list[str]) -> bool:
        filled = [cell.strip() for cell in cells if cell.strip()]
        if not filled:
            return False
        if any(filled == [c.strip() for c in row.cells if c.strip()] for row in self.above):
            return bool(self._drop(number, "repeating the header"))
        if filled[0].lower().rstrip(":") in SUMMARIES and filled[0] == cells[0].strip():
            return bool(self._drop(number, "of totals"))
        if any(map(is_value, filled)) or all(map(is_gap, filled)):
            return True
        # Words under the columns may be bad readings, which must not pass unseen.
        remark = len(filled) == 1 and cells[0].strip()
        return bool(self._drop(number, "of text")) if remark else True

    def _drop(self, number: int, reason: str) -> list[str]:
        self._count(number, "Dropped", reason)
        return []

    def _count(self, number: int, action: str, reason: str) -> None:
        self._tally.setdefault((action, reason), [0, number])[0] += 1


@lru_cache(maxsize=16)
def _bare_numbers(separator: str, width: int) -> re.Pattern[str]:
    """Return the pattern of lines that hold `width` numbers each, and need no sorting."""
    number = rf"-?[0-9][-+.0-9eE{',' * (separator != ',')}]*+"
    return re.compile(rf"(?:(?:{number}{re.escape(separator)}){{{width - 1}}}{number}\n)++")


def is_cut_short(last: list[str], before: list[list[str]], ended: bool) -> bool:
    """Tell whether a file's `last` row stops early. `ended` says that it has its line end."""
    if ended and len(last) >= max(map(len, before), default=0):
        return False
    before = [cells for cells in before if any(map(is_value, cells))]
    if not before or (ended and not is_value(last[0])):
        return False
    if len(last) < min(map(len, before)):
        return not ended or len(before) >= _ENOUGH_TO_COMPARE
    cell = last[-1].strip()
    above = [cells[len(last) - 1].strip() for cells in before if len(cells) >= len(last)]
    if ended or not above or not all(map(is_value, above)):
        return False
    if not is_value(cell):
        return not cell.strip("-+.,eE0123456789:")
    if len(above) < _ENOUGH_TO_COMPARE:
        return False
    decimals = [_decimals(text) for text in above]
    if not any(decimals):
        return len(cell.lstrip("-")) < min(len(text.lstrip("-")) for text in above)
    # Where trailing zeros are left off, a number may be a little shorter by chance.
    return _decimals(cell) < min(decimals) - 2 * (len(set(decimals)) > 1)


def _decimals(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[2])
