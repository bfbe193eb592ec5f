"""How an actuator's output follows its drive."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Self

from .._core.arrays import as_positive
from .._core.errors import ArgumentError

MAX_LATENCY = 100_000


@dataclass(frozen=True)
class Dynamics:
    r"""A lag of first or second order with rate limits and dead time, counted in samples.

    .. math:: v \leftarrow \operatorname{clip}(m v + g (d - x), -s_{fall}, s_{rise}),
              \quad x \leftarrow x + v

    The level :math:`x` chases the drive :math:`d`. The share :math:`g` is `rise` from below and
    `fall` from above, :math:`m` is the `momentum`, and the limits :math:`s` are `max_rise` and
    `max_fall` in output units per sample. The poles are the roots of :math:`z^2 - (1 + m - g) z
    + m`, so without momentum there is one, at :math:`1 - g`.

    A command first shows `latency` rows later: 1 in most logs, 0 where the logger reads after it
    writes, and more with dead time. The defaults are a static map.
    """

    rise: float = 1.0
    fall: float = 1.0
    momentum: float = 0.0
    latency: float = 0.0
    max_rise: float | None = None
    max_fall: float | None = None

    def __post_init__(self) -> None:
        stable = all(0.0 < share < 2.0 + 2.0 * self.momentum for share in (self.rise, self.fall))
        if not (stable and 0.0 <= self.momentum < 1.0):
            raise ArgumentError(f"{self} is not stable: its poles must lie inside the unit circle.")
        if not 0.0 <= self.latency <= MAX_LATENCY:
            raise ArgumentError(f"latency must be 0 to {MAX_LATENCY} rows, not {self.latency}.")
        for limit in (self.max_rise, self.max_fall):
            if limit is not None:
                as_positive(limit, "A rate limit")

    @classmethod
    def from_poles(cls, first: complex, second: complex = 0.0, latency: float = 1.0) -> Self:
        """Return the linear lag with one pole, two real poles or a conjugate pair."""
        share = ((1.0 - first) * (1.0 - second)).real
        return cls(share, share, (first * second).real, latency)

    def poles(self, direction: int = 0) -> tuple[complex, complex]:
        """Return (slow, fast) when rising (`direction` 1), falling (-1) or on average (0)."""
        share = {1: self.rise, -1: self.fall, 0: math.sqrt(self.rise * self.fall)}[direction]
        middle = (1.0 + self.momentum - share) / 2.0
        slow = middle + math.copysign(1.0, middle) * cmath.sqrt(middle**2 - self.momentum)
        return slow, self.momentum / slow if slow else 0j

    def time_constants(self, direction: int = 0) -> tuple[float, ...]:
        """Return the time in samples in which each pole's response shrinks by a factor of e."""
        sizes = [abs(pole) for pole in self.poles(direction)][: 2 if self.momentum else 1]
        return tuple(-1.0 / math.log(min(size, 1.0 - 1e-16)) if size else 0.0 for size in sizes)

    def stretched(self, ratio: float) -> Self:
        """Return the dynamics of the same device when a sample lasts `ratio` times as long."""
        rise, fall = (self._stretched_poles(direction, ratio) for direction in (1, -1))
        lag = Dynamics.from_poles(*rise)
        dead_time = self.latency - 1.0 - self._hold()
        latency = 1.0 + lag._hold() + dead_time / ratio
        # Below one row, latency is the logger's order of reading and writing, not a time.
        latency = self.latency if self.latency < 1.0 else max(latency, 1.0)
        return replace(
            self,
            rise=lag.rise,
            fall=Dynamics.from_poles(*fall).rise,
            momentum=lag.momentum,
            latency=round(latency, 9),
            max_rise=self.max_rise and self.max_rise * ratio,
            max_fall=self.max_fall and self.max_fall * ratio,
        )

    @property
    def dead_time(self) -> float:
        """The samples that pass before the device starts to answer a held command."""
        return max(self.latency - 1.0 - self._hold(), 0.0)

    def _stretched_poles(self, direction: int, ratio: float) -> tuple[complex, complex]:
        # A negative pole has no counterpart at another period. Its decay is kept, not its sign.
        slow, fast = (pole if pole.imag else complex(abs(pole)) for pole in self.poles(direction))
        return slow**ratio, fast**ratio

    def _hold(self) -> float:
        """Return the latency, up to half a row, that sampling a second lag adds by itself."""
        fast = min(abs(self.poles()[1]), 1.0 - 1e-6)
        return -1.0 / math.log(fast) - fast / (1.0 - fast) if fast else 0.0
