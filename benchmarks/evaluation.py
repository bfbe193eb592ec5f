"""The cost of the curve and of a compensator step, against SciPy and NumPy."""

import numpy as np
from scipy.interpolate import BSpline

import knotwise as kw
from measuring import at_least, best_times, duration, print_setting, print_table
from simulated import CURVES, record

STEPS = 10_000


def curve_times(model):
    """Time the model's curve and the very same spline in SciPy."""
    basis = model.spline.basis
    knots = basis.low + basis.spacing * np.arange(-basis.degree, basis.size + 1)
    peer = BSpline(knots, model.spline.coefficients, basis.degree)
    points = np.random.default_rng(0).uniform(basis.low, basis.high, 1_000_000)
    np.testing.assert_allclose(model.curve(points), peer(points), atol=1e-12)
    return best_times({"ours": lambda: model.curve(points), "peer": lambda: peer(points)})


def step_times(model, targets):
    """Time a replay of closed-loop steps, and look-ups in a table of the inverse."""
    compensator, readings = model.compensator(), [0.0]
    for target in targets[:-1]:
        drive = float(model.curve(compensator.step(target, readings[-1])))
        readings.append(model.pole * readings[-1] + (1.0 - model.pole) * drive)
    steps = list(zip(targets, readings, strict=True))
    commands = np.linspace(*model.command_range, 33)
    outputs = model.curve(commands)

    def compensate():
        compensator.reset()
        for target, measured in steps:
            compensator.step(target, measured)

    def interpolate():
        for target, _ in steps:
            np.interp(target, outputs, commands)

    times = best_times({"ours": compensate, "peer": interpolate})
    return {name: seconds / len(steps) for name, seconds in times.items()}


def main():
    print_setting("numpy", "scipy", "numba")
    targets = (0.5 * np.sin(np.arange(STEPS) / 20.0)).tolist()
    rows = []
    for plant, curve in CURVES.items():
        model = kw.fit_actuator(kw.Log(*record(curve, 1_000, seed=0)), dynamics="lag")
        for what, times, goal in (
            ("curve on a million points, against `BSpline`", curve_times(model), 10),
            ("compensator step, against a scalar `np.interp`", step_times(model, targets), 2),
        ):
            ratio = times["peer"] / times["ours"]
            rows.append([what, plant, *map(duration, times.values()), ratio, at_least(ratio, goal)])
    print_table(["what", "plant", "knotwise", "peer", "speed-up", "target"], rows)


if __name__ == "__main__":
    main()
