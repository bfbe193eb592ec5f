"""Choosing the part of the logs to keep from a refit, by the commands alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._core.arrays import Array, Mask
from ..logs import Log
from .runs import clock, log_name, read_commands
from .text import quantity

_MIN_ROWS, _MIN_READINGS, _MIN_LEVELS = 120, 32, 6
_BINS = 12


@dataclass(frozen=True)
class Split:
    """Logs to refit on, logs to judge by, and a phrase that names the latter."""

    kept: list[Log]
    held: list[Log]
    phrase: str


def split(logs: list[Log], static: bool) -> Split | None:
    """Return about a quarter of `logs` apart from the rest, or None if they are too short."""
    if static:
        return _by_level(logs)
    return _by_log(logs) if len(logs) >= 4 else _by_stretch(logs)


def _by_level(logs: list[Log]) -> Split | None:
    """Hold out whole command levels, since a repeat of a fitted row would prove nothing."""
    commands = read_commands(logs)
    levels = np.unique(commands)
    if len(levels) < _MIN_LEVELS or len(commands) < _MIN_READINGS:
        return None
    masks = [(log, np.isin(log.command, levels[2:-1:4])) for log in logs]
    kept = [_picked(log, ~mask) for log, mask in masks if _has_readings(log.output[~mask])]
    held = [_picked(log, mask) for log, mask in masks if _has_readings(log.output[mask])]
    return Split(kept, held, "every fourth command level")


def _by_log(logs: list[Log]) -> Split:
    index = _most_telling([log.command for log in logs])
    return Split(logs[:index] + logs[index + 1 :], [logs[index]], log_name(logs[index]))


def _by_stretch(logs: list[Log]) -> Split | None:
    log = max(logs, key=len)
    readings = np.flatnonzero(~np.isnan(log.output))
    if len(log) < _MIN_ROWS or len(readings) < _MIN_READINGS:
        return None
    others = [other for other in logs if other is not log]
    quarters = list(pairwise([0, *readings[np.arange(1, 4) * len(readings) // 4], len(log)]))
    commands = [log.command[start:stop] for start, stop in quarters]
    start, stop = quarters[_most_telling(commands, [other.command for other in others])]
    rest = [log[first:last] for first, last in ((0, start), (stop, len(log))) if first < last]
    stretch = f"rows {start + 1:,} to {stop:,}"
    if log.time is not None:
        times, unit = clock(log)
        stretch = f"the stretch from {quantity(times[start])} to {quantity(times[stop - 1], unit)}"
    return Split(others + rest, [log[start:stop]], f"{stretch} of {log_name(log)}")


def _most_telling(parts: list[Array], others: list[Array] | None = None) -> int:
    """Return the part whose command varies most over values that the rest visits too."""
    every = parts + (others or [])
    ends = min(part.min() for part in every), max(part.max() for part in every)
    counts = np.array([np.histogram(part, _BINS, ends)[0] for part in every])

    def merit(index: int) -> float:
        covered = counts[index] @ (counts.sum(axis=0) > counts[index]) / len(parts[index])
        return float((covered + 0.01) ** 2 * parts[index].std())

    return max(reversed(range(len(parts))), key=merit)


def _has_readings(output: Array) -> bool:
    return not np.isnan(output).all()


def _picked(log: Log, rows: Mask) -> Log:
    conditions = {name: values[rows] for name, values in log.conditions.items()}
    signals = log.command[rows], log.output[rows]
    return Log(*signals, conditions=conditions, labels=log.labels, source=log.source)
