"""From a folder of logs to models, a prior, a table and a report."""

import logging
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from .._core.arrays import Range, as_range
from .._core.errors import ArgumentError, FileError, FitError, KnotwiseError
from .._core.files import PathLike, document
from .._core.threads import one_thread
from ..actuators.fitting.fit import DynamicsChoice
from .finding import find_logs
from .outputs import PRIOR, REPORT, SUMMARY, Outputs, digest, open_outputs
from .pooling import placed, pooled
from .recipe import Recipe
from .result import Fleet, Unit
from .summary import summary_table
from .workers import MAX_JOBS, run_all

logger = logging.getLogger("knotwise")


def fit_fleet(
    logs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    dynamics: DynamicsChoice = "auto",
    saturation: Range | None = None,
    **reading: Any,
) -> Fleet:
    """Fit one model to each log, and write models/, prior.json, summary.csv and report.html.

    A bad file is listed and stops nothing. A second run with the same `out` fits only the logs
    that are new or changed, or all of them if the settings changed.

    Parameters
    ----------
    logs
        A folder, which is searched with its subfolders, or a list of files and folders.
    executor, jobs
        Where the fits run: on any `concurrent.futures.Executor`, which is left open, or in `jobs`
        new processes. With neither they run in this one.
    dynamics, saturation
        As for `fit_actuator`.
    reading
        Keywords of `read_log`, such as `command` and `output`.
    """
    if executor is not None and not hasattr(executor, "submit"):
        raise ArgumentError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
    if jobs is not None and (not isinstance(jobs, int) or not 1 <= jobs <= MAX_JOBS):
        raise ArgumentError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs!r}.")
    known = None if saturation is None else as_range(saturation, "saturation")
    recipe, found = Recipe(dynamics, known, reading), find_logs(logs)
    with open_outputs(out) as outputs:
        units, failures, reused = _fit_each(found, recipe, outputs, executor, jobs)
        if not units:
            raise FitError(f"No log could be fitted. The first: {failures[min(failures)]}")
        fleet = _survey(units, failures, reused, recipe, outputs)
        _write(fleet, found, outputs)
    return fleet


def _fit_each(
    logs: Mapping[str, str],
    recipe: Recipe,
    outputs: Outputs,
    executor: Executor | None,
    jobs: int | None,
) -> tuple[list[Unit], dict[str, str], int]:
    """Return the units, why the other logs failed, and how many units were already fitted."""
    figures, pending, failures = {}, {}, {}
    for name, path in logs.items():
        key = digest(path) + recipe.key
        if earlier := outputs.recall(name, key):
            figures[name] = earlier
        else:
            pending[path] = name, key
    reused = len(figures)
    workers = jobs and min(jobs, len(pending))
    for path, outcome in run_all(recipe.fit, pending, executor, workers):
        name, key = pending[path]
        if isinstance(outcome, tuple):
            try:
                outputs.check(outputs.model_path(name))
            except FileError as error:
                failures[path] = str(error)
            else:
                # A full disk is no fault of this log, so it ends the run.
                outputs.keep(name, key, *outcome)
                figures[name] = outcome[1]
        else:
            crash = f"Fitting {path} failed with {outcome!r}. Try that log on its own."
            failures[path] = outcome if isinstance(outcome, str) else crash
        if (done := len(figures) + len(failures)) % (1 + len(logs) // 500) == 0:
            logger.info("Done %d of %d logs.", done, len(logs))
    fitted = (name for name in logs if name in figures)
    units = [
        Unit(name, logs[name], str(outputs.model_path(name)), *figures[name]) for name in fitted
    ]
    return units, dict(sorted(failures.items())), reused


@one_thread
def _survey(
    units: list[Unit], failures: dict[str, str], reused: int, recipe: Recipe, outputs: Outputs
) -> Fleet:
    logger.info("Comparing %d units.", len(units))
    try:
        units = placed(units)
        prior, notes = pooled(units, recipe)
    except KnotwiseError as error:
        prior, notes = None, [f"No prior was learned. {error}"]
    return Fleet(outputs.folder, tuple(units), failures, reused, prior, tuple(notes))


def _write(fleet: Fleet, logs: Mapping[str, str], outputs: Outputs) -> None:
    # Workers import this package too, and have no use for matplotlib.
    from .page import fleet_page

    logger.info("Writing the summary and the report.")
    failed = (outputs.model_path(name) for name, path in logs.items() if path in fleet.failures)
    overview = {
        fleet.out / PRIOR: document(fleet.prior) if fleet.prior else None,
        fleet.out / SUMMARY: summary_table(fleet, logs),
        fleet.out / REPORT: fleet_page(fleet).encode(),
    }
    outputs.publish(overview | dict.fromkeys(failed))
