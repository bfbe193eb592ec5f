"""A* through the product of a graph and the tasks, whose joint states are made as they are met."""

import heapq
import math
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.errors import ArgumentError
from .._core.kernels import kernel
from .graphs import Graph
from .product import BLOCKED, MARKED, Places, Product, follow, satisfied

_HASTES = (0.0, 60.0, 500.0)
"""The cells of length that a search counts for each task still to do. With none it finds the
shortest path. The others are for missions with too many joint states for that."""
MAX_NODES, MAX_MOVES = 20_000_000, 50_000_000
"""The most pairs of a graph node and a joint state, and of an edge and a state of one task."""


def shortest(product: Product, graph: Graph) -> Indices | None:
    """Return the edges of a short path in `graph` that satisfies every task."""
    offsets, states = product.offsets, len(product.owners)
    if len(graph.tails) * states > MAX_MOVES or math.prod(np.diff(offsets).tolist()) >= 2**63:
        raise _too_large()
    maps, clear = np.empty((len(graph.tails), states), np.int64), np.empty(len(graph.tails), bool)
    _follow_edges(product, graph.lines, maps, clear)
    edges = np.flatnonzero(clear)
    edges = edges[np.argsort(graph.tails[edges])]
    tails, heads, maps = graph.tails[edges], graph.heads[edges], maps[edges]
    lengths = np.abs(np.diff(graph.lines[edges])).sum(axis=1)
    nodes = np.arange(max(graph.tails.max(), graph.heads.max()) + 2)

    # What each task alone still needs can never exceed what all of them need.
    remaining, arriving = np.full((len(nodes), states), np.inf), np.argsort(heads)
    firsts = heads[arriving].searchsorted(nodes)
    _costs_to_go(product, tails, lengths, maps, arriving, firsts, remaining)
    if np.isinf(remaining[0, offsets[:-1]]).any():
        return None
    for haste in _HASTES:
        status, chosen = _search(
            product, heads, lengths, maps, tails.searchsorted(nodes), remaining, haste, MAX_NODES
        )
        if status >= 0:
            return edges[np.array(chosen[::-1], dtype=np.int64)] if status else None
    raise _too_large()


def _too_large() -> ArgumentError:
    return ArgumentError("These tasks have too many joint states to search. Split the mission.")


@kernel
def _follow_edges(product: Product, lines: Places, maps: Indices, clear: Mask) -> None:
    """Fill `maps` with where each of the polylines `lines` takes each state, and `clear`."""
    worst = MARKED
    for edge in range(lines.shape[0]):
        # The way back over plain ground, or into an obstacle, does just what the way out did.
        back = lines.shape[1] == 2 and worst != MARKED
        back = (
            back and lines[edge, 0] == lines[edge - 1, 1] and lines[edge, 1] == lines[edge - 1, 0]
        )
        for state in range(maps.shape[1]):
            maps[edge, state] = maps[edge - 1, state] if back else state
        worst = worst if back else follow(product, maps[edge], lines[edge])
        clear[edge] = worst != BLOCKED


@kernel
def _costs_to_go(
    product: Product,
    tails: Indices,
    lengths: Array,
    maps: Indices,
    arriving: Indices,
    firsts: Indices,
    costs: Array,
) -> None:
    """Run Dijkstra's algorithm backwards from the goal, for every task by itself."""
    owners, offsets, queue = product.owners, product.offsets, [(0.0, 1)]
    queue.pop()
    for state in range(owners.size):
        if product.accepting[state]:
            costs[1, state] = 0.0
            queue.append((0.0, owners.size + state))
    while queue:
        cost, entry = heapq.heappop(queue)
        node, state = divmod(entry, owners.size)
        for place in range(firsts[node], firsts[node + 1] if cost == costs[node, state] else 0):
            edge = arriving[place]
            for before in range(offsets[owners[state]], offsets[owners[state] + 1]):
                if (
                    maps[edge, before] == state
                    and cost + lengths[edge] < costs[tails[edge], before]
                ):
                    costs[tails[edge], before] = cost + lengths[edge]
                    heapq.heappush(
                        queue, (cost + lengths[edge], tails[edge] * owners.size + before)
                    )


@kernel
def _search(
    product: Product,
    heads: Indices,
    lengths: Array,
    maps: Indices,
    firsts: Indices,
    remaining: Array,
    haste: float,
    room: int,
) -> tuple[int, Any]:
    """Return 1 and the edges from the goal back, 0 for no path, or -1 for too many states."""
    offsets, nodes, tasks = product.offsets, firsts.size - 1, product.layers.shape[0]
    accepting = product.accepting
    joints, numbers, after = [offsets[:-1].copy()], {0: 0}, offsets[:-1].copy()
    costs, parents = [np.full(nodes, np.inf)], [np.full((nodes, 2), -1)]
    costs[0][0] = 0.0
    queue, chosen = [(0.0, 0.0, 0)], [0]
    chosen.pop()
    while queue:
        _, cost, entry = heapq.heappop(queue)
        joint, node = divmod(entry, nodes)
        if cost > costs[joint][node]:
            continue
        states = joints[joint]
        if node == 1 and satisfied(product, states):
            while entry != 0:
                entry, edge = parents[entry // nodes][entry % nodes]
                chosen.append(edge)
            return 1, chosen
        own = costs[joint]
        for edge in range(firsts[node], firsts[node + 1]):
            head, ahead, pending, key, same = heads[edge], 0.0, 0, 0, True
            for task in range(tasks):
                after[task] = state = maps[edge, states[task]]
                ahead = max(ahead, remaining[head, state] if state >= 0 else np.inf)
                pending += int(state >= 0 and not accepting[state])
                key = key * (offsets[task + 1] - offsets[task]) + state - offsets[task]
                same = same and state == states[task]
            total = cost + lengths[edge]
            if ahead == np.inf or (same and total >= own[head]):
                continue
            if not same and key not in numbers:
                if len(joints) * nodes > room:
                    return -1, chosen
                numbers[key] = len(joints)
                joints.append(after.copy())
                costs.append(np.full(nodes, np.inf))
                parents.append(np.full((nodes, 2), -1))
            to = joint if same else numbers[key]
            if total < costs[to][head]:
                costs[to][head], parents[to][head, 0], parents[to][head, 1] = total, entry, edge
                heapq.heappush(queue, (total + ahead + haste * pending, total, to * nodes + head))
    return 0, chosen
