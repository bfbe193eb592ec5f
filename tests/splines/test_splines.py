import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.integrate import quad_vec
from scipy.interpolate import BPoly, BSpline

import knotwise as kw
import naive
from knotwise.splines import Basis, Spline, TensorBasis
from strategies import splines

POINTS = np.linspace(-1.7, 1.7, 341)
BASES = [
    Basis(-1, 2, 5),
    Basis(-1, 2, 4, 1),
    *(Basis(-1, 2, 1, d, "polynomial") for d in (1, 2, 3)),
]


def reference(basis):
    identity = np.eye(basis.size)
    if basis.family == "polynomial":
        return BPoly(identity[:, None], [basis.low, basis.high])
    steps = np.arange(-basis.degree, basis.cells + basis.degree + 1)
    return BSpline(basis.low + basis.spacing * steps, identity, basis.degree)


@given(splines)
def test_table_and_design_match_scipy_with_affine_tails(spline):
    expected = naive.spline(spline.basis, spline.coefficients)(POINTS)
    assert_allclose(spline(POINTS), expected, atol=1e-11)
    assert_allclose(spline.basis.design(POINTS) @ spline.coefficients, expected, atol=1e-11)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("order", [0, 1, 2])
def test_grams_match_adaptive_quadrature(basis, order):
    functions = reference(basis)

    def products(point):
        return np.outer(functions(point, order), functions(point, order))

    expected, _ = quad_vec(products, basis.low, basis.high, points=basis.knots)
    assert_allclose(basis.gram(order), expected, atol=1e-11)


@pytest.mark.parametrize("basis", BASES)
def test_centres_give_the_identity_and_bernstein_cells_the_function(basis):
    assert_allclose(Spline(basis, basis.centres)(POINTS), POINTS, atol=1e-13)
    coefficients = np.random.default_rng(0).normal(size=basis.size)
    points = np.linspace(basis.low, basis.high, 50)
    cells = BPoly(basis.bernstein_cells(coefficients).T, basis.knots)
    assert_allclose(cells(points), reference(basis)(points) @ coefficients, atol=1e-13)


def test_projection_onto_finer_cells_is_exact():
    coarse, fine = Basis(0, 1, 3), Basis(0, 1, 12)
    coefficients = np.random.default_rng(0).normal(size=coarse.size)
    refined = Spline(fine, fine.projection(coarse) @ coefficients)
    assert_allclose(refined(POINTS), Spline(coarse, coefficients)(POINTS), atol=1e-10)


def test_tensor_cells_and_gram_describe_the_same_function_as_the_design():
    tensor = TensorBasis((Basis(0, 3, 3), Basis(0, 2, 2, 1)))
    coefficients = np.random.default_rng(0).normal(size=tensor.shape)
    value = tensor.design([[1.25, 1.5]]) @ coefficients.ravel()
    powers = tensor.power_cells(coefficients)[1, 1]
    assert_allclose(np.polynomial.polynomial.polyval2d(0.25, 0.5, powers), value)
    weights = BPoly(np.eye(4)[:, None], [0, 1])
    assert_allclose(
        weights(0.25) @ tensor.bernstein_cells(coefficients)[1, 1] @ weights(0.5), value
    )
    product = np.outer(tensor.axes[0].centres, tensor.axes[1].centres).ravel()
    assert product @ tensor.gram([0, 0]) @ product == pytest.approx(9 * 8 / 3)
    assert product @ tensor.gram([1, 0]) @ product == pytest.approx(3 * 8 / 3)


@given(splines)
def test_inverse_is_exact_and_no_cheaper_point_has_the_value(spline):
    points = np.linspace(-1, 1, 201)
    found = spline.inverse(spline(points))
    assert_allclose(spline(found), spline(points), rtol=0, atol=1e-14)
    assert (np.abs(found) <= np.abs(points) + 1e-4).all()


def test_inverse_crosses_a_dead_zone_and_stops_where_saturation_begins():
    spline = Spline(Basis(-1, 1, 4, 1), [-2, 0, 0, 0, 2])
    found = spline.inverse([-9, -1e-9, 0, 1e-9, 1, 9, np.nan], clip=(-1, 1))
    assert_allclose(found, [-0.75, -0.5, 0, 0.5, 0.75, 0.75, np.nan], atol=1e-9)


def test_inverse_keeps_to_the_longer_branch():
    hill = Spline(Basis(0, 1, 1, 2, "polynomial"), [0, 0.75, 0.5])  # 1.5 x - x^2
    assert hill.turns == pytest.approx((0.75,))
    assert_allclose(hill.inverse([0.5, 5]), [0.5, 0.75])


@pytest.mark.parametrize("arguments", [(0, 0), (0, 1, 0), (0, 1, 4, 2), (0, np.inf)])
def test_impossible_bases_are_refused(arguments):
    with pytest.raises(kw.ArgumentError):
        Basis(*arguments)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degree", [1, 3])
def test_many_values_invert_as_they_do_one_at_a_time(sign, degree):
    rng = np.random.default_rng(degree)
    steps = rng.exponential(1, 20 + degree) * np.repeat([1, 0, 1, 0, 1], [4, 5, 4, 5, 2 + degree])
    spline = Spline(Basis(-3, 5, 20, degree), sign * steps.cumsum())
    values = np.append(sign * rng.uniform(-1, steps.sum() + 1, 3000), spline.coefficients)
    assert_allclose(spline.inverse(values), [spline.inverse(v) for v in values], rtol=0, atol=1e-12)
