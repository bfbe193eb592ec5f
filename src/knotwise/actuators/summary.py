"""An actuator model in plain words."""

import cmath
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .idling import dead_zone

if TYPE_CHECKING:
    from .model import Actuator

_NO_EFFECT = "no effect that the logs can tell from that of the command"


def features(model: "Actuator") -> tuple[str, ...]:
    """Return the names of the parts that `model` has beyond a curve."""
    lag = model.dynamics
    present = {
        "lag": (lag.rise, lag.fall) != (1.0, 1.0),
        "dead time": lag.dead_time > 0.05,
        "second pole": lag.momentum > 0.0,
        "unequal rise and fall": lag.rise != lag.fall,
        "rate limit": bool(lag.max_rise or lag.max_fall),
        "backlash": model.backlash > 0.0,
        "saturation": model.saturation != (None, None),
        "sensor clipping": model.sensor_range not in ((None, None), model.saturation),
        "turning curve": bool(model.spline.turns),
        "conditions": any(c.gain or c.offset for c in model.conditions),
    }
    return tuple(name for name, has in present.items() if has)


def describe(model: "Actuator") -> dict[str, str]:
    """Return a heading and a phrase for each part of `model`."""
    parts = [*_curve(model), *([] if model.is_static else _dynamics(model)), *_limits(model)]
    for label, condition in zip(model.labels.conditions, model.conditions, strict=True):
        effect = (
            f"each {label.unit or 'unit'} above {condition.reference:.4g} adds "
            f"{100 * condition.gain:.3g}% of the curve and {_output(model, condition.offset)}"
        )
        parts.append((str(label), effect if condition.gain or condition.offset else _NO_EFFECT))
    if evidence := model.evidence:
        spikes = f"; spikes set aside: {evidence.spikes}" if evidence.spikes else ""
        noise = " and ".join(f"{size:.2g}" for size in evidence.sensor_noise) or _output(
            model, evidence.noise, 2
        )
        parts.append(("data", f"{evidence.readings} readings with noise of {noise}{spikes}"))
        if evidence.unlike_fleet is not None:
            parts.append(
                ("fleet", "UNLIKE the known units" if evidence.unlike_fleet else "typical")
            )
    return {"kept": ", ".join(["curve", *features(model)]), **dict(parts)}


def _curve(model: "Actuator") -> Iterator[tuple[str, str]]:
    low, high = model.spline.branch()
    first, last = (_output(model, end, 4) for end in model.curve([low, high]))
    yield "curve", f"{first} to {last} over commands {_commands(model, low, high)}"
    if (low, high) != model.command_range:
        logged = _commands(model, *model.command_range)
        yield "turns back", f"in the rest of the logged {logged}, which the inverse avoids"
    zone = dead_zone(model)
    yield "dead zone", _commands(model, *zone) if zone else "none"
    if model.neutral:
        yield "neutral", f"{_number(model.neutral, 4)} {model.labels.command.unit}".strip()

    middle = zone or (model.neutral, model.neutral)
    sides = {"": (middle[1] if middle[0] == low else low, middle[0] if middle[1] == high else high)}
    if min(middle[0] - low, high - middle[1]) > 0.1 * (high - low):
        sides = {" in reverse": (low, middle[0]), " forward": (middle[1], high)}
    per = f"per {model.labels.command.unit or 'unit of command'}"
    gains = [
        f"{_output(model, np.diff(model.curve(ends))[0] / (ends[1] - ends[0]))} {per}{side}"
        for side, ends in sides.items()
        if ends[1] > ends[0]
    ]
    yield "mean gain", ", ".join(gains) or "0"


def _dynamics(model: "Actuator") -> Iterator[tuple[str, str]]:
    lag = model.dynamics
    directions = {0: ""} if lag.rise == lag.fall else {1: " rising", -1: " falling"}
    yield "time constant", ", ".join(_lag(model, way) + word for way, word in directions.items())
    same_row = "none; a command shows in its own row" if lag.latency < 1.0 else "none"
    yield "dead time", _time(model, lag.dead_time) if lag.dead_time > 0.05 else same_row
    rates = [
        f"{_output(model, limit / (model.dt or 1.0))} per {'s' if model.dt else 'sample'} {word}"
        for limit, word in ((lag.max_rise, "rising"), (lag.max_fall, "falling"))
        if limit
    ]
    if rates:
        yield "rate limit", ", ".join(rates)
    if model.backlash:
        yield "backlash", f"{model.backlash:.3g} {model.labels.command.unit}".strip()
    yield "period", _time(model, 1.0) if model.dt else "unknown, so times are in samples"


def _lag(model: "Actuator", direction: int) -> str:
    slow = model.dynamics.poles(direction)[0]
    times = [_time(model, samples) for samples in model.dynamics.time_constants(direction)]
    if not slow.imag:
        return " and ".join(times)
    rate = cmath.log(slow)
    period = _time(model, 2.0 * math.pi / abs(rate))
    return f"{times[0]} (natural period {period}, damping {-rate.real / abs(rate):.2f})"


def _limits(model: "Actuator") -> Iterator[tuple[str, str]]:
    sensor = (None, None) if model.sensor_range == model.saturation else model.sensor_range
    for heading, ends in (("saturation", model.saturation), ("sensor clips", sensor)):
        if words := [_output(model, end, 4) for end in ends if end is not None]:
            yield heading, "at " + " and ".join(words)


def _output(model: "Actuator", value: float, digits: int = 3) -> str:
    return f"{_number(value, digits)} {model.labels.output.unit}".strip()


def _commands(model: "Actuator", low: float, high: float) -> str:
    return f"{_number(low, 4)} to {_number(high, 4)} {model.labels.command.unit}".strip()


def _time(model: "Actuator", samples: float) -> str:
    return f"{samples * model.dt:.3g} s" if model.dt else f"{samples:.3g} samples"


def _number(value: float, digits: int) -> str:
    """Format `value` without an exponent in the range where engineers write none."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e7 else f"{value:.{digits}g}"
