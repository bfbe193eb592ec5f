"""The single-particle cell: one diffusing sphere and one reaction for each electrode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._core.kernels import kernel
from ...splines import Spline
from ..limits import MAX_VALUES, require_at_most
from .diffusion import Sphere
from .stepping import as_steps, sum_modes
from .transport import HOUR

_GROUPS = ("capacity", "diffusion_time", "exchange_current", "start")
_SIDES = ("negative", "positive")


@dataclass(frozen=True, eq=False)
class Electrode:
    """An electrode by the groups of parameters that a voltage can depend on."""

    potential: Spline
    """The open-circuit potential in volts, over stoichiometry."""
    exchange_shape: Spline
    """The exchange current over stoichiometry, as a share of that at one half."""
    capacity: float
    """Ampere-hours from empty to full."""
    diffusion_time: float
    """The radius squared over the diffusivity, in seconds."""
    exchange_current: float
    """Amperes over the whole electrode, at a stoichiometry of one half."""
    start: float
    """The uniform stoichiometry at the first row."""

    def __post_init__(self) -> None:
        for name in _GROUPS:
            as_positive(getattr(self, name), name)
        if self.start >= 1.0:
            raise ArgumentError(f"start is a stoichiometry and must be below 1, not {self.start}.")


@dataclass(frozen=True, eq=False)
class ParticleCell:
    r"""Two electrodes at one temperature, with a series `resistance` in ohms.

    .. math:: v = U_+(x_+) - U_-(x_-) + R i + 2 V_T \sum_\pm \sinh^{-1}(i / 2 i_\pm(x_\pm))

    :math:`x_\pm` are the surface stoichiometries and :math:`i_\pm` the exchange currents. The
    current :math:`i` is in amperes, charging positive, and linear between its samples.
    """

    negative: Electrode
    positive: Electrode
    resistance: float = 0.0
    thermal_voltage: float = 0.025692579
    """The gas constant times the temperature, over Faraday's constant."""
    sphere: Sphere = Sphere()  # noqa: RUF009  (it is immutable)

    def __post_init__(self) -> None:
        if self.resistance != 0.0:
            as_positive(self.resistance, "resistance")

    @property
    def parameters(self) -> dict[str, float]:
        """The grouped parameters by name, such as ``negative.diffusion_time``."""
        groups = {f"{s}.{g}": getattr(getattr(self, s), g) for s in _SIDES for g in _GROUPS}
        return groups | {"resistance": self.resistance}

    def with_parameters(self, values: Mapping[str, float]) -> Self:
        """Return this cell with other `values` for some of its `parameters`."""
        merged = self.parameters
        if unknown := [name for name in values if name not in merged]:
            raise ArgumentError(f"{unknown[0]!r} is not a parameter. Use {', '.join(merged)}.")
        merged |= values
        negative, positive = (
            replace(getattr(self, s), **{g: merged[f"{s}.{g}"] for g in _GROUPS}) for s in _SIDES
        )
        return replace(self, negative=negative, positive=positive, resistance=merged["resistance"])

    def simulate(
        self, currents: ArrayLike, dt: float | None = None, *, time: ArrayLike | None = None
    ) -> Array:
        """Return a voltage for each current. It is NaN once a surface has emptied or filled."""
        currents = as_signal(currents, "currents")
        return self.voltages(currents, as_steps(len(currents), dt, time))

    def simulate_batch(
        self,
        currents: ArrayLike,
        dt: float | None = None,
        *,
        time: ArrayLike | None = None,
        parameters: Mapping[str, ArrayLike] | None = None,
    ) -> Array:
        """Return voltages of shape (cells, rows).

        `currents` is one run or a row for each cell. Each of `parameters` is one value, or one
        for each cell.
        """
        runs = np.atleast_2d(as_array(currents, "currents"))
        values = {name: as_array(v, name).ravel() for name, v in (parameters or {}).items()}
        counts = {len(runs), *map(len, values.values())} - {1}
        if len(counts) > 1:
            raise ArgumentError(f"A batch needs one number of cells, not {sorted(counts)}.")
        cells, rows = max(counts, default=1), runs.shape[1]
        require_at_most(cells * rows, MAX_VALUES, "voltages in this batch", "Run it in parts")
        steps, volts = as_steps(rows, dt, time), np.empty((cells, rows))
        for index in range(len(volts)):
            cell = self.with_parameters({n: float(v[index % len(v)]) for n, v in values.items()})
            volts[index] = cell.voltages(as_signal(runs[index % len(runs)], "currents"), steps)
        return volts

    def surfaces(self, currents: Array, steps: Array) -> tuple[Array, Array]:
        """Return the surface stoichiometries of the negative and the positive electrode."""

        def surface(electrode: Electrode, sign: float) -> Array:
            rates = self.sphere.rates / electrode.diffusion_time
            gains = self.sphere.surface_gains * (sign / (HOUR * electrode.capacity))
            return electrode.start + sum_modes(rates, gains, steps, currents, True)

        return surface(self.negative, 1.0), surface(self.positive, -1.0)

    def voltages(self, currents: Array, steps: Array) -> Array:
        """Return `simulate` for checked `currents`, which are `steps` seconds apart."""
        lower, upper = self.surfaces(currents, steps)
        volts = self.read_out(currents, lower, upper)
        volts[_first_outside(lower, upper) :] = np.nan
        return volts

    def read_out(self, currents: Array, lower: Array, upper: Array) -> Array:
        """Return the voltages at the negative and positive surface stoichiometries given."""
        growth = np.ones(len(currents))
        for electrode, surface in ((self.negative, lower), (self.positive, upper)):
            shape = electrode.exchange_shape(surface, (1e-6, np.inf))
            _grow(growth, currents, shape, electrode.exchange_current)
        volts = self.positive.potential(upper) - self.negative.potential(lower)
        volts += np.copysign(2.0 * self.thermal_voltage * np.log(growth), currents)
        return volts + self.resistance * currents


@kernel
def _grow(growth: Array, currents: Array, shape: Array, exchange_current: float) -> None:
    # Both electrodes' inverse hyperbolic sines then take one logarithm between them.
    for row in range(growth.size):
        ratio = abs(currents[row]) / (2.0 * exchange_current * shape[row])
        growth[row] *= ratio + np.sqrt(ratio * ratio + 1.0)


@kernel
def _first_outside(lower: Array, upper: Array) -> int:
    for row in range(lower.size):
        if not (0.0 < lower[row] < 1.0 and 0.0 < upper[row] < 1.0):
            return row
    return lower.size
