"""Array types, and the checks that public functions put in front of kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import ArgumentError

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Range = tuple[float, float]


def as_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as writable C-ordered floats, the one layout that kernels compile for."""
    if hasattr(values, "command") and hasattr(values, "grid"):
        raise ArgumentError(f"{name} must be numbers, not a Log. Pass one of its signals.")
    try:
        array = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must hold numbers only ({error}).") from None
    return array if array.flags.writeable else array.copy()


def as_signal(values: ArrayLike, name: str, *, gaps: bool = False) -> Array:
    """Return `values` as a finite 1-D array. With `gaps`, NaN may stand for no reading."""
    signal = as_array(values, name)
    if signal.ndim == 2 and signal.shape[1] == 1:
        signal = signal[:, 0]
    if signal.ndim != 1:
        raise ArgumentError(f"{name} must be one column of numbers, not of shape {signal.shape}.")
    bad = np.isinf(signal) if gaps else ~np.isfinite(signal)
    if bad.any():
        sample = int(bad.argmax())
        raise ArgumentError(
            f"{name} must be finite, but sample {sample} is {signal[sample]}. "
            "Fill the gap or split the record there."
        )
    return signal


def as_range(values: Any, name: str) -> Range:
    """Return `values` as (low, high). An end that is None or infinite is open."""
    try:
        low, high = values
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be a pair (low, high), not {values!r}.") from None
    if not low < high:
        raise ArgumentError(f"{name} must be (low, high) with low below high, not {values!r}.")
    return low, high


def as_positive(value: Any, name: str) -> float:
    """Return `value` as a finite float above zero."""
    if not 0.0 < (number := _float(value)) < math.inf:
        raise ArgumentError(f"{name} must be a number above zero, not {value!r}.")
    return number


def as_number(value: Any, name: str) -> float:
    """Return `value` as a finite float."""
    if not math.isfinite(number := _float(value)):
        raise ArgumentError(f"{name} must be a finite number, not {value!r}.")
    return number


def as_count(value: Any, name: str, most: int, least: int = 1) -> int:
    """Return `value` as a whole number from `least` to `most`."""
    if not (least <= (number := _float(value)) <= most and number.is_integer()):
        raise ArgumentError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(number)


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def frozen(values: ArrayLike) -> Array:
    """Return a read-only copy, for a field of an immutable value."""
    array = np.array(values, dtype=np.float64, order="C")
    array.flags.writeable = False
    return array
