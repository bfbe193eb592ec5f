"""A model against a linear baseline, on data that neither has seen wherever there is any."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from threading import get_ident

import numpy as np

from .._core.errors import FitError, LogError
from .._model import Model
from ..logs import Log
from .runs import Run, free_runs
from .splitting import split

Fit = Callable[[list[Log]], Model]


@dataclass(frozen=True)
class Errors:
    """The RMS errors of a model and of its baseline, if one could be fitted."""

    model: float
    baseline: float | None


@dataclass(frozen=True)
class Comparison:
    """The `runs` to judge by, with an `account` of where they come from."""

    runs: list[Run]
    account: str
    fitted: Errors
    """On the logs of the fit."""
    held_out: Errors | None
    """On `runs`, or None where those are the logs of the fit."""

    @property
    def errors(self) -> Errors:
        """The errors of `runs`."""
        return self.held_out or self.fitted


def compare(
    model: Model, logs: list[Log], test: list[Log], refit: Fit | None, fit_baseline: Fit
) -> Comparison:
    """Judge `model` by `test`, or else by a `refit` without part of `logs`, or else by `logs`."""
    logging.getLogger("knotwise").info("Fitting a linear model to compare with.")
    baseline = _attempt(lambda: fit_baseline(logs))
    fitted = _errors(model, baseline, logs)
    seen = any(_same_rows(tested, log) for tested in test for log in logs)
    if test and not seen:
        account = "Neither this model nor the linear one saw the test data."
        held_out = _errors(model, baseline, test)
        return Comparison(free_runs(model, test, baseline), account, fitted, held_out)
    if seen:
        reason = "A test log is also among the fitted logs"
    elif refit is None:
        reason = "The model holds no record of a fit that can be repeated without these rows"
    elif (parts := split(logs, model.is_static)) is None:
        reason = "There are too few rows or command levels to hold any out"
    else:
        logging.getLogger("knotwise").info("Refitting without %s, to test on it.", parts.phrase)
        stand_in = _attempt(lambda: refit(parts.kept))
        linear = _attempt(lambda: fit_baseline(parts.kept))
        if stand_in and (runs := free_runs(stand_in, parts.held, linear)):
            account = (
                f"No test log was given, so both models were fitted again without {parts.phrase}, "
                "and are judged on that part. The summary and the curve use all the data."
            )
            return Comparison(runs, account, fitted, _errors(stand_in, linear, parts.held))
        reason = f"The fit could not be repeated without {parts.phrase}"
    account = f"Nothing is held out. {reason}. Expect larger errors on a new log."
    return Comparison(free_runs(model, logs, baseline), account, fitted, None)


def _same_rows(first: Log, second: Log) -> bool:
    same_commands = np.array_equal(first.command, second.command)
    return same_commands and np.array_equal(first.output, second.output, equal_nan=True)


def _errors(model: Model, baseline: Model | None, logs: list[Log]) -> Errors:
    return Errors(model.score(logs), baseline.score(logs) if baseline else None)


def _attempt(fit: Callable[[], Model]) -> Model | None:
    """Return None where a side fit fails: the page says so, and the user's model still stands."""
    logger, thread = logging.getLogger("knotwise"), get_ident()

    def is_news(record: logging.LogRecord) -> bool:
        """The user's own fit has given its warnings already."""
        return record.levelno < logging.WARNING or record.thread != thread

    logger.addFilter(is_news)
    try:
        return fit()
    except (FitError, LogError, ArithmeticError, np.linalg.LinAlgError) as error:
        logger.debug("A comparison fit failed: %s", error)
        return None
    finally:
        logger.removeFilter(is_news)
