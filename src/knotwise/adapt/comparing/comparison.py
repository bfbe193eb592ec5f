"""Comparing two models on recorded logs."""

import logging
import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..._core.arrays import Array, frozen
from ..._core.errors import ArgumentError, LogError
from ..._model import Logs, Model, as_logs, sources
from . import sequence
from .glitches import without_spikes
from .sequence import Verdict


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` found. Rows are those with a reading, after each warm-up, over all logs."""

    kind: ClassVar[str] = "comparison"

    verdict: Verdict
    """Of the new model, at the last row."""
    rows: int
    decided_at: int | None
    """The count of rows from which the verdict has stood, or None if it is "undecided"."""
    old_rmse: float
    new_rmse: float
    noise: float
    """The noise behind the last bounds: the RMS of independent errors that mislead as much."""
    level: float
    spikes: int
    """How many readings were set aside as sensor spikes. No other figure counts them."""
    gain: Array = field(repr=False)
    """After each row, the old model's mean squared error less the new one's."""
    low: Array = field(repr=False)
    """With `high`, bounds on the gain without noise. They are infinite for the first 15 rows."""
    high: Array = field(repr=False)


def compare(
    old: Model, new: Model, logs: Logs, *, level: float = 0.95, noise: float | None = None
) -> Comparison:
    """Tell whether `new` predicts `logs` better than `old`. Neither may have been fitted to them.

    With probability `level`, the bounds hold at every row at once, so a growing log may be compared
    as often as one likes. That is exact for independent normal noise of any size, whether or not
    either model is right. Correlated or uneven residuals widen the bounds by an estimate.
    `noise`, the sensor's standard deviation if it is known, saves the rows spent on bounding it.
    Lone readings far from both predictions are set aside.
    """
    require_models(old, new)
    risk, stated, logs = sequence.risk_of(level), sequence.stated_noise(noise), as_logs(logs)
    logs, spikes = without_spikes([old, new], logs)
    if spikes:
        logging.getLogger("knotwise").warning(
            "%s: Set aside %d of the readings as sensor spikes.", sources(logs), spikes
        )
    signals = np.hstack([[old.predict(log), new.predict(log), log.output] for log in logs])
    signals = signals.compress(~np.isnan(signals).any(axis=0), axis=1)
    rows, tally = signals.shape[1], sequence.new_tally()
    if not rows:
        raise LogError(f"{sources(logs)} has no readings after the warm-up. Record a longer log.")
    gain, width = sequence.take_rows(tally, signals[0], signals[1], signals[2], risk, stated)
    low, high = frozen(gain - width), frozen(gain + width)
    verdict, decided_at = sequence.decision(low, high)
    return Comparison(
        verdict=verdict,
        rows=rows,
        decided_at=decided_at,
        old_rmse=math.sqrt(tally[sequence.OLD_SQUARES] / rows),
        new_rmse=math.sqrt(tally[sequence.NEW_SQUARES] / rows),
        noise=float(tally[sequence.NOISE]),
        level=float(level),
        spikes=spikes,
        gain=frozen(gain),
        low=low,
        high=high,
    )


def require_models(*models: object) -> None:
    """Refuse anything that cannot forecast an output."""
    for model in models:
        if not isinstance(model, Model):
            raise ArgumentError(
                f"Only models can be compared, not a {type(model).__name__}. Fit or load one."
            )
