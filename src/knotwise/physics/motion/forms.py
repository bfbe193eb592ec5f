"""The laws that a fit chooses among. Each is a subspace of one long vector of parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from ..._core.arrays import Array, Range
from ...splines import Basis, TensorBasis
from .friction import Friction
from .schur import solve_bounded

KNEE = 0.2
"""The knee of a learned friction law, as a share of the top speed."""
MARGIN = 8
"""The cells past each end of the logged positions, in which a cubic or a sine goes on as itself."""
_RIDGE = 1e-10
_RATES, _INNER = np.geomspace(0.3, 24.0, 200), slice(MARGIN + 3, -MARGIN - 3)
"""The wavenumbers tried for a sine, and the coefficients that readings hold."""


@dataclass(frozen=True, eq=False)
class Form:
    """The parameters `known` + `columns` z, for z within bounds and at a cost z' `penalty` z.

    The columns are orthogonal.
    """

    names: tuple[str, ...]
    known: Array
    columns: Array
    lower: Array
    upper: Array
    penalty: Array
    parts: tuple["Form", ...] = ()

    @cached_property
    def _inverse(self) -> Array:
        return np.asarray((self.columns / (self.columns**2).sum(axis=0)).T)

    def roughness(self, parameters: Array) -> float:
        """Return the penalty on `parameters`."""
        free = self._inverse @ (parameters - self.known)
        return float(free @ self.penalty @ free)

    def freedom(self, gram: Array) -> float:
        """Return how many parameters the rows of `gram` set, rather than the penalty."""
        if not self.penalty.any():
            return len(self.lower)
        evidence = self.columns.T @ gram[:-1, :-1] @ self.columns
        curvature = evidence + self.penalty
        scale = _scale(curvature)
        scales, ridge = scale[:, None] * scale, _RIDGE * np.eye(len(scale))
        return float(np.linalg.solve(curvature / scales + ridge, evidence / scales + ridge).trace())

    def solve(self, gram: Array, around: Array, damping: float = 0.0) -> Array:
        """Return the best parameters, given the `gram` of rows [derivatives, error] at `around`.

        A stack of Grams gives a row of parameters for each.
        """
        shape = (*gram.shape[:-2], len(around))
        if not len(self.lower):
            return np.tile(self.known, (*shape[:-1], 1))
        free = self._inverse @ (around - self.known)
        products = self.columns.T @ gram.reshape(-1, *gram.shape[-2:])[:, :-1]
        error = around - self.known - self.columns @ free
        curvature = products[..., :-1] @ self.columns + self.penalty
        scale = _scale(curvature)
        curvature /= scale[:, None] * scale[..., None]
        step = solve_bounded(
            curvature + (_RIDGE + damping) * np.eye(len(free)),
            (products[..., :-1] @ error + products[..., -1] - self.penalty @ free) / scale,
            (self.lower - free) * scale,
            (self.upper - free) * scale,
        )
        best = (free + step / scale).clip(self.lower, self.upper)
        return np.asarray(self.known + best @ self.columns.T).reshape(shape)


def joined(parts: Sequence[Form]) -> Form:
    """Return the form whose parameters are those of `parts`, one after another."""
    return Form(
        tuple(name for part in parts for name in part.names),
        np.concatenate([part.known for part in parts]),
        _diagonal(*(part.columns for part in parts)),
        np.concatenate([part.lower for part in parts]),
        np.concatenate([part.upper for part in parts]),
        _diagonal(*(part.penalty for part in parts)),
        tuple(parts),
    )


def fixed(values: Array, *names: str) -> Form:
    """Return the form that leaves nothing to learn."""
    return replace(_spanned(names, np.empty((len(values), 0))), known=values)


def scalar(bounds: Range) -> Form:
    """Return the form of one number, which is fixed if its `bounds` are equal."""
    if bounds[0] == bounds[1]:
        return fixed(np.array(bounds[:1]))
    return replace(_spanned((), np.eye(1), bounds[0]), upper=np.array(bounds[1:]))


def friction_forms(blank: Friction, force: float, weights: Sequence[float]) -> list[Form]:
    """Return laws for [viscous, drag, levels], with a spline for each of the penalty's `weights`.

    `force` is the size of the inertial force, which frees the penalty of units.
    """
    stations = blank.levels.shape[1]
    size = stations * blank.basis.size
    both, each, flat = np.ones((2, 1)), np.eye(2), np.ones((size, 1))
    plain = _diagonal(np.eye(2), np.kron(both, flat))
    forms = [
        _spanned(("none",), plain[:, :0]),
        _spanned(("viscous",), plain[:, :1], 0.0),
        _spanned(("coulomb",), plain[:, ::2], 0.0),
        _spanned(("quadratic",), plain, 0.0),
    ]
    rough = blank.basis.gram(1)
    if stations > 1:
        places = Basis(0.0, 1.0, stations - 1, 1)
        tensor = TensorBasis((places, blank.basis))
        rough = tensor.gram((0, 1)) + tensor.gram((1, 0))
    # Drag and lopsidedness cost something too, or they would stand in for viscosity and a load.
    drag = np.diag([0.0, (blank.knee / KNEE) ** 4])
    lopsided = np.kron([[1.0, -1.0], [-1.0, 1.0]], np.eye(size)) / size
    for sides, extra in ((both, 0.0), (each, lopsided)):
        columns = _diagonal(np.eye(2), np.kron(sides, np.eye(size)))
        penalty = _diagonal(drag, np.kron(sides.T @ sides, rough) + extra) / force**2
        forms += [_spanned(("spline",), columns, 0.0, weight * penalty) for weight in weights]
    return forms


def restoring_forms(basis: Basis, force: float, weights: Sequence[float]) -> list[Form]:
    """Return laws for the coefficients on `basis`, with a spline for each of `weights`."""
    unit = Basis(-1.0, 1.0, basis.cells)
    powers = np.linalg.qr(np.vander(unit.centres, 4, increasing=True))[0]
    names = ("none", "constant", "linear", "", "cubic")
    forms = [_spanned((name,), powers[:, :count]) for count, name in enumerate(names) if name]
    # A penalty on the third derivative does not pull a curved law straight at its ends.
    rough = 3e-5 * unit.gram(3)
    # In the margins no reading holds a spline, and it should go on as a line.
    outside = np.pad(np.zeros(basis.cells - 2 * MARGIN + 2), MARGIN - 1, constant_values=1.0)
    penalty = (rough + 1e-3 * unit.gram(2, outside)) / force**2
    return forms + [
        _spanned(("spline",), np.eye(basis.size), -np.inf, w * penalty) for w in weights
    ]


def sine_form(basis: Basis, restoring: Array) -> Form:
    """Return a constant and a sine, whose wavelength can move from the best for `restoring`.

    The wavelength is learned because the angle may be in any unit, or seen through a gear.
    """
    places, waves, fitters = _waves(basis.cells)
    weights = fitters @ restoring[_INNER]
    errors = (waves[:, _INNER] @ weights[..., None])[..., 0] - restoring[_INNER]
    best = (errors**2).sum(axis=1).argmin()
    _, sine, cosine = weights[best]
    stretching = places * np.cos(_RATES[best] * places + np.arctan2(cosine, sine))
    return _spanned(("sine",), np.linalg.qr(np.column_stack([waves[best], stretching]))[0])


@cache
def _waves(cells: int) -> tuple[Array, Array, Array]:
    """Return the coefficients' places, [1, sine, cosine] at each rate, and their inverses."""
    places = Basis(-1.0, 1.0, cells).centres
    angles = np.outer(_RATES, places)
    waves = np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], axis=2)
    return places, waves, np.linalg.pinv(waves[:, _INNER])


def _diagonal(*blocks: NDArray[np.floating]) -> Array:
    """SciPy's `block_diag` takes as long as the solve that needs it."""
    matrix = np.zeros((sum(len(b) for b in blocks), sum(b.shape[1] for b in blocks)))
    row = column = 0
    for block in blocks:
        matrix[row : row + len(block), column : column + block.shape[1]] = block
        row, column = row + len(block), column + block.shape[1]
    return matrix


def _scale(curvature: Array) -> Array:
    diagonal = curvature.diagonal(axis1=-2, axis2=-1)
    return np.sqrt(np.where(diagonal > 0.0, diagonal, 1.0))


def _spanned(
    names: tuple[str, ...], columns: Array, lower: float = -np.inf, penalty: Array | None = None
) -> Form:
    rows, free = columns.shape
    penalty = np.zeros((free, free)) if penalty is None else penalty
    return Form(
        names, np.zeros(rows), columns, np.full(free, lower), np.full(free, np.inf), penalty
    )
