"""How much a reader takes on, checked before the memory is spent."""

from pathlib import Path

from .._core.errors import LogError

MAX_ROWS = 25_000_000
MAX_COLUMNS = 16_384
MAX_VALUES = 150_000_000
"""Rows times the columns in use."""
MAX_FILE_BYTES = 8 * 2**30
MAX_LINE_LENGTH = 2**20
MAX_ARRAY_BYTES = 2**30
"""The unpacked size of a mat or npz file, which is loaded whole."""
MAX_WORKBOOK_BYTES = 2**28
MAX_SHEET_CELLS = 20_000_000


def check_size(source: object, size: int, limit: int, what: str) -> None:
    """Raise if `source` has more than `limit` of `what`."""
    if size > limit:
        raise LogError(
            f"{source} is too large: the limit is {limit:,} {what}. "
            "Split it, or save only the rows and columns that you need."
        )


def check_archive(path: Path, limit: int) -> None:
    """Raise if the zip archive at `path` unpacks to more than `limit` bytes."""
    import zipfile

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_size(path, size, limit, "bytes once unpacked")
