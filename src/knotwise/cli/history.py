"""`knotwise history`."""

import re
from typing import Annotated

import typer

from .._core.errors import LogError
from ..reports import report as make_report
from . import options
from .destinations import MODEL, REPORT, check_destinations
from .learning import errors_of, phrased
from .messages import show, show_json
from .progress import logger, working
from .reading import Reader
from .writing import write, write_model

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


def history(
    logs: options.Logs,
    inputs: Inputs,
    outputs: Outputs,
    links: Links = 0,
    window: Window = None,
    time: options.Time = None,
    dt: options.Period = None,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
    time_unit: options.TimeUnit = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn several outputs from the recent past of several inputs."""
    reader = Reader(inputs[0], outputs, time, dt, inputs[1:], time_unit, sheet, decimal, encoding)
    check_destinations({MODEL: save, REPORT: report}, [*logs, *(test or ())])
    with working():
        try:
            fitted, tests = list(map(reader.read, logs)), list(map(reader.read, test or ()))
        except LogError as error:  # The reader knows the inputs as a command and conditions.
            raise LogError(
                re.sub(r"--(command|condition) \(\w+=\)", "--input", str(error))
            ) from None
        logger.info("Fitting %s rows.", f"{sum(map(len, fitted)):,}")
        from ..physics.history import fit_history

        model = fit_history(fitted, links=links, window=window)
        errors = errors_of(model.score, fitted, tests)
        page = make_report(model, fitted, test=tests or None) if report else ""
    write_model(save, model)
    write(report, page, "report")
    if json:
        figures = {"rows": sum(map(len, fitted)), "dt": model.dt, "window": model.window}
        show_json(errors | figures | {"summary": model.summary()})
    else:
        show(f"History model of {model.labels.output}", model.summary() | phrased(errors))
