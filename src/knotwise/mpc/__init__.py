"""Predictive control of known mechanics through a calibrated actuator."""

from .controller import Plan, PredictiveController

__all__ = ["Plan", "PredictiveController"]
