"""A model under trial, and its normal equations on a problem."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from ...._core.arrays import Array, Indices
from ...._core.errors import FitError
from ....splines import Basis
from ....splines.table import compile_table
from ...step import FORM_SIZE, LATENCY
from ..problem import FLOOR, FOLDS, Problem
from .lanes import aligned
from .memory import correlation_rows
from .products import NOTES, STATES
from .sensitivity import accumulate, eliminate_starts, to_form

ABSENT = (0.0, 0.0, 0.0, 0.0, math.inf, math.inf, 0.0, -math.inf, math.inf, -math.inf, math.inf)
"""The value of each slot of the form in a static map with no limits."""
_CHUNK = 128
"""The rows of J that are held at once. More would fall out of the fastest cache."""


class _Value:
    def but(self, **changes: Any) -> Self:
        """Return a changed copy. Unlike `replace`, this is quick and keeps what is cached."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy


@dataclass(frozen=True)
class Candidate(_Value):
    """Parameters in the fit's units, and which of them a step may move."""

    basis: Basis
    slots: Array
    """The form's slots, then a gain and an offset for each condition."""
    coefficients: Array
    starts: Array
    """Each run's initial level and velocity, and its side of the backlash from -1 to 1."""
    free: tuple[int, ...]
    smoothing: float = 0.0
    """The weight of the curve's curvature integral against the sum of squared errors."""
    shape: Array | None = None
    """The sign that each difference of neighbouring coefficients must have."""
    skip: int = 0
    """The rows before each run's initial state, which answer commands from before the log.

    It does not follow the latency by itself, or a longer one would win by dropping hard rows.
    """

    @property
    def latency(self) -> float:
        """The rows from a command to its first effect."""
        return float(self.slots[LATENCY])

    def freed(self, values: dict[int, float]) -> Self:
        """Return this candidate with more slots free, starting at `values`."""
        return self._setting(values, {*self.free, *values})

    def released(self, *slots: int) -> Self:
        """Return this candidate with more `slots` free, starting where they are."""
        return self._setting({}, {*self.free, *slots})

    def fixed(self, values: dict[int, float]) -> Self:
        """Return this candidate with some slots held at `values`."""
        return self._setting(values, set(self.free).difference(values))

    def _setting(self, values: dict[int, float], free: set[int]) -> Self:
        slots = self.slots.copy()
        for slot, value in values.items():
            slots[slot] = value
        return self.but(slots=slots, free=tuple(sorted(free)))


