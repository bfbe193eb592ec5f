"""The logs of a fit on one grid, with the scales that the fit takes from them."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.errors import FitError
from ..._model import require_one_output, sources
from ...logs import Log
from ..limits import require_rows, require_scales
from .filters import Filters, filters
from .spikes import without_spikes
from .stepping import delayed

FOLDS = 4
_MIN_READINGS, _MIN_STRETCH, _REST_ROWS, _REST_TIMESCALES = 100, 40, 40, 8
_NOISE_SHARE = 0.05
"""The most that sensor noise may be of a filtered velocity or acceleration."""


@dataclass(frozen=True)
class Record:
    """Stretches of even samples, laid end to end. Each has a start and a stop in `stretches`."""

    forces: Array
    """One longer than the rest: entry k + 1 is the force of row k."""
    measured: Array
    positions: Array
    """`measured`, with its gaps bridged."""
    velocities: Array
    """From a filter. They place the friction's terms and start the search for each state."""
    stretches: Indices
    dt: float | None
    width: int
    """The rows between the knots of a test function."""
    noise: float
    acceleration: float
    timescale: float
    source: str

    @property
    def period(self) -> float:
        """The time between rows."""
        return self.dt or 1.0

    def folds(self, rows: Indices) -> Indices:
        """Return which of `FOLDS` equal parts of the record each of `rows` is in."""
        return FOLDS * rows // len(self.measured)

    def delayed(self, rows: int) -> "Record":
        """Return this record with each force `rows` later."""
        parts = [delayed(self.forces[start + 1 : stop + 1], rows) for start, stop in self.stretches]
        return replace(self, forces=np.concatenate([parts[0][:1], *parts]))

    def cut(self, rows: float) -> Indices:
        """Return the starts and stops of each stretch's equal parts of at most `rows`."""
        cuts = [
            np.linspace(start, stop, math.ceil((stop - start) / rows) + 1).astype(np.int64)
            for start, stop in self.stretches
        ]
        return np.concatenate([np.column_stack([edges[:-1], edges[1:]]) for edges in cuts])


def gather(logs: list[Log]) -> Record:
    """Return `logs` at the shortest of their periods."""
    dt = min((log.dt for log in logs if log.dt), default=None)
    require_scales(dt=dt or 1.0)
    require_rows(
        sum(len(log) * (log.dt / dt if log.dt and dt else 1) for log in logs), sources(logs)
    )
    record = _record(*_stretches(logs, dt), dt, sources(logs))
    moving = _moving(record)
    if not moving or np.array_equal(moving, record.stretches):
        return record
    forces = [record.forces[start + 1 : stop + 1] for start, stop in moving]
    return _record(forces, [record.measured[slice(*rows)] for rows in moving], dt, record.source)


def _moving(record: Record) -> list[tuple[int, int]]:
    """Return the stretches without the middle of any long rest, which would fill whole folds."""
    rows = max(int(_REST_TIMESCALES * record.timescale / record.period), _REST_ROWS)
    least, moving = 1e-5 * np.ptp(record.positions), []
    for start, stop in record.stretches:
        own = record.positions[start:stop]
        quiet = _noise([own])
        # A clean motion is no rest, however much larger the noise of another log is.
        noise = min(quiet, record.noise) if own.std() > 20.0 * quiet else record.noise
        still = max(10.0 * noise, least)
        blocks = np.arange(start, max(stop - rows, start) + 1, rows)
        positions = record.positions[:stop]
        moves = np.maximum.reduceat(positions, blocks) - np.minimum.reduceat(positions, blocks)
        kept = np.convolve(moves > still, np.ones(3))[1:-1] > 0.0
        edges = np.append(blocks, stop)[np.diff(kept, prepend=False, append=False)]
        moving += edges.reshape(-1, 2).tolist()
    return moving


