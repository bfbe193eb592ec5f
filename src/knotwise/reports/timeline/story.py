"""What happened in a monitored log, as figures and as sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array
from ...adapt import Event, Fault, Spell, Timeline
from ..runs import Run, clock, read_commands
from ..text import counted, quantity, squared
from .changes import Change, change, phrase, used_commands


@dataclass(frozen=True)
class Chapter:
    """A spell, the commands that it used, and how its law differs from earlier ones."""

    spell: Spell
    commands: Array
    known: bool
    """Whether the law is the first model or had a spell before."""
    change: Change | None
    """From the law before this one, if there was another."""
    drift: Change | None
    """From the same law as it was first known, if it was known."""


class Story:
    """A `timeline` as its `chapters`, with the runs of the `fixed` and the `tracking` model."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, log = timeline, timeline.log
        self.times, self.time_unit = clock(log)
        self.chapters = list(_chapters(timeline))
        self.fixed = Run(log, timeline.model.predict(log))
        self.tracking = Run(
            log, np.where(np.isnan(self.fixed.prediction), np.nan, timeline.tracked)
        )

    def errors(self) -> tuple[float, float]:
        """Return the RMS errors of the fixed and the tracking model, over the same rows."""
        fixed, tracking = (
            float(np.sqrt(np.mean(run.scored**2))) if len(run.scored) else np.nan
            for run in (self.fixed, self.tracking)
        )
        return fixed, tracking

    def time(self, row: int) -> float:
        """Return the time of `row`, or of the last row for one past the end."""
        return float(self.times[min(row, len(self.times) - 1)])

    def when(self, row: int) -> str:
        """Name `row` by its time, if that is known, and its number."""
        timed = self.time_unit == "s"
        return f"{round(self.time(row), 6):.10g} s (row {row})" if timed else f"row {row}"

    def changes(self) -> int:
        """Return how often one law gave way to another."""
        return sum(chapter.change is not None for chapter in self.chapters)

    def fault_line(self, fault: Fault) -> tuple[str, str]:
        """Return when `fault` began, and what it is."""
        words = {
            "stuck": "the reading keeps one value that no law explains. Check the sensor.",
            "unexplained": "no law explains the readings. The dead time or the sensor may have "
            "changed, so fit those rows afresh.",
        }
        return f"from {self.when(fault.start)}", f"Up to row {fault.stop}, {words[fault.kind]}"

    def verdict(self) -> str:
        """Return the whole log in a few words."""
        faults = self.timeline.faults
        found = [counted(len(faults), "fault")] if faults else []
        if self.changes():
            open_ended = self.chapters[-1].spell.number is None
            found.append(counted(self.changes(), "change") + ", the last unconfirmed" * open_ended)
        if found:
            return " and ".join(found)
        return "slow drift only" if any(map(self._drift, self.chapters)) else "no change"

    def spell_line(self, chapter: Chapter) -> tuple[str, str]:
        """Return when a spell began, and what the device was like in it."""
        name, drift = law_name(chapter.spell.number), self._drift(chapter)
        if chapter.change is None:
            words = f"As in {name}" + (f", drifting slowly to: {drift}." if drift else ".")
        else:
            how = phrase(chapter.change, self.timeline.model) or "too slight to name"
            words = f"Returned to {name}: {how}." if chapter.known else f"Changed to {name}: {how}."
            words += f" Drift since that law was first known: {drift}." if drift else ""
        return f"from {self.when(chapter.spell.start)}", words

    def event_line(self, event: Event) -> tuple[str, str]:
        """Return when `event` happened, and what it was."""
        name, unit = law_name(event.model), self.timeline.model.labels.output.unit
        unit = unit and f" in {squared(unit)}"
        words = {
            "alarm": (
                f"{name} has not fitted since row {event.since}. Mean squared error{unit}: "
                f"model error {quantity(event.model_error)}, "
                f"noise {quantity(event.noise)}, cross term {quantity(event.cross)}"
            ),
            "recall": f"{name} took over",
            "new model": f"stored {name}",
            "repair": f"updated {name}",
            "rejection": "dropped the law on trial",
        }
        return f"at {self.when(event.step)}", f"{event.kind}: {words[event.kind]}"

    def _drift(self, chapter: Chapter) -> str:
        drift = chapter.drift
        return phrase(drift, self.timeline.model) if drift and drift.commands else ""


def law_name(number: int | None) -> str:
    """Name a law by its `number` in the bank."""
    return {None: "a law on trial", 0: "the first model"}.get(number, f"law {number}")


def _chapters(timeline: Timeline) -> Iterator[Chapter]:
    model, log = timeline.model, timeline.log
    # The first model counts as known at every command that it was fitted over.
    frame = timeline.spells[-1].model
    last = model, used_commands(frame, np.linspace(*model.command_range, 1000))
    first_seen = {0: last}
    for index, spell in enumerate(timeline.spells):
        used = used_commands(frame, read_commands([log[spell.start : spell.stop]]))
        before = last if index or spell.number != 0 else None
        origin = None if spell.number is None else first_seen.get(spell.number)
        # A known law still holds what it learned at the commands that this spell left out.
        seen = used if origin is None else np.where(np.isnan(used), origin[1], used)
        step, drift = (
            law and change(law[0], spell.model, commands[~np.isnan(commands + law[1])])
            for law, commands in ((before, seen), (origin, used))
        )
        yield Chapter(spell, used[~np.isnan(used)], origin is not None, step, drift)
        if np.isnan(used).all():
            continue  # Too brief to compare the next law with.
        last = spell.model, seen
        if spell.number is not None:
            first_seen.setdefault(spell.number, last)
