"""The paper's planner, with its cutoff and substeps, and the planners that it is set against.

All share one motion graph, which the paper does not give: ours is a grid with eight directions.
"""

import heapq
from itertools import product
from typing import NamedTuple

import numba
import numpy as np
from scipy.spatial.distance import cdist

from worlds import missions as world

CUTOFF, SUBSTEPS, NODES = 0.02, 8, 33


class Memory(NamedTuple):
    """`after[edge, state]` is the state at an edge's end, or -1 if the task is then lost."""

    after: np.ndarray
    accepting: np.ndarray
    start: int


class Graph:
    """The grid, with the start and goal of each mission joined to the four nearest nodes."""

    def __init__(self, missions):
        grid = np.array(list(product(np.linspace(0.0, 1.0, NODES), repeat=2)))
        ends = np.array([end for mission in missions for end in (mission.start, mission.goal)])
        self.nodes = np.vstack([grid, ends])
        self.ends = {m: (len(grid) + 2 * i, len(grid) + 2 * i + 1) for i, m in enumerate(missions)}
        gaps = cdist(self.nodes, grid)
        joined = np.zeros((len(self.nodes),) * 2, dtype=bool)
        joined[: len(grid), : len(grid)] = (gaps < 1.5 / (NODES - 1))[: len(grid)]
        np.put_along_axis(joined[len(grid) :], gaps[len(grid) :].argsort()[:, :4], True, axis=1)
        np.fill_diagonal(joined, False)
        tails, self.heads = np.nonzero(joined | joined.T)
        self.first = np.searchsorted(tails, np.arange(len(self.nodes) + 1))
        self.tails, self.spans = self.nodes[tails], self.nodes[self.heads] - self.nodes[tails]
        shares = np.arange(1, SUBSTEPS + 1)[:, None] / SUBSTEPS
        steps = np.round(self.tails[:, None] + shares * self.spans[:, None], 12)
        self.points, index = np.unique(steps.reshape(-1, 2), axis=0, return_inverse=True)
        self.steps = index.reshape(-1, SUBSTEPS)
        self.lengths = {mission: self._lengths(mission) for mission in missions}

    def _lengths(self, mission):
        lengths = np.hypot(*self.spans.T)
        for *centre, radius in mission.obstacles:
            offsets = centre - self.tails
            along = (offsets * self.spans).sum(axis=1) / (self.spans**2).sum(axis=1)
            nearest = offsets - np.clip(along, 0.0, 1.0)[:, None] * self.spans
            lengths[np.hypot(*nearest.T) <= radius] = np.inf
        return lengths

    def memory(self, matrices, accepting, support):
        """Return a module's effect on each edge, for sets of states or for the likeliest one."""
        bits = 1 << np.arange(len(accepting))
        sets = np.arange(2 * bits[-1])
        rows = (matrices > CUTOFF) @ bits if support else bits[matrices.argmax(axis=2)]
        step = np.bitwise_or.reduce(rows[:, None] * (sets[:, None] & bits > 0), axis=2)
        after = np.broadcast_to(sets, (len(self.steps), len(sets)))
        for points in self.steps.T:
            after = step[points[:, None], after]
        alive = done = (sets > 0) & (sets & int(bits @ ~accepting) == 0)
        for _ in sets:
            alive = alive | alive[after].any(axis=0)
        return Memory(np.where(alive[after], after, -1), done, 1)

    def leg(self, costs, memories, node, states, required, goal):
        """Return the cheapest nodes to where the `required` tasks accept, and their states there.

        No task may be lost on the way. A `goal` of -1 stands for anywhere.
        """
        if not all(
            m.accepting[s] or m.after[:, s].max() >= 0
            for m, s in zip(memories, states, strict=True)
        ):
            return None
        width = max((len(memory.accepting) for memory in memories), default=1)
        after = np.zeros((len(costs), len(memories), width), dtype=np.int16)
        done = np.ones((len(memories), width), dtype=bool)
        for index, memory in enumerate(memories):
            after[:, index, : len(memory.accepting)] = memory.after
            done[index, : len(memory.accepting)] = memory.accepting | (index not in required)
        sizes = np.array([len(memory.accepting) for memory in memories], dtype=np.int64)
        places = np.cumprod(np.r_[1, sizes])
        code = int(places[:-1] @ np.array(states, dtype=np.int64))
        keys = _search(self.first, self.heads, costs, after, done, places, node, code, goal)
        if not len(keys):
            return None
        codes, nodes = np.divmod(keys[::-1], len(self.nodes))
        return nodes.tolist(), (codes[-1] // places[:-1] % sizes).tolist()

    def jointly(self, mission, memories, costs=1.0):
        """Return the cheapest path in the product of all `memories`, or None."""
        (start, goal), states = self.ends[mission], [memory.start for memory in memories]
        every = range(len(memories))
        found = self.leg(costs * self.lengths[mission], memories, start, states, every, goal)
        return found and self.nodes[found[0]]

    def in_turn(self, mission, memories):
        """Return the shortest path, over all orders, that finishes one task after another."""
        (start, goal), lengths = self.ends[mission], self.lengths[mission]

        def paths(nodes, states):
            left = [i for i, memory in enumerate(memories) if not memory.accepting[states[i]]]
            finished = [i for i in range(len(memories)) if i not in left]
            for required in [[*finished, i] for i in left] or [finished]:
                found = self.leg(
                    lengths, memories, nodes[-1], states, required, -1 if left else goal
                )
                if found and left:
                    yield from paths(nodes + found[0][1:], found[1])
                elif found:
                    yield self.nodes[nodes + found[0][1:]]

        return min(paths([start], [m.start for m in memories]), key=world.length, default=None)

    def cost_map(self, matrices, accepting):
        """Return a cost per length with no memory: high where the task is lost, low at progress."""
        alive, usual = accepting, matrices.argmax(axis=2)
        for _ in accepting:
            alive = alive | alive[usual].any(axis=0)
        lost = matrices[:, alive][:, :, ~alive].sum(axis=2).max(axis=1, initial=0.0)
        moves = (matrices * (1.0 - np.eye(len(alive))))[:, alive][:, :, alive]
        progress = moves.sum(axis=2).max(axis=1, initial=0.0)
        return (1000.0 * lost - progress)[self.steps].mean(axis=1)


@numba.njit(cache=True)
def _search(first, heads, costs, after, done, places, start, code, goal):
    """Run Dijkstra's search on keys `code * nodes + node`, and return the path's keys backwards."""
    nodes, tasks = len(first) - 1, len(done)
    best, parents = np.full(nodes * places[-1], np.inf), np.empty(nodes * places[-1], np.int64)
    origin, states = code * nodes + start, np.zeros(tasks, np.int64)
    queue, best[origin] = [(0.0, origin)], 0.0
    while queue:
        cost, key = heapq.heappop(queue)
        if cost > best[key]:
            continue
        node = key % nodes
        finished = goal in (-1, node)
        for task in range(tasks):
            states[task] = key // nodes % places[task + 1] // places[task]
            finished = finished and done[task, states[task]]
        if finished:
            keys = [key]
            while keys[-1] != origin:
                keys.append(parents[keys[-1]])
            return np.array(keys)
        for edge in range(first[node], first[node + 1]):
            to, total = heads[edge], cost + costs[edge]
            for task in range(tasks):
                if after[edge, task, states[task]] < 0:
                    break
                to += nodes * places[task] * after[edge, task, states[task]]
            else:
                if total < best[to]:
                    best[to], parents[to] = total, key
                    heapq.heappush(queue, (total, to))
    return np.empty(0, np.int64)
