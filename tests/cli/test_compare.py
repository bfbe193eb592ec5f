import json
from pathlib import Path

import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import knotwise as kw


@pytest.fixture(autouse=True)
def models(run, rewrite):
    rewrite("high.csv", "t (s),duty (%),speed (rpm)", lambda t, u, y: (t, u, y + 10))
    run("fit high.csv --dynamics lag --save old.json")
    run("fit motor.csv --dynamics lag --save new.json")


def test_compare_finds_the_better_model(run):
    line = "compare old.json new.json motor.csv motor.csv --level 0.99 --plot c.png --json"
    found = json.loads(run(line).stdout)
    assert (found["verdict"], found["level"], found["rows"]) == ("better", 0.99, 1960)
    assert (found["old_rmse"], found["new_rmse"]) == pytest.approx((10.3, 2.5), rel=0.05)
    assert found["low"] < 100 < found["high"]
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    assert run("compare new.json old.json motor.csv").stdout.startswith("The new model is worse")
    assert run("compare new.json new.json motor.csv --plot c.png").stdout.startswith("Undecided")
    assert "level" in run("compare old.json new.json motor.csv --level 95", 2).stderr


def test_conditions_of_either_model_are_read(run, rewrite):
    rewrite(
        "v.csv", "t,duty,speed,volts", lambda t, u, y: (t, u, y + 20 * (t // 2 % 2), t // 2 % 2)
    )
    run("fit v.csv --command duty --output speed --condition volts --dynamics lag --save v.json")
    found = json.loads(run("compare new.json v.json v.csv --json").stdout)
    scored = json.loads(run("score v.json v.csv --json").stdout)
    assert found["new_rmse"] == pytest.approx(scored["rmse"])


def test_models_of_different_outputs_are_pointed_out(run, rewrite):
    rewrite("flow.csv", "t,duty,flow")
    run("fit flow.csv --command duty --output flow --dynamics lag --save flow.json")
    assert "but flow.json flow" in run("compare old.json flow.json motor.csv").stderr
    assert "predicts" not in run("compare old.json new.json motor.csv").stderr


def test_plot_and_page_show_the_result(motor):
    result = kw.compare(kw.load("old.json"), kw.load("new.json"), kw.read_log(motor))
    figure = kw.plot(result)
    _, gain, decided = figure.axes[0].lines
    pyplot.close(figure)
    assert_allclose(gain.get_ydata(), result.gain)
    assert decided.get_xdata()[0] == result.decided_at
    assert "The new model is better, at 95% confidence" in kw.report(result)
