"""Folders of simulated logs, and a way to kill the worker that reads one."""

import os
from pathlib import Path

import numpy as np

import plants


def write_unit(path, gain=1.0, seed=0, rows=150):
    rng = np.random.default_rng(seed)
    commands = np.r_[-1.0, 1.0, plants.steps(rng, rows - 2, (2, 8))]
    outputs = gain * plants.run(commands, pole=0.7) + rng.normal(0.0, 0.005, rows)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack([0.1 * np.arange(rows), commands, outputs])
    np.savetxt(path, table, "%.5f", ",", header="time (s),pwm,speed (rpm)", comments="")


def write_fleet(folder, units=8):
    for number, gain in enumerate(np.linspace(0.9, 1.1, units)):
        write_unit(Path(folder, f"unit{number}.csv"), gain, number)
    return Path(folder)


class Fatal:
    """The name "pwm", which kills the first process to read it after the file `fuse` appears."""

    def __init__(self, fuse):
        self.fuse = fuse

    def __repr__(self):
        return "'pwm'"

    def __str__(self):
        try:
            self.fuse.unlink()
        except FileNotFoundError:
            return "pwm"
        os._exit(1)


def die_on_three(item):
    return os._exit(1) if item == "3" else int(item) ** 2
