"""Learning a task from labelled trajectories, where there is no teacher to ask."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Mask
from ..._core.errors import ArgumentError
from ..answers import LearningError
from ..regions import Bounds, Region, as_bounds, size_of
from ..task import BLUR, Outline, Task
from .reading import as_examples
from .search import Search

_FEWEST, _HELD_OUT, _LEAST_ACCURACY, _MOST_LUCK = 20, 0.2, 0.7, 0.001


@dataclass(frozen=True)
class HeldOut:
    """How a task judged the trajectories that its search never saw."""

    count: int
    accuracy: float
    balanced_accuracy: float
    """The mean of the accuracies on accepted and on rejected ones. Chance is 0.5."""

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.1%} right on {self.count} held-out trajectories "
            f"({self.balanced_accuracy:.1%} with both labels weighted alike)"
        )


class FittedTask(Task):
    """A task that carries its `held_out` score. It is saved as a plain `Task`."""

    held_out: HeldOut


def fit_task(
    trajectories: Any,
    labels: ArrayLike | None = None,
    *,
    bounds: Any = None,
    seed: int = 0,
    name: str = "",
) -> FittedTask:
    """Learn the rule that tells accepted trajectories from rejected ones.

    A fifth of each kind is held out of the search, and the result's `held_out` is its score there.

    Parameters
    ----------
    trajectories
        Arrays of shape (n, 2), whose points are read with nothing interpolated. Or a table file or
        DataFrame with a row for each point and the columns trajectory, x, y and accepted.
    labels
        For arrays, whether each was accepted.
    bounds
        The map, as (x range, y range). By default the box around all points. Tasks that are to be
        planned together need the same.

    Raises
    ------
    LearningError
        If either label is too rare, or no rule does clearly better than chance when held out.
    """
    paths, accepted = as_examples(trajectories, labels)
    if min(accepted.sum(), (~accepted).sum()) < _FEWEST:
        raise LearningError(
            f"{accepted.sum()} of the {len(paths)} trajectories are accepted. Learning "
            f"and checking a rule needs {_FEWEST} of each label, so record more."
        )
    area, rng = _map_of(paths, bounds), np.random.default_rng(seed)
    low, size, held = np.transpose(area)[0], size_of(area), np.zeros(len(paths), dtype=bool)
    for kind in (np.flatnonzero(accepted), np.flatnonzero(~accepted)):
        held[rng.permutation(kind)[: round(_HELD_OUT * len(kind))]] = True
    # Rounded, so that the same search is made in any units.
    shown = [np.round((paths[i] - low) / size, 6) for i in np.flatnonzero(~held)]
    search = Search(shown, accepted[~held], rng)
    rule, doubt = search.centred(search.best())
    machine = search.machine(rule)
    if len(machine.table) == 1:
        raise _no_rule("No region or order explains the labels better than chance")
    outlines = tuple(
        Outline.of(p.letter, Region(low + size * p.corners), area) for p in rule.patches
    )
    task = FittedTask(area, machine, outlines, name, max(doubt, BLUR))
    guesses = np.array([task.accepts(paths[i]) for i in np.flatnonzero(held)])
    task.held_out = _checked(guesses, accepted[held])
    logging.getLogger("knotwise").info("The fitted task is %s.", task.held_out)
    return task


def _map_of(paths: list[Array], bounds: Any) -> Bounds:
    points = np.vstack(paths)
    if bounds is None:
        try:
            return as_bounds(np.column_stack([points.min(axis=0), points.max(axis=0)]))
        except ArgumentError:
            raise ArgumentError(
                "The points lie nearly on one line. Give the map as bounds."
            ) from None
    area = as_bounds(bounds)
    low, high = np.transpose(area)
    for index, path in enumerate(paths):
        if len(outside := path[((path < low) | (path > high)).any(axis=1)]):
            raise ArgumentError(
                f"Trajectory {index} reaches {outside[0].tolist()}, outside the bounds {area}. "
                "Widen them, or leave them out."
            )
    return area


def _checked(guesses: Mask, truth: Mask) -> HeldOut:
    """Return the score of `guesses`, unless it is low or luck could explain it."""
    from scipy.stats import hypergeom  # Slow to import, and planning has no need of it.

    right = guesses == truth
    balanced = float(right[truth].mean() + right[~truth].mean()) / 2.0
    score = HeldOut(len(truth), float(right.mean()), balanced)
    # Fisher's exact test: the chance of so many hits if the guesses were shuffled.
    luck = hypergeom.sf(right[truth].sum() - 1, len(truth), truth.sum(), guesses.sum())
    if balanced < _LEAST_ACCURACY or luck > _MOST_LUCK:
        raise _no_rule(f"The best rule is {score}, which is too near chance")
    return score


def _no_rule(cause: str) -> LearningError:
    return LearningError(
        f"{cause}. Check that the labels belong to these trajectories, record more of them, or use "
        "learn_task if a teacher can be asked."
    )
