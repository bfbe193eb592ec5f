"""`knotwise cell`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..reports.cell.words import facts, figures
from . import options
from .learning import learn
from .messages import say
from .progress import working
from .reading import Reader, reads_logs

if TYPE_CHECKING:
    from ..logs import Log
    from ..physics.cells import Cell

_USUAL_NAMES = {
    "command": {"current", "i", "amps", "amperes"},
    "output": {"voltage", "v", "u", "volts", "ecell", "ewe"},
}
_QUALIFIERS = {"battery", "batt", "bat", "cell", "terminal", "measured", "a", "v", "m", "ma", "mv"}


@reads_logs(without=["conditions"])
def cell(
    reader: Reader,
    logs: options.Logs,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
) -> None:
    """Learn a battery cell's open-circuit curve and resistance.

    The command is the current, with charging positive, and the output is the voltage.
    """
    outcome = learn(_fit, _with_usual_columns(reader, logs[0]), logs, test, save, report)
    outcome.show(facts(outcome.model), figures(outcome.model), json)


def _with_usual_columns(reader: Reader, path: Path) -> Reader:
    """Name the current and the voltage, where no option does and one heading clearly does."""
    if reader.command and reader.output:
        return reader
    with working():
        from ..logs.formats.sources import open_table

        with open_table(path, reader.sheet, reader.encoding, reader.decimal) as table:
            labels = [column.label for column in table.columns]
    found: dict[str, Any] = {}
    for role, names in _USUAL_NAMES.items():
        headings = [str(label) for label in labels if _is_one_of(label.name, names)]
        if len(headings) == 1 and not getattr(reader, role):
            say(f"{path}: Took {headings[0]} as the {role}.", "yellow")
            found[role] = headings if role == "output" else headings[0]
    return replace(reader, **found)


def _is_one_of(heading: str, names: set[str]) -> bool:
    from ..logs.tables.units import words_of

    words = set(words_of(heading.rpartition(".")[2]))
    return bool(words & names) and words <= names | _QUALIFIERS


def _fit(logs: "list[Log]") -> "Cell":
    from ..physics.cells import fit_cell

    return fit_cell(logs)
