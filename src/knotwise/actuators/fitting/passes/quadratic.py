"""Kernels on a Gram over some free slots, the coefficients and, last, the residual."""

from ...._core.arrays import Array
from ...._core.kernels import summing_kernel


@summing_kernel
def penalise(
    gram: Array, bend: Array, smoothing: float, coefficients: Array, hessian: Array, moment: Array
) -> None:
    """Fill `hessian` and `moment` from `gram`, with `smoothing` times the `bend` of the curve."""
    size, trace = len(moment), 0.0
    free = size - len(coefficients)
    for i in range(size):
        trace += gram[i, i]
        moment[i] = gram[size, i]
        for j in range(size):
            hessian[i, j] = gram[i, j]
    for i in range(size):
        # The damping settles directions that no reading depends on.
        hessian[i, i] += 1e-11 * trace + 1e-12
    for i in range(len(coefficients)):
        pull = 0.0
        for j in range(len(coefficients)):
            hessian[free + i, free + j] += smoothing * bend[i, j]
            pull += bend[i, j] * coefficients[j]
        moment[free + i] -= smoothing * pull


@summing_kernel
def energy(matrix: Array, vector: Array) -> float:
    """Return v' M v, over as many leading rows and columns of `matrix` as `vector` has entries."""
    total = 0.0
    for i in range(len(vector)):
        for j in range(len(vector)):
            total += vector[i] * matrix[i, j] * vector[j]
    return total


@summing_kernel
def shift(grams: Array, step: Array) -> None:
    """Change each of `grams` to hold the residual that is left after `step`."""
    size = len(step)
    for index in range(len(grams)):
        for i in range(size):
            before = after = grams[index, size, i]
            for j in range(size):
                after -= grams[index, i, j] * step[j]
            grams[index, i, size] = grams[index, size, i] = after
            grams[index, size, size] -= step[i] * (before + after)
