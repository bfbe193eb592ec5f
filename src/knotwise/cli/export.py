"""`knotwise export`."""

import inspect
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from .._core.errors import ArgumentError
from . import options
from .messages import say, show, show_json
from .options import flag
from .progress import working


class Format(StrEnum):
    """Each is a function `to_NAME` in `knotwise.export`."""

    C = "c"
    LOOKUP = "lookup"
    CSV = "csv"
    LINEAR = "linear"
    PX4 = "px4"
    ARDUPILOT = "ardupilot"
    DOT = "dot"
    HOA = "hoa"
    REWARD_MACHINE = "reward-machine"


_AUTOMATA = Format.DOT, Format.HOA, Format.REWARD_MACHINE
Pair = tuple[float, float] | None


def export(
    model_file: options.ModelFile,
    to: Annotated[Format, typer.Option(help="The format.")] = Format.C,
    out: Annotated[Path, flag("DIR", "The folder to write to; by default this one.")] = Path(),
    name: Annotated[str | None, flag("TEXT", "Starts the names of files and functions.")] = None,
    command_limits: Annotated[Pair, flag("LOW HIGH", "By default the logged range.")] = None,
    dt: Annotated[float | None, flag("SECONDS", "c: the period of the control loop.")] = None,
    response_time: Annotated[
        float | None, flag("SECONDS", "c: the approach's time constant; samples if no period.")
    ] = None,
    slew: Annotated[float | None, flag("CHANGE", "c: the most a command moves in a step.")] = None,
    double: Annotated[bool, typer.Option("--double", help="c: double in place of float.")] = False,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="c: also write a test to run on the board.")
    ] = False,
    tolerance: Annotated[
        float | None, flag("SHARE", "lookup: the error allowed; 0.001 of the command range.")
    ] = None,
    rows: Annotated[int | None, flag("N", "csv: the rows of each table; 101.")] = None,
    at: Annotated[float | None, flag("COMMAND", "linear: the operating point.")] = None,
    spin: Annotated[Pair, flag("MIN MAX", "ardupilot: the spin range; 0.15 0.95.")] = None,
    json: options.Json = False,
) -> None:
    """Write a saved model as C, a table, a linear system or autopilot settings.

    A saved task goes to dot, hoa or reward-machine.
    """
    settings = {
        "command_limits": command_limits,
        "dt": dt,
        "response_time": response_time,
        "slew": slew,
        "double": double or None,
        "self_test": self_test or None,
        "tolerance": tolerance,
        "rows": rows,
        "at": at,
        "spin": spin,
    }
    given = {key: value for key, value in settings.items() if value is not None}
    with working():
        from .. import export as formats
        from .._loading import load
        from ..export.names import default_name

        convert = getattr(formats, f"to_{to.name.lower()}")
        _check_flags(to, inspect.signature(convert), given)
        name = default_name(model_file.stem) if name is None else name
        model = load(model_file)
        if getattr(model, "kind", "") == "task" and to not in _AUTOMATA:
            raise ArgumentError(f"{model_file} holds a task. Give --to {' or '.join(_AUTOMATA)}.")
        made = convert(model, name, **given)
    paths = made.write(out)
    for path in paths:
        say(f"Wrote {path}.")
    if json:
        show_json({"files": list(map(str, paths)), **made.facts})
    else:
        show(f"{model_file} as {to}", {fact: f"{value:.6g}" for fact, value in made.facts.items()})


def _check_flags(to: Format, signature: inspect.Signature, given: dict[str, Any]) -> None:
    for key in given:
        if key not in signature.parameters:
            raise ArgumentError(f"--{key.replace('_', '-')} does not go with --to {to}. Drop it.")
    if to is Format.LINEAR and "at" not in given:
        raise ArgumentError("--to linear needs an operating point. Give its command with --at.")
