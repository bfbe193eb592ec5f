"""`knotwise compare`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reports.dispatch import png
from ..reports.verdict.words import conclusion, facts
from . import options
from .destinations import PLOT, check_destinations
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_actuator, reads_logs
from .writing import write_all

Old = Annotated[Path, typer.Argument(metavar="OLD", help="The model in use.")]
New = Annotated[Path, typer.Argument(metavar="NEW", help="The model that may replace it.")]
Level = Annotated[float, typer.Option(metavar="P", help="The confidence, between 0 and 1.")]

_FIGURES = "verdict", "level", "rows", "decided_at", "old_rmse", "new_rmse", "noise", "spikes"


@reads_logs()
def compare(
    reader: Reader,
    old: Old,
    new: New,
    logs: options.Logs,
    level: Level = 0.95,
    plot: options.Plot = None,
    json: options.Json = False,
) -> None:
    """Tell whether a new model predicts logs better than an old one.

    Neither model may have been fitted to these logs.
    """
    check_destinations({PLOT: plot}, [old, new, *logs])
    with working():
        from .. import adapt

        first, second = read_actuator(old), read_actuator(new)
        if not first.labels.output.matches(str(second.labels.output)):
            outputs = f"{old} predicts {first.labels.output}, but {new} {second.labels.output}"
            say(f"{outputs}. Both are judged on the same column.", "yellow")
        reader = reader.naming(first.labels, second.labels)
        judged = [reader.read_for(first, path) for path in logs]
        note_periods(first, judged)
        if second.dt != first.dt:
            note_periods(second, judged)
        logger.info("Comparing.")
        result = adapt.compare(first, second, judged, level=level)
        image = png(result) if plot else b""
    write_all((plot, image, "plot"))
    unit = first.labels.output.unit
    if json:
        last = {name: float(getattr(result, name)[-1]) for name in ("gain", "low", "high")}
        show_json({name: getattr(result, name) for name in _FIGURES} | last | {"unit": unit})
    else:
        show(conclusion(result), facts(result, unit))
