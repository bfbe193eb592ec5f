"""Descriptors of a robot's actuators, as further inputs to a controller trained over many."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from .._core.arrays import Array
from .._core.errors import ArgumentError
from ..actuators import Actuator, Prior
from ..actuators.geometry import ResponseEncoder, polynomial_descriptor, shared_descriptor

Context = Literal["shared", "polynomial", "response"]
_SIZE = 6


def check_context(kind: Context | None, prior: Prior | None) -> None:
    """Raise unless `prior` is a prior or None, and can give descriptors of this `kind`."""
    if not isinstance(prior, Prior | None):
        raise ArgumentError("prior must come from learn_prior or load.")
    if kind is not None and (kind not in get_args(Context) or not prior):
        raise ArgumentError(f"context needs a prior, and is one of {get_args(Context)}.")


def describe(
    robots: Sequence[Sequence[Actuator]], prior: Prior | None, kind: Context | None
) -> Array:
    """Return one row for each robot, which joins the descriptors of its actuators."""
    if kind is None or prior is None:
        return np.zeros((len(robots), 0))
    encoder = ResponseEncoder.of(prior, _SIZE) if kind == "response" else None

    def descriptor(model: Actuator) -> Array:
        if encoder:
            return encoder.descriptor(model)
        if kind == "shared":
            return shared_descriptor(model, prior, _SIZE)
        return polynomial_descriptor(model, prior)

    return np.array([np.concatenate([descriptor(model) for model in models]) for models in robots])
