import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

import knotwise as kw
import plants
from knotwise.actuators import Dynamics
from knotwise.actuators import step as actuator
from knotwise.splines import Basis, Spline
from worlds import actuators as world
from worlds import crane

CRANE = kw.Mechanics(crane.A, crane.B, crane.C, crane.DT)
SPRING = kw.Mechanics.from_continuous([[0, 1], [-9, -0.6]], [0, 9], [[1, 0]], 0.05)
UPRIGHT = kw.Mechanics.from_continuous([[0, 1], [4, 0]], [0, 6], [[1, 0]], 0.05)
LAW = world.Law((0.9, 1.2), (0.1, 0.2), 0.2, 0.03, 0.5)
BASIS = Basis(-1, 1, 16)
MODEL = kw.Actuator(Spline(BASIS, plants.bent(BASIS.centres)), Dynamics.from_poles(0.6), 0.05)
GRID = np.linspace(-0.9, 0.9, 19)


def loop(device, mechanics, choose, steps, noise=0.0, load=0.0):
    """Return the states, commands, sensors and forces of `device` pushing `mechanics`."""
    rng, state, inner, rows = (
        np.random.default_rng(0),
        np.zeros(len(mechanics.b)),
        (0.0, 0.0, 0.0),
        [],
    )
    forces = [0.0] * int(device.dynamics.latency)
    for step in range(steps):
        sensors = mechanics.c @ state + rng.normal(0, noise, len(mechanics.c))
        command = choose(step, sensors)
        inner = actuator.step(device.form, device.spline.table, *inner, command, 1.0, 0.0)
        forces.append(actuator.sense(device.form, *inner[1:]))
        state = mechanics.a @ state + mechanics.b * (forces[step] + load)
        rows.append((state, command, sensors, forces[step]))
    return [np.array(column) for column in zip(*rows, strict=True)]


@pytest.fixture(scope="module")
def calibrated():
    log = kw.Log(*crane.record(LAW, np.random.default_rng(0), 48), dt=crane.DT)
    return kw.fit_actuator(log, mechanics=CRANE)


def test_positions_alone_give_the_curve_the_lag_and_the_noise(calibrated):
    assert_allclose(calibrated.curve(GRID), LAW.curve(GRID), atol=0.05)
    assert calibrated.pole == pytest.approx(LAW.pole, abs=0.02)
    assert calibrated.evidence.sensor_noise == pytest.approx((5e-4, 5e-4), rel=0.4)


def test_the_band_through_mechanics_is_wide_between_two_levels():
    commands = np.random.default_rng(0).choice([-0.8, 0.8], 60).repeat(10)
    positions = SPRING.simulate(MODEL.simulate(commands)).round(3)
    model = kw.fit_actuator(kw.Log(commands, positions, dt=0.05), mechanics=SPRING)
    low, high = model.band([0.0, 0.8])
    assert low[0] < MODEL.curve(0.0) < high[0]
    assert high[1] - low[1] < 0.01


def test_the_crane_settles_and_keeps_its_swing(calibrated):
    def score(**options):
        controller = kw.PredictiveController(
            calibrated, CRANE, track=crane.LOAD_POSITION, **options
        )
        return crane.run(LAW, np.random.default_rng(0), controller.step)

    assert score().settled_rms < 0.005
    assert score().cost < 1.01 * crane.run(LAW, np.random.default_rng(0), crane.lqg(LAW)).cost
    assert score(limits=[([0, 0, 1, 0], -0.15, 0.15)]).peak_swing < 0.16


def test_a_long_log_of_unstable_mechanics_under_feedback_with_gaps_is_fitted():
    controller = kw.PredictiveController(MODEL, UPRIGHT, track=[1, 0])
    targets = plants.steps(np.random.default_rng(0), 5000, (20, 60), -0.4, 0.4)
    _, commands, sensors, _ = loop(
        MODEL, UPRIGHT, lambda k, s: controller.step(targets[k], s), 5000, 1e-4
    )
    sensors[100::50] = np.nan
    model = kw.fit_actuator(kw.Log(commands[90:], sensors[90:], dt=0.05), mechanics=UPRIGHT)
    assert_allclose(model.curve(GRID), MODEL.curve(GRID), atol=0.02)
    assert model.pole == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize("preview", [False, True])
