from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

import knotwise as kw
import plants
from knotwise.actuators import Dynamics, geometry
from knotwise.actuators.geometry.fleet_map import OUTLIER, STRAY
from knotwise.splines import Basis, Spline

CUBIC = Basis(-1.0, 1.0, 8)


def unit(curve=plants.bent, pole=None, basis=CUBIC, dt=0.1, **parts):
    lag = Dynamics() if pole is None else Dynamics.from_poles(pole)
    return kw.Actuator(Spline(basis, curve(basis.centres)), lag, dt, **parts)


MIXED = [
    unit(lambda u: 1.7 * u + 0.2, 0.8, saturation=(-1.0, 1.0)),
    unit(lambda u: 2 * np.sin(3 * u), 0.5, Basis(-1.0, 1.0, 11), saturation=(-0.7, 0.9)),
    unit(lambda u: -(u**3) - u, 0.0, Basis(-0.4, 0.6, 5, 1), saturation=(-1.0, 0.9)),
    unit(np.exp, 0.3, Basis(-1.0, 1.2, 1, 2, "polynomial")),
]


@pytest.fixture(scope="module")
def prior():
    rng, commands = np.random.default_rng(0), np.linspace(-1, 1, 30)
    curves = [np.tanh(a * commands) + b * commands**2 for a, b in rng.normal((1.3, 0), 0.1, (9, 2))]
    return kw.learn_prior([kw.Log(commands, curve) for curve in curves], dynamics="static")


def test_clipped_gram_matches_adaptive_quadrature():
    def mean(a, b):
        cuts = np.linspace(-1, 1, 201)[1:-1]
        return (
            quad(
                lambda u: a.curve(u) * b.curve(u),
                -1,
                1,
                points=cuts,
                epsrel=0,
                epsabs=1e-9,
                limit=999,
            )[0]
            / 2
        )

    expected = [[mean(a, b) for a in MIXED] for b in MIXED]
    assert_allclose(geometry.clipped_gram(MIXED, (-1, 1)), expected, atol=2e-9)


def test_a_difference_inside_a_saturated_tail_is_invisible():
    plain, tailed = (unit(lambda u, k=k: 3 * u + k * (u > 1.1), 0.7) for k in (0.0, 5.0))
    assert kw.distance(plain, tailed) > 0.02
    clipped = [replace(model, saturation=(-1.0, 1.0)) for model in (plain, tailed)]
    assert kw.distance(*clipped) < 1e-7
    assert_allclose(geometry.clipped_gram(clipped), np.full((2, 2), 7 / 9))


def test_response_kernel_matches_300_steps_of_the_recurrence():
    commands = (np.arange(20_000) + 0.5) / 10_000 - 1
    starts = np.array([[-1.0], [1.0]]) / np.sqrt(3)  # Exact for a quadratic in a uniform start.
    rests = np.array([model.curve(0.0) for model in MIXED])[:, None, None]
    poles = np.array([0.8, 0.5, 0.0, 0.3])[:, None, None]
    levels = poles * starts + (1 - poles) * np.array([[m.curve(commands)] for m in MIXED])
    expected = np.outer(rests, rests)
    for _ in range(300):
        transients = (levels - rests).reshape(len(MIXED), -1)
        expected += transients @ transients.T / transients.shape[1]
        levels = poles * levels + (1 - poles) * rests
    frame = geometry.Frame((-1, 1), (-1, 1), period=0.1)
    assert_allclose(geometry.response_kernel(MIXED, frame), expected, atol=1e-7)


def test_distance_ignores_offsets_and_periods_and_scales_with_the_output():
    def converted(model):
        spline = Spline(
            replace(CUBIC, low=1000.0, high=2000.0), 9 * model.spline.coefficients + 1e6
        )
        return replace(model, spline=spline)

    first, second = unit(pole=0.8), unit(np.sinh, 0.6)
    apart = kw.distance(first, second)
    assert kw.distance(converted(first), converted(second)) == pytest.approx(9 * apart)
    assert kw.distance(first.resample(1e-4), second.resample(0.03)) == pytest.approx(apart)
    assert kw.distance(second, replace(first, dt=None)) == pytest.approx(apart)
    assert kw.distance(first, first) < 1e-7 < 0.1 < kw.distance(first, unit(pole=0.5))


