"""Tasks over paths in the plane: what they are, and how they are learned or stated."""

from .answers import Answers, LearningError
from .fitting.fit import fit_task
from .learning.learn import learn_task
from .machine import Machine
from .regions import Region
from .task import Task

__all__ = ["Answers", "LearningError", "Machine", "Region", "Task", "fit_task", "learn_task"]
