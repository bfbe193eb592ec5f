"""A monitored run with its spells and events, and the curve of each spell."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ..figures import BASELINE, FAINT, MEASURED, MODEL, name_axes, sample, trace
from ..runs import log_name
from .story import Story, law_name

_LAWS = "#1b9e77", "#c2378a", "#7c5cd6", "#a6761d", "#17a2b8", "#d1342f", "#7a9a01"
_KINDS = "alarm", "recall", "new model", "repair", "rejection"
_SHADED, _MARKED, _CURVES = 200, 300, 8


def draw_run(figure: Figure | SubFigure, story: Story) -> None:
    """Draw the output, both errors and the events on one time axis, shaded by law."""
    timeline, times = story.timeline, story.times
    grid = figure.add_gridspec(4, height_ratios=(2.4, 1.6, 0.9, 1.1))
    output, error, command, events = panels = grid.subplots(sharex=True, squeeze=False)[:, 0]
    trace(output, times, timeline.log.output, MEASURED, "measured", lw=0.8)
    trace(error, times, story.fixed.residual, BASELINE, "fixed model", lw=0.7)
    trace(error, times, story.tracking.residual, MODEL, "tracking model", lw=0.7)
    trace(command, times, timeline.log.command, MEASURED, lw=0.8, ds="steps-post")
    for spell in sorted(timeline.spells, key=lambda spell: spell.start - spell.stop)[:_SHADED]:
        start, stop = story.time(spell.start), story.time(spell.stop)
        for axes in panels if spell.number != 0 else ():
            axes.axvspan(start, stop, color=_color(spell.number), alpha=0.14, lw=0)
        if spell.stop - spell.start > len(times) / 9:
            place = output.get_xaxis_transform()
            name = law_name(spell.number)
            output.text((start + stop) / 2, 0.98, name, ha="center", va="top", transform=place)
    for level, kind in enumerate(_KINDS):
        moments = np.array([story.time(e.step) for e in timeline.events if e.kind == kind])
        moments = moments[sample(len(moments), _MARKED)]
        events.plot(moments, np.full(len(moments), level), "d", ms=4, color=MEASURED, label=kind)
    events.set_yticks(range(len(_KINDS)), _KINDS)
    events.set_ylim(len(_KINDS) - 0.4, -0.6)
    output.margins(y=0.12)
    title = f"{log_name(timeline.log)}: {story.verdict()}"
    name_axes(output, y=timeline.model.labels.output, title=title)
    name_axes(error, y="error")
    name_axes(command, y="command")
    name_axes(events, f"time ({story.time_unit})")
    error.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def draw_curves(axes: Axes, story: Story) -> None:
    """Draw the first model, and the law of each of the longest spells over its own commands."""
    model = story.timeline.model
    commands = np.linspace(*model.command_range, 201)
    axes.plot(commands, model.curve(commands), "--", color=MEASURED, zorder=3, label="as given")
    seen = [chapter for chapter in story.chapters if len(chapter.commands)]
    longest = sorted(seen, key=lambda chapter: chapter.spell.start - chapter.spell.stop)[:_CURVES]
    for chapter in sorted(longest, key=lambda chapter: chapter.spell.start):
        spell, used = chapter.spell, np.linspace(chapter.commands[0], chapter.commands[-1], 201)
        label = f"{law_name(spell.number)}, from {story.when(spell.start)}"
        color = _color(spell.number)
        axes.plot(used, spell.model.curve(used), ".-", markevery=200, color=color, label=label)
    which = f"the {_CURVES} longest spells" if len(seen) > _CURVES else "each spell"
    name_axes(axes, model.labels.command, model.labels.output, f"Curve at the end of {which}")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _color(number: int | None) -> str:
    return FAINT if number is None else _LAWS[(number - 1) % len(_LAWS)] if number else MODEL
