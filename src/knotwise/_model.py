"""What every dynamic model offers: simulate, predict, score and save."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ._core.arrays import Array, Indices, as_count, as_signal
from ._core.errors import ArgumentError, LogError
from ._core.files import Saved
from .logs import Labels, Log
from .logs.labels import Label, fold

Conditions = Mapping[str, ArrayLike]
Logs = Log | Sequence[Log]

WARMUP_ROWS = 20
MAX_LOGS = 100_000


class Model(Saved, ABC):
    """An immutable map from commands to outputs, with period `dt` in seconds (None: unknown)."""

    dt: float | None
    labels: Labels

    @abstractmethod
    def simulate(
        self,
        commands: ArrayLike,
        warmup: ArrayLike | None = None,
        conditions: Conditions | None = None,
    ) -> Array:
        """Return one output for each command; `warmup` gives the first rows and sets the state."""

    @abstractmethod
    def resample(self, dt: float) -> Self:
        """Return the same device as a model with period `dt`."""

    @property
    def is_static(self) -> bool:
        """Whether each output depends on its own row alone."""
        return False

    def takes(self, condition: str) -> bool:
        """Tell whether the model depends on the signal of this name."""
        return any(label.matches(condition) for label in self.labels.conditions)

    def known_period(self) -> float:
        """Return `dt`, for work that cannot be done without it."""
        if self.dt is None:
            raise ArgumentError("This model's period is unknown. Fit it from a log that has a dt.")
        return self.dt

    def predict(self, log: Log, warmup: int | None = None) -> Array:
        """Return the free-run prediction for each row of `log`, with NaN in the warm-up rows.

        The first `warmup` samples, and those after each pause, set the state. The default is 20,
        or a quarter of a stretch shorter than 80. A log with another period is run at its own.
        """
        require_one_output(as_logs([log])[0])
        used = [self.takes(name) for name in log.conditions]
        if self.is_static:
            given = {n: c for (n, c), use in zip(log.conditions.items(), used, strict=True) if use}
            return self.simulate(log.command, conditions=given)
        model = self.resample(log.dt) if log.dt and self.dt and log.dt != self.dt else self
        grid = log.grid()
        prediction = np.empty(len(grid.command))
        for start, free, stop in runs_of(grid.edges, warmup):
            columns = zip(log.conditions, grid.conditions[start:stop].T, used, strict=True)
            prediction[start:stop] = model.simulate(
                grid.command[start:stop],
                grid.output[start:free],
                {name: column for name, column, use in columns if use},
            )
            prediction[start:free] = np.nan
        return prediction if grid.samples is None else prediction[grid.samples]

    def score(self, logs: Logs, warmup: int | None = None) -> float:
        """Return the RMS error of `predict` over all readings of `logs`, in the output's unit."""
        squares, readings = 0.0, 0
        for log in as_logs(logs):
            errors = self.predict(log, warmup) - log.output
            errors = errors[~np.isnan(errors)]
            squares, readings = squares + float(errors @ errors), readings + len(errors)
        if not readings:
            raise LogError(
                f"{sources(as_logs(logs))} has no readings after the warm-up. Record a longer log."
            )
        return math.sqrt(squares / readings)


def runs_of(edges: Indices, warmup: int | None) -> Iterator[tuple[int, int, int]]:
    """Yield the start of each stretch between `edges`, its first free row, and its stop."""
    warmup = None if warmup is None else as_count(warmup, "warmup", sys.maxsize, least=0)
    for start, stop in pairwise(edges.tolist()):
        # After a pause the state is unknown, however few rows follow.
        rows = min(WARMUP_ROWS, max((stop - start) // 4, start > 0)) if warmup is None else warmup
        yield start, min(start + rows, stop), stop


def as_warmup(warmup: ArrayLike | None, commands: Array) -> Array:
    """Return the readings of the first rows of a run of `commands`, with NaN for none."""
    readings = as_signal(() if warmup is None else warmup, "warmup", gaps=True)
    if len(readings) > len(commands):
        raise ArgumentError(
            f"warmup has {len(readings)} rows but there are only {len(commands)} commands. "
            "Pass the commands of the warm-up rows too."
        )
    return readings


def as_logs(logs: Logs) -> list[Log]:
    """Return one log or several as a list."""
    listed = list(logs) if hasattr(logs, "__iter__") and not isinstance(logs, Log) else [logs]
    if not listed or not all(isinstance(log, Log) for log in listed):
        raise ArgumentError(
            "Expected a Log or a list of them. Make one with read_log or Log(command, output)."
        )
    as_count(len(listed), "The number of logs", MAX_LOGS)
    return [log for log in listed if isinstance(log, Log)]


def as_pooled_logs(logs: Logs) -> list[Log]:
    """Return the logs of one fit, and refuse any whose headings give different units."""
    listed = as_logs(logs)
    roles: dict[object, list[tuple[Label, str]]] = {}
    for log in listed:
        signals = [(0, log.labels.command), (1, log.labels.output)]
        for role, label in [*signals, *((fold(c.name), c) for c in log.labels.conditions)]:
            roles.setdefault(role, []).append((label, log.source))
    for labels in roles.values():
        units = {fold(label.unit): f"{label} in {name}" for label, name in labels if label.unit}
        if len(units) > 1:
            raise LogError(
                f"The logs have different units: {' and '.join(units.values())}. Convert them to "
                "one, or give them the same heading if they are the same."
            )
    return listed


def sources(logs: Sequence[Log]) -> str:
    """Name `logs` for a message."""
    names = list(dict.fromkeys(log.source for log in logs))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def require_one_output(log: Log) -> None:
    """Refuse a log of several sensors."""
    if log.output.ndim != 1:
        raise LogError(f"{log.source} has {log.output.shape[1]} output columns. Choose one.")
