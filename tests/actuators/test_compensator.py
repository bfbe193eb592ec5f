import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import knotwise as kw
import plants
from knotwise.actuators import Actuator, Condition, Dynamics
from knotwise.logs import Label, Labels
from knotwise.splines import Basis, Spline
from strategies import actuators

BASIS = Basis(-1, 1, 20)
CURVE = Spline(BASIS, plants.dead_zone(BASIS.centres))
LAG = Actuator(CURVE, Dynamics.from_poles(0.6), 0.1)
DYNAMICS = [
    Dynamics.from_poles(0.6),
    Dynamics.from_poles(0.98),
    Dynamics.from_poles(0.8, latency=12.5),
    Dynamics.from_poles(0.95, 0.8, 1.5),
    Dynamics.from_poles(plants.RINGING, plants.RINGING.conjugate(), 3),
    Dynamics(0.5, 0.1, 0.0, 0.0, 0.02, 0.05),
]


@pytest.mark.parametrize("sensor", [True, False])
@pytest.mark.parametrize("latency", [1, 4])
def test_a_right_model_meets_each_target_at_the_first_sample_it_can(sensor, latency):
    model = replace(LAG, dynamics=Dynamics.from_poles(0.6, latency=latency), backlash=0.1)
    targets, compensator = 0.4 * np.sin(np.arange(100) / 8), model.compensator()
    outputs, _ = plants.close_loop(
        model, lambda target, seen: compensator.step(target, seen if sensor else None), targets
    )
    assert_allclose(outputs[latency:], targets[:-latency], atol=1e-9)


@pytest.mark.parametrize("dynamics", DYNAMICS)
@pytest.mark.parametrize("slew", [None, 0.03])
@pytest.mark.parametrize(("gain", "time"), [(1.1, 0.7), (0.9, 1.3), (1.1, 1.3), (0.9, 0.7)])
def test_a_wrong_model_settles_without_error_after_an_unreachable_target(
    dynamics, slew, gain, time
):
    model = replace(LAG, dynamics=dynamics)
    actual = replace(dynamics.stretched(1 / time), latency=dynamics.latency)
    device = Actuator(Spline(BASIS, gain * CURVE.coefficients), actual)
    targets = np.repeat([50.0, 0.4], [300, 900])
    outputs, _ = plants.close_loop(device, model.compensator(slew=slew).step, targets)
    assert_allclose(outputs[500:], 0.4, atol=0.02)
    assert_allclose(outputs[-50:], 0.4, atol=1e-5)


def test_response_time_is_the_time_constant_of_the_approach():
    targets = np.repeat([0.0, 0.5], [1, 40])
    outputs, _ = plants.close_loop(LAG, LAG.compensator(response_time=1.0).step, targets)
    assert outputs[11] == pytest.approx(0.5 * (1 - np.exp(-1)))


def test_taking_over_makes_no_bump():
    compensator = LAG.compensator()
    assert compensator.step(0.3, 0.3) == pytest.approx(LAG.inverse(0.3))
    compensator.reset(command=0.7)
    assert [compensator.step(0.3, 0.3) for _ in range(5)] == pytest.approx([0.7] * 5)


def test_conditions_scale_the_inverse():
    labels = Labels(conditions=(Label("volts"),))
    model = Actuator(CURVE, conditions=(Condition(10.0, 0.1),), labels=labels)
    command = model.compensator().step(0.6, conditions={"Volts": 12.0})
    assert 1.2 * CURVE(command) == pytest.approx(0.6)


def test_a_pickled_compensator_carries_on():
    compensator = LAG.compensator()
    compensator.step(0.1, 0.0)
    assert pickle.loads(pickle.dumps(compensator)).step(0.2, 0.15) == compensator.step(0.2, 0.15)


@given(actuators, st.lists(st.tuples(st.floats(), st.none() | st.floats()), min_size=2))
def test_commands_keep_their_limits_whatever_comes_in(model, inputs):
    compensator = model.compensator(command_limits=(-0.5, 0.8), slew=0.1)
    commands = np.array([compensator.step(*pair) for pair in inputs])
    assert ((commands >= -0.5) & (commands <= 0.8)).all()
    assert np.abs(np.diff(commands)).max() <= 0.1 + 1e-12


