import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwise as kw
from knotwise.transfer.network import standardisation, standardised

sb3 = pytest.importorskip("stable_baselines3")

WITHOUT_TORCH = """
import sys, knotwise as kw
print(kw.transfer_policy(lambda x: -0.3 * x, kw.load("sac.json")).step([0.5, -0.2], [0, 0])[0])
assert not {"torch", "gymnasium"} & set(sys.modules)
"""


def test_the_residual_is_the_actor(slider):
    from knotwise.transfer.sac import LIMIT, as_residual

    rng = np.random.default_rng(0)
    learner, inputs = sb3.SAC("MlpPolicy", slider.make_env(), 1e-3, 10), rng.normal(size=(9, 2))
    frame = standardisation(inputs)
    actions = learner.predict(standardised(inputs, *frame), deterministic=True)[0]
    assert_allclose(as_residual(learner.actor, *frame)(inputs), LIMIT * actions, atol=1e-6)


def test_a_short_training_gains_and_runs_without_pytorch(slider):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    controller = slider.transfer(make_env=slider.make_env, transitions=800, method="sac")
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert controller.transitions <= 800
    assert slider.score(controller) > 0.8 * slider.score(slider.transfer())
    controller.save("sac.json")
    controller.reset()
    assert kw.load("sac.json").residual.limit == 0.5
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH], text=True)
    assert float(printed) == pytest.approx(controller.step([0.5, -0.2], [0, 0])[0], abs=1e-12)
