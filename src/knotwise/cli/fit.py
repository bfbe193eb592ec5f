"""`knotwise fit`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .._core.errors import ArgumentError
from ..reports.text import UNLIKE_FLEET, quantity
from . import options
from .learning import learn
from .messages import say
from .reading import Reader, reads_logs

if TYPE_CHECKING:
    from ..actuators import Actuator, Prior
    from ..logs import Log


@reads_logs()
def fit(
    reader: Reader,
    logs: options.Logs,
    static: options.Static = False,
    dynamics: options.Structure = None,
    saturation: options.Saturation = None,
    prior: options.PriorFile = None,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Learn an actuator's curve and dynamics from one or more logs."""
    structure = options.structure(static, dynamics)

    def fit_logs(fitted: "list[Log]", prior: "Prior | None" = None) -> "Actuator":
        from ..actuators import fit_actuator

        return fit_actuator(fitted, dynamics=structure, saturation=saturation, prior=prior)

    outcome = learn(fit_logs, reader, logs, test, save, report, prior)
    model, facts = outcome.model, outcome.model.summary()
    kinship = _kinship(model, outcome.prior) if outcome.prior else {}
    if kinship.get("unlike_fleet"):
        say(UNLIKE_FLEET, "yellow")
    if (nearest := kinship.get("nearest")) and not json:
        away = quantity(nearest["distance"], model.labels.output.unit)
        facts["nearest unit"] = f"{nearest['name']}, at a distance of {away}"
    outcome.show(facts, _figures(model) | kinship, json)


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
        "command_range": model.command_range,
        "time_constant": model.time_constant,
        "dead_time": model.dead_time,
        "features": model.features,
    }
