"""`knotwise cell`."""

from typing import TYPE_CHECKING

from ..reports.cell.words import facts, figures
from . import options
from .learning import learn
from .reading import Reader

if TYPE_CHECKING:
    from ..logs import Log
    from ..physics.cells import Cell


def cell(
    logs: options.Logs,
    command: options.Command = None,
    output: options.Output = None,
    time: options.Time = None,
    dt: options.Period = None,
    test: options.Tests = None,
    save: options.Save = None,
    report: options.Report = None,
    json: options.Json = False,
    time_unit: options.TimeUnit = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Learn a battery cell's open-circuit curve and resistance.

    The command is the current, with charging positive, and the output is the voltage.
    """
    reader = Reader(command, output, time, dt, (), time_unit, sheet, decimal, encoding)
    outcome = learn(_fit, reader, logs, test, save, report)
    outcome.show(facts(outcome.model), figures(outcome.model), json)


def _fit(logs: "list[Log]") -> "Cell":
    from ..physics.cells import fit_cell

    return fit_cell(logs)
