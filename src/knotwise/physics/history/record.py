"""Evenly sampled inputs and outputs, with what physics is known at each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, as_array, as_positive, as_signal, frozen
from ..._core.errors import ArgumentError, LogError
from ..._model import as_pooled_logs
from ...logs import Label, Labels, Log
from ...logs.labels import joined


@dataclass(frozen=True, eq=False, init=False)
class Record:
    """One unbroken run of evenly spaced rows.

    Parameters
    ----------
    inputs : array-like, shape (rows, inputs)
    outputs : array-like, shape (rows, outputs)
        NaN means no reading.
    terms : array-like, shape (rows, outputs, terms), optional
        Physical terms, each with one unknown weight that all outputs share.
    mixing : array-like, shape (rows, outputs, channels), optional
        The known matrix that takes learned channels to outputs at each row.
    dt : float, optional
        The sample period in seconds.
    """

    inputs: Array
    outputs: Array
    terms: Array
    mixing: Array
    dt: float | None
    labels: Labels

    def __init__(
        self,
        inputs: ArrayLike,
        outputs: ArrayLike,
        dt: float | None = None,
        *,
        terms: ArrayLike | None = None,
        mixing: ArrayLike | None = None,
        labels: Labels | None = None,
    ) -> None:
        columns, measured = as_columns(inputs, "inputs"), as_columns(outputs, "outputs", gaps=True)
        if len(columns) != len(measured):
            raise ArgumentError(
                f"inputs has {len(columns)} rows and outputs has {len(measured)}. "
                "Give one row of each for every sample."
            )
        vars(self).update(
            inputs=frozen(columns),
            outputs=frozen(measured),
            terms=frozen(as_matrices(terms, "terms", *measured.shape)),
            mixing=frozen(as_matrices(mixing, "mixing", *measured.shape)),
            dt=None if dt is None else as_positive(dt, "dt"),
            labels=labels or _labels_of(inputs, outputs, columns.shape[1], measured.shape[1]),
        )

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def widths(self) -> tuple[int, int, int, int]:
        """The numbers of inputs, outputs, terms and channels."""
        return (
            self.inputs.shape[1],
            self.outputs.shape[1],
            self.terms.shape[2],
            self.mixing.shape[2],
        )


Records = Record | Log | Sequence[Record | Log]


def as_records(records: Records, labels: Labels | None = None) -> list[Record]:
    """Return a list with each log cut at its pauses, and its inputs in the order of `labels`."""
    listed = list(records) if isinstance(records, list | tuple) else [records]
    parts = [part for part in listed if isinstance(part, Record | Log)]
    if not parts or len(parts) < len(listed):
        raise ArgumentError(
            "Expected a Record, a Log or a list of them. Make one with Record(inputs, outputs)."
        )
    if logs := [part for part in parts if isinstance(part, Log)]:
        as_pooled_logs(logs)
    labels = labels or parts[0].labels
    return [
        record
        for part in parts
        for record in (_stretches(part, labels) if isinstance(part, Log) else [part])
    ]


def as_columns(values: ArrayLike, name: str, *, gaps: bool = False) -> Array:
    """Return `values` with shape (rows, columns). With `gaps`, NaN may stand for no reading."""
    array = as_array(values, name)
    if array.ndim not in (1, 2) or not array.size:
        raise ArgumentError(f"{name} must have the shape (rows, {name}), not {array.shape}.")
    for column in array.reshape(len(array), -1).T:
        as_signal(column, name, gaps=gaps)
    return array.reshape(len(array), -1)


def as_matrices(values: ArrayLike | None, name: str, rows: int, outputs: int) -> Array:
    """Return one matrix for each row. None gives matrices with no columns."""
    array = np.empty((rows, outputs, 0)) if values is None else as_array(values, name)
    if array.ndim == 2 and outputs == 1:
        array = array[:, None]
    if array.ndim != 3 or array.shape[:2] != (rows, outputs):
        raise ArgumentError(
            f"{name} must have the shape ({rows}, {outputs}, any), which is one matrix for each "
            f"row with a line for each output, not {array.shape}."
        )
    as_signal(np.abs(array).max(axis=(1, 2), initial=0.0), name)
    return array


def input_labels(labels: Labels) -> tuple[Label, ...]:
    """Return the label of each input: the command, then the conditions."""
    return (labels.command, *labels.conditions)


def _stretches(log: Log, labels: Labels) -> list[Record]:
    grid, order = log.grid(), []
    for label in labels.conditions:
        found = [place for place, name in enumerate(log.conditions) if label.matches(name)]
        if not found:
            raise LogError(f"{log.source} lacks the input {label}. Read it with conditions=.")
        order.append(found[0])
    inputs = np.column_stack([grid.command, grid.conditions[:, order]])
    return [
        Record(inputs[start:stop], grid.output[start:stop], log.dt, labels=log.labels)
        for start, stop in pairwise(grid.edges)
    ]


def _labels_of(inputs: ArrayLike, outputs: ArrayLike, width: int, height: int) -> Labels:
    def named(values: ArrayLike, noun: str, count: int) -> list[Label]:
        names = getattr(values, "columns", [f"{noun} {place + 1}" for place in range(count)])
        return [Label.parse(name) for name in names]

    first, *others = named(inputs, "input", width)
    return Labels(first, joined(named(outputs, "output", height)), None, tuple(others))
