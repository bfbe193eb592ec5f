"""Which parts a model keeps: each must lower the error on held-out stretches."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..._core.arrays import Array
from ..step import (
    DRIVE_HIGH,
    DRIVE_LOW,
    FORM_SIZE,
    LATENCY,
    PLAY,
    SENSOR_HIGH,
    SENSOR_LOW,
)
from .curve import behind_clips
from .descent import MAX_RINGING_SKEW, descend
from .passes.candidate import ABSENT, Candidate, DivergedError, Trial, linearise
from .passes.sensitivity import INERTIA, SKEW, SPEED
from .smoothing import held_out, tune

Proposal = Callable[[Trial], Iterator[Candidate]]

_SECOND_CHANCE, _CLEAR_GAIN = 0.8, 0.2
_RESOLUTION = 7e-4
"""Errors below this share of the output's span earn a model no further parts."""


@dataclass(frozen=True)
class _Scored:
    trial: Trial
    errors: Array

    @property
    def error(self) -> float:
        return float(self.errors.mean()) + _RESOLUTION**2

    def beats(self, simpler: "_Scored") -> bool:
        """Tell whether the gain over `simpler` is worth having and is not luck."""
        gain = 1.0 - self.error / simpler.error
        if gain > 0.0 and self.trial.candidate.smoothing > 30.0 * simpler.trial.candidate.smoothing:
            return True  # The new part has paid for itself in freedoms taken from the curve.
        chance = -math.expm1(-10.0 / self.trial.readings)
        if len(self.errors) != len(simpler.errors):
            return gain > max(0.5, chance)
        gains = np.log((simpler.errors + 0.1 * self.error) / (self.errors + 0.1 * self.error))
        steady = gains.mean() > 2.0 * gains.std() / math.sqrt(max(len(gains) - 1, 1))
        # One stretch whose commands no other has, such as a start-up, can swamp the mean.
        typical = np.median(gains) > max(_CLEAR_GAIN, 2.0 * chance)
        if typical and self.trial.loss < (1.0 - _CLEAR_GAIN) * simpler.trial.loss:
            return True
        return bool(gain > max(0.02, chance) and (steady or gain > 0.15))


def search(trial: Trial, proposals: dict[str, Proposal], settle: Callable[[Trial], Trial]) -> Trial:
    """Add the best of `proposals` while one helps, and drop parts that others have made idle.

    `settle` refits everything else, such as the smoothing, around a changed structure.
    """
    best = _prune(_score(trial))
    # A candidate can only blow up through a part that the readings do not support.
    with suppress(DivergedError):
        for _ in range(2 * len(proposals)):
            rivals = []
            for name, propose in proposals.items():
                logging.getLogger("knotwise").info("Trying %s.", name)
                with suppress(DivergedError):
                    rivals += _best_of(best.trial, propose)
            winners = [rival for rival in rivals if rival.beats(best)]
            if not winners:
                break
            winner = _score(settle(min(winners, key=lambda rival: rival.error).trial))
            if winner.trial.loss > 2.0 * best.trial.loss:
                break
            best = _prune(winner)
    return best.trial


def far_better(rival: Trial, trial: Trial) -> bool:
    """Tell whether `rival` is ahead by more than the luck of a second attempt."""
    return rival.loss < _SECOND_CHANCE * trial.loss and _score(rival).beats(_score(trial))


def _best_of(trial: Trial, propose: Proposal) -> list[_Scored]:
    """Return the most promising of the proposed starts, fitted, if there is any."""
    starts = [descend(linearise(trial.problem, start), 4) for start in propose(trial)]
    return [_score(descend(start)) for start in sorted(starts, key=lambda rival: rival.loss)[:1]]


def _score(trial: Trial) -> _Scored:
    return _Scored(trial, held_out(trial)[0])


def _prune(best: _Scored) -> _Scored:
    """Remove each free slot, other than the lag, that the rest of the model can do without."""
    for slot in sorted(set(best.trial.candidate.free) - {SPEED}, reverse=True):
        candidate = best.trial.candidate
        values = [ABSENT[slot] if slot < FORM_SIZE else 0.0]
        if slot == LATENCY:
            values = [math.floor(candidate.latency), math.ceil(candidate.latency)]
        trials = [linearise(best.trial.problem, candidate.fixed({slot: v})) for v in values]
        simpler = _score(min((descend(t, 10) for t in trials), key=lambda rival: rival.loss))
        if not best.beats(simpler):
            best = simpler
    return best


