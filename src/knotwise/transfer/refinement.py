"""Learning a residual in the fitted world, and keeping it only if it clearly helps."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .._core.arrays import Array
from .._core.extras import needed
from .._core.threads import one_thread
from . import gradient
from .agent import Agent
from .simulation import MakeEnv, Robots, episode_steps, separate_envs

Method = Literal["gradient", "sac"]
ROBOTS, FEWEST_EPISODES = 24, 8
USUAL_SHARE, LARGEST_SHARE = 0.05, 0.2
"""The part of the transitions that the trial of one candidate takes."""
CONVINCING = 1.7
"""The signed-rank score that a candidate no better than the inverse passes one time in twenty."""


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
        length, usual = episode_steps(envs[0]), int(USUAL_SHARE * transitions)
        episodes = max(usual // length, FEWEST_EPISODES)
        trial, plain = _Trial(robots, envs[:episodes], seed), replace(agent, residual=None)
        most = min(length, int(LARGEST_SHARE * transitions) // len(trial.envs))
        baseline, lasted = trial.returns(plain, most)
        if lasted is None and most < length:
            logging.getLogger("knotwise").warning(
                "Nothing was refined: %d transitions are too few to judge a correction on whole "
                "episodes. Allow at least %d.",
                transitions,
                FEWEST_EPISODES * length / LARGEST_SHARE,
            )
            return agent, trial.used
        # A candidate's episode is cut short only once it has outlasted all the inverse's.
        steps = min(length, max(lasted or length, usual // len(trial.envs)))
        candidates = [agent] if agent.residual else []
        budget = transitions - trial.used - (len(candidates) + 2) * steps * len(trial.envs)
        # Two checkpoints are tried: the last, and the last in the first two thirds.
        checkpoints, trained, rng = {}, 0, np.random.default_rng([seed, 0])
        for checkpoint, trained in train(agent, robots, envs, budget, rng):
            checkpoints[3 * trained <= 2 * budget] = checkpoint
        candidates += checkpoints.values()
        gains = [trial.returns(candidate, steps)[0] - baseline for candidate in candidates]
        scores = [0.0, *map(supported_gain, gains)]
        if max(scores) <= 0.0:
            logging.getLogger("knotwise").warning("No correction clearly beat the plain inverse.")
        return [plain, *candidates][int(np.argmax(scores))], trained + trial.used
    finally:
        for env in envs:
            env.close()


def supported_gain(gains: Array) -> float:
    """Return the mean of paired `gains`, or zero if Wilcoxon's signed ranks put it down to luck."""
    ranks = np.sign(gains) * (np.abs(gains)[:, None] >= np.abs(gains)).sum(axis=1)
    return float(gains.mean()) if ranks.sum() > CONVINCING * np.linalg.norm(ranks) else 0.0


@dataclass
class _Trial:
    """Episodes from resets that training never sees, the same for every candidate."""

    robots: Robots
    envs: list[Any]
    seed: int
    used: int = 0

    def returns(self, agent: Agent, steps: int) -> tuple[Array, int | None]:
        """Return what each episode earns, and the steps until all had ended, if within `steps`."""
        numbers, returns = np.arange(len(self.envs)), np.zeros(len(self.envs))
        seeds = 2**31 + ROBOTS * self.seed + numbers
        batch = self.robots.start(numbers % len(self.robots), self.envs, seeds)
        for step in range(1, steps + 1):
            self.used += int(batch.alive.sum())
            rewards, late = batch.step(batch.decide(agent)[1], agent.effort_weight)
            returns, batch.alive = returns + rewards, batch.alive * (1.0 - late)
            if not batch.alive.any():
                return returns, step
        return returns, None
