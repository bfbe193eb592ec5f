"""What `plot` and `report` show of a comparison."""

import numpy as np
from matplotlib.figure import Figure

from ..._model import Logs
from ...adapt import Comparison
from ..dispatch import refuse_logs
from ..figures import BASELINE, BUCKETS, MEASURED, MODEL, WIDTH, name_axes, picture, trace
from ..page import Page, Section
from .words import conclusion, facts

_HEIGHT = 3.6


def draw(figure: Figure, result: Comparison, logs: Logs | None) -> None:
    """Draw the new model's advantage between its bounds, as the readings come in."""
    refuse_logs(result, logs)
    figure.set_size_inches(WIDTH, _HEIGHT)
    axes, counts = figure.subplots(), np.arange(1.0, result.rows + 1)
    rows = np.unique(np.linspace(0, result.rows - 1, 2 * BUCKETS).astype(int))
    rows = rows[np.isfinite(result.high[rows])]
    band = counts[rows], result.low[rows], result.high[rows]
    axes.fill_between(*band, color=MODEL, alpha=0.2, lw=0, label="bounds")
    axes.axhline(0.0, color=MEASURED, lw=0.8)
    trace(axes, counts, result.gain, MODEL, "above zero, the new model is better")
    if result.decided_at is not None:
        axes.axvline(result.decided_at, color=BASELINE, ls="--", label="decided")
    # The first bounds are so wide that they would flatten the rest.
    late = np.concatenate([[0.0], *(ends[len(rows) // 10 :] for ends in band[1:])])
    if margin := 0.2 * np.ptp(late):
        axes.set_ylim(late.min() - margin, late.max() + margin)
    name_axes(axes, "readings", "fall in mean squared error", conclusion(result))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)


def describe(result: Comparison, logs: Logs | None, test: Logs | None) -> Page:
    """Return the page of `result`."""
    refuse_logs(result, logs, test)
    image = picture(lambda figure: draw(figure, result, None), _HEIGHT)
    text = "The bounds hold at every reading at once, if neither model was fitted to these logs."
    section = Section("Evidence", text, image, facts(result))
    return Page("Comparison report", conclusion(result), "Old against new", [], [], [section])
