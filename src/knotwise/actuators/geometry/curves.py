"""Exact means of products of saturated curves, on any mix of bases."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ..._core.arrays import Array, Range, as_range
from ..._core.errors import ArgumentError
from ...splines.basis import quadrature
from ..model import Actuator


def clipped_gram(models: Sequence[Actuator], command_range: Range | None = None) -> Array:
    r"""Return the mean product of each pair of curves, in the output's unit squared.

    .. math:: G_{ij} = E_u[\phi_i(u) \phi_j(u)]

    The command :math:`u` is uniform on `command_range`, by default the range that most models
    share. What a spline does beyond its saturation does not count.
    """
    models = as_actuators(models)
    nodes, weights = exact_rule(models, command_range or shared_range(models))
    factor = np.array([model.curve(nodes) for model in models]) * np.sqrt(weights)
    return np.asarray(factor @ factor.T)


def exact_rule(
    models: Sequence[Actuator], command_range: Range, knots: Array | None = None
) -> tuple[Array, Array]:
    """Return nodes and weights for the exact mean of a product of two of the curves.

    Either may also be any function that is cubic between `knots`.
    """
    low, high = as_range(command_range, "command_range")
    if math.isinf(high - low):
        raise ArgumentError(f"command_range must be finite, not {command_range}.")
    parts = [np.array([low, high]), *(_breaks(model, low, high) for model in models)]
    breaks = np.concatenate(parts if knots is None else [*parts, knots])
    nodes, weights = quadrature(np.unique(np.clip(breaks, low, high)))
    return nodes, weights / (high - low)


def shared_range(models: Sequence[Actuator]) -> Range:
    """Return the median ends of the logged commands. For two models that is their overlap."""
    lows, highs = np.sort([model.command_range for model in models], axis=0).T
    low, high = float(lows[len(lows) // 2]), float(highs[(len(highs) - 1) // 2])
    if not low < high:
        raise ArgumentError(
            f"These models share no commands: half end by {high:g}, and half start from {low:g}. "
            "Check that their commands have the same unit."
        )
    return low, high


def as_actuators(models: Iterable[Actuator]) -> tuple[Actuator, ...]:
    """Return `models` checked."""
    listed = tuple(models) if isinstance(models, Iterable) else ()
    if not listed or not all(isinstance(model, Actuator) for model in listed):
        raise ArgumentError("Only actuators can be compared. Make them with fit_actuator or load.")
    return listed


def _breaks(model: Actuator, low: float, high: float) -> Array:
    """Return points between which the saturated curve is one cubic."""
    spline, levels = model.spline, [end for end in model.saturation if end is not None]
    if not levels:
        return spline.basis.knots
    # A monotone stretch crosses a level once. Where it never does, the spare break is harmless.
    ends = [low, *(turn for turn in spline.turns if low < turn < high), high]
    crossings = [spline.inverse(levels, stretch) for stretch in pairwise(ends)]
    return np.concatenate([spline.basis.knots, *crossings])
