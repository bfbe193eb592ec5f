from dataclasses import replace
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwise as kw
from clipped_reference import exhaustive, six_mode_problem
from knotwise.actuators import ClippedProblem
from knotwise.actuators.fitting.starts import clipped
from knotwise.splines import Basis
from worlds import actuators as world

BASIS = Basis(-1.0, 1.0, 32)


def problems(count, noise=0.02):
    rng = np.random.default_rng(0)
    laws = [world.random_law(rng, ("asymmetric", "compound")[i % 2]) for i in range(20 + count)]
    curves = np.array([1.3 * law.curve(0.7 * BASIS.centres) / 0.9 for law in laws[count:]])
    return [six_mode_problem(curves, *world.record(law, rng, 16, noise)) for law in laws[:count]]


def test_six_fits_match_exhaustive_enumeration_of_918_regions():
    regions = 0
    for problem in problems(6):
        fit, (least, count) = problem.solve(), exhaustive(problem)
        account = fit.accounting
        coordinates = np.linalg.lstsq(problem.directions, fit.coefficients - problem.mean)[0]
        assert fit.objective == pytest.approx(least, rel=1e-5)
        assert fit.objective == pytest.approx(
            problem.objective(fit.pole, (1 - fit.pole) * coordinates)
        )
        assert (account.regions, account.unresolved) == (count, 0)
        assert account.pruned > 140
        assert account.gap < 1e-10
        regions += count
    assert regions == 918


def test_an_open_end_matches_a_limit_that_is_never_reached():
    (problem,) = problems(1)
    far, open_end = (replace(problem, saturation=(low, 0.5)).solve() for low in (-50, -np.inf))
    assert open_end.objective == pytest.approx(far.objective)


def test_a_region_that_the_solver_gives_up_on_is_counted_and_widens_the_gap(monkeypatch):
    (problem,) = problems(1)
    best, solve, calls = problem.solve().objective, clipped.solve_quadratic, []

    def fails_first(*arguments):
        calls.append(arguments)
        if len(calls) == 1:
            raise kw.FitError("gave up")
        return solve(*arguments)

    monkeypatch.setattr(clipped, "solve_quadratic", fails_first)
    fit = problem.solve()
    assert fit.accounting.unresolved == 1
    assert fit.objective - fit.accounting.gap <= best + 1e-12 < fit.objective


def test_a_short_saturating_log_is_fitted_globally_without_being_asked():
    law = world.Law(gain=(1.5, 1.4), pole=0.5)
    log = kw.Log(*world.record(law, np.random.default_rng(0), 16, 0.002))
    model = kw.fit_actuator(log, saturation=(-1, 1))
    assert model.evidence.accounting.regions == 153
    assert world.calibration_error(law, model.simulate) < 0.005


def test_equal_grams_can_hide_clipped_losses_that_differ_by_16_sevenths():
    basis = Basis(-17 / 16, 17 / 16, 34)
    grams, losses = [], []
    for parity in (0, 1):
        commands = np.concatenate([[i / 112] * comb(7, i) for i in range(parity, 8, 2)])
        zeros, none = np.zeros(64), np.zeros((37, 0))
        drive = 64 * basis.centres - 1
        problem = ClippedProblem(basis, commands, zeros, zeros, (-1, 1), drive, none, none.T @ none)
        grams.append(basis.design(commands).T @ basis.design(commands))
        losses.append(2 * problem.objective(0.0, np.zeros(0)))
    assert_allclose(*grams, atol=1e-12)
    assert abs(losses[0] - losses[1]) == pytest.approx(16 / 7)
