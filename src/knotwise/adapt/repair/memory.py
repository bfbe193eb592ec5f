"""What a block of rows says about any later hat correction, without the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.arrays import Array
from ...splines import Basis


@dataclass(frozen=True, eq=False)
class BlockMemory:
    r"""The moments :math:`b = F'e` and :math:`G = F'F` of one-row-ahead errors :math:`e`.

    :math:`F` is the hats at each command, times the share of the drive that shows in one row. Only
    neighbouring hats overlap, so :math:`G` is tridiagonal. Memories of one parent add up.
    """

    moment: Array
    diagonal: Array
    neighbours: Array

    @classmethod
    def of(cls, knots: Array, commands: Array, errors: Array, share: float = 1.0) -> Self:
        """Summarise `errors` (prediction less reading) for the hats on evenly spaced `knots`."""
        design = share * Basis(knots[0], knots[-1], len(knots) - 1, 1).design(commands)
        overlaps = (design[:, 1:] * design[:, :-1]).sum(axis=0)
        return cls(design.T @ errors, np.square(design).sum(axis=0), overlaps)

    def loss_change(self, heights: Array) -> float:
        """Return the exact change in the block's squared error when hats of `heights` are added."""
        linear = self.moment @ heights + self.neighbours @ (heights[1:] * heights[:-1])
        return float(2.0 * linear + self.diagonal @ heights**2)

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(mine + theirs for mine, theirs in pairs))
