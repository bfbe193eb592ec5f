"""Actuator models and tasks in the forms that firmware and other tools take."""

from .automata import to_dot, to_hoa, to_reward_machine
from .autopilots import to_ardupilot, to_px4
from .bundle import Export
from .firmware import to_c
from .lookup import to_lookup
from .spreadsheet import to_csv
from .systems import linearize, to_control, to_linear

__all__ = [
    "Export",
    "linearize",
    "to_ardupilot",
    "to_c",
    "to_control",
    "to_csv",
    "to_dot",
    "to_hoa",
    "to_linear",
    "to_lookup",
    "to_px4",
    "to_reward_machine",
]
