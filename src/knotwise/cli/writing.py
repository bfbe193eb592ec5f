"""Writing what a command has made, once all of it is computed."""

from pathlib import Path
from typing import TYPE_CHECKING

from .messages import say

if TYPE_CHECKING:
    from .._core.files import Saved


def write_model(path: Path | None, model: "Saved") -> None:
    """Save `model` to `path` if there is one, and say so."""
    if path:
        model.save(path)
        say(f"Wrote the model to {path}.")


def write(path: Path | None, content: str | bytes, name: str) -> None:
    """Write `content` to `path` if there is one, and say so under its `name`."""
    from .._core.files import write_atomically

    if path:
        write_atomically(path, content)
        say(f"Wrote the {name} to {path}.")
