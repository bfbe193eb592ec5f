"""Choosing among requests by trying them in the simulator, while the simulator can be trusted."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .agent import Agent
from .channels import Channels
from .search import Search
from .simulation import Batch, MakeEnv, separate_envs

SetState = Callable[[Any, Array], None]

CANDIDATES, SPREAD = 16, 0.25
"""How many requests are tried, and how far they lie from the agent's, in half ranges."""
TOLERANCE, MEMORY, PROBATION = 0.02, 0.1, 5
"""The usual one-step error, as a share of the usual one-step change, up to which the simulator is
trusted; the weight of each new error; and the steps watched before it is first trusted."""


def set_mujoco_state(env: Any, observation: Array) -> None:
    """Set a Gymnasium MuJoCo robot whose observation is the last entries of qpos, then qvel."""
    robot = env.unwrapped
    hidden = (
        robot.data.qpos.size + robot.data.qvel.size - len(observation)
        if hasattr(robot, "data")
        else -1
    )
    if hidden < 0:
        raise ArgumentError(
            "This environment's observation is not MuJoCo's qpos and qvel. For look-ahead, pass "
            "set_state=, a function that puts an environment in the state of an observation."
        )
    split = len(observation) - robot.data.qvel.size
    robot.set_state(np.concatenate([np.zeros(hidden), observation[:split]]), observation[split:])


class Lookahead:
    """Improves each request over a few simulated steps."""

    def __init__(
        self, make_env: MakeEnv, set_state: SetState, channels: int, steps: int, seed: int
    ) -> None:
        self.make_env, self.channels = make_env, channels
        self.set_state, self.steps, self.seed = set_state, steps, seed
        set_state(self.envs[0], np.asarray(self.envs[0].reset(seed=0)[0], dtype=np.float64))
        self.reset()

    @cached_property
    def envs(self) -> list[Any]:
        """One simulator for each candidate."""
        return separate_envs(self.make_env, self.channels, CANDIDATES)

    def __getstate__(self) -> dict[str, Any]:
        # A pickled MuJoCo robot forgets what make_env changed in it, so the copy makes its own.
        return {name: part for name, part in vars(self).items() if name != "envs"}

    def reset(self) -> None:
        """Start an episode, with the simulator on probation."""
        self.rng, self.watched, self.used = np.random.default_rng([self.seed, 1]), 0, 0
        self.log_error, self.changes = 0.0, np.zeros(1)
        self.last: Array | None = None

    @property
    def error(self) -> float:
        """The recent one-step error of the simulator, as a share of the one-step change."""
        return float(np.exp(self.log_error))

    @property
    def trusted(self) -> bool:
        """Whether the simulator has lately predicted the robot well enough to plan with."""
        return self.watched >= PROBATION and self.error < TOLERANCE

    def watch(self, observation: Array, forces: Array) -> None:
        """Compare `observation` with the simulator's step from the last one under `forces`."""
        if self.last is not None:
            self.set_state(self.envs[0], self.last)
            predicted = self.envs[0].step(forces)[0]
            self.watched += 1
            weight = max(MEMORY, 1.0 / self.watched)
            self.changes = self.changes + weight * ((observation - self.last) ** 2 - self.changes)
            error = np.mean((predicted - observation) ** 2 / (self.changes + 1e-12))
            # In logarithms, one missed contact does not outweigh many good steps.
            self.log_error += weight * (0.5 * float(np.log(error + 1e-8)) - self.log_error)
        self.last = observation.copy()

    def improve(
        self, agent: Agent, inverse: Channels, observation: Array, context: Array, request: Array
    ) -> Array:
        """Return the best of `request` and some around it, by reward plus the critic's value."""
        if not self.trusted:
            return request
        self.used += 1
        copies = np.zeros(CANDIDATES, dtype=int)
        observations = np.tile(observation, (CANDIDATES, 1))
        batch = Batch(
            self.envs,
            inverse[copies],
            inverse[copies],
            context[copies],
            observations,
            np.ones(CANDIDATES),
        )
        for env in self.envs:
            self.set_state(env, observation)
        nudges = SPREAD * inverse.halves * self.rng.normal(size=(CANDIDATES, agent.channels))
        nudges[0] = 0.0
        requests = request + nudges
        if isinstance(agent.residual, Search):
            # Searching at every simulated step would cost several times the simulator.
            agent = replace(agent, residual=None)
        return np.asarray(requests[[batch.outlook(agent, requests, self.steps).argmax()]])
