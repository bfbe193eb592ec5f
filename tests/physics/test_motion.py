import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.signal import lfilter

import knotwise as kw
from knotwise.cli import main
from knotwise.physics.motion import Friction, Motion
from knotwise.physics.motion.excerpts import excerpt
from knotwise.physics.motion.filters import filters
from knotwise.physics.motion.problem import Problem
from knotwise.physics.motion.record import gather
from knotwise.physics.motion.schur import solve_bounded
from knotwise.physics.motion.spikes import without_spikes
from knotwise.physics.motion.stepping import roll_out
from knotwise.splines import Basis, Spline

DT = 0.02
BASIS = Basis(-2.0, 2.0, 8)
SPRING = Spline(BASIS, 20.0 * BASIS.centres)
AXIS = Motion(2.0, Friction.coulomb(0.8, viscous=1.5), SPRING, DT, timescale=0.2)


def pushes(seed, rows=1200):
    return np.repeat(np.random.default_rng(seed).uniform(-5, 5, rows // 15), 15)


def naive_run(acceleration, forces, position=0.0, steps=20):
    """The midpoint rule, in plain Python."""
    velocity, step, positions = 0.0, DT / steps, []
    for force in forces.tolist():
        positions.append(position)
        for _ in range(steps):
            middle = velocity + step / 2 * acceleration(position, velocity, force)
            velocity += step * acceleration(position + step / 2 * velocity, middle, force)
            position += step * middle
    return np.array(positions)


def stiffening(q, v, u):
    return (u - 1.5 * v - 0.8 * v / (abs(v) + 1e-3) - 20 * q - 60 * q**3) / 2.0


@cache
def driven(seed, noise=1e-4):
    positions = naive_run(stiffening, pushes(seed))
    errors = noise * np.random.default_rng(seed).normal(size=len(positions))
    return kw.Log(pushes(seed), positions + errors, dt=DT)


@cache
def swing(angle):
    forces = np.zeros(500)
    angles = naive_run(lambda q, v, _: -0.2 * v - 30 * np.sin(q), forces, angle)
    return kw.Log(forces, np.round(angles, 4), dt=DT)


@pytest.fixture(scope="module")
def model():
    return kw.fit_motion(driven(0))


def test_a_smooth_run_matches_scipy():
    axis = replace(AXIS, friction=Friction(1.5, 0.7))
    times = DT * np.arange(200)
    exact = solve_ivp(
        lambda _, x: [x[1], (4 - 1.5 * x[1] - 0.7 * x[1] * abs(x[1]) - 20 * x[0]) / 2],
        (0, times[-1]), [0, 0], t_eval=times, rtol=1e-10, atol=1e-12,
    )  # fmt: skip
    assert_allclose(axis.simulate(np.full(200, 4.0), warmup=[0.0]), exact.y[0], atol=3e-5)
    assert_allclose(axis.resample(2 * DT).simulate([4.0] * 100, [0.0]), exact.y[0, ::2], atol=5e-5)
    assert_allclose(axis.simulate([4.0] * 9), 0.2)


def test_dry_friction_holds_and_stops_where_the_textbook_says():
    axis = replace(AXIS, friction=Friction.coulomb(0.8))
    assert_array_equal(axis.simulate([0.79] * 50, warmup=[0.0]), 0.0)
    # Each half swing loses twice the friction over the stiffness: 0.27, -0.19, 0.11, -0.03.
    positions = axis.simulate(np.zeros(300), warmup=[0.27])
    assert positions.min() == pytest.approx(-0.19, abs=1e-4)
    assert positions[-1] == positions[-50] == pytest.approx(-0.03, abs=1e-4)


def test_the_derivatives_of_a_run_match_differences():
    blank = replace(AXIS, friction=Friction(levels=np.zeros((2, 3, 11)), span=(-0.3, 0.3)))
    problem = Problem(None, replace(blank, timescale=0.02), (2.0, 2.0), "auto", "auto", None)
    random = np.random.default_rng(0)
    point = np.r_[0.1, 0.3, 2.0, 0.004, 1.5, 0.4, random.uniform(0.4, 0.6, 66), SPRING.coefficients]

    def run(point, slopes):
        law = problem.model(point[2:]).law
        return roll_out(law, pushes(1, 150), point[:2].copy(), np.zeros(149), 1, slopes)

    slopes, none = np.zeros((149, len(point))), np.empty((0, 0))
    run(point, slopes)
    for column, nudge in enumerate(1e-6 * np.eye(len(point))):
        expected = (run(point + nudge, none) - run(point - nudge, none)) / 2e-6
        assert_allclose(slopes[:, column], expected, atol=0.02 * np.abs(expected).max() + 1e-8)


def test_the_filters_integrate_a_parabola_and_whiten_their_overlap():
    bank, times = filters(5), np.arange(61.0)
    centres = 10.0 + 5.0 * np.arange(9)
    assert_allclose(bank.apply(bank.level, times), centres)
    assert_allclose(bank.apply(bank.held, times), centres - 0.5)
    assert_allclose(bank.apply(bank.slope, times**2), 2 * centres)
    assert_allclose(bank.apply(bank.bend, times**2), 2.0)
    bend, held = (np.array([bank.apply(t, e) for e in np.eye(61)]) for t in (bank.bend, bank.held))
    covariance = bend.T @ bend / (bank.bend @ bank.bend)
    covariance += 0.05 * held.T @ held / (bank.held @ bank.held)
    expected = solve_triangular(cholesky(covariance, lower=True), np.eye(9), lower=True)
    assert_allclose(bank.whiten(np.eye(9)), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_the_schur_solve_matches_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    rows, target = random.normal(size=(30, 6)), 5 * random.normal(size=30)
    bounds = np.r_[0, 0, [-np.inf] * 4], np.r_[1, [np.inf] * 5]
    expected = lsq_linear(rows, target, bounds, method="bvls").x
    stack = (np.array([each, each]) for each in (rows.T @ rows, rows.T @ target, *bounds))
    assert_allclose(solve_bounded(*stack), [expected, expected], atol=1e-9)


def test_a_fit_recovers_the_laws_and_predicts_a_new_log(model):
    assert model.inertia == pytest.approx(2.0, rel=0.003)
    assert_allclose(model.friction([-0.5, 0.2]), [-1.55, 1.1], atol=0.02)
    assert_allclose(model.restoring([-0.2, 0.3]), [-4.48, 7.62], atol=0.03)
    assert model.score(driven(1)) < 0.005 * driven(1).output.std()
    assert model.score(driven(1)) < kw.fit_motion(driven(0), refine=False).score(driven(1))
    assert model.friction.passivity().passive


@pytest.mark.parametrize("rows", [-4, 2, 5])
def test_a_force_logged_rows_early_or_late_gives_the_same_mechanism(model, rows):
    def shifted(log):
        return kw.Log(np.roll(log.command, -rows)[10:-10], log.output[10:-10], dt=DT)

    late = kw.fit_motion(shifted(driven(0)))
    assert late.delay == pytest.approx(rows * DT, abs=0.1 * DT)
    assert late.friction(0.5) == pytest.approx(model.friction(0.5), rel=0.05)
    assert late.score(shifted(driven(1))) < 0.02 * driven(1).output.std()


def test_free_swings_give_the_laws_per_unit_of_inertia():
    free = kw.fit_motion([swing(2.0), swing(1.0)])
    assert free.forms[1] == "sine"
    assert free.restoring(1.0) == pytest.approx(30 * np.sin(1.0), rel=1e-3)
    assert free.score(swing(0.4)) < 5e-4
    with pytest.raises(kw.ArgumentError, match="inertia="):
        free.simulate([1.0, 1.0])
    assert kw.fit_motion(swing(2.0), inertia=3.0).friction(2.0) == pytest.approx(1.2, rel=0.01)


def test_known_terms_are_kept():
    friction = Friction.coulomb(0.8, viscous=1.5)
    known = kw.fit_motion(driven(0), friction=friction, restoring=lambda q: 20 * q + 60 * q**3)
    assert known.forms == ("given", "given")
    assert known.inertia == pytest.approx(2.0, rel=0.003)
    assert known.friction(0.3) == pytest.approx(1.25)
    assert kw.fit_motion(driven(0), inertia=(0.5, 1.9), refine=False).inertia == pytest.approx(1.9)
    assert kw.fit_motion(driven(0), inertia=2, friction=friction, restoring=SPRING).inertia == 2


def test_coupled_friction_follows_the_position():
    forces = pushes(2)
    positions = naive_run(lambda q, v, u: (u - (3 + 5 * q) * v - 20 * q) / 2, forces)
    coupled = kw.fit_motion(kw.Log(forces, positions, dt=DT), friction="coupled")
    assert_allclose(coupled.friction(0.4, [-0.15, 0.15]), [0.9, 1.5], atol=0.03)


def test_gaps_and_a_force_that_acts_early_are_handled():
    forces = pushes(3)
    positions = replace(AXIS, delay=-0.5 * DT).simulate(forces, [0.0])
    positions[5::7] = positions[400:420] = np.nan
    fitted = kw.fit_motion(kw.Log(forces, positions, dt=DT))
    assert (fitted.inertia, fitted.delay) == pytest.approx((2.0, -0.5 * DT), rel=0.02)


def test_spikes_in_a_log_and_in_a_warm_up_change_nothing(model):
    def spiked(log):
        positions = log.output.copy()
        positions[9::83] += 0.05
        positions[[0, 500, 501, 502]] = 999.0
        return kw.Log(log.command, positions, dt=DT)

    fitted = kw.fit_motion(spiked(driven(0)))
    assert fitted.inertia == pytest.approx(model.inertia, rel=0.003)
    assert_allclose(fitted.predict(spiked(driven(1))), model.predict(driven(1)), atol=2e-3)


def test_impacts_and_coarse_counts_are_not_taken_for_spikes():
    times = np.arange(2000) / 100
    for positions in (np.abs(np.sin(times)), np.round(5 * np.sin(times))):
        assert_array_equal(without_spikes(positions), positions)


@pytest.mark.parametrize("rows", [0.5, 1.0])
def test_an_axis_that_settles_within_a_row_shows_its_inertia(rows):
    damping, forces = 2.0 / (rows * DT), pushes(0)
    positions = naive_run(lambda q, v, u: (u - damping * v) / 2.0, forces)
    positions += np.random.default_rng(0).normal(0, 2e-5, len(forces))
    assert kw.fit_motion(kw.Log(forces, positions, dt=DT)).inertia == pytest.approx(2.0, rel=0.05)


def test_a_long_rest_does_not_crowd_out_the_motion():
    signals = (np.r_[np.zeros(9000), s] for s in (driven(0).command, driven(0).output))
    assert kw.fit_motion(kw.Log(*signals, dt=DT)).score(driven(1)) < 0.005 * driven(1).output.std()


def test_an_axis_that_dwells_at_a_few_speeds_does_not_follow_a_wandering_force():
    speeds = np.tile(np.repeat([0.4, 1.0, -0.4, -1.0], 100), 6)
    plan = DT * np.cumsum(np.convolve(speeds, np.hanning(15) / 7, "same"))
    axis = replace(AXIS, friction=Friction.coulomb(0.8, 5.0), restoring=Spline(BASIS, [0.0] * 11))
    wander = 0.03 * np.sin(np.linspace(0, 9, len(plan)))
    log, test = (kw.Log(axis.feedforward(plan) + s * wander, plan, dt=DT) for s in (1, -1))
    detailed = kw.fit_motion(log)
    assert detailed.forms[0] == "detailed"
    assert detailed.friction.passivity().passive
    assert detailed.score(test) < 0.5 * kw.fit_motion(log, friction="spline").score(test)


def test_a_disturbed_axis_gets_no_false_spring():
    axis = replace(AXIS, friction=Friction.coulomb(0.8, 10.0), restoring=Spline(BASIS, [0.0] * 11))
    springs = 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        gusts = lfilter([0.03], [1, -0.9], random.normal(size=1200))
        positions = axis.simulate(pushes(seed) + gusts, [0.0]) + random.normal(0, 2e-4, 1200)
        fitted = kw.fit_motion(kw.Log(pushes(seed), positions, dt=DT))
        springs += fitted.forms[1] not in ("none", "constant")
    assert springs == 0


@pytest.mark.parametrize(("rows", "hold"), [(30_000, 1), (600, 40)])
def test_an_excerpt_of_a_long_or_fast_log_still_obeys_the_mechanism(rows, hold):
    forces = pushes(0, rows).repeat(hold)
    log = kw.Log(forces, AXIS.resample(DT / hold).simulate(forces, [0.0]), dt=DT / hold)
    part = excerpt(gather([log]))
    assert len(part.measured) < len(log) / 3
    for start, stop in part.stretches:
        positions = part.measured[start:stop]
        run = AXIS.resample(part.dt).simulate(part.forces[start + 1 : stop + 1], positions[:100])
        assert_allclose(run, positions, atol=2e-3)
    fitted = kw.fit_motion(log)
    assert (fitted.inertia, fitted.friction(0.5)) == pytest.approx((2.0, 1.55), rel=2e-3)


def test_the_feedforward_force_makes_the_planned_motion():
    plan = 0.2 * (1 - np.cos(2 * DT * np.arange(400)))
    assert_allclose(AXIS.simulate(AXIS.feedforward(plan), warmup=[0.0]), plan, atol=2e-3)


def test_passivity_names_an_offending_velocity():
    levels = np.full((2, 1, 11), 0.1)
    levels[1, 0, 4] = -1.0
    law = Friction(0.2, levels=levels)
    verdict = law.passivity()
    assert -1.0 < verdict.speed < 0.0
    assert verdict.power == pytest.approx(verdict.speed * law(verdict.speed))
    assert verdict.power < -0.2
    assert abs(Friction(1.0, -0.1).passivity().speed) > 10.0


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "axis.json")
    assert_array_equal(kw.load(tmp_path / "axis.json").predict(driven(1)), model.predict(driven(1)))


def test_the_command_fits_reports_and_scores(model, tmp_path, monkeypatch, capsys):
    def run(line):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    for seed in (0, 1):
        table = np.c_[DT * np.arange(1200), driven(seed).command, driven(seed).output]
        np.savetxt(f"{seed}.csv", table, delimiter=",", header="time,u,q", comments="")
    files = "--test 1.csv --save m.json --report m.html"
    fitted = run(f"motion 0.csv --command u --output q {files} --json")
    assert fitted["test_rmse"] == pytest.approx(model.score(driven(1)), rel=0.01)
    assert run("score m.json 1.csv --json")["rmse"] == pytest.approx(fitted["test_rmse"])
    assert "friction never adds energy" in (tmp_path / "m.html").read_text()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: kw.fit_motion(driven(0)[:30]), "longer log"),
        (lambda: kw.fit_motion(kw.Log(pushes(0), np.ones(1200))), "never changes"),
        (lambda: kw.fit_motion(kw.Log(np.ones(1200), driven(0).output)), "inertia="),
        (lambda: kw.fit_motion(kw.Log(-pushes(0), driven(0).output)), "sign"),
        (lambda: kw.fit_motion(kw.Log(-pushes(0), driven(0).output, DT), inertia=2), "sign"),
        (lambda: kw.fit_motion(driven(0), inertia=2000), "units of force"),
        (lambda: kw.fit_motion(kw.Log(pushes(0), np.arange(1200) / 50 % 6.28)), "unwrap"),
        (lambda: kw.fit_motion(kw.Log(pushes(0), pushes(1, 18000)[::15])), "than its noise"),
        (lambda: kw.fit_motion(driven(0), friction="sticky"), "one of auto"),
        (lambda: kw.fit_motion(driven(0), inertia=-1), "above zero"),
        (lambda: kw.fit_motion(driven(0), inertia=1e300), "inertia must be from"),
        (lambda: kw.fit_motion(driven(0), inertia=(0, 1e-300)), "these units"),
        (lambda: kw.fit_motion(kw.Log(pushes(0), driven(0).output, 1e-300)), "dt must be from"),
        (lambda: replace(AXIS, dt=None).resample(0.1), "period is unknown"),
        (lambda: AXIS.simulate([0.0], warmup=[0.0, 0.0]), "warm-up rows"),
    ],
)
def test_mistakes_are_explained(call, words):
    with pytest.raises(kw.KnotwiseError, match=words):
        call()


