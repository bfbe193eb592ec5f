"""A map with its regions and path, and a diagram of an automaton."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import FancyArrowPatch
from scipy import ndimage

from ...automata import Task
from ...automata.field import Cells
from ...export.automata import LETTERS, moves
from ...planning import Route
from ...planning.waypoints import distances
from ..figures import FAINT, MEASURED
from ..text import shortened

COLOURS = "#0b6bcb", "#d9822b", "#2e9455", "#c2364b", "#8456c4", "#0f9aa8", "#8c6239", "#c94fa8"
MAX_STATES, MAX_LABELS = 12, 12


def draw_map(axes: Axes, cells: Cells, tasks: Sequence[Task]) -> None:
    """Shade where each task's letters are likeliest, in the task's colour, and name them."""
    x, y = np.meshgrid(*cells.centres, indexing="ij")
    points = np.stack([x, y], axis=-1)
    for index, task in enumerate(tasks):
        colour = COLOURS[index % len(COLOURS)]
        likeliest = task.field(points.reshape(-1, 2)).argmax(axis=1).reshape(cells.shape)
        for letter in np.unique(likeliest[likeliest > 0]).tolist():
            inside = likeliest == letter
            axes.contourf(x, y, inside, [0.5, 1.5], colors=[colour], alpha=0.2)
            if not inside.all():
                axes.contour(x, y, inside, [0.5], colors=[colour], linewidths=1.0)
            parts, _ = ndimage.label(inside)
            for part, box in enumerate(ndimage.find_objects(parts)[:MAX_LABELS], 1):
                # The deepest cell, since the middle of a concave region may lie outside it.
                depth = ndimage.distance_transform_edt(np.pad(parts[box] == part, 1))[1:-1, 1:-1]
                at = points[box].reshape(-1, 2)[np.argmax(depth)]
                axes.text(
                    at[0], at[1], LETTERS[letter], c=colour, ha="center", va="center", weight="bold"
                )
    axes.set(xlim=cells.bounds[0], ylim=cells.bounds[1], aspect="equal", xlabel="x", ylabel="y")
    axes.spines[:].set_visible(True)
    axes.grid(False)


def draw_route(axes: Axes, route: Route) -> None:
    """Draw the blocked cells and the path, with arrows for its direction."""
    extent = (*route.cells.bounds[0], *route.cells.bounds[1])
    shades = ListedColormap(["white", FAINT])
    axes.imshow(route.blocked.T, shades, vmin=0, vmax=1, origin="lower", extent=extent)
    path = route.path
    axes.plot(*path.T, color=MEASURED, lw=1.6, label="path")
    axes.plot(*path[0], "o", color=MEASURED, mfc="white", ms=9, label="start", clip_on=False)
    axes.plot(*path[-1], "*", color=MEASURED, ms=9, label="goal", clip_on=False)
    if route.blocked.any():
        axes.plot([], [], "s", color=FAINT, label="obstacles and clearance")
    for share in np.arange(0.05, 1.0, 0.15) if route.length else ():
        near = route.length * np.array([share, share + 1e-3])
        tail, head = np.transpose([np.interp(near, distances(path), side) for side in path.T])
        arrow = {"arrowstyle": "-|>", "color": MEASURED, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tuple(head), tuple(tail), arrowprops=arrow | {"mutation_scale": 13})
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0.0), borderaxespad=4.0, ncols=4)


def draw_automaton(axes: Axes, task: Task, index: int) -> None:
    """Draw the states in a row, nearest first, and the moves that change the state."""
    machine, colour = task.machine, COLOURS[index % len(COLOURS)]
    places = {state: place for place, state in enumerate(machine.access)}
    axes.set_title(shortened(task.name or f"task {index}", 40), color=colour)
    axes.set(xlim=(-0.7, max(len(places), 3) - 0.6), ylim=(-1, 1))
    axes.set_axis_off()
    if len(places) > MAX_STATES:
        axes.text(0, 0, f"{len(places)} states. Export it as DOT to see them.")
        return
    size = min(20.0, 130.0 / len(places))
    style: dict[str, Any] = {"arrowstyle": "-|>", "color": MEASURED, "shrinkB": 0.5 * size + 1}
    axes.annotate("", (0, 0), (-0.65, 0), arrowprops=style)
    for state, place in places.items():
        axes.plot(place, 0, "o", ms=size, mec=colour, mfc="white")
        if machine.accepting[state]:
            axes.plot(place, 0, "o", ms=0.78 * size, mec=colour, mfc="white")
        axes.text(place, 0, str(state), ha="center", va="center_baseline", size=0.42 * size)
    for (state, to), letters in moves(machine).items():
        if state == to or state not in places:
            continue
        start, span = places[state], places[to] - places[state]
        # Forward moves arch above the row and backward ones below, higher the longer they are.
        rise = 0.0 if span == 1 else np.sign(span) * (0.35 + 0.5 * abs(span) / len(places))
        along = np.linspace(0.0, 1.0, 30)
        curve = np.column_stack([start + span * along, 4.0 * rise * along * (1.0 - along)])
        neck = 5 if span == 1 else 20
        axes.plot(*curve[: neck + 1].T, color=MEASURED, lw=1.0, zorder=1)
        head = FancyArrowPatch(
            tuple(curve[neck]), tuple(curve[-1]), mutation_scale=9, shrinkA=0, zorder=1, **style
        )
        axes.add_patch(head)
        label = shortened(",".join(LETTERS[letter] for letter in letters), 13)
        axes.annotate(
            label, (start + span / 2, rise), (0, 3), textcoords="offset points", ha="center"
        )
