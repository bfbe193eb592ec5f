"""`knotwise patch`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reports.text import counted, quantity
from . import options
from .destinations import MODEL, check_destinations
from .messages import show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_actuator, reads_logs
from .writing import write_all

Save = Annotated[Path, typer.Option(metavar="MODEL", help="Write the patched model as JSON.")]
Reach = Annotated[
    float | None,
    typer.Option(metavar="COMMANDS", help="How far from a logged command the curve may change."),
]

_FIGURES = "improved", "rows", "spikes", "reach", "old_rmse", "new_rmse"


@reads_logs()
def patch(
    reader: Reader,
    model_file: options.ModelFile,
    logs: options.Logs,
    save: Save,
    reach: Reach = None,
    json: options.Json = False,
) -> None:
    """Mend a saved model's curve near the commands of short new logs.

    Check the result with compare, on a later log.
    """
    check_destinations({MODEL: save}, [model_file, *logs])
    with working():
        from .._core.files import document
        from ..adapt.repair.patching import mend, warn_about

        model = read_actuator(model_file)
        recorded = [reader.read_for(model, path) for path in logs]
        note_periods(model, recorded)
        logger.info("Patching.")
        result = mend(model, recorded, reach)
        warn_about(result, recorded)
    write_all((save, document(result.model), "model"))
    unit = model.labels.output.unit
    if json:
        show_json({name: getattr(result, name) for name in _FIGURES} | {"unit": unit})
        return
    facts = {
        "old RMS error": quantity(result.old_rmse, unit),
        "new RMS error": f"{quantity(result.new_rmse, unit)}, not held out",
        "reach": f"{quantity(result.reach, model.labels.command.unit)} from a logged command",
        "data": counted(result.rows, "reading"),
    }
    show(
        f"Patched {model_file}" if result.improved else f"No gain from patching {model_file}", facts
    )
