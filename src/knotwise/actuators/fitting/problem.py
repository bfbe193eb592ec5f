"""Logs joined into one scaled record, and cut into the stretches that are held out in turn."""

import math
from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from ..._core.arrays import Array, Indices, Range
from ..._core.errors import FitError
from ..._model import require_one_output, sources
from ...logs import Grid, Labels, Log
from ..step import MAX_FALL, MAX_RISE

FOLDS, WINDOWS = 8, 16
MAX_CONDITIONS = 16
FLOOR = 1e-14
"""A mean squared error, as a share of the squared span, below which nothing is worth gaining."""


@dataclass(frozen=True)
class Scales:
    """The map from the user's units to the fit's, where commands run from 0 to 1."""

    command_range: Range
    centre: float
    span: float
    references: Array
    spreads: Array

    def output(self, values: Array) -> Array:
        """Return outputs in the fit's units."""
        return (values - self.centre) / self.span


@dataclass(frozen=True)
class Problem:
    """Evenly spaced rows in the fit's units. Run i, from `edges[i]`, has its own initial state."""

    command: Array
    output: Array
    conditions: Array
    edges: Indices
    static: bool = False
    unhurried: bool = False
    """Whether a command must wait for the next row, and a lone pole may not be negative."""

    def __len__(self) -> int:
        return len(self.command)

    @property
    def blocks(self) -> Indices:
        """Rows of (start, stop, fold, run), in order, none of which crosses an edge."""
        # A table is sorted by command, and one of many conditions may show in one log alone. Their
        # folds interleave, so that none is an extrapolation.
        interleaved = self.static or self.conditions.shape[1] > FOLDS // 2
        return _blocks(tuple(self.edges.tolist()), interleaved)

    @cached_property
    def filled(self) -> Array:
        """The output, interpolated where there is no reading."""
        missing = np.isnan(self.output)
        if not np.count_nonzero(missing):
            return self.output
        known = np.flatnonzero(~missing)
        return np.interp(np.arange(len(self)), known, self.output[known])

    @cached_property
    def longest(self) -> int:
        """The rows in the longest run."""
        return max(int(stop - start) for start, stop in pairwise(self.edges.tolist()))

    @cached_property
    def reverses(self) -> bool:
        """Whether the command moves both ways. If not, backlash would only shift the curve."""
        moves = self.moves(self.command)
        return bool(np.abs(moves).sum() - abs(moves.sum()) > 0.02)

    def moves(self, signal: Array) -> Array:
        """Return the change of `signal` from each row to the next, with none between runs."""
        moves = np.diff(signal)
        moves[self.edges[1:-1] - 1] = 0.0
        return moves

    def fastest_moves(self, signal: Array, rank: float = 1.0) -> dict[int, float]:
        """Return the quantile at `rank` of the moves of `signal`, by the slot of their rate limit.

        A command that never reverses shows only one of the two.
        """
        moves = np.sort(np.nan_to_num(self.moves(signal)))
        place = int(rank * (len(moves) - 1))
        ways = {MAX_RISE: moves.item(place), MAX_FALL: -moves.item(-1 - place)}
        least = 0.0 if self.reverses else 0.999 * max(*ways.values(), 0.0)
        return {slot: move for slot, move in ways.items() if move > least}

    def rest(self, skip: int) -> Array:
        """Return each run's initial state, at rest on its reading after `skip` rows."""
        starts = np.zeros((len(self.edges) - 1, 3))
        for run, (start, stop) in enumerate(pairwise(self.edges.tolist())):
            row = min(start + skip, stop - 1)
            starts[run, 0] = (self.filled if math.isnan(self.output[row]) else self.output)[row]
        return starts

    def without(self, rows: Indices) -> Self:
        """Return this problem with no reading in `rows`."""
        if len(rows) == 0:
            return self
        output = self.output.copy()
        output[rows] = np.nan
        return replace(self, output=output)

    def excerpt(self, rows: int) -> Self:
        """Return about `rows` rows, from windows across the record where the command moves most."""
        if len(self) <= 2 * rows:
            return self
        if self.static:
            picked = np.linspace(0, len(self) - 1, rows).astype(np.int64)
            edges = np.array([0, rows])
        else:
            width, part = rows // WINDOWS, len(self) // WINDOWS
            stride = width // 8
            parts = self.command[: part * WINDOWS].reshape(WINDOWS, part)
            moves = np.abs(np.diff(parts[:, : part - width + 1 : stride]))
            starts = np.arange(WINDOWS) * part + moves.argmax(axis=1) * stride
            picked = (starts[:, None] + np.arange(width)).ravel()
            inner = np.append(picked.searchsorted(self.edges), np.arange(WINDOWS) * width)
            edges = np.unique(inner)
        command, output = self.command[picked], self.output[picked]
        readings = ~np.isnan(output)
        if 64 * readings.sum() < rows or command[readings].std() < 0.02:
            return self.excerpt(8 * rows)
        return replace(
            self, command=command, output=output, conditions=self.conditions[picked], edges=edges
        )


