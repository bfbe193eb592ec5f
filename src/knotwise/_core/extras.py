"""Importing the optional packages."""

from importlib import import_module
from typing import Any

from .errors import ArgumentError


def needed(module: str, extra: str) -> Any:
    """Return `module`, or say how to install the `extra` that brings it."""
    try:
        return import_module(module)
    except ImportError:
        raise ArgumentError(
            f'This needs {module}. In the folder of knotwise, run: pip install ".[{extra}]"'
        ) from None
