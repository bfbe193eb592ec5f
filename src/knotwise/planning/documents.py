"""YAML files, read as plain data of a stated shape.

Every value is text until the shape asks for a number, so `010` is ten and `no` can be a name.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from .._core.errors import FileError

Shape = TypeVar("Shape")
MAX_BYTES, MAX_VALUES, MAX_DEPTH, MAX_NUMBER = 4 * 2**20, 500_000, 20, 1e15
"""Values are counted with every alias written out."""

_NULLS = "", "~", "null", "Null", "NULL"
_SURROGATES = re.compile(rb"\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}", re.IGNORECASE)


class Number(float):
    """A finite number, in any spelling that Python reads."""

    @classmethod
    def parse(cls, text: Any) -> "Number":
        """Return the number that `text` spells."""
        try:
            number = cls(text)
        except (TypeError, ValueError):
            hint = " (write a decimal point)" if isinstance(text, str) and "," in text else ""
            raise ValueError(f"Expected a number, got {text!r:.40}{hint}") from None
        if not abs(number) <= MAX_NUMBER:
            raise ValueError(f"Expected a number within {MAX_NUMBER:g} of zero, got {text:.40}")
        return number


def read_yaml(path: Path, shape: type[Shape], remedy: str) -> Shape:
    """Return the YAML or JSON at `path` as a `shape`. `remedy` ends the error if it is not one."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise FileError(f"Cannot read {path}: {cause}. Check the path.") from None
    if len(content) > MAX_BYTES:
        raise FileError(f"{path} is over {MAX_BYTES >> 20} MiB. {remedy}")
    # JSON escapes some characters in two halves, which YAML refuses.
    content = _SURROGATES.sub(lambda pair: json.loads(b'"%b"' % pair[0]).encode(), content)
    try:
        data = _Composer(yaml.parse(content, yaml.CBaseLoader)).document()
        return msgspec.convert(data, shape, dec_hook=lambda kind, text: kind.parse(text))
    except yaml.MarkedYAMLError as error:
        lines = content.splitlines()[: error.problem_mark.line + 1 if error.problem_mark else 1]
        mend = "Use spaces in place of tabs" if b"\t" in lines[-1] else "Mend the YAML there"
        raise FileError(f"{path}, line {len(lines)}: {error.problem}. {mend}.") from None
    except (yaml.YAMLError, UnicodeError):
        raise FileError(f"{path} is not text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except msgspec.ValidationError as error:
        raise FileError(f"{path}: {str(error).replace('`$.', '`')}. {remedy}") from None


def named_in(document: Path, name: str) -> Path:
    """Return the file that `document` calls `name`, with slashes either way."""
    return document.parent / name.replace("\\", "/").replace("\0", "?")


class _Composer:
    """Builds lists, dicts and text from a parser's events. PyYAML's own has no limits."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events, self.values = events, 0
        self.anchors: dict[str, tuple[Any, int]] = {}

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (node := self._node(event, 0)) is not None:
                if found is not None:
                    raise _problem(event, "a second document begins")
                found = node
        return found

    def _node(self, event: Any, depth: int) -> Any:
        before = self.values
        self.values += 1
        if depth > MAX_DEPTH:
            raise _problem(event, f"the nesting is over {MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _problem(event, f"*{event.anchor} has no finished anchor before it")
            node, size = self.anchors[event.anchor]
            self.values = before + size
        elif isinstance(event, yaml.ScalarEvent):
            node = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            node = [self._node(item, depth + 1) for item in self._members()]
        else:
            node = {}
            for key in self._members():
                if not isinstance(key, yaml.ScalarEvent):
                    raise _problem(key, "a key must be a word")
                if key.value in node:
                    raise _problem(key, f"{key.value} comes twice")
                node[key.value] = self._node(next(self.events), depth + 1)
        if self.values > MAX_VALUES:
            raise _problem(event, f"there are over {MAX_VALUES:,} values, aliases included")
        if event.anchor:
            self.anchors[event.anchor] = node, self.values - before
        return node

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event


def _problem(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
