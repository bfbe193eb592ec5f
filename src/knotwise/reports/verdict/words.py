"""A comparison of two models in plain words."""

from typing import TYPE_CHECKING

from ..text import counted, quantity, squared

if TYPE_CHECKING:
    from ...adapt import Comparison


def conclusion(result: "Comparison") -> str:
    """Return the verdict with its confidence."""
    found = "Undecided" if result.decided_at is None else f"The new model is {result.verdict}"
    return f"{found}, at {100 * result.level:.10g}% confidence"


def facts(result: "Comparison", unit: str = "") -> dict[str, str]:
    """Return a heading and a phrase for each figure, for an output in `unit`."""
    gain, low, high = (float(series[-1]) for series in (result.gain, result.low, result.high))
    decided = f"the verdict has stood since reading {result.decided_at or 0:,}"
    hint = "more may decide it, unless the models predict alike"
    return {
        "old RMS error": quantity(result.old_rmse, unit),
        "new RMS error": quantity(result.new_rmse, unit),
        "fall in mean squared error": (
            f"{quantity(gain, squared(unit))}, between {quantity(low)} and {quantity(high)}"
        ),
        "evidence": f"{counted(result.rows, 'reading')}; {decided if result.decided_at else hint}",
    }
