"""One row of a history model, which both `simulate` and a stream run.

Each row's maps and terms are reduced to a few numbers first, and only those are filtered. The
filters are summed afresh over a ring. The cheaper recurrence that adds the newest row and takes
away the oldest would keep the rounding error of every spike it ever met.
"""

import math

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import kernel, summing_kernel
from ...splines.table import locate
from .arm import fill_terms

FILTER, START, STOP, CHANNEL = range(4)
PLACE, STARTED = range(2)


@summing_kernel
def _filter(taps: Array, routes: Indices, ring: Array, place: int) -> None:
    """Replace each lane's newest value, in the last row of `ring`, with its filtered one."""
    for lane in range(len(routes) - 1):
        kind, total = routes[lane, FILTER], 0.0
        # Unsigned indices need no test for wrapping round, so the sum vectorises.
        for lag in range(np.uint64(routes[lane, START]), np.uint64(routes[lane, STOP])):
            total += taps[kind, lag] * ring[lane, np.uint64(place) + np.uint64(lag)]
        ring[-1, lane] = total


@kernel
def _is_finite(values: Array) -> bool:
    zero = 0.0
    for value in values.flat:
        zero += 0.0 * value
    return math.isfinite(zero)


@kernel
def _add_maps(inputs: Array, tables: Array, fresh: Array) -> None:
    """Sum every input's maps into the leading lanes of `fresh`, finding each cell just once."""
    lanes = tables.shape[2] // 4
    for lane in range(lanes):
        fresh[lane] = 0.0
    for signal in range(len(tables)):
        row, t = locate(tables[signal, 0], inputs[signal])
        cubics = tables[signal, row]
        for lane in range(lanes):
            high = cubics[4 * lane + 2] + t * cubics[4 * lane + 3]
            fresh[lane] += cubics[4 * lane] + t * (cubics[4 * lane + 1] + t * high)


@kernel
def advance(
    inputs: Array,
    known: Array,
    pose: Array,
    tables: Array,
    weights: Array,
    taps: Array,
    routes: Indices,
    ring: Array,
    outputs: Array,
) -> float:
    """Write the next `outputs` and return 1, or return 0 and change nothing if given a NaN.

    A row of `known` holds one output's terms, then its row of the mixing, then its offset. A
    lane is one filtered number: the maps' lanes come first, then one lane of terms for each
    output. A lane's `routes` are its filter, its first and last tap, and its channel. The last
    row of `routes` is the ring's cursor, and the last row of `ring` is work space.
    """
    if not (_is_finite(inputs) and _is_finite(known)):
        return 0.0
    lanes, window, count = len(routes) - 1, taps.shape[1], weights.size
    mapped, cursor, fresh = lanes - outputs.size, routes[lanes], ring[lanes]
    first, place = not cursor[STARTED], cursor[PLACE]
    fill_terms(inputs, first, pose, known)
    _add_maps(inputs, tables, fresh)
    for output in range(outputs.size):
        fresh[mapped + output] = 0.0
        for term in range(count):
            fresh[mapped + output] += weights[term] * known[output, term]
    for lane in range(lanes):
        for slot in range(2 * window if first else 0):
            ring[lane, slot] = fresh[lane]
        # Each value is stored twice, so that any window is one unbroken run.
        ring[lane, place] = ring[lane, place + window] = fresh[lane]
    _filter(taps, routes, ring, place)
    for output in range(outputs.size):
        total = known[output, -1] + fresh[mapped + output]
        for lane in range(mapped):
            total += known[output, count + routes[lane, CHANNEL]] * fresh[lane]
        outputs[output] = total
    cursor[PLACE], cursor[STARTED] = place - 1 if place else window - 1, 1
    return 1.0


@kernel
def run(
    inputs: Array,
    given: Array,
    start: int,
    outputs: Array,
    known: Array,
    pose: Array,
    tables: Array,
    weights: Array,
    taps: Array,
    routes: Indices,
    ring: Array,
) -> None:
    """Advance through every row, with the columns of `known` from `start` taken from `given`."""
    for row in range(len(inputs)):
        for output in range(given.shape[1]):
            for column in range(given.shape[2]):
                known[output, start + column] = given[row, output, column]
        advance(inputs[row], known, pose, tables, weights, taps, routes, ring, outputs[row])
