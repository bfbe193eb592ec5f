"""`knotwise excite`."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.errors import ArgumentError
from .._core.writing import write_together
from ..reports.tables import write_rows
from . import options
from .destinations import Commands, check_destinations
from .messages import say
from .options import flag
from .progress import working
from .reading import Reader, read_prior, reads_logs

if TYPE_CHECKING:
    from ..actuators import Prior
    from ..logs import Log


Out = Annotated[Path, typer.Option(metavar="CSV", help="Where to write the commands.")]
Low = Annotated[float | None, flag("COMMAND", "The lowest command that is safe to play.")]
High = Annotated[float | None, flag("COMMAND", "The highest.")]
Rows = Annotated[int | None, flag("N", "How many commands to write.")]
Duration = Annotated[float | None, flag("SECONDS", "The length, in place of --rows.")]
Period = Annotated[float | None, flag("SECONDS", "The time between commands.")]
Settling = Annotated[float | None, flag("SECONDS", "Roughly how long a step takes to settle.")]
Slew = Annotated[float | None, flag("CHANGE", "The most that the command may change in a row.")]
Start = Annotated[float | None, flag("COMMAND", "The first command; by default nearest zero.")]
SoFar = Annotated[
    Path | None, typer.Option("--log", metavar="LOG", help="This unit's rows so far, with --prior.")
]


@reads_logs(without=["dt", "conditions"])
def excite(
    reader: Reader,
    out: Out,
    low: Low = None,
    high: High = None,
    rows: Rows = None,
    duration: Duration = None,
    dt: Period = None,
    settling_time: Settling = None,
    slew: Slew = None,
    start: Start = None,
    prior: options.PriorFile = None,
    log: SoFar = None,
) -> None:
    """Write the commands to play, so that the log will make a good model."""
    if (rows is None) == (duration is None):
        raise ArgumentError("Give either --rows or --duration.")
    if prior is None and (low is None or high is None or log):
        raise ArgumentError("--log needs --prior." if log else "Give --low and --high, or --prior.")
    if prior and (settling_time, start) != (None, None):
        raise ArgumentError(
            "A prior sets the pace and the start. Drop --settling-time and --start."
        )
    with working():
        from .._core.arrays import as_positive
        from ..actuators import excitation, next_commands

        known = read_prior(prior) if prior else None
        heading = str(known.typical.labels.command) if known else "command"
        destination = Commands("--out", (), heading.encode())
        check_destinations({destination: out}, [path for path in (prior, log) if path])
        so_far = reader.read_all([log], known)[0] if log else None
        dt = _period(None if dt is None else as_positive(dt, "--dt"), known, so_far)
        count = round(_in_rows(duration, dt, "--duration")) if rows is None else rows
        limits: Any = low, high
        if known:
            commands = next_commands(known, so_far, count, command_limits=limits, slew=slew)
        else:
            hold = None if settling_time is None else _in_rows(settling_time, dt, "--settling-time")
            commands = excitation(limits, count, settling_rows=hold, slew=slew, start=start)
    write_together({out: _table(commands.tolist(), heading, dt)})
    say(f"Wrote {len(commands):,} commands to {out}. Play them, and add the output as a column.")
    if known and not known.typical.is_static:
        say("Record one more row after the last, to see its effect.")


def _period(dt: float | None, prior: "Prior | None", log: "Log | None") -> float | None:
    """Return the period, which must be the one that a dynamic prior plans for."""
    if prior is None or prior.typical.is_static:
        return dt
    planned = (log.dt if log else None) or prior.typical.dt
    if dt and planned and not math.isclose(dt, planned, rel_tol=0.05):
        source = "log" if log and log.dt else "prior"
        raise ArgumentError(f"The {source} has a period of {planned:g} s. Leave out --dt {dt:g}.")
    return dt or planned


def _in_rows(seconds: float | None, dt: float | None, flag: str) -> float:
    from .._core.arrays import as_positive

    if dt is None:
        raise ArgumentError(f"{flag} is in seconds, so it needs --dt.")
    return as_positive(as_positive(seconds, flag) / dt, f"{flag} over --dt")


def _table(commands: list[float], heading: str, dt: float | None) -> str:
    text = io.StringIO()
    write_rows(text, [("time (s)", heading) if dt else (heading,)])
    rows = enumerate(commands)
    write_rows(text, ((float(f"{row * dt:.12g}"), u) if dt else (u,) for row, u in rows))
    return text.getvalue()
