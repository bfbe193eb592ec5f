"""Mechanisms, cells and history predictors."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import least_squares
from scipy.signal import lfilter

import knotwise as kw

from .case import case
from .plants import battery, mixer, slide, slide_run


@case("`fit_motion`", 1000, "rows", peer="SciPy `least_squares`, four parameters")
def fit_motion(rows):
    forces, positions = slide(rows)

    def errors(parameters):
        return slide_run(parameters, forces, positions[0]) - positions

    peer = partial(least_squares, errors, [2.0, 3.0, 0.3, 25.0], bounds=(0.01, np.inf))
    return partial(kw.fit_motion, kw.Log(forces, positions, 0.01)), peer


@case("`Motion.simulate`", 1000, "rows", peer="a Python loop")
def run_motion(rows):
    model, (forces, positions) = kw.fit_motion(kw.Log(*slide(2000), 0.01)), slide(rows)
    peer = partial(slide_run, [3.0, 2.0, 0.7, 35.0], forces, 0.0)
    return partial(model.simulate, forces, positions[:20]), peer


def circuit(parameters, amperes):
    """Return the volts of a polynomial open-circuit curve, a resistor and two RC pairs."""
    volts = np.polyval(parameters[5:], np.cumsum(amperes) / len(amperes)) + parameters[0] * amperes
    for resistance, lag in parameters[1:5].reshape(2, 2):
        pole = np.exp(-np.exp(-lag))
        volts += resistance * lfilter([1 - pole], [1, -pole], amperes)
    return volts


CIRCUIT = np.r_[0.02, 0.01, 1.0, 0.01, 4.0, np.zeros(7), 3.7]


@case("`fit_cell`", 1000, "rows", peer="SciPy `least_squares`, two RC pairs")
def fit_cell(rows):
    amperes, volts = battery(rows)
    peer = partial(least_squares, lambda p: circuit(p, amperes) - volts, CIRCUIT, method="lm")
    return partial(kw.fit_cell, kw.Log(amperes, volts, 1.0)), peer


@case("`Cell.simulate`", 1000, "rows", peer="`lfilter`, two RC pairs from a known start")
def run_cell(rows):
    amperes, volts = battery(rows)
    cell = kw.fit_cell(kw.Log(amperes, volts, 1.0))
    return partial(cell.simulate, amperes, volts[:20]), partial(circuit, CIRCUIT, amperes)


def lagged_splines(inputs, outputs):
    """Return a predictor from scikit-learn's splines of the last four rows."""
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import SplineTransformer

    splines = SplineTransformer(n_knots=8).fit(inputs)

    def design(rows):
        return sliding_window_view(splines.transform(rows), 4, axis=0).reshape(len(rows) - 3, -1)

    ridge = RidgeCV().fit(design(inputs), outputs[3:])
    return lambda rows: ridge.predict(design(rows))


@case("`fit_history`, `Record`", 1000, "rows", peer="scikit-learn, told the window")
def fit_history(rows):
    record = mixer(rows)
    return lambda: kw.fit_history(kw.Record(*record)), partial(lagged_splines, *record)


@case("`History.simulate`", 1000, "rows", peer="scikit-learn")
def run_history(rows):
    record, inputs = mixer(2000), mixer(rows)[0]
    model = kw.fit_history(kw.Record(*record))
    return partial(model.simulate, inputs), partial(lagged_splines(*record), inputs)
