"""`knotwise history`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from .._core.errors import LogError
from . import options
from .learning import learn
from .reading import Reader, reads_logs

if TYPE_CHECKING:
    from ..logs import Log
    from ..physics.history import History

Inputs = Annotated[
    list[str], typer.Option("--input", metavar="COLUMN", help="What to predict from. Repeatable.")
]
Outputs = Annotated[
    list[str], typer.Option("--output", metavar="COLUMN", help="What to predict. Repeatable.")
]
Links = Annotated[
    int, typer.Option(metavar="N", help="The first N inputs are a planar arm's angles in radians.")
]
Window = Annotated[
    int | None, typer.Option(metavar="ROWS", help="The rows of history. By default it is chosen.")
]


@reads_logs(without=["command", "output", "conditions"])
def history(
    reader: Reader,
    logs: options.Logs,
    inputs: Inputs,
    outputs: Outputs,
    links: Links = 0,
    window: Window = None,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Learn several outputs from the recent past of several inputs."""
    from ..logs.tables.roles import MissingColumnError

    def fit(fitted: "list[Log]") -> "History":
        from ..physics.history import fit_history

        return fit_history(fitted, links=links, window=window)

    # A log holds the inputs as a command and conditions.
    reader = replace(reader, command=inputs[0], conditions=inputs[1:], output=outputs)
    try:
        outcome = learn(fit, reader, logs, test, save, report, refit=False)
    except MissingColumnError as error:
        if error.name not in inputs:
            raise
        raise LogError(f"{error.finding} Choose one with --input.") from None
    outcome.show(outcome.model.summary(), {"window": outcome.model.window}, json)