def _timed(trial: Trial, values: dict[int, float]) -> Iterator[Candidate]:
    """Free `values`, and the latency too, since most parts of a model trade against it."""
    if not set(values) <= set(trial.candidate.free):
        yield trial.candidate.freed({LATENCY: trial.candidate.latency, **values})


def _dead_time(trial: Trial) -> Iterator[Candidate]:
    latency = trial.candidate.latency
    if LATENCY not in trial.candidate.free:
        for start in {max(latency - 0.3, float(trial.problem.unhurried)), latency + 0.3}:
            yield trial.candidate.freed({LATENCY: start})


def _second_pole(trial: Trial) -> Iterator[Candidate]:
    candidate = trial.candidate
    if INERTIA in candidate.free or abs(candidate.slots[SKEW]) > MAX_RINGING_SKEW:
        return
    lag, spare = math.exp(-candidate.slots[SPEED]), max(candidate.latency - 1.0, 0.0)
    # A first-order fit shows a second pole as dead time, and a resonance as a fast lag behind it.
    for second, taken in (
        (0.2 * lag, 0.0),
        (0.7 * (lag + spare), spare),
        (3 * (lag + spare), spare),
    ):
        speed = -math.log(lag + 0.7 * taken)
        start = {LATENCY: candidate.latency - taken, SPEED: speed, INERTIA: math.log1p(second)}
        yield replace(candidate.freed(start), starts=trial.problem.rest(candidate.skip))


def _rise_and_fall(trial: Trial) -> Iterator[Candidate]:
    # If the command never comes back, a slow return would only imitate an offset.
    if trial.problem.reverses:
        yield from _timed(trial, {SKEW: 0.0})


def _rate_limits(trial: Trial) -> Iterator[Candidate]:
    candidate = trial.candidate
    fastest = trial.problem.fastest_moves(trial.prediction)
    for part, quicker in ((0.7, 0.2), (0.35, 0.8), (0.5, 2.5)):
        limits = {
            slot: math.log(part * move)
            for slot, move in fastest.items()
            if slot not in candidate.free
        }
        if limits:
            speed = min(candidate.slots[SPEED] + quicker, max(candidate.slots[SPEED], 0.0))
            yield from _timed(trial, {**limits, SPEED: speed})


def _backlash(trial: Trial) -> Iterator[Candidate]:
    if PLAY not in trial.candidate.free and trial.problem.reverses:
        for width in (0.005, 0.05):
            yield trial.candidate.freed({PLAY: width})


def _saturation(trial: Trial) -> Iterator[Candidate]:
    ends = [slot for slot in (DRIVE_LOW, DRIVE_HIGH) if math.isinf(trial.candidate.slots[slot])]
    straightened, plateaus = behind_clips(trial.candidate, ends)
    if plateaus:
        # Without its corners the curve may be far smoother, and that is most of the gain.
        yield tune(linearise(trial.problem, straightened.freed(plateaus))).candidate


def _sensor_clipping(trial: Trial) -> Iterator[Candidate]:
    """Take an extreme reading that keeps coming back, exactly, as the end of the sensor's range."""
    output = trial.problem.output
    for slot, end in ((SENSOR_LOW, np.nanmin(output)), (SENSOR_HIGH, np.nanmax(output))):
        # A quiet device that rests at one command also repeats a reading, but only there.
        commands = np.roll(trial.problem.command, math.ceil(trial.candidate.latency))[output == end]
        piled = len(commands) > max(5, 0.005 * trial.readings) and len(set(commands)) > 2
        if piled and trial.candidate.slots[slot] == ABSENT[slot]:
            yield trial.candidate.fixed({slot: end})


def _conditions(trial: Trial) -> Iterator[Candidate]:
    candidate = trial.candidate
    pairs = ((gain, gain + 1) for gain in range(FORM_SIZE, len(candidate.slots), 2))
    idle = [pair for pair in pairs if set(pair).isdisjoint(candidate.free)]
    for pair in idle:
        yield candidate.freed(dict.fromkeys(pair, 0.0))
    # Among many conditions, one alone may gain too little to be kept.
    if len(idle) > 2:
        yield candidate.freed({slot: 0.0 for pair in idle for slot in pair})


CONDITIONS: dict[str, Proposal] = {"conditions": _conditions}
EVERYTHING: dict[str, Proposal] = {
    "dead time": _dead_time,
    "a second pole": _second_pole,
    "unequal rise and fall": _rise_and_fall,
    "rate limits": _rate_limits,
    "backlash": _backlash,
    "saturation": _saturation,
    "sensor clipping": _sensor_clipping,
    **CONDITIONS,
}
