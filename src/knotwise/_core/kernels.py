"""The decorator that compiles hot loops and caches them on disk."""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOM = 2**25
"""In bytes. All the kernels together take less."""


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, with IEEE arithmetic in the order written."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder and fuse sums so that they vectorise."""
    return _compile(function, fastmath={"reassoc", "contract"})


class Direct:
    """Calls a kernel at one `signature`, without the dispatch that is half the cost of a step.

    Numbers are converted. Arrays are not checked, so they must never come from a user.
    """

    call: Callable[..., float]

    def __init__(self, function: Callable[..., float], signature: Any) -> None:
        def first_call(*arguments: Any) -> float:
            self.call = cast(Any, function).compile(signature)
            return float(self.call(*arguments))

        self.call = first_call


def _compile(function: Function, **options: Any) -> Function:
    folder = _cache_folder()
    # numba reads the setting while it decorates, so the user's own kernels are not moved.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder or ""
    try:
        compiler = numba.njit(
            cache=folder is not None, error_model="numpy", no_cfunc_wrapper=True, **options
        )
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = previous


@cache
def _cache_folder() -> str | None:
    """Return a writable folder named after the kernels' sources, or None if there is none.

    numba only notices edits to a kernel's own file, not to the kernels that it calls.
    """
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    digest = hashlib.sha256(b"".join(text for text in sources if b"kernel\ndef " in text))
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("knotwise"))
    folder = root / f"kernels-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    # numba raises from the kernel's call if it cannot save what it has compiled.
    return str(folder) if shutil.disk_usage(folder).free > _ROOM else None


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Log, once, that the wait is compilation. Loading from the cache raises no event."""

    given = False

    def on_start(self, happened: Any) -> None:
        if not self.given and happened.data["dispatcher"].__module__.startswith("knotwise."):
            self.given = True
            later = "later runs reuse them" if _cache_folder() else "no cache folder can be written"
            logging.getLogger("knotwise").info("Compiling kernels for this machine (%s).", later)

    def on_end(self, happened: Any) -> None:
        """Do nothing: numba requires the method."""


event.register("numba:compile", _CompileNotice())
