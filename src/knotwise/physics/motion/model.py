"""The model of one axis."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._model import WARMUP_ROWS, Conditions, Model, as_warmup
from ...logs import Labels
from ...splines import Spline
from ..limits import require_moderate, require_scales
from .friction import Friction
from .shooting import settle
from .spikes import without_spikes
from .stepping import Law, delayed, roll_out

_STEPS_PER_TIMESCALE, _MOST_STEPS = 30, 256
_WARMUP_TIMESCALES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Motion(Model):
    r"""An `inertia` that a force moves against `friction` and a `restoring` force.

    .. math:: J \ddot q + F(\dot q, q) + R(q) = u_k - d (u_k - u_{k-1}) / dt

    The force :math:`u_k` is held for one period, and acts a `delay` d late or early. A delay
    of over a period also shifts it by whole rows. `timescale` is the time in which the velocity
    typically changes, and sets the integrator's step. Times are in seconds, or in samples where
    `dt` is None.
    """

    kind: ClassVar[str] = "motion"

    inertia: float
    friction: Friction
    restoring: Spline
    dt: float | None
    timescale: float
    delay: float = 0.0
    driven: bool = True
    """False if free swings alone were fitted, so that every force is per unit of inertia."""
    forms: tuple[str, str] = ("given", "given")
    """The names of the friction law and the restoring law."""
    labels: Labels = field(default_factory=Labels)

    def __post_init__(self) -> None:
        require_scales(inertia=self.inertia, timescale=self.timescale, dt=self.period)
        require_moderate(delay=self.delay, restoring=self.restoring.coefficients)
        if self.period > _MOST_STEPS * self.timescale:
            raise ArgumentError(
                f"A period of {self.period:g} is too long for an axis whose velocity changes in "
                f"{self.timescale:g}. Check the unit of time."
            )

    @property
    def period(self) -> float:
        """The time between rows."""
        return 1.0 if self.dt is None else self.dt

    @cached_property
    def _shift(self) -> float:
        """The whole rows of `delay` that leave at most one period."""
        rows = self.delay / self.period
        return math.copysign(max(float(np.ceil(abs(rows))) - 1.0, 0.0), rows)

    @cached_property
    def law(self) -> Law:
        """The form that kernels take."""
        return self.law_at(self.period)

    def law_at(self, period: float) -> Law:
        """Return `law` for rows of another `period`."""
        steps = math.ceil(min(_STEPS_PER_TIMESCALE * period / self.timescale, _MOST_STEPS))
        delay = self.delay - self._shift * self.period
        clock = np.array([self.inertia, delay, period, steps], dtype=np.float64)
        return clock, *self.friction.compiled, self.restoring.table

    def simulate(
        self,
        commands: ArrayLike,
        warmup: ArrayLike | None = None,
        conditions: Conditions | None = None,
    ) -> Array:
        """Return the position in each row, just before that row's force acts.

        The position and velocity are those whose run best matches the end of `warmup`. Without
        one, the axis starts at rest where the restoring force balances the first force, or
        at zero if there is no spring.
        """
        forces = as_signal(commands, "commands")
        measured = as_warmup(warmup, forces)
        if conditions:
            raise ArgumentError("A motion model takes no conditions. Leave them out.")
        if forces.any():
            self._require_driven()
        if not len(forces):
            return np.empty(0)
        forces = delayed(forces, self._shift) if self._shift else forces
        forces = np.concatenate([forces[:1], forces])
        start, state = self._start(forces, without_spikes(measured))
        positions = np.full(len(forces) - 1, state[0])
        positions[start:] = roll_out(self.law, forces[start:], state, measured, 1, np.empty((0, 0)))
        np.copyto(positions[: len(measured)], measured, where=~np.isnan(measured))
        return positions

    def feedforward(
        self,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        accelerations: ArrayLike | None = None,
    ) -> Array:
        """Return the force to hold from each row to the next, for a smooth planned motion.

        Derivatives that are left out come from differences of the plan.
        """
        self._require_driven()
        plan = [as_signal(positions, "positions")]
        if len(plan[0]) < 3:
            raise ArgumentError(f"positions must have at least 3 rows, not {len(plan[0])}.")
        for name, given in (("velocities", velocities), ("accelerations", accelerations)):
            rate = np.gradient(plan[-1], self.period, edge_order=2) if given is None else given
            plan.append(as_signal(rate, name))
            if len(plan[-1]) != len(plan[0]):
                raise ArgumentError(f"{name} must have one row for each of the positions.")
        # A held force does the work of the middle of its period.
        rows = np.arange(len(plan[0]))
        middles = rows + 0.5 + self.delay / self.period
        position, velocity, acceleration = (np.interp(middles, rows, signal) for signal in plan)
        resisting = self.friction(velocity, position) + self.restoring(position)
        return np.asarray(self.inertia * acceleration + resisting)

    def resample(self, dt: float) -> Self:
        """Return the same mechanism with period `dt`."""
        self.known_period()
        return replace(self, dt=as_positive(dt, "dt"))

    def __repr__(self) -> str:
        inertia = f"inertia {self.inertia:.4g}" if self.driven else "per unit of inertia"
        return (
            f"Motion from {self.labels.command} to {self.labels.output}: {inertia}, "
            f"friction {self.forms[0]}, restoring force {self.forms[1]}, delay {self.delay:.3g}"
        )

    def _start(self, forces: Array, measured: Array) -> tuple[int, Array]:
        """Return the row that the run starts from, and the state there."""
        read = np.flatnonzero(~np.isnan(measured))
        if not len(read):
            if self.forms[1] in ("none", "constant"):
                return 0, np.zeros(2)
            return 0, np.array([self.restoring.inverse(forces[0]), 0.0])
        rows = self.timescale / self.period
        read = read[read >= read[-1] - max(_WARMUP_TIMESCALES * rows, WARMUP_ROWS)]
        start, near = int(read[0]), read[min(max(int(rows / 4), 1), len(read) - 1)]
        velocity = (measured[near] - measured[start]) / (max(near - start, 1) * self.period)
        state = np.array([measured[start], velocity])
        settle(self.law, forces[start : len(measured) + 1], state, measured[start:], 1)
        return start, state

    def _require_driven(self) -> None:
        if not self.driven:
            raise ArgumentError(
                "This model was fitted to free swings, which do not show what a force does. "
                "Fit again with inertia=, or with a log in which a force acts."
            )
