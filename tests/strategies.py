"""Random models for property tests."""

import numpy as np
from hypothesis import strategies as st

from knotwise.actuators import Actuator, Dynamics
from knotwise.splines import Basis, Spline

seeds = st.integers(0, 2**32 - 1)


def random_spline(rng, flats=True):
    """A monotone spline on about [-1, 1], in either direction, with plateaus."""
    basis = Basis(-1.0, 1.0, int(rng.integers(1, 24)), int(rng.choice([1, 3])))
    rises = rng.uniform(0.2, 1, basis.size) * (rng.random(basis.size) > 0.3 * flats)
    rises[basis.size // 2] = 1.0
    return Spline(basis, rng.choice([-1, 1]) * (2 * rises.cumsum() / rises.sum() - 1))


def random_actuator(rng):
    """Each part of the model is present about half the time."""

    def maybe(value, otherwise=None):
        return value if rng.random() < 0.5 else otherwise

    pole = rng.uniform(0, 0.95)
    ringing = rng.uniform(0.5, 0.9) * np.exp(1j * rng.uniform(0.1, 0.6))
    lag = Dynamics.from_poles(*maybe((pole,), maybe((pole, 0.5), (ringing, ringing.conjugate()))))
    dynamics = Dynamics(
        lag.rise,
        lag.rise * maybe(rng.uniform(0.5, 1), 1.0),
        lag.momentum,
        maybe(1.0, maybe(0.0, rng.uniform(0, 9))),
        maybe(rng.uniform(0.03, 0.3)),
        maybe(rng.uniform(0.03, 0.3)),
    )
    limits = [(maybe(-0.8), maybe(0.8)) for _ in range(2)]
    return Actuator(random_spline(rng), dynamics, 0.01, maybe(rng.uniform(0, 0.2), 0.0), *limits)


splines = seeds.map(lambda seed: random_spline(np.random.default_rng(seed)))
actuators = seeds.map(lambda seed: random_actuator(np.random.default_rng(seed)))
