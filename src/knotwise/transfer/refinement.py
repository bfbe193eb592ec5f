"""Learning a residual in the fitted world, and keeping it only if it helps."""

import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._core.extras import needed
from .._core.threads import one_thread
from . import gradient
from .agent import Agent
from .simulation import MakeEnv, Robots, episode_steps, separate_envs

Method = Literal["gradient", "sac"]
ROBOTS, VALIDATION_SHARE = 24, 0.16
_FEW_STEPS = 100


@one_thread
def refine(
    agent: Agent,
    robots: Robots,
    make_env: MakeEnv,
    transitions: int,
    seed: int,
    method: Method = "gradient",
) -> tuple[Agent, int]:
    """Return the best of the plain inverse, the agent and its checkpoints, and the transitions."""
    train = gradient.train
    if method == "sac":
        needed("stable_baselines3", "sac")
        from . import sac

        train = sac.train
    envs = separate_envs(make_env, agent.channels, ROBOTS)
    try:
        budget = round((1.0 - VALIDATION_SHARE) * transitions)
        checkpoints, trained = train(agent, robots, envs, budget, np.random.default_rng([seed, 0]))
        starts = [replace(agent, residual=None), agent] if agent.residual else [agent]
        best, used = best_on_new_resets(
            [*starts, *checkpoints], robots, envs, transitions - trained, seed
        )
        return best, trained + used
    finally:
        for env in envs:
            env.close()


def best_on_new_resets(
    candidates: list[Agent], robots: Robots, envs: list[Any], transitions: int, seed: int
) -> tuple[Agent, int]:
    """Return the candidate that earns most on resets that training never saw; the first on ties.

    The mean of the middle half of the episodes counts, so that one fall does not decide.
    """
    steps = episode_steps(envs[0])
    episodes = int(np.clip(transitions // (len(candidates) * steps), 4, len(envs)))
    steps = min(steps, transitions // (len(candidates) * episodes))
    picks, seeds = np.arange(episodes) % len(robots), 2**31 + len(envs) * seed + np.arange(episodes)
    scores, used = [], 0
    for candidate in candidates:
        batch, returns = robots.start(picks, envs[:episodes], seeds), np.zeros(episodes)
        for _ in range(steps):
            used += int(batch.alive.sum())
            rewards, late = batch.step(batch.decide(candidate)[1], candidate.effort_weight)
            returns, batch.alive = returns + rewards, batch.alive * (1.0 - late)
        scores.append(np.sort(returns)[episodes // 4 : episodes - episodes // 4].mean())
    best = candidates[int(np.argmax(scores))]
    if best is not candidates[0] and steps < _FEW_STEPS and batch.alive.any():
        logging.getLogger("knotwise").warning(
            "The refinement was chosen on the first %d steps of each episode, and may be worse "
            "than the plain inverse after them. Allow more transitions.",
            steps,
        )
    return best, used
