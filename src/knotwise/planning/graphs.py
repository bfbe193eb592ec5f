"""The graphs that are searched: a roadmap for free motion, and a lattice for vehicles.

Node 0 is the start and node 1 the goal.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._core.arrays import Array, Indices
from .._core.kernels import kernel
from .product import BLOCKED, Places, Product
from .tightening import rounded

_HEADINGS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
_POINTS = 9
"""Of a lattice edge: its two ends, and those of an arc of 45 degrees."""


class Graph(NamedTuple):
    """Directed edges, each with the polyline that it follows and the corner that it rounds."""

    tails: Indices
    heads: Indices
    lines: Places
    corners: Places


def roadmap(product: Product, sure: Array, ends: Places, spacing: int) -> Graph:
    """Join nearby points of a coarse grid, and of the rims of every region and obstacle.

    `sure[task, set]` tells whether that set holds a single letter.
    """
    shape = np.array(product.ground.shape)
    bucket = max(2 * spacing // 3, 1)
    picks = np.full((*(shape // bucket + 1), 2, 2), -1.0)
    _pick_rims(product.ground, product.layers, sure, bucket, picks)
    rims = picks.reshape(-1, 2)
    grid = np.stack(
        np.meshgrid(*(np.arange(spacing / 2, side, spacing) for side in shape)), axis=-1
    ).reshape(-1, 2)
    grid = grid[product.ground[tuple(grid.astype(int).T)] != BLOCKED]
    positions = np.vstack([rims[rims[:, 0] >= 0.0], grid])
    places = np.concatenate([ends, positions[:, 0] + 1j * product.stretch * positions[:, 1]])
    tree = KDTree(np.column_stack([places.real, places.imag / product.stretch]))
    pairs = tree.query_pairs(2.3 * spacing, output_type="ndarray")
    pairs = np.vstack([np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2), [(0, 1)]])
    return Graph(pairs[:, 0], pairs[:, 1], places[pairs], places[pairs[:, 1]])


@kernel
def _pick_rims(ground: Array, layers: Array, sure: Array, bucket: int, picks: Array) -> None:
    """Keep, in each bucket, one sure cell just outside a region or obstacle and one just inside."""
    width, height = ground.shape
    for x in range(1, width - 1):
        for y in range(1, height - 1):
            around = max(ground[x - 1, y], ground[x + 1, y], ground[x, y - 1], ground[x, y + 1])
            if around == 0 or ground[x, y] == BLOCKED:
                continue
            rim, certain = around == BLOCKED, True
            for task in range(layers.shape[0]):
                own = layers[task, x, y]
                certain = certain and sure[task, own] > 0.0
                rim |= own != layers[task, x - 1, y] or own != layers[task, x + 1, y]
                rim |= own != layers[task, x, y - 1] or own != layers[task, x, y + 1]
            if rim and certain:
                picks[x // bucket, y // bucket, ground[x, y], 0] = x + 0.5
                picks[x // bucket, y // bucket, ground[x, y], 1] = y + 0.5


def lattice(product: Product, ends: Places, radius: float, spacing: float) -> Graph:
    """Return moves in eight headings that turn by at most 45 degrees, on arcs of `radius`.

    The grid is turned and stretched to pass through both `ends`. A node is the middle of a grid
    move, and an edge rounds one corner.
    """
    (start, goal), (width, height) = ends, product.ground.shape * np.array([1, product.stretch])
    steps = int(abs(goal - start) / spacing)
    unit = (goal - start) / steps if steps else complex(spacing)
    reach = math.ceil(math.hypot(width, height) / abs(unit))
    grid = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    places = start + unit * (grid @ (1, 1j))
    x, y = places.real - width / 2, places.imag - height / 2
    on_map = (np.abs(x) <= width / 2 + 1e-6) & (np.abs(y) <= height / 2 + 1e-6)
    grid, places, moves = grid[on_map], places[on_map], unit * (_HEADINGS @ (1, 1j))

    def node(corners: Indices, heading: int) -> Indices:
        """Number the middle of the move that arrives at `corners`."""
        return np.asarray(2 + 8 * ((corners + reach + 1) @ (2 * reach + 3, 1)) + heading)

    parts: list[tuple[Any, Any, Any, Any]] = []
    for heading, move in enumerate(moves):
        out, back = np.linspace((start, goal - move / 2), (start + move / 2, goal), _POINTS).T
        parts.append(([0], node(_HEADINGS[[heading]], heading), [out], [start]))
        parts.append((node(np.array([[steps, 0]]), heading), [1], [back], [goal]))
        for after in ((heading + turn) % 8 for turn in (-1, 0, 1)):
            shape = rounded(np.array([-move / 2, 0.0, moves[after] / 2]), 0, 2, radius)
            lines = places[:, None] + np.pad(shape, (0, _POINTS - len(shape)), "edge")
            parts.append((node(grid, heading), node(grid + _HEADINGS[after], after), lines, places))
    tails, heads, lines, corners = (np.concatenate(column) for column in zip(*parts, strict=True))
    numbers = np.unique(np.append(tails, heads), return_inverse=True)[1].reshape(2, -1)
    return Graph(numbers[0], numbers[1], lines, corners)
