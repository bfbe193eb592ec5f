"""Patching a fitted model from a short new log."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg

from ..._core.arrays import Array, as_positive
from ..._core.errors import ArgumentError, FitError
from ..._model import WARMUP_ROWS, Logs, as_logs, sources
from ...actuators import Actuator
from ...logs import Log
from .correction import Correction, guarded_share

_LEAST_READINGS, _ROUNDS, _SPIKE = 4, 8, 5.0
_WEIGHTS = np.logspace(-9, 3, 49)
"""The penalty weights that are tried, over the largest eigenvalue of the data's Gram."""


def patch(model: Actuator, logs: Logs, *, reach: float | None = None) -> Actuator:
    """Return `model` with its curve refitted to `logs` near their commands, and the same elsewhere.

    The curve changes within `reach` of a logged command, by default a tenth of the model's range.
    It keeps its direction, so it moves no further than the untouched curve on either side allows.
    The dynamics, limits and uncertainty stay as they were fitted.
    """
    if not isinstance(model, Actuator):
        raise ArgumentError("patch takes a model from fit_actuator, and then a log.")
    logs, reach = as_logs(logs), _checked_reach(model, reach)
    commands = np.concatenate([log.command for log in logs])
    correction = Correction.near(model.spline, commands, reach)

    def errors_of(amounts: Array) -> Array:
        return _errors(replace(model, spline=correction.spline(amounts)), logs)

    if (readings := len(_errors(model, logs))) < _LEAST_READINGS:
        raise FitError(
            f"{sources(logs)} has {readings} readings after the warm-up, and a patch needs "
            f"{_LEAST_READINGS}. Record a longer log."
        )
    return replace(model, spline=correction.spline(_descend(correction, errors_of, 2.0 * reach)))


def _checked_reach(model: Actuator, reach: float | None) -> float:
    low, high = model.command_range
    reach = (high - low) / 10.0 if reach is None else as_positive(reach, "reach")
    if reach < (high - low) / 100.0:
        raise ArgumentError(
            f"reach must be at least {(high - low) / 100.0:.3g}, a hundredth of the model's "
            f"command range, not {reach:g}."
        )
    return reach


def _errors(model: Actuator, logs: list[Log]) -> Array:
    """Return the free-run errors, without the rows that answer commands from before each log."""
    parts = []
    for log in logs:
        ratio = model.dt / log.dt if model.dt and log.dt else 1.0
        warmup = math.ceil(model.dynamics.latency * ratio) + min(WARMUP_ROWS, len(log) // 8 + 1)
        parts.append(model.predict(log, warmup) - log.output)
    errors = np.concatenate(parts)
    return errors[~np.isnan(errors)]


def _descend(correction: Correction, errors_of: Callable[[Array], Array], length: float) -> Array:
    """Take guarded Gauss-Newton steps. Differences of whole runs serve every structure alike."""
    amounts, penalty = np.zeros(len(correction.free)), correction.penalty(length)
    nudge = 1e-6 * (np.ptp(correction.parent.coefficients) or 1.0)
    errors = errors_of(amounts)
    trust = np.ones(len(errors))
    # Alternate stretches put the same commands in both blocks, even in a sweep.
    second = np.arange(len(errors)) // (len(errors) // 16 + 1) % 2 == 1
    for _ in range(_ROUNDS):
        nudged = amounts + nudge * np.eye(len(amounts))
        design = trust[:, None] * np.array([errors_of(a) - errors for a in nudged]).T / nudge
        unpatched = trust * errors - design @ amounts
        if not (design.any() and unpatched.any()):
            break
        gram = design.T @ design + _weight(design, unpatched, penalty) * penalty
        proposal = correction.solve(gram, -design.T @ unpatched)
        share = guarded_share((unpatched[b], design[b] @ proposal) for b in (second, ~second))
        step, amounts = share * proposal - amounts, share * proposal
        errors = errors_of(amounts)
        if np.abs(step).max() < 10.0 * nudge:
            break
        usual = _SPIKE * np.median(np.abs(errors)) + nudge
        trust = usual / np.maximum(np.abs(errors), usual)
    return amounts


def _weight(design: Array, errors: Array, penalty: Array) -> float:
    """Return the penalty's weight of greatest marginal likelihood, whatever the noise."""
    sizes, modes = scipy.linalg.eigh(design.T @ design, penalty)
    weights = sizes.max() * _WEIGHTS[:, None]
    explained = ((modes.T @ (design.T @ errors)) ** 2 / (sizes + weights)).sum(axis=1)
    left = np.maximum(1.0 - explained / (errors @ errors), 1e-14)
    costs = len(errors) * np.log(left) + np.log1p(sizes / weights).sum(axis=1)
    return float(weights[costs.argmin(), 0])
