"""`knotwise motion`."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..reports import report as make_report
from ..reports.motion.words import facts
from ..reports.text import quantity
from . import options
from .destinations import MODEL, REPORT, check_destinations
from .fit import Save, Tests, note_fitted_tests
from .messages import show, show_json
from .progress import logger, working
from .reading import Reader, note_periods
from .writing import write, write_model

if TYPE_CHECKING:
    from ..logs import Log
    from ..physics.motion import Motion


class FrictionLaw(StrEnum):
    """The choices of `fit_motion`, which is too slow to import for `--help`."""

    AUTO = "auto"
    NONE = "none"
    VISCOUS = "viscous"
    COULOMB = "coulomb"
    QUADRATIC = "quadratic"
    SPLINE = "spline"
    COUPLED = "coupled"


class RestoringLaw(StrEnum):
    """Likewise, for the restoring force."""

    AUTO = "auto"
    NONE = "none"
    CONSTANT = "constant"
    LINEAR = "linear"
    CUBIC = "cubic"
    SINE = "sine"
    SPLINE = "spline"


def motion(
    logs: options.Logs,
    command: options.Command = None,
    output: options.Output = None,
    time: options.Time = None,
    dt: options.Period = None,
    inertia: Annotated[float | None, typer.Option(help="The inertia, if it is known.")] = None,
    friction: Annotated[FrictionLaw, typer.Option(help="Its law.")] = FrictionLaw.AUTO,
    restoring: Annotated[RestoringLaw, typer.Option(help="Its law.")] = RestoringLaw.AUTO,
    test: Tests = None,
    save: Save = None,
    report: options.Report = None,
    json: options.Json = False,
    time_unit: options.TimeUnit = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn a mechanism's inertia, friction and restoring force.

    The command is the force or torque, and the output is the position or angle.
    """
    reader = Reader(command, output, time, dt, (), time_unit, sheet, decimal, encoding)
    paths = [*logs, *(test or ())]
    check_destinations({MODEL: save, REPORT: report}, paths)
    note_fitted_tests(logs, test or [])
    with working():
        every_log = reader.read_all(paths)
        fitted, tests = every_log[: len(logs)], every_log[len(logs) :]
        logger.info("Fitting %s rows.", f"{sum(map(len, fitted)):,}")
        from ..physics.motion import fit_motion

        laws: dict[str, Any] = {"friction": friction.value, "restoring": restoring.value}
        learn: Callable[[list[Log]], Motion] = partial(fit_motion, inertia=inertia, **laws)
        model = learn(fitted)
        note_periods(model, tests)
        scored = {"rmse": fitted, "test_rmse": tests}
        errors = {key: model.score(group) for key, group in scored.items() if group}
        page = make_report(model, fitted, test=tests, refit=learn) if report else ""
    write_model(save, model)
    write(report, page, "report")
    if json:
        show_json(errors | {"rows": sum(map(len, fitted))} | _figures(model))
    else:
        headings, labels = {"rmse": "RMS error", "test_rmse": "test RMS error"}, model.labels
        scores = {headings[key]: quantity(e, labels.output.unit) for key, e in errors.items()}
        show(f"Motion from {labels.command} to {labels.output}", facts(model) | scores)


def _figures(model: "Motion") -> dict[str, Any]:
    return {
        "unit": model.labels.output.unit,
        "dt": model.dt,
        "inertia": model.inertia if model.driven else None,
        "friction": model.forms[0],
        "restoring": model.forms[1],
        "passive": model.friction.passivity().passive,
        "summary": facts(model),
    }
