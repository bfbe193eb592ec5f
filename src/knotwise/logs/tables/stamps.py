"""Date-times and clock readings, as seconds.

A stamp is first split into a date code and the seconds since that date's midnight, a block of
rows at a time. Only the whole column can tell whether 01/02 is in January or in February.
"""

import datetime
import re
from typing import Any

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import ArgumentError
from .numbers import CellError, is_gap

DAY = 86_400.0
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_WIDEST = 48
_STAMP = re.compile(
    rf"""\s*\[?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: (?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)
      | (?P<first>\d\d?|{_MONTH})[-/.\ ]+(?P<second>\d\d?|{_MONTH})
        (?:[-/.]|(?<=[a-z])\ |,\ |\ (?=\d{{4}}))(?P<last>\d{{4}}|\d\d)
    )?
    (?: (?:(?<!\d)|[t_]|,?\ +)
        (?P<hours>\d{{1,5}}):(?P<minutes>\d\d?)(?::(?P<seconds>\d\d?))?
        (?:(?P<mark>[.,:])(?P<fraction>\d{{1,12}}))?
        \ ?(?P<half>[ap]m)?\ ?(?:z|utc|gmt)?
        (?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?
    )?\]?\s*""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_UNREADABLE = (
    "is not a time stamp that can be read for certain. Write it as 2024-06-25 14:03:07.25, "
    "delete its row, or give only the period with --dt (dt=)."
)


def is_stamp(cell: str) -> bool:
    """Tell whether `cell` is a date, a time of day, or both."""
    parts = _STAMP.fullmatch(cell) if len(cell) <= _WIDEST else None
    return bool(parts and (parts["year"] or parts["last"] or parts["hours"]))


def holds_stamps(cells: Any) -> bool:
    """Tell whether an array holds date-times or durations, as objects or as text."""
    if cells.dtype.kind in "OU" and cells.ndim == 1:
        return any(is_stamp(as_text(cell)) for cell in cells[:100])
    return cells.dtype.kind in "mM"


def as_text(cell: object) -> str:
    """Return any cell as the text that a CSV file would hold for it."""
    if isinstance(cell, datetime.timedelta):
        minutes, rest = divmod(cell, datetime.timedelta(minutes=1))
        return f"{minutes // 60}:{minutes % 60}:{rest.total_seconds():.6f}"
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def as_seconds(cells: Any) -> Array:
    """Return an array that `holds_stamps` as seconds, with date-times counted from the first."""
    if cells.dtype.kind == "M" and len(cells):
        cells = cells - cells[np.isnat(cells).argmin()]
    if cells.dtype.kind in "mM":
        return np.asarray(cells / np.timedelta64(1, "s"), dtype=np.float64)
    try:
        return join_stamps(split_stamps([as_text(cell) for cell in cells]), [])
    except CellError as error:
        raise ArgumentError(f"In row {error.row} of time, {error}") from None


def split_stamps(cells: Any) -> Array:
    """Return a (date code, seconds) row for each cell, or NaNs for a gap.

    `cells` is a list of strings or an array of bytes. The code is yyyymmdd, negative where
    day and month may be swapped, and 0 without a date.
    """
    if isinstance(cells, np.ndarray):
        width = cells.itemsize
        letters = np.ascontiguousarray(cells).view(np.uint8).reshape(-1, width)
    else:
        width = min(max(map(len, cells), default=0), _WIDEST) + 1
        wide = np.array(cells, dtype=f"U{width}").view(np.uint32).reshape(-1, width)
        letters = np.minimum(wide, 127).astype(np.uint8)
    digits = letters - np.uint8(ord("0"))
    # Stamps that differ only in their digits share a layout, so one match serves them all.
    layouts = (letters - digits * (digits < 10)).view(f"S{width}")[:, 0]
    parts = np.full((len(cells), 2), np.nan)
    left = np.arange(len(cells))
    while len(left):
        cell = as_text(cells[left[0]])
        alike = layouts.take(left) == layouts[left[0]]
        rows, left = left[alike], left[~alike]
        if is_gap(cell):
            continue
        if (layout := _STAMP.fullmatch(cell)) and is_stamp(cell):
            parts[rows] = _read_layout(layout, digits.take(rows, axis=0).T.copy())
        if len(unread := rows[np.isnan(parts[rows, 1])]):
            raise CellError(int(unread[0]), as_text(cells[unread[0]]), _UNREADABLE)
    return parts


def join_stamps(parts: Array, notes: list[str]) -> Array:
    """Return the seconds that the output of `split_stamps` stands for."""
    known = ~np.isnan(parts[:, 0])
    codes, seconds = parts[known, 0], parts[known, 1]
    if codes.any():
        starts = np.flatnonzero(np.diff(codes, prepend=np.nan))
        days = _days(codes[starts], np.flatnonzero(known)[starts], notes)
        seconds -= seconds[0]
        seconds += np.repeat(DAY * (days - days[0]), np.diff(starts, append=len(codes)))
    elif len(seconds) and seconds.max() < DAY:
        steps = np.diff(seconds)
        seconds[1:] += DAY * np.cumsum((steps < -DAY / 2).astype(int) - (steps > DAY / 2))
    time = np.full(len(parts), np.nan)
    time[known] = seconds
    return time


def _read_layout(layout: re.Match[str], digits: Any) -> Array:
    def field(name: str) -> Any:
        start, end = layout.span(name)
        if (layout[name] or "").isalpha():
            return _MONTHS.index(layout[name][:3].lower()) + 1
        value = np.zeros(digits.shape[1] if end > start else 1)
        for digit in digits[start:end]:
            value *= 10.0
            value += digit
        return value

    code = 1e4 * field("year") + 100 * field("month") + field("day")
    if layout["last"]:
        year = field("last") + 2000 * (len(layout["last"]) == 2)
        month, day = ("second", "first") if layout["second"].isalpha() else ("first", "second")
        code = (1e4 * year + 100 * field(month) + field(day)) * (-1) ** layout[month].isdigit()
    hours, minutes, seconds = field("hours"), field("minutes"), field("seconds")
    # After a colon, loggers write a count of milliseconds, which they may not pad.
    places = max(len(layout["fraction"] or ""), 3 * (layout["mark"] == ":"))
    if layout["hours"] and not layout["seconds"]:
        if layout["fraction"]:
            hours, minutes, seconds = 0 * hours, hours, minutes
        elif not (layout["year"] or layout["last"] or layout["half"]):
            hours = hours * np.nan  # 14:08 could be hours and minutes, or minutes and seconds.
    if layout["half"]:
        hours = hours % 12 + 12 * (layout["half"].lower() == "pm")
    zone = (60 * field("zone_hours") + field("zone_minutes")) * (-1) ** (layout["sign"] == "-")
    whole = np.where(seconds > 60, np.nan, 3600 * hours + 60 * (minutes - zone) + seconds)
    return np.column_stack(np.broadcast_arrays(code, whole + field("fraction") / 10.0**places))


def _days(codes: Array, rows: Any, notes: list[str]) -> Array:
    """Return each date's ordinal, in the order of day and month that keeps the log shortest."""
    dates, which = np.unique(codes, return_inverse=True)
    month_first, day_first = (
        np.array([_ordinal(int(code), swap) for code in dates])[which] for swap in (False, True)
    )
    valid = [days for days in (month_first, day_first) if not np.isnan(days).any()]
    if not valid:
        bad = max(int(np.isnan(days).argmax()) for days in (month_first, day_first))
        date = f"{abs(int(codes[bad])):08}"
        problem = "is not a date like those before it. Correct the stamp or delete its row."
        raise CellError(int(rows[bad]), f"{date[:4]}-{date[4:6]}-{date[6:]}", problem)
    days: Array = min(valid, key=np.ptp)
    if np.ptp(valid[0]) != np.ptp(valid[-1]):
        order = "day" if days is day_first else "month"
        notes.append(f"Dates were read with the {order} first, which makes the log shortest.")
    return days


def _ordinal(code: int, day_first: bool) -> float:
    year, month, day = abs(code) // 10_000, abs(code) // 100 % 100, abs(code) % 100
    if day_first and code < 0:
        month, day = day, month
    try:
        return datetime.date(year, month, day).toordinal()
    except ValueError:
        return np.nan
