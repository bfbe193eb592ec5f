"""Simulate the log in motor.csv: a geared DC motor with a lopsided dead zone, a lag and noise.

python examples/simulate_motor.py > examples/motor.csv
"""

import numpy as np

PERIOD, TIME_CONSTANT = 0.02, 0.12  # seconds
DEAD_ZONE = (-18.0, 12.0)  # percent duty
NOISE = 2.5  # rpm


def steady_speed(duty):
    """Return the speed in rpm at which a duty in percent settles."""
    effort = duty - np.clip(duty, *DEAD_ZONE)
    return 360.0 * np.tanh(effort / 75.0)


def simulate(seed=0):
    """Return 1,000 rows of (time, duty, speed): 40 steps that cover the range in random order."""
    random = np.random.default_rng(seed)
    duty = np.repeat(random.permutation(np.linspace(-100.0, 100.0, 40).round()), 25)
    share = 1.0 - np.exp(-PERIOD / TIME_CONSTANT)
    speed = np.zeros(len(duty))
    for row, target in enumerate(steady_speed(duty[:-1])):
        speed[row + 1] = speed[row] + share * (target - speed[row])
    return np.arange(len(duty)) * PERIOD, duty, speed + random.normal(0.0, NOISE, len(duty))


if __name__ == "__main__":
    print("time (s),duty (%),speed (rpm)")
    for time, duty, speed in zip(*simulate(), strict=True):
        print(f"{time:.2f},{duty:.0f},{speed:.1f}")
