"""Learning an actuator from logs."""

from .fit import fit_actuator

__all__ = ["fit_actuator"]
