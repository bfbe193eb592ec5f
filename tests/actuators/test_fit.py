from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import knotwise as kw
import plants
from knotwise.actuators.fitting.descent import advance
from knotwise.actuators.fitting.passes.candidate import curvature, linearise
from knotwise.actuators.fitting.problem import prepare
from knotwise.actuators.fitting.smoothing import evidence_costs
from knotwise.actuators.fitting.starts.convex import joint_start
from knotwise.splines import Basis

GRID = np.linspace(-0.9, 0.9, 61)


def record(rows=2000, noise=0.01, seed=0, hold=(5, 40), **device):
    rng = np.random.default_rng(seed)
    commands = plants.steps(rng, rows, hold)
    return kw.Log(commands, plants.run(commands, **device) + rng.normal(0, noise, rows), dt=0.01)


def error(model, **device):
    commands = plants.steps(np.random.default_rng(9), 1500, low=-0.9, high=0.9)
    return np.sqrt(np.mean((model.simulate(commands) - plants.run(commands, **device))[100:] ** 2))


@pytest.mark.parametrize("name", plants.DEVICES)
def test_the_default_keeps_the_parts_that_the_device_has(name):
    device, parts = plants.DEVICES[name]
    model = kw.fit_actuator(record(**device))
    assert set(model.features) == {"lag", *parts}
    assert error(model, **device) < 0.005


def test_derivatives_match_finite_differences_for_every_slot():
    log = record(300)
    volts = np.sin(np.arange(300) / 20)
    problem, _ = prepare([kw.Log(log.command, log.output, conditions={"v": volts})], False, None)
    values = [2.4, -1.0, 0.2, 0.7, -2.8, -2.6, 0.0, -0.3, 0.35]
    candidate = joint_start(problem, Basis(0.0, 1.0, 5), 1)
    candidate = candidate.freed({**dict(enumerate(values)), 6: 0.03, 11: 0.1, 12: 0.05})
    trial = linearise(problem, candidate)
    held = replace(trial, lifts=0 * trial.lifts)
    nudges = 1e-7 * np.eye(len(trial.gram) - 1)
    moved = [linearise(problem, advance(held, nudge)).prediction for nudge in nudges]
    columns = np.vstack([(np.array(moved) - trial.prediction) / 1e-7, trial.residual])
    assert_allclose(trial.folds.sum(axis=0), columns @ columns.T, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("latency", "degree", "cells"), [(0, 3, 16), (1, 1, 4), (7, 3, 40)])
def test_derivatives_carry_across_gaps_runs_and_long_stretches(latency, degree, cells):
    logs = [record(2500, pole=0.99), record(40, seed=1)]
    outputs = np.where(np.arange(2500) % 700 < 300, np.nan, logs[0].output)
    problem, _ = prepare([kw.Log(logs[0].command, outputs, dt=0.01), logs[1]], False, 0.01)
    candidate = joint_start(problem, Basis(0.0, 1.0, cells, degree), latency).freed({3: 0.5})
    trial = linearise(problem, candidate)
    held, seen = replace(trial, lifts=0 * trial.lifts), ~np.isnan(problem.output - trial.prediction)
    nudges = 1e-7 * np.eye(len(trial.gram) - 1)
    moved = [linearise(problem, advance(held, nudge)).prediction for nudge in nudges]
    columns = np.vstack([(np.array(moved) - trial.prediction)[:, seen] / 1e-7, trial.residual])
    assert_allclose(trial.folds.sum(axis=0), columns @ columns.T, rtol=1e-3, atol=1e-5)


def test_the_evidence_matches_a_direct_solve_at_each_smoothing():
    problem, _ = prepare([record(hold=(1, 5))], False, None)
    trial = linearise(problem, joint_start(problem, Basis(0.0, 1.0, 16), 1))
    smoothings, costs, freedoms = evidence_costs(trial)
    penalty, point = np.pad(curvature(trial.candidate.basis), (1, 0)), trial.candidate.coefficients
    gram, point, direct = trial.gram[:-1, :-1], np.append(0.0, point), []
    for smoothing, freedom in zip(smoothings, freedoms, strict=True):
        hessian, pull = gram + smoothing * penalty, smoothing * penalty @ point
        moment = trial.gram[-1, :-1] - pull
        squares = trial.gram[-1, -1] + point @ pull - moment @ np.linalg.solve(hessian, moment)
        doubt = max(np.log(squares / 2000 / smoothing / 3.0) / 2.0, 0.0) ** 2
        volume = np.linalg.slogdet(hessian)[1] - 17 * np.log(smoothing)
        direct.append(1996 * np.log(squares) + volume + doubt)
        assert freedom == pytest.approx(1.0 + np.linalg.solve(hessian, gram).trace(), abs=1e-3)
    assert_allclose(costs, direct - min(direct), atol=1e-2)


