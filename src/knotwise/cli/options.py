"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.errors import ArgumentError

if TYPE_CHECKING:
    from ..actuators.fitting.fit import DynamicsChoice


def flag(metavar: str, meaning: str, *names: str) -> Any:
    """Return an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=meaning, show_default=False)


Logs = Annotated[
    list[Path],
    typer.Argument(metavar="LOG", help="CSV, TSV, xlsx, mat, npz or parquet files."),
]
OneLog = Annotated[Path, typer.Argument(metavar="LOG", help="A log of the device.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from fit --save.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Tests = Annotated[
    list[Path] | None, typer.Option(metavar="LOG", help="A log to test on, not fit. Repeatable.")
]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the model as JSON.")]
Report = Annotated[Path | None, flag("HTML", "Write the report page.")]
Plot = Annotated[Path | None, flag("PNG", "Write the plot.")]

Command = Annotated[str | None, flag("COLUMN", "What the device was told to do.")]
Outputs = Annotated[list[str] | None, flag("COLUMN", "What was measured.")]
Time = Annotated[str | None, flag("COLUMN", "The time stamps.")]
Period = Annotated[float | None, flag("SECONDS", "The sample period, in place of --time.")]
Conditions = Annotated[
    list[str] | None,
    flag("COLUMN", "Another signal, such as supply voltage. Repeatable.", "--condition"),
]
TimeUnit = Annotated[
    str | None, flag("UNIT", "ns, us, ms, s, min, h or days, for the time column.")
]
Sheet = Annotated[str | None, flag("NAME", "The sheet of a workbook.")]
Decimal = Annotated[str | None, flag("MARK", "The decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, flag("NAME", "The encoding of a text file.")]
PriorFile = Annotated[Path | None, flag("FILE", "A prior.json from knotwise fleet.")]


class Dynamics(StrEnum):
    """The choices of `fit_actuator`, which is too slow to import for `--help`."""

    AUTO = "auto"
    LAG = "lag"
    STATIC = "static"


Static = Annotated[bool, typer.Option("--static", help="Take each row as a steady point.")]
Structure = Annotated[
    Dynamics | None,
    typer.Option(help="auto (the default) keeps what the log supports; lag is one pole."),
]
Saturation = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The output's known range; -inf or inf is an open end."),
]


def structure(static: bool, dynamics: Dynamics | None) -> "DynamicsChoice":
    """Return what --static and --dynamics ask for together."""
    if static and dynamics not in (None, Dynamics.STATIC):
        raise ArgumentError(f"Give --static or --dynamics {dynamics}, not both.")
    return "static" if static else (dynamics or Dynamics.AUTO).value
