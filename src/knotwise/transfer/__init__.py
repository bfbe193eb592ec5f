"""Keeping a trained policy working on changed actuators."""

from .controller import PolicyController, Transfer, transfer_policy

__all__ = ["PolicyController", "Transfer", "transfer_policy"]
