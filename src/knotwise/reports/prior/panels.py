"""Many curves at once, their modes, and the fleet map."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from ...actuators import Actuator, Prior
from ...actuators.geometry.fleet_map import OUTLIER, Place
from ...logs import Labels
from ..figures import BASELINE, FAINT, MODEL, dots, name_axes
from ..text import shortened

MAP_TEXT = (
    "Units that respond alike lie close together. The axes are the two directions in which the "
    "responses differ most, counting both the curve and the time constant."
)
_POINTS, _MODES, _NAMED = 101, 4, 15


def draw_curves(
    axes: Axes, usual: Sequence[Actuator], outliers: Sequence[Actuator], labels: Labels
) -> None:
    """Draw each unit's curve over its own commands."""
    alpha = float(np.clip(12 / max(len(usual), 1), 0.25, 0.8))
    groups = (usual, MODEL, alpha, "units"), (outliers, BASELINE, 0.9, "outliers")
    for models, color, opacity, label in groups:
        for index, model in enumerate(models):
            commands = np.linspace(*model.command_range, _POINTS)
            name = "" if index else label
            axes.plot(commands, model.curve(commands), c=color, lw=0.8, alpha=opacity, label=name)
    name_axes(axes, labels.command, labels.output, "Steady-state curves")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def draw_modes(axes: Axes, prior: Prior) -> None:
    """Draw what one standard deviation of each leading mode adds to the mean curve."""
    commands = np.linspace(*prior.typical.command_range, 2 * _POINTS)
    changes = prior.typical.spline.basis.design(commands) @ prior.modes.T * prior.spreads
    axes.axhline(0.0, color=FAINT, lw=0.8)
    for number, change in enumerate(changes.T[:_MODES], 1):
        axes.plot(commands, change, label=f"mode {number}")
    labels = prior.typical.labels
    name_axes(axes, labels.command, f"change in {labels.output}", "Modes")
    axes.legend()


def draw_map(axes: Axes, places: Mapping[str, Place], labels: Labels) -> None:
    """Draw the units by their first two response components, and name the furthest outliers."""
    x, y, deviations = np.array(list(places.values())).T
    flagged = deviations > OUTLIER
    dots(axes, x[~flagged], y[~flagged], MODEL, "units")
    dots(axes, x[flagged], y[flagged], BASELINE, "outliers")
    names, named = list(places), np.empty((0, 2))
    spots = np.column_stack([x / (np.ptp(x) or 1.0), y / (np.ptp(y) or 1.0)])
    for index in np.argsort(-deviations)[: min(_NAMED, flagged.sum())]:
        # A name is left off where it would print over another.
        if not (np.abs(named - spots[index]) < (0.07, 0.04)).all(axis=1).any():
            named = np.vstack([named, spots[index]])
            text, spot = shortened(names[index], 24), (x[index], y[index])
            axes.annotate(text, spot, (4, 3), textcoords="offset points", fontsize=8)
    unit = f" ({labels.output.unit})" if labels.output.unit else ""
    name_axes(axes, f"first component{unit}", f"second component{unit}", "Fleet map")
    axes.margins(0.08)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
