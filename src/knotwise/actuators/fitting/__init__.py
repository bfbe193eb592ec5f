"""Learning an actuator from logs, a prior from a fleet, and what to record next."""

from .clipped import ClippedProblem
from .design import next_commands
from .fit import fit_actuator
from .fleet import learn_prior

__all__ = ["ClippedProblem", "fit_actuator", "learn_prior", "next_commands"]
