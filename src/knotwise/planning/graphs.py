"""The graphs that are searched: a roadmap for free motion, and a lattice for vehicles.

Points are in cells. Node 0 is the start and node 1 the goal.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._core.arrays import Array, Indices
from .._core.kernels import kernel
from .product import BLOCKED, Product

_HEADINGS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
_ARC_POINTS = 7


class Graph(NamedTuple):
    """Directed edges, each with the polyline that it follows."""

    tails: Indices
    heads: Indices
    lines: Array


def roadmap(product: Product, sure: Array, ends: Array, spacing: int) -> Graph:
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
    points = np.vstack([ends, rims[rims[:, 0] >= 0.0], grid])
    pairs = KDTree(points).query_pairs(2.3 * spacing, output_type="ndarray")
    pairs = np.vstack([np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2), [(0, 1)]])
    return Graph(pairs[:, 0], pairs[:, 1], points[pairs])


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


def lattice(ends: Array, extent: Array, radius: float, spacing: float) -> Graph:
    """Return moves in eight headings that turn by at most 45 degrees, on arcs of `radius`.

    Points are in the map's units from its low corner. The grid is turned and stretched to pass
    through both `ends`. A node is the middle of a grid move, and an edge rounds one corner.
    """
    way = complex(*(ends[1] - ends[0]))
    steps = int(abs(way) / spacing)
    unit, start = way / steps if steps else complex(spacing), complex(*ends[0])
    reach = math.ceil(float(np.hypot(*extent)) / abs(unit))
    grid = np.stack(
        np.meshgrid(*[np.arange(-reach, reach + 1)] * 2, indexing="ij"), axis=-1
    ).reshape(-1, 2)
    places = start + unit * (grid @ (1, 1j))
    grid = grid[
        (places.real >= 0)
        & (places.real <= extent[0])
        & (places.imag >= 0)
        & (places.imag <= extent[1])
    ]
    places, moves = start + unit * (grid @ (1, 1j)), unit * (_HEADINGS @ (1, 1j))

    def node(corners: Indices, heading: int) -> Indices:
        """Number the middle of the move that arrives at `corners`."""
        return np.asarray(2 + 8 * ((corners + reach + 1) @ (2 * reach + 3, 1)) + heading)

    parts: list[tuple[Any, Any, Any]] = []
    ramp, goal = np.linspace(0.0, 1.0, _ARC_POINTS + 2), np.array([[steps, 0]])
    for heading, move in enumerate(moves):
        parts.append(([0], node(_HEADINGS[[heading]], heading), start + move / 2 * ramp[None]))
        parts.append((node(goal, heading), [1], start + unit * steps + move / 2 * (ramp[None] - 1)))
        for turn in (-1, 0, 1):
            after = (heading + turn) % 8
            shape = _corner(move, moves[after], radius, turn)
            parts.append(
                (node(grid, heading), node(grid + _HEADINGS[after], after), places[:, None] + shape)
            )
    tails, heads, lines = (np.concatenate(column) for column in zip(*parts, strict=True))
    numbers = np.unique(np.append(tails, heads), return_inverse=True)[1].reshape(2, -1)
    return Graph(numbers[0], numbers[1], np.stack([lines.real, lines.imag], axis=-1))


def _corner(
    before: complex, after: complex, radius: float, turn: int
) -> np.typing.NDArray[np.complex128]:
    """Return the points from the middle of one move to that of the next, about their corner."""
    if turn == 0:
        return np.linspace(-before / 2, before / 2, _ARC_POINTS + 2, dtype=np.complex128)
    angles = turn * np.linspace(0.0, math.pi / 4, _ARC_POINTS)
    arc = radius * (-math.tan(math.pi / 8) + 1j * turn * (1.0 - np.exp(1j * angles)))
    return np.concatenate([[-before / 2], arc * before / abs(before), [after / 2]])
