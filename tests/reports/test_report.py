import base64
import re
import subprocess
import sys
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

import knotwise as kw
from knotwise.logs import Label, Labels
from knotwise.reports.actuator.views import describe
from knotwise.reports.text import quantity


def plot_texts(html):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    trees = [ElementTree.fromstring(base64.b64decode(unescape(data))) for data in pictures]
    return [node.text for tree in trees for node in tree.findall(".//{*}text")]


def rerun(model, commands, noise=2.5, **keywords):
    noise = np.random.default_rng(1).normal(0.0, noise, len(commands))
    return kw.Log(commands, model.simulate(commands) + noise, model.dt, **keywords)


def test_page_is_complete_offline_and_scores_the_test_log(model, log, tmp_path):
    test = rerun(model, log.command[::-1])
    html = kw.report(model, log, tmp_path / "motor.html", test=test)
    assert (tmp_path / "motor.html").read_text(encoding="utf-8") == html
    assert not re.search(r'<script|<link|https?:|url\(|src="(?!data:)', html)
    linear = kw.fit_actuator(log, dynamics="lag", curve="linear")
    for fitted in (model, linear):
        assert f"<b>{quantity(fitted.score(test), 'rpm')}</b>" in html
    assert all(phrase in html for phrase in model.summary().values())
    titles = {"Steady-state curve", "90% band", "Inverse", "Autocorrelation of residuals"}
    assert titles | {"measured", "linear model", "held out"} <= set(plot_texts(html))


def test_without_a_test_log_the_judged_rows_are_kept_from_the_refit(model, log):
    seen = []
    page = describe(model, log, None, refit=lambda logs: seen.extend(logs) or model)
    held = np.setdiff1d(log.time, np.concatenate([part.time for part in seen]))
    assert len(held) == 250
    stretch = log[int(np.searchsorted(log.time, held[0])) :][:250]
    assert page.headlines[0].value == quantity(model.score(stretch), "rpm")
    assert f"fitted again without the stretch from {quantity(held[0])}" in page.sections[2].text


def fail(logs):
    raise kw.FitError("No.")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (lambda model, log: (model, log[:100], None), "too few rows"),
        (lambda model, log: (model, log, log), "also among the fitted"),
        (lambda model, log: (model, log, None, fail), "could not be repeated"),
        (lambda model, log: (replace(model, evidence=None), log, None), "no record of a fit"),
    ],
)
def test_page_admits_when_nothing_is_held_out(model, log, arguments, reason):
    page = describe(*arguments(model, log))
    assert page.headlines[0].heading == "RMS error, not held out"
    assert reason in page.cautions[0]


def test_cautions_name_gaps_extrapolation_and_a_changed_device(model):
    two_levels = rerun(model, np.tile(np.repeat([-100.0, 100.0], 2), 100))
    changed = kw.Log(np.repeat([0.0, 150.0], 100), np.zeros(200), model.dt)
    cautions = " ".join(describe(model, two_levels, changed).cautions)
    assert "times the error on the fitted data" in cautions
    assert "between -100 and 100 %" in cautions
    assert "100 of the 200 test readings" in cautions
    assert "inferred, not seen" in cautions


def test_names_stay_text(model, log):
    name = "<script>$\\x$ 速\x1b"
    labels = Labels(Label(name), Label("y", "</title>$^$"))
    named = kw.Log(log.command, log.output, log.dt, labels=labels, source=name, notes=[name])
    html = kw.report(replace(model, labels=labels), named)
    assert "<script" not in html
    assert "\x1b" not in html
    assert html.count("</title>") == 1
    assert {"<script>$\\x$ 速\\x1b", "y (</title>$^$)"} <= set(plot_texts(html))


def test_static_model_with_a_condition_and_several_sparse_logs():
    random, logs = np.random.default_rng(0), []
    for _ in range(2):
        commands, volts = random.uniform(0, 1, 150), random.uniform(10, 14, 150)
        outputs = (commands + 0.3 * commands**2) * volts + random.normal(0, 0.02, 150)
        outputs[::3] = np.nan
        logs.append(kw.Log(commands, outputs, conditions={"volts": volts}))
    page = describe(kw.fit_actuator(logs, dynamics="static"), logs, None)
    error, linear, data, _ = (headline.value for headline in page.headlines)
    assert float(error) < 0.05 < 0.2 < float(linear)
    assert data == "200"
    assert "every fourth command level" in page.sections[2].text


def test_long_log_gives_a_small_page(model, log):
    long = rerun(model, np.tile(log.command, 300))
    html = kw.report(replace(model, evidence=None), long)
    assert len(html) < 1_200_000
    assert "Close-up around the largest error" in plot_texts(html)


def test_other_objects_are_refused(log):
    with pytest.raises(kw.ArgumentError, match="Cannot draw a Log"):
        kw.report(log, log)


def test_report_repeats_itself_and_leaves_matplotlib_alone(model, log, tmp_path):
    model.save(tmp_path / "model.json")
    script = """
import sys, matplotlib, knotwise as kw
matplotlib.rcParams["text.usetex"] = True
before = matplotlib.rcParams.copy()
model, log = kw.load(sys.argv[1]), kw.read_log(sys.argv[2])
assert kw.report(model, log) == kw.report(model, log)
assert "matplotlib.pyplot" not in sys.modules and matplotlib.rcParams == before
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model.json", log.source], check=True)
