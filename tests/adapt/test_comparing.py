"""Comparing models: coverage by simulation, units, streams and randomised trials."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import knotwise as kw
import plants
from knotwise.actuators.dynamics import Dynamics
from knotwise.adapt import Trial, contrast
from knotwise.splines import Basis, Spline

LAG = Dynamics.from_poles(0.7)


def line(gain=1.0, bias=0.0, dynamics=None):
    spline = Spline(Basis(-1, 1, 1, 1), np.array([bias - gain, bias + gain]))
    return kw.Actuator(spline, dynamics or Dynamics())


def lagged(rows=600, scale=1.0):
    rng = np.random.default_rng(0)
    commands = plants.steps(rng, rows, (1, 5))
    return kw.Log(
        commands, scale * (line(1, 0, LAG).simulate(commands) + rng.normal(0, 0.02, rows))
    )


def correlated(rng, rows, pole):
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=rows + 1000))[1000:]


def test_the_verdict_follows_the_true_model():
    old, new, log = line(0.9, 0, LAG), line(1, 0, LAG), lagged()
    found = kw.compare(old, new, log)
    assert (found.kind, found.verdict, found.rows) == ("comparison", "better", 580)
    assert (found.low[found.decided_at - 1 :] > 0).all()
    assert found.low[found.decided_at - 2] <= 0
    assert_allclose([found.old_rmse, found.new_rmse], [old.score(log), new.score(log)])
    assert found.gain[-1] == pytest.approx(found.old_rmse**2 - found.new_rmse**2)
    assert 0.02 < found.noise < 0.035
    assert kw.compare(new, old, [log, log]).verdict == "worse"
    same = kw.compare(old, old, log)
    assert (same.verdict, same.decided_at, same.low[-1], same.high[-1]) == ("undecided", None, 0, 0)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(scale):
    plain = kw.compare(line(0.9, 0, LAG), line(1, 0, LAG), lagged())
    scaled = kw.compare(line(0.9 * scale, 0, LAG), line(scale, 0, LAG), lagged(scale=scale))
    assert scaled.decided_at == plain.decided_at
    assert_allclose(scaled.low / scale**2, plain.low, rtol=1e-6)


@pytest.mark.parametrize("noise", [None, 0.1])
def test_bounds_cover_the_true_gain_at_every_row_though_both_models_are_wrong(noise):
    rng, old, new, misses = np.random.default_rng(1), line(0.95), line(1.02, 0.03), 0
    for _ in range(300):
        commands = rng.uniform(-1, 1, 1000)
        truth = commands + 0.03 * commands**2
        log = kw.Log(commands, truth + rng.normal(0, 0.1, 1000))
        gains = (old.curve(commands) - truth) ** 2 - (new.curve(commands) - truth) ** 2
        mean, found = gains.cumsum() / np.arange(1, 1001), kw.compare(old, new, log, noise=noise)
        misses += ((mean < found.low) | (mean > found.high)).any()
    assert misses <= 15


@pytest.mark.parametrize("pole", [0.9, 0.99])
@pytest.mark.parametrize("noise", [None, 1.0])
def test_correlated_residuals_pick_no_winner_among_equals(pole, noise):
    rng = np.random.default_rng(2)
    logs = [kw.Log(np.zeros(1000), correlated(rng, 1000, pole)) for _ in range(200)]
    found = [kw.compare(line(1, -0.5), line(1, 0.5), log, noise=noise) for log in logs]
    assert sum(each.verdict != "undecided" for each in found) <= 10


def test_a_model_that_is_only_less_wrong_still_wins():
    assert kw.compare(line(1, 0.2, LAG), line(1, 0.1, LAG), lagged(3000)).verdict == "better"


def test_a_few_long_holds_decide_between_two_wrong_gains():
    rng = np.random.default_rng(0)
    commands = np.repeat(rng.uniform(-1, 1, 10), 500)
    log = kw.Log(commands, line(1, 0, LAG).simulate(commands) + rng.normal(0, 0.02, 5000))
    found = kw.compare(line(1.43, 0, LAG), line(1.1, 0, LAG), log)
    assert found.verdict == "better"
    assert found.low[-1] == pytest.approx((0.43**2 - 0.1**2) * np.mean(commands**2), rel=0.05)


def test_one_short_disagreement_under_a_slow_disturbance_picks_no_winner():
    rng, commands = np.random.default_rng(4), 0.01 + (np.abs(np.arange(1000) - 60) < 30)
    logs = [kw.Log(commands, correlated(rng, 1000, 0.99)) for _ in range(200)]
    assert sum(kw.compare(line(-1), line(1), log).verdict != "undecided" for log in logs) <= 10


@pytest.mark.parametrize("rows", [[15], [25], [50, 51, 52]])
@pytest.mark.parametrize("glitch", [65535, -3])
def test_glitches_are_set_aside_whichever_model_is_new(rows, glitch):
    clean, wrong, true = lagged(), line(0.9, 0, LAG), line(1, 0, LAG)
    outputs = np.where(np.isin(np.arange(600), rows), glitch, clean.output)
    log = kw.Log(clean.command, outputs, time=0.1 * np.arange(600))
    for old, new, verdict in [(wrong, true, "better"), (true, wrong, "worse")]:
        found, referee = kw.compare(old, new, log), kw.Referee(old, earliest=300)
        assert (found.verdict, found.spikes) == (verdict, len(rows))
        assert found.new_rmse == pytest.approx(new.score(clean), rel=0.01)
        referee.propose(new)
        assert next(filter(None, map(referee.step, log.command, outputs))) == verdict
        assert (referee.trial.rows, referee.trial.spikes) == (300, sum(row >= 20 for row in rows))
        assert referee.trial.gain == pytest.approx(found.gain[299], rel=0.05)


def test_a_lone_reading_that_one_model_foresees_is_evidence():
    commands = 1.0 * (np.arange(300) == 150)
    log = kw.Log(commands, commands + np.random.default_rng(0).normal(0, 0.001, 300))
    found = kw.compare(line(0.1), line(0.9), log)
    assert (found.spikes, found.gain[-1]) == (0, pytest.approx(0.8 / 300, rel=0.01))


def test_a_trial_matches_compare_and_keeps_its_seal():
    log, old, new, trial = lagged(), line(0.9, 0, LAG), line(1, 0, LAG), Trial()
    with pytest.raises(kw.ArgumentError, match="No forecasts"):
        trial.reveal(0.0)
    trial.seal(0.0, 1.0)
    with pytest.raises(kw.ArgumentError, match="already sealed"):
        trial.seal(0.0, 2.0)
    trial.reveal(None)
    for *forecasts, reading in np.transpose([old.predict(log), new.predict(log), log.output])[20:]:
        trial.seal(*forecasts)
        if trial.reveal(reading) != "undecided":
            break
    assert trial.low == kw.compare(old, new, log).low[trial.rows - 1] > 0
    with pytest.raises(kw.ArgumentError, match="ended as 'better'"):
        trial.seal(0.0, 0.0)


def test_a_referee_rejects_times_out_and_accepts_with_ever_less_risk():
    log, first, true = lagged(1500), line(0.9, 0, LAG), line(1, 0, LAG)
    referee, rows = kw.Referee(first, patience=400), zip(log.command, log.output, strict=True)
    for proposal, verdict, holder, level in [
        (line(0.7, 0, LAG), "worse", first, 1 - 0.05 / 2),
        (replace(first), "undecided", first, 1 - 0.05 / 6),
        (true, "better", true, 1 - 0.05 / 12),
    ]:
        referee.propose(proposal)
        assert next(filter(None, (referee.step(*row) for row in rows))) == verdict
        assert (referee.model, referee.proposal) == (holder, None)
        assert referee.trial.level == pytest.approx(level)
        assert 100 <= referee.trial.rows <= 400
        assert referee.step(*next(rows)) is None


def test_the_contrast_is_unbiased_and_its_variance_depends_on_the_forecast_sum():
    def both_coins(forecasts, chance):
        return contrast([0, 1], [1, 3], [forecasts] * 2, cost_range=(0, 4), chance=chance).estimates

    assert_allclose(both_coins((3, 1), 0.5), [-2, -2])
    assert both_coins((0.5, 1), 0.5).var() == pytest.approx((1 + 3 - 0.5 - 1) ** 2)
    assert both_coins((0.5, 1), 0.2) @ [0.8, 0.2] == pytest.approx(-2)


def test_the_contrast_covers_and_good_forecasts_decide_sooner():
    rng, misses = np.random.default_rng(3), 0
    for _ in range(100):
        costs = rng.uniform(0.1, 1, (4000, 1)) - [0, 0.1]
        ran = rng.random(4000) < 0.5
        blind, informed = (
            contrast(ran, np.where(ran, *costs.T[::-1]), forecasts, cost_range=(0, 1))
            for forecasts in (np.zeros_like(costs), costs + rng.normal(0, 0.05, costs.shape))
        )
        misses += any(((f.low > 0.1) | (f.high < 0.1)).any() for f in (blind, informed))
        assert informed.verdict == "better"
        assert informed.decided_at < min(blind.decided_at or 4000, 400)
    assert misses <= 5


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kw.compare(line(), lagged(), lagged()), "not a Log"),
        (lambda: kw.compare(line(), line(), lagged(), level=95), "level"),
        (lambda: kw.compare(line(), line(), lagged(), noise=0), "noise"),
        (lambda: kw.Referee(line(), patience=10), "patience"),
        (lambda: kw.Referee(line()).step(np.nan, 0.0), "command"),
        (lambda: contrast([1], [2.0], [[0, 0]], cost_range=(0, 1)), "cost_range"),
        (lambda: contrast([1], [0.5], [0, 0], cost_range=(0, 1)), "two forecasts"),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(kw.KnotwiseError, match=words):
        call()
