"""What `plot` and `report` show of a timeline."""

from matplotlib.figure import Figure

from ..._model import Logs
from ...adapt import Timeline
from ..dispatch import refuse_logs
from ..figures import WIDTH, picture
from ..page import Headline, Page, Section
from ..runs import log_name
from ..text import abridged, quantity
from . import panels
from .story import Story

_RUN_HEIGHT, _CURVE_HEIGHT, _LISTED = 5.6, 3.2, 100


def draw(figure: Figure, timeline: Timeline, logs: Logs | None) -> None:
    """Draw the run over the curves of its spells."""
    refuse_logs(timeline, logs)
    story = Story(timeline)
    figure.set_size_inches(WIDTH, _RUN_HEIGHT + _CURVE_HEIGHT)
    grid = figure.add_gridspec(2, height_ratios=(_RUN_HEIGHT, _CURVE_HEIGHT))
    panels.draw_run(figure.add_subfigure(grid[0]), story)
    panels.draw_curves(figure.add_subfigure(grid[1]).subplots(), story)


def describe(timeline: Timeline, logs: Logs | None, test: Logs | None) -> Page:
    """Return the page of `timeline`."""
    refuse_logs(timeline, logs, test)
    story, labels = Story(timeline), timeline.model.labels
    fixed, tracking = (quantity(error, labels.output.unit) for error in story.errors())
    run = picture(lambda figure: panels.draw_run(figure, story), _RUN_HEIGHT)
    curves = picture(lambda figure: panels.draw_curves(figure.subplots(), story), _CURVE_HEIGHT)
    spells = abridged(story.chapters, story.spell_line, _LISTED)
    events = abridged(timeline.events, story.event_line, _LISTED)
    return Page(
        kind="Monitor report",
        title=f"{labels.command} → {labels.output}",
        subtitle=f"From {log_name(timeline.log)}, {len(timeline.log):,} rows",
        headlines=[
            Headline("Found", story.verdict()),
            Headline("Fixed model", fixed, "RMS error, running free"),
            Headline("Tracking model", tracking, "RMS error, following the readings"),
        ],
        cautions=[": ".join(line) for line in abridged(timeline.faults, story.fault_line, _LISTED)],
        sections=[
            Section(
                "What changed",
                "Each law is compared with the one before, at commands where both have been seen.",
                notes=[": ".join(line) for line in spells],
            ),
            Section("Timeline", "Each law but the first model has a shade of its own.", run),
            Section("Curves", "Each is drawn over the commands that its spell used.", curves),
            Section("Events", "" if events else "None.", notes=[", ".join(e) for e in events]),
        ],
    )
