"""Writing what a command has made, once all of it is computed."""

from pathlib import Path

from .._core.writing import write_together
from .messages import say


def write_all(*outputs: tuple[Path | None, str | bytes, str]) -> None:
    """Like `write` for each of `outputs`, but no file changes unless they all can."""
    write_together({path: content for path, content, _ in outputs if path})
    for path, _, name in outputs:
        if path:
            say(f"Wrote the {name} to {path}.")
