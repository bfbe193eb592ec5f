"""Short, audited paths that satisfy several tasks at once."""

from .maps import read_map
from .missions import Mission, read_mission
from .obstacles import Occupancy
from .planner import NoPlanError, Route, audit, plan

__all__ = [
    "Mission",
    "NoPlanError",
    "Occupancy",
    "Route",
    "audit",
    "plan",
    "read_map",
    "read_mission",
]
