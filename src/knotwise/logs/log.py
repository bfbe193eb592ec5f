"""A record of commands and measured outputs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from operator import length_hint
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, as_positive
from .._core.errors import ArgumentError, LogError
from .clock import estimate_period, is_clock
from .grid import Grid, put_on_grid
from .labels import Label, Labels
from .limits import MAX_ROWS, check_size
from .signals import label_of, to_signal, to_time
from .tidying import Rows


class Log:
    """An immutable record in which row k holds command k and the output at that instant.

    Parameters
    ----------
    command : array-like, shape (rows,)
        A missing value holds the last one. Rows before the first command are dropped.
    output : array-like, shape (rows,) or (rows, sensors)
        NaN means no reading.
    dt : float, optional
        The sample period in seconds. By default it is estimated from `time`.
    time : array-like, optional
        Seconds, date-times or durations. Rows with a missing or stray stamp are dropped.
    conditions : mapping of name to array-like, optional
        Other measured signals, such as supply voltage. A missing value holds the last one.
    labels : Labels, optional
        Names and units. By default they come from the names of pandas Series.
    source, notes, place : optional
        For messages: what to call the log, what was assumed in reading it, and a function that
        says where a row came from.
    copy : bool, optional
        False saves memory by keeping the given arrays, which must then never be changed.
    """

    _command: Array
    _output: Array
    _time: Array | None
    _conditions: dict[str, Array]
    dt: float | None
    """The sample period in seconds, or None where it is unknown."""
    labels: Labels
    source: str
    notes: tuple[str, ...]
    """Everything that was dropped or assumed, in sentences."""

    def __init__(
        self,
        command: ArrayLike,
        output: ArrayLike,
        dt: float | None = None,
        *,
        time: ArrayLike | None = None,
        conditions: Mapping[str, ArrayLike] | None = None,
        labels: Labels | None = None,
        source: str = "the log",
        notes: Iterable[str] = (),
        place: Callable[[int], str] = "row {}".format,
        copy: bool = True,
    ) -> None:
        for signal in (command, output, time):
            check_size(source, length_hint(signal), MAX_ROWS, "rows")
        labels = labels or Labels(
            label_of(command, "command"),
            label_of(output, "output"),
            None if time is None else label_of(time, "time"),
        )
        conditions = {} if conditions is None else conditions
        labels, signals = _labelled_conditions(labels, conditions, copy)
        rows = Rows(
            to_signal(command, "command", copy),
            to_signal(output, "output", copy, sensors=True),
            None if time is None else to_time(time, copy),
            signals,
            source,
            place,
            [notes] if isinstance(notes, str) else list(notes),
        )
        rows.tidy()
        if dt is not None:
            dt = _as_period(dt)
        elif rows.time is not None:
            dt = estimate_period(rows.time)
        vars(self).update(
            _command=rows.command,
            _output=rows.output,
            _time=rows.time,
            _conditions=rows.conditions,
            dt=dt,
            labels=labels,
            source=source,
            notes=tuple(rows.notes),
        )

    @property
    def command(self) -> Array:
        """Shape (rows,), finite."""
        return _read_only(self._command)

    @property
    def output(self) -> Array:
        """Shape (rows,) or (rows, sensors); NaN where there is no reading."""
        return _read_only(self._output)

    @property
    def time(self) -> Array | None:
        """Each row's stamp in seconds, or None. Date-times count from the first stamp."""
        return None if self._time is None else _read_only(self._time)

    @property
    def conditions(self) -> Mapping[str, Array]:
        """The other signals by name, finite, in the order of `labels.conditions`."""
        return MappingProxyType({name: _read_only(c) for name, c in self._conditions.items()})

    def grid(self, dt: float | None = None) -> Grid:
        """Return the rows as even samples, at the period `dt` or else the log's own.

        Where the log's period is unknown, each row is taken as one sample.
        """
        dt = self.dt if dt is None else _as_period(dt)
        conditions = np.empty((len(self), len(self._conditions)))
        for column, values in enumerate(self._conditions.values()):
            conditions[:, column] = values
        rows = Grid(self._command, self._output, conditions, np.array([0, len(self)]), None)
        time = self._time
        if time is not None and not is_clock(time):
            self._refuse_shuffled(time)
            time = None
        if dt is None or self.dt is None or (time is None and dt == self.dt):
            return rows
        time = self.dt * np.arange(len(self), dtype=np.float64) if time is None else time
        return put_on_grid(rows, time, self.dt, dt, self.source)

    def _refuse_shuffled(self, time: Array) -> None:
        if np.count_nonzero(time[1:] < time[:-1]) > 2:
            raise LogError(
                f"The time stamps of {self.source} are not in order. Sort the rows by time, give "
                "only the period with --dt (dt=), or fit steady points with --static."
            )

    def __len__(self) -> int:
        return len(self._command)

    def __getitem__(self, rows: slice) -> "Log":
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise ArgumentError(f"A log takes a run of rows such as log[100:200], not {rows!r}.")
        if not len(self._command[rows]):
            raise LogError(f"That slice holds none of the {len(self)} rows of {self.source}.")
        part = object.__new__(Log)
        vars(part).update(
            vars(self),
            _command=self._command[rows],
            _output=self._output[rows],
            _time=None if self._time is None else self._time[rows],
            _conditions={name: values[rows] for name, values in self._conditions.items()},
        )
        return part

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A Log cannot be changed. Make a new one with another {name}.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        parts = [f"{self.labels.command} -> {self.labels.output}", f"{len(self):,} rows"]
        parts.append("period unknown" if self.dt is None else f"every {self.dt:g} s")
        if self._conditions:
            parts.append(f"given {' and '.join(self._conditions)}")
        if self.notes:
            parts.append(f"{len(self.notes)} note{'s' * (len(self.notes) > 1)}")
        return f"<Log of {self.source}: {', '.join(parts)}>".replace(" of the log:", ":", 1)


def _labelled_conditions(
    labels: Labels, conditions: Any, copy: bool
) -> tuple[Labels, dict[str, Array]]:
    """Return the labels with one for each condition, and those in the same order."""
    if not hasattr(conditions, "items"):
        raise ArgumentError('conditions must map names to signals, as in {"volts": volts}.')
    given = {str(name): values for name, values in conditions.items()}
    if given and not labels.conditions:
        labels = replace(labels, conditions=tuple(map(Label.parse, given)))
    signals = {}
    for label in labels.conditions:
        name = next((n for n in (str(label), *given) if n in given and label.matches(n)), None)
        if name is not None:
            signals[name] = to_signal(given.pop(name), name, copy)
    if given or len(signals) != len(labels.conditions):
        wanted = ", ".join(map(str, labels.conditions))
        raise ArgumentError(f"conditions must hold just the signals that labels names: {wanted}.")
    return labels, signals


def _as_period(dt: Any) -> float:
    if isinstance(dt, np.timedelta64):
        dt = dt / np.timedelta64(1, "s")
    return as_positive(dt.total_seconds() if hasattr(dt, "total_seconds") else dt, "dt")


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view
