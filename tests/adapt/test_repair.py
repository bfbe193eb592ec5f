"""Local corrections, their guards, and patches of every kind of model."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwise as kw
import plants
from knotwise.actuators.conditions import Condition
from knotwise.actuators.dynamics import Dynamics
from knotwise.adapt.repair import BlockMemory, Correction, guarded_share
from knotwise.logs.labels import Label, Labels
from knotwise.splines import Basis, Spline

GRID, FINE = np.linspace(-1, 1, 801), Basis(-1, 1, 96)
LAG = Dynamics.from_poles(0.7)


def device(basis=None, curve=plants.bent, dynamics=LAG, **parts):
    basis = basis or Basis(-1, 1, 16)
    return kw.Actuator(Spline(basis, curve(basis.centres)), dynamics, **parts)


MODELS = {
    "lag": device(),
    "static": device(dynamics=Dynamics()),
    "dead time": device(dynamics=Dynamics.from_poles(0.7, 0.4, latency=30.5)),
    "backlash and rate": device(dynamics=replace(LAG, max_rise=0.05), backlash=0.05),
    "saturation": device(saturation=(-0.5, 0.6)),
    "falling": device(curve=lambda u: 3 - plants.bent(u)),
    "dead zone": device(curve=lambda u: plants.dead_zone(u + 0.5)),
    "turning": device(curve=lambda u: u + 3 * np.minimum(u + 0.5, 0) ** 2),
    "line": device(Basis(-1, 1, 1, 1, "polynomial")),
    "quadratic": device(Basis(-1, 1, 1, 2, "polynomial")),
    "cubic": device(Basis(-1, 1, 1, 3, "polynomial")),
    "conditions": device(conditions=(Condition(12, 0.1),), labels=Labels(conditions=(Label("v"),))),
}


def worn(model):
    """Return `model` with a dent of 0.05 at command 0.3."""
    dent = 0.05 * np.exp(-(((FINE.centres - 0.3) / 0.12) ** 2))
    coefficients = FINE.projection(model.spline.basis) @ model.spline.coefficients
    return replace(model, spline=Spline(FINE, coefficients - dent))


def record(model, seed=0, low=0.1, high=0.5, rows=300):
    rng = np.random.default_rng(seed)
    commands = plants.steps(rng, rows, (2, 8), low, high)
    given = {"v": rng.uniform(10, 14, rows)} if model.conditions else {}
    outputs = model.simulate(commands, conditions=given) + rng.normal(0, 0.003, rows)
    return kw.Log(commands, outputs, conditions=given)


def gap(one, other, low=0.15, high=0.45):
    points = np.linspace(low, high, 200)
    return np.abs(one.curve(points) - other.curve(points)).max()


@pytest.mark.parametrize("name", MODELS)
def test_a_patch_mends_the_logged_commands_and_nothing_else(name, tmp_path):
    model = MODELS[name]
    kw.patch(model, record(worn(model))).save(tmp_path / "patched.json")
    patched = kw.load(tmp_path / "patched.json")
    assert gap(patched, worn(model)) < 0.007
    assert max(gap(patched, model, -1.5, -0.1), gap(patched, model, 0.7, 1.5)) < 1e-10
    assert len(patched.spline.turns) == len(model.spline.turns)
    assert patched.features == model.features
    assert_allclose(patched.inverse(model.curve(-0.2)), model.inverse(model.curve(-0.2)))
    assert np.isfinite(kw.AdaptiveCompensator(patched).step(float(model.curve(0.3)), None))


def test_a_patch_stays_monotone_against_its_log_and_spares_the_gaps_between_commands():
    model = MODELS["static"]
    commands = np.append(np.linspace(-0.8, -0.6, 20), np.linspace(0.6, 0.8, 20))
    patched = kw.patch(model, kw.Log(commands, model.curve(commands[::-1])), reach=0.2)
    assert np.diff(patched.curve(GRID)).min() >= 0
    assert gap(patched, model, -0.4, 0.4) < 1e-12


def test_noise_and_spikes_are_not_patched_in_and_cells_stop_growing():
    model, log = MODELS["lag"], record(MODELS["lag"])
    patched = kw.patch(model, kw.Log(log.command, log.output + 0.5 * (np.arange(300) == 150)))
    assert gap(patched, model, -1, 1) < 0.002
    assert kw.patch(patched, log).spline.basis == patched.spline.basis


@pytest.mark.parametrize("row", [0, 10, 150])
def test_a_glitch_is_set_aside(row, caplog):
    model, log = MODELS["lag"], record(worn(MODELS["lag"]))
    outputs = np.where(np.arange(300) == row, 65535, log.output)
    assert gap(kw.patch(model, kw.Log(log.command, outputs)), worn(model)) < 0.007
    assert caplog.messages == ["the log: Set aside 1 of the readings as sensor spikes."]


def test_the_default_reach_grows_to_fit_a_large_loss_at_few_levels(caplog):
    slow = Dynamics.from_poles(0.99, latency=11)
    heater = device(Basis(0, 100, 16), lambda u: 20 + 1.5 * u - 0.004 * u**2, slow)
    commands, points = np.repeat([17.6, 97.7, 3.3, 65.9, 13.7, 35.6], 100), np.arange(10, 100, 10)
    noise = np.random.default_rng(0).normal(0, 0.1, 600)
    log = kw.Log(commands, 0.8 * heater.simulate(commands) + noise)
    assert_allclose(kw.patch(heater, log).curve(points), 0.8 * heater.curve(points), rtol=0.03)
    assert not caplog.messages
    assert kw.patch(heater, log, reach=10).curve(50) == pytest.approx(heater.curve(50))
    assert "Give a larger reach" in caplog.text


def test_a_patch_that_gains_nothing_says_so(caplog):
    model, log = MODELS["lag"], record(MODELS["lag"])
    kw.verify_patch(model, model, log)
    assert not caplog.messages
    assert gap(kw.patch(model, log), model) < 0.002
    assert "changed next to nothing, and the RMS error is still 0.0029" in caplog.text


def test_units_do_not_matter():
    model, log = MODELS["lag"], record(worn(MODELS["lag"]))
    scaled = replace(model, spline=Spline(Basis(1000, 2000, 16), 1e-6 * model.spline.coefficients))
    patched = kw.patch(scaled, kw.Log(1500 + 500 * log.command, 1e-6 * log.output))
    assert_allclose(
        1e6 * patched.curve(1500 + 500 * GRID), kw.patch(model, log).curve(GRID), atol=1e-5
    )


def test_hat_penalties_are_exact():
    correction = Correction(Spline(Basis(0, 1, 8, 1), np.arange(9.0)), np.array([3, 4]))
    mass, derivative = np.array([[4, 1], [1, 4]]) / 48, 8 * np.array([[2, -1], [-1, 2]])
    assert_allclose(correction.penalty(0.5), mass / 0.5 + derivative * 0.5)


def test_the_guard_stops_short_of_harming_any_block():
    ones = np.ones(3)
    assert guarded_share([(ones, -ones), (ones, 0 * ones)]) == 1.0
    assert guarded_share([(ones, -ones), (ones, -4 * ones)]) == pytest.approx(0.95 / 2)
    assert guarded_share([(ones, -ones), (ones, ones)]) == 0.0


def test_the_memory_gives_the_loss_change_of_the_rows_it_forgot():
    rng, knots = np.random.default_rng(0), np.linspace(-1, 1, 65)
    commands, errors, heights = rng.uniform(-1, 1, 80), rng.normal(size=80), rng.normal(size=65)
    first, second = (BlockMemory.of(knots, commands[i::2], errors[i::2], 0.4) for i in (0, 1))
    after = errors + 0.4 * np.interp(commands, knots, heights)
    assert (first + second).loss_change(heights) == pytest.approx(after @ after - errors @ errors)


def test_a_patch_is_accepted_only_where_later_rows_have_tried_it():
    model, truth = MODELS["lag"], worn(MODELS["lag"])
    patched = kw.patch(model, record(truth))
    found = kw.verify_patch(model, patched, record(truth, 1))
    assert found.accepted
    assert found.new_miss < 0.004 < 0.03 < found.old_miss
    narrow = kw.verify_patch(model, patched, record(truth, 1, high=0.3))
    assert (narrow.comparison.verdict, narrow.accepted) == ("better", False)
    assert narrow.unvisited.min() > 0.3
    assert not kw.verify_patch(model, patched, record(model, 1)).accepted


def test_a_monotone_guarded_edit_can_predict_better_and_control_worse():
    basis = Basis(0, 1, 8, 1)
    parent = Spline(basis, 2 * basis.knots)
    edit = np.interp(basis.knots, [0, 1 / 4, 7 / 8, 1], [0, 1 / 4, 3 / 10, 2]) - 2 * basis.knots
    assert guarded_share([(np.full(2, 1 / 4), np.full(2, edit[2]))] * 2) >= 19 / 20
    old = kw.Actuator(parent)
    new = kw.Actuator(Correction(parent, np.arange(1, 8)).spline(19 / 20 * edit[1:-1]))
    assert new.curve(1 / 4) - 1 / 4 == pytest.approx(1 / 80)
    assert 8 * np.diff(new.spline.coefficients).min() == pytest.approx(22 / 125)
    assert new.inverse(1 / 2) == pytest.approx(192 / 217)
    assert (new.inverse(1 / 2) - 1 / 2) / (1 / 2 - old.inverse(1 / 2)) == pytest.approx(334 / 217)

    def verified(commands):
        return kw.verify_patch(old, new, kw.Log(commands, commands), targets=[1 / 2])

    stayed, moved = verified(np.full(200, 1 / 4)), verified(np.tile([1 / 4, 192 / 217], 200))
    assert stayed.comparison.verdict == moved.comparison.verdict == "better"
    assert_allclose(stayed.unvisited, [192 / 217])
    assert moved.new_miss / moved.old_miss == pytest.approx(334 / 217, rel=1e-3)
    assert not stayed.accepted
    assert not moved.accepted


def test_mistakes_are_named():
    model, log = MODELS["dead time"], record(MODELS["lag"])
    with pytest.raises(kw.FitError, match="Record a longer log"):
        kw.patch(model, log[:30])
    with pytest.raises(kw.ArgumentError, match=r"at least 0\.02"):
        kw.patch(model, log, reach=0.001)
    with pytest.raises(kw.LogError, match="from 40 to 60, mostly outside the model's -1 to 1"):
        kw.patch(model, [log, kw.Log(np.linspace(40, 60, 300), log.output)])
    with pytest.raises(kw.ArgumentError, match="and then a log"):
        kw.patch(log, model)
