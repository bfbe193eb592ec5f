"""Copies of the user's simulator with fitted actuators in them, stepped side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, Indices
from .._core.errors import ArgumentError
from .agent import Agent
from .channels import Channels
from .search import DISCOUNT

MakeEnv = Callable[[], Any]
_LONGEST_EPISODE = 1000
MAX_OBSERVATION = 2000


def separate_envs(make_env: MakeEnv, channels: int, count: int) -> list[Any]:
    """Return `count` environments, and refuse a `make_env` that hands out the same one."""
    envs = [checked_env(make_env, channels) for _ in range(count)]
    if len({id(env.unwrapped) for env in envs}) < count:
        raise ArgumentError(
            "make_env returned the same environment twice. It must make a new one at each call, "
            "because they are stepped side by side."
        )
    return envs


def episode_steps(env: Any) -> int:
    """Return how long refinement lets an episode run."""
    return min(getattr(env.spec, "max_episode_steps", None) or _LONGEST_EPISODE, _LONGEST_EPISODE)


def checked_env(make_env: MakeEnv, channels: int) -> Any:
    """Return a new environment that is ready to step."""
    env = make_env()
    shapes = [
        getattr(getattr(env, f"{n}_space", None), "shape", None) for n in ("action", "observation")
    ]
    if shapes[0] != (channels,) or shapes[1] is None or len(shapes[1]) != 1:
        raise ArgumentError(
            f"make_env must return a Gymnasium environment with flat observations and {channels} "
            f"actions, one for each model, not shapes {shapes[1]} and {shapes[0]}."
        )
    if shapes[1][0] > MAX_OBSERVATION:
        raise ArgumentError(
            f"An observation has {shapes[1][0]:,} numbers, and the limit for refinement and "
            f"look-ahead is {MAX_OBSERVATION:,}. Leave out make_env to use the inverse alone."
        )
    env.reset(seed=0)
    return env


@dataclass
class Batch:
    """Some simulated robots: each has an environment, devices, and the inverse that drives them."""

    envs: list[Any]
    devices: Channels
    inverse: Channels
    context: Array
    observations: Array
    alive: Array
    """One for a robot whose episode has not terminated, and otherwise zero."""

    def decide(self, agent: Agent) -> tuple[Array, Array]:
        """Return the residual's inputs, and the agent's requests."""
        measured, actions = self.devices.actuate(), agent.actions(self.observations)
        inputs = agent.inputs(self.observations, measured, actions, self.context)
        return inputs, agent.requests(self.inverse, inputs, actions, measured)

    def step(self, requests: Array, effort_weight: float) -> tuple[Array, Array]:
        """Step the living robots. Returns their rewards, and which have run out of time."""
        commands = self.inverse.compensate(requests, self.devices.actuate())
        forces = self.devices.actuate(commands)
        rewards = -effort_weight * self.devices.effort(commands) * self.alive
        late = np.zeros(len(self.envs))
        for index in np.flatnonzero(self.alive).tolist():
            self.observations[index], reward, over, late[index], _ = self.envs[index].step(
                forces[index]
            )
            rewards[index] += reward
            self.alive[index] = not over
        return rewards, late

    def outlook(self, agent: Agent, requests: Array, steps: int) -> Array:
        """Take `requests`, follow the agent, and return the discounted rewards and last value."""
        worth = self.step(requests, agent.effort_weight)[0]
        for step in range(1, steps):
            worth += DISCOUNT**step * self.step(self.decide(agent)[1], agent.effort_weight)[0]
        values = agent.values(self.inverse, self.observations, self.devices.actuate())
        return np.asarray(worth + DISCOUNT**steps * self.alive * values)


@dataclass(frozen=True)
class Robots:
    """The actuators that episodes draw from: true, fitted and described."""

    devices: Channels
    inverse: Channels
    context: Array

    def __len__(self) -> int:
        return len(self.context)

    def start(self, picks: Indices, envs: list[Any], seeds: Indices) -> Batch:
        """Return the robots `picks` at the start of an episode, one in each of `envs`."""
        starts = [env.reset(seed=int(seed))[0] for env, seed in zip(envs, seeds, strict=True)]
        parts = self.devices[picks], self.inverse[picks], self.context[picks]
        return Batch(envs, *parts, np.array(starts, dtype=np.float64), np.ones(len(envs)))

    def restart(self, batch: Batch, index: int, rng: np.random.Generator) -> None:
        """Begin a new episode for robot `index` of `batch`, with random actuators."""
        new = self.start(
            rng.integers(len(self), size=1), [batch.envs[index]], rng.integers(2**31, size=1)
        )
        batch.devices[[index]], batch.inverse[[index]] = new.devices, new.inverse
        batch.context[index], batch.observations[index] = new.context[0], new.observations[0]
        batch.alive[index] = 1.0
