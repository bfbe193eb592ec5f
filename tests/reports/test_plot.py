from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import knotwise as kw
from knotwise.actuators import Condition, Dynamics
from knotwise.logs import Label, Labels
from knotwise.reports.actuator.steady import steady_points
from knotwise.reports.figures import extremes
from knotwise.reports.runs import Run, autocorrelation


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def line(figure, label):
    return next(n for axes in figure.axes for n in axes.lines if n.get_label() == label).get_data()


def test_plot_is_a_pyplot_figure_of_the_curve_and_the_free_run(model, log):
    figure = kw.plot(model, log)
    assert pyplot.get_fignums() == [figure.number]
    commands, outputs = line(figure, "curve")
    assert_allclose(outputs, model.curve(commands))
    assert_allclose(line(figure, "model")[1], model.predict(log)[20:])


def test_names_are_not_mathtext_when_drawn_later(model):
    figure = kw.plot(replace(model, labels=Labels(Label("$\\nope$"))))
    figure.canvas.draw()
    assert len(figure.axes) == 2


def test_failed_plot_leaves_no_figure(model):
    with pytest.raises(kw.ArgumentError):
        kw.plot(model, "motor.csv")
    assert not pyplot.get_fignums()


def test_steady_points_undo_lag_delay_and_conditions(model, log):
    plant = replace(
        model,
        dynamics=Dynamics.from_poles(0.7, latency=4.0),
        conditions=(Condition(12.0, gain=0.1),),
        labels=Labels(conditions=(Label("volts"),)),
    )
    volts = {"volts": np.repeat([10.0, 14.0], 500)}
    outputs = plant.simulate(log.command, conditions=volts)
    points = steady_points(plant, [kw.Log(log.command, outputs, log.dt, conditions=volts)])
    errors = np.abs(points.outputs - plant.curve(points.commands))
    assert 0.4 < points.settled.mean() < 0.8
    assert errors[points.settled].max() < 6.0
    assert errors[~points.settled].max() < 1e-6


def test_thinning_keeps_every_peak():
    values = np.zeros(1_000_003)
    values[[5, 777_777, -2]] = 1.0, -1.0, 2.0
    rows = extremes(values)
    assert len(rows) <= 2002
    assert {5, 777_777, 1_000_001} <= set(rows)


def test_autocorrelation_of_a_moving_average():
    noise = np.random.default_rng(0).normal(size=20_001)
    run = Run(kw.Log(noise[1:], noise[1:] + noise[:-1]), np.zeros(20_000))
    assert_allclose(autocorrelation([run])[:3], [1.0, 0.5, 0.0], atol=0.03)
