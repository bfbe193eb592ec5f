"""Deterministic finite automata over numbered letters."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._core.arrays import Mask
from .._core.errors import ArgumentError

Word = tuple[int, ...]
MAX_STATES, MAX_LETTERS, MAX_CAUTIOUS_STATES = 256, 30, 4096


@dataclass(frozen=True)
class Machine:
    """`table[state][letter]` is the next state. Every word starts in state 0."""

    table: tuple[Word, ...]
    accepting: tuple[bool, ...]

    def __post_init__(self) -> None:
        try:
            table = tuple(tuple(map(operator.index, row)) for row in self.table)
            accepting = tuple(map(bool, self.accepting))
        except (TypeError, ValueError):
            raise ArgumentError("A machine needs rows of whole numbers, and verdicts.") from None
        if not 0 < len(table) == len(accepting) or len({len(row) for row in table}) != 1:
            raise ArgumentError("A machine needs rows of one length, and a verdict for each.")
        if not table[0] or not all(0 <= to < len(table) for row in table for to in row):
            raise ArgumentError("Each entry of a machine's table must be one of its states.")
        # Lists and NumPy's numbers would not be hashed, or saved and loaded, as these are.
        object.__setattr__(self, "table", table)
        object.__setattr__(self, "accepting", accepting)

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
        # A state that accepts all that another does adds nothing to a set that holds the other.
        # Putting all such states in makes the sets that differ only by them one.
        looser = self._looser()
        packed = np.packbits([self._reach(mask) @ looser > 0.0 for mask in supports], axis=2)
        first = np.packbits(looser[0])
        numbers, table, verdicts = {first.tobytes(): 0}, [], []
        for bits in (queue := [first]):
            states, row = np.flatnonzero(np.unpackbits(bits)), []
            for reached in np.bitwise_or.reduce(packed[:, states], axis=1):
                row.append(numbers.setdefault(reached.tobytes(), len(numbers)))
                if len(numbers) > len(queue):
                    queue.append(reached)
            if len(numbers) > MAX_CAUTIOUS_STATES:
                raise ArgumentError("This task has too many uncertain states to plan with.")
            table.append(tuple(row))
            verdicts.append(all(self.accepting[state] for state in states.tolist()))
        return Machine(tuple(table), tuple(verdicts)).minimised()

    def _looser(self) -> Mask:
        """Tell, for each state, which states accept every word that it does."""
        accepting, columns = np.array(self.accepting), np.transpose(self.table)
        looser, count = ~accepting[:, None] | accepting, 0
        while count != (count := looser.sum()):
            for column in columns:
                looser &= looser[column][:, column]
        return np.asarray(looser)

    def _reach(self, mask: int) -> NDArray[np.float32]:
        """Mark which states lead to which by one or more of the letters in `mask`."""
        letters = [letter for letter in range(self.letters) if mask >> letter & 1]
        reach = np.eye(len(self.table), dtype=np.float32)[np.array(self.table)[:, letters]].max(1)
        for _ in range(len(self.table).bit_length()):
            reach = np.sign(reach + reach @ reach)
        return np.asarray(reach)
