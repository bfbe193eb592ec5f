"""Reading the logs that a command was given."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from .._core.errors import ArgumentError, LogError
from .messages import say
from .progress import logger

if TYPE_CHECKING:
    from .._model import Model
    from ..actuators import Actuator, Prior
    from ..logs import Labels, Log


@dataclass(frozen=True)
class Reader:
    """The keywords of `read_log`, as the options gave them."""

    command: str | None
    output: str | Sequence[str] | None
    time: str | None
    dt: float | None
    conditions: Sequence[str]
    time_unit: str | None
    sheet: str | None
    decimal: str | None
    encoding: str | None

    def __post_init__(self) -> None:
        if self.time is not None and self.dt is not None:
            raise ArgumentError("Give --time or --dt, not both.")

    def read(self, path: Path) -> "Log":
        """Return the log at `path`, and print what was dropped or assumed."""
        from ..logs import read_log

        logger.info("Reading %s.", path)
        log = read_log(path, **asdict(self))
        for note in log.notes:
            say(f"{path}: {note}", "yellow")
        return log

    def read_all(self, paths: Sequence[Path], prior: "Prior | None" = None) -> "list[Log]":
        """Return logs that all have the signals of the first, even where those were inferred.

        The columns that a `prior` was learned from are tried before any are inferred.
        """
        try:
            first = self.read_for(prior.typical, paths[0]) if prior else self.read(paths[0])
        except LogError as error:
            if not prior or prior.typical.conditions or "has no column" not in str(error):
                raise
            first = self.read(paths[0])
        return [first, *map(self.naming(first.labels).read, paths[1:])]

    def read_for(self, model: "Model", path: Path) -> "Log":
        """Return the log at `path`, from the columns that `model` names where no option does."""
        reader, clock = self.naming(model.labels), model.labels.time
        if self.output is None and hasattr(model, "output_labels"):
            reader = replace(reader, output=[str(label) for label in model.output_labels])
        if clock is None or self.time is not None or self.dt is not None:
            return reader.read(path)
        try:
            return replace(reader, time=str(clock)).read(path)
        except LogError as error:
            if f"has no column {str(clock)!r}" not in str(error):
                raise
        return reader.read(path)

    def naming(self, labels: "Labels", *others: "Labels") -> Self:
        """Return a reader that takes from `labels` each signal that no option names.

        The conditions of `others` are read too.
        """
        conditions = {c.name: str(c) for each in (labels, *others) for c in each.conditions}
        return replace(
            self,
            command=self.command or str(labels.command),
            output=self.output or str(labels.output),
            conditions=self.conditions or list(conditions.values()),
        )


def read_actuator(path: Path) -> "Actuator":
    """Return the actuator model at `path`, and refuse a file of another kind."""
    from .._core.files import read_saved
    from ..actuators import Actuator

    model: Actuator = read_saved(path, {Actuator.kind: Actuator})
    return model


def read_prior(path: Path) -> "Prior":
    """Return the prior at `path`, and refuse a file of another kind."""
    from .._core.files import read_saved
    from ..actuators import Prior

    prior: Prior = read_saved(path, {Prior.kind: Prior})
    return prior


def note_periods(model: "Model", logs: "Sequence[Log]") -> None:
    """Say where a log is not known to have the period of `model`: a wrong unit shows this way."""
    if model.is_static or model.dt is None:
        return
    for log in logs:
        if log.dt is None:
            say(f"{log.source}: No time column, so took the model's {model.dt:g} s.", "yellow")
        elif abs(log.dt / model.dt - 1.0) > 0.05:
            change = f"from {model.dt:g} s to this log's {log.dt:g} s"
            say(f"{log.source}: Resampled the model {change}.", "yellow")
