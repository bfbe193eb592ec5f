"""Models of actuators: a curve and its dynamics, how they are learned and inverted."""

from .compensator import Compensator
from .conditions import Condition
from .dynamics import Dynamics
from .exciting import excitation
from .fitting import ClippedProblem, fit_actuator, learn_prior, next_commands
from .geometry import distance, nearest
from .mechanics import Mechanics
from .model import Actuator
from .priors.prior import Prior

__all__ = [
    "Actuator",
    "ClippedProblem",
    "Compensator",
    "Condition",
    "Dynamics",
    "Mechanics",
    "Prior",
    "distance",
    "excitation",
    "fit_actuator",
    "learn_prior",
    "nearest",
    "next_commands",
]
