"""One public call, an input for it at any size, and what to time beside it."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    title: str
    size: int
    unit: str
    baseline: str
    is_peer: bool
    """A peer does the same job. Where nothing does, a yardstick gives the time a scale."""
    prepare: Callable
    """Takes a size, and returns our call and the baseline's. It runs in an empty folder."""


CASES = []


def case(title, size, unit, *, peer=None, yardstick=None):
    """Register the decorated `prepare`."""

    def register(prepare):
        CASES.append(Case(title, size, unit, peer or yardstick, bool(peer), prepare))
        return prepare

    return register
