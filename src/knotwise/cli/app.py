"""The list of commands, and the entry point."""

import gc
import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from .cell import cell
from .compare import compare
from .errors import MISTAKE, explained, stop
from .excite import excite
from .export import export
from .fit import fit
from .fleet import fleet
from .history import history
from .messages import abandon
from .monitor import monitor
from .motion import motion
from .patch import patch
from .plan import plan
from .score import score

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    # Help drawn by rich would take longer to import than the rest of the start-up.
    rich_markup_mode=None,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    fit,
    score,
    export,
    fleet,
    excite,
    monitor,
    patch,
    compare,
    history,
    motion,
    cell,
    plan,
)
for command in _COMMANDS:
    app.command()(explained(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"knotwise {version('knotwise')}")
        raise typer.Exit


@app.callback()
def _knotwise(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Small spline models of machines, learned from little data."""


def _with_globs(arguments: Sequence[str]) -> list[str]:
    """Repeat --test for each file of a shell pattern, which would otherwise be fitted."""
    words: list[str] = []
    for word in arguments:
        in_pattern = (
            words[-2:-1] == ["--test"]
            and not word.startswith("-")
            and any(Path(earlier).is_file() for earlier in words[: words.index("--test")])
        )
        words += ["--test", word] if in_pattern else [word]
    return words


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments`, by default the program's own, and exit with its status."""
    # Importing numba makes long-lived objects by the hundred thousand. Searching them for
    # cycles, on the way in and again at exit, would be a good part of a small fit's time.
    gc.set_threshold(200_000)
    # A stream that was closed before the start is None.
    sys.stdout, sys.stderr = (each or io.StringIO() for each in (sys.stdout, sys.stderr))
    try:
        app(_with_globs(sys.argv[1:] if arguments is None else arguments), prog_name="knotwise")
    except OSError as error:
        abandon(sys.stdout)
        stop(f"Error: {error}. Make room on the disk, or check its permissions.", MISTAKE)
    finally:
        gc.freeze()
