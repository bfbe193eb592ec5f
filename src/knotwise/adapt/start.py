"""The first state of a channel, from its model and perhaps a fleet's prior."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, Range, as_range
from .._core.kernels import kernel
from ..actuators import Actuator, Condition, Prior, control
from ..splines import Basis, Spline
from ..splines.basis import quadrature
from .bank import load, take_copy
from .state import CELLS, CHANNEL, MODES, RIVAL, ROW, SIZE, WINDOW
from .switching import LEAST_DRIFT, LEAST_NOISE, LEAST_SPIKES


class Arrays(NamedTuple):
    """Everything that a channel's kernels read and write."""

    channels: Any
    rivals: Any
    rows: Any
    memory: Array
    conditions: Array


def first_state(
    model: Actuator,
    prior: Prior | None,
    limits: Range,
    slew: float,
    approach: float,
    capacity: int,
    probe: float,
) -> tuple[Arrays, Actuator]:
    """Return the arrays of a channel that knows `model` alone, and the model in their units."""
    branch = model.spline.branch(limits)
    basis = Basis(*branch, CELLS)
    first, last = model.curve(branch)
    centre, half = (first + last) / 2.0, abs(last - first) / 2.0
    scaled = _scaled(model, basis, centre, half)
    channels, rivals = np.zeros(1, CHANNEL), np.zeros(capacity + 1, RIVAL)
    channel, curve = channels[0], scaled.spline.coefficients
    channel["centre"], channel["half"], channel["probe"] = centre, half, probe / half
    channel["rise"], channel["fall"] = model.dynamics.rise, model.dynamics.fall
    noise = model.evidence.noise / half if model.evidence else 0.005
    channel["noise"], channel["noise_rows"] = max(noise**2, 4.0 * LEAST_NOISE), 2.0
    channel["spike_chance"], channel["drift"], channel["model_count"] = LEAST_SPIKES, LEAST_DRIFT, 1

    # What the model already missed in its own log is no sign of a change.
    channel["misfit"] = max(2.0 * model.evidence.misfit / half if model.evidence else 0.0, 4e-4)
    channel["resting"] = 1
    modes = _usual_modes(basis, curve, float(np.clip(model.neutral, *branch)))
    channel["origin"], channel["speed_spread"], channel["roughness"] = curve, 0.35, 0.08
    if prior is not None:
        _use_fleet(channel, modes, prior, model, basis)
    else:
        channel["modes"][: len(modes)] = modes

    rivals["number"], rivals["odds"] = -1, -np.inf
    rivals["number"][0], rivals["visits"][0] = 0, 1
    rivals["law"]["mean"][0, 1:], rivals["law"]["spread"][0] = curve, _spreads(model, basis, half)
    # Fewer cells than the model's round its corners, which the learner may then move.
    corners = np.convolve(np.abs(np.diff(curve, 2)), np.ones(3) / 3.0)
    rivals["law"]["spread"][0, 1:] += 0.7 * corners
    _begin(channels, rivals)
    rows = np.zeros(WINDOW + 2 + int(model.dynamics.latency), ROW)
    memory = control.new_memory(scaled, limits, branch, slew, approach, 0.0, model.neutral)
    conditions = np.array([condition.reference for condition in model.conditions])
    return Arrays(channels, rivals, rows, memory, conditions), scaled


@kernel
def _begin(channels: Any, rivals: Any) -> None:
    load(channels[0], rivals[0].law)
    take_copy(channels[0])
    take_copy(channels[0])


