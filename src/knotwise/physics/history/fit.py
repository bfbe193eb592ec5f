"""Choosing a window and how far to shrink, by holding out parts of the training data."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices, Mask, as_count
from ..._core.errors import ArgumentError, FitError, LogError
from ..._core.threads import one_thread
from .. import limits
from .arm import term_names
from .balance import balanced_weights
from .features import bump, filter_bank
from .model import History, require_period
from .normals import Solution
from .problem import Problem
from .record import Record, Records, as_records

_WINDOWS = tuple(2**power for power in range(10))
_PENALTIES = (math.inf, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
_WORTH = 0.98
"""A longer window or a weaker penalty must bring the held-out squares down to this share."""
_FEWEST_ROWS = 16


@one_thread
def fit_history(records: Records, *, links: int = 0, window: int | None = None) -> History:
    """Learn outputs from the recent past of the inputs.

    Physical terms are fitted freely. Lines in the inputs, and then bends, are added only as far
    as they help to predict held-out training data.

    Parameters
    ----------
    records : Record, Log or a list of them
        The inputs of a log are its command and then its conditions.
    links : int, optional
        Adds the rigid-body terms of a planar arm. The first `links` inputs are its joint angles
        in radians, from the base outwards and zero when hanging, and the outputs are its torques.
    window : int, optional
        The rows that the filters span. By default the best power of two up to 512.
    """
    parts = as_records(records)
    links = as_count(links, "links", limits.MAX_LINKS, least=0)
    window = None if window is None else as_count(window, "window", limits.MAX_WINDOW)
    _check(parts, links)
    _check_size(parts, links)
    problem = Problem(parts, links)
    windows = _windows(problem, window)
    tested = problem.usable(windows[-1])
    folds = problem.folds(tested)
    # The widest comes first and so wins ties, since it leaves the least noise in the terms.
    widths = [width for width in _WINDOWS[::-1] if width <= windows[-1] and problem.terms.size]
    balances = {width: balanced_weights(problem, width, folds) for width in widths}
    trials = (_Trial(problem, length, tested, folds, balances) for length in windows)
    return reduce(
        lambda best, trial: trial if trial.squares < _WORTH * best.squares else best, trials
    ).model()


class _Setting(NamedTuple):
    lines: float
    bends: float
    balance: int | None
    """The width of the balance that gives the terms' weights, or None to fit them to predict."""


class _Trial:
    """One window, with the setting that suits it. All windows are scored on the `tested` rows."""

    def __init__(
        self,
        problem: Problem,
        window: int,
        tested: Mask,
        folds: Indices,
        balances: dict[int, list[Array]],
    ) -> None:
        self.problem, self.filters, self.balances = problem, filter_bank(window), balances
        self.usable, self.tested, self.folds = problem.usable(window), tested, folds
        self.tests, shares = [], []
        for fold in range(folds.max() + 1):
            self.tests.append(problem.normals(self.filters, tested & (folds == fold)))
            early = self.usable & ~tested & (folds == fold)
            extra = [problem.normals(self.filters, early)] if early.any() else []
            shares.append(reduce(add, extra, self.tests[-1]))
        total = reduce(add, shares)
        self.trains = [*(total - share for share in shares), total]
        # A smooth start keeps noisy terms from being dismissed before the smoother is found.
        self.start = np.asarray(np.linalg.lstsq(self.filters.T, bump(window))[0])
        self.tried: dict[_Setting, float] = {}
        self.setting = self._search()
        self.squares = self._squares(self.setting)

    def _solve(self, fold: int, setting: _Setting) -> Solution:
        """Return the fit without `fold`, or to all rows for -1."""
        ridge = self.problem.penalties(self.filters, setting.lines, setting.bends)
        held = self.balances[setting.balance][fold] if setting.balance else None
        return self.trains[fold].solve(self.usable.sum() * ridge, self.start, held)

    def _squares(self, setting: _Setting) -> float:
        if setting not in self.tried:
            total = sum(test.squares(self._solve(k, setting)) for k, test in enumerate(self.tests))
            # Rounding must not decide between exact fits.
            self.tried[setting] = max(total, 1e-12 * self.tested.sum())
        return self.tried[setting]

    def _pick(self, options: Sequence[_Setting], patience: float = math.inf) -> _Setting:
        """Return the best of `options`, simplest first, giving up after `patience` worse ones."""
        best, misses = options[0], 0
        for option in options[1:]:
            if self._squares(option) < _WORTH * self._squares(best):
                best = option
            misses = misses + 1 if self._squares(option) > self._squares(best) else 0
            if misses >= patience:
                break
        return best

    def _search(self) -> _Setting:
        """Choose the balance and the two penalties in turn, twice over."""
        best = _Setting(math.inf, math.inf, None)
        for _ in range(2):
            best = self._pick([best._replace(balance=width) for width in (*self.balances, None)])
            best = self._pick([best._replace(lines=penalty) for penalty in _PENALTIES], 3)
            best = self._pick([best._replace(bends=penalty) for penalty in _PENALTIES], 3)
        return best

    def model(self) -> History:
        """Return the fit to all rows."""
        return self.problem.model(self.filters, self._solve(-1, self.setting), self._validation())

    def _validation(self) -> Array:
        problem, errors = self.problem, []
        for fold in range(len(self.tests)):
            model = problem.model(self.filters, self._solve(fold, self.setting), problem.spread)
            errors.append(model.errors(problem.records, 0)[self.tested & (self.folds == fold)])
        return np.asarray(np.sqrt(np.mean(np.vstack(errors) ** 2, axis=0)))


def _windows(problem: Problem, window: int | None) -> list[int]:
    """Return the windows to try. None may cost more than a quarter of the rows."""
    rows = int(problem.usable(window or 1).sum())
    if rows < _FEWEST_ROWS:
        raise FitError(
            f"Only {rows} rows have every output and a whole window behind them, and "
            f"{_FEWEST_ROWS} are needed. Record a longer log, or shorten the window."
        )
    return [window] if window else [w for w in _WINDOWS if problem.usable(w).sum() >= 0.75 * rows]


def _check(records: Sequence[Record], links: int) -> None:
    widths = [record.widths for record in records]
    for place, record in enumerate(records):
        require_period(record, records[0].dt)
        if widths[place] != widths[0]:
            raise LogError(
                f"Record {place} has {widths[place]} inputs, outputs, terms and channels, where "
                f"the first has {widths[0]}. Give every record the same signals."
            )
    inputs, outputs, *_ = widths[0]
    if links not in (0, outputs) or links > inputs:
        raise ArgumentError(
            f"An arm of {links!r} links needs that many angles first among the inputs, and that "
            f"many torques as outputs, but there are {inputs} inputs and {outputs} outputs."
        )
    if all(np.isnan(record.outputs).any(axis=1).all() for record in records):
        raise LogError("No row has a reading of every output. Fit the outputs one at a time.")


def _check_size(records: Sequence[Record], links: int) -> None:
    inputs, outputs, terms, channels = records[0].widths
    rows, terms = sum(map(len, records)), terms + len(term_names(links))
    limits.require_rows(rows, "these records")
    for count, limit, what in (
        (inputs * max(channels, 1), limits.MAX_MAPS, "inputs" + " times channels" * bool(channels)),
        (outputs, limits.MAX_OUTPUTS, "outputs"),
        (terms, limits.MAX_TERMS, "terms"),
        (rows * (inputs + outputs * (1 + terms + channels)), limits.MAX_VALUES, "numbers"),
    ):
        limits.require_at_most(count, limit, f"{what} to fit", "Leave some out")
