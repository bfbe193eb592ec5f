import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
from knotwise.transfer.channels import Channels
from knotwise.transfer.network import Trainer
from knotwise.transfer.refinement import supported_gain
from knotwise.transfer.residual import Residual
from worlds import actuators


def place(env, observation):
    env.point = observation.copy()


def forces_under(controller, law, requests):
    """Run a one-channel controller whose policy asks for its observation."""
    forces = [float(law.curve(0.0))]
    for request in requests:
        forces.append(law.step(forces[-1], controller.step([request], forces[-1:])[0]))
    return np.array(forces[1:])


WAVE = 0.4 * np.sin(np.arange(300) / 6)


def test_channels_of_mixed_models_match_each_models_own_simulator_and_compensator(slider):
    first = slider.models[0]
    models = [*slider.models, replace(first, dynamics=replace(first.dynamics, latency=3.0))]
    devices, inverse = Channels.of([models]), Channels.of([models])
    rows = np.random.default_rng(0).uniform(-1, 1, (30, 1, 3))
    forces = np.array([devices.actuate(row)[0] for row in rows])
    commands = np.array([inverse.compensate(row, 0.5 * row)[0] for row in rows])
    for index, model in enumerate(models):
        signal, compensator = rows[:, 0, index], model.compensator()
        assert_allclose(forces[:, index], model.simulate(np.pad(signal, 1))[2:], atol=1e-12)
        assert_allclose(commands[:, index], [compensator.step(x, 0.5 * x) for x in signal])


def test_the_inverse_keeps_up_a_pole_that_the_bare_policy_drops(cart):
    assert cart.score() < 100
    assert cart.score(cart.transfer()) == 200


def test_unmet_requests_are_counted_and_take_the_cheapest_saturating_command(slider):
    controller = kw.transfer_policy(lambda x: x, slider.models)
    for _ in range(5):
        commands = controller.step([3.0, 0.0], [1.0, 0.0])
    assert controller.unmet.tolist() == [5, 0]
    assert commands[0] < 0.9
    assert slider.laws[0].curve(commands[0]) > 0.97
    controller.reset()
    assert controller.unmet.tolist() == [0, 0]


@pytest.mark.parametrize("informed", [False, True])
def test_calibration_at_the_start_replaces_a_wrong_model(slider, prior, informed):
    law, wrong = slider.laws[0], slider.models[1]
    controller = kw.transfer_policy(
        lambda x: x, wrong, calibrate=16, prior=prior if informed else None
    )
    for _ in range(2):
        controller.reset()
        assert (forces_under(controller, law, WAVE) - WAVE)[20:].std() < 0.01
    assert controller.models[0].pole == pytest.approx(law.pole, abs=0.02)


def test_adaptive_mode_follows_a_changed_actuator(slider):
    def error(adaptive):
        controller = kw.transfer_policy(lambda x: x, slider.models[1:], adaptive=adaptive)
        return (forces_under(controller, slider.laws[0], WAVE) - WAVE)[150:].std()

    assert error(True) < 0.5 * error(False)


def test_what_adaptive_mode_learned_is_saved(slider):
    adapted = kw.transfer_policy(lambda x: x, slider.models[1:], adaptive=True)
    forces_under(adapted, slider.laws[0], WAVE)
    adapted.save("adapted.json")
    saved, first = (
        (forces_under(kw.transfer_policy(lambda x: x, models), slider.laws[0], WAVE) - WAVE).std()
        for models in (kw.load("adapted.json"), slider.models[1:])
    )
    assert saved < 0.6 * first


def test_refinement_gains_with_no_critic_repeats_and_survives_saving(slider):
    how = {"make_env": slider.make_env, "transitions": 12_000}
    controller = slider.transfer(**how)
    score = slider.score(controller)
    assert score > 0.7 * slider.score(slider.transfer())
    assert 10_000 < controller.transitions <= 12_000
    assert slider.score(slider.transfer(**how)) == score
    controller.save("slider.json")
    loaded = slider.transfer(kw.load("slider.json"), make_env=slider.make_env)
    assert (loaded.transitions, slider.score(loaded)) == (0, score)
    with pytest.raises(kw.ArgumentError, match="refined for 2 channels"):
        loaded.transfer.with_models(slider.models[:1])


@pytest.fixture(scope="module")
def refined(slider):
    return slider.transfer(make_env=slider.make_env, transitions=4000).transfer


@pytest.mark.parametrize("where", [(0, "layers", 1), (0, "layers"), (1, "centre"), (2, 0)])
def test_a_damaged_search_is_refused(refined, tmp_path, where):
    refined.save("slider.json")
    document = json.loads((tmp_path / "slider.json").read_text())
    part = document["residual"]
    for key in where:
        part = part[key]
    part.pop()
    (tmp_path / "slider.json").write_text(json.dumps(document))
    with pytest.raises(kw.FileError, match="damaged"):
        kw.load("slider.json")


