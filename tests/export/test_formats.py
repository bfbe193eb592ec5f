"""The other formats, the command, the manual and the example."""

import csv
import json
import re
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import knotwise as kw
from firmware import ROOT, propeller
from knotwise.actuators import Dynamics
from knotwise.cli import app
from knotwise.logs import Labels
from knotwise.logs.labels import Label
from knotwise.splines import Basis, Spline
from strategies import random_actuator


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    propeller().save("My rotor.json")

    def invoke(flags, status=0):
        result = CliRunner().invoke(app, f"export 'My rotor.json' {flags}", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.mark.parametrize("seed", range(12))
def test_the_nonlinear_system_is_the_simulator(seed):
    control = pytest.importorskip("control")
    random = np.random.default_rng(seed)
    model, commands = random_actuator(random), random.uniform(-1, 1, 60)
    system, rest = kw.export.to_control(model), model.curve(commands[0])
    state = [commands[0], rest, 0.0, *[model.simulate(commands[:1])[0]] * (system.nstates - 3)]
    response = control.input_output_response(system, 0.01 * np.arange(60), commands, state)
    assert_allclose(response.outputs, model.simulate(commands), atol=1e-12)


@pytest.mark.parametrize("latency", [0.0, 0.3, 1.0, 3.6])
@pytest.mark.parametrize("second", [0.0, 0.5])
def test_the_linear_system_follows_small_changes(latency, second):
    control = pytest.importorskip("control")
    model = replace(propeller(), dynamics=Dynamics.from_poles(0.9, second, latency))
    changes = np.append(0.0, np.random.default_rng(0).normal(0.0, 1e-3, 50))
    system = kw.export.linearize(model, 1500.0)
    expected = model.simulate(1500.0 + changes) - model.curve(1500.0)
    assert_allclose(control.forced_response(system, None, changes).outputs, expected, atol=1e-10)
    assert system.dcgain() == pytest.approx(0.012)
    assert kw.export.linearize(replace(model, saturation=(0, 2)), 1500.0).dcgain() == 0.0


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "control", None)
    listed = ["numpy>=2", "control>=0.10; extra == 'control'", "pybamm; extra == 'pybamm'"]
    monkeypatch.setattr("importlib.metadata.requires", lambda _: listed)
    with pytest.raises(kw.KnotwiseError, match=r'"\.\[control\]".*-m pip install "control>=0.10"$'):
        kw.export.to_control(propeller())


def test_px4_gets_the_factor_of_a_parabola():
    facts = kw.export.to_px4(propeller()).facts
    assert facts["THR_MDL_FAC"] == 0.6
    assert facts["max_error"] < 1e-9
    assert facts["max_error_if_linear"] == pytest.approx(0.15)


@pytest.mark.parametrize(("power", "px4"), [(0.7, 0.0), (1.6, None), (3.0, 1.0)])
def test_the_stated_error_is_what_an_autopilot_would_see(power, px4):
    basis = Basis(1000.0, 2000.0, 50, 1)
    model = kw.Actuator(Spline(basis, np.linspace(0.0, 1.0, 51) ** power))
    ours, ardupilot = kw.export.to_px4(model).facts, kw.export.to_ardupilot(model).facts
    assert px4 in (None, ours["THR_MDL_FAC"])
    wanted = np.linspace(0.0, 1.0, 2001)
    cases = (ours, "THR_MDL_FAC", 1000, 2000), (ardupilot, "MOT_THST_EXPO", 1150, 1950)
    for facts, parameter, low, high in cases:
        f = facts[parameter]
        signal = (np.sqrt((1 - f) ** 2 + 4 * f * wanted) - (1 - f)) / (2 * f) if f else wanted
        thrust = model.curve(low + (high - low) * signal)
        error = np.abs((thrust - thrust[0]) / np.ptp(thrust) - wanted).max()
        assert facts["max_error"] == pytest.approx(error, rel=0.01)


def test_a_reversible_motor_is_not_a_thrust_curve(motor):
    with pytest.raises(kw.ArgumentError, match="from idle to full"):
        kw.export.to_px4(motor)


def test_csv_holds_the_curve_and_keeps_text_as_text():
    model = replace(propeller(), labels=Labels(Label("=1+1"), Label("a;=2,\n@b")))
    files = kw.export.to_csv(model, "p", rows=3).files
    headings, *rows = csv.reader(files["p_curve.csv"].splitlines())
    assert not any(re.search(r"(^|[;\n])[=@]", heading) for heading in headings)
    assert_allclose(np.array(rows, float)[1:], [[1500, 4.2], [2000, 12]], atol=0.01)
    outputs, commands = np.loadtxt(files["p_inverse.csv"].splitlines()[1:], delimiter=",").T
    assert_allclose(model.curve(commands), outputs)


@pytest.mark.parametrize(
    ("flags", "files", "fact", "value"),
    [
        ("c --dt 0.002 --slew 5 --self-test", [".h", ".c", "_selftest.c"], "period", 0.002),
        ("c --double --command-limits 1100 1900", [".h", ".c"], "max_command", 1900),
        ("lookup --tolerance 0.01", ["_lookup.h"], "command_scale", 10),
        ("csv --rows 2", ["_curve.csv", "_inverse.csv"], "max_output_error", 1.8),
        ("linear --at 1500", ["_linear.json"], "gain", 0.012),
        ("px4", ["_px4.txt"], "THR_MDL_FAC", 0.6),
        ("ardupilot --spin 0 1", [".param"], "MOT_THST_EXPO", 0.6),
    ],
)
def test_each_format_is_written_and_replaces_itself(run, flags, files, fact, value):
    assert fact in run(f"--to {flags} --out a/b").stdout
    result = json.loads(run(f"--to {flags} --out a/b --json").stdout)
    assert result["files"] == [f"a/b/my_rotor{ending}" for ending in files]
    assert result[fact] == pytest.approx(value)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--name ../up", "must be a letter"),
        ("--name math", "standard header"),
        ("--name main", "would be lost"),
        ("--out main.c", "Cannot write to the folder"),
        ("--to px4 --slew 1", "--slew does not go with"),
        ("--to linear", "--at"),
        ("--to linear --at nan", "in the logged range"),
        ("--to csv --rows 1", "rows must be"),
        ("--to ardupilot --spin 15 95", "between 0 and 1"),
        ("--slew 0", "above zero"),
        ("--command-limits 0 1e20", "double precision"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(run, flags, words):
    Path("main.c").write_text("int main;")
    assert words in run(flags, status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["My rotor.json", "main.c"]
    assert Path("main.c").read_text() == "int main;"


def test_the_manual_runs(tmp_path, monkeypatch):
    pytest.importorskip("control")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert "motor_step" in Path("firmware/motor.h").read_text()


def test_the_thrust_stand_example(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path)])
    names = runpy.run_path(ROOT / "examples/thrust_stand.py")
    ours, theirs = np.abs(names["flown"][40::40] - names["targets"][::40, None]).max(axis=0)
    assert ours < 0.1 < 0.5 < theirs
    assert "float volts;" in (tmp_path / "rotor.h").read_text()
    assert (tmp_path / "thrust_stand.png").exists()
