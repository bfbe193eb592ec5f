"""The curve, its inverse and the commands that the logs cover."""

import numpy as np
from matplotlib.axes import Axes

from ...actuators import Actuator
from ...logs import Log
from ..figures import BASELINE, FAINT, MEASURED, MODEL, dots, name_axes
from ..runs import read_commands
from .steady import steady_points

LEVEL = 0.9
_POINTS, _BINS = 401, 50


def draw_curve(axes: Axes, model: Actuator, logs: list[Log]) -> None:
    """Draw the steady curve, with its band and the readings of `logs` where there are any."""
    if logs:
        points = steady_points(model, logs)
        moving, word = ~points.settled, "readings" if model.is_static else "settled readings"
        dots(axes, points.commands[moving], points.outputs[moving], FAINT, "corrected for lag")
        dots(axes, points.commands[~moving], points.outputs[~moving], MEASURED, word)
    commands = np.linspace(*model.command_range, _POINTS)
    axes.plot(commands, model.curve(commands), color=MODEL, lw=1.5, label="curve")
    if model.evidence:
        band = model.band(commands, LEVEL)
        axes.fill_between(commands, *band, color=MODEL, alpha=0.2, lw=0, label=f"{LEVEL:.0%} band")
    name_axes(axes, model.labels.command, model.labels.output, "Steady-state curve")
    first, last = model.curve(model.command_range)
    axes.legend(loc="upper left" if first <= last else "upper right")


def draw_inverse(axes: Axes, model: Actuator) -> None:
    """Draw the command for each output that the model can reach."""
    first, last = model.curve(model.spline.branch())
    outputs = np.linspace(first, last, 4 * _POINTS)
    axes.plot(outputs, model.inverse(outputs), color=MODEL, lw=1.5)
    name_axes(axes, f"wanted {model.labels.output}", model.labels.command, "Inverse")


def draw_coverage(axes: Axes, model: Actuator, logs: list[Log], held_out: list[Log]) -> None:
    """Draw how many readings each stretch of commands has."""
    fitted, judged = read_commands(logs), read_commands(held_out)
    edges = np.histogram_bin_edges(np.concatenate([fitted, judged, model.command_range]), _BINS)
    counts = np.histogram(fitted, edges)[0]
    axes.stairs(counts, edges, fill=True, color=MODEL, alpha=0.45, label="fitted")
    if held_out:
        axes.stairs(np.histogram(judged, edges)[0], edges, color=BASELINE, lw=1.2, label="held out")
    if counts.max() > 20 * np.median(counts[counts > 0] if counts.any() else 1):
        # Long idling would flatten every other bar.
        axes.set_yscale("symlog", linthresh=1.0, linscale=0.3)
        axes.yaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.locator_params("y", integer=True)
    name_axes(axes, model.labels.command, "readings")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
