"""The letters to put around a point, so that the answer tells something about it."""

from collections.abc import Iterator
from itertools import combinations

from ..machine import Machine, Word

Context = tuple[Word, Word]
"""The letters before and after a point."""


def every_context(machine: Machine) -> Iterator[Context]:
    """Yield a way to each state, with each suffix that tells it from another."""
    for state, prefix in machine.access.items():
        row = machine.table[state]
        others = (machine.separator(row[0], other) for other in machine.access)
        suffixes = {word for word in others if word is not None} | {()}
        if machine.alive[state]:
            # Something unseen may make a fatal letter safe, as a key does a door.
            fatal = [(c, to) for c, to in enumerate(row) if not machine.alive[to]]
            suffixes |= {(c, *(machine.separator(state, to) or ())) for c, to in fatal}
        for suffix in sorted(suffixes):
            yield prefix, suffix


def contexts_of(machine: Machine, letter: int) -> list[Context]:
    """Return few contexts whose answers together set `letter` apart from every other."""
    options = {}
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
