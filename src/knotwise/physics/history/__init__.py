"""Predictors of many outputs from a finite history of many inputs."""

from .fit import fit_history
from .model import History
from .record import Record
from .stream import Stream

__all__ = ["History", "Record", "Stream", "fit_history"]
