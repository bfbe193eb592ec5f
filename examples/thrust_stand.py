"""From a simulated thrust-stand log to firmware, autopilot settings and a plot.

python examples/thrust_stand.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import knotwise as kw

PERIOD, TIME_CONSTANT, NOISE = 0.01, 0.06, 0.03  # seconds, seconds, newtons
folder = Path(sys.argv[1] if len(sys.argv) > 1 else "firmware")
random = np.random.default_rng(0)


def stand(thrust, pulse, volts):
    """Return the thrust one period later, of a rotor that starts to turn at 1080 microseconds."""
    throttle = max(pulse - 1080.0, 0.0) / 920.0
    steady = 12.0 * throttle**1.7 * (volts / 16.0) ** 2
    return steady + (thrust - steady) * np.exp(-PERIOD / TIME_CONSTANT)


pulses = np.repeat(random.permutation(np.linspace(1000.0, 2000.0, 50)), 30)
volts = np.linspace(16.8, 14.4, len(pulses))
thrust = np.zeros(len(pulses))
for row in range(len(pulses) - 1):
    thrust[row + 1] = stand(thrust[row], pulses[row], volts[row])
thrust += random.normal(0.0, NOISE, len(pulses))
log = kw.Log(pulses, thrust, dt=PERIOD, conditions={"volts": volts})

model = kw.fit_actuator(log, dynamics="lag")
px4 = kw.export.to_px4(model, "rotor")
for export in (kw.export.to_c(model, "rotor", response_time=0.02, self_test=True), px4):
    print(*export.write(folder), export.facts, sep="\n")

# In flight there is no load cell, so the compensator runs on the battery's voltage alone.
compensator, factor = model.compensator(response_time=0.02), px4.facts["THR_MDL_FAC"]
targets, battery = np.repeat([2.0, 6.0, 4.0, 8.0, 1.0], 40), 14.6
grid = np.linspace(0.0, 1.0, 201)
parabola = model.curve(2000.0) * (factor * grid**2 + (1.0 - factor) * grid)
flown = np.full((len(targets) + 1, 2), targets[0])
for row, target in enumerate(targets):
    ours = compensator.step(target, conditions={"volts": battery})
    theirs = 1000.0 + 1000.0 * np.interp(target, parabola, grid)
    flown[row + 1] = stand(flown[row, 0], ours, battery), stand(flown[row, 1], theirs, battery)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(pulses[29::30], thrust[29::30], ".", color="grey", label="settled readings")
left.plot(1000.0 + 1000.0 * grid, model.curve(1000.0 + 1000.0 * grid), label="fitted curve")
left.plot(1000.0 + 1000.0 * grid, parabola, label=f"THR_MDL_FAC = {factor}")
left.set(xlabel="pulse (µs)", ylabel="thrust (N)", title="On the stand, as the battery drains")
time = PERIOD * np.arange(len(targets))
right.plot(time, targets, "--", color="grey", label="target")
right.plot(time, flown[1:], label=["compensator", "THR_MDL_FAC alone"])
right.set(xlabel="time (s)", ylabel="thrust (N)", title=f"With no sensor, at {battery} V")
left.legend()
right.legend()
figure.savefig(folder / "thrust_stand.png")
