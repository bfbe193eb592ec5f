"""The Gymnasium wrapper that `with_actuators` returns."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .._core.arrays import as_array
from .._core.errors import ArgumentError
from ..actuators import Actuator, Prior
from .agent import as_effort_weight
from .channels import Channels, as_models, at_period, period_of
from .context import Context, check_context, describe


class Actuated(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Commands pass through `models`, and the resulting forces drive that same step."""

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        models: Sequence[Actuator] | None,
        prior: Prior | None,
        forces: bool,
        context: Context | None,
        effort_weight: float,
    ) -> None:
        if not isinstance(env, gymnasium.Env) or not isinstance(env.action_space, spaces.Box):
            raise ArgumentError("env must be a Gymnasium environment with continuous actions.")
        # Gymnasium rebuilds a wrapped environment from these, as its checker does.
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            models=models,
            prior=prior,
            forces=forces,
            context=context,
            effort_weight=effort_weight,
            _disable_deepcopy=True,
        )
        gymnasium.Wrapper.__init__(self, env)
        check_context(context, prior)
        self._inner, self._prior, self._context = env.action_space, prior, context
        self._shows_forces, self._effort_weight = forces, as_effort_weight(effort_weight)
        self._draws_from, channels = prior if models is None else None, self._inner.low.size
        self._use([self._draws_from.typical] * channels if self._draws_from else as_models(models))
        if len(self.models) != channels:
            raise ArgumentError(
                f"The environment has {channels} actions, but there are {len(self.models)} "
                "models. Give one model for each action."
            )
        self._limits = np.transpose([model.command_range for model in self.models])
        low, high = self._limits.reshape(2, *self._inner.shape).astype(np.float32)
        self.action_space = spaces.Box(low, high)
        self._extra = channels * forces + len(self._descriptors)
        if self._extra:
            size = spaces.flatdim(env.observation_space) + self._extra
            self.observation_space = spaces.Box(-np.inf, np.inf, (size,), np.float64)

    def _use(self, models: Sequence[Actuator]) -> None:
        self.models = at_period(models, period_of(self.env))
        """The actuators of this episode."""
        self._fresh = Channels.of([self.models])
        self._devices = self._fresh[[0]]
        self._descriptors = describe([self.models], self._prior, self._context)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode with the actuators at rest. `seed` also decides any that are drawn."""
        observation, info = self.env.reset(seed=seed, options=options)
        if self._draws_from:
            # A child generator leaves the environment's own random numbers as they were.
            rng = self.np_random.spawn(1)[0]
            self._use([self._draws_from.draw(rng) for _ in self.models])
        self._devices = self._fresh[[0]]
        return self._shown(observation, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Send the commands `action`. The forces that result are in `info["forces"]`."""
        commands = as_array(action, "The action").ravel()
        if len(commands) != len(self.models) or not np.isfinite(commands).all():
            raise ArgumentError(f"An action is {len(self.models)} finite commands, not {action}.")
        commands = np.clip(commands, *self._limits)
        forces = self._devices.actuate(commands[None]).reshape(self._inner.shape)
        forces = np.clip(forces, self._inner.low, self._inner.high).astype(self._inner.dtype)
        observation, reward, over, late, info = self.env.step(forces)
        observation, info = self._shown(observation, info)
        reward = float(reward) - self._effort_weight * float(
            self._devices.effort(commands[None])[0]
        )
        return observation, reward, over, late, info

    def _shown(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        forces = self._devices.actuate()[0]
        if self._extra:
            flat = np.asarray(spaces.flatten(self.env.observation_space, observation))
            shown = forces if self._shows_forces else np.zeros(0)
            observation = np.concatenate([flat, shown, self._descriptors], dtype=np.float64)
        return observation, {**info, "forces": forces}
