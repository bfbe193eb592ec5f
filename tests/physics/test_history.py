"""Finite-history models against their formula in plain Python, and fits to known systems."""

import json
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import knotwise as kw
from knotwise.cli.app import app
from knotwise.physics.history import History
from knotwise.physics.history.arm import arm_terms, term_names
from knotwise.physics.history.features import filter_bank
from knotwise.splines import Basis


def naive_simulate(model, inputs, terms, mixing):
    terms = np.dstack([arm_terms(inputs[:, : model.links]), terms]) if model.links else terms
    designs = [basis.design(column) for basis, column in zip(model.bases, inputs.T, strict=True)]
    outputs = np.tile(model.offsets, (len(inputs), 1))
    for row, lag in np.ndindex(len(inputs), model.window):
        past = max(row - lag, 0)
        outputs[row] += model.smoother[lag] * terms[past] @ model.weights
        for signal, kind in np.ndindex(model.maps.shape[:2]):
            channels = model.filters[kind, lag] * model.maps[signal, kind] @ designs[signal][past]
            outputs[row] += mixing[row] @ channels if model.mixed else channels
    return outputs


def random_case(rng, window=12, outputs=2, mixed=True, arm=True, rows=30):
    width, links, channels = outputs + 1, outputs * arm, 3 if mixed else outputs
    filters, inputs = filter_bank(window), rng.normal(size=(rows, width))
    model = History(
        (Basis(-1.0, 1.0, 4),) * width,
        rng.normal(size=(width, len(filters), channels, 7)),
        filters,
        rng.normal(size=len(term_names(links)) + 2),
        rng.normal(size=window),
        rng.normal(size=outputs),
        links,
        mixed,
        0.01,
        kw.Record(inputs, inputs[:, :outputs]).labels,
        np.ones(outputs),
    )
    mixing = rng.normal(size=(rows, outputs, 3)) if mixed else None
    return model, inputs, rng.normal(size=(rows, outputs, 2)), mixing


def streamed(stream, inputs, terms, mixing):
    mixing = [None] * len(inputs) if mixing is None else mixing
    return np.array([stream.step(*row) for row in zip(inputs, terms, mixing, strict=True)])


def plant(seed, rows=800, noise=0.01):
    inputs = (rng := np.random.default_rng(seed)).uniform(-1, 1, (rows, 2))
    first = lfilter([0.5, 0.3, 0.2], 1, np.sin(3 * inputs[:, 0])) + inputs[:, 1]
    second = lfilter([0, 0, 1], 1, inputs[:, 1] ** 2) + 4
    return inputs, np.column_stack([first, second]) + noise * rng.normal(size=(rows, 2))


def swing(seed, reach):
    """Return a double pendulum's angles and its textbook torques."""
    rng, time = np.random.default_rng(seed), 0.005 * np.arange(1500)[:, None, None]
    rates, phases = rng.uniform(1, 7, (2, 4)), rng.uniform(0, 6, (2, 4))
    (q1, q2), (v1, v2), (a1, a2) = (
        reach * (rates**n * np.sin(rates * time + phases + n * np.pi / 2)).sum(axis=2).T
        for n in range(3)
    )
    outer = 0.02 * (a1 + a2) + np.sin(q1 + q2)
    coupling = np.cos(q2) * (2 * a1 + a2) - np.sin(q2) * (2 * v1 * v2 + v2**2)
    first = 0.09 * a1 + outer + 0.03 * coupling + 3 * np.sin(q1) + 0.05 * v1
    second = outer + 0.03 * (np.cos(q2) * a1 + np.sin(q2) * v1**2)
    return kw.Record(np.column_stack([q1, q2]), np.column_stack([first, second]), 0.005)


@seed(0)
@settings(max_examples=20, deadline=None)
@given(st.integers(0, 99), st.integers(1, 20), st.integers(1, 3), st.booleans(), st.booleans())
def test_simulate_and_stream_match_the_naive_twin(entropy, window, outputs, mixed, arm):
    rng = np.random.default_rng(entropy)
    model, inputs, terms, mixing = random_case(rng, window, outputs, mixed, arm)
    simulated = model.simulate(inputs, terms=terms, mixing=mixing)
    assert_allclose(simulated, naive_simulate(model, inputs, terms, mixing), atol=1e-9)
    stream = model.stream()
    for _ in range(2):
        assert_array_equal(streamed(stream, inputs, terms, mixing), simulated)
        stream.reset()


