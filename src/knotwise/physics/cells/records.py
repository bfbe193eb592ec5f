"""Logs as unbroken records, and first guesses of the charge at which each starts."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..._core.arrays import Array, Indices, frozen
from ..._core.errors import FitError, LogError
from ..._model import require_one_output, sources
from ...logs import Log
from ...splines import Basis
from ..limits import MAX_CELL_STRETCHES, require_at_most, require_rows
from .pacing import own_pacing
from .responses import respond
from .spikes import plausible, spikes, swings
from .stepping import as_steps
from .transport import charge_passed

_FEWEST_IN_RECORD, _FEWEST_READINGS = 8, 50
_LEAST_SWING, _TREND_CELLS, _NOISE_ROWS = 0.1, 6, 32
_ROUGH_DOUBT = 3.0
"""How many times too small one resistance for all charges may be, as it is near empty."""


@dataclass(frozen=True, eq=False)
class Record:
    """A stretch without a pause: its `currents`, and the `volts` read at `rows`."""

    currents: Array
    steps: Array
    """The seconds from each row to the next."""
    dt: float
    """The shortest usual step."""
    rows: Indices
    volts: Array
    source: str

    def without_spikes(self, predicted: Array, doubt: float) -> "Record":
        """Return the record less its `spikes`, given the voltage `predicted` for every row."""
        kept = ~spikes(self.volts, predicted[self.rows], doubt)
        return replace(self, rows=self.rows[kept], volts=self.volts[kept])


def as_records(logs: list[Log]) -> list[Record]:
    """Return the stretches of `logs` that have enough readings to place them."""
    if len({log.dt is None for log in logs}) > 1:
        unknown = sources([log for log in logs if log.dt is None])
        raise LogError(f"The period of {unknown} is unknown. Give every log dt or time.")
    require_rows(sum(map(len, logs)), sources(logs))
    records = []
    for log in logs:
        require_one_output(log)
        if pacing := own_pacing(log):
            command, output, edges, dt = log.command, log.output, pacing.edges, pacing.dt
        else:
            grid = log.grid()
            command, output, edges, dt = grid.command, grid.output, grid.edges, log.dt or 1.0
        read = plausible(output)
        for start, stop in pairwise(edges):
            if len(rows := np.flatnonzero(read[start:stop])) >= _FEWEST_IN_RECORD:
                currents, volts = frozen(command[start:stop]), output[start + rows]
                steps = as_steps(len(currents), dt, pacing.time[start:stop] if pacing else None)
                records.append(Record(currents, steps, dt, rows, volts, log.source))
    require_at_most(
        len(records), MAX_CELL_STRETCHES, f"unbroken stretches in {sources(logs)}", "Fit fewer"
    )
    if (count := sum(len(record.rows) for record in records)) < _FEWEST_READINGS:
        raise FitError(
            f"{sources(logs)} has {count} usable readings, and a cell needs {_FEWEST_READINGS}. "
            "Record a longer log."
        )
    if not any(r.currents[:-1].any() and np.ptp(r.volts) for r in records):
        raise FitError(
            f"No current moves the voltage in {sources(logs)}. Check the columns, or record a "
            "charge or a discharge."
        )
    if np.quantile(np.concatenate([r.volts for r in records]), 0.05) < 0.0:
        raise FitError(
            f"The voltage in {sources(logs)} is negative. The command must be the current, and the "
            "output the voltage."
        )
    resistance = _rough_resistance(records)
    return [r.without_spikes(resistance * r.currents, _ROUGH_DOUBT) for r in records]


def require_swings(records: list[Record], starts: Array, name: str) -> None:
    """Refuse a current that the charge alone nearly settles, as at constant current or power."""
    pairs = zip(records, starts, strict=True)
    charges = np.concatenate([q + charge_passed(r.currents, r.steps) for r, q in pairs])
    currents = np.concatenate([record.currents for record in records])
    design = Basis(charges.min(), charges.max(), _TREND_CELLS, 1).design(charges)
    swing = currents - design @ np.linalg.lstsq(design.T @ design, currents @ design)[0]
    if not _shows_in_voltage(records):
        # What is left may be the ammeter's noise.
        swing = uniform_filter1d(swing, _NOISE_ROWS)
    if np.ptp(swing) < _LEAST_SWING * np.abs(currents).max():
        raise FitError(
            f"The current in {name} hardly changes, or only as the cell fills or empties, so "
            "resistance cannot be told from open-circuit voltage. Add a log with pulses or rests."
        )


def _shows_in_voltage(records: list[Record]) -> bool:
    """Tell whether changes of current go with changes of voltage, then or two readings later."""
    changes = np.hstack([np.diff([r.currents[r.rows], r.volts]) for r in records])
    currents, volts = changes - changes.mean(axis=1, keepdims=True)
    products = np.correlate(np.pad(volts, (0, 2)), currents)
    return bool(np.abs(products).max() > 0.2 * np.linalg.norm(currents) * np.linalg.norm(volts))


def _rough_resistance(records: list[Record]) -> float:
    """Return the median ratio of voltage to current, over the larger swings of current."""
    # A swing spans a few readings, since the voltage may show a current a row or two late.
    pairs = (np.array([r.currents[r.rows], r.volts]) for r in records)
    currents, volts = np.hstack([swings(pair, 7) for pair in pairs])
    large = currents * currents.sum() > 0.5 * currents @ currents
    return float(np.median(volts[large] / currents[large])) if large.any() else 0.0


def rough_starts(records: list[Record], name: str) -> Array:
    """Return each record's starting charge, from a line over charge with fixed resistances."""
    blocks, lag = [], 30.0 * min(record.dt for record in records)
    for record in records:
        currents, steps = record.currents, record.steps
        columns = charge_passed(currents, steps), currents, respond(currents, steps, lag)
        blocks.append(np.column_stack(columns)[record.rows])
    centred = np.vstack([block - block.mean(axis=0) for block in blocks])
    sizes = np.linalg.norm(np.vstack(blocks), axis=0) + 1e-300
    changes = np.concatenate([record.volts - record.volts.mean() for record in records])
    slopes = np.linalg.lstsq(centred / sizes, changes, rcond=1e-8)[0] / sizes
    if slopes[0] <= 0.0 and slopes[1:].sum() <= 0.0:
        raise FitError(
            f"In {name}, positive current lowers the voltage. A cell takes charging as positive, "
            "so negate the current."
        )
    # On a plateau the slope can vanish in the noise, and would put the starts far apart.
    slopes[0] = max(slopes[0], 0.05 * changes.std() / centred[:, 0].std())
    levels = np.array([np.mean(r.volts - b @ slopes) for r, b in zip(records, blocks, strict=True)])
    return np.asarray((levels - levels[0]) / slopes[0])
