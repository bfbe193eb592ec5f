"""Patching a fitted model from a short new log."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from ..._core.arrays import Array, as_positive
from ..._core.errors import ArgumentError, FitError, LogError
from ..._model import WARMUP_ROWS, Logs, as_logs, sources
from ...actuators import Actuator
from ...logs import Log
from ..comparing.glitches import without_spikes
from .correction import Correction, guarded_share

_LEAST_READINGS, _ROUNDS, _SPIKE = 4, 8, 5.0
_WEIGHTS = np.logspace(-9, 3, 49)
"""The penalty weights that are tried, over the largest eigenvalue of the data's Gram."""
_MATERIAL = 0.8
"""A fit is clearly better than another if it leaves under this share of its squared error."""


@dataclass(frozen=True)
class Mending:
    """A patched `model`, with its errors on the `rows` readings that it was patched from."""

    model: Actuator
    rows: int
    spikes: int
    reach: float
    old_rmse: float
    new_rmse: float
    held_back: bool
    """Whether a curve that was free to turn would have fitted clearly better."""

    @property
    def improved(self) -> bool:
        """Whether the error fell by over 1%."""
        return self.new_rmse < 0.99 * self.old_rmse


def patch(model: Actuator, logs: Logs, *, reach: float | None = None) -> Actuator:
    """Return `model` with its curve refitted to `logs` near their commands, and the same elsewhere.

    The curve changes within `reach` of a logged command. It keeps its direction, so it moves no
    further than the untouched curve on either side allows. The default reach is a tenth of the
    model's range, doubled as often as the change needs.
    The dynamics, limits and uncertainty stay as they were fitted. The "knotwise" logger warns of
    spikes that were set aside, and of a patch that was held back or gained nothing.
    """
    if not isinstance(model, Actuator):
        raise ArgumentError("patch takes a model from fit_actuator, and then a log.")
    logs = as_logs(logs)
    mending = mend(model, logs, reach)
    warn_about(mending, logs)
    return mending.model


def mend(model: Actuator, logs: Logs, reach: float | None = None) -> Mending:
    """Do the work of `patch` without its warnings, and return the figures too."""
    logs, first = as_logs(logs), _checked_reach(model, reach)
    for log in logs:
        _require_in_range(model, log)
    logs, spikes = without_spikes([model], logs)
    if len(before := _errors(model, logs)) < _LEAST_READINGS:
        raise FitError(
            f"{sources(logs)} has {len(before)} readings after the warm-up, and a patch needs "
            f"{_LEAST_READINGS}. Record a longer log."
        )
    commands = np.concatenate([log.command for log in logs])

    def within(distance: float) -> Mending:
        correction = Correction.near(model.spline, commands, distance)

        def patched(amounts: Array) -> Actuator:
            return replace(model, spline=correction.spline(amounts))

        amounts, held = _descend(correction, lambda a: _errors(patched(a), logs), 2.0 * distance)
        errors = _rms(before), _rms(_errors(patched(amounts), logs))
        return Mending(patched(amounts), len(before), spikes, distance, *errors, held)

    tried = [within(first)]
    while reach is None and tried[-1].held_back and tried[-1].reach < np.ptp(model.command_range):
        tried.append(within(2.0 * tried[-1].reach))
    least = min(each.new_rmse for each in tried)
    return next(each for each in tried if _MATERIAL * each.new_rmse**2 <= least**2)


def warn_about(mending: Mending, logs: list[Log]) -> None:
    """Log what the patched model alone would not show."""
    warn, source = logging.getLogger("knotwise").warning, sources(logs)
    if mending.spikes:
        warn("%s: Set aside %d of the readings as sensor spikes.", source, mending.spikes)
    if not mending.improved:
        warn(
            "%s: The patch changed next to nothing, and the RMS error is still %.3g. If that is "
            "more than noise, fit a new model.",
            source,
            mending.new_rmse,
        )
    if mending.held_back:
        warn(
            "%s: The curve cannot follow the readings without turning, at a reach of %.3g. Give a "
            "larger reach, or fit a new model.",
            source,
            mending.reach,
        )


def _require_in_range(model: Actuator, log: Log) -> None:
    low, high = model.command_range
    outside = np.abs(log.command - np.clip(log.command, low, high)) > (high - low) / 10.0
    if outside.mean() > 0.5:
        raise LogError(
            f"{log.source} has commands from {log.command.min():g} to {log.command.max():g}, "
            f"mostly outside the model's {low:g} to {high:g}. Check the column and its unit, or "
            "fit a new model."
        )


def _rms(errors: Array) -> float:
    return math.sqrt(errors @ errors / len(errors))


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


def _descend(
    correction: Correction, errors_of: Callable[[Array], Array], length: float
) -> tuple[Array, bool]:
    """Return the amounts after guarded Gauss-Newton steps, and whether the shape held them back.

    Differences of whole runs serve every structure alike.
    """
    amounts, penalty = np.zeros(len(correction.free)), correction.penalty(length)
    nudge = 1e-6 * (np.ptp(correction.parent.coefficients) or 1.0)
    errors, held_back = errors_of(amounts), False
    trust = np.ones(len(errors))
    # Alternate stretches put the same commands in both blocks, even in a sweep.
    second = np.arange(len(errors)) // (len(errors) // 16 + 1) % 2 == 1
    slopes = None
    for _ in range(_ROUNDS):
        if slopes is None:
            nudged = amounts + nudge * np.eye(len(amounts))
            slopes = np.array([errors_of(a) - errors for a in nudged]).T / nudge
        design = trust[:, None] * slopes
        unpatched = trust * errors - design @ amounts
        if not (design.any() and unpatched.any()):
            break
        gram = design.T @ design + _weight(design, unpatched, penalty) * penalty
        proposal = correction.solve(gram, -design.T @ unpatched)
        unshaped = np.linalg.solve(gram, -design.T @ unpatched)
        free, shaped = (_rms(unpatched + design @ each) for each in (unshaped, proposal))
        held_back = shaped > nudge and free**2 < _MATERIAL * shaped**2
        share = guarded_share((unpatched[b], design[b] @ proposal) for b in (second, ~second))
        step, amounts = share * proposal - amounts, share * proposal
        expected, errors = errors + slopes @ step, errors_of(amounts)
        if _rms(slopes @ step) < 0.01 * _rms(errors) + nudge:
            break
        # Without limits the run is linear in the curve, and the same differences serve again.
        slopes = slopes if _rms(errors - expected) < 0.1 * _rms(errors) else None
        usual = _SPIKE * np.median(np.abs(errors)) + nudge
        trust = usual / np.maximum(np.abs(errors), usual)
    return amounts, bool(held_back)


def _weight(design: Array, errors: Array, penalty: Array) -> float:
    """Return the penalty's weight of greatest marginal likelihood, whatever the noise."""
    sizes, modes = scipy.linalg.eigh(design.T @ design, penalty)
    weights = sizes.max() * _WEIGHTS[:, None]
    explained = ((modes.T @ (design.T @ errors)) ** 2 / (sizes + weights)).sum(axis=1)
    left = np.maximum(1.0 - explained / (errors @ errors), 1e-14)
    costs = len(errors) * np.log(left) + np.log1p(sizes / weights).sum(axis=1)
    return float(weights[costs.argmin(), 0])
