"""How each log is read and fitted. This is all that a worker runs."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any, get_args

from .._core.arrays import Range
from .._core.errors import ArgumentError, KnotwiseError
from ..actuators import Actuator, fit_actuator
from ..actuators.fitting.fit import DynamicsChoice
from ..logs import Log, read_log
from ..reports.text import printable
from .outputs import Figures


@dataclass(frozen=True)
class Recipe:
    """The keywords of `fit_actuator`, and in `reading` those of `read_log`."""

    dynamics: DynamicsChoice
    saturation: Range | None
    reading: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.dynamics not in (choices := get_args(DynamicsChoice)):
            raise ArgumentError(f"dynamics must be one of {choices}, not {self.dynamics!r}.")
        known = list(inspect.signature(read_log).parameters)[1:]
        if stray := self.reading.keys() - known:
            raise ArgumentError(f"{min(stray)} is no option. For reading, use {', '.join(known)}.")

    @cached_property
    def key(self) -> str:
        """Text that changes whenever the same log could give another model."""
        given = {name: value for name, value in self.reading.items() if value not in (None, (), [])}
        return ascii((version("knotwise"), self.dynamics, self.saturation, sorted(given.items())))

    def read(self, path: str) -> Log:
        """Return the log at `path`."""
        return read_log(path, **self.reading)

    def fit(self, path: str) -> tuple[Actuator, Figures] | str:
        """Return the model of the log at `path` and its figures, or why there is none."""
        try:
            log = self.read(path)
            model = fit_actuator(log, dynamics=self.dynamics, saturation=self.saturation)
            return model, (len(log), model.score(log), printable(" ".join(log.notes)))
        except KnotwiseError as error:
            return str(error)
