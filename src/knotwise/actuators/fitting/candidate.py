"""A model under trial, and its normal equations on a problem."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from ..._core.arrays import Array
from ..._core.errors import FitError
from ...splines import Basis
from ...splines.table import compile_table
from ..step import FORM_SIZE, LATENCY
from .problem import FOLDS, Problem
from .sensitivity import accumulate, eliminate_starts, to_form

ABSENT = (0.0, 0.0, 0.0, 0.0, math.inf, math.inf, 0.0, -math.inf, math.inf, -math.inf, math.inf)
"""The value of each slot of the form in a static map with no limits."""


@dataclass(frozen=True)
class Candidate:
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
        return replace(self.fixed(values), free=tuple(sorted({*self.free, *values})))

    def fixed(self, values: dict[int, float]) -> Self:
        """Return this candidate with some slots held at `values`."""
        slots = self.slots.copy()
        slots[list(values)] = list(values.values())
        return replace(self, slots=slots, free=tuple(s for s in self.free if s not in values))


@dataclass(frozen=True)
class Trial:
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
    modes: list[Array] = field(default_factory=list)
    """Holds the joint diagonalisation with the penalty, shared by trials from the same pass."""

    @cached_property
    def residual(self) -> Array:
        """Reading minus prediction, for the rows that have both."""
        residual = self.problem.output - self.prediction
        return residual if self.readings == len(residual) else residual[~np.isnan(residual)]

    @property
    def loss(self) -> float:
        """The penalised error for each reading."""
        coefficients = self.candidate.coefficients
        bend = coefficients @ curvature(self.candidate.basis) @ coefficients
        return (self.squares + self.candidate.smoothing * max(float(bend), 0.0)) / self.readings

    def having(self, **changes: float | Array | None) -> Self:
        """Return this trial with a change to its candidate that leaves the free run alone."""
        return replace(self, candidate=replace(self.candidate, **changes))  # type: ignore[arg-type]


class DivergedError(FitError):
    """A candidate's free run, or its derivatives, grew without bound."""


def linearise(problem: Problem, candidate: Candidate) -> Trial:
    """Run `candidate` through `problem`."""
    basis, free = candidate.basis, candidate.free
    width = 3 + len(free) + basis.size
    columns = [width] * len(candidate.slots) + [2 + len(free)]
    for column, slot in enumerate(free, 2):
        columns[slot] = column
    folds, counts = np.zeros((FOLDS, width, width)), np.zeros(FOLDS)
    runs, prediction = np.zeros((len(candidate.starts), 2, width)), np.empty(len(problem))
    accumulate(
        *(problem.command, problem.output, problem.conditions, problem.blocks),
        to_form(candidate.slots),
        candidate.slots[FORM_SIZE:],
        compile_table(basis, candidate.coefficients),
        basis.piece,
        candidate.starts,
        candidate.skip,
        problem.static,
        np.array(columns),
        *(np.zeros((2, width + 1)), np.empty((128, width)), np.empty((width, width))),
        *(folds, runs, counts, prediction),
    )
    if not folds.max() < 1e20:
        raise DivergedError("The fit became unstable. Try a simpler choice of dynamics.")
    folds = folds[:, 2:, 2:]
    gram, lifts = folds.sum(axis=0), np.zeros((len(runs), 2, width - 2))
    squares = float(gram[-1, -1])
    if not problem.static:
        eliminate_starts(runs, gram, lifts)
    readings = max(int(counts.sum()), 1)
    return Trial(problem, candidate, prediction, gram, folds, counts, lifts, readings, squares)


@lru_cache(maxsize=64)
def curvature(basis: Basis) -> Array:
    """Return the curvature Gram of `basis`."""
    return basis.gram(2)


@lru_cache(maxsize=64)
def projection(target: Basis, source: Basis) -> Array:
    """Return the map from coefficients on `source` to the nearest function on `target`."""
    return target.projection(source)