@dataclass(frozen=True)
class Trial(_Value):
    """A candidate's free run on a problem.

    Grams are over the free slots, the coefficients and, last, the residual.
    """

    problem: Problem
    candidate: Candidate
    prediction: Array
    gram: Array
    """For all readings, with the initial states eliminated."""
    folds: Array
    """For the readings of each fold, with the initial states held."""
    counts: Array
    lifts: Array
    readings: int
    squares: float
    """The sum of squared errors."""
    is_least: bool = False
    """Whether the candidate is known to minimise this pass's quadratic."""
    paths: list[tuple[float, float, Array, Array]] = field(default_factory=list)
    """Holds the fit at every smoothing, once found, for all trials from the same pass."""

    @cached_property
    def residual(self) -> Array:
        """Reading minus prediction, for the rows that have both."""
        residual = self.problem.output - self.prediction
        return residual if self.readings == len(residual) else residual[~np.isnan(residual)]

    @cached_property
    def correlation_rows(self) -> float:
        """How many readings it takes to make one independent error; 1 for white noise."""
        return correlation_rows(self.problem, self.prediction, self.residual)

    @property
    def unexplained(self) -> float:
        """The share of the variance of the readings that is left, from a sample of them."""
        sample = self.problem.filled[:: 1 + len(self.problem) // 4096]
        return self.squares / self.readings / max(float(sample.var()), FLOOR)

    @property
    def loss(self) -> float:
        """The penalised error for each reading."""
        bends = curvature_root(self.candidate.basis).dot(self.candidate.coefficients)
        return (self.squares + self.candidate.smoothing * float(bends.dot(bends))) / self.readings

    def having(self, **changes: float | Array | None) -> Self:
        """Return this trial with a change to its candidate that leaves the free run alone."""
        return self.but(candidate=self.candidate.but(**changes), is_least=False)


class DivergedError(FitError):
    """A candidate's free run, or its derivatives, grew without bound."""


def linearise(problem: Problem, candidate: Candidate) -> Trial:
    """Run `candidate` through `problem`."""
    basis, runs = candidate.basis, len(candidate.starts)
    size, chunk = len(candidate.free) + basis.size + 1, min(_CHUNK, len(problem) // FOLDS + 1)
    folds, counts = np.zeros((FOLDS, size, size)), np.zeros(FOLDS)
    edges, prediction = np.zeros((runs, 2, size + 2)), np.empty(len(problem))
    header, tabulate, powers = _tables(basis)
    accumulate(
        *(problem.command, problem.output, problem.conditions, problem.blocks),
        to_form(candidate.slots),
        candidate.slots[FORM_SIZE:],
        header + tabulate.dot(candidate.coefficients),
        powers,
        candidate.starts,
        candidate.skip,
        problem.static,
        _columns(len(candidate.slots), candidate.free, basis.size),
        *(np.empty((chunk, NOTES)), aligned(2 * chunk + STATES + size + 3, size + 3)),
        *(folds, edges, counts, prediction),
    )
    gram, lifts = np.add.reduce(folds), np.zeros((runs, 2, size))
    if not sum(gram.diagonal().tolist()) < 1e20:
        raise DivergedError("The fit became unstable. Try a simpler choice of dynamics.")
    squares = gram.item(-1)
    if not problem.static:
        eliminate_starts(edges, gram, lifts)
    readings = max(int(sum(counts.tolist())), 1)
    return Trial(problem, candidate, prediction, gram, folds, counts, lifts, readings, squares)


@lru_cache(maxsize=256)
def _columns(slots: int, free: tuple[int, ...], size: int) -> Indices:
    """Return the `columns` of `accumulate`."""
    residual = 2 + len(free) + size
    columns = [2 + free.index(slot) if slot in free else residual for slot in range(slots)]
    return np.array([*columns, columns[LATENCY], 2 + len(free), residual])


@lru_cache(maxsize=16)
def _tables(basis: Basis) -> tuple[Array, Array, Array]:
    """Return `compile_table` as an affine map, which is quicker, and `accumulate`'s powers."""
    header, powers = compile_table(basis, np.zeros(basis.size)), aligned(4, 4)
    powers[:, : basis.degree + 1] = basis.piece.T
    units = np.array([compile_table(basis, unit) for unit in np.eye(basis.size)])
    return header, (units - header).T, powers


@lru_cache(maxsize=64)
def curvature(basis: Basis) -> Array:
    """Return the curvature Gram of `basis`."""
    return basis.gram(2)


@lru_cache(maxsize=64)
def curvature_root(basis: Basis) -> Array:
    """Return R with R'R the curvature. It has no rows for lines, so rounding cannot bend them."""
    sizes, modes = np.linalg.eigh(curvature(basis))
    return np.ascontiguousarray((modes[:, 2:] * np.sqrt(np.abs(sizes[2:]))).T)


@lru_cache(maxsize=64)
def projection(target: Basis, source: Basis) -> Array:
    """Return the map from coefficients on `source` to the nearest function on `target`."""
    return target.projection(source)


@lru_cache(maxsize=64)
def grid_design(basis: Basis, steps: int | None = None) -> Array:
    """Return `basis` at evenly spaced commands: by default, where a model keeps its spread."""
    return basis.design(np.linspace(0.0, 1.0, (steps or max(2 * basis.cells, 32)) + 1))
