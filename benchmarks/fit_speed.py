"""Time and error of the fit against SciPy, pyGAM, SysIdentPy and jax-sysid."""

import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from statistics import fmean

from threadpoolctl import threadpool_limits

import knotwise as kw
import peers
from baselines import free_run_rmse
from measuring import at_least, best_times, duration, print_setting, print_table
from simulated import CURVES, record

LAG, DEFAULT = 'knotwise, `dynamics="lag"`', "knotwise, default"
PEERS = {
    "SciPy `least_squares`, {} knots": ("scipy", peers.scipy_least_squares, 12),
    "SciPy projection, {} knots": ("scipy", peers.scipy_projection, 12),
    "pyGAM, {} splines": ("pygam", peers.pygam, 20),
    "SysIdentPy, degree {}": ("sysidentpy", peers.sysidentpy, 5),
    "jax-sysid, {} knots": ("jax_sysid", peers.jax_sysid, 12),
}
SPEED_UPS = {1_000: 4, 100_000: 10}
SEEDS = {1_000: 20, 100_000: 3}
MOST_KNOTS = 64


def ours(commands, outputs, **options):
    return kw.fit_actuator(kw.Log(commands, outputs), **options)


def measure(curve, rows, installed):
    """Return the time and the error of each fit."""
    logs = [record(curve, rows, seed) for seed in range(2, 2 + SEEDS[rows])]
    test = [record(curve, 5_000, seed=1, noise=0.0)]

    def error(fit):
        return fmean(free_run_rmse(fit(*log), test) for log in logs)

    methods = {LAG: partial(ours, dynamics="lag"), DEFAULT: ours}
    methods |= {name.format(size): sized(fit, size) for name, (_, fit, size) in installed}
    knots = knots_to_match(error, error(methods[LAG]))
    methods[f"SciPy projection, {knots} knots, chosen on the test"] = sized(
        peers.scipy_projection, knots
    )
    errors = {name: error(fit) for name, fit in methods.items()}
    fits = {name: partial(fit, *logs[0]) for name, fit in methods.items()}
    threaded = best_times(fits, rounds=3)
    # On matrices this small, BLAS threads help some peers and slow others.
    with threadpool_limits(1):
        single = best_times(fits, rounds=3)
    return {name: min(threaded[name], single[name]) for name in fits}, errors


def sized(fit, size):
    return lambda commands, outputs: fit(commands, outputs, size)


def knots_to_match(error, goal):
    """Return the fewest knots that reach the error `goal`, or else the best."""
    errors = {}
    for knots in range(4, MOST_KNOTS + 1):
        errors[knots] = error(sized(peers.scipy_projection, knots))
        if errors[knots] <= goal:
            break
    return min(errors, key=errors.get)


def verdicts(times, errors, goal):
    """Yield (comparison, speed-up, error over the peer's, verdict) for each target."""
    others = [name for name in times if name not in (LAG, DEFAULT)]
    comparisons = [(LAG, min(others, key=times.get), goal)]
    comparisons += [(DEFAULT, name, 2) for name in others if name.startswith("jax")]
    for own, peer, target in comparisons:
        speed_up, error = times[peer] / times[own], errors[own] / errors[peer]
        verdict = at_least(speed_up, target) + " (at a higher error)" * (error > 1.0)
        yield f"{own} against {peer}", speed_up, error, verdict


def main():
    installed = [(name, peer) for name, peer in PEERS.items() if find_spec(peer[0])]
    packages = dict.fromkeys(package for _, (package, *_) in installed)
    if len(installed) < len(PEERS):
        print("Some peers are left out. Install the `peers` extra for them.", file=sys.stderr)
    print_setting("numpy", "numba", *packages)
    summary = []
    with tempfile.TemporaryDirectory() as folder:
        if "jax_sysid" in packages:
            peers.reuse_jax_compilation(folder)
        for rows, goal in SPEED_UPS.items():
            for plant, curve in CURVES.items():
                times, errors = measure(curve, rows, installed)
                case = f"{plant}, {rows:,} rows"
                print_table(
                    [case, "time", "over `lag`", "error"],
                    [[n, duration(t), t / times[LAG], errors[n]] for n, t in times.items()],
                )
                summary += [[case, *row] for row in verdicts(times, errors, goal)]
    print_table(["case", "comparison", "speed-up", "error over the peer's", "target"], summary)


if __name__ == "__main__":
    main()
