"""The ablation runs the world that it says it does, and its rivals work."""

import numpy as np
import pytest

import ablation
from ablated import programs
from worlds import actuators as world


def test_the_fast_loop_matches_the_world():
    life = world.lifetime(0, world.HIGH_NOISE)
    errors = ablation.errors_of(life, world.integral_feedback(0.5))
    expected = world.track(life, world.integral_feedback(0.5))
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(expected.whole, rel=1e-9)


def test_every_rival_relearns_a_changed_law():
    noise, changed = world.LOW_NOISE, world.Law((0.7, 1.4), bias=0.05, pole=0.5)
    life = world.lifetime(0, noise, [world.Law(pole=0.3), changed])
    model, stop = ablation.first_model(life, 0, noise), ablation.returns_of(life)[0]
    fixed = ablation.errors_of(life, lambda target, _: target, stop=stop)[-200:]
    prior = programs.fleet_prior(world.fleet(0, noise))
    for name, (make, _) in ablation.rivals(model, noise, prior).items():
        errors = ablation.errors_of(life, make(*ablation.TUNED[name][0]), stop=stop)[-200:]
        assert errors @ errors < 0.25 * fixed @ fixed, name
