"""Judging one proposed model after another on a stream, under one budget of error."""

from collections import deque
from collections.abc import Mapping
from functools import partial

import numpy as np

from ..._core.arrays import Array, as_positive, as_signal
from ..._core.errors import ArgumentError
from ..._model import WARMUP_ROWS, Model
from .comparison import require_models
from .glitches import lone_spikes
from .sequence import Verdict, risk_of
from .trial import Trial, as_reading

Row = tuple[float, float, Mapping[str, float]]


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
        self._rows: deque[Row] = deque(maxlen=WARMUP_ROWS + int(as_positive(horizon, "horizon")))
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
        self.trial = self._start(level=level)

    def step(
        self, command: float, reading: float | None, conditions: Mapping[str, float] | None = None
    ) -> Verdict | None:
        """Take the next row, as a log would hold it. Return a verdict if it ends a trial."""
        row = float(as_signal([command], "command")[0]), as_reading(reading), dict(conditions or {})
        if self._rows and row[2].keys() != self._rows[-1][2].keys():
            raise ArgumentError(f"Every row needs the same conditions: {list(self._rows[-1][2])}.")
        self._rows.append(row)
        if self.proposal is None or self.trial is None or len(self._rows) <= WARMUP_ROWS:
            return None
        self.trial.seal(*self._forecasts(self.model, self.proposal))
        verdict = self.trial.reveal(row[1])
        if not self.trial.ended:
            return None
        self.model, self.proposal = self.proposal if verdict == "better" else self.model, None
        return verdict

    def _forecasts(self, *models: Model) -> list[float]:
        """Return each output for the newest row, from the readings of the oldest rows alone."""
        rows = list(self._rows)
        # Every spike passes through the warm-up in time, where it would spoil the state.
        oldest = rows[:-1][: 2 * WARMUP_ROWS]
        readings = np.array([reading for _, reading, _ in oldest])
        readings[lone_spikes(readings, np.array([_run(model, oldest) for model in models]))] = (
            np.nan
        )
        return [float(_run(model, rows, readings[:WARMUP_ROWS])[-1]) for model in models]


def _run(model: Model, rows: list[Row], warmup: Array | None = None) -> Array:
    commands, _, conditions = zip(*rows, strict=True)
    known = [n for n in conditions[0] if any(c.matches(n) for c in model.labels.conditions)]
    columns = {name: [row[name] for row in conditions] for name in known}
    return model.simulate(commands, warmup, columns)