@pytest.mark.parametrize(("target", "measured", "command"), [(9, None, 1), (9, 5, 1), (-5, -5, -1)])
def test_a_start_beyond_the_curve_does_not_drive_the_wrong_way(target, measured, command):
    assert LAG.compensator().step(target, measured) == pytest.approx(command)


@pytest.mark.parametrize("slew", [0.002, 0.02, 0.1])
def test_backlash_and_slew_together_settle(slew):
    model = Actuator(Spline(BASIS, BASIS.centres), Dynamics.from_poles(0.95), backlash=0.12)
    device = replace(
        model, spline=Spline(BASIS, 1.1 * BASIS.centres), dynamics=Dynamics.from_poles(0.93)
    )
    outputs, _ = plants.close_loop(device, model.compensator(slew=slew).step, [0] + [0.3] * 4000)
    assert_allclose(outputs[-1000:], 0.3, atol=1e-3)


def test_a_target_of_zero_rests_in_a_fitted_dead_zone_despite_noise():
    rng = np.random.default_rng(0)
    commands = plants.steps(rng, 1500)
    outputs = plants.run(commands, plants.dead_zone, 0.6) + rng.normal(0, 0.005, 1500)
    compensator = kw.fit_actuator(kw.Log(commands, outputs)).compensator()
    _, commands = plants.close_loop(LAG, compensator.step, [0.5] * 30 + [0.0] * 300, noise=0.005)
    assert not commands[60:].any()


def test_a_dead_zone_of_which_little_is_known_swallows_no_real_target():
    commands = plants.steps(np.random.default_rng(0), 1500)
    model = kw.fit_actuator(kw.Log(commands, plants.run(commands, plants.dead_zone, 0.6)))
    vague = replace(model, evidence=replace(model.evidence, curve_spread=np.full(9, 0.3)))
    outputs, _ = plants.close_loop(model, vague.compensator().step, [0.0] * 20 + [0.1] * 20)
    assert outputs[-1] == pytest.approx(0.1, abs=1e-3)


def reversible(centre):
    commands = kw.excitation((-500, 500), rows=1500, settling_rows=15)
    drives = 0.08 * (commands - commands.clip(-40, 40))
    outputs = lfilter([0, 0.2], [1, -0.8], drives) + np.random.default_rng(0).normal(0, 0.15, 1500)
    return kw.fit_actuator(kw.Log(commands + centre, outputs, dt=0.02))


def test_a_reversible_drive_on_pulses_idles_in_the_middle_and_not_in_full_reverse():
    model, centred = reversible(1500), reversible(0)
    assert (model.neutral, centred.neutral) == (1500, 0)
    for controller in (model.compensator(), kw.AdaptiveCompensator(model)):
        assert controller.step(np.nan, None) == 1500
    targets = np.repeat([10.0, 0.0, -10.0, 0.0], 50)
    pulses = model.compensator()
    steps = centred.compensator().step, lambda target, seen: pulses.step(target, seen) - 1500
    runs = [plants.close_loop(centred, step, targets)[1] for step in steps]
    assert_allclose(*runs, atol=1e-6)
    assert runs[1][-1] == 0


def test_a_one_way_drive_on_pulses_idles_at_its_lowest():
    model = Actuator(Spline(Basis(1000, 2000, 2, 1), [-0.1, 3, 10]))
    assert model.compensator().step(np.nan, None) == 1000


@pytest.mark.parametrize("scale", [0.6, 0.75, 1.4])
def test_the_loop_is_stable_with_a_long_dead_time_far_off(scale):
    model = replace(LAG, dynamics=Dynamics.from_poles(0.85, latency=13))
    device = replace(model, dynamics=model.dynamics.stretched(1 / scale))
    outputs, _ = plants.close_loop(device, model.compensator().step, np.full(3000, 0.3))
    assert_allclose(outputs[-200:], 0.3, atol=1e-6)
