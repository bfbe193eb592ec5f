"""How one law differs from another, where both have been seen."""

from dataclasses import dataclass

import numpy as np

from ..._core.arrays import Array, Range
from ...actuators import Actuator
from ...actuators.idling import dead_zone
from ..text import quantity

_CELLS, _READINGS = 50, 2
# Smaller changes go unmentioned: of the gain, of the time constant, and as a share of a span.
_GAIN, _SPEED, _SHARE = 0.03, 0.1, 0.02


@dataclass(frozen=True)
class Change:
    """The parts that changed. Each is None if it barely did, or if the commands cannot tell."""

    commands: Range | None
    """The ends of the commands on which the laws were compared."""
    gain: float | None = None
    """The new gain over the old."""
    offset: float | None = None
    """What is added to the output beside that gain, which pivots on the idle output."""
    shape: float | None = None
    """The RMS change of the curve that a gain and an offset leave unexplained."""
    dead_zone: tuple[Range | None, Range | None] | None = None
    time_constant: tuple[float, float] | None = None


def used_commands(model: Actuator, commands: Array) -> Array:
    """Return the mean of `commands` in each cell of the model's range, or NaN for too few."""
    counts, _ = np.histogram(commands, _CELLS, model.command_range)
    sums, _ = np.histogram(commands, _CELLS, model.command_range, weights=commands)
    return np.where(counts >= _READINGS, sums / np.maximum(counts, 1), np.nan)


def change(old: Actuator, new: Actuator, commands: Array) -> Change:
    """Return how `new` differs from `old` at the ascending `commands`."""
    if not len(commands):
        return Change(None)
    ends = float(commands[0]), float(commands[-1])
    before, after = old.curve(commands), new.curve(commands)
    span = float(np.ptp(old.curve(np.linspace(*old.command_range, _CELLS))))
    # Near one operating point, a gain cannot be told from an offset, and a speed hardly shows.
    varied = np.ptp(before) > 0.1 * span
    gain = float(np.polyfit(before - before.mean(), after, 1)[0]) if varied else 1.0
    gain = gain if abs(gain - 1.0) > _GAIN else 1.0
    idle = old.curve(np.clip(old.neutral, *old.command_range))
    rest = after - idle - gain * (before - idle)
    offset, shape = float(rest.mean()), float(rest.std())
    speeds = old.time_constant, new.time_constant
    least = _SPEED * max(speeds[0], 3.0 * (old.dt or 1.0))
    return Change(
        ends,
        gain if gain != 1.0 else None,
        offset if abs(offset) > _SHARE * span / 2 else None,
        shape if shape > _SHARE * span else None,
        _dead_zones(old, new, ends),
        speeds if varied and abs(speeds[1] - speeds[0]) > least else None,
    )


def _dead_zones(
    old: Actuator, new: Actuator, ends: Range
) -> tuple[Range | None, Range | None] | None:
    zones = dead_zone(old), dead_zone(new)
    found, margin = [zone for zone in zones if zone], _SHARE * np.ptp(old.command_range)
    if not found or np.min(found) < ends[0] - margin or np.max(found) > ends[1] + margin:
        return None
    before, after = (np.full(2, zone or np.mean(found)) for zone in zones)
    return zones if np.abs(after - before).max() > margin else None


def phrase(found: Change, model: Actuator) -> str:
    """Return `found` in plain words and the units of `model`, or "" if nothing changed."""
    unit, parts = model.labels.output.unit, []

    def commands(ends: Range | None) -> str:
        if ends is None:
            return "none"
        last = quantity(ends[1], model.labels.command.unit)
        return last if ends[0] == ends[1] else f"{quantity(ends[0])} to {last}"

    if found.commands is None:
        return "too few commands in common to say how"
    if found.gain is not None:
        parts.append(f"gain {'up' if found.gain > 1 else 'down'} {abs(found.gain - 1):.0%}")
    if found.offset is not None:
        parts.append(f"offset {'+' * (found.offset > 0)}{quantity(found.offset, unit)}")
    if found.dead_zone:
        parts.append(
            f"dead zone {commands(found.dead_zone[1])} (was {commands(found.dead_zone[0])})"
        )
    if found.shape is not None:
        parts.append(f"curve reshaped by {quantity(found.shape, unit)} RMS")
    if found.time_constant:
        old, new = (quantity(time, "s" if model.dt else "samples") for time in found.time_constant)
        parts.append(f"time constant {new} (was {old})")
    return f"{', '.join(parts)}, at commands of {commands(found.commands)}" if parts else ""