def test_the_plan_is_the_bounded_least_squares_solution_over_a_long_horizon(preview):
    steps, effort = 150, 0.01
    targets = np.where(np.arange(steps) < 10 * preview, 0.0, 0.6)
    controller = kw.PredictiveController(MODEL, SPRING, track=[1, 0], horizon=40)
    controller.step(targets if preview else 0.6, [0.0])
    lag = Dynamics.from_poles(0.6)
    line = kw.Actuator(Spline(Basis(-1, 1, 1, 1), [-1, 1]), lag)
    forces = np.array(
        [line.simulate(np.append(0, pulse))[1:] for pulse in np.eye(steps + 1)[:-1]]
    ).T
    positions = np.array([SPRING.simulate(column)[1:, 0] for column in forces.T]).T
    rows = np.vstack(
        [positions, np.sqrt(0.9 * effort) * forces[1:], np.sqrt(0.1 * effort) * np.eye(steps)]
    )
    wanted = np.concatenate(
        [targets, *(np.full(steps, 0.6 * np.sqrt(s * effort)) for s in (0.9, 0.1))]
    )
    drives = lsq_linear(rows, wanted, MODEL.curve([-1, 1]), method="bvls").x
    plan = controller.plan
    assert_allclose(MODEL.curve(plan.commands), drives[:40], atol=1e-5)
    assert_allclose(plan.states[:, 0], (positions @ drives)[:40], atol=1e-5)
    assert plan.gap < 1e-9


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"dynamics": Dynamics()},
        {"dynamics": Dynamics.from_poles(0.6, 0.4, 4.5)},
        {"dynamics": Dynamics(0.5, 0.25, 0, 1, 0.08, 0.1), "backlash": 0.05},
    ],
)
@pytest.mark.parametrize("slew", [None, 0.1])
def test_a_wrong_gain_and_a_load_leave_no_steady_error(changes, slew):
    model = replace(MODEL, **changes)
    device = replace(model, spline=Spline(BASIS, 1.1 * model.spline.coefficients))
    controller = kw.PredictiveController(model, SPRING, track=[1, 0], slew=slew)
    states, commands, _, _ = loop(
        device, SPRING, lambda _, s: controller.step(0.4, s), 600, load=0.1
    )
    assert_allclose(states[-100:, 0], 0.4, atol=1e-3)
    assert np.abs(np.diff(commands)).max() <= (slew or 2) + 1e-12


def test_limits_that_cannot_be_met_are_softened_and_reported():
    def plan(low):
        controller = kw.PredictiveController(
            MODEL, SPRING, track=[1, 0], limits=[([1, 0], low, 0.7)]
        )
        assert abs(controller.step(0.6, [0.0])) <= 1
        return controller.plan

    assert (plan(-0.5).softened, plan(0.5).softened) == (False, True)
    assert plan(0.5).states[-1, 0] == pytest.approx(0.6, abs=0.02)


def test_wild_inputs_give_safe_commands_and_a_pickle_carries_on():
    controller = kw.PredictiveController(MODEL, SPRING, track=[1, 0], limits=[([0, 1], None, 0.5)])
    for target, sensors in [
        (np.nan, None),
        (1e300, [np.inf]),
        (0.5, [1e30]),
        (9, [np.nan]),
        (0.2, [0.1]),
    ]:
        assert abs(controller.step(target, sensors)) <= 1
    controller.reset()
    controller.step(0.5, [0.0])
    assert pickle.loads(pickle.dumps(controller)).step(0.5, [0.0]) == pytest.approx(
        controller.step(0.5, [0.0])
    )


