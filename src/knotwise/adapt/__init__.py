"""Noticing, learning and remembering changes in an actuator."""

from .compensator import AdaptiveCompensator
from .events import Event
from .monitor import Spell, Timeline, monitor

__all__ = ["AdaptiveCompensator", "Event", "Spell", "Timeline", "monitor"]
