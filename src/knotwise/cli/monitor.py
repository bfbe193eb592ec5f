"""`knotwise monitor`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..reports import report as make_report
from ..reports.dispatch import png
from ..reports.text import abridged, both_ends, quantity
from . import options
from .destinations import PLOT, REPORT, check_destinations
from .messages import show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_actuator, read_prior, reads_logs
from .writing import write_all

if TYPE_CHECKING:
    from ..reports.timeline.story import Story

_LINES, _ENTRIES = 20, 1000


@reads_logs()
def monitor(
    reader: Reader,
    model_file: options.ModelFile,
    log: options.OneLog,
    prior: options.PriorFile = None,
    report: options.Report = None,
    plot: options.Plot = None,
    json: options.Json = False,
) -> None:
    """Replay a log, and say when and how the device changed."""
    check_destinations({REPORT: report, PLOT: plot}, [model_file, log, *([prior] if prior else [])])
    with working():
        from .. import adapt
        from ..reports.timeline.story import Story

        model, known = read_actuator(model_file), read_prior(prior) if prior else None
        recorded = reader.read_for(model, log)
        note_periods(model, [recorded])
        logger.info("Replaying %s rows.", f"{len(recorded):,}")
        timeline = adapt.monitor(model, recorded, prior=known)
        story = Story(timeline)
        page, image = make_report(timeline) if report else "", png(timeline) if plot else b""
    write_all((report, page, "report"), (plot, image, "plot"))
    if json:
        show_json(_figures(story))
    else:
        _show(story, log)


def _figures(story: "Story") -> dict[str, Any]:
    timeline, (fixed, tracking) = story.timeline, story.errors()
    spells = [
        {
            "start": chapter.spell.start,
            "stop": chapter.spell.stop,
            "time": story.time(chapter.spell.start),
            "law": chapter.spell.number,
            "known": chapter.known,
            "change": chapter.change and asdict(chapter.change),
            "drift": chapter.drift and asdict(chapter.drift),
            "summary": story.spell_line(chapter)[1],
        }
        for chapter in both_ends(story.chapters, _ENTRIES)
    ]
    events = both_ends(timeline.events, _ENTRIES)
    return {
        "changes": story.changes() + len(timeline.faults),
        "faults": [asdict(fault) for fault in both_ends(timeline.faults, _ENTRIES)],
        "rows": len(timeline.log),
        "dt": timeline.log.dt,
        "unit": timeline.model.labels.output.unit,
        "fixed_rmse": fixed,
        "tracking_rmse": tracking,
        "spell_count": len(timeline.spells),
        "event_count": len(timeline.events),
        "spells": spells,
        "events": [asdict(event) | {"time": story.time(event.step)} for event in events],
    }


def _show(story: "Story", log: Path) -> None:
    timeline = story.timeline
    fixed, tracking = (quantity(e, timeline.model.labels.output.unit) for e in story.errors())
    show(f"{log}: {story.verdict()}", abridged(story.chapters, story.spell_line, _LINES))
    if timeline.faults:
        show("Faults", abridged(timeline.faults, story.fault_line, _LINES))
    if timeline.events:
        show("Events", abridged(timeline.events, story.event_line, _LINES))
    errors = {"fixed model, running free": fixed, "tracking model, following readings": tracking}
    show("RMS error", errors)
