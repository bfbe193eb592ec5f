"""Learning the residual by natural gradients.

The policy runs with a little noise on its requests. A value function, fitted on top of the critic,
turns rewards into advantages, and regressing advantage times noise on the residual's features gives
the natural gradient. The critic alone is not enough: it knows only the healthy robot.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from .._core.arrays import Array
from .agent import DISCOUNT, Agent
from .residual import Residual
from .simulation import Robots, episode_steps

ROUNDS = 16
PERTURBATION, STRIDE = 0.1, 0.03
"""In half ranges: the size of the noise, and the RMS change of the residual in a round."""
RIDGE, TRACE = 0.05, 0.7


def train(
    agent: Agent, robots: Robots, envs: list[Any], transitions: int, rng: np.random.Generator
) -> tuple[list[Agent], int]:
    """Return an early and a late checkpoint, and the transitions that they took."""
    trainer, history = _Trainer(robots, envs, rng), [agent]
    for number in range(ROUNDS):
        logging.getLogger("knotwise").info("Refining, round %d of %d.", number + 1, ROUNDS)
        history.append(trainer.improve(history[-1], transitions * (number + 1) / ROUNDS))
    stretches = history[ROUNDS // 4 : ROUNDS // 2], history[-ROUNDS // 2 :]
    return [_averaged(stretch) for stretch in stretches], trainer.used


def _averaged(agents: list[Agent]) -> Agent:
    """Return the mean of successive residuals, in which the noise of their steps cancels."""
    residuals = [agent.residual for agent in agents if agent.residual]
    if not residuals:
        return agents[-1]
    weights = np.mean([residual.weights for residual in residuals], axis=0)
    return replace(agents[-1], residual=replace(residuals[-1], weights=weights))


class _Trainer:
    """Runs episodes side by side, and steps the residual after each stretch of them."""

    def __init__(self, robots: Robots, envs: list[Any], rng: np.random.Generator) -> None:
        self.robots, self.rng, self.used = robots, rng, 0
        picks, seeds = (
            rng.integers(len(robots), size=len(envs)),
            rng.integers(2**31, size=len(envs)),
        )
        self.batch = robots.start(picks, envs, seeds)
        self.sums: list[Any] = [0.0, 0.0]
        # Staggered first episodes put every phase of an episode in every round.
        self.length = episode_steps(envs[0])
        self.left = rng.integers(1, max(self.length, 2), len(envs))

    def improve(self, agent: Agent, budget: float) -> Agent:
        """Return `agent` after one step, using transitions until `budget` are spent."""
        steps = int(budget - self.used) // len(self.batch.envs)
        if steps < 2:
            return agent
        inputs, nudges, rewards, priors, going, alive = self._gather(agent, steps)
        flat = inputs.reshape(-1, inputs.shape[2])
        residual = agent.residual or Residual.zero(flat, agent.channels, self.rng)
        features = residual.features(flat).reshape(*inputs.shape[:2], -1)

        basis = np.concatenate([features, priors[:, :, None]], axis=2)
        values = priors + basis @ self._value_weights(basis, priors, rewards, going, alive)
        advantages = _advantages(rewards, values, going, alive).ravel()
        advantages = np.clip(
            advantages - advantages.mean(), *(4.0 * advantages.std() * np.array([-1, 1]))
        )
        rows = features[:-1].reshape(len(advantages), -1)
        gram = rows.T @ rows + RIDGE * len(rows) * np.eye(rows.shape[1])
        slopes = np.linalg.solve(
            gram, rows.T @ (advantages[:, None] * nudges.reshape(len(rows), -1))
        )
        size = np.sqrt(np.mean((rows @ slopes) ** 2)) + 1e-300
        return replace(
            agent, residual=replace(residual, weights=residual.weights + STRIDE / size * slopes)
        )

    def _value_weights(
        self, basis: Array, priors: Array, rewards: Array, going: Array, alive: Array
    ) -> Array:
        """Return the correction to the critic, by least-squares temporal differences."""
        carry = DISCOUNT * going * alive
        traces = basis[:-1].copy()
        for step in range(1, len(traces)):
            traces[step] += 0.9 * carry[step - 1, :, None] * traces[step - 1]
        # A step cut off by the clock has no known successor, and is left out.
        traces = (traces * (going + 1.0 - alive).clip(0, 1)[:, :, None]).reshape(-1, basis.shape[2])
        changes = (basis[:-1] - carry[:, :, None] * basis[1:]).reshape(traces.shape)
        errors = (rewards + carry * priors[1:] - priors[:-1]).ravel()
        self.sums = [
            0.7 * old + new
            for old, new in zip(self.sums, (traces.T @ changes, traces.T @ errors), strict=True)
        ]
        return np.asarray(
            np.linalg.solve(
                self.sums[0] + 1e-3 * len(traces) * np.eye(basis.shape[2]), self.sums[1]
            )
        )

    def _gather(self, agent: Agent, steps: int) -> list[Array]:
        """Return inputs, nudges, rewards, the critic's values, and who went on and who survived."""
        batch = self.batch
        columns: list[list[Array]] = [[] for _ in range(6)]
        for step in range(steps + 1):
            inputs, requests = batch.decide(agent)
            columns[0].append(inputs)
            columns[3].append(
                agent.values(batch.inverse, batch.observations, batch.devices.actuate())
            )
            if step == steps:
                break
            nudges = PERTURBATION * self.rng.normal(size=requests.shape)
            rewards, late = batch.step(
                requests + batch.inverse.halves * nudges, agent.effort_weight
            )
            self.left -= 1
            going = (late == 0) & (batch.alive > 0) & (self.left > 0)
            for index, part in (
                (1, nudges),
                (2, rewards),
                (4, going * 1.0),
                (5, batch.alive.copy()),
            ):
                columns[index].append(part)
            for index in np.flatnonzero(~going).tolist():
                self.robots.restart(batch, index, self.rng)
                self.left[index] = self.length
        self.used += steps * len(batch.envs)
        return [np.array(column) for column in columns]


def _advantages(rewards: Array, values: Array, going: Array, alive: Array) -> Array:
    """Return generalised advantage estimates."""
    errors = (rewards + DISCOUNT * alive * values[1:] - values[:-1]) * (going + 1.0 - alive).clip(
        0, 1
    )
    for step in range(len(errors) - 2, -1, -1):
        errors[step] += DISCOUNT * TRACE * going[step] * errors[step + 1]
    return np.asarray(errors)
