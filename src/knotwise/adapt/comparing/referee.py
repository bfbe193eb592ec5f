"""Judging one proposed model after another on a stream, under one budget of error."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ..._core.arrays import Array, as_count, as_number
from ..._core.errors import ArgumentError
from ..._model import WARMUP_ROWS, Model
from .comparison import require_models
from .glitches import lone_spikes
from .sequence import Verdict, risk_of
from .trial import Trial, as_reading

_MOST_HORIZON = 1_000_000


class Referee:
    """Holds a `model`, and replaces it only by a proposal that forecasts later rows better.

    Proposal k spends 1 / (k (k + 1)) of the risk, so with probability `level` no verdict is ever
    wrong, however many are made. `noise`, `patience` and `earliest` are as for each `Trial`.
    Forecasts run free for up to `horizon` rows, which should be several times the dead time and the
    time constant.
    """

    def __init__(
        self,
        model: Model,
        *,
        level: float = 0.95,
        noise: float | None = None,
        patience: int = 1000,
        earliest: int = 100,
        horizon: int = 200,
    ) -> None:
        require_models(model)
        self._risk = risk_of(level)
        self._start = partial(Trial, noise=noise, patience=patience, earliest=earliest)
        self._start()  # Bad settings should fail here, and not at the first proposal.
        self._rows = _Window(WARMUP_ROWS + as_count(horizon, "horizon", _MOST_HORIZON))
        self._warmup: Array | None = None
        self.model, self.proposals = model, 0
        self.proposal: Model | None = None
        """The model on trial."""
        self.trial: Trial | None = None
        """The running trial, or else the last one."""

    def propose(self, model: Model) -> None:
        """Put `model` on trial, in place of any earlier proposal. Only later rows count for it."""
        require_models(model)
        if model.dt and self.model.dt and model.dt != self.model.dt:
            model = model.resample(self.model.dt)
        self.proposal, self.proposals = model, self.proposals + 1
        level = 1.0 - self._risk / (self.proposals * (self.proposals + 1))
        self.trial, self._warmup = self._start(level=level), None

    def step(
        self, command: float, reading: float | None, conditions: Mapping[str, float] | None = None
    ) -> Verdict | None:
        """Take the next row, as a log would hold it. Return a verdict if it ends a trial."""
        reading = as_reading(reading)
        if self._rows.append(as_number(command, "command"), reading, conditions or {}):
            self._warmup = None
        if self.proposal is None or self.trial is None or self._rows.count <= WARMUP_ROWS:
            return None
        self.trial.seal(*self._forecasts(self.model, self.proposal))
        verdict = self.trial.reveal(reading)
        if not self.trial.ended:
            return None
        self.model, self.proposal = self.proposal if verdict == "better" else self.model, None
        return verdict

    def _forecasts(self, *models: Model) -> list[float]:
        """Return each output for the newest row, from the readings of the oldest rows alone."""
        rows = self._rows
        # Every spike passes through the warm-up in time, where it would spoil the state.
        if self._warmup is None or rows.count <= 2 * WARMUP_ROWS + 1:
            oldest = min(rows.count - 1, 2 * WARMUP_ROWS)
            readings = rows.readings[:oldest].copy()
            runs = np.array([rows.run(model, oldest) for model in models])
            readings[lone_spikes(readings, runs)] = np.nan
            self._warmup = readings[:WARMUP_ROWS]
        return [float(rows.run(model, rows.count, self._warmup)[-1]) for model in models]


class _Window:
    """The latest rows. The oldest leave several at a time, so that a warm-up serves many steps."""

    def __init__(self, most: int) -> None:
        self.count = 0
        self._commands, self.readings = np.empty(most), np.empty(most)
        self._conditions: dict[str, Array] = {}

    def append(self, command: float, reading: float, conditions: Mapping[str, float]) -> bool:
        """Add a row, and tell whether the oldest ones left to make room."""
        most, values = len(self.readings), {n: as_number(v, n) for n, v in conditions.items()}
        if not self.count:
            self._conditions = {name: np.empty(most) for name in values}
        if values.keys() != self._conditions.keys():
            raise ArgumentError(f"Every row needs the same conditions: {list(self._conditions)}.")
        if full := self.count == most:
            self.count -= 1 + (most - WARMUP_ROWS) // 4
            for column in (self._commands, self.readings, *self._conditions.values()):
                column[: self.count] = column[most - self.count :]
        self._commands[self.count], self.readings[self.count] = command, reading
        for name, value in values.items():
            self._conditions[name][self.count] = value
        self.count += 1
        return full

    def run(self, model: Model, rows: int, warmup: Array | None = None) -> Array:
        """Return the outputs of `model` for the oldest `rows`."""
        columns = {n: c[:rows] for n, c in self._conditions.items() if model.takes(n)}
        return model.simulate(self._commands[:rows], warmup, columns)