@pytest.mark.parametrize(
    ("curve", "turns"),
    [
        (lambda u: np.tanh(2 * u) + 0.15 * u**2, True),
        (lambda u: np.tanh(5 * u), False),
        *((lambda u, top=top: np.minimum(u, top), False) for top in (0.6, 0.8, 0.88, 0.94)),
    ],
)
def test_overwhelming_evidence_shows_a_slight_turn_but_ringing_is_none(curve, turns):
    model = kw.fit_actuator(record(60_000, hold=(1, 5), curve=curve), dynamics="lag")
    assert ("turning curve" in model.features) == turns


def test_a_polynomial_fit_reaches_the_optimum_that_scipy_finds():
    log = record(500)
    model = kw.fit_actuator(log, dynamics="lag", curve="quadratic")

    def residual(p):
        start = (p[4] - np.polyval(p[:3], log.command[0])) * p[3] ** np.arange(500)
        return plants.run(log.command, lambda u: np.polyval(p[:3], u), p[3]) + start - log.output

    best = least_squares(residual, [0, 1, 0, 0.5, 0]).x
    assert model.pole == pytest.approx(best[3], abs=1e-3)
    assert_allclose(model.curve(GRID), np.polyval(best[:3], GRID), atol=2e-3)


@pytest.mark.parametrize(("pole", "hold"), [(-0.5, (1, 4)), (0.0, (1, 4)), (0.998, (300, 900))])
def test_any_stable_pole_is_found(pole, hold):
    model = kw.fit_actuator(record(12_000, pole=pole, hold=hold), dynamics="lag")
    assert 1 - model.pole == pytest.approx(1 - pole, rel=0.02)


def test_spikes_do_not_bend_the_curve():
    log = record()
    outputs = log.output.copy()
    outputs[25::50] += np.random.default_rng(1).choice([-0.5, 2, 60_000], 40)
    model = kw.fit_actuator(kw.Log(log.command, outputs))
    assert model.evidence.spikes == 40
    assert error(model) < 0.002


def test_two_command_levels_give_a_line_and_a_wide_band_between_them():
    rng = np.random.default_rng(0)
    commands = np.repeat(np.tile([-1.0, 1.0], 10), 40) + rng.normal(0, 0.005, 800)
    model = kw.fit_actuator(kw.Log(commands, plants.run(commands) + rng.normal(0, 0.01, 800)))
    assert_allclose(np.diff(model.curve(GRID), 2), 0, atol=1e-12)
    low, high = model.band([-1, 0])
    assert high[1] - low[1] > 10 * (high[0] - low[0])


def test_three_noisy_rows_give_a_line_that_extrapolates():
    model = kw.fit_actuator(kw.Log([2, 0, 1], [4.0, 0.0, 2.2]), dynamics="static")
    assert_allclose(model.curve([-10, 10]), [-19.93, 20.07], atol=0.01)


def test_a_table_that_turns_back_is_fitted_and_inverted_on_its_useful_branch():
    commands = np.linspace(1000, 2000, 11)
    thrust = np.array([0, 20, 48, 85, 130, 185, 245, 320, 400, 380, 350.0])
    model = kw.fit_actuator(kw.Log(commands[::-1], thrust[::-1]), dynamics="static")
    assert_allclose(model.curve(commands), thrust, atol=12)
    assert 1700 < model.inverse(360) < 1800 < model.inverse(500) < 1900


def test_several_logs_with_one_command_each_give_one_model():
    rows = np.arange(200)
    logs = [kw.Log(np.full(200, u), 2 * u + (y - 2 * u) * 0.95**rows) for u, y in ((1, 0), (3, 9))]
    model = kw.fit_actuator(logs)
    assert (model.pole, model.curve(2.0)) == pytest.approx((0.95, 4), abs=1e-3)


def test_sparse_readings_are_enough():
    log = record(6000, hold=(30, 90), pole=0.95)
    outputs = np.where(np.arange(6000) % 15 == 0, log.output, np.nan)
    assert error(kw.fit_actuator(kw.Log(log.command, outputs)), pole=0.95) < 0.005


