"""Choosing a window and how far to shrink, by holding out parts of the training data."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from ..._core.arrays import Array, Indices, Mask, as_count
from ..._core.errors import ArgumentError, FitError, LogError
from ..._core.threads import one_thread
from .. import limits
from .arm import term_names
from .balance import balanced_weights, require_radians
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
_PATIENCE, _EXACT = 3, 1e-12
_ALWAYS_TRIED, _FEWEST_FOR_HINT = 4, 2048
_PROMISE, _HINT_PENALTIES = 0.997, (3.0, 0.1, 1e-3)
"""A longer window is tried if a rough fit to the errors brings their squares down to this share."""
_BLOCK, _BLOCKS_IN_FOLD = 512, 4
"""The excerpt that the rough fit sees."""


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
    best = _Trial(problem, windows[0], tested, folds, balances, _SIMPLEST)
    # A longer smoother can reveal terms that no shorter one did, and few rows give no clear hint.
    try_all = problem.terms.size > 0 or problem.inputs.size < _FEWEST_FOR_HINT
    for length in windows[1:]:
        if try_all or length <= max(_ALWAYS_TRIED, 2 * best.window) or best.gains_from(length):
            trial = _Trial(problem, length, tested, folds, balances, best.setting)
            best = trial if trial.squares < _WORTH * best.squares else best
    return best.model()


class _Setting(NamedTuple):
    lines: float
    bends: float
    balance: int | None
    """The width of the balance that gives the terms' weights, or None to fit them to predict."""


_SIMPLEST = _Setting(math.inf, math.inf, None)


class _Trial:
    """One window, with the setting that suits it. All windows are scored on the `tested` rows."""

    def __init__(
        self,
        problem: Problem,
        window: int,
        tested: Mask,
        folds: Indices,
        balances: dict[int, list[Array]],
        near: _Setting,
    ) -> None:
        self.problem, self.window, self.balances = problem, window, balances
        self.filters = filter_bank(window)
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
        self.setting = self._search(near)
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
            self.tried[setting] = max(total, _EXACT * self.tested.sum())
        return self.tried[setting]

    def _pick(self, options: Sequence[_Setting]) -> _Setting:
        """Return the best of `options`, of which the simplest come first."""
        return reduce(
            lambda best, new: new if self._squares(new) < _WORTH * self._squares(best) else best,
            options,
        )

    def _walk(self, options: Sequence[_Setting], start: _Setting) -> _Setting:
        """Pick among those `options` around `start` that could be better or as good."""
        first = last = options.index(start)
        least, misses = self._squares(start), 0
        # Columns that are left out may only show their worth under a much weaker penalty.
        while last + 1 < len(options) and misses < (1 if first else _PATIENCE):
            squares = self._squares(options[last := last + 1])
            gained = squares < (_PROMISE if first else 1.0) * least
            least, misses = min(least, squares), 0 if gained else misses + 1
        while first and _WORTH * self._squares(options[first]) <= least:
            least = min(least, self._squares(options[first := first - 1]))
        return self._pick(options[first : last + 1])

    def _search(self, best: _Setting) -> _Setting:
        """Choose the balance and the two penalties in turn, twice over, starting from `best`."""
        for _ in range(2):
            best = self._pick([best._replace(balance=width) for width in (*self.balances, None)])
            best = self._walk([best._replace(lines=penalty) for penalty in _PENALTIES], best)
            best = self._walk([best._replace(bends=penalty) for penalty in _PENALTIES], best)
        return best

    def gains_from(self, window: int) -> bool:
        """Tell whether the rows of a longer `window` predict any of the held-out errors."""
        problem, filters = self.problem.remainder(self._errors), filter_bank(window)
        tests = [problem.normals(filters, rows) for rows in self._excerpts]
        total, count = reduce(add, tests), sum(rows.sum() for rows in self._excerpts)
        trains = [total - test for test in tests]

        def squares(penalty: float) -> float:
            ridge, pairs = (
                count * problem.penalties(filters, penalty, penalty),
                zip(tests, trains, strict=True),
            )
            return sum(test.squares(train.solve(ridge, np.ones(1))) for test, train in pairs)

        plain = squares(math.inf)
        return plain > _EXACT * count and any(
            squares(p) < _PROMISE * plain for p in _HINT_PENALTIES
        )

    @cached_property
    def _errors(self) -> Array:
        """The errors of the tested rows while each was held out, over the outputs' spreads."""
        problem, errors = self.problem, np.zeros(self.problem.outputs.shape)
        for fold in range(len(self.tests)):
            model = problem.model(self.filters, self._solve(fold, self.setting), problem.spread)
            rows = self.tested & (self.folds == fold)
            errors[rows] = model.errors(problem.records, 0)[rows] / problem.spread
        return errors

    @cached_property
    def _excerpts(self) -> list[Mask]:
        """For each fold, blocks of rows that run from the worst fitted to the best."""
        excerpts, squares = [], np.sum(self._errors**2, axis=1)
        for fold in range(len(self.tests)):
            rows = np.flatnonzero(self.tested & (self.folds == fold))
            blocks = np.arange(len(rows)) // _BLOCK
            order = np.argsort(-np.bincount(blocks, squares[rows]))
            chosen = order[np.arange(_BLOCKS_IN_FOLD) * len(order) // _BLOCKS_IN_FOLD]
            excerpts.append(np.zeros_like(self.tested))
            excerpts[-1][rows[np.isin(blocks, chosen)]] = True
        return excerpts

    def model(self) -> History:
        """Return the fit to all rows."""
        validation = self.problem.spread * np.sqrt(np.mean(self._errors[self.tested] ** 2, axis=0))
        return self.problem.model(self.filters, self._solve(-1, self.setting), validation)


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
    if links:
        require_radians(max(records, key=len), links)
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
