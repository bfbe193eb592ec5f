"""Files saved by a release must open, whole, in every later one. Never rewrite these fixtures."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import knotwise as kw
from knotwise._loading import KINDS

FOLDER = Path(__file__).parent / "version_1"
WAVE = 0.6 * np.sin(np.arange(40) / 3)


def transfer_commands(transfer):
    controller = kw.transfer_policy(lambda seen: np.tanh(seen[..., :1]), transfer)
    return [controller.step([value, 0.5, -value], [0.1]) for value in WAVE]


USES = {
    "actuator": lambda model: model.simulate(WAVE, conditions={"volts": 11.0}),
    "adaptive compensator": lambda loop: [loop.step(value, None) for value in WAVE[:3]],
    "cell": lambda cell: cell.simulate(WAVE, warmup=[3.7]),
    "history": lambda model: model.simulate(np.column_stack([WAVE, WAVE**2])),
    "motion": lambda model: model.simulate(WAVE, warmup=np.zeros(20)),
    "policy transfer": transfer_commands,
    "prior": lambda prior: [unit.simulate(WAVE) for unit in prior.units.values()],
    "task": lambda task: [task.score([(x, 0.5)]) for x in np.linspace(0.29, 0.31, 40)],
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_file_of_each_kind_still_predicts_the_same(kind):
    saved = kw.load(FOLDER / f"{kind.replace(' ', '_')}.json")
    expected = json.loads((FOLDER / "expected.json").read_text())[kind]
    assert np.ptp(expected) > 0
    assert_allclose(np.ravel(USES[kind](saved)), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "kind"), [("saturating_cell", "cell"), ("search", "policy transfer")]
)
def test_the_other_forms_of_a_kind_still_predict_the_same(name, kind):
    expected = json.loads((FOLDER / "expected_forms.json").read_text())[name]
    assert np.ptp(expected) > 0
    assert_allclose(np.ravel(USES[kind](kw.load(FOLDER / f"{name}.json"))), expected, atol=1e-4)


WRONG = st.sampled_from([None, 0, -1, 10**9, "text", [], [1], {}])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", USES)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(data=st.data())
def test_one_wrong_value_never_gives_a_traceback(kind, tmp_path_factory, data):
    document = json.loads((FOLDER / f"{kind.replace(' ', '_')}.json").read_text())
    inner = document
    while True:
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        parent, key = inner, data.draw(st.sampled_from(keys))
        inner = parent[key]
        if not (isinstance(inner, dict | list) and inner and data.draw(st.integers(0, 3))):
            break
    parent[key] = data.draw(WRONG)
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(document))
    with contextlib.suppress(kw.KnotwiseError):
        assert len(USES[kind](kw.load(path)))
