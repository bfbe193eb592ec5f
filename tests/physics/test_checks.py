import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import brentq

import knotwise as kw
from knotwise.physics import checks
from knotwise.splines import Basis, Spline

SPEED = Polynomial([0.0, 1.0])


def test_a_nonnegative_potential_can_give_out_energy():
    force = (SPEED**2 * (SPEED - 1) ** 2).deriv()
    assert checks.check_passivity(force, (0.0, 0.75)) == pytest.approx((0.75, -9 / 64))
    verdict = checks.check_passivity(force, (-2.0, 2.0))
    assert not verdict.passive
    assert verdict.speed == pytest.approx((9 + 17**0.5) / 16)
    assert checks.check_passivity(force, (-2.0, 0.5)).passive


def test_a_passive_law_need_not_have_a_convex_potential():
    gain = Spline(Basis(0.0, 2.0, 2), 0.1 + np.eye(5)[1])
    last_piece = Polynomial(gain.basis.power_cells(gain.coefficients)[1])
    force = SPEED * last_piece(SPEED**2 - 1)
    speed = 1.5**0.5
    assert force.deriv()(speed) == pytest.approx(-61 / 240)
    assert speed * force(speed) == pytest.approx(29 / 160)
    assert checks.check_passivity(force, (1.0, 2**0.5)).passive


@pytest.mark.parametrize("seed", range(5))
def test_the_offending_speed_of_a_spline_is_that_of_a_fine_grid(seed):
    force = Spline(Basis(-1.0, 1.0, 6), np.random.default_rng(seed).normal(size=9))
    speeds = np.linspace(-1.5, 1.5, 300_001)
    power = speeds * force(speeds)
    expected = speeds[power.argmin()], power.min()
    assert checks.check_passivity(force, (-1.5, 1.5)) == pytest.approx(expected, abs=1e-5)


def test_the_error_of_a_mixture_is_its_integral():
    basis, weights = Basis(0.0, 2.0, 4), np.array([0.5, -1.0, 2.0])
    errors = np.random.default_rng(0).normal(size=(basis.size, 3))
    parts = [Spline(basis, column) for column in errors.T]
    exact = quad(lambda x: (weights @ [part(x) for part in parts]) ** 2, 0, 2, points=basis.knots)
    assert checks.mixture_error(errors, basis.gram(), weights) == pytest.approx(exact[0])
    assert checks.mixture_error(np.outer(errors[:, 0], [1, -1]), basis.gram(), [1, 1]) == 0.0


def test_the_contraction_bound_does_not_certify_an_equation_with_three_roots():
    assert brentq(lambda u: 0.1 * u - 0.2 * np.tanh(u), 1, 3) == pytest.approx(1.915008048, 1e-9)
    assert checks.contraction_bound(1.0, 1.0, lipschitz=0.2, scale=0.1) == pytest.approx(2.0)
    assert checks.contraction_bound(np.diag([2, 4]), [[0, 1]], 2.0) == pytest.approx(0.5)


def test_the_burgers_residual_is_that_of_the_mixed_fields():
    x, t, h, viscosity = np.linspace(0.1, 1.0, 7), 0.3, 1e-4, 0.2

    def advected(x, t):  # Solves u = (x - u t)^2.
        return (1 + 2 * x * t - np.sqrt(1 + 4 * x * t)) / (2 * t * t)

    def diffused(x, t):
        return np.exp(-viscosity * t) * np.sin(x)

    def mixed(x, t):
        return 0.7 * advected(x, t) - 0.4 * diffused(x, t)

    def rows(field):
        left, middle, right = field(x - h, t), field(x, t), field(x + h, t)
        return middle, (right - left) / (2 * h), (left - 2 * middle + right) / h**2

    value, slope, curvature = rows(mixed)
    expected = (mixed(x, t + h) - mixed(x, t - h)) / (2 * h) + value * slope - viscosity * curvature
    residual = checks.burgers_residual(rows(advected), rows(diffused), (0.7, -0.4), viscosity)
    assert_allclose(residual, expected, atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        lambda: checks.check_passivity(SPEED, (0.0, None)),
        lambda: checks.check_passivity(np.sin, (0.0, 1.0)),
        lambda: checks.mixture_error(np.eye(2), np.eye(3), [1, 1]),
        lambda: checks.contraction_bound(0.0, 1.0, 1.0),
        lambda: checks.burgers_residual([1, 2], [1, 2], (1, 1), 0.1),
    ],
)
def test_impossible_arguments_are_refused(call):
    with pytest.raises(kw.ArgumentError):
        call()
