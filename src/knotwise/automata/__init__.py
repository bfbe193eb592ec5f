"""Tasks over paths in the plane: what they are, and how they are learned or stated."""

from .asking import Answers, LearningError
from .learning import learn_task
from .machine import Machine
from .regions import Region
from .task import Task

__all__ = ["Answers", "LearningError", "Machine", "Region", "Task", "learn_task"]
