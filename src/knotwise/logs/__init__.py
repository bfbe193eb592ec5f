"""Recorded commands and outputs, and the readers that find them in files."""

from .grid import Grid
from .labels import Label, Labels
from .log import Log
from .reading import read_log

__all__ = ["Grid", "Label", "Labels", "Log", "read_log"]
