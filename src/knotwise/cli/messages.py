"""Everything that is printed: results on standard output, and the rest on standard error."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from ..reports.text import printable

if TYPE_CHECKING:
    from rich.console import Console


def say(message: str, style: str = "") -> None:
    """Print one line on standard error, in a rich `style` where that is a terminal."""
    _print(sys.stderr, [(message, style)])


def show(title: str, facts: Mapping[str, str] | Sequence[tuple[str, str]]) -> None:
    """Print a result for people: a title over aligned headings and phrases."""
    _print(sys.stdout, [(title, "bold")])
    lines = list(facts.items()) if isinstance(facts, Mapping) else facts
    width = max(len(heading) for heading, _ in lines)
    for heading, phrase in lines:
        _print(sys.stdout, [(f"  {heading:<{width}}  ", "dim"), (phrase, "")])


def show_json(result: Mapping[str, Any]) -> None:
    """Print a result for programs, with null for any number that JSON cannot hold."""
    print(json.dumps(_finite(result), indent=2, allow_nan=False))


@cache
def terminal(stream: TextIO) -> "Console":
    """Return the one console of `stream`, so that lines print above a running spinner."""
    from rich.console import Console

    return Console(file=stream)


def _print(stream: TextIO, parts: list[tuple[str, str]]) -> None:
    encoding = stream.encoding or "utf-8"
    parts = [
        (printable(text).encode(encoding, "backslashreplace").decode(encoding), style)
        for text, style in parts
    ]
    if stream.isatty():
        from rich.text import Text

        # Unlike a string, a Text is never read as markup.
        terminal(stream).print(Text.assemble(*parts), soft_wrap=True)
    else:
        print("".join(text for text, _ in parts), file=stream, flush=True)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
