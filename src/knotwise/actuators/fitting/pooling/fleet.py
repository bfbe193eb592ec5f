"""Learning a prior from the logs of earlier units."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from statistics import median_low

import numpy as np

from ...._core.arrays import Array, Mask, Range, as_range
from ...._core.errors import ArgumentError, FitError
from ...._core.threads import one_thread
from ...._model import as_pooled_logs
from ....logs import Log
from ....splines import Basis
from ...model import Actuator
from ...priors.mixture import Mixture, neighbours, smooth_covariance
from ...priors.prior import MAX_UNITS, Prior
from ...shape import nearest_with_shape
from ...step import FORM_SIZE, LATENCY
from ..descent import advance
from ..fit import DynamicsChoice, fit_actuator
from ..passes.candidate import ABSENT, Candidate, Trial, linearise
from ..passes.sensitivity import SPEED
from ..problem import Scales, are_sweeps, common_period, prepare
from ..units import own_trial, slot_name, to_model

_DETAILS = np.geomspace(1e-3, 1.0, 10)
_UNIT_ROWS = 2**12


@one_thread
def learn_prior(
    logs: Sequence[Log],
    *,
    dynamics: DynamicsChoice = "auto",
    saturation: Range | None = None,
    models: Sequence[Actuator] | None = None,
) -> Prior:
    """Learn how the units of one type vary, from one log of each.

    `dynamics` and `saturation` are as for `fit_actuator`. `models` are the units' own fits, if
    you have them already. Of more than 200 logs, 200 evenly spread ones are used.
    """
    listed = as_pooled_logs(logs)
    if len(listed) < 2 or (models is not None and len(models) != len(listed)):
        raise ArgumentError("A prior needs a list of two or more logs, and as many models if any.")
    chosen = np.linspace(0, len(listed) - 1, min(len(listed), MAX_UNITS)).round().astype(int)
    chosen = chosen[_usual_commands([listed[index] for index in chosen])]
    listed = [listed[index] for index in chosen]
    if dynamics == "auto" and are_sweeps(listed):
        dynamics = "static"
    if models is None:
        fits = [
            _own_fit(log, index, dynamics, saturation)
            for log, index in zip(listed, chosen, strict=True)
        ]
    else:
        fits = [models[index] for index in chosen]
    static = sum(model.is_static for model in fits) > len(fits) / 2
    dt = (
        None if static or not common_period(listed) else median_low(log.dt or 0.0 for log in listed)
    )
    fits = [model.resample(dt) if dt and model.dt != dt else model for model in fits]
    scales = _shared_scales(fits)

    best: _Fleet | None = None
    for cells in (16, 32, 64):
        logging.getLogger("knotwise").info("Pooling the fleet on %d cells.", cells)
        basis = Basis(0.0, 1.0, cells)
        trials = [
            _unit(*pair, scales, basis, static, dt) for pair in zip(listed, fits, strict=True)
        ]
        fleet = _pool(trials)
        if best is not None and fleet.cost > best.cost - 1.0:
            break
        best = fleet
    assert best is not None
    middle, spreads = _typical(best)
    given = fits[0].saturation if fits[0].saturation == fits[0].sensor_range else (None, None)
    typical = to_model(middle, scales, dt, fits[0].labels, known=as_range(given, "saturation"))
    modes, scores = _principal_components(best)
    poles = [to_model(t.candidate, scales, dt, typical.labels).pole for t in best.trials]
    # The mean curve was moved to a proper shape, and the units must not move with it.
    shift = scales.centre + scales.span * best.curves.mean(axis=0) - typical.spline.coefficients
    scores = scales.span * scores + modes @ best.trials[0].candidate.basis.gram(0) @ shift
    noise = scales.span * math.sqrt(float(np.median(best.noises)))
    names = _names(listed)
    return Prior(
        typical, modes, scores, names, np.array(poles), spreads, best.detail, noise, scales.span
    )


@dataclass(frozen=True)
class _Fleet:
    """Every unit estimated with the help of the others."""

    trials: list[Trial]
    curves: Array
    doubt: Array
    """The mean posterior covariance of a unit's coefficients."""
    noises: Array
    detail: float
    cost: float
    """Minus twice the log likelihood of a unit given the others, on average."""


