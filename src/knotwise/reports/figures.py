"""The look of every figure, and the thinning that keeps a long log's figure small."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._core.arrays import Array, Indices
from .text import shortened

MEASURED, MODEL, BASELINE, FAINT = "#2b323c", "#0b6bcb", "#d9822b", "#aab3bf"
WIDTH = 10.0
MAX_POINTS, BUCKETS = 5000, 1000

_STYLE: dict[Any, Any] = {
    # Users' names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "axes.edgecolor": "#7b8594",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.xmargin": 0.02,
    "font.size": 9,
    "grid.color": "#e8ebef",
    "legend.edgecolor": "none",
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.2,
}
# Text stays text, so that the browser's fonts cover any script. The salt makes pages repeatable.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "knotwise"}


@contextmanager
def pyplot_figure() -> Iterator[Figure]:
    """Give a figure that pyplot shows, and that is closed again if drawing on it fails."""
    from matplotlib import pyplot

    # A first figure loads the backend, whose own settings must outlast the style below.
    figure = pyplot.figure(layout="constrained")
    try:
        with matplotlib.rc_context(_STYLE):
            yield figure
    except BaseException:
        pyplot.close(figure)
        raise


def picture(draw: Callable[[Figure], object], height: float) -> str:
    """Return what `draw` puts on a figure `height` inches tall as a data URL, without pyplot."""
    image = rendered(draw, "svg", height, Date=None)
    return "data:image/svg+xml;base64," + base64.b64encode(image).decode()


def rendered(
    draw: Callable[[Figure], object], form: str, height: float = WIDTH, **metadata: str | None
) -> bytes:
    """Return what `draw` puts on a figure as a file of the format `form`, without pyplot."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE, _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((WIDTH, height), layout="constrained")
        draw(figure)
        figure.savefig(image, format=form, dpi=170, metadata=metadata)
    return image.getvalue()


def name_axes(axes: Axes, x: object = "", y: object = "", title: object = "") -> None:
    """Label `axes` with text that may come from a user."""
    axes.set_xlabel(shortened(x))
    axes.set_ylabel(shortened(y, 32))
    axes.set_title(shortened(title, 72))


def dots(axes: Axes, x: Array, y: Array, color: str, label: str = "") -> None:
    """Scatter a fair sample of the points, smaller and paler the more there are."""
    if not len(x):
        return
    rows = sample(len(x))
    size, alpha = (4.0, 0.8) if len(x) < 200 else (2.8, 0.5) if len(x) < 1500 else (2.2, 0.35)
    axes.plot(x[rows], y[rows], "o", ms=size, mew=0, alpha=alpha, color=color, rasterized=True)
    axes.plot([], [], "o", ms=4, mew=0, color=color, label=label)


def trace(axes: Axes, x: Array, y: Array, color: str, label: str = "", **style: Any) -> None:
    """Draw a line through the finite points, thinned so that every peak remains."""
    known = ~np.isnan(y)
    x, y = x[known], y[known]
    rows = extremes(y)
    axes.plot(x[rows], y[rows], color=color, label=label, **style)


def sample(count: int, most: int = MAX_POINTS) -> Indices:
    """Return up to `most` of `count` rows. A stride could lock on to a periodic command."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def extremes(values: Array) -> Indices:
    """Return the rows of the ends, and of the lowest and highest value in each pixel or so."""
    if len(values) <= 2 * BUCKETS:
        return np.arange(len(values))
    width = -(-len(values) // BUCKETS)
    buckets = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    starts = np.arange(len(buckets)) * width
    peaks = starts + buckets.argmin(axis=1), starts + buckets.argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], *peaks]))
