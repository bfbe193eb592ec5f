"""Dropping the rows of a log that cannot be used, and filling its empty commands."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.arrays import Array, Indices
from .._core.errors import LogError
from .clock import find_strays, is_clock, without_bursts
from .notes import describe_rows


@dataclass
class Rows:
    """A log's columns while they are put in order. Each step adds what it did to `notes`."""

    command: Array
    output: Array
    time: Array | None
    conditions: dict[str, Array]
    source: str
    place: Callable[[int], str]
    notes: list[str]
    origins: Indices | None = None
    """Where each row was at first, once any have been dropped or moved."""

    def tidy(self) -> None:
        """Leave only finite commands, conditions and times, or raise `LogError`."""
        self._check()
        self._order_by_time()
        self._start_at_first_command()
        self.command = self._held(self.command, "the command")
        for name, values in self.conditions.items():
            self.conditions[name] = self._held(values, name)

    def _check(self) -> None:
        if not len(self.command):
            raise LogError(f"{self.source} has no rows. Check that the recording was saved.")
        columns = {"command": self.command, "output": self.output, "time": self.time}
        for name, values in (*columns.items(), *self.conditions.items()):
            if values is None:
                continue
            if len(values) != len(self.command):
                raise LogError(
                    f"In {self.source}, the command has {len(self.command)} rows but {name} has "
                    f"{len(values)}. Give one value of each for every row."
                )
            if np.isinf(values).any():
                row = int(np.argwhere(np.isinf(values))[0, 0])
                raise LogError(
                    f"In {self.source}, {name} is infinite at {self.place(row)}. "
                    "Correct the value, or leave it empty (NaN)."
                )

    def _order_by_time(self) -> None:
        if self.time is None:
            return
        stamped = ~np.isnan(self.time)
        if not stamped.any():
            raise LogError(f"{self.source} has no time stamps. Give the period with --dt (dt=).")
        self._drop(np.flatnonzero(~stamped), "with no time stamp")
        if len(self.time) > 2 and is_clock(self.time[::-1]) and _mostly_falls(self.time):
            self._keep(np.arange(len(self.time))[::-1])
            self.notes.append("The newest row came first, so the rows were reversed.")
        self._drop(np.flatnonzero(find_strays(self.time)), "with a stray time stamp")
        if (even := without_bursts(self.time, self.output)) is not None:
            self.time = even
            self.notes.append("The rows were stamped in bursts, so they were spaced evenly.")

    def _start_at_first_command(self) -> None:
        if np.isnan(self.command[0]):
            first = self._first_value(self.command, "the command")
            self._drop(np.arange(first), "before the first command")

    def _held(self, values: Array, name: str) -> Array:
        empty = np.isnan(values)
        if not empty.any():
            return values
        first = self._first_value(values, name)
        rows = self._describe(np.flatnonzero(empty), f"where {name} is empty")
        self.notes.append(f"Held the {'nearest' if first else 'last'} value in {rows}.")
        return values[np.maximum.accumulate(np.where(empty, first, np.arange(len(values))))]

    def _first_value(self, values: Array, name: str) -> int:
        first = int(np.isnan(values).argmin())
        if np.isnan(values[first]):
            raise LogError(f"In {self.source}, {name} has no values. Choose another column.")
        return first

    def _drop(self, rows: Indices, reason: str) -> None:
        if len(rows):
            self.notes.append(f"Dropped {self._describe(rows, reason)}.")
            self._keep(np.delete(np.arange(len(self.command)), rows))

    def _keep(self, rows: Indices) -> None:
        self.command, self.output = self.command[rows], self.output[rows]
        self.time = None if self.time is None else self.time[rows]
        self.conditions = {name: values[rows] for name, values in self.conditions.items()}
        self.origins = rows if self.origins is None else self.origins[rows]

    def _describe(self, rows: Indices, reason: str) -> str:
        first = rows[0] if self.origins is None else self.origins[rows[0]]
        return describe_rows(len(rows), reason, self.place(int(first)))


def _mostly_falls(time: Array) -> bool:
    return bool(np.count_nonzero(time[1:] < time[:-1]) > 2 * np.count_nonzero(time[1:] > time[:-1]))
