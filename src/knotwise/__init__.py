"""Small spline models of machines, learned from little data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._core.errors import ArgumentError, FileError, FitError, KnotwiseError, LogError
    from ._loading import load
    from .actuators import (
        Actuator,
        Prior,
        distance,
        excitation,
        fit_actuator,
        learn_prior,
        nearest,
        next_commands,
    )
    from .fleet import fit_fleet
    from .logs import Log, read_log
    from .reports import plot, report

# Names load on first use, so that `knotwise --help` does not wait for NumPy and numba.
_HOMES = {
    "_core.errors": ("ArgumentError", "FileError", "FitError", "KnotwiseError", "LogError"),
    "_loading": ("load",),
    "actuators": (
        "Actuator",
        "Prior",
        "distance",
        "excitation",
        "fit_actuator",
        "learn_prior",
        "nearest",
        "next_commands",
    ),
    "fleet": ("fit_fleet",),
    "logs": ("Log", "read_log"),
    "reports": ("plot", "report"),
}

__all__ = [
    "Actuator",
    "ArgumentError",
    "FileError",
    "FitError",
    "KnotwiseError",
    "Log",
    "LogError",
    "Prior",
    "distance",
    "excitation",
    "fit_actuator",
    "fit_fleet",
    "learn_prior",
    "load",
    "nearest",
    "next_commands",
    "plot",
    "read_log",
    "report",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f".{home}", __name__), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