def _scaled(model: Actuator, basis: Basis, centre: float, half: float) -> Actuator:
    """Return `model` on `basis` with its output scaled. A fitted saturation joins the curve."""
    known = model.saturation == model.sensor_range
    curve = _projected(model.spline if known else model.curve, basis)
    drive, sensor = (
        as_range((np.array(as_range(ends, "range")) - centre) / half, "range")
        for ends in (model.saturation if known else (None, None), model.sensor_range)
    )
    lag = model.dynamics
    rise, fall = (limit and limit / half for limit in (lag.max_rise, lag.max_fall))
    conditions = tuple(
        Condition(c.reference, c.gain, (c.offset + c.gain * centre) / half)
        for c in model.conditions
    )
    evidence = model.evidence and replace(
        model.evidence,
        noise=model.evidence.noise / half,
        curve_spread=model.evidence.curve_spread / half,
    )
    spline = Spline(basis, (curve - centre) / half)
    return Actuator(
        spline,
        replace(lag, max_rise=rise, max_fall=fall),
        model.dt,
        model.backlash,
        drive,
        sensor,
        conditions,
        model.labels,
        evidence,
    )


def _projected(function: Any, basis: Basis) -> Array:
    nodes, weights = quadrature(np.linspace(basis.low, basis.high, 4 * CELLS + 1))
    return np.asarray(
        np.linalg.solve(basis.gram(), basis.design(nodes).T @ (weights * function(nodes)))
    )


def _spreads(model: Actuator, basis: Basis, half: float) -> Array:
    """Return the standard errors of the first law. No model is trusted outside its range."""
    if model.evidence is None:
        return np.append(0.05, np.full(SIZE, 0.005))
    grid = np.linspace(*model.command_range, len(model.evidence.curve_spread))
    spreads = np.interp(basis.centres, grid, model.evidence.curve_spread) / half
    outside = np.abs(basis.centres - np.clip(basis.centres, *model.command_range)) - basis.spacing
    spreads += np.maximum(outside, 0.0) / (basis.high - basis.low)
    speed = 0.5 if model.is_static else model.evidence.lag_spread
    return np.append(min(speed, 0.5) + 0.005, np.minimum(spreads, 0.3) + 0.0005)


def _usual_modes(basis: Basis, curve: Array, idle: float) -> Array:
    """Return the ways in which actuators commonly change: bias, gain, bend and dead zone."""
    travel = (basis.centres - idle) / max(idle - basis.low, basis.high - idle)
    rest = float(Spline(basis, curve)(idle))
    modes = [0.025 * np.ones(SIZE)]
    for side in (travel < 0.0, travel > 0.0):
        away, size = np.abs(travel) * side, np.abs((curve - rest) * side).max()
        modes += [0.3 * (curve - rest) * side, 0.3 * size * away * (1.0 - away)]
        modes += [
            0.18 * size * np.minimum(away / width, 1.0) * (1.0 - away) for width in (0.1, 0.25)
        ]
    return np.array(modes)


def _use_fleet(channel: Any, usual: Array, prior: Prior, model: Actuator, basis: Basis) -> None:
    """Expect an unknown law to be like the fleet's units, with a little of the usual doubt."""
    onto = basis.projection(prior.typical.spline.basis)
    curves = (prior.typical.spline.coefficients + prior.scores @ prior.modes) @ onto.T
    curves = (curves - channel["centre"]) / channel["half"]
    factors = np.vstack([(curves - curves.mean(axis=0)) / math.sqrt(len(curves) - 1), 0.2 * usual])
    _, sizes, directions = np.linalg.svd(factors, full_matrices=False)
    channel["origin"], channel["modes"] = curves.mean(axis=0), (sizes[:, None] * directions)[:MODES]
    channel["roughness"] *= 0.3
    if not prior.typical.is_static:
        typical = (
            prior.typical.resample(model.dt) if model.dt and prior.typical.dt else prior.typical
        )
        channel["origin_speed"] = math.log(_pace(typical) / _pace(model))
        channel["speed_spread"] = prior.dynamics_spreads.get("speed", 0.0) + 0.05


def _pace(model: Actuator) -> float:
    lag = model.dynamics
    return math.sqrt(lag.rise * lag.fall) / (1.0 - lag.momentum)
