"""The cases that `everything.py` times. Importing a module registers its cases, in order."""

# isort: off
from . import files, actuators, control, physics, tasks, commands  # noqa: F401
from .case import CASES

__all__ = ["CASES"]
