"""Which mechanisms help on `worlds.actuators.lifetime`: the paper's, the baselines' and ours."""

import argparse
from collections import defaultdict
from functools import partial
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

import knotwise as kw
from ablated import programs
from ablated.bank import Bank, Tuning
from ablated.discounted import Discounted
from adaptation import NOISES, first_model
from measuring import print_table
from worlds import actuators as world

BANKS = {
    "bank with probes": (),
    "with repair": ("repair",),
    "with repair and the evidence memory": ("repair", "memory"),
    "with repair, current only": ("repair", "current only"),
    "with repair and the sequential supervisor": ("repair", "supervisor"),
    "with repair and early reuse": ("repair", "early reuse"),
    "with repair, early reuse and sealed validation": ("repair", "early reuse", "sealed"),
}
EARLY, OURS = "with repair and early reuse", "knotwise"
TUNING_SEEDS, HINDSIGHT_ROWS = (100, 101, 102), 160
TUNED = {
    "bank with probes": ((0.05, 0.3), (0.055, 0.1)),
    "with repair": ((0.016, 0.03), (0.045, 0.03)),
    "with repair and the evidence memory": ((0.016, 0.03), (0.045, 0.03)),
    "with repair, current only": ((0.03, 0.03), (0.055, 0.03)),
    "with repair and the sequential supervisor": ((0.03, 0.1), (0.055, 0.03)),
    "with repair and early reuse": ((0.016, 0.03), (0.045, 0.03)),
    "with repair, early reuse and sealed validation": ((0.03, 0.3), (0.045, 0.1)),
    "discounted spline": ((10.0,), (0.001,)),
    "discounted affine": ((0.001,), (1.0,)),
    "RLS": ((0.95,), (0.95,)),
    "integral feedback": ((1.0,), (1.0,)),
}
"""Each rival's best setting at low and at high noise, as `--tune` prints it."""


def rivals(model, noise, prior):
    """Return for each rival a maker of its controller, and the settings to choose from."""
    first = programs.Program(model.pole, model.curve(programs.KNOTS) + 1e-9 * programs.KNOTS)
    levels = (0.008, 0.016, 0.03, 0.05) if noise == world.LOW_NOISE else (0.045, 0.055, 0.07, 0.09)
    tunings = list(product(levels, (0.03, 0.1, 0.3)))
    weights = [(weight,) for weight in (0.001, 0.01, 0.1, 1.0, 10.0)]

    def bank(uses, *tuning):
        return Bank(first, prior, noise, Tuning(*tuning), uses)

    return {name: (partial(bank, uses), tunings) for name, uses in BANKS.items()} | {
        "discounted spline": (partial(Discounted, first, programs.CUBIC), weights),
        "discounted affine": (partial(Discounted, first, programs.AFFINE), weights),
        "RLS": (world.recursive_least_squares, [(0.8,), (0.95,), (0.99,)]),
        "integral feedback": (world.integral_feedback, [(0.25,), (0.5,), (1.0,)]),
    }


def errors_of(life, controller, start=0, stop=None, output=0.0):
    """Return the error at each step of what `worlds.actuators.track` runs."""
    errors = []
    signals = (signal[start:stop].tolist() for signal in (life.targets, life.noise, life.regime))
    for target, noise, regime in zip(*signals, strict=True):
        output = _step(life.laws[regime], output, controller(target, output + noise))
        errors.append(output - target)
    return np.array(errors)


def _step(law, output, command):
    """`Law.step` on plain floats, which spares most of the run time."""
    side = int(command >= 0)
    travel = max(min(abs(command), 1.0) - law.dead_zone[side], 0.0) / (1.0 - law.dead_zone[side])
    drive = (2 * side - 1) * law.gain[side] * (travel + law.bend * travel * (1.0 - travel))
    return law.pole * output + (1.0 - law.pole) * min(max(drive + law.bias, -1.0), 1.0)


def returns_of(life):
    return (np.flatnonzero(np.diff(life.regime)) + 1)[len(life.laws) - 1 :]


def with_hindsight(life, bank, errors):
    """From each return's first alarm, put in the stored program that turns out to do best."""
    errors = errors.copy()
    for change in returns_of(life):
        for start, stored in [a for a in bank.alarms if change < a[0] < change + 300][:1]:
            stop, output = start + HINDSIGHT_ROWS, errors[start - 1] + life.targets[start - 1]
            runs = [errors_of(life, each.command, start, stop, output) for each in stored]
            errors[start:stop] = min([errors[start:stop], *runs], key=lambda run: run @ run)
    return errors


def one_life(seed, noise, priors):
    """Return the errors of every controller and bound, and the counts of the banks' probes."""
    life = world.lifetime(seed, noise)
    model, column = first_model(life, seed, noise), NOISES.index(noise)
    made = {n: make(*TUNED[n][column]) for n, (make, _) in rivals(model, noise, priors[0]).items()}
    for name, options in {
        OURS: {},
        "knotwise, `probe=0.05`": {"probe": 0.05},
        "knotwise, fleet `prior=`": {"prior": priors[1]},
        "knotwise, `capacity=2`": {"capacity": 2},
    }.items():
        made[name] = kw.AdaptiveCompensator(model, **options).step
    errors = {name: errors_of(life, controller) for name, controller in made.items()}
    errors["bound: early reuse, hindsight selection"] = with_hindsight(
        life, made[EARLY], errors[EARLY]
    )
    prefix = np.arange(len(life.regime)) < returns_of(life)[0]
    errors["bound: early reuse, fixed prefix"] = errors[EARLY] * prefix
    errors["bound: knotwise, fixed prefix"] = errors[OURS] * prefix
    return life, errors, {name: made[name].probes for name in BANKS}


def figures(noise, seeds):
    """Return by name the medians of whole and after-return RMS, in thousandths, and of probes."""
    fleet, found = world.fleet(0, noise), defaultdict(list)
    ours = kw.learn_prior([kw.Log(*log) for log in fleet], saturation=(-1, 1))
    for seed in range(seeds):
        life, errors, probes = one_life(seed, noise, (programs.fleet_prior(fleet), ours))
        back = returns_of(life)[:, None] + np.arange(50)
        for name, run in errors.items():
            found[name].append((1e3 * _rms(run), 1e3 * _rms(run[back]), probes.get(name, 0)))
    medians = {name: np.median(rows, axis=0).tolist() for name, rows in found.items()}
    return {n: (a, b or "", round(c) if n in BANKS else "") for n, (a, b, c) in medians.items()}


def tune(noise):
    """Return each rival's setting of least error, on seeds that the table does not use."""
    prior, costs = (
        programs.fleet_prior(world.fleet(0, noise)),
        defaultdict(lambda: defaultdict(float)),
    )
    for seed in TUNING_SEEDS:
        life = world.lifetime(seed, noise)
        for name, (make, settings) in rivals(first_model(life, seed, noise), noise, prior).items():
            for setting in settings:
                costs[name][setting] += np.log(_rms(errors_of(life, make(*setting))))
    return {name: min(cost, key=cost.get) for name, cost in costs.items()}


def _rms(errors):
    return np.sqrt(np.mean(errors**2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--tune", action="store_true", help="print the rivals' best settings")
    arguments = parser.parse_args()
    threadpool_limits(1)
    low, high = (tune(n) if arguments.tune else figures(n, arguments.seeds) for n in NOISES)
    if arguments.tune:
        print({name: (low[name], high[name]) for name in low})
    else:
        headings = [f"{n}: {f}" for n in ("low", "high") for f in ("whole", "return", "probes")]
        print_table(["controller", *headings], [(name, *low[name], *high[name]) for name in low])
