"""The global optimum of the one-step error of a saturating lag."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...._core.arrays import Array, Indices, Range
from ...._core.errors import ArgumentError, FitError
from ...._core.solvers import InfeasibleError, duality_gap, solve_quadratic
from ....splines import Basis
from ...evidence import Accounting
from .regions import CLOSED, next_region, running_sums, saturated_bounds

POLE_RIDGE = 1e-8
MAX_ROWS = 256


@dataclass(frozen=True)
class ClippedFit:
    """The minimiser of a `ClippedProblem`, its cost, and the proof that no region does better."""

    pole: float
    coefficients: Array
    objective: float
    accounting: Accounting


@dataclass(frozen=True)
class ClippedProblem:
    r"""Fit a rising curve and a pole to transitions from `previous` to `outputs`.

    .. math::

        \min_{\rho, a} \tfrac12 \| \rho p + (1 - \rho) \operatorname{clip}(B c) - y \|^2
        + \tfrac12 a' P a + \tfrac12 q' R q + \tfrac{10^{-8}}2 \rho^2,
        \qquad q = (1 - \rho) c = (1 - \rho) \mu + D a

    :math:`B` is `basis` at `commands`, clipped to `saturation`. The curve is `mean` plus the
    columns of `directions`, with coefficients in rising order. :math:`P` is `penalty` and
    :math:`R` is `bend`. The pole stays inside `poles`.

    Sorted by command, the rows fall into a low, an unsaturated and a high block in one of
    (n + 1)(n + 2) / 2 ways, and in each such region the problem is a convex quadratic.
    """

    basis: Basis
    commands: Array
    previous: Array
    outputs: Array
    saturation: Range
    mean: Array
    directions: Array
    penalty: Array
    bend: Array | None = None
    poles: Range = (0.0, 0.85)

    def objective(self, pole: float, coordinates: Array) -> float:
        """Return the cost at a pole and the `coordinates` a."""
        scaled = (1.0 - pole) * self.mean + self.directions @ coordinates
        drive = np.clip(self.basis.design(self.commands) @ scaled / (1.0 - pole), *self.saturation)
        errors = pole * self.previous + (1.0 - pole) * drive - self.outputs
        cost = errors @ errors + coordinates @ self.penalty @ coordinates + POLE_RIDGE * pole**2
        return 0.5 * float(cost + (0.0 if self.bend is None else scaled @ self.bend @ scaled))

    def solve(self) -> ClippedFit:
        """Visit the regions in order of their bounds, until none can beat the best so far."""
        count, size = len(self.commands), 1 + self.directions.shape[1]
        if not 0 < count <= MAX_ROWS:
            raise ArgumentError(f"The global fit takes 1 to {MAX_ROWS} transitions, not {count}.")
        # Everything is affine in (pole, coordinates), so it acts on (pole, coordinates, 1).
        scaled = np.empty((len(self.mean), size + 1))
        scaled[:, 0], scaled[:, 1:-1], scaled[:, -1] = -self.mean, self.directions, self.mean
        sums, edges = self._row_terms(scaled)
        regions, poles = _regions(count), np.array(self.poles)
        bounds, states = np.empty(len(regions)), np.zeros(len(regions), dtype=np.int64)
        saturated_bounds(sums[1], sums[2], POLE_RIDGE, poles, regions, bounds)
        if math.isinf(self.saturation[0]):
            bounds[regions[:, 0] > 0] = np.inf
        if math.isinf(self.saturation[1]):
            bounds[regions[:, 1] < count] = np.inf

        rises = scaled[1:] - scaled[:-1]
        rows, (lower, upper) = (
            np.empty((4 + len(rises), size)),
            np.full((2, 5 + len(rises)), np.inf),
        )
        rows[4:], lower[5:], (lower[0], upper[0]) = rises[:, :-1], -rises[:, -1], self.poles
        system, cholesky = np.empty((size + 1, size + 1)), np.empty((size, size))
        terms = (
            sums[0],
            sums[1],
            sums[2],
            self._penalty_terms(scaled),
            edges,
            poles,
            regions,
            bounds,
            states,
        )
        buffers = system, cholesky, rows, lower[1:], np.empty((2, size))

        best, least, floor = None, math.inf, math.inf
        solved = infeasible = unresolved = 0
        # The margin keeps a region whose bound only rounding has lifted above the best cost.
        while (index := next_region(*terms, least * (1.0 + 1e-9) + 1e-13, *buffers)) >= 0:
            states[index] = CLOSED
            gram, moment, constant = system[:-1, :-1], system[-1, :-1], 0.5 * system[-1, -1]
            try:
                point, multipliers = solve_quadratic(gram, moment, rows, lower, upper)
            except InfeasibleError:
                infeasible += 1
                continue
            except FitError:
                unresolved, floor = unresolved + 1, min(floor, bounds[index])
                continue
            value = float(point @ (0.5 * (gram @ point) - moment))
            gap = duality_gap(cholesky, moment, rows, lower, upper, multipliers, value)
            solved, floor = solved + 1, min(floor, constant + value - gap)
            if constant + value < least:
                best, least = point, float(constant + value)
        if best is None:
            raise FitError("No rising curve in the given directions fits inside the saturation.")
        pruned = len(regions) - solved - infeasible - unresolved
        gap = max(least - float(floor), 0.0)
        accounting = Accounting(len(regions), pruned, solved, infeasible, unresolved, gap)
        coefficients = self.mean + self.directions @ best[1:] / (1.0 - best[0])
        return ClippedFit(float(best[0]), coefficients, least, accounting)

    def _row_terms(self, scaled: Array) -> tuple[list[Array], Array]:
        """Return the running sums for unsaturated, low and high rows, and the heights of rows."""
        order = self.commands.argsort(kind="stable")
        previous, outputs = self.previous[order], self.outputs[order]
        drives = self.basis.design(self.commands[order]) @ scaled
        inside = drives.copy()
        inside[:, 0] += previous
        inside[:, -1] = outputs - drives[:, -1]
        edges, vectors = np.array([drives, drives]), [inside]
        for heights, limit in zip(edges, self.saturation, strict=True):
            finite = limit if math.isfinite(limit) else 0.0
            heights[:, 0] += finite
            heights[:, -1] -= limit
            vectors.append(np.array([previous, outputs]).T.copy() - finite)
        sums = [np.zeros((len(order) + 1, v.shape[1], v.shape[1])) for v in vectors]
        for vector, total in zip(vectors, sums, strict=True):
            running_sums(vector, total)
        return sums, edges

    def _penalty_terms(self, scaled: Array) -> Array:
        """Return the penalties in the layout of the running sums."""
        size = scaled.shape[1]
        terms = np.zeros((size, size)) if self.bend is None else scaled.T @ self.bend @ scaled
        terms[-1, :-1] = terms[:-1, -1] = -terms[-1, :-1]
        terms[1:-1, 1:-1] += self.penalty
        terms[0, 0] += POLE_RIDGE
        return terms


@lru_cache(maxsize=8)
def _regions(count: int) -> Indices:
    return np.column_stack(np.triu_indices(count + 1))
