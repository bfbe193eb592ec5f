"""The unit of a time column: from the caller, from its heading, or from its values."""

import re

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import ArgumentError, LogError
from ..clock import estimate_period
from ..labels import Label, fold

_SPELLINGS = {
    ("nanoseconds", 1e9): "ns nsec nanos nanosec nanosecond",
    ("microseconds", 1e6): "us \u03bcs usec \u03bcsec micros microsec microsecond",
    ("milliseconds", 1e3): "ms msec msecs millis millisec millisecond",
    ("seconds", 1.0): "s sec secs second sek",
    ("minutes", 1 / 60): "min mins minute",
    ("hours", 1 / 3600): "h hr hrs hour",
    ("days", 1 / 86_400): "day",
}
TIME_UNITS = {
    word: unit for unit, words in _SPELLINGS.items() for word in (unit[0], *words.split())
}
"""For each spelling, the unit's name and how many of it make a second."""

_CHOICES = "ns, us, ms, s, min, h or days"


def words_of(name: str) -> list[str]:
    """Return the words of a name such as ``elapsedTime_ms``, in lower case."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def check_time_unit(unit: str | None) -> None:
    """Raise unless `unit` is None or a unit of time."""
    if unit is not None and fold(str(unit)) not in TIME_UNITS:
        raise ArgumentError(f"time_unit must be {_CHOICES}, not {unit!r}.")


def in_seconds(time: Array, label: Label, unit: str | None, source: str, notes: list[str]) -> Array:
    """Return the numbers of a time column as seconds, and note any guess at their unit."""
    words = [fold(unit)] if unit else words_of(label.unit) or words_of(label.name)[::-1]
    unit = next((word for word in words if word in TIME_UNITS), None)
    if unit is None and words_of(label.unit):
        raise LogError(
            f"In {source}, the time column {label} is not in {_CHOICES}. "
            "Pass time_unit=, or give only the period with --dt (dt=)."
        )
    if unit is None and (unit := _guess_unit(time[:10_000])):
        notes.append(
            f"The column {label} has no unit and was taken as {unit}. If that is wrong, put the "
            "unit in its heading, pass time_unit=, or give the period with --dt (dt=)."
        )
    per_second = TIME_UNITS[unit or "s"][1]
    return time if per_second == 1 else time / per_second


def _guess_unit(time: Array) -> str | None:
    """Return the likeliest unit, or None where nothing speaks against seconds."""
    time = time[np.isfinite(time)]
    step = estimate_period(time)
    if step is None:
        return None
    middle = np.sort(time)[len(time) // 2]
    for unit in ("milliseconds", "microseconds", "nanoseconds"):
        if 1e9 < middle / TIME_UNITS[unit][1] < 4e9:  # Unix time, from 2001 to 2096.
            return unit
    if np.array_equal(time, np.rint(time)):
        return "milliseconds" if step >= 100 else "seconds" if step > 1.5 else None
    # Spreadsheets count days from 1900 and MATLAB from year 0: a round period looks ragged.
    dated = 36_500 < middle < 73_000 or 730_000 < middle < 767_000
    return "days" if dated and _is_round(step * 86_400) and not _is_round(step) else None


def _is_round(step: float) -> bool:
    return abs(float(f"{step:.2g}") / step - 1) < 1e-3
