"""Checks on the files that a command will write, made before any work is done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import FileError
from .._core.writing import writable

_LOG_ROWS = re.compile(rb"\0|(?:^[^<{\n]*\d[,;\t ]+[-+.]*\d[^<{\n]*\n){2}", re.MULTILINE)


@dataclass(frozen=True)
class Destination:
    """An option that names an output file, with that file's usual suffixes and its own mark."""

    flag: str
    suffixes: tuple[str, ...]
    mark: bytes

    def may_replace(self, path: Path) -> bool:
        """Tell whether the file at `path` is empty or of this kind, and so holds no log."""
        with path.open("rb") as file:
            head = file.read(4096)
        usual = path.suffix.lower() in self.suffixes and not _LOG_ROWS.search(head)
        return usual or not head or self.mark in head


class Commands(Destination):
    """A table of commands, whose `mark` is the heading of their column."""

    def may_replace(self, path: Path) -> bool:
        """Tell whether the file at `path` is empty, or has had no readings added."""
        with path.open("rb") as file:
            head = file.read(4096)
        timed = rb"time \(s\),%b\n(?:[-+.\de]+,[-+.\de]+\n)+" % re.escape(self.mark)
        plain = rb"%b\n(?:[-+.\de]+\n)+" % re.escape(self.mark)
        return not head or bool(re.fullmatch(timed + b"|" + plain, head[: head.rfind(b"\n") + 1]))


MODEL = Destination("--save", (".json",), b'"format": "knotwise"')
REPORT = Destination("--report", (".html", ".htm"), b'name="generator" content="knotwise')
PLOT = Destination("--plot", (".png",), b"Software\0knotwise")


def check_destinations(outputs: dict[Destination, Path | None], inputs: Sequence[Path]) -> None:
    """Refuse any of `outputs` that cannot be written, or that would destroy something."""
    taken = [(path, "one of the inputs") for path in inputs]
    for destination, path in outputs.items():
        if path is None:
            continue
        try:
            problem = _problem(destination, path, taken)
        except OSError as error:
            problem = f"{error.strerror}. Choose another path"
        if problem:
            raise FileError(f"Cannot write {destination.flag} {path}: {problem}.")
        taken.append((writable(path), f"also the path of {destination.flag}"))


def _problem(destination: Destination, path: Path, taken: list[tuple[Path, str]]) -> str | None:
    target = writable(path)
    for other, role in taken:
        if target == other or (target.exists() and other.exists() and target.samefile(other)):
            return f"it is {role}. Choose another name"
    if destination is PLOT and path.suffix.lower() not in PLOT.suffixes:
        return "the plot is a PNG image. End its name with .png"
    if target.exists() and not destination.may_replace(target):
        return "it holds a log or other data, which would be lost. Choose another name"
    return None
