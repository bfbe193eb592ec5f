import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
import plants
from knotwise.actuators import Condition, Dynamics
from knotwise.adapt.learner import learn, place
from knotwise.adapt.state import CELLS, STATES
from knotwise.logs import Label, Labels
from knotwise.splines import Basis, Spline
from strategies import actuators
from worlds import actuators as world

PLAIN = world.Law(pole=0.3)
WORN = world.Law((0.8, 0.75), (0.1, 0.15), 0.2, 0.03, 0.55)
GRID = np.linspace(-0.4, 0.4, 9)


def fitted(law=PLAIN, noise=0.002):
    log = kw.Log(*world.record(law, np.random.default_rng(0), 128, noise))
    return kw.fit_actuator(log, dynamics="lag", saturation=(-1, 1))


def life(laws, dwell=600, noise=0.002):
    regime = np.repeat(np.arange(len(laws)), dwell)
    steps = np.arange(len(regime))
    targets = 0.3 * np.sin(steps / 19) + 0.15 * np.sin(steps / 6.1)
    return world.Lifetime(
        laws, regime, targets, np.random.default_rng(1).normal(0, noise, len(steps))
    )


def run(lifetime, controller, sensor=lambda step, reading: reading):
    output, rows = 0.0, []
    for step, target in enumerate(lifetime.targets):
        reading = sensor(step, output + lifetime.noise[step])
        command = controller.step(target, reading)
        output = lifetime.laws[lifetime.regime[step]].step(output, command)
        rows.append((output - target, command, reading))
    return np.array(rows).T


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize(("noise", "most"), [(0.002, 0.3), (0.02, 0.35)])
def test_a_lifetime_is_tracked_far_better_than_by_any_baseline(noise, most):
    lifetime = world.lifetime(0, noise)
    # The model comes from a quiet log, so the noise level has to be found.
    controller = kw.AdaptiveCompensator(fitted())
    assert world.track(lifetime, controller.step).whole < most * world.best_baseline(lifetime).whole
    assert len(controller.bank) == 4
    assert controller.model.evidence.noise == pytest.approx(noise, rel=0.2)


def test_a_change_is_learned_stored_and_recalled_and_the_log_says_so():
    controller = kw.AdaptiveCompensator(fitted())
    errors, _, _ = run(life([PLAIN, WORN, PLAIN, WORN]), controller)
    events = [event for event in controller.events if event.kind != "repair"]
    kinds = ["alarm", "new model", "alarm", "recall", "alarm", "recall"]
    assert [(e.kind, e.model) for e in events] == list(zip(kinds, [0, 1, 1, 0, 0, 1], strict=True))
    assert [e.since for e in events[::2]] == pytest.approx([600, 1200, 1800], abs=3)
    assert all(e.model_error > 20 * e.noise > 0 for e in events[::2])
    assert rms(errors[1803:1850]) < 0.002
    assert controller.bank[1].pole == pytest.approx(WORN.pole, abs=0.02)
    assert controller.bank[1].curve(0.5) == pytest.approx(WORN.curve(0.5), abs=0.005)


def test_the_learner_is_a_textbook_extended_kalman_filter():
    model = kw.Actuator(Spline(Basis(-1, 1, 1, 1), [-1, 1]), Dynamics(0.3, 0.3, 0.4, 1.25))
    channels, _, rows, form, _ = kw.AdaptiveCompensator(model)._channels[0].arrays
    state, row, rng = channels[0], rows[0], np.random.default_rng(0)
    root = rng.normal(0, 0.02, (STATES, STATES))
    state["covariance"], state["mean"][:4], state["spike_chance"] = (
        root @ root.T,
        (0.1, 0.02, 0.01, 0.1),
        0,
    )
    row["gain"], row["reading"] = 1.0, 0.2
    design = Basis(0, CELLS, CELLS).design([20.3])[0]

    def advance(z):
        velocity = 0.4 * z[1] + 0.3 * np.exp(z[3]) * (design @ z[4:] + z[2] - z[0])
        return np.concatenate([[z[0] + velocity, velocity], z[2:]])

    mean, sensor = advance(state["mean"]), np.append([1, -0.25], np.zeros(STATES - 2))
    slopes = np.array([advance(state["mean"] + 1e-7 * e) - mean for e in np.eye(STATES)]).T / 1e-7
    covariance = slopes @ state["covariance"] @ slopes.T
    gain = covariance @ sensor / (sensor @ covariance @ sensor + state["noise"])
    learn(state, form, row, place(20.3), 1.0)
    assert_allclose(state["mean"], mean + gain * (0.2 - sensor @ mean), atol=1e-6)
    assert_allclose(
        state["covariance"], covariance - np.outer(gain, sensor @ covariance), atol=1e-7
    )


