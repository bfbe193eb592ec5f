"""Everything that is printed: results on standard output, and the rest on standard error."""

import json
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from .._core.errors import FileError
from ..reports.text import printable

if TYPE_CHECKING:
    from rich.console import Console


def say(message: str, style: str = "") -> None:
    """Print one line on standard error, in a rich `style` where that is a terminal."""
    # A note that nobody can read is no reason to give up the work.
    with suppress(FileError):
        _print(sys.stderr, [[(message, style)]])


def show(title: str, facts: Mapping[str, str] | Sequence[tuple[str, str]]) -> None:
    """Print a result for people: a title over aligned headings and phrases."""
    lines = list(facts.items()) if isinstance(facts, Mapping) else facts
    width = max(len(heading) for heading, _ in lines)
    rows = ([(f"  {heading:<{width}}  ", "dim"), (phrase, "")] for heading, phrase in lines)
    _print(sys.stdout, [[(title, "bold")], *rows])


def show_json(result: Mapping[str, Any]) -> None:
    """Print a result for programs, with null for any number that JSON cannot hold."""
    with _printing(sys.stdout):
        print(json.dumps(_finite(result), indent=2, allow_nan=False), flush=True)


@cache
def terminal(stream: TextIO) -> "Console":
    """Return the one console of `stream`, so that lines print above a running spinner."""
    from rich.console import Console

    return Console(file=stream)


def abandon(stream: TextIO) -> None:
    """Drop what is waiting in `stream`, which Python would try again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _printing(stream: TextIO) -> Iterator[None]:
    """Explain a failure to print on `stream`, such as a closed pipe or a full disk."""
    try:
        yield
    except OSError as error:
        abandon(stream)
        raise FileError(
            f"Cannot print the result: {error.strerror}. Send standard output elsewhere."
        ) from None


def _print(stream: TextIO, lines: list[list[tuple[str, str]]]) -> None:
    """Print `lines` of texts and their styles at once, so that a reader may stop at the first."""
    encoding, parts = stream.encoding or "utf-8", []
    for line in lines:
        for text, style in line:
            shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
            parts.append((shown, style))
        parts.append(("\n", ""))
    with _printing(stream):
        if stream.isatty():
            from rich.text import Text

            # Unlike a string, a Text is never read as markup.
            terminal(stream).print(Text.assemble(*parts), soft_wrap=True, end="")
        else:
            print("".join(text for text, _ in parts), end="", file=stream, flush=True)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
