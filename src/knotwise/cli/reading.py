"""Reading the logs that a command was given."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .._core.errors import ArgumentError
from . import options
from .messages import say
from .progress import logger, working

if TYPE_CHECKING:
    from .._model import Model
    from ..actuators import Actuator, Prior
    from ..logs import Labels, Log
    from ..physics.history import History

Command = Callable[..., None]

MIN_PERIOD, MAX_PERIOD = 1e-12, 1e12


@dataclass(frozen=True)
class Reader:
    """The keywords of `read_log`, as the options gave them."""

    command: options.Command = None
    output: options.Outputs = None
    time: options.Time = None
    dt: options.Period = None
    conditions: options.Conditions = None
    time_unit: options.TimeUnit = None
    sheet: options.Sheet = None
    decimal: options.Decimal = None
    encoding: options.Encoding = None

    def __post_init__(self) -> None:
        if self.time is not None and self.dt is not None:
            raise ArgumentError("Give --time or --dt, not both.")
        if self.dt is not None and not MIN_PERIOD <= self.dt <= MAX_PERIOD:
            raise ArgumentError(
                f"--dt must be from {MIN_PERIOD:g} to {MAX_PERIOD:g} seconds, not {self.dt:g}."
            )

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that were given."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def read(self, path: Path) -> "Log":
        """Return the log at `path`, and print what was dropped or assumed."""
        from ..logs import read_log

        logger.info("Reading %s.", path)
        log = read_log(path, **self.keywords)
        for note in log.notes:
            say(f"{path}: {note}", "yellow")
        return log

    def read_all(self, paths: Sequence[Path], prior: "Prior | None" = None) -> "list[Log]":
        """Return logs that all have the signals of the first, even where those were inferred.

        The columns that a `prior` was learned from are tried before any are inferred.
        """
        from ..logs.tables.roles import MissingColumnError

        try:
            first = self.read_for(prior.typical, paths[0]) if prior else self.read(paths[0])
        except MissingColumnError:
            if not prior or prior.typical.conditions:
                raise
            first = self.read(paths[0])
        return [first, *map(self.naming(first.labels).read, paths[1:])]

    def read_for(self, model: "Model", path: Path) -> "Log":
        """Return the log at `path`, from the columns that `model` names where no option does."""
        from ..logs.tables.roles import MissingColumnError

        reader, clock = self.naming(model.labels), model.labels.time
        if self.output is None and hasattr(model, "output_labels"):
            reader = replace(reader, output=[str(label) for label in model.output_labels])
        timed = clock is not None and self.time is None and self.dt is None
        try:
            return (replace(reader, time=str(clock)) if timed else reader).read(path)
        except MissingColumnError as error:
            # A model from arrays has no columns to name, so they are inferred as for a fit.
            if (model.labels.command.name, model.labels.output.name) == ("command", "output"):
                return replace(reader, command=self.command, output=self.output).read(path)
            if not timed or error.role != "time":
                raise
        return reader.read(path)

    def with_usual_columns(self, path: Path, names: dict[str, set[str]], fillers: set[str]) -> Self:
        """Name each role that no option does, where one heading is among its `names`.

        A heading may also hold any of the `fillers`.
        """
        if self.command and self.output:
            return self
        with working():
            from ..logs.formats.sources import open_table
            from ..logs.tables.units import words_of

            with open_table(path, self.sheet, self.encoding, self.decimal) as table:
                labels = [column.label for column in table.columns]
        words = {str(label): set(words_of(label.name.rpartition(".")[2])) for label in labels}
        found: dict[str, Any] = {}
        for role, usual in names.items():
            headings = [h for h, own in words.items() if own & usual and own <= usual | fillers]
            if len(headings) == 1 and not getattr(self, role):
                say(f"{path}: Took {headings[0]} as the {role}.", "yellow")
                found[role] = headings if role == "output" else headings[0]
        return replace(self, **found)

    def naming(self, labels: "Labels", *others: "Labels") -> Self:
        """Return a reader that takes from `labels` each signal that no option names.

        The conditions of `others` are read too.
        """
        conditions = {c.name: str(c) for each in (labels, *others) for c in each.conditions}
        return replace(
            self,
            command=self.command or str(labels.command),
            output=self.output or [str(labels.output)],
            conditions=self.conditions or list(conditions.values()),
        )


def reads_logs(*, without: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Give a command an option for each field of `Reader`, and pass them to it as `reader`."""
    flags = {
        name: flag for name, flag in signature(Reader).parameters.items() if name not in without
    }

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(reader=Reader(**{name: given.pop(name) for name in flags}), **given)

        # Typer takes a command's options from its signature.
        own = signature(command)
        kept = [parameter for name, parameter in own.parameters.items() if name != "reader"]
        run.__dict__["__signature__"] = own.replace(parameters=[*kept, *flags.values()])
        return run

    return decorate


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


def note_periods(model: "Model | History", logs: "Sequence[Log]") -> None:
    """Say where a log is not known to have the period of `model`: a wrong unit shows this way."""
    if model.is_static or model.dt is None:
        return
    for log in logs:
        if log.dt is None:
            say(f"{log.source}: No time column, so took the model's {model.dt:g} s.", "yellow")
        elif abs(log.dt / model.dt - 1.0) > 0.05:
            change = f"from {model.dt:g} s to this log's {log.dt:g} s"
            say(f"{log.source}: Resampled the model {change}.", "yellow")