def test_a_slow_plants_curve_still_counts():
    lines = [unit(lambda u, gain=gain: gain * u, 0.9999) for gain in (1.0, 1.3)]
    assert kw.distance(*lines) == pytest.approx(0.3 * np.sqrt(np.tanh(0.5) / 3))


def test_kernel_components_keep_distances_and_project_a_blend_to_the_blend():
    sources = [unit(lambda u, a=a, b=b: a * u + b * u**2, 0.7) for a, b in ((1, 0), (2, 1), (1, 2))]
    encoder = geometry.ResponseEncoder.of(sources, size=4)
    points = np.array([encoder.descriptor(model) for model in sources])
    assert_allclose(points.mean(axis=0), [0, 0, 0, 0, 0.7], atol=1e-12)
    assert not points[:, 2:4].any()
    assert np.linalg.norm(points[0] - points[2]) == pytest.approx(kw.distance(*sources[::2]))
    blend = unit(lambda u: 1.5 * u + 0.5 * u**2, 0.7)
    assert_allclose(encoder.descriptor(blend), points[:2].mean(axis=0), atol=1e-10)


def test_descriptors_are_coordinates_on_any_basis(prior):
    typical = prior.typical
    basis = replace(typical.spline.basis, cells=3 * typical.spline.basis.cells)
    lift = basis.projection(typical.spline.basis)
    moved = lift @ (typical.spline.coefficients + 0.3 * prior.modes[1])
    model = kw.Actuator(Spline(basis, moved), Dynamics.from_poles(0.6))
    expected = np.r_[0.0, 0.3, np.zeros(18), 0.6]
    assert_allclose(geometry.shared_descriptor(model, prior, 20), expected, atol=1e-10)
    tilted = Spline(basis, lift @ typical.spline.coefficients + 2.0 + basis.centres)
    found = geometry.polynomial_descriptor(kw.Actuator(tilted), prior)
    assert_allclose(found, [2, 3**-0.5, 0, 0, 0, 0, 0], atol=1e-10)


def test_nearest_searches_a_prior_or_named_models(prior):
    assert kw.nearest(prior.units["unit 4"], prior).name == "unit 4"
    known = {"slow": unit(pole=0.9), "fast": unit(pole=0.5)}
    assert kw.nearest(unit(pole=0.6), known) == ("fast", kw.distance(unit(pole=0.6), known["fast"]))


def test_map_flags_odd_curves_and_lags_and_few_others():
    draws = np.random.default_rng(0).normal((1.0, 0.0, 0.8), (0.05, 0.02, 0.01), (400, 3))
    usual = [unit(lambda u, a=a, b=b: a * u + b * u**2, pole) for a, b, pole in draws]
    odd = [unit(lambda u: -u, 0.8), unit(lambda u: 0.7 * u, 0.8), unit(lambda u: u, 0.9)]
    chart = geometry.FleetMap.of(odd + usual[:100])
    negated, weak, slow = (place.deviation for place in chart.place(odd))
    assert negated > STRAY > weak > OUTLIER < slow
    assert np.mean([place.deviation > OUTLIER for place in chart.place(usual)]) < 0.02
    bent = geometry.FleetMap.of(
        [unit(lambda u, a=a: a * np.abs(u) * u, 0.8) for a, *_ in draws[:20]]
    )
    half = unit(lambda u: u**2, 0.8, Basis(0.0, 1.0, 4))
    assert bent.place([half])[0].deviation < OUTLIER
    assert_allclose(geometry.FleetMap.of([unit()] * 6).place([unit()]), [[0, 0, 0]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kw.distance(unit(), "a.json"), "Only actuators"),
        (lambda: kw.distance(unit(), unit(basis=Basis(5.0, 6.0))), "share no commands"),
        (lambda: kw.nearest(unit(), [unit()]), "models by name"),
        (lambda: geometry.ResponseEncoder.of(MIXED, size=0), "size must"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(kw.ArgumentError, match=words):
        call()
