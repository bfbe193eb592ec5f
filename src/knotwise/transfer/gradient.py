"""Learning the networks of a `Search` by gradient descent, in rounds.

The dynamics are fitted to simulated transitions, with most care for the errors that change the
value most. The value is fitted to one predicted step of the policy plus the critic, so the search
sees two steps ahead and needs no critic to run. Each round's search explores in the next.
"""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core.arrays import Array
from .agent import Agent
from .channels import Reach
from .experience import NUDGE, Experience, Explorer
from .network import BATCH, Network, Trainer, rates, standardisation
from .search import DISCOUNT, Search, predict
from .simulation import Robots

ROUNDS, LARGEST_ROUND = 4, 2_000_000
"""The rounds that are remembered, and the numbers in a round's inputs past which there are more."""
PER_STEP, FEWEST_STEPS, FINISH = 30, 40, 4
"""The new transitions that earn a step of training; a round's least steps; and how many times as
long the last round trains."""
PAIRS, RIVALS = 16, 4
"""The pairs of nudges that the search tries, and the states that the value learns to rank."""
TRACE = 0.9
"""Without a critic, how far along an episode a value's target looks: the lambda of TD(lambda)."""


def train(
    agent: Agent, robots: Robots, envs: list[Any], transitions: int, rng: np.random.Generator
) -> Iterator[tuple[Agent, int]]:
    """Yield the agent after each round, and the transitions taken so far."""
    explorer = Explorer(robots, envs, rng)
    columns = explorer.batch.decide(agent)[0].shape[1]
    rounds = max(ROUNDS, transitions * columns // LARGEST_ROUND)
    steps = transitions // (rounds * len(envs))
    if not steps:
        return
    memory = deque([explorer.gather(agent, steps)], ROUNDS)
    learner = _Learner(agent, memory[0], len(envs), rng)
    for number in range(1, rounds + 1):
        logging.getLogger("knotwise").info("Refining, round %d of %d.", number, rounds)
        effort = max(steps * len(envs) // PER_STEP, FEWEST_STEPS)
        effort *= FINISH if number == rounds else 1
        agent = learner.learn(Experience.joined(memory), effort)
        yield agent, number * steps * len(envs)
        if number < rounds:
            memory.append(explorer.gather(agent, steps))


class _Learner:
    """The networks in training."""

    def __init__(
        self, agent: Agent, first: Experience, robots: int, rng: np.random.Generator
    ) -> None:
        self.agent, self.robots, self.rng = agent, robots, rng
        self.moving = first.changes.shape[1]
        """A state's columns before its context."""
        inputs, outcomes = first.table()
        width = min(8 * (self.moving + agent.channels), 192)
        self.dynamics = Trainer(inputs, outcomes, [width] * 3, rng)
        self.own: Network | None = None
        """Stands in for a missing critic."""
        self.level = first.rewards.mean() / (1.0 - DISCOUNT * (1.0 - first.over.mean()))
        values = self._returns(first) if agent.critic is None else self._all_values(first)
        self.critic, self.value = (
            Trainer(first.following, values[:, None], [width * 2 // 3] * 3, rng) for _ in range(2)
        )

    def learn(self, seen: Experience, steps: int) -> Agent:
        """Return the agent with a search that has learned from `seen`."""
        self.bounds = seen.following.min(axis=0), seen.following.max(axis=0)
        for _ in range(0 if self.agent.critic else 3):
            self.critic.fit(seen.following, self._returns(seen)[:, None], 1.0, steps // 4)
            self.own = self.critic.network()
        self.dynamics.fit(*seen.table(), self._stakes(seen), steps)
        dynamics = self.dynamics.network()
        for rate in rates(max(steps // 4, FEWEST_STEPS)):
            states, worth = self._rivals(dynamics, seen)
            self.value.descend(states, partial(_ranking_slopes, worth), rate)
        nudges = NUDGE * self.rng.normal(size=(PAIRS, self.agent.channels))
        return replace(self.agent, residual=Search(dynamics, self.value.network(), nudges))

    def _rivals(self, dynamics: Network, seen: Experience) -> tuple[Array, Array]:
        """Return where a few requests lead from each of some states, and the worth of each."""
        rows = np.tile(self.rng.integers(len(seen.states), size=BATCH // RIVALS), RIVALS)
        reach, states = Reach(seen.reach[rows]), seen.states[rows]
        nudges = NUDGE * self.rng.normal(size=(BATCH // 2, self.agent.channels))
        wanted = seen.requests[rows] + reach.halves * np.concatenate([nudges, -nudges])
        states = predict(dynamics, states, reach.feasible(wanted, self._split(states)[1]))[0]
        observations, forces = self._split(np.clip(states, *self.bounds))
        requests = reach.feasible(self.agent.actions(observations), forces)
        later, rewards, going = predict(dynamics, states, requests)
        return states, rewards + DISCOUNT * going * self._values(reach, later.clip(*self.bounds))

    def _split(self, states: Array) -> list[Array]:
        """Return the observations and the forces."""
        return np.hsplit(states[:, : self.moving], [-self.agent.channels])

    def _values(self, reach: Reach, states: Array) -> Array:
        if self.agent.critic:
            return self.agent.values(reach, *self._split(states))
        return self.own(states)[:, 0] if self.own else np.full(len(states), self.level)

    def _all_values(self, seen: Experience) -> Array:
        parts = np.array_split(np.arange(len(seen.states)), len(seen.states) // BATCH + 1)
        return np.concatenate(
            [self._values(Reach(seen.reach[p]), seen.following[p]) for p in parts]
        )

    def _stakes(self, seen: Experience) -> Array:
        """Return how much return a unit of error in each outcome is worth."""
        rows = self.rng.integers(len(seen.states), size=BATCH)
        reach, states = Reach(seen.reach[rows]), seen.following[rows]
        values, moves = self._values(reach, states), np.diag(0.02 * states.std(axis=0))
        moved = (np.clip(states + move, *self.bounds) for move in moves[: self.moving])
        effects = np.array([np.abs(self._values(reach, other) - values).mean() for other in moved])
        # What the value ignores still steers the policy and the rewards of later steps.
        effects += 0.02 * effects.mean() + 0.001 * seen.rewards.std()
        slopes = effects * standardisation(states)[1][: self.moving] / 0.02
        return np.append(slopes, [1.0, np.abs(values).mean()])

    def _returns(self, seen: Experience) -> Array:
        """Return a better estimate of the value of each following state, from the later rows."""
        columns = self._all_values(seen) * (1.0 - seen.over), seen.rewards, seen.going
        returns, rewards, going = (column.reshape(-1, self.robots) for column in columns)
        for step in range(len(returns) - 2, -1, -1):
            later = rewards[step + 1] + DISCOUNT * returns[step + 1]
            returns[step] += TRACE * going[step] * (later - returns[step])
        return returns.ravel()


def _ranking_slopes(worth: Array, outputs: Array) -> Array:
    """Return the slopes of a loss on the differences among rivals, and slightly on their level."""
    worth, errors = worth.reshape(RIVALS, -1), (outputs[:, 0] - worth).reshape(RIVALS, -1)
    usual, level = float(np.median(worth.std(axis=0))) or 1.0, errors.mean(axis=0)
    slopes = (errors - level) / np.hypot(errors.std(axis=0), 0.3 * usual) + 0.02 * np.sign(level)
    return np.asarray(slopes / usual).reshape(-1, 1)
