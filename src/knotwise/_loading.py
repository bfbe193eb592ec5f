"""Opening saved files of every kind."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from ._core.files import PathLike, Saved, read_saved

_PLACES = {
    "actuator": (".actuators", "Actuator"),
    "adaptive compensator": (".adapt.snapshot", "Snapshot"),
    "cell": (".physics.cells", "Cell"),
    "history": (".physics.history", "History"),
    "motion": (".physics.motion", "Motion"),
    "policy transfer": (".transfer", "Transfer"),
    "prior": (".actuators", "Prior"),
    "task": (".automata", "Task"),
}


class _Kinds(Mapping[str, type[Saved]]):
    """Imports a kind's class when a file needs it. Importing all takes a fifth of a command."""

    def __getitem__(self, kind: str) -> type[Saved]:
        module, name = _PLACES[kind]
        found: type[Saved] = getattr(import_module(module, __package__), name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


KINDS = _Kinds()


def load(path: PathLike) -> Any:
    """Return the object that `save` wrote to `path`. The file is only ever read as data."""
    saved = read_saved(path, KINDS)
    if saved.kind != "adaptive compensator":
        return saved
    from .adapt import AdaptiveCompensator

    return AdaptiveCompensator.from_snapshot(saved)
