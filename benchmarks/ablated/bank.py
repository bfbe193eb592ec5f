"""The paper's bank of immutable programs, with each of its mechanisms as a switch.

The paper gives neither its thresholds nor its probes. Here the controller is told the noise level
and given the fleet, and `Tuning` is searched for each variant, so none fails for want of these.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from . import programs

ALARM_ROWS, BLOCK, CAPACITY, PATIENCE = 4, 16, 8, 64


@dataclass(frozen=True)
class Tuning:
    threshold: float
    """The RMS one-row error that raises an alarm."""
    probe: float
    """How far probes move the command."""


class Bank:
    """A controller for `worlds.actuators.track`. Its logic is a generator of commands."""

    def __init__(self, first, prior, noise, tuning, mechanisms=()):
        self.active, self.stored, self.prior = first, [first], prior
        self.noise, self.tuning, self.uses = noise, tuning, set(mechanisms)
        self.rows, self.alarms = deque(maxlen=2 * BLOCK), []
        self.steps = self.probes = self.proposals = 0
        self.rng, self.logic, self.last = np.random.default_rng(0), self._run(), None

    def __call__(self, target, measured):
        if self.last:
            self.rows.append((*self.last, measured))
        self.target, self.measured = target, measured
        command = min(max(next(self.logic), -1.0), 1.0)
        self.last, self.steps = (measured, command), self.steps + 1
        return command

    def _run(self):
        while True:
            squares = deque(maxlen=ALARM_ROWS)
            while len(squares) < ALARM_ROWS or sum(squares) < ALARM_ROWS * self.tuning.threshold**2:
                yield self._ordinary()
                squares.append(self.active.errors(self.rows[-1]) ** 2)
            self.alarms.append((self.steps, tuple(self.stored)))
            if "early reuse" in self.uses and self._reuse(self._latest(ALARM_ROWS)):
                continue
            slight = max(squares) < (3 * self.tuning.threshold) ** 2
            if not ("repair" in self.uses and slight and (yield from self._repair())):
                yield from self._acquire()

    def _ordinary(self):
        return self.active.command(self.target, self.measured)

    def _latest(self, count):
        return np.array(self.rows)[-count:]

    def _reuse(self, rows):
        history = [self.active] if "current only" in self.uses else self.stored
        best = min(history, key=lambda program: program.rms(rows))
        if adequate := best.rms(rows) < self.tuning.threshold:
            self.active = best
        return adequate

    def _acquire(self):
        for shake in self.rng.permutation(np.linspace(-1, 1, BLOCK)):
            self.probes += 1
            yield self._ordinary() + self.tuning.probe * shake
        rows = self._latest(BLOCK)
        if self._reuse(rows):
            return
        gram, moment = programs.moments(programs.CUBIC, rows, 1 / (1.3 * self.noise**2 + 1e-5))
        candidate = programs.solve(programs.CUBIC, gram + self.prior[0], moment + self.prior[1])
        if "supervisor" in self.uses and not (yield from self._supervise(candidate)):
            return
        if "sealed" in self.uses and not (yield from self._seal(candidate, rows)):
            return
        self.active = candidate.remembering(rows)
        if len(self.stored) < CAPACITY:
            self.stored.append(self.active)

    def _repair(self):
        parent, candidate = self.active, programs.repaired(self.active, self._latest(2 * BLOCK))
        heights = candidate.curve - parent.curve
        if "memory" in self.uses and any(m.loss_change(heights) > 0 for m in parent.memories):
            return False
        judge = self._supervise if "supervisor" in self.uses else self._verify
        if accepted := np.abs(heights).max() > 1e-9 and (yield from judge(candidate)):
            self.active = candidate
            self.stored = [candidate if each is parent else each for each in self.stored]
        return accepted

    def _verify(self, candidate):
        for _ in range(BLOCK):
            yield self._ordinary()
        rows = self._latest(BLOCK)
        return candidate.rms(rows) < min(self.active.rms(rows), self.tuning.threshold)

    def _supervise(self, candidate):
        """Run the paired normal-mixture test with known noise, until a verdict or out of time."""
        self.proposals += 1
        risk, tuning = 0.05 / (self.proposals * (self.proposals + 1)), 16 * self.noise**4
        gain, variance = 0.0, tuning
        for _ in range(PATIENCE):
            yield self._ordinary()
            old, new = self.active.errors(self.rows[-1]), candidate.errors(self.rows[-1])
            gain, variance = gain + old**2 - new**2, variance + (2 * self.noise * (new - old)) ** 2
            if gain**2 > variance * np.log(variance / (tuning * risk**2)):
                return gain > 0
        return False

    def _seal(self, candidate, rows):
        """Let an affine least-squares law act for a block, and score the unchanged candidate."""
        gram, moment = (0.01 * part for part in programs.identity_prior(programs.AFFINE))
        for _ in range(BLOCK):
            more = programs.moments(programs.AFFINE, rows)
            gram, moment = 0.95 * gram + more[0], 0.95 * moment + more[1]
            yield programs.solve(programs.AFFINE, gram, moment).command(self.target, self.measured)
            rows = self._latest(1)
        return candidate.rms(self._latest(BLOCK)) < self.tuning.threshold
