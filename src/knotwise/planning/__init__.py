"""Short, audited paths that satisfy several tasks at once."""

from .obstacles import Occupancy
from .planner import NoPlanError, Route, audit, plan

__all__ = ["NoPlanError", "Occupancy", "Route", "audit", "plan"]
