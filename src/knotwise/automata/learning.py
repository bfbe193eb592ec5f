"""Learning a task from yes-or-no answers, with no template for its rule or its shapes."""

import logging
import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, as_positive
from .._core.errors import ArgumentError
from .asking import Answers, Asker, LearningError, Teacher
from .discovery import Table, shrink
from .machine import MAX_LETTERS, Machine, Word
from .regions import Region, as_bounds
from .task import BLUR, MAX_OUTLINES, Outline, Task
from .tracing import trace

Context = tuple[Word, Word]
"""The letters before and after a point, with which an answer tells something about it."""

_BAND = 1.5 * BLUR
"""Tests keep this far from outlines, where a plan would not rely on the letter either."""


def learn_task(
    teacher: Teacher,
    bounds: Any = ((0.0, 1.0), (0.0, 1.0)),
    *,
    seed: int = 0,
    smallest: float | None = None,
    budget: int = 5000,
    error_rate: float = 0.0,
    answers: Answers | None = None,
    name: str = "",
) -> Task:
    """Learn the rule by which `teacher(points)` accepts a path of shape (n, 2).

    Parameters
    ----------
    bounds
        The map, as (x range, y range).
    smallest
        The radius of the smallest region that is sure to be found, in the map's units. By default
        3% of the square root of its area.
    budget
        The most queries to put, those in `answers` included.
    error_rate
        The share of answers known to be wrong. A rate near 1% is noticed without it.
    answers
        Filled with what the teacher says, and consulted first.

    Raises
    ------
    LearningError
        If the budget ends, the teacher fails or contradicts itself, or no answer ever differs.
    """
    bounds = as_bounds(bounds)
    if not callable(teacher) or not 0.0 <= error_rate <= 0.2:
        raise ArgumentError("teacher must be a function of the path, and error_rate 0 to 0.2.")
    ask = Asker(teacher, bounds, Answers() if answers is None else answers, budget, error_rate)
    radius = 0.03 if smallest is None else as_positive(smallest, "smallest") / ask.size
    if not 0.005 <= radius <= 0.3:
        raise ArgumentError("smallest must be 0.5% to 30% of the square root of the map's area.")
    learner = _Learner(ask, radius, np.random.default_rng(seed))
    try:
        learner.run()
    except LearningError as error:
        found = f"{len(learner.machine.table)} state(s) and {len(learner.regions)} region(s)"
        error.args = (
            f"{error.args[0]}, while {learner.stage}, with {found} found so far. To go on without "
            "asking again, pass this error's `answers` to learn_task.",
        )
        raise
    regions = [(letter, Region(ask.low + ask.size * r.corners)) for letter, r in learner.regions]
    outlines = tuple(Outline.of(letter, region, bounds) for letter, region in regions)
    return Task(bounds, learner.machine.minimised(), outlines, name)


