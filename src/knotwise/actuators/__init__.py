"""Models of actuators: a curve and its dynamics, how they are learned and how they are inverted."""

from .compensator import Compensator
from .conditions import Condition
from .dynamics import Dynamics
from .fitting import fit_actuator
from .model import Actuator

__all__ = ["Actuator", "Compensator", "Condition", "Dynamics", "fit_actuator"]
