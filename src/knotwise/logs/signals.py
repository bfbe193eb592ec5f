"""The array-likes that users hand to a log, as floats."""

from typing import Any

import numpy as np

from .._core.arrays import Array, as_array
from .._core.errors import ArgumentError
from .labels import Label, joined
from .tables.stamps import as_seconds, holds_stamps


def to_signal(values: Any, name: str, copy: bool, *, sensors: bool = False) -> Array:
    """Return `values` as floats, with NaN for each kind of missing value."""
    if hasattr(values, "isna") and as_cells(values).dtype == object:
        values = np.where(values.isna(), np.nan, as_cells(values))  # pandas' NA is no float.
    elif hasattr(values, "filled"):
        values = values.astype(float).filled(np.nan)
    if getattr(getattr(values, "dtype", None), "kind", "f") in "cmM":
        raise ArgumentError(f"{name} must hold real numbers, not {values.dtype}.")
    signal = as_array(values, name)
    if signal.ndim == 2 and signal.shape[1] == 1:
        signal = signal[:, 0]
    if signal.ndim != 1 and not (sensors and signal.ndim == 2 and signal.shape[1]):
        shapes = "(rows,) or (rows, sensors)" if sensors else "(rows,)"
        raise ArgumentError(f"{name} must have the shape {shapes}, not {signal.shape}.")
    return signal.copy() if copy else signal


def to_time(values: Any, copy: bool) -> Array:
    """Return numbers, date-times or durations as seconds."""
    cells = as_cells(values)
    return as_seconds(cells) if holds_stamps(cells) else to_signal(values, "time", copy)


def as_cells(values: Any) -> Any:
    """Return `values` as a NumPy array of any type."""
    # Asked for their base type, pandas gives zoned date-times as UTC and not as slow objects.
    zoned = getattr(getattr(values, "dtype", None), "tz", None) is not None
    return np.asarray(values, dtype=values.dtype.base if zoned else None)


def label_of(values: Any, default: str) -> Label:
    """Return the label that a pandas Series or DataFrame carries, or else `default`."""
    if getattr(values, "ndim", 1) == 2 and hasattr(values, "columns"):
        return joined([Label.parse(name) for name in values.columns])
    name = getattr(values, "name", None)
    return Label.parse(name) if isinstance(name, str) and name.strip() else Label(default)
