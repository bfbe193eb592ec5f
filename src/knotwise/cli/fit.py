"""`knotwise fit`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._core.errors import ArgumentError
from ..reports import report as make_report
from ..reports.text import UNLIKE_FLEET, quantity
from . import options
from .destinations import MODEL, REPORT, check_destinations
from .learning import errors_of, note_fitted_tests, phrased
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_prior
from .writing import write, write_model

if TYPE_CHECKING:
    from ..actuators import Actuator, Prior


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
    test: options.Tests = None,
    save: options.Save = None,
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
        errors = errors_of(model.score, fitted, tests)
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
    scores = phrased(errors, model.labels.output.unit)
    if nearest:
        away = quantity(nearest["distance"], model.labels.output.unit)
        scores = {"nearest unit": f"{nearest['name']}, at a distance of {away}"} | scores
    show(f"Actuator from {model.labels.command} to {model.labels.output}", model.summary() | scores)
