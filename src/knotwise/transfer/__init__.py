"""Keeping a trained policy working on changed actuators."""

from .controller import PolicyController, Transfer, transfer_policy
from .world import with_actuators

__all__ = ["PolicyController", "Transfer", "transfer_policy", "with_actuators"]