def test_a_network_learns_a_curve_in_any_units():
    rng = np.random.default_rng(0)
    points = rng.uniform(-2, 2, (2000, 2))
    inputs, targets = 1e6 + points * [1e-3, 1e3], 1e-6 * np.sin(points.prod(axis=1))[:, None]
    trainer = Trainer(inputs, targets, [24] * 3, rng)
    trainer.fit(inputs, targets, 1.0, 300)
    assert np.abs(trainer.network()(inputs) - targets).mean() < 0.05 * targets.std()


def test_the_plain_inverse_stays_when_no_checkpoint_beats_it(cart):
    controller = cart.transfer(make_env=cart.make_env, transitions=4000)
    assert controller.transfer.residual is None


def test_refinement_learns_from_episodes_that_terminate(cart):
    weak = replace(cart, policy=lambda x: x @ np.array([[0.0], [0.3], [0.0], [0.0]]))
    controller = weak.transfer(make_env=cart.make_env, transitions=20_000)
    assert weak.score(controller, resets=8) > 1.5 * weak.score(weak.transfer(), resets=8)


@pytest.mark.parametrize("transitions", [1, 60, 500])
def test_a_budget_too_small_for_whole_episodes_keeps_the_inverse(slider, caplog, transitions):
    controller = slider.transfer(make_env=slider.make_env, transitions=transitions)
    assert controller.transitions <= transitions
    assert controller.transfer.residual is None
    assert "Nothing was refined" in caplog.text


def test_only_a_gain_that_is_both_steady_and_positive_counts():
    steady = np.linspace(1.0, 2.0, 10)
    assert supported_gain(steady) == pytest.approx(1.5)
    assert supported_gain(np.append(steady, -50.0)) <= 0.0
    assert supported_gain(np.array([50.0, *[0.0] * 9])) == 0.0
    luck = np.random.default_rng(0).normal(size=(1000, 8))
    assert np.mean([supported_gain(gains) > 0.0 for gains in luck]) < 0.06


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_refinement_does_not_depend_on_units(slider, unit):
    def score(unit):
        def make_env():
            space = gymnasium.spaces.Box(-unit, unit, (2,), np.float64)
            return gymnasium.wrappers.TransformAction(slider.make_env(), lambda a: a / unit, space)

        logs = [actuators.record(law, np.random.default_rng(0), 16, 0.01) for law in slider.laws]
        how = {"dynamics": "lag", "saturation": (-unit, unit)}
        models = [kw.fit_actuator(kw.Log(u / unit, y * unit), **how) for u, y in logs]
        how = {"make_env": make_env, "transitions": 3000, "effort_weight": 0.01 * unit**2}
        controller = kw.transfer_policy(lambda x: unit * slider.policy(x), models, **how)
        assert controller.transfer.residual
        step = controller.step
        controller.step = lambda seen, forces: unit * step(seen, unit * np.array(forces))
        return slider.score(controller)

    assert score(unit) == pytest.approx(score(1.0), rel=0.02)


def near_origin(points, actions):
    return -8.0 * (points**2).sum(axis=-1)


@pytest.mark.parametrize("how", [{"adaptive": True}, {"calibrate": 8}, {"lookahead": 2}])
def test_a_controller_pickles_in_mid_episode(slider, refined, how):
    simulator = {"make_env": slider.make_env, "critic": near_origin, "set_state": place}
    controller = kw.transfer_policy(partial(np.multiply, -0.3), refined, **simulator, **how)
    slider.score(controller, resets=1, steps=12)
    copy = pickle.loads(pickle.dumps(controller))
    for seen in np.random.default_rng(0).uniform(-1, 1, (5, 2, 2)):
        assert_array_equal(copy.step(*seen), controller.step(*seen))


@pytest.mark.parametrize("context", [None, "shared", "polynomial", "response"])
def test_training_over_a_prior_helps_a_robot_that_it_never_saw(slider, prior, context):
    how = {"make_env": slider.make_env, "transitions": 6000, "prior": prior, "context": context}
    slider.transfer([prior.typical] * 2, **how).save("fleet.json")
    controller = slider.transfer(kw.load("fleet.json").with_models(slider.models))
    assert controller.context.shape == (1, 14 if context else 0)
    assert slider.score(controller) > 0.9 * slider.score(slider.transfer())


def test_refining_again_drops_a_harmful_correction(slider):
    harmful = Residual.of(np.zeros(6), np.zeros(6), [np.zeros((7, 1)), np.full((2, 2), 0.5)])
    transfer = replace(slider.transfer().transfer, residual=harmful)
    again = slider.transfer(transfer, make_env=slider.make_env, transitions=3000)
    assert again.transfer.residual is not harmful
    assert slider.score(again) >= slider.score(slider.transfer())


def test_look_ahead_gains_through_a_custom_set_state_and_critic(slider):
    controller = slider.transfer(
        make_env=slider.make_env,
        critic=near_origin,
        transitions=0,
        lookahead=2,
        set_state=place,
    )
    assert slider.score(controller) > 0.97 * slider.score(slider.transfer())
    assert controller.lookahead.trusted


def no_value(observations, actions):
    return np.zeros(len(observations))


