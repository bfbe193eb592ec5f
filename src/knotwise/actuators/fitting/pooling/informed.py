"""Fitting one unit with a fleet's prior."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...._core.arrays import Array
from ...._core.errors import FitError
from ...._core.solvers import cholesky_of, solve_quadratic
from ...dynamics import Dynamics
from ...evidence import Accounting, Evidence
from ...model import Actuator
from ...priors.mixture import TOO_FAR, Posterior
from ...priors.prior import Prior
from ...shape import has_shape, shape_of
from ...step import DRIVE_HIGH, DRIVE_LOW, LATENCY
from ..descent import advance, newton_step
from ..passes.candidate import Candidate, Trial, grid_design, linearise
from ..passes.quadratic import energy
from ..passes.sensitivity import SPEED
from ..problem import Problem, Scales
from ..spikes import find_spikes
from ..starts.convex import clipped_start
from ..starts.survey import leaves_a_pattern
from ..units import own_trial, slot_name, to_candidate

SHORT_READINGS = 80
"""Up to here a log takes its structure and its noise from the fleet."""
MIDDLING_READINGS = 400
"""Up to here it does so unless its own structure fits better."""

_START_MODES = 8
_WIDENINGS = (3.0, 10.0, 40.0, 200.0)
_LOOSE = 3.0
"""The spread of a parameter that the fleet knows nothing about."""


@dataclass(frozen=True)
class Informed:
    """The posterior of one unit, about the free run in `trial`."""

    trial: Trial
    posterior: Posterior
    noise: float
    cost: float
    accounting: Accounting | None = None

    @property
    def is_surprising(self) -> bool:
        """Whether the readings are further from the prior than one unit in a thousand."""
        count = self.trial.readings
        # Wilson and Hilferty's normal approximation to the chi-squared quantile.
        limit = count * (1.0 - 2.0 / (9.0 * count) + 3.1 * math.sqrt(2.0 / (9.0 * count))) ** 3
        return self.posterior.misfit > limit

    @property
    def is_adequate(self) -> bool:
        """Whether only noise is left, and no more of it than the prior expects."""
        return not (self.is_surprising or leaves_a_pattern(self.trial))

    @property
    def mean_square(self) -> float:
        """The error for each reading at the posterior mean."""
        return energy(self.trial.gram, np.append(self.posterior.step, -1.0)) / self.trial.readings

    @property
    def coefficients(self) -> Array:
        """The posterior mean of the curve."""
        candidate = self.trial.candidate
        return candidate.coefficients + self.posterior.step[len(candidate.free) :]

    def evidence(self, scales: Scales, spikes: int, unlike: bool) -> Evidence:
        """Return the standard errors of the posterior."""
        free, covariance = self.trial.candidate.free, self.posterior.covariance
        design = grid_design(self.trial.candidate.basis)
        variances = np.add.reduce(design.dot(covariance[len(free) :, len(free) :]) * design, 1)
        curve = scales.span * np.sqrt(np.abs(variances))
        lag = math.sqrt(abs(covariance.diagonal()[free.index(SPEED)])) if SPEED in free else 0.0
        noise, readings = scales.span * self.noise, self.trial.readings
        return Evidence(readings, spikes, noise, curve, lag, unlike, self.accounting)

    def estimate(self, may_turn: bool) -> Candidate:
        """Return the candidate nearest the posterior mean whose curve has a proper shape."""
        trial, step = self.trial, self.posterior.step
        free, mean = len(trial.candidate.free), self.coefficients
        shape = shape_of(mean, may_turn)
        if not has_shape(mean, shape):
            # In coordinates that make the posterior white, the nearest point is the shortest step.
            slack, identity = shape * (mean[1:] - mean[:-1]), np.eye(len(step))
            root = cholesky_of(self.posterior.covariance + 1e-14 * identity, TOO_FAR)
            rows, unbounded = shape[:, None] * (root[free + 1 :] - root[free:-1]), slack + np.inf
            step = step + root @ solve_quadratic(identity, 0.0 * step, rows, -slack, unbounded)[0]
        return advance(trial, step).but(shape=shape)


@lru_cache(maxsize=16)
def scales_of(prior: Prior) -> Scales:
    """Return the fit's units under `prior`."""
    references = np.array([condition.reference for condition in prior.typical.conditions])
    command_range = prior.typical.command_range
    return Scales(command_range, prior.centre, prior.span, references, np.ones(len(references)))


@lru_cache(maxsize=16)
def fleet_start(prior: Prior, dt: float | None, plain: bool = False) -> Candidate:
    """Return the typical unit at period `dt`, free in the parameters that vary over the fleet.

    If `plain`, its dynamics are cut down to one lag with the same mean delay.
    """
    model = prior.typical
    if dt and model.dt and dt != model.dt:
        model = model.resample(dt)
    if plain:
        lag = model.dynamics
        share = math.sqrt(lag.rise * lag.fall) / (1.0 - lag.momentum)
        share = 1.0 / (1.0 / share + max(lag.latency - 1.0, 0.0))
        simple = Dynamics.from_poles(1.0 - min(share, 1.9), latency=min(round(lag.latency), 1))
        model = replace(model, dynamics=simple, backlash=0.0)
    candidate = to_candidate(model, scales_of(prior), prior.basis)
    slots = {*candidate.free, *(() if plain else (LATENCY,))}
    return replace(
        candidate, free=tuple(s for s in sorted(slots) if slot_name(s) in prior.dynamics_spreads)
    )


