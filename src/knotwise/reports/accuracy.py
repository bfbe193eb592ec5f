"""The headlines, cautions and sections that a `Comparison` gives, for any kind of model."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from .._model import WARMUP_ROWS, Model
from ..logs import Log
from . import runs
from .comparison import Comparison, Errors
from .figures import picture
from .page import Headline, Section, Table
from .text import quantity

_MAX_LISTED = 20


def headlines(model: Model, comparison: Comparison, logs: list[Log]) -> list[Headline]:
    """Return the error, the baseline's error and the amount of data."""
    errors, unit = comparison.errors, model.labels.output.unit
    outputs = runs.readings(logs)
    span = np.ptp(outputs)
    share = f"{errors.model / span:.1%} of the output's range" if span else ""
    heading = "RMS error, held out" if comparison.held_out else "RMS error, not held out"
    linear = Headline("Linear model", "no fit", "none could be fitted to these logs")
    if errors.baseline is not None:
        ratio = f"{quantity(errors.baseline / errors.model)} times" if errors.model else "against"
        linear = Headline(
            "Linear model", quantity(errors.baseline, unit), f"{ratio} this model's error"
        )
    count = f"readings in {len(logs)} log{'s' * (len(logs) > 1)}"
    return [
        Headline(heading, quantity(errors.model, unit), share),
        linear,
        Headline("Data", f"{len(outputs):,}", count),
    ]


def cautions(comparison: Comparison) -> Iterator[str]:
    """Yield the reasons that the errors give to distrust the model."""
    held_out, fitted = comparison.held_out, comparison.fitted
    if held_out is None:
        yield comparison.account
    elif held_out.model > 2.0 * fitted.model > 0.0:
        yield (
            f"The held-out error is {quantity(held_out.model / fitted.model)} times the error on "
            "the fitted data. The device may have changed, or those rows drive it in a new way."
        )
    errors = comparison.errors
    if errors.baseline is not None and errors.baseline < 0.95 * errors.model:
        yield "A linear model predicts these rows better than this model does."


def prediction_section(
    model: Model, comparison: Comparison, linear: str = "a straight line with one lag"
) -> Section:
    """Return the predictions beside the readings and the `linear` model's, over their errors."""
    labels, text = model.labels, comparison.account
    if model.is_static:
        heading = "Predictions"
        image = picture(lambda f: runs.draw_parity(f.subplots(), comparison.runs, labels), 3.2)
    else:
        heading, shown = "Free run", runs.views(comparison.runs)
        image = picture(lambda figure: runs.draw_runs(figure, shown, labels), 3.7 * len(shown))
        text += (
            f" Up to {WARMUP_ROWS} samples set the state. From there on, the models run without "
            f"seeing the output. The linear model is {linear}."
        )
    table = Table(
        ("RMS error", "This model", "Linear model"),
        [
            (name, *_cells(errors, labels.output.unit))
            for name, errors in (("Held out", comparison.held_out), ("Fitted", comparison.fitted))
            if errors
        ],
    )
    place = " on held-out data" if comparison.held_out else ", not held out"
    return Section(heading + place, text, image, table=table)


def residual_section(model: Model, comparison: Comparison) -> Section:
    """Return the residuals of the judged rows and their autocorrelation."""

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2)
        runs.draw_residuals(left, comparison.runs, model.labels)
        runs.draw_autocorrelation(right, comparison.runs)

    text = (
        f"{runs.describe_residuals(comparison.runs, model.labels.output.unit)} A trend against the "
        "command points to the curve. Correlation beyond the grey band points to drift, filtered "
        "noise or behaviour that the model lacks."
    )
    return Section("Residuals", text, picture(draw, 2.9))


def logs_section(logs: list[Log], test: list[Log]) -> Section:
    """Return the logs behind the page, with what their reader had to say."""
    uses = [(log, "test") for log in test] + [(log, "fit") for log in logs]
    listed = uses[:_MAX_LISTED]
    rows = [
        (
            runs.log_name(log),
            use,
            f"{len(log):,}",
            f"{np.count_nonzero(~np.isnan(log.output)):,}",
            f"{log.dt:.3g} s" if log.dt else "unknown",
        )
        for log, use in listed
    ]
    notes = [f"{runs.log_name(log)}: {note}" for log, _ in listed for note in log.notes]
    text = f"The first {len(listed)} of {len(uses)}." if len(uses) > len(listed) else ""
    table = Table(("Log", "Use", "Rows", "Readings", "Period"), rows)
    return Section("Logs", text, table=table, notes=notes)


def _cells(errors: Errors, unit: str) -> list[str]:
    return ["no fit" if e is None else quantity(e, unit) for e in (errors.model, errors.baseline)]
