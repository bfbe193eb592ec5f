"""`plot` and `report`, and the table that leads each kind of object to its drawings."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .._core.errors import ArgumentError, FileError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .._core.files import PathLike
    from .._model import Logs

# An object's `kind` names a module with `draw(figure, subject, logs)` and
# `describe(subject, logs, test, **options) -> Page`. Imports wait for first use, because
# the command line needs `text` from this folder and must start without NumPy and matplotlib.
_VIEWS = {
    "actuator": ".actuator.views",
    "motion": ".motion.views",
    "cell": ".cell.views",
    "history": ".history.views",
    "prior": ".prior.views",
    "timeline": ".timeline.views",
    "comparison": ".verdict.views",
    "task": ".mission.views",
    "route": ".mission.views",
}


def plot(model: Any, log: "Logs | None" = None) -> "Figure":
    """Return a pyplot figure of a model, a prior or a result, with the readings of any `log`."""
    views = _views(model)
    from .figures import pyplot_figure

    with pyplot_figure() as figure:
        views.draw(figure, model, log)
    return figure


def png(subject: Any) -> bytes:
    """Return the `plot` of `subject` as a PNG file, without pyplot."""
    from .figures import rendered

    views = _views(subject)
    return rendered(lambda figure: views.draw(figure, subject, None), "png", Software="knotwise")


def report(
    model: Any,
    logs: "Logs | None" = None,
    path: "PathLike | None" = None,
    *,
    test: "Logs | None" = None,
    **options: Any,
) -> str:
    """Return one self-contained HTML page on how far to trust `model`, and write it to `path`.

    Parameters
    ----------
    logs
        The log or logs that the model was fitted to. A prior or a result needs none.
    test
        Logs that the fit never saw. Without them, the fit is repeated without a part of `logs`,
        and the page shows that part.
    options
        For an actuator, `refit` is the function from logs to a model that made `model`. By
        default it is `fit_actuator`, with the settings that the model's parts imply.
    """
    views = _views(model)
    if path is not None and Path(path).exists() and Path(path).suffix.lower()[:4] != ".htm":
        raise FileError(f"{path} exists and is not an HTML page. Give the report another name.")
    from .._core.writing import write_together
    from .page import render

    html = render(views.describe(model, logs, test, **options))
    if path is not None:
        write_together({Path(path): html})
    return html


def refuse_logs(result: Any, *logs: "Logs | None") -> None:
    """Refuse `logs` beside a `result` that was made from logs of its own."""
    if any(log is not None for log in logs):
        raise ArgumentError(f"A {result.kind} takes no further log. Name a report's file by path=.")


def _views(subject: Any) -> ModuleType:
    kind = getattr(subject, "kind", None)
    if kind not in _VIEWS:
        raise ArgumentError(
            f"Cannot draw a {type(subject).__name__}. The first argument must be one of: "
            f"{', '.join(_VIEWS)}. Fit one, or open a saved one with knotwise.load."
        )
    return import_module(_VIEWS[kind], __package__)