def test_a_condition_is_kept_only_if_it_matters():
    rng = np.random.default_rng(0)
    commands, volts = plants.steps(rng, 2000), np.linspace(12.6, 10.2, 2000)
    outputs = plants.run(plants.bent(commands) * volts, lambda u: u) + rng.normal(0, 0.05, 2000)
    conditions = {"Volts": volts, "room": np.sin(np.arange(2000) / 90)}
    model = kw.fit_actuator(kw.Log(commands, outputs, conditions=conditions))
    assert_allclose(model.curve(GRID, {"volts": 10.5}), 10.5 * plants.bent(GRID), atol=0.05)
    assert_allclose(model.curve(GRID), 11.4 * plants.bent(GRID), atol=0.05)
    assert_allclose(model.inverse(model.curve(GRID, {"volts": 12}), {"volts": 12}), GRID, atol=1e-9)
    assert (model.conditions[1].gain, model.conditions[1].offset) == (0, 0)


def test_a_known_saturation_is_kept_exactly():
    device = {"curve": lambda u: np.clip(1.6 * u, -1, 1)}
    model = kw.fit_actuator(record(400, **device), dynamics="lag", saturation=(-1, 1))
    assert model.saturation == (-1, 1)
    assert_allclose(model.inverse([-2, 1]), [-0.625, 0.625], atol=0.02)


def test_a_long_log_is_searched_on_an_excerpt_and_finished_on_all_rows():
    model = kw.fit_actuator(record(80_000, noise=0.05, delay=5))
    assert model.evidence.readings > 79_900
    assert error(model, delay=5) < 0.0015


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_results_do_not_depend_on_units(scale, shift):
    log = record(800, delay=3, rate=0.1)
    moved = kw.fit_actuator(kw.Log(scale * log.command + shift, scale * log.output + shift))
    outputs = (moved.simulate(scale * log.command + shift) - shift) / scale
    assert_allclose(outputs, kw.fit_actuator(log).simulate(log.command), atol=1e-5)


def test_bands_hold_the_true_curve_about_as_often_as_they_say():
    held = []
    for seed in range(40):
        model = kw.fit_actuator(record(300, 0.03, seed, (1, 8)), dynamics="lag")
        low, high = model.band(GRID)
        held.append((low <= plants.bent(GRID)) & (plants.bent(GRID) <= high))
    assert 0.85 < np.mean(held) < 0.97


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("drift", [False, True])
def test_an_unrelated_output_is_refused(seed, drift):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=1000)
    with pytest.raises(kw.FitError, match="does not explain"):
        kw.fit_actuator(kw.Log(plants.steps(rng, 1000), noise.cumsum() if drift else noise))


@pytest.mark.parametrize(
    ("commands", "outputs", "words"),
    [
        (np.ones(50), np.arange(50), "command 'command' is constant"),
        (np.arange(50), np.ones(50), "output 'output' is constant"),
        ([0, 1, 0], [0, 0, 1], "too few rows"),
    ],
)
def test_logs_without_evidence_are_refused(commands, outputs, words):
    with pytest.raises(kw.FitError, match=words):
        kw.fit_actuator(kw.Log(commands, outputs))


@pytest.mark.parametrize("commands", [[0, 1, 2, 5, 10, 20, 50, 100], range(0, 101, 10), range(101)])
def test_a_clean_table_that_is_steep_at_one_end_is_followed(commands):
    outputs = 100 * np.array(commands) / (np.array(commands) + 3)
    model = kw.fit_actuator(kw.Log(commands, outputs), dynamics="static")
    assert_allclose(model.curve(commands), outputs, atol=1)


def test_a_single_sweep_is_fitted_as_a_table():
    commands = np.linspace(-1, 1, 50)
    assert kw.fit_actuator(kw.Log(commands, plants.bent(commands), dt=1)).is_static


def test_a_bent_table_whose_last_row_droops_is_not_taken_for_a_noisy_line():
    commands, thrust = (
        np.linspace(1000, 2000, 11),
        [15, 40, 70, 108, 150, 195, 250, 310, 375, 470, 430],
    )
    model = kw.fit_actuator(kw.Log(commands, thrust), dynamics="static")
    assert_allclose(model.curve(commands), thrust, atol=10)
