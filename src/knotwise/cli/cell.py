"""`knotwise cell`."""

from typing import TYPE_CHECKING

from ..reports.cell.words import facts, figures
from . import options
from .learning import learn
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
    reader = reader.with_usual_columns(logs[0], _USUAL_NAMES, _QUALIFIERS)
    outcome = learn(_fit, reader, logs, test, save, report)
    outcome.show(facts(outcome.model), figures(outcome.model), json)


def _fit(logs: "list[Log]") -> "Cell":
    from ..physics.cells import fit_cell

    return fit_cell(logs)
