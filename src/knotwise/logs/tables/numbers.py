"""Numbers as people write them: decimal commas, grouped thousands and words for a gap."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from ..._core.arrays import Array

GAPS = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "-", "--")
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""A number that is a thousand times larger if its mark groups digits."""

_SIMPLE = re.compile(r"-?[0-9]+[.,]?[0-9]*")
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
_SPACERS = " '\xa0\u202f\u2009\u2019"
_LOOKALIKES = {0x2212: "-", **{0xFEE0 + code: chr(code) for code in range(33, 127)}}
"""The typeset minus, and the full-width forms of East Asian keyboards."""
_STYLES = {
    mark: re.compile(
        rf"[-+]?(?=\D?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{other}{_SPACERS}]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + _SPACERS) for mark, other in (".,", ",.")}


class CellError(ValueError):
    """A cell cannot be read. The table that holds it adds the file, the line and the column."""

    def __init__(self, row: int, cell: str, problem: str) -> None:
        super().__init__(f"{cell.strip()[:40]!r} {problem}")
        self.row = row


def is_gap(cell: str) -> bool:
    """Tell whether `cell` stands for no value."""
    return cell.strip().lower() in GAPS


def is_number(cell: str) -> bool:
    """Tell whether `cell` is a number in any notation."""
    if _SIMPLE.fullmatch(cell):
        return True
    text = _plain(cell)
    return text in _WORDS or any(style.fullmatch(text) for style in _STYLES.values())


def find_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark shown by the first of the `cells` that reads in only one notation."""
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark, style in _STYLES.items() if style.fullmatch(_plain(cell))]
            if len(marks) == 1:
                return marks[0]
    return None


def to_numbers(cells: Sequence[str], decimal: str | None) -> Array:
    """Return a column as floats. `decimal` is the file's mark, for a column that shows none."""
    text = "".join(cells)
    if "," in text or decimal == ",":
        decimal = find_decimal_mark(cells) or decimal
    if {".": ",", ",": "."}[decimal or "."] not in text and "_" not in text:
        with suppress(ValueError):
            if "," not in text and all(cells):
                return np.fromiter(map(float, cells), np.float64, len(cells))
            return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    return np.array([_to_number(row, cell, decimal) for row, cell in enumerate(cells)])


def _to_number(row: int, cell: str, decimal: str | None) -> float:
    if is_gap(cell):
        return math.nan
    text = _plain(cell)
    if text in _WORDS:
        return _WORDS[text]
    if decimal is None and "," in text and AMBIGUOUS.fullmatch(text):
        raise CellError(
            row,
            cell,
            f"could be {text.replace(',', '.')} or {text.replace(',', '')}. Save the numbers "
            "with a decimal point and no thousands mark, or pass decimal=',' or decimal='.'.",
        )
    for mark in ",." if decimal == "," else ".,":
        if _STYLES[mark].fullmatch(text):
            return float(text.translate(_TO_PYTHON[mark]))
    raise CellError(row, cell, "is not a number. Correct the cell, or empty it to mark a gap.")


def _plain(cell: str) -> str:
    text = cell.strip().translate(_LOOKALIKES)
    return text.removesuffix("%").rstrip().lower()
