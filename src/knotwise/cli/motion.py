"""`knotwise motion`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..reports.motion.words import facts
from . import options
from .learning import learn
from .reading import Reader, reads_logs

if TYPE_CHECKING:
    from ..logs import Log
    from ..physics.motion import Motion

_USUAL_NAMES = {"command": {"force", "torque"}, "output": {"position", "pos", "angle"}}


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


@reads_logs(without=["conditions"])
def motion(
    reader: Reader,
    logs: options.Logs,
    inertia: Annotated[
        float | None,
        typer.Option(min=1e-30, max=1e30, metavar="MASS", help="The inertia, if it is known."),
    ] = None,
    friction: Annotated[FrictionLaw, typer.Option(help="Its law.")] = FrictionLaw.AUTO,
    restoring: Annotated[RestoringLaw, typer.Option(help="Its law.")] = RestoringLaw.AUTO,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Learn a mechanism's inertia, friction and restoring force.

    The command is the force or torque, and the output is the position or angle.
    """
    laws: dict[str, Any] = {"friction": friction.value, "restoring": restoring.value}

    def fit(fitted: "list[Log]") -> "Motion":
        from ..physics.motion import fit_motion

        return fit_motion(fitted, inertia=inertia, **laws)

    reader = reader.with_usual_columns(logs[0], _USUAL_NAMES, {"measured", "motor", "n", "m"})
    outcome = learn(fit, reader, logs, test, save, report)
    outcome.show(facts(outcome.model), _figures(outcome.model), json)


def _figures(model: "Motion") -> dict[str, Any]:
    return {
        "inertia": model.inertia if model.driven else None,
        "friction": model.forms[0],
        "restoring": model.forms[1],
        "passive": model.friction.passivity().passive,
    }
