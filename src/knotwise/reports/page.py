"""The parts that any report is made of, and their HTML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

import jinja2

from .text import printable


@dataclass(frozen=True)
class Headline:
    """One of the few figures at the top of a page."""

    heading: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of text. The first column names the row, and the others hold numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Section:
    """A heading over whichever it has of: text, a picture, named facts, a table and notes."""

    heading: str
    text: str = ""
    picture: str = ""
    """A data URL from `figures.picture`."""
    facts: Mapping[str, str] = field(default_factory=dict)
    table: Table | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    """A whole report. Every string in it is plain text."""

    kind: str
    title: str
    subtitle: str
    headlines: Sequence[Headline]
    cautions: Sequence[str]
    sections: Sequence[Section]


def render(page: Page) -> str:
    """Return `page` as one HTML document that needs no script and no other file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=lambda value: value if str(value).isprintable() else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(page=page, version=version("knotwise"))
