"""What `plot` and `report` show of a task or a route."""

from matplotlib.figure import Figure

from ..._model import Logs
from ...automata import Task
from ...planning import Route
from ..dispatch import refuse_logs
from ..figures import WIDTH, picture
from ..page import Page, Section
from ..text import counted, quantity, shortened
from . import panels

_KEY = "Two rings accept. Other letters keep the state.\nThe letter - is all that is not shaded."


def draw(figure: Figure, subject: Task | Route, logs: Logs | None) -> None:
    """Draw the map beside the automaton of each task."""
    refuse_logs(subject, logs)
    tasks = (subject,) if isinstance(subject, Task) else subject.tasks
    cells = subject.field.cells if isinstance(subject, Task) else subject.cells
    height = min(6.0 * cells.shape[1] / cells.shape[0], 8.0) + 1.2
    figure.set_size_inches(WIDTH, max(height, 1.1 * len(tasks) + 0.5, 3.0))
    columns = figure.add_gridspec(1, 2, width_ratios=(2.0, 1.0 if tasks else 1e-3))
    left, right = figure.add_subfigure(columns[0]), figure.add_subfigure(columns[1])
    axes = left.subplots()
    if isinstance(subject, Route):
        panels.draw_route(axes, subject)
    panels.draw_map(axes, cells, tasks)
    axes.set_title(_title(subject))
    if tasks:
        grid = right.add_gridspec(max(len(tasks), round(height / 2.2)))
        for index, task in enumerate(tasks):
            panels.draw_automaton(right.add_subplot(grid[index]), task, index)
        right.supxlabel(_KEY, size=8)


def describe(subject: Task | Route, logs: Logs | None, test: Logs | None) -> Page:
    """Return a page that holds the picture."""
    refuse_logs(subject, logs, test)
    image = picture(lambda figure: draw(figure, subject, None), WIDTH)
    return Page(
        kind=f"{subject.kind.capitalize()} report",
        title=_title(subject),
        subtitle="",
        headlines=[],
        cautions=[],
        sections=[Section("Map and automata", "Each task has a colour of its own.", image)],
    )


def _title(subject: Task | Route) -> str:
    if isinstance(subject, Task):
        return f"Regions of {shortened(subject.name or 'the task')}"
    return f"A path of length {quantity(subject.length)} for {counted(len(subject.tasks), 'task')}"