def _record(forces: list[Array], measured: list[Array], dt: float | None, source: str) -> Record:
    period = dt or 1.0
    positions = [_bridged(stretch) for stretch in measured]
    if not any(np.ptp(stretch) for stretch in positions):
        raise FitError(f"The position in {source} never changes. Record the axis as it moves.")
    noise = _noise(positions)
    if max(stretch.std() for stretch in positions) < 2.0 * noise:
        raise FitError(
            f"The position in {source} moves no more than its noise. Use enough force to move the "
            "axis, and check the output column."
        )
    if any(_wraps(stretch) for stretch in positions):
        raise FitError(
            f"The position in {source} jumps across its range in one row. If it is an angle or a "
            "counter that wraps, unwrap it, as with numpy.unwrap. Otherwise check its column."
        )
    narrow, _ = _quiet_filters(positions, noise, 1)
    wide, bend = _quiet_filters(positions, noise, 2)
    velocities = np.concatenate([_velocities(stretch, narrow) for stretch in positions])
    rows = min(max(_rms(velocities) / (bend or 1e-300), 1.0), max(map(len, positions)) / 8)
    edges = np.cumsum([0, *map(len, positions)])
    return Record(
        np.concatenate([forces[0][:1], *forces]),
        np.concatenate(measured),
        np.concatenate(positions),
        velocities / period,
        np.column_stack([edges[:-1], edges[1:]]),
        dt,
        max(wide.width, int(rows / 8)),
        noise,
        _rms(velocities) / rows / period**2,
        rows * period,
        source,
    )


def _noise(positions: list[Array]) -> float:
    return _rms(np.concatenate([np.diff(stretch, 4) for stretch in positions])) / math.sqrt(70.0)


def _wraps(positions: Array) -> bool:
    """Tell whether the position leaps from one end of its range to the other."""
    steps = np.abs(np.diff(positions))
    leaps = steps > 0.8 * np.ptp(positions)
    return bool(leaps.any() and np.ptp(positions) > 20.0 * np.median(steps) > 0.0)


def _stretches(logs: list[Log], dt: float | None) -> tuple[list[Array], list[Array]]:
    forces, measured = [], []
    for log in logs:
        require_one_output(log)
        grid = log.grid(dt)
        for start, stop in pairwise(grid.edges):
            readings = without_spikes(grid.output[start:stop])
            read = np.flatnonzero(~np.isnan(readings))
            if len(read) >= _MIN_STRETCH:
                forces.append(grid.command[start:][read[0] : read[-1] + 1])
                measured.append(readings[read[0] : read[-1] + 1])
    if sum(map(len, measured)) < _MIN_READINGS:
        raise FitError(
            f"{sources(logs)} has under {_MIN_READINGS} rows in stretches of {_MIN_STRETCH} "
            "readings or more. Record a longer log."
        )
    return forces, measured


def _bridged(measured: Array) -> Array:
    read = np.flatnonzero(~np.isnan(measured))
    if len(read) == len(measured):
        return measured
    return np.asarray(np.interp(np.arange(len(measured)), read, measured[read]))


def _quiet_filters(positions: list[Array], noise: float, order: int) -> tuple[Filters, float]:
    """Return the narrowest filters whose derivative of `order` clears the noise, and its size."""
    bank = filters(1)
    while True:
        taps = bank.slope if order == 1 else bank.bend
        size = _rms(np.concatenate([bank.apply(taps, stretch) for stretch in positions]))
        quiet = noise * np.linalg.norm(taps) <= _NOISE_SHARE * size
        if quiet or 32 * bank.width > max(map(len, positions)):
            return bank, size
        bank = filters(max(bank.width + 1, 3 * bank.width // 2))


def _velocities(positions: Array, bank: Filters) -> Array:
    padded = np.pad(positions - positions[0], 2 * bank.width, "reflect", reflect_type="odd")
    # Rounding errors must not give a resting axis a direction.
    velocities = np.correlate(padded, bank.slope)
    return np.where(np.abs(velocities) > 1e-10 * np.ptp(positions), velocities, 0.0)


def _rms(values: Array) -> float:
    return float(np.sqrt(values @ values / len(values)))
