"""A model's free run over a log, and the panels that show it. They serve any kind of model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from .._core.arrays import Array
from .._model import Model
from ..logs import Labels, Log
from .figures import (
    BASELINE,
    FAINT,
    MAX_POINTS,
    MEASURED,
    MODEL,
    dots,
    extremes,
    name_axes,
    sample,
    trace,
)
from .text import quantity

_MAX_RUNS, _DETAIL_ROWS = 3, 600


@dataclass(frozen=True)
class Run:
    """A `log`, with NaN in the warm-up rows of a model's `prediction` and of its `baseline`."""

    log: Log
    prediction: Array
    baseline: Array | None = None

    @cached_property
    def residual(self) -> Array:
        """Measured minus predicted, with NaN in the rows that are not scored."""
        return self.log.output - self.prediction

    @cached_property
    def scored(self) -> Array:
        """The residuals of the scored rows."""
        return self.residual[~np.isnan(self.residual)]


def free_runs(model: Model, logs: list[Log], baseline: Model | None = None) -> list[Run]:
    """Return the run of each log that has readings after its warm-up."""
    runs = [
        Run(log, model.predict(log), baseline.predict(log) if baseline else None) for log in logs
    ]
    return [run for run in runs if len(run.scored)]


def readings(logs: list[Log]) -> Array:
    """Return every measured output of `logs`."""
    return np.concatenate([log.output[~np.isnan(log.output)] for log in logs])


def read_commands(logs: list[Log]) -> Array:
    """Return the commands of the rows that have a reading."""
    return np.concatenate([np.empty(0), *(log.command[~np.isnan(log.output)] for log in logs)])


def clock(log: Log) -> tuple[Array, str]:
    """Return the time of each row and its unit. Clock times count from the first row."""
    if log.time is None:
        return np.arange(len(log), dtype=np.float64) * (log.dt or 1.0), "s" if log.dt else "samples"
    return log.time - (log.time[0] if abs(log.time[0]) > 1e8 else 0.0), "s"


def log_name(log: Log) -> str:
    """Name `log` without its folders, which mean nothing to whoever is sent the page."""
    return PurePath(log.source).name


def subtitle(logs: list[Log], tests: list[Log]) -> str:
    """Name the fitted `logs` and the `tests` under a page's title."""

    def names(group: list[Log]) -> str:
        more = f" and {len(group) - 1} more" if len(group) > 1 else ""
        return log_name(group[0]) + more

    return f"From {names(logs)}" + (f", tested on {names(tests)}" if tests else "")


