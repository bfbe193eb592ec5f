"""Replaying a recorded log to find when and how the device changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .._model import require_one_output
from ..actuators import Actuator, Prior
from ..actuators.conditions import condition_effect
from ..logs import Log
from .channel import MAX_CAPACITY, Channel, Settings
from .events import Event
from .faults import Fault, find_faults
from .steering import replay


@dataclass(frozen=True)
class Spell:
    """A stretch of a log, from row `start` up to row `stop`, under one law."""

    start: int
    stop: int
    number: int | None
    """The law's number, or None if it did not last long enough to be stored."""
    model: Actuator
    """The law as it was known at the end of the stretch."""


@dataclass(frozen=True)
class Timeline:
    """What `monitor` found. Steps in `events` are rows of the log."""

    kind: ClassVar[str] = "timeline"

    model: Actuator
    log: Log
    events: tuple[Event, ...]
    spells: tuple[Spell, ...]
    tracked: Array
    """For each row, the output according to the law then in control."""

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        """The stretches that no law explains."""
        return find_faults(self.model, self.log, self.tracked)


def monitor(model: Actuator, log: Log, *, prior: Prior | None = None) -> Timeline:
    """Run the adaptive compensator's observer over `log`, starting from `model`."""
    if not isinstance(model, Actuator) or not isinstance(log, Log):
        raise ArgumentError("monitor takes a model from fit_actuator, and then one Log.")
    require_one_output(log)
    if log.dt and model.dt and log.dt != model.dt:
        model = model.resample(log.dt)
    grid, (low, high) = log.grid(), model.command_range
    limits = min(low, float(grid.command.min())), max(high, float(grid.command.max()))
    channel = Channel(model, Settings(limits, None, None, MAX_CAPACITY // 4, 0.0), prior)
    columns = zip(log.conditions, grid.conditions.T, strict=True)
    known = {n: c for n, c in columns if model.takes(n)}
    effects = condition_effect(channel, known, grid.command.shape)
    gains, offsets = (np.broadcast_to(part, grid.command.shape).copy() for part in effects)
    tracked = np.empty(len(grid.command))
    causes = [grid.command, gains, offsets]
    if model.dynamics.latency < 1.0:
        # The observer reads before it commands, so a command that shows at once goes a row earlier.
        causes = [np.append(cause[1:], cause[-1]) for cause in causes]
    signals = causes[0], grid.output, *causes[1:], tracked

    events: list[Event] = []
    ends: list[tuple[int, int | None, Actuator]] = []
    for start, stop in pairwise(grid.edges.tolist()):
        channel.state["resting"] = 1
        while start < stop:
            start += replay(*channel.arrays[:4], *(signal[start:stop] for signal in signals))
            fresh = channel.events(first=len(events))
            ends += [(e.since, e.model, channel.previous()) for e in fresh if e.kind == "alarm"]
            events += fresh
    ends.append((len(tracked), channel.active(), channel.current()))

    def row(sample: int) -> int:
        return sample if grid.samples is None else int(grid.samples.searchsorted(sample))

    starts = np.maximum.accumulate([0, *(row(end) for end, _, _ in ends)]).tolist()
    spells = [Spell(*rows, *end[1:]) for rows, end in zip(pairwise(starts), ends, strict=True)]
    events = [replace(event, step=row(event.step), since=row(event.since)) for event in events]
    tracked = tracked if grid.samples is None else tracked[grid.samples]
    return Timeline(model, log, tuple(events), _merged(spells), tracked)


def _merged(spells: list[Spell]) -> tuple[Spell, ...]:
    """Give each rejected trial to the spell after it, and join spells under one law."""
    merged: list[Spell] = []
    for spell in spells:
        while merged and merged[-1].number in (None, spell.number):
            spell = replace(spell, start=merged.pop().start)
        if spell.stop > spell.start:
            merged.append(spell)
    return tuple(merged)
