"""The C export against Python over 100,000 steps, and its size on a Cortex-M4F."""

import ctypes
import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

import knotwise as kw
from knotwise.actuators import Dynamics, step
from knotwise.splines import Basis, Spline
from measuring import at_most, print_setting, print_table

ROOT = Path(__file__).parents[1]
STRICT = "-Wall -Wextra -Werror -pedantic -Wshadow -Wconversion -Wdouble-promotion".split()  # noqa: SIM905
CORTEX = "-Os -std=c99 -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16".split()  # noqa: SIM905
STEPS = 100_000
SLEWED = "the same, with slew and response time"


class Compiled:
    """An exported model, built with gcc and loaded. Its methods are the C functions."""

    def __init__(self, model, double=False, **options):
        with tempfile.TemporaryDirectory() as folder:
            paths = kw.export.to_c(model, "unit", double=double, **options).write(folder)
            build = ["gcc", "-std=c99", *STRICT, "-shared", "-fPIC", "-o", f"{folder}/unit.so"]
            subprocess.run([*build, *paths[1:], "-lm"], check=True)
            self.library = ctypes.CDLL(f"{folder}/unit.so")
        number = ctypes.c_double if double else ctypes.c_float
        self.state = (number * (100 + int(model.dynamics.latency)))()
        counts = {"init": 0, "step": 2, "take_over": 1, "curve": 1, "inverse": 1, "simulate": 1}
        for name, count in counts.items():
            function = getattr(self.library, f"unit_{name}")
            function.argtypes, function.restype = [ctypes.c_void_p, *[number] * count], number
            setattr(self, name, lambda *numbers, call=function: call(self.state, *numbers))
        self.init()


def scenario(model, steps, seed=0):
    """Return targets that step, swing and pass both ends, and a sensor's noise with gaps."""
    random = np.random.default_rng(seed)
    least, most = sorted(model.curve(model.spline.branch()))
    hold = min(int(max(60, 3 / model.dynamics.rise)), steps // 10)
    shares = np.repeat(random.uniform(-0.05, 1.05, steps // hold + 1), hold)[:steps]
    shares += 0.05 * np.sin(np.arange(steps) * 6.0 / hold) * (np.arange(steps) // hold % 3 == 1)
    noise = random.normal(0.0, 0.002 * (most - least), steps)
    noise[random.random(steps) < 0.02] = np.nan
    return (least + shares * (most - least)).astype(np.float32).tolist(), noise.tolist()


def closed_loop(controller, model, targets, noise, double):
    """Return commands and readings while `controller` drives a device 5% weaker than `model`."""
    form, table, rounded = model.form, model.spline.table, float if double else np.float32
    command = float(np.mean(model.command_range))
    state = command, float(model.curve(command)), 0.0
    offset, rows = 0.05 * state[1], max(int(model.dynamics.latency), 1)
    waiting, history = deque([state[1]] * rows, rows), []
    for target, error in zip(targets, noise, strict=True):
        reading = float(rounded(waiting[0] + error))
        command = controller.step(target, reading)
        state = step.step(form, table, *state, command, 0.95, offset)
        waiting.append(step.sense(form, *state[1:]))
        history.append((command, reading))
    return np.array(history).T


def differences(model, double, steps=STEPS, **options):
    """Return C's commands less Python's as shares of their range: replayed, and in its own loop."""
    targets, noise = scenario(model, steps)
    commands, readings = closed_loop(model.compensator(**options), model, targets, noise, double)
    unit = Compiled(model, double, **options)
    replayed = [unit.step(*pair) for pair in zip(targets, readings.tolist(), strict=True)]
    unit.init()
    own = closed_loop(unit, model, targets, noise, double)[0]
    return np.abs([replayed - commands, own - commands]) / np.ptp(model.command_range)


def cortex_size(model, **options):
    """Return the bytes of flash and of RAM for the whole object file and one state."""
    with tempfile.TemporaryDirectory() as folder:
        kw.export.to_c(model, "unit", **options).write(folder)
        Path(folder, "board.c").write_text('#include "unit.c"\nunit_state state;\n')
        subprocess.run(
            ["arm-none-eabi-gcc", *CORTEX, *STRICT, "-c", "board.c"], cwd=folder, check=True
        )
        report = subprocess.check_output(["arm-none-eabi-size", "board.o"], cwd=folder, text=True)
    text, data, zeroed = map(int, report.splitlines()[1].split()[:3])
    return text + data, data + zeroed


def propeller(pole=0.9, cells=16):
    """Return thrust in newtons against a pulse of 1000 to 2000 microseconds."""
    basis = Basis(1000.0, 2000.0, cells)
    signal = (basis.centres - 1000.0) / 1000.0
    curve = Spline(basis, 12.0 * (0.6 * signal**2 + 0.4 * signal))
    return kw.Actuator(curve, Dynamics.from_poles(pole), 0.01)


def converter():
    """Return a slow device that rings, as a buck converter does at a high sample rate."""
    curve = Spline(Basis(2.19, 2.52, 1, 1), np.array([14.52, 11.92]))
    return kw.Actuator(curve, Dynamics(0.003, 0.003, 0.9785))


def refined(model, cells):
    basis = Basis(*model.command_range, cells)
    return replace(model, spline=Spline(basis, model.spline(basis.centres)))


def main():
    sys.path.append(str(ROOT / "tests"))
    from strategies import random_actuator

    print_setting("numpy")
    motor = kw.fit_actuator(
        kw.read_log(ROOT / "examples/motor.csv", command="duty", output="speed")
    )
    randoms = [random_actuator(np.random.default_rng(seed)) for seed in range(40)]
    groups = {
        "`examples/motor.csv`, with its dead zone": [motor],
        "propeller, 1000 to 2000 µs, pole 0.9": [propeller()],
        "the same, pole 0.99": [propeller(0.99)],
        "the same, pole 0.999": [propeller(0.999)],
        "ringing converter": [converter()],
        SLEWED: [converter()],
        "random, with plateaus": [model for model in randoms if not model.backlash],
        "random, with plateaus and backlash": [model for model in randoms if model.backlash],
    }
    rows = []
    for double, target in ((False, 1e-4), (True, 1e-10)):
        for title, models in groups.items():
            options = {"slew": 0.002, "response_time": 50.0} if title == SLEWED else {}
            errors = np.array([differences(model, double, **options) for model in models])
            row = [title, "double" if double else "float"]
            for run in errors.transpose(1, 0, 2):
                met = f"{(run.max(axis=1) <= target).sum()} of {len(models)}"
                row += [f"{run.max():.1e}", met, f"{(run > target).mean():.3%}"]
            rows.append(row)
    columns = ["worst", "models within target", "steps beyond"]
    print_table(
        ["model", "type", "replayed: worst", *columns[1:], "own loop: worst", *columns[1:]], rows
    )

    sizes = {
        f"motor, {motor.spline.basis.cells} cells": cortex_size(motor),
        "motor, 64 cells": cortex_size(refined(motor, 64)),
        "propeller, 64 cells": cortex_size(propeller(cells=64)),
    }
    rows = [
        [title, flash, at_most(flash, 2048), ram, at_most(ram, 64)]
        for title, (flash, ram) in sizes.items()
    ]
    largest = np.max([cortex_size(model, slew=0.05) for model in randoms], axis=0)
    rows.append(["the largest random model, with slew", largest[0], "", largest[1], ""])
    print()
    print_table(["Cortex-M4F", "flash (B)", "target", "RAM (B)", "target"], rows)


if __name__ == "__main__":
    main()
