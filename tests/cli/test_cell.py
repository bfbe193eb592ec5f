import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import knotwise as kw
from knotwise.physics.cells import from_pybamm
from knotwise.reports.cell.linear import fit_linear

COLUMNS = "--command current --output voltage"


def record(name, seed=0, sign=1.0):
    amperes = np.random.default_rng(seed).normal(-1.0, 2.0, 100).repeat(10)
    charge = 1.0 + np.cumsum(amperes) / 2500
    volts = 3.2 + 0.6 * charge + 0.3 * charge**2 + 0.03 * amperes
    table = np.column_stack([np.arange(len(volts)), sign * amperes, volts])
    np.savetxt(name, table, delimiter=",", header="time (s),current (A),voltage (V)", comments="")


def test_a_cell_is_fitted_saved_reported_and_scored(run):
    record("a.csv")
    record("b.csv", seed=1)
    line = f"cell a.csv {COLUMNS} --test b.csv --save cell.json --report cell.html --json"
    result = json.loads(run(line).stdout)
    assert result["rmse"] < 0.005
    assert result["test_rmse"] < 0.02
    assert result["pulse_resistance"] == pytest.approx(0.03, rel=0.15)
    assert (result["rows"], result["unit"], result["dt"]) == (1000, "V", 1.0)
    page = Path("cell.html").read_text(encoding="utf-8")
    for words in ("Cell report", "Curves", "Free run on held-out data", "tested on b.csv"):
        assert words in page
    score = json.loads(run("score cell.json b.csv --json").stdout)
    assert score["rmse"] == pytest.approx(result["test_rmse"])


@pytest.mark.parametrize(
    "headings", ["Current (A),Voltage (V)", "I/mA,Ecell/V", "meas.Current,battery_voltage"]
)
def test_current_and_voltage_are_found_by_their_usual_names(run, headings):
    record("a.csv")
    rows = (f"4.2,25,{row}" for row in Path("a.csv").read_text().splitlines()[1:])
    Path("a.csv").write_text("\n".join([f"voltage limit,temp,time,{headings}", *rows]))
    current, voltage = headings.split(",")
    assert run("cell a.csv").stdout.startswith(f"Cell from {current} to {voltage}")


def test_a_cell_is_printed_plotted_and_reported_without_a_test_log(run):
    record("a.csv")
    printed = run(f"cell a.csv {COLUMNS} --save cell.json").stdout
    for words in ("Cell from current", "Ah", "Ω", "RMS error"):
        assert words in printed
    cell, log = kw.load("cell.json"), kw.read_log("a.csv", command="current", output="voltage")
    for logs, panels in ((None, 2), (log, 5)):
        figure = kw.plot(cell, logs)
        assert len(figure.axes) == panels
        pyplot.close(figure)
    assert "fitted again without" in kw.report(cell, log)


def test_a_reversed_current_is_refused_and_nothing_is_written(run):
    record("a.csv", sign=-1.0)
    assert "positive" in run(f"cell a.csv {COLUMNS} --save cell.json", status=2).stderr
    assert not Path("cell.json").exists()


def test_the_baseline_is_exact_for_a_linear_cell_at_any_start_and_period():
    amperes = np.random.default_rng(0).normal(-1.0, 2.0, 200)
    passed = np.cumsum(amperes) - amperes
    logs = [
        kw.Log(amperes, start + 1e-3 * passed * dt + 0.03 * amperes, dt=dt)
        for start, dt in ((4.0, 1.0), (3.7, 2.0))
    ]
    assert fit_linear(logs).score(logs) < 1e-9


def test_missing_pybamm_names_its_extra_with_telemetry_off(monkeypatch):
    monkeypatch.setitem(sys.modules, "pybamm", None)
    monkeypatch.setenv("PYBAMM_DISABLE_TELEMETRY", "false")
    with pytest.raises(ValueError, match=r'needs pybamm.*pip install "\.\[pybamm\]"'):
        from_pybamm()
    assert os.environ["PYBAMM_DISABLE_TELEMETRY"] == "true"
