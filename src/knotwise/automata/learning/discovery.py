"""Angluin's L* over an alphabet of points that grows, and the shrinking of counterexamples."""

from collections.abc import Callable

import numpy as np

from ..._core.arrays import Array
from ..machine import MAX_STATES, Machine, Word
from .asking import Asker
from .contexts import Context


class Table:
    """An observation table. Each letter is one point that stands for all that act like it."""

    def __init__(self, ask: Asker, first: Array) -> None:
        self.ask, self.points = ask, first[None]
        self.suffixes: list[Word] = [()]

    def spell(self, word: Word) -> Array:
        """Return the points of `word`."""
        return self.points[list(word)]

    def around(self, context: Context, points: Array) -> Array:
        """Return `points` between the two words of `context`."""
        return np.vstack([self.spell(context[0]), points, self.spell(context[1])])

    def add_letter(self, point: Array) -> int:
        """Add `point` to the alphabet, and return its letter."""
        self.points = np.vstack([self.points, point])
        return len(self.points) - 1

    def swap(self, letter: int) -> None:
        """Exchange the names of `letter` and letter 0."""
        self.points[[0, letter]] = self.points[[letter, 0]]
        names = {0: letter, letter: 0}
        self.suffixes = [tuple(names.get(c, c) for c in suffix) for suffix in self.suffixes]

    def row(self, prefix: Word) -> tuple[bool, ...]:
        """Return the answers to `prefix` followed by each suffix."""
        return tuple(self.ask(self.spell(prefix + s), firm=True) for s in self.suffixes)

    def close(self) -> tuple[Machine, list[Word]]:
        """Return the machine whose states are the distinct rows, and a word for each state."""
        prefixes: list[Word] = [()]
        states, table = {self.row(()): 0}, []
        for prefix in prefixes:
            successors = []
            for letter in range(len(self.points)):
                row = self.row((*prefix, letter))
                if row not in states:
                    states[row] = len(states)
                    prefixes.append((*prefix, letter))
                successors.append(states[row])
            table.append(tuple(successors))
            if len(states) > MAX_STATES:
                raise self.ask.error(f"The rule needs over {MAX_STATES} states")
        return Machine(tuple(table), tuple(row[0] for row in states)), prefixes

    def explain(self, word: Word) -> Machine:
        """Add suffixes of `word`, as Rivest and Schapire choose them, until the machine gets it."""
        answer = self.ask(self.spell(word), firm=True)
        while True:
            machine, prefixes = self.close()
            if machine.accepts(word) == answer:
                return machine
            right, wrong = 0, len(word)
            while wrong - right > 1:
                cut = (right + wrong) // 2
                spliced = prefixes[machine.run(word[:cut])] + word[cut:]
                right, wrong = (
                    (cut, wrong)
                    if self.ask(self.spell(spliced), firm=True) == answer
                    else (right, cut)
                )
            if word[wrong:] in self.suffixes:
                raise self.ask.error("The answers contradict each other")
            self.suffixes.append(word[wrong:])


def shrink(word: Array, disagrees: Callable[[Array], bool]) -> Array:
    """Return a few of the points of `word`, in order, on which learner and teacher still differ."""
    kept = word[:0]
    while len(word) and not (len(kept) and disagrees(kept)):
        # Bisection finds the last point that is needed before those already kept.
        short, enough = 0, len(word)
        while enough - short > 1:
            middle = (short + enough) // 2
            short, enough = (
                (short, middle) if disagrees(np.vstack([word[:middle], kept])) else (middle, enough)
            )
        kept, word = np.vstack([word[enough - 1], kept]), word[: enough - 1]
    return kept
