"""What every physical model promises: any units, any thread, stated limits, no hidden damage."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import knotwise as kw
from knotwise.physics import limits
from knotwise.physics.cells import Sphere

RELEASED = Path(__file__).parents[1] / "formats" / "version_1"
PLANTS = {
    "motion": lambda u: lfilter([0, 0.01, 0.01], [1, -1.88, 0.9], u),
    "cell": lambda u: 3.7 + np.cumsum(u) / 1500 + lfilter([0.03, -0.025], [1, -0.9], u),
    "history": lambda u: np.tanh(u) + 0.5 * np.append(0.0, u[:-1]),
}


def log(kind, seed, command=1.0, output=1.0, time=1.0, offset=0.0):
    rng = np.random.default_rng(seed)
    commands = rng.normal(-0.7, 1.0, 60).repeat(10)
    outputs = PLANTS[kind](commands) + rng.normal(0, 5e-4, 600)
    return kw.Log(
        command * commands + offset * (kind == "history"),
        output * outputs + offset,
        time=time * np.arange(600) + offset,
    )


@cache
def fitted(kind, **units):
    return getattr(kw, f"fit_{kind}")(log(kind, 0, **units))


@pytest.mark.parametrize("kind", PLANTS)
@pytest.mark.parametrize(
    "units",
    [
        {"command": 1e6, "output": 1e-6, "time": 1e6},
        {"command": 1e-6, "output": 1e6, "time": 1e-6},
        {"offset": 1e6},
    ],
)
def test_results_do_not_depend_on_units(kind, units, tmp_path):
    fitted(kind, **units).save(tmp_path / "model.json")
    predicted = kw.load(tmp_path / "model.json").predict(log(kind, 1, **units))
    restored = (predicted - units.get("offset", 0.0)) / units.get("output", 1.0)
    assert_allclose(restored, fitted(kind).predict(log(kind, 1)), rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", PLANTS)
def test_copies_and_threads_predict_the_same(kind):
    model, logs = fitted(kind), [log(kind, seed) for seed in range(4)]
    expected = [model.predict(each) for each in logs]
    for twin in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(twin.predict, logs)), expected)


def blank(*shape):
    return np.zeros((100, *shape))


@pytest.mark.parametrize(
    "call",
    [
        lambda: kw.fit_cell([log("cell", 0)] * (limits.MAX_CELL_STRETCHES + 1)),
        lambda: kw.fit_cell([log("cell", 0)] * (limits.MAX_ROWS // 600 + 1)),
        lambda: kw.fit_motion([log("motion", 0), log("motion", 0, time=1e-5)]),
        lambda: kw.fit_history([kw.Record(blank(), blank())] * (limits.MAX_ROWS // 100 + 1)),
        lambda: kw.fit_history(kw.Record(blank(limits.MAX_MAPS + 1), blank())),
        lambda: kw.fit_history(kw.Record(blank(9), blank(), mixing=blank(9))),
        lambda: kw.fit_history(kw.Record(blank(), blank(limits.MAX_OUTPUTS + 1))),
        lambda: kw.fit_history(kw.Record(blank(), blank(), terms=blank(limits.MAX_TERMS + 1))),
        lambda: kw.fit_history([kw.Record(blank(12), blank(12))] * 1000, links=12),
        lambda: kw.fit_history(kw.Record(blank(13), blank(13)), links=13),
        lambda: kw.fit_history(kw.Record(blank(), blank()), window=10**9),
        lambda: Sphere(2000).concentrations(np.zeros(10**6), 1.0, 1.0),
    ],
)
def test_input_past_a_limit_is_refused(call):
    with pytest.raises(kw.ArgumentError, match=r"the limit is|whole number from"):
        call()


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("cell", "typical_current", 1e300),
        ("cell", "noise", 1e-300),
        ("cell", "start_charge", -1e300),
        ("cell", "transport.lead", 1e300),
        ("cell", "open_circuit.basis.high", 1e300),
        ("motion", "dt", 1e30),
        ("motion", "friction.drag", -1e300),
        ("history", "offsets", [1e300]),
    ],
)
def test_a_wild_number_is_refused_as_the_file_opens(kind, path, value, tmp_path):
    document = json.loads((RELEASED / f"{kind}.json").read_text())
    *parents, name = path.split(".")
    reduce(getitem, parents, document)[name] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(kw.FileError, match="damaged"):
        kw.load(tmp_path / "model.json")