def shaken(rate, stiffness, first=0):
    forces = 3.0 * np.sin(rate * DT * np.arange(2000))
    positions = naive_run(lambda q, v, u: (u - 4.0 * v - stiffness * q) / 2.0, forces)
    positions += np.random.default_rng(0).normal(0.0, 1e-4, len(forces))
    return kw.Log(forces[first:], positions[first:], dt=DT)


@pytest.mark.parametrize("rate", [1.5, 3.5, 6.0])
def test_one_steady_sine_is_refused_until_the_spring_is_ruled_out(rate):
    with pytest.raises(kw.KnotwiseError, match="a spring explains the motion as well as inertia"):
        kw.fit_motion(shaken(rate, 20.0, first=700))
    model = kw.fit_motion(shaken(rate, 0.0, first=700), restoring="constant")
    assert model.inertia == pytest.approx(2.0, rel=0.03)


@pytest.mark.parametrize("stiffness", [0.0, 20.0])
def test_the_start_of_a_sine_shows_the_inertia(stiffness):
    model = kw.fit_motion(shaken(6.0, stiffness))
    assert (model.inertia, model.delay) == pytest.approx((2.0, 0.0), abs=0.01)


def test_the_noise_of_an_idle_force_sensor_gives_no_inertia():
    log = kw.Log(np.random.default_rng(0).normal(0.0, 1e-3, 500), swing(1.5).output, dt=DT)
    with pytest.raises(kw.KnotwiseError, match="For a free swing, give a force of zero"):
        kw.fit_motion(log)


def test_an_axis_that_only_ran_forwards_stays_still_without_force():
    forces = 3.0 + pushes(0) / 5.0
    positions = naive_run(lambda _, v, u: (u - 1.5 * v - 0.8) / 2.0, forces)
    model = kw.fit_motion(kw.Log(forces, positions.round(4), dt=DT))
    assert model.friction.breakaway == pytest.approx((0.8, 0.8), rel=0.02)
    assert not model.simulate(np.zeros(200), warmup=[0.0]).any()


@pytest.mark.parametrize(("force", "position"), [(1.0, 1e3), (1e3, 1.0), (1.0, 57.3)])
def test_logs_in_different_units_are_refused(force, position):
    other = kw.Log(force * driven(1).command, position * driven(1).output, dt=DT)
    with pytest.raises(kw.KnotwiseError, match="same units and signs"):
        kw.fit_motion([driven(0), other])
