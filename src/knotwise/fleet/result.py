"""What a run over a fleet found."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..actuators import Prior
from ..actuators.geometry.fleet_map import OUTLIER, Place


@dataclass(frozen=True, slots=True)
class Unit:
    """One fitted log. Its model is in the file `model`, and its `rmse` is on the fitted rows."""

    name: str
    log: str
    model: str
    rows: int
    rmse: float
    notes: str
    place: Place = Place(0.0, 0.0, 0.0)  # noqa: RUF009  (a tuple)

    @property
    def is_outlier(self) -> bool:
        """Whether its curve or time constant is far outside the fleet's spread."""
        return self.place.deviation > OUTLIER


@dataclass(frozen=True, repr=False)
class Fleet:
    """The outcome of `fit_fleet`, whose files are in the folder `out`."""

    out: Path
    units: tuple[Unit, ...]
    failures: Mapping[str, str]
    """Why each bad file has no model, by its path."""
    reused: int
    """How many of the units an earlier run had fitted."""
    prior: Prior | None
    notes: tuple[str, ...]
    """What the prior leaves out, or why there is none."""

    @property
    def outliers(self) -> list[Unit]:
        """The units that stand out, the furthest first."""
        flagged = (unit for unit in self.units if unit.is_outlier)
        return sorted(flagged, key=lambda unit: -unit.place.deviation)

    def __repr__(self) -> str:
        return (
            f"Fleet in {self.out}: {len(self.units)} units, {len(self.outliers)} outliers, "
            f"{len(self.failures)} bad files"
        )
