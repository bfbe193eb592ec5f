"""The `knotwise` command. Until one runs, nothing here imports NumPy, numba or rich."""

from .app import app, main

__all__ = ["app", "main"]
