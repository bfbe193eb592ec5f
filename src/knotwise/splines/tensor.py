"""Products of one-dimensional bases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array, as_array
from .._core.errors import ArgumentError
from .basis import Basis


@dataclass(frozen=True)
class TensorBasis:
    """Every product of one function from each of `axes`, in C order."""

    axes: tuple[Basis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a coefficient array."""
        return tuple(axis.size for axis in self.axes)

    def design(self, points: ArrayLike) -> Array:
        """Return every function at each row of `points`, with shape (rows, functions)."""
        points = as_array(points, "points")
        if points.shape[1:] != (len(self.axes),):
            raise ArgumentError(f"points must have shape (rows, {len(self.axes)}).")
        design = np.ones((len(points), 1))
        for axis, column in zip(self.axes, points.T, strict=True):
            design = (design[:, :, None] * axis.design(column)[:, None]).reshape(len(points), -1)
        return design

    def gram(self, orders: Sequence[int]) -> Array:
        """Return the exact Gram of the mixed derivative with one of `orders` for each axis."""
        grams = [axis.gram(order) for axis, order in zip(self.axes, orders, strict=True)]
        return np.asarray(reduce(np.kron, cast(list[Any], grams)))

    def power_cells(self, coefficients: Array) -> Array:
        """Return each cell's power tensor: (*shape, ...) becomes (*cells, ..., 4, ..., 4)."""
        return self._convert(Basis.power_cells, coefficients)

    def bernstein_cells(self, coefficients: Array) -> Array:
        """Return each cell's Bernstein points, laid out as `power_cells` is."""
        return self._convert(Basis.bernstein_cells, coefficients)

    def _convert(self, convert: Callable[[Basis, Array], Array], cells: Array) -> Array:
        for index, axis in enumerate(self.axes):
            cells = np.moveaxis(convert(axis, np.moveaxis(cells, index, 0)), 0, index)
        return cells
