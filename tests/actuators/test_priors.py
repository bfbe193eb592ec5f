import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

import knotwise as kw
import plants
from knotwise.actuators import Dynamics
from knotwise.actuators.priors.mixture import Mixture, neighbours
from knotwise.splines import Basis, Spline
from worlds import actuators as world

GRID = np.linspace(-1, 1, 101)


@pytest.fixture(scope="module")
def prior():
    return kw.learn_prior([kw.Log(*log) for log in world.fleet(3, 0.002)], saturation=(-1, 1))


def new_units(count, noise=0.002, rows=16):
    rng = np.random.default_rng(7)
    laws = [world.random_law(rng, ("asymmetric", "compound")[i % 2]) for i in range(count)]
    return [(law, kw.Log(*world.record(law, rng, rows, noise))) for law in laws]


def test_sixteen_rows_give_a_close_model_with_honest_bands(prior):
    errors, held, lags = [], [], []
    for law, log in new_units(60):
        model = kw.fit_actuator(log, dynamics="lag", saturation=(-1, 1), prior=prior)
        errors.append(world.calibration_error(law, model.simulate))
        (low, high), (fast, slow) = model.band(GRID), model.time_constant_band()
        held.append((low <= law.curve(GRID)) & (law.curve(GRID) <= high))
        lags.append(fast < -1 / np.log(law.pole) < slow)
        assert (model.evidence.unlike_fleet, model.evidence.accounting.regions) == (False, 153)
    assert np.median(errors) < 0.0045
    assert 0.84 < np.mean(held) < 0.96
    assert 0.78 < np.mean(lags) < 0.99


def propeller(seed, commands):
    """Return a unit that slows down reluctantly behind a dead time, and its log from idle."""
    rng, basis = np.random.default_rng(seed), Basis(0.0, 1.0, 8)
    curve = Spline(basis, rng.normal(1.0, 0.05) * (0.7 * basis.centres + 0.3) * basis.centres)
    device = kw.Actuator(
        curve, Dynamics(*np.multiply([0.12, 0.055], rng.normal(1, 0.05)), 0.0, 3.0)
    )
    outputs = device.simulate(np.append(0.0, commands))[1:]
    return device, kw.Log(commands, outputs + rng.normal(0.0, 0.004, len(commands)))


def test_a_hundred_rows_do_not_cost_a_unit_the_fleets_structure():
    steps = np.random.default_rng(0).random((12, 20)).repeat(30, axis=1)
    fleet = kw.learn_prior([propeller(*unit)[1] for unit in enumerate(steps)])
    for seed in range(100, 112):
        device, log = propeller(seed, np.random.default_rng(seed).random(20).repeat(5))
        model, grid = kw.fit_actuator(log, prior=fleet), np.linspace(0.05, 0.95, 19)
        assert not model.evidence.unlike_fleet
        assert_allclose(model.curve(grid), device.curve(grid), atol=0.02)


def test_a_prior_takes_the_period_of_most_units():
    logs = [kw.Log(*log, dt=0.1) for log in world.fleet(3, 0.002)[:5]]
    fast = kw.Log(np.tile(logs[0].command, 2), np.tile(logs[0].output, 2), dt=0.05)
    assert kw.learn_prior([fast, *logs], dynamics="lag").typical.dt == 0.1


def test_modes_are_orthonormal_and_rebuild_the_units(prior):
    mean_square = prior.typical.spline.basis.gram(0) / 2
    assert_allclose(prior.modes @ mean_square @ prior.modes.T, np.eye(prior.rank), atol=1e-9)
    assert (np.diff(prior.spreads) <= 0).all()
    for unit, log in zip(prior.units.values(), world.fleet(3, 0.002), strict=True):
        assert unit.score(kw.Log(*log)) < 0.004


