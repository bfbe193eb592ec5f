"""What a teacher has said, and the error that hands it back."""

from dataclasses import dataclass, field

from .._core.errors import KnotwiseError


@dataclass
class Answers:
    """What a teacher has said. Learning again with the same settings asks none of it twice."""

    votes: dict[bytes, list[bool]] = field(default_factory=dict, repr=False)
    """The answers about each path, under a digest of its points in the map's units."""
    queries: int = 0
    points: int = 0


class LearningError(KnotwiseError):
    """Learning stopped short. Pass its `answers` to `learn_task` to go on from there."""

    answers: Answers
