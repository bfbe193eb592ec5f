"""Names and numbers as people read them, on a page or a terminal."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")

UNLIKE_FLEET = (
    "This unit is unlike the fleet of its prior. Check the unit, its wiring and the log's units, "
    "and record more rows before you trust the model."
)
_DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """Return `text` with control characters spelt out, so that a name cannot act on a display."""
    return "".join(ascii(letter)[1:-1] if _acts(letter) else letter for letter in str(text))


def shortened(text: object, width: int = 48) -> str:
    """Return printable `text` in at most `width` characters. Its ends tell names apart."""
    whole, half = printable(text), (width - 1) // 2
    return whole if len(whole) <= width else f"{whole[:half]}…{whole[-half:]}"


def quantity(value: float, unit: str = "") -> str:
    """Return `value` to three digits with its `unit`, and no exponent in the everyday range."""
    number = f"{value:.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}" if value else "0"
    return f"{number} {unit}".strip()


def squared(unit: str) -> str:
    """Return the square of `unit`, or "" for none."""
    return unit and (f"{unit}²" if unit.isalpha() else f"({unit})²")


def counted(count: int, noun: str) -> str:
    """Return `count` with its `noun`, in the plural where that is due."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def both_ends(items: Sequence[Item], most: int) -> list[Item]:
    """Return all `items`, or the first and the last of them if there are over `most`."""
    return list(items) if len(items) <= most else [*items[: most // 2], *items[-most // 2 :]]


def abridged(
    items: Sequence[Item], line: Callable[[Item], tuple[str, str]], most: int
) -> list[tuple[str, str]]:
    """Return the heading and phrase of `both_ends` of `items`, and say how many lie between."""
    lines = [line(item) for item in both_ends(items, most)]
    if len(items) > most:
        lines.insert(most // 2, ("...", f"{len(items) - most:,} more"))
    return lines


def _acts(letter: str) -> bool:
    return (
        unicodedata.category(letter) in ("Cc", "Cs", "Cn")
        or unicodedata.bidirectional(letter) in _DIRECTION_MARKS
    )
