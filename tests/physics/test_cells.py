import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.optimize import lsq_linear
from scipy.signal import lfilter

import knotwise as kw
from cells import pybamm_solver
from knotwise.physics import cells
from knotwise.physics.cells.bounded import solve_bounded
from knotwise.physics.cells.parameter_sets import import_pybamm
from knotwise.physics.cells.problem import Layout
from knotwise.physics.cells.transport import Transport, load_of
from knotwise.splines import Basis


def drive(seed, charge, rows=1500):
    """Return a log of a cell with one RC pair."""
    rng = np.random.default_rng(seed)
    amperes = rng.normal(-1.0, 2.0, rows // 10).repeat(10)
    held = charge + (np.cumsum(amperes) - amperes) / 2500
    pole = np.exp(-1 / 12)
    volts = 3.2 + 0.6 * held + 0.3 * held**2 + (0.04 - 0.01 * held) * amperes
    volts += lfilter([0, 0.02 * (1 - pole)], [1, -pole], amperes)
    return kw.Log(amperes, volts + rng.normal(0, 5e-4, rows), dt=1.0)


@pytest.fixture
def pybamm():
    try:
        return import_pybamm()
    except kw.ArgumentError:
        pytest.skip("needs the pybamm extra")


def test_a_cell_from_logs_at_two_charges_predicts_a_third_and_reloads(tmp_path):
    cell, test = kw.fit_cell([drive(0, 1.0), drive(1, 0.7)]), drive(2, 0.9)
    assert cell.score(test) < 0.003
    cell.save(tmp_path / "cell.json")
    assert_array_equal(kw.load(tmp_path / "cell.json").predict(test), cell.predict(test))


def test_a_run_that_clearly_starts_fuller_than_any_fitted_log_is_believed():
    cell = kw.fit_cell([drive(0, 0.9), drive(1, 0.7)])
    fuller = drive(2, 1.0)
    start = cell.start(fuller.command, fuller.output[:20])
    assert start.charge - cell.start_charge == pytest.approx(0.1 * 2500 / 3600, rel=0.2)


def test_a_polarisation_that_saturates_is_followed_to_heavier_currents():
    def saturating(seed, mean):
        amperes = np.random.default_rng(seed).normal(mean, 2.0, 100).repeat(15)
        slow = lfilter([0, 1 / 40], [1, 1 / 40 - 1], amperes)
        volts = 4.1 + np.cumsum(amperes) / 6000 + 0.03 * amperes + 0.03 * np.arcsinh(slow / 0.4)
        return kw.Log(amperes, volts, dt=1.0)

    cell = kw.fit_cell([saturating(0, -1.0), saturating(1, -1.0)])
    assert cell.score(saturating(2, -2.5)[:500]) < 0.004


@pytest.mark.parametrize(
    ("rows", "gain", "shift"),
    [
        (np.r_[0, 7, 30:1500:37], 0.0, 0.0),
        (np.r_[:4, 600:760], 0.0, 0.01),
        (np.r_[3, 900:940], 0.0, 65535.0),
        (np.r_[0, 200:205, 300:1500:91, 1499], 1.0, -1.5),
        (np.r_[11, 50:1500:53], 1.0, 0.4),
    ],
)
def test_spikes_and_dropouts_change_neither_the_fit_nor_the_start(rows, gain, shift):
    log, test = drive(0, 1.0), drive(2, 0.9)[:1000]
    faulty, gapped = log.output.copy(), log.output.copy()
    faulty[rows], gapped[rows] = gain * faulty[rows] + shift, np.nan
    cell, clean = (kw.fit_cell(kw.Log(log.command, volts, dt=1.0)) for volts in (faulty, gapped))
    assert cell.noise == pytest.approx(clean.noise, rel=0.05)
    assert cell.score(test) == pytest.approx(clean.score(test), abs=5e-4)
    assert_allclose(*(cell.simulate(log.command, v[:20]) for v in (faulty, gapped)), atol=1e-5)


def test_short_pulses_that_show_a_row_late_are_not_taken_for_spikes():
    amperes = np.where(np.arange(3000) % 200 > 197, -5.0, 0.0)
    volts = 4.0 + np.cumsum(amperes) / 500 + 0.03 * amperes
    log = kw.Log(amperes, np.append(4.0, volts[:-1]), dt=1.0)
    assert kw.fit_cell(log).score(log) < 1e-3


def test_the_design_gives_the_voltages_of_the_cell_at_any_rows():
    rng, log = np.random.default_rng(0), drive(0, 1.0, 200)
    lags = [("ohmic", 0.0), ("saturating", 30.0), ("charging", 2.0), ("discharging", 9.0)]
    layout = Layout(Basis(-0.03, -0.01, 5), Basis(-0.03, -0.01, 3), lags, 2.0)
    # Equal coefficients at the ends keep the resistances' tails from being clipped at zero.
    coefficients = np.append(rng.random(8), rng.random((4, 2)).repeat(3, axis=1))
    transport, time = (40.0, 500.0, 3.0, 9.0, 100.0), np.cumsum(rng.uniform(0.5, 2.0, 200))
    cell = cells.Cell(*layout.curves(coefficients), Transport(*transport), 0.0, 2.0, 1.0)
    arguments = np.zeros(3), np.array(transport), layout.wiring.slow_rates
    rows, design = np.arange(0, 200, 7), np.empty((29, layout.size))
    layout.fill(design, *load_of(log.command, np.diff(time), *arguments), rows, np.ones(29))
    assert_allclose(design @ coefficients, cell.simulate(log.command, time=time)[rows], atol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_the_bounded_solver_matches_scipy_from_any_start(seed):
    rng = np.random.default_rng(seed)
    design, target = rng.normal(size=(60, 40)).cumsum(axis=1), rng.normal(size=60)
    lower, upper = rng.choice([-np.inf, -0.1, 0.0], 40), rng.choice([0.05, np.inf], 40)
    start = np.clip(rng.normal(0.0, 0.1, 40), lower, upper)
    solved = solve_bounded(design.T @ design, target @ design, lower, upper, start)
    assert_allclose(solved, lsq_linear(design, target, (lower, upper), "bvls").x, atol=1e-7)


def test_current_of_the_wrong_sign_is_refused():
    log = drive(0, 1.0)
    with pytest.raises(kw.FitError, match="negate the current"):
        kw.fit_cell(kw.Log(-log.command, log.output, dt=1.0))


def test_logs_that_cannot_show_a_cell_are_refused():
    log = drive(0, 1.0)
    with pytest.raises(kw.FitError, match="is negative"):
        kw.fit_cell(kw.Log(log.output, log.command, dt=1.0))
    with pytest.raises(kw.FitError, match="hardly changes"):
        kw.fit_cell(kw.Log(1e-3 * log.command - 1.0, log.output, dt=1.0))


@pytest.mark.parametrize(
    "fit", [kw.fit_actuator, kw.fit_cell, kw.fit_motion, kw.fit_history, kw.learn_prior]
)
def test_logs_in_different_units_are_not_pooled(fit, tmp_path):
    log, logs = drive(0, 1.0), []
    for unit in ("A", "mA"):
        rows, path = np.column_stack([log.command, log.output]), tmp_path / f"{unit}.csv"
        np.savetxt(path, rows, delimiter=",", header=f"i ({unit}),v (V)", comments="")
        logs.append(kw.read_log(path, command="i", output="v", dt=1.0))
    with pytest.raises(kw.LogError, match=r"different units: i \(A\) in .* i \(mA\) in"):
        fit(logs)


def test_a_run_far_outside_the_fitted_charges_is_flagged(caplog):
    cell = kw.fit_cell(drive(0, 1.0))
    cell.predict(drive(0, 1.0))
    assert not caplog.text
    cell.simulate(np.full(4000, -1.0))
    assert "outside the fitted charges" in caplog.text


def test_diffusion_matches_a_matrix_exponential_and_keeps_its_mass():
    rng, sphere = np.random.default_rng(0), cells.Sphere(5)
    time, inflow = np.cumsum(10 ** rng.uniform(-6, 1, 30)), rng.normal(size=30)
    system = np.zeros((7, 7))
    for face in range(1, 5):
        system[face - 1 : face + 1, face - 1 : face + 1] += np.array([[-1, 1], [1, -1]]) * face**2
    system[:5] *= 3 / 5 / 40.0 / sphere.volumes[:, None]
    system[4, 5], system[5, 6] = 1 / sphere.volumes[-1], 1.0
    state = np.zeros(5)
    for step, now, change in zip(np.diff(time), inflow, np.diff(inflow), strict=False):
        state = (expm(system * step) @ [*state, now, change / step])[:5]
    last = sphere.concentrations(inflow, 40.0, time=time)[-1]
    assert_allclose(last, state, atol=1e-9)
    assert_allclose(last @ sphere.volumes, np.trapezoid(inflow, time), atol=1e-11)


def test_response_features_recover_a_forcing_over_uneven_steps():
    rng = np.random.default_rng(0)
    time, features, levels = np.cumsum(rng.random(80)), rng.normal(size=(80, 2)), [2.0]
    for pole, row in zip(np.exp(-np.diff(time) / 3.0), features, strict=False):
        levels.append(pole * levels[-1] + (1 - pole) * (1.0 + row @ [0.5, -2.0]))
    response = cells.response_features(features, 3.0, time=time, forcing=np.ones(80), start=2.0)
    assert_allclose(cells.fit_response([response], [levels]), [0.5, -2.0])


@pytest.mark.parametrize("name", ["Chen2020", "Marquis2019"])
def test_the_particle_cell_matches_pybamm(pybamm, name):
    time = np.arange(301.0)
    amperes = -0.6 + 0.4 * np.sin(time / 20)
    expected = pybamm_solver(name, time, amperes, 1e-8)()
    assert_allclose(cells.from_pybamm(name).simulate(amperes, 1.0), expected, atol=1e-5)


def test_a_varying_diffusivity_is_refused_by_name(pybamm):
    with pytest.raises(kw.ArgumentError, match="Negative particle diffusivity"):
        cells.from_pybamm("Ecker2015")


def test_a_batch_row_is_fitted_back_and_loose_parameters_are_named(pybamm):
    cell, amperes = cells.from_pybamm(), drive(0, 1.0).command - 2.0
    name = "positive.diffusion_time"
    volts = cell.simulate_batch(amperes, 1.0, parameters={name: [3000.0, 5000.0]})[1]
    log = kw.Log(amperes, volts, dt=1.0)
    fit = cells.fit_particle(cell, log, [name])
    assert fit.cell.parameters[name] == pytest.approx(5000.0, rel=1e-3)
    assert not fit.unidentified
    assert "negative.diffusion_time" in cells.fit_particle(cell, log[:100]).unidentified


def settled_volts(amperes):
    """Return the volts of a cell of 1.5 Ah with one RC pair, at a row a second."""
    held, pole = 0.95 + (np.cumsum(amperes) - amperes) / 5400, np.exp(-1 / 30)
    relaxing = lfilter([0, 0.02 * (1 - pole)], [1, -pole], amperes)
    noise = np.random.default_rng(0).normal(0, 5e-4, len(amperes))
    return 3.2 + 0.6 * held + 0.3 * held**2 + 0.03 * amperes + relaxing + noise


@pytest.mark.parametrize(("resting", "loaded"), [(60, 1), (60, 10), (300, 30)])
def test_a_cycler_that_logs_rests_slowly_gives_the_same_cell(resting, loaded):
    amperes = np.tile(np.repeat([0, -6, 0, 4, 0, -3.0], [1800, 10, 40, 10, 60, 240]), 6)
    volts, time = settled_volts(amperes), np.arange(len(amperes))
    every = np.select([amperes == 0, amperes == -3], [resting, loaded], 1)
    kept = (time % every == 0) | (np.roll(amperes, 1) != amperes)
    log = kw.Log(amperes[kept], volts[kept], time=time[kept])
    cell = kw.fit_cell(log)
    assert (cell.dt, log.notes) == (1.0, ())
    assert cell.score([log, kw.Log(amperes, volts, dt=1.0)]) < 0.006


def test_a_lone_row_after_a_pause_is_not_predicted_from_a_full_cell():
    log = drive(0, 1.0)
    time = np.arange(len(log)) + 1e4 * np.digitize(np.arange(len(log)), [1000, 1002])
    predicted = kw.fit_cell(log).predict(kw.Log(log.command, log.output, time=time))
    assert predicted[1001] == pytest.approx(log.output[1001], abs=0.05)


def test_constant_power_and_a_noisy_ammeter_show_no_resistance():
    amperes = np.full(1500, -3.0)
    noisy = amperes + np.random.default_rng(1).normal(0, 0.1, 1500), settled_volts(amperes)
    for _ in range(4):
        amperes = -10.0 / (volts := settled_volts(amperes))
    for signals in (noisy, (amperes, volts)):
        with pytest.raises(kw.KnotwiseError, match="resistance cannot be told"):
            kw.fit_cell(kw.Log(*signals, dt=1.0))
    assert kw.fit_cell(kw.Log(noisy[0], settled_volts(noisy[0]), dt=1.0)).noise < 1e-3


def test_a_row_at_the_end_of_each_step_is_scored_at_its_own_stamp():
    amperes = np.tile(np.repeat([0, -3.0, 0, 1.0], [200, 200, 100, 100]), 8)
    time = np.flatnonzero(np.isin(np.arange(4800) % 100, [*range(0, 100, 10), 99]))
    log = kw.Log(amperes[time], settled_volts(amperes)[time], time=time)
    assert kw.fit_cell(log).score(log) < 0.003
