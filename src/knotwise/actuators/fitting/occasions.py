"""Logs of one device on occasions that differ in gain or offset, as supply and ambient make them.

One law for all would bend its dynamics to explain the differences.
"""

import logging
from dataclasses import replace

import numpy as np

from ..._model import sources
from ...logs import Log
from ...splines import Spline
from ..conditions import condition_effect
from ..model import Actuator

MOST_LOGS = 8
_FAR_BETTER, _MOST_GAIN = 0.4, 2.0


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
    """Return the mean law of a fit to `tagged(logs)`, if that is far better than `one` for all."""
    if each.evidence is None or each.score(tagged(logs)) > _FAR_BETTER * one.score(logs):
        return None
    gains, offsets = condition_effect(each, _tags(np.eye(len(logs))), (len(logs),))
    if gains.max() > _MOST_GAIN * gains.min():
        return None
    commands = np.linspace(*each.command_range, len(each.evidence.curve_spread))
    spread = (np.outer(each.spline(commands), gains) + offsets).std(axis=1)
    logging.getLogger("knotwise").warning(
        "%s: The logs differ in gain or offset, by up to %.3g about their mean. The model is that "
        "mean. To follow the cause, log it as a condition.",
        sources(logs),
        spread.max(),
    )
    evidence = replace(
        each.evidence,
        curve_spread=np.hypot(each.evidence.curve_spread, spread),
        misfit=float(np.hypot(each.evidence.misfit, spread.mean())),
    )
    curve = Spline(each.spline.basis, gains.mean() * each.spline.coefficients + offsets.mean())
    return replace(each, spline=curve, conditions=(), labels=one.labels, evidence=evidence)


def _tags(rows: np.typing.NDArray[np.float64]) -> dict[str, np.typing.NDArray[np.float64]]:
    """Name all but the first of `rows`. The first log is the one with no tag."""
    return {f"occasion {number}": row for number, row in enumerate(rows[1:], 2)}
