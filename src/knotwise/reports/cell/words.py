"""A cell's figures in words, for a page or a terminal."""

from typing import TYPE_CHECKING, Any

from ..text import quantity

if TYPE_CHECKING:
    from ...physics.cells import Cell

PULSE_SECONDS = 10.0


def figures(model: "Cell") -> dict[str, Any]:
    """Return the ends of the curve, and the resistance to a discharge halfway between them."""
    low, high = map(float, model.charge_range)
    return {
        "charge_range": [low, high],
        "open_circuit_range": [float(model.open_circuit(end)) for end in (low, high)],
        "pulse_resistance": float(model.resistance((low + high) / 2, PULSE_SECONDS)),
        "steady_resistance": float(model.resistance((low + high) / 2)),
    }


def facts(model: "Cell") -> dict[str, str]:
    """Return what was learned, by heading."""
    numbers, volts = figures(model), model.labels.output.unit
    (low, high), (empty, full) = numbers["charge_range"], numbers["open_circuit_range"]
    pulse, steady = (
        quantity(numbers[key], resistance_unit(model))
        for key in ("pulse_resistance", "steady_resistance")
    )
    return {
        "charge covered": quantity(high - low, charge_unit(model)),
        "open circuit": f"{quantity(empty)} to {quantity(full, volts)}",
        "resistance": f"{pulse} after {PULSE_SECONDS:g} s, {steady} steady, at the middle charge",
        "period": quantity(model.dt, "s") if model.dt else "unknown, and taken as a second",
    }


def charge_unit(model: "Cell") -> str:
    """Return hours times the current's unit, or "" if that or the period is unknown."""
    unit = model.labels.command.unit
    return f"{unit}h" if unit and model.dt else ""


def resistance_unit(model: "Cell") -> str:
    """Return the voltage's unit over the current's, or "" if either is unknown."""
    units = model.labels.output.unit, model.labels.command.unit
    return "Ω" if units == ("V", "A") else "/".join(units) if all(units) else ""
