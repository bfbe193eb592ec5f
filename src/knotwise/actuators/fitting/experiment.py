"""What to record: an excitation before any data, and the best next commands under a prior."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array, Indices, Range, as_positive, as_range
from ..._core.errors import ArgumentError
from ..._core.kernels import kernel
from ..._core.threads import one_thread
from ...logs import Log
from ..prior import Prior
from ..step import FORM_SIZE, LATENCY
from .candidate import Candidate, linearise
from .descent import advance
from .informed import Belief, fit_short, fleet_start, scales_of
from .problem import Problem, prepare
from .sensitivity import SPEED

MAX_EXCITATION_ROWS, MAX_PLANNED_ROWS = 10_000_000, 10_000
_SCENARIOS, _SHARE = 8, 0.01
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0


def excitation(
    command_limits: Range,
    rows: int,
    *,
    settling_rows: float | None = None,
    slew: float | None = None,
    start: float | None = None,
) -> Array:
    """Return `rows` commands that reveal a curve and its dynamics, with nothing known yet.

    Levels spread evenly over `command_limits`, ends included, in an order that mixes long and
    short steps both ways. Some holds are short, to show the lag, and some last `settling_rows`,
    your guess at how long the output takes to settle (by default a fortieth of the rows).
    Commands begin at `start`, by default the one nearest zero, and change by at most `slew` a row.
    """
    low, high = _closed(command_limits)
    if not isinstance(rows, int | np.integer) or not 4 <= rows <= MAX_EXCITATION_ROWS:
        raise ArgumentError(f"rows must be a whole number from 4 to {MAX_EXCITATION_ROWS}.")
    settling = rows / 40 if settling_rows is None else as_positive(settling_rows, "settling_rows")
    pace = _pace(slew, high - low)
    level = min(max(0.0, low), high) if start is None else start
    if not low <= level <= high:
        raise ArgumentError(f"start must be inside the command limits, not {start}.")

    travel = 0.45 * (high - low) / pace if slew else 0.0
    count = int(min((rows - 1) / max(0.6 * settling + travel, 1.0), 10_000))
    if count < 3:
        raise ArgumentError(
            f"{rows} rows hold fewer than three steps at this settling time and slew. "
            f"Ask for at least {math.ceil(3 * (0.6 * settling + travel)) + 1}."
        )
    # Ranks of a golden-ratio walk, with every third level swapped so that step sizes vary.
    order = np.argsort(np.argsort(np.arange(count) * _GOLDEN % 1.0))
    order[1 : count - count % 3 : 3] = order[1 : count - count % 3 : 3][::-1]
    levels = np.linspace(low, high, count)[order]
    ramps = np.maximum(np.ceil(np.abs(np.diff(levels, prepend=level)) / pace), 1.0)
    shares = 0.2 + 0.8 * (np.arange(count + 1) * math.sqrt(2.0) % 1.0)
    shares[0] *= 0.5
    spare = np.diff(
        np.round(max(rows - 1 - ramps.sum(), 0) * shares.cumsum() / shares.sum()), prepend=0
    )
    holds = np.append(1.0 + spare[0], ramps + spare[1:]).astype(np.int64)
    return _moves(level, np.append(level, levels), holds, pace)[:rows]


@one_thread
def next_commands(
    prior: Prior,
    log: Log | None = None,
    rows: int = 1,
    *,
    command_limits: Range | None = None,
    slew: float | None = None,
) -> Array:
    """Return the `rows` commands to play after `log` that will teach most about this unit.

    They minimise the expected squared error of the fitted model on random commands, given `prior`
    and what `log` already shows. Record one more row after the last, to see its effect. Commands
    stay inside `command_limits`, by default the fleet's range, and change by at most `slew` a
    row, starting from the log's last command or else from the one nearest zero.
    """
    if not isinstance(prior, Prior):
        raise ArgumentError("prior must come from learn_prior or load.")
    if not isinstance(log, Log | None):
        raise ArgumentError("The second argument is the log so far. Give the count as rows=.")
    if not isinstance(rows, int | np.integer) or not 1 <= rows <= MAX_PLANNED_ROWS:
        raise ArgumentError(f"rows must be a whole number from 1 to {MAX_PLANNED_ROWS}.")
    (origin, end), limits = prior.typical.command_range, prior.typical.limits(command_limits)
    low, high = ((limit - origin) / (end - origin) for limit in limits)
    if low < -0.05 or high > 1.05:
        raise ArgumentError(f"command_limits must lie inside the fleet's {origin:g} to {end:g}.")
    last = log.command[-1] if log else np.clip(0.0, *limits)
    if slew and abs(last - np.clip(last, *limits)) > slew:
        raise ArgumentError(f"The last command, {last:g}, is over one slew outside command_limits.")
    pace = _pace(slew, limits[1] - limits[0]) / (end - origin)
    idle = min(max(-origin / (end - origin), low), high)
    planner = _Planner(prior, log, (low, high), pace if slew else math.inf, idle)
    return np.asarray(np.clip(origin + (end - origin) * planner.plan(rows), *limits))


class _Planner:
    """Chooses held levels greedily, then improves each with the others in place."""

    def __init__(
        self, prior: Prior, log: Log | None, limits: Range, pace: float, idle: float
    ) -> None:
        typical, noise = prior.typical, prior.noise / prior.span
        self.static, self.pace = typical.is_static, pace
        self.levels = np.linspace(*limits, 41)
        dt = None if self.static else (log and log.dt) or typical.dt
        start = fleet_start(prior, dt)
        if log is None:
            self.last, self.history = idle, np.zeros(0)
            blind = self._problem(np.array([idle]), start)
            fit = Belief(prior, start).update(linearise(blind.without(np.array([0])), start), noise)
            self.candidate = start
        else:
            problem, scales = prepare([log], self.static, dt, scales_of(prior), typical.labels)
            fit = fit_short(problem, prior, start)[0]
            self.last = (log.command[-1] - scales.command_range[0]) / np.ptp(scales.command_range)
            self.history = np.zeros(0) if self.static else problem.command[-64:]
            self.candidate = fit.estimate(prior.may_turn)
        self.noise = fit.noise
        lag = math.exp(-self.candidate.slots[SPEED])
        self.hold = 1 if self.static else max(int(lag / 2), 1)
        self.tail = 0 if self.static else math.ceil(self.candidate.slots[LATENCY])
        rng = np.random.default_rng(0)
        levels = rng.permutation(np.linspace(*limits, 200))
        usual = np.repeat(levels, self.hold * rng.integers(1, 6, 200))
        # Units saturate and bend in different places, so the plan must suit several likely ones.
        self.scenarios = []
        for scenario in fit.posterior.scenarios(_SCENARIOS):
            unit = advance(fit.trial, scenario.step)
            # The readings must also tell the components apart, hence some of the whole covariance.
            covariance = scenario.covariance + _SHARE * fit.posterior.covariance
            precision = np.linalg.inv(covariance) - self._information(self.history, unit)
            self.scenarios.append((unit, precision, self._information(usual, unit)))

    def plan(self, rows: int) -> Array:
        """Return the commands, in the fit's units."""
        hold = max(self.hold, math.ceil(rows / 24))
        if self.pace < math.inf:
            hold = max(hold, min(math.ceil(0.3 * np.ptp(self.levels) / self.pace), rows))
        targets: list[float] = []
        for _ in range(math.ceil(rows / hold)):
            targets.append(min(self.levels, key=lambda level: self._risk([*targets, level], hold)))
        for _ in range(2 if len(targets) > 1 else 0):
            for index in range(len(targets)):
                options = [[*targets[:index], v, *targets[index + 1 :]] for v in self.levels]
                targets = min(options, key=lambda option: self._risk(option, hold))
        return self._commands(targets, hold)[:rows]

    def _commands(self, targets: list[float], hold: int) -> Array:
        return _moves(self.last, np.array(targets), np.full(len(targets), hold), self.pace)

    def _risk(self, targets: list[float], hold: int) -> float:
        commands = self._commands(targets, hold)
        played = np.concatenate([self.history, commands, np.full(self.tail, commands[-1])])
        risks = [
            np.linalg.solve(precision + self._information(played, unit), importance).trace()
            for unit, precision, importance in self.scenarios
        ]
        return float(np.log(np.abs(risks) + 1e-300).sum())

    def _information(self, commands: Array, unit: Candidate) -> Array:
        """Return what playing `commands` would add to the precision of `unit`."""
        if len(commands) == 0:
            return np.zeros(())
        resting = replace(unit, starts=np.zeros((1, 3)))
        return linearise(self._problem(commands, unit), resting).gram[:-1, :-1] / self.noise**2

    def _problem(self, commands: Array, candidate: Candidate) -> Problem:
        conditions = np.zeros((len(commands), (len(candidate.slots) - FORM_SIZE) // 2))
        edges = np.array([0, len(commands)])
        return Problem(commands, np.zeros(len(commands)), conditions, edges, self.static)


def _closed(command_limits: Range) -> Range:
    low, high = as_range(command_limits, "command_limits")
    if math.isinf(high - low):
        raise ArgumentError(f"command_limits must be finite, not {command_limits}.")
    return low, high


def _pace(slew: float | None, span: float) -> float:
    """Return the largest change in a row, a hair under `slew` so that rounding stays inside it."""
    return 2.0 * span if slew is None else as_positive(slew, "slew") * (1.0 - 1e-9)


def _moves(level: float, targets: Array, holds: Indices, pace: float) -> Array:
    """Return commands that go from `level` to each of `targets` at `pace`, for `holds` rows."""
    commands = np.repeat(targets, holds)
    if np.ptp(np.append(targets, level)) > pace:
        _limit(commands, level, pace)
    return commands


@kernel
def _limit(commands: Array, level: float, pace: float) -> None:
    for row in range(commands.size):
        level = commands[row] = min(max(commands[row], level - pace), level + pace)