@pytest.mark.parametrize(
    "sensor",
    [
        lambda step, reading: np.nan if step % 7 == 0 or 900 < step < 1000 else reading,
        lambda step, reading: reading + 0.5 * (step % 200 == 199),
        lambda step, reading: reading + 1e9 * (900 <= step < 904),
        lambda step, reading: 0.123 if 900 < step < 1400 else reading,
        lambda step, reading: 0.1 if 900 < step < 1400 else round(reading, 2),
    ],
    ids=["dropped", "spikes", "burst", "stuck", "stuck and coarse"],
)
def test_a_faulty_sensor_leaves_the_bank_whole(sensor):
    controller = kw.AdaptiveCompensator(fitted())
    errors, commands, _ = run(life([PLAIN], 2500), controller, sensor)
    assert np.abs(commands).max() <= 1
    assert rms(errors[1700:]) < 0.003
    assert list(controller.bank) == [0]
    assert_allclose(controller.bank[0].curve(GRID), GRID, atol=0.004)


@pytest.mark.parametrize("held", [0.2, 5.0])
def test_a_long_hold_leaves_the_model_as_good_as_before(held):
    controller, output, rng = kw.AdaptiveCompensator(fitted()), 0.0, np.random.default_rng(0)
    for noise in rng.normal(0, 0.002, 200_000).tolist():
        output = 0.3 * output + 0.7 * controller.step(held, output + noise)
    assert output == pytest.approx(min(held, 1), abs=0.005)
    controller.reset()
    assert rms(run(life([PLAIN], 400), controller)[0][5:]) < 0.004
    assert list(controller.bank) == [0]


def test_drift_is_followed_without_new_models():
    lifetime = world.drifting(0, 0.002)
    controller = kw.AdaptiveCompensator(fitted(lifetime.laws[0]))
    assert world.track(lifetime, controller.step).whole < 0.004
    assert len(controller.bank) == 1


def test_a_full_bank_drops_the_law_least_in_use_and_keeps_the_first():
    low, high, biased = (
        replace(PLAIN, **part)
        for part in ({"gain": (0.7, 0.7)}, {"gain": (1.4, 1.4)}, {"bias": 0.2})
    )
    controller = kw.AdaptiveCompensator(fitted(), capacity=3)
    run(life([PLAIN, low, high, low, PLAIN, low, biased], 400), controller)
    assert list(controller.bank) == [0, 1, 3]


