"""Writing files so that a failure or an interruption leaves the earlier ones whole."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .errors import FileError

PathLike = str | os.PathLike[str]
Contents = Mapping[Path, str | bytes | None]

DRAFTS = ".knotwise-*.tmp"


def write_together(contents: Contents) -> None:
    """Give each path its content, or remove it for None. Either all files change or none does."""
    moves: dict[Path, tuple[Path, Path]] = {}
    with _signals_postponed(), ExitStack() as litter:
        try:
            for path, content in contents.items():
                if content is not None:
                    target = writable(path)
                    draft = target.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
                    litter.callback(_discard, draft)
                    _write_draft(draft, content, like=target)
                    moves[path] = draft, target
            # Only drafts take room, so a full disk has shown by now.
            for path in contents:
                if path in moves:
                    Path.replace(*moves[path])
                else:
                    path.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(
                f"Cannot write {path}: {error.strerror}. Make room, or choose another folder."
            ) from None


def writable(path: PathLike) -> Path:
    """Return the file that `path` leads to through any links, or say why it cannot be written."""
    # Path.resolve raises a RuntimeError on a loop of links.
    target = Path(os.path.realpath(path))
    try:
        problem = _obstacle(target)
    except OSError as error:
        problem = f"{error.strerror}. Choose another path"
    if problem:
        raise FileError(f"Cannot write {path}: {problem}.")
    return target


def _obstacle(target: Path) -> str | None:
    if target.is_symlink():
        return "it is a loop of links. Choose another name"
    if not target.parent.is_dir():
        return f"the folder {target.parent} does not exist. Create it, or choose another"
    if target.exists() and not target.is_file():
        return "it is a folder or a device. Give a file name"
    if not os.access(target.parent, os.W_OK | os.X_OK):
        return "its folder is read-only. Choose another"
    if target.exists() and not os.access(target, os.W_OK):
        return "it is read-only. Choose another name"
    return None


def _write_draft(draft: Path, content: str | bytes, like: Path) -> None:
    with draft.open("xb") as file:
        if like.exists():
            shutil.copymode(like, draft)
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())


def _discard(draft: Path) -> None:
    if os.path.lexists(draft):
        draft.unlink()


@contextmanager
def _signals_postponed() -> Iterator[None]:
    """Deliver Ctrl-C and termination afterwards. A mask would only pass them to another thread."""
    with ExitStack() as arrived, ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                # A handler that was set outside Python could not be put back.
                if (usual := signal.getsignal(number)) is not None:
                    handlers.callback(signal.signal, number, usual)
                    signal.signal(number, lambda n, _: arrived.callback(signal.raise_signal, n))
        yield
