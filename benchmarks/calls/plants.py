"""Simulated machines that no other benchmark, and no default, was made for."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import knotwise as kw

DT = 0.004
BOUNDS = ((0.0, 20.0), (0.0, 12.0))


def pump(rows, seed=0, gain=1.0, low=1000.0, high=2000.0):
    """Return the pulse widths and flows of a pump with a threshold, a power law and a lag."""
    rng = np.random.default_rng([seed, 91])
    widths = np.repeat(rng.uniform(low, high, rows), rng.integers(2, 12, rows))[:rows]
    drives = 40.0 * gain * (np.maximum(widths - 1120.0, 0.0) / 880.0) ** 1.6
    flows = lfilter([0.0, 0.12], [1.0, -0.88], drives, zi=drives[:1])[0]
    return widths, flows + rng.normal(0.0, 0.15, rows)


def pump_log(rows, seed=0, **how):
    return kw.Log(*pump(rows, seed, **how), dt=DT)


def pump_table(rows, seed=0, **how):
    widths, flows = pump(rows, seed, **how)
    columns = {"time": DT * np.arange(rows), "command": widths, "output": flows}
    return pd.DataFrame(columns).round(4)


def pump_fleet(units, rows=200):
    gains = np.random.default_rng(92).uniform(0.8, 1.2, units)
    return [pump_log(rows, seed, gain=gain) for seed, gain in enumerate(gains, 1)]


@cache
def pump_model(gain=1.0):
    return kw.fit_actuator(pump_log(2000, gain=gain))


@cache
def pump_prior(units=20):
    return kw.learn_prior(pump_fleet(units))


def float_on_spring():
    """Return the continuous matrices of a damped float that the flow lifts."""
    return np.array([[0.0, 1.0], [-90.0, -4.0]]), np.array([[0.0], [3.0]]), np.array([[1.0, 0.0]])


def slide(rows):
    """Return the forces and positions of 3 kg on a spring, with dry and viscous friction."""
    rng = np.random.default_rng(93)
    forces = np.repeat(rng.uniform(-9.0, 9.0, rows), 30)[:rows]
    return forces, slide_run([3.0, 2.0, 0.7, 35.0], forces, 0.0) + rng.normal(0.0, 5e-5, rows)


def slide_run(parameters, forces, start, dt=0.01):
    """Return the positions of the textbook model, integrated as a script would."""
    mass, viscous, dry, stiffness = map(float, parameters)
    position, speed, positions = float(start), 0.0, []
    for force in forces.tolist():
        positions.append(position)
        friction = viscous * speed + dry * speed / (abs(speed) + 0.005)
        change = dt * (force - friction - stiffness * position) / mass
        position, speed = position + dt * (speed + change / 2), speed + change
    return np.array(positions)


def battery(rows):
    """Return the amperes and volts of one discharge of a cell with two relaxations."""
    rng = np.random.default_rng(94)
    amperes = np.repeat(rng.normal(-1.2, 2.5, rows), 8)[:rows]
    charge = 0.95 + 0.7 * np.cumsum(amperes) / (1.2 * rows)
    relaxing = sum(r * lfilter([1 - p], [1, -p], amperes) for r, p in ((0.012, 0.9), (0.02, 0.99)))
    volts = 3.3 + 0.5 * charge + 0.35 * charge**3 + 0.025 * amperes + relaxing
    return amperes, volts + rng.normal(0.0, 1e-3, rows)


def mixer(rows):
    """Return three inputs, and two outputs that follow bent functions of them."""
    rng = np.random.default_rng(95)
    inputs = lfilter([0.5], [1.0, -0.7], rng.normal(size=(rows, 3)), axis=0)
    drives = np.column_stack([np.sin(2 * inputs[:, 0]) + inputs[:, 2], np.abs(inputs[:, 1])])
    outputs = lfilter([0.1, 0.4, 0.3, 0.2], [1.0], drives, axis=0)
    return inputs, outputs + rng.normal(0.0, 0.02, outputs.shape)


def posts(count):
    """Return discs that cover about 4% of the map, away from the start, goal and regions."""
    rng = np.random.default_rng(96)
    centres = rng.uniform((4.0, 0.0), (16.0, 9.0), (count, 2))
    return np.column_stack([centres, np.full(count, (3.0 / count) ** 0.5)])
