"""`knotwise fit`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.errors import ArgumentError
from ..reports import report as make_report
from ..reports.text import quantity
from . import options
from .destinations import MODEL, REPORT, check_destinations
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods

if TYPE_CHECKING:
    from ..actuators import Actuator
    from ..actuators.fitting.fit import DynamicsChoice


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
Tests = Annotated[
    list[Path] | None, typer.Option(metavar="LOG", help="A log to test on, not fit. Repeatable.")
]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the model as JSON.")]
Report = Annotated[Path | None, typer.Option(metavar="HTML", help="Write the report page.")]


def fit(
    logs: options.Logs,
    command: options.Command = None,
    output: options.Output = None,
    time: options.Time = None,
    dt: options.Period = None,
    condition: options.Conditions = None,
    static: Static = False,
    dynamics: Structure = None,
    saturation: Saturation = None,
    test: Tests = None,
    save: Save = None,
    report: Report = None,
    json: options.Json = False,
    time_unit: options.TimeUnit = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn an actuator's curve and dynamics from one or more logs."""
    reader = Reader(command, output, time, dt, condition or (), time_unit, sheet, decimal, encoding)
    structure = _structure(static, dynamics)
    paths = [*logs, *(test or ())]
    check_destinations({MODEL: save, REPORT: report}, paths)
    _note_fitted_tests(logs, test or [])
    with working():
        every_log = reader.read_all(paths)
        fitted, tests = every_log[: len(logs)], every_log[len(logs) :]
        logger.info("Fitting %s rows.", f"{sum(map(len, fitted)):,}")
        from ..actuators import fit_actuator

        learn = partial(fit_actuator, dynamics=structure, saturation=saturation)
        model = learn(fitted)
        note_periods(model, tests)
        errors = {"rmse": model.score(fitted)} | (
            {"test_rmse": model.score(tests)} if tests else {}
        )
        page = make_report(model, fitted, test=tests, refit=learn) if report else ""
    if len(paths) > 2:
        say(f"Fitted {_listed(logs)}" + (f"; tested on {_listed(test)}." if test else "."))
    _write(model, save, page, report)
    if json:
        show_json(errors | {"rows": sum(map(len, fitted))} | _figures(model))
    else:
        _show(model, errors)


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths) if len(paths) < 7 else f"{len(paths)} logs"


def _structure(static: bool, dynamics: Dynamics | None) -> "DynamicsChoice":
    if static and dynamics not in (None, Dynamics.STATIC):
        raise ArgumentError(f"Give --static or --dynamics {dynamics}, not both.")
    return "static" if static else (dynamics or Dynamics.AUTO).value


def _note_fitted_tests(logs: list[Path], tests: list[Path]) -> None:
    for path in set(logs) & set(tests):
        say(f"{path}: This test log is also fitted, so its error is not held out.", "yellow")


def _write(model: "Actuator", save: Path | None, page: str, report: Path | None) -> None:
    from .._core.files import write_atomically

    if save:
        model.save(save)
        say(f"Wrote the model to {save}.")
    if report:
        write_atomically(report, page)
        say(f"Wrote the report to {report}.")


def _figures(model: "Actuator") -> dict[str, Any]:
    return {
        "command": model.labels.command.name,
        "output": model.labels.output.name,
        "unit": model.labels.output.unit,
        "dt": model.dt,
        "command_range": model.command_range,
        "time_constant": model.time_constant,
        "dead_time": model.dead_time,
        "features": model.features,
        "summary": model.summary(),
    }


def _show(model: "Actuator", errors: dict[str, float]) -> None:
    headings = {"rmse": "RMS error", "test_rmse": "test RMS error"}
    scores = {headings[key]: quantity(e, model.labels.output.unit) for key, e in errors.items()}
    show(f"Actuator from {model.labels.command} to {model.labels.output}", model.summary() | scores)