def test_a_spike_leaves_no_trace_once_out_of_memory():
    model, inputs, terms, mixing = random_case(np.random.default_rng(0), rows=5000)
    clean = model.simulate(inputs, terms=terms, mixing=mixing)
    inputs[100] = 1e15
    spiked = model.simulate(inputs, terms=terms, mixing=mixing)
    assert_array_equal(spiked[101 + model.memory :], clean[101 + model.memory :])


def test_a_refused_row_leaves_the_stream_as_it_was():
    model, inputs, terms, mixing = random_case(np.random.default_rng(0))
    stream = model.stream()
    for row, words in (([0, np.nan, 0], "not finite"), ([0.0], "3 numbers"), (1.0, "3 numbers")):
        with pytest.raises(kw.ArgumentError, match=words):
            stream.step(row, terms[0], mixing[0])
    with pytest.raises(kw.ArgumentError, match="mixing must be"):
        stream.step(inputs[0], terms[0])
    expected = model.simulate(inputs, terms=terms, mixing=mixing)
    assert_array_equal(streamed(stream, inputs, terms, mixing), expected)


def test_a_copied_stream_goes_on_alike():
    model, *rows = random_case(np.random.default_rng(0))
    stream = model.stream()
    streamed(stream, *rows)
    assert_array_equal(streamed(deepcopy(stream), *rows), streamed(stream, *rows))


def test_noise_in_a_term_does_not_shrink_its_weight():
    rng, speed = np.random.default_rng(0), np.sin(np.arange(3000) / 40)
    noisy = speed + np.diff(rng.normal(size=3001))
    model = kw.fit_history(kw.Record(np.zeros(3000), 2 * speed, terms=noisy[:, None]), window=64)
    assert_allclose(model.weights, 2, rtol=0.01)


def test_an_offset_in_a_term_does_not_change_the_fit():
    rng = np.random.default_rng(0)
    inputs, terms = rng.normal(size=600), rng.normal(size=(600, 2, 3))
    outputs = lfilter([0.25, 0.75], 1, terms @ [2, -1, 0.5], axis=0) + rng.normal(0, 0.01, (600, 2))
    plain, shifted = (
        kw.fit_history(kw.Record(inputs, outputs, terms=given)).simulate(inputs, terms=given)
        for given in (terms, terms + 1e6 * np.array([[1, 0, 0], [-1, 1, 0]]))
    )
    assert_allclose(shifted, plain, atol=1e-6)


def test_a_late_effect_is_found_past_windows_that_do_not_help():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 2))
    late = lfilter(np.r_[np.zeros(30), np.hanning(30)], 1, inputs[:, 1] ** 2) / 100
    model = kw.fit_history(kw.Record(inputs, inputs[:, 0] + late + rng.normal(0, 0.01, 3000)))
    assert model.window == 64
    assert model.validation < 0.5 * late.std()


def test_the_fit_finds_the_window_and_the_maps_in_any_units():
    inputs, outputs = plant(0)
    outputs[50:60, 0] = np.nan
    model, test = kw.fit_history(kw.Record(inputs, outputs)), kw.Record(*plant(1, noise=0))
    assert model.window == 4
    assert model.score(test) < 0.005
    assert_allclose(model.validation, 0.011, rtol=0.2)
    scaled = kw.fit_history(kw.Record(inputs * [1e4, 1e-3] + 7, outputs * [1e-5, 300]))
    prediction = scaled.simulate(test.inputs * [1e4, 1e-3] + 7) / [1e-5, 300]
    assert_allclose(prediction, model.simulate(test.inputs), atol=1e-6)


