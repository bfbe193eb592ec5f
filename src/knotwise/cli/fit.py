"""`knotwise fit`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.errors import ArgumentError
from ..reports import report as make_report
from ..reports.text import UNLIKE_FLEET, quantity
from . import options
from .destinations import MODEL, REPORT, check_destinations
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_prior
from .writing import write, write_model

if TYPE_CHECKING:
    from ..actuators import Actuator, Prior


Tests = Annotated[
    list[Path] | None, typer.Option(metavar="LOG", help="A log to test on, not fit. Repeatable.")
]
Save = Annotated[Path | None, typer.Option(metavar="MODEL", help="Write the model as JSON.")]


def fit(
    logs: options.Logs,
    command: options.Command = None,
    output: options.Output = None,
    time: options.Time = None,
    dt: options.Period = None,
    condition: options.Conditions = None,
    static: options.Static = False,
    dynamics: options.Structure = None,
    saturation: options.Saturation = None,
    prior: options.PriorFile = None,
    test: Tests = None,
    save: Save = None,
    report: options.Report = None,
    json: options.Json = False,
    time_unit: options.TimeUnit = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn an actuator's curve and dynamics from one or more logs."""
    reader = Reader(command, output, time, dt, condition or (), time_unit, sheet, decimal, encoding)
    structure = options.structure(static, dynamics)
    paths = [*logs, *(test or ())]
    check_destinations({MODEL: save, REPORT: report}, [*paths, prior] if prior else paths)
    note_fitted_tests(logs, test or [])
    with working():
        known = read_prior(prior) if prior else None
        every_log = reader.read_all(paths, known)
        fitted, tests = every_log[: len(logs)], every_log[len(logs) :]
        logger.info("Fitting %s rows.", f"{sum(map(len, fitted)):,}")
        from ..actuators import fit_actuator

        learn = partial(fit_actuator, dynamics=structure, saturation=saturation, prior=known)
        model = learn(fitted)
        note_periods(model, tests)
        errors = {"rmse": model.score(fitted)} | (
            {"test_rmse": model.score(tests)} if tests else {}
        )
        kinship = _kinship(model, known) if known else {}
        page = make_report(model, fitted, test=tests, refit=learn) if report else ""
    if len(paths) > 2:
        say(f"Fitted {_listed(logs)}" + (f"; tested on {_listed(test)}." if test else "."))
    write_model(save, model)
    write(report, page, "report")
    if kinship.get("unlike_fleet"):
        say(UNLIKE_FLEET, "yellow")
    if json:
        show_json(errors | {"rows": sum(map(len, fitted))} | _figures(model) | kinship)
    else:
        _show(model, errors, kinship.get("nearest"))


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths) if len(paths) < 7 else f"{len(paths)} logs"


def note_fitted_tests(logs: list[Path], tests: list[Path]) -> None:
    for path in set(logs) & set(tests):
        say(f"{path}: This test log is also fitted, so its error is not held out.", "yellow")


def _kinship(model: "Actuator", prior: "Prior") -> dict[str, Any]:
    from ..actuators import nearest

    # A unit that was logged over other commands still has a model, but no distance to the fleet.
    closest = None
    with suppress(ArgumentError):
        closest = nearest(model, prior)._asdict()
    return {"unlike_fleet": model.evidence and model.evidence.unlike_fleet, "nearest": closest}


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


def _show(model: "Actuator", errors: dict[str, float], nearest: dict[str, Any] | None) -> None:
    headings = {"rmse": "RMS error", "test_rmse": "test RMS error"}
    scores = {headings[key]: quantity(e, model.labels.output.unit) for key, e in errors.items()}
    if nearest:
        away = quantity(nearest["distance"], model.labels.output.unit)
        scores = {"nearest unit": f"{nearest['name']}, at a distance of {away}"} | scores
    show(f"Actuator from {model.labels.command} to {model.labels.output}", model.summary() | scores)
