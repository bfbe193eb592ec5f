import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal

import knotwise as kw
from knotwise.actuators import Dynamics
from knotwise.splines import Basis, Spline


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["Pendulum-v1", "Reacher-v5", "Hopper-v5"])
@pytest.mark.parametrize("drawn", [False, True])
def test_the_wrapper_passes_gymnasiums_checker(prior, name, drawn):
    env = gymnasium.make(name)
    fixed = {"models": [prior.typical] * env.action_space.shape[0]}
    how = {"prior": prior, "forces": True, "context": "shared"} if drawn else fixed
    check_env(kw.with_actuators(env, **how), skip_render_check=True)


def test_the_models_forces_drive_the_step_and_clipped_commands_are_charged(slider):
    env = kw.with_actuators(slider.make_env(), slider.models, forces=True, effort_weight=0.5)
    commands = np.random.default_rng(0).uniform(-1.3, 1.3, (10, 2))
    sent = np.clip(commands, -1, 1)
    pairs = zip(slider.models, sent.T, strict=True)
    forces = np.transpose([model.simulate(np.pad(u, 1))[2:] for model, u in pairs])
    for _ in range(2):
        points = env.reset(seed=1)[0][:2] + 0.2 * forces.cumsum(axis=0)
        observations, rewards, *_ = zip(*map(env.step, commands), strict=True)
        assert_allclose(observations, np.hstack([points, forces]), atol=1e-12)
        assert_allclose(rewards, -(points**2 + 0.5 * sent**2).sum(axis=1))


def test_the_seed_of_a_reset_decides_the_draw(slider, prior):
    env = kw.with_actuators(slider.make_env(), prior=prior, context="shared")
    first, following, other, again = (env.reset(seed=seed)[0] for seed in (1, None, 2, 1))
    assert_array_equal(first, again)
    assert (first[2:] != following[2:]).all()
    assert (first[2:] != other[2:]).all()
    assert_allclose(again[[8, 15]], [model.pole for model in env.models])


def test_mistakes_are_named(slider):
    with pytest.raises(kw.ArgumentError, match="continuous actions"):
        kw.with_actuators(gymnasium.make("CartPole-v1"), slider.models)
    with pytest.raises(kw.ArgumentError, match="2 actions, but there are 1"):
        kw.with_actuators(slider.make_env(), slider.models[:1])
    with pytest.raises(kw.ArgumentError, match="fitted model"):
        kw.with_actuators(slider.make_env())
    with pytest.raises(kw.ArgumentError, match="2 finite commands"):
        kw.with_actuators(slider.make_env(), slider.models).step([0.0, np.nan])


def test_pulses_rest_at_neutral_cost_nothing_there_and_follow_the_environments_period():
    spline = Spline(Basis(1000, 2000, 2, 1), [-2, 0, 2])
    model = kw.Actuator(spline, Dynamics.from_poles(0.9), dt=0.005)
    env = kw.with_actuators(gymnasium.make("Pendulum-v1"), [model], effort_weight=1.0)
    assert env.reset(seed=0)[1]["forces"] == 0
    assert env.step([1500])[1] > -20
    assert env.step([2000])[4]["forces"] == pytest.approx(2 * (1 - 0.9**10))
