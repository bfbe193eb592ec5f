"""Kernels that condition every component of a mixture at once.

One small Cholesky factor is a chain of divisions that each wait for the last. So `systems` has the
components along its last axis, and the innermost loops run across them.
"""

import math

import numpy as np

from ..._core.arrays import Array, Indices
from ..._core.kernels import summing_kernel


@summing_kernel
def condition(
    products: Array,
    pulls: Array,
    groups: Indices,
    weights: Array,
    spreads: Array,
    systems: Array,
    mixes: Array,
    chances: Array,
) -> tuple[float, float]:
    """Return minus twice the mixture's log likelihood, and its mean misfit.

    A mix x of the units has the misfit x' `products` x - 2 `pulls`' x. Fills `mixes` with each
    component's posterior mean, `chances` with its probability, and `systems` with the Cholesky
    factor of its precision.
    """
    count, rank = groups.shape
    _gather(products, pulls, groups, weights, spreads, systems)
    _solve(systems)
    least = math.inf
    for index in range(count):
        volume, moved = 1.0, 0.0
        for a in range(rank):
            volume *= systems[a, a, index]
            moved += spreads[a] * systems[rank, a, index]
        for a in range(rank):
            mix = weights[a] * (1.0 - moved) + spreads[a] * systems[rank, a, index]
            mixes[index, groups[index, a]] = mix
        chances[index] = systems[rank, rank, index] + 2.0 * math.log(volume)
        least = min(least, chances[index])
    total = misfit = 0.0
    for index in range(count):
        chances[index] = math.exp((least - chances[index]) / 2.0)
        total += chances[index]
    for index in range(count):
        chances[index] /= total
        misfit += chances[index] * systems[rank, rank, index]
    return least - 2.0 * math.log(total / count), misfit


@summing_kernel
def _gather(
    products: Array, pulls: Array, groups: Indices, weights: Array, spreads: Array, systems: Array
) -> None:
    """Fill in each component's precision, bordered by the pull on it and by its mean's misfit."""
    count, rank = groups.shape
    for index in range(count):
        square = pull = 0.0
        for a in range(rank):
            unit, with_mean = np.uint64(groups[index, a]), 0.0
            for b in range(rank):
                with_mean += weights[b] * products[unit, np.uint64(groups[index, b])]
            systems[rank + 1, a, index] = with_mean
            square, pull = square + weights[a] * with_mean, pull + weights[a] * pulls[unit]
        systems[rank, rank, index] = square - 2.0 * pull
        for a in range(rank):
            unit, own = np.uint64(groups[index, a]), square - systems[rank + 1, a, index]
            systems[rank, a, index] = spreads[a] * (pulls[unit] - pull + own)
            for b in range(a + 1):
                entry = products[unit, np.uint64(groups[index, b])] - systems[rank + 1, b, index]
                systems[a, b, index] = spreads[a] * spreads[b] * (entry + own)
            systems[a, a, index] += 1.0


@summing_kernel
def _solve(systems: Array) -> None:
    """Factor each system, and leave the solution and the least misfit in its border."""
    rank, count = systems.shape[1] - 1, systems.shape[2]
    for k in range(rank):
        for index in range(count):
            systems[k, k, index] = np.sqrt(systems[k, k, index])
        for a in range(k + 1, rank + 1):
            for index in range(count):
                systems[a, k, index] /= systems[k, k, index]
            for b in range(k + 1, a + 1):
                for index in range(count):
                    systems[a, b, index] -= systems[a, k, index] * systems[b, k, index]
    for a in range(rank - 1, -1, -1):
        for index in range(count):
            systems[rank, a, index] /= systems[a, a, index]
        for b in range(a):
            for index in range(count):
                systems[rank, b, index] -= systems[a, b, index] * systems[rank, a, index]


@summing_kernel
def whiten_factors(
    systems: Array, factors: Array, means: Array, chances: Array, likely: Indices, rows: Array
) -> None:
    """Fill `rows` so that their products sum to the covariance of the `likely` components."""
    _, rank, size = factors.shape
    for place in range(len(likely)):
        index, block = likely[place], rows[place]
        share, extra = math.sqrt(chances[index]), block.shape[1] - size
        for k in range(block.shape[1]):
            block[rank, k] = share * means[index, k]
        for a in range(rank):
            row, inverse = block[a, extra:], 1.0 / systems[a, a, index]
            for k in range(size):
                row[k] = share * inverse * factors[index, a, k]
            for b in range(a):
                weight = inverse * systems[a, b, index]
                for k in range(block.shape[1]):
                    block[a, k] -= weight * block[b, k]
