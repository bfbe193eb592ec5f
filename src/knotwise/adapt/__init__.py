"""Noticing, learning and remembering changes in an actuator."""

from .comparing import Comparison, Contrast, Referee, Trial, compare, contrast
from .compensator import AdaptiveCompensator
from .events import Event
from .faults import Fault
from .monitor import Spell, Timeline, monitor
from .repair import Verification, patch, verify_patch

__all__ = [
    "AdaptiveCompensator",
    "Comparison",
    "Contrast",
    "Event",
    "Fault",
    "Referee",
    "Spell",
    "Timeline",
    "Trial",
    "Verification",
    "compare",
    "contrast",
    "monitor",
    "patch",
    "verify_patch",
]
