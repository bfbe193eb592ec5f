"""Two small robots with hand-tuned linear policies, and actuators that change them."""

from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest

import knotwise as kw
from worlds import actuators

LAW = actuators.Law((0.8, 1.3), (0.15, 0.1), bend=0.3, bias=0.04, pole=0.5)


def fit(law, seed=0):
    log = actuators.record(law, np.random.default_rng(seed), 16, actuators.LOW_NOISE)
    return kw.fit_actuator(kw.Log(*log), dynamics="lag", saturation=(-1, 1))


class Slider(gymnasium.Env):
    """Two forces move a point towards the origin. It has no MuJoCo, spec or time limit."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gymnasium.spaces.Box(-1.0, 1.0, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point, self.steps = self.np_random.uniform(-1, 1, 2), 0
        return self.point, {}

    def step(self, action):
        self.point, self.steps = self.point + 0.2 * action, self.steps + 1
        return self.point, -float(self.point @ self.point), False, self.steps >= 20, {}


@dataclass
class Robot:
    make_env: object
    policy: object
    laws: list

    def __post_init__(self):
        self.models = [fit(law) for law in self.laws]

    def transfer(self, models=None, **how):
        return kw.transfer_policy(self.policy, models or self.models, **how)

    def score(self, controller=None, resets=3, steps=200, noise=0.0):
        """Return the mean return on the true laws, by default of the uncorrected policy."""
        total, env, rng = 0.0, self.make_env(), np.random.default_rng(0)
        step = controller.step if controller else lambda seen, _: self.policy(seen)
        for reset in range(resets):
            observation, forces = env.reset(seed=reset)[0], [law.curve(0.0) for law in self.laws]
            if controller:
                controller.reset()
            for _ in range(steps):
                commands = step(observation + rng.normal(0.0, noise, len(observation)), forces)
                forces = np.array(list(map(actuators.Law.step, self.laws, forces, commands)))
                observation, reward, over, late, _ = env.step(forces)
                total += reward
                if over or late:
                    break
        return total / resets


@pytest.fixture(autouse=True)
def _away_from_the_repository(tmp_path, monkeypatch):
    # MuJoCo writes its warnings to a file in the working folder.
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def slider():
    """Its policy is too timid, which leaves refinement and look-ahead something to gain."""
    laws = [LAW, actuators.Law((1.2, 0.9), pole=0.3)]
    return Robot(Slider, lambda points: -0.3 * np.asarray(points), laws)


@pytest.fixture(scope="session")
def cart():
    """MuJoCo's inverted pendulum, whose episodes end when the pole falls."""
    gains = np.array([[0.3], [4.0], [0.4], [0.6]])
    law = actuators.Law((0.7, 0.8), (0.2, 0.2), pole=0.85)
    return Robot(lambda: gymnasium.make("InvertedPendulum-v5"), lambda x: x @ gains, [law])


@pytest.fixture(scope="session")
def prior():
    logs = [kw.Log(*log) for log in actuators.fleet(0, actuators.LOW_NOISE)[:12]]
    return kw.learn_prior(logs, dynamics="lag", saturation=(-1, 1))
