"""The fit on the experiments that people run, which are seldom random steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwise as kw
from knotwise.actuators import Dynamics
from knotwise.splines import Basis, Spline

POLE, NOISE = np.exp(-1 / 5), 0.02
GRID = np.linspace(0.45, 0.7, 6)


def thrust(command):
    return 4.0 * command**2


def motor(command):
    return 4.0 * (command - np.clip(command, 0.44, 0.56))


def run(choose, rows, curve=thrust, first=0.0, seed=0):
    """Return the log of a lag behind two rows of dead time, under `choose(row, reading)`."""
    noises = np.random.default_rng(seed).normal(0.0, NOISE, rows)
    level, commands, readings = curve(first), [first, first], []
    for row in range(rows):
        readings.append(level + noises[row])
        commands.append(choose(row, readings[-1]))
        level = POLE * level + (1 - POLE) * curve(commands[-3])
    return kw.Log(commands[2:], readings, dt=0.01)


def played(commands, curve=thrust, seed=0):
    return run(lambda row, _: commands[row], len(commands), curve, commands[0], seed)


def steps(seed, hold=30, count=40):
    return np.random.default_rng(seed).random(count).repeat(hold)


@pytest.mark.parametrize("seed", range(3))
def test_a_start_up_under_feedback_gives_the_device_and_not_the_controller(seed):
    integral = [0.0]

    def control(_, reading):
        integral[0] += 0.02 * (2.0 - reading)
        return integral[0] + 0.1 * (2.0 - reading)

    model = kw.fit_actuator(run(control, 1500, seed=seed))
    assert model.dynamics.latency >= 1
    assert_allclose(model.curve(GRID), thrust(GRID), atol=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_a_model_from_one_slow_ramp_up_and_down_holds_a_target(seed):
    model = kw.fit_actuator(played(1 - np.abs(np.linspace(-1, 1, 1500)), motor, seed))
    compensator = model.compensator()
    log = run(lambda _, reading: compensator.step(0.7, reading), 1000, motor, 0.5)
    assert model.pole > -0.1
    assert_allclose(log.output[-300:], 0.7, atol=6 * NOISE)


def test_a_rising_staircase_has_no_backlash():
    model = kw.fit_actuator(played(np.linspace(0, 1, 10).repeat(150)))
    assert model.backlash == 0
    assert model.curve(1.0) == pytest.approx(4.0, abs=0.02)


def test_a_log_that_is_written_only_on_a_change_keeps_its_period():
    full, rows = played(steps(0, hold=300, count=20)), [0]
    for row in range(1, len(full)):
        moved = abs(full.output[row] - full.output[rows[-1]]) > 0.1
        rows += [row] * bool(moved or full.command[row] != full.command[row - 1])
    model = kw.fit_actuator(
        kw.Log(full.command[rows], full.output[rows], time=np.divide(rows, 100))
    )
    assert (model.dt, model.time_constant) == pytest.approx((0.01, 0.05), rel=0.05)


def test_swapped_columns_are_refused():
    log = played(steps(0))
    with pytest.raises(kw.FitError, match="Swap the two columns"):
        kw.fit_actuator(kw.Log(log.output, log.command, log.dt))


@pytest.mark.parametrize(("hold", "noise"), [(10, 0.05), (40, 0.001), (40, 0.5)])
def test_a_few_steps_that_show_in_their_own_row_are_neither_delayed_nor_swapped(hold, noise):
    commands = np.repeat([0.1, 0.9, 0.4, 0.7], hold)
    readings = thrust(commands) + np.random.default_rng(0).normal(0.0, noise, len(commands))
    assert kw.fit_actuator(kw.Log(commands, readings)).dynamics.latency < 0.5


def test_logs_in_different_units_are_refused_but_a_changed_gain_is_not():
    first, second = played(steps(0), motor), played(steps(1), motor)
    with pytest.raises(kw.FitError, match="same units and signs"):
        kw.fit_actuator([first, kw.Log(second.command, 0.1047 * second.output, 0.01)])
    model = kw.fit_actuator([first, kw.Log(second.command, 0.7 * second.output, 0.01)])
    assert 0.7 < model.curve(0.9) / motor(0.9) < 1.0


def test_logs_from_days_with_different_ambients_give_the_mean_law(caplog):
    logs = [played(0.5 + 0.2 * steps(day), seed=day) for day in range(3)]
    model = kw.fit_actuator(
        [kw.Log(log.command, log.output + 0.3 * (day - 1), log.dt) for day, log in enumerate(logs)]
    )
    assert "differ in gain or offset" in caplog.text
    assert (model.time_constant, model.dead_time) == pytest.approx((0.05, 0.02), rel=0.05)
    assert (model.conditions, model.labels) == ((), logs[0].labels)
    assert_allclose(model.curve(GRID[2:]), thrust(GRID[2:]), atol=0.02)
    assert np.ptp(model.band(0.6)) > 0.6


@pytest.mark.parametrize("seed", range(8))
def test_a_resonance_is_found_from_steps_of_half_its_period(seed):
    pole = np.exp((-0.3 + 0.95j) / 4)
    line = Spline(Basis(0, 1, 1, 1), [5.0, 1.0])
    device = kw.Actuator(line, Dynamics.from_poles(pole, pole.conjugate(), latency=2))
    commands = steps(seed, hold=13, count=15)
    noises = np.random.default_rng(seed).normal(0.0, NOISE, len(commands))
    model = kw.fit_actuator(kw.Log(commands, device.simulate(commands) + noises))
    assert model.dynamics.poles()[0] == pytest.approx(pole, abs=0.01)
    low, high = model.time_constant_band(0.999)
    assert low < device.time_constant < high


def test_step_tests_show_a_rate_limit():
    lag = Dynamics(0.15, 0.15, latency=2, max_rise=0.1)
    device = kw.Actuator(Spline(Basis(0, 1, 1, 1), [0.0, 4.0]), lag)
    tests = [np.repeat([0.0, level], [15, 105]) for level in (0.2, 0.4, 0.6, 0.8, 1.0)]
    noises = np.random.default_rng(0).normal(0.0, NOISE, (5, 120))
    logs = [kw.Log(u, device.simulate(u) + noise) for u, noise in zip(tests, noises, strict=True)]
    assert kw.fit_actuator(logs).dynamics.max_rise == pytest.approx(0.1, rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_dead_sensor_at_another_level_in_each_log_is_not_a_slow_device(seed):
    noises = np.random.default_rng(seed).normal(0.0, NOISE, (3, 120))
    logs = [kw.Log(steps(day, 5, 24), day + noise) for day, noise in enumerate(noises)]
    with pytest.raises(kw.FitError, match="does not explain"):
        kw.fit_actuator(logs)


@pytest.mark.parametrize(("size", "jitter"), [(4, 0.0), (8, 0.0), (16, 0.003)])
def test_rows_that_are_stamped_in_bursts_are_spaced_evenly_but_real_gaps_stay(size, jitter):
    log, rows = played(steps(0, hold=29)), np.arange(1160)
    late = jitter * np.random.default_rng(0).random(len(rows))[rows // size]
    time = rows // size * size * 0.01 + rows % size * 1e-4 + late
    assert kw.Log(log.command, log.output, time=time).dt == pytest.approx(0.01, rel=1e-3)
    long = played(steps(0, count=200))
    kept = np.flatnonzero(np.arange(len(long)) % (10 * size) < size)
    assert kw.Log(long.command[kept], long.output[kept], time=kept / 100).dt == 0.01


def test_upward_steps_with_offsets_give_no_slow_fall():
    logs = [played(np.repeat([0.0, top], [30, 150]), seed=1) for top in (0.5, 0.8, 1.0)]
    shifted = [kw.Log(g.command, g.output + 0.04 * day, g.dt) for day, g in enumerate(logs)]
    assert "unequal rise and fall" not in kw.fit_actuator(shifted).features


def test_nine_days_and_an_idle_log_give_the_mean_gain():
    logs = [played(steps(day, count=12), seed=day) for day in range(9)] + [played(np.zeros(300))]
    gains = [*np.linspace(0.85, 1.15, 9), 1.0]
    scaled = [kw.Log(g.command, by * g.output, g.dt) for by, g in zip(gains, logs, strict=True)]
    assert_allclose(kw.fit_actuator(scaled).curve(GRID), thrust(GRID), atol=0.02)
