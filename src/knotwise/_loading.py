"""Opening saved files of every kind."""

from typing import Any

from ._core.files import PathLike, Saved, read_saved
from .actuators import Actuator, Prior
from .adapt import AdaptiveCompensator
from .adapt.snapshot import Snapshot
from .automata import Task
from .physics.cells import Cell
from .physics.history import History
from .physics.motion import Motion
from .transfer import Transfer

_SAVED = Actuator, Cell, History, Motion, Prior, Snapshot, Task, Transfer
KINDS: dict[str, type[Saved]] = {saved.kind: saved for saved in _SAVED}


def load(path: PathLike) -> Any:
    """Return the object that `save` wrote to `path`. The file is only ever read as data."""
    saved = read_saved(path, KINDS)
    return AdaptiveCompensator.from_snapshot(saved) if isinstance(saved, Snapshot) else saved
