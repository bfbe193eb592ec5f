import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import knotwise as kw
import naive
import plants
from knotwise.actuators import Actuator, Dynamics
from knotwise.splines import Basis, Spline
from strategies import actuators

LINE = Spline(Basis(-1, 1, 1, 1), [-1, 1])
COMMANDS = plants.steps(np.random.default_rng(0), 150, (1, 15), -1.2, 1.2)


@given(actuators)
def test_simulate_matches_its_naive_twin(model):
    assert_allclose(model.simulate(COMMANDS), naive.simulate(model, COMMANDS), atol=1e-9)


def test_warmup_sets_the_state_whatever_the_commands_say():
    model = Actuator(LINE, Dynamics.from_poles(0.9))
    outputs = model.simulate(np.zeros(23), warmup=np.full(20, 0.5))
    assert_allclose(outputs[19:], 0.5 * 0.9 ** np.arange(4), rtol=1e-6)


def test_warmup_finds_the_velocity_and_skips_gaps():
    model = Actuator(LINE, Dynamics.from_poles(plants.RINGING, plants.RINGING.conjugate()))
    outputs = model.simulate(COMMANDS)[40:]
    warmup = np.where(np.arange(20) % 3 == 1, np.nan, outputs[:20])
    assert_allclose(model.simulate(COMMANDS[40:], warmup)[20:], outputs[20:], atol=1e-3)


def test_warmup_averages_noise_on_a_slow_device():
    model, rng = Actuator(LINE, Dynamics.from_poles(0.999)), np.random.default_rng(0)
    starts = [model.simulate(np.zeros(21), rng.normal(0, 1, 20))[20] for _ in range(100)]
    assert np.std(starts) < 0.45


@pytest.mark.parametrize("poles", [(-3.0,), (-3.0, -8.0), (-2 + 6j, -2 - 6j)])
@pytest.mark.parametrize("dt", [0.002, 0.05])
def test_resampling_follows_the_continuous_device(poles, dt):
    def step_response(period, rows):
        system = signal.lti([], poles, np.prod(np.negative(poles)).real)
        return np.append(0, signal.step(system, T=np.arange(rows - 1) * period)[1])

    lag = Dynamics.from_poles(*np.exp(0.01 * np.array(poles)), latency=0.5 + len(poles) / 2)
    rows = int(2 / dt)
    outputs = Actuator(LINE, lag, 0.01).resample(dt).simulate(np.arange(rows) > 0)
    assert_allclose(outputs, step_response(dt, rows), atol=0.004)


def test_resampling_keeps_dead_time_and_rates_in_seconds():
    model = Actuator(LINE, Dynamics(0.2, 0.1, 0.0, 6.0, 0.1), 0.01).resample(0.0025)
    assert (model.dead_time, model.dynamics.max_rise) == pytest.approx((0.05, 0.025))


def test_score_leaves_out_the_warmup_and_runs_at_the_period_of_the_log():
    model = Actuator(LINE, Dynamics.from_poles(0.9), 0.01)
    outputs = plants.run(COMMANDS, lambda u: u, pole=0.81)
    assert model.score(kw.Log(COMMANDS, outputs, dt=0.02)) < 1e-9
    outputs[20:] += 0.25
    assert model.score(kw.Log(COMMANDS, outputs, dt=0.02)) == pytest.approx(0.25)


@given(model=actuators)
def test_saved_and_pickled_models_predict_bit_for_bit(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.json"
    model.save(path)
    for copy in (kw.load(path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.simulate(COMMANDS), model.simulate(COMMANDS))
        assert repr(copy) == repr(model)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda d: d.update(version=99), "newer"),
        (lambda d: d.pop("format"), "not a knotwise file"),
        (lambda d: d.update(kind="teapot"), "teapot"),
        (lambda d: d["dynamics"].pop("rise"), "dynamics.rise"),
        (lambda d: d["dynamics"].update(rise=7), "not stable"),
        (lambda d: d["dynamics"].update(latency=1e12), "latency"),
        (lambda d: d["spline"].update(coefficients=[1]), "2 coefficients"),
        (lambda d: d["spline"].update(coefficients=["1", None]), "numbers"),
        (lambda d: d["spline"].update(coefficients=[1, [2]]), "damaged"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, damage, words):
    path = tmp_path / "model.json"
    Actuator(LINE, Dynamics.from_poles(0.5)).save(path)
    document = json.loads(path.read_text())
    damage(document)
    path.write_text(json.dumps(document))
    with pytest.raises(kw.FileError, match=f"model.json.*{words}"):
        kw.load(path)


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    path, model = tmp_path / "model.json", Actuator(LINE)
    model.save(path)
    before = path.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(kw.FileError, match="No space"):
        replace(model, backlash=0.1).save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_bad_commands_are_refused_by_sample():
    with pytest.raises(kw.ArgumentError, match="sample 1 is nan"):
        Actuator(LINE).simulate([0, np.nan])
