"""A history model that is fed one row at a time."""

from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Indices
from ..._core.errors import ArgumentError
from ..._core.kernels import Direct
from ...splines.table import compile_table
from .arm import term_names
from .step import advance, run

if TYPE_CHECKING:
    from .model import History

_LINE, _PLANE = numba.float64[::1], numba.float64[:, ::1]
_ADVANCE = Direct(
    advance,
    (
        _LINE,
        _PLANE,
        _PLANE,
        numba.float64[:, :, ::1],
        _LINE,
        _PLANE,
        numba.int64[:, ::1],
        _PLANE,
        _LINE,
    ),
)


class Stream:
    """The state of a `History`. Its steps equal the rows of `simulate`, bit for bit."""

    def __init__(self, model: "History") -> None:
        outputs, count = len(model.offsets), len(model.weights)
        self._start = len(term_names(model.links))
        self._inputs, self._outputs = np.zeros(len(model.bases)), np.zeros(outputs)
        self._model, self._width = model, len(model.bases)
        channels = np.eye(outputs, model.maps.shape[2])
        self._known = np.column_stack([np.zeros((outputs, count)), channels, model.offsets])
        self._terms = self._known[:, self._start : count]
        self._mixing = self._known[:, count : -1 if model.mixed else count]
        self._needs_more = bool(self._terms.size or self._mixing.size)
        taps = np.vstack([model.filters, model.smoother])
        tables, self._routes = _compile(model, taps)
        ring = np.zeros((len(self._routes), max(2 * model.window, len(self._routes))))
        pose, weights = np.zeros((5, model.links)), model.weights.copy()
        self._state = (self._known, pose, tables, weights, taps, self._routes, ring)
        self._arguments = (self._inputs, *self._state, self._outputs)

    def step(
        self, inputs: Any, terms: ArrayLike | None = None, mixing: ArrayLike | None = None
    ) -> Array:
        """Return the outputs for one row of `inputs`, and of `terms` and `mixing` if fitted."""
        try:
            if len(inputs) != self._width:
                raise ValueError
            self._inputs[...] = inputs
        except (TypeError, ValueError):
            raise ArgumentError(
                f"inputs must be a row of {self._width} numbers, not {inputs!r}."
            ) from None
        if self._needs_more or terms is not None or mixing is not None:
            _fill(self._terms, terms, "terms")
            _fill(self._mixing, mixing, "mixing")
        if not _ADVANCE.call(*self._arguments):
            raise ArgumentError(
                "This row of inputs, terms or mixing is not finite, so the stream ignored it. "
                "Repeat the last good row in its place."
            )
        return self._outputs.copy()

    def reset(self) -> None:
        """Forget the past. The next row is taken to have held for ever."""
        self._routes[-1] = 0

    def _run(self, inputs: Array, given: Array) -> Array:
        outputs = np.empty((len(inputs), len(self._outputs)))
        run(inputs, given, self._start, outputs, *self._state)
        return outputs

    def __getstate__(self) -> tuple["History", tuple[Any, ...]]:
        return self._model, self._state

    def __setstate__(self, saved: tuple["History", tuple[Any, ...]]) -> None:
        # A plain copy would part the views from the arrays that the kernel reads.
        Stream.__init__(self, saved[0])
        for mine, theirs in zip(self._state, saved[1], strict=True):
            mine[...] = theirs


def _fill(target: Array, values: Any, name: str) -> None:
    if values is None and not target.size:
        return
    try:
        array = np.asarray(values)
        if array.shape != target.shape and (1, *array.shape) != target.shape:
            raise ValueError
        target[...] = array
    except (TypeError, ValueError):
        wanted = f"numbers of shape {target.shape}" if target.size else "left out"
        raise ArgumentError(f"For this model, {name} must be {wanted} at each step.") from None


def _compile(model: "History", taps: Array) -> tuple[Array, Indices]:
    """Return each input's tables side by side, and the routes. Maps of zero get no lane."""
    lanes = np.argwhere(model.maps.any(axis=(0, 3)))
    tables = np.zeros(
        (len(model.bases) if len(lanes) else 0, model.bases[0].cells + 3, len(lanes), 4)
    )
    for signal, lane in np.ndindex(len(tables), len(lanes)):
        table = compile_table(model.bases[signal], model.maps[signal, *lanes[lane]])
        tables[signal, :, lane] = table.reshape(-1, 4)
    routes = []
    for kind, channel in [*lanes, *((len(taps) - 1, k) for k in range(len(model.offsets)))]:
        used = np.flatnonzero(taps[kind])
        routes.append((kind, used.min(initial=model.window), used.max(initial=-1) + 1, channel))
    spans = np.array([*routes, (0, 0, 0, 0)], dtype=np.int64)
    spans[:, 1] = spans[:, 1:3].min(axis=1)
    return tables.reshape(*tables.shape[:2], 4 * len(lanes)), spans
