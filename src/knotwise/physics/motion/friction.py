"""The friction law, and the check that it only ever absorbs energy."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Range, as_array, as_range, frozen
from ..._core.errors import ArgumentError
from ...splines import Basis, Spline
from ...splines.table import compile_table
from ..checks import Passivity, negative_point
from ..limits import require_moderate, require_scales
from .stepping import frictions

SPEED_BASIS = Basis(0.0, 1.0, 8)


@dataclass(frozen=True, eq=False)
class Friction:
    r"""A force that opposes the velocity v, and holds the axis still until it is overcome.

    .. math:: F = \operatorname{sign}(v) (g_\pm(w, q) + b |v| + c v^2), \quad w = |v| / (|v| + k)

    b is `viscous` and c is `drag`. The map w crowds the knots of the spline g below the speed
    `knee` k, and leaves it no tail to extrapolate. `levels` holds the coefficients of g, with shape
    (2, stations, cells + 3): forwards then backwards, at evenly spaced positions q across `span`.
    With no negative number in it, the law dissipates at every speed and position.
    """

    viscous: float = 0.0
    drag: float = 0.0
    levels: Array = field(default_factory=lambda: np.zeros((2, 1, SPEED_BASIS.size)))
    knee: float = 1.0
    span: Range = (0.0, 1.0)

    def __post_init__(self) -> None:
        levels = frozen(as_array(self.levels, "levels"))
        if levels.ndim != 3 or len(levels) != 2 or levels.shape[2] < 4 or not levels.size:
            raise ArgumentError(
                f"levels must have shape (2, stations, cells + 3), not {levels.shape}."
            )
        require_moderate(viscous=self.viscous, drag=self.drag, levels=levels, span=self.span)
        require_scales(knee=self.knee)
        as_range(self.span, "span")
        object.__setattr__(self, "levels", levels)

    @classmethod
    def coulomb(cls, level: float, viscous: float = 0.0, drag: float = 0.0) -> "Friction":
        """Return the law whose dry part is one `level` at all speeds."""
        return cls(viscous, drag, np.full((2, 1, SPEED_BASIS.size), level))

    @property
    def basis(self) -> Basis:
        """The basis of g in w."""
        return Basis(0.0, 1.0, self.levels.shape[2] - 3)

    @cached_property
    def compiled(self) -> tuple[Array, Array]:
        """The numbers and the tables that kernels take."""
        rows = self.levels.reshape(-1, self.basis.size)
        numbers = np.array([self.viscous, self.drag, self.knee, *self.span], dtype=np.float64)
        return numbers, np.array([compile_table(self.basis, row) for row in rows])

    @property
    def breakaway(self) -> tuple[float, float]:
        """The net force that starts a move forwards, and backwards, averaged over positions."""
        forwards, backwards = self.levels.mean(axis=1) @ self.basis.design([0.0])[0]
        return float(forwards), float(backwards)

    def __call__(self, velocities: ArrayLike, positions: ArrayLike | None = None) -> Array:
        """Return the friction, which is zero at rest. `positions` default to the span's middle."""
        where = sum(self.span) / 2.0 if positions is None else positions
        pair = as_array(velocities, "velocities"), as_array(where, "positions")
        try:
            moving, places = np.broadcast_arrays(*pair)
        except ValueError:
            raise ArgumentError("velocities and positions must have the same shape.") from None
        forces = frictions(*self.compiled, moving.flatten(), places.flatten())
        return forces.reshape(moving.shape)[()]

    def passivity(self) -> Passivity:
        """Return a velocity at which the law gives out energy, if there is one at any position."""
        stations = np.linspace(*self.span, self.levels.shape[1])
        for sign, side in zip((1.0, -1.0), self.levels, strict=True):
            for position, levels in zip(stations, side, strict=True):
                cleared = partial(self._cleared_power, Spline(self.basis, levels))
                if (share := negative_point(cleared, self.basis.knots, 7)) is not None:
                    velocity = sign * self.knee * share / (1.0 - share)
                    return Passivity(velocity, velocity * float(self(velocity, position)))
        return Passivity()

    def _cleared_power(self, dry: Spline, share: Array) -> Array:
        """Return the power times (1 - w)^4 / k: a polynomial in w with the same sign."""
        rest, speed = 1.0 - share, self.knee * share
        force = dry(share) * rest**2 + self.viscous * speed * rest + self.drag * speed**2
        return share * rest * force
