"""The linear cell that a report compares with: a capacitor behind a resistor."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_signal
from ..._model import Conditions, Model, as_warmup
from ...logs import Labels, Log


@dataclass(frozen=True, eq=False)
class LinearCell(Model):
    """Voltage as `gains` on the charge passed and the current. The warm-up sets its level."""

    gains: Array
    level: float
    dt: float | None
    labels: Labels

    def simulate(
        self,
        commands: ArrayLike,
        warmup: ArrayLike | None = None,
        conditions: Conditions | None = None,
    ) -> Array:
        """Return one voltage for each current."""
        currents = as_signal(commands, "commands")
        volts, measured = _features(currents, self.dt) @ self.gains, as_warmup(warmup, currents)
        gaps = (measured - volts[: len(measured)])[~np.isnan(measured)]
        return volts + (float(gaps.mean()) if len(gaps) else self.level)

    def resample(self, dt: float) -> Self:
        """Return the same cell at the period `dt`."""
        return replace(self, dt=dt)


def fit_linear(logs: list[Log]) -> LinearCell:
    """Return the least-squares `LinearCell`, with a level of its own for each stretch."""
    tables = []
    for log in logs:
        grid = log.grid()
        for start, stop in pairwise(grid.edges):
            volts = grid.output[start:stop]
            table = np.column_stack([_features(grid.command[start:stop], log.dt), volts])
            tables.append(table[~np.isnan(volts)])
    centred = np.concatenate([table - table.mean(axis=0) for table in tables if len(table)])
    gains = np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=None)[0]
    level = float(np.concatenate(tables).mean(axis=0) @ np.append(-gains, 1.0))
    period = min((log.dt for log in logs if log.dt), default=None)
    return LinearCell(gains, level, period, replace(logs[0].labels, conditions=()))


def _features(currents: Array, dt: float | None) -> Array:
    return np.column_stack([(np.cumsum(currents) - currents) * (dt or 1.0), currents])
