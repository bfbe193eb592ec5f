"""Simulated episodes with noise on the requests, kept as tables to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.arrays import Array
from .agent import Agent
from .search import Search
from .simulation import Robots, episode_steps

NUDGE = 0.15
"""The size of the changes to a request that are explored, in half ranges."""


class Experience(NamedTuple):
    """One row for each transition: a step of every robot, then the next step of every robot."""

    states: Array
    """The observation, the forces and any context."""
    reach: Array
    requests: Array
    following: Array
    """The next state."""
    changes: Array
    """The observation's change, and the forces less the request."""
    rewards: Array
    over: Array
    """One where the episode terminated."""
    going: Array
    """One where the robot's next row continues the episode."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Return `parts`, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def table(self) -> tuple[Array, Array]:
        """Return the inputs and the outputs of a search's dynamics."""
        outcomes = np.column_stack([self.changes, self.rewards, self.over])
        return np.hstack([self.states, self.requests]), outcomes


class Explorer:
    """Runs episodes side by side, and carries them on from one call to the next."""

    def __init__(self, robots: Robots, envs: list[Any], rng: np.random.Generator) -> None:
        self.robots, self.rng, self.length = robots, rng, episode_steps(envs[0])
        picks = rng.integers(len(robots), size=len(envs))
        self.batch = robots.start(picks, envs, rng.integers(2**31, size=len(envs)))
        # Staggered first episodes put every phase of an episode in every round.
        self.left = rng.integers(1, max(self.length, 2), len(envs))

    def gather(self, agent: Agent, steps: int) -> Experience:
        """Return the next `steps` steps of every robot."""
        return Experience.joined([self._step(agent) for _ in range(steps)])

    def _step(self, agent: Agent) -> Experience:
        batch, inverse, forces = self.batch, self.batch.inverse, self.batch.devices.actuate()
        observations, reach = batch.observations.copy(), inverse.reach.copy()
        states, requests = np.hstack([observations, forces, batch.context]), self._requests(agent)
        requests = inverse.feasible(requests, forces)
        rewards, late = batch.step(requests, agent.effort_weight)
        forces, over = batch.devices.actuate(), 1.0 - batch.alive
        following = np.hstack([batch.observations, forces, batch.context])
        changes = np.hstack([batch.observations - observations, forces - requests])
        self.left -= 1
        going = (late == 0) & (over == 0) & (self.left > 0)
        for index in np.flatnonzero(~going).tolist():
            self.robots.restart(batch, index, self.rng)
            self.left[index] = self.length
        return Experience(states, reach, requests, following, changes, rewards, over, going * 1.0)

    def _requests(self, agent: Agent) -> Array:
        """Return noisy requests. A search over a few random nudges is noisy, and yet skilled."""
        nudges = NUDGE * self.rng.normal(size=(len(self.left), agent.channels))
        if isinstance(agent.residual, Search):
            search = agent.residual._replace(nudges=nudges[:3])
            return self.batch.decide(replace(agent, residual=search))[1]
        return np.asarray(self.batch.decide(agent)[1] + 0.6 * self.batch.inverse.halves * nudges)
