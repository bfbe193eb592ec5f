"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _text(flag: str, metavar: str, meaning: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=meaning, show_default=False)


Logs = Annotated[
    list[Path],
    typer.Argument(metavar="LOG", help="CSV, TSV, xlsx, mat, npz or parquet files."),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from fit --save.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]

Command = Annotated[str | None, _text("--command", "COLUMN", "What the device was told to do.")]
Output = Annotated[str | None, _text("--output", "COLUMN", "What was measured.")]
Time = Annotated[str | None, _text("--time", "COLUMN", "The time stamps.")]
Period = Annotated[float | None, _text("--dt", "SECONDS", "The sample period, in place of --time.")]
Conditions = Annotated[
    list[str] | None,
    _text("--condition", "COLUMN", "Another signal, such as supply voltage. Repeatable."),
]
TimeUnit = Annotated[
    str | None, _text("--time-unit", "UNIT", "ns, us, ms, s, min, h or days, for the time column.")
]
Sheet = Annotated[str | None, _text("--sheet", "NAME", "The sheet of a workbook.")]
Decimal = Annotated[str | None, _text("--decimal", "MARK", "The decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, _text("--encoding", "NAME", "The encoding of a text file.")]
