"""Which columns are the command, the output, the time and the conditions."""

import difflib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._core.errors import LogError
from ..labels import Label, fold
from .table import Table
from .units import TIME_UNITS, words_of

_COMMANDS = {"command", "cmd", "motorcommand", "pwm", "duty", "dutycycle", "throttle", "escsignal"}
_INPUTS = {"u", "input"}
_OUTPUTS = {"output", "y", "response", "measured", "measurement"}
# Beside a set point, "output" is often a controller's; beside x, y is a coordinate.
_DOUBTS = {"setpoint", "target", "reference", "x"}
_TIMES = {"t", "time", "timestamp", "stamp", "datetime", "clock", "zeit", "temps", "tiempo"}
_COUNTERS = {"elapsed", "seconds", "sec", "secs", "ms", "millis", "milliseconds", "us", "micros"}
_TIME_QUALIFIERS = {"elapsed", "sample", "sampling", "unix", "epoch", "utc", "rel", "run", "in"}
_MOST_LISTED = 40


class MissingColumnError(LogError):
    """The column `name` was asked for in a `role`, and the `finding` says what is there instead."""

    def __init__(self, finding: str, name: str, role: str) -> None:
        super().__init__(finding, name, role)
        self.finding, self.name, self.role = finding, name, role

    def __str__(self) -> str:
        keyword = self.role + "s" * (self.role == "condition")
        return f"{self.finding} Choose one with --{self.role} ({keyword}=)."


class Roles(NamedTuple):
    """Positions in a table's columns."""

    command: int
    outputs: list[int]
    time: int | None
    conditions: list[int]


def assign_roles(
    table: Table,
    command: str | None,
    outputs: Sequence[str],
    time: str | None,
    conditions: Sequence[str],
    *,
    find_time: bool,
) -> Roles:
    """Return the named columns, and those of the others that can be told for certain."""
    commands = [] if command is None else [_find_one(table, command, "command")]
    sensors = [column for name in outputs for column in _find_sensors(table, name)]
    others = [_find_one(table, name, "condition") for name in conditions]
    signals = [*commands, *sensors, *others]
    _check_signals(table, signals)
    clocks = _clocks(table, signals) if time is None else [_find_one(table, time, "time")]
    if time is not None and clocks[0] in signals:
        raise LogError(f"In {table.source}, {time!r} is a signal too. Choose another time column.")
    if not commands or not sensors:
        commands, sensors = _infer(table, commands, sensors, {*signals, *clocks})
    if len(clocks) > 1 and find_time:
        clocks = _nearest_clocks(table, clocks, commands[0])
    clock = clocks[0] if clocks and (find_time or time is not None) else None
    return Roles(commands[0], sensors, clock, others)


def _matches(table: Table, name: str) -> list[int]:
    """Return the columns that fit `name` by the strictest test that any passes."""
    asked = Label.parse(name)
    tests: list[Callable[[Label], bool]] = [
        lambda label: str(label) == str(asked),
        lambda label: fold(str(label)) == fold(str(asked)),
        lambda label: label.name == asked.name,
        lambda label: label.matches(name),
        lambda label: fold(label.name).endswith(f".{fold(asked.name)}"),
        lambda label: label.name == f"column {asked.name}",
    ]
    found = ([i for i, column in enumerate(table.columns) if test(column.label)] for test in tests)
    return next(filter(None, found), [])


def _find_one(table: Table, name: str, role: str) -> int:
    found = _matches(table, name)
    if len(found) > 1:
        raise LogError(
            f"{table.source} has {len(found)} columns that {name!r} could mean: "
            f"{_listing(table, found)}. Give the name in full, or rename one of them."
        )
    if not found:
        names = {fold(column.label.name): column.label for column in table.columns}
        close = difflib.get_close_matches(fold(name), names, n=1, cutoff=0.7)
        hint = f" Did you mean {names[close[0]]}?" if close else ""
        finding = (
            f"{table.source} has no column {name!r}.{hint} Its columns are: {_listing(table)}."
        )
        raise MissingColumnError(finding, name, role)
    label, asked = table.columns[found[0]].label, Label.parse(name)
    if role != "time" and label.unit and asked.unit and fold(label.unit) != fold(asked.unit):
        table.notes.append(f"Took {label} for {asked}, without converting the unit.")
    return found[0]


