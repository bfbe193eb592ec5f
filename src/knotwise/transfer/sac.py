"""Learning the residual with soft actor-critic, from stable-baselines3.

The trained actor is copied into a `Residual`, which saves as JSON and runs without PyTorch.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.logger import Logger

from .._core.arrays import Array
from .agent import Agent
from .network import standardisation, standardised
from .residual import Residual
from .search import DISCOUNT
from .simulation import Robots, episode_steps

LIMIT = 0.5
"""The largest correction, in half ranges."""
LONGEST_STRETCH, SCALING_STEPS = 2000, 1000


def train(
    agent: Agent, robots: Robots, envs: list[Any], transitions: int, rng: np.random.Generator
) -> Iterator[tuple[Agent, int]]:
    """Yield checkpoints at equal intervals, and the transitions taken so far."""
    scaling = min(SCALING_STEPS, transitions // 10)
    if scaling < 2:
        return
    task = _Task(replace(agent, residual=None), robots, envs[0], scaling, rng)
    stretches = max(4, transitions // LONGEST_STRETCH)
    with _contained():
        learner = SAC(
            "MlpPolicy",
            gymnasium.wrappers.TimeLimit(task, episode_steps(envs[0])),
            buffer_size=min(transitions, 10**6),
            gamma=DISCOUNT,
            ent_coef="auto_0.1",
            seed=int(rng.integers(2**31)),
            device="cpu",
        )
        learner.set_logger(Logger(None, []))
        # Training then starts from the plain inverse, not from a random correction.
        for parameter in learner.actor.mu.parameters():
            torch.nn.init.zeros_(parameter)
        for _ in range(stretches):
            learner.learn((transitions - scaling) // stretches, reset_num_timesteps=False)
            residual = as_residual(learner.actor, task.centre, task.scale)
            yield replace(agent, residual=residual), scaling + learner.num_timesteps


def as_residual(actor: Any, centre: Array, scale: Array) -> Residual:
    """Return the deterministic part of `actor`, whose inputs are standardised."""
    layers = [
        torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
        for layer in (*actor.latent_pi[::2], actor.mu)
    ]
    return Residual.of(centre, scale, layers, LIMIT)


@contextmanager
def _contained() -> Iterator[None]:
    """Run on one thread, and put back the global generators, which stable-baselines3 seeds."""
    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()  # noqa: NPY002
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        torch.set_num_threads(threads)


class _Task(gymnasium.Env[Any, Any]):
    """One robot, whose observations are the residual's inputs and whose actions its outputs."""

    def __init__(
        self, agent: Agent, robots: Robots, env: Any, scaling: int, rng: np.random.Generator
    ) -> None:
        self.agent, self.robots, self.rng = agent, robots, rng
        self.batch = robots.start(np.zeros(1, dtype=np.int64), [env], rng.integers(2**31, size=1))
        seen = []
        for _ in range(scaling):
            inputs, requests = self.batch.decide(agent)
            seen.append(inputs[0])
            if self.batch.step(requests, 0.0)[1][0] or not self.batch.alive[0]:
                robots.restart(self.batch, 0, rng)
        self.centre, self.scale = standardisation(np.array(seen))
        # A context is constant over an episode, so its spread must come from all the robots.
        if size := robots.context.shape[1]:
            self.centre[-size:], self.scale[-size:] = standardisation(robots.context)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (len(seen[0]),))
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (agent.channels,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self.robots.restart(self.batch, 0, self.rng)
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        requests = self.requests + self.batch.inverse.halves * LIMIT * action
        rewards, late = self.batch.step(requests, self.agent.effort_weight)
        return self._observe(), float(rewards[0]), not self.batch.alive[0], bool(late[0]), {}

    def _observe(self) -> Array:
        inputs, self.requests = self.batch.decide(self.agent)
        return standardised(inputs[0], self.centre, self.scale)
