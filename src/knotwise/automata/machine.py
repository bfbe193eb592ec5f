"""Deterministic finite automata over numbered letters."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from .._core.errors import ArgumentError

Word = tuple[int, ...]
MAX_STATES, MAX_LETTERS = 256, 30


@dataclass(frozen=True)
class Machine:
    """`table[state][letter]` is the next state. Every word starts in state 0."""

    table: tuple[Word, ...]
    accepting: tuple[bool, ...]

    def __post_init__(self) -> None:
        states = len(self.table)
        if not 0 < states == len(self.accepting) or len({len(row) for row in self.table}) != 1:
            raise ArgumentError("A machine needs rows of one length, and a verdict for each.")
        if not self.letters or not all(0 <= to < states for row in self.table for to in row):
            raise ArgumentError("Each entry of a machine's table must be one of its states.")

    @property
    def letters(self) -> int:
        """The size of the alphabet."""
        return len(self.table[0])

    def run(self, word: Iterable[int], state: int = 0) -> int:
        """Return the state after `word`."""
        for letter in word:
            state = self.table[state][letter]
        return state

    def accepts(self, word: Iterable[int], state: int = 0) -> bool:
        """Tell whether `word` ends in an accepting state."""
        return self.accepting[self.run(word, state)]

    @cached_property
    def access(self) -> dict[int, Word]:
        """A shortest word to each state that can be reached, nearest first."""
        words: dict[int, Word] = {0: ()}
        for state in (queue := [0]):
            for letter, to in enumerate(self.table[state]):
                if to not in words:
                    words[to] = (*words[state], letter)
                    queue.append(to)
        return words

    @cached_property
    def alive(self) -> tuple[bool, ...]:
        """Whether some word still leads from each state to acceptance."""
        alive = self.accepting
        while alive != (
            more := tuple(
                a or any(alive[to] for to in row) for a, row in zip(alive, self.table, strict=True)
            )
        ):
            alive = more
        return alive

    def separator(self, first: int, second: int) -> Word | None:
        """Return a shortest word that one state accepts and the other does not."""
        words: dict[tuple[int, int], Word] = {(first, second): ()}
        for one, other in (queue := [(first, second)]):
            if self.accepting[one] != self.accepting[other]:
                return words[one, other]
            for letter, pair in enumerate(zip(self.table[one], self.table[other], strict=True)):
                if pair not in words:
                    words[pair] = (*words[one, other], letter)
                    queue.append(pair)
        return None

    def minimised(self) -> "Machine":
        """Return the smallest machine that accepts the same words (Moore's refinement)."""
        states, count = list(self.access), 0
        block = {state: int(self.accepting[state]) for state in states}
        while count != (count := len(set(block.values()))):
            names: dict[Word, int] = {}
            keys = {s: (block[s], *(block[to] for to in self.table[s])) for s in states}
            block = {state: names.setdefault(key, len(names)) for state, key in keys.items()}
        members = sorted({number: state for state, number in block.items()}.items())
        table = tuple(tuple(block[to] for to in self.table[state]) for _, state in members)
        return Machine(table, tuple(self.accepting[state] for _, state in members))

    def on_supports(self, supports: Iterable[int]) -> "Machine":
        """Return the machine that reads sets of possible letters, each given as a bit mask.

        A set stands for one or more of its letters in any order. The result accepts only if every
        such reading does.
        """
        sets = [
            [letter for letter in range(self.letters) if mask >> letter & 1] for mask in supports
        ]
        numbers, table = {frozenset([0]): 0}, []
        for states in (queue := [frozenset([0])]):
            row = []
            for letters in sets:
                reached: frozenset[int] = frozenset()
                while reached != (
                    more := frozenset(self.table[s][c] for s in states | reached for c in letters)
                ):
                    reached = more
                if reached not in numbers:
                    numbers[reached] = len(numbers)
                    queue.append(reached)
                row.append(numbers[reached])
            table.append(tuple(row))
            if len(numbers) > 16 * MAX_STATES:
                raise ArgumentError("This task has too many uncertain states to plan with.")
        verdicts = tuple(all(self.accepting[state] for state in states) for states in numbers)
        return Machine(tuple(table), verdicts).minimised()
