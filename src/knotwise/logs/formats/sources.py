"""Opening a path or an object in memory with the reader for its format."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..._core.errors import ArgumentError, KnotwiseError, LogError
from .. import limits
from ..tables.table import Table
from .text import open_text
from .variables import open_frame, open_npz, open_variables

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_PARQUET = (".parquet", ".pq")


@contextmanager
def open_table(
    source: Any, sheet: str | None, encoding: str | None, decimal: str | None
) -> Iterator[Table]:
    """Give the table in `source`. Whatever goes wrong in reading a file becomes a `LogError`."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with _explained(path):
            table = _open_file(path, sheet, encoding, decimal)
            table.decimal = decimal or table.decimal
            yield table
        return
    if isinstance(source, Mapping):
        table = open_variables("the mapping", source, first_row=0)
    elif hasattr(source, "columns"):
        table = open_frame(source)
    else:
        raise ArgumentError(
            f"read_log takes a path, a DataFrame or a dict of columns, not {type(source).__name__}."
            " For arrays, use Log(command, output, dt)."
        )
    table.decimal = decimal
    yield table


def _open_file(path: Path, sheet: str | None, encoding: str | None, decimal: str | None) -> Table:
    status, suffix = path.stat(), path.suffix.lower()
    if not stat.S_ISREG(status.st_mode):
        raise LogError(f"{path} is a folder or a device, not a file. Give the path of one log.")
    limits.check_size(path, status.st_size, limits.MAX_FILE_BYTES, "bytes")
    # Each of these libraries takes longer to import than a small CSV file takes to fit.
    if suffix in _WORKBOOKS:
        from .sheets import open_workbook

        return open_workbook(path, sheet)
    if suffix == ".mat":
        from .matlab import open_mat

        return open_mat(path)
    if suffix in _PARQUET:
        from .parquet import open_parquet

        return open_parquet(path)
    return open_npz(path) if suffix == ".npz" else open_text(path, encoding, decimal)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except KnotwiseError:
        raise
    # The format libraries share no base error, and damage can surface as any built-in one.
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise LogError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        raise LogError(
            f"Cannot read {path} ({str(error).rstrip('.')[:200]}). It may be damaged, or not be "
            "what its extension says. Save it again, or as CSV."
        ) from error
