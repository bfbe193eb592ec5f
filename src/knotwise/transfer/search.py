"""Improving requests by trying some around them in learned networks, with no simulator."""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from .channels import Reach
from .network import Network

DISCOUNT = 0.99


class Search(NamedTuple):
    """A one-step look-ahead. A state is the observation, the forces and any context."""

    dynamics: Network
    """From a state and a request to the observation's change, the forces less the request, the
    reward, and the chance that the episode ends."""
    value: Network
    """From a state to its value."""
    nudges: Array
    """Each row is added to the request and taken from it, in half ranges."""

    def sizes(self) -> tuple[int, int]:
        """Return the number of inputs and of channels. Raises unless the parts fit together."""
        states, outcomes = self.value.centre.size, self.dynamics.layers[-1].shape[1]
        channels = self.dynamics.centre.size - states
        fits = self.nudges.shape[1:] == (channels,) and self.value.layers[-1].shape[1] == 1
        if not (fits and self.nudges.size and channels <= outcomes - 2 <= states):
            raise ArgumentError("The shapes of the search's arrays do not fit together.")
        return states + channels, channels

    def improve(self, reach: Reach, inputs: Array, measured: Array, requests: Array) -> Array:
        """Return a mean of requests around `requests`, weighted towards those worth most."""
        # The policy's action, which follows the forces in `inputs`, is no part of a state.
        start = self.dynamics.layers[-1].shape[1] - 2
        states = np.delete(inputs, slice(start, start + requests.shape[1]), axis=1)
        nudges = reach.halves * np.concatenate([self.nudges, -self.nudges])[:, None]
        tried = np.concatenate(reach.feasible(requests + nudges, measured))
        following, rewards, going = predict(self.dynamics, np.tile(states, (len(nudges), 1)), tried)
        worth = (rewards + DISCOUNT * going * self.value(following)[:, 0]).reshape(len(nudges), -1)
        # The single best would often be the one that the networks overrate most.
        weights = np.exp(2.0 * (worth - worth.max(axis=0)) / (worth.std(axis=0) + 1e-300))
        shift = (weights[:, :, None] * nudges).sum(axis=0) / weights.sum(axis=0)[:, None]
        return reach.feasible(requests + shift, measured)


def predict(dynamics: Network, states: Array, requests: Array) -> tuple[Array, Array, Array]:
    """Return the next states, the rewards, and the chance that each episode goes on."""
    outcomes, following = dynamics(np.hstack([states, requests])), states.copy()
    moving = following[:, : outcomes.shape[1] - 2]
    moving[:, -requests.shape[1] :] = requests
    moving += outcomes[:, :-2]
    return following, outcomes[:, -2], 1.0 - np.clip(outcomes[:, -1], 0.0, 1.0)
