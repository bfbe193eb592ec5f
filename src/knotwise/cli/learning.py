"""Fitting, scoring, writing and printing, for the commands that learn one model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..reports import report as make_report
from ..reports.text import quantity
from .destinations import MODEL, REPORT, check_destinations
from .messages import say, show, show_json
from .progress import logger, working
from .reading import Reader, note_periods, read_prior
from .writing import write_all

if TYPE_CHECKING:
    from .._model import Model
    from ..actuators import Prior
    from ..physics.history import History

Learned = TypeVar("Learned", bound="Model | History")

_HEADINGS = {"rmse": "RMS error", "test_rmse": "test RMS error"}


@dataclass(frozen=True)
class Outcome(Generic[Learned]):
    """A `model`, its `errors` by JSON key, and the `rows` and `prior` that it was fitted with."""

    model: Learned
    errors: dict[str, float]
    rows: int
    prior: "Prior | None"

    def show(self, facts: dict[str, str], figures: dict[str, Any], json: bool) -> None:
        """Print the errors and `facts`. As `json`, they come with the `figures`."""
        labels = self.model.labels
        unit = labels.output.unit
        if json:
            common = {"rows": self.rows, "unit": unit, "dt": self.model.dt}
            show_json(self.errors | common | figures | {"summary": facts})
        else:
            title = f"{self.model.kind.capitalize()} from {labels.command} to {labels.output}"
            errors = {_HEADINGS[key]: quantity(error, unit) for key, error in self.errors.items()}
            show(title, facts | errors)


def learn(
    fit: Callable[..., Learned],
    reader: Reader,
    logs: list[Path],
    test: list[Path] | None,
    save: Path | None,
    report: Path | None,
    prior: Path | None = None,
    refit: bool = True,
) -> Outcome[Learned]:
    """Read and `fit` the `logs`, score them and any `test`, and write the model and report.

    A `prior` goes to `fit` under that keyword. With `refit`, the report may call `fit` again.
    """
    paths = [*logs, *(test or ())]
    check_destinations({MODEL: save, REPORT: report}, [*paths, prior] if prior else paths)
    for path in set(logs) & set(test or ()):
        say(f"{path}: This test log is also fitted, so its error is not held out.", "yellow")
    with working():
        from .._core.files import document

        known = read_prior(prior) if prior else None
        fit = partial(fit, prior=known) if known else fit
        every_log = reader.read_all(paths, known)
        fitted, tests = every_log[: len(logs)], every_log[len(logs) :]
        rows = sum(map(len, fitted))
        logger.info("Fitting %s rows.", f"{rows:,}")
        model = fit(fitted)
        errors = {"rmse": model.score(fitted)} | (
            {"test_rmse": model.score(tests)} if tests else {}
        )
        note_periods(model, tests)
        again: dict[str, Any] = {"refit": fit} if refit else {}
        page = make_report(model, fitted, test=tests or None, **again) if report else ""
    if len(paths) > 2:
        say(f"Fitted {_listed(logs)}" + (f"; tested on {_listed(test)}." if test else "."))
    write_all((save, document(model) if save else b"", "model"), (report, page, "report"))
    return Outcome(model, errors, rows, known)


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths) if len(paths) < 7 else f"{len(paths)} logs"
