"""The program's solver, which starts from the limits that were active at the last step."""

from typing import Any

import daqp
import numpy as np

from .._core.arrays import Array


class WarmQuadratic:
    """Finds the point nearest an aim at which fixed `rows` lie between changing bounds."""

    def __init__(self, rows: Array) -> None:
        # The solver's tolerances are absolute, so each row is brought to unit length.
        self._scales = 1.0 / (np.linalg.norm(rows, axis=1) + 1e-300)
        self._rows, self._origin = self._scales[:, None] * rows, np.zeros(rows.shape[1])
        self._model: Any = None
        self._aimed = False

    def solve(
        self, aim: Array | None, low: Array, high: Array
    ) -> tuple[Array | None, Array | None]:
        """Return the point and its multipliers, or None for both if the solver fails."""
        low, high = low * self._scales, high * self._scales
        for _ in ("warm", "cold"):
            pull = self._origin if aim is None else -aim
            if self._model is None:
                self._model = daqp.Model()
                if self._model.setup(np.eye(len(pull)), pull, self._rows, high, low)[0] < 0:
                    self._model = None
                    break
            elif self._aimed or aim is not None:
                self._model.update(f=pull, bupper=high, blower=low)
            else:
                self._model.update(bupper=high, blower=low)
            self._aimed = aim is not None
            point, _, status, details = self._model.solve()
            if status > 0:
                return point, details["lam"] * self._scales
            self._model = None
        return None, None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}
