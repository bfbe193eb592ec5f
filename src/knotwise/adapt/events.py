"""What the adaptive compensator noticed, and when."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["alarm", "recall", "new model", "repair", "rejection"]


@dataclass(frozen=True)
class Event:
    """One entry of the event log.

    An "alarm" says that the law in control has stopped explaining the readings. A "recall" follows
    it at once if a stored law does explain them. Otherwise a new law goes on trial, and later
    becomes a "new model", a "repair" of a stored one that it nearly equals, or a "rejection". A
    stored law that has drifted is also repaired when it leaves control.
    """

    kind: Kind
    step: int
    model: int | None
    """The number of the stored model concerned, or None for a law on trial."""
    since: int
    """The step at which the change, or the trial, is thought to have begun."""
    channel: int = 0
    model_error: float = 0.0
    noise: float = 0.0
    cross: float = 0.0
    """For an alarm, these three add up to the mean squared prediction error since the change.

    The true output is not known, so the estimate of the hypothesis that won stands in for it.
    """
