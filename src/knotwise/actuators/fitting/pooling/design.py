"""The best next commands under a prior."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from ...._core.arrays import Array, Range, as_count
from ...._core.errors import ArgumentError
from ...._core.threads import one_thread
from ....logs import Log
from ...exciting import moves, pace_of
from ...priors.prior import Prior
from ...step import FORM_SIZE, LATENCY
from ..descent import advance
from ..passes.candidate import Candidate, linearise
from ..passes.sensitivity import SPEED
from ..problem import Problem, prepare
from .informed import Belief, fit_short, fleet_start, scales_of

MAX_PLANNED_ROWS = 10_000
_SCENARIOS, _SHARE = 8, 0.01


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
    row, starting from the log's last command or else from the neutral one.
    """
    if not isinstance(prior, Prior):
        raise ArgumentError("prior must come from learn_prior or load.")
    if not isinstance(log, Log | None):
        raise ArgumentError("The second argument is the log so far. Give the count as rows=.")
    rows = as_count(rows, "rows", MAX_PLANNED_ROWS)
    (origin, end), limits = prior.typical.command_range, prior.typical.limits(command_limits)
    low, high = ((limit - origin) / (end - origin) for limit in limits)
    if low < -0.05 or high > 1.05:
        raise ArgumentError(f"command_limits must lie inside the fleet's {origin:g} to {end:g}.")
    last = log.command[-1] if log else np.clip(prior.typical.neutral, *limits)
    if slew and abs(last - np.clip(last, *limits)) > slew:
        raise ArgumentError(f"The last command, {last:g}, is over one slew outside command_limits.")
    pace = pace_of(slew, limits[1] - limits[0]) / (end - origin)
    idle = min(max((prior.typical.neutral - origin) / (end - origin), low), high)
    planner = _Planner(prior, log, (low, high), pace if slew else math.inf, idle)
    return np.asarray(np.clip(origin + (end - origin) * planner.plan(rows), *limits))


class _Planner:
    """Chooses held levels by the expected error of the model that their readings would give."""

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
        count = math.ceil(rows / hold)
        choose = (
            self._order if count >= 8 and not (self.static or len(self.history)) else self._pick
        )
        return self._commands(choose(count, hold), hold)[:rows]

    def _order(self, count: int, hold: int) -> list[float]:
        """Spread the levels evenly, and choose only their order.

        Before any reading, free levels would gather at the corners of the few scenarios, which
        leaves gaps at those of the real unit.
        """
        quarters = np.array_split(np.linspace(self.levels[0], self.levels[-1], count), 4)
        targets = [*quarters[0], *quarters[3][::-1], *quarters[1], *quarters[2][::-1]]
        least = self._risk(targets, hold)
        for first, second in combinations(range(count), 2):
            swapped = targets.copy()
            swapped[first], swapped[second] = targets[second], targets[first]
            if (risk := self._risk(swapped, hold)) < least:
                targets, least = swapped, risk
        return targets

    def _pick(self, count: int, hold: int) -> list[float]:
        """Choose levels greedily, then improve each with the others in place."""
        targets: list[float] = []
        for _ in range(count):
            targets.append(min(self.levels, key=lambda level: self._risk([*targets, level], hold)))
        for index in range(count if count > 1 else 0):
            options = [[*targets[:index], v, *targets[index + 1 :]] for v in self.levels]
            targets = min(options, key=lambda option: self._risk(option, hold))
        return targets

    def _commands(self, targets: list[float], hold: int) -> Array:
        return moves(self.last, np.array(targets), np.full(len(targets), hold), self.pace)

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
