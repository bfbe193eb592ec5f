"""Names and units of logged signals."""

import re
import unicodedata
from dataclasses import dataclass

_WITH_UNIT = re.compile(r"(.*\S) ?(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")


@dataclass(frozen=True)
class Label:
    """A signal's `name` and its `unit`, which is empty when unknown."""

    name: str
    unit: str = ""

    @classmethod
    def parse(cls, heading: object) -> "Label":
        """Split a column heading such as ``Thrust (gf)`` or ``vbat[V]`` into name and unit."""
        text = " ".join(str(heading).translate(_WIDE_BRACKETS).split())
        if parts := _WITH_UNIT.fullmatch(text):
            return cls(parts[1], (parts[2] or parts[3] or "").strip())
        return cls(text)

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def matches(self, text: str) -> bool:
        """Tell whether `text` names this signal, without regard to case or a bracketed unit."""
        spellings = {fold(text), fold(Label.parse(text).name)}
        return not spellings.isdisjoint({fold(self.name), fold(Label.parse(self).name)})


@dataclass(frozen=True)
class Labels:
    """The columns that a log came from. A model keeps them to read further logs."""

    command: Label = Label("command")
    output: Label = Label("output")
    time: Label | None = None
    conditions: tuple[Label, ...] = ()


def fold(text: str) -> str:
    """Return the form in which spellings that a reader would call the same are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def joined(sensors: list[Label]) -> Label:
    """Return the one label that stands for all the `sensors` of an output."""
    return sensors[0] if len(sensors) == 1 else Label(", ".join(map(str, sensors)))