class _Learner:
    """Tests its guess on long words, shrinks each disagreement, and mends the rule or the map."""

    def __init__(self, ask: Asker, radius: float, rng: np.random.Generator) -> None:
        self.ask, self.radius, self.rng = ask, radius, rng
        self.table = Table(ask, rng.random(2) * ask.extent)
        self.machine, self.stage = Machine(((0,),), (False,)), "starting"
        self.regions: list[tuple[int, Region]] = []

    def run(self) -> None:
        self._choose_background()
        while True:
            self.stage = "looking for further states and regions"
            word = next((w for w in self._tests() if self._disagrees(w, confirm=True)), None)
            if word is None:
                break
            if len(self.regions) > MAX_OUTLINES - 10:
                raise self.ask.error("The regions are too many or too ragged to outline")
            word = shrink(word, self._disagrees)
            if self._disagrees(word, confirm=True):
                self._mend(word)
        if len(self.machine.minimised().table) == 1 or not self.regions:
            answer = "accepted" if self.machine.accepts((0,)) else "rejected"
            raise self.ask.error(f"The teacher {answer} every path (try a lower `smallest`)")

    def _choose_background(self) -> None:
        """Begin with a point that alone changes nothing, so that regions are the small parts."""
        nothing = self.ask(self.table.spell(()), firm=True)
        for _ in range(8):
            if self.ask(self.table.spell((0,)), firm=True) == nothing:
                break
            self.table.points[0] = self.rng.random(2) * self.ask.extent
        self.machine = self.table.close()[0]

    def _letters(self, points: Array) -> tuple[Indices, Array]:
        """Return the letter guessed for each point, and its distance from the nearest outline."""
        letters, clearances = np.zeros(len(points), dtype=np.int64), np.full(len(points), np.inf)
        for letter, region in self.regions:
            distances = region.distances(points)
            letters[distances < 0.0], clearances = letter, np.minimum(clearances, np.abs(distances))
        # A letter's own point may lie on an outline.
        for letter, point in enumerate(self.table.points):
            letters[(points == point).all(axis=1)] = letter
        return letters, clearances

    def _disagrees(self, word: Array, confirm: bool = False) -> bool:
        guess = self.machine.accepts(self._letters(word)[0].tolist())
        return self.ask(word, guess if confirm else None) != guess

    def _cover(self) -> Array:
        """Return a shuffled hexagonal grid that meets every disc of the smallest radius."""
        across, up = math.sqrt(3.0) * self.radius, 1.5 * self.radius
        x, y = np.meshgrid(
            *(
                np.arange(-1, side / gap + 1)
                for side, gap in zip(self.ask.extent, (across, up), strict=True)
            )
        )
        points = np.column_stack([(x + y % 2 / 2).ravel(), y.ravel()]) + self.rng.random(2)
        points = points * (across, up)
        near = ((points > -self.radius / 2) & (points < self.ask.extent + self.radius / 2)).all(
            axis=1
        )
        return self.rng.permutation(np.clip(points[near], 0.0, self.ask.extent))

    def _background(self) -> Array:
        """Return a cover of what is thought to be letter 0, with a ring around each region."""
        points = [self._cover()]
        for _, region in self.regions:
            points += [
                _beside(region, self.rng.random((len(region.corners), 1)), 1.2 * _BAND)
                for _ in range(2)
            ]
            points.append(_round_corners(region, 1.2 * _BAND))
        joined = np.clip(np.vstack(points), 0.0, self.ask.extent)
        letters, clearances = self._letters(joined)
        return self.rng.permutation(joined[(letters == 0) & (clearances > _BAND)])

    def _tests(self) -> Iterator[Array]:
        """Yield words that would expose a missing state or region, cheap ones first."""
        machine, spell = self.machine, self.table.spell
        states, letters = len(machine.table), machine.letters
        for _ in range(3 * states * letters if letters > 1 else 0):
            prefix = machine.access[int(self.rng.integers(states))]
            yield spell(
                prefix
                + tuple(
                    self.rng.integers(letters, size=self.rng.integers(2, 2 * states + 3)).tolist()
                )
            )
        for letter, region in self.regions:
            # A plan touches a region just inside its outline, so each side is checked there.
            deep = self._cover()
            deep = deep[region.distances(deep) < -_BAND]
            inner = np.vstack([_beside(region, 0.5, -1.2 * _BAND), deep[: 2 + len(deep) // 8]])
            inner = np.clip(inner, 0.0, self.ask.extent)
            guesses, clearances = self._letters(inner)
            inner = inner[(guesses == letter) & (clearances > _BAND)]
            for before, after in self._contexts(letter):
                for point in inner:
                    yield np.vstack([spell(before), point, spell(after)])
            # Part of the region may do more than its letter, as where two regions overlap.
            for before, after in self._every_context():
                yield np.vstack([spell(before), self.rng.permutation(inner), spell(after)])
        for before, after in self._every_context():
            background = self._background()
            # A long word cannot show that letter 0's own point is the odd one out.
            for points in (background[:1], background):
                yield np.vstack([spell(before), points, spell(after)])
        # An unseen order needs several passes. A hazard spoils long words, so short ones follow.
        for passes in (2, 4, 8, 8) if states == 1 else ():
            yield np.vstack([self._background() for _ in range(passes)])
        for prefix in machine.access.values() if states > 1 else ():
            yield np.vstack([spell(prefix), self._background(), self._background()])
        for length in [*(2, 4, 8, 16, 32, 64) * 100] if not self.regions else ():
            yield self._cover()[:length]
        yield from self._cover()[:, None] if not self.regions else ()

    def _every_context(self) -> Iterator[Context]:
        """Yield a way to each state, with each suffix that tells it from another."""
        machine = self.machine
        for state, prefix in machine.access.items():
            others = (machine.separator(machine.table[state][0], other) for other in machine.access)
            suffixes = {word for word in others if word is not None} | {()}
            if machine.alive[state]:
                # Something unseen may make a fatal letter safe, as a key does a door.
                fatal = [
                    (c, to) for c, to in enumerate(machine.table[state]) if not machine.alive[to]
                ]
                suffixes |= {(c, *(machine.separator(state, to) or ())) for c, to in fatal}
            for suffix in sorted(suffixes):
                yield prefix, suffix

    def _contexts(self, letter: int) -> list[Context]:
        """Return few contexts whose answers together set `letter` apart from every other."""
        machine, options = self.machine, {}
        for state, prefix in machine.access.items():
            for one, other in combinations(sorted(set(machine.table[state])), 2):
                suffix = machine.separator(one, other) or ()
                answers = [machine.accepts(suffix, to) for to in machine.table[state]]
                options[prefix, suffix] = {c for c, a in enumerate(answers) if a != answers[letter]}
        chosen, left = [], set().union(*options.values())
        while left:
            chosen.append(max(options, key=lambda context: len(options[context] & left)))
            left -= options[chosen[-1]]
        return chosen

    def _acts_as(
        self, point: Array, letter: int, contexts: list[Context], expected: bool | None
    ) -> bool:
        for before, after in contexts:
            usual = self.machine.accepts((*before, letter, *after))
            word = np.vstack([self.table.spell(before), point, self.table.spell(after)])
            hint = (
                None
                if expected is None or (len(contexts) > 1 and not expected)
                else usual == expected
            )
            if self.ask(word, hint) != usual:
                return False
        return True

    def _mend(self, word: Array) -> None:
        """Swap each point for its letter's, unless the answer shows that it is not that letter."""
        self.stage, word = "explaining a disagreement", word.copy()
        answer, letters, seeds = self.ask(word, firm=True), self._letters(word)[0].tolist(), []
        for index, point in enumerate(word.copy()):
            for letter in dict.fromkeys([letters[index], *range(len(self.table.points))]):
                word[index] = self.table.points[letter]
                guessed = letter == letters[index]
                if self.ask(word, firm=True) == answer and (
                    guessed
                    or (
                        letter < self.machine.letters
                        and self._acts_as(point, letter, self._contexts(letter), True)
                    )
                ):
                    break
            else:
                if len(self.table.points) == MAX_LETTERS:
                    raise self.ask.error(f"The rule needs over {MAX_LETTERS} kinds of place")
                letter, word[index] = self.table.add_letter(point), point
            if letter != letters[index]:
                seeds.append((letter, point))
            letters[index] = letter
        self.machine = self.table.explain(tuple(letters))
        for letter, point in seeds:
            if (
                letter
                and all(c != letter for c, _ in self.regions)
                and self._is_most_places(letter)
            ):
                # The point chosen for the background lay in a region after all.
                self.table.swap(letter)
                self.machine, self.regions = self.table.close()[0], []
                self._outline(letter, self.table.points[letter])
                return
            if not self._reshape(letter, point):
                self._outline(letter, point)

    def _is_most_places(self, letter: int) -> bool:
        contexts, points = self._contexts(letter), self._cover()[:5]
        if not any(self._acts_as(point, letter, contexts, None) for point in points[:2]):
            return False
        return sum(self._acts_as(point, letter, contexts, None) for point in self._cover()[:9]) > 5

    def _reshape(self, letter: int, point: Array) -> bool:
        """Take an outline round `point` if it only just misses it, as at a corner cut off."""
        for index, (own, region) in reversed(list(enumerate(self.regions))):
            distance = float(region.distances(point[None])[0])
            if (
                abs(distance) < 3.0 * _BAND
                and (own == letter) == (distance > 0.0)
                and letter in (0, own)
            ):
                gaps = np.linalg.norm(region.corners - point, axis=1)
                sides = np.linalg.norm(np.roll(region.corners, -1, axis=0) - region.corners, axis=1)
                side = int((gaps + np.roll(gaps, -1) - sides).argmin())
                beyond = (
                    _beside(region, 0.0, math.copysign(0.5 * _BAND, distance)) - region.corners
                )[side]
                self.regions[index] = (
                    own,
                    Region(np.insert(region.corners, side + 1, point + beyond, axis=0)),
                )
                return bool(self._letters(point[None] + 1e-12)[0][0] == letter)
        return False

    def _outline(self, letter: int, seed: Array) -> None:
        self.stage = "tracing a region"
        logging.getLogger("knotwise").info("Tracing region %d.", len(self.regions) + 1)
        contexts, (width, height) = self._contexts(letter), self.ask.extent

        # Background inside an outline is a hole or a bay, and is only followed as far as that.
        hosts = [r for _, r in self.regions if letter == 0 and r.distances(seed[None])[0] < 0.0]

        def inside(point: complex, expected: bool | None) -> bool:
            # A region that meets the edge is traced a little beyond it, so as to cover the edge.
            if not (-0.015 < point.real < width + 0.015 and -0.015 < point.imag < height + 0.015):
                return False
            at = np.clip([point.real, point.imag], 0.0, self.ask.extent)
            if hosts and hosts[-1].distances(at[None])[0] > _BAND:
                return False
            return self._acts_as(at, letter, contexts, expected)

        corners = trace(inside, complex(*seed), self.radius)
        if corners is None:
            corners = trace(inside, complex(*seed), 0.7 * self.radius)
        if corners is not None and len(corners) > 2:
            new = Region(corners)
            # An earlier outline that the new one covers was a part of it.
            self.regions = [
                (c, r)
                for c, r in self.regions
                if c != letter or new.distances(r.corners).max() > _BAND
            ]
            self.regions.append((letter, new))
            self.regions.sort(key=lambda pair: -pair[1].area)
        if self._letters(seed[None] + 1e-12)[0][0] != letter:
            # A sliver too thin to follow. It is small enough to lie wholly in the band of doubt.
            self.regions.append(
                (letter, Region(Region.disc(seed[0], seed[1], _BAND).corners[::10]))
            )


def _beside(region: Region, along: Array | float, distance: float) -> Array:
    """Return a point `along` each side of `region`, and `distance` outside it."""
    sides = np.roll(region.corners, -1, axis=0) - region.corners
    normals = sides[:, ::-1] * (1.0, -1.0) / (np.linalg.norm(sides, axis=1)[:, None] + 1e-300)
    return np.asarray(region.corners + along * sides + distance * normals)


def _round_corners(region: Region, distance: float) -> Array:
    """Return close points around each sharp corner, through which a cut-off tip would pass."""
    corners = region.corners @ (1, 1j)
    sides = np.roll(corners, -1) - corners
    sharp = corners[np.angle(sides / (np.roll(sides, 1) + 1e-300)) > 0.6]
    fans = (sharp[:, None] + distance * np.exp(1j * np.linspace(0.0, math.tau, 40))).ravel()
    return np.column_stack([fans.real, fans.imag])
