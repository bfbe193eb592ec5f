"""What the views of models share: a row of learned laws, over the free run."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.figure import Figure, SubFigure

from .._model import Logs, Model, as_logs
from ..logs import Log
from . import runs
from .figures import WIDTH, picture
from .page import Section
from .text import quantity

DrawLaws = Callable[[Figure | SubFigure], None]

_LAWS_HEIGHT, _RUN_HEIGHT = 3.2, 3.7


def draw(
    figure: Figure,
    draw_laws: DrawLaws,
    model: Model,
    logs: Logs | None,
    height: float = _LAWS_HEIGHT,
) -> None:
    """Draw the laws, over the free run of any `logs`."""
    free_runs = [] if logs is None else runs.free_runs(model, as_logs(logs))
    shown = runs.views(free_runs) if free_runs else []
    heights = [height, *([_RUN_HEIGHT * len(shown)] if shown else [])]
    figure.set_size_inches(WIDTH, sum(heights))
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    draw_laws(figure.add_subfigure(grid[0]))
    if shown:
        runs.draw_runs(figure.add_subfigure(grid[1]), shown, model.labels)


def section(heading: str, text: str, draw_laws: DrawLaws) -> Section:
    """Return the laws as a section of a page."""
    return Section(heading, text, picture(draw_laws, _LAWS_HEIGHT))


def fitted_and_tests(logs: Logs | None, test: Logs | None) -> tuple[list[Log], list[Log]]:
    """Return the arguments of `report` as lists. Only the tests may be absent."""
    fitted = as_logs([] if logs is None else logs)
    return fitted, [] if test is None or test in ([], ()) else as_logs(test)


def extrapolation(model: Model, logs: list[Log], tests: list[Log], law: str) -> Iterator[str]:
    """Yield a caution about `law` if the readings of `tests` go beyond those of `logs`."""
    seen, tested = runs.readings(logs), runs.readings(tests or logs)
    low, high, margin = seen.min(), seen.max(), 0.02 * np.ptp(seen)
    if outside := np.count_nonzero((tested < low - margin) | (tested > high + margin)):
        yield (
            f"{outside:,} test readings lie outside the fitted {quantity(low)} to "
            f"{quantity(high, model.labels.output.unit)}, where {law} is an extrapolation."
        )
