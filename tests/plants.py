"""Simulated devices in plain Python, and a loop to close around a model."""

import numpy as np

from knotwise.actuators import step


def steps(rng, rows, hold=(5, 40), low=-1.0, high=1.0):
    return np.repeat(rng.uniform(low, high, rows), rng.integers(*hold, rows))[:rows]


def bent(u):
    return np.tanh(1.3 * u) + 0.15 * u**2


def dead_zone(u):
    return 1.2 * np.maximum(u - 0.2, 0) + 0.9 * np.minimum(u + 0.15, 0)


def run(commands, curve=bent, pole=0.8, fall=None, second=0.0, delay=0, rate=np.inf, gap=0.0):
    """Row k holds the output before command k acts; `delay=-1` reads after it acts."""
    play = commands[0]
    level = previous = float(curve(play))
    outputs = [level] * (delay + 1)
    for command in commands:
        play = min(max(play, command - gap / 2), command + gap / 2)
        drive = float(curve(play))
        first = pole if fall is None or drive > level else fall
        total, product = (first + second).real, (first * second).real
        following = total * level - product * previous + (1 - total + product) * drive
        previous, level = level, level + min(max(following - level, -rate), rate)
        outputs.append(level)
    return np.array(outputs[: len(commands)])


RINGING = 0.9 * np.exp(0.25j)
DEVICES = {
    "lag": ({}, set()),
    "dead zone": ({"curve": dead_zone}, set()),
    "decreasing": ({"curve": lambda u: 3 - bent(u)}, set()),
    "same row": ({"delay": -1, "pole": 0.5}, set()),
    "dead time": ({"delay": 7}, {"dead time"}),
    "long dead time": ({"delay": 60}, {"dead time"}),
    "two poles": ({"pole": 0.9, "second": 0.75}, {"second pole"}),
    "ringing": ({"pole": RINGING, "second": RINGING.conjugate()}, {"second pole"}),
    "unequal": ({"pole": 0.6, "fall": 0.9}, {"unequal rise and fall"}),
    "rate limit": ({"pole": 0.5, "rate": 0.08}, {"rate limit"}),
    "backlash": ({"gap": 0.15}, {"backlash"}),
    "saturation": ({"curve": lambda u: np.clip(1.8 * u, -1, 1.1)}, {"saturation"}),
    "turning": ({"curve": lambda u: u - 3 * np.maximum(u - 0.5, 0) ** 2}, {"turning curve"}),
    "everything": (
        {"curve": dead_zone, "delay": 4, "rate": 0.1, "gap": 0.1, "pole": 0.6, "fall": 0.8},
        {"dead time", "rate limit", "backlash", "unequal rise and fall"},
    ),
}


def close_loop(device, controller, targets, noise=0.0):
    """Return the outputs and commands of a model, used as the device, under `controller`."""
    rng, form, table = np.random.default_rng(0), device.form, device.spline.table
    state, commands = (0.0, float(device.curve(0.0)), 0.0), []
    outputs = [state[1]] * max(int(device.dynamics.latency), 1)
    for row, target in enumerate(targets):
        commands.append(controller(target, outputs[row] + noise * rng.normal()))
        state = step.step(form, table, *state, commands[-1], 1.0, 0.0)
        outputs.append(step.sense(form, *state[1:]))
    return np.array(outputs[: len(targets)]), np.array(commands)