@lru_cache(maxsize=16)
def _blocks(edges: tuple[int, ...], interleaved: bool) -> Indices:
    stretches = min(8 * FOLDS if interleaved else FOLDS, edges[-1])
    cuts = [stretch * edges[-1] // stretches for stretch in range(stretches)]
    bounds = pairwise(sorted({*cuts, *edges}))
    return np.array([(a, b, bisect(cuts, a) % FOLDS, bisect(edges, a) - 1) for a, b in bounds])


def are_sweeps(logs: list[Log]) -> bool:
    """Tell whether every row of every log moves the command the same way.

    A lag then only shifts the curve, so the two cannot be told apart.
    """
    for way in (np.greater, np.less):
        if all(len(log) > 1 and way(log.command[1:], log.command[:-1]).all() for log in logs):
            return True
    return False


def common_period(logs: list[Log]) -> float | None:
    """Return the period at which `logs` are fitted together: that of the one with most rows."""
    periods = [log.dt for log in logs]
    if None in periods and any(periods):
        raise FitError(
            f"{logs[periods.index(None)].source} has no sample period, but other logs do. "
            "Give each a time column or a dt."
        )
    return max(logs, key=len).dt


def prepare(
    logs: list[Log],
    static: bool,
    dt: float | None,
    scales: Scales | None = None,
    labels: Labels | None = None,
) -> tuple[Problem, Scales]:
    """Join and scale `logs`, or say why no model can come from them.

    Given the `scales` and `labels` of an earlier fit, any number of rows will do.
    """
    grids = [_grid(log, labels or logs[0].labels, static, dt) for log in logs]
    command = np.concatenate([grid.command for grid in grids])
    output = np.concatenate([grid.output for grid in grids])
    conditions = np.concatenate([grid.conditions for grid in grids])
    lengths = (stop - start for grid in grids for start, stop in pairwise(grid.edges.tolist()))
    edges, missing = np.array([0, *accumulate(lengths)]), np.isnan(output)
    known = output[~missing] if np.count_nonzero(missing) else output
    if scales is None:
        _require_evidence(logs, command, known, 2 if static else 6)
    elif len(known) == 0:
        raise FitError(f"{sources(logs)} has no readings of {logs[0].labels.output.name!r}.")
    if static:
        order = np.flatnonzero(~missing)
        order = order[np.argsort(command[order])]
        # Repeated commands go by their readings, so that the order of the rows does not matter.
        if not np.diff(command[order]).all():
            order = order[np.lexsort((output[order], command[order]))]
        command, output, conditions = command[order], output[order], conditions[order]
        edges, known = np.array([0, len(order)]), output

    scales = scales or _own_scales(command, known, conditions)
    low, high = scales.command_range
    command -= low
    command /= high - low
    output -= scales.centre
    output /= scales.span
    if conditions.size:
        conditions = np.ascontiguousarray((conditions - scales.references) / scales.spreads)
    return Problem(command, output, conditions, edges, static), scales


def _own_scales(command: Array, readings: Array, conditions: Array) -> Scales:
    references = spreads = np.zeros(conditions.shape[1])
    if conditions.size:
        references, spreads = np.median(conditions, axis=0), np.ptp(conditions, axis=0)
        spreads[spreads == 0.0] = 1.0
    command_range = float(command.min()), float(command.max())
    if not command_range[0] < command_range[1]:
        raise FitError("The command is constant in the rows that have a reading.")
    return Scales(command_range, *_output_scale(readings), references, spreads)


def _output_scale(readings: Array) -> tuple[float, float]:
    """Return the centre and the span of `readings`, leaving sensor spikes out of both."""
    sample = np.sort(readings[:: 1 + len(readings) // 4096])
    bottom, top = sample[len(sample) // 20], sample[-1 - len(sample) // 20]
    whole = float(readings.max() - readings.min())
    if top - bottom < 0.2 * whole and len(readings) > 5:
        # The percentiles miss a device that mostly rests, but a spike does not last five rows.
        shifts = [readings[start : len(readings) - 4 + start] for start in range(5)]
        bottom = min(bottom, reduce(np.maximum, shifts).min())
        top = max(top, reduce(np.minimum, shifts).max())
    return float(bottom + top) / 2.0, float(top - bottom) or whole


def _grid(log: Log, labels: Labels, static: bool, dt: float | None) -> Grid:
    """Return the rows of `log` for the fit, with its conditions in the order of `labels`."""
    require_one_output(log)
    names = list(log.conditions)
    order = [i for label in labels.conditions for i, n in enumerate(names) if label.matches(n)]
    if not len(order) == len(names) == len(labels.conditions) <= MAX_CONDITIONS:
        raise FitError(
            f"{log.source} has the conditions {names}, not {[c.name for c in labels.conditions]}. "
            "Give every log the same ones, "
            f"and at most {MAX_CONDITIONS}."
        )
    if static:
        conditions = np.array([log.conditions[names[i]] for i in order]).reshape(-1, len(log)).T
        return Grid(log.command, log.output, conditions, np.array([0, len(log)]), None)
    grid = log.grid(dt)
    return replace(grid, conditions=grid.conditions[:, order]) if len(order) > 1 else grid


def _require_evidence(logs: list[Log], command: Array, readings: Array, least: int) -> None:
    labels = logs[0].labels
    if len(readings) < least:
        raise FitError(
            f"{sources(logs)} has too few rows: {len(readings)} with a reading of "
            f"{labels.output.name!r}, where this fit needs {least}. Record a longer log."
        )
    if not np.count_nonzero(command != command[0]):
        raise FitError(
            f"The command {labels.command.name!r} is constant at {command[0]:g} in "
            f"{sources(logs)}. Record a log in which it changes, or choose another column."
        )
    if not np.count_nonzero(readings != readings[0]):
        raise FitError(
            f"The output {labels.output.name!r} is constant at {readings[0]:g} in {sources(logs)}, "
            "so the command does not explain it. Check the sensor, or choose another column."
        )
