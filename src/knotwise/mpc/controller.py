"""The predictive controller."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, Range, as_array, as_count, as_positive, as_range, as_signal
from .._core.errors import ArgumentError
from .._core.solvers import duality_gap
from ..actuators import Actuator, Mechanics, control
from ..actuators.compensator import checked_settings, set_conditions
from ..actuators.mechanics import sensor_noise_of
from .program import Limit, Program, regulator
from .solver import WarmQuadratic
from .stepping import finish, prepare
from .system import System

MAX_HORIZON, MAX_LIMITS, MAX_LIMIT_ROWS = 500, 200, 2000


@dataclass(frozen=True)
class Plan:
    """What the controller expected at its last step, with one row for each step of the horizon."""

    commands: Array
    forces: Array
    states: Array
    """The state of the mechanics after each command."""
    gap: float
    """How far the plan's cost can be above the best, by duality."""
    softened: bool
    """Whether the plan passes a limit on the state, by over a thousandth of the limit's range."""


class PredictiveController:
    """Moves `track @ x` to a target, inside limits, through an actuator that `model` describes.

    Each step minimises the sum of squared error and `effort_weight` times squared force, over a
    horizon and for ever after. It plans in the curve's output, where the problem is convex, and
    maps the first step back through the inverse. An observer estimates the state and a constant
    offset of the drive, which removes steady error.

    Parameters
    ----------
    track
        A row of weights on the state of `mechanics`.
    limits
        Triples (row, low, high), which keep `row @ x` between the ends; None is an open end.
    horizon
        The steps planned under limits. By default, enough for most of the response.
    sensor_noise
        Each sensor's standard deviation. By default, what the fit found.
    command_limits, slew
        As for `Compensator`.
    """

    def __init__(
        self,
        model: Actuator,
        mechanics: Mechanics,
        track: ArrayLike,
        *,
        effort_weight: float = 0.01,
        limits: Sequence[tuple[ArrayLike, float | None, float | None]] = (),
        horizon: int | None = None,
        sensor_noise: ArrayLike | None = None,
        command_limits: Range | None = None,
        slew: float | None = None,
    ) -> None:
        if not isinstance(model, Actuator) or not isinstance(mechanics, Mechanics):
            raise ArgumentError("Expected a model from fit_actuator, and then Mechanics.")
        self.model = model.resample(mechanics.dt) if model.dt not in (None, mechanics.dt) else model
        self.mechanics, self.command_limits = mechanics, model.limits(command_limits)
        branch, pace = (
            model.spline.branch(self.command_limits),
            checked_settings(model, slew, None)[0],
        )
        self._initial = control.new_memory(self.model, self.command_limits, branch, pace, 1.0, 0.0)
        half = float(np.ptp(model.curve(branch))) / 2.0

        system = System.of(self.model, mechanics)
        system = self._system = system if slew is None else system.with_change()
        aimed, effort = self._row(track, "track"), as_positive(effort_weight, "effort_weight")
        self._track = aimed
        self._limits = [self._limit(limit) for limit in limits]
        as_count(len(self._limits), "The number of limits", MAX_LIMITS, least=0)
        rates = _rate_limits(self.model, system, branch, pace)
        gain = regulator(system, aimed, effort, rates, half)[0]
        self.horizon = _horizon(horizon, system, gain, len(self._limits) + len(rates))
        program = Program.of(system, aimed, effort, [*self._limits, *rates], self.horizon, half)
        self._program, self._steady = program, system.steady(aimed)[0]
        on_target = program.rest - program.free @ self._steady
        self._table = np.vstack([program.free.T, on_target, program.low, program.high])
        sensors = np.array([system.widen(row) for row in mechanics.c])
        gain = system.observer_gain(sensors, sensor_noise_of(model, mechanics, sensor_noise), half)
        self._filter = np.array([np.pad(sensors, ((0, 0), (0, 1))), gain.T])
        self._dynamics, self._half = np.column_stack([system.a, system.b]), half
        self.reset()

    def reset(self, command: float | None = None) -> None:
        """Forget the past. The next step takes the mechanics to rest where the sensors say.

        `command` is the one that the device is being held at, from which the slew counts.
        """
        rows, size = self._program.rows, len(self._system.b)
        self._memory, self._estimate = self._initial.copy(), np.zeros(size + 1)
        self._conditions = np.array([condition.reference for condition in self.model.conditions])
        self._bounds, self._work = (
            np.zeros((3, max(len(rows), len(self.mechanics.c)))),
            np.zeros(size),
        )
        if command is not None:
            self._memory[control.COMMAND] = as_signal([command], "command")[0]
        self._solver, self._target = WarmQuadratic(rows), math.nan
        self._last: tuple[Array, Array | None, Array | None, Array | None] | None = None

    def step(
        self, target: Any, sensors: ArrayLike | None, conditions: Mapping[str, float] | None = None
    ) -> float:
        """Return the command to apply now.

        `target` is one number, or those for the next samples, the last of which then holds. One
        that is not finite repeats the last. `sensors` has one reading for each row of `c`; None
        or NaN means no reading.
        """
        readings = self._readings(sensors)
        if conditions:
            set_conditions(self._memory, self.model, self._conditions, conditions)
        if self._last is None:
            self._start(readings)
        aim = None
        if not isinstance(target, float):
            target, aim = (
                self._preview(target)
                if np.ndim(target)
                else (float(as_array(target, "target")), None)
            )
        self._target = target if abs(target) < 1e100 else self._target
        arrays = self._memory, self._estimate
        excess = prepare(*arrays, self._filter, self._table, self._bounds, readings, self._target)
        drive, point, multipliers = self._bounds[2, 0], None, None
        if excess > 0.0 or aim is not None:
            count = self._table.shape[1]
            point, multipliers = self._solver.solve(
                aim, self._bounds[0, :count], self._bounds[1, :count]
            )
            # If the solver fails, the regulator's own drive, clipped by the inverse, is still safe.
            drive += 0.0 if point is None else self._half * point[0]
        self._last = self._estimate.copy(), aim, point, multipliers
        return finish(*arrays, self._dynamics, self._work, float(self._system.level), drive)

    @property
    def plan(self) -> Plan:
        """The plan behind the last command."""
        if self._last is None:
            raise ArgumentError("There is no plan before the first step.")
        (estimate, aim, point, multipliers), program = self._last, self._program
        rows, (low, high, free) = program.rows, self._bounds[:, : len(program.rows)]
        gap = 0.0 if max(low.max(), -high.min()) <= 0.0 and aim is None else math.inf
        aim = np.zeros(rows.shape[1]) if aim is None else aim
        if point is None or multipliers is None:
            point = np.zeros(rows.shape[1])
        else:
            value = float(point @ (0.5 * point - aim))
            gap = abs(duality_gap(np.eye(len(point)), aim, rows, low, high, multipliers, value))
        steady = self._target * self._steady
        path = steady + program.states @ np.append(estimate[:-1] - steady, point[: self.horizon])
        drives = (free + rows @ point)[: self.horizon] - estimate[-1]
        names = (label.name for label in self.model.labels.conditions)
        conditions = dict(zip(names, self._conditions.tolist(), strict=True))
        commands = self.model.inverse(drives, conditions, self.command_limits)
        softened = any(_passes(limit, path @ limit.row) for limit in self._limits)
        states = path[:, : self._system.level]
        return Plan(
            commands, path @ self._system.force, states, 2.0 * program.weight * gap, softened
        )

    @property
    def state(self) -> Array:
        """The estimate of the mechanics' state at the last step."""
        return (self._estimate if self._last is None else self._last[0])[
            : self._system.level
        ].copy()

    def _start(self, readings: Array) -> None:
        """Put the estimate at the rest that best fits the readings, and hold the target there."""
        system, seen = self._system, np.isfinite(readings)
        size, units = len(system.b), np.append(system.scales, 1.0)
        sensors, balance = self._filter[0, seen] * units, system.balance
        idle = np.append(np.zeros(size), 1.0)
        scales = np.abs(sensors).max(axis=1, initial=1e-300)
        # The drive is taken to be idle unless the readings need another to hold them.
        rows = np.vstack([sensors / scales[:, None], 1e-3 * balance, 1e-7 * idle])
        held = np.nan_to_num(self._memory[control.COMMAND], nan=self.model.neutral)
        rest = float(self.model.curve(np.clip(held, *self.command_limits)))
        wanted = np.concatenate([readings[seen] / scales, np.zeros(size), [1e-7 * rest]])
        self._estimate[:size] = (units * np.linalg.lstsq(rows, wanted)[0])[:size]
        level = float(self._estimate[system.level])
        control.start(self._memory, control.table_in(self._memory), level, math.nan)
        self._target = float(self._track @ self._estimate[:size])

    def _preview(self, targets: ArrayLike) -> tuple[float, Array]:
        ahead = as_signal(targets, "target")[: self.horizon]
        if len(ahead) == 0:
            raise ArgumentError("target must hold at least one number.")
        aim = np.zeros(self._program.rows.shape[1])
        aim[: self.horizon] = self._program.preview[:, : len(ahead)] @ (ahead - ahead[-1])
        return float(ahead[-1]), aim

    def _readings(self, sensors: ArrayLike | None) -> Array:
        count = self._filter.shape[1]
        readings = (
            np.full(count, np.nan) if sensors is None else as_array(sensors, "sensors").ravel()
        )
        if len(readings) != count:
            raise ArgumentError(f"sensors must hold {count} readings, not {len(readings)}.")
        return readings

    def _row(self, weights: ArrayLike, name: str) -> Array:
        row, states = as_signal(np.ravel(weights), name), len(self.mechanics.b)
        if len(row) != states or not row.any():
            raise ArgumentError(f"{name} must have {states} weights on the state, not all zero.")
        return self._system.widen(row)

    def _limit(self, limit: Any) -> Limit:
        if not isinstance(limit, tuple | list) or len(limit) != 3:
            raise ArgumentError("limits must be a list of triples (row, low, high).")
        return Limit(self._row(limit[0], "A limit's row"), *as_range(limit[1:], "A limit"))


