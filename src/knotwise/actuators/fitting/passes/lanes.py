"""Arithmetic on eight numbers at once, for kernels.

The compiler's own vector loops spend longer on overlap checks and remainders than on a row of
twenty numbers. Rows from `aligned` need neither.
"""

from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from ...._core.arrays import Array
from ...._core.kernels import kernel

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    """What `load` returns."""


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned(rows: int, width: int) -> Array:
    """Return zeros in rows of at least `width`, each a whole number of cache lines."""
    size = rows * (width + -width % LANES)
    buffer = np.zeros(size + LANES)
    start = _lead(buffer)
    return buffer[start : start + size].reshape(rows, -1)


@kernel
def _lead(buffer: Array) -> int:
    return -(np.int64(buffer.ctypes.data) // 8) % LANES  # type: ignore[return-value]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(
        context, builder, kind, matrix, arguments[1:3], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(first, _VECTOR.as_pointer())


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(matrix, types.intp, types.intp), build


def _store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(matrix, types.intp, types.intp, _LANES), build


def _times(_: Any, weight: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
        return builder.fmul(every, arguments[1], flags=["contract"])

    return _LANES(types.float64, _LANES), build


def _plus(_: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["contract"])

    return _LANES(_LANES, _LANES), build


load = cast(Any, intrinsic(_load))
"""`load(matrix, row, column)` returns the lanes that start there."""
store = cast(Any, intrinsic(_store))
"""`store(matrix, row, column, lanes)` writes them."""
times = cast(Any, intrinsic(_times))
"""`times(weight, lanes)` scales them."""
plus = cast(Any, intrinsic(_plus))
"""`plus(lanes, lanes)` adds them."""


@kernel
def add_lanes(target: Array, row: int, column: int, weight: float, lanes: Any) -> None:
    """Add `weight` times `lanes` to those of `target` that start at `row` and `column`."""
    store(target, row, column, plus(load(target, row, column), times(weight, lanes)))