def views(runs: Sequence[Run]) -> list[tuple[Run, slice, str]]:
    """Return the rows to draw with their titles: the worst logs, and a close-up of a long one."""
    worst = sorted(runs, key=lambda run: -run.scored @ run.scored / len(run.scored))[:_MAX_RUNS]
    ranked = f" (among the {_MAX_RUNS} worst of {len(runs)})" if len(runs) > _MAX_RUNS else ""
    shown = [(run, slice(None), log_name(run.log) + ranked) for run in worst]
    if len(worst[0].scored) > 5 * _DETAIL_ROWS:
        start = max(int(np.nanargmax(np.abs(worst[0].residual))) - _DETAIL_ROWS // 2, 0)
        rows = slice(start, start + _DETAIL_ROWS)
        shown.insert(1, (worst[0], rows, "Close-up around the largest error"))
    return shown


def draw_runs(
    figure: Figure | SubFigure, shown: list[tuple[Run, slice, str]], labels: Labels
) -> None:
    """Draw each view's output over its command and residual, on one time axis."""
    places = figure.add_gridspec(len(shown), hspace=0.06)
    for index, (run, rows, title) in enumerate(shown):
        grid = places[index].subgridspec(3, 1, height_ratios=(3.0, 1.0, 1.0))
        output, residual, command = grid.subplots(sharex=True, squeeze=False)[:, 0]
        times, unit = clock(run.log)
        _draw_outputs(output, run, times, rows)
        name_axes(output, y=labels.output, title=title)
        if index == 0:
            output.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
        residual.axhline(0.0, color=FAINT, lw=0.8)
        trace(residual, times[rows], run.residual[rows], MODEL, lw=0.7)
        name_axes(residual, y="residual")
        trace(command, times[rows], run.log.command[rows], MEASURED, lw=0.8, ds="steps-post")
        name_axes(command, f"time ({unit})", "command")
    figure.align_ylabels()


def _draw_outputs(axes: Axes, run: Run, times: Array, rows: slice) -> None:
    measured = run.log.output[rows]
    if np.count_nonzero(~np.isnan(measured)) < 400:
        dots(axes, times[rows], measured, MEASURED, "measured")
    else:
        trace(axes, times[rows], measured, MEASURED, "measured", lw=1.6, alpha=0.55)
    trace(axes, times[rows], run.prediction[rows], MODEL, "model", lw=1.1, zorder=3)
    if run.baseline is not None:
        trace(axes, times[rows], run.baseline[rows], BASELINE, "linear model", lw=0.8, zorder=1.5)


def draw_parity(axes: Axes, runs: Sequence[Run], labels: Labels) -> None:
    """Draw predicted against measured, for rows that have no order in time."""
    measured = np.concatenate([run.log.output for run in runs])
    if baselines := [run.baseline for run in runs if run.baseline is not None]:
        dots(axes, measured, np.concatenate(baselines), BASELINE, "linear model")
    dots(axes, measured, np.concatenate([run.prediction for run in runs]), MODEL, "model")
    middle = float(np.nanmean(measured))
    axes.axline((middle, middle), slope=1.0, color=FAINT, lw=0.8, zorder=1, label="no error")
    name_axes(axes, f"measured {labels.output}", "predicted", "Predicted against measured")
    axes.legend()


def draw_residuals(axes: Axes, runs: Sequence[Run], labels: Labels) -> None:
    """Draw the residuals against the command, where a wrong curve shows as a trend."""
    commands = np.concatenate([run.log.command[~np.isnan(run.residual)] for run in runs])
    residuals = np.concatenate([run.scored for run in runs])
    axes.axhline(0.0, color=FAINT, lw=0.8)
    # A sample of a long log would miss the outliers.
    peaks = extremes(residuals)
    peaks = peaks[np.abs(residuals[peaks]) > 5.0 * residuals.std()]
    rows = np.union1d(peaks, sample(len(residuals), MAX_POINTS - len(peaks)))
    dots(axes, commands[rows], residuals[rows], MODEL)
    unit = labels.output.unit
    name_axes(axes, labels.command, f"residual ({unit})" if unit else "residual", "Residuals")


def autocorrelation(runs: Sequence[Run]) -> Array:
    """Return the residuals' correlation at lags of 0, 1, ... readings, never across two logs."""
    parts = [run.scored[: 2**20] for run in runs]
    mean = np.concatenate(parts).mean()
    parts = [part - mean for part in parts]
    lags = range(min(60, max(map(len, parts)) // 3) + 1)
    sums = np.array([sum(p[lag:] @ p[: max(len(p) - lag, 0)] for p in parts) for lag in lags])
    return np.asarray(sums / sums[0]) if sums[0] else np.zeros(1)


def draw_autocorrelation(axes: Axes, runs: Sequence[Run]) -> None:
    """Draw `autocorrelation` over the range in which white noise stays 95% of the time."""
    values = autocorrelation(runs)[1:]
    name_axes(axes, "lag (readings)", "correlation", "Autocorrelation of residuals")
    axes.set_ylim(-1.05, 1.05)
    if not len(values):
        note = "Too few residuals, or none that differ"
        axes.text(0.5, 0.5, note, ha="center", transform=axes.transAxes)
        return
    chance = 1.96 / math.sqrt(sum(len(run.scored) for run in runs))
    axes.axhspan(-chance, chance, color=FAINT, alpha=0.4, lw=0, label="white noise, 95%")
    axes.vlines(np.arange(1, len(values) + 1), 0.0, values, color=MODEL, lw=2.0)
    axes.set_xlim(0, len(values) + 1)
    axes.locator_params("x", integer=True)
    axes.legend(loc="lower right")


def describe_residuals(runs: Sequence[Run], unit: str) -> str:
    """Return the size of the residuals in a sentence."""
    residuals = np.concatenate([run.scored for run in runs])
    most, largest = (quantity(size, unit) for size in np.percentile(np.abs(residuals), (95, 100)))
    return (
        f"Measured minus predicted averages {quantity(residuals.mean(), unit)}. "
        f"95% of the errors are within {most}, and the largest is {largest}."
    )
