"""Learning a task from yes-or-no answers, with no template for its rule or its shapes."""

from numbers import Real
from typing import Any

import numpy as np

from ..._core.arrays import as_positive
from ..._core.errors import ArgumentError
from ..answers import Answers, LearningError
from ..regions import Region, as_bounds
from ..task import Outline, Task
from .asking import Asker, Teacher
from .learner import Learner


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
    if not callable(teacher) or not isinstance(error_rate, Real) or not 0.0 <= error_rate <= 0.2:
        raise ArgumentError("teacher must be a function of the path, and error_rate 0 to 0.2.")
    if not isinstance(answers := answers or Answers(), Answers):
        raise ArgumentError("answers must be an Answers, such as that of a LearningError.")
    ask = Asker(teacher, bounds, answers, as_positive(budget, "budget"), error_rate)
    radius = 0.03 if smallest is None else round(as_positive(smallest, "smallest") / ask.size, 7)
    if not 0.005 <= radius <= 0.3:
        raise ArgumentError("smallest must be 0.5% to 30% of the square root of the map's area.")
    learner = Learner(ask, radius, np.random.default_rng(seed))
    try:
        learner.run()
    except LearningError as error:
        found = f"{len(learner.machine.table)} state(s) and {len(learner.atlas.regions)} region(s)"
        error.args = (
            f"{error.args[0]}, while {learner.stage}, with {found} found so far. To go on without "
            "asking again, pass this error's `answers` to learn_task.",
        )
        raise
    regions = [
        (letter, Region(ask.low + ask.size * r.corners)) for letter, r in learner.atlas.regions
    ]
    outlines = tuple(Outline.of(letter, region, bounds) for letter, region in regions)
    return Task(bounds, learner.machine.minimised(), outlines, name)
