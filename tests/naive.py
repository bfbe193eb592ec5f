"""Slow, obvious twins of the fast kernels. They share no code with them."""

import numpy as np
from scipy.interpolate import BSpline


def spline(basis, coefficients):
    """The cardinal spline through SciPy, continued by lines."""
    knots = basis.low + basis.spacing * np.arange(-basis.degree, basis.cells + basis.degree + 1)
    inside = BSpline(knots, coefficients, basis.degree)

    def function(points):
        ends = np.clip(points, basis.low, basis.high - 1e-13 * basis.spacing)
        return inside(ends) + inside(ends, 1) * (points - ends)

    return function


def simulate(model, commands):
    """The equations in `knotwise.actuators.step`, from rest."""
    curve, lag = spline(model.spline.basis, model.spline.coefficients), model.dynamics

    def clip(value, ends):
        return float(np.clip(value, *ends)) if ends != (None, None) else float(value)

    play, velocity = commands[0], 0.0
    levels = [clip(curve(play), model.saturation)]
    for command in commands:
        play = clip(play, (command - model.backlash / 2, command + model.backlash / 2))
        gap = clip(curve(play), model.saturation) - levels[-1]
        velocity = lag.momentum * velocity + (lag.rise if gap > 0 else lag.fall) * gap
        velocity = clip(velocity, (lag.max_fall and -lag.max_fall, lag.max_rise))
        levels.append(levels[-1] + velocity)
    rows = np.arange(len(commands))
    read = np.interp(rows + 1 - lag.latency, np.arange(len(levels)), levels)
    return np.array([clip(level, model.sensor_range) for level in read])