@dataclass(frozen=True)
class Belief:
    """A prior, with its typical unit at the period of the log."""

    prior: Prior
    typical: Candidate

    def update(self, trial: Trial, noise: float, widening: float = 1.0) -> Informed:
        """Return the posterior about `trial`, with the prior `widening` times as broad."""
        candidate = trial.candidate
        offsets, spreads = np.zeros(len(candidate.free)), np.empty(len(candidate.free))
        for index, slot in enumerate(candidate.free):
            spread = _LOOSE
            if slot in self.typical.free:
                offsets[index] = self.typical.slots[slot] - candidate.slots[slot]
                spread = self.prior.dynamics_spreads[slot_name(slot)]
            spreads[index] = min(spread, max(spread, _LOOSE) / widening)
        gram, mixture = trial.gram / noise**2, self.prior.mixture
        posterior = mixture.posterior(gram, candidate.coefficients, offsets, spreads, widening)
        cost = posterior.cost + 2.0 * trial.readings * math.log(noise)
        return Informed(trial, posterior, noise, cost)

    def converge(self, trial: Trial, noise: float, widening: float = 1.0) -> Informed:
        """Move to the posterior mean and linearise again, until that changes little."""
        for iteration in range(10):
            fit = self.update(trial, noise, widening)
            step = fit.posterior.step
            straight = trial.problem.static and not trial.candidate.free
            if straight and np.isinf(trial.candidate.slots[DRIVE_LOW : DRIVE_HIGH + 1]).all():
                break
            if energy(trial.gram, step) < 4.0 * noise**2:
                break
            # A reading that keeps crossing the saturation is settled by shorter steps.
            length = min(1.0 if iteration < 4 else 0.5, 1.0 / max(*map(abs, step.tolist()), 1e-9))
            try:
                trial = linearise(trial.problem, advance(trial, length * step, length))
            except FitError:
                break
        return fit


def fit_short(problem: Problem, prior: Prior, typical: Candidate) -> tuple[Informed, bool]:
    """Return the posterior for a short log, and whether the unit is unlike the fleet."""
    belief, noise = Belief(prior, typical), prior.noise / prior.span
    first, accounting = typical.but(starts=problem.rest(typical.skip)), None
    if not prior.may_turn:
        spreads = prior.spreads[:_START_MODES] / prior.span + 1e-6
        # What the leading modes leave out acts as further noise.
        penalty = np.diag((noise**2 + 2e-5) / spreads**2)
        first, accounting = clipped_start(problem, first, prior.modes[:_START_MODES].T, penalty)
    usual = replace(belief.converge(linearise(problem, first), noise), accounting=accounting)
    if not usual.is_surprising:
        return usual, False

    # Each other explanation pays for being less likely beforehand.
    noisy = [belief.converge(usual.trial, noise * 3.0**step) for step in range(1, 5)]
    like = min(usual, *(replace(fit, cost=fit.cost + 6.0) for fit in noisy), key=_cost)
    if 0 < len(spikes := find_spikes(problem.output, like.trial.prediction)) < 3:
        clean = belief.converge(linearise(problem.without(spikes), like.trial.candidate), noise)
        if not clean.is_surprising:
            return clean, False
    levels = sorted({noise, like.noise})
    wide = [belief.converge(like.trial, level, by) for level in levels for by in _WIDENINGS]
    broad = min(wide, key=_cost)
    return (broad, _is_unlike(broad, like)) if broad.cost + 4.0 < like.cost else (like, False)


def fit_long(
    problem: Problem, own: Actuator, prior: Prior, typical: Candidate
) -> tuple[Informed, bool]:
    """Add `prior` to a unit's `own` fit, and tell whether the unit is unlike the fleet."""
    belief, trial = Belief(prior, typical), own_trial(problem, own, scales_of(prior), prior.basis)
    best = trial.gram[-1, -1] - newton_step(trial, trial.gram)[1]
    noise = math.sqrt(max(best / max(trial.readings - 20, 1), 1e-10))
    # Slow errors count as a louder noise.
    loud = noise * math.sqrt(trial.correlation_rows)
    fits = [belief.update(trial, loud, widening) for widening in (1.0, *_WIDENINGS)]
    broad = min(fits, key=_cost)
    fit = belief.converge(trial, loud, broad.posterior.widening)
    late = abs(own.dynamics.latency - typical.latency) > 0.75 + 0.2 * typical.latency
    unlike = _is_unlike(broad, fits[0]) or (late and "latency" not in prior.dynamics_spreads)
    return replace(fit, noise=noise), unlike


def _is_unlike(broad: Informed, usual: Informed) -> bool:
    margin = 14.0 if broad.posterior.widening > _WIDENINGS[0] else 60.0
    return broad.cost + margin < usual.cost


def _cost(fit: Informed) -> float:
    return fit.cost