@pytest.mark.parametrize("rows", [16, 300])
@pytest.mark.parametrize("device", [{"curve": lambda u: 0.7 * u**3}, {"curve": lambda u: -0.8 * u}])
def test_a_unit_unlike_the_fleet_is_flagged_and_still_fitted(prior, rows, device):
    rng = np.random.default_rng(0)
    commands = rng.permutation(np.linspace(-1, 1, rows + 1))
    outputs = plants.run(commands, pole=0.4, **device) + rng.normal(0, 0.002, rows + 1)
    model = kw.fit_actuator(kw.Log(commands, outputs), prior=prior)
    assert model.evidence.unlike_fleet
    assert_allclose(model.curve(GRID), device["curve"](GRID), atol=0.03)


@pytest.mark.parametrize(("noise", "rows", "most"), [(0.02, 16, 0.03), (0.002, 200, 0.002)])
def test_more_noise_or_more_rows_do_not_make_a_unit_unlike(prior, noise, rows, most):
    fits = [(law, kw.fit_actuator(log, prior=prior)) for law, log in new_units(12, noise, rows)]
    assert sum(model.evidence.unlike_fleet for _, model in fits) <= 1
    assert np.median([world.calibration_error(law, m.simulate) for law, m in fits]) < most


def test_a_fleet_passes_on_dead_time_and_a_second_pole_at_any_period():
    def unit(seed, rows):
        rng = np.random.default_rng(seed)
        gain, commands = rng.uniform(0.8, 1.2), plants.steps(rng, rows, (3, 15))
        device = {"curve": lambda u: gain * plants.bent(u), "delay": 3, "second": 0.6}
        return device, kw.Log(
            commands, plants.run(commands, **device) + rng.normal(0, 0.003, rows), 0.1
        )

    prior = kw.learn_prior([unit(seed, 600)[1] for seed in range(8)])
    device, log = unit(99, 40)
    model = kw.fit_actuator(log, prior=prior)
    assert set(model.features) == {"lag", "dead time", "second pole"}
    assert_allclose(model.curve(GRID), device["curve"](GRID), atol=0.03)
    commands = np.repeat(log.command, 2)
    finer = kw.Log(commands, model.resample(0.05).simulate(commands), 0.05)
    assert kw.fit_actuator(finer, prior=prior).time_constant == pytest.approx(
        model.time_constant, 0.03
    )


def test_static_tables_that_turn_back_are_completed_from_three_rows():
    commands = np.linspace(1000, 2000, 11)

    def thrust(gain, peak):
        return gain * (np.minimum(commands, 2 * peak - commands) / 1000 - 1) ** 2

    rng = np.random.default_rng(0)
    tables = [thrust(rng.uniform(300, 600), rng.uniform(1800, 2100)) for _ in range(30)]
    prior = kw.learn_prior(
        [kw.Log(commands, t + rng.normal(0, 0.5, 11)) for t in tables], dynamics="static"
    )
    truth = thrust(450, 1900)
    model = kw.fit_actuator(kw.Log(commands[[3, 7, 10]], truth[[3, 7, 10]]), prior=prior)
    assert_allclose(model.curve(commands), truth, atol=20)
    assert model.spline.turns


def test_a_saved_prior_fits_bit_for_bit(prior, tmp_path):
    prior.save(tmp_path / "prior.json")
    ((_, log),) = new_units(1)
    copy = kw.load(tmp_path / "prior.json")
    assert_array_equal(*(kw.fit_actuator(log, prior=p).curve(GRID) for p in (prior, copy)))


def test_drawn_units_spread_like_the_fleet(prior):
    rng = np.random.default_rng(0)
    drawn = np.array([prior.draw(rng).curve(0.5) for _ in range(200)])
    known = np.array([unit.curve(0.5) for unit in prior.units.values()])
    assert (drawn.mean(), drawn.std()) == pytest.approx((known.mean(), known.std()), abs=0.05)


