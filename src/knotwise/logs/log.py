"""A record of commands and measured outputs."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import as_array, as_signal
from .grid import Grid
from .labels import Label, Labels


class Log:
    """Row k holds command k and the output measured at that instant."""

    def __init__(
        self,
        command: ArrayLike,
        output: ArrayLike,
        dt: float | None = None,
        *,
        conditions: Mapping[str, ArrayLike] | None = None,
        labels: Labels | None = None,
        source: str = "the log",
    ) -> None:
        self.command = as_signal(command, "command")
        self.output = as_array(output, "output")
        self.dt, self.time, self.source = dt, None, source
        self.conditions = {name: as_signal(c, name) for name, c in (conditions or {}).items()}
        self.labels = labels or Labels(conditions=tuple(map(Label, self.conditions)))
        self.notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.command)

    def grid(self, dt: float | None = None) -> Grid:
        conditions = np.empty((len(self), len(self.conditions)))
        for column, values in enumerate(self.conditions.values()):
            conditions[:, column] = values
        return Grid(self.command, self.output, conditions, np.array([0, len(self)]), None)
