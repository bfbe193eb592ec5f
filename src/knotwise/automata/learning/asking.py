"""Putting questions to a teacher: counting them, checking surprises, and keeping the answers."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core.arrays import Array
from ..answers import Answers, LearningError
from ..regions import Bounds, size_of

Teacher = Callable[[Array], Any]


class Asker:
    """Asks about words in the learner's coordinates, where the map starts at 0 and has size 1."""

    def __init__(
        self, teacher: Teacher, bounds: Bounds, answers: Answers, budget: float, error_rate: float
    ) -> None:
        self.teacher, self.answers, self.budget = teacher, answers, budget
        self.low, self.high = np.transpose(bounds)
        self.size = size_of(bounds)
        # Rounded, so that the same questions are asked in any units.
        self.extent = np.round((self.high - self.low) / self.size, 7)
        self.lead = (
            2
            if error_rate < 0.003
            else math.ceil(math.log(1e-5) / math.log(error_rate / (1 - error_rate)))
        )
        """The majority that makes an answer firm."""
        self.least = 1 if error_rate == 0.0 else self.lead - 1
        self.used: dict[bytes, int] = {}

    def __call__(self, word: Array, expected: bool | None = None, *, firm: bool = False) -> bool:
        """Return the answer to `word`. It is confirmed if `firm`, or if it is not as `expected`."""
        key = hashlib.sha256((self.low + self.size * word).tobytes()).digest()
        votes, count = self.answers.votes.setdefault(key, []), self.used.get(key, 0)
        while True:
            lead = 2 * sum(votes[:count]) - count
            doubtful = firm or (expected is not None and (lead > 0) != expected)
            if abs(lead) >= (self.lead if doubtful else self.least):
                self.used[key] = count
                return lead > 0
            if count == len(votes):
                votes.append(self._query(word, count))
            count += 1
            if count == 2 and votes[0] != votes[1]:
                # The teacher errs, so from now on every answer is checked.
                self.least, self.lead = max(self.least, 2), max(self.lead, 3)
            if count > 10 * self.lead:
                raise self.error("The teacher keeps contradicting itself about one path")

    def _query(self, word: Array, repeat: int) -> bool:
        if self.answers.queries >= self.budget:
            raise self.error(f"The budget of {self.budget:.0f} queries has ended")
        # A repeat is moved by a hair, in case the teacher's mistakes are tied to the very path.
        points = np.clip(self.low + self.size * (word + 1e-9 * repeat), self.low, self.high)
        try:
            answer = self.teacher(points)
        except Exception as failure:
            raise self.error(
                f"The teacher raised {failure!r} on a path of {len(word)} points"
            ) from failure
        if getattr(answer, "ndim", 0) or answer not in (0, 1):
            raise self.error(f"The teacher must answer True or False, not {answer!r}")
        self.answers.queries += 1
        self.answers.points += len(word)
        return bool(answer)

    def error(self, cause: str) -> LearningError:
        """Return an error that carries the answers so far."""
        error = LearningError(cause)
        error.answers = self.answers
        return error