def _find_sensors(table: Table, name: str) -> list[int]:
    """Like `_find_one`, but `name` may be a matrix, or the label of several sensors."""
    if not _matches(table, name):
        stems = (column.label.name.rpartition(".") for column in table.columns)
        matrix = [i for i, (m, _, n) in enumerate(stems) if fold(m) == fold(name) and n.isdigit()]
        if matrix:
            return matrix
        if all(_matches(table, part) for part in name.split(", ")):
            return [_find_one(table, part, "output") for part in name.split(", ")]
    return [_find_one(table, name, "output")]


def _check_signals(table: Table, signals: list[int]) -> None:
    for column in signals:
        label, kind = table.columns[column]
        if kind == "stamp" or signals.count(column) > 1:
            problem = "holds time stamps" if kind == "stamp" else "is named twice"
            raise LogError(
                f"In {table.source}, the column {label} {problem}. Choose a column of numbers "
                f"for each signal from: {_listing(table)}."
            )


def _key(label: Label) -> str:
    return "".join(words_of(label.name.rpartition(".")[2]))


def _clocks(table: Table, taken: list[int]) -> list[int]:
    """Return the columns that clearly hold time, those that count it in numbers first."""
    free = [(i, column) for i, column in enumerate(table.columns) if i not in taken]
    beside_u = any(fold(column.label.name) == "u" for column in table.columns)
    named = [(kind != "number", i) for i, (label, kind) in free if _names_time(label, beside_u)]
    return [i for _, i in sorted(named)] or [i for i, column in free if column.kind == "stamp"]


def _names_time(label: Label, beside_u: bool) -> bool:
    words = words_of(label.name.rpartition(".")[2])
    timed = any(word in TIME_UNITS for word in (*words[1:], *words_of(label.unit)))
    rest = "".join(w for w in words if w not in TIME_UNITS and w not in _TIME_QUALIFIERS)
    if rest == "t" and not timed:  # A capital T is a temperature, except in T, U, Y.
        return not label.unit and (label.name.endswith("t") or beside_u)
    if not rest:
        return not _COUNTERS.isdisjoint(words)
    return rest in _TIMES or label.name == "tout"  # Simulink's clock; Tout is a temperature.


def _nearest_clocks(table: Table, clocks: list[int], command: int) -> list[int]:
    """Put first the clocks in the command's own struct, and note the choice."""
    structs = [column.label.name.rpartition(".")[0] for column in table.columns]
    clocks = sorted(clocks, key=lambda clock: structs[clock] != structs[command])
    first, rest = _listing(table, clocks[:1]), _listing(table, clocks[1:])
    table.notes.append(f"Took the time from {first}, not from {rest}.")
    return clocks


def _infer(
    table: Table, commands: list[int], sensors: list[int], taken: set[int]
) -> tuple[list[int], list[int]]:
    keys = {
        i: _key(label)
        for i, (label, kind) in enumerate(table.columns)
        if kind == "number" and i not in taken
    }
    named = bool(commands or sensors)
    if _DOUBTS.isdisjoint(keys.values()):
        commands = commands or [i for i, key in keys.items() if key in _COMMANDS | _INPUTS]
        sensors = sensors or [i for i, key in keys.items() if key in _OUTPUTS]
    rest = [i for i in keys if i not in (*commands, *sensors)]
    if len(rest) == 1 and (named or any(keys[i] in _COMMANDS for i in commands)):
        commands, sensors = commands or rest, sensors or rest
    if len({*keys, *commands, *sensors}) == 1:
        raise LogError(
            f"{table.source} has one signal, and a log needs a command and an output. Its columns "
            f"are: {_listing(table)}. If nothing drove it, as in a free swing, add a column of 0."
        )
    if len(commands) != 1 or not sensors or len(keys.keys() & sensors) > 1:
        raise LogError(
            f"Cannot tell which columns of {table.source} are the command and the output. "
            f"Its columns are: {_listing(table)}. "
            "Name them with --command and --output (command= and output=)."
        )
    command, output = _listing(table, commands), _listing(table, sensors)
    table.notes.append(f"Took {command} as the command and {output} as the output.")
    return commands, sensors


def _listing(table: Table, columns: Sequence[int] | None = None) -> str:
    columns = range(len(table.columns)) if columns is None else columns
    names = ", ".join(str(table.columns[i].label)[:60] for i in columns[:_MOST_LISTED])
    more = len(columns) - _MOST_LISTED
    return f"{names} and {more} more" if more > 0 else names or "none"
