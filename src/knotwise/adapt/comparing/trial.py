"""One running comparison, in which each pair of forecasts is sealed before its reading."""

import math

import numpy as np

from ..._core.arrays import as_number, as_positive
from ..._core.errors import ArgumentError
from . import sequence
from .glitches import far_from_both, is_rare
from .sequence import Verdict

_RECENT = 100


class Trial:
    """Compares any two forecasters: `seal` their forecasts, then `reveal` the reading.

    It ends at its first verdict from reading number `earliest` on, or undecided after `patience`
    rows, counting those without a reading. A disturbance slower than the rows seen looks like model
    error, so `earliest` should outlast the slowest.
    `level`, `noise` and the attributes are as for `compare`, at the latest row. A reading
    that both forecasts miss by far more than in recent rows is set aside, and counted in `spikes`.
    """

    def __init__(
        self,
        *,
        level: float = 0.95,
        noise: float | None = None,
        patience: int | None = None,
        earliest: int = 1,
    ) -> None:
        self._risk, self._noise = sequence.risk_of(level), sequence.stated_noise(noise)
        self._rows_left = math.inf if patience is None else as_positive(patience, "patience")
        self._earliest = as_positive(earliest, "earliest")
        if self._earliest > self._rows_left:
            raise ArgumentError(f"patience must be at least earliest, {earliest}, not {patience}.")
        self._tally = sequence.new_tally()
        self._sealed: list[float] = []
        self._recent, self._readings = np.empty((3, _RECENT)), 0
        """The latest readings under both their forecasts, in a ring."""
        self.spikes = 0
        self.level, self.gain, self.low, self.high = level, 0.0, -math.inf, math.inf

    @property
    def verdict(self) -> Verdict:
        """What the rows so far say of the new forecaster."""
        early = self.rows < self._earliest
        return "undecided" if early else sequence.verdict_of(self.low, self.high)

    @property
    def rows(self) -> int:
        """How many readings have been revealed, less the spikes."""
        return int(self._tally[sequence.ROWS])

    @property
    def ended(self) -> bool:
        """Whether there is a verdict, or patience has run out."""
        return self.verdict != "undecided" or self._rows_left <= 0

    def seal(self, old: float, new: float) -> None:
        """Fix both forecasts of the next reading."""
        if self.ended:
            raise ArgumentError(f"This trial has ended as {self.verdict!r}. Start another.")
        if self._sealed:
            raise ArgumentError("Forecasts are already sealed. Reveal their reading first.")
        self._sealed = [as_number(old, "The old forecast"), as_number(new, "The new forecast")]

    def reveal(self, reading: float | None) -> Verdict:
        """Score the sealed forecasts against `reading`, which is None or NaN if it was lost."""
        if not self._sealed:
            raise ArgumentError("No forecasts are sealed. Call seal before the reading arrives.")
        reading = as_reading(reading)
        (old, new), self._sealed = self._sealed, []
        self._rows_left -= 1
        if not math.isnan(reading):
            self._score(old, new, reading)
        return self.verdict

    def _score(self, old: float, new: float, reading: float) -> None:
        """Take the newest row, unless it is a spike."""
        fresh = [self._readings % _RECENT]
        self._recent[:, fresh[0]], self._readings = (old, new, reading), self._readings + 1
        rows = self._recent[:, : self._readings]
        if first := self._readings == sequence.LEAST_ROWS:
            # The first rows had too few others to be judged by, and no bounds rest on them yet.
            self._tally, fresh = sequence.new_tally(), list(range(self._readings))
        miss = min(abs(reading - old), abs(reading - new))
        if first or (self._readings > sequence.LEAST_ROWS and is_rare(miss, rows[2], rows[:2])):
            spikes = set(far_from_both(rows[2], rows[:2]).tolist()).intersection(fresh)
            self.spikes, fresh = self.spikes + len(spikes), sorted(set(fresh) - spikes)
        for row in fresh:
            old, new, reading = rows[:, row].tolist()
            gain, width = sequence.take_row(self._tally, old, new, reading, self._risk, self._noise)
            self.gain, self.low, self.high = gain, gain - width, gain + width

    def __repr__(self) -> str:
        bounds = f"{self.low:.3g} to {self.high:.3g}"
        aside = f", {self.spikes} set aside" if self.spikes else ""
        return f"<Trial: {self.verdict} after {self.rows} rows{aside}, gain {bounds}>"


def as_reading(reading: float | None) -> float:
    """Return `reading` as a float, with NaN for none."""
    return math.nan if reading is None or reading != reading else as_number(reading, "reading")
