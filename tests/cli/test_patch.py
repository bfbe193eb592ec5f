import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import knotwise as kw

HEADER = "t (s),duty (%),speed (rpm)"


@pytest.fixture(autouse=True)
def model(run, rewrite):
    rewrite("worn.csv", HEADER, lambda t, u, y: (t, u, 65535 if t == 6 else 0.9 * y))
    run("fit motor.csv --save old.json")


def test_patch_mends_a_worn_motor_despite_a_glitch(run):
    result = run("patch old.json worn.csv --save new.json --json")
    found = json.loads(result.stdout)
    assert (found["improved"], found["spikes"], found["unit"]) == (True, 1, "rpm")
    assert found["new_rmse"] == pytest.approx(0.9 * 2.5, rel=0.1)
    assert "worn.csv: Set aside 1 " in result.stderr
    old, new = (kw.load(name).curve([-70, 50]) for name in ("old.json", "new.json"))
    assert_allclose(new, 0.9 * old, rtol=0.02)
    compared = json.loads(run("compare old.json new.json worn.csv --json").stdout)
    assert (compared["verdict"], compared["spikes"]) == ("better", 1)


def test_patch_says_when_it_gains_nothing(run):
    result = run("patch old.json motor.csv --save new.json")
    assert result.stdout.startswith("No gain from patching old.json")
    assert "changed next to nothing" in result.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("worn.csv", "--save"),
        ("worn.csv --save old.json", "one of the inputs"),
        ("worn.csv --save motor.csv", "holds a log"),
        ("worn.csv --save new.json --reach 0.01", "reach must be at least"),
        ("pulses.csv --save new.json", "mostly outside"),
    ],
)
def test_mistakes_write_nothing(run, rewrite, line, words):
    rewrite("pulses.csv", HEADER, lambda t, u, y: (t, 1500 + 5 * u, y))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in run(f"patch old.json {line}", 2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
