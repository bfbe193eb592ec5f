"""Diffusion in a sphere, as finite volumes in their own modes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh_tridiagonal

from ..._core.arrays import Array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..limits import MAX_VALUES, require_at_most
from .stepping import as_steps, sum_modes


@dataclass(frozen=True)
class Sphere:
    r"""A sphere of unit radius and diffusivity, in `shells` of equal thickness.

    With shell volumes :math:`W`, the diffusion matrix :math:`A` has a symmetric
    :math:`W^{1/2} A W^{-1/2}`, whose modes move independently. Any other sphere divides the
    `rates` by its diffusion time :math:`R^2 / D`.
    """

    shells: int = 20

    def __post_init__(self) -> None:
        if not isinstance(self.shells, int | np.integer) or not 2 <= self.shells <= 2000:
            raise ArgumentError(f"shells must be a whole number, 2 to 2000, not {self.shells!r}.")

    @cached_property
    def volumes(self) -> Array:
        """Each shell's share of the volume, from the centre outwards."""
        return np.diff(np.linspace(0.0, 1.0, self.shells + 1) ** 3)

    @cached_property
    def _modes(self) -> tuple[Array, Array]:
        faces = 3.0 * np.arange(1, self.shells) ** 2 / self.shells
        roots = np.sqrt(self.volumes)
        outflow = (np.append(faces, 0.0) + np.append(0.0, faces)) / self.volumes
        rates, vectors = eigh_tridiagonal(outflow, -faces / (roots[1:] * roots[:-1]))
        # The first mode is the mass. Rounding in its rate would leak over a long run.
        rates[0], vectors[:, 0] = 0.0, roots
        shapes = vectors / roots[:, None]
        return np.asarray(rates, dtype=np.float64), shapes * shapes[-1]

    @property
    def rates(self) -> Array:
        """The decay rate of each mode, rising from zero."""
        return self._modes[0].copy()

    @cached_property
    def surface_gains(self) -> Array:
        """How much each mode adds at the surface, by a line through the two outer shells."""
        gains = self._modes[1]
        return np.asarray(1.5 * gains[-1] - 0.5 * gains[-2])

    def concentrations(
        self,
        inflow: ArrayLike,
        diffusion_time: float,
        dt: float | None = None,
        *,
        time: ArrayLike | None = None,
    ) -> Array:
        """Return each shell's change from a uniform start, with shape (rows, shells).

        `inflow` is the rate of change of the mean, and is linear between its samples.
        """
        inflow = as_signal(inflow, "inflow")
        size = len(inflow) * self.shells
        require_at_most(size, MAX_VALUES, "concentrations to return", "Take fewer rows or shells")
        steps = as_steps(len(inflow), dt, time)
        rates = self.rates / as_positive(diffusion_time, "diffusion_time")
        shells = np.ascontiguousarray(self._modes[1])
        return np.column_stack([sum_modes(rates, gains, steps, inflow, True) for gains in shells])
