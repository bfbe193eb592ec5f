"""The generated C, compiled and held to Python."""

import math
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import knotwise as kw
from firmware import STRICT, converter, cortex_size, differences, propeller, refined
from knotwise.actuators import Dynamics
from knotwise.actuators.conditions import Condition
from knotwise.logs import Labels
from knotwise.logs.labels import Label
from knotwise.splines import Basis, Spline
from strategies import random_actuator

pytestmark = pytest.mark.usefixtures("compilers")

TARGETS = [(False, 1e-4), (True, 1e-10)]
OPTIONS = [{"slew": 0.05}, {"response_time": 0.05}, {"command_limits": (-1.3, 0.7)}, {}]
BOARD = """
#include <math.h>
#include "unit.h"
#include "unit_lookup.h"
int main(void)
{
    const float odd[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 0.0f, 1e-44f, 0.5f};
    unit_state state, device;
    int i;
    unit_init(&state);
    unit_init(&device);
    for (i = 0; i < 512; i++) {
        const float a = odd[i % 8], b = odd[i / 8 % 8];
        const float command = unit_step(&state, a, b), inverse = unit_inverse(&state, a);
        if (!(command >= UNIT_MIN_COMMAND && command <= UNIT_MAX_COMMAND)) return 1;
        if (inverse < UNIT_MIN_COMMAND || inverse > UNIT_MAX_COMMAND) return 2;
        if (i % 11 == 0) unit_take_over(&state, b);
        unit_simulate(&device, unit_curve(&device, b));
    }
    return unit_selftest() != 0 || unit_lookup(INT32_MIN) == unit_lookup(INT32_MAX);
}
"""


def random_model(seed):
    return random_actuator(np.random.default_rng(seed))


def conditioned(model, *names):
    labels = Labels(conditions=tuple(map(Label.parse, names)))
    return replace(model, labels=labels, conditions=(Condition(16.0, 0.08, -0.02),) * len(names))


def run_board(model, folder, compiler, **options):
    paths = kw.export.to_c(model, "unit", self_test=True, **options).write(folder)
    kw.export.to_lookup(model, "unit").write(folder)
    (folder / "main.c").write_text(BOARD)
    build = [*compiler.split(), *STRICT, "main.c", *paths[1:], "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    return subprocess.run([folder / "a.out"], env={"ASAN_OPTIONS": "detect_leaks=0"}).returncode


@pytest.mark.parametrize(("double", "target"), TARGETS)
def test_commands_match_python_over_100_000_steps(motor, double, target):
    for model in (motor, propeller(0.999)):
        assert differences(model, double).max() < target


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("double", "target"), TARGETS)
def test_random_models_match_python(seed, double, target):
    model = random_model(seed)
    errors = differences(model, double, 1500, **OPTIONS[seed % 4])
    if model.backlash:
        # Where the move is only rounding, Python may take either side of the gap.
        assert np.median(errors) < 0.1 * target
        slewed = "slew" in OPTIONS[seed % 4]
        assert slewed or errors.max() < model.backlash / np.ptp(model.command_range) + 0.01
    else:
        assert errors.max() < target


@pytest.mark.parametrize("seed", range(20, 32))
def test_curve_inverse_and_simulator_match_python(compiled, seed):
    model, points = random_model(seed), np.random.default_rng(seed).uniform(-1.5, 1.5, 300)
    unit = compiled(model, double=True, self_test=True)
    assert unit.library.unit_selftest() == 0
    for name in ("curve", "inverse", "simulate"):
        answers = [getattr(unit, name)(point) for point in points]
        assert_allclose(answers, getattr(model, name)(points), rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "spline",
    [
        Spline(Basis(0.0, 5.0, 1, 1, "polynomial"), [2.0, -1.0]),
        Spline(Basis(-9.0, -4.0, 1, 2, "polynomial"), [100.0, 100.5, 104.0]),
        Spline(Basis(0.0, 5.0, 1, 3, "polynomial"), [0.0, 0.0, 4.0, 3.0]),
        Spline(Basis(0.0, 5.0, 5, 1), [0.0, 1.0, 2.0, 2.0, 2.0, 3.0]),
    ],
)
def test_static_polynomial_turning_and_flat_curves(compiled, spline):
    model, outputs = kw.Actuator(spline), np.append(spline.coefficients, spline([-6.0, 1.3]))
    unit = compiled(model)
    assert_allclose([unit.inverse(output) for output in outputs], model.inverse(outputs), atol=1e-4)
    assert differences(model, True, 1000).max() < 1e-10


def test_stop_means_the_middle_of_a_fitted_dead_zone(compiled, motor):
    unit, python = compiled(motor, dt=0.005), motor.resample(0.005).compensator()
    calls = (
        [(0.0, 0.5)] * 3 + [(100.0, math.nan)] * 30 + [(math.nan, 90.0), *[(0.0, math.nan)] * 50]
    )
    commands = [unit.step(*call) for call in calls]
    assert_allclose(commands, [python.step(*call) for call in calls], atol=0.02)
    assert commands[0] == 0.0