def test_mixing_acts_after_the_filters():
    def record(seed):
        inputs, channels = plant(seed, noise=0)
        turn = np.random.default_rng(seed + 9).uniform(-3, 3, len(inputs))
        mixing = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]).T
        return kw.Record(inputs, np.einsum("toc,tc->to", mixing, channels) + 2, mixing=mixing)

    model = kw.fit_history(record(0), window=3)
    assert model.score(record(1)) < 3e-3
    assert_allclose(model.offsets, 2, atol=1e-3)


def test_terms_that_explain_the_data_leave_no_maps():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(600, 2, 3))
    outputs = lfilter([0.25, 0.75], 1, terms @ [2, -1, 0.5], axis=0) + rng.normal(0, 0.01, (600, 2))
    model = kw.fit_history(kw.Record(rng.normal(size=(600, 2)), outputs, terms=terms))
    assert model.summary()["maps"] == "none"
    assert_allclose(model.weights, [2, -1, 0.5], atol=0.005)
    assert_allclose(model.smoother, [0.25, 0.75], atol=0.005)


def test_an_arm_in_degrees_is_refused_and_one_with_whole_turns_added_is_not():
    record = swing(0, 0.6)
    with pytest.raises(kw.KnotwiseError, match="in degrees"):
        kw.fit_history(kw.Record(np.degrees(record.inputs), record.outputs), links=2)
    turned = kw.Record(record.inputs + 20 * np.pi, record.outputs)
    assert kw.fit_history(turned, links=2).score(turned) < 0.01 * record.outputs.std()


def test_an_arm_extrapolates_to_swings_three_times_as_wide():
    model, wide = kw.fit_history([swing(0, 0.2), swing(1, 0.2)], links=2), swing(2, 0.6)
    assert model.score(wide) < 0.01 * wide.outputs.std()
    wrapped = (wide.inputs + np.pi) % (2 * np.pi) - np.pi
    assert_allclose(model.simulate(wrapped), model.simulate(wide.inputs), atol=1e-6)


def test_a_saved_model_is_the_same_and_a_damaged_one_is_refused(tmp_path):
    model, inputs, terms, mixing = random_case(np.random.default_rng(0))
    model.save(path := tmp_path / "model.json")
    again = kw.load(path).simulate(inputs, terms=terms, mixing=mixing)
    assert_array_equal(again, model.simulate(inputs, terms=terms, mixing=mixing))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"smoother": [1.0]}))
    with pytest.raises(kw.FileError, match="shapes"):
        kw.load(path)
    with pytest.raises(kw.ArgumentError, match="shapes"):
        replace(model, weights=[1.0])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x, y: kw.Record(x, y[1:]), "800 rows"),
        (lambda x, y: kw.Record(x * np.nan, y), "sample 0 is nan"),
        (lambda x, y: kw.Record(x, y, terms=x), r"\(800, 2, any\)"),
        (lambda x, y: kw.fit_history(x), "Expected a Record"),
        (lambda x, y: kw.fit_history(kw.Record(x[:9], y[:9])), "Only 9 rows"),
        (lambda x, y: kw.fit_history(kw.Record(x, y), links=3), "3 links"),
        (lambda x, y: kw.fit_history(kw.Record(x, y), window=0), "window must"),
        (lambda x, y: kw.fit_history([kw.Record(x, y, 1), kw.Record(x, y, 2)]), "every 2 s"),
        (lambda x, y: kw.fit_history([kw.Record(x, y), kw.Record(x[:, 0], y)]), "Record 1"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(kw.KnotwiseError, match=words):
        call(*plant(0))


def test_the_command_fits_saves_reports_and_scores(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for entropy in range(2):
        table = np.column_stack([0.01 * np.arange(800), *plant(entropy)])
        np.savetxt(f"{entropy}.csv", table, delimiter=",", header="time,a,b,f (N),g", comments="")

    def run(line):
        app(line.split(), standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    columns = "--input a --input b --output f --output g"
    fitted = run(f"history 0.csv {columns} --test 1.csv --save m.json --report r.html --json")
    assert fitted["test_rmse"] == pytest.approx(0.0105, rel=0.1)
    assert run("score m.json 1.csv --json")["rmse"] == fitted["test_rmse"]
    assert "Held out in turn" in (tmp_path / "r.html").read_text()
