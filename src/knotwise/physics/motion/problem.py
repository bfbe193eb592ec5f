"""What a fit may vary, and the model that a vector of parameters stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..._core.arrays import Array, Range, as_signal
from ..._core.errors import ArgumentError
from ...splines import Basis, Spline
from ...splines.basis import quadrature
from . import forms
from .forms import Form
from .friction import SPEED_BASIS, Friction
from .model import Motion
from .record import Record
from .stepping import DELAY, DRAG, INERTIA, LEVELS, VISCOUS, Law

Restoring = Callable[[Array], ArrayLike]

_CELLS, _STATIONS = 32, 5
_SETTLING = 6.0
"""The time constants that the velocity takes to settle."""


@dataclass(frozen=True)
class Problem:
    """A `blank` model that holds the knots, and what the user said of each term."""

    record: Record
    blank: Motion
    inertia: Range
    friction: str | Friction
    restoring: str | Restoring
    balance: Array
    """The weak form's Gram for each fold of the logs, of which `record` may be an excerpt."""
    plain: bool = False
    """Whether "auto" leaves out splines, and always has a spring."""

    def imbalance(self, parameters: Array) -> float:
        """Return the squares of the force that `parameters` leave unexplained in the weak form."""
        terms = np.append(parameters, -1.0)
        return float(terms @ self.balance.sum(axis=0) @ terms)

    def inertial(self, parameters: Array) -> float:
        """Return the squares of the force that inertia takes in the weak form."""
        return float(self.balance[:, INERTIA, INERTIA].sum() * parameters[INERTIA] ** 2)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return int(self.balance.shape[1] - 1)

    def law(self, parameters: Array) -> Law:
        """Return the law that runs `record`, whose rows may be longer than the model's."""
        return self.model(parameters).law_at(self.record.period)

    def model(self, parameters: Array) -> Motion:
        """Return the model with these `parameters`."""
        friction, basis = self.blank.friction, self.blank.restoring.basis
        levels = parameters[LEVELS : -basis.size].reshape(friction.levels.shape)
        viscous, drag = float(parameters[VISCOUS]), float(parameters[DRAG])
        # Heavy damping settles the velocity faster than a filter of the positions can show.
        settling = _SETTLING * parameters[INERTIA] / viscous if viscous > 0.0 else np.inf
        return replace(
            self.blank,
            timescale=float(min(self.blank.timescale, max(settling, 2.0 * self.blank.period))),
            inertia=float(parameters[INERTIA]),
            delay=float(parameters[DELAY]),
            friction=replace(friction, viscous=viscous, drag=drag, levels=levels),
            restoring=Spline(basis, parameters[-basis.size :]),
        )

    def terms(
        self, force: float, weights: Sequence[float], sine: Array | None = None
    ) -> list[list[Form]]:
        """Return the forms allowed for the inertia, delay, friction and restoring force.

        The richest comes last in each list. A `sine` is sought near those restoring coefficients.
        """
        basis, law = self.blank.restoring.basis, self.blank.friction
        if isinstance(self.friction, Friction):
            frictions = [forms.fixed(np.append([law.viscous, law.drag], law.levels), "given")]
        else:
            offered = forms.friction_forms(law, force, weights)
            name = "spline" if self.friction == "coupled" else self.friction
            frictions = self._named(offered, name)
        if isinstance(self.restoring, str):
            offered = [] if sine is None else [forms.sine_form(basis, sine)]
            offered += forms.restoring_forms(basis, force, weights)
            restorings = self._named(offered, self.restoring) or offered[-1:]
            if self.plain and self.restoring == "auto":
                restorings = [form for form in restorings if len(form.lower) > 1]
        else:
            restorings = [forms.fixed(_projected(self.restoring, basis), "given")]
        reach = self.blank.period if np.ptp(self.record.forces) else 0.0
        return [
            [forms.scalar(self.inertia)],
            [forms.scalar((-reach, reach))],
            frictions,
            restorings,
        ]

    def _named(self, offered: list[Form], name: str) -> list[Form]:
        if name == "auto":
            return [form for form in offered if not (self.plain and form.penalty.any())]
        return [form for form in offered if name in form.names]


def blank_model(record: Record, friction: str | Friction) -> Motion:
    """Return a model with no forces, whose knots cover the positions and speeds of `record`."""
    low, high = float(record.positions.min()), float(record.positions.max())
    margin = forms.MARGIN * (high - low) / _CELLS
    basis = Basis(low - margin, high + margin, _CELLS + 2 * forms.MARGIN)
    if isinstance(friction, str):
        levels = np.zeros((2, _STATIONS if friction == "coupled" else 1, SPEED_BASIS.size))
        knee = forms.KNEE * float(np.abs(record.velocities).max())
        friction = Friction(levels=levels, knee=knee, span=(low, high))
    return Motion(1.0, friction, Spline(basis, np.zeros(basis.size)), record.dt, record.timescale)


def _projected(function: Restoring, basis: Basis) -> Array:
    nodes, weights = quadrature(basis.knots)
    values = as_signal(function(nodes), "The result of restoring")
    if values.shape != nodes.shape:
        raise ArgumentError("restoring must return one force for each position in an array.")
    return np.asarray(np.linalg.solve(basis.gram(), basis.design(nodes).T @ (weights * values)))
