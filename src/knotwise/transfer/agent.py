"""The user's policy and critic, checked, with the correction that turns actions into requests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.arrays import Array, as_array, as_number
from .._core.errors import ArgumentError
from .channels import Reach
from .residual import Residual
from .search import Search

Policy = Callable[[Array], Any]
Critic = Callable[[Array, Array], Any]


def as_effort_weight(value: float) -> float:
    """Return `value` as the cost of squared commands."""
    if (weight := as_number(value, "effort_weight")) < 0.0:
        raise ArgumentError(f"effort_weight must be zero or more, not {value!r}.")
    return weight


@dataclass(frozen=True)
class Agent:
    """Everything between observations and the requests that go to the inverse, for a batch."""

    policy: Policy
    critic: Critic | None
    channels: int
    effort_weight: float
    residual: Residual | Search | None = None

    def actions(self, observations: Array) -> Array:
        """Return the policy's actions, one row for each observation."""
        single = len(observations) == 1
        try:
            answer = self.policy(observations[0] if single else observations)
        except (ValueError, TypeError, IndexError) as error:
            if single:
                raise
            raise ArgumentError(
                f"The policy failed on a batch of shape {observations.shape} ({error}). Refinement "
                "and look-ahead need a policy that takes a row for each observation."
            ) from error
        actions = as_array(answer, "What the policy returns, which must be its actions alone,")
        if actions.size != len(observations) * self.channels:
            raise ArgumentError(
                f"The policy gave actions of shape {actions.shape} for {len(observations)} "
                f"observation(s), but there are {self.channels} models. Give one model for each "
                "action, and a policy that takes one row or a batch."
            )
        if not np.isfinite(actions).all():
            cause = "a finite" if np.isfinite(observations).all() else "a NaN or infinite"
            raise ArgumentError(f"The policy returned NaN or infinity for {cause} observation.")
        return actions.reshape(len(observations), self.channels)

    def inputs(self, observations: Array, measured: Array, actions: Array, context: Array) -> Array:
        """Return the residual's inputs. A missing reading is taken to be as requested."""
        forces = np.where(np.isfinite(measured), measured, actions)
        return np.concatenate([observations, forces, actions, context], axis=1)

    def requests(self, inverse: Reach, inputs: Array, actions: Array, measured: Array) -> Array:
        """Return the forces to ask for. A correction starts from what is within reach."""
        requests = inverse.feasible(actions, measured)
        if self.residual is None:
            return requests
        return self.residual.improve(inverse, inputs, measured, requests)

    def values(self, inverse: Reach, observations: Array, measured: Array) -> Array:
        """Return the critic's value of the best that the actuators can do next."""
        assert self.critic is not None
        actions = inverse.feasible(self.actions(observations), measured)
        values = as_array(self.critic(observations, actions), "The critic's value")
        if values.size != len(observations) or not np.isfinite(values).all():
            raise ArgumentError("The critic must return one finite value for each row of a batch.")
        return values.ravel()
