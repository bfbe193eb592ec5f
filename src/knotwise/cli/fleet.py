"""`knotwise fleet`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .._core.errors import ArgumentError
from . import options
from .messages import say, show, show_json
from .progress import working
from .reading import Reader, reads_logs

if TYPE_CHECKING:
    from ..fleet import Fleet

_LISTED = 12

Folders = Annotated[
    list[Path], typer.Argument(metavar="FOLDER", help="Folders or files, one log for each unit.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write. A second run resumes.")]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Worker processes; by default one a core.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Fit on a Dask cluster.")]


@reads_logs()
def fleet(
    reader: Reader,
    folders: Folders,
    out: Out,
    static: options.Static = False,
    dynamics: options.Structure = None,
    saturation: options.Saturation = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: options.Json = False,
) -> None:
    """Fit every log in a folder, and write the models, a prior, a summary and a report."""
    settings = reader.keywords
    settings.update(dynamics=options.structure(static, dynamics), saturation=saturation)
    if jobs and scheduler:
        raise ArgumentError("Give --jobs or --scheduler, not both.")
    with working(abrupt=False):
        from ..fleet import dask_executor, fit_fleet

        with dask_executor(scheduler) if scheduler else nullcontext() as executor:
            result = fit_fleet(folders, out, executor=executor, jobs=jobs or _cores(), **settings)
    for message in (*list(result.failures.values())[:_LISTED], *result.notes):
        say(message, "yellow")
    if json:
        show_json(_figures(result))
    else:
        _show(result, out)


def _cores() -> int:
    # A container or a batch system may allow fewer cores than the machine has.
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def _figures(result: "Fleet") -> dict[str, Any]:
    return {
        "out": str(result.out),
        "units": len(result.units),
        "reused": result.reused,
        "outliers": [unit.name for unit in result.outliers],
        "failures": [{"path": path, "error": why} for path, why in result.failures.items()],
        "prior": result.prior and {"units": len(result.prior.names), "modes": result.prior.rank},
        "notes": result.notes,
    }


def _show(result: "Fleet", out: Path) -> None:
    names, prior = [unit.name for unit in result.outliers], result.prior
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    facts = {
        "units": f"{len(result.units):,}, of which {result.reused:,} were already fitted",
        "bad files": f"{len(result.failures):,}, listed in summary.csv" * bool(result.failures),
        "outliers": ", ".join(names[:_LISTED]) + more,
        "prior": f"{prior.rank} modes from {len(prior.names)} units" if prior else "",
        "report": str(out / "report.html"),
    }
    show(f"Fleet in {out}", {heading: phrase or "none" for heading, phrase in facts.items()})