@pytest.mark.parametrize(
    "dynamics",
    [
        Dynamics.from_poles(0.7, latency=6.5),
        Dynamics.from_poles(0.8, 0.5),
        Dynamics(0.5, 0.2, 0, 0, 0.05),
        Dynamics.from_poles(0.97),
        Dynamics(),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_any_structure_adapts_to_a_device_that_is_not_its_model(dynamics, sign):
    basis = Basis(-1, 1, 16)
    model = kw.Actuator(Spline(basis, sign * plants.bent(basis.centres)), dynamics, backlash=0.04)
    device = replace(model, spline=Spline(basis, sign * (0.8 * basis.centres + 0.05)))
    targets = 0.3 * np.sin(np.arange(3000) / 40)
    outputs, _ = plants.close_loop(device, kw.AdaptiveCompensator(model).step, targets, 0.001)
    ideal, _ = plants.close_loop(device, device.compensator().step, targets)
    assert rms((outputs - ideal)[2000:]) < 0.001


def test_a_static_model_of_a_slow_device_does_not_upset_it_and_restarts_exactly(tmp_path):
    basis = Basis(-1, 1, 16)
    table = kw.Actuator(Spline(basis, plants.bent(basis.centres)), Dynamics())
    device = replace(table, dynamics=Dynamics.from_poles(0.95, latency=6))
    targets = np.repeat(np.random.default_rng(0).uniform(-0.5, 0.5, 6), 800)
    controller = kw.AdaptiveCompensator(table)
    outputs, _ = plants.close_loop(device, controller.step, targets, 0.003)
    assert np.abs(outputs - targets).reshape(6, -1)[:, 500:].max() < 0.02
    controller.save(tmp_path / "state.json")
    restored = kw.load(tmp_path / "state.json")
    for reading in (0.1, 0.3, None, 0.2):
        assert restored.step(0.4, reading) == controller.step(0.4, reading)


def test_a_known_condition_raises_no_alarm():
    spline, labels = Spline(Basis(-1, 1, 1, 1), [0, 2]), Labels(conditions=(Label("volts"),))
    model = kw.Actuator(
        spline, Dynamics.from_poles(0.5), conditions=(Condition(10, 0.1),), labels=labels
    )
    controller, output = kw.AdaptiveCompensator(model), 1.0
    for volts in np.repeat([10, 13, 8], 100):
        command = controller.step(1.0, output, {"volts": volts})
        output = 0.5 * output + 0.5 * volts / 10 * (command + 1)
        assert output == pytest.approx(1, abs=1e-6)
    assert not controller.events


def test_probing_stays_inside_its_limit_and_finds_the_speed_sooner():
    lifetime = replace(
        life([PLAIN, replace(PLAIN, bias=0.1, pole=0.6)], 300, 0.01), targets=np.full(600, 0.2)
    )
    doubts = []
    for probe in (0.0, 0.05):
        controller = kw.AdaptiveCompensator(fitted(), probe=probe)
        errors = run(lifetime, controller)[0]
        doubts.append(controller.model.evidence.lag_spread)
        assert np.abs(errors[305:]).max() < 0.03 + 1.5 * probe
    assert doubts[1] < doubts[0]


def test_channels_run_as_separate_compensators_would():
    models = [fitted(), fitted(WORN)]
    together, apart = kw.AdaptiveCompensator(models), [kw.AdaptiveCompensator(m) for m in models]
    for targets, readings in np.random.default_rng(0).uniform(-0.3, 0.3, (50, 2, 2)):
        expected = [c.step(*pair) for c, *pair in zip(apart, targets, readings, strict=True)]
        assert_array_equal(together.step(targets, readings), expected)
    with pytest.raises(kw.ArgumentError, match="2 channels"):
        together.step([0.1, 0.2, 0.3], [0, 0, 0])


@pytest.mark.parametrize("steps", [0, 602, 700, 1500])
def test_a_restored_compensator_continues_bit_for_bit(tmp_path, steps):
    lifetime, controller = (
        life([PLAIN, WORN, PLAIN, WORN]),
        kw.AdaptiveCompensator(fitted(), slew=0.5),
    )
    _, commands, readings = run(lifetime, controller)
    controller, inputs = (
        kw.AdaptiveCompensator(fitted(), slew=0.5),
        list(zip(lifetime.targets, readings, strict=True)),
    )
    for pair in inputs[:steps]:
        controller.step(*pair)
    controller.save(tmp_path / "state.json")
    assert len(pickle.dumps(controller)) < 26_000
    for copy in (kw.load(tmp_path / "state.json"), pickle.loads(pickle.dumps(controller))):
        assert_array_equal([copy.step(*pair) for pair in inputs[steps:]], commands[steps:])


@pytest.mark.parametrize(
    ("field", "value"),
    [("channels.slot", [99]), ("channels.mean", [1.0]), ("channels.noise", [None])],
)
def test_a_damaged_state_is_refused(tmp_path, field, value):
    path = tmp_path / "state.json"
    kw.AdaptiveCompensator(fitted()).save(path)
    document = json.loads(path.read_text())
    document["channels"][0]["state"][field] = value
    path.write_text(json.dumps(document))
    with pytest.raises(kw.FileError, match="damaged"):
        kw.load(path)


@given(actuators, st.lists(st.tuples(st.floats(), st.none() | st.floats()), min_size=2))
def test_commands_keep_their_limits_whatever_comes_in(model, inputs):
    controller = kw.AdaptiveCompensator(model, command_limits=(-0.9, 0.8), slew=0.1)
    commands = np.array([controller.step(*pair) for pair in 30 * inputs])
    assert ((commands >= -0.9) & (commands <= 0.8)).all()
    assert np.abs(np.diff(commands)).max() <= 0.1 + 1e-12
    assert np.isfinite(controller.model.curve(GRID)).all()


@pytest.mark.parametrize("kind", ["stuck", "unexplained", None])
def test_monitor_reports_a_dead_sensor_or_a_new_dead_time_as_a_fault(kind):
    rng = np.random.default_rng(0)
    commands, outputs = plants.steps(rng, 2000, (3, 12)), [0.0]
    for command in commands[:-1]:
        outputs.append(PLAIN.step(outputs[-1], command))
    readings = outputs + rng.normal(0, 0.005, 2000) + 0.5 * (rng.random(2000) < 0.01)
    later = {"stuck": np.zeros(2000), "unexplained": np.roll(readings, 5), None: readings}[kind]
    faults = kw.monitor(fitted(), kw.Log(commands, np.r_[readings[:1000], later[1000:]])).faults
    assert [(f.kind, round(f.start, -2), round(f.stop, -2)) for f in faults] == (
        [(kind, 1000, 2000)] if kind else []
    )


def test_monitor_finds_nothing_in_a_models_own_table_but_does_in_a_dead_one():
    rng = np.random.default_rng(0)
    commands = rng.uniform(-1, 1, 300)
    log = kw.Log(commands, plants.bent(commands) + rng.normal(0, 0.005, 300))
    table = kw.fit_actuator(log, dynamics="static")
    timeline = kw.monitor(table, log)
    assert (timeline.events, timeline.faults) == ((), ())
    assert [f.kind for f in kw.monitor(table, kw.Log(commands, np.zeros(300))).faults] == ["stuck"]


def test_monitor_finds_the_spells_of_an_open_loop_log():
    rng = np.random.default_rng(0)
    commands, outputs = plants.steps(rng, 3000, (3, 12)), [0.0]
    for law, command in zip(np.repeat([PLAIN, WORN, PLAIN], 1000), commands[:-1], strict=False):
        outputs.append(law.step(outputs[-1], command))
    timeline = kw.monitor(fitted(), kw.Log(commands, outputs + rng.normal(0, 0.005, 3000)))
    assert [spell.number for spell in timeline.spells] == [0, 1, 0]
    assert [spell.start for spell in timeline.spells] == pytest.approx([0, 1000, 2000], abs=5)
    assert timeline.spells[1].model.pole == pytest.approx(WORN.pole, abs=0.02)
    assert rms(timeline.tracked - outputs) < 0.005
