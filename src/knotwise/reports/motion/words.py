"""A mechanism's figures in words, for a page or a terminal."""

from typing import TYPE_CHECKING

from ..text import quantity

if TYPE_CHECKING:
    from ...physics.motion import Motion


def facts(model: "Motion") -> dict[str, str]:
    """Return what was learned, by heading."""
    unit = model.labels.command.unit if model.driven else ""
    forwards, backwards = (quantity(force, unit) for force in model.friction.breakaway)
    unknown = "not shown by free swings; forces are per unit of inertia"
    caveat = ", to stop drift; not the physical curve" * (model.forms[0] == "detailed")
    return {
        "inertia": quantity(model.inertia) if model.driven else unknown,
        "friction": model.forms[0] + caveat,
        "breakaway": f"{forwards} forwards, {backwards} backwards",
        "restoring force": model.forms[1],
        "force delay": quantity(model.delay, "s" if model.dt else "samples"),
        "passivity": passivity(model),
    }


def passivity(model: "Motion") -> str:
    """Return the verdict on the friction law."""
    speed = model.friction.passivity().speed
    if speed is None:
        return "friction never adds energy, at any speed"
    return f"friction adds energy at a velocity of {quantity(speed)}"
