"""A text file as runs of whole lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from ..._core.errors import ArgumentError, LogError
from ..limits import MAX_LINE_LENGTH, check_size

_LENGTH = 2**20


class Piece(NamedTuple):
    """A run of whole lines, of which the first has the number `first`."""

    text: str
    utf8: bytes
    first: int
    lines: int
    is_last: bool

    @classmethod
    def of(cls, text: str, first: int, is_last: bool = False) -> "Piece":
        """Return `text` with its bytes and its count of line ends."""
        utf8 = text.encode()
        # Ten times as fast as str.count.
        lines = np.count_nonzero(np.frombuffer(utf8, np.uint8) == ord("\n"))
        return cls(text, utf8, first, int(lines), is_last)


def read_pieces(path: Path, encoding: str | None) -> Iterator[Piece]:
    """Yield the file in pieces. The last is long enough to show what a line should look like."""
    try:
        file = path.open(encoding=encoding or _find_encoding(path), errors="replace")
    except LookupError:
        raise ArgumentError(f"encoding must be one such as 'utf-8', not {encoding!r}.") from None
    with file:
        number, text = 1, file.read(_LENGTH).lstrip("\ufeff")
        while text:
            rest = file.readline(MAX_LINE_LENGTH + 1)
            check_size(path, len(rest), MAX_LINE_LENGTH, "characters in a line")
            following = file.read(_LENGTH)
            if len(following) < _LENGTH // 64:
                rest, following = rest + following, ""
            # A logger that loses power leaves the rest of its last sector as zeros.
            text = text + rest if following else (text + rest).rstrip("\0\x1a")
            piece = Piece.of(text, number, is_last=not following)
            yield piece
            number, text = number + piece.lines, following


def _find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(2**16).rstrip(bytes(range(128, 256)))  # Never half a character.
    # A few letters in a header are too little evidence to choose among all the code pages.
    pages = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=pages, threshold=1.0)
    if not matches:
        raise LogError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV, xlsx, "
            "mat, npz or parquet with that extension, or pass encoding=."
        )
    # Nearly any bytes pass for Windows-1252, and next to none pass for UTF-8 by chance.
    return min((match.encoding for match in matches), key=pages.index)