@pytest.mark.parametrize(("mass", "noise"), [(1.0, 0.0), (1.25, 0.0), (1.0, 0.01)])
def test_look_ahead_runs_only_while_the_simulator_matches(cart, mass, noise):
    def simulator():
        env = cart.make_env()
        env.unwrapped.model.body_mass[:] *= mass
        return env

    controller = cart.transfer(make_env=simulator, critic=no_value, transitions=0, lookahead=2)
    episode = {"resets": 1, "steps": 60, "noise": noise}
    assert cart.score(controller, **episode) == 60
    assert (
        controller.lookahead.used > 40 if (mass, noise) == (1, 0) else not controller.lookahead.used
    )


def test_a_missing_reading_or_none_at_all_runs_on_the_model(slider):
    commands = [slider.transfer().step([1.0, -1.0], given) for given in (None, [np.nan] * 2)]
    assert_array_equal(*commands)
    assert_array_equal(np.sign(commands[0]), [-1, 1])


@pytest.mark.parametrize(
    ("policy", "measured", "how", "message"),
    [
        (lambda x: np.zeros(3), [0, 0], {}, "there are 2 models"),
        (lambda x: x * np.nan, [0, 0], {}, "NaN or infinity for a finite"),
        (lambda x: x, [0, 0, 0], {}, "one force for each of the 2"),
        (lambda x: x, None, {"calibrate": 8}, "needs the measured forces"),
        (lambda x: x, None, {"lookahead": 3}, "need make_env"),
        (lambda x: x, None, {"transitions": -1}, "whole number"),
        (lambda x: x, None, {"transitions": 10**9}, "to 100,000,000"),
        (lambda x: x, None, {"lookahead": 101}, "to 100,"),
        (lambda x: x, None, {"calibrate": 10**5}, "to 10,000"),
        (lambda x: x, None, {"seed": -1}, "seed must be"),
        (lambda x: x, None, {"effort_weight": "much"}, "finite number"),
        (lambda x: x, None, {"critic": 3}, "must be a function"),
        (lambda x: x, None, {"context": "shared"}, "needs a prior"),
        (lambda x: x, None, {"method": "ppo"}, "method must be"),
        (lambda x: x, None, {"method": "sac"}, "needs make_env"),
        (lambda x: (x, None), None, {}, "its actions alone"),
    ],
)
def test_mistakes_are_named(slider, policy, measured, how, message):
    with pytest.raises(kw.ArgumentError, match=message):
        kw.transfer_policy(policy, slider.models, **how).step([0.1, 0.2], measured)


def test_mistakes_in_the_simulator_are_named(slider, cart):
    how = {"make_env": slider.make_env, "transitions": 2000}
    with pytest.raises(kw.ArgumentError, match="2 actions, one for each model"):
        slider.transfer(make_env=cart.make_env)
    with pytest.raises(kw.ArgumentError, match="pass set_state"):
        slider.transfer(make_env=slider.make_env, critic=no_value, transitions=0, lookahead=3)
    with pytest.raises(kw.ArgumentError, match="Look-ahead needs critic"):
        slider.transfer(make_env=cart.make_env, transitions=0, lookahead=3)
    with pytest.raises(kw.ArgumentError, match="202 models, and the limit"):
        slider.transfer(slider.models * 101)
    camera = slider.make_env()
    camera.observation_space = gymnasium.spaces.Box(0, 1, (10_000,))
    with pytest.raises(kw.ArgumentError, match="10,000 numbers, and the limit"):
        slider.transfer(make_env=lambda: camera)
    live = slider.make_env()
    with pytest.raises(kw.ArgumentError, match="same environment twice"):
        slider.transfer(make_env=lambda: live)
    with pytest.raises(kw.ArgumentError, match="one finite value"):
        slider.transfer(critic=lambda points, actions: 0.0, **how)
    with pytest.raises(kw.ArgumentError, match="NaN"):
        kw.transfer_policy(lambda x: x * np.nan, slider.models, **how)
    with pytest.raises(kw.ArgumentError, match="one row or a batch"):
        kw.transfer_policy(lambda x: np.array([x[0], x[1]]), slider.models, **how)
    with pytest.raises(kw.ArgumentError, match="fitted model for each"):
        slider.transfer([actuators.Law()])


def test_loading_imports_no_extra(slider):
    slider.transfer().save("slider.json")
    script = (
        "import sys, knotwise as kw; kw.load('slider.json'); kw.with_actuators; print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert {"gymnasium", "torch", "knotwise.transfer"} & set(done.stdout.split()) == {
        "knotwise.transfer"
    }


def test_a_missing_extra_gives_its_install_command(slider, monkeypatch):
    for module in ("gymnasium", "stable_baselines3"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(kw.ArgumentError, match=r'pip install "\.\[gym\]"'):
        kw.with_actuators(None, slider.models)
    with pytest.raises(kw.ArgumentError, match=r'pip install "\.\[sac\]"'):
        slider.transfer(make_env=slider.make_env, method="sac")
