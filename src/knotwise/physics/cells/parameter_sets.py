"""A `ParticleCell` from a PyBaMM parameter set."""

import os
from typing import Any

import numpy as np
from scipy.linalg import solve_banded

from ..._core.arrays import Array
from ..._core.errors import ArgumentError
from ..._core.extras import needed
from ...splines import Basis, Spline
from ...splines.basis import MAX_CELLS
from .diffusion import Sphere
from .particle import Electrode, ParticleCell
from .transport import HOUR

_BASIS = Basis(0.0, 1.0, MAX_CELLS)


def import_pybamm() -> Any:
    """Return PyBaMM, with its telemetry off."""
    os.environ["PYBAMM_DISABLE_TELEMETRY"] = "true"
    return needed("pybamm", "pybamm")


def from_pybamm(parameters: Any = "Chen2020", shells: int = 20) -> ParticleCell:
    """Return PyBaMM's isothermal single-particle model of `parameters`, on `shells` equal shells.

    `parameters` is a `pybamm.ParameterValues` or the name of one of PyBaMM's sets.

    Raises
    ------
    ArgumentError
        Naming any parameter that is missing, or that would make the diffusion nonlinear.
    """
    pybamm = import_pybamm()
    if isinstance(parameters, str) and parameters not in pybamm.parameter_sets:
        names = ", ".join(pybamm.parameter_sets)
        raise ArgumentError(f"PyBaMM has no parameter set {parameters!r}. Use one of {names}.")
    if not isinstance(parameters, str | dict | pybamm.ParameterValues):
        raise ArgumentError("parameters must be a pybamm.ParameterValues, or the name of a set.")
    try:
        reader = _Reader(pybamm, pybamm.ParameterValues(parameters))
        symbols = reader.symbols
        thermal = reader.number(symbols.R * reader.temperature / symbols.F)
        negative, positive = reader.electrode("Negative"), reader.electrode("Positive")
    except KeyError as error:
        raise ArgumentError(
            f"This set does not describe two electrodes of one material each: "
            f"{str(error.args[0]).split('. ')[0]}. Add the parameter, or use another set."
        ) from None
    return ParticleCell(negative, positive, 0.0, thermal, Sphere(shells))


class _Reader:
    """Evaluates PyBaMM's own expressions, so that its conventions are not repeated here."""

    def __init__(self, pybamm: Any, values: Any) -> None:
        self.pybamm, self.values, self.symbols = pybamm, values, pybamm.LithiumIonParameters()
        self.temperature = pybamm.Scalar(self.constant("Ambient temperature [K]"))

    def constant(self, name: str) -> float:
        value = self.values[name]
        if isinstance(value, self.pybamm.Symbol) and value.is_constant():
            return self.number(value)
        if not isinstance(value, int | float | np.number):
            raise ArgumentError(
                f"{name!r} varies, and exact diffusion needs it fixed. Set a number."
            )
        return float(value)

    def number(self, symbol: Any) -> float:
        return float(np.ravel(self.values.process_symbol(symbol).evaluate())[0])

    def over(self, function: Any, points: Array) -> Array:
        """Return a `function` of the stoichiometry symbol at `points`."""
        expression = self.values.process_symbol(function(self.pybamm.Vector(points)))
        return np.broadcast_to(np.ravel(expression.evaluate()), points.shape).astype(np.float64)

    def curve(self, function: Any) -> Spline:
        """Return the spline through `function` at the knots, with straight ends."""
        values = self.over(function, np.clip(_BASIS.knots, 1e-9, 1.0 - 1e-9))
        bands = np.tile(_BASIS.piece[:3, :1], len(values))
        bands[1, [0, -1]], bands[0, 1], bands[2, -2] = 1.0, 0.0, 0.0
        inner = solve_banded((1, 1), bands, values)
        return Spline(_BASIS, np.pad(inner, 1, mode="reflect", reflect_type="odd"))

    def diffusivity(self, side: str, phase: Any, most: float) -> float:
        values = self.over(lambda x: phase.D(x * most, self.temperature), np.linspace(0, 1, 101))
        if np.ptp(values) > 1e-9 * values.max():
            raise ArgumentError(
                f"'{side} particle diffusivity [m2.s-1]' depends on concentration, from "
                f"{values.min():.3g} to {values.max():.3g}, and exact diffusion needs it fixed. "
                "Set a number."
            )
        return float(values[0])

    def electrode(self, side: str) -> Electrode:
        symbols, lower, heat = self.symbols, side.lower(), self.temperature
        phase = getattr(symbols, lower[0]).prim
        most = self.constant(f"Maximum concentration in {lower} electrode [mol.m-3]")
        diffusivity = self.diffusivity(side, phase, most)
        radius = self.constant(f"{side} particle radius [m]")
        volume = self.number(symbols.A_cc) * self.constant(f"{side} electrode thickness [m]")
        volume *= self.constant(f"{side} electrode active material volume fraction")
        salt = self.pybamm.Scalar(self.constant("Initial concentration in electrolyte [mol.m-3]"))
        density = self.curve(lambda x: phase.j0(salt, x * most, heat))
        middle = float(density(0.5))
        return Electrode(
            potential=self.curve(lambda x: phase.U(x, heat)),
            exchange_shape=Spline(_BASIS, density.coefficients / middle),
            capacity=self.number(symbols.F) * most * volume / HOUR,
            diffusion_time=radius**2 / diffusivity,
            exchange_current=middle * 3.0 * volume / radius,
            start=self.constant(f"Initial concentration in {lower} electrode [mol.m-3]") / most,
        )
