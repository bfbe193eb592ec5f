"""One axis of a mechanism: its inertia, friction and restoring force."""

from .fit import fit_motion
from .friction import Friction
from .model import Motion

__all__ = ["Friction", "Motion", "fit_motion"]
