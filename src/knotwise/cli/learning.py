"""Fitting, scoring, writing and printing, for the commands that learn one model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..reports import report as make_report
from ..reports.text import quantity
from .destinations import MODEL, REPORT, check_destinations
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods
from .writing import write, write_model

if TYPE_CHECKING:
    from .._model import Model
    from ..logs import Log

Learned = TypeVar("Learned", bound="Model")

_HEADINGS = {"rmse": "RMS error", "test_rmse": "test RMS error"}


@dataclass(frozen=True)
class Outcome(Generic[Learned]):
    """A `model`, its `errors` by JSON key, and the number of `rows` that it was fitted to."""

    model: Learned
    errors: dict[str, float]
    rows: int

    def show(self, facts: dict[str, str], figures: dict[str, Any], json: bool) -> None:
        """Print the errors and `facts`. As `json`, they come with the `figures`."""
        labels = self.model.labels
        unit = labels.output.unit
        if json:
            common = {"rows": self.rows, "unit": unit, "dt": self.model.dt}
            show_json(self.errors | common | figures | {"summary": facts})
        else:
            title = f"{self.model.kind.capitalize()} from {labels.command} to {labels.output}"
            show(title, facts | phrased(self.errors, unit))


def learn(
    fit: "Callable[[list[Log]], Learned]",
    reader: Reader,
    logs: list[Path],
    test: list[Path] | None,
    save: Path | None,
    report: Path | None,
) -> Outcome[Learned]:
    """Read and `fit` the `logs`, score them and any `test`, and write the model and report."""
    paths = [*logs, *(test or ())]
    check_destinations({MODEL: save, REPORT: report}, paths)
    note_fitted_tests(logs, test or [])
    with working():
        every_log = reader.read_all(paths)
        fitted, tests = every_log[: len(logs)], every_log[len(logs) :]
        rows = sum(map(len, fitted))
        logger.info("Fitting %s rows.", f"{rows:,}")
        model = fit(fitted)
        note_periods(model, tests)
        errors = errors_of(model.score, fitted, tests)
        page = make_report(model, fitted, test=tests, refit=fit) if report else ""
    write_model(save, model)
    write(report, page, "report")
    return Outcome(model, errors, rows)


def note_fitted_tests(logs: list[Path], tests: list[Path]) -> None:
    """Say which of `tests` are among the fitted `logs`."""
    for path in set(logs) & set(tests):
        say(f"{path}: This test log is also fitted, so its error is not held out.", "yellow")


def errors_of(
    score: "Callable[[list[Log]], float]", fitted: "list[Log]", tests: "list[Log]"
) -> dict[str, float]:
    """Return the error on the `fitted` logs and on any `tests`, by JSON key."""
    return {"rmse": score(fitted)} | ({"test_rmse": score(tests)} if tests else {})


def phrased(errors: dict[str, float], unit: str = "") -> dict[str, str]:
    """Return `errors` as headings and phrases."""
    return {_HEADINGS[key]: quantity(error, unit) for key, error in errors.items()}
