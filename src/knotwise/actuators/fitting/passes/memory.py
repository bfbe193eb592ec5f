"""How many rows it takes for the errors of a free run to become independent."""

import numpy as np

from ...._core.arrays import Array
from ...._core.kernels import summing_kernel
from ..problem import FLOOR, Problem


def correlation_rows(problem: Problem, prediction: Array, residual: Array) -> float:
    """Return how many readings it takes to make one independent error; 1 for white noise."""
    sums = np.empty(len(residual) // 2)
    rows = _memory(residual, 0.0, sums)
    if rows < 2.2:
        return 1.0
    if problem.static:
        # Along a sorted table a slow error is the curve itself. Only repeats share an error.
        return min(rows, len(residual) / (1.0 + np.count_nonzero(np.diff(problem.command))))
    # Errors that are slow against the response itself still average out of the curve's shape.
    if len(residual) < len(prediction):
        prediction = prediction[~np.isnan(prediction - problem.output)]
    return max(min(rows, _memory(prediction, float(prediction.mean()), sums)), 1.0)


@summing_kernel
def _memory(signal: Array, mean: float, sums: Array) -> float:
    """Return the most that sums of neighbouring entries vary, against those of white noise."""
    count, total = len(signal), FLOOR * len(signal)
    for index in range(count):
        total += (signal[index] - mean) ** 2
    most = total
    while count >= 32:
        count, squares = count // 2, 0.0
        for index in range(count):
            sums[index] = pair = signal[2 * index] + signal[2 * index + 1] - 2.0 * mean
            squares += pair * pair
        signal, mean, most = sums, 0.0, max(most, squares)
    return most / total
