"""The order of the fit's stages."""

import logging
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..._core.errors import FitError
from ...splines import Basis
from ..evidence import Accounting
from ..step import DRIVE_HIGH, DRIVE_LOW, PLAY
from . import structure
from .curve import (
    behind_clips,
    choose_shape,
    coarsen,
    follow_table,
    has_two_levels,
    is_orderly,
    refine,
)
from .descent import choose_sides, descend
from .haste import is_as_likely, is_fed_back, is_hasty
from .passes.candidate import Trial, curvature, linearise
from .passes.sensitivity import SPEED
from .problem import Problem
from .result import explains
from .smoothing import choose_smoothing, straight, tune
from .spikes import find_spikes, find_wild
from .starts.convex import blank, clipped_start, joint_start
from .starts.delay import likely_latencies
from .starts.survey import leaves_a_pattern, surveyed

_LAG_ROWS, _SEARCH_ROWS, _MAX_SEARCH_ROWS = 2**12, 2**14, 2**18
_WORTH_SEARCHING = 2.0


class Stages:
    """Start, search and finish, on an excerpt first where the record is long."""

    def __init__(
        self, problem: Problem, basis: Basis, limits: dict[int, float], automatic: bool
    ) -> None:
        self.whole, self.basis, self.limits = problem, basis, limits
        self.automatic = automatic
        self.two_levels = basis.family == "cardinal" and has_two_levels(problem)
        self.ordered = is_orderly(problem) and not problem.conditions.size
        self.accounting: Accounting | None = None
        self.problem = problem
        """The rows in use, spikes included."""

    def run(self) -> Trial:
        trial = self.searched(self.first())
        if is_hasty(trial):
            trial = self.reconsidered(trial)
        if self.automatic and leaves_a_pattern(trial):
            trial = self.restarted(trial)
        if self.automatic:
            trial = coarsen(trial)
        if self.problem is not self.whole:
            logging.getLogger("knotwise").info("Finishing on all %d rows.", len(self.whole))
            self.problem = self.whole
            tame = self.whole.without(find_wild(self.whole.output))
            starts = tame.rest(trial.candidate.skip)
            trial = self.settle(linearise(tame, trial.candidate.but(starts=starts)))
        return follow_table(trial) if self.ordered else trial

    def first(self) -> Trial:
        """Return a settled lag, on an excerpt that is long enough for it."""
        rows = _SEARCH_ROWS if self.automatic else _LAG_ROWS
        while True:
            self.problem = self.whole.excerpt(rows)
            trial = self.settle(self.saturated(self.start()))
            rows *= 4
            if self.problem is self.whole or rows > _MAX_SEARCH_ROWS or _suffices(trial):
                return trial

    def searched(self, trial: Trial) -> Trial:
        """Return `trial` with the further parts that earn their place."""
        if not (self.automatic or self.whole.conditions.size):
            return trial
        proposals = structure.EVERYTHING if self.automatic else structure.CONDITIONS
        return structure.search(trial, proposals, self.settle)

    def reconsidered(self, hasty: Trial) -> Trial:
        """Return an unhurried fit instead, under feedback or unless the `hasty` one is better."""
        problems = self.whole, self.problem
        self.whole = replace(self.whole, unhurried=True)
        with suppress(FitError):
            rival = self.first()
            if hasty.candidate.latency < 1.0 and is_fed_back(rival) and explains(rival):
                return self.searched(rival)
            if rival.loss < _WORTH_SEARCHING * hasty.loss:
                rival = self.searched(rival)
                if is_as_likely(rival, hasty):
                    return rival
        self.whole, self.problem = problems
        return hasty

    def restarted(self, trial: Trial) -> Trial:
        """Search again from other dynamics, and return that fit if it is far better."""
        logging.getLogger("knotwise").info("Trying other starts.")
        with suppress(FitError):
            problem = self.problem.without(find_wild(self.problem.output))
            start = self.settle(surveyed(problem, self.basis, self.limits))
            if start.loss < _WORTH_SEARCHING * trial.loss:
                rival = self.searched(start)
                if structure.far_better(rival, trial):
                    return rival
        return trial

    def start(self) -> Trial:
        """Return the first lag, at the best of the likely latencies."""
        problem = self.problem
        if not self.ordered:
            problem = problem.without(find_wild(problem.output))
        if problem.static:
            return self._smoothed(descend(linearise(problem, blank(problem, self.basis))))
        best = self._smoothed(linearise(problem, joint_start(problem, self.basis, 1)))
        if self.automatic:
            best = descend(best)
            for latency in likely_latencies(problem):
                late = linearise(problem, joint_start(problem, self.basis, latency))
                late = descend(self._smoothed(late))
                rival = descend(_skipping(best, late.candidate.skip), 4)
                if late.loss < 0.8 * math.exp(-20.0 / late.readings) * rival.loss:
                    best = late
        return best

    def saturated(self, trial: Trial) -> Trial:
        """Add the known saturation to a trial whose curve has flattened to imitate it."""
        if not self.limits:
            return trial
        trial = descend(trial)
        flat = trial.candidate.fixed(self.limits)
        ends = [slot for slot in (DRIVE_LOW, DRIVE_HIGH) if math.isfinite(self.limits[slot])]
        # A log has no say in the size of the coefficients behind a clip, hence the small ridge.
        identity, bend = np.eye(flat.basis.size), 2e-5 * curvature(flat.basis)
        best, self.accounting = clipped_start(trial.problem, flat, identity, 1e-8 * identity, bend)
        starts = [flat, behind_clips(flat, ends)[0], *([best] if self.accounting else [])]
        trials = [linearise(trial.problem, start) for start in starts]
        return min((tune(t, self.two_levels) for t in trials), key=lambda t: t.loss)

    def _smoothed(self, trial: Trial) -> Trial:
        smoothing = straight(trial) if self.two_levels else choose_smoothing(trial, 1.0)
        return trial.having(smoothing=smoothing)

    def settle(self, trial: Trial) -> Trial:
        """Fit the spikes, smoothing, resolution and shape that go with the trial's structure."""
        trial = descend(_skipping(trial, max(math.ceil(trial.candidate.latency) - 1, 0)))
        if trial.candidate.slots[PLAY]:
            trial = descend(choose_sides(trial))
        # No reading of an orderly table stands out from its neighbours.
        for _ in range(0 if self.ordered else 4):
            clean = self.problem.without(find_spikes(self.problem.output, trial.prediction))
            if clean is trial.problem or np.array_equal(clean.output, trial.problem.output, True):
                break
            trial = descend(self._smoothed(linearise(clean, trial.candidate)))
        return choose_shape(refine(tune(trial, self.two_levels)))


def _skipping(trial: Trial, skip: int) -> Trial:
    """Return `trial` with `skip` rows left out at the start of each run."""
    if skip == trial.candidate.skip:
        return trial
    starts = trial.problem.rest(skip)
    return linearise(trial.problem, trial.candidate.but(skip=skip, starts=starts))


def _suffices(trial: Trial) -> bool:
    """Tell whether an excerpt's windows are long against the dynamics that it shows."""
    slow = trial.candidate.latency + math.exp(-trial.candidate.slots[SPEED])
    output = trial.problem.output
    explained = trial.squares < 0.3 * trial.readings * output[~np.isnan(output)].var()
    return bool(trial.problem.static or (explained and 10.0 * slow < trial.problem.longest))