def _rate_limits(model: Actuator, system: System, branch: Range, slew: float) -> list[Limit]:
    """Return the limits that stand for the model's rate limits and for the command's `slew`."""
    lag, rows, limits = model.dynamics, np.eye(len(system.b)), []
    if lag.max_rise or lag.max_fall:
        ends = -(lag.max_fall or math.inf), lag.max_rise or math.inf
        limits.append(Limit(rows[system.level + 1], *ends, physical=True))
    if slew < math.inf:
        # A plan that asks more than the command can deliver oscillates, hence a low slope.
        slopes = np.abs(np.diff(model.curve(np.linspace(*branch, 41)))) * 40 / np.ptp(branch)
        change = slew * max(np.quantile(slopes, 0.2), 0.3 * slopes.mean())
        change /= 1.0 + model.backlash / slew
        limits.append(Limit(rows[-1], -change, change, physical=True))
    return limits


def _horizon(given: int | None, system: System, gain: Array, limits: int) -> int:
    """Return `given` checked, or else three time constants of the regulator's slowest mode."""
    most = min(MAX_HORIZON, MAX_LIMIT_ROWS // max(limits, 1))
    if given is None:
        slowest = np.abs(np.linalg.eigvals(system.a - np.outer(system.b, gain))).max()
        delayed = len(system.b) - system.level - 2
        return min(int(np.clip(3.0 / max(1.0 - slowest, 1e-3), 30, 120)) + delayed, most)
    return as_count(given, "horizon", most)


def _passes(limit: Limit, values: Array) -> bool:
    span = limit.high - limit.low
    margin = 1e-3 * (span if math.isfinite(span) else float(np.abs(values).max()))
    return bool(values.min() < limit.low - margin or values.max() > limit.high + margin)
