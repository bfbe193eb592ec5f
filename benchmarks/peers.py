"""Other libraries' fits of a curve and a lag, each set up as its own manual shows.

Each takes (commands, outputs, size) and returns a model with `simulate(commands, warmup)`. All
are told the true order and delay. Imports are local, as the libraries are optional.
"""

from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares
from scipy.signal import lfilter

from baselines import CurveAndLag, fit_curve_and_lag


def scipy_projection(commands, outputs, knots):
    """Search over the pole alone, and solve for the spline at each trial."""
    return fit_curve_and_lag([(commands, outputs)], knots, delays=[1])


def scipy_least_squares(commands, outputs, knots):
    """Hand the free-run errors to `least_squares`, starting from a line."""
    padded = np.pad(np.linspace(commands.min(), commands.max(), knots), 3, mode="edge")
    design = BSpline.design_matrix(commands, padded, 3)

    def errors(unknowns):
        pole, drives = unknowns[0], design @ unknowns[1:]
        return lfilter([0.0, 1.0 - pole], [1.0, -pole], drives, zi=outputs[:1])[0] - outputs

    start = np.r_[0.5, np.linspace(outputs.min(), outputs.max(), knots + 2)]
    found = least_squares(errors, start, method="lm").x
    return CurveAndLag(BSpline(padded, found[1:], 3), found[0], delay=1)


def pygam(commands, outputs, splines):
    """Regress each output on the last one and a penalised spline of the last command."""
    from pygam import LinearGAM, l, s

    terms = l(0) + s(1, n_splines=splines)
    gam = LinearGAM(terms).fit(np.c_[outputs[:-1], commands[:-1]], outputs[1:])
    pole = gam.coef_[0]
    return CurveAndLag(lambda u: gam.predict(np.c_[np.zeros(len(u)), u]) / (1 - pole), pole, 1)


def sysidentpy(commands, outputs, degree):
    """Select the terms of a polynomial NARX model by FROLS and AIC."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    model = FROLS(
        ylag=1,
        xlag=1,
        n_info_values=degree + 2,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    model.fit(X=commands[:, None], y=outputs[:, None])
    return _Narx(model)


@dataclass
class _Narx:
    model: Any

    def simulate(self, commands, warmup):
        free = self.model.predict(X=commands[len(warmup) - 1 :, None], y=warmup[-1:, None])
        return np.r_[warmup[:-1], free[:, 0]]


def jax_sysid(commands, outputs, knots):
    """Fit a cubic spline and a pole on free-run error, by L-BFGS-B."""
    from jax_sysid.models import Model

    model = Model(1, 1, 1, state_fcn=_jax_step(), y_in_x=True)
    model.init(params=[np.array([0.5]), np.linspace(outputs.min(), outputs.max(), knots + 2)])
    # The default penalty biases so small a model, and the default tolerance only takes longer.
    model.loss(rho_x0=1e-8, rho_th=1e-8)
    model.optimization(adam_epochs=0, lbfgs_epochs=1000, lbfgs_tol=1e-10, iprint=-1)
    with redirect_stdout(None):
        model.fit(outputs[:, None], commands[:, None])
    return _StateSpace(model)


@dataclass
class _StateSpace:
    model: Any

    def simulate(self, commands, warmup):
        free, _ = self.model.predict(warmup[-1:], commands[len(warmup) - 1 :, None])
        return np.r_[warmup[:-1], np.asarray(free)[:, 0]]


@cache
def _jax_step():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(state, command, parameters):
        pole, coefficients = parameters
        cells = len(coefficients) - 3
        distance = jnp.abs((command + 1.0) * cells / 2.0 + 1.0 - jnp.arange(cells + 3))
        basis = jnp.maximum(2.0 - distance, 0.0) ** 3 - 4.0 * jnp.maximum(1.0 - distance, 0.0) ** 3
        return pole * state + (1.0 - pole) * (basis @ coefficients) / 6.0

    return step


def reuse_jax_compilation(folder):
    """Let XLA keep what it compiles. jax-sysid builds its loss anew in every fit."""
    import jax

    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
