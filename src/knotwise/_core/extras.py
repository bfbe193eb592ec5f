"""Importing the optional packages."""

import sys
from importlib import import_module, metadata
from typing import Any

from .errors import ArgumentError


def needed(module: str, extra: str) -> Any:
    """Return `module`, or say how to install the `extra` that brings it."""
    try:
        return import_module(module)
    except ImportError:
        raise ArgumentError(
            f'This needs {module}. In a clone of knotwise, run: pip install ".[{extra}]"'
            + _from_any_folder(extra)
        ) from None


def _from_any_folder(extra: str) -> str:
    """Name the packages themselves, as an index may hold anything under the name knotwise."""
    lines = (line.partition("; extra == ") for line in metadata.requires("knotwise") or ())
    packages = " ".join(f'"{name}"' for name, _, quoted in lines if quoted[1:-1] == extra)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return packages and f" or, from any folder: {python} -m pip install {packages}"
