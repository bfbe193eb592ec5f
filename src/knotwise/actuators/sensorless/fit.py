"""From logs of the sensors to a model of the force."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Range
from ..._core.errors import FitError
from ..._core.solvers import solve_quadratic
from ..._model import sources
from ...logs import Label, Log
from ...splines import Basis, Spline
from ..dynamics import Dynamics
from ..evidence import Evidence
from ..mechanics import Mechanics
from ..model import Actuator
from ..shape import shape_of, snapped
from .predictor import Run
from .search import CELLS, Search

_RUN_ROWS = 2000


def fit_through_mechanics(logs: list[Log], mechanics: Mechanics, known: Range | None) -> Actuator:
    """Return the lag and monotone curve that best explain the sensors in `logs`."""
    records = _records(logs, mechanics)
    commands = np.concatenate([command for command, _ in records])
    if commands.min() == commands.max() or len(commands) < 2 * len(mechanics.b) + 6:
        raise FitError(
            f"{sources(logs)} has too few rows, or a constant command. Jog the device both ways."
        )
    basis = Basis(float(commands.min()), float(commands.max()), CELLS)
    runs = [(basis.design(command), sensors) for command, sensors in records]
    # A few stretches settle the pole and the noise. The curve then comes from every row.
    some = runs[:: 1 + len(commands) // (3 * _RUN_ROWS)]
    search = Search(mechanics, _first_noise(some, mechanics), some)
    search.tune()
    if search.find_delay():
        search.tune()
    pole, spread = search.pole, search.pole_spread()
    search.runs = runs
    solution = search.solve(pole)
    shape = shape_of(solution.coefficients, may_turn=False)
    rows, unbounded = shape[:, None] * basis.monotone_rows(), np.full(len(shape), np.inf)
    scaled = solution.coefficients / search.size
    curve = solve_quadratic(
        solution.hessian, solution.hessian @ scaled, rows, 0 * shape, unbounded
    )[0]

    design = basis.design(np.linspace(basis.low, basis.high, 2 * CELLS + 1))
    errors, widest = (
        search.size * np.sqrt(solution.variance * (design @ np.linalg.inv(h) * design).sum(axis=1))
        for h in (solution.hessian, solution.loosest)
    )
    if search.size * np.ptp(design @ curve) < 6.0 * np.median(errors):
        raise FitError(
            f"The command does not explain the sensors in {sources(logs)}. Check the order of the "
            "sensor columns, and the mechanics."
        )
    noise = search.noise * math.sqrt(solution.variance)
    evidence = Evidence(len(commands), 0, 0.0, widest, spread, sensor_noise=tuple(noise.tolist()))
    spline = Spline(basis, search.size * snapped(curve, shape, 1e-9))
    labels = replace(logs[0].labels, output=Label("force"), conditions=())
    limits = known or (None, None)
    return Actuator(
        spline,
        Dynamics.from_poles(pole, latency=1.0 + search.delay),
        mechanics.dt,
        0.0,
        limits,
        limits,
        (),
        labels,
        evidence,
    )


def _records(logs: list[Log], mechanics: Mechanics) -> list[tuple[Array, Array]]:
    records = []
    for log in logs:
        mechanics.require_period(log.dt, log.source)
        grid = log.grid()
        sensors = grid.output.reshape(len(grid.command), -1)
        if sensors.shape[1] != len(mechanics.c) or log.conditions:
            raise FitError(
                f"{log.source} has {sensors.shape[1]} output columns. The mechanics need one for "
                f"each of their {len(mechanics.c)} sensors, and no conditions."
            )
        for start, stop in pairwise(grid.edges.tolist()):
            cuts = np.linspace(start, stop, 2 + (stop - start) // _RUN_ROWS).astype(int)
            records += [(grid.command[a:b], sensors[a:b]) for a, b in pairwise(cuts)]
    return records


def _first_noise(runs: list[Run], mechanics: Mechanics) -> Array:
    """Return each sensor's noise, roughly, from differences that smooth motion hardly has."""
    jerks = np.concatenate([np.diff(_filled(sensors), 4, axis=0) for _, sensors in runs])
    noise = np.sqrt((jerks**2).mean(axis=0) / 70.0)
    if not noise.any():
        raise FitError("The sensors do not move, so the command does not explain them.")
    return np.asarray(np.where(noise > 0.0, noise, noise.max()))


def _filled(sensors: Array) -> Array:
    rows, seen = np.arange(len(sensors)), ~np.isnan(sensors)
    columns = [
        np.interp(rows, rows[s], c[s]) if s.any() else 0.0 * rows
        for c, s in zip(sensors.T, seen.T, strict=True)
    ]
    return np.column_stack(columns)
