"""Choosing a window and how far to shrink, by holding out parts of the training data."""

import math
from collections.abc import Sequence
from functools import cache, reduce
from numbers import Integral
from operator import add

import numpy as np

from ..._core.arrays import Array, Mask
from ..._core.errors import ArgumentError, FitError, LogError
from ..._core.threads import one_thread
from .features import filter_bank
from .model import History, require_period
from .normals import Normals, Solution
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
    _check(parts, links, window)
    problem = Problem(parts, int(links))
    windows = _windows(problem, window)
    tested, best = problem.usable(windows[-1]), None
    for length in windows:
        trial = _Trial(problem, length, tested)
        if best is None or trial.squares < _WORTH * best.squares:
            best = trial
    assert best is not None
    return best.model()


class _Trial:
    """One window, with the penalties that suit it. All windows are scored on the `tested` rows."""

    def __init__(self, problem: Problem, window: int, tested: Mask) -> None:
        self.problem, self.filters = problem, filter_bank(window)
        self.usable, self.tested, self.folds = problem.usable(window), tested, problem.folds(tested)
        self.tests, self.shares = [], []
        for fold in range(self.folds.max() + 1):
            self.tests.append(problem.normals(self.filters, tested & (self.folds == fold)))
            early = self.usable & ~tested & (self.folds == fold)
            extra = [problem.normals(self.filters, early)] if early.any() else []
            self.shares.append(reduce(add, extra, self.tests[-1]))
        self.total = reduce(add, self.shares)
        self.trains = [self.total - share for share in self.shares]
        # A smooth start keeps noisy terms from being dismissed before the smoother is found.
        bump = np.hanning(window + 2)[1:-1]
        self.start = np.linalg.lstsq(self.filters.T, bump / bump.sum())[0]
        self.squares, self.penalties = self._search()

    def _solve(self, normals: Normals, penalties: tuple[float, float]) -> Solution:
        ridge = self.usable.sum() * self.problem.penalties(self.filters, *penalties)
        return normals.solve(ridge, self.start)

    def _search(self) -> tuple[float, tuple[float, float]]:
        """Choose the penalty on lines, then on bends, then on lines again."""

        @cache
        def squares(penalties: tuple[float, float]) -> float:
            pairs = zip(self.trains, self.tests, strict=True)
            floor = 1e-12 * self.tested.sum()  # Rounding must not decide between exact fits.
            return max(floor, sum(test.squares(self._solve(t, penalties)) for t, test in pairs))

        def pick(options: list[tuple[float, float]]) -> tuple[float, float]:
            best, misses = options[0], 0
            for option in options[1:]:
                if squares(option) < _WORTH * squares(best):
                    best = option
                misses = misses + 1 if squares(option) > squares(best) else 0
                if misses == 3:
                    break
            return best

        lines, _ = pick([(penalty, math.inf) for penalty in _PENALTIES])
        _, bends = pick([(lines, penalty) for penalty in _PENALTIES])
        best = pick([(penalty, bends) for penalty in _PENALTIES])
        return squares(best), best

    def model(self) -> History:
        """Return the fit to all rows."""
        solution = self._solve(self.total, self.penalties)
        return self.problem.model(self.filters, solution, self._validation())

    def _validation(self) -> Array:
        problem, errors = self.problem, []
        for fold, train in enumerate(self.trains):
            model = problem.model(self.filters, self._solve(train, self.penalties), problem.spread)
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
    return (
        [int(window)] if window else [w for w in _WINDOWS if problem.usable(w).sum() >= 0.75 * rows]
    )


def _check(records: Sequence[Record], links: int, window: int | None) -> None:
    if window is not None and not (isinstance(window, Integral) and window > 0):
        raise ArgumentError(f"window must be a whole number of rows above zero, not {window!r}.")
    widths = [
        (r.inputs.shape[1], r.outputs.shape[1], r.terms.shape[2], r.mixing.shape[2])
        for r in records
    ]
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
