"""Battery cells: voltage error on the Panasonic logs, and speed beside PyBaMM."""

import math
import time
from functools import partial

import numpy as np
from scipy.io import loadmat

import knotwise as kw
from knotwise.physics.cells import from_pybamm
from knotwise.physics.cells.parameter_sets import import_pybamm
from measuring import at_least, at_most, data_folder, duration, print_setting, print_table


def panasonic(folder, name):
    """Return a log as means over bins of one second."""
    path = folder / "panasonic_18650pf" / f"25degC_{name}.mat"
    rows = loadmat(path, squeeze_me=True, struct_as_record=False)["meas"]
    seconds, bins = np.unique(np.floor(rows.Time - rows.Time[0]), return_inverse=True)
    means = (np.bincount(bins, x) / np.bincount(bins) for x in (rows.Current, rows.Voltage))
    return kw.Log(*means, time=seconds, source=name)


def pybamm_solver(name, stamps, amperes, tolerance):
    """Return a call that solves PyBaMM's single-particle model, already set up, on 20 shells."""
    pybamm = import_pybamm()
    values, model = pybamm.ParameterValues(name), pybamm.lithium_ion.SPM()
    varying = pybamm.Interpolant(stamps, -amperes, pybamm.t)
    values["Current function [A]"] = varying if np.ptp(amperes) else -amperes[0]
    solver = pybamm.IDAKLUSolver(rtol=tolerance, atol=tolerance, output_variables=["Voltage [V]"])
    mesh = model.default_var_pts | {"r_n": 20, "r_p": 20}
    particles = "negative particle", "positive particle"
    shells = model.default_submesh_types | dict.fromkeys(particles, pybamm.Uniform1DSubMesh)
    methods = model.default_spatial_methods | {name: pybamm.FiniteVolume() for name in particles}
    simulation = pybamm.Simulation(
        model,
        parameter_values=values,
        var_pts=mesh,
        submesh_types=shells,
        spatial_methods=methods,
        solver=solver,
    )
    simulation.build()
    built = simulation.built_model
    return lambda: solver.solve(built, stamps[[0, -1]], t_interp=stamps)["Voltage [V]"].entries


def mid_drive(cell, logs, rows):
    """Return the errors of 2,000-row runs that start in the middle of the fitted logs."""
    runs = (log[start : start + 2000] for log in logs for start in range(300, 9000, 290))
    errors = [1e3 * cell.score(run, rows) for run in runs]
    return rows, float(np.median(errors)), max(errors)


def accuracy(folder):
    cycles = [panasonic(folder, name) for name in ("Cycle_1", "Cycle_2")]
    fits = {"cycles": cycles, "cycles and C/20": [*cycles, panasonic(folder, "C20_OCV")]}
    for label, logs in fits.items():
        cell = kw.fit_cell(logs)
        errors = {name: 1e3 * cell.score(panasonic(folder, name)) for name in ("US06", "HWFTa")}
        print_table((label, "mV", "target"), [(n, e, at_most(e, 12)) for n, e in errors.items()])
        print_table(
            ("warm-up rows in mid-drive", "median, mV", "largest, mV"),
            [mid_drive(cell, cycles, rows) for rows in (20, 100, 300)],
        )


def race(label, amperes):
    """Time PyBaMM at the loosest tolerance that is within 0.1 mV, in turns, by processor time."""
    ours = partial(from_pybamm("Chen2020").simulate, amperes, 1.0)
    for tolerance in 10.0 ** -np.arange(3, 10):
        theirs = pybamm_solver("Chen2020", np.arange(float(len(amperes))), amperes, tolerance)
        if (gap := 1e3 * float(np.abs(theirs() - ours()).max())) <= 0.1:
            break
    best = [math.inf, math.inf]
    for side, call in [(0, theirs), *[(1, ours)] * 3] * 5:
        start = time.process_time()
        call()
        best[side] = min(best[side], time.process_time() - start)
    ratio = best[0] / best[1]
    return label, *map(duration, best), ratio, at_least(ratio, 20), gap, at_most(gap, 0.1)


if __name__ == "__main__":
    accuracy(data_folder(__doc__))
    print_setting("pybamm", "numba")
    loads = {
        "constant": np.full(3601, -2.5),
        "sine": -2.5 + 2.0 * np.sin(np.arange(3601) / 20),
        "pulses": np.random.default_rng(0).uniform(-5, 0, 361).repeat(10)[:3601],
    }
    headings = "current", "PyBaMM", "knotwise", "ratio", "target", "gap, mV", "target"
    print_table(headings, [race(*load) for load in loads.items()])
