"""Known linear mechanics between an actuator and its sensors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm, solve_discrete_are

from .._core.arrays import Array, as_array, as_count, as_positive, as_signal, frozen
from .._core.errors import ArgumentError
from .._core.kernels import summing_kernel
from .model import Actuator

MAX_STATES = MAX_SENSORS = 100


@dataclass(frozen=True, eq=False)
class Mechanics:
    """`x[k+1] = a x[k] + b force[k]` and `sensors[k] = c x[k]`, with period `dt` in seconds.

    The force is the actuator's output, and takes its unit from `b`.
    """

    a: Array
    b: Array
    c: Array
    dt: float

    def __post_init__(self) -> None:
        a, c = (np.atleast_2d(as_array(getattr(self, name), name)) for name in "ac")
        b = as_array(self.b, "b").ravel()
        states = len(b)
        if a.shape != (states, states) or c.shape[1:] != (states,) or not 0 < states <= MAX_STATES:
            raise ArgumentError(
                f"For n states, up to {MAX_STATES}, and one force, a must have shape (n, n), "
                f"b (n,) and c (sensors, n), not {a.shape}, {np.shape(self.b)} and {c.shape}."
            )
        as_count(len(c), "The number of sensors", MAX_SENSORS)
        for name, matrix in zip("abc", (a, b, c), strict=True):
            if not np.isfinite(matrix).all():
                raise ArgumentError(f"The matrix {name} must be finite.")
            object.__setattr__(self, name, frozen(matrix))
        object.__setattr__(self, "dt", as_positive(self.dt, "dt"))
        if not self.sensor_scales().any():
            raise ArgumentError("No sensor responds to the force. Check b and c.")

    @classmethod
    def from_continuous(cls, a: ArrayLike, b: ArrayLike, c: ArrayLike, dt: float) -> Self:
        """Return `dx/dt = a x + b force`, sampled with the force held over each period."""
        rates, push = np.atleast_2d(as_array(a, "a")), as_array(b, "b").ravel()
        if rates.shape != (len(push),) * 2:
            raise ArgumentError(
                f"a must be square with a row for each entry of b, not {rates.shape}."
            )
        as_count(len(push), "The number of states", MAX_STATES)
        joined = np.zeros((len(push) + 1,) * 2)
        joined[:-1, :-1], joined[:-1, -1] = rates, push
        step = np.asarray(expm(joined * as_positive(dt, "dt")), dtype=np.float64)
        return cls(step[:-1, :-1], step[:-1, -1], as_array(c, "c"), dt)

    @classmethod
    def from_system(cls, system: Any, dt: float | None = None) -> Self:
        """Return a python-control system with one input. A continuous one needs `dt`."""
        space = system.to_ss() if hasattr(system, "to_ss") else None
        if space is None or space.ninputs != 1 or np.any(space.D):
            raise ArgumentError("Expected a python-control system with one input and D = 0.")
        if space.isctime():
            return cls.from_continuous(space.A, space.B, space.C, as_positive(dt, "dt"))
        own = None if space.dt is True else float(space.dt)
        if own and dt and not np.isclose(own, dt, atol=0.0):
            raise ArgumentError(f"The system's period is {own} s, so leave out dt={dt}.")
        return cls(space.A, space.B, space.C, as_positive(own or dt, "dt"))

    def simulate(self, forces: ArrayLike, state: ArrayLike | None = None) -> Array:
        """Return the sensors' readings, one row for each force, from `state` or from zero."""
        pushes = as_signal(forces, "forces")
        start = np.zeros(len(self.b)) if state is None else as_signal(state, "state")
        if len(start) != len(self.b):
            raise ArgumentError(f"state must have {len(self.b)} entries, not {len(start)}.")
        states = np.empty((len(pushes) + 1, len(start)))
        states[0] = start
        _advance(self.a, self.b, pushes, states)
        return states[:-1] @ self.c.T

    def sensor_scales(self) -> Array:
        """Return how far a unit force moves each sensor in the first few periods."""
        return np.asarray(np.abs(self.simulate(np.ones(len(self.b) + 4))).max(axis=0))

    def require_period(self, dt: float | None, owner: str) -> None:
        """Refuse a period other than this one's."""
        if dt is not None and abs(dt / self.dt - 1.0) > 0.01:
            raise ArgumentError(
                f"{owner} has a period of {dt:g} s, but the mechanics {self.dt:g} s."
            )


@summing_kernel
def _advance(a: Array, b: Array, forces: Array, states: Array) -> None:
    for row in range(forces.size):
        for i in range(b.size):
            entry = b[i] * forces[row]
            for j in range(b.size):
                entry += a[i, j] * states[row, j]
            states[row + 1, i] = entry


def sensor_noise_of(model: Actuator, mechanics: Mechanics, given: ArrayLike | None) -> Array:
    """Return each sensor's standard deviation: as `given`, as fitted, or else as is usual."""
    count, scales = len(mechanics.c), mechanics.sensor_scales()
    usual = (
        1e-3 * np.ptp(model.curve(model.spline.branch())) * np.where(scales, scales, scales.max())
    )
    if given is None:
        fitted = model.evidence.sensor_noise if model.evidence else ()
        # A noise-free log must not make the observer trust the model's every digit.
        return np.asarray(np.maximum(fitted, 0.1 * usual) if len(fitted) == count else 2.0 * usual)
    noise = as_array(given, "sensor_noise").ravel()
    if len(noise) not in (1, count) or not (noise > 0.0).all() or not np.isfinite(noise).all():
        raise ArgumentError(f"sensor_noise must be one number above zero, or {count} of them.")
    return noise * np.ones(count)


def state_scales(a: Array, b: Array) -> Array:
    """Return how far a steady push along `b` moves each state in a few steps, or else one."""
    state, most = b, np.abs(b)
    for _ in range(len(b) + 4):
        state = a @ state + b
        most = np.maximum(most, np.abs(state))
    return np.where(most > 0.0, most, 1.0)


def riccati(a: Array, b: Array, q: Array, scales: Array) -> Array:
    """Solve the discrete Riccati equation with a unit weight on the inputs.

    Entry (i, j) of the solution is expected to be about as large as `scales[i] * scales[j]`.
    """
    sizes = np.outer(scales, scales)
    balanced = scales[:, None] * a / scales, scales[:, None] * b, q / sizes
    return np.asarray(sizes * solve_discrete_are(*balanced, np.eye(b.shape[1])))


def observer(a: Array, c: Array, process: Array, noise: Array) -> tuple[Array, Array]:
    """Return the steady Kalman filter's gain, and the covariance of its innovations.

    `process` is the covariance added to the state in a step, and `noise` each sensor's deviation.
    """
    white = c / noise[:, None]
    try:
        spread = riccati(a.T, white.T, process, state_scales(a, np.sqrt(process.diagonal())))
    except (np.linalg.LinAlgError, ValueError):
        raise ArgumentError(
            "The sensors cannot see a part of the mechanics that does not settle by itself. "
            "Add a sensor, or leave that state out."
        ) from None
    innovations = c @ spread @ c.T + np.diag(noise**2)
    return np.asarray(np.linalg.solve(innovations, c @ spread).T, np.float64), innovations
