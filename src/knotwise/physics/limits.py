"""How much the fits take on, and how large a model's numbers may be."""

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import as_positive
from .._core.errors import ArgumentError

MAX_ROWS = 5_000_000
"""In all the logs of one fit."""
MAX_VALUES = 100_000_000
"""The numbers in a history fit's records, or in the result of a batch."""
MAX_CELL_STRETCHES = 300
"""Each adds three unknowns to a dense solve."""
MAX_MAPS = 64
"""The inputs of a history fit, times its channels of mixing."""
MAX_OUTPUTS = 32
MAX_TERMS = 128
MAX_LINKS = 12
MAX_WINDOW = 8192
MAX_MAGNITUDE = 1e40
"""Far beyond any choice of units, and small enough that a product of a few stays finite."""


def require_at_most(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a `count` of `what` that is over its `limit`."""
    if count > limit:
        raise ArgumentError(f"There are {count:,.0f} {what}, and the limit is {limit:,}. {remedy}.")


def require_rows(count: float, source: str) -> None:
    """Refuse more rows than one fit takes."""
    require_at_most(count, MAX_ROWS, f"rows to fit in {source}", "Fit a part, or lower the rate")


def require_moderate(**numbers: ArrayLike) -> None:
    """Refuse any of `numbers` that is too large to compute with."""
    for name, values in numbers.items():
        if not np.all(np.abs(np.asarray(values, dtype=np.float64)) <= MAX_MAGNITUDE):
            raise ArgumentError(f"{name} must be finite and within ±{MAX_MAGNITUDE:g}.")


def require_scales(**scales: float) -> None:
    """Refuse any of `scales` that cannot safely both multiply and divide."""
    for name, value in scales.items():
        if not 1.0 / MAX_MAGNITUDE <= as_positive(value, name) <= MAX_MAGNITUDE:
            raise ArgumentError(
                f"{name} must be from {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}, not {value:g}."
            )
