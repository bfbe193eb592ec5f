"""A search for the rule that describes the labels most briefly.

Each state has its own chance that a trajectory ending there is accepted. A rule that has only part
of an order therefore already pays off, and rules can be grown one patch at a time.
"""

import math
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Array, Indices, Mask
from ..._core.kernels import kernel
from ..machine import Machine
from .rules import MOST_PATCHES, Patch, Rule, extensions, rewirings

_PATCH_COST, _MOVE_COST = 12.0, 3.0
"""In nats. Noise does not repay a patch, for all the places and shapes that are tried."""
_STARTS, _PLACES, _MOST_DOUBT, _SAMPLE = 4, 120, 0.03, 1000
_SMALLEST = np.array([-np.inf, -np.inf, 0.01, 0.01, -np.inf, 0.0])
_LARGEST = np.array([np.inf, np.inf, 5.0, 5.0, np.inf, 1.0])
_cost = attrgetter("cost")


class Search:
    """Holds the trajectories, on a map of size 1, and scores and improves rules for them."""

    def __init__(self, paths: list[Array], accepted: Mask, rng: np.random.Generator) -> None:
        points, self.accepted, self.rng = np.vstack(paths), accepted.astype(np.int64), rng
        self.paths = paths
        self.ends = np.cumsum([len(path) for path in paths])
        self.order = points[:, 0].argsort()
        self.x, self.y = np.ascontiguousarray(points[self.order].T)

    def best(self) -> Rule:
        """Return the cheapest rule of a few starts. With many paths, those are made on a sample."""
        if len(self.paths) <= 2 * _SAMPLE:
            blank = self._rule(np.zeros((1, 1), dtype=np.int64), ())
            return min((self._grown(blank) for _ in range(_STARTS)), key=_cost)
        # Each label gets half of the sample, so that a rare one is not lost.
        groups = (np.flatnonzero(self.accepted == label) for label in (0, 1))
        some = np.concatenate([self.rng.permutation(group)[: _SAMPLE // 2] for group in groups])
        rough = Search([self.paths[i] for i in some], self.accepted[some] == 1, self.rng).best()
        rule = self._rule(rough.table, tuple(self._patch(p.letter, p.shape) for p in rough.patches))
        return self._grown(self._tidied(self._polished(rule, 600 * len(rule.patches))))

    def centred(self, rule: Rule) -> tuple[Rule, float]:
        """Move patches to the middle of all that fit as well. Return also how far those stray."""
        if not rule.patches:
            return rule, 0.0
        walk = [rule]
        for _ in range(80):
            walk.append(self._polished(walk[-1], 25 * len(rule.patches), heat=1.0))
        middle, doubt = [], 0.0
        for patches in zip(*(step.patches for step in walk), strict=True):
            # Shapes cannot be averaged, since a turned ellipse with swapped axes is the same one.
            ways = np.exp(2j * math.pi * np.arange(24) / 24)
            reach = np.array([(p.corners @ [ways.real, ways.imag]).max(axis=0) for p in patches])
            strays = np.abs(reach[:, None] - reach).max(axis=2)
            central = int((strays**2).mean(axis=1).argmin())
            middle.append(patches[central])
            doubt = max(doubt, float(np.quantile(strays[central], 0.95)))
        return self._rule(rule.table, tuple(middle)), min(doubt, _MOST_DOUBT)

    def machine(self, rule: Rule) -> Machine:
        """Return the smallest machine whose states take the verdict of most that end in them."""
        counts = self._counts(rule.table, rule.patches)
        table = tuple(map(tuple, rule.table.tolist()))
        return Machine(table, tuple((counts[:, 1] > counts[:, 0]).tolist())).minimised()

    def _grown(self, rule: Rule) -> Rule:
        # With almost nothing left to explain, no further patch could repay its cost.
        while len(rule.patches) < MOST_PATCHES and self._unexplained(rule) > _PATCH_COST:
            places = [self._anywhere() for _ in range(_PLACES)]
            rivals = [
                self._rule(table, (*rule.patches, place._replace(letter=letter)))
                for table, letter in extensions(rule.table)
                for place in places
            ]
            # A race: many get a little polish, and few get much.
            for count, steps in ((16, 40), (5, 150)):
                rivals = [
                    self._polished(r, steps, newest=True) for r in sorted(rivals, key=_cost)[:count]
                ]
            rivals = [self._tidied(self._polished(r, 150)) for r in sorted(rivals, key=_cost)[:3]]
            grown = self._tidied(
                self._polished(min(rivals, key=_cost), 600 * len(rivals[0].patches))
            )
            if grown.cost > rule.cost - 1.0:
                break
            rule = grown
        return rule

    def _tidied(self, rule: Rule) -> Rule:
        """Rewire the table, and drop patches, for as long as that helps."""
        while True:
            table, patches = rule.table, rule.patches
            rivals = [self._rule(other, patches) for other in rewirings(table)]
            for index, patch in enumerate(patches):
                rivals.append(self._rule(table, patches[:index] + patches[index + 1 :]))
                for letter in range(table.shape[1]):
                    renamed = (
                        *patches[:index],
                        patch._replace(letter=letter),
                        *patches[index + 1 :],
                    )
                    rivals.append(self._rule(table, renamed))
            if (best := min([rule, *rivals], key=_cost)).cost >= rule.cost:
                break
            rule = best
        used = sorted({0, *(patch.letter for patch in patches)})
        patches = tuple(patch._replace(letter=used.index(patch.letter)) for patch in patches)
        return self._rule(np.ascontiguousarray(table[:, used]), patches)

    def _polished(self, rule: Rule, steps: int, *, newest: bool = False, heat: float = 0.0) -> Rule:
        """Nudge patches at random, by Metropolis's rule. With no `heat`, the cost never rises."""
        if not (count := len(rule.patches)):
            return rule
        rng = self.rng
        nudges = rng.normal(size=(steps, 6)) * (rng.random((steps, 6)) < 0.5)
        nudges *= 10.0 ** rng.uniform(-2.8, -1.2, (steps, 1)) * [1.0, 1.0, 1.0, 1.0, 15.0, 15.0]
        indexes = rng.integers(count - 1 if newest else 0, count, steps).tolist()
        for index, nudge, slack in zip(
            indexes, nudges, heat * rng.exponential(size=steps), strict=True
        ):
            patches = list(rule.patches)
            shape = np.minimum(np.maximum(patches[index].shape + nudge, _SMALLEST), _LARGEST)
            patches[index] = self._patch(patches[index].letter, shape)
            if (moved := self._rule(rule.table, tuple(patches))).cost <= rule.cost + slack:
                rule = moved
        return rule

    def _anywhere(self) -> Patch:
        point, radius = self.rng.integers(len(self.x)), 0.04 * 5.0 ** self.rng.random()
        return self._patch(0, np.array([self.x[point], self.y[point], radius, radius, 0.0, 1.0]))

    def _patch(self, letter: int, shape: Array) -> Patch:
        return Patch(letter, shape, _hits(self.x, self.y, self.order, shape))

    def _counts(self, table: Indices, patches: tuple[Patch, ...]) -> Indices:
        letters = np.zeros(len(self.x), dtype=np.uint8)
        for patch in patches:
            letters[patch.hits] = patch.letter
        return _endings(letters, self.ends, self.accepted, table)

    def _unexplained(self, rule: Rule) -> float:
        return _surprise(self._counts(rule.table, rule.patches)) - _MOVE_COST * len(rule.table)

    def _rule(self, table: Indices, patches: tuple[Patch, ...]) -> Rule:
        size = _PATCH_COST * len(patches) + _MOVE_COST * _moves(table)
        return Rule(size + _surprise(self._counts(table, patches)), table, patches)


@kernel
def _hits(x: Array, y: Array, order: Indices, shape: Array) -> Indices:
    reach, cos, sin = math.hypot(shape[2], shape[3]), math.cos(shape[4]), math.sin(shape[4])
    first, last = np.searchsorted(x, shape[0] - reach), np.searchsorted(x, shape[0] + reach)
    hits, count, straight = np.empty(last - first, np.int64), 0, 1.0 - shape[5]
    long, short = 1.0 / shape[2], 1.0 / shape[3]
    for point in range(first, last):
        dx, dy = x[point] - shape[0], y[point] - shape[1]
        along = max(abs(cos * dx + sin * dy) * long - straight, 0.0)
        across = max(abs(cos * dy - sin * dx) * short - straight, 0.0)
        hits[count] = order[point]
        count += int(along * along + across * across <= shape[5] * shape[5])
    return hits[:count].copy()


@kernel
def _endings(
    letters: NDArray[np.uint8], ends: Indices, accepted: Indices, table: Indices
) -> Indices:
    """Count the rejected and the accepted trajectories that end in each state."""
    counts, start = np.zeros((table.shape[0], 2), np.int64), 0
    for path in range(ends.size):
        state, last = 0, 255
        for letter in letters[start : ends[path]]:
            if letter != last:
                state, last = table[state, letter], letter
        counts[state, accepted[path]] += 1
        start = ends[path]
    return counts


@kernel
def _surprise(counts: Indices) -> float:
    """Return the nats that the labels take, with Jeffreys's prior on each state's chance."""
    total = 0.0
    for state in range(counts.shape[0]):
        no, yes = counts[state, 0] + 0.5, counts[state, 1] + 0.5
        total += math.lgamma(no + yes) + math.log(math.pi) - math.lgamma(no) - math.lgamma(yes)
    return total


@kernel
def _moves(table: Indices) -> int:
    moves = 0
    for state in range(table.shape[0]):
        for to in table[state]:
            moves += int(to != state)
    return moves