def test_the_mixture_matches_conditioning_each_gaussian_directly():
    rng, basis = np.random.default_rng(0), Basis(0, 1, 4)
    curves = rng.normal(size=(20, 7))
    mixture = Mixture.of(basis, curves, neighbours(basis, curves), 0.01)
    design, readings = basis.design(rng.random(5)), rng.normal(size=5)
    rows = np.column_stack([design, readings])
    posterior = mixture.posterior(rows.T @ rows, np.zeros(7), np.zeros(0), np.zeros(0))
    chances, means, squares = [], [], []
    for white, factors in zip(mixture.means, mixture.factors, strict=True):
        mean, spread = (
            mixture.root @ white,
            mixture.root @ (np.eye(7) + factors.T @ factors) @ mixture.root.T,
        )
        total = design @ spread @ design.T + np.eye(5)
        gain = spread @ design.T @ np.linalg.inv(total)
        chances.append(multivariate_normal(design @ mean, total).pdf(readings))
        means.append(mean + gain @ (readings - design @ mean))
        squares.append(spread - gain @ design @ spread + np.outer(means[-1], means[-1]))
    step = np.average(means, 0, chances)
    assert_allclose(posterior.step, step, atol=1e-9)
    assert_allclose(
        posterior.covariance, np.average(squares, 0, chances) - np.outer(step, step), atol=1e-3
    )
    assert posterior.cost == pytest.approx(-2 * np.log(np.mean(chances)) - 5 * np.log(2 * np.pi))


def test_next_commands_go_where_the_log_has_not_been(prior):
    ((law, _),) = new_units(1)
    commands = np.array([0.2, 0.7, 0.4, 0.1, 0.6, 0.3, 0.8])
    assert kw.next_commands(prior, kw.Log(commands, law.simulate(commands)))[0] < 0


def test_next_commands_keep_the_limits_and_the_slew_from_the_last_row(prior):
    chosen = kw.next_commands(
        prior, kw.Log([0.1, 0.4], [0, 0.05]), 12, command_limits=(-0.3, 0.5), slew=0.2
    )
    assert len(chosen) == 12
    assert -0.3 <= chosen.min() < 0 < chosen.max() <= 0.5
    assert np.abs(np.diff(chosen, prepend=0.4)).max() <= 0.2


@pytest.mark.parametrize("slew", [None, 0.1])
def test_an_excitation_keeps_its_limits_and_reveals_the_device(slew):
    commands = kw.excitation((-1, 1), 1200, settling_rows=20, slew=slew)
    assert (len(commands), commands.min(), commands.max()) == (1200, -1, 1)
    assert np.abs(np.diff(commands, prepend=0)).max() <= (slew or 2)
    noise = np.random.default_rng(0).normal(0, 0.01, 1200)
    model = kw.fit_actuator(
        kw.Log(commands, plants.run(commands, plants.dead_zone, delay=3) + noise)
    )
    assert_allclose(model.curve(GRID), plants.dead_zone(GRID), atol=0.03)
    assert model.dead_time == pytest.approx(3, abs=0.2)


def test_a_unit_with_dead_time_that_the_fleet_lacks_is_fitted_on_its_own(prior):
    commands = kw.excitation((-1, 1), 40, settling_rows=3)
    outputs = plants.run(commands, lambda u: 0.9 * u, pole=0.5, delay=2)
    model = kw.fit_actuator(kw.Log(commands, outputs), prior=prior)
    assert model.evidence.unlike_fleet
    assert model.dead_time == pytest.approx(2, abs=0.05)


def test_a_log_in_percent_does_not_widen_the_commands_that_get_played(caplog):
    records = world.fleet(0, 0.002)[:6]
    logs = [kw.Log(u * (100 if index == 4 else 1), y) for index, (u, y) in enumerate(records)]
    prior = kw.learn_prior(logs, dynamics="lag")
    assert (prior.typical.command_range, len(prior.names)) == ((-1, 1), 5)
    assert "number 5" in caplog.text
    with pytest.raises(kw.ArgumentError, match="inside the fleet"):
        kw.next_commands(prior, command_limits=(-5, 5))
