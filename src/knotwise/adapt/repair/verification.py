"""Checking a patch on later rows, at the commands that its inverse will issue."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_signal, frozen
from ..._core.errors import ArgumentError
from ..._model import Logs, as_logs
from ...actuators import Actuator
from ..comparing import Comparison, compare
from .correction import distance_to
from .patching import mend

_VISIT = 1 / 32
"""A logged command this near, as a share of the range, counts as a visit."""


@dataclass(frozen=True, eq=False)
class Verification:
    """What `verify_patch` found."""

    comparison: Comparison
    unvisited: Array
    """Commands that the patched inverse issues, and that the logs do not come near."""
    old_miss: float
    """With `new_miss`, by how much each inverse misses the targets, as an RMS in output units."""
    new_miss: float

    @property
    def accepted(self) -> bool:
        """Whether the patch predicts better, was tried where it will act, and misses by less."""
        tried = self.comparison.verdict == "better" and not len(self.unvisited)
        return tried and self.new_miss < self.old_miss


def verify_patch(
    old: Actuator,
    new: Actuator,
    logs: Logs,
    *,
    targets: ArrayLike | None = None,
    level: float = 0.95,
) -> Verification:
    """Judge the patch from `old` to `new` on `logs` that were recorded after it was made.

    A patch that predicts better can still control worse, because its inverse moves to commands
    where it was never tried. `targets` are the outputs that will be asked for, by default those
    that the patch changes most. Misses are read off a curve refitted to `logs`.
    """
    if not (isinstance(old, Actuator) and isinstance(new, Actuator)):
        raise ArgumentError("verify_patch takes a model, its patched copy, and then a log.")
    comparison, (low, high) = compare(old, new, logs, level=level), new.command_range
    if targets is None:
        grid = np.linspace(low, high, 129)
        change = np.abs(new.curve(grid) - old.curve(grid))
        targets = new.curve(grid[change >= change.max() / 4.0])
    targets = as_signal(targets, "targets")
    if not len(targets):
        raise ArgumentError("targets is empty. Give the outputs that will be asked for.")
    commands, witness = new.inverse(targets), mend(new, logs).model
    visited = np.concatenate([log.command[~np.isnan(log.output)] for log in as_logs(logs)])
    unvisited = np.unique(commands[distance_to(visited, commands) > _VISIT * (high - low)])
    misses = witness.curve([old.inverse(targets), commands]) - targets
    return Verification(
        comparison, frozen(unvisited), *np.sqrt(np.mean(misses**2, axis=1)).tolist()
    )
