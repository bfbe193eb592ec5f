"""What a fleet of calibrated units says about the next one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..._core.arrays import Array, as_positive, as_range, frozen
from ..._core.errors import ArgumentError
from ..._core.files import Saved
from ...splines import Basis, Spline
from ..model import Actuator
from ..shape import nearest_with_shape
from .mixture import Mixture, neighbours

MAX_UNITS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Prior(Saved):
    """A distribution over the curves and dynamics of one type of actuator."""

    kind: ClassVar[str] = "prior"

    typical: Actuator
    """The mean curve, with the parts that most units have at their median values."""
    modes: Array
    """The principal components, one a row: uncorrelated over the fleet, with a mean square of 1."""
    scores: Array
    """How much of each mode each unit has, in the output's unit."""
    names: tuple[str, ...]
    poles: Array
    """Each unit's slowest pole."""
    dynamics_spreads: dict[str, float]
    """The standard deviation over the fleet of each parameter that `typical` has fitted."""
    detail: float
    """The size, as a share of `span`, of what a new curve has that no known one does."""
    noise: float
    """The sensor noise that is usual in the fleet."""
    span: float
    """The size of the output's range."""

    def __post_init__(self) -> None:
        for name in ("modes", "scores", "poles"):
            object.__setattr__(self, name, frozen(getattr(self, name)))
        units, rank = len(self.names), len(self.modes)
        shapes = self.modes.shape, self.scores.shape, self.poles.shape
        expected = (rank, self.typical.spline.basis.size), (units, rank), (units,)
        if shapes != expected or not 2 <= units <= MAX_UNITS or not np.abs(self.poles).max() < 1.0:
            raise ArgumentError("A prior needs modes, scores and stable poles for 2 to 200 units.")
        for value in (self.detail, self.noise, self.span, *self.dynamics_spreads.values()):
            as_positive(value, "Each spread of a prior")

    @property
    def rank(self) -> int:
        """The number of modes."""
        return len(self.modes)

    @cached_property
    def spreads(self) -> Array:
        """The standard deviation of each mode over the fleet, in the output's unit."""
        return np.asarray(self.scores.std(axis=0, ddof=1))

    @cached_property
    def units(self) -> dict[str, Actuator]:
        """The known units by name, each with its own curve and pole."""
        curves = self.typical.spline.coefficients + self.scores @ self.modes
        members = zip(self.names, curves, self.poles.tolist(), strict=True)
        return {name: self._unit(curve, pole) for name, curve, pole in members}

    def draw(self, rng: np.random.Generator | int) -> Actuator:
        """Return a random unit that could belong to the fleet, from a generator or a seed."""
        rng = np.random.default_rng(rng)
        pole = float(rng.choice(self.poles))
        jitter = math.exp(0.25 * self.dynamics_spreads.get("speed", 0.0) * rng.normal())
        curve = self.centre + self.span * self.mixture.draw(rng)
        return self._unit(curve, math.copysign(abs(pole) ** jitter, pole))

    @cached_property
    def centre(self) -> float:
        """The middle of the mean curve."""
        return float(self.typical.spline.coefficients.mean())

    @cached_property
    def basis(self) -> Basis:
        """The basis of the curves, with commands scaled to run from 0 to 1."""
        return replace(self.typical.spline.basis, low=0.0, high=1.0)

    @cached_property
    def curves(self) -> Array:
        """The units' coefficients, less `centre` and over `span`."""
        curves = self.typical.spline.coefficients + self.scores @ self.modes
        return np.asarray((curves - self.centre) / self.span)

    @cached_property
    def mixture(self) -> Mixture:
        """The distribution of a new unit's coefficients, in the units of `curves`."""
        groups = neighbours(self.basis, self.curves)
        # A small fleet understates how much units vary, and more so the smaller it is.
        caution = min(math.hypot(1.0, 12.0 / len(self.names)), 4.0)
        return Mixture.of(self.basis, self.curves, groups, (caution * self.detail) ** 2)

    @cached_property
    def may_turn(self) -> bool:
        """Whether any known curve comes back by more than noise could make it."""
        values = self.curves @ self.basis.design(self.basis.knots).T
        values *= np.sign(values[:, -1:] - values[:, :1])
        fall = (np.maximum.accumulate(values, axis=1) - values).max()
        return bool(self.typical.saturation == (None, None) and fall > 0.03)

    def is_far(self, coefficients: Array) -> bool:
        """Tell whether a curve, in the units of `curves`, is far from every known one.

        Far is 2.5 times the distance within which nine in ten of them have a neighbour.
        """
        design, values, reach = self._neighbourhood
        apart = values - np.minimum(
            np.maximum(design.dot(coefficients), self._ends[0]), self._ends[1]
        )
        return bool(np.add.reduce(apart * apart, 1).min() > len(design) * reach**2)

    @cached_property
    def _ends(self) -> Array:
        ends = np.array(as_range(self.typical.saturation, "saturation"))
        return np.asarray((ends - self.centre) / self.span)

    @cached_property
    def _neighbourhood(self) -> tuple[Array, Array, float]:
        design = self.basis.design(self.basis.knots)
        values = np.clip(self.curves @ design.T, *self._ends)
        distances = np.sort(((values[:, None] - values) ** 2).mean(axis=2))[:, 1] ** 0.5
        few = 1.0 + 24.0 / len(values) ** 2  # A handful of units may be close by chance.
        return (
            design,
            values,
            2.5 * few * float(np.quantile(distances, 0.9)) + self.noise / self.span,
        )

    def _unit(self, curve: Array, pole: float) -> Actuator:
        spline = Spline(self.typical.spline.basis, nearest_with_shape(curve, self.may_turn))
        if self.typical.is_static:
            return replace(self.typical, spline=spline)
        lag = self.typical.dynamics
        slower = math.log(max(abs(pole), 1e-9)) / math.log(max(abs(self.typical.pole), 1e-9))
        stretched = lag.stretched(slower)
        shares = {"rise": stretched.rise, "fall": stretched.fall, "momentum": stretched.momentum}
        return replace(self.typical, spline=spline, dynamics=replace(lag, **shares))

    def __repr__(self) -> str:
        labels = self.typical.labels
        return (
            f"Prior from {labels.command} to {labels.output}: {len(self.names)} units, "
            f"{self.rank} modes on {self.basis.cells} cells, noise of {self.noise:.2g}"
        )
