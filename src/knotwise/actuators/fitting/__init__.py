"""Learning an actuator from logs, a prior from a fleet, and what to record next."""

from .fit import fit_actuator
from .pooling.design import next_commands
from .pooling.fleet import learn_prior
from .starts.clipped import ClippedProblem

__all__ = ["ClippedProblem", "fit_actuator", "learn_prior", "next_commands"]