def test_conditions_and_take_over(compiled):
    lag = Dynamics.from_poles(0.9, 0.5, latency=3.4)
    model = replace(propeller(), dynamics=lag, saturation=(None, 40.0))
    model = replace(model, spline=Spline(model.spline.basis, model.spline.coefficients + 30.0))
    model = conditioned(model, "Volts (V)")
    unit, python = compiled(model, True, slew=30.0), model.compensator(slew=30.0)
    assert unit.state[0] == 16.0
    unit.take_over(1400.0)
    python.reset(1400.0)
    for volts in [16.0, 15.0, math.nan, 17.0, -50.0, 14.0] * 20:
        unit.state[0] = volts
        assert unit.step(36.0, 35.0) == pytest.approx(python.step(36.0, 35.0, {"volts": volts}))
    assert unit.inverse(31.0) == pytest.approx(model.inverse(31.0, {"volts": 14.0}))


def test_limits_hold_where_a_float_cannot_spell_them(compiled):
    unit = compiled(propeller(), command_limits=(1000.1, 1900.3))
    assert 1900.29 < unit.step(99.0, 5.0) <= 1900.3
    assert 1000.1 <= unit.step(-99.0, 5.0) < 1000.11


@pytest.mark.parametrize("seed", [1, 8, 21, 26])
def test_sanitizers_find_nothing_on_absurd_inputs(tmp_path, seed):
    checks = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    model = conditioned(random_model(seed), "volts")
    assert run_board(model, tmp_path, f"gcc -std=c99 {checks}", **OPTIONS[seed % 4]) == 0


@pytest.mark.parametrize("compiler", ["gcc -std=c99 -O2", "g++ -std=c++11 -Os"])
def test_labels_stay_in_their_comments_and_identifiers(tmp_path, motor, compiler):
    names = ["int", "class", "level", "a b", "A-B", "9", "温度", "linux", "NAN", "x */ y (??/)"]
    model = conditioned(motor, *names)
    labels = replace(
        model.labels, command=Label("*/\n#error /*", "µs\\"), output=Label("??/", "°C")
    )
    assert run_board(replace(model, labels=labels), tmp_path, compiler) == 0
    header = (tmp_path / "unit.h").read_text(encoding="ascii")
    fields = "int_2 class_2 level_2 a_b a_b_2 condition_9 condition linux_2 nan x_y"
    assert " ".join(re.findall(r"float (\w+); /\*", header)) == fields


def test_the_self_test_notices_a_wrong_constant(tmp_path, motor):
    paths = kw.export.to_c(motor, "unit", self_test=True).write(tmp_path)
    paths[1].write_text(re.sub(r"(#define RISE +\S+)", r"\1 * 1.01f", paths[1].read_text()))
    (tmp_path / "main.c").write_text('#include "unit.h"\nint main(){return unit_selftest()/1000;}')
    subprocess.run(["gcc", "main.c", *paths[1:], "-lm"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode in (1, 2)


@pytest.mark.parametrize("seed", [None, 1, 2, 5])
def test_the_integer_table_keeps_its_bound_at_every_input(tmp_path, motor, seed):
    model = motor if seed is None else random_model(seed)
    table = kw.export.to_lookup(model, "unit")
    table.write(tmp_path)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "unit_lookup.h"\n'
        'int main(){for (int i = -40000; i < 40000; i++) printf("%d ", unit_lookup(i));}'
    )
    subprocess.run(["gcc", "main.c"], cwd=tmp_path, check=True)
    counts = np.array(subprocess.check_output([tmp_path / "a.out"]).split(), dtype=int)
    scale, bound = table.facts["command_scale"], table.facts["error_counts"]
    exact = scale * model.inverse(np.arange(-40000, 40000) / table.facts["output_scale"])
    assert np.abs(counts - exact).max() <= bound <= 1e-3 * scale * np.ptp(model.command_range)
    assert f"UNIT_LOOKUP_ERROR {bound}\n" in table.files["unit_lookup.h"]


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs arm-none-eabi-gcc")
def test_64_cells_and_a_lag_fit_a_small_chip(motor):
    for model in (refined(motor, 64), propeller(cells=64)):
        flash, ram = cortex_size(model)
        assert flash <= 2048
        assert ram <= 64


def test_slew_does_not_magnify_rounding_in_a_slow_ringing_device():
    assert differences(converter(), True, slew=0.002, response_time=50.0).max() < 1e-9


def test_c_idles_at_the_neutral_pulse_of_a_reversible_drive():
    spline = Spline(Basis(1000, 2000, 10, 1), [-3, -3, -2, -1, 0, 0, 0, 1, 2, 3, 3])
    model = kw.Actuator(spline, Dynamics.from_poles(0.7), dt=0.01)
    text = kw.export.to_c(model, "unit", double=True).files["unit.c"]
    origin = float(re.search(r"#define COMMAND_ZERO +([\d.]+)", text)[1])
    positions = re.search(r"const branch \w+ = {\s*{.*},\s*{(.*) }}", text)[1]
    assert_allclose(np.array(positions.split(","), float) + origin, [1100, 1500, 1900])
