"""Logs of one device on occasions that differ in gain or offset, as supply and ambient make them.

One law for all would bend its dynamics to explain the differences.
"""

import logging
from dataclasses import replace

import numpy as np

from ..._core.arrays import Array
from ..._model import sources
from ...logs import Log
from ...splines import Spline
from ..conditions import condition_effect
from ..model import Actuator
from .problem import MAX_CONDITIONS

MOST_LOGS, MOST_ROWS = MAX_CONDITIONS + 1, 10**6
"""Each log but the first takes a column as long as all of them."""
_FAR_BETTER, _MOST_GAIN, _LEAST_SHARE = 0.4, 2.0, 0.1


def tagged(logs: list[Log]) -> list[Log]:
    """Return `logs` with conditions that tell them apart."""
    return [
        Log(
            log.command,
            log.output,
            log.dt,
            time=log.time,
            conditions={name: np.full(len(log), tag) for name, tag in _tags(row).items()},
            labels=log.labels,
            source=log.source,
        )
        for log, row in zip(logs, np.eye(len(logs)), strict=True)
    ]


def averaged(each: Actuator, one: Actuator, logs: list[Log]) -> Actuator | None:
    """Return the mean law of `each`, if it fits the `tagged` `logs` far better than `one` does."""
    if each.evidence is None or each.score(logs) > _FAR_BETTER * one.score(logs):
        return None
    gains, offsets = condition_effect(each, _tags(np.eye(len(logs))), (len(logs),))
    # An idle log shows its level but not its gain, and a brief one has little say in either.
    rows, reaches, middles = np.array(
        [(len(g), np.ptp(g.command), g.command.mean()) for g in logs]
    ).T
    says = np.minimum(rows, np.median(rows))
    shown = (reaches >= _LEAST_SHARE * reaches.max()) & (says >= _LEAST_SHARE * says.max())
    if not shown.any() or gains[shown].max() > _MOST_GAIN * gains[shown].min():
        return None
    # Over different commands, gains could stand in for the bend of the curve.
    if np.ptp(gains[shown]) > 0.1 and reaches[shown].min() < 0.6 * np.ptp(each.command_range):
        return None
    gain = gains[shown].mean()
    offset = np.average((gains - gain) * each.spline(middles) + offsets, weights=says)
    commands = np.linspace(*each.command_range, len(each.evidence.curve_spread))
    laws = np.outer(each.spline(commands), gains - gain) + offsets - offset
    spread = np.sqrt(np.mean(laws[:, shown] ** 2, axis=1))
    logging.getLogger("knotwise").warning(
        "%s: The logs differ in gain or offset, with a spread of up to %.3g. The model is their "
        "mean. To follow the cause, log it as a condition.",
        sources(logs),
        spread.max(),
    )
    evidence = replace(
        each.evidence,
        curve_spread=np.hypot(each.evidence.curve_spread, spread),
        misfit=float(np.hypot(each.evidence.misfit, spread.mean())),
    )
    curve = Spline(each.spline.basis, gain * each.spline.coefficients + offset)
    return replace(each, spline=curve, conditions=(), labels=one.labels, evidence=evidence)


def _tags(rows: Array) -> dict[str, Array]:
    """Name all but the first of `rows`. The first log is the one with no tag."""
    return {f"occasion {number}": row for number, row in enumerate(rows[1:], 2)}
