"""A* through the product of a graph and the tasks, whose joint states are made as they are met."""

import heapq
import math
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices, Mask
from .._core.errors import ArgumentError
from .._core.kernels import kernel
from .graphs import Graph
from .product import Product, follow_edges

MAX_NODES = 50_000_000
"""The most pairs of a graph node and a joint state that a search may hold."""


def shortest(product: Product, graph: Graph, spacing: Array) -> Array | None:
    """Return the corners of the shortest path in `graph` that satisfies every task."""
    offsets = product.offsets
    owners = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    maps, clear = (
        np.empty((len(graph.tails), len(owners)), dtype=np.int64),
        np.empty(len(graph.tails), dtype=bool),
    )
    follow_edges(product.ground, product.layers, product.table, owners, graph.lines, maps, clear)
    edges = np.flatnonzero(clear)
    edges = edges[np.argsort(graph.tails[edges])]
    tails, heads, maps = graph.tails[edges], graph.heads[edges], maps[edges]
    moves = np.diff(graph.lines[edges], axis=1) * spacing
    lengths = np.hypot(moves[..., 0], moves[..., 1]).sum(axis=1)
    nodes = np.arange(max(graph.tails.max(), graph.heads.max()) + 2)

    # What each task alone still needs can never exceed what all of them need.
    remaining, arriving = (
        np.full((len(nodes), len(owners)), np.inf),
        np.argsort(heads),
    )
    _costs_to_go(
        tails,
        lengths,
        maps,
        arriving,
        heads[arriving].searchsorted(nodes),
        owners,
        offsets,
        product.accepting,
        remaining,
    )
    if math.prod(np.diff(offsets).tolist()) >= 2**63:
        raise ArgumentError("These are too many tasks to plan at once. Split the mission.")
    status, chosen = _search(
        heads, lengths, maps, tails.searchsorted(nodes), offsets, product.accepting, remaining
    )
    if status < 0:
        raise ArgumentError("These tasks have too many joint states to search. Split the mission.")
    if not status:
        return None
    lines = graph.lines[edges[np.array(chosen[::-1], dtype=np.int64)]]
    return np.vstack([lines[0, :1], lines[:, 1:].reshape(-1, 2)])


@kernel
def _costs_to_go(
    tails: Indices,
    lengths: Array,
    maps: Indices,
    arriving: Indices,
    firsts: Indices,
    owners: Indices,
    offsets: Indices,
    accepting: Mask,
    costs: Array,
) -> None:
    """Run Dijkstra's algorithm backwards from the goal, for every task by itself."""
    queue = [(0.0, 1)]
    queue.pop()
    for state in range(owners.size):
        if accepting[state]:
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
    heads: Indices,
    lengths: Array,
    maps: Indices,
    firsts: Indices,
    offsets: Indices,
    accepting: Mask,
    remaining: Array,
) -> tuple[int, Any]:
    """Return 1 and the edges from the goal back, 0 for no path, or -1 for too many states."""
    nodes, tasks = firsts.size - 1, offsets.size - 1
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
        states, done = joints[joint], node == 1
        for task in range(tasks):
            done = done and accepting[states[task]]
        if done:
            while entry != 0:
                entry, edge = parents[entry // nodes][entry % nodes]
                chosen.append(edge)
            return 1, chosen
        own = costs[joint]
        for edge in range(firsts[node], firsts[node + 1]):
            head, ahead, key, same = heads[edge], 0.0, 0, True
            for task in range(tasks):
                after[task] = state = maps[edge, states[task]]
                ahead = max(ahead, remaining[head, state] if state >= 0 else np.inf)
                key, same = (
                    key * (offsets[task + 1] - offsets[task]) + state - offsets[task],
                    same and state == states[task],
                )
            total = cost + lengths[edge]
            if ahead == np.inf or (same and total >= own[head]):
                continue
            if not same and key not in numbers:
                if len(joints) * nodes > MAX_NODES:
                    return -1, chosen
                numbers[key] = len(joints)
                joints.append(after.copy())
                costs.append(np.full(nodes, np.inf))
                parents.append(np.full((nodes, 2), -1))
            to = joint if same else numbers[key]
            if total < costs[to][head]:
                costs[to][head], parents[to][head, 0], parents[to][head, 1] = total, entry, edge
                heapq.heappush(queue, (total + ahead, total, to * nodes + head))
    return 0, chosen
