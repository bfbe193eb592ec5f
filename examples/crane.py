"""Calibrate a crane's drive from 2.4 s of positions, then move its load with little swing."""

import matplotlib.pyplot as plt
import numpy as np

import knotwise as kw

# The state is the trolley's position and speed, and the rope's angle and rate.
rates = [[0, 1, 0, 0], [0, -0.8, 2.94, 0], [0, 0, 0, 1], [0, 1, -15.94, 0]]
crane = kw.Mechanics.from_continuous(rates, [0, 3, 0, -3.75], [[1, 0, 0, 0], [0, 0, 1, 0]], dt=0.05)
load, angle = np.array([1, 0, 0.8, 0]), np.array([0, 0, 1, 0])
rng = np.random.default_rng(0)


def run(choose, steps):
    """Stand in for the real crane, whose drive has a dead zone, unequal gains and a lag."""
    state, force, rows = np.zeros(4), 0.0, []
    for step in range(steps):
        sensors = crane.c @ state + rng.normal(0, 5e-4, 2)
        command = choose(step, sensors)
        rows.append((command, sensors, state))
        drive = 1.2 * max(command - 0.2, 0) + 0.9 * min(command + 0.1, 0)
        state, force = crane.a @ state + crane.b * force, 0.5 * force + 0.5 * drive
    return [np.array(column) for column in zip(*rows, strict=True)]


jog = np.repeat(np.outer([0.4, 1.0, 0.1, 0.8, 0.25, 0.6], [1, -1]), 4)
commands, sensors, _ = run(lambda step, _: jog[step], len(jog))
model = kw.fit_actuator(kw.Log(commands, sensors, dt=0.05), mechanics=crane)

figure, (position, swing) = plt.subplots(2, sharex=True)
for name, limits in {"free": [], "swing limited": [(angle, -0.15, 0.15)]}.items():
    controller = kw.PredictiveController(model, crane, track=load, limits=limits)
    _, _, states = run(lambda _, sensors, c=controller: c.step(1.0, sensors), 120)
    position.plot(0.05 * np.arange(120), states @ load, label=name)
    swing.plot(0.05 * np.arange(120), states @ angle)
position.set(ylabel="load position (m)")
position.legend()
swing.set(xlabel="time (s)", ylabel="swing (rad)")
figure.savefig("crane.png")
