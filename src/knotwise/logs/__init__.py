"""Recorded commands and outputs, and the readers that find them in files."""

from .grid import Grid
from .labels import Label, Labels
from .log import Log

__all__ = ["Grid", "Label", "Labels", "Log"]
