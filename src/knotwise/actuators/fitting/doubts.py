"""Mistakes in the logs that show only once a model has been fitted, and fits badly."""

from contextlib import suppress

import numpy as np

from ..._core.errors import FitError
from ..._model import sources
from ...logs import Log
from ...splines import Basis
from ..model import Actuator
from .curve import FIRST_CELLS
from .problem import prepare
from .stages import Stages

POOR = 0.02
"""A fit that leaves this share of the output's variance is worth doubting."""
_FEWEST_ROWS, _MOST_ROWS, _MOST_LOGS = 100, 2**14, 8
_USELESS, _FAR_BETTER = 0.5, 0.1


def require_order(logs: list[Log], unexplained: float) -> None:
    """Refuse logs in which the output explains the command far better than the other way round."""
    log = max(logs, key=len)[:_MOST_ROWS]
    if len(log) < _FEWEST_ROWS or np.isnan(log.output).any():
        return
    # A command that rests while the output flickers is no measurement.
    if np.count_nonzero(np.diff(log.command)) < 0.9 * np.count_nonzero(np.diff(log.output)):
        return
    swapped = Log(log.output, log.command, log.dt, time=log.time)
    if _unexplained(swapped) < _FAR_BETTER * unexplained:
        raise FitError(
            f"In {sources(logs)}, the command {log.labels.command.name!r} follows the output "
            f"{log.labels.output.name!r} and does not lead it. Swap the two columns. If they are "
            "right and a controller was running, record some changes of its target."
        )


def require_agreement(logs: list[Log], model: Actuator) -> None:
    """Refuse logs of which one has a good model of its own, and gains little from `model`."""
    for log in sorted(logs, key=len)[-_MOST_LOGS:] if len(logs) > 1 else ():
        log = log[:_MOST_ROWS]
        if len(log) < _FEWEST_ROWS or log.conditions or np.isnan(log.output).all():
            continue
        left = np.nanvar(model.predict(log) - log.output) / (np.nanvar(log.output) or np.inf)
        if left > _USELESS and _unexplained(log) < _FAR_BETTER * _USELESS:
            raise FitError(
                f"{log.source} follows a law that is far from that of the other logs. Check that "
                "all are of one device, with the same units and signs. If its surroundings differ, "
                "log them as conditions."
            )


def _unexplained(log: Log) -> float:
    """Return the share of the output's variance that a curve, a lag and a dead time leave."""
    with suppress(FitError):
        problem = prepare([log], False, log.dt)[0]
        return Stages(problem, Basis(0.0, 1.0, FIRST_CELLS), {}, True).start().unexplained
    return 1.0