def test_adapting_through_the_mechanics_restores_the_force(calibrated, tmp_path):
    device = kw.Actuator(Spline(BASIS, 0.75 * BASIS.centres + 0.1), Dynamics.from_poles(0.4))
    targets = 0.4 * np.sin(np.arange(3000) / 14)
    adaptive, fixed = kw.AdaptiveCompensator(calibrated, mechanics=CRANE), calibrated.compensator()
    errors = [
        np.std((loop(device, CRANE, choose, 3000, 5e-4)[3][1:] - targets[:-1])[1000:])
        for choose in (
            lambda k, s: adaptive.step(targets[k], s),
            lambda k, _: fixed.step(targets[k]),
        )
    ]
    assert errors[0] < 0.1 * errors[1]
    adaptive.save(tmp_path / "state.json")
    copy = kw.load(tmp_path / "state.json")
    assert all(copy.step(0.1, [k, 0]) == adaptive.step(0.1, [k, 0]) for k in range(20))


def test_mechanics_come_from_python_control():
    system = control.ss([[0, 1], [-9, -0.6]], [[0], [9]], [[1, 0]], 0)
    for mechanics in (
        kw.Mechanics.from_system(system, 0.05),
        kw.Mechanics.from_system(system.sample(0.05)),
    ):
        assert_allclose(
            np.column_stack([mechanics.a, mechanics.b]), np.column_stack([SPRING.a, SPRING.b])
        )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kw.Mechanics(np.eye(2), [1, 0, 0], [1, 0], 0.1), "shape"),
        (lambda: kw.PredictiveController(MODEL, SPRING, track=[0, 1]), "no rest state"),
        (lambda: kw.PredictiveController(MODEL, CRANE, track=[1, 0]), "4 weights"),
        (lambda: kw.fit_actuator(kw.Log(GRID, GRID, dt=0.05), mechanics=CRANE), "2 sensors"),
        (lambda: kw.fit_actuator(kw.Log(GRID, GRID, dt=0.01), mechanics=SPRING), "period"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(kw.KnotwiseError, match=words):
        call()


def test_the_crane_example_keeps_its_limit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    states = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "crane.py"))["states"]
    assert np.abs(states[:, 2]).max() < 0.16
    assert Path("crane.png").exists()


@pytest.mark.parametrize(("wall", "slew"), [(30, None), (3, 0.05), (3, 0.02)])
def test_a_wall_holds_although_braking_takes_longer_than_the_horizon(wall, slew):
    mass = kw.Mechanics.from_continuous([[0, 1], [0, 0]], [0, 0.5], [[1, 0]], 0.05)
    model = replace(MODEL, spline=Spline(BASIS, 4 * BASIS.centres**3 + 2 * BASIS.centres))
    controller = kw.PredictiveController(
        model, mass, track=[1, 0], slew=slew, limits=[([1, 0], None, wall)]
    )
    positions = loop(model, mass, lambda _, s: controller.step(0.97 * wall, s), 1200)[0][:, 0]
    assert positions.max() < 1.002 * wall
    assert_allclose(positions[-200:], 0.97 * wall, atol=1e-3)


@pytest.mark.parametrize("latency", [4, 9])
def test_dead_time_is_found_through_the_mechanics(latency):
    device = replace(MODEL, dynamics=Dynamics.from_poles(0.6, latency=latency))
    commands = kw.excitation((-1, 1), 400)
    sensors = loop(device, SPRING, lambda k, _: commands[k], 400, 1e-4)[2]
    model = kw.fit_actuator(kw.Log(commands, sensors, dt=0.05), mechanics=SPRING)
    assert model.dynamics.latency == latency
    assert_allclose(model.curve(GRID), MODEL.curve(GRID), atol=0.01)


def test_a_model_of_the_force_is_not_scored_on_positions():
    law, mechanics = world.Law(pole=0.4), kw.Mechanics(crane.A, crane.B, crane.C[:1], crane.DT)
    commands, sensors = crane.record(law, np.random.default_rng(0), 96)
    positions = kw.Log(commands, sensors[:, 0], crane.DT)
    model = kw.fit_actuator(positions, mechanics=mechanics)
    assert model.score(kw.Log(commands, law.simulate(commands), crane.DT)) < 0.05
    with pytest.raises(kw.LogError, match="predicts the force"):
        model.score(positions)