def _usual_commands(logs: list[Log]) -> Mask:
    """Tell which logs command their unit on the fleet's scale, and say which do not.

    The prior's range decides what `next_commands` may play, so one log in percent must not set it.
    """
    ends = np.array([(log.command.min(), log.command.max()) for log in logs])
    spans = ends[:, 1] - ends[:, 0]
    middle = np.argsort(spans, kind="stable")[(len(logs) - 1) // 2]
    usual = np.abs(ends - ends[middle].mean()).max(axis=1) <= 2.0 * spans[middle]
    if not spans[middle] or usual.all():
        return np.ones(len(logs), dtype=bool)
    odd = ", ".join(f"{logs[i].source} (number {i + 1})" for i in np.flatnonzero(~usual)[:5])
    low, high = ends[middle]
    cause = f"The commands of {odd} go far beyond the others' {low:g} to {high:g}"
    if usual.sum() < 2:
        raise FitError(f"{cause}. Check their unit.")
    logging.getLogger("knotwise").warning("%s. Left out of the prior.", cause)
    return np.asarray(usual)


def _own_fit(log: Log, index: int, dynamics: DynamicsChoice, saturation: Range | None) -> Actuator:
    try:
        return fit_actuator(log, dynamics=dynamics, saturation=saturation)
    except FitError as error:
        raise FitError(f"Log number {index + 1} of the fleet: {error}") from None


def _shared_scales(models: Sequence[Actuator]) -> Scales:
    ranges = np.array([model.command_range for model in models])
    ends = np.array([np.sort(model.curve(model.spline.branch())) for model in models])
    low, high = np.median(ends, axis=0).tolist()
    if len({len(model.conditions) for model in models}) > 1:
        raise FitError("Every log of a fleet must have the same conditions.")
    references = np.median([[c.reference for c in model.conditions] for model in models], axis=0)
    command_range = float(ranges[:, 0].min()), float(ranges[:, 1].max())
    return Scales(command_range, (low + high) / 2, high - low, references, np.ones(len(references)))


def _unit(
    log: Log, model: Actuator, scales: Scales, basis: Basis, static: bool, dt: float | None
) -> Trial:
    """Return a unit's own model, on the fleet's basis, run through its log."""
    problem = prepare([log], static, dt, scales, model.labels)[0].excerpt(_UNIT_ROWS)
    return own_trial(problem, model, scales, basis)


def _pool(trials: list[Trial]) -> _Fleet:
    """Estimate the units and their covariance in turn (expectation-maximisation).

    A unit's own fit smooths away what its one log cannot resolve. This brings that back.
    """
    basis = trials[0].candidate.basis
    rows = np.array([trial.correlation_rows for trial in trials])
    counts = np.array([trial.readings for trial in trials])
    noises = np.array([max(trial.gram[-1, -1], 0.0) for trial in trials]) / counts + 1e-9
    noises = np.maximum(noises, np.median(noises))
    doubt = np.zeros((basis.size, basis.size))
    for _ in range(4):
        curves = np.array([trial.candidate.coefficients for trial in trials])
        precision = np.linalg.inv(np.cov(curves.T) + doubt + 3e-4 * smooth_covariance(basis))
        pulls = (curves.mean(axis=0) - curves) @ precision
        units = zip(trials, pulls, noises * rows, strict=True)
        updates = [_update(trial, precision.astype(np.float64), *more) for trial, *more in units]
        trials = [trial for trial, _, _ in updates]
        doubt = np.mean([covariance for _, covariance, _ in updates], axis=0)
        spare = np.maximum(counts - np.array([used for _, _, used in updates]), 0.05)
        squares = np.array([max(trial.gram[-1, -1], 0.0) for trial in trials])
        # A short log leans on the fleet for its noise level.
        noises = (squares + 10.0 * np.median(squares / spare)) / (spare + 10.0) + 1e-9
    curves = np.array([trial.candidate.coefficients for trial in trials])
    costs = [_left_out_cost(trials, curves, noises * rows, detail) for detail in _DETAILS]
    return _Fleet(trials, curves, doubt, noises, float(_DETAILS[np.argmin(costs)]), min(costs))


def _update(
    trial: Trial, precision: Array, pull: Array, variance: float
) -> tuple[Trial, Array, float]:
    """Return a unit at its posterior mean, its curve's covariance, and the freedoms it used."""
    free = len(trial.candidate.free)
    information = trial.gram[:-1, :-1] / variance
    hessian, moment = information.copy(), trial.gram[-1, :-1] / variance
    hessian[free:, free:] += precision
    hessian[range(free), range(free)] += 10.0
    moment[free:] += pull
    covariance = np.asarray(np.linalg.inv(hessian), dtype=np.float64)
    moved = linearise(trial.problem, advance(trial, covariance @ moment))
    return moved, covariance[free:, free:], float((covariance * information).sum())


def _left_out_cost(trials: list[Trial], curves: Array, variances: Array, detail: float) -> float:
    """Score `detail` by how well each of some units is predicted from its neighbours."""
    basis = trials[0].candidate.basis
    tested = np.unique(np.linspace(0, len(trials) - 1, 24).astype(int))
    every = Mixture.of(basis, curves, neighbours(basis, curves)[tested, 1:], detail**2)
    costs = []
    for place, index in enumerate(tested):
        trial, free = trials[index], len(trials[index].candidate.free)
        own = replace(every, groups=every.groups[[place]])
        gram = trial.gram / variances[index]
        cost = own.posterior(gram, curves[index], np.zeros(free), np.ones(free)).cost
        costs.append(cost + trial.readings * math.log(variances[index]))
    return float(np.mean(costs))


def _principal_components(fleet: _Fleet) -> tuple[Array, Array]:
    """Return the modes that stand clear of the units' own uncertainty, and their scores."""
    root = np.linalg.cholesky(fleet.trials[0].candidate.basis.gram(0))
    centred = (fleet.curves - fleet.curves.mean(axis=0)) @ root
    _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    doubts = ((directions @ root.T @ fleet.doubt @ root) * directions).sum(axis=1)
    clear = sizes**2 / len(centred) > np.maximum(0.05 * doubts, 1e-10)
    directions = directions[: 1 + int(np.flatnonzero(clear).max(initial=0))]
    directions *= np.where(directions.sum(axis=1) < 0.0, -1.0, 1.0)[:, None]
    return np.linalg.solve(root.T, directions.T).T, centred @ directions.T


def _typical(fleet: _Fleet) -> tuple[Candidate, dict[str, float]]:
    """Return the unit with the parts that most have, and the spread of each fitted parameter."""
    candidates = [trial.candidate for trial in fleet.trials]
    table = np.array([candidate.slots for candidate in candidates])
    votes = Counter(slot for candidate in candidates for slot in candidate.free)
    slots, spreads = np.array(ABSENT + (0.0,) * (table.shape[1] - FORM_SIZE)), {}
    for slot, values in enumerate(table.T):
        present = values[(values != slots[slot]) | (slot in (LATENCY, SPEED))]
        if len(present) > len(values) / 2:
            slots[slot] = np.median(present)
        varies = slot == LATENCY and np.ptp(np.percentile(values, [10, 90])) > 0.0
        if votes[slot] > len(values) / 2 or varies:
            spread = math.sqrt(np.mean((present - slots[slot]) ** 2) * (1.0 + 4.0 / len(present)))
            spreads[slot_name(slot)] = spread + 0.02 * (
                abs(slots[slot]) if slot >= FORM_SIZE else 1
            )
    curve = nearest_with_shape(fleet.curves.mean(axis=0), may_turn=True)
    return replace(candidates[0], slots=slots, coefficients=curve), spreads


def _names(logs: list[Log]) -> tuple[str, ...]:
    """Name the units after their files, or number them."""
    names = [PurePath(log.source).stem for log in logs]
    unique = len(set(names)) == len(names)
    return tuple(names if unique else (f"unit {number}" for number in range(1, len(names) + 1)))
