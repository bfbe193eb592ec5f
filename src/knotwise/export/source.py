"""C text in either precision: numbers and templates."""

import math
import re
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .bundle import MARK


@dataclass(frozen=True)
class Precision:
    """The C type `double`, or else `float`."""

    double: bool = False

    @property
    def epsilon(self) -> float:
        """The spacing of numbers just above one."""
        return 2.0**-52 if self.double else 2.0**-23

    def round(self, values: ArrayLike) -> Array:
        """Return the nearest numbers that the type holds."""
        with np.errstate(over="ignore"):
            return np.asarray(values, np.float64 if self.double else np.float32).astype(np.float64)

    def inside(self, low: float, high: float) -> list[float]:
        """Return the ends rounded inwards, so that no command passes a limit by rounding."""
        ends = self.round([low, high])
        inner = np.nextafter(ends.astype(np.float32), np.array([np.inf, -np.inf], np.float32))
        return list(np.where([ends[0] < low, ends[1] > high], inner, ends))

    def literal(self, value: float) -> str:
        """Return the shortest C expression for `value`."""
        rounded = float(self.round(value))
        if math.isfinite(value) and not math.isfinite(rounded):
            raise ArgumentError(f"{value:g} does not fit in a float. Export in double precision.")
        if math.isfinite(value):
            return repr(rounded) if self.double else f"{np.float32(rounded)!s}f"
        macro = "NAN" if math.isnan(value) else "INFINITY"
        return "-" * (rounded < 0) + (f"(double){macro}" if self.double else macro)

    def operand(self, value: float) -> str:
        """Return a `literal` that is safe after any operator."""
        text = self.literal(value)
        return f"({text})" if text.startswith("-") else text

    def render(self, template: str, **values: Any) -> str:
        """Return the `template`, which is written for float, filled with `values`."""
        text = _templates(self.double).get_template(f"{template}.jinja").render(mark=MARK, **values)
        return re.sub(r"\n{3,}", "\n\n", text)


@cache
def _templates(double: bool) -> jinja2.Environment:
    def load(name: str) -> str:
        text = (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")
        if double:
            text = re.sub(r"\b(\d+\.\d+|fabs|sqrt)f\b", r"\1", re.sub(r"\bfloat\b", "double", text))
            text = text.replace(" NAN;", " (double)NAN;")
        # Jinja's own line statements would swallow the blank lines that follow them.
        return re.sub(r"(?m)^% (.*)", r"{% \1 %}", text)

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
