"""`knotwise score`."""

from .._core.errors import FileError
from ..reports.text import quantity
from . import options
from .messages import show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, reads_logs


@reads_logs()
def score(
    reader: Reader,
    model_file: options.ModelFile,
    logs: options.Logs,
    json: options.Json = False,
) -> None:
    """Measure a saved model's free-run error on logs.

    The columns are those that the model was fitted from, unless options name others.
    """
    with working():
        from .._loading import load

        model = load(model_file)
        if not hasattr(model, "score"):
            raise FileError(f"{model_file} holds a {model.kind}. Give a model from fit --save.")
        scored = [reader.read_for(model, path) for path in logs]
        logger.info("Scoring.")
        errors = [model.score(log) for log in scored]
        note_periods(model, scored)
        overall = model.score(scored) if len(scored) > 1 else errors[0]
    unit, each = model.labels.output.unit, list(zip(scored, errors, strict=True))
    if json:
        listed = [{"path": log.source, "rows": len(log), "rmse": error} for log, error in each]
        show_json({"rmse": overall, "unit": unit, "logs": listed})
    else:
        facts = {log.source: quantity(error, unit) for log, error in each}
        total = {"all logs": quantity(overall, unit)} if len(each) > 1 else {}
        show(f"RMS error of {model_file}", facts | total)
