"""The columns that a history fit is linear in."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import eigh

from ..._core.arrays import Array
from ...splines import Basis

_LAG_CELLS = 5


def filter_bank(window: int) -> Array:
    """Return filters that each sum to one: the present row, and splines that widen with the lag."""
    if window <= _LAG_CELLS + 4:
        return np.eye(window)
    lags = np.arcsinh(16.0 * np.arange(window) / window)
    bumps = Basis(0.0, lags[-1], _LAG_CELLS).design(lags).T
    return np.vstack([np.eye(1, window), bumps / bumps.sum(axis=1, keepdims=True)])


def bump(width: int) -> Array:
    """Return a raised cosine that sums to one."""
    taps = np.hanning(width + 2)[1:-1]
    return np.asarray(taps / taps.sum())


def filtered(columns: Array, filters: Array) -> Array:
    """Return (rows, filters, ...) for those rows of `columns` that have a whole window."""
    window, rows = filters.shape[1], len(columns)
    if not columns.size:
        return np.zeros((rows - window + 1, len(filters), *columns.shape[1:]))
    if len(filters) == window and np.array_equal(filters, np.eye(window)):
        return np.moveaxis(sliding_window_view(columns, window, axis=0)[..., ::-1], -1, 1)
    from scipy.fft import irfft, next_fast_len, rfft  # Slow to import, and `load` needs none.

    # What wraps around spoils only the rows without a whole window, so this needs none of the
    # padding that `fftconvolve` adds.
    length = next_fast_len(rows, real=True)
    taps = rfft(filters.astype(columns.dtype), length).reshape(
        len(filters), *[1] * (columns.ndim - 1), -1
    )
    results = irfft(taps * rfft(np.moveaxis(columns, 0, -1), length), length, overwrite_x=True)
    return np.moveaxis(results[..., window - 1 : rows], -1, 0)


@dataclass(frozen=True)
class Modes:
    """Each input's line and bends, scaled so that a ridge on the bends is the exact curvature."""

    bases: tuple[Basis, ...]
    shapes: Array
    """Coefficients, with shape (inputs, functions, modes). Mode 0 is the line."""

    @classmethod
    def of(cls, inputs: Array) -> "Modes":
        """Return modes over the range of each column, with fewer cells for many columns."""
        unit = Basis(0.0, 1.0, int(np.clip(64 // inputs.shape[1], 4, 12)))
        curvatures, bends = eigh(unit.gram(2), unit.gram())
        line = np.sqrt(12.0) * (unit.centres - 0.5)
        shapes = np.column_stack([line, bends[:, 2:] * np.sqrt(curvatures[2] / curvatures[2:])])
        lows, highs = inputs.min(axis=0), inputs.max(axis=0)
        varies = highs - lows > 1e-12 * np.abs(highs)
        highs = np.where(varies, highs, lows + np.maximum(np.abs(lows), 1.0))
        bases = (
            Basis(*ends, unit.cells) for ends in zip(lows.tolist(), highs.tolist(), strict=True)
        )
        return cls(tuple(bases), varies[:, None, None] * shapes)

    def design(self, inputs: Array) -> Array:
        """Return the modes at each row, with shape (rows, inputs, modes)."""
        parts = zip(self.bases, self.shapes, inputs.T, strict=True)
        return np.stack([basis.design(column) @ shapes for basis, shapes, column in parts], axis=1)
