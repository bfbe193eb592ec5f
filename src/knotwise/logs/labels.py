"""Names and units of logged signals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    """A signal's `name` and its `unit`, which is empty when unknown."""

    name: str
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def matches(self, text: str) -> bool:
        """Tell whether `text` names this signal, without regard to case or a bracketed unit."""
        return text.casefold() in (self.name.casefold(), str(self).casefold())


@dataclass(frozen=True)
class Labels:
    """The columns that a log came from. A model keeps them to read further logs."""

    command: Label = Label("command")
    output: Label = Label("output")
    time: Label | None = None
    conditions: tuple[Label, ...] = ()
