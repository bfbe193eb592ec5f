"""The loop that tests a guess, shrinks each disagreement, and mends the rule or the map."""

import logging

import numpy as np

from ..._core.arrays import Array
from ..machine import MAX_LETTERS, Machine
from ..task import MAX_OUTLINES
from .asking import Asker
from .atlas import BAND, Atlas
from .contexts import Context, contexts_of, every_context
from .discovery import Table, shrink
from .probes import Probes
from .tracing import trace

_OVERHANG = 0.015
"""A region that meets the edge of the map is traced this far beyond it, so as to cover the edge."""


class Learner:
    """Holds the guess: a `machine`, and an `atlas` of its letters."""

    def __init__(self, ask: Asker, radius: float, rng: np.random.Generator) -> None:
        self.ask, self.radius, self.rng = ask, radius, rng
        self.table = Table(ask, rng.random(2) * ask.extent)
        self.machine, self.stage = Machine(((0,),), (False,)), "starting"
        self.atlas = Atlas(self.table)
        self.probes = Probes(self.atlas, ask.extent, radius, rng)

    def run(self) -> None:
        """Improve the guess until it passes every test."""
        self._choose_background()
        while True:
            self.stage = "looking for further states and regions"
            tests = self.probes.words(self.machine)
            word = next((w for w in tests if self._disagrees(w, confirm=True)), None)
            if word is None:
                break
            if len(self.atlas.regions) > MAX_OUTLINES - 10:
                raise self.ask.error("The regions are too many or too ragged to outline")
            word = shrink(word, self._disagrees)
            if self._disagrees(word, confirm=True):
                self._mend(word)
        if len(self.machine.minimised().table) == 1 or not self.atlas.regions:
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

    def _disagrees(self, word: Array, confirm: bool = False) -> bool:
        guess = self.machine.accepts(self.atlas.read(word)[0].tolist())
        return self.ask(word, guess if confirm else None) != guess

    def _acts_as(
        self, point: Array, letter: int, contexts: list[Context], expected: bool | None
    ) -> bool:
        for before, after in contexts:
            usual = self.machine.accepts((*before, letter, *after))
            # Of several contexts, any one may be the one that tells a point from the letter.
            unsure = expected is None or (len(contexts) > 1 and not expected)
            word = self.table.around((before, after), point)
            if self.ask(word, None if unsure else usual == expected) != usual:
                return False
        return True

    def _mend(self, word: Array) -> None:
        """Swap each point for its letter's, unless the answer shows that it is not that letter."""
        self.stage, word = "explaining a disagreement", word.copy()
        answer, letters, seeds = self.ask(word, firm=True), self.atlas.read(word)[0].tolist(), []
        for index, point in enumerate(word.copy()):
            for letter in dict.fromkeys([letters[index], *range(len(self.table.points))]):
                word[index] = self.table.points[letter]
                guessed = letter == letters[index]
                if self.ask(word, firm=True) == answer and (
                    guessed
                    or (
                        letter < self.machine.letters
                        and self._acts_as(point, letter, list(every_context(self.machine)), True)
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
        columns = list(zip(*self.machine.table, strict=True))
        for letter, point in seeds:
            # Two points of one region, met in one word, each got a letter. One outline will do.
            if columns[self.atlas.shown(point)] == columns[letter] != columns[0]:
                continue
            if (
                letter
                and all(c != letter for c, _ in self.atlas.regions)
                and self._is_most_places(letter)
            ):
                # The point chosen for the background lay in a region after all.
                self.table.swap(letter)
                self.machine, self.atlas.regions = self.table.close()[0], []
                self._outline(letter, self.table.points[letter])
                return
            if not self.atlas.reshape(letter, point):
                self._outline(letter, point)

    def _is_most_places(self, letter: int) -> bool:
        contexts, points = contexts_of(self.machine, letter), self.probes.cover()[:5]
        if not any(self._acts_as(point, letter, contexts, None) for point in points[:2]):
            return False
        return (
            sum(self._acts_as(point, letter, contexts, None) for point in self.probes.cover()[:9])
            > 5
        )

    def _outline(self, letter: int, seed: Array) -> None:
        self.stage = "tracing a region"
        logging.getLogger("knotwise").info("Tracing region %d.", len(self.atlas.regions) + 1)
        contexts, extent = contexts_of(self.machine, letter), self.ask.extent
        # Background inside an outline is a hole or a bay, and is only followed as far as that.
        hosts = [
            r for _, r in self.atlas.regions if letter == 0 and r.distances(seed[None])[0] < 0.0
        ]

        def inside(point: complex, expected: bool | None) -> bool:
            x, y = min(max(point.real, 0.0), extent[0]), min(max(point.imag, 0.0), extent[1])
            if max(abs(x - point.real), abs(y - point.imag)) >= _OVERHANG:
                return False
            at = np.array([x, y])
            if hosts and hosts[-1].distances(at[None])[0] > BAND:
                return False
            return self._acts_as(at, letter, contexts, expected)

        self.atlas.add(letter, seed, trace(inside, seed, self.radius))
