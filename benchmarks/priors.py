"""Calibration from a few rows with a fleet's prior, and the global clipped fit."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares
from scipy.signal import lfilter

import knotwise as kw
from clipped_reference import exhaustive, six_mode_problem
from measuring import at_least, at_most, best_times, data_folder, duration, print_table
from worlds import actuators as world

FAMILIES = ("asymmetric", "compound")
GRID = np.linspace(-1.0, 1.0, 101)
SHOWN = {4: [0, 3, 7, 10], 6: [0, 2, 4, 6, 8, 10], 8: [0, 1, 3, 4, 6, 7, 9, 10]}


def fleet_prior(noise):
    return kw.learn_prior([kw.Log(*log) for log in world.fleet(0, noise)], saturation=(-1, 1))


def calibrate(prior, noise, chosen=None):
    """Return each of 100 laws' error, and the share of its curve and time constant in the bands."""
    rng, results = np.random.default_rng(100), []
    for index in range(100):
        law = world.random_law(rng, FAMILIES[index % 2])
        commands, outputs = world.record(law, rng, 16, noise)
        if chosen is not None:
            commands, outputs = chosen, outputs - law.simulate(commands) + law.simulate(chosen)
        model = kw.fit_actuator(kw.Log(commands, outputs), prior=prior)
        (low, high), (fast, slow) = model.band(GRID), model.time_constant_band()
        held = np.mean((low <= law.curve(GRID)) & (law.curve(GRID) <= high))
        error = world.calibration_error(law, model.simulate)
        results.append((error, held, fast <= -1 / np.log(law.pole) <= slow))
    return np.array(results).T


def sixteen_rows():
    rows = []
    for noise, target in ((world.LOW_NOISE, 0.004), (world.HIGH_NOISE, 0.02)):
        prior = fleet_prior(noise)
        chosen = np.append(kw.next_commands(prior, rows=16), 0.0)
        for name, commands in (("`record`", None), ("`next_commands`", chosen)):
            errors, curve, lag = calibrate(prior, noise, commands)
            medians = [np.median(part) for part in (errors, errors[::2], errors[1::2])]
            rows.append(
                (noise, name, *medians, at_most(medians[0], target), curve.mean(), lag.mean())
            )
    print_table(["noise", "commands", "error", *FAMILIES, "target", "curve held", "lag held"], rows)


def propellers(folder):
    logs = []
    for path in sorted((folder / "fleet_props").glob("*.csv")):
        log = kw.read_log(path, command="ESC signal", output="Thrust")
        logs.append(kw.Log(log.command, log.output * np.sign(log.output[-1])))
    errors = []
    for index, log in enumerate(logs):
        prior = kw.learn_prior(logs[:index] + logs[index + 1 :], dynamics="static")
        for shown in SHOWN.values():
            model = kw.fit_actuator(kw.Log(log.command[shown], log.output[shown]), prior=prior)
            misses = np.delete(model.curve(log.command) - log.output, shown)
            errors.append(100 * np.sqrt(np.mean(misses**2)) / log.output.max())
    means = np.reshape(errors, (-1, 3)).mean(axis=0)
    cases = zip(SHOWN, means, (1.8, 1.3, 1.2), strict=True)
    print_table(["rows", "error, %", "target"], [(n, e, at_most(e, t)) for n, e, t in cases])


def scipy_fit(commands, outputs):
    """Fit 8 knots, a pole and the first output, with a light penalty that keeps it determined."""
    knots = np.pad(np.linspace(-1, 1, 8), 3, mode="edge")
    design, rows = BSpline.design_matrix(commands, knots, 3).toarray(), np.arange(len(commands))

    def residual(p):
        free = (
            lfilter([0, 1 - p[0]], [1, -p[0]], np.clip(design @ p[2:], -1, 1)) + p[1] * p[0] ** rows
        )
        return np.append(free - outputs, 0.01 * np.diff(p[2:], 2))

    return least_squares(residual, [0.5, outputs[0], *np.linspace(-0.99, 0.99, 10)], method="lm")


def short_fit_speed():
    prior, rng, times = fleet_prior(world.LOW_NOISE), np.random.default_rng(0), []
    for index in range(20):
        record = world.record(world.random_law(rng, FAMILIES[index % 2]), rng, 16, world.LOW_NOISE)
        log = kw.Log(*record)
        calls = {
            "ours": lambda log=log: kw.fit_actuator(log, prior=prior),
            "scipy": lambda r=record: scipy_fit(*r),
        }
        times.append(list(best_times(calls, 2, 0.03).values()))
    ours, peer = np.median(times, axis=0)
    row = duration(ours), duration(peer), peer / ours, at_least(peer / ours, 5)
    print_table(["16-row fit with a prior", "SciPy `least_squares`", "speed-up", "target"], [row])


def clipped_speed():
    prior, rng = fleet_prior(world.LOW_NOISE), np.random.default_rng(1)
    curves = np.array([unit.spline.coefficients for unit in prior.units.values()])
    results = []
    for case in range(96):
        laws = [world.random_law(rng, FAMILIES[case % 2]) for _ in range(6)]
        noise = (world.LOW_NOISE, world.HIGH_NOISE)[case // 48]
        problems = [six_mode_problem(curves, *world.record(law, rng, 16, noise)) for law in laws]
        ours, theirs = [problem.solve() for problem in problems], []
        fast = best_times({"": lambda ps=problems: [p.solve() for p in ps]}, 1, 0.02)[""]
        slow = best_times(
            {"": lambda ps=problems, out=theirs: out.extend(map(exhaustive, ps))}, 1, 0
        )[""]
        excess = max(a.objective / b - 1 for a, (b, _) in zip(ours, theirs[:6], strict=True))
        apart = max(abs(a.objective / b - 1) for a, (b, _) in zip(ours, theirs[:6], strict=True))
        results.append((fast, slow, sum(fit.accounting.solved for fit in ours), excess, apart))
    fast, slow, solved, excess, apart = np.array(results).T
    ratios = slow / fast
    rows = [
        (
            "median",
            *map(duration, np.median([fast, slow], axis=1)),
            np.median(solved),
            np.median(ratios),
            at_least(np.median(ratios), 500),
        ),
        (
            "worst",
            duration(fast.max()),
            duration(slow.min()),
            solved.max(),
            ratios.min(),
            at_least(ratios.min(), 200),
        ),
    ]
    print_table(["six fits", "knotwise", "OSQP", "programs solved", "speed-up", "target"], rows)
    print(
        f"Objectives differ by at most {apart.max():.1e}, and ours is above by {excess.max():.1e}."
    )


if __name__ == "__main__":
    data = data_folder(__doc__)
    sixteen_rows()
    propellers(data)
    short_fit_speed()
    clipped_speed()
