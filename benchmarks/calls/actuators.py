"""Fitting, running and comparing actuator models."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline, make_lsq_spline
from scipy.optimize import least_squares
from scipy.signal import lfilter, ss2tf
from scipy.stats import qmc

import knotwise as kw
from baselines import fit_curve_and_lag, free_run_rmse
from peers import scipy_least_squares, scipy_projection

from .case import case
from .plants import (
    DT,
    float_on_spring,
    pump,
    pump_fleet,
    pump_log,
    pump_model,
    pump_prior,
    pump_table,
)

KNOTS = np.pad(np.linspace(1000, 2000, 12), 3, mode="edge")


def scripted(log):
    return scipy_projection(log.command, log.output, 12)


@case("`fit_actuator`", 1000, "rows", peer="SciPy projection, with a search for the delay")
def fit(rows):
    record = pump(rows)
    return partial(kw.fit_actuator, kw.Log(*record)), partial(fit_curve_and_lag, [record])


@case('`fit_actuator`, `"lag"`', 1000, "rows", peer="SciPy projection")
def fit_lag(rows):
    log = pump_log(rows)
    return partial(kw.fit_actuator, log, dynamics="lag"), partial(scripted, log)


@case('`fit_actuator`, `"static"`', 1000, "rows", peer="`make_lsq_spline`, 12 knots")
def fit_static(rows):
    rng = np.random.default_rng(1)
    widths = rng.uniform(1000, 2000, rows)
    flows = pump_model().curve(widths) + rng.normal(0.0, 0.15, rows)

    def peer():
        order = np.argsort(widths)
        return make_lsq_spline(widths[order], flows[order], KNOTS)

    return partial(kw.fit_actuator, kw.Log(widths, flows), dynamics="static"), peer


@case("`fit_actuator`, `prior=`", 24, "rows", peer="SciPy `least_squares`")
def fit_with_prior(rows):
    log = pump_log(rows, seed=500)
    peer = partial(scipy_least_squares, log.command, log.output, 8)
    return partial(kw.fit_actuator, log, prior=pump_prior()), peer


@case("`fit_actuator`, `mechanics=`", 200, "rows", peer="SciPy `least_squares`")
def fit_through_mechanics(rows):
    mechanics = kw.Mechanics.from_continuous(*float_on_spring(), dt=DT)
    widths = pump(rows)[0]
    heights = mechanics.simulate(pump_model().simulate(widths))[:, 0]
    heights += np.random.default_rng(2).normal(0.0, 1e-4, rows)

    def peer():
        top, bottom = ss2tf(mechanics.a, mechanics.b[:, None], mechanics.c, [[0.0]])
        design = BSpline.design_matrix(widths, KNOTS, 3)

        def errors(p):
            flows = lfilter([0, 1 - p[0]], [1, -p[0]], design @ p[2:], zi=p[1:2])[0]
            return lfilter(top[0], bottom, flows) - heights

        return least_squares(errors, np.r_[0.5, 0.0, np.linspace(0, 30, 14)], method="lm")

    return partial(kw.fit_actuator, kw.Log(widths, heights, DT), mechanics=mechanics), peer


@case("`Actuator.simulate`", 1000, "rows", peer="`BSpline` and `lfilter`")
def simulate(rows):
    (widths, flows), peer = pump(rows), scripted(pump_log(2000))
    return [partial(model.simulate, widths, flows[:20]) for model in (pump_model(), peer)]


@case("`Actuator.score`", 1000, "rows", peer="`BSpline` and `lfilter`")
def score(rows):
    peer = partial(free_run_rmse, scripted(pump_log(2000)), [pump(rows)])
    return partial(pump_model().score, pump_log(rows)), peer


@case("`Actuator.curve`", 1000, "points", peer="`BSpline`")
def curve(points):
    widths = np.random.default_rng(3).uniform(1000, 2000, points)
    return partial(pump_model().curve, widths), partial(scripted(pump_log(2000)).spline, widths)


@case("`Actuator.inverse`", 1000, "points", peer="`numpy.interp`, 1,001 points")
def inverse(points):
    model, flows = pump_model(), np.random.default_rng(4).uniform(0, 40, points)
    widths = np.linspace(*model.command_range, 1001)
    return partial(model.inverse, flows), partial(np.interp, flows, model.curve(widths), widths)


@case("`learn_prior`", 2, "units", peer="SciPy projection for each, and an SVD")
def learn_prior(units):
    logs = pump_fleet(units)
    curves = lambda: [scripted(log).spline(KNOTS) for log in logs]  # noqa: E731
    return partial(kw.learn_prior, logs, dynamics="lag"), lambda: np.linalg.svd(curves())


@case("`fit_fleet`", 4, "logs", peer="pandas and the SciPy search, with no report")
def fit_fleet(units):
    write_fleet(units)

    def ours():
        shutil.rmtree("fleet", ignore_errors=True)
        kw.fit_fleet("logs", "fleet")

    def peer():
        for table in map(pd.read_csv, Path("logs").iterdir()):
            fit_curve_and_lag([(table.command.to_numpy(), table.output.to_numpy())])

    return ours, peer


def write_fleet(units):
    Path("logs").mkdir()
    for unit, gain in enumerate(np.linspace(0.8, 1.2, units)):
        pump_table(400, unit, gain=gain).to_csv(f"logs/{unit}.csv", index=False)


@case("`excitation`", 200, "rows", peer="held Sobol levels, from SciPy")
def excitation(rows):
    def peer():
        return np.repeat(1000 + 1000 * qmc.Sobol(1, seed=0).random(rows // 4), 4)

    return partial(kw.excitation, (1000, 2000), rows, settling_rows=20), peer


@case("`next_commands`", 2, "rows", yardstick="one SciPy fit of 200 rows")
def next_commands(rows):
    return partial(kw.next_commands, pump_prior(), rows=rows), partial(scripted, pump_log(200))


def scripted_distance(first, second, widths):
    return np.std(first.simulate(widths, [0.0]) - second.simulate(widths, [0.0]))


@case("`distance`", 1, "pairs", peer="both models run by SciPy on 1,000 rows")
def distance(pairs):
    ours, widths = (pump_model(), pump_model(0.9)), pump(1000)[0]
    theirs = [scripted(pump_log(2000, gain=gain)) for gain in (1.0, 0.9)]
    return (
        lambda: [kw.distance(*ours) for _ in range(pairs)],
        lambda: [scripted_distance(*theirs, widths) for _ in range(pairs)],
    )


@case("`nearest`", 2, "units", peer="the same, for each unit")
def nearest(units):
    known, widths = [scripted(log) for log in pump_fleet(units)], pump(1000)[0]
    return (
        partial(kw.nearest, pump_model(), pump_prior(units)),
        lambda: min(scripted_distance(known[0], other, widths) for other in known),
    )
