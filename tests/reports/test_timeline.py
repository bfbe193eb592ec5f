from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import knotwise as kw
from knotwise.actuators.shape import nearest_with_shape
from knotwise.adapt import Event, Spell, Timeline
from knotwise.logs import Label, Labels
from knotwise.reports.timeline.changes import Change, change, phrase
from knotwise.reports.timeline.story import Story
from knotwise.splines import Spline

COMMANDS = np.linspace(-100, 100, 50)


def altered(model, curve):
    basis, commands = model.spline.basis, np.linspace(-100, 100, 400)
    weights = np.linalg.lstsq(basis.design(commands), curve(commands), rcond=None)[0]
    return replace(model, spline=Spline(basis, nearest_with_shape(weights, may_turn=False)))


def timeline(model, log, spells, events=()):
    return Timeline(model, log, tuple(events), tuple(Spell(*s) for s in spells), log.output - 1)


def test_gain_offset_and_speed_are_told_apart(model):
    new = altered(model, lambda u: 0.8 * model.curve(u) + 20)
    found = change(model, replace(new, dynamics=model.dynamics.stretched(0.5)), COMMANDS)
    assert (found.gain, found.offset) == pytest.approx((0.8, 20), rel=0.02)
    assert found.time_constant == pytest.approx((0.12, 0.24), rel=0.03)
    assert (found.shape, found.dead_zone) == (None, None)
    assert phrase(found, model).startswith("gain down 20%, offset +")


def test_only_the_used_commands_are_judged(model):
    wider = altered(model, lambda u: model.curve(np.where(u > 0, np.maximum(u - 20, 0), u)))
    old, new = change(model, wider, COMMANDS).dead_zone
    assert np.subtract(new, old) == pytest.approx([0, 20], abs=5)
    assert phrase(change(model, wider, COMMANDS[:15]), model) == ""
    held = change(model, altered(model, lambda u: 0.5 * model.curve(u)), np.array([60.0]))
    assert held == Change((60.0, 60.0), offset=pytest.approx(-0.5 * model.curve(60.0)))


def test_drift_is_measured_from_the_first_model(model, log):
    worn = altered(model, lambda u: 0.9 * model.curve(u))
    story = Story(timeline(model, log, [(0, 1000, 0, worn)]))
    assert story.verdict() == "slow drift only"
    assert "drifting slowly to: gain down 10%" in story.spell_line(story.chapters[0])[1]
    assert story.errors() == pytest.approx((model.score(log), 1.0))


def test_a_change_after_one_row_is_measured_from_the_first_model(model, log):
    weak = altered(model, lambda u: 0.6 * model.curve(u))
    story = Story(timeline(model, log, [(0, 1, 0, model), (1, 1000, None, weak)]))
    assert story.chapters[1].change.gain == pytest.approx(0.6)
    assert story.verdict() == "1 change, the last unconfirmed"


def test_plot_shows_both_errors_and_the_events(model, log):
    run = timeline(model, log, [(0, 1000, 0, model)], [Event("alarm", 500, 0, 490)])
    figure = kw.plot(run)
    lines = {line.get_label(): line.get_data() for axes in figure.axes for line in axes.lines}
    pyplot.close(figure)
    assert_allclose(lines["fixed model"][1], (log.output - model.predict(log))[20:])
    assert_allclose(lines["tracking model"][1], 1.0)
    assert_allclose(lines["alarm"][0], [10.0])
    with pytest.raises(kw.ArgumentError, match="path="):
        kw.report(run, "run.html")


def test_page_of_a_restless_log_is_bounded_and_names_stay_text(model, log):
    model = replace(model, labels=Labels(Label("$\\nope$"), Label("<b>speed", "<i>")))
    long = kw.Log(np.tile(log.command, 200), np.tile(log.output, 200), log.dt)
    spells = [(200 * n, 200 * n + 200, n % 2, model) for n in range(1000)]
    events = [Event("alarm", row, 0, row) for row in range(0, 200_000, 40)]
    page = kw.report(timeline(model, long, spells, events))
    assert "999 changes" in page
    assert "4,900 more" in page
    assert "<b>speed" not in page
    assert "<i>" not in page
    assert len(page) < 1_000_000
