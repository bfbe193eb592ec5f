"""What the views of models share: a row of learned laws, over the free run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure, SubFigure

from .._model import Logs, Model, as_logs
from ..logs import Log
from . import accuracy, runs
from .comparison import Fit, compare
from .figures import WIDTH, picture
from .page import Headline, Page, Section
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


@dataclass(frozen=True)
class Account:
    """What the page of a physical model says of its kind, around the errors that all pages show."""

    facts: Mapping[str, str]
    heading: str
    text: str
    draw_laws: DrawLaws
    baseline: str
    """The linear model, in words."""
    law: str
    """The law that readings beyond the fitted ones extrapolate."""
    headlines: Sequence[Headline] = ()
    cautions: Sequence[str] = ()

    def page(
        self, model: Model, fitted: list[Log], tests: list[Log], refit: Fit | None, linear: Fit
    ) -> Page:
        """Return the page of `model`, compared with a `linear` fit to the same logs."""
        comparison = compare(model, fitted, tests, refit, linear)
        return Page(
            kind=f"{model.kind.capitalize()} report",
            title=f"{model.labels.command} → {model.labels.output}",
            subtitle=runs.subtitle(fitted, tests),
            headlines=[*accuracy.headlines(model, comparison, fitted), *self.headlines],
            cautions=[
                *accuracy.cautions(comparison),
                *self.cautions,
                *_extrapolation(model, fitted, tests, self.law),
            ],
            sections=[
                Section("Summary", facts=self.facts),
                Section(self.heading, self.text, picture(self.draw_laws, _LAWS_HEIGHT)),
                accuracy.prediction_section(model, comparison, self.baseline),
                accuracy.residual_section(model, comparison),
                accuracy.logs_section(fitted, tests),
            ],
        )


def fitted_and_tests(logs: Logs | None, test: Logs | None) -> tuple[list[Log], list[Log]]:
    """Return the arguments of `report` as lists. Only the tests may be absent."""
    fitted = as_logs([] if logs is None else logs)
    return fitted, [] if test is None or test in ([], ()) else as_logs(test)


def _extrapolation(model: Model, logs: list[Log], tests: list[Log], law: str) -> Iterator[str]:
    """Yield a caution about `law` if the readings of `tests` go beyond those of `logs`."""
    seen, tested = runs.readings(logs), runs.readings(tests or logs)
    low, high, margin = seen.min(), seen.max(), 0.02 * np.ptp(seen)
    if outside := np.count_nonzero((tested < low - margin) | (tested > high + margin)):
        yield (
            f"{outside:,} test readings lie outside the fitted {quantity(low)} to "
            f"{quantity(high, model.labels.output.unit)}, where {law} is an extrapolation."
        )
