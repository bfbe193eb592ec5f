"""`fit_motion` on two real mechanisms, and the speed of its weak form against PySINDy's."""

import math
import time
import warnings
from functools import partial

import numpy as np
import pysindy
from scipy.io import loadmat
from threadpoolctl import threadpool_limits

import knotwise as kw
from measuring import at_least, at_most, data_folder, duration, print_setting, print_table

TRIMS = ((100, 0), (500, 0), (0, 500), (1000, 1000))


def positioner(folder):
    """Return the training and test logs of EMPS."""
    files = (loadmat(folder / "emps" / name) for name in ("DATA_EMPS.mat", "DATA_EMPS_PULSES.mat"))
    return [[kw.Log(35.15065188 * f["vir"].ravel(), f["qm"].ravel(), dt=0.001)] for f in files]


def pendulum(folder):
    """Return the training and test swings, as angles only."""
    file = loadmat(next((folder / "free_swing_pendulum").glob("*.mat")))
    swings = (file[name].ravel() for name in ("Y_id", "Y_vad"))
    return [[kw.Log(np.zeros(y.shape[1]), y[0], dt=0.001) for y in part] for part in swings]


def least_cpu_times(*calls, rounds=5):
    """Return each call's least processor time, which other jobs on the machine do not add to."""
    best = [math.inf] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            start = time.process_time()
            call()
            best[index] = min(best[index], time.process_time() - start)
    return best


def accuracy(name, train, test, warmup, plain, target):
    """Return the test errors of the weak form, of two named friction laws and of the default."""
    weak = kw.fit_motion(train, refine=False)
    textbook = kw.fit_motion(train, friction="coulomb", restoring=plain)
    smooth = kw.fit_motion(train, friction="spline")
    model = kw.fit_motion(train)
    errors = [1e3 * each.score(test, warmup) for each in (weak, textbook, smooth, model)]
    (seconds,) = least_cpu_times(partial(kw.fit_motion, train), rounds=2)
    return name, *errors, at_most(errors[-1], target), " and ".join(model.forms), duration(seconds)


def trimmed(name, train, test, warmup):
    """Return the test error with `TRIMS` taken off each training log, to show how firm it is."""
    fits = (kw.fit_motion([log[first : len(log) - last] for log in train]) for first, last in TRIMS)
    return name, *(1e3 * model.score(test, warmup) for model in fits)


def weak_speed(name, log, tests):
    """Time both weak forms on `log`. PySINDy is given the velocity, and 20 terms or fewer."""
    times = log.dt * np.arange(len(log))
    states = np.column_stack([log.output, np.gradient(log.output, log.dt)])
    forces = np.array(log.command) if log.command.any() else None

    def peer():
        terms = pysindy.PolynomialLibrary(3)
        library = pysindy.WeakPDELibrary(terms, spatiotemporal_grid=times, K=tests)
        pysindy.SINDy(pysindy.STLSQ(1e-3), library).fit(states, t=times, u=forces)

    ours, theirs = least_cpu_times(partial(kw.fit_motion, log, refine=False), peer)
    return name, tests, duration(theirs), duration(ours), theirs / ours, at_least(theirs / ours, 5)


def main():
    warnings.filterwarnings("ignore", module="pysindy")
    folder = data_folder(__doc__)
    print_setting("numpy", "numba", "pysindy")
    axis, swings = positioner(folder), pendulum(folder)
    print_table(
        ("log", "weak form", "Coulomb", "spline", "default", "target", "laws chosen", "fit"),
        [
            accuracy("EMPS, mm", *axis, 20, "constant", 1.3),
            accuracy("pendulum, mrad", *swings, 200, "sine", 6.7),
        ],
    )
    print_table(
        ("rows cut from start, end", *(f"{first}, {last}" for first, last in TRIMS)),
        [trimmed("EMPS, mm", *axis, 20), trimmed("pendulum, mrad", *swings, 200)],
    )
    logs = {"EMPS": axis[0][0], "one swing": swings[0][0]}
    print_table(
        ("log", "PySINDy's test functions", "PySINDy", "knotwise", "ratio", "target"),
        [weak_speed(name, log, tests) for name, log in logs.items() for tests in (100, 500)],
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
