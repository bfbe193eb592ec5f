"""The inverse as an integer table, for chips with no floating-point unit."""

import math

import numpy as np

from .._core.arrays import Array, Indices, Range, as_positive
from .._core.errors import ArgumentError
from ..actuators import Actuator
from .bundle import Export, require_actuator
from .names import check_name, comment
from .source import Precision

_COUNTS = 65_000
"""Each range spans fewer counts than this, so that a product of two fits in 32 bits."""


def to_lookup(
    model: Actuator,
    name: str = "actuator",
    *,
    command_limits: Range | None = None,
    tolerance: float = 1e-3,
) -> Export:
    """Return NAME_lookup.h, within `tolerance` of the inverse as a share of the command range.

    Outputs and commands are counted in powers of ten of their units. The tolerance is at least
    one count.
    """
    require_actuator(model)
    check_name(name)
    limits = model.limits(command_limits)
    least, most = sorted(model.curve(model.spline.branch(limits)))
    output_scale, command_scale = _scale(least, most, "output"), _scale(*limits, "command")
    # One count beyond each end, the inverse has reached the value that it keeps for ever.
    first, last = math.floor(least * output_scale) - 1, math.ceil(most * output_scale) + 1
    outputs = np.arange(first, last + 1) / output_scale
    exact = model.inverse(outputs, command_limits=limits) * command_scale
    low, high = limits[0] * command_scale, limits[1] * command_scale
    counts = np.clip(np.rint(exact), math.ceil(low - 1e-6), math.floor(high + 1e-6)).astype(int)
    base, sign = counts[0], 1 if counts[-1] >= counts[0] else -1
    rises = np.maximum.accumulate(sign * (counts - base))
    allowed = max(math.floor(as_positive(tolerance, "tolerance") * (high - low)), 1)
    corners, error = _corners(sign * (exact - base), rises, allowed)
    text = Precision().render(
        "lookup.h",
        name=name,
        command=comment(model.labels.command),
        output=comment(model.labels.output),
        conditions=model.conditions,
        output_scale=f"{output_scale:g}",
        command_scale=f"{command_scale:g}",
        bound=math.ceil(error),
        corners={"outputs": corners, "commands": rises[corners].tolist()},
        first=first,
        last=last,
        base=base,
        sign="+" if sign > 0 else "-",
    )
    facts = {"output_scale": output_scale, "command_scale": command_scale}
    sizes = {"error_counts": math.ceil(error), "table_bytes": 4 * len(corners)}
    return Export({f"{name}_lookup.h": text}, facts | sizes)


def _scale(low: float, high: float, role: str) -> float:
    """Return the counts in a unit: the largest power of ten that keeps the range in 16 bits."""
    if high - low <= 1e-4 * max(abs(low), abs(high)):
        raise ArgumentError(
            f"The {role} runs only from {low:.9g} to {high:.9g}, too little for a table of "
            "integers. Widen the command limits, or subtract the offset before the fit."
        )
    return 10.0 ** math.floor(math.log10(_COUNTS / (high - low)))


def _corners(exact: Array, rises: Indices, allowed: int) -> tuple[list[int], float]:
    """Split at the worst input until the C code's own arithmetic is near enough at every one."""
    corners, pending, worst = [0], [len(exact) - 1], 0.0
    while pending:
        start, stop = corners[-1], pending[-1]
        run, rise = stop - start, rises[stop] - rises[start]
        line = rises[start] + (rise * np.arange(run + 1) + run // 2) // run
        errors = np.abs(line - exact[start : stop + 1])
        if run > 1 and errors.max() > allowed:
            pending.append(start + 1 + int(errors[1:-1].argmax()))
        else:
            corners.append(pending.pop())
            worst = max(worst, errors.max())
    return corners, worst
