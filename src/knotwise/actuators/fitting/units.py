"""Between a user's model and a candidate in the fit's units."""

import math
from dataclasses import replace

import numpy as np

from ..._core.arrays import Range
from ...logs import Labels
from ...splines import Basis, Spline
from .. import step
from ..conditions import Condition
from ..dynamics import Dynamics
from ..evidence import Evidence
from ..model import Actuator
from ..shape import snapped
from .descent import choose_sides
from .passes.candidate import ABSENT, Candidate, Trial, linearise, projection
from .passes.sensitivity import SPEED, to_form
from .problem import Problem, Scales
from .spikes import find_spikes

_SLOT_NAMES = (
    *("latency", "speed", "skew", "inertia", "max_rise", "max_fall", "backlash"),
    *("saturation_low", "saturation_high", "sensor_low", "sensor_high"),
)


def slot_name(slot: int) -> str:
    """Return the name under which a slot is saved."""
    condition, part = divmod(slot - step.FORM_SIZE, 2)
    return (
        _SLOT_NAMES[slot] if condition < 0 else f"condition_{condition}_{('gain', 'offset')[part]}"
    )


def to_candidate(model: Actuator, scales: Scales, basis: Basis) -> Candidate:
    """Return `model` on `basis`, with the parts that a fit would have found set free."""
    (low, high), lag, form = scales.command_range, model.dynamics, model.form
    inertia = -math.log1p(-lag.momentum)
    shares = math.log(lag.rise * lag.fall) / 2 + inertia, math.log(lag.rise / lag.fall) / 2
    limits = np.log(form[step.MAX_RISE : step.MAX_FALL + 1] / scales.span)
    ends = scales.output(form[step.DRIVE_LOW :])

    # The model's conditions are measured from its own references, and the fit's from others.
    own = np.array([(c.reference, c.gain, c.offset) for c in model.conditions]).reshape(-1, 3)
    gain, offset = (scales.references - own[:, 0]) @ own[:, 1:] + (1.0, 0.0)
    gains = own[:, 1] / gain
    offsets = (own[:, 2] + (scales.centre - offset) * gains) / scales.span
    effects = np.column_stack([gains, offsets]) * scales.spreads[:, None]
    play = form[step.PLAY] / (high - low)
    slots = np.array([lag.latency, *shares, inertia, *limits, play, *ends, *effects.ravel()])

    onto = replace(basis, low=low, high=high)
    coefficients = model.spline.coefficients
    if onto != model.spline.basis:
        coefficients = projection(onto, model.spline.basis) @ coefficients
    absent = ABSENT + (0.0,) * effects.size
    free = {slot for slot, value in enumerate(slots) if value != absent[slot]}
    free |= set() if model.is_static else {SPEED}
    free -= {step.SENSOR_LOW, step.SENSOR_HIGH} | (set() if lag.latency % 1.0 else {step.LATENCY})
    # A limit on both the curve and the reading is one that the user gave.
    free -= {s for s in (step.DRIVE_LOW, step.DRIVE_HIGH) if form[s] == form[s + 2]}
    curve, skip = scales.output(gain * coefficients + offset), max(math.ceil(lag.latency) - 1, 0)
    return Candidate(basis, slots, curve, np.zeros((1, 3)), tuple(sorted(free)), skip=skip)


def own_trial(problem: Problem, model: Actuator, scales: Scales, basis: Basis) -> Trial:
    """Return `model` on `basis`, run through the `problem` that it was fitted to."""
    candidate = to_candidate(model, scales, basis)
    trial = linearise(problem, replace(candidate, starts=problem.rest(candidate.skip)))
    if model.evidence and model.evidence.spikes:
        problem = problem.without(find_spikes(problem.output, trial.prediction))
        trial = linearise(problem, replace(candidate, starts=problem.rest(candidate.skip)))
    return choose_sides(trial)


def to_model(
    candidate: Candidate,
    scales: Scales,
    dt: float | None,
    labels: Labels,
    evidence: Evidence | None = None,
    known: Range | None = None,
) -> Actuator:
    """Return `candidate` in the user's units, with their `known` saturation free of rounding."""
    (low, high), centre, span = scales.command_range, scales.centre, scales.span
    unit, coefficients = candidate.basis, candidate.coefficients
    if candidate.shape is not None:
        coefficients = snapped(coefficients, candidate.shape, 1e-9)
    spline = Spline(
        Basis(low, high, unit.cells, unit.degree, unit.family), centre + span * coefficients
    )

    form = to_form(candidate.slots).tolist()
    limits = [
        span * form[s] if form[s] < math.inf else None for s in (step.MAX_RISE, step.MAX_FALL)
    ]
    shares = form[step.RISE], form[step.FALL], form[step.MOMENTUM], form[step.LATENCY]
    ends = [centre + span * end for end in form[step.DRIVE_LOW :]]
    if known is not None:
        ends = [
            given if math.isfinite(given) else end
            for given, end in zip(2 * known, ends, strict=True)
        ]
    effects = candidate.slots[step.FORM_SIZE :].tolist()
    each = zip(
        scales.references.tolist(),
        scales.spreads.tolist(),
        effects[::2],
        effects[1::2],
        strict=True,
    )
    conditions = tuple(
        Condition(reference, gain / spread, (span * offset - centre * gain) / spread)
        for reference, spread, gain, offset in each
    )
    return Actuator(
        spline,
        Dynamics(*shares, limits[0], limits[1]),
        dt,
        2.0 * form[step.PLAY] * (high - low),
        (ends[0], ends[1]),
        (ends[2], ends[3]),
        conditions,
        labels,
        evidence,
    )
