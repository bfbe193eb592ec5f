"""Input past a stated limit is refused before the work starts."""

import numpy as np
import pytest

import knotwise as kw
from knotwise.splines import Basis, Spline

MODEL = kw.Actuator(Spline(Basis(0, 1, degree=1), [0, 1]), dt=0.1)
CART = kw.Mechanics([[1.0]], [0.1], [[1.0]], dt=0.1)
LOG = kw.Log([0, 1, 0, 1], [0, 0, 1, 0])
ENDLESS = np.broadcast_to(1.0, 10**11)
TOO_MUCH = {
    "25,000,000 rows": lambda: kw.Log(ENDLESS, ENDLESS),
    "logs must be .* to 100,000": lambda: kw.fit_actuator([LOG] * 100_001),
    "channels must be .* to 1,000": lambda: kw.AdaptiveCompensator([MODEL] * 1001),
    "sensors must be .* to 100": lambda: kw.Mechanics([[1]], [1], np.ones((101, 1)), 0.1),
    "states must be .* to 100": lambda: kw.Mechanics.from_continuous(
        np.eye(101), [1] * 101, [1], 1
    ),
    "limits must be .* to 200": lambda: kw.PredictiveController(
        MODEL, CART, track=[1], limits=[([1], 0, 1)] * 201
    ),
    "horizon must be .* to 500": lambda: kw.PredictiveController(
        MODEL, CART, track=[1], horizon=501
    ),
    "horizon must be .* to 1,000,000": lambda: kw.Referee(MODEL, horizon=10**10),
    "rows must be .* to 10,000,000": lambda: kw.excitation((0, 1), 10**10),
}


@pytest.mark.parametrize("message", TOO_MUCH)
def test_a_refusal_names_the_limit(message):
    with pytest.raises(kw.KnotwiseError, match=message):
        TOO_MUCH[message]()
