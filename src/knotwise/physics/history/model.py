"""The finite-history model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_positive, frozen
from ..._core.errors import ArgumentError, LogError
from ..._core.files import Saved
from ...logs import Label, Labels
from ...splines import Basis
from ..limits import require_moderate
from .arm import MEMORY, term_names
from .record import Record, Records, as_columns, as_matrices, as_records, input_labels
from .stream import Stream

PERIOD_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class History(Saved):
    r"""Outputs as filtered physical terms plus filtered splines of each input.

    .. math:: y_t = b + \sum_l k_l T_{t-l} \theta + W_t \sum_{r,l} w_{rl} \sum_j f_{jr}(x_{t-l,j})

    The `offsets` are :math:`b`. The known terms :math:`T`, of which the first are those of a
    planar arm of `links` links, have the `weights` :math:`\theta` and one `smoother` :math:`k`.
    The `maps` :math:`f` have the shape (inputs, filters, channels, functions of `bases`), and pass
    through the `filters` :math:`w`. The mixing :math:`W` is given with each row if `mixed`, and is
    otherwise the identity.
    """

    kind: ClassVar[str] = "history"
    is_static: ClassVar[bool] = False

    bases: tuple[Basis, ...]
    maps: Array
    filters: Array
    weights: Array
    smoother: Array
    offsets: Array
    links: int
    mixed: bool
    dt: float | None
    labels: Labels
    validation: Array
    """Each output's RMS error on the parts of the training data that were held out in turn."""

    def __post_init__(self) -> None:
        ranks = {
            "maps": 4,
            "filters": 2,
            "weights": 1,
            "smoother": 1,
            "offsets": 1,
            "validation": 1,
        }
        for name, rank in ranks.items():
            array = frozen(getattr(self, name))
            if array.ndim != rank:
                raise ArgumentError(f"{name} must be numbers on {rank} axes.")
            require_moderate(**{name: array})
            object.__setattr__(self, name, array)
        if self.dt is not None:
            as_positive(self.dt, "dt")
        if not self._is_consistent():
            raise ArgumentError("The shapes of this history model's fields do not agree.")

    def _is_consistent(self) -> bool:
        inputs, filters, channels, size = self.maps.shape
        outputs = len(self.offsets)
        return (
            min(self.maps.size, self.window, outputs) > 0
            and inputs == len(self.bases) == len(input_labels(self.labels))
            and {(basis.size, basis.degree) for basis in self.bases} == {(size, 3)}
            and self.filters.shape == (filters, self.window)
            and (self.mixed or channels == outputs)
            and len(self.validation) == outputs
            and self.links in (0, outputs)
            and self.links <= inputs
            and len(self.weights) >= len(term_names(self.links))
        )

    @property
    def window(self) -> int:
        """The number of rows that each filter spans, the present one included."""
        return len(self.smoother)

    @property
    def memory(self) -> int:
        """The number of earlier rows that an output depends on."""
        return self.window - 1 + MEMORY * bool(self.links)

    @property
    def output_labels(self) -> tuple[Label, ...]:
        """The label of each output."""
        names, count = str(self.labels.output).split(", "), len(self.offsets)
        if count == 1:
            return (self.labels.output,)
        names = names if len(names) == count else [f"output {k + 1}" for k in range(count)]
        return tuple(map(Label.parse, names))

    def stream(self) -> Stream:
        """Return a predictor with `step` and `reset`, for one row at a time."""
        return Stream(self)

    def simulate(
        self, inputs: ArrayLike, *, terms: ArrayLike | None = None, mixing: ArrayLike | None = None
    ) -> Array:
        """Return the outputs, with shape (rows, outputs), starting settled at the first row."""
        inputs = as_columns(inputs, "inputs")
        terms = as_matrices(terms, "terms", len(inputs), len(self.offsets))
        mixing = as_matrices(mixing, "mixing", len(inputs), len(self.offsets))
        for name, given, wanted in (
            ("inputs", inputs, len(self.bases)),
            ("terms", terms, len(self.weights) - len(term_names(self.links))),
            ("mixing", mixing, self.maps.shape[2] * self.mixed),
        ):
            if given.shape[-1] != wanted:
                raise ArgumentError(
                    f"This model was fitted with {wanted} columns of {name}, not "
                    f"{given.shape[-1]}. Give the same signals as in the fit."
                )
        return self.stream()._run(inputs, np.concatenate([terms, mixing], axis=2))

    def predict(self, records: Records, warmup: int | None = None) -> Array:
        """Return the prediction for each sample of `records`, with NaN in the warm-up rows.

        By default the warm-up of each unbroken run is the model's `memory`, or a quarter of a
        run that is shorter than four times that.
        """
        if warmup is not None and warmup < 0:
            raise ArgumentError(f"warmup must be a number of rows, not {warmup}.")
        return np.vstack([self._predict(part, warmup) for part in as_records(records, self.labels)])

    def _predict(self, record: Record, warmup: int | None) -> Array:
        require_period(record, self.dt)
        if record.outputs.shape[1] != len(self.offsets):
            raise LogError(
                f"This model has {len(self.offsets)} outputs and the record has "
                f"{record.outputs.shape[1]}. Give the same signals as in the fit."
            )
        prediction = self.simulate(record.inputs, terms=record.terms, mixing=record.mixing)
        prediction[: min(self.memory, len(record) // 4) if warmup is None else warmup] = np.nan
        return prediction

    def errors(self, records: Records, warmup: int | None = None) -> Array:
        """Return `predict` less the measured outputs, with NaN where either is missing."""
        parts = as_records(records, self.labels)
        errors = self.predict(parts, warmup) - np.vstack([part.outputs for part in parts])
        if np.isnan(errors).all():
            raise LogError("There are no readings after the warm-up. Record a longer log.")
        return errors

    def score(self, records: Records, warmup: int | None = None) -> float:
        """Return the RMS error of `predict` over all readings of all outputs."""
        return float(np.sqrt(np.nanmean(self.errors(records, warmup) ** 2)))

    def summary(self) -> dict[str, str]:
        """Return the model's structure as headings and phrases."""
        seconds = f" ({self.window * self.dt:.3g} s)" if self.dt else ""
        arm = f", with a planar arm of {self.links} links" if self.links else ""
        bends = np.abs(np.diff(self.maps, 2)).max() > 1e-9 * np.abs(self.maps).max()
        return {
            "inputs": ", ".join(map(str, input_labels(self.labels))),
            "window": f"{self.window} rows{seconds}",
            "physical terms": f"{len(self.weights)}{arm}",
            "maps": "splines" if bends else "lines" if np.diff(self.maps).any() else "none",
            "mixing": f"given, from {self.maps.shape[2]} channels" if self.mixed else "none",
        }

    def __repr__(self) -> str:
        lines = [f"  {heading}: {phrase}" for heading, phrase in self.summary().items()]
        return "\n".join([f"History model of {self.labels.output}", *lines])


def require_period(record: Record, dt: float | None) -> None:
    """Refuse a `record` at another period, since the filters count rows."""
    if dt and record.dt and abs(record.dt / dt - 1.0) > PERIOD_TOLERANCE:
        raise LogError(
            f"A record has a row every {record.dt:g} s, where {dt:g} s is needed. "
            "Resample it, or check the unit of its time column."
        )
