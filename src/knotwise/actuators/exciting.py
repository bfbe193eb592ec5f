"""Commands to play before any data exists."""

import math

import numpy as np

from .._core.arrays import Array, Indices, Range, as_count, as_number, as_positive, as_range
from .._core.errors import ArgumentError
from .._core.kernels import kernel

MAX_EXCITATION_ROWS = 10_000_000
_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0


def excitation(
    command_limits: Range,
    rows: int,
    *,
    settling_rows: float | None = None,
    slew: float | None = None,
    start: float | None = None,
) -> Array:
    """Return `rows` commands that reveal a curve and its dynamics, with nothing known yet.

    Levels spread evenly over `command_limits`, ends included, in an order that mixes long and
    short steps both ways. Some holds are short, to show the lag, and some last `settling_rows`,
    your guess at how long the output takes to settle (by default a fortieth of the rows).
    Commands begin at `start`, by default the one nearest zero, and change by at most `slew` a row.
    """
    low, high = _closed(command_limits)
    rows = as_count(rows, "rows", MAX_EXCITATION_ROWS, least=4)
    settling = rows / 40 if settling_rows is None else as_positive(settling_rows, "settling_rows")
    pace = pace_of(slew, high - low)
    level = min(max(0.0, low), high) if start is None else as_number(start, "start")
    if not low <= level <= high:
        raise ArgumentError(f"start must be inside the command limits, not {start}.")

    travel = 0.45 * (high - low) / pace if slew else 0.0
    count = int(min((rows - 1) / max(0.6 * settling + travel, 1.0), 10_000))
    if count < 3:
        raise ArgumentError(
            f"{rows} rows hold fewer than three steps at this settling time and slew. "
            f"Ask for at least {math.ceil(3 * (0.6 * settling + travel)) + 1}."
        )
    # Ranks of a golden-ratio walk, with every third level swapped so that step sizes vary.
    order = np.argsort(np.argsort(np.arange(count) * _GOLDEN % 1.0))
    order[1 : count - count % 3 : 3] = order[1 : count - count % 3 : 3][::-1]
    levels = np.linspace(low, high, count)[order]
    ramps = np.maximum(np.ceil(np.abs(np.diff(levels, prepend=level)) / pace), 1.0)
    shares = 0.2 + 0.8 * (np.arange(count + 1) * math.sqrt(2.0) % 1.0)
    shares[0] *= 0.5
    spare = np.diff(
        np.round(max(rows - 1 - ramps.sum(), 0) * shares.cumsum() / shares.sum()), prepend=0
    )
    holds = np.append(1.0 + spare[0], ramps + spare[1:]).astype(np.int64)
    return moves(level, np.append(level, levels), holds, pace)[:rows]


def _closed(command_limits: Range) -> Range:
    low, high = as_range(command_limits, "command_limits")
    if math.isinf(high - low):
        raise ArgumentError(f"command_limits must be finite, not {command_limits}.")
    return low, high


def pace_of(slew: float | None, span: float) -> float:
    """Return the largest change in a row, a hair under `slew` so that rounding stays inside it."""
    return 2.0 * span if slew is None else as_positive(slew, "slew") * (1.0 - 1e-9)


def moves(level: float, targets: Array, holds: Indices, pace: float) -> Array:
    """Return commands that go from `level` to each of `targets` at `pace`, for `holds` rows."""
    commands = np.repeat(targets, holds)
    if np.ptp(np.append(targets, level)) > pace:
        _limit(commands, level, pace)
    return commands


@kernel
def _limit(commands: Array, level: float, pace: float) -> None:
    for row in range(commands.size):
        level = commands[row] = min(max(commands[row], level - pace), level + pace)
